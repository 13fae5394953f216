//! Which of the claims on an object a change is made for. The marks of the two versions tell.

use serde_json::Value;

use super::marks::{Fate, Fields, Marks};
use super::tree;
use crate::key::Pair;

/// The pairs whose part of the object differs between two versions of it. The owner comes before the patches.
pub fn authors(before: (&Value, Option<&Marks>), after: (&Value, Option<&Marks>)) -> Vec<Pair> {
    let (old_parts, new_parts) = (parts(before.1), parts(after.1));
    let has_changed = |part: &&Part| {
        let is_new_or_gone = !(old_parts.contains(part) && new_parts.contains(part));
        is_new_or_gone || tree::project("", before.0, &part.keys) != tree::project("", after.0, &part.keys)
    };
    let mut changed: Vec<&Part> = new_parts.iter().chain(&old_parts).filter(has_changed).collect();
    changed.sort_by_key(|part| part.is_patch);
    changed.into_iter().map(|part| part.pair.clone()).collect()
}

/// The tree of all keys that patches have set.
pub fn patched_keys(marks: &Marks) -> Value {
    Fields::parse(&marks.fields).patched()
}

/// The tree of all keys that the owner or a patch has set.
pub fn all_keys(marks: &Marks) -> Value {
    Fields::parse(&marks.fields).all_keys()
}

#[derive(PartialEq)]
struct Part {
    pair: Pair,
    is_patch: bool,
    keys: Value,
}

fn parts(marks: Option<&Marks>) -> Vec<Part> {
    let Some(marks) = marks else { return Vec::new() };
    let fields = Fields::parse(&marks.fields).in_first_spelling();
    let base = fields.base.filter(|_| marks.fate != Fate::Unpatch);
    let owned = base.map(|base| Part { pair: marks.owner.clone(), is_patch: false, keys: base.keys });
    let patched = fields.patches.into_iter().map(|patch| Part {
        pair: patch.by.pair(),
        is_patch: true,
        keys: patch.keys,
    });
    owned.into_iter().chain(patched).collect()
}
