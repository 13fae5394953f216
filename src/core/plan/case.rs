//! One object with all that is known of it, and the stance of each of its claims.

use super::{Act, Facts, May, Stance};
use crate::api::IfExists;
use crate::core::objects::{Claim, ClaimState, Record};
use crate::core::time::Time;
use crate::drift::{Desired, Fate, Origin};
use crate::key::{ConfigKey, ObjectKey, Pair};

pub struct Case<'a> {
    pub facts: Facts<'a>,
    pub key: &'a ObjectKey,
    pub record: &'a Record,
    /// One for each claim that takes part, the strongest first.
    pub stances: Vec<Stance<'a>>,
    /// The other claims. What the marks record of those stays as it is.
    pub bystanders: Vec<Stance<'a>>,
}

impl<'a> Case<'a> {
    /// The case of all claims but those of configs in Audit.
    pub fn new(facts: Facts<'a>, key: &'a ObjectKey, record: &'a Record) -> Self {
        Self::of_some(facts, key, record, |stance| !stance.is_audited())
    }

    fn of_some(
        facts: Facts<'a>,
        key: &'a ObjectKey,
        record: &'a Record,
        takes_part: impl Fn(&Stance) -> bool,
    ) -> Self {
        let all = record.claims.iter().map(|claim| Stance::of(facts, key, record, claim));
        let (stances, bystanders) = all.partition(|stance| takes_part(stance));
        Self { facts, key, record, stances, bystanders }
    }

    /// The case of one config's claims, as if no other had any.
    pub fn of_config(&self, config: &ConfigKey) -> Self {
        Self::of_some(self.facts, self.key, self.record, |stance| stance.claim.pair.config == *config)
    }

    /// The config in whose name a request about the object is sent.
    pub fn strongest_config(&self) -> Option<&'a ConfigKey> {
        self.stances.iter().chain(&self.bystanders).next().map(|stance| &stance.claim.pair.config)
    }

    pub fn claims(&self) -> impl Iterator<Item = &'a Claim> {
        self.stances.iter().map(|stance| stance.claim)
    }

    pub fn wanted_claims(&self) -> impl Iterator<Item = &'a Claim> {
        self.claims().filter(|claim| claim.is_wanted())
    }

    pub fn owning_claims(&self) -> impl Iterator<Item = &'a Claim> {
        self.claims().filter(|claim| !claim.is_patch())
    }

    /// The stances of the claims that are no patches.
    pub fn owning(&self) -> impl Iterator<Item = &Stance<'a>> {
        self.stances.iter().filter(|stance| !stance.claim.is_patch())
    }

    /// The claim in whose name the object was made or adopted, if the object is still there.
    pub fn owner(&self) -> Option<&Stance<'a>> {
        self.record.ours().and(self.last_owner())
    }

    /// As [`Case::owner`], also if the object has left the watch. It may still exist, without our label.
    pub fn last_owner(&self) -> Option<&Stance<'a>> {
        let marks = &self.record.written.as_ref()?.marks;
        self.owning().find(|stance| stance.claim.pair == marks.owner && marks.fate != Fate::Unpatch)
    }

    /// The strongest claim that would create or adopt the object, but for a hold on its pair.
    pub fn barred_creator(&self) -> Option<&'a Claim> {
        let is_unseen = self.record.live.is_none() || self.record.written.is_none();
        let is_barred = |stance: &&Stance| is_unseen && stance.is_barred_with_its_pair(Act::Create);
        self.owning().filter(is_barred).find(|stance| self.contends(stance)).map(|stance| stance.claim)
    }

    /// Whether the object is kept at other content than its owner renders.
    pub fn is_kept_at_fallback(&self) -> bool {
        self.last_owner().is_some_and(|owner| owner.fallback(self.record).is_some())
    }

    /// The pairs that have a hold which ends at a time, each with that time.
    pub fn ends_of_holds(&self) -> Vec<(Pair, Time)> {
        let end = |stance: &Stance| Some((stance.claim.pair.clone(), stance.next_end()?));
        self.stances.iter().filter_map(end).collect()
    }

    /// Whether the object is a fence that has to be read, so that it can be kept as it is while its template fails.
    pub fn needs_read_for_fallback(&self) -> bool {
        let Some(owner) = self.owner().filter(|_| self.key.kind.is_fence()) else { return false };
        let Claim { pair, state: ClaimState::Dropped, policy, .. } = owner.claim else { return false };
        let is_failing = self.facts.is_failing(pair)
            && self.facts.doubt(pair).is_some_and(|doubt| self.record.is_in(&doubt, owner.claim));
        // A source of copies may be changed for a good reason. Its marks say only that it is retained.
        let is_a_source = || {
            policy.is_looked_up
                || (self.retains(owner.claim) && self.facts.for_renders().looks_up(pair, self.key))
        };
        let could_use_one = owner.may(Act::Repair) == May::Yes && !self.is_kept_at_fallback();
        is_failing && could_use_one && !is_a_source()
    }

    pub fn is_built_in(&self) -> bool {
        self.facts.cluster.catalog().is_built_in(&self.key.kind)
    }

    /// A desired state that has only the marks last written.
    pub fn empty_desired(&self) -> Desired {
        Desired::new(self.key.clone(), self.is_built_in(), self.record.written.clone())
    }

    /// Whether the claim leaves its object, or its fields, behind when it goes.
    pub fn retains(&self, claim: &Claim) -> bool {
        self.retains_if(claim, self.origin(claim))
    }

    pub fn retains_if(&self, claim: &Claim, origin: Origin) -> bool {
        claim.policy.retains(origin) || self.facts.retains_everything(&claim.pair)
    }

    /// Whether the object was only found, and is not the operator's to delete.
    pub fn is_someone_elses(&self) -> bool {
        self.owning_claims().any(|claim| self.origin(claim) == Origin::Found && !claim.policy.is_disposable)
    }

    fn origin(&self, claim: &Claim) -> Origin {
        self.record.ours().map_or(Origin::Made, |written| written.marks.origin(claim.policy.assumed_origin()))
    }

    /// Whether someone else's object is in the way, and the claim says to leave that alone. Only a step finds that
    /// out, so for a config in Audit it would depend on the other configs.
    pub fn leaves_existing_object(&self, claim: &Claim) -> bool {
        let is_only_patched = self.record.ours().is_some_and(|written| written.marks.fate == Fate::Unpatch)
            && !self.record.live.as_ref().is_some_and(|live| live.is_left_to_us);
        let is_foreign = self.record.is_foreign && !self.facts.configs.audits(&claim.pair);
        claim.policy.if_exists == IfExists::Leave && (is_foreign || is_only_patched)
    }

    /// Whether the object would be new in a namespace that the claim's pair renders and leaves alone. Until that
    /// namespace has been made or adopted, it may be someone else's. A config in Audit never gets that far, and
    /// compares all that it renders.
    pub fn is_new_in_foreign_namespace(&self, claim: &Claim) -> bool {
        if self.key.namespace.is_empty()
            || self.record.ours().is_some()
            || self.facts.configs.audits(&claim.pair)
        {
            return false;
        }
        let namespace_key = self.key.namespace_key();
        let namespace = self.facts.objects.get(&namespace_key);
        if namespace.and_then(Record::ours).is_some_and(|written| written.marks.fate != Fate::Unpatch) {
            return false;
        }
        let leaves_it = |claim: &Claim| claim.is_wanted() && claim.policy.if_exists == IfExists::Leave;
        namespace.is_some_and(|namespace| namespace.claims_of(&claim.pair).any(leaves_it))
            || (self.facts.may_leave_a_namespace(&claim.pair) && namespace_key != claim.pair.subject_key())
    }

    /// Whether the claim has content, and an object that it may give it to.
    pub fn contends(&self, stance: &Stance) -> bool {
        let is_revoked = stance.may_not_recreate() && self.record.written.is_none();
        stance.claim.is_wanted()
            && !self.leaves_existing_object(stance.claim)
            && !self.is_new_in_foreign_namespace(stance.claim)
            && !is_revoked
    }
}
