//! One object's change, in a form that is safe to show.

use serde::Serialize;
use serde_json::Value;

use super::alerts::{self, Alert};
use super::configs::{Configs, reads_secret};
use super::hunk;
use super::mask::Mask;
use super::sandbox::Write;
use crate::core::{Action, Inspector, Step};
use crate::drift::{Desired, Fate, Marks, RETAINED, changed_paths};
use crate::key::{ObjectKey, Pair};
use crate::render::Secrets;

/// What a change amounts to, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Deed {
    Delete,
    /// Deleted and created again, for an immutable field.
    Recreate,
    Create,
    Change,
    Adopt,
    Retain,
}

pub struct Change {
    pub key: ObjectKey,
    pub deed: Deed,
    /// In whose name it is made.
    pub pair: Pair,
    /// The lines that differ, each with `+`, `-` or a space in front. None differ if only marks do.
    pub hunk: Vec<String>,
    /// The fields that differ in an object that exists.
    pub paths: Vec<String>,
    pub alerts: Vec<Alert>,
    /// Whether the object bears our marks before the change.
    pub was_marked: bool,
}

/// What a step was after, which the requests that it sends do not tell.
pub struct Intent {
    desired: Option<Desired>,
    secrets: Secrets,
    templates: Vec<(Pair, usize)>,
}

impl Intent {
    pub fn new(step: &Step, core: Inspector) -> Self {
        let desired = match &step.action {
            Action::Apply(apply) => Some(apply.desired.clone()),
            Action::Delete { .. } | Action::Check => None,
        };
        let templates = core.templates_of(&step.key).map(|(pair, index)| (pair.clone(), index)).collect();
        Self { desired, secrets: step.secrets.clone(), templates }
    }
}

impl Change {
    /// `None` if the writes cancel out. `nearby` are the Secrets in the object's namespace.
    pub(super) fn new(
        key: ObjectKey,
        write: &Write,
        intent: Intent,
        configs: &Configs,
        nearby: &[Value],
    ) -> Option<Self> {
        let [old, new] = [&write.before, &write.after].map(|object| Marks::read(&key, object.as_ref()?));
        let deed = deed(write, old.as_ref(), new.as_ref())?;
        let [before, after] =
            [&write.before, &write.after].map(|object| object.as_ref().unwrap_or(&Value::Null));
        let is_edit = !matches!(deed, Deed::Create | Deed::Delete);
        let paths = if is_edit { changed_paths(&key.kind, before, after) } else { Vec::new() };
        if deed == Deed::Change && paths.is_empty() && old == new {
            return None;
        }

        let Intent { desired, mut secrets, templates } = intent;
        nearby.iter().for_each(|secret| secrets.add(secret));
        let pair = new.as_ref().or(old.as_ref())?.owner.pair.clone();
        let texts: Vec<&str> =
            templates.iter().map(|(pair, index)| configs.template(&pair.config, *index)).collect();
        let mut earlier = old.iter().flat_map(Marks::claims).map(|claim| claim.pair).chain([pair.clone()]);
        let doubts_new = texts.iter().any(|text| reads_secret(text));
        let doubts_old = doubts_new
            || earlier.any(|pair| {
                let has_left = templates.iter().all(|(wanting, _)| *wanting != pair);
                configs.used_to_read_secret(&pair.config) || (has_left && configs.reads_secret(&pair.config))
            });
        let mask = Mask { secrets, templates: texts, doubts_old, doubts_new };

        let hunk =
            if deed == Deed::Delete { Vec::new() } else { hunk::lines(&key.kind, before, after, &mask) };
        let mut alerts = alerts::grants(&key.kind, before, after, &mask);
        alerts.extend(desired.and_then(|desired| alerts::stripped(&desired, before, &paths, &mask)));
        alerts.extend(alerts::tracked(before).filter(|_| old.is_none()));
        alerts.extend(matches!(deed, Deed::Delete | Deed::Recreate).then_some(Alert::Deletion));
        let paths = paths.iter().map(|path| mask.secrets.hide(path)).collect();
        Some(Self { key, deed, pair, hunk, paths, alerts, was_marked: old.is_some() })
    }
}

fn deed(write: &Write, old: Option<&Marks>, new: Option<&Marks>) -> Option<Deed> {
    let is_owned = |marks: Option<&Marks>| marks.is_some_and(|marks| marks.owner.fate != Fate::Unpatch);
    Some(match (&write.before, &write.after) {
        (None, None) => return None,
        (None, Some(_)) => Deed::Create,
        (Some(_), None) => Deed::Delete,
        (Some(before), Some(after)) if before["metadata"]["uid"] != after["metadata"]["uid"] => {
            Deed::Recreate
        }
        _ if is_owned(new) && !is_owned(old) => Deed::Adopt,
        (_, Some(after)) if is_owned(old) && after["metadata"]["labels"][RETAINED] == "true" => Deed::Retain,
        _ => Deed::Change,
    })
}
