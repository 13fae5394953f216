//! `nsconfig diff`: what the operator would do to the live cluster.

mod group;
mod print;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::screen::{self, Format};
use super::{connection, files, schema};
use crate::key::{ConfigKey, ConfigKind, Kind, name, text};
use crate::preview::{Configs, Coverage, HoldKind, Preview, Reader};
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

/// A config from one of the user's files.
struct FileConfig {
    key: ConfigKey,
    object: Value,
}

impl Diff {
    pub async fn run(self) -> Result<ExitCode> {
        let file_configs = self.read_files()?;
        let report = self.preview(&file_configs).await?;
        match self.output {
            Format::Text => print::page(&report, self.all).print()?,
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

    fn read_files(&self) -> Result<Vec<FileConfig>> {
        let documents = files::read(&self.paths)?;
        let document_count = documents.len();
        let mut configs = Vec::new();
        for files::Document { file, mut object } in documents {
            let Some(kind) = ConfigKind::of(&Kind::of(&object)) else { continue };
            let findings = schema::prune_and_check(kind, &mut object);
            for warning in &findings.warnings {
                screen::warn(format!("{file}: {warning}"));
            }
            if let Some(error) = findings.errors.first() {
                bail!("{file}: {error}");
            }
            let key = ConfigKey { kind, name: name(text(&object, "/metadata/name")) };
            if key.name.is_empty() {
                bail!("{file}: a {} has no metadata.name", kind.name());
            }
            configs.push(FileConfig { key, object });
        }
        if configs.is_empty() && !self.paths.is_empty() {
            bail!("the files hold no NamespaceConfig, GroupConfig or UserConfig");
        }
        if configs.len() < document_count {
            let others = screen::count(document_count - configs.len(), "object");
            screen::warn(format!("only configs are previewed, and not the other {others}"));
        }
        Ok(configs)
    }

    async fn preview(&self, file_configs: &[FileConfig]) -> Result<Report> {
        let client = connection::connect(&self.cluster).await?;
        let progress = screen::progress()?;
        // Configs from files can be previewed before nsconfig and its CRDs are installed.
        let reader = if file_configs.is_empty() {
            connection::reader_requiring_crd(client, ConfigKind::Namespace, &progress).await?
        } else {
            Rc::new(Reader::new(client, progress).await?)
        };
        let mut configs = Configs::read(&reader, ConfigKind::Namespace).await?;
        for config in file_configs {
            configs.apply(config.key.clone(), &config.object);
        }
        let configs = Rc::new(configs);

        let allow_system = self.selection.allow_system_namespaces;
        let mut preview =
            Preview::run(reader.clone(), configs.clone(), Coverage::WholeCluster, allow_system).await?;
        let mut report = Report::new(preview.core.inspect(), &configs);
        for config in file_configs {
            report.note_if_selects_nothing(&config.key);
        }
        report.add_changes(preview.take_changes(), None);
        report.add_problems(preview.core.inspect());
        // Whatever is written after a hold is lifted is what that hold keeps back.
        for hold in HoldKind::ALL {
            preview.lift(hold).await?;
            report.add_changes(preview.take_changes(), Some(hold));
            report.add_problems(preview.core.inspect());
        }
        Ok(report.finish(&reader))
    }
}
