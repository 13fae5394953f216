//! Which watches are needed, and how far each can be relied on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Core, Effect, Endpoint, Scope, WatchKey};
use crate::catalog::API_KINDS;
use crate::key::{ConfigKind, Kind, Name};

#[derive(Default)]
pub struct Watches {
    pub running: BTreeMap<WatchKey, Watch>,
    /// The set of watches that are needed may have changed.
    is_outdated: bool,
}

pub struct Watch {
    endpoint: Endpoint,
    pub is_listing: bool,
    /// Why the list under way keeps failing.
    pub error: Option<String>,
    /// Why the kind cannot be watched, so that it is listed at intervals.
    pub watch_error: Option<String>,
    pub has_listed: bool,
    /// The marks of the first list have been turned into claims. From then on marks are not believed.
    pub is_recalled: bool,
    /// The configs, subjects or Identities that the list under way has not brought yet.
    pub unseen: BTreeSet<Name>,
    /// How many of its objects bear our label.
    pub objects: usize,
}

/// Whether a watch's picture of the cluster can be acted on.
#[derive(Clone, Debug, PartialEq)]
pub enum Listing {
    Pending,
    Failed(String),
    Done,
}

impl Watches {
    pub fn outdate(&mut self) {
        self.is_outdated = true;
    }

    /// Whether each watch that is needed has listed, or has failed to.
    pub fn have_answered(&self) -> bool {
        !self.is_outdated && self.running.values().all(|watch| watch.has_listed || watch.error.is_some())
    }

    /// After an outage the configs may be other ones, since etcd may have been restored from a backup.
    pub fn is_listing_configs(&self) -> bool {
        let is_listing = |watch: &Watch| watch.is_listing && watch.error.is_none();
        ConfigKind::ALL
            .iter()
            .any(|kind| self.running.get(&WatchKey::bodies(&kind.kind())).is_some_and(is_listing))
    }

    pub fn keys(&self) -> impl Iterator<Item = &WatchKey> {
        self.running.keys()
    }

    pub fn bodies(&mut self, kind: &Kind) -> Option<&mut Watch> {
        self.running.get_mut(&WatchKey::bodies(kind))
    }

    pub fn object_counts(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.running
            .iter()
            .filter(|(_, watch)| watch.objects > 0)
            .map(|(key, watch)| (&key.kind, watch.objects))
    }
}

impl Core {
    /// The state of the first list. Inputs stay usable while they are listed again.
    pub(super) fn first_listing(&self, key: &WatchKey) -> Listing {
        match self.watches.running.get(key) {
            Some(watch) if watch.has_listed => Listing::Done,
            _ => self.listing(key),
        }
    }

    pub(super) fn listing(&self, key: &WatchKey) -> Listing {
        match self.watches.running.get(key) {
            Some(Watch { error: Some(error), .. }) => {
                Listing::Failed(format!("cannot list {}: {error}", key.kind))
            }
            Some(Watch { is_listing: false, .. }) => Listing::Done,
            _ => self.catalog.endpoint(&key.kind, None).map_or_else(Listing::Failed, |_| Listing::Pending),
        }
    }

    pub(super) fn subjects_listing(&self, kind: ConfigKind) -> Listing {
        let mut listings = kind.inputs().map(|input| self.first_listing(&WatchKey::bodies(&input)));
        listings.find(|listing| *listing != Listing::Done).unwrap_or(Listing::Done)
    }

    /// Whether every config is known. Before that, an unclaimed object proves nothing.
    fn knows_configs(&self) -> bool {
        let is_known = |kind: Kind| {
            self.catalog.is_gone(&kind) || self.first_listing(&WatchKey::bodies(&kind)) == Listing::Done
        };
        self.discovery.has_answered() && ConfigKind::ALL.map(ConfigKind::kind).into_iter().all(is_known)
    }

    /// Whether the subjects of every config are known, or known to be out of reach.
    pub(super) fn knows_subjects(&self) -> bool {
        let is_known = |kind| match self.subjects_listing(kind) {
            Listing::Done => true,
            // Namespaces also say where objects can go.
            _ if kind == ConfigKind::Namespace => false,
            Listing::Failed(_) => true,
            Listing::Pending => self.configs_of(kind).next().is_none(),
        };
        self.knows_configs() && ConfigKind::ALL.into_iter().all(is_known)
    }

    pub(super) fn lift_barrier(&mut self) -> bool {
        let lifts = !self.started && self.knows_subjects();
        if lifts {
            self.started = true;
            self.watches.outdate();
        }
        lifts
    }

    fn needed_watches(&self) -> BTreeMap<WatchKey, Option<Name>> {
        let mut needed: BTreeMap<_, _> =
            API_KINDS.map(|kind| (WatchKey::metadata(&Kind::parse(kind)), None)).into();
        if self.catalog.has_old_crds {
            return needed;
        }
        let inputs = ConfigKind::ALL
            .into_iter()
            .filter(|&kind| kind == ConfigKind::Namespace || self.configs_of(kind).next().is_some());
        let inputs = inputs.flat_map(ConfigKind::inputs).chain(ConfigKind::ALL.map(ConfigKind::kind));
        needed.extend(inputs.map(|kind| (WatchKey::bodies(&kind), None)));
        needed.extend(self.lookups.kinds().map(|kind| (WatchKey::metadata(kind), None)));
        // Waiting for the first renders lets each kind be watched in the version that templates use.
        for config in self.configs.values().filter(|_| self.started) {
            for kind in config.kinds() {
                let usage = config.claimed.get(&kind);
                let version = needed.entry(WatchKey::bodies(&kind)).or_default();
                *version = version.take().or(usage.and_then(|usage| usage.api_version.clone()));
                if config.holds.takeover.is_some() || usage.is_some_and(|usage| usage.patches > 0) {
                    needed.entry(Self::arrivals(&kind)).or_default();
                }
            }
        }
        needed
    }

    /// The watch that shows objects of `kind` that do not bear our label.
    pub(super) fn arrivals(kind: &Kind) -> WatchKey {
        Some(WatchKey::bodies(kind))
            .filter(|watch| watch.scope == Scope::All)
            .unwrap_or(WatchKey::metadata(kind))
    }

    pub(super) fn update_watches(&mut self) -> bool {
        if !std::mem::take(&mut self.watches.is_outdated) {
            return false;
        }
        let needed = self.needed_watches();
        let is_stale = |key: &WatchKey, watch: &Watch| {
            !needed.contains_key(key)
                || self.catalog.endpoint(&key.kind, Some(&watch.endpoint.api_version)).as_ref()
                    != Ok(&watch.endpoint)
        };
        let stale: Vec<_> = self
            .watches
            .running
            .iter()
            .filter(|(key, watch)| is_stale(key, watch))
            .map(|(key, _)| key.clone())
            .collect();
        stale.iter().for_each(|key| self.unwatch(key));
        for (key, version) in needed {
            let wanted = self.catalog.endpoint(&key.kind, version.as_ref().map(|version| version.as_str()));
            match (self.watches.running.get(&key), wanted.or_else(|_| self.catalog.endpoint(&key.kind, None)))
            {
                (None, Ok(endpoint)) => self.watch(key, endpoint),
                (Some(watch), _) if self.started && watch.has_listed && key.scope != Scope::Metadata => {
                    self.recall(&key.kind)
                }
                _ => {}
            }
        }
        true
    }

    fn watch(&mut self, key: WatchKey, endpoint: Endpoint) {
        self.effects.push_back(Effect::Watch(key.clone(), endpoint.clone()));
        let (error, watch_error, has_listed, is_recalled, unseen, objects) = Default::default();
        let watch = Watch {
            endpoint,
            is_listing: true,
            error,
            watch_error,
            has_listed,
            is_recalled,
            unseen,
            objects,
        };
        self.watches.running.insert(key, watch);
    }

    /// Stops a watch and forgets what it brought. That is no news of a deletion, so nothing is deleted.
    fn unwatch(&mut self, key: &WatchKey) {
        self.watches.running.remove(key);
        self.effects.push_back(Effect::Unwatch(key.clone()));
        if key.scope == Scope::Metadata {
            return;
        }
        self.forget_objects(&key.kind);
        self.subjects.clear(&key.kind);
        for kind in ConfigKind::ALL {
            if kind.kind() == key.kind {
                self.configs_of(kind)
                    .cloned()
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|config| self.forget_config(config));
            } else if kind.inputs().any(|input| input == key.kind) {
                self.sweep_all(kind);
            }
        }
    }
}
