//! The records of the objects that are claimed or bear our label, by kind.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::record::{Live, Record};
use crate::drift::{Written, is_managed};
use crate::key::{Kind, Name, OPAQUE_VERSION, ObjectKey, resource_version};

#[derive(Default)]
pub struct Index(HashMap<Kind, KindIndex>);

#[derive(Default)]
struct KindIndex {
    /// By namespace and name.
    records: HashMap<(Name, Name), Box<Record>>,
    /// Marks that this process has neither written nor believed. A config that is restored may yet answer for them.
    stray_marks: HashMap<(Name, Name), Written>,
    /// How many of the objects exist and bear our label.
    live_count: usize,
    /// Whether the marks of the first list have been turned into claims. From then on marks are not believed,
    /// since anyone who may edit an object can forge them.
    is_recovered: bool,
}

fn place(key: &ObjectKey) -> (Name, Name) {
    (key.namespace.clone(), key.name.clone())
}

impl Index {
    pub fn get(&self, key: &ObjectKey) -> Option<&Record> {
        self.0.get(&key.kind)?.records.get(&place(key)).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, key: &ObjectKey) -> Option<&mut Record> {
        self.0.get_mut(&key.kind)?.records.get_mut(&place(key)).map(Box::as_mut)
    }

    pub fn get_or_insert(&mut self, key: &ObjectKey) -> &mut Record {
        self.0.entry(key.kind.clone()).or_default().records.entry(place(key)).or_default()
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        let Some(of_kind) = self.0.get_mut(&key.kind) else { return };
        of_kind.records.remove(&place(key));
        of_kind.stray_marks.remove(&place(key));
        if of_kind.records.is_empty() && !of_kind.is_recovered {
            self.0.remove(&key.kind);
        } else if of_kind.records.len() < of_kind.records.capacity() / 8 {
            of_kind.records.shrink_to_fit();
            of_kind.stray_marks.shrink_to_fit();
        }
    }

    /// The marks on the object, also if they are not believed.
    pub fn marks(&self, key: &ObjectKey) -> Option<&Written> {
        let record = self.get(key)?;
        let uid = record.live.as_ref()?.uid_digest();
        let stray = self.0.get(&key.kind)?.stray_marks.get(&place(key));
        record.written.iter().chain(stray).find(|written| written.uid == uid)
    }

    pub fn set_stray_marks(&mut self, key: &ObjectKey, marks: Option<Written>) {
        let Some(of_kind) = self.0.get_mut(&key.kind) else { return };
        match marks {
            Some(marks) => of_kind.stray_marks.insert(place(key), marks),
            None => of_kind.stray_marks.remove(&place(key)),
        };
    }

    pub fn records(&self, kind: &Kind) -> impl Iterator<Item = &Record> {
        self.0.get(kind).into_iter().flat_map(|of_kind| of_kind.records.values().map(Box::as_ref))
    }

    /// The keys of the records that `is_wanted` picks, in a fixed order so that runs can be repeated.
    pub fn keys_where(&self, kind: &Kind, is_wanted: impl Fn(&Record) -> bool) -> Vec<ObjectKey> {
        let records = self.0.get(kind).into_iter().flat_map(|of_kind| &of_kind.records);
        let key = |(namespace, name): &(Name, Name)| ObjectKey {
            kind: kind.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
        };
        let mut keys: Vec<ObjectKey> =
            records.filter(|(_, record)| is_wanted(record)).map(|(place, _)| key(place)).collect();
        keys.sort();
        keys
    }

    pub fn kinds(&self) -> BTreeSet<&Kind> {
        self.0.keys().collect()
    }

    pub fn live_counts(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.0.iter().map(|(kind, of_kind)| (kind, of_kind.live_count))
    }

    pub fn is_recovered(&self, kind: &Kind) -> bool {
        self.0.get(kind).is_some_and(|of_kind| of_kind.is_recovered)
    }

    pub fn set_recovered(&mut self, kind: &Kind) {
        self.0.entry(kind.clone()).or_default().is_recovered = true;
    }

    /// Takes in a watch's event, and says whether the object is different now.
    pub fn observe(&mut self, key: &ObjectKey, is_built_in: bool, object: &Value, exists: bool) -> bool {
        let is_labelled = exists && is_managed(object);
        let version = resource_version(object);
        // Our own writes come back as events, and the record has their version already.
        let is_news = match self.get(key) {
            Some(record) => version > record.version || version == OPAQUE_VERSION,
            None => is_labelled,
        };
        if !is_news {
            return false;
        }
        let believes_marks = !self.is_recovered(&key.kind);
        let record = self.get_or_insert(key);
        record.version = version;
        let live = is_labelled.then(|| Live::of(key, is_built_in, object));
        let marks = || live.as_ref().and_then(|_| Written::read(key, object));
        if believes_marks {
            record.written = marks();
        } else if record.written.as_ref().map(|written| written.uid) != live.as_ref().map(Live::uid_digest) {
            self.set_stray_marks(key, marks());
        }
        self.set_live(key, live)
    }

    /// Forgets that someone else's object has this name, and says whether that was thought.
    pub fn forget_foreign(&mut self, key: &ObjectKey) -> bool {
        self.get_mut(key).is_some_and(|record| std::mem::take(&mut record.is_foreign))
    }

    /// Says whether that is a change for planning.
    pub fn set_live(&mut self, key: &ObjectKey, live: Option<Live>) -> bool {
        let Some(of_kind) = self.0.get_mut(&key.kind) else { return false };
        let Some(record) = of_kind.records.get_mut(&place(key)) else { return false };
        of_kind.live_count += usize::from(live.is_some());
        of_kind.live_count -= usize::from(record.live.is_some());
        let is_change = record.live.as_ref().map(Live::for_planning) != live.as_ref().map(Live::for_planning);
        record.live = live;
        is_change
    }

    /// Forgets the versions, which tells what the list brings, and lets in those that a restore has set back.
    pub fn begin_list(&mut self, kind: &Kind) {
        for record in self.0.get_mut(kind).into_iter().flat_map(|of_kind| of_kind.records.values_mut()) {
            record.version = 0;
        }
    }

    /// A list sends no deletions, so the objects that it has not brought are gone. This returns them.
    pub fn end_list(&mut self, kind: &Kind) -> Vec<ObjectKey> {
        let gone = self.keys_where(kind, |record| record.version == 0 && record.live.is_some());
        for key in &gone {
            self.set_live(key, None);
        }
        gone
    }

    /// Forgets all but the claims on the objects of a kind that is no longer watched, and returns those objects.
    pub fn forget_kind(&mut self, kind: &Kind) -> Vec<ObjectKey> {
        let keys = self.keys_where(kind, |_| true);
        let forgotten = self.0.remove(kind).unwrap_or_default();
        for (place, record) in forgotten.records {
            let claims_only = Record { claims: record.claims, ..Record::default() };
            self.0.entry(kind.clone()).or_default().records.insert(place, claims_only.into());
        }
        keys
    }

    #[cfg(test)]
    pub fn has_no_claimed_or_missing_object(&self) -> bool {
        let mut records = self.0.values().flat_map(|of_kind| of_kind.records.values());
        records.all(|record| record.claims.is_empty() && record.live.is_some())
    }
}
