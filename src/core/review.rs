//! Looking after the config object itself: its status and its finalizer.
//!
//! `status.kinds` is written before the finalizer, and both before any object, so that whenever
//! the process dies the next one knows where to look.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::config::{Config, Phase};
use super::renders::after;
use super::schedule::Wait;
use super::watches::Listing;
use super::{ConfigPart, Core, Effect, Refusal, Request, SECOND, Time, WatchKey, backoff, retry_delay};
use crate::api::{self, Status};
use crate::key::{ConfigKey, ConfigKind, Kind};

/// The least time between two looks at a config whose objects keep changing.
const REVIEW_INTERVAL: Time = 100;

/// The state of our writes to one config.
#[derive(Default)]
pub struct Publishing {
    /// A write is in flight. These are the kinds that it leaves in the status.
    sending: Option<BTreeSet<Kind>>,
    last_status: Time,
    next_review: Time,
    next_write: Time,
    failures: u32,
}

/// The finalizer that we add, then those that older releases of the old operator added.
pub fn finalizers_of(kind: ConfigKind) -> [String; 3] {
    let ours = format!("{}-controller", kind.name().to_lowercase());
    [ours.clone(), format!("{}/{ours}", api::GROUP), "namespace-config-operator".into()]
}

pub fn stored_kinds(status: &Status) -> BTreeSet<Kind> {
    status.kinds.iter().flatten().map(|kind| Kind::parse(kind)).collect()
}

impl Core {
    pub(super) fn review_now(&mut self, key: &ConfigKey) {
        self.reviews.set(key, self.now);
    }

    pub(super) fn review_soon(&mut self, key: &ConfigKey) {
        if let Some(config) = self.configs.get(key) {
            self.reviews.set(key, config.publishing.next_review);
        }
    }

    /// Whether the cluster records that the config may own objects of `kind`.
    pub(super) fn may_own(&self, key: &ConfigKey, kind: &Kind) -> bool {
        let [ours, ..] = finalizers_of(key.kind);
        self.configs.get(key).is_some_and(|config| {
            config.finalizers.contains(&ours)
                && config.stored.kinds.iter().flatten().any(|stored| stored == kind.as_str())
                && config.publishing.sending.as_ref().is_none_or(|kinds| kinds.contains(kind))
        })
    }

    /// Leaves out a kind that has never been listed, and so has no objects of ours. Once in the status,
    /// it would keep the config from being deleted.
    pub(super) fn kinds_to_record(&self, config: &Config) -> BTreeSet<Kind> {
        let is_unlistable =
            |kind: &Kind| matches!(self.first_listing(&WatchKey::bodies(kind)), Listing::Failed(_));
        config
            .kinds()
            .into_iter()
            .filter(|kind| config.unsearched.contains(kind) || !is_unlistable(kind))
            .collect()
    }

    /// Whether every kind that may hold its objects has been listed, or cannot be.
    pub(super) fn has_searched(&self, key: &ConfigKey) -> bool {
        let mut unsearched = self.configs.get(key).into_iter().flat_map(|config| &config.unsearched);
        unsearched.all(|kind| matches!(self.listing(&WatchKey::bodies(kind)), Listing::Failed(_)))
    }

    pub(super) fn review_config(&mut self) -> bool {
        let Some(key) = self.reviews.pop(self.now) else { return false };
        self.settle(&key);
        self.review_holds(&key);
        let Some(config) = self.configs.get_mut(&key) else { return true };
        config.publishing.next_review = self.now + REVIEW_INTERVAL;
        // The end of the write, of the list or of the renders brings another review.
        if config.publishing.sending.is_some()
            || config.version == 0
            || matches!(config.phase, Phase::Rendering(_))
        {
            return true;
        }
        let takeover = config.holds.takeover.as_ref().filter(|_| config.stored.kinds.is_none());
        let earliest =
            config.publishing.next_write.max(takeover.map_or(0, |hold| hold.since.as_millisecond()));
        if earliest > self.now {
            self.reviews.set(&key, earliest);
        } else {
            self.publish(&key);
        }
        true
    }

    /// Moves a sweep's last phase past the subjects that have nothing more to do.
    fn settle(&mut self, key: &ConfigKey) {
        let Some(config) = self.configs.get(key).filter(|_| self.has_searched(key)) else { return };
        // The first status of a takeover always has the hold, and must not ask for approval yet.
        let is_announced = config.holds.takeover.is_none() || config.stored.kinds.is_some();
        let (Phase::Settling(mut cursor), true) = (config.phase.clone(), is_announced) else { return };
        let phase = loop {
            let Some((subject, state)) = after(&config.pairs, cursor.as_ref()) else { break Phase::Done };
            if config.unfinished.contains(subject)
                || state.objects.iter().any(|object| self.is_unsettled(object))
            {
                break Phase::Settling(cursor);
            }
            cursor = Some(subject.clone());
        };
        if let Some(config) = self.configs.get_mut(key) {
            config.is_settled |= phase == Phase::Done;
            config.phase = phase;
        }
    }

    fn publish(&mut self, key: &ConfigKey) {
        let Some(config) = self.configs.get(key) else { return };
        let known = finalizers_of(key.kind);
        let mut finalizers = config.finalizers.clone();
        let is_recorded = config.stored.kinds.is_some()
            && self.kinds_to_record(config).is_subset(&stored_kinds(&config.stored));
        if config.is_deleting
            && config.pairs.is_empty()
            && config.unsearched.iter().all(|kind| self.catalog.is_gone(kind))
        {
            finalizers.retain(|name| !known.contains(name));
        } else if !config.is_deleting && is_recorded && !finalizers.contains(&known[0]) {
            finalizers.push(known[0].clone());
        }
        if finalizers != config.finalizers {
            let patch = json!({"metadata": {"resourceVersion": config.version.to_string(), "finalizers": finalizers}});
            return self.patch_config(key, ConfigPart::Finalizers, patch, stored_kinds(&config.stored));
        }
        let status = self.status(key, config);
        let due = if is_recorded || config.is_deleting {
            config.publishing.last_status + self.status_interval(config)
        } else {
            0
        };
        if status != config.stored && due > self.now {
            self.reviews.set(key, due);
        } else if status != config.stored {
            // The uid keeps this status off a new config of the same name.
            let patch = json!({"metadata": {"uid": config.uid}, "status": status});
            self.patch_config(key, ConfigPart::Status, patch, stored_kinds(&status));
        }
    }

    /// Progress reports share a few writes a second, however many configs are rolling out.
    fn status_interval(&self, config: &Config) -> Time {
        let is_progress = !config.is_settled && config.stored.observed_generation == Some(config.generation);
        let rolling = Time::try_from(self.schedule.sweeps.len()).unwrap_or_default();
        if is_progress { (rolling * SECOND / 4).max(3 * SECOND) } else { SECOND }
    }

    fn patch_config(&mut self, key: &ConfigKey, part: ConfigPart, patch: Value, kinds: BTreeSet<Kind>) {
        let (Some(config), Ok(endpoint)) =
            (self.configs.get_mut(key), self.catalog.endpoint(&key.kind.kind(), None))
        else {
            return;
        };
        config.publishing.sending = Some(kinds);
        if part == ConfigPart::Status {
            config.publishing.last_status = self.now;
        }
        self.effects.push_back(Effect::Request(
            Request::PatchConfig { key: key.clone(), endpoint, part, patch }.into(),
        ));
    }

    pub(super) fn config_patched(&mut self, key: &ConfigKey, result: Result<Value, Refusal>) {
        let Some(config) = self.configs.get_mut(key) else { return };
        let publishing = &mut config.publishing;
        publishing.sending = None;
        let failures = std::mem::take(&mut publishing.failures);
        match result {
            Ok(object) if object["metadata"]["uid"] == config.uid => {
                let is_released =
                    config.is_deleting && object["metadata"]["finalizers"] != json!(config.finalizers);
                // The response to removing the last finalizer still shows the old resourceVersion.
                publishing.next_write = if is_released { self.now + SECOND } else { 0 };
                self.config_changed(key, &object);
            }
            Ok(_) => {}
            Err(refusal) => {
                publishing.failures = failures + 1;
                publishing.next_write = self.now + retry_delay(backoff(100, failures, 10 * SECOND), &refusal);
                self.counts.errors += u64::from(!refusal.is_transient());
            }
        }
        self.review_now(key);
        self.wake(&Wait::Config(key.clone()));
    }
}
