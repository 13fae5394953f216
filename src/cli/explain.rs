//! `nsconfig explain`: why a subject has the objects and values that it has.

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::screen::{self, BOLD, DIM, Format, GREEN, PLAIN, Page, RED, YELLOW, noun, paint};
use crate::catalog::check_name;
use crate::core::{Problem, Standing};
use crate::key::{ConfigKey, ConfigKind, Name, ObjectKey};
use crate::preview::{Account, Configs, Extent, Focus, ObjectState, Preview, Reader, State};
use crate::process;
use crate::refusal::Refusal;
use crate::render::Source;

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

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum SubjectKind {
    #[value(aliases = ["ns", "namespaces"])]
    Namespace,
    #[value(alias = "groups")]
    Group,
    #[value(alias = "users")]
    User,
}

impl From<SubjectKind> for ConfigKind {
    fn from(kind: SubjectKind) -> Self {
        match kind {
            SubjectKind::Namespace => Self::Namespace,
            SubjectKind::Group => Self::Group,
            SubjectKind::User => Self::User,
        }
    }
}

/// A config with the subjects that it selects.
type Table = (ConfigKey, Vec<(Name, Standing)>);

impl Explain {
    pub async fn run(self) -> Result<ExitCode> {
        let (kind, allow_system) = (self.kind.into(), self.selection.allow_system_namespaces);
        let (client, progress) = (screen::connect(&self.cluster).await?, screen::progress()?);
        let reader = screen::reader(client, kind, &progress).await?;
        let (json, page) = match &self.name {
            Some(name) => {
                let subject = subject(&reader, kind, name).await?;
                let subject = subject.with_context(|| format!("there is no {} {name:?}", noun(kind)))?;
                let accounts = Focus::new(kind, name).accounts(&reader, allow_system).await?;
                let configs: Vec<_> = accounts.iter().map(account_json).collect();
                (
                    json!({"kind": subject["kind"], "name": name, "configs": configs}),
                    subject_page(kind, name, &subject, &accounts)?,
                )
            }
            None => {
                let tables = tables(&reader, kind, allow_system).await?;
                (
                    json!({"configs": tables.iter().map(table_json).collect::<Vec<_>>()}),
                    tables_page(kind, &tables)?,
                )
            }
        };
        progress.finish_and_clear();
        match self.output {
            Format::Text => page.print()?,
            Format::Json => screen::print_json(&json)?,
        }
        reader.gaps().iter().for_each(screen::warn);
        Ok(ExitCode::SUCCESS)
    }
}

/// The subject, if it exists.
pub async fn subject(reader: &Reader, kind: ConfigKind, name: &str) -> Result<Option<Value>> {
    let endpoint = reader.catalog.endpoint(&kind.subject_kind(), None).map_err(|cause| anyhow!(cause))?;
    if name.is_empty() || check_name("name", name).is_err() {
        bail!("no {} can be called {name:?}", noun(kind));
    }
    match reader.get(&endpoint, &ObjectKey::new(kind.subject_kind(), "", name)).await {
        Err(Refusal { code: 404, .. }) => Ok(None),
        found => found.map(Some).map_err(|refusal| anyhow!(refusal.message)),
    }
}

fn subject_page(kind: ConfigKind, name: &str, subject: &Value, accounts: &[Account]) -> Result<Page> {
    let mut page = Page::default();
    page.line(paint(BOLD, format!("{} {name}", kind.subject_kind().short())));
    let labels = subject["metadata"]["labels"].as_object().into_iter().flatten();
    let labels =
        labels.filter(|(key, _)| *key != "kubernetes.io/metadata.name" && !key.starts_with("nsconfig.io/"));
    let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={}", plain(value))).collect();
    page.prose(
        &paint(DIM, "labels: "),
        &paint(DIM, if labels.is_empty() { "none".into() } else { labels.join(", ") }),
    );
    if accounts.is_empty() {
        page.gap();
        page.line(format!("There is no {}.", kind.name()));
    }
    let has_more = |account: &&Account| {
        account.mismatch.is_none() || !account.objects.is_empty() || !account.problems.is_empty()
    };
    let (long, short): (Vec<_>, Vec<_>) = accounts.iter().partition(has_more);
    for account in long {
        page.gap();
        write_account(&mut page, name, account)?;
    }
    if !short.is_empty() {
        page.gap();
        page.line(paint(BOLD, "Not selected by"));
        let row = |account: &Account| {
            vec![
                paint(PLAIN, &account.config.name),
                paint(DIM, account.mismatch.as_deref().unwrap_or_default()),
            ]
        };
        page.table("  ", &short.into_iter().map(row).collect::<Vec<_>>())?;
    }
    Ok(page)
}

fn write_account(page: &mut Page, subject: &str, account: &Account) -> Result<()> {
    let verdict = match &account.mismatch {
        None => paint(GREEN, "selects it"),
        Some(why) => paint(YELLOW, format!("does not select it: {why}")),
    };
    page.prose("", &format!("{} {verdict}", paint(BOLD, &account.config)));
    let parameter = |source: &Source| {
        let from = paint(DIM, format!("from {}", source.from));
        let clamped = if source.clamped { paint(YELLOW, ", clamped") } else { String::new() };
        vec![paint(PLAIN, &source.name), paint(BOLD, plain(&source.value)), from + &clamped]
    };
    page.table("    ", &account.parameters.iter().map(parameter).collect::<Vec<_>>())?;
    account.problems.iter().for_each(|problem| write_problem(page, problem));
    account.objects.iter().for_each(|object| write_object(page, account.config.kind, subject, object));
    if account.mismatch.is_none()
        && account.objects.is_empty()
        && account.problems.iter().all(|problem| !problem.is_failure)
    {
        page.line(paint(DIM, "    its templates render nothing here"));
    }
    Ok(())
}

pub fn write_problem(page: &mut Page, problem: &Problem) {
    let sign = if problem.is_failure { paint(RED, "✗") } else { paint(YELLOW, "!") };
    page.prose(&format!("  {sign} "), &paint(PLAIN, problem.finding(None, None).message));
}

pub fn write_object(page: &mut Page, kind: ConfigKind, subject: &str, object: &ObjectState) {
    let ObjectState { key, template, state, detail } = object;
    let (sign, words, style) = match state {
        State::InPlace => ("✓", "is in place", GREEN),
        State::Missing => ("✗", "is missing", RED),
        State::Differs => ("~", "differs", YELLOW),
        State::Leaving => ("-", "is no longer rendered", YELLOW),
        State::Held => ("!", "is held", YELLOW),
        State::Waiting => ("!", "is waiting", YELLOW),
        State::Failing => ("✗", "fails", RED),
        State::Unknown => ("?", "is unknown", YELLOW),
    };
    let template = template.map(|index| paint(DIM, format!(" (template {index})"))).unwrap_or_default();
    let detail = if detail.is_empty() { String::new() } else { paint(PLAIN, format!(": {detail}")) };
    let text = format!(
        "{}{template} {}{detail}",
        paint(PLAIN, screen::seen_from(kind, subject, key)),
        paint(style, words)
    );
    page.prose(&format!("  {} ", paint(style, sign)), &text);
}

/// A value without quotes, and a list as an annotation spells it.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn findings(problems: &[Problem], is_failure: bool) -> Value {
    problems
        .iter()
        .filter(|problem| problem.is_failure == is_failure)
        .map(|problem| json!(problem.finding(None, None)))
        .collect()
}

fn account_json(account: &Account) -> Value {
    let object = |ObjectState { key, template, state, detail }: &ObjectState| {
        json!({
            "kind": key.kind.as_str(),
            "namespace": key.namespace,
            "name": key.name,
            "template": template,
            "state": state,
            "detail": detail,
        })
    };
    json!({
        "name": account.config.name,
        "selected": account.mismatch.is_none(),
        "mismatch": account.mismatch,
        "parameters": account.parameters,
        "failures": findings(&account.problems, true),
        "warnings": findings(&account.problems, false),
        "objects": account.objects.iter().map(object).collect::<Vec<_>>(),
    })
}

async fn tables(reader: &Rc<Reader>, kind: ConfigKind, allow_system: bool) -> Result<Vec<Table>> {
    reader.catalog.endpoint(&kind.subject_kind(), None).map_err(|cause| anyhow!(cause))?;
    let configs = Rc::new(Configs::read(reader, kind).await?);
    let preview = Preview::run(reader.clone(), configs.clone(), Extent::Subjects(kind), allow_system).await?;
    let core = preview.core.inspect();
    let table = |config: &ConfigKey| {
        let rows = core
            .subject_names(kind)
            .filter_map(|name| Some((name.clone(), core.standing(&config.with(name))?)));
        (config.clone(), rows.filter(|(_, standing)| standing.mismatch.is_none()).collect())
    };
    Ok(configs.keys().filter(|config| config.kind == kind).map(table).collect())
}

fn table_json((config, rows): &Table) -> Value {
    let row = |(name, Standing { parameters, problems, .. }): &(Name, Standing)| {
        let (failures, warnings) = (findings(problems, true), findings(problems, false));
        json!({"name": name, "parameters": parameters, "failures": failures, "warnings": warnings})
    };
    json!({"name": config.name, "subjects": rows.iter().map(row).collect::<Vec<_>>()})
}

fn tables_page(kind: ConfigKind, tables: &[Table]) -> Result<Page> {
    let mut page = Page::default();
    if tables.is_empty() {
        page.line(format!("There is no {}.", kind.name()));
    }
    for (config, rows) in tables {
        let mut columns: Vec<&str> = Vec::new();
        for source in rows.iter().flat_map(|(_, standing)| &standing.parameters) {
            columns.extend((!columns.contains(&source.name.as_str())).then_some(source.name.as_str()));
        }
        let rest = if columns.is_empty() && !rows.is_empty() { ", with no parameters" } else { "" };
        page.gap();
        page.prose(
            "",
            &format!(
                "{} {}",
                paint(BOLD, config),
                paint(DIM, format!("selects {}{rest}", screen::count(rows.len(), &noun(kind))))
            ),
        );
        if !columns.is_empty() {
            let header = [noun(kind).as_str()]
                .into_iter()
                .chain(columns.iter().copied())
                .chain([""])
                .map(|name| paint(DIM, name.to_uppercase()))
                .collect();
            let rows = rows.iter().map(|(name, standing)| table_row(name, standing, &columns));
            page.table("  ", &[header].into_iter().chain(rows).collect::<Vec<_>>())?;
        }
    }
    Ok(page)
}

fn table_row(subject: &str, standing: &Standing, columns: &[&str]) -> Vec<String> {
    let cell = |column: &&str| match standing.parameters.iter().find(|source| source.name == *column) {
        Some(source) if source.clamped => paint(YELLOW, format!("{} (clamped)", plain(&source.value))),
        Some(source) => paint(PLAIN, plain(&source.value)),
        None => paint(RED, "-"),
    };
    // Each clamped value has its own warning.
    let clamped = standing.parameters.iter().filter(|source| source.clamped).count();
    let note = match standing.problems.iter().any(|problem| problem.is_failure) {
        true => paint(RED, "the render fails"),
        false if standing.problems.len() > clamped => paint(YELLOW, "an invalid value is ignored"),
        false => String::new(),
    };
    [paint(PLAIN, subject)].into_iter().chain(columns.iter().map(cell)).chain([note]).collect()
}
