//! `nsconfig diff`: what the operator would do to the live cluster.

mod print;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::screen::{self, Format};
use super::{fields, files};
use crate::key::{ConfigKey, ConfigKind, Kind, name, text};
use crate::preview::{Configs, Extent, Hold, Preview, Reader};
use crate::process;
use report::Report;

const EXAMPLES: &str = "\
Exits 0 if nothing would change, 1 if something would change or fail, and 2 if
it cannot tell.

Examples:
  nsconfig diff -f quota.yaml     before applying an edit
  nsconfig diff                   what is held, or what a takeover would do";

/// Show what the operator would create, change, delete and hold
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// Configs to put in place of the stored ones: files, folders or -
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,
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

impl Diff {
    pub async fn run(self) -> Result<ExitCode> {
        let files = self.read_files()?;
        let report = self.preview(files).await?;
        match self.output {
            Format::Text => print::page(&report, self.all).print()?,
            Format::Json => screen::print_json(&report)?,
        }
        report.notes.iter().for_each(screen::warn);
        if !report.unknown.is_empty() {
            bail!("the diff is incomplete: {}", report.unknown.join("; "));
        }
        Ok(u8::from(report.has_differences()).into())
    }

    fn read_files(&self) -> Result<Vec<(ConfigKey, Value)>> {
        let documents = files::read(&self.paths)?;
        let (total, mut configs) = (documents.len(), Vec::new());
        for files::Document { file, mut object } in documents {
            let Some(kind) = ConfigKind::of(&Kind::of(&object)) else { continue };
            let check = fields::prune(kind, &mut object);
            check.warnings.iter().for_each(|warning| screen::warn(format!("{file}: {warning}")));
            if let Some(error) = check.errors.first() {
                bail!("{file}: {error}");
            }
            match text(&object, "/metadata/name") {
                "" => bail!("{file}: a {} has no metadata.name", kind.name()),
                config => configs.push((ConfigKey { kind, name: name(config) }, object)),
            }
        }
        if configs.is_empty() && !self.paths.is_empty() {
            bail!("the files hold no NamespaceConfig, GroupConfig or UserConfig");
        }
        if configs.len() < total {
            screen::warn(format!(
                "only configs are previewed, and not the other {}",
                screen::count(total - configs.len(), "object")
            ));
        }
        Ok(configs)
    }

    async fn preview(&self, files: Vec<(ConfigKey, Value)>) -> Result<Report> {
        let (client, progress) = (screen::connect(&self.cluster).await?, screen::progress()?);
        let reader = if files.is_empty() {
            screen::reader(client, ConfigKind::Namespace, &progress).await?
        } else {
            Reader::new(client, progress).await?.into()
        };
        let mut configs = Configs::read(&reader, ConfigKind::Namespace).await?;
        files.iter().for_each(|(key, file)| configs.apply(key.clone(), file));
        let configs = Rc::new(configs);

        let allow_system = self.selection.allow_system_namespaces;
        let mut preview = Preview::run(reader.clone(), configs.clone(), Extent::Fleet, allow_system).await?;
        let mut report = Report::new(preview.core.inspect(), &configs);
        files.iter().for_each(|(key, _)| report.note_if_idle(key));
        report.add(preview.take_changes(), None, preview.core.inspect());
        for hold in Hold::ALL {
            preview.lift(hold).await?;
            report.add(preview.take_changes(), Some(hold), preview.core.inspect());
        }
        Ok(report.finish(&reader))
    }
}
