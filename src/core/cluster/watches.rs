//! The watches that run, and how far each can be relied on.

use std::collections::BTreeMap;

use crate::catalog::{Catalog, Endpoint};
use crate::core::messages::{Effect, WatchKey};
use crate::key::Name;

/// The watches that are needed, each with the `apiVersion` that templates use, if any does.
pub type NeededWatches = BTreeMap<WatchKey, Option<Name>>;

/// Whether a watch's picture of the cluster can be acted on.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Listing {
    #[default]
    Pending,
    Failed(String),
    Done,
}

#[derive(Default)]
pub struct Watches(BTreeMap<WatchKey, Watch>);

struct Watch {
    endpoint: Endpoint,
    latest_list: Listing,
    has_listed: bool,
    /// Why the kind cannot be watched, and is listed at intervals instead.
    watch_failure: Option<String>,
}

impl Watches {
    pub fn keys(&self) -> impl Iterator<Item = &WatchKey> {
        self.0.keys()
    }

    /// `None` if the watch does not run.
    pub fn latest_list(&self, key: &WatchKey) -> Option<&Listing> {
        self.0.get(key).map(|watch| &watch.latest_list)
    }

    /// The watches whose latest list has neither ended nor failed.
    pub fn pending(&self) -> impl Iterator<Item = &WatchKey> {
        self.0.iter().filter(|(_, watch)| watch.latest_list == Listing::Pending).map(|(key, _)| key)
    }

    pub fn has_listed(&self, key: &WatchKey) -> bool {
        self.0.get(key).is_some_and(|watch| watch.has_listed)
    }

    pub fn watch_failures(&self) -> impl Iterator<Item = (&WatchKey, &str)> {
        self.0.iter().filter_map(|(key, watch)| Some((key, watch.watch_failure.as_deref()?)))
    }

    /// Records how the latest list stands. A failure stands until a list succeeds.
    pub fn set_listing(&mut self, key: &WatchKey, listing: Listing) {
        let Some(watch) = self.0.get_mut(key) else { return };
        watch.has_listed |= listing == Listing::Done;
        if listing != Listing::Pending || watch.latest_list == Listing::Done {
            watch.latest_list = listing;
        }
    }

    pub fn set_watch_failure(&mut self, key: &WatchKey, cause: Option<String>) {
        if let Some(watch) = self.0.get_mut(key) {
            watch.watch_failure = cause;
        }
    }

    /// Stops the watches that are not needed, or whose endpoint is no longer served, and returns them.
    pub fn stop_unneeded(&mut self, needed: &NeededWatches, catalog: &Catalog) -> Vec<WatchKey> {
        let is_served = |endpoint: &Endpoint| {
            catalog.endpoint(&endpoint.kind, Some(&endpoint.api_version)).as_ref() == Ok(endpoint)
        };
        let stopped =
            self.0.extract_if(.., |key, watch| !needed.contains_key(key) || !is_served(&watch.endpoint));
        stopped.map(|(key, _)| key).collect()
    }

    /// Starts the needed watches that do not run yet, as far as their kinds are served.
    pub fn start_needed(&mut self, needed: NeededWatches, catalog: &Catalog) -> Vec<Effect> {
        let mut effects = Vec::new();
        for (key, api_version) in needed {
            if self.0.contains_key(&key) {
                continue;
            }
            let as_rendered =
                catalog.endpoint(&key.kind, api_version.as_ref().map(|version| version.as_str()));
            let Ok(endpoint) = as_rendered.or_else(|_| catalog.endpoint(&key.kind, None)) else { continue };
            effects.push(Effect::Watch(key.clone(), endpoint.clone()));
            let watch =
                Watch { endpoint, latest_list: Listing::Pending, has_listed: false, watch_failure: None };
            self.0.insert(key, watch);
        }
        effects
    }
}
