//! The steps in flight, and what their outcomes say about their objects.

use std::collections::BTreeMap;

use serde_json::Value;

use super::index::Index;
use super::log::{self, LogEntry};
use super::record::{Convergence, LastStep, Live, Record};
use crate::core::messages::{Action, Outcome, Step, Write};
use crate::core::problem::{Problem, Reason};
use crate::drift::{Content, Digest, Fate, Marks, Written, is_managed};
use crate::key::{Kind, ObjectKey, resource_version};
use crate::refusal::Refusal;

#[derive(Default)]
pub struct InFlight {
    in_flight: BTreeMap<ObjectKey, SentStep>,
    /// The objects with which nothing is done until they have been read. For most, a write with these marks may have
    /// taken effect unseen. Without the read, its claim could go and leave an orphan behind.
    unconfirmed: BTreeMap<ObjectKey, Option<Marks>>,
}

struct SentStep {
    aim: Digest,
    purpose: Purpose,
    is_built_in: bool,
    /// The hold that lets the step change nothing but marks.
    held_by: Option<&'static str>,
    /// The digest of the owner's content, if the step writes any.
    content: Option<Digest>,
    /// The marks that the step writes, if they record a grant.
    granting: Option<Marks>,
    /// The object has changed since the step was sent.
    is_outdated: bool,
    /// The reply may be out of date, because a list of its kind has begun since, or a new read has been required.
    is_overtaken: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// To store the content of the claim that owns the object.
    Own,
    /// To set fields, or only marks, on an object that has to exist already.
    Amend,
    Release,
    Delete,
    Check,
}

impl Purpose {
    fn leaves_marks(self) -> bool {
        matches!(self, Self::Own | Self::Amend)
    }
}

/// How a step ended.
pub struct StepEnd {
    /// What the step was after.
    pub aim: Digest,
    pub held_by: Option<&'static str>,
    pub result: StepResult,
    pub entry: Option<LogEntry>,
}

pub enum StepResult {
    /// The object is as the step wanted, with no write or by its deletion.
    Done,
    Wrote(WriteCause),
    /// An unconfirmed object has been read.
    Checked,
    /// The step can do nothing until the object changes, which it may have done already.
    Waiting {
        problem: Problem,
        is_outdated: bool,
    },
    /// The object was deleted, and these finalizers keep it.
    Lingering(Vec<String>),
    Failed(Refusal),
}

pub enum WriteCause {
    /// Someone had changed the object, under this field manager if that is known.
    Repair(Option<String>),
    /// Its config was edited, or is being served for the first time.
    Sweep,
    /// Its subject or a lookup has changed.
    Input,
}

impl InFlight {
    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.in_flight.contains_key(key)
    }

    pub fn is_unconfirmed(&self, key: &ObjectKey) -> bool {
        self.unconfirmed.contains_key(key)
    }

    /// Marks with a grant that the object may bear, although its record does not show them.
    pub fn marks_on_their_way(&self, key: &ObjectKey) -> impl Iterator<Item = &Marks> + use<'_> {
        let in_flight = self.in_flight.get(key).and_then(|step| step.granting.as_ref());
        in_flight.into_iter().chain(self.unconfirmed.get(key).and_then(Option::as_ref))
    }

    /// Has the object read before it is believed to exist. The reply to a step that is already on its way does not
    /// count.
    pub fn require_read(&mut self, key: &ObjectKey) {
        self.unconfirmed.entry(key.clone()).or_default();
        if let Some(step) = self.in_flight.get_mut(key) {
            step.is_outdated = true;
            step.is_overtaken = true;
        }
    }

    pub fn forget_unconfirmed(&mut self, key: &ObjectKey) {
        self.unconfirmed.remove(key);
    }

    pub fn begin(&mut self, Step { key, action, endpoint, .. }: &Step, aim: Digest, record: &Record) {
        let purpose = match action {
            Action::Apply(apply) if apply.desired.base().is_some() => Purpose::Own,
            Action::Apply(apply) if apply.desired.owner.is_some() => Purpose::Amend,
            Action::Apply(_) => Purpose::Release,
            Action::Delete { .. } => Purpose::Delete,
            Action::Check => Purpose::Check,
        };
        let granting = match action {
            Action::Apply(apply) if apply.desired.has_grants() => apply.desired.marks(),
            _ => None,
        };
        // A digest is costly, and most writes are creations, before which nothing has matched.
        let has_a_match = record.claims.iter().any(|claim| claim.has_matched() || claim.fallback.is_some());
        let content = match action {
            Action::Apply(apply) if has_a_match => apply.desired.base().map(Content::digest),
            _ => None,
        };
        self.in_flight.insert(
            key.clone(),
            SentStep {
                aim,
                purpose,
                is_built_in: endpoint.is_built_in,
                held_by: action.held_by(),
                content,
                granting,
                is_outdated: false,
                is_overtaken: false,
            },
        );
    }

    pub fn outdate(&mut self, key: &ObjectKey) {
        if let Some(step) = self.in_flight.get_mut(key) {
            step.is_outdated = true;
        }
    }

    pub fn overtake(&mut self, kind: &Kind) {
        for (_, step) in self.in_flight.iter_mut().filter(|(key, _)| key.kind == *kind) {
            step.is_overtaken = true;
        }
    }

    /// Brings the object's record up to date with a step's outcome. It also says whether the object is now
    /// known to be stored as the step wanted.
    pub fn end(&mut self, index: &mut Index, key: &ObjectKey, outcome: Outcome) -> Option<(StepEnd, bool)> {
        let step = self.in_flight.remove(key)?;
        let is_stored = step.purpose.leaves_marks() && matches!(outcome, Outcome::Stored { .. });
        let entry = log::entry(key, index.get(key)?, step.aim, &outcome);
        let may_have_written = is_stored || matches!(outcome, Outcome::Failed { unsure: Some(_), .. });
        let result = self.take_outcome(index, key, &step, outcome)?;
        let record = index.get_mut(key)?;
        for claim in record.claims.iter_mut().filter(|_| may_have_written) {
            claim.note_write(step.content);
        }
        record.last_step = match result {
            StepResult::Done | StepResult::Wrote(_) => LastStep::Succeeded,
            StepResult::Checked => record.last_step,
            StepResult::Waiting { .. } => LastStep::AwaitsObject,
            StepResult::Lingering(_) | StepResult::Failed(_) => LastStep::Failed,
        };
        let is_as_wanted = is_stored && !step.is_overtaken && record.is_converged(step.aim);
        Some((StepEnd { aim: step.aim, held_by: step.held_by, result, entry }, is_as_wanted))
    }

    fn take_outcome(
        &mut self,
        index: &mut Index,
        key: &ObjectKey,
        step: &SentStep,
        outcome: Outcome,
    ) -> Option<StepResult> {
        let waiting = |problem| StepResult::Waiting { problem, is_outdated: step.is_outdated };
        Some(match outcome {
            Outcome::Stored { object, .. } if step.purpose == Purpose::Check => {
                self.confirm(index, key, step, Some(&object))
            }
            Outcome::Gone if step.purpose == Purpose::Check => self.confirm(index, key, step, None),
            Outcome::Stored { object, write } => {
                let cause = write.map(|write| write_cause(index, key, step, write));
                self.store(index, key, step, &object)?;
                cause.map_or(StepResult::Done, StepResult::Wrote)
            }
            Outcome::Gone | Outcome::Deleted => {
                index.set_live(key, None);
                index.get_mut(key)?.written = None;
                match step.purpose {
                    Purpose::Amend => {
                        waiting(Problem::warning(Reason::AwaitingTarget, "it will be patched once it exists"))
                    }
                    _ => StepResult::Done,
                }
            }
            Outcome::NotOurs => {
                // The object may have gone since the step read it.
                index.get_mut(key)?.is_foreign = !step.is_outdated;
                StepResult::Done
            }
            Outcome::Withheld(change) => waiting(Problem::held(step.held_by.unwrap_or("a preview"), &change)),
            Outcome::Lingering(finalizers) => StepResult::Lingering(finalizers),
            Outcome::Failed { refusal, unsure, .. } => {
                self.unconfirmed.extend(unsure.map(|marks| (key.clone(), Some(marks))));
                StepResult::Failed(refusal)
            }
        })
    }

    fn store(&mut self, index: &mut Index, key: &ObjectKey, step: &SentStep, object: &Value) -> Option<()> {
        let record = index.get_mut(key)?;
        let live = Live::of(key, step.is_built_in, object);
        record.written = Written::read(key, object);
        record.convergence = Some(Convergence { desired: step.aim, stored: live.view });
        if record.written.as_ref().is_some_and(|written| written.marks.fate != Fate::Unpatch) {
            record.is_foreign = false;
        }
        if !step.is_overtaken {
            take_reply(index, key, object, step.purpose.leaves_marks().then_some(live));
        } else if let Some(written) = &record.written {
            self.unconfirmed.insert(key.clone(), Some(written.marks.clone()));
        }
        Some(())
    }

    fn confirm(
        &mut self,
        index: &mut Index,
        key: &ObjectKey,
        step: &SentStep,
        object: Option<&Value>,
    ) -> StepResult {
        let found = object.filter(|object| is_managed(object));
        let seems_to_exist = index.get(key).is_some_and(|record| record.live.is_some());
        let may_have_come_since = step.is_outdated && seems_to_exist && found.is_none();
        // A reply that may be older than what the watch shows settles nothing, so the object is read once more.
        if step.is_overtaken || may_have_come_since {
            return StepResult::Checked;
        }
        let sent = self.unconfirmed.remove(key).flatten();
        let Some(object) = found else {
            index.set_live(key, None);
            return StepResult::Checked;
        };
        take_reply(index, key, object, Some(Live::of(key, step.is_built_in, object)));
        let written = Written::read(key, object).filter(|written| Some(&written.marks) == sent.as_ref());
        if let (Some(written), Some(record)) = (written, index.get_mut(key)) {
            record.written = Some(written);
        }
        StepResult::Checked
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty() && self.unconfirmed.is_empty()
    }
}

fn write_cause(index: &Index, key: &ObjectKey, step: &SentStep, write: Write) -> WriteCause {
    match index.get(key) {
        Some(record) if record.has_converged_on(step.aim) => {
            WriteCause::Repair(write.rival.map(|rival| rival.name))
        }
        Some(record) if record.is_swept => WriteCause::Sweep,
        _ => WriteCause::Input,
    }
}

/// Believes a reply, unless the watch has brought something newer already.
fn take_reply(index: &mut Index, key: &ObjectKey, object: &Value, live: Option<Live>) {
    let Some(record) = index.get_mut(key) else { return };
    let version = resource_version(object);
    if version >= record.version {
        record.version = version;
        index.set_live(key, live);
    }
}
