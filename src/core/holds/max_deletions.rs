//! `maxDeletions`: all the deletions that a config has due are counted together, and pass or are held together.

use super::new_hold;
use crate::api::{Hold, HoldReason};
use crate::core::change::Change;
use crate::core::messages::Action;
use crate::core::objects::Claim;
use crate::core::plan::{Case, Facts, Plan, Proposal, doomed_holder};
use crate::core::problem::{Problem, Reason};
use crate::core::time::{SECOND, Time};
use crate::key::{ConfigKey, ConfigKind, ObjectKey};

/// How long a deletion counts towards `maxDeletions`.
const WINDOW: Time = 600 * SECOND;

#[derive(Default)]
pub struct DeletionCount {
    hold: Option<Hold>,
    /// A deletion waits to be counted.
    is_asked: bool,
    /// How many deletions were let through, and when.
    recent: Vec<(Time, usize)>,
}

pub fn gate<'a>(
    case: Case,
    plan: Plan,
    count_of: impl FnOnce(&ConfigKey) -> Option<&'a mut DeletionCount>,
) -> Plan {
    let Plan::Send(Proposal { action: Action::Delete { .. }, .. }) = &plan else { return plan };
    let Some(holder) = case.record.holder().filter(|holder| !is_exempt(case.facts, holder)) else {
        return plan;
    };
    let config = &holder.pair.config;
    let Some(count) = count_of(config) else { return plan };
    if count.hold.is_some() {
        return Plan::blocked(Problem::warning(
            Reason::Held,
            "maxDeletions holds back the step that would delete it",
        ));
    }
    if limit(case.facts, config).is_none() {
        return plan;
    }
    count.is_asked = true;
    Plan::Wait(Change::DeletionsCounted(config.clone()))
}

fn limit(facts: Facts, config: &ConfigKey) -> Option<usize> {
    facts.configs.get(config)?.revision.max_deletions
}

/// Whoever deletes a Namespace means all that goes with it.
fn is_exempt(facts: Facts, claim: &Claim) -> bool {
    let is_namespace_gone = claim.pair.config.kind == ConfigKind::Namespace
        && facts.cluster.subject(&claim.pair).is_none_or(|namespace| namespace.is_terminating);
    claim.may_delete || is_namespace_gone
}

impl DeletionCount {
    pub fn new(stored_hold: Option<Hold>) -> Self {
        Self { hold: stored_hold, ..Self::default() }
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    pub fn needs_count(&self) -> bool {
        self.is_asked || self.hold.is_some()
    }

    /// Counts the deletions that are due, starts or ends the hold, and returns the deletions that may go ahead.
    pub fn count(&mut self, facts: Facts, config: &ConfigKey, is_approved: bool) -> Vec<ObjectKey> {
        let due = deletions_due(facts, config);
        self.is_asked = false;
        self.recent.retain(|(at, _)| *at > facts.now - WINDOW);
        let total = due.len() + self.recent.iter().map(|(_, count)| count).sum::<usize>();
        if is_approved {
            self.hold = None;
            self.recent.clear();
        } else if self.hold.is_some() {
            if due.is_empty() && can_hide_no_deletions(facts, config) {
                self.hold = None;
            }
        } else if !due.is_empty() && limit(facts, config).is_some_and(|limit| total > limit) {
            self.hold = Some(new_hold(HoldReason::DeletionsHeld, facts.now));
        } else {
            self.recent.push((facts.now, due.len()));
        }
        if self.hold.is_some() { Vec::new() } else { due }
    }
}

fn can_hide_no_deletions(facts: Facts, config: &ConfigKey) -> bool {
    facts.knows_objects(config) && !facts.has_faults(config) && !facts.renders.has_unfinished_renders(config)
}

/// The objects that a config is about to delete, and that have not been counted yet.
fn deletions_due(facts: Facts, config: &ConfigKey) -> Vec<ObjectKey> {
    let subjects = facts
        .objects
        .inventory(config)
        .into_iter()
        .flat_map(|inventory| inventory.subjects_with_dropped_claims());
    let mut due = Vec::new();
    for pair in subjects.map(|subject| config.with(subject)).filter(|pair| !facts.is_paused(pair)) {
        for key in facts.objects.of_pair(&pair) {
            let holder = facts.objects.get(key).and_then(|record| doomed_holder(Case { facts, key, record }));
            let is_ours_to_delete =
                holder.is_some_and(|holder| holder.pair == pair && !is_exempt(facts, holder));
            let goes_anyway =
                facts.cluster.namespace(&key.namespace).is_some_and(|namespace| namespace.is_terminating);
            if is_ours_to_delete && !goes_anyway {
                due.push(key.clone());
            }
        }
    }
    due
}
