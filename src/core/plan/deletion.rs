//! When an object whose last claim has gone is deleted, and what it waits for first.

use super::desired::Sum;
use super::marks::possible_sharers;
use super::prerequisites::unsettled_objects;
use super::{Act, Case, Facts, Plan, RestState, Stance, first_release};
use crate::core::change::Change;
use crate::core::messages::Action;
use crate::core::objects::{Claim, ClaimState};
use crate::core::problem::{Problem, Reason};
use crate::drift::{Fate, digest};
use crate::key::{Kind, Pair};

/// The departing owner, if the object is to be deleted with it or is to lose its keys.
pub fn owner_to_prune<'a>(case: &Case<'a>) -> Option<&'a Claim> {
    let Case { facts, key, record, .. } = case;
    let lets_it_go = |stance: &Stance| stance.is_departing() && !case.retains(stance.claim);
    if !case.owning().all(lets_it_go) || record.ours()?.marks.fate != Fate::Delete {
        return None;
    }
    let owner = case.owner()?.claim;
    let config = &owner.pair.config;
    let is_a_subject_of_its_config = key.kind == config.kind.subject_kind()
        && facts.renders.select(&config.with(&key.name), facts.for_renders()).is_some();
    let has_keys = matches!(key.kind.as_str(), Kind::CONFIG_MAP | Kind::SECRET);
    let is_retained = is_a_subject_of_its_config
        || first_release::may_be_a_source(case, owner)
        || (case.is_someone_elses() && !has_keys);
    (!is_retained).then_some(owner)
}

/// The pairs in whose name the object is to be deleted or to lose fields, holds aside.
pub fn removing_pairs(case: &Case) -> Vec<Pair> {
    if let Some(owner) = owner_to_prune(case) {
        return vec![owner.pair.clone()];
    }
    if !case.claims().any(Claim::is_patch) {
        return Vec::new();
    }
    // A field that another claim wants too is lost all the same if that claim is held.
    let sums = [Sum::wanted(case), Sum::allowed(case, Act::Change)];
    sums.into_iter().flatten().flat_map(|sum| sum.removing).collect()
}

/// The plan for as long as the object cannot be pruned.
pub fn obstacle(case: &Case, owner: &Claim) -> Option<Plan> {
    if let Some(wait) = subjects_other_objects(case.facts, owner) {
        return Some(wait);
    }
    if !case.is_someone_elses()
        && let Some(held) = hold(case, owner)
    {
        return Some(held);
    }
    // Whoever deletes a config wants it gone, and it must not hang on the failures of others.
    if case.facts.configs.is_deleting(&owner.pair.config) {
        return None;
    }
    missing_successor(case, owner).or_else(|| failing_sharer(case, owner))
}

/// A deletion counts against its owner's limit alone. Every other hold of an owning claim stops it too.
fn hold(case: &Case, owner: &Claim) -> Option<Plan> {
    let act = |stance: &Stance| if stance.claim.pair == owner.pair { Act::Remove } else { Act::Change };
    let holds = case.owning().filter_map(|stance| Some((stance.hold_on(act(stance))?.1, stance.claim)));
    let (why, claim) = holds.min_by_key(|(why, _)| *why)?;
    Some(why.hold(case.facts, claim, "delete it"))
}

pub fn step(Case { record, .. }: &Case) -> Plan {
    let (Some(live), Some(written)) = (&record.live, &record.written) else {
        return Plan::at_rest(RestState::Blocked);
    };
    let owner = written.marks.owner_with_fate();
    let action =
        Action::Delete { uid: live.uid.to_text(), resource_version: record.resource_version(), owner };
    Plan::send(action, digest("delete"))
}

/// For one subject, creates and updates come before deletions.
fn subjects_other_objects(facts: Facts, owner: &Claim) -> Option<Plan> {
    let mut pairs = facts.pairs_of_subject(&owner.pair);
    let earlier = pairs.find_map(|pair| unsettled_objects(facts, &pair, u8::MAX).next().cloned())?;
    Some(Plan::Wait(Change::Progress(earlier)))
}

/// A subject must not be left without its quota, limit range or policy because the successor fails or is held.
fn missing_successor(&Case { facts, key, .. }: &Case, owner: &Claim) -> Option<Plan> {
    if !key.kind.is_fence() {
        return None;
    }
    let is_bringing =
        |pair: &Pair| has_yet_to_create(facts, pair, &key.kind) || may_fail_at(facts, pair, &key.kind);
    let pair = facts.pairs_of_subject(&owner.pair).find(is_bringing)?;
    let cause = format!("it stays while {}, which may replace it, is failing or held", pair.config);
    Some(Plan::blocked_until(
        Change::Subject(pair.subject.clone()),
        Problem::warning(Reason::AwaitingReplacement, cause),
    ))
}

fn has_yet_to_create(facts: Facts, pair: &Pair, kind: &Kind) -> bool {
    let is_rendered = |claim: &Claim| claim.state == ClaimState::Rendered && !claim.is_patch();
    let mut fences =
        facts.objects.claims_of(pair).filter(|(key, claim)| key.kind == *kind && is_rendered(claim));
    fences.any(|(key, _)| {
        facts.objects.get(key).is_some_and(|record| record.live.is_none() && !record.is_foreign)
    })
}

/// Whether a template fails for the pair that names this kind, or has rendered it.
fn may_fail_at(facts: Facts, pair: &Pair, kind: &Kind) -> bool {
    let is_selected = facts.renders.state(pair).is_some();
    let (true, Some(doubt), Some(revision)) = (is_selected, facts.doubt(pair), facts.revision(pair)) else {
        return false;
    };
    let naming = Vec::from_iter(revision.templates_naming(kind));
    // If no template names a kind of which the config has objects, any may have rendered them.
    let is_unnamed = naming.is_empty() && facts.objects.claimed_kinds(&pair.config).any(|it| it == kind);
    is_unnamed || naming.into_iter().any(|index| doubt.covers_index(index))
}

fn failing_sharer(case: &Case, owner: &Claim) -> Option<Plan> {
    let sharer = possible_sharers(case, owner).into_iter().next()?;
    let cause = format!("it stays while {sharer}, which may want it too, fails to render");
    Some(Plan::blocked_until(
        Change::RenderCompleted(sharer),
        Problem::warning(Reason::AwaitingReplacement, cause),
    ))
}
