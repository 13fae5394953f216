//! What templates have looked up. An answer is read once, and kept for as long as a pair reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use internment::ArcIntern;
use serde_json::Value;

use super::queue::Timers;
use super::schedule::Lane;
use super::watches::Listing;
use super::{Core, Effect, Endpoint, Lookup, Refusal, Request, SECOND, Time, WatchKey, backoff, retry_delay};
use crate::catalog::check_name;
use crate::drift::strip_marks;
use crate::key::{ConfigKey, Kind, ObjectKey, Pair};
use crate::render::{Answer, Answers, Query, Secrets};

/// Reads that hang must leave the writer room for its other work.
const MAX_READS: usize = 4;

type Id = ArcIntern<Lookup>;

#[derive(Default)]
pub struct Lookups {
    answers: Answers,
    entries: BTreeMap<Id, Entry>,
    by_pair: BTreeMap<Pair, Vec<Id>>,
    /// How many entries each kind has.
    kinds: BTreeMap<Kind, usize>,
    due: Timers<Id>,
    /// Each read in flight, with whether its target has changed since it began.
    reading: BTreeMap<Id, bool>,
}

#[derive(Default)]
struct Entry {
    readers: BTreeSet<Pair>,
    failures: u32,
}

impl Lookups {
    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.keys()
    }

    pub fn wake_at(&self) -> Option<Time> {
        self.due.next()
    }

    pub fn is_read_by(&self, kind: &Kind, config: &ConfigKey) -> bool {
        let mut entries = self.entries.iter().filter(|(id, _)| id.target.kind == *kind);
        entries.any(|(_, entry)| entry.readers.iter().any(|pair| pair.config == *config))
    }

    pub fn has_failed(&self, pair: &Pair) -> bool {
        self.answers_for(pair).any(Result::is_err)
    }

    fn answers_for(&self, pair: &Pair) -> impl Iterator<Item = &Answer> {
        self.by_pair.get(pair).into_iter().flatten().filter_map(|id| self.answers.get(&id.query))
    }

    /// Adds the values of the Secrets that `pair` reads.
    pub fn add_secrets(&self, pair: &Pair, secrets: &mut Secrets) {
        self.answers_for(pair).flatten().for_each(|object| secrets.add(object));
    }

    pub fn read_again(&mut self, kind: &Kind, now: Time) {
        self.of_kind(kind).iter().for_each(|id| self.outdate(id, now));
    }

    fn of_kind(&self, kind: &Kind) -> Vec<Id> {
        self.entries.keys().filter(|id| id.target.kind == *kind).cloned().collect()
    }

    fn of_target(&self, target: ObjectKey) -> Vec<Id> {
        let first = Id::new(Lookup { target, query: Query::default() });
        self.entries
            .range(&first..)
            .map(|(id, _)| id)
            .take_while(|id| id.target == first.target)
            .cloned()
            .collect()
    }

    fn outdate(&mut self, id: &Id, at: Time) {
        match self.reading.get_mut(id) {
            Some(is_outdated) => *is_outdated = true,
            None => self.due.set(id, at),
        }
    }

    /// Drops an entry, and returns its readers.
    fn remove(&mut self, id: &Id) -> BTreeSet<Pair> {
        let Some(entry) = self.entries.remove(id) else { return BTreeSet::new() };
        Arc::make_mut(&mut self.answers).remove(&id.query);
        self.due.cancel(id);
        self.kinds.entry(id.target.kind.clone()).and_modify(|count| *count -= 1);
        self.kinds.retain(|_, count| *count > 0);
        entry.readers
    }
}

impl Core {
    /// Makes `asked` all that `pair` reads. Urgent reads go ahead of those that are due.
    pub(super) fn subscribe(&mut self, pair: &Pair, asked: Vec<Query>, is_urgent: bool) {
        let ids: Vec<Id> = asked.into_iter().map(|query| self.identify(query)).collect();
        let lookups = &mut self.lookups;
        let kinds: Vec<Kind> = lookups.kinds().cloned().collect();
        for id in lookups.by_pair.remove(pair).iter().flatten().filter(|id| !ids.contains(id)) {
            if lookups
                .entries
                .get_mut(id)
                .is_some_and(|entry| entry.readers.remove(pair) && entry.readers.is_empty())
            {
                lookups.remove(id);
            }
        }
        for id in &ids {
            if !lookups.entries.contains_key(id) {
                *lookups.kinds.entry(id.target.kind.clone()).or_default() += 1;
                lookups.outdate(id, if is_urgent { 0 } else { self.now });
            }
            lookups.entries.entry(id.clone()).or_default().readers.insert(pair.clone());
        }
        if !ids.is_empty() {
            lookups.by_pair.insert(pair.clone(), ids);
        }
        if !lookups.kinds().eq(&kinds) {
            self.watches.outdate();
        }
    }

    fn identify(&self, query: Query) -> Id {
        let kind = Kind::from_api_version(&query.api_version, &query.kind);
        let is_namespaced = self.catalog.resource(&kind).is_some_and(|resource| resource.namespaced);
        let namespace = if is_namespaced { query.namespace.as_str() } else { "" };
        Id::new(Lookup { target: ObjectKey::new(kind, namespace, &query.name), query })
    }

    /// Has the readers of a kind that came or went ask again.
    pub(super) fn forget_lookups(&mut self, kind: &Kind) {
        for id in self.lookups.of_kind(kind) {
            self.lookups.remove(&id).into_iter().for_each(|pair| self.renders.pairs.push((pair, Lane::Bulk)));
        }
    }

    pub(super) fn looked_up_changed(&mut self, key: &ObjectKey, exists: bool) {
        if !self.lookups.kinds.contains_key(&key.kind) {
            return;
        }
        let lists =
            [key.namespace.as_str(), ""].map(|namespace| ObjectKey::new(key.kind.clone(), namespace, ""));
        for target in lists.into_iter().chain([key.clone()]) {
            for id in self.lookups.of_target(target) {
                self.lookups.outdate(&id, self.now);
                if !exists && !key.kind.is_built_in() {
                    self.discovery.doubt(self.now);
                }
            }
        }
    }

    pub(super) fn read_lookup(&mut self) -> bool {
        let may_read = self.lookups.reading.len() < MAX_READS && self.discovery.is_certain();
        let Some(id) = may_read.then(|| self.lookups.due.pop(self.now)).flatten() else { return false };
        // A read before the watch has listed could miss a change. The end of the list asks again.
        match (self.lookup_endpoint(&id), self.first_listing(&WatchKey::metadata(&id.target.kind))) {
            (Err(cause), _) | (_, Listing::Failed(cause)) => self.set_answer(&id, Err(cause)),
            (_, Listing::Pending) => {}
            (Ok(endpoint), Listing::Done) => {
                self.effects.push_back(Effect::Request(Request::Read((*id).clone(), endpoint).into()));
                self.lookups.reading.insert(id, false);
            }
        }
        true
    }

    fn lookup_endpoint(&self, Lookup { target, query }: &Lookup) -> Result<Endpoint, String> {
        let endpoint = self.catalog.endpoint(&target.kind, Some(&query.api_version))?;
        check_lookup(target, endpoint.namespaced).map(|()| endpoint)
    }

    pub(super) fn answered(&mut self, lookup: &Lookup, result: Result<Value, Refusal>) {
        let id = Id::new(lookup.clone());
        let is_outdated = self.lookups.reading.remove(&id).unwrap_or_default();
        let Some(entry) = self.lookups.entries.get_mut(&id) else { return };
        let earlier = std::mem::take(&mut entry.failures);
        if let Err(refusal) = &result {
            entry.failures = earlier + 1;
            self.lookups.due.set(&id, self.now + retry_delay(backoff(250, earlier, 30 * SECOND), refusal));
            if !refusal.is_worth_reporting(earlier) {
                return;
            }
        }
        if is_outdated {
            self.lookups.due.set(&id, self.now);
        }
        self.set_answer(
            &id,
            result.map(|object| Arc::new(as_templates_see(object))).map_err(|refusal| refusal.message),
        );
    }

    fn set_answer(&mut self, id: &Id, answer: Answer) {
        let answer = answer.map_err(|cause| {
            format!("lookup of {}: {cause}", id.target.to_string().trim_end_matches([' ', '/']))
        });
        if self.lookups.answers.get(&id.query) != Some(&answer) {
            Arc::make_mut(&mut self.lookups.answers).insert(id.query.clone(), answer);
            let Some(Entry { readers, .. }) = self.lookups.entries.get(id) else { return };
            let lane = if readers.len() == 1 { Lane::Subject } else { Lane::Bulk };
            readers.iter().for_each(|pair| self.renders.pairs.push((pair.clone(), lane)));
        }
    }
}

/// Whether a lookup names something that can be asked for.
pub fn check_lookup(target: &ObjectKey, is_namespaced: bool) -> Result<(), String> {
    if is_namespaced && target.namespace.is_empty() && !target.name.is_empty() {
        return Err(format!("a {} has a namespace, and none is given", target.kind.short()));
    }
    check_name("name", &target.name).and(check_name("namespace", &target.namespace))
}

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
