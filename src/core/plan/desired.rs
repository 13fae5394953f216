//! From the claims on one object to what it should be. Sharing, conflicts and moves between configs all follow from this.

use std::collections::BTreeSet;

use super::sharing::sharers;
use super::{Case, ClaimProblems, Intent, doomed_holder};
use crate::api::IfExists;
use crate::core::configs::Registration;
use crate::core::objects::{Claim, ClaimState, LastStep, Relation};
use crate::core::problem::{Problem, Reason};
use crate::drift::{Content, Desired, Digest, Fate, Fates, Grants, Mode, Origin, Provenance, Target};
use crate::key::{ConfigKey, Kind, Name, Pair};

/// What holds keep the claims from doing.
#[derive(Clone, Copy)]
pub struct Restraint<'a> {
    /// Says which claims are to have no effect, so that what they have brought about stays as it is.
    pub is_frozen: &'a dyn Fn(&Claim) -> bool,
    /// The pairs that may take no field back.
    pub keeping_fields: &'a [Pair],
}

impl Restraint<'_> {
    pub const NONE: Self = Self { is_frozen: &|_| false, keeping_fields: &[] };

    pub fn holds(self, claim: &Claim) -> bool {
        (self.is_frozen)(claim) || self.keeping_fields.contains(&claim.pair)
    }
}

/// What the claims add up to. The error is for a claim whose body cannot be made again.
pub fn desired(case: Case, restraint: Restraint) -> Result<(Desired, ClaimProblems), Problem> {
    let desired = case.undecided();
    let mut sum =
        Sum { case, restraint, desired, problems: ClaimProblems::new(), stable: stable_claims(case) };
    sum.add_owner()?;
    sum.add_patches()?;
    sum.desired.default_to_first_patcher();
    Ok((sum.desired, sum.problems))
}

/// The pairs whose patches would take fields back from the object under this restraint.
pub fn pairs_losing_fields(case: Case, restraint: Restraint) -> Vec<Pair> {
    if case.record.ours().is_none() || !case.record.claims.iter().any(Claim::is_patch) {
        return Vec::new();
    }
    desired(case, restraint).map(|(desired, _)| desired.pairs_losing_fields()).unwrap_or_default()
}

/// Why the claim's config cannot record that it has such objects, if the API server keeps refusing that.
pub fn registration_refusal(case: Case, claim: &Claim) -> Option<Problem> {
    match case.facts.configs.registration(&claim.pair.config, &case.key.kind) {
        Registration::Refused(cause) => {
            Some(Problem::failure(Reason::WriteFailed, format!("its config cannot be written to: {cause}")))
        }
        Registration::Done | Registration::Pending => None,
    }
}

struct Sum<'a> {
    case: Case<'a>,
    restraint: Restraint<'a>,
    desired: Desired,
    problems: ClaimProblems,
    stable: BTreeSet<(&'a ConfigKey, Mode)>,
}

/// The configs whose stable revision has a claim on the object while a newer one rolls out.
fn stable_claims<'a>(Case { facts, record, .. }: Case<'a>) -> BTreeSet<(&'a ConfigKey, Mode)> {
    let is_stable = |claim: &&Claim| {
        let is_rolling_out =
            facts.configs.get(&claim.pair.config).is_some_and(|config| config.earlier_revision().is_some());
        is_rolling_out
            && facts.configs.replaced_revision(&claim.pair, facts.cluster).is_none()
            && !facts.is_paused(&claim.pair)
    };
    record.wanted_claims().filter(is_stable).map(|claim| (&claim.pair.config, claim.mode)).collect()
}

impl<'a> Sum<'a> {
    fn add_owner(&mut self) -> Result<(), Problem> {
        let Case { facts, record, .. } = self.case;
        for claim in record.owning_claims() {
            if self.case.stands_back(claim) {
                self.report(
                    claim,
                    Problem::warning(Reason::NotOurs, "it exists without our marks, and ifExists is Leave"),
                );
            }
        }
        let winner = self.winner()?;
        let departing = record.holder().filter(|holder| self.case.intent(holder) == Intent::Departing);
        let is_frozen = winner.into_iter().chain(departing).any(self.restraint.is_frozen);
        let must_hand_over = departing.is_some_and(|holder| facts.configs.is_deleting(&holder.pair.config));
        match winner {
            // A config that is being deleted cannot wait for a successor that is paused or refused.
            Some(heir) if must_hand_over && (is_frozen || self.is_refused(heir)) => {
                self.set_owner(heir);
                self.desired.keep_base();
            }
            _ if is_frozen => {
                if record.holder().or(record.holder_of_missing()).is_some() {
                    self.desired.keep_owner();
                }
            }
            Some(winner) => self.add_winner(winner)?,
            None if self.is_missing_and_kept() => self.desired.keep_owner(),
            // Of the objects that go with their holder, only those that are to lose their keys get here.
            None if doomed_holder(self.case).is_some() => {
                if record.owning_claims().any(|claim| self.restraint.holds(claim)) {
                    self.desired.keep_owner();
                } else {
                    self.desired.withdraws_keys = true;
                }
            }
            None => self.desired.retained = departing.is_some(),
        }
        Ok(())
    }

    /// A missing object may only have lost our label, so a holder that is frozen or in doubt keeps it from any patch.
    fn is_missing_and_kept(&self) -> bool {
        let Some(holder) = self.case.record.holder_of_missing() else { return false };
        (self.restraint.is_frozen)(holder) || self.case.intent(holder) == Intent::InDoubt
    }

    /// An object that subjects of several rings share keeps its stable content until the last of them is reached.
    fn yields_to_stable(&self, claim: &Claim) -> bool {
        let facts = self.case.facts;
        self.stable.contains(&(&claim.pair.config, claim.mode))
            && facts.configs.replaced_revision(&claim.pair, facts.cluster).is_some()
    }

    fn contenders(&self) -> impl Iterator<Item = &'a Claim> {
        self.case
            .record
            .owning_claims()
            .filter(|claim| self.case.contends(claim) && !self.yields_to_stable(claim))
    }

    fn is_refused(&self, claim: &Claim) -> bool {
        self.case.record.last_step == LastStep::Failed || registration_refusal(self.case, claim).is_some()
    }

    fn add_winner(&mut self, winner: &Claim) -> Result<(), Problem> {
        self.set_owner(winner);
        if winner.is_wanted() {
            self.desired.set_base(self.content(winner)?);
            self.desired.target = self.target(winner);
        } else {
            self.desired.keep_base();
        }
        for claim in self.contenders().collect::<Vec<_>>() {
            if let Some(refusal) = registration_refusal(self.case, claim) {
                self.report(claim, refusal);
            } else if claim.relation_to(winner) == Relation::Conflicts {
                let message = format!("{} renders it differently, and is older", winner.pair);
                self.report(claim, Problem::failure(Reason::Conflict, message));
            }
        }
        Ok(())
    }

    fn target(&self, winner: &Claim) -> Target {
        match winner.policy.if_exists {
            _ if self.case.may_not_create(winner) => Target::OursOnly,
            IfExists::Leave => Target::OursOrNew,
            IfExists::Adopt => Target::Any,
        }
    }

    /// The strongest claim to own the object.
    fn winner(&self) -> Result<Option<&'a Claim>, Problem> {
        let record = self.case.record;
        let is_in_doubt = |claim: &&Claim| self.case.intent(claim) == Intent::InDoubt;
        let Some(wanted) = self.strongest_wanted() else {
            let Some(holder) = record.holder() else { return Ok(None) };
            return Ok([holder].into_iter().chain(record.owning_claims()).find(is_in_doubt));
        };
        // A stronger holder whose render fails keeps its place, unless the next claim wants the object just as it is.
        match record.holder().filter(is_in_doubt) {
            Some(holder) if holder.rank(wanted).is_lt() && !self.is_met_already(wanted)? => Ok(Some(holder)),
            _ => Ok(Some(wanted)),
        }
    }

    /// A config that cannot record its objects takes none from a config that can.
    fn strongest_wanted(&self) -> Option<&'a Claim> {
        let record = self.case.record;
        let can_own = |claim: &&Claim| {
            registration_refusal(self.case, claim).is_none()
                || record.holder().is_some_and(|holder| holder.pair == claim.pair)
        };
        self.contenders().find(can_own).or_else(|| self.contenders().next())
    }

    fn is_met_already(&self, claim: &Claim) -> Result<bool, Problem> {
        let mut unchanged = self.case.undecided();
        unchanged.keep_owner();
        unchanged.set_base(self.content(claim)?);
        Ok(self.case.record.is_converged(unchanged.view()))
    }

    fn set_owner(&mut self, winner: &Claim) {
        let fates = Fates {
            if_made: self.fate(winner, Origin::Made),
            if_found: self.fate(winner, Origin::Found),
            is_disposable: winner.policy.is_disposable,
            assumed_origin: winner.policy.assumed_origin(),
        };
        let provenance = Provenance {
            template: self.template_name(winner),
            shared_with: sharers(self.case, winner),
            grants: self.grants(winner),
            ..Provenance::default()
        };
        self.desired.set_owner(&winner.pair, fates, provenance);
    }

    /// Only quotas record grants, since tenants cannot write their marks.
    fn grants(&self, winner: &Claim) -> Grants {
        if self.case.key.kind.as_str() != Kind::QUOTA {
            return Grants::new();
        }
        let written = self.case.record.ours().filter(|written| written.marks.owner.pair == winner.pair);
        winner.grants().or(written.map(|written| written.marks.grants())).unwrap_or_default().into()
    }

    fn template_name(&self, winner: &Claim) -> Option<Name> {
        if winner.source.is_some() {
            return winner.template_name().cloned();
        }
        let marks = &self.case.record.ours().filter(|written| written.marks.owner.pair == winner.pair)?.marks;
        marks.provenance.as_ref()?.template.clone()
    }

    /// Marks name only the winner. Another claim's `Retain` is therefore written for good, to outlast a restart.
    fn fate(&self, winner: &Claim, origin: Origin) -> Fate {
        let record = self.case.record;
        if record.ours().is_some_and(|written| written.marks.owner.fate == Fate::AlwaysRetain) {
            Fate::AlwaysRetain
        } else if self.case.retains_if(winner, origin) {
            Fate::Retain
        } else if record.owning_claims().any(|claim| self.case.retains_if(claim, origin)) {
            Fate::AlwaysRetain
        } else {
            Fate::Delete
        }
    }

    fn add_patches(&mut self) -> Result<(), Problem> {
        let Case { facts, record, .. } = self.case;
        let mut added = Vec::new();
        for of_pair in record.claims.chunk_by(|a, b| a.pair == b.pair) {
            let mut keeps_earlier_fields = None;
            for claim in of_pair.iter().filter(|claim| claim.is_patch()) {
                let is_suspended = self.add_patch(claim, &mut added)?;
                if is_suspended
                    || facts.is_in_doubt(&claim.pair)
                    || self.restraint.keeping_fields.contains(&claim.pair)
                {
                    keeps_earlier_fields = Some(&claim.pair);
                }
            }
            if let Some(pair) = keeps_earlier_fields {
                self.desired.keep_patches(pair);
            }
        }
        Ok(())
    }

    /// `added` has the patches so far, since many subjects of one config may render the same. This says whether
    /// the claim is to have no effect for now.
    fn add_patch(
        &mut self,
        claim: &Claim,
        added: &mut Vec<(ConfigKey, Option<Digest>)>,
    ) -> Result<bool, Problem> {
        if claim.is_wanted() || !self.case.retains(claim) {
            self.desired.take_back(&claim.pair);
        }
        if (self.restraint.is_frozen)(claim) {
            return Ok(true);
        }
        let patch = (claim.pair.config.clone(), claim.content());
        if !claim.is_wanted()
            || added.contains(&patch)
            || self.yields_to_stable(claim)
            || self.case.would_intrude(claim)
        {
            return Ok(false);
        }
        if let Some(refusal) = registration_refusal(self.case, claim) {
            self.report(claim, refusal);
            return Ok(true);
        }
        let mut content = self.content(claim)?;
        let lost: Vec<String> =
            self.desired.contents().flat_map(|stronger| content.give_way_to(stronger)).collect();
        if !lost.is_empty() {
            let message = format!("a stronger claim sets {} differently", lost.join(", "));
            self.report(claim, Problem::failure(Reason::Conflict, message));
        }
        self.desired.add_patch(&claim.pair, content, claim.policy.retains(Origin::Found));
        added.push(patch);
        Ok(false)
    }

    fn content(&self, claim: &Claim) -> Result<Content, Problem> {
        let Case { facts, key, .. } = self.case;
        let content = claim.source.as_ref().and_then(|source| {
            facts.renders.content(key, self.case.is_built_in(), claim.template as usize, source)
        });
        let Some(mut content) = content else {
            return Err(Problem::failure(
                Reason::RenderFailed,
                "the template gave two results for the same input",
            ));
        };
        // A patch on the subject has to be repaired although the subject has changed, and no render is to come.
        if claim.state == ClaimState::Remembered && facts.is_failing(&claim.pair) {
            content.precondition = None;
        }
        Ok(content)
    }

    fn report(&mut self, claim: &Claim, problem: Problem) {
        if claim.state == ClaimState::Rendered {
            self.problems.insert((claim.pair.clone(), claim.template), problem);
        }
    }
}
