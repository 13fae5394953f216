//! One object with all that is known, and what each of its claims amounts to.

use super::Facts;
use crate::api::IfExists;
use crate::core::objects::{Claim, ClaimState, Record};
use crate::drift::{Desired, Fate, Origin};
use crate::key::ObjectKey;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub facts: Facts<'a>,
    pub key: &'a ObjectKey,
    pub record: &'a Record,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Wanted,
    /// The claim has no content, and its template may still want the object. Doubt deletes nothing.
    InDoubt,
    /// The claim is known to have been dropped.
    Departing,
}

impl Case<'_> {
    pub fn is_built_in(self) -> bool {
        self.facts.cluster.catalog().is_built_in(&self.key.kind)
    }

    /// The object as it was last written, before any claim has had its say.
    pub fn undecided(self) -> Desired {
        Desired::new(self.key.clone(), self.is_built_in(), self.record.written.clone())
    }

    pub fn intent(self, claim: &Claim) -> Intent {
        if claim.is_wanted() {
            Intent::Wanted
        } else if self.is_in_doubt(claim) {
            Intent::InDoubt
        } else {
            Intent::Departing
        }
    }

    /// Any failing template keeps a dropped object, since it might render the replacement. A binding grants access,
    /// so only a failure of the binding's own template keeps it.
    fn is_in_doubt(self, claim: &Claim) -> bool {
        let Some(doubt) = self.facts.doubt(&claim.pair) else { return false };
        if !self.key.kind.is_binding() || claim.is_patch() {
            return true;
        }
        if let Some(source) = &claim.source {
            return doubt.covers(source, claim.template as usize);
        }
        let marks = self
            .record
            .written
            .as_ref()
            .map(|written| &written.marks)
            .filter(|marks| marks.owner.pair == claim.pair);
        doubt.covers_name(marks.and_then(|marks| marks.provenance.as_ref()?.template.as_ref()))
    }

    /// Whether the claim leaves its object, or its fields, behind when it goes.
    pub fn retains(self, claim: &Claim) -> bool {
        self.retains_if(claim, self.origin(claim))
    }

    /// Whether the object was only found, and is not the claim's to delete.
    pub fn is_someone_elses(self, claim: &Claim) -> bool {
        self.origin(claim) == Origin::Found && !claim.policy.is_disposable
    }

    fn origin(self, claim: &Claim) -> Origin {
        self.record.ours().map_or(Origin::Made, |written| written.marks.origin(claim.policy.assumed_origin()))
    }

    pub fn retains_if(self, claim: &Claim, origin: Origin) -> bool {
        claim.policy.retains(origin) || self.facts.retains_everything(&claim.pair)
    }

    /// Whether someone else's object is in the way, and the claim says to leave that alone.
    pub fn stands_back(self, claim: &Claim) -> bool {
        let is_only_patched =
            self.record.ours().is_some_and(|written| written.marks.owner.fate == Fate::Unpatch)
                && !self.record.live.as_ref().is_some_and(|live| live.is_left_to_us);
        claim.policy.if_exists == IfExists::Leave && (self.record.is_foreign || is_only_patched)
    }

    /// Whether the object would be new in a namespace that the claim's pair renders and leaves alone. Until that
    /// namespace has been made or adopted, it may be someone else's.
    pub fn would_intrude(self, claim: &Claim) -> bool {
        if self.key.namespace.is_empty() || self.record.ours().is_some() {
            return false;
        }
        let Some(namespace) = self.facts.objects.get(&self.key.namespace_key()) else { return false };
        let leaves_it = |claim: &Claim| claim.is_wanted() && claim.policy.if_exists == IfExists::Leave;
        let is_ours = namespace.ours().is_some_and(|written| written.marks.owner.fate != Fate::Unpatch);
        !is_ours && namespace.claims_of(&claim.pair).any(leaves_it)
    }

    /// While a binding's template fails, deleting the binding is the only way to end the access that it grants.
    /// An object that a working template has dropped waits only for its successor, and is not made again either.
    pub fn may_not_create(self, claim: &Claim) -> bool {
        claim.state == ClaimState::Remembered
            && (self.key.kind.is_binding() || self.is_dropped_on_purpose(claim))
    }

    fn is_dropped_on_purpose(self, claim: &Claim) -> bool {
        let (Some(doubt), Some(source)) = (self.facts.doubt(&claim.pair), &claim.source) else {
            return false;
        };
        doubt.is_about_other_templates(source, claim.template as usize)
    }

    /// Whether the claim has content, and an object that it may give it to.
    pub fn contends(self, claim: &Claim) -> bool {
        let is_revoked = self.may_not_create(claim) && self.record.written.is_none();
        claim.is_wanted() && !self.stands_back(claim) && !self.would_intrude(claim) && !is_revoked
    }
}
