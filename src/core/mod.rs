//! The operator's rules, as a state machine with no client and no clock.
//!
//! ```text
//! Input ─▶ select ─▶ render ─▶ claims ─▶ index ─▶ plan ─▶ hold ─▶ Effect
//!                  (per config          (a record per object)
//!                   and subject)
//! ```
//!
//! [`Core::handle`] only notes what has changed. [`Core::advance`] then does one piece of the work,
//! the most urgent first, so its caller decides how long to work and how many requests are in flight.

mod attempts;
mod blueprint;
mod claims;
mod conclude;
mod config;
mod discovery;
mod events;
mod holds;
mod index;
mod inspect;
mod lookups;
mod messages;
mod notices;
mod outcome;
mod plan;
mod problem;
mod queue;
mod recall;
mod removal;
mod renders;
mod resolve;
mod review;
mod schedule;
mod select;
mod status;
mod subjects;
#[cfg(test)]
mod tests;
mod watches;

use std::collections::{BTreeMap, HashMap, VecDeque};

pub use blueprint::{Blueprint, Rendered, Surroundings};
pub use inspect::{Claimed, Standing};
pub use lookups::{as_templates_see, check_lookup};
pub use messages::*;
pub use problem::{Problem, Reason};
pub use subjects::{Identity, Subject};

use crate::catalog::{Catalog, Endpoint};
use crate::key::{ConfigKey, Kind, ObjectKey};
use crate::refusal::Refusal;

/// Milliseconds since the Unix epoch.
pub type Time = i64;
const SECOND: Time = 1000;

/// Numbers the edits to configs and subjects, to tell a new failure from an old one.
/// All that is found at the start is change 0.
type Change = u32;

/// Everything that the operator knows.
#[derive(Default)]
pub struct Core {
    allow_system_namespaces: bool,
    now: Time,
    change: Change,
    /// When a config was last applied or edited, and as part of which change.
    last_edit: Option<(Time, Change)>,
    /// The start-up barrier: set once every subject has had a render attempt. Until then nothing is written.
    started: bool,
    catalog: Catalog,
    discovery: discovery::Discovery,
    watches: watches::Watches,
    configs: BTreeMap<ConfigKey, config::Config>,
    subjects: subjects::Subjects,
    lookups: lookups::Lookups,
    renders: renders::Renders,
    index: HashMap<ObjectKey, Box<index::Record>>,
    schedule: schedule::Schedule,
    attempts: attempts::Attempts,
    reviews: queue::Timers<ConfigKey>,
    notices: notices::Notices,
    effects: VecDeque<Effect>,
    counts: Counts,
}

/// Running totals, for the metrics.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub errors: u64,
    pub repairs: u64,
}

impl Core {
    pub fn new(allow_system_namespaces: bool) -> Self {
        let mut core =
            Self { allow_system_namespaces, catalog: Catalog::before_discovery(), ..Self::default() };
        core.watches.outdate();
        core
    }

    pub fn handle(&mut self, now: Time, input: Input) {
        self.now = now;
        match input {
            Input::Discovered(catalog) => self.discovered(catalog),
            Input::Watched(watch, event) => self.watched(&watch, event),
            Input::Read(lookup, answer) => self.answered(&lookup, answer),
            Input::Stepped(key, outcome) => self.stepped(&key, outcome),
            Input::ConfigPatched(key, result) => self.config_patched(&key, result),
        }
    }

    /// Does the most urgent piece of work, and says whether there was any. `room` says whether the
    /// caller can take another request from [`Core::take_effect`].
    pub fn advance(&mut self, now: Time, room: bool) -> bool {
        self.now = now;
        let may_write = room && self.started && !self.watches.is_listing_configs();
        self.update_watches()
            || self.discover()
            || self.render_urgent()
            || (room && self.read_lookup())
            || (may_write && (self.review_config() || self.plan_urgent() || self.send_notice()))
            || self.render_bulk()
            || self.lift_barrier()
            || (may_write && self.plan_bulk())
            || self.render_slow()
    }

    pub fn take_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// When there will be work again, if no input comes first.
    pub fn wake_at(&self) -> Option<Time> {
        let (renders, schedule) = (&self.renders, &self.schedule);
        [self.discovery.wake_at(), self.lookups.wake_at(), self.reviews.next(), self.notices.wake_at()]
            .into_iter()
            .chain([self.attempts.fights_end.next()])
            .chain(renders.wake_at())
            .chain(schedule.wake_at())
            .flatten()
            .filter(|&at| at > self.now)
            .min()
    }

    /// Whether the caches are filled and the barrier is lifted.
    pub fn is_synced(&self) -> bool {
        self.started && self.watches.have_answered()
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The length of each queue, by name.
    pub fn queue_depths(&self) -> [(&'static str, usize); 2] {
        [("render", self.renders.depth()), ("plan", self.schedule.depth())]
    }

    /// How many objects of each kind bear our label.
    pub fn objects_by_kind(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.watches.object_counts()
    }

    /// Each config's status, as it is stored.
    pub fn statuses(&self) -> impl Iterator<Item = (&ConfigKey, &crate::api::Status)> {
        self.configs.iter().map(|(key, config)| (key, &config.stored))
    }

    fn next_change(&mut self) -> Change {
        self.change += Change::from(self.started);
        self.change
    }
}

/// A server's timestamp. A missing one is the oldest.
fn time_at(object: &serde_json::Value, pointer: &str) -> Time {
    crate::key::text(object, pointer).parse().map_or(0, jiff::Timestamp::as_millisecond)
}

/// A time as the API stores it, in whole seconds.
fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time / SECOND).unwrap_or_default()
}

/// The longer of `delay` and the wait that the server has asked for.
fn retry_delay(delay: Time, refusal: &Refusal) -> Time {
    delay.max(refusal.retry_after.as_millis().try_into().unwrap_or_default())
}

/// `first`, doubled for each earlier attempt, up to `most`.
fn backoff(first: Time, earlier: u32, most: Time) -> Time {
    (first << earlier.min(20)).min(most)
}
