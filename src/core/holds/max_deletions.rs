//! `maxDeletions`: all the deletions that a config has due are counted together, and pass or are held together.
//!
//! An object from which fields are taken back counts as a deletion.

use std::collections::{BTreeMap, BTreeSet};

use super::{ConfigHolds, is_suspended, new_hold};
use crate::api::{Hold, HoldReason};
use crate::core::change::Change;
use crate::core::configs::MaxDeletions;
use crate::core::messages::Action;
use crate::core::objects::Claim;
use crate::core::plan::{
    Case, Facts, Plan, Proposal, Rest, Restraint, doomed_holder, pairs_losing_fields, restrained_step,
};
use crate::core::problem::{Problem, Reason};
use crate::core::time::{SECOND, Time};
use crate::key::{ConfigKey, ConfigKind, Name, ObjectKey, Pair};

/// How long a deletion counts towards `maxDeletions`.
const WINDOW: Time = 600 * SECOND;

#[derive(Default)]
pub struct DeletionCount {
    hold: Option<Hold>,
    /// A deletion waits to be counted.
    is_asked: bool,
    /// A patch that is still rendered may have lost fields, so the claims that were dropped do not show all that is due.
    has_shrinking_patch: bool,
    /// How many deletions were let through, and when.
    recent: Vec<(Time, usize)>,
}

pub fn gate(case: Case, plan: Plan, holds: &mut BTreeMap<ConfigKey, ConfigHolds>) -> Plan {
    let Plan::Send(Proposal { action, .. }) = &plan else { return plan };
    let mut held = Vec::new();
    for pair in removing_pairs(case, action) {
        let Some(ConfigHolds { deletions: count, .. }) = holds.get_mut(&pair.config) else { continue };
        let limit = limit(case.facts, &pair.config);
        if count.hold.is_none() && limit == MaxDeletions::Unlimited {
            continue;
        }
        count.has_shrinking_patch |= case.record.claims_of(&pair).any(Claim::is_wanted);
        if count.hold.is_none() && limit != MaxDeletions::Unknown {
            count.is_asked = true;
            return Plan::Wait(Change::DeletionsCounted(pair.config.clone()));
        }
        held.push(pair);
    }
    match action {
        _ if held.is_empty() => plan,
        Action::Apply(_) => without_taking_back(case, &held),
        _ => Plan::blocked(Problem::warning(
            Reason::Held,
            "maxDeletions holds back the step that would delete it",
        )),
    }
}

/// The pairs in whose name a step deletes the object or takes fields back from it, as far as that has to be counted.
fn removing_pairs(case: Case, action: &Action) -> Vec<Pair> {
    let mut pairs = match action {
        Action::Delete { owner, .. } => vec![owner.pair.clone()],
        Action::Apply(apply) if case.record.ours().is_some() => apply.desired.pairs_losing_fields(),
        _ => Vec::new(),
    };
    pairs.retain(|pair| !is_exempt(case, pair));
    pairs
}

/// The other claims on the object still have their way, and so do the fields that the held ones still set.
fn without_taking_back(case: Case, held: &[Pair]) -> Plan {
    let restraint = Restraint { is_frozen: &|claim| is_suspended(case.facts, claim), keeping_fields: held };
    let problem = Problem::warning(
        Reason::Held,
        "maxDeletions holds back the step that would take fields back from it",
    );
    restrained_step(case, restraint, Rest { problem: Some(problem), ..Rest::default() })
}

fn limit(facts: Facts, config: &ConfigKey) -> MaxDeletions {
    facts.configs.get(config).map_or(MaxDeletions::Unlimited, |config| config.safeguards.max_deletions)
}

/// Whoever deletes a Namespace means all that goes with it, and whoever drops a guard means its policies.
fn is_exempt(Case { facts, key, record }: Case, pair: &Pair) -> bool {
    let is_subject_gone = pair.config.kind == ConfigKind::Namespace
        && facts.cluster.subject(pair).is_none_or(|namespace| namespace.is_terminating);
    let goes_anyway =
        facts.cluster.namespace(&key.namespace).is_some_and(|namespace| namespace.is_terminating);
    pair.is_guard() || is_subject_gone || goes_anyway || record.claims_of(pair).all(|claim| claim.may_delete)
}

impl DeletionCount {
    pub fn new(stored_hold: Option<Hold>) -> Self {
        Self { has_shrinking_patch: stored_hold.is_some(), hold: stored_hold, ..Self::default() }
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    pub fn needs_count(&self) -> bool {
        self.is_asked || self.hold.is_some()
    }

    /// Counts the deletions that are due, starts or ends the hold, and returns the deletions that may go ahead.
    pub fn count(&mut self, facts: Facts, config: &ConfigKey, is_approved: bool) -> Vec<ObjectKey> {
        self.is_asked = false;
        let mut due = deletions_due(facts, config, self.has_shrinking_patch);
        if self.hold.is_some() && !is_approved {
            if due.next().is_none() && can_hide_no_deletions(facts, config) {
                self.hold = None;
            }
            return Vec::new();
        }
        let due: BTreeSet<&ObjectKey> = due.collect();
        self.recent.retain(|(at, _)| *at > facts.now - WINDOW);
        let total = due.len() + self.recent.iter().map(|(_, count)| count).sum::<usize>();
        if is_approved {
            self.hold = None;
            self.recent.clear();
        } else if !due.is_empty()
            && matches!(limit(facts, config), MaxDeletions::AtMost(limit) if total > limit)
        {
            self.hold = Some(new_hold(HoldReason::DeletionsHeld, facts.now));
            return Vec::new();
        } else {
            self.recent.push((facts.now, due.len()));
        }
        self.has_shrinking_patch = false;
        due.into_iter().cloned().collect()
    }
}

fn can_hide_no_deletions(facts: Facts, config: &ConfigKey) -> bool {
    facts.knows_objects(config) && !facts.has_faults(config) && !facts.renders.has_unfinished_renders(config)
}

/// The objects that a config is about to delete or to take fields from, and that have not been counted yet.
fn deletions_due<'a>(
    facts: Facts<'a>,
    config: &'a ConfigKey,
    has_shrinking_patch: bool,
) -> impl Iterator<Item = &'a ObjectKey> {
    // While a hold stands only the first is asked for, so the subjects are not collected.
    let subjects: Box<dyn Iterator<Item = &Name>> = match facts.objects.inventory(config) {
        Some(inventory) if has_shrinking_patch => Box::new(inventory.by_subject().keys()),
        Some(inventory) => Box::new(inventory.subjects_with_dropped_claims()),
        None => Box::new(std::iter::empty()),
    };
    let pairs = subjects.map(|subject| config.with(subject)).filter(move |pair| !facts.is_frozen(pair));
    pairs.flat_map(move |pair| {
        facts.objects.of_pair(&pair).iter().filter(move |key| is_due(facts, &pair, key))
    })
}

fn is_due(facts: Facts, pair: &Pair, key: &ObjectKey) -> bool {
    let Some(record) = facts.objects.get(key) else { return false };
    let case = Case { facts, key, record };
    if is_exempt(case, pair) {
        return false;
    }
    match doomed_holder(case) {
        Some(holder) => holder.pair == *pair,
        None => {
            // The pair's own claims count even if they are guessed. Otherwise nothing would seem due after a start
            // without settings, and its stored hold would end with no approval.
            let is_frozen = |claim: &Claim| claim.pair != *pair && is_suspended(facts, claim);
            let restraint = Restraint { is_frozen: &is_frozen, ..Restraint::NONE };
            pairs_losing_fields(case, restraint).contains(pair)
        }
    }
}
