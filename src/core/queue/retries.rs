//! Backing off after a step that did not get what it was after.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::containers::Timers;
use crate::core::messages::Action;
use crate::core::objects::{StepEnd, StepResult};
use crate::core::plan::{Plan, Proposal, Rest};
use crate::core::problem::{Problem, Reason};
use crate::core::time::{Delay, SECOND, Time};
use crate::drift::Digest;
use crate::key::ObjectKey;
use crate::refusal::Refusal;

const AFTER_TRANSIENT_REFUSAL: Delay = Delay { first: 200, longest: 15 * SECOND };
const AFTER_FINAL_REFUSAL: Delay = Delay { first: SECOND, longest: 60 * SECOND };
const WHILE_FINALIZERS_STAY: Delay = Delay { first: 2 * SECOND, longest: 300 * SECOND };
/// Each retry that fails again delays the next one by this much, whatever its object.
const FAILED_RETRY_COST: Time = 50;

#[derive(Default)]
pub struct Retries {
    setbacks: BTreeMap<ObjectKey, Setback>,
    timers: Timers<ObjectKey>,
    /// Objects whose failure is reported and whose timer has run out, those with the fewest failures first.
    /// Such a failure is unlikely to pass, so these yield to all other work.
    overdue: BTreeSet<(u32, ObjectKey)>,
    overdue_resume: Time,
}

struct Setback {
    /// What the step was after, and the hold that it was under.
    step: (Digest, Option<&'static str>),
    /// `None` while the failure is too young to report.
    problem: Option<Problem>,
    failures: u32,
    /// Whether the timer has run out or the object has changed, so that the same step may be sent again.
    may_retry: bool,
}

impl Retries {
    pub fn len(&self) -> usize {
        self.overdue.len()
    }

    pub fn wake_at(&self) -> [Option<Time>; 2] {
        [self.timers.next(), (!self.overdue.is_empty()).then_some(self.overdue_resume)]
    }

    /// What stands in for a step that has just been tried. `None` if it may be sent.
    pub fn back_off(&self, key: &ObjectKey, proposal: &Proposal) -> Option<Plan> {
        let setback = self.setbacks.get(key)?;
        let is_same_step = setback.step == (proposal.aim, proposal.action.held_by())
            || matches!(proposal.action, Action::Check);
        if setback.may_retry || !is_same_step {
            return None;
        }
        let Some(problem) = setback.problem.clone() else { return Some(Plan::WaitForTurn) };
        Some(Plan::Rest(Rest {
            problem: Some(problem),
            unaffected: proposal.unaffected.clone(),
            ..Rest::default()
        }))
    }

    pub fn allow_retry(&mut self, key: &ObjectKey) {
        if let Some(setback) = self.setbacks.get_mut(key) {
            setback.may_retry = true;
        }
    }

    pub fn set_timer(&mut self, key: &ObjectKey, at: Time) {
        self.timers.set(key, at);
    }

    /// Ends the wait, since another step is due. If that step is parked and then withdrawn, no timer is left to
    /// release the failed one, so it is released now.
    pub fn end_wait(&mut self, key: &ObjectKey) {
        self.timers.cancel(key);
        self.allow_retry(key);
    }

    pub fn forget(&mut self, key: &ObjectKey) {
        self.setbacks.remove(key);
        self.timers.cancel(key);
    }

    pub fn record(&mut self, now: Time, key: &ObjectKey, end: &StepEnd) {
        let earlier_failures = self.setbacks.get(key).map_or(0, |setback| setback.failures);
        let (problem, delay) = match &end.result {
            StepResult::Done | StepResult::Wrote(_) => return self.forget(key),
            StepResult::Checked => return self.allow_retry(key),
            StepResult::Waiting { problem, is_outdated } => {
                let setback = Setback {
                    step: (end.aim, end.held_by),
                    problem: Some(problem.clone()),
                    failures: 0,
                    may_retry: *is_outdated,
                };
                self.setbacks.insert(key.clone(), setback);
                return;
            }
            StepResult::Lingering(finalizers) => after_lingering(finalizers, earlier_failures),
            StepResult::Failed(refusal) => after_refusal(refusal, earlier_failures),
        };
        if earlier_failures > 0 && problem.is_some() {
            self.overdue_resume = self.overdue_resume.clamp(now, now + SECOND) + FAILED_RETRY_COST;
        }
        self.timers.set(key, now + delay);
        self.setbacks.insert(
            key.clone(),
            Setback {
                step: (end.aim, end.held_by),
                problem,
                failures: earlier_failures + 1,
                may_retry: false,
            },
        );
    }

    /// An object whose timer has run out, and whose failure has not been reported.
    pub fn next_due(&mut self, now: Time) -> Option<ObjectKey> {
        loop {
            let key = self.timers.pop(now)?;
            match self.setbacks.get(&key) {
                Some(setback) if setback.problem.is_some() => self.overdue.insert((setback.failures, key)),
                _ => return Some(key),
            };
        }
    }

    pub fn next_overdue(&mut self, now: Time, has_room: impl Fn(&ObjectKey) -> bool) -> Option<ObjectKey> {
        let (_, first) = self.overdue.first()?;
        if now < self.overdue_resume || !has_room(first) {
            return None;
        }
        self.overdue.pop_first().map(|(_, key)| key)
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.setbacks.is_empty() && self.timers.next().is_none() && self.overdue.is_empty()
    }
}

fn after_lingering(finalizers: &[String], earlier_failures: u32) -> (Option<Problem>, Time) {
    let message = format!("it outlives its deletion, with the finalizers [{}]", finalizers.join(", "));
    // Most objects that linger are gone a moment later.
    let problem = (earlier_failures > 0).then(|| Problem::failure(Reason::DeletionBlocked, message));
    (problem, WHILE_FINALIZERS_STAY.after(earlier_failures))
}

fn after_refusal(refusal: &Refusal, earlier_failures: u32) -> (Option<Problem>, Time) {
    let delay = if refusal.is_transient() { AFTER_TRANSIENT_REFUSAL } else { AFTER_FINAL_REFUSAL };
    let problem = refusal
        .is_worth_reporting(earlier_failures)
        .then(|| Problem::failure(Reason::WriteFailed, &refusal.message));
    (problem, delay.after_refusal(earlier_failures, refusal))
}
