//! `nsconfig wait`: returns once a subject has all its objects.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use jiff::SignedDuration;
use tokio::time::{Instant, sleep, timeout_at};

use super::explain::{self, SubjectKind};
use super::screen::{self, BOLD, PLAIN, Page, count, noun, paint};
use crate::key::ConfigKind;
use crate::preview::{Account, Focus, ObjectState, State};
use crate::process;
use crate::text::one_line;

const EXAMPLES: &str = "\
Example:
  kubectl create namespace pr-42 && kubectl label namespace pr-42 tenant=true
  nsconfig wait namespace pr-42 --timeout 2m";

/// How long something may stay unreadable. The right to read it may be among the objects that are awaited.
const PATIENCE: Duration = Duration::from_secs(15);

/// A shorter timeout still allows one look.
const FIRST_LOOK: Duration = Duration::from_secs(10);

/// Wait until every object for a subject is in place
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Wait {
    /// The kind of subject
    kind: SubjectKind,
    /// The subject's name
    name: String,
    /// How long to wait, such as 30s or 5m; 0 looks once
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    cluster: process::Cluster,
    #[command(flatten)]
    selection: process::Selection,
}

/// What one look at the cluster found.
enum Sight {
    Absent,
    Unselected,
    /// Something that is needed could not be read.
    Unreadable(String),
    /// The accounts of the configs that select the subject.
    Selected(Vec<Account>),
}

impl Sight {
    fn is_served(&self) -> bool {
        matches!(self, Self::Selected(accounts) if accounts.iter().all(is_served))
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    let parsed = seconds.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
    parsed.filter(|time| time.as_secs() <= u32::MAX.into()).ok_or("expected a time such as 30s or 5m")
}

/// The objects that templates render and that are not as rendered.
fn lacking(account: &Account) -> impl Iterator<Item = &ObjectState> {
    account.objects.iter().filter(|object| object.template.is_some() && object.state != State::InPlace)
}

fn is_served(account: &Account) -> bool {
    lacking(account).next().is_none() && account.problems.iter().all(|problem| !problem.is_failure)
}

impl Wait {
    pub async fn run(self) -> Result<ExitCode> {
        let began = Instant::now();
        let (client, progress) = (screen::connect(&self.cluster).await?, screen::progress()?);
        progress.set_message(paint(PLAIN, format!("while waiting for {}", self.name)));
        let first = timeout_at(began + self.timeout.max(FIRST_LOOK), self.look(&client, &progress)).await;
        let mut sight = first.context("timed out: the API server does not answer")??;
        let mut last_read = began;
        while !sight.is_served() {
            if !matches!(sight, Sight::Unreadable(_)) {
                last_read = Instant::now();
            } else if last_read.elapsed() > PATIENCE {
                break;
            }
            let again = async {
                sleep((began.elapsed() / 5).clamp(Duration::from_millis(200), Duration::from_secs(3))).await;
                self.look(&client, &progress).await
            };
            // The first look has shown that the cluster is there, so a later error may pass.
            let Ok(seen) = timeout_at(began + self.timeout, again).await else { break };
            sight = seen.unwrap_or_else(|error| Sight::Unreadable(one_line(error.as_ref())));
        }
        progress.finish_and_clear();
        self.conclude(sight)
    }

    async fn look(&self, client: &kube::Client, progress: &ProgressBar) -> Result<Sight> {
        let kind = self.kind.into();
        let reader = screen::reader(client.clone(), kind, progress).await?;
        match explain::subject(&reader, kind, &self.name).await {
            Ok(Some(_)) => {}
            Ok(None) => return Ok(Sight::Absent),
            Err(error) => return reader.gaps().pop().map(Sight::Unreadable).ok_or(error),
        }
        let mut accounts =
            Focus::new(kind, &self.name).accounts(&reader, self.selection.allow_system_namespaces).await?;
        accounts.retain(|account| account.mismatch.is_none());
        // A kind that only other configs use need not be readable.
        let failures =
            accounts.iter().flat_map(|account| &account.problems).map(|problem| problem.message.as_str());
        let details: Vec<_> =
            accounts.iter().flat_map(lacking).map(|object| object.detail.as_str()).chain(failures).collect();
        if let Some(gap) =
            reader.gaps().into_iter().find(|gap| details.iter().any(|detail| detail.contains(gap)))
        {
            return Ok(Sight::Unreadable(gap));
        }
        Ok(if accounts.is_empty() { Sight::Unselected } else { Sight::Selected(accounts) })
    }

    fn conclude(&self, sight: Sight) -> Result<ExitCode> {
        let subject = format!("{} {}", noun(ConfigKind::from(self.kind)), self.name);
        let accounts = match sight {
            Sight::Absent => bail!("timed out: there is no {subject}"),
            Sight::Unselected => {
                bail!("timed out: no config selects {subject}; `nsconfig explain {subject}` says why")
            }
            Sight::Unreadable(cause) => bail!("cannot tell whether {subject} has its objects: {cause}"),
            Sight::Selected(accounts) => accounts,
        };
        if accounts.iter().all(is_served) {
            let objects = accounts
                .iter()
                .flat_map(|account| &account.objects)
                .filter(|object| object.template.is_some());
            let line = format!("{subject} has {} in place", count(objects.count(), "object"));
            writeln!(io::stdout(), "{}", paint(PLAIN, line))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut page = Page::default();
        page.line(paint(PLAIN, format!("error: timed out: {subject} lacks objects")));
        for account in accounts.iter().filter(|account| !is_served(account)) {
            page.line(paint(BOLD, &account.config));
            account
                .problems
                .iter()
                .filter(|problem| problem.is_failure)
                .for_each(|problem| explain::write_problem(&mut page, problem));
            lacking(account)
                .for_each(|object| explain::write_object(&mut page, account.config.kind, &self.name, object));
        }
        // With stderr closed, the exit code must still say that the wait failed.
        let _ = page.write(anstream::stderr());
        Ok(ExitCode::FAILURE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_seconds_or_has_units() {
        for (text, seconds) in [
            ("0", Some(0)),
            ("90", Some(90)),
            ("1m30s", Some(90)),
            ("-1s", None),
            ("soon", None),
            ("9999999999h", None),
        ] {
            assert_eq!(duration(text).ok(), seconds.map(Duration::from_secs), "{text}");
        }
    }
}
