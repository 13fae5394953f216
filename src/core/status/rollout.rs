//! What a config's `status.rollout` should say next. Writing that is what moves a rollout on.

use super::summary::fatal_problems;
use super::tally::Tally;
use super::{Outlook, finding};
use crate::api::RolloutStatus;
use crate::core::configs::{Config, Pause, Rollout, Stable};
use crate::core::messages::RolloutFreedom;
use crate::core::plan::Facts;
use crate::core::problem::Reason;
use crate::core::time::{SECOND, Time, timestamp};
use crate::key::{ConfigKey, Name};

/// What a rollout waits for.
#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    Done,
    Settling,
    Held,
    Soaking {
        until: Time,
    },
    /// It has got as far as `upTo` allows.
    AtLimit,
    Halted(String),
}

pub struct Progress<'a> {
    pub facts: Facts<'a>,
    pub key: &'a ConfigKey,
    pub config: &'a Config,
    pub rollout: &'a Rollout,
    pub tally: &'a Tally,
    pub outlook: Outlook<'a>,
    pub freedom: RolloutFreedom,
}

impl Progress<'_> {
    pub fn next(&self) -> (RolloutStatus, Phase) {
        if !self.rollout.is_running() {
            return self.finish();
        }
        let status = self.standing_still();
        if let Some(fatal) = fatal_problems(self.facts, self.key).first() {
            return interrupt(status, Phase::Halted(fatal.finding(None, None).message));
        }
        match self.rollout.reached {
            _ if self.config.is_deleting() => (status, Phase::Held),
            None => self.start(status),
            Some(ring) => self.go_on(status, ring),
        }
    }

    /// The stored status, unless another edit has come. That one starts the soak again.
    fn standing_still(&self) -> RolloutStatus {
        let stable = self.config.last_good.as_ref().map(|fields| fields.to_json());
        let Some(ring) = self.rollout.reached else {
            return RolloutStatus { stable, ..RolloutStatus::default() };
        };
        match &self.config.stored_status.rollout {
            Some(stored) if stored.revision == Some(self.config.fields.id()) => stored.clone(),
            _ => self.reaching(ring, stable),
        }
    }

    fn reaching(&self, ring: usize, stable: Option<serde_json::Value>) -> RolloutStatus {
        RolloutStatus {
            stable,
            ring: Some(self.rollout.ring_name(ring).into()),
            revision: Some(self.config.fields.id()),
            since: Some(timestamp(self.facts.now)),
            soaking: false,
        }
    }

    fn finish(&self) -> (RolloutStatus, Phase) {
        (
            RolloutStatus { stable: Some(self.config.fields.to_json()), ..RolloutStatus::default() },
            Phase::Done,
        )
    }

    fn start(&self, status: RolloutStatus) -> (RolloutStatus, Phase) {
        let has_no_stable = matches!(self.rollout.stable, Stable::Unknown);
        if self.freedom == RolloutFreedom::None || (has_no_stable && !self.outlook.is_settled) {
            return (status, Phase::Settling);
        }
        let changes_nothing = self.tally.held_count() == 0 && self.tally.failing_subjects().len() == 0;
        if has_no_stable && changes_nothing { self.finish() } else { self.advance(status, 0) }
    }

    fn go_on(&self, mut status: RolloutStatus, ring: usize) -> (RolloutStatus, Phase) {
        if !self.outlook.is_settled || self.freedom != RolloutFreedom::Full {
            return (status, Phase::Settling);
        }
        if let Some(failure) = self.first_regression() {
            return interrupt(status, Phase::Halted(failure));
        }
        if self.has_held_steps() || self.is_paused_up_to(ring) {
            return interrupt(status, Phase::Held);
        }
        if ring == self.rollout.last_ring() {
            return self.finish();
        }
        if self.rollout.soak > 0 && !status.soaking {
            status.soaking = true;
            // A stored time has whole seconds, and no soak may be cut short by that.
            status.since = Some(timestamp(self.facts.now + SECOND));
        }
        let until = status.since.map_or(0, |since| since.as_millisecond().saturating_add(self.rollout.soak));
        if self.rollout.up_to.is_some_and(|up_to| ring >= up_to) {
            (status, Phase::AtLimit)
        } else if self.rollout.soak > 0 && self.facts.now < until {
            (status, Phase::Soaking { until })
        } else {
            self.advance(status, ring + 1)
        }
    }

    /// Reaches the first ring from `first` on that has a subject, but none past `upTo`.
    fn advance(&self, status: RolloutStatus, first: usize) -> (RolloutStatus, Phase) {
        let has_subjects = self.named_rings_with_subjects();
        if !has_subjects.contains(&true) {
            let cause = format!(
                "no selected subject is in any of the rings, so the label {} may be misspelt",
                self.rollout.label
            );
            return (status, Phase::Halted(cause));
        }
        let limit = self.rollout.up_to.unwrap_or(self.rollout.last_ring());
        let ring = (first..limit).find(|ring| has_subjects[*ring]).unwrap_or(limit);
        (self.reaching(ring, status.stable), Phase::Settling)
    }

    fn named_rings_with_subjects(&self) -> Vec<bool> {
        let mut has_subjects = vec![false; self.rollout.rings.len()];
        for (ring, is_paused) in self.selected_subjects() {
            if let Some(has_subject) = has_subjects.get_mut(ring) {
                *has_subject |= !is_paused;
            }
        }
        has_subjects
    }

    /// Whoever pauses all that a rollout has reached means to stop it, and a paused subject shows no failure.
    fn is_paused_up_to(&self, last: usize) -> bool {
        if matches!(self.config.revision.pause, Pause::Nobody) {
            return false;
        }
        let mut reached = self.selected_subjects().filter(|(ring, _)| *ring <= last).peekable();
        reached.peek().is_some() && reached.all(|(_, is_paused)| is_paused)
    }

    /// The ring of each subject that either revision selects, and whether the subject is paused.
    fn selected_subjects(&self) -> impl Iterator<Item = (usize, bool)> {
        let Facts { cluster, renders, .. } = self.facts;
        let subjects = cluster.subjects(self.key.kind).values();
        subjects
            .filter(move |subject| {
                self.config.revisions().any(|revision| renders.selects(revision, subject, cluster))
            })
            .map(|subject| {
                (self.rollout.ring_of(Some(subject)), self.config.revision.pause.covers(Some(subject)))
            })
    }

    fn has_reached(&self, subject: &Name) -> bool {
        let pair = self.key.with(subject);
        !pair.is_guard() && self.config.has_reached(self.facts.cluster.subject(&pair).map(AsRef::as_ref))
    }

    /// With no stable revision to compare with, every failure counts as new.
    fn first_regression(&self) -> Option<String> {
        let has_no_stable = matches!(self.rollout.stable, Stable::Unknown);
        let mut failures = self.tally.failures();
        let ((subject, object), problem) = failures.find(|((subject, _), problem)| {
            (problem.is_regression || has_no_stable) && self.has_reached(subject)
        })?;
        Some(finding(self.facts, &self.key.with(subject), object.as_ref(), problem).message)
    }

    fn has_held_steps(&self) -> bool {
        let mut held = self.tally.warnings().filter(|(_, problem)| problem.reason == Reason::Held);
        self.outlook.hold.is_some() || held.any(|((subject, _), _)| self.has_reached(subject))
    }
}

/// The soak starts again once whatever has interrupted it has cleared.
fn interrupt(status: RolloutStatus, phase: Phase) -> (RolloutStatus, Phase) {
    (RolloutStatus { soaking: false, ..status }, phase)
}
