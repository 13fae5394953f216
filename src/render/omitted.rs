//! Large annotations, which the operator does not keep. A short stand-in takes the place of each.
//!
//! No template ever sees a stand-in. Reading one ends the render with [`Error::Omitted`](super::Error::Omitted),
//! and the caller renders again with the whole subject.

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use serde_json::Value;

/// How much of one subject's annotation values is kept.
const MAX_BYTES: usize = 4 << 10;
/// A value that is no longer than this is always kept. So is a stand-in.
const SHORT_BYTES: usize = 64;

static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
/// It never leaves the process, so a tenant cannot write a stand-in.
static PREFIX: LazyLock<String> = LazyLock::new(|| format!("{:016x}", KEY.hash_one(())));

fn stand_in(value: &str) -> String {
    format!("{}{:016x}", *PREFIX, KEY.hash_one(value))
}

pub fn is_stand_in(text: &str) -> bool {
    text.starts_with(&*PREFIX)
}

/// Whether `kept` is `value`, or its stand-in.
pub fn stands_for(kept: &str, value: &str) -> bool {
    kept == value || (is_stand_in(kept) && kept == stand_in(value))
}

/// Replaces the largest annotations until the rest is small. Doing that again changes nothing.
pub fn omit_large_annotations(object: &mut Value) {
    let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else { return };
    let size = |value: &Value| value.as_str().map_or(0, str::len);
    let mut large: Vec<&mut Value> =
        annotations.values_mut().filter(|value| size(value) > SHORT_BYTES).collect();
    large.sort_by_key(|value| Reverse(size(value)));
    let mut total: usize = large.iter().map(|value| size(value)).sum();
    for value in large {
        if total <= MAX_BYTES {
            break;
        }
        total -= size(value);
        *value = stand_in(value.as_str().unwrap_or_default()).into();
    }
}

/// `subject` with the values that its stand-ins stand for, if `source` has them all.
pub fn with_annotations_of(subject: &Value, source: &Value) -> Option<Value> {
    let mut whole = subject.clone();
    for key in omitted_keys(subject) {
        let (kept, value) =
            (&mut whole["metadata"]["annotations"][key], &source["metadata"]["annotations"][key]);
        if !stands_for(kept.as_str()?, value.as_str()?) {
            return None;
        }
        *kept = value.clone();
    }
    Some(whole)
}

/// The keys of a subject's annotations that have a stand-in.
pub fn omitted_keys(subject: &Value) -> impl Iterator<Item = &String> {
    let annotations = subject["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.filter(|(_, value)| value.as_str().is_some_and(is_stand_in)).map(|(key, _)| key)
}
