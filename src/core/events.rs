//! Where the events of the watches go.

use std::collections::BTreeSet;

use serde_json::Value;

use super::schedule::Wait;
use super::{Core, SECOND, Scope, WatchEvent, WatchKey};
use crate::catalog::API_KINDS;
use crate::key::{ConfigKey, ConfigKind, ObjectKey, name, text};

impl Core {
    pub(super) fn watched(&mut self, key: &WatchKey, event: WatchEvent) {
        let Some(watch) = self.watches.running.get_mut(key) else { return };
        match event {
            WatchEvent::Listing => self.list_began(key),
            WatchEvent::Listed => self.list_ended(key),
            WatchEvent::ListFailed(cause) => self.list_failed(key, cause),
            WatchEvent::WatchFailed(cause) => self.set_watch_error(key, Some(cause)),
            WatchEvent::WatchResumed => self.set_watch_error(key, None),
            WatchEvent::KindNotFound => self.discovery.request(self.now + SECOND),
            WatchEvent::Applied(object) | WatchEvent::Deleted(object)
                if key.scope == Scope::Metadata && watch.is_listing =>
            {
                self.unmarked_changed(&ObjectKey::of(&key.kind, &object));
            }
            WatchEvent::Applied(object) => {
                watch.unseen.remove(&name(text(&object, "/metadata/name")));
                self.object_changed(key, object, true);
            }
            WatchEvent::Deleted(object) => self.object_changed(key, object, false),
        }
    }

    fn object_changed(&mut self, watch: &WatchKey, object: Value, exists: bool) {
        let key = ObjectKey::of(&watch.kind, &object);
        if watch.scope == Scope::Metadata {
            if API_KINDS.contains(&key.kind.as_str()) {
                self.discovery.api_changed(self.now);
            }
            self.unmarked_changed(&key);
            return self.looked_up_changed(&key, exists);
        }
        self.observe(&key, &object, exists);
        if watch.scope == Scope::All {
            self.input_changed(&key, exists.then_some(object));
            self.unmarked_changed(&key);
        }
    }

    fn input_changed(&mut self, key: &ObjectKey, object: Option<Value>) {
        match (ConfigKind::of(&key.kind).map(|kind| ConfigKey { kind, name: key.name.clone() }), object) {
            (Some(config), Some(object)) => self.config_changed(&config, &object),
            (Some(config), None) => self.forget_config(&config),
            (None, object) => self.subject_changed(key, object),
        }
    }

    fn list_began(&mut self, key: &WatchKey) {
        let mut unseen = BTreeSet::new();
        if key.scope != Scope::Metadata {
            // Resource versions go back when etcd is restored.
            self.reset_versions(&key.kind);
            for (config, state) in
                self.configs.iter_mut().filter(|(config, _)| config.kind.kind() == key.kind)
            {
                state.version = 0;
                unseen.insert(config.name.clone());
            }
            unseen.extend(self.subjects.names(&key.kind));
        }
        if let Some(watch) = self.watches.running.get_mut(key) {
            (watch.is_listing, watch.unseen) = (true, unseen);
        }
    }

    fn list_ended(&mut self, key: &WatchKey) {
        let Some(watch) = self.watches.running.get_mut(key) else { return };
        let is_first = !std::mem::replace(&mut watch.has_listed, true);
        let had_failed = watch.error.take().is_some();
        watch.is_listing = false;
        for name in std::mem::take(&mut watch.unseen) {
            self.input_changed(&ObjectKey::new(key.kind.clone(), "", &name), None);
        }
        if key.scope == Scope::Metadata {
            self.lookups.read_again(&key.kind, self.now);
            if API_KINDS.contains(&key.kind.as_str()) {
                self.discovery.request(self.now);
            }
        } else {
            self.sweep_unlisted(&key.kind);
        }
        self.listing_changed(key, is_first, had_failed);
    }

    fn set_watch_error(&mut self, key: &WatchKey, cause: Option<String>) {
        let Some(watch) = self.watches.running.get_mut(key) else { return };
        self.counts.errors += u64::from(cause.is_some());
        watch.watch_error = cause;
        for config in self.configs.keys().cloned().collect::<Vec<_>>() {
            self.review_now(&config);
        }
    }

    fn list_failed(&mut self, key: &WatchKey, cause: String) {
        let Some(watch) = self.watches.running.get_mut(key).filter(|watch| watch.is_listing) else { return };
        let is_first = !watch.has_listed;
        if watch.error.replace(cause).is_none() {
            self.counts.errors += 1;
            if key.scope == Scope::Metadata && is_first {
                self.lookups.read_again(&key.kind, self.now);
            }
            self.listing_changed(key, is_first, true);
        }
    }

    /// Wakes all that waits for a list. `has_failed` says that its failure is, or was, reported.
    fn listing_changed(&mut self, key: &WatchKey, is_first: bool, has_failed: bool) {
        self.watches.outdate();
        self.wake(&Wait::Kind(key.kind.clone()));
        let is_input = |config: &ConfigKey| {
            key.scope == Scope::All && config.kind.inputs().any(|input| input == key.kind)
        };
        for config in self.configs.keys().cloned().collect::<Vec<_>>() {
            let has_kind = self.configs.get(&config).is_some_and(|config| config.kinds().contains(&key.kind));
            if (is_first && is_input(&config)) || (has_failed && has_kind) {
                self.sweep(&config);
            } else if has_kind {
                self.review_now(&config);
            }
        }
    }
}
