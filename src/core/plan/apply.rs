//! Whether an object that is not to be deleted needs a step: to create it, change it or let it go.

use super::desired::{Restraint, desired, registration_refusal};
use super::{Case, ClaimProblems, Plan, Proposal, Rest, RestState};
use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::configs::Registration;
use crate::core::messages::{Action, Apply, WatchKey};
use crate::core::objects::Claim;
use crate::core::problem::{Problem, Reason};
use crate::drift::{Desired, Fate};

pub fn plan(case: Case) -> (Plan, ClaimProblems) {
    let (desired, problems) = match desired(case, Restraint::NONE) {
        Ok(sum) => sum,
        Err(problem) => return (Plan::blocked(problem), ClaimProblems::new()),
    };
    match rest(case, &desired) {
        Some(rest) => (rest_until_refusal_ends(case, rest), problems),
        None => (step(case, desired), problems),
    }
}

/// Plans an object again under a restraint, so that the claims which are not held still have their way. If they
/// need no step, the held claims stand as `held` says.
pub fn restrained_step(case: Case, restraint: Restraint, held: Rest) -> Plan {
    let desired = match desired(case, restraint) {
        Ok((desired, _)) => desired,
        Err(problem) => return Plan::blocked(problem),
    };
    if rest(case, &desired).is_none() {
        return step(case, desired);
    }
    let has_owners_content = desired.base().is_some();
    let is_served = |claim: &Claim| claim.is_patch() || (has_owners_content && case.contends(claim));
    let served = case.record.claims.iter().filter(|claim| is_served(claim) && !restraint.holds(claim));
    let unaffected = served.map(|claim| (claim.pair.clone(), claim.mode)).collect();
    rest_until_refusal_ends(case, Rest { unaffected, ..held })
}

/// If a claim was left out because its config cannot be written to, the object is planned again when that changes.
fn rest_until_refusal_ends(case: Case, mut rest: Rest) -> Plan {
    if case.record.wanted_claims().any(|claim| registration_refusal(case, claim).is_some()) {
        rest.until = Some(Change::RegistrationRefusal);
    }
    Plan::Rest(rest)
}

/// `Some` if the object is as `desired` already.
fn rest(case: Case, desired: &Desired) -> Option<Rest> {
    let record = case.record;
    let rest = |state| Rest { state, ..Rest::default() };
    let tolerant = desired.with_stored_provenance();
    let Some(marks) = tolerant.marks() else {
        let is_released = desired.retained || desired.withdraws_keys || has_patch_to_take_back(case);
        return (!is_released).then(|| rest(RestState::Absent));
    };
    // With no content to enforce, only the marks can be due for a change.
    if desired.contents().next().is_none() {
        match record.ours() {
            None => return Some(rest(RestState::Absent)),
            Some(written) if written.marks == marks => return Some(rest(RestState::InPlace)),
            Some(_) => {}
        }
    }
    let live = record.live.as_ref()?;
    let aim = desired.aim();
    if live.view == desired.stored_view(aim) {
        return Some(Rest { confirmed: Some((marks, aim)), ..rest(RestState::InPlace) });
    }
    let has_new_policy = record.ours().is_some_and(|written| written.marks.has_other_policy_than(&marks));
    (record.is_converged(aim) && !has_new_policy).then(|| rest(RestState::InPlace))
}

/// A patch is taken back even if someone has stripped our label to keep its fields.
fn has_patch_to_take_back(Case { record, .. }: Case) -> bool {
    let is_patched = record.written.as_ref().is_some_and(|written| written.marks.owner.fate == Fate::Unpatch);
    is_patched && record.claims.iter().any(|claim| claim.is_patch() && !claim.is_wanted())
}

fn step(case: Case, desired: Desired) -> Plan {
    let Case { facts, key, record } = case;
    if let Some(plan) = unregistered_config(case, &desired) {
        return plan;
    }
    // A template that has failed since may have been rendered in a version that is no longer served.
    if let Err(cause) = facts.cluster.catalog().endpoint(&key.kind, desired.api_version()) {
        let problem = Problem::failure(Reason::KindNotServed, cause);
        return Plan::blocked_until(Change::Watch(key.kind.clone()), problem);
    }
    // Without the watch on objects that lack our label, the coming or going of someone else's object would go unnoticed.
    if record.wanted_claims().any(Claim::watches_unlabelled)
        && facts.cluster.first_listing(&WatchKey::unfiltered(&key.kind)) == Listing::Pending
    {
        return Plan::Wait(Change::Watch(key.kind.clone()));
    }
    let aim = desired.aim();
    let apply = Apply {
        exists: record.live.is_some(),
        untouched_version: record.untouched_version(),
        dry_run_first: record.settled.is_none(),
        adopt_only: false,
        may_replace_found: record.may_replace_found,
        desired,
    };
    Plan::Send(Proposal { action: Action::Apply(apply.into()), aim })
}

/// Marks may name a config only once its status lists the kind and it has our finalizer. Otherwise a crash, or
/// the config's deletion, would leave an object that nobody searches for.
fn unregistered_config(case: Case, desired: &Desired) -> Option<Plan> {
    let owner = &desired.owner.as_ref()?.pair;
    for claim in case.record.wanted_claims().filter(|claim| claim.is_patch() || claim.pair == *owner) {
        if case.facts.configs.registration(&claim.pair.config, &case.key.kind) == Registration::Pending {
            return Some(Plan::Wait(Change::Registration(claim.pair.config.clone())));
        }
        let brings_content = !claim.is_patch() && desired.base().is_some();
        if brings_content && let Some(refusal) = registration_refusal(case, claim) {
            return Some(Plan::blocked_until(Change::RegistrationRefusal, refusal));
        }
    }
    None
}
