//! Holding steps back. Every step passes [`Holds::gate`], and each kind of hold has a file here.

mod guesses;
mod max_deletions;
mod pause;
mod takeover;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::api::{Hold, HoldReason};
use crate::core::change::Change;
use crate::core::configs::Config;
use crate::core::objects::Claim;
use crate::core::plan::{Case, Facts, Plan};
use crate::core::problem::Problem;
use crate::core::time::{SECOND, Time, timestamp};
use crate::drift::digest;
use crate::key::{ConfigKey, Name, ObjectKey};
use max_deletions::DeletionCount;

#[derive(Default)]
pub struct Holds(BTreeMap<ConfigKey, ConfigHolds>);

#[derive(Default)]
struct ConfigHolds {
    takeover: Option<Hold>,
    deletions: DeletionCount,
}

/// What has come of looking at a config's holds.
#[derive(Default)]
pub struct HoldUpdate {
    /// The objects whose deletion may now go ahead.
    pub permitted_deletions: Vec<ObjectKey>,
    /// Someone has approved the takeover, and with it the replacement of objects that cannot be adopted in place.
    pub permits_replacements: bool,
    pub changes: Vec<Change>,
    /// Too little is known yet, so the holds have to be looked at again.
    pub is_premature: bool,
}

impl Holds {
    /// Takes up the hold in a new config's status, or starts its takeover from the old operator.
    pub fn add_config(&mut self, now: Time, key: &ConfigKey, config: &Config) {
        let hold = if config.is_inherited() {
            // Creation times have whole seconds, so the takeover begins with the next one.
            Some(new_hold(HoldReason::TakeoverHeld, now + SECOND))
        } else {
            config.stored_status.hold.clone()
        };
        let of = |reason| hold.clone().filter(|hold| hold.reason == reason);
        let deletions = DeletionCount::new(of(HoldReason::DeletionsHeld));
        self.0.insert(key.clone(), ConfigHolds { takeover: of(HoldReason::TakeoverHeld), deletions });
    }

    pub fn forget_config(&mut self, key: &ConfigKey) {
        self.0.remove(key);
    }

    /// The hold that the status shows, and that can be approved.
    pub fn shown(&self, key: &ConfigKey) -> Option<&Hold> {
        let holds = self.0.get(key)?;
        holds.takeover.as_ref().or(holds.deletions.hold())
    }

    pub fn takeover(&self, key: &ConfigKey) -> Option<&Hold> {
        self.0.get(key)?.takeover.as_ref()
    }

    /// Whether the config has a takeover that its status does not show yet. The first status of a takeover always
    /// has the hold, and must not ask for approval before it is known whether anything is held.
    pub fn has_unannounced_takeover(&self, facts: Facts, key: &ConfigKey) -> bool {
        self.takeover(key).is_some()
            && facts.configs.get(key).is_some_and(|config| config.stored_status.kinds.is_none())
    }

    /// Lets a planned step pass, narrows it, or puts a wait or a verdict in its place. Each gate sees only
    /// what those before it have left of the step.
    pub fn gate(&mut self, case: Case, plan: Plan) -> Plan {
        let plan = pause::gate(case, plan);
        let plan = guesses::gate(case, plan);
        let plan = max_deletions::gate(case, plan, &mut self.0);
        takeover::gate(case, plan, |config| self.takeover(config))
    }

    /// Starts, approves or ends a config's holds. `problems` are those that it reports, each with its subject.
    /// They are `None` until all its objects have been planned.
    pub fn update<'a>(
        &mut self,
        facts: Facts,
        key: &ConfigKey,
        problems: Option<impl Iterator<Item = (&'a Name, &'a Problem)>>,
    ) -> HoldUpdate {
        let approval = facts.configs.get(key).and_then(|config| config.approval.as_ref());
        let is_approved = self.shown(key).is_some_and(|hold| approval == Some(&hold.id));
        let mut update = HoldUpdate::default();
        let Some(holds) = self.0.get_mut(key) else { return update };
        if holds.takeover.is_none() && !holds.deletions.needs_count() {
            return update;
        }
        if !facts.knows_claims() || !facts.has_searched(key) || facts.unexplained_deletion(key).is_some() {
            return HoldUpdate { is_premature: true, ..update };
        }
        if holds.deletions.needs_count() {
            update.permitted_deletions =
                holds.deletions.count(facts, key, is_approved && holds.takeover.is_none());
            update.changes.push(Change::DeletionsCounted(key.clone()));
        }
        if let Some(hold) = &holds.takeover
            && (is_approved || takeover::is_over(facts, key, hold, problems))
        {
            holds.takeover = None;
            update.changes.push(Change::Kinds(key.clone()));
            if is_approved {
                update.permits_replacements = true;
                update.changes.push(Change::Swept(key.clone()));
            }
        }
        update
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Whether a pause, a ring or a guess keeps the claim from having any effect for now.
fn is_suspended(facts: Facts, claim: &Claim) -> bool {
    facts.is_frozen(&claim.pair) || guesses::guess_behind(facts, claim).is_some()
}

fn new_hold(reason: HoldReason, since: Time) -> Hold {
    // The letter keeps YAML from reading the id as a number.
    Hold { reason, id: format!("h{:010x}", digest(since).0.get() >> 24), since: timestamp(since) }
}
