//! What templates look up. An answer is read once for all its readers, and again when its object changes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::suspects::Suspects;
use crate::catalog::{Catalog, check_name};
use crate::core::change::LookupId;
use crate::core::containers::Timers;
use crate::core::time::{Delay, SECOND, Time};
use crate::drift::strip_marks;
use crate::key::{Kind, ObjectKey, items, text};
use crate::refusal::Refusal;
use crate::render::{Answer, Answers, Query};

/// Reads that hang must leave the writer room for its other work.
const MAX_READS: usize = 4;
const RETRY: Delay = Delay { first: 250, longest: 30 * SECOND };

#[derive(Default)]
pub struct Lookups {
    answers: Answers,
    entries: BTreeMap<LookupId, Entry>,
    /// The lookups of each kind, by the object that they name. An empty name stands for a list.
    by_target: BTreeMap<Kind, BTreeMap<ObjectKey, BTreeSet<LookupId>>>,
    due: Timers<LookupId>,
    /// The reads in flight.
    reading: HashSet<LookupId>,
    /// The replies that have lost a custom resource, perhaps along with its CRD. Their reads count as in flight.
    doubted_replies: BTreeMap<LookupId, Value>,
    suspects: Suspects<LookupId>,
}

struct Entry {
    target: ObjectKey,
    /// The object has changed since the last read began, or that read has failed and may yet succeed.
    is_outdated: bool,
    failures: u32,
}

impl Lookups {
    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    pub fn kinds(&self) -> impl ExactSizeIterator<Item = &Kind> {
        self.by_target.keys()
    }

    pub fn wake_at(&self) -> Option<Time> {
        self.due.next()
    }

    /// Whether a newer answer may be on its way.
    pub fn is_behind(&self, id: &LookupId) -> bool {
        self.reading.contains(id) || self.entries.get(id).is_some_and(|entry| entry.is_outdated)
    }

    /// Starts to keep the answer to a lookup, whose first read is due at `due`.
    pub fn add(&mut self, id: &LookupId, catalog: &Catalog, due: Time) {
        let target = target_of(id, catalog);
        let of_kind = self.by_target.entry(target.kind.clone()).or_default();
        of_kind.entry(target.clone()).or_default().insert(id.clone());
        // A read that an earlier reader left in flight may have missed a change, so another has to follow it.
        let is_outdated = self.reading.contains(id);
        self.entries.insert(id.clone(), Entry { target, is_outdated, failures: 0 });
        self.due.set(id, due);
    }

    pub fn remove(&mut self, id: &LookupId) {
        Arc::make_mut(&mut self.answers).remove(id);
        self.remove_entry(id);
    }

    fn remove_entry(&mut self, id: &LookupId) {
        self.due.cancel(id);
        let Some(Entry { target, .. }) = self.entries.remove(id) else { return };
        let Some(of_kind) = self.by_target.get_mut(&target.kind) else { return };
        let of_target = of_kind.entry(target.clone()).or_default();
        of_target.remove(id);
        if of_target.is_empty() {
            of_kind.remove(&target);
        }
        if of_kind.is_empty() {
            self.by_target.remove(&target.kind);
        }
    }

    /// Has the lookups that show this object read again.
    pub fn outdate_object(&mut self, now: Time, key: &ObjectKey) {
        let Some(of_kind) = self.by_target.get(&key.kind) else { return };
        let list_of_namespace = ObjectKey::new(key.kind.clone(), &key.namespace, "");
        let list_of_all = ObjectKey::new(key.kind.clone(), "", "");
        let targets = [key, &list_of_namespace, &list_of_all];
        let ids: Vec<LookupId> =
            targets.into_iter().filter_map(|target| of_kind.get(target)).flatten().cloned().collect();
        for id in &ids {
            self.outdate(now, id);
        }
    }

    /// Has every lookup of a kind read again. The catalog may have changed whether the kind has namespaces.
    pub fn outdate_kind(&mut self, now: Time, kind: &Kind, catalog: &Catalog) {
        let of_kind = self.by_target.get(kind).into_iter().flat_map(BTreeMap::values);
        for id in of_kind.flatten().cloned().collect::<Vec<_>>() {
            if self.entries.get(&id).is_some_and(|entry| entry.target != target_of(&id, catalog)) {
                self.remove_entry(&id);
                self.add(&id, catalog, now);
            }
            self.outdate(now, &id);
        }
    }

    fn outdate(&mut self, now: Time, id: &LookupId) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        entry.is_outdated = true;
        self.due.set(id, now);
    }

    /// The next lookup to read, with its target. One that is being read is due again when that read ends.
    pub fn next_due(&mut self, now: Time) -> Option<(LookupId, ObjectKey)> {
        while self.reading.len() - self.doubted_replies.len() < MAX_READS {
            let id = self.due.pop(now)?;
            if !self.reading.contains(&id) {
                let target = self.entries.get(&id)?.target.clone();
                return Some((id, target));
            }
        }
        None
    }

    pub fn begin_read(&mut self, id: &LookupId) {
        if let Some(entry) = self.entries.get_mut(id) {
            entry.is_outdated = false;
        }
        self.reading.insert(id.clone());
    }

    /// Whether the answer that is in force has an object that this reply lacks.
    pub fn would_lose_an_object(&self, id: &LookupId, reply: &Value) -> bool {
        let Some(Ok(answer)) = self.answers.get(id) else { return false };
        let uid = |object| text(object, "/metadata/uid");
        let remaining: HashSet<&str> = objects_in(reply).map(uid).collect();
        objects_in(answer).map(uid).any(|uid| !uid.is_empty() && !remaining.contains(uid))
    }

    /// Keeps a reply back until a discovery has shown whether its kind is still served.
    pub fn doubt(&mut self, id: &LookupId, reply: Value) {
        self.doubted_replies.insert(id.clone(), reply);
        self.suspects.add(id.clone());
    }

    pub fn begin_discovery(&mut self) {
        self.suspects.begin_discovery();
    }

    pub fn end_discovery(&mut self) {
        self.suspects.end_discovery();
    }

    /// A reply that was kept back, and that a discovery has followed.
    pub fn take_checked_reply(&mut self) -> Option<(LookupId, Value)> {
        self.doubted_replies.extract_if(.., |id, _| !self.suspects.contains(id)).next()
    }

    /// Takes in a reply, and says whether the answer is new.
    pub fn end_read(&mut self, now: Time, id: &LookupId, reply: Result<Value, Refusal>) -> bool {
        self.reading.remove(id);
        let Some(entry) = self.entries.get_mut(id) else { return false };
        let earlier_failures = std::mem::take(&mut entry.failures);
        if let Err(refusal) = &reply {
            entry.failures = earlier_failures + 1;
            self.due.set(id, now + RETRY.after_refusal(earlier_failures, refusal));
            entry.is_outdated = !refusal.is_worth_reporting(earlier_failures);
            if entry.is_outdated {
                return false;
            }
        } else if entry.is_outdated {
            self.due.set(id, now);
        }
        let answer = match reply {
            Ok(object) => Ok(Arc::new(as_templates_see(object))),
            Err(refusal) => Err(describe_failure(&entry.target, &refusal.message)),
        };
        self.set_answer(id, answer)
    }

    /// Answers a lookup that cannot be sent, and says whether the answer is new.
    pub fn refuse(&mut self, id: &LookupId, why: &str) -> bool {
        let Some(entry) = self.entries.get_mut(id) else { return false };
        entry.is_outdated = false;
        let answer = Err(describe_failure(&entry.target, why));
        self.set_answer(id, answer)
    }

    /// Says whether the answer is new.
    fn set_answer(&mut self, id: &LookupId, answer: Answer) -> bool {
        let is_new = self.answers.get(id) != Some(&answer);
        if is_new {
            Arc::make_mut(&mut self.answers).insert(Query::clone(id), answer);
        }
        is_new
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        let Self { answers, entries, by_target, due, reading, .. } = self;
        answers.is_empty()
            && entries.is_empty()
            && by_target.is_empty()
            && due.next().is_none()
            && reading.is_empty()
    }
}

/// The object that a lookup has found, or the items of its list.
pub fn objects_in(answer: &Value) -> impl Iterator<Item = &Value> {
    items(&answer["items"]).iter().chain([answer])
}

fn target_of(query: &Query, catalog: &Catalog) -> ObjectKey {
    let kind = Kind::from_api_version(&query.api_version, &query.kind);
    let is_namespaced = catalog.resource(&kind).is_some_and(|resource| resource.namespaced);
    let namespace = if is_namespaced { query.namespace.as_str() } else { "" };
    ObjectKey::new(kind, namespace, &query.name)
}

fn describe_failure(target: &ObjectKey, why: &str) -> String {
    format!("lookup of {}: {why}", target.to_string().trim_end_matches([' ', '/']))
}

/// Whether a lookup names something that can be asked for.
pub fn check_lookup(target: &ObjectKey, is_namespaced: bool) -> Result<(), String> {
    if is_namespaced && target.namespace.is_empty() && !target.name.is_empty() {
        return Err(format!("a {} has a namespace, and none is given", target.kind.short()));
    }
    check_name("name", &target.name)?;
    check_name("namespace", &target.namespace)
}

/// An object or a list without our marks and `managedFields`, which would only make templates render again.
pub fn as_templates_see(mut object: Value) -> Value {
    strip_marks(&mut object);
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.remove("managedFields");
    }
    if let Some(Value::Array(items)) = object.get_mut("items") {
        *items = items.drain(..).map(as_templates_see).collect();
    }
    object
}
