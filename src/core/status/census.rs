//! The subjects of a running rollout, grouped by how they stand in it. The groups follow each change to a
//! subject, so finding out whether the rollout may go on takes no pass over the subjects.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::tally::Tally;
use crate::core::configs::Stable;
use crate::core::plan::Facts;
use crate::core::problem::{Problem, Reason};
use crate::key::{ConfigKey, Name, Pair};

#[derive(Default)]
pub struct Census {
    seats: BTreeMap<Name, Seat>,
    groups: BTreeMap<Seat, BTreeSet<Name>>,
}

/// How one subject stands in a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat {
    pub ring: usize,
    /// Whether either revision selects it. An unselected subject may still have objects whose deletion fails or is held.
    pub is_selected: bool,
    pub is_paused: bool,
    pub has_held_steps: bool,
    pub has_regression: bool,
}

impl Census {
    pub fn take(facts: Facts, config: &ConfigKey, tally: &Tally) -> Self {
        let mut census = Self::default();
        let with_problems = tally.failures().chain(tally.warnings()).map(|((subject, _), _)| subject);
        let with_problems: BTreeSet<&Name> = with_problems.collect();
        for subject in facts.cluster.subjects(config.kind).keys().chain(with_problems) {
            census.update(facts, &config.with(subject), tally);
        }
        census
    }

    /// Looks at one subject again, and says whether it stands differently now.
    pub fn update(&mut self, facts: Facts, pair: &Pair, tally: &Tally) -> bool {
        let seat = Seat::of(facts, pair, tally);
        if self.seats.get(&pair.subject) == seat.as_ref() {
            return false;
        }
        self.remove(&pair.subject);
        if let Some(seat) = seat {
            self.seats.insert(pair.subject.clone(), seat);
            self.groups.entry(seat).or_default().insert(pair.subject.clone());
        }
        true
    }

    fn remove(&mut self, subject: &Name) {
        let Some(seat) = self.seats.remove(subject) else { return };
        let group = self.groups.entry(seat).or_default();
        group.remove(subject);
        if group.is_empty() {
            self.groups.remove(&seat);
        }
    }

    /// Each way in which some subject stands, with the first subject that does.
    pub fn groups(&self) -> impl Iterator<Item = (Seat, &Name)> {
        self.groups.iter().filter_map(|(seat, subjects)| Some((*seat, subjects.first()?)))
    }
}

impl Seat {
    /// `None` if the subject has no bearing on the rollout.
    fn of(facts: Facts, pair: &Pair, tally: &Tally) -> Option<Self> {
        if pair.is_guard() {
            return None;
        }
        let config = facts.configs.get(&pair.config)?;
        let rollout = config.rollout.as_ref()?;
        let subject = facts.cluster.subject(pair).map(AsRef::as_ref);
        let is_selected = subject.is_some_and(|subject| {
            config.revisions().any(|revision| facts.renders.selects(revision, subject, facts.cluster))
        });
        let problems = || tally.of_subject(&pair.subject).map(|(_, problem)| problem);
        let seat = Self {
            ring: rollout.ring_of(subject),
            is_selected,
            is_paused: config.revision.pause.covers(subject),
            has_held_steps: problems().any(|problem| problem.reason == Reason::Held),
            has_regression: problems().any(|problem| is_regression(problem, &rollout.stable)),
        };
        (seat.is_selected || seat.has_held_steps || seat.has_regression).then_some(seat)
    }
}

/// With no stable revision to compare with, every failure counts as new.
pub fn is_regression(problem: &Problem, stable: &Stable) -> bool {
    problem.is_failure && (problem.is_regression || matches!(stable, Stable::Unknown))
}
