//! One object's change, in a form that is safe to show.

use serde::Serialize;
use serde_json::Value;

use super::alerts::{self, Alert};
use super::configs::Configs;
use super::hunk;
use super::mask::Mask;
use super::sandbox::Write;
use crate::core::{Action, Inspector, Step, TemplateUse};
use crate::drift::{Desired, Fate, Marks, RETAINED, authors, changed_paths};
use crate::key::{Kind, ObjectKey, Pair};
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
    /// The configs and subjects that the change is made for. The owner is first, if it has a part in it.
    pub authors: Vec<Pair>,
    /// The subject's ring with its place in the order, if the config has a rollout.
    pub ring: Option<(usize, String)>,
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
    is_built_in: bool,
    secrets: Secrets,
    templates: Vec<TemplateUse>,
}

/// What else is known about an object that has changed.
pub struct Surroundings<'a> {
    pub core: Inspector<'a>,
    pub configs: &'a Configs,
    pub namespace_secrets: &'a [Value],
    /// All quotas of the namespace, as the cluster has them.
    pub stored_quotas: &'a [Value],
    pub server_warnings: Vec<String>,
}

impl StepContext {
    pub fn new(step: &Step, core: Inspector) -> Self {
        let desired = match &step.action {
            Action::Apply(apply) => Some(apply.desired.clone()),
            Action::Delete { .. } | Action::Check => None,
        };
        Self {
            desired,
            is_built_in: step.endpoint.is_built_in,
            secrets: step.secrets.clone(),
            templates: core.templates_of(&step.key),
        }
    }
}

impl Change {
    /// Returns `None` if the writes to the object cancel out.
    pub(super) fn new(
        key: ObjectKey,
        write: &Write,
        step: StepContext,
        around: Surroundings,
    ) -> Option<Self> {
        let old_marks = write.before.as_ref().and_then(|object| Marks::read(&key, object));
        let new_marks = write.after.as_ref().and_then(|object| Marks::read(&key, object));
        let kind = classify(write, old_marks.as_ref(), new_marks.as_ref())?;
        let before = write.before.as_ref().unwrap_or(&Value::Null);
        let after = write.after.as_ref().unwrap_or(&Value::Null);
        let paths = match kind {
            ChangeKind::Create | ChangeKind::Delete => Vec::new(),
            _ => changed_paths(step.is_built_in, before, after),
        };
        if kind == ChangeKind::Change && paths.is_empty() && old_marks == new_marks {
            return None;
        }
        let owner = &new_marks.as_ref().or(old_marks.as_ref())?.owner;
        let mask = mask_for(&key, &step, owner, old_marks.as_ref(), &around);
        let mut authors = authors((before, old_marks.as_ref()), (after, new_marks.as_ref()));
        if authors.is_empty() || kind != ChangeKind::Change {
            authors.insert(0, owner.clone());
        }
        let pair = authors.first()?.clone();
        let hunk = match kind {
            ChangeKind::Delete => Vec::new(),
            // A policy is pages of CEL that nobody has written.
            _ if pair.is_guard() => Vec::new(),
            _ => hunk::lines(&key.kind, step.is_built_in, before, after, &mask),
        };

        let was_marked = old_marks.is_some();
        let mut alerts = [
            alerts::below_use(&key.kind, before, after, around.stored_quotas),
            alerts::new_grants(&key.kind, before, after, &mask),
        ]
        .concat();
        if let Some(desired) = step.desired.as_ref().filter(|_| !pair.is_guard()) {
            alerts.extend(alerts::stripped_by_exact(desired, before, &paths, &mask));
        }
        if !was_marked {
            alerts.extend(alerts::tracked_by_other_tool(before));
        }
        if matches!(kind, ChangeKind::Delete | ChangeKind::Recreate) {
            alerts.push(Alert::Deletion);
        }
        alerts.extend(
            around.server_warnings.iter().map(|warning| Alert::ServerWarning(mask.secrets.hide(warning))),
        );

        let paths = paths.iter().map(|path| mask.secrets.hide(path)).collect();
        Some(Self { ring: around.core.ring_of(&pair), key, kind, authors, hunk, paths, alerts, was_marked })
    }
}

/// Decides what to hide in an object.
fn mask_for<'a>(
    key: &ObjectKey,
    step: &StepContext,
    owner: &Pair,
    old_marks: Option<&Marks>,
    around: &Surroundings<'a>,
) -> Mask<'a> {
    let configs = around.configs;
    let new_may_hold_secrets = step.templates.iter().any(|template| template.reads_secrets);

    // The live object may also hold values from a template that has been edited or no longer renders it.
    let may_have_written_secrets = |pair: &Pair| {
        let still_renders = step.templates.iter().any(|template| template.pair == *pair);
        configs.used_to_read_secret(&pair.config) || (!still_renders && configs.reads_secret(&pair.config))
    };
    let old_claims = old_marks.map(Marks::claims).unwrap_or_default();
    let old_may_hold_secrets = new_may_hold_secrets
        || old_claims.iter().any(|claim| may_have_written_secrets(&claim.pair))
        || may_have_written_secrets(owner);

    let templates = step
        .templates
        .iter()
        .map(|template| configs.template(&template.pair.config, template.index))
        .collect();
    let mut mask = Mask { templates, old_may_hold_secrets, new_may_hold_secrets, ..Mask::default() };
    let has_to_do_with_secrets = new_may_hold_secrets || key.kind.as_str() == Kind::SECRET;
    let known = if has_to_do_with_secrets { &mut mask.secrets } else { &mut mask.neighbours };
    *known = step.secrets.clone();
    for secret in around.namespace_secrets {
        mask.neighbours.add(secret);
    }
    mask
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
    marks.is_some_and(|marks| marks.fate != Fate::Unpatch)
}
