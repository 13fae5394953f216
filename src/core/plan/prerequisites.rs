//! What has to be known or done before an object is looked at, whatever its claims want.

use super::{Case, Facts, Plan, Rest, RestState, Stance};
use crate::core::change::{Change, Dependency};
use crate::core::cluster::Listing;
use crate::core::messages::{Action, WatchKey};
use crate::core::objects::{Claim, ClaimState, LastStep, tier};
use crate::core::problem::{Problem, Reason};
use crate::drift::digest;
use crate::key::{ConfigKind, Kind, ObjectKey, Pair};

/// The plan for the first prerequisite that is not met.
pub fn unmet(case: &Case) -> Option<Plan> {
    kind_is_listed(case)
        .or_else(|| namespace_is_ours(case))
        .or_else(|| namespace_exists(case))
        .or_else(|| is_confirmed(case))
        .or_else(|| earlier_tiers_are_made(case))
        .or_else(|| grants_are_final(case))
        .or_else(|| successors_are_known(case))
}

pub fn kind_is_listed(case: &Case) -> Option<Plan> {
    let Case { facts, key, .. } = *case;
    if facts.cluster.catalog().is_gone(&key.kind) {
        return Some(Plan::at_rest(RestState::Absent));
    }
    match facts.cluster.listing(&WatchKey::bodies(&key.kind)) {
        Listing::Done if facts.objects.is_recovered(&key.kind) => None,
        Listing::Failed(cause) => {
            // A config that renders the kind is swept when the list succeeds, so its objects need not wait for that.
            let is_rendered = case.claims().any(|claim| claim.state == ClaimState::Rendered);
            let until = (!is_rendered).then(|| Change::Watch(key.kind.clone()));
            Some(Plan::Rest(Rest {
                problem: Some(Problem::failure(Reason::CannotList, cause)),
                until,
                ..Rest::default()
            }))
        }
        _ => Some(Plan::Wait(Change::Watch(key.kind.clone()))),
    }
}

fn namespace_exists(case: &Case) -> Option<Plan> {
    let Case { facts, key, record, .. } = *case;
    let name = if key.kind.as_str() == Kind::NAMESPACE { &key.name } else { &key.namespace };
    let is_wanted = case.wanted_claims().next().is_some();
    let absent = |problem| {
        let until =
            is_wanted.then(|| Change::Input(Dependency::Subject(ConfigKind::Namespace, name.clone())));
        Some(Plan::Rest(Rest { state: RestState::Absent, problem, until, ..Rest::default() }))
    };
    if let Some(namespace) = facts.cluster.namespace(name) {
        return if namespace.is_terminating { absent(None) } else { None };
    }
    // An object proves that its namespace exists, whatever the slower watch on Namespaces says.
    if record.live.is_some() || facts.objects.is_unconfirmed(key) {
        return None;
    }
    if key.namespace.is_empty() {
        // Nothing is left to take back from a Namespace that has gone, so no hold has to wait for that.
        return if key.kind.as_str() == Kind::NAMESPACE && !is_wanted { absent(None) } else { None };
    }
    let namespace = key.namespace_key();
    if is_wanted && facts.objects.is_unsettled(&namespace) {
        return Some(Plan::Wait(Change::Progress(namespace)));
    }
    let have_we_made_it = facts.objects.get(&namespace).is_some_and(|made| made.live.is_some());
    if is_wanted && have_we_made_it {
        return None;
    }
    absent(Some(Problem::failure(Reason::NamespaceMissing, "its namespace does not exist")))
}

fn is_confirmed(case: &Case) -> Option<Plan> {
    let needs_read = case.facts.objects.is_unconfirmed(case.key) || case.needs_read_for_fallback();
    needs_read.then(|| Plan::send(Action::Check, digest("check")))
}

fn earlier_tiers_are_made(case: &Case) -> Option<Plan> {
    let Case { facts, key, .. } = *case;
    let pair = &case.wanted_claims().next()?.pair;
    // One failure stops nothing else, not even while it is too young to report.
    let has_not_failed =
        |key: &&ObjectKey| facts.objects.get(key).is_some_and(|record| record.last_step != LastStep::Failed);
    let earlier = unsettled_objects(facts, pair, tier(&key.kind)).find(has_not_failed)?;
    Some(Plan::Wait(Change::Progress(earlier.clone())))
}

/// A first grant is made before it is known which quotas the team has already. So nothing is written from it until
/// every namespace has been rendered, and has shown those.
fn grants_are_final(case: &Case) -> Option<Plan> {
    let Case { facts, key, .. } = *case;
    let mut granted = case.claims().filter(|claim| claim.grants().is_some_and(|grants| !grants.is_empty()));
    let change = granted.find_map(|Claim { pair, .. }| match facts.budgets.is_provisional(pair) {
        _ if key.kind.as_str() == Kind::QUOTA && facts.budgets.is_awaited_by(pair) => {
            Some(Change::Subject(pair.subject.clone()))
        }
        true if facts.renders.has_stale_pairs(&pair.config) => Some(Change::ClaimsKnown),
        true if facts.renders.has_unfinished_sweep(&pair.config) => {
            Some(Change::RenderCompleted(pair.config.clone()))
        }
        _ => None,
    });
    change.map(Plan::Wait)
}

fn namespace_is_ours(case: &Case) -> Option<Plan> {
    let Case { facts, key, .. } = *case;
    let pair = &case.wanted_claims().next()?.pair;
    if facts.objects.is_unconfirmed(key)
        || !case.wanted_claims().all(|claim| case.is_new_in_foreign_namespace(claim))
    {
        return None;
    }
    let namespace = key.namespace_key();
    if facts.objects.is_unsettled(&namespace) {
        return Some(Plan::Wait(Change::Progress(namespace)));
    }
    if facts.may_leave_a_namespace(pair) && !facts.is_failing(pair) {
        return Some(Plan::Wait(Change::Subject(pair.subject.clone())));
    }
    let is_found = facts.objects.get(&namespace).is_some_and(|it| it.is_foreign || it.live.is_some());
    let problem = if is_found {
        Problem::warning(Reason::NotOurs, "its namespace is someone else's, and ifExists is Leave")
    } else if facts.may_leave_a_namespace(pair) {
        Problem::warning(
            Reason::NotOurs,
            "its namespace may be someone else's, while the template that makes it fails",
        )
    } else {
        Problem::failure(Reason::NamespaceMissing, "its namespace has not been made")
    };
    let until = Some(Change::Progress(namespace));
    Some(Plan::Rest(Rest { state: RestState::Absent, problem: Some(problem), until, ..Rest::default() }))
}

/// The objects that `pair` wants to own, of a tier below `limit`, whose steps are still to come. The last is first.
pub fn unsettled_objects<'a>(
    facts: Facts<'a>,
    pair: &'a Pair,
    limit: u8,
) -> impl Iterator<Item = &'a ObjectKey> {
    let objects = facts.objects.of_pair(pair);
    let earlier = &objects[..objects.partition_point(|key| tier(&key.kind) < limit)];
    let is_wanted = move |key: &ObjectKey| {
        let mut claims = facts.objects.get(key).into_iter().flat_map(|record| record.claims_of(pair));
        claims.any(|claim| claim.is_wanted() && !claim.is_patch())
    };
    earlier.iter().rev().filter(move |key| facts.objects.is_unsettled(key) && is_wanted(key))
}

/// A claim that is no longer rendered is acted on only when no render is outstanding that could take its place.
fn successors_are_known(case: &Case) -> Option<Plan> {
    let mut dropped = case.stances.iter().filter(|stance| !stance.claim.is_wanted());
    dropped.find_map(|stance| outstanding_render(case, stance)).map(Plan::Wait)
}

fn outstanding_render(case: &Case, stance: &Stance) -> Option<Change> {
    let (Case { facts, key, .. }, dropped) = (case, stance.claim);
    if !facts.knows_claims() {
        return Some(Change::ClaimsKnown);
    }
    if let Some(change) = facts.unexplained_deletion(&dropped.pair.config) {
        return Some(change);
    }
    if stance.is_in_doubt() {
        return None;
    }
    let config = &dropped.pair.config;
    if facts.renders.has_unfinished_sweep(config)
        || (may_go_to_another_subject(case, &dropped.pair) && facts.renders.has_unfinished_renders(config))
    {
        return Some(Change::RenderCompleted(config.clone()));
    }
    for pair in facts.pairs_of_subject(&dropped.pair) {
        if facts.renders.state(&pair).is_some_and(|state| state.is_unfinished) {
            return Some(Change::Subject(pair.subject.clone()));
        }
        // Bindings do not wait for lookups. A tenant could otherwise delay a revocation by editing a looked-up
        // object in a loop.
        if key.kind.is_binding() {
            continue;
        }
        let mut lookups = facts.renders.lookups_of(&pair);
        if let Some(behind) = lookups.find(|id| facts.cluster.is_lookup_behind(id)) {
            return Some(Change::LookupRead(behind.clone()));
        }
    }
    None
}

/// Whether the object is about to go, and lies where another subject may want it. Bindings are left out, since no
/// other tenant's render may delay a revocation.
fn may_go_to_another_subject(case: &Case, pair: &Pair) -> bool {
    let key = case.key;
    let is_outside = key.namespace != pair.subject && *key != pair.subject_key();
    is_outside && !key.kind.is_binding() && case.wanted_claims().next().is_none()
}
