//! All that is kept for one object. It holds digests, and never a body.

use serde_json::Value;
use smallvec::SmallVec;

use super::{Claim, Verdict};
use crate::core::renders::Doubt;
use crate::drift::{Digest, Origin, Written, digest, is_left_to_us, view};
use crate::key::{Kind, OPAQUE_VERSION, ObjectKey, Pair, is_terminating, text};
use crate::quantity::amount_of;

#[derive(Default)]
pub struct Record {
    /// Strongest first, so the claims of one pair are neighbours.
    pub claims: SmallVec<[Claim; 1]>,
    /// The object, if it exists and bears our label.
    pub live: Option<Live>,
    /// The newest resourceVersion seen, a deletion's too. It is 0 while a list has yet to bring the object.
    pub version: u64,
    pub written: Option<Written>,
    pub convergence: Option<Convergence>,
    pub progress: Progress,
    pub last_step: LastStep,
    /// When it was last planned, it was as its strongest claims want.
    pub was_in_place: bool,
    /// A config's sweep has asked for the next plan, so a write that follows is no sign of a fight.
    pub is_swept: bool,
    /// A step has found someone else's object of this name, and has left it alone.
    pub is_foreign: bool,
    /// The approval of a takeover covers this object's next step.
    pub may_replace_found: bool,
}

#[derive(Clone, PartialEq)]
pub struct Live {
    pub uid: Uid,
    pub view: Digest,
    pub is_terminating: bool,
    /// It is a retained Namespace, which other configs may have patched since.
    pub is_left_to_us: bool,
    /// It is a quota whose status has yet to follow its limits. Admission reads only the status.
    pub is_unenforced: bool,
}

/// An object's uid. Those of the API server are UUIDs, which are kept in place to save an allocation for each object.
#[derive(Clone, PartialEq)]
pub enum Uid {
    Uuid(uuid::Uuid),
    Other(Box<Box<str>>),
}

/// The last desired view, and the view that the server and its webhooks made of it.
#[derive(Clone, Copy, PartialEq)]
pub struct Convergence {
    pub desired: Digest,
    pub stored: Digest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Progress {
    /// Nothing has changed since the object was last planned.
    #[default]
    Planned,
    Pending,
    /// A step has stored what the claims want, and nothing has changed since it was planned.
    JustStored,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LastStep {
    #[default]
    Succeeded,
    Failed,
    /// It found the object missing or not to be touched, so any news of an object without our label matters.
    AwaitsObject,
}

impl Uid {
    fn parse(text: &str) -> Self {
        match uuid::Uuid::try_parse(text) {
            Ok(uuid) if uuid.to_string() == text => Self::Uuid(uuid),
            _ => Self::Other(Box::new(text.into())),
        }
    }

    pub fn to_text(&self) -> String {
        match self {
            Self::Uuid(uuid) => uuid.to_string(),
            Self::Other(text) => text.to_string(),
        }
    }
}

impl Live {
    pub fn of(key: &ObjectKey, is_built_in: bool, object: &Value) -> Self {
        Self {
            uid: Uid::parse(text(object, "/metadata/uid")),
            view: view(&key.kind, is_built_in, object),
            is_terminating: is_terminating(object),
            is_left_to_us: is_left_to_us(key, object),
            is_unenforced: key.kind.as_str() == Kind::QUOTA
                && limits(&object["status"]).ne(limits(&object["spec"])),
        }
    }

    /// What planning reads. The quota controller follows every write of a quota, and that needs no plan.
    pub fn for_planning(&self) -> Self {
        Self { is_unenforced: false, ..self.clone() }
    }

    pub fn uid_digest(&self) -> Digest {
        digest(self.uid.to_text())
    }
}

/// The quota controller leaves the status alone if a limit is only spelt differently.
fn limits(spec_or_status: &Value) -> impl Iterator<Item = (&String, Option<i128>)> {
    let hard = spec_or_status["hard"].as_object().into_iter().flatten();
    hard.map(|(resource, limit)| (resource, amount_of(limit).map(|amount| amount.nanos())))
}

impl Record {
    /// The marks that we wrote, if the object that bore them is still there.
    pub fn ours(&self) -> Option<&Written> {
        let (written, live) = (self.written.as_ref()?, self.live.as_ref()?);
        (written.uid == live.uid_digest()).then_some(written)
    }

    /// Whether the object bears marks that name the claim.
    pub fn is_marked_for(&self, claim: &Claim) -> bool {
        self.ours().is_some_and(|written| written.marks.name(&claim.pair, claim.mode))
    }

    /// Whether the claim's own template may be among those in doubt. After a start, only the marks tell which that is.
    pub fn is_in(&self, doubt: &Doubt, claim: &Claim) -> bool {
        if let Some(source) = &claim.source {
            return doubt.covers(&source.inputs, claim.template as usize);
        }
        let written = self.written.as_ref().filter(|written| written.marks.owner == claim.pair);
        doubt.covers_name(written.and_then(|written| written.marks.template()))
    }

    pub fn awaits_quota_controller(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.is_unenforced)
    }

    pub fn owning_claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| !claim.is_patch())
    }

    pub fn wanted_claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.is_wanted())
    }

    pub fn claims_of<'a>(&'a self, pair: &'a Pair) -> impl Iterator<Item = &'a Claim> {
        self.claims.iter().filter(move |claim| claim.pair == *pair)
    }

    /// Notes that the object itself changes, which concerns every claim on it.
    pub fn reopen_verdicts(&mut self) {
        for claim in &mut self.claims {
            claim.awaits_verdict = true;
        }
    }

    /// Notes which claims the object matches, by their new verdicts. What others have changed while a claim left the
    /// object to them is not to be undone, so that claim's match ends.
    pub fn note_matches(&mut self, verdicts: &[Option<Verdict>], left_to_others: &[usize]) {
        for (claim, verdict) in self.claims.iter_mut().zip(verdicts) {
            if claim.is_wanted() && verdict.is_some_and(Verdict::is_in_place) {
                claim.note_match();
            }
        }
        if self.has_drifted() {
            left_to_others.iter().for_each(|position| self.claims[*position].end_match());
        }
    }

    /// Whether its last step has failed, every claim says so, and no claim has changed since.
    pub fn has_reported_failure(&self) -> bool {
        self.last_step == LastStep::Failed && self.claims.iter().all(|claim| claim.verdict == Verdict::Stuck)
    }

    /// Whether the object has this view, or what the server makes of it.
    pub fn is_converged(&self, desired: Digest) -> bool {
        let Some(live) = &self.live else { return false };
        live.view == desired || self.convergence == Some(Convergence { desired, stored: live.view })
    }

    /// Whether the object has gone or changed since it last met an aim, or has never met one.
    fn has_drifted(&self) -> bool {
        self.convergence.is_none_or(|convergence| !self.is_converged(convergence.desired))
    }

    /// Whether the object has met this aim before, so that a write for it is a repair.
    pub fn has_converged_on(&self, aim: Digest) -> bool {
        self.convergence.is_some_and(|convergence| convergence.desired == aim)
    }

    /// The object's uid and resourceVersion, if it is just what our last step wanted, and has not changed since.
    pub fn untouched_version(&self) -> Option<(String, u64)> {
        let (written, live, convergence) = (self.ours()?, self.live.as_ref()?, self.convergence?);
        // The desired digest always says `origin: Made`, so it never equals that of an adopted object.
        let was_stored_as_sent =
            convergence.stored == convergence.desired || written.marks.origin(Origin::Made) == Origin::Found;
        let is_untouched =
            live.view == convergence.stored && !live.is_terminating && self.last_step == LastStep::Succeeded;
        (was_stored_as_sent && is_untouched).then_some((live.uid.to_text(), self.resource_version()?))
    }

    /// The resourceVersion, if it can serve as a precondition.
    pub fn resource_version(&self) -> Option<u64> {
        (self.version > OPAQUE_VERSION).then_some(self.version)
    }
}
