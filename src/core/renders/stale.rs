//! The renders that are due.

use std::collections::BTreeMap;

use crate::core::change::Lane;
use crate::core::containers::{Fifo, Timers, Turns};
use crate::core::time::Time;
use crate::key::{ConfigKey, ConfigKind, Name, Pair};
use crate::render::Effort;

/// One render to do.
pub struct Job {
    pub pair: Pair,
    pub effort: Effort,
    /// How urgently its objects are then planned.
    pub lane: Lane,
    /// The subject itself has changed, and may change back in a moment.
    pub follows_subject: bool,
}

impl Job {
    pub fn new(pair: Pair, lane: Lane) -> Self {
        Self { pair, effort: Effort::Quick, lane, follows_subject: false }
    }
}

#[derive(Default)]
pub struct Stale {
    /// Subjects that have changed. All their configs are rendered together, so a move between two is seen whole.
    pub subjects: Fifo<(ConfigKind, Name)>,
    /// The pairs of which an exception or a hold is going to end.
    pub expiries: Timers<Pair>,
    pairs: Fifo<Pair>,
    lanes: BTreeMap<Pair, Lane>,
    /// The last subject that each sweep has rendered. A sweep is only this cursor, so a fleet is never queued whole.
    sweeps: BTreeMap<ConfigKey, Option<Name>>,
    /// The sweeps take turns. One whose subjects are not listed yet has left this queue.
    sweep_turns: Fifo<ConfigKey>,
    /// Pairs that need full effort.
    slow: Turns<ConfigKey, Pair>,
    slow_began: Option<Time>,
    slow_resumes: Time,
}

impl Stale {
    /// Whether no render is due, but for the slow ones.
    pub fn is_empty(&self) -> bool {
        self.subjects.is_empty() && self.lanes.is_empty() && self.sweep_turns.is_empty()
    }

    pub fn len(&self) -> usize {
        self.subjects.len() + self.lanes.len() + self.sweep_turns.len() + self.slow.len()
    }

    pub fn wake_at(&self) -> Option<Time> {
        (!self.slow.is_empty()).then_some(self.slow_resumes)
    }

    pub fn add_pair(&mut self, pair: &Pair, lane: Lane) {
        self.lanes.entry(pair.clone()).or_insert(lane);
        self.pairs.push(pair.clone());
    }

    pub fn has_pair(&self, pair: &Pair) -> bool {
        self.lanes.contains_key(pair)
    }

    pub fn has_pairs_of(&self, config: &ConfigKey) -> bool {
        let mut from_first = self.lanes.range(config.with(&Name::default())..);
        from_first.next().is_some_and(|(pair, _)| pair.config == *config)
    }

    /// Takes a pair out of its turn.
    pub fn take_pair(&mut self, pair: &Pair) -> Option<Lane> {
        self.lanes.remove(pair)
    }

    pub fn next_pair(&mut self) -> Option<Job> {
        loop {
            let pair = self.pairs.pop()?;
            if let Some(lane) = self.take_pair(&pair) {
                return Some(Job::new(pair, lane));
            }
        }
    }

    /// Starts a config's sweep, from the first subject even if one is under way.
    pub fn start_sweep(&mut self, config: &ConfigKey) {
        self.sweeps.insert(config.clone(), None);
        self.sweep_turns.push(config.clone());
    }

    /// The cursor of the config's sweep, if one is under way.
    pub fn sweep(&self, config: &ConfigKey) -> Option<&Option<Name>> {
        self.sweeps.get(config)
    }

    /// The config whose turn it is. Its sweep gets no further turn unless it is advanced.
    pub fn next_sweep(&mut self) -> Option<ConfigKey> {
        self.sweep_turns.pop()
    }

    pub fn advance_sweep(&mut self, pair: &Pair) {
        if let Some(cursor) = self.sweeps.get_mut(&pair.config) {
            *cursor = Some(pair.subject.clone());
            self.sweep_turns.push(pair.config.clone());
        }
    }

    pub fn end_sweep(&mut self, config: &ConfigKey) {
        self.sweeps.remove(config);
    }

    pub fn add_slow(&mut self, pair: &Pair) {
        self.slow.push(&pair.config, pair.clone());
    }

    pub fn next_slow(&mut self, now: Time) -> Option<Pair> {
        if now < self.slow_resumes {
            return None;
        }
        let pair = self.slow.pop()?;
        self.slow_began = Some(now);
        Some(pair)
    }

    /// Rests for twice as long as the last slow render took, so that those get a third of the time at most.
    pub fn rest_after_slow(&mut self, now: Time) {
        if let Some(began) = self.slow_began.take() {
            self.slow_resumes = now + 2 * (now - began);
        }
    }

    #[cfg(test)]
    pub fn keeps_nothing(&self) -> bool {
        self.is_empty()
            && self.slow.is_empty()
            && self.expiries.next().is_none()
            && self.pairs.is_empty()
            && self.sweeps.is_empty()
    }
}
