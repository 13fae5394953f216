//! What an object's marks record of its claims, for the decisions that a restart would otherwise have to guess.
//!
//! Marks name one owner. After a start, another pair that shared the object has no claim until it has rendered,
//! and its template may be failing. So the marks also record the configs that share the object.

use std::collections::BTreeSet;

use super::{Case, Stance, first_release};
use crate::core::objects::{Claim, Relation};
use crate::drift::{Desired, Fate, Fates, Marks, Origin, Provenance};
use crate::key::{ConfigKey, Kind};

pub fn fates(case: &Case, owner: &Claim) -> Fates {
    Fates {
        if_made: fate(case, owner, Origin::Made),
        if_found: fate(case, owner, Origin::Found),
        is_disposable: owner.policy.is_disposable,
        assumed_origin: owner.policy.assumed_origin(),
    }
}

pub fn set_owner(desired: &mut Desired, case: &Case, stance: &Stance) {
    let winner = stance.claim;
    let written = case.record.ours().map(|written| &written.marks).filter(|marks| marks.owner == winner.pair);
    let template =
        if winner.source.is_some() { winner.template_name() } else { written.and_then(Marks::template) };
    let (granted, recorded) = (winner.grants(), written.map(Marks::grants));
    // A takeover holds a cut back. A quota that the grant does not size must not record that cut meanwhile.
    let grants = if stance.is_taken_over() { recorded.or(granted) } else { granted.or(recorded) };
    // Only quotas record grants, since tenants cannot write their marks.
    let grants = grants.filter(|_| case.key.kind.as_str() == Kind::QUOTA);
    let provenance = Provenance {
        template: template.cloned(),
        shared_with: sharers(case, winner),
        grants: grants.unwrap_or_default().into(),
        ..Provenance::default()
    };
    desired.set_owner(&winner.pair, fates(case, winner), provenance);
}

/// Marks name only the winner. Another claim's `Retain` is therefore written for good, to outlast a restart.
fn fate(case: &Case, winner: &Claim, origin: Origin) -> Fate {
    if case.record.ours().is_some_and(|written| written.marks.fate == Fate::AlwaysRetain) {
        Fate::AlwaysRetain
    } else if case.retains_if(winner, origin) {
        Fate::Retain
    } else if case.owning_claims().any(|claim| case.retains_if(claim, origin)) {
        Fate::AlwaysRetain
    } else {
        Fate::Delete
    }
}

/// The configs to record as sharing the object with `winner`.
fn sharers(case: &Case, winner: &Claim) -> BTreeSet<ConfigKey> {
    let owner = case.owner().map(|owner| owner.claim);
    let recorded = case.record.ours().and_then(|written| written.marks.sharers());
    let has_shared_it = |claim: &Claim| {
        owner.is_some_and(|owner| {
            owner.pair == claim.pair || recorded.is_none_or(|it| it.contains(&claim.pair.config))
        })
    };
    let shares_it = |stance: &&Stance| {
        let renders_the_same = case.contends(stance) && stance.claim.relation_to(winner) == Relation::Shares;
        renders_the_same || (stance.is_in_doubt() && has_shared_it(stance.claim))
    };
    let others = case.owning().filter(|stance| stance.claim.pair != winner.pair);
    let with_claims = others.filter(shares_it).map(|stance| stance.claim.pair.config.clone());
    with_claims.chain(owner.into_iter().flat_map(|owner| possible_sharers(case, owner))).collect()
}

/// The configs that may share the object through a pair which has not rendered since the start.
pub fn possible_sharers(case: &Case, owner: &Claim) -> Vec<ConfigKey> {
    let Case { facts, record, .. } = case;
    let (Some(written), Some(_)) = (record.ours(), facts.configs.governing(&owner.pair)) else {
        return Vec::new();
    };
    match written.marks.sharers() {
        Some(recorded) => {
            recorded.iter().filter(|config| facts.may_want_more(config, None)).cloned().collect()
        }
        None => first_release::possible_sharers(case, owner),
    }
}
