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

/// What happens to the object. Output is sorted in this order, so the most destructive comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    Delete,
    /// Deleted and created again, because an immutable field differs.
    Recreate,
    Create,
    Change,
    Adopt,
    Retain,
}

pub struct Change {
    pub key: ObjectKey,
    pub kind: ChangeKind,
    /// The config and subject that own the object after the change, or else before it.
    pub pair: Pair,
    /// The lines that differ, each with `+`, `-` or a space in front. Empty if only marks change.
    pub hunk: Vec<String>,
    /// The paths of the fields that differ. Empty if the object is created or deleted.
    pub paths: Vec<String>,
    pub alerts: Vec<Alert>,
    /// Whether the object bears our marks before the change.
    pub was_marked: bool,
}

/// What the core knew when it asked for a step. The sandbox sees only the requests, which lack this.
pub struct StepContext {
    desired: Option<Desired>,
    secrets: Secrets,
    /// Each pair that renders the object, with the index of its template.
    templates: Vec<(Pair, usize)>,
}

impl StepContext {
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
    /// Returns `None` if the writes to the object cancel out.
    pub(super) fn new(
        key: ObjectKey,
        write: &Write,
        step: StepContext,
        configs: &Configs,
        namespace_secrets: &[Value],
    ) -> Option<Self> {
        let old_marks = write.before.as_ref().and_then(|object| Marks::read(&key, object));
        let new_marks = write.after.as_ref().and_then(|object| Marks::read(&key, object));
        let kind = classify(write, old_marks.as_ref(), new_marks.as_ref())?;
        let before = write.before.as_ref().unwrap_or(&Value::Null);
        let after = write.after.as_ref().unwrap_or(&Value::Null);
        let paths = match kind {
            ChangeKind::Create | ChangeKind::Delete => Vec::new(),
            _ => changed_paths(&key.kind, before, after),
        };
        if kind == ChangeKind::Change && paths.is_empty() && old_marks == new_marks {
            return None;
        }
        let pair = new_marks.as_ref().or(old_marks.as_ref())?.owner.pair.clone();

        let mut mask = mask_for(step.secrets, &step.templates, &pair, old_marks.as_ref(), configs);
        for secret in namespace_secrets {
            mask.secrets.add(secret);
        }
        let hunk = match kind {
            ChangeKind::Delete => Vec::new(),
            _ => hunk::lines(&key.kind, before, after, &mask),
        };

        let was_marked = old_marks.is_some();
        let mut alerts = alerts::new_grants(&key.kind, before, after, &mask);
        if let Some(desired) = &step.desired {
            alerts.extend(alerts::stripped_by_exact(desired, before, &paths, &mask));
        }
        if !was_marked {
            alerts.extend(alerts::tracked_by_other_tool(before));
        }
        if matches!(kind, ChangeKind::Delete | ChangeKind::Recreate) {
            alerts.push(Alert::Deletion);
        }

        let paths = paths.iter().map(|path| mask.secrets.hide(path)).collect();
        Some(Self { key, kind, pair, hunk, paths, alerts, was_marked })
    }
}

/// Decides what to hide in an object that `templates` now render.
fn mask_for<'a>(
    secrets: Secrets,
    templates: &[(Pair, usize)],
    owner: &Pair,
    old_marks: Option<&Marks>,
    configs: &'a Configs,
) -> Mask<'a> {
    let texts: Vec<&str> =
        templates.iter().map(|(pair, index)| configs.template(&pair.config, *index)).collect();
    let new_may_hold_secrets = texts.iter().any(|text| reads_secret(text));

    // The live object may also hold values from a template that has been edited or no longer renders it.
    let may_have_written_secrets = |pair: &Pair| {
        let still_renders = templates.iter().any(|(rendering, _)| rendering == pair);
        configs.used_to_read_secret(&pair.config) || (!still_renders && configs.reads_secret(&pair.config))
    };
    let old_claims = old_marks.map(Marks::claims).unwrap_or_default();
    let old_may_hold_secrets = new_may_hold_secrets
        || old_claims.iter().any(|claim| may_have_written_secrets(&claim.pair))
        || may_have_written_secrets(owner);

    Mask { secrets, templates: texts, old_may_hold_secrets, new_may_hold_secrets }
}

/// Returns `None` for an object that exists neither before nor after the writes.
fn classify(write: &Write, old_marks: Option<&Marks>, new_marks: Option<&Marks>) -> Option<ChangeKind> {
    let (before, after) = match (&write.before, &write.after) {
        (None, None) => return None,
        (None, Some(_)) => return Some(ChangeKind::Create),
        (Some(_), None) => return Some(ChangeKind::Delete),
        (Some(before), Some(after)) => (before, after),
    };
    let kind = if before["metadata"]["uid"] != after["metadata"]["uid"] {
        ChangeKind::Recreate
    } else if is_owned(new_marks) && !is_owned(old_marks) {
        ChangeKind::Adopt
    } else if is_owned(old_marks) && after["metadata"]["labels"][RETAINED] == "true" {
        ChangeKind::Retain
    } else {
        ChangeKind::Change
    };
    Some(kind)
}

/// Whether the marks say that a config owns the object, and does not merely patch it.
fn is_owned(marks: Option<&Marks>) -> bool {
    marks.is_some_and(|marks| marks.owner.fate != Fate::Unpatch)
}
