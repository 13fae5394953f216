//! The renders that are due, each with the earliest change that made it so.

use std::collections::{BTreeMap, HashMap};

use crate::core::change::{ChangeId, Lane};
use crate::core::containers::{Fifo, Turns};
use crate::core::time::Time;
use crate::key::{ConfigKey, ConfigKind, Name, Pair};
use crate::render::Effort;

/// One render to do.
pub struct Job {
    pub pair: Pair,
    pub cause: ChangeId,
    pub effort: Effort,
    /// How urgently its objects are then planned.
    pub lane: Lane,
}

/// A pass over all subjects for one config. It is a cursor, so that a fleet is never queued whole.
pub struct Sweep {
    pub cause: ChangeId,
    /// The last subject that was rendered.
    pub cursor: Option<Name>,
}

#[derive(Default)]
pub struct Stale {
    /// Subjects that have changed. All their configs are rendered together, so a move between two is seen whole.
    subjects: Fifo<(ConfigKind, Name)>,
    subject_causes: HashMap<(ConfigKind, Name), ChangeId>,
    pairs: Fifo<Pair>,
    pair_causes: BTreeMap<Pair, (ChangeId, Lane)>,
    sweeps: BTreeMap<ConfigKey, Sweep>,
    /// The sweeps take turns. One whose subjects are not listed yet has left this queue.
    sweep_turns: Fifo<ConfigKey>,
    /// Pairs that need full effort.
    slow: Turns<Pair>,
    slow_began: Option<Time>,
    slow_resumes: Time,
}

impl Stale {
    /// Whether no render is due, but for the slow ones.
    pub fn is_empty(&self) -> bool {
        self.subjects.is_empty() && self.pair_causes.is_empty() && self.sweep_turns.is_empty()
    }

    pub fn len(&self) -> usize {
        self.subjects.len() + self.pair_causes.len() + self.sweep_turns.len() + self.slow.len()
    }

    pub fn wake_at(&self) -> Option<Time> {
        (!self.slow.is_empty()).then_some(self.slow_resumes)
    }

    pub fn add_subject(&mut self, kind: ConfigKind, name: &Name, cause: ChangeId) {
        self.subject_causes.entry((kind, name.clone())).or_insert(cause);
        self.subjects.push((kind, name.clone()));
    }

    pub fn next_subject(&mut self) -> Option<(ConfigKind, Name, ChangeId)> {
        let subject = self.subjects.pop()?;
        let cause = self.subject_causes.remove(&subject)?;
        if self.subject_causes.is_empty() {
            self.subject_causes.shrink_to_fit();
        }
        Some((subject.0, subject.1, cause))
    }

    pub fn add_pair(&mut self, pair: &Pair, cause: ChangeId, lane: Lane) {
        let (earliest, _) = self.pair_causes.entry(pair.clone()).or_insert((cause, lane));
        *earliest = cause.min(*earliest);
        self.pairs.push(pair.clone());
    }

    pub fn has_pair(&self, pair: &Pair) -> bool {
        self.pair_causes.contains_key(pair)
    }

    /// Takes a pair out of its turn, and returns what had made it stale.
    pub fn take_pair(&mut self, pair: &Pair) -> Option<(ChangeId, Lane)> {
        self.pair_causes.remove(pair)
    }

    pub fn next_pair(&mut self) -> Option<Job> {
        loop {
            let pair = self.pairs.pop()?;
            if let Some((cause, lane)) = self.take_pair(&pair) {
                return Some(Job { pair, cause, effort: Effort::Quick, lane });
            }
        }
    }

    /// Starts a config's sweep, from the first subject even if one is under way.
    pub fn start_sweep(&mut self, config: &ConfigKey, cause: ChangeId) {
        let cause = self.sweeps.get(config).map_or(cause, |sweep| sweep.cause.min(cause));
        self.sweeps.insert(config.clone(), Sweep { cause, cursor: None });
        self.sweep_turns.push(config.clone());
    }

    pub fn sweep(&self, config: &ConfigKey) -> Option<&Sweep> {
        self.sweeps.get(config)
    }

    /// The config whose turn it is. Its sweep gets no further turn unless it is advanced.
    pub fn next_sweep(&mut self) -> Option<ConfigKey> {
        self.sweep_turns.pop()
    }

    pub fn advance_sweep(&mut self, pair: &Pair) {
        if let Some(sweep) = self.sweeps.get_mut(&pair.config) {
            sweep.cursor = Some(pair.subject.clone());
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
    pub fn holds_nothing(&self) -> bool {
        self.is_empty()
            && self.slow.is_empty()
            && self.subject_causes.is_empty()
            && self.pairs.is_empty()
            && self.sweeps.is_empty()
    }
}
