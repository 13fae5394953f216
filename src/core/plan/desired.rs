//! From the claims on one object to what it should be. Sharing, conflicts and moves between configs all follow from
//! this.

use std::collections::BTreeSet;

use super::marks::{fates, set_owner};
use super::{Act, Case, ClaimProblems, May, Stance, Why, owner_to_prune};
use crate::api::IfExists;
use crate::core::objects::{Claim, ClaimState, Fallback, LastStep, Matching, Relation};
use crate::core::problem::{Problem, Reason};
use crate::core::renders::Source;
use crate::drift::{Content, Desired, Digest, Mode, Origin, Target};
use crate::key::{ConfigKey, Pair};

/// What the claims on an object add up to.
pub struct Sum<'a> {
    pub desired: Desired,
    pub problems: ClaimProblems,
    /// What holds have kept claims from doing.
    pub denials: Vec<Denial<'a>>,
    /// The pairs that would take fields back from the object, were they free to.
    pub removing: Vec<Pair>,
    case: &'a Case<'a>,
    /// What the step would do to the object as a whole. With `None`, holds are ignored.
    act: Option<Act>,
    /// The configs whose stable revision has a claim on the object while a newer one rolls out.
    stable: BTreeSet<(&'a ConfigKey, Mode)>,
}

pub struct Denial<'a> {
    pub claim: &'a Claim,
    pub act: Act,
    pub may: May,
    pub why: &'a Why,
}

impl<'a> Sum<'a> {
    /// What the claims want. The error is for a claim whose body cannot be made again.
    pub fn wanted(case: &'a Case) -> Result<Self, Problem> {
        Self::new(case, None)
    }

    /// What they may have of that, if it takes this act.
    pub fn allowed(case: &'a Case, act: Act) -> Result<Self, Problem> {
        Self::new(case, Some(act))
    }

    fn new(case: &'a Case, act: Option<Act>) -> Result<Self, Problem> {
        let facts = case.facts;
        // After a start, a claim whose render has yet to end counts too, or the newer revision would get ahead of
        // its ring.
        let has_a_say = |stance: &&Stance| {
            stance.claim.is_wanted() || (stance.is_in_doubt() && !facts.is_failing(&stance.claim.pair))
        };
        let claims = case.stances.iter().filter(has_a_say).map(|stance| stance.claim);
        let stable = claims.filter(|claim| facts.is_served_by_stable(&claim.pair));
        let mut sum = Self {
            desired: case.empty_desired(),
            problems: ClaimProblems::new(),
            denials: Vec::new(),
            removing: Vec::new(),
            stable: stable.map(|claim| (&claim.pair.config, claim.mode)).collect(),
            case,
            act,
        };
        sum.add_owner()?;
        sum.add_patches()?;
        sum.keep_what_bystanders_wrote();
        sum.keep_what_may_not_go();
        sum.desired.default_to_first_patcher();
        Ok(sum)
    }

    /// Says whether a hold keeps the claim from this act, and notes that.
    fn denies(&mut self, stance: &'a Stance, act: Act) -> bool {
        let Some((may, why)) = stance.hold_on(act).filter(|_| self.act.is_some()) else { return false };
        // A claim without content has nothing to match.
        let may = if stance.claim.is_wanted() { may } else { May::No };
        self.denials.push(Denial { claim: stance.claim, act, may, why });
        true
    }

    /// As [`Sum::denies`], for giving the object the claim's content.
    fn denies_content(&mut self, stance: &'a Stance) -> bool {
        let Some(act) = self.act else { return false };
        let is_past_repair = match stance.hold_on(Act::Create) {
            Some((May::No, _)) => self.case.record.live.is_none(),
            Some((May::IfItMatches, _)) => stance.claim.matching == Matching::Ended,
            _ => false,
        };
        self.denies(stance, if act == Act::Repair && is_past_repair { Act::Create } else { act })
    }

    fn add_owner(&mut self) -> Result<(), Problem> {
        let case = self.case;
        for claim in case.owning_claims().filter(|claim| case.leaves_existing_object(claim)) {
            self.report(
                claim,
                Problem::warning(Reason::NotOurs, "it exists without our marks, and ifExists is Leave"),
            );
        }
        let Some(winner) = self.winner()? else { return self.let_go() };
        let departing = case.owner().filter(|owner| owner.is_departing());
        let is_winner_held = self.denies_content(winner);
        let is_owner_held = departing.is_some_and(|owner| self.denies(owner, Act::Change));
        // A config that is being deleted cannot wait for a successor that is held or refused.
        let must_hand_over =
            departing.is_some_and(|owner| case.facts.configs.is_deleting(&owner.claim.pair.config));
        let has_only_a_fallback =
            departing.is_none() && winner.is_in_doubt() && winner.fallback(case.record).is_some();
        if must_hand_over && (is_winner_held || case.record.last_step == LastStep::Failed) {
            self.hand_to(winner);
        } else if is_winner_held || is_owner_held || has_only_a_fallback {
            self.keep_owner()?;
        } else if winner.claim.is_wanted() {
            self.add_winner(winner)?;
        } else {
            self.hand_to(winner);
        }
        Ok(())
    }

    /// The strongest claim to own the object.
    fn winner(&self) -> Result<Option<&'a Stance<'a>>, Problem> {
        let case = self.case;
        let Some(wanted) = self.strongest_wanted() else {
            let Some(owner) = case.owner() else { return Ok(None) };
            return Ok([owner].into_iter().chain(case.owning()).find(|stance| stance.is_in_doubt()));
        };
        // A stronger owner in doubt keeps its place, unless it fails and the next claim wants the object just as it is.
        let doubtful =
            case.owner().filter(|owner| owner.is_in_doubt() && owner.claim.rank(wanted.claim).is_lt());
        let Some(owner) = doubtful else { return Ok(Some(wanted)) };
        let state = case.facts.renders.state(&owner.claim.pair);
        let has_failed =
            case.facts.is_failing(&owner.claim.pair) && !state.is_some_and(|it| it.is_unfinished);
        Ok(Some(if has_failed && self.is_met_already(wanted.claim)? { wanted } else { owner }))
    }

    /// A config that cannot record its objects takes none from a config that can.
    fn strongest_wanted(&self) -> Option<&'a Stance<'a>> {
        let owner = self.case.owner().map(|owner| &owner.claim.pair);
        let can_own = |stance: &&Stance| stance.refusal().is_none() || owner == Some(&stance.claim.pair);
        self.contenders().find(can_own).or_else(|| self.contenders().next())
    }

    fn contenders(&self) -> impl Iterator<Item = &'a Stance<'a>> {
        self.case.owning().filter(|stance| self.case.contends(stance) && !self.yields_to_stable(stance.claim))
    }

    /// An object that subjects of several rings share keeps its stable content until the last of them is reached.
    pub fn yields_to_stable(&self, claim: &Claim) -> bool {
        let facts = self.case.facts;
        self.stable.contains(&(&claim.pair.config, claim.mode))
            && facts.configs.replaced_revision(&claim.pair, facts.cluster).is_some()
    }

    fn is_met_already(&self, claim: &Claim) -> Result<bool, Problem> {
        let mut unchanged = self.case.empty_desired();
        unchanged.keep_owner();
        unchanged.set_base(self.content(claim)?);
        Ok(self.case.record.is_converged(unchanged.view()))
    }

    fn add_winner(&mut self, winner: &Stance) -> Result<(), Problem> {
        set_owner(&mut self.desired, self.case, winner);
        self.desired.set_base(self.content(winner.claim)?);
        self.desired.target = target(winner);
        for stance in Vec::from_iter(self.contenders()) {
            if let Some(refusal) = stance.refusal() {
                self.report(stance.claim, refusal);
            } else if stance.claim.relation_to(winner.claim) == Relation::Conflicts {
                let message = format!("{} renders it differently, and is older", winner.claim.pair);
                self.report(stance.claim, Problem::failure(Reason::Conflict, message));
            }
        }
        Ok(())
    }

    /// Makes the claim the owner, and leaves the content as it is.
    fn hand_to(&mut self, heir: &Stance) {
        set_owner(&mut self.desired, self.case, heir);
        self.desired.keep_base();
    }

    /// Leaves the object with the owner that it has, which still repairs it if it has a fallback.
    fn keep_owner(&mut self) -> Result<(), Problem> {
        let Some(owner) = self.case.last_owner() else { return Ok(()) };
        let content = match owner.fallback(self.case.record) {
            Some(Fallback::Found(content)) => Some(Content::clone(content)),
            Some(Fallback::Matched(template, source)) => Some(self.body(*template, Some(source))?),
            None => None,
        };
        if let Some(content) = content {
            self.desired.restore(content, target(owner), fates(self.case, owner.claim));
        } else if self.case.record.live.is_none() || self.case.owner().is_some() {
            self.desired.keep_owner();
        }
        Ok(())
    }

    /// No claim wants to own the object.
    fn let_go(&mut self) -> Result<(), Problem> {
        let case = self.case;
        let Some(owner) = case.last_owner() else { return Ok(()) };
        // An object that is to be deleted whole does not get here.
        let is_pruned = owner_to_prune(case).is_some();
        self.removing.extend(is_pruned.then(|| owner.claim.pair.clone()));
        let is_kept = if is_pruned {
            self.denies(owner, Act::Remove) || case.owning().any(|stance| self.denies(stance, Act::Change))
        } else {
            // A missing object may only have lost our label, so an owner that is held or in doubt keeps it from any
            // patch.
            owner.is_in_doubt() || self.denies(owner, Act::Change)
        };
        if is_kept {
            return self.keep_owner();
        }
        self.desired.withdraws_keys = is_pruned;
        self.desired.retained = !is_pruned && case.owner().is_some_and(Stance::is_departing);
        Ok(())
    }

    fn add_patches(&mut self) -> Result<(), Problem> {
        // Many subjects of one config may render the same patch.
        let mut added: Vec<(&ConfigKey, Option<Digest>)> = Vec::new();
        let mut kept = Vec::new();
        for stance in self.case.stances.iter().filter(|stance| stance.claim.is_patch()) {
            let claim = stance.claim;
            if claim.is_wanted() || !self.case.retains(claim) {
                self.desired.take_back(&claim.pair);
            }
            let patch = (&claim.pair.config, claim.content());
            let is_due = claim.is_wanted()
                && !added.contains(&patch)
                && !self.yields_to_stable(claim)
                && !self.case.is_new_in_foreign_namespace(claim);
            let is_held = if is_due { self.denies_content(stance) } else { self.denies(stance, Act::Change) };
            if is_held || stance.has_doubt() {
                kept.push(&claim.pair);
            }
            if is_due && !is_held {
                self.add_patch(claim)?;
                added.push(patch);
            }
        }
        for pair in kept {
            self.desired.keep_patches(pair);
        }
        Ok(())
    }

    fn add_patch(&mut self, claim: &Claim) -> Result<(), Problem> {
        let mut content = self.content(claim)?;
        let lost = Vec::from_iter(self.desired.contents().flat_map(|stronger| content.give_way_to(stronger)));
        if !lost.is_empty() {
            let message = format!("a stronger claim sets {} differently", lost.join(", "));
            self.report(claim, Problem::failure(Reason::Conflict, message));
        }
        self.desired.add_patch(&claim.pair, content, claim.policy.retains(Origin::Found));
        Ok(())
    }

    fn keep_what_bystanders_wrote(&mut self) {
        let Case { record, bystanders, .. } = self.case;
        for claim in bystanders.iter().map(|stance| stance.claim).filter(|claim| record.is_marked_for(claim))
        {
            if claim.is_patch() {
                self.desired.keep_patches(&claim.pair);
            } else if self.desired.owner.is_none() {
                self.desired.keep_owner();
            }
        }
    }

    /// This runs last, because a dropped field is lost only if no other claim sets it.
    fn keep_what_may_not_go(&mut self) {
        let case = self.case;
        for pair in case.record.ours().map(|_| self.desired.patchers_losing_fields()).unwrap_or_default() {
            let mut patches = case.stances.iter().filter(|it| it.claim.pair == pair && it.claim.is_patch());
            if patches.any(|stance| self.denies(stance, Act::Remove)) {
                self.desired.keep_patches(&pair);
            }
            self.removing.push(pair);
        }
    }

    fn content(&self, claim: &Claim) -> Result<Content, Problem> {
        let mut content = self.body(claim.template, claim.source.as_ref())?;
        // A patch on the subject has to be repaired although the subject has changed, and no render is to come.
        if claim.state == ClaimState::Remembered && self.case.facts.is_failing(&claim.pair) {
            content.precondition = None;
        }
        Ok(content)
    }

    fn body(&self, template: u32, source: Option<&Source>) -> Result<Content, Problem> {
        let Case { facts, key, .. } = self.case;
        let body = source.and_then(|source| {
            facts.renders.content(key, self.case.is_built_in(), template as usize, source)
        });
        body.ok_or_else(|| {
            Problem::failure(Reason::RenderFailed, "the template gave two results for the same input")
        })
    }

    fn report(&mut self, claim: &Claim, problem: Problem) {
        if claim.state == ClaimState::Rendered {
            self.problems.insert((claim.pair.clone(), claim.template), problem);
        }
    }
}

/// Which object the claim's content may be written to.
fn target(stance: &Stance) -> Target {
    match stance.claim.policy.if_exists {
        _ if stance.may_not_recreate() => Target::OursOnly,
        IfExists::Leave => Target::OursOrNew,
        IfExists::Adopt => Target::Any,
    }
}
