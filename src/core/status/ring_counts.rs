//! The subjects of a running rollout, grouped by how they stand in it. The groups follow each change to a
//! subject, so finding out whether the rollout may go on takes no pass over the subjects.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::tally::Tally;
use crate::core::configs::Stable;
use crate::core::plan::{Facts, ROLLOUT};
use crate::core::problem::{Problem, Reason};
use crate::key::{ConfigKey, Name, Pair};

#[derive(Default)]
pub struct RingCounts {
    states: BTreeMap<Name, RingState>,
    groups: BTreeMap<RingState, BTreeSet<Name>>,
}

/// How one subject stands in a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RingState {
    pub ring: usize,
    /// Whether either revision selects it. An unselected subject may still have objects whose deletion fails or is
    /// held.
    pub is_selected: bool,
    pub is_paused: bool,
    pub has_held_steps: bool,
    pub has_regression: bool,
}

impl RingCounts {
    pub fn take(facts: Facts, config: &ConfigKey, tally: &Tally) -> Self {
        let mut counts = Self::default();
        let with_problems = tally.failures().chain(tally.warnings()).map(|((subject, _), _)| subject);
        let with_problems: BTreeSet<&Name> = with_problems.collect();
        for subject in facts.cluster.subjects(config.kind).keys().chain(with_problems) {
            counts.update(facts, &config.with(subject), tally);
        }
        counts
    }

    /// Looks at one subject again, and says whether it stands differently now.
    pub fn update(&mut self, facts: Facts, pair: &Pair, tally: &Tally) -> bool {
        let state = RingState::of(facts, pair, tally);
        if self.states.get(&pair.subject) == state.as_ref() {
            return false;
        }
        self.remove(&pair.subject);
        if let Some(state) = state {
            self.states.insert(pair.subject.clone(), state);
            self.groups.entry(state).or_default().insert(pair.subject.clone());
        }
        true
    }

    fn remove(&mut self, subject: &Name) {
        let Some(state) = self.states.remove(subject) else { return };
        let group = self.groups.entry(state).or_default();
        group.remove(subject);
        if group.is_empty() {
            self.groups.remove(&state);
        }
    }

    /// Each way in which some subject stands, with the first subject that does.
    pub fn groups(&self) -> impl Iterator<Item = (RingState, &Name)> {
        self.groups.iter().filter_map(|(state, subjects)| Some((*state, subjects.first()?)))
    }
}

impl RingState {
    /// `None` if the subject has no bearing on the rollout.
    fn of(facts: Facts, pair: &Pair, tally: &Tally) -> Option<Self> {
        let config = facts.configs.governing(pair)?;
        let rollout = config.rollout.as_ref()?;
        let subject = facts.cluster.subject(pair).map(AsRef::as_ref);
        let is_selected = subject.is_some_and(|subject| {
            config.revisions().any(|revision| facts.renders.selects(revision, subject, facts.cluster))
        });
        let problems = || tally.of_subject(&pair.subject).map(|(_, problem)| problem);
        let state = Self {
            ring: rollout.ring_of(subject),
            is_selected,
            is_paused: config.revision.pause.covers(subject),
            has_held_steps: problems().any(stops_rollouts),
            has_regression: problems().any(|problem| is_regression(problem, &rollout.stable)),
        };
        (state.is_selected || state.has_held_steps || state.has_regression).then_some(state)
    }
}

/// An object that a subject shares with a ring that waits is released only by going on.
fn stops_rollouts(problem: &Problem) -> bool {
    problem.reason == Reason::Held && !problem.is_held_by(ROLLOUT)
}

/// With no stable revision to compare with, every failure counts as new.
pub fn is_regression(problem: &Problem, stable: &Stable) -> bool {
    problem.is_failure && (problem.is_regression || matches!(stable, Stable::Unknown))
}
