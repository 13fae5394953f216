//! Passes on the changes of one object at a bounded rate: the first few at once, and the last one always.
//!
//! A tenant can edit its namespace or its settings in a loop, and each change may cost a write for every template.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::core::Time;
use crate::drift::{Digest, digest};
use crate::key::text;

const INTERVAL: Duration = Duration::from_secs(1);
/// The interval in milliseconds, with some more for a busy process.
pub const MAX_DELAY: Time = 1200;
/// A new namespace is often labelled, annotated and patched within a moment, and none of that should wait.
const BURST: u32 = 6;

/// Stands for an object's namespace and name. A thousand objects may change each second, and most only once.
type Place = Digest;

#[derive(Default)]
pub struct Pacer {
    recent: HashMap<Place, Pace>,
    /// When each of the recent objects earns its next change, the earliest first.
    ticks: VecDeque<(Instant, Place)>,
}

#[derive(Default)]
struct Pace {
    /// How many changes of the burst are used up.
    debt: u32,
    held: Option<Box<Value>>,
}

fn place(object: &Value) -> Place {
    digest((text(object, "/metadata/namespace"), text(object, "/metadata/name")))
}

impl Pacer {
    /// Returns a changed object, unless it has to wait. It then takes the place of an earlier state that waits.
    pub fn admit(&mut self, now: Instant, object: Value) -> Option<Value> {
        let place = place(&object);
        if !self.recent.contains_key(&place) {
            self.ticks.push_back((now + INTERVAL, place));
        }
        let pace = self.recent.entry(place).or_default();
        if pace.debt == BURST {
            pace.held = Some(object.into());
            return None;
        }
        pace.debt += 1;
        Some(object)
    }

    /// A deletion never waits, and what comes after it is a new object.
    pub fn forget(&mut self, object: &Value) {
        if let Some(pace) = self.recent.get_mut(&place(object)) {
            *pace = Pace::default();
        }
    }

    pub fn next_tick(&self) -> Option<Instant> {
        self.ticks.front().map(|(at, _)| *at)
    }

    /// Takes an object that has waited long enough.
    pub fn release(&mut self, now: Instant) -> Option<Value> {
        while let Some((_, place)) = self.ticks.pop_front_if(|(at, _)| *at <= now) {
            let mut pace = self.recent.remove(&place).unwrap_or_default();
            let held = pace.held.take();
            if held.is_none() {
                pace.debt = pace.debt.saturating_sub(1);
            }
            if pace.debt > 0 {
                self.ticks.push_back((now + INTERVAL, place));
                self.recent.insert(place, pace);
            }
            if let Some(held) = held {
                return Some(*held);
            }
        }
        // This frees the room that a burst has needed.
        if 4 * self.ticks.len() < self.ticks.capacity() {
            self.ticks.shrink_to_fit();
            self.recent.shrink_to_fit();
        }
        None
    }

    /// Takes every object that waits.
    pub fn flush(&mut self) -> Vec<Value> {
        self.recent.values_mut().filter_map(|pace| pace.held.take()).map(|held| *held).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(name: &str, version: u32) -> Value {
        json!({"metadata": {"name": name}, "version": version})
    }

    #[test]
    fn an_object_that_keeps_changing_passes_once_a_second_and_delays_no_other() {
        let (mut pacer, start) = (Pacer::default(), Instant::now());
        let mut passed = Vec::new();

        for version in 0..100 {
            let now = start + INTERVAL / 25 * version;
            passed.extend(pacer.release(now));
            passed.extend(pacer.admit(now, object("busy", version)));
        }
        assert!(pacer.admit(start, object("calm", 0)).is_some());
        while let Some(tick) = pacer.next_tick() {
            passed.extend(pacer.release(tick));
        }

        let versions = Vec::from_iter(passed.iter().map(|object| &object["version"]));
        assert_eq!(versions, [0, 1, 2, 3, 4, 5, 24, 49, 74, 99]);
        assert!(pacer.recent.is_empty());
    }

    #[test]
    fn a_deletion_drops_the_state_that_waits() {
        let (mut pacer, now) = (Pacer::default(), Instant::now());
        for version in 0..10 {
            pacer.admit(now, object("busy", version));
        }

        pacer.forget(&object("busy", 10));

        assert_eq!(pacer.flush(), [Value::Null; 0]);
        assert!(pacer.admit(now, object("busy", 11)).is_some());
    }
}
