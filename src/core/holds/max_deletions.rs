//! `maxDeletions`: all the deletions that a config has due are counted together, and pass or are held together.
//!
//! An object from which fields are taken back counts as a deletion.

use std::collections::BTreeSet;

use crate::api::HoldReason;
use crate::core::configs::{Holds, MaxDeletions, new_hold};
use crate::core::plan::{Case, Facts, Stance, removing_pairs};
use crate::core::time::{SECOND, Time};
use crate::key::{ConfigKey, ObjectKey, Pair};

/// How long a deletion counts towards `maxDeletions`.
const WINDOW: Time = 600 * SECOND;

/// Counts the deletions that are due, starts or ends the hold, and returns the deletions that may go ahead.
pub fn count(
    facts: Facts,
    config: &ConfigKey,
    uncounted: &[&ObjectKey],
    holds: &mut Holds,
    is_approved: bool,
) -> Vec<ObjectKey> {
    let is_still_rendered = |key: &&ObjectKey| {
        facts
            .objects
            .get(key)
            .is_some_and(|record| record.wanted_claims().any(|claim| claim.pair.config == *config))
    };
    let may_patches_shrink = holds.deletions.is_some() || uncounted.iter().any(is_still_rendered);
    let mut due = deletions_due(facts, config, may_patches_shrink);
    if holds.deletions.is_some() && !is_approved {
        if due.next().is_none() && can_hide_no_deletions(facts, config) {
            holds.deletions = None;
        }
        return Vec::new();
    }
    let due: BTreeSet<&ObjectKey> = due.collect();
    holds.recent_deletions.retain(|(at, _)| *at > facts.now - WINDOW);
    let total = due.len() + holds.recent_deletions.iter().map(|(_, count)| count).sum::<usize>();
    let limit = facts.configs.get(config).map(|config| config.safeguards.max_deletions);
    if is_approved {
        holds.deletions = None;
        holds.recent_deletions.clear();
    } else if !due.is_empty() && matches!(limit, Some(MaxDeletions::AtMost(limit)) if total > limit) {
        holds.deletions = Some(new_hold(HoldReason::DeletionsHeld, facts.now));
        return Vec::new();
    } else {
        holds.recent_deletions.push((facts.now, due.len()));
    }
    due.into_iter().cloned().collect()
}

fn can_hide_no_deletions(facts: Facts, config: &ConfigKey) -> bool {
    facts.knows_objects(config) && !facts.has_faults(config) && !facts.renders.has_unfinished_renders(config)
}

/// The objects that a config is about to delete or to take fields from, and that have not been counted yet. A patch
/// that is still rendered shows that it has lost fields only when it is rendered again, so those come last.
fn deletions_due<'a>(
    facts: Facts<'a>,
    config: &'a ConfigKey,
    may_patches_shrink: bool,
) -> impl Iterator<Item = &'a ObjectKey> {
    let inventory = facts.objects.inventory(config);
    let with_dropped_claims =
        inventory.into_iter().flat_map(|inventory| inventory.subjects_with_dropped_claims());
    let all = inventory
        .filter(|_| may_patches_shrink)
        .into_iter()
        .flat_map(|inventory| inventory.by_subject().keys());
    let pairs = with_dropped_claims.chain(all).map(|subject| config.with(subject));
    pairs.flat_map(move |pair| {
        facts.objects.of_pair(&pair).iter().filter(move |key| is_due(facts, &pair, key))
    })
}

fn is_due(facts: Facts, pair: &Pair, key: &ObjectKey) -> bool {
    let Some(record) = facts.objects.get(key) else { return false };
    let may_remove = record.claims_of(pair).filter(|claim| claim.is_patch() || !claim.is_wanted());
    let mut stances = may_remove.map(|claim| Stance::of(facts, key, record, claim));
    stances.any(|stance| stance.awaits_count())
        && removing_pairs(&Case::new(facts, key, record)).contains(pair)
}
