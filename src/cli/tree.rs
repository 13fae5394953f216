//! `nsconfig tree`: a config's subjects and objects, as their marks name them.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::screen::{self, BOLD, CYAN, DIM, Format, PLAIN, Page, RED, count, noun, paint};
use crate::api::Status;
use crate::catalog::check_name;
use crate::core::Scope;
use crate::drift::{Marks, Mode};
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, name};
use crate::preview::Reader;
use crate::process;
use crate::refusal::Refusal;

const EXAMPLES: &str = "\
Examples:
  nsconfig tree quota
  nsconfig tree groupconfig/teams -o json";

/// Show a config's subjects, and the objects that it keeps for each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Tree {
    /// The config's name, or KIND/NAME if two kinds of config have that name
    config: String,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    cluster: process::Cluster,
}

/// By subject, each object with whether the config only patches it.
type Branches = BTreeMap<Name, BTreeSet<(ObjectKey, bool)>>;

impl Tree {
    pub async fn run(self) -> Result<ExitCode> {
        let (client, progress) = (screen::connect(&self.cluster).await?, screen::progress()?);
        let reader = screen::reader(client, ConfigKind::Namespace, &progress).await?;
        let (config, status) = self.find(&reader).await?;
        let (branches, gaps) = branches(&reader, &config, &status).await;
        progress.finish_and_clear();
        match self.output {
            Format::Text => page(&config, &status, &branches).print()?,
            Format::Json => screen::print_json(&to_json(&config, &status, &branches))?,
        }
        if status.kinds.is_none() {
            screen::warn(
                "the operator has not served this config yet; `nsconfig diff` shows what it would do",
            );
        }
        if !gaps.is_empty() {
            bail!("the tree is incomplete: {}", gaps.join("; "));
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn find(&self, reader: &Reader) -> Result<(ConfigKey, Status)> {
        let (wanted, config) = self.config.split_once('/').unwrap_or(("", &self.config));
        // kubectl prints `namespaceconfig.redhatcop.redhat.io/quota`, and takes the plural too.
        let wanted = wanted.split('.').next().unwrap_or_default().trim_end_matches('s');
        let kinds = ConfigKind::ALL
            .into_iter()
            .filter(|kind| wanted.is_empty() || kind.name().eq_ignore_ascii_case(wanted));
        let is_name = !config.is_empty() && check_name("name", config).is_ok();
        let (mut found, mut refused) = (Vec::new(), None);
        for key in kinds.filter(|_| is_name).map(|kind| ConfigKey { kind, name: name(config) }) {
            let Ok(endpoint) = reader.catalog.endpoint(&key.kind.kind(), None) else { continue };
            match reader.get(&endpoint, &key.object()).await {
                Ok(object) => found.push((key, Status::deserialize(&object["status"]).unwrap_or_default())),
                Err(Refusal { code: 404, .. }) => {}
                Err(refusal) => refused = refused.or(Some(refusal.message)),
            }
        }
        match (found.pop(), refused) {
            (Some(only), _) if found.is_empty() => Ok(only),
            (Some((last, _)), _) => bail!(
                "several kinds of config have that name: say which, as in {}/{config}",
                last.kind.name().to_lowercase()
            ),
            (None, Some(cause)) => bail!(cause),
            (None, None) => bail!("there is no config {:?}", self.config),
        }
    }
}

/// Also gives the reasons why kinds could not be listed.
async fn branches(reader: &Reader, config: &ConfigKey, status: &Status) -> (Branches, Vec<String>) {
    let (mut branches, mut gaps) = (Branches::new(), Vec::new());
    let kinds = status.kinds.iter().flatten().map(|kind| Kind::parse(kind));
    for kind in kinds.filter(|kind| !reader.catalog.is_gone(kind)) {
        let Ok(endpoint) = reader.catalog.endpoint(&kind, None) else {
            gaps.push(format!("the API server of {kind} does not answer"));
            continue;
        };
        let objects = reader.list(&endpoint, "", Scope::Metadata).await;
        for object in objects.map_err(|refusal| gaps.push(refusal.message)).unwrap_or_default() {
            let key = ObjectKey::of(&endpoint.kind, &object);
            let Some(marks) = Marks::read(&key, &object) else { continue };
            if let Some(claim) = marks.claims().into_iter().find(|claim| claim.pair.config == *config) {
                branches.entry(claim.pair.subject).or_default().insert((key, claim.mode == Mode::Patch));
            }
        }
    }
    (branches, gaps)
}

fn page(config: &ConfigKey, status: &Status, branches: &Branches) -> Page {
    let mut page = Page::default();
    page.line(paint(BOLD, config));
    let fork = |is_last| if is_last { "└── " } else { "├── " };
    for (at, (subject, objects)) in branches.iter().enumerate() {
        let is_last = at + 1 == branches.len();
        page.line(paint(DIM, fork(is_last)) + &paint(CYAN, subject));
        for (at, (key, is_patch)) in objects.iter().enumerate() {
            let lead = format!("{}{}", if is_last { "    " } else { "│   " }, fork(at + 1 == objects.len()));
            let notes = [(key.namespace.is_empty(), " (cluster-scoped)"), (*is_patch, " (patched)")];
            let notes: String =
                notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| paint(DIM, note)).collect();
            page.line(
                paint(DIM, lead) + &paint(PLAIN, screen::seen_from(config.kind, subject, key)) + &notes,
            );
        }
    }
    page.gap();
    let objects = count(branches.values().map(BTreeSet::len).sum(), "object");
    let (selected, held) = (status.selected.unwrap_or_default(), status.held.unwrap_or_default());
    let mut sum = format!("{objects} for {}", count(branches.len(), &noun(config.kind)));
    sum.extend((selected != branches.len()).then(|| format!(", of {selected} selected")));
    sum.extend((held > 0).then(|| format!(". {} held", count(held, "step"))));
    page.line(sum + ".");
    for failure in status.failures.iter().flatten() {
        page.prose(&format!("{} ", paint(RED, "✗")), &paint(PLAIN, &failure.message));
    }
    page
}

fn to_json(config: &ConfigKey, status: &Status, branches: &Branches) -> Value {
    let object = |(key, is_patch): &(ObjectKey, bool)| {
        let ObjectKey { kind, namespace, name } = key;
        json!({"kind": kind.as_str(), "namespace": namespace, "name": name, "patched": is_patch})
    };
    let subjects = branches.iter().map(
        |(name, objects)| json!({"name": name, "objects": objects.iter().map(object).collect::<Vec<_>>()}),
    );
    let failures = status.failures.as_deref().unwrap_or_default();
    json!({"kind": config.kind, "name": config.name, "subjects": subjects.collect::<Vec<_>>(), "failures": failures})
}
