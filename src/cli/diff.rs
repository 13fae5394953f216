//! `nsconfig diff`: what the operator would do to the live cluster.

mod group;
mod markdown;
mod print;
mod proposal;
mod report;
mod words;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};

use super::connection;
use super::screen;
use crate::key::{ConfigKind, Kind};
use crate::preview::{Configs, Coverage, HoldKind, Preview, Reader, with_file_applied};
use crate::process;
use proposal::Proposal;
use report::Report;

const EXAMPLES: &str = "\
Exits 0 if nothing would change, 1 if something would change or fail, and 2 if
it cannot tell.

Examples:
  nsconfig diff -f quota.yaml     before applying an edit
  nsconfig diff -f dir --prune    a whole folder, with what it no longer has
  nsconfig diff                   what is held, or what a takeover would do
  kustomize build . | nsconfig diff -f - -o markdown";

/// How many subjects of a change are named without `--all`.
const DEFAULT_MAX_NAMES: usize = 5;

/// Show what the operator would create, change, delete and hold
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// Configs, Teams, subjects, settings, requests and what templates look up, in place of the stored ones: files,
    /// folders or -
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// Also preview deleting the stored configs and Teams that the files lack
    #[arg(long, requires = "paths")]
    prune: bool,
    /// Show only what concerns this config
    #[arg(long, value_name = "NAME")]
    config: Option<String>,
    /// Name every subject of a change, and not the first few
    #[arg(long)]
    all: bool,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    cluster: process::Cluster,
    #[command(flatten)]
    selection: process::Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

impl Diff {
    pub async fn run(self) -> Result<ExitCode> {
        let report = self.preview(&Proposal::read(&self.paths)?).await?;
        let max_names = if self.all { usize::MAX } else { DEFAULT_MAX_NAMES };
        match self.output {
            Format::Text => print::page(&report, max_names).print()?,
            Format::Markdown => io::stdout().write_all(markdown::comment(&report, max_names).as_bytes())?,
            Format::Json => screen::print_json(&report)?,
        }
        for note in &report.notes {
            screen::warn(note);
        }
        if !report.unknown.is_empty() {
            bail!("the diff is incomplete: {}", report.unknown.join("; "));
        }
        Ok(if report.has_differences() { ExitCode::from(1) } else { ExitCode::SUCCESS })
    }

    async fn preview(&self, proposal: &Proposal) -> Result<Report> {
        let client = connection::connect(&self.cluster).await?;
        let progress = screen::progress()?;
        // Configs from files can be previewed before nsconfig and its CRDs are installed.
        let reader = if proposal.configs.is_empty() {
            connection::reader_requiring_crd(client, ConfigKind::Namespace, &progress).await?
        } else {
            Rc::new(Reader::new(client, progress).await?)
        };
        let mut notes = Vec::new();
        let configs = Rc::new(self.starting_point(&reader, proposal, &mut notes).await?);
        if let Some(name) = self.config.as_ref().filter(|name| configs.keys().all(|key| *key.name != **name))
        {
            bail!("there is no config {name:?}");
        }

        let allow_system = self.selection.allow_system_namespaces;
        let mut preview =
            Preview::run(reader.clone(), configs.clone(), Coverage::WholeCluster, allow_system).await?;
        let mut report = Report::new(preview.core.inspect(), &configs, self.config.clone());
        report.notes.extend(notes);
        for key in proposal.configs.keys() {
            report.note_if_selects_nothing(key);
            if preview.core.inspect().has_proven_revision(key) {
                report.notes.push(format!(
                    "{key} goes back to a revision that was stable before, so its rings do not soak"
                ));
            }
        }
        report.add_own_alerts(&configs);
        report.add_teams(preview.core.inspect(), std::mem::take(&mut preview.team_changes));
        for key in proposal.inputs.keys().filter(|key| key.kind.as_str() == Kind::REQUEST) {
            report.notes.extend(preview.refusal_of_request(key));
        }
        report.add_changes(preview.take_changes().await, None);
        report.add_problems(preview.core.inspect());
        // Whatever is written after a hold is lifted is what that hold keeps back.
        for hold in HoldKind::ALL {
            preview.lift(hold).await?;
            report.add_changes(preview.take_changes().await, Some(hold));
            report.add_problems(preview.core.inspect());
        }
        report.add_lasting_holds(preview.core.inspect());
        if !self.paths.is_empty() && preview.core.inspect().has_settings() {
            let check = |stored| report.add_orphaned_requests(preview.core.inspect(), &stored);
            reader.for_each_settings(check).await;
        }
        Ok(report.finish(&reader))
    }

    /// The stored configs, with all that the files change.
    async fn starting_point(
        &self,
        reader: &Reader,
        proposal: &Proposal,
        notes: &mut Vec<String>,
    ) -> Result<Configs> {
        for (key, object) in proposal.own_objects() {
            if let Some(cause) = reader.refusal_to_store(&key, object).await {
                bail!("the API server would refuse {key}: {cause}");
            }
        }
        let mut configs = Configs::read(reader, ConfigKind::Namespace).await?;
        for object in &proposal.others {
            configs.add_other(object, &reader.catalog);
        }
        for (key, config) in &proposal.configs {
            configs.apply(key.clone(), config);
        }
        for (key, file) in &proposal.inputs {
            let (object, dropped) =
                with_file_applied(reader, key, file).await.map_err(|refusal| anyhow!(refusal.message))?;
            if !dropped.is_empty() {
                notes
                    .push(format!("{key} is previewed without {}, which the file lacks", dropped.join(", ")));
            }
            configs.replace_input(key.clone(), object);
        }
        if self.prune {
            if proposal.configs.is_empty() {
                notes.push("the files hold no config, so --prune previews deleting all".into());
            }
            configs.prune(|key| proposal.configs.contains_key(key));
            configs.prune_teams(reader).await;
        }
        Ok(configs)
    }
}
