//! When to ask what the cluster serves, and what follows from a new answer.

use std::collections::BTreeSet;

use super::config::Config;
use super::schedule::Wait;
use super::watches::Listing;
use super::{Catalog, Core, Effect, Reason, SECOND, Scope, Time, WatchKey, backoff};
use crate::catalog::API_KINDS;
use crate::key::{ConfigKind, Kind};

/// Lets a burst of CRD events cost one discovery.
const DEBOUNCE: Time = 100;
/// The server's discovery lags behind its CRDs.
const RECHECK: Time = 2 * SECOND;
/// A server that is starting may leave kinds out, and no event says when it has them again.
const LOSS_RECHECK: Time = 15 * SECOND;

pub struct Discovery {
    due: Option<Time>,
    recheck: Option<Time>,
    loss_recheck: Option<Time>,
    /// The count of `doubts` that the running discovery answers.
    running: Option<u64>,
    doubts: u64,
    answered: u64,
    failures: u32,
}

impl Default for Discovery {
    fn default() -> Self {
        Self {
            due: Some(0),
            recheck: None,
            loss_recheck: None,
            running: None,
            doubts: 1,
            answered: 0,
            failures: 0,
        }
    }
}

impl Discovery {
    pub fn request(&mut self, at: Time) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }

    pub fn api_changed(&mut self, now: Time) {
        self.request(now + DEBOUNCE);
        self.recheck = Some(now + RECHECK);
    }

    /// Deleting a CRD deletes its objects first, and each looks like a plain deletion. So when a
    /// config, a subject or a looked-up object goes, nothing follows from it until discovery has run again.
    pub fn doubt(&mut self, now: Time) {
        self.doubts += 1;
        self.request(now);
    }

    pub fn is_certain(&self) -> bool {
        self.answered == self.doubts
    }

    pub fn has_answered(&self) -> bool {
        self.answered > 0
    }

    pub fn wake_at(&self) -> Option<Time> {
        self.due
            .into_iter()
            .chain(self.recheck)
            .chain(self.loss_recheck)
            .min()
            .filter(|_| self.running.is_none())
    }
}

impl Core {
    pub(super) fn discover(&mut self) -> bool {
        let is_unwatched =
            |kind| self.first_listing(&WatchKey::metadata(&Kind::parse(kind))) == Listing::Pending;
        if self.discovery.wake_at().is_none_or(|at| at > self.now) || API_KINDS.into_iter().any(is_unwatched)
        {
            return false;
        }
        let discovery = &mut self.discovery;
        discovery.due = None;
        discovery.recheck.take_if(|at| *at <= self.now);
        discovery.loss_recheck.take_if(|at| *at <= self.now);
        discovery.running = Some(discovery.doubts);
        let inputs =
            self.watches.keys().filter(|watch| watch.scope != Scope::Managed).map(|watch| watch.kind.clone());
        let known = ConfigKind::ALL
            .map(ConfigKind::kind)
            .into_iter()
            .chain(self.catalog.being_removed.iter().cloned());
        let kinds: BTreeSet<Kind> = inputs.chain(known).filter(|kind| !kind.is_built_in()).collect();
        self.effects.push_back(Effect::Discover(kinds.into_iter().collect()));
        true
    }

    pub(super) fn discovered(&mut self, catalog: Option<Catalog>) {
        let discovery = &mut self.discovery;
        let doubts = discovery.running.take().unwrap_or_default();
        let Some(mut catalog) = catalog else {
            discovery.request(self.now + backoff(250, discovery.failures, 5 * SECOND));
            discovery.failures += 1;
            return;
        };
        (discovery.answered, discovery.failures) = (doubts, 0);
        // An API whose server is down is still there.
        let stale =
            self.catalog.resources.iter().filter(|(kind, _)| catalog.stale_groups.contains(kind.group()));
        catalog
            .resources
            .extend(stale.map(|(kind, resource)| (kind.clone(), resource.clone())).collect::<Vec<_>>());
        if !catalog.stale_groups.is_empty() {
            self.discovery.loss_recheck = Some(self.now + LOSS_RECHECK);
        }
        let old = std::mem::replace(&mut self.catalog, catalog);
        self.watches.outdate();
        if old != self.catalog {
            self.catalog_changed(&old);
        }
    }

    fn catalog_changed(&mut self, old: &Catalog) {
        let all = old.resources.keys().chain(self.catalog.resources.keys());
        let changed: BTreeSet<Kind> =
            all.filter(|kind| old.resource(kind) != self.catalog.resource(kind)).cloned().collect();
        if self.watches.keys().any(|watch| self.catalog.resource(&watch.kind).is_none()) {
            self.discovery.loss_recheck = Some(self.now + LOSS_RECHECK);
        }
        let is_affected = |config: &Config| {
            config.kinds().iter().any(|kind| changed.contains(kind) || self.catalog.resource(kind).is_none())
                || config.problems().any(|(.., problem)| problem.reason == Reason::KindNotServed)
        };
        let affected: Vec<_> = self
            .configs
            .iter()
            .filter(|(_, config)| is_affected(config))
            .map(|(key, _)| key.clone())
            .collect();
        affected.iter().for_each(|key| self.sweep(key));
        for kind in &changed {
            self.forget_lookups(kind);
            self.wake(&Wait::Kind(kind.clone()));
        }
        ConfigKind::ALL
            .into_iter()
            .filter(|kind| kind.inputs().any(|input| changed.contains(&input)))
            .for_each(|kind| self.sweep_all(kind));
    }
}
