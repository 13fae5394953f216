//! The rows of the plain report: one for each parameter of a namespace, and for each resource of its quotas.

use anyhow::{Result, anyhow};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::cli::csv::Cell;
use crate::core::{Inspector, Scope};
use crate::drift::Marks;
use crate::key::{ConfigKind, Kind, Name, ObjectKey};
use crate::preview::Reader;
use crate::render::Source;

pub const COLUMNS: [&str; 10] =
    ["team", "namespace", "config", "parameter", "asked", "granted", "quota", "resource", "hard", "used"];

#[derive(Serialize)]
pub struct Row<'a> {
    team: String,
    namespace: Name,
    config: Name,
    #[serde(flatten)]
    figures: Figures,
    /// The labels that the report was asked for, in that order.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    labels: Vec<(&'a str, Option<&'a str>)>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Figures {
    Parameter {
        parameter: String,
        asked: String,
        granted: String,
        #[serde(skip)]
        is_amount: bool,
    },
    Quota {
        quota: Name,
        resource: String,
        hard: String,
        used: Option<String>,
    },
}

fn as_map<S: Serializer>(labels: &[(&str, Option<&str>)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(labels.iter().copied())
}

impl super::Row for Row<'_> {
    fn team(&self) -> &str {
        &self.team
    }

    fn cells(&self) -> Vec<Cell> {
        let text = |text: &str| Cell::Text(text.into());
        let mut cells = vec![text(&self.team), text(&self.namespace), text(&self.config)];
        match &self.figures {
            Figures::Parameter { parameter, asked, granted, is_amount } => {
                let value = if *is_amount { Cell::Amount } else { Cell::Text };
                cells.extend([text(parameter), value(asked.clone()), value(granted.clone())]);
                cells.extend([""; 4].map(text));
            }
            Figures::Quota { quota, resource, hard, used } => {
                cells.extend(["", "", "", quota, resource].map(text));
                cells.extend([hard.clone(), used.clone().unwrap_or_default()].map(Cell::Amount));
            }
        }
        cells.extend(self.labels.iter().map(|(_, value)| text(value.unwrap_or_default())));
        cells
    }
}

pub async fn rows<'a>(reader: &Reader, core: Inspector<'a>, labels: &'a [String]) -> Result<Vec<Row<'a>>> {
    let mut rows = parameter_rows(core);
    let endpoint =
        reader.catalog.endpoint(&Kind::parse(Kind::QUOTA), None).map_err(|cause| anyhow!(cause))?;
    let listed =
        reader.for_each(&endpoint, "", Scope::Managed, |quota| rows.extend(rows_of_quota(&quota))).await;
    listed.map_err(|refusal| anyhow!(refusal.message))?;
    for row in &mut rows {
        // A row that no budget concerns belongs to its namespace's team.
        if row.team.is_empty() {
            row.team = core.team_of(&row.namespace).unwrap_or_default().to_string();
        }
        let namespace = core.namespace(&row.namespace);
        row.labels
            .extend(labels.iter().map(|key| (key.as_str(), namespace.and_then(|it| it.labels.get(key)))));
    }
    rows.sort_by(|a, b| (&a.team, &a.namespace).cmp(&(&b.team, &b.namespace)));
    Ok(rows)
}

/// A config in Audit grants nothing, so it has no rows.
fn parameter_rows<'a>(core: Inspector) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for namespace in core.subject_names(ConfigKind::Namespace) {
        for pair in core.pairs_concerning(namespace).into_iter().filter(|pair| !core.audits(&pair.config)) {
            let row = |source: Source| {
                let granted = source.text();
                let asked = source.asked.unwrap_or_else(|| granted.clone());
                let figures = Figures::Parameter {
                    parameter: source.name,
                    asked,
                    granted,
                    is_amount: source.is_amount,
                };
                let (namespace, config) = (namespace.clone(), pair.config.name.clone());
                Row { team: source.team.unwrap_or_default(), namespace, config, figures, labels: Vec::new() }
            };
            rows.extend(core.parameters(&pair).into_iter().flatten().map(row));
        }
    }
    rows
}

fn rows_of_quota<'a>(quota: &Value) -> Vec<Row<'a>> {
    let key = ObjectKey::of(&Kind::parse(Kind::QUOTA), quota);
    let Some(marks) = Marks::read(&key, quota) else { return Vec::new() };
    let row = |(resource, hard): (&String, &Value)| Row {
        team: marks.grants().first().map(|grant| grant.team.to_string()).unwrap_or_default(),
        namespace: key.namespace.clone(),
        config: marks.owner.config.name.clone(),
        figures: Figures::Quota {
            quota: key.name.clone(),
            resource: resource.clone(),
            hard: hard.as_str().unwrap_or_default().into(),
            used: quota["status"]["used"][resource].as_str().map(String::from),
        },
        labels: Vec::new(),
    };
    quota["spec"]["hard"].as_object().into_iter().flatten().map(row).collect()
}
