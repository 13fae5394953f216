//! What the server's `managedFields` say about who has written to an object. Anyone can forge them, so they
//! serve to explain and never to decide that an object is as it should be.

use serde_json::Value;

use crate::key::{items, text};

pub const FIELD_MANAGER: &str = "nsconfig";

/// The other field manager that wrote to an object last before we changed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    pub name: String,
    /// It had set a field that we have now changed. One that only removes a field leaves no such trace.
    pub is_proven: bool,
}

pub fn rival(before: &Value, after: &Value) -> Option<Rival> {
    let our_last_write = our_entries(before).map(|entry| text(entry, "/time")).max().unwrap_or_default();
    let is_candidate = |entry: &&Value| {
        entry["manager"] != FIELD_MANAGER
            && entry["subresource"] != "status"
            && text(entry, "/time") >= our_last_write
    };
    let rank = |entry: &'_ Value| {
        (holds_changed_field(&entry["fieldsV1"], before, after), text(entry, "/time").to_owned())
    };
    let entry = items(&before["metadata"]["managedFields"])
        .iter()
        .filter(is_candidate)
        .max_by_key(|entry| rank(entry))?;
    Some(Rival { name: text(entry, "/manager").into(), is_proven: rank(entry).0 })
}

/// Whether the object has been written to, and by nobody else.
pub fn has_no_other_manager(object: &Value) -> bool {
    let entries = items(&object["metadata"]["managedFields"]);
    let is_other = |entry: &Value| entry["manager"] != FIELD_MANAGER && entry["subresource"] != "status";
    our_entries(object).next().is_some() && !entries.iter().any(is_other)
}

fn our_entries(object: &Value) -> impl Iterator<Item = &Value> {
    items(&object["metadata"]["managedFields"]).iter().filter(|entry| entry["manager"] == FIELD_MANAGER)
}

/// `fields` has a key `f:NAME` for each field of a map that its manager has set.
fn holds_changed_field(fields: &Value, before: &Value, after: &Value) -> bool {
    if !before.is_object() {
        return before != after;
    }
    let mut children = fields.as_object().into_iter().flatten();
    children.any(|(key, child)| {
        key.strip_prefix("f:").is_some_and(|key| holds_changed_field(child, &before[key], &after[key]))
    })
}

/// The finalizers that we have added.
pub fn our_finalizers(object: &Value) -> Value {
    let is_ours = |finalizer: &&Value| {
        our_entries(object).any(|entry| {
            entry["fieldsV1"]["f:metadata"]["f:finalizers"].get(format!("v:{finalizer}")).is_some()
        })
    };
    items(&object["metadata"]["finalizers"]).iter().filter(is_ours).cloned().collect()
}
