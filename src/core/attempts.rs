//! What has been tried for each object, and the two kinds of backing off: after a failure, and when
//! an object will not stay as it was written.

use super::plan::{Rest, Verdict};
use super::queue::Timers;
use super::schedule::Wait;
use super::{Action, Core, Problem, Reason, Refusal, SECOND, Time, backoff, retry_delay};
use crate::drift::{Digest, Marks};
use crate::key::{Kind, ObjectKey};
use std::collections::BTreeMap;

/// The heat up to which an object is written without delay. A repair adds 2 and a change 1.
const FREE_HEAT: u32 = 16;

#[derive(Default)]
pub struct Attempts {
    pub flights: BTreeMap<ObjectKey, Flight>,
    pub setbacks: BTreeMap<ObjectKey, Setback>,
    /// A fight outlives its record, since the object may be dropped and claimed by turns.
    fights: BTreeMap<ObjectKey, Fight>,
    pub fights_end: Timers<ObjectKey>,
}

pub struct Flight {
    pub aim: Digest,
    pub purpose: Purpose,
    /// An object that does not bear our label has changed since the step was sent.
    pub is_outdated: bool,
    /// Its kind has been listed since, so the reply may be older than what the record knows.
    pub is_overtaken: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Keep,
    Release,
    Delete,
    Check,
}

/// A step that did not get what it was after.
pub struct Setback {
    pub aim: Digest,
    /// `None` while the failure is too young to report.
    pub problem: Option<Problem>,
    pub failures: u32,
    /// The same step is not sent again until its timer runs out or the object changes.
    pub stands: bool,
    pub unsure: Option<Marks>,
}

/// Writes to one object in quick succession.
#[derive(Default)]
struct Fight {
    heat: u32,
    delays: u32,
    next_write: Time,
    cause: String,
}

impl Attempts {
    pub fn is_in_flight(&self, key: &ObjectKey) -> bool {
        self.flights.contains_key(key)
    }

    pub fn is_unsure(&self, key: &ObjectKey) -> bool {
        self.setbacks.get(key).is_some_and(|setback| setback.unsure.is_some())
    }

    pub fn is_reported(&self, key: &ObjectKey) -> bool {
        self.setbacks.get(key).is_some_and(|setback| setback.problem.is_some())
    }

    pub fn failures(&self, key: &ObjectKey) -> u32 {
        self.setbacks.get(key).map_or(0, |setback| setback.failures)
    }

    /// Whether a step has found, or may be finding, the object missing or not to be touched.
    pub fn awaits_object(&self, key: &ObjectKey) -> bool {
        self.is_in_flight(key) || self.setbacks.get(key).is_some_and(|setback| setback.failures == 0)
    }

    pub fn try_again(&mut self, key: &ObjectKey) {
        self.setbacks.entry(key.clone()).and_modify(|setback| setback.stands = false);
        self.flights.entry(key.clone()).and_modify(|flight| flight.is_outdated = true);
    }

    pub fn overtake(&mut self, kind: &Kind) {
        self.flights
            .iter_mut()
            .filter(|(key, _)| key.kind == *kind)
            .for_each(|(_, flight)| flight.is_overtaken = true);
    }

    pub fn forget(&mut self, key: &ObjectKey) {
        self.setbacks.remove(key);
    }

    /// Forgets a fight that has died down, and returns its object if it was reported.
    pub fn end_fights(&mut self, now: Time) -> Option<ObjectKey> {
        let mut ended = std::iter::from_fn(|| self.fights_end.pop(now));
        ended.find(|key| self.fights.remove(key).is_some_and(|fight| fight.heat > FREE_HEAT))
    }
}

impl Fight {
    fn problem(&self) -> Option<Problem> {
        (self.heat > FREE_HEAT)
            .then(|| Problem::failure(Reason::Contested, format!("{}, so writes are slowed", self.cause)))
    }
}

impl Core {
    /// Holds back a step that has just been tried.
    pub(super) fn pace(&mut self, key: &ObjectKey, verdict: Verdict) -> Verdict {
        let (setback, fight) = (self.attempts.setbacks.get(key), self.attempts.fights.get(key));
        match verdict {
            Verdict::Send(ref action, aim) => {
                let is_check = matches!(action, Action::Check);
                if let Some(setback) =
                    setback.filter(|setback| setback.stands && (setback.aim == aim || is_check))
                {
                    return self.set_back(key, setback.problem.clone());
                }
                let Some(fight) =
                    fight.filter(|fight| fight.next_write > self.now && matches!(action, Action::Apply(_)))
                else {
                    return verdict;
                };
                self.schedule.timers.set(key, fight.next_write);
                Verdict::Rest(Rest { problem: fight.problem(), ..Rest::default() })
            }
            Verdict::Rest(mut rest) if rest.is_in_place => {
                rest.problem = fight.and_then(Fight::problem);
                self.attempts.setbacks.remove(key);
                Verdict::Rest(rest)
            }
            other => other,
        }
    }

    fn set_back(&mut self, key: &ObjectKey, problem: Option<Problem>) -> Verdict {
        // Only its timer ends this wait.
        let Some(problem) = problem else { return Verdict::Wait(Wait::Retry) };
        // Someone else's finalizer must not keep a deleted config, so the Event has the last word.
        let holder = self.index.get(key).and_then(|record| record.holder()).map(|holder| holder.pair.clone());
        match holder
            .filter(|holder| problem.reason == Reason::DeletionBlocked && self.is_deleting(&holder.config))
        {
            Some(holder) => {
                self.announce(&holder.config, Some(&holder.subject), Some(key), &problem);
                Verdict::Rest(Rest::in_place(false))
            }
            None => Verdict::problem(problem),
        }
    }

    pub(super) fn heat(&mut self, key: &ObjectKey, is_repair: bool, rival: Option<String>) {
        let fight = self.attempts.fights.entry(key.clone()).or_default();
        fight.heat = fight.heat.saturating_add(if is_repair { 2 } else { 1 });

        fight.cause = match rival {
            _ if !is_repair => {
                "what is rendered for it keeps changing, as if a template read its own output".into()
            }
            Some(rival) => format!("the field manager {rival:?} keeps changing it"),
            None => "someone keeps changing or deleting it".into(),
        };
        if fight.heat > FREE_HEAT {
            fight.next_write = self.now + backoff(250, fight.delays, 30 * SECOND);
            fight.delays += 1;
        }
        let end = fight.next_write.max(self.now) + if is_repair { 10 * SECOND } else { 2 * SECOND };
        self.attempts.fights_end.cancel(key);
        self.attempts.fights_end.set(key, end);
    }

    pub(super) fn lingering(
        &mut self,
        key: &ObjectKey,
        flight: &Flight,
        finalizers: &[String],
        failures: u32,
    ) -> Setback {
        self.schedule.timers.set(key, self.now + backoff(2 * SECOND, failures, 300 * SECOND));
        let message = format!("it outlives its deletion, with the finalizers [{}]", finalizers.join(", "));
        // Most objects that linger are gone a moment later.
        let problem = (failures > 0).then(|| Problem::failure(Reason::DeletionBlocked, message));
        Setback { aim: flight.aim, problem, failures: failures + 1, stands: true, unsure: None }
    }

    pub(super) fn failed(
        &mut self,
        key: &ObjectKey,
        flight: &Flight,
        refusal: &Refusal,
        failures: u32,
    ) -> Setback {
        let is_quiet = !refusal.is_worth_reporting(failures);
        let delay = if refusal.is_transient() {
            backoff(200, failures, 15 * SECOND)
        } else {
            backoff(SECOND, failures, 60 * SECOND)
        };
        self.schedule.timers.set(key, self.now + retry_delay(delay, refusal));
        if failures > 0 && !is_quiet {
            self.schedule.retry_failed(self.now);
        }
        let problem = (!is_quiet).then(|| Problem::failure(Reason::WriteFailed, &refusal.message));
        Setback { aim: flight.aim, problem, failures: failures + 1, stands: true, unsure: None }
    }
}
