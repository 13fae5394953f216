//! The end of planning an object that has no step to send: how each claim stands, and which claims are spent.

use super::{Act, Case, ClaimProblems, May, Rest, RestState, Stance};
use crate::core::objects::{Claim, ClaimState, Verdict, Verdicts};
use crate::core::problem::{Problem, Reason};
use crate::drift::Fate;
use crate::key::{ConfigKey, Pair};

/// What one pair has to report about the object. It is empty if all is well.
pub struct PairProblems {
    pub pair: Pair,
    pub problems: Vec<Problem>,
    /// The pair's claims are gone, so only an Event can still tell of the problems.
    pub is_event_only: bool,
}

pub fn verdicts(
    case: &Case,
    mut rest: Rest,
    claim_problems: &ClaimProblems,
) -> (Verdicts, Vec<PairProblems>) {
    let given_up = give_up_on_finalizer(case, &mut rest);
    let mut of_claims = vec![None; case.record.claims.len()];
    let is_spent = |stance: &Stance| is_spent(case, stance, &rest);
    let mut reports = judge(case, &rest, claim_problems, is_spent, &mut of_claims);
    reports.extend(given_up);
    let is_in_place = rest.state == RestState::InPlace;
    let free = case.stances.iter().chain(&case.bystanders).filter(|stance| stance.leaves_object_to_others());
    let left_to_others = free.filter_map(|stance| case.record.claims.element_offset(stance.claim)).collect();
    (Verdicts { of_claims, left_to_others, is_in_place, confirmed: rest.confirmed }, reports)
}

/// Fills in the verdicts of the case's claims among those of all the record's, and returns their problems.
pub fn judge(
    case: &Case,
    rest: &Rest,
    claim_problems: &ClaimProblems,
    is_spent: impl Fn(&Stance) -> bool,
    verdicts: &mut [Option<Verdict>],
) -> Vec<PairProblems> {
    let mut reports = Vec::new();
    // An object counts once for each config, however many of its subjects share it.
    let mut counted: Vec<&ConfigKey> = Vec::new();
    for of_pair in case.stances.chunk_by(|a, b| a.claim.pair == b.claim.pair) {
        let pair = &of_pair[0].claim.pair;
        let may_count = case.facts.configs.governing(pair).is_some();
        let mut problems = Vec::new();
        for stance in of_pair.iter().filter(|stance| !is_spent(stance)) {
            let (is_in_place, problem) = assess(stance, rest, claim_problems);
            let verdict = match problem {
                _ if is_in_place && may_count && !counted.contains(&&pair.config) => Verdict::Counted,
                _ if is_in_place => Verdict::InPlace,
                Some(problem) if problem.is_failure || problem.reason == Reason::Held => Verdict::Stuck,
                _ => Verdict::Other,
            };
            counted.extend((verdict == Verdict::Counted).then_some(&pair.config));
            if let Some(position) = case.record.claims.element_offset(stance.claim) {
                verdicts[position] = Some(verdict);
            }
            problems.extend(problem.map(|problem| in_template_of(stance.claim, problem)));
        }
        reports.push(PairProblems { pair: pair.clone(), problems, is_event_only: false });
    }
    reports
}

/// Whether the claim has what it wants, and its problem.
fn assess<'a>(
    stance: &Stance,
    rest: &'a Rest,
    claim_problems: &'a ClaimProblems,
) -> (bool, Option<&'a Problem>) {
    let claim = stance.claim;
    if claim.state == ClaimState::Rendered
        && let Some(problem) = claim_problems.get(&(claim.pair.clone(), claim.template))
    {
        return (false, Some(problem));
    }
    if rest.unaffected.contains(&(claim.pair.clone(), claim.mode)) {
        return (!stance.is_departing(), None);
    }
    (rest.state == RestState::InPlace, rest.problem.as_ref())
}

/// Someone else's finalizer on an object must not keep a config that is being deleted.
fn give_up_on_finalizer(case: &Case, rest: &mut Rest) -> Option<PairProblems> {
    let is_blocked = rest.problem.as_ref().is_some_and(|problem| problem.reason == Reason::DeletionBlocked);
    if !is_blocked {
        return None;
    }
    let owner =
        Some(case.owner()?.claim).filter(|owner| case.facts.configs.is_deleting(&owner.pair.config))?;
    rest.state = RestState::Absent;
    Some(PairProblems {
        pair: owner.pair.clone(),
        problems: Vec::from_iter(rest.problem.take()),
        is_event_only: true,
    })
}

/// Whether a claim that is no longer rendered has nothing left to undo or to protect.
fn is_spent(case: &Case, stance: &Stance, rest: &Rest) -> bool {
    let Case { facts, key, record, .. } = case;
    let is_blocked = rest.state == RestState::Blocked;
    if stance.claim.is_wanted() || (is_blocked && facts.objects.is_unconfirmed(key)) {
        return false;
    }
    if record.written.is_none() {
        return true;
    }
    let Claim { pair, mode, .. } = stance.claim;
    // A config that is being deleted does not wait for a step that only another claim needs.
    let has_done_its_part =
        facts.configs.is_deleting(&pair.config) && rest.unaffected.contains(&(pair.clone(), *mode));
    stance.is_departing() && (!is_blocked || has_done_its_part || !still_matters(case, stance))
}

/// Whether the step that is blocked has something to do for this departing claim.
fn still_matters(case: &Case, stance: &Stance) -> bool {
    let claim = stance.claim;
    let Some(written) = &case.record.written else { return false };
    if claim.is_patch() {
        // A patch on the subject has gone with it, if the subject has been made again since.
        let has_gone = *case.key == claim.pair.subject_key() && claim.age != case.facts.age(&claim.pair);
        return !has_gone && written.marks.name(&claim.pair, claim.mode);
    }
    let Some(owner) = case.owner() else { return false };
    // Another config may own this object, but this claim can still pause it or keep it from deletion.
    let is_retain_unwritten = case.retains(claim) && written.marks.fate == Fate::Delete;
    owner.claim.pair == claim.pair || is_retain_unwritten || stance.may(Act::Change) != May::Yes
}

/// A claim that is not rendered may be from a template that has another index now.
fn in_template_of(claim: &Claim, problem: &Problem) -> Problem {
    match claim.state {
        ClaimState::Rendered => problem.clone().in_template(claim.template as usize, claim.template_name()),
        ClaimState::Remembered | ClaimState::Dropped => problem.clone(),
    }
}
