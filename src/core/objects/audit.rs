//! What a step has done that people may want to trace: a repair, an adoption, a recreation or the end of an object.

use serde_json::Value;

use super::{LastStep, Record};
use crate::core::messages::{Activity, Outcome, Write};
use crate::core::problem::Reason;
use crate::drift::{Digest, Fate, Marks, Rival, is_retained};
use crate::key::{ObjectKey, text};
use crate::text::escape_controls;

const MAX_PATHS: usize = 10;

/// An activity, with what an Event needs to point at its object.
pub struct AuditEntry {
    pub activity: Activity,
    pub api_version: String,
    pub uid: String,
}

/// `record` is as it was before the step, which was after `aim`.
pub fn entry(key: &ObjectKey, record: &Record, aim: Digest, outcome: &Outcome) -> Option<AuditEntry> {
    let former = record.written.as_ref().map(|written| &written.marks);
    let entry = |marks: &Marks, object: &Value, (reason, message): (Reason, String)| AuditEntry {
        activity: Activity { reason, pair: marks.owner.pair.clone(), object: key.clone(), message },
        api_version: text(object, "/apiVersion").into(),
        uid: text(object, "/metadata/uid").into(),
    };
    match outcome {
        Outcome::Deleted | Outcome::Lingering(_) => {
            let is_repeat = matches!(outcome, Outcome::Lingering(_)) && record.last_step == LastStep::Failed;
            (!is_repeat).then_some(entry(former?, &Value::Null, (Reason::Deleted, "it is deleted".into())))
        }
        Outcome::Stored { object, write: Some(_) } if is_retention(former, object) => {
            Some(entry(former?, object, (Reason::Retained, "it is retained, and no longer managed".into())))
        }
        Outcome::Stored { object, write: Some(Write::KeysWithdrawn) } => {
            let message = "it loses the keys that its template had set, and is no longer managed";
            Some(entry(former?, object, (Reason::Retained, message.into())))
        }
        Outcome::Stored { object, write: Some(write) } => {
            let marks = Marks::read(key, object)?;
            // The aim does not show the policy for a found object, so a new policy would pass for a repair.
            let has_new_policy = former.is_some_and(|former| former.has_other_policy_than(&marks));
            let description = describe(write, record, record.has_converged_on(aim) && !has_new_policy)?;
            Some(entry(&marks, object, description))
        }
        _ => None,
    }
}

fn is_retention(former: Option<&Marks>, stored: &Value) -> bool {
    former.is_some_and(|marks| marks.owner.fate != Fate::Unpatch) && is_retained(stored)
}

fn describe(write: &Write, record: &Record, is_repair: bool) -> Option<(Reason, String)> {
    // After a start, only the field managers tell a repair from an edit that was made meanwhile.
    let is_first_repair = |rival: &Option<Rival>| {
        record.convergence.is_none() && rival.as_ref().is_some_and(|rival| rival.is_proven)
    };
    match write {
        Write::Adopted => Some((Reason::Adopted, "it was there already, and is now managed".into())),
        Write::Recreated => {
            Some((Reason::Recreated, "it was deleted and made again, to change an immutable field".into()))
        }
        Write::Created if is_repair => {
            Some((Reason::Reverted, "it had been deleted, and is made again".into()))
        }
        Write::Updated { paths, rival } if is_repair || is_first_repair(rival) => {
            Some((Reason::Reverted, describe_repair(paths, rival)))
        }
        _ => None,
    }
}

fn describe_repair(paths: &[String], rival: &Option<Rival>) -> String {
    let mut fields = paths[..paths.len().min(MAX_PATHS)].join(", ");
    if paths.is_empty() {
        fields = "its marks".into();
    } else if paths.len() > MAX_PATHS {
        fields += &format!(" and {} more", paths.len() - MAX_PATHS);
    }
    let by = match rival {
        Some(Rival { name, is_proven: true }) => format!(" by the field manager {name:?}"),
        Some(Rival { name, is_proven: false }) => format!(", perhaps by the field manager {name:?},"),
        None => String::new(),
    };
    escape_controls(&format!("a change to {fields}{by} is reverted"))
}
