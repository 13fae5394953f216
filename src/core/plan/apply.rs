//! Whether an object that is not to be deleted needs a step: to create it, change it or let it go.

use super::desired::{Denial, Sum};
use super::table::Until;
use super::{Act, Case, ClaimProblems, May, Plan, Proposal, Rest, RestState, Stance, Why};
use crate::api::ObjectState;
use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::configs::Registration;
use crate::core::messages::{Action, Apply, Untouched, WatchKey};
use crate::core::objects::{Claim, Fallback};
use crate::core::problem::{Problem, Reason};
use crate::drift::{Desired, Fate};
use crate::key::is_guard;

pub fn plan(case: &Case) -> Result<(Plan, ClaimProblems), Problem> {
    let Sum { desired, problems, .. } = Sum::wanted(case)?;
    let plan = match rest(case, &desired) {
        Some(rest) => Plan::Rest(rest),
        None if case.stances.iter().any(Stance::has_holds) => as_far_as_allowed(case, desired)?,
        None => step(case, desired, None),
    };
    Ok((plan, problems))
}

/// Writes what the claims without a hold want. After that it reports the hold, or sends a step that adopts the
/// object only if it already matches.
fn as_far_as_allowed(case: &Case, wanted: Desired) -> Result<Plan, Problem> {
    let allowed = Sum::allowed(case, act_of(case, &wanted))?;
    // A count must not wait for another claim's hold to end, so it comes first.
    let first = allowed.denials.iter().min_by_key(|it| (it.why.until != Until::Counted, it.may, it.why));
    let Some(denial) = first else { return Ok(step(case, wanted, None)) };
    if rest(case, &allowed.desired).is_none() {
        return Ok(step(case, allowed.desired, None));
    }
    // If an owning claim is held, the object has at most a fallback, which is not what the others want.
    let has_its_content =
        allowed.desired.base().is_some() && allowed.denials.iter().all(|it| it.claim.is_patch());
    // A claim that gives way to the stable revision would get nothing from the step.
    let asks_nothing = |claim: &Claim| case.record.live.is_some() && allowed.yields_to_stable(claim);
    let is_served = |stance: &&Stance| {
        stance.claim.is_patch() || (case.contends(stance) && (has_its_content || asks_nothing(stance.claim)))
    };
    let is_denied = |claim: &Claim| {
        allowed.denials.iter().any(|it| it.claim.pair == claim.pair && it.claim.mode == claim.mode)
    };
    let served = case.stances.iter().filter(is_served).map(|stance| stance.claim);
    let unaffected =
        served.filter(|claim| !is_denied(claim)).map(|claim| (claim.pair.clone(), claim.mode)).collect();

    let plan = if denial.may == May::IfItMatches {
        step(case, wanted, Some(denial.why))
    } else {
        let change = describe(case, denial, &wanted);
        change.map_or(Plan::at_rest(RestState::Blocked), |change| {
            denial.why.hold(case.facts, denial.claim, change)
        })
    };
    Ok(match plan {
        Plan::Send(proposal) => Plan::Send(Proposal { unaffected, ..proposal }),
        Plan::Rest(rest) => Plan::Rest(Rest { unaffected, ..rest }),
        waiting => waiting,
    })
}

fn act_of(case: &Case, wanted: &Desired) -> Act {
    let record = case.record;
    if record.has_converged_on(wanted.aim()) {
        Act::Repair
    } else if case.is_kept_at_fallback() {
        // Deleting an object must not let its held edit through.
        Act::Change
    } else if record.live.is_none() || record.written.is_none() {
        // An object without our marks counts as missing. Budgets do not see its grant, so it must not keep its size.
        Act::Create
    } else {
        Act::Change
    }
}

/// `None` until the object has been read.
fn describe(case: &Case, denial: &Denial, wanted: &Desired) -> Option<&'static str> {
    Some(match denial.act {
        Act::Remove => "take fields back from it",
        _ if wanted.owner.is_none() => "release it",
        Act::Create if case.barred_creator().is_some_and(|claim| claim.pair == denial.claim.pair) => {
            let result = case.facts.comparisons.result(case.key, &denial.claim.pair.config)?;
            match result.map(Problem::object_state) {
                Some(ObjectState::Missing) => "create it",
                Some(ObjectState::Unknown) => "create or adopt it",
                _ => "adopt it",
            }
        }
        Act::Create if wanted.base().is_some() => "create or adopt it",
        _ => "change it",
    })
}

/// `Some` if the object is as `desired` already.
pub fn rest(case: &Case, desired: &Desired) -> Option<Rest> {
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
fn has_patch_to_take_back(case: &Case) -> bool {
    let is_patched = case.record.written.as_ref().is_some_and(|written| written.marks.fate == Fate::Unpatch);
    is_patched && case.claims().any(|claim| claim.is_patch() && !claim.is_wanted())
}

fn step(case: &Case, desired: Desired, hold: Option<&Why>) -> Plan {
    let Case { facts, key, .. } = case;
    if let Some(change) = pending_registration(case, &desired) {
        return Plan::Wait(change);
    }
    // A template that has failed since may have been rendered in a version that is no longer served.
    if let Err(cause) = facts.cluster.catalog().endpoint(&key.kind, desired.api_version()) {
        let problem = Problem::failure(Reason::KindNotServed, cause);
        return Plan::blocked_until(Change::Watch(key.kind.clone()), problem);
    }
    // Without the watch on objects that lack our label, a change to someone else's object would go unnoticed.
    let awaits_others = hold.is_some() || case.wanted_claims().any(Claim::watches_unlabelled);
    if awaits_others && facts.cluster.first_listing(&WatchKey::unfiltered(&key.kind)) == Listing::Pending {
        return Plan::Wait(Change::Watch(key.kind.clone()));
    }
    let aim = desired.aim();
    Plan::send(as_action(case, desired, hold), aim)
}

pub fn as_action(case: &Case, desired: Desired, hold: Option<&Why>) -> Action {
    let record = case.record;
    let apply = Apply {
        exists: record.live.is_some(),
        untouched: untouched(case),
        dry_run_first: record.convergence.is_none(),
        held_by: hold.map(Why::name),
        is_inherited: record.may_replace_found || case.owning().any(Stance::is_taken_over),
        may_replace_found: record.may_replace_found,
        desired,
    };
    Action::Apply(apply.into())
}

fn untouched(case: &Case) -> Option<Untouched> {
    let Case { facts, key, record, .. } = case;
    let (uid, version) = record.untouched_version()?;
    let edited = case.wanted_claims().find_map(|claim| claim.fallback.as_deref());
    let Fallback::Matched(template, source) = edited? else { return None };
    let content = facts.renders.content(key, case.is_built_in(), *template as usize, source)?;
    Some(Untouched { uid, version, body: content.enforced(content.body.clone()) })
}

/// Marks may name a config only once its status lists the kind and it has our finalizer. Otherwise a crash, or
/// the config's deletion, would leave an object that nobody searches for. The marks of a guard's policy name every
/// config that shares it. A deleted config can get no finalizer any more, so nothing waits for that one.
fn pending_registration(case: &Case, desired: &Desired) -> Option<Change> {
    let Case { facts, key, .. } = case;
    let owner = &desired.owner.as_ref()?.pair;
    let named = case
        .wanted_claims()
        .filter(|claim| claim.is_patch() || claim.pair == *owner || is_guard(&claim.pair.subject));
    let is_pending = |config: &&_| {
        facts.configs.registration(config, &key.kind) == Registration::Pending
            && !facts.configs.is_deleting(config)
    };
    named.map(|claim| &claim.pair.config).find(is_pending).cloned().map(Change::Registration)
}
