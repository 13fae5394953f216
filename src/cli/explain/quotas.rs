//! A namespace's quotas with their use, whoever has made them. A full one refuses pods although all else is in place.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::cli::screen::{BOLD, DIM, PLAIN, Page, RED, YELLOW, paint};
use crate::core::Scope;
use crate::drift::Marks;
use crate::key::{Kind, Name, ObjectKey, text};
use crate::preview::Reader;
use crate::quantity::amount_of;

#[derive(Serialize)]
pub struct Quota {
    name: Name,
    /// `None` if it is someone else's.
    config: Option<Name>,
    limits: Vec<Limit>,
}

#[derive(Serialize)]
struct Limit {
    resource: String,
    hard: String,
    used: Option<String>,
    state: State,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
enum State {
    Free,
    Full,
    Overdrawn,
}

/// The error says why the quotas cannot be listed.
pub async fn read(reader: &Reader, namespace: &str) -> Result<Vec<Quota>, String> {
    let endpoint = reader.catalog.endpoint(&Kind::parse(Kind::QUOTA), None)?;
    let quotas = reader.list(&endpoint, namespace, Scope::Quotas).await.map_err(|refusal| refusal.message)?;
    Ok(quotas.iter().map(Quota::new).collect())
}

impl Quota {
    fn new(quota: &Value) -> Self {
        let key = ObjectKey::of(&Kind::parse(Kind::QUOTA), quota);
        let limit = |(resource, hard): (&String, &Value)| {
            let used = &quota["status"]["used"][resource];
            let state = match amount_of(used).zip(amount_of(hard)) {
                Some((used, hard)) if used > hard => State::Overdrawn,
                Some((used, hard)) if used == hard => State::Full,
                _ => State::Free,
            };
            Limit {
                resource: resource.clone(),
                hard: text(hard, "").into(),
                used: used.as_str().map(String::from),
                state,
            }
        };
        Self {
            config: Marks::read(&key, quota).map(|marks| marks.owner.config.name.clone()),
            limits: quota["spec"]["hard"].as_object().into_iter().flatten().map(limit).collect(),
            name: key.name,
        }
    }
}

pub fn write(page: &mut Page, quotas: &[Quota]) -> Result<()> {
    for Quota { name, config, limits } in quotas {
        let origin =
            config.as_ref().map_or("is not from a config".into(), |config| format!("is from {config}"));
        page.blank_line();
        page.wrapped("", &format!("{} {}", paint(BOLD, format!("ResourceQuota {name}")), paint(DIM, origin)));
        page.table("    ", &Vec::from_iter(limits.iter().map(row)))?;
    }
    Ok(())
}

fn row(Limit { resource, hard, used, state }: &Limit) -> Vec<String> {
    let amounts = used.as_ref().map_or(format!("{hard} allowed"), |used| format!("{used} of {hard} used"));
    let state = match state {
        State::Free => String::new(),
        State::Full => paint(YELLOW, "full: no more is admitted"),
        State::Overdrawn => paint(RED, "overdrawn: no more is admitted"),
    };
    vec![paint(PLAIN, resource), paint(PLAIN, amounts), state]
}
