//! `nsconfig explain`: why a subject has the objects and values that it has.

mod all_subjects;
pub mod one_subject;

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::connection;
use super::screen::{self, Format, Page, subject_noun};
use super::subject::{SubjectKind, get_subject};
use crate::core::Problem;
use crate::preview::{Reader, SingleSubject};
use crate::process;

const EXAMPLES: &str = "\
Examples:
  nsconfig explain namespace shop
  nsconfig explain namespace --all";

/// Show which configs select a subject, with its parameters and objects
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// The kind of subject
    kind: SubjectKind,
    /// The subject's name
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Show a table of every subject's parameters
    #[arg(long, conflicts_with = "name")]
    all: bool,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    cluster: process::Cluster,
    #[command(flatten)]
    selection: process::Selection,
}

/// The command's result in both formats.
struct Output {
    json: Value,
    page: Page,
}

impl Explain {
    pub async fn run(self) -> Result<ExitCode> {
        let client = connection::connect(&self.cluster).await?;
        let progress = screen::progress()?;
        let reader = connection::reader_requiring_crd(client, self.kind.into(), &progress).await?;
        let output = match &self.name {
            Some(name) => self.explain_one(&reader, name).await?,
            None => self.explain_all(&reader).await?,
        };
        progress.finish_and_clear();
        match self.output {
            Format::Text => output.page.print()?,
            Format::Json => screen::print_json(&output.json)?,
        }
        for unreadable in reader.gaps() {
            screen::warn(unreadable);
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn explain_one(&self, reader: &Rc<Reader>, name: &str) -> Result<Output> {
        let kind = self.kind.into();
        let subject = get_subject(reader, kind, name).await?;
        let subject = subject.with_context(|| format!("there is no {} {name:?}", subject_noun(kind)))?;
        let explanations =
            SingleSubject::new(kind, name).explain(reader, self.selection.allow_system_namespaces).await?;
        Ok(Output {
            json: one_subject::to_json(name, &subject, &explanations),
            page: one_subject::page(kind, name, &subject, &explanations)?,
        })
    }

    async fn explain_all(&self, reader: &Rc<Reader>) -> Result<Output> {
        let kind = self.kind.into();
        let tables = all_subjects::read_tables(reader, kind, self.selection.allow_system_namespaces).await?;
        Ok(Output { json: all_subjects::to_json(&tables), page: all_subjects::page(kind, &tables)? })
    }
}

/// A value without quotes, and a list as an annotation spells it.
fn unquoted(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(unquoted).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn failures_json(problems: &[Problem]) -> Value {
    problems.iter().filter(|problem| problem.is_failure).map(problem_json).collect()
}

fn warnings_json(problems: &[Problem]) -> Value {
    problems.iter().filter(|problem| !problem.is_failure).map(problem_json).collect()
}

fn problem_json(problem: &Problem) -> Value {
    json!(problem.finding(None, None))
}
