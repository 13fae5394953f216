//! How objects compare with what is rendered for them, where a config in Audit or a held pair may write nothing.
//!
//! Most such objects lack our label, so only their metadata is watched. Each is read when its version or its
//! render has changed, and only the result is kept.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::backlog::Backlog;
use super::cluster::Listing;
use super::messages::{Compared, WatchEvent, WatchKey};
use super::problem::{Problem, Reason};
use super::time::Time;
use crate::drift::Digest;
use crate::key::{ConfigKey, Kind, ObjectKey, resource_version};
use crate::refusal::Refusal;

const MISSING: u64 = 0;
const BEING_READ: u64 = u64::MAX;

#[derive(Default)]
pub struct Comparisons {
    by_object: ByObject,
    backlog: Backlog,
}

/// One object, against all that one config renders for it.
struct Comparison {
    config: ConfigKey,
    /// Stands for what the config renders.
    aim: Digest,
    /// The resourceVersion that was read.
    version: u64,
    is_outdated: bool,
    /// The latest result, with the aim that it was for. It stands until the next, so that the status does not flap.
    result: Option<(Digest, Option<Problem>)>,
}

impl Comparison {
    fn new(config: ConfigKey, aim: Digest) -> Self {
        Self { config, aim, version: BEING_READ, is_outdated: false, result: None }
    }

    fn is_awaited(&self) -> bool {
        self.result.as_ref().is_none_or(|(aim, _)| *aim != self.aim)
    }

    fn is_due(&self) -> bool {
        self.is_outdated || self.is_awaited()
    }
}

// What the later parts ask.
impl Comparisons {
    /// `Some(None)` if the object matches, and `None` if it has yet to be compared.
    pub fn result(&self, key: &ObjectKey, config: &ConfigKey) -> Option<Option<&Problem>> {
        let (_, problem) = self.find(key, config)?.result.as_ref()?;
        Some(problem.as_ref())
    }

    /// Whether the object has yet to be compared with what the config renders now.
    pub fn is_awaited(&self, key: &ObjectKey, config: &ConfigKey) -> bool {
        self.find(key, config).is_some_and(Comparison::is_awaited)
    }

    pub fn wake_at(&self) -> Option<Time> {
        self.backlog.wake_at()
    }

    fn find(&self, key: &ObjectKey, config: &ConfigKey) -> Option<&Comparison> {
        self.by_object.get(key)?.iter().find(|comparison| comparison.config == *config)
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.by_object.is_empty() && self.backlog.is_empty()
    }
}

// What changes them.
impl Comparisons {
    /// Says which configs need the object read, each with its aim.
    pub fn expect(&mut self, key: &ObjectKey, aims: Vec<(ConfigKey, Digest)>) {
        let mut earlier = self.by_object.remove(key).unwrap_or_default();
        let mut renewed = SmallVec::<[Comparison; 1]>::new();
        for (config, aim) in aims {
            renewed.push(match earlier.iter().position(|known| known.config == config) {
                Some(position) => Comparison { aim, ..earlier.swap_remove(position) },
                None => Comparison::new(config, aim),
            });
        }
        if renewed.iter().any(Comparison::is_due) {
            self.backlog.add(key.clone());
        }
        if !renewed.is_empty() {
            self.by_object.insert(key.clone(), renewed);
        }
    }

    /// `listing` is how the watch stood before the event.
    pub fn observe(&mut self, watch: &WatchKey, event: &WatchEvent, listing: &Listing) {
        if self.by_object.is_empty() {
            return;
        }
        if !watch.scope.is_filtered() {
            self.note_versions(watch, event, listing);
        }
        // A comparison is put off for want of any list of its kind, that of our own objects too.
        if matches!(event, WatchEvent::Listed | WatchEvent::ListFailed(_)) {
            let due = of_kind(&mut self.by_object, &watch.kind)
                .filter(|(_, all)| all.iter().any(Comparison::is_due));
            due.for_each(|(key, _)| self.backlog.add(key.clone()));
        }
    }

    fn note_versions(&mut self, watch: &WatchKey, event: &WatchEvent, listing: &Listing) {
        match event {
            WatchEvent::Applied(object) => {
                self.note_version(&ObjectKey::of(&watch.kind, object), resource_version(object))
            }
            WatchEvent::Deleted(object) => self.note_version(&ObjectKey::of(&watch.kind, object), MISSING),
            // A list tells of no deletions, so each object counts as changed until the list has brought it.
            WatchEvent::Listing => self.outdate_existing(&watch.kind),
            // Objects are also read while their list fails, and may have been deleted before it came.
            WatchEvent::Listed | WatchEvent::ListFailed(_) if matches!(listing, Listing::Failed(_)) => {
                self.outdate_existing(&watch.kind)
            }
            _ => {}
        }
    }

    fn outdate_existing(&mut self, kind: &Kind) {
        for comparison in of_kind(&mut self.by_object, kind).flat_map(|(_, all)| all) {
            comparison.is_outdated |= comparison.version != MISSING;
        }
    }

    fn note_version(&mut self, key: &ObjectKey, version: u64) {
        for comparison in self.by_object.get_mut(key).into_iter().flatten() {
            comparison.is_outdated = comparison.version != version;
            if comparison.is_outdated {
                self.backlog.add(key.clone());
            }
        }
    }

    /// The next comparison that is due, with its config and aim.
    pub fn next(&mut self, now: Time) -> Option<(ObjectKey, ConfigKey, Digest)> {
        loop {
            let key = self.backlog.next(now)?;
            let due = self.by_object.get(&key).into_iter().flatten().filter(|comparison| comparison.is_due());
            // A busy object is always due for its first config, which must not keep a later one from its first result.
            match due.min_by_key(|comparison| (!comparison.is_awaited(), comparison.version)) {
                Some(Comparison { config, aim, .. }) => return Some((key.clone(), config.clone(), *aim)),
                None => self.backlog.skip(&key),
            }
        }
    }

    pub fn begin(&mut self, key: &ObjectKey, config: &ConfigKey) {
        self.backlog.begin(key);
        if let Some(comparison) = find_mut(&mut self.by_object, key, config) {
            comparison.version = BEING_READ;
            comparison.is_outdated = false;
        }
    }

    pub fn end(&mut self, now: Time, Compared { key, config, aim, reply }: Compared) {
        self.backlog.end(now, &key, reply.as_ref().err());
        let Some(comparison) = find_mut(&mut self.by_object, &key, &config) else { return };
        match reply {
            Ok(None) => {
                comparison.version = MISSING;
                comparison.result = Some((aim, Some(Problem::missing())));
            }
            Ok(Some((version, paths))) => {
                comparison.version = version;
                comparison.result = Some((aim, (!paths.is_empty()).then(|| Problem::differing(&paths))));
            }
            Err(_) => {
                comparison.is_outdated = true;
                if let Some(refusal) = self.backlog.refusal(&key) {
                    comparison.result = Some((aim, Some(failure(refusal))));
                }
            }
        }
    }
}

fn failure(refusal: &Refusal) -> Problem {
    Problem::failure(Reason::CannotList, format!("it cannot be compared: {}", refusal.message))
}

type ByObject = BTreeMap<ObjectKey, SmallVec<[Comparison; 1]>>;

fn find_mut<'a>(all: &'a mut ByObject, key: &ObjectKey, config: &ConfigKey) -> Option<&'a mut Comparison> {
    all.get_mut(key)?.iter_mut().find(|comparison| comparison.config == *config)
}

fn of_kind<'a>(
    all: &'a mut ByObject,
    kind: &'a Kind,
) -> impl Iterator<Item = (&'a ObjectKey, &'a mut SmallVec<[Comparison; 1]>)> {
    all.range_mut(ObjectKey::new(kind.clone(), "", "")..).take_while(move |(key, _)| key.kind == *kind)
}
