//! What a step has written, for the log and for Events.

use serde_json::Value;

use super::{LastStep, Record};
use crate::core::messages::{Activity, Outcome, Write, WriteKind};
use crate::core::problem::{Reason, list_paths};
use crate::drift::{Digest, Fate, Marks, Rival, is_retained};
use crate::key::{Kind, ObjectKey, text};
use crate::text::escape_controls;

/// An activity, with what an Event needs to point at its object.
pub struct LogEntry {
    pub activity: Activity,
    pub api_version: String,
    pub uid: String,
}

/// `None` if the step has written nothing. `record` is as it was before the step, which was after `aim`.
pub fn entry(key: &ObjectKey, record: &Record, aim: Digest, outcome: &Outcome) -> Option<LogEntry> {
    let former = record.written.as_ref().map(|written| &written.marks);
    let (object, write) = match outcome {
        Outcome::Lingering(_) if record.last_step == LastStep::Failed => return None,
        Outcome::Deleted | Outcome::Lingering(_) | Outcome::Failed { has_deleted: true, .. } => {
            (&Value::Null, None)
        }
        Outcome::Stored { object, write: Some(write) } => (object, Some(write)),
        _ => return None,
    };
    let marks = Marks::read(key, object);
    let (reason, message) = match write {
        None => (Reason::Deleted, "it is deleted".into()),
        Some(write) => describe_end(write, former, object)
            .unwrap_or_else(|| describe(write, is_repair(write, record, aim, marks.as_ref()))),
    };
    let is_an_end = matches!(reason, Reason::Deleted | Reason::Retained);
    let pair = marks.as_ref().filter(|_| !is_an_end).or(former)?.owner.clone();
    let activity = Activity {
        reason,
        pair,
        object: key.clone(),
        message,
        paths: write.map(|write| write.paths.clone()).unwrap_or_default(),
        old_limits: write.and_then(|write| limits(key, &write.old_limits)),
        new_limits: limits(key, &object["spec"]["hard"]),
    };
    Some(LogEntry {
        activity,
        api_version: text(object, "/apiVersion").into(),
        uid: text(object, "/metadata/uid").into(),
    })
}

fn limits(key: &ObjectKey, hard: &Value) -> Option<String> {
    let limit = |(resource, amount): (&String, &Value)| match amount.as_str() {
        Some(amount) => format!("{resource}={amount}"),
        None => format!("{resource}={amount}"),
    };
    let limits = hard.as_object().filter(|_| key.kind.as_str() == Kind::QUOTA)?;
    Some(Vec::from_iter(limits.iter().map(limit)).join(","))
}

/// For a write with which the object ceases to be managed.
fn describe_end(write: &Write, former: Option<&Marks>, stored: &Value) -> Option<(Reason, String)> {
    let message = match write.kind {
        _ if former?.fate != Fate::Unpatch && is_retained(stored) => "it is retained, and no longer managed",
        WriteKind::KeysWithdrawn => "it loses the keys that its template had set, and is no longer managed",
        _ => return None,
    };
    Some((Reason::Retained, message.into()))
}

fn is_repair(write: &Write, record: &Record, aim: Digest, marks: Option<&Marks>) -> bool {
    let Some(marks) = marks else { return false };
    // The aim does not show the policy for a found object, so a new policy would pass for a repair.
    let has_new_policy =
        record.written.as_ref().is_some_and(|former| former.marks.has_other_policy_than(marks));
    // After a start, only the field managers tell a repair from an edit that was made meanwhile.
    let is_first_repair =
        record.convergence.is_none() && write.rival.as_ref().is_some_and(|rival| rival.is_proven);
    (record.has_converged_on(aim) && !has_new_policy) || is_first_repair
}

fn describe(write: &Write, is_repair: bool) -> (Reason, String) {
    let (reason, message) = match write.kind {
        WriteKind::Adopted => (Reason::Adopted, "it was there already, and is now managed"),
        WriteKind::Recreated => {
            (Reason::Recreated, "it was deleted and made again, to change an immutable field")
        }
        WriteKind::Created if is_repair => (Reason::Reverted, "it had been deleted, and is made again"),
        WriteKind::Created => (Reason::Created, "it is created"),
        WriteKind::Updated if is_repair => return (Reason::Reverted, describe_repair(write)),
        WriteKind::FirstPatched => (Reason::Updated, "it is patched"),
        _ if write.paths.is_empty() => (Reason::Updated, "its marks are changed"),
        WriteKind::Updated | WriteKind::KeysWithdrawn => (Reason::Updated, "it is changed"),
    };
    (reason, message.into())
}

fn describe_repair(Write { paths, rival, .. }: &Write) -> String {
    let fields = if paths.is_empty() { "its marks".into() } else { list_paths(paths) };
    let by = match rival {
        Some(Rival { name, is_proven: true }) => format!(" by the field manager {name:?}"),
        Some(Rival { name, is_proven: false }) => format!(", perhaps by the field manager {name:?},"),
        None => String::new(),
    };
    escape_controls(&format!("a change to {fields}{by} is reverted"))
}
