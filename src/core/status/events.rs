//! Kubernetes Events: one on the config, and one where the tenant can read it.

use std::collections::BTreeMap;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api;
use crate::core::containers::Turns;
use crate::core::plan::Facts;
use crate::core::problem::Reason;
use crate::core::time::{SECOND, Time, timestamp};
use crate::key::{ConfigKey, Kind, Name, ObjectKey, text};

/// The most that wait for one config. More are dropped, and the status still counts their problems.
const MAX_WAITING: usize = 200;

#[derive(Default)]
pub struct Events {
    waiting: Turns<Event>,
    rate: Rate<{ SECOND / 5 }, 100>,
    /// For the Events on a config itself, where a thousand alike would bury the rest.
    rates_on_configs: BTreeMap<ConfigKey, Rate<{ 30 * SECOND }, 20>>,
}

/// Allows one every `INTERVAL`, after a first `BURST`.
#[derive(Default)]
struct Rate<const INTERVAL: Time, const BURST: Time> {
    paid_until: Time,
}

impl<const INTERVAL: Time, const BURST: Time> Rate<INTERVAL, BURST> {
    fn next(&self) -> Time {
        self.paid_until - INTERVAL * BURST
    }

    fn take(&mut self, now: Time) -> bool {
        let is_allowed = self.next() <= now;
        if is_allowed {
            self.paid_until = self.paid_until.max(now) + INTERVAL;
        }
        is_allowed
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Event {
    regarding: ObjectKey,
    uid: String,
    reason: Reason,
    message: String,
}

impl Events {
    pub fn wake_at(&self) -> Option<Time> {
        (!self.waiting.is_empty()).then(|| self.rate.next())
    }

    pub fn has_room_for(&self, config: &ConfigKey) -> bool {
        self.waiting.len_of(config) < MAX_WAITING
    }

    /// Queues an Event on the config, and one in the namespace `tenant` if that exists.
    pub fn add(
        &mut self,
        facts: Facts,
        key: &ConfigKey,
        tenant: Option<&Name>,
        reason: Reason,
        message: &str,
    ) {
        let Some(config) = facts.configs.get(key) else { return };
        let is_allowed_on_config = self.rates_on_configs.entry(key.clone()).or_default().take(facts.now);
        if is_allowed_on_config {
            self.waiting.push(
                key,
                Event { regarding: key.object(), uid: config.uid.clone(), reason, message: message.into() },
            );
        }
        if let Some(namespace) = tenant.and_then(|name| facts.cluster.namespace(name))
            && !namespace.is_terminating
        {
            // The server refuses an Event in a namespace unless what it is about is said to be there too.
            let regarding = ObjectKey::new(Kind::parse(Kind::NAMESPACE), &namespace.name, &namespace.name);
            let uid = text(&namespace.to_json(), "/metadata/uid").into();
            self.waiting.push(key, Event { regarding, uid, reason, message: format!("{key}: {message}") });
        }
    }

    /// The next Event to create, if the rate allows one.
    pub fn next(&mut self, now: Time) -> Option<Value> {
        if self.waiting.is_empty() || self.rate.next() > now {
            return None;
        }
        self.rate.take(now);
        self.waiting.pop().map(|event| event.to_json(now))
    }

    pub fn forget_config(&mut self, config: &ConfigKey) {
        self.rates_on_configs.remove(config);
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.rates_on_configs.is_empty()
    }
}

impl Event {
    /// The name follows from the content, so the server refuses a repeat, after a restart too.
    fn to_json(&self, now: Time) -> Value {
        let ObjectKey { kind, namespace, name } = &self.regarding;
        let hash = Sha256::digest(format!("{} {:?} {}", self.uid, self.reason, self.message));
        let api_version =
            if kind.group().is_empty() { "v1".into() } else { format!("{}/{}", api::GROUP, api::VERSION) };
        json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {
                "name": format!("nsconfig.{}", HEXLOWER.encode(&hash[..10])),
                // Kubernetes keeps the Events of cluster-scoped objects in the namespace `default`.
                "namespace": if namespace.is_empty() { "default" } else { namespace.as_str() },
            },
            "involvedObject": {
                "apiVersion": api_version,
                "kind": kind.short(),
                "namespace": namespace,
                "name": name,
                "uid": self.uid,
            },
            "type": if self.reason == Reason::Retained { "Normal" } else { "Warning" },
            "reason": format!("{:?}", self.reason),
            "message": self.message,
            "source": {"component": "nsconfig"},
            "firstTimestamp": timestamp(now),
            "lastTimestamp": timestamp(now),
            "count": 1,
        })
    }
}
