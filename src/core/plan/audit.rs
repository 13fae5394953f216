//! The claims of configs in Audit. Each config's are a case of their own, which leads to a comparison and to no step.

use std::collections::BTreeSet;

use super::desired::Sum;
use super::verdicts::{PairProblems, judge};
use super::{Case, ClaimProblems, Plan, Rest, RestState, Stance, apply, prerequisites};
use crate::core::cluster::Listing;
use crate::core::messages::{Compare, WatchKey};
use crate::core::objects::Verdicts;
use crate::drift::{Desired, Digest};
use crate::key::ConfigKey;

/// How an object stands to what one config renders.
enum AuditState {
    /// That is known with no request.
    Known(Rest),
    Unread(Box<Desired>),
}

/// Adds the verdicts and problems of the claims that `enforcing` leaves out. It returns the configs that need the
/// object read, each with its aim.
pub fn add_audits(
    enforcing: &Case,
    verdicts: &mut Verdicts,
    reports: &mut Vec<PairProblems>,
) -> Vec<(ConfigKey, Digest)> {
    let mut aims = Vec::from_iter(barred_creation(enforcing));
    for config in BTreeSet::from_iter(enforcing.bystanders.iter().map(|stance| &stance.claim.pair.config)) {
        let mut case = enforcing.of_config(config);
        case.stances.retain(Stance::is_audited);
        let (state, problems) = state_of(&case);
        let rest = match state {
            AuditState::Known(rest) => rest,
            AuditState::Unread(desired) => {
                aims.push((config.clone(), desired.aim()));
                last_result(&case, config)
            }
        };
        let is_spent =
            |stance: &Stance| !stance.claim.is_wanted() && !case.record.is_marked_for(stance.claim);
        reports.extend(judge(&case, &rest, &problems, is_spent, &mut verdicts.of_claims));
    }
    aims
}

/// Only a read tells whether a hold keeps back the creation of an object, or its adoption.
fn barred_creation(case: &Case) -> Option<(ConfigKey, Digest)> {
    let config = &case.barred_creator()?.pair.config;
    let (AuditState::Unread(desired), _) = state_of(&case.of_config(config)) else { return None };
    Some((config.clone(), desired.aim()))
}

/// The request that compares the object with what the config renders. `None` if that no longer has this aim, or if a
/// change just after the read could go unseen. A new plan, or the end of the list, then asks again.
pub fn comparison(enforcing: &Case, config: &ConfigKey, aim: Digest) -> Option<Compare> {
    let case = enforcing.of_config(config);
    let is_listing = case.facts.cluster.listing(&WatchKey::unfiltered(&case.key.kind)) == Listing::Pending;
    let (AuditState::Unread(desired), false) = (state_of(&case).0, is_listing) else { return None };
    let step = super::address(&case, apply::as_action(&case, *desired, None))?;
    Some(Compare { step, aim })
        .filter(|compare| compare.desired().is_some_and(|desired| desired.aim() == aim))
}

fn state_of(case: &Case) -> (AuditState, ClaimProblems) {
    let known = |rest| (AuditState::Known(rest), ClaimProblems::new());
    let absent = || Rest { state: RestState::Absent, ..Rest::default() };
    if let Some(Plan::Rest(unlisted)) = prerequisites::kind_is_listed(case) {
        return known(unlisted);
    }
    let Sum { desired, problems, .. } = match Sum::wanted(case) {
        Ok(sum) => sum,
        Err(problem) => return known(Rest { problem: Some(problem), ..Rest::default() }),
    };
    let is_on_its_way_out =
        case.facts.cluster.namespace(&case.key.namespace).is_some_and(|it| it.is_terminating);
    let state = match apply::rest(case, &desired) {
        _ if is_on_its_way_out || desired.contents().next().is_none() => AuditState::Known(absent()),
        Some(in_place) => AuditState::Known(in_place),
        None => AuditState::Unread(desired.into()),
    };
    (state, problems)
}

fn last_result(case: &Case, config: &ConfigKey) -> Rest {
    match case.facts.comparisons.result(case.key, config) {
        Some(None) => Rest { state: RestState::InPlace, ..Rest::default() },
        result => Rest { problem: result.flatten().cloned(), ..Rest::default() },
    }
}
