//! The subjects of a running rollout, grouped by how they stand in it. The groups follow each change to a
//! subject, so finding out whether the rollout may go on takes no pass over the subjects.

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::core::fixtures::{Scene, config, config_key, in_shop, pair};

    const IN_CANARY: Seat =
        Seat { ring: 0, is_selected: true, is_paused: false, has_held_steps: false, has_regression: false };

    fn scene() -> Scene {
        let mut base = config("base", &[]);
        base["spec"]["rollout"] = json!({"label": "ring", "rings": ["canary"]});
        base["spec"]["pausedSelector"] = json!({"matchLabels": {"paused": "yes"}});
        Scene::new(&[base], json!({"tenant": "", "ring": "canary"}))
    }

    fn seats(census: &Census) -> Vec<Seat> {
        census.groups().map(|(seat, _)| seat).collect()
    }

    #[test]
    fn a_subject_moves_between_groups_with_its_labels() {
        let (mut scene, tally) = (scene(), Tally::default());
        let mut census = Census::take(scene.facts(), &config_key("base"), &tally);

        for (labels, has_moved, seat) in [
            (json!({"tenant": "", "ring": "canary", "colour": "red"}), false, Some(IN_CANARY)),
            (json!({"tenant": ""}), true, Some(Seat { ring: 1, ..IN_CANARY })),
            (
                json!({"tenant": "", "ring": "canary", "paused": "yes"}),
                true,
                Some(Seat { is_paused: true, ..IN_CANARY }),
            ),
            (json!({"ring": "canary"}), true, None),
        ] {
            scene.relabel_shop(labels);

            assert_eq!(census.update(scene.facts(), &pair("base", "shop"), &tally), has_moved);
            assert_eq!(seats(&census), Vec::from_iter(seat));
        }
    }

    #[test]
    fn a_subject_that_is_gone_counts_in_the_last_ring_while_it_has_a_problem() {
        let (scene, mut tally) = (scene(), Tally::default());
        let gone = pair("base", "bank");
        let place = (gone.subject.clone(), Some(in_shop("ConfigMap", "of-bank")));
        tally.set(&place, vec![Problem::warning(Reason::Held, "wait")]);

        let mut census = Census::take(scene.facts(), &config_key("base"), &tally);
        let held = Seat { ring: 1, is_selected: false, has_held_steps: true, ..IN_CANARY };
        assert_eq!(seats(&census), [IN_CANARY, held]);

        tally.set(&place, Vec::new());
        census.update(scene.facts(), &gone, &tally);
        assert_eq!(seats(&census), [IN_CANARY]);
    }
}
