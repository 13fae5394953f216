//! When an object whose last claim has gone is deleted, and what it waits for first.

use super::prerequisites::unsettled_objects;
use super::sharing::possible_sharers;
use super::{Case, Facts, Intent, Plan, Proposal, RestState, apply};
use crate::core::change::Change;
use crate::core::messages::Action;
use crate::core::objects::{Claim, Verdict};
use crate::core::problem::{Problem, Reason};
use crate::drift::{Fate, digest};
use crate::key::{Kind, Pair};

/// The departing claim that holds the object, if the object is to be deleted with it or is to lose its keys.
pub fn doomed_holder<'a>(case: Case<'a>) -> Option<&'a Claim> {
    let Case { facts, key, record } = case;
    let lets_it_go = |claim| case.intent(claim) == Intent::Departing && !case.retains(claim);
    if !record.owning_claims().all(lets_it_go) || record.ours()?.marks.owner.fate != Fate::Delete {
        return None;
    }
    let holder = record.holder()?;
    let config = &holder.pair.config;
    let is_a_subject_of_its_config = key.kind == config.kind.subject_kind()
        && facts.renders.select(&config.with(&key.name), facts.for_renders()).is_some();
    let has_keys = matches!(key.kind.as_str(), Kind::CONFIG_MAP | Kind::SECRET);
    if is_a_subject_of_its_config || may_be_a_source(case, holder) || (is_someone_elses(case) && !has_keys) {
        return None;
    }
    Some(holder)
}

fn is_someone_elses(case: Case) -> bool {
    case.record.owning_claims().any(|claim| case.is_someone_elses(claim))
}

/// The first release marked an object for deletion although its template found it in a list, and made copies of it.
/// If the claim was dropped before this process rendered it, the templates have to be asked.
fn may_be_a_source(Case { facts, key, record }: Case, holder: &Claim) -> bool {
    let has_first_marks = record.written.as_ref().is_some_and(|written| written.marks.provenance.is_none());
    has_first_marks && holder.source.is_none() && facts.for_renders().looks_up(&holder.pair, key)
}

pub fn plan(case: Case, holder: &Claim) -> Plan {
    if let Some(wait) = subjects_other_objects(case.facts, holder) {
        return wait;
    }
    // Whoever deletes a config wants it gone, and it must not hang on the failures of others.
    if !case.facts.configs.is_deleting(&holder.pair.config)
        && let Some(wait) = failing_replacement(case, holder).or_else(|| failing_sharer(case, holder))
    {
        return wait;
    }
    if is_someone_elses(case) {
        return apply::plan(case).0;
    }
    let (Some(live), Some(written)) = (&case.record.live, &case.record.written) else {
        return Plan::at_rest(RestState::Blocked);
    };
    let action = Action::Delete {
        uid: live.uid.to_text(),
        resource_version: case.record.resource_version(),
        owner: written.marks.owner.clone(),
    };
    Plan::Send(Proposal { action, aim: digest("delete") })
}

/// For one subject, creates and updates come before deletions.
fn subjects_other_objects(facts: Facts, holder: &Claim) -> Option<Plan> {
    let earlier = facts
        .pairs_of_subject(&holder.pair)
        .find_map(|pair| unsettled_objects(facts, &pair, u8::MAX).next().cloned())?;
    Some(Plan::Wait(Change::Progress(earlier)))
}

/// A namespace must not be left without its quota or policy because the successor fails.
fn failing_replacement(Case { facts, key, .. }: Case, holder: &Claim) -> Option<Plan> {
    if !key.kind.is_fence() {
        return None;
    }
    let failing = facts.pairs_of_subject(&holder.pair).find(|pair| is_stuck_since(facts, pair, holder))?;
    let cause = format!("it stays while {}, which may replace it, is failing or held", failing.config);
    Some(Plan::blocked_until(
        Change::Subject(failing.subject.clone()),
        Problem::warning(Reason::AwaitingReplacement, cause),
    ))
}

/// Whether `pair` has brought something that fails or is held, in the change that dropped `departing` or since.
fn is_stuck_since(facts: Facts, pair: &Pair, departing: &Claim) -> bool {
    let failure = facts.renders.state(pair).and_then(|state| state.failure);
    let records = facts.objects.of_pair(pair).iter().filter_map(|key| facts.objects.get(key));
    let mut claims = records.flat_map(|record| record.claims_of(pair));
    failure.is_some_and(|failure| failure.since >= departing.since)
        || claims.any(|claim| {
            claim.is_wanted() && claim.verdict == Verdict::Stuck && claim.since >= departing.since
        })
}

fn failing_sharer(case: Case, holder: &Claim) -> Option<Plan> {
    let sharer = possible_sharers(case, holder).into_iter().next()?;
    let cause = format!("it stays while {sharer}, which may want it too, fails to render");
    Some(Plan::blocked_until(
        Change::RenderCompleted(sharer),
        Problem::warning(Reason::AwaitingReplacement, cause),
    ))
}
