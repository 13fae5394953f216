//! Budgets: how much of its team's total each namespace is granted.
//!
//! A render first says what its namespace wishes, and stays unfinished until that has been answered. The only record
//! of a grant is in the marks of the quotas that were rendered from it, whichever config wrote them. So after a start,
//! a restore or a rename the accounts fill from those.

mod account;
mod allocation;
mod ledger;
mod quotas;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use internment::ArcIntern;
use serde_json::Value;

use crate::core::change::{Change, Dependency};
use crate::core::cluster::Cluster;
use crate::core::configs::{Budget, Wish};
use crate::core::messages::WatchEvent;
use crate::core::time::Time;
use crate::drift::{Grant, Grants};
use crate::key::{ConfigKey, Name, ObjectKey, Pair, name};
use crate::quantity::Quantity;
use account::QuotaShare;
use ledger::Ledger;
use quotas::Quotas;

/// If more grants of one config move at once, it is swept, so that a fleet is never queued whole.
const MAX_SINGLE_RENDERS: usize = 200;

#[derive(Default)]
pub struct Budgets {
    ledgers: BTreeMap<ConfigKey, Vec<Ledger>>,
    /// The configs with a team whose total has to be divided again.
    due: BTreeSet<ConfigKey>,
    quotas: Quotas,
}

/// The grants that one ResourceQuota has for one pair, or may be about to have.
#[derive(Default)]
pub struct Charges<'a> {
    /// In the marks that the operator has last written.
    pub written: &'a [ArcIntern<Grant>],
    /// In a write that is on its way, or has had no reply.
    pub sent: &'a [ArcIntern<Grant>],
    /// In the pair's claim.
    pub rendered: &'a [ArcIntern<Grant>],
    /// Whether the pair owns the quota or wants to, so that the quota's record and use count for it.
    pub is_its_own: bool,
}

/// How a team stands. Amounts are in billionths.
#[derive(Clone, Copy, Debug)]
pub struct TeamTotals {
    pub total: Quantity,
    /// What its namespaces count for.
    pub taken: i128,
    pub asked: i128,
}

impl TeamTotals {
    pub fn free(self) -> Quantity {
        self.total.with_nanos(self.total.nanos().saturating_sub(self.taken).max(0))
    }
}

// What the later parts ask.
impl Budgets {
    pub fn has_any(&self, config: &ConfigKey) -> bool {
        self.ledgers.contains_key(config)
    }

    pub fn grants(&self, pair: &Pair) -> Grants {
        self.of(&pair.config).iter().filter_map(|ledger| ledger.grant_of(&pair.subject)).cloned().collect()
    }

    /// Whether one of the pair's wishes has yet to be answered.
    pub fn is_awaited_by(&self, pair: &Pair) -> bool {
        self.of(&pair.config).iter().any(|ledger| ledger.is_awaited_by(&pair.subject))
    }

    /// Whether the pair's grants may still change, since none has been written to a quota yet.
    pub fn is_provisional(&self, pair: &Pair) -> bool {
        self.of(&pair.config).iter().any(|ledger| ledger.is_provisional(&pair.subject))
    }

    /// A budget of the config whose `groupBy` no namespace has, although the quotas record several teams.
    pub fn mistaken(&self, config: &ConfigKey) -> Option<&Budget> {
        self.of(config).iter().find(|ledger| ledger.is_mistaken).map(|ledger| &ledger.budget)
    }

    pub fn totals_of(&self, config: &ConfigKey, parameter: &str, team: &str) -> Option<TeamTotals> {
        self.of(config).iter().find(|ledger| *ledger.budget.parameter == parameter)?.totals_of(&name(team))
    }

    pub fn use_of(&self, config: &ConfigKey, parameter: &Name, team: &Name) -> Option<i128> {
        self.of(config).iter().find(|ledger| ledger.budget.parameter == *parameter)?.use_of(team)
    }

    /// Each team's totals, with its config, its parameter and its name.
    pub fn all_totals(&self) -> impl Iterator<Item = (&ConfigKey, &Name, &Name, TeamTotals)> {
        let ledgers = self
            .ledgers
            .iter()
            .flat_map(|(config, ledgers)| ledgers.iter().map(move |ledger| (config, ledger)));
        ledgers.flat_map(|(config, ledger)| {
            ledger.all_totals().map(move |(team, totals)| (config, &ledger.budget.parameter, team, totals))
        })
    }

    /// The budgets that Teams give totals for, each with its config.
    pub fn of_teams(&self) -> impl Iterator<Item = (&ConfigKey, &Budget)> {
        let all = self
            .ledgers
            .iter()
            .flat_map(|(config, ledgers)| ledgers.iter().map(move |it| (config, &it.budget)));
        all.filter(|(_, budget)| budget.is_of_teams())
    }

    /// The configs that have a team whose total has to be divided again.
    pub fn due(&self) -> impl Iterator<Item = &ConfigKey> {
        self.due.iter()
    }

    fn of(&self, config: &ConfigKey) -> &[Ledger] {
        self.ledgers.get(config).map_or(&[], Vec::as_slice)
    }

    pub fn is_empty(&self) -> bool {
        self.ledgers.is_empty() && self.due.is_empty()
    }
}

// What changes them.
impl Budgets {
    /// Replaces a config's budgets. The accounts of a parameter that still has one stay.
    pub fn set_budgets(&mut self, config: &ConfigKey, budgets: &[Budget]) {
        let mut earlier = self.ledgers.remove(config).unwrap_or_default();
        self.due.remove(config);
        for budget in budgets {
            let position = earlier.iter().position(|ledger| ledger.budget.parameter == budget.parameter);
            let ledger = position
                .map_or_else(|| Ledger::new(budget.clone()), |position| earlier.swap_remove(position));
            self.ledgers.entry(config.clone()).or_default().push(ledger);
        }
        self.for_each_ledger(config, |ledger| {
            if let Some(budget) = budgets.iter().find(|budget| budget.parameter == ledger.budget.parameter) {
                ledger.set_budget(budget);
            }
        });
    }

    /// Replaces what a namespace wishes. `created` is when it was made.
    pub fn set_wishes(&mut self, pair: &Pair, created: Time, wishes: &[Wish]) {
        self.for_each_ledger(&pair.config, |ledger| {
            let wish = wishes.iter().find(|wish| wish.parameter == ledger.budget.parameter);
            ledger.set_wish(&pair.subject, created, wish.cloned());
        });
    }

    /// Replaces what one quota has for a pair.
    pub fn set_charges(&mut self, pair: &Pair, key: &ObjectKey, charges: &Charges) {
        let state = self.quotas.get(key).filter(|_| charges.is_its_own).cloned();
        self.for_each_ledger(&pair.config, |ledger| {
            let [written, sent, rendered] = [charges.written, charges.sent, charges.rendered].map(|grants| {
                grants.iter().find(|grant| grant.parameter == ledger.budget.parameter).cloned()
            });
            let counts = charges.is_its_own || sent.is_some();
            let quota = counts.then(|| QuotaShare {
                key: key.clone(),
                written,
                sent,
                rendered,
                state: state.clone(),
            });
            ledger.set_quota(&pair.subject, key, quota);
        });
    }

    /// Takes in the quotas that a pair has just rendered from its grants.
    pub fn note_rendered(&mut self, pair: &Pair, quotas: &[&Value]) {
        self.for_each_ledger(&pair.config, |ledger| ledger.note_rendered(&pair.subject, quotas));
    }

    /// Takes in an event of the watch on all quotas.
    pub fn observe(&mut self, event: &WatchEvent) -> Vec<Change> {
        self.quotas.observe(event).into_iter().map(Change::Quota).collect()
    }

    pub fn configs(&self) -> Vec<ConfigKey> {
        self.ledgers.keys().cloned().collect()
    }

    pub fn forget_quotas(&mut self) {
        self.quotas = Quotas::default();
    }

    /// Goes back to what the quotas record, for grants that were made while that could not be read.
    pub fn forget_grants(&mut self, config: &ConfigKey) {
        self.for_each_ledger(config, Ledger::forget_grants);
    }

    /// Has a team's totals divided again, after a change to its Team.
    pub fn outdate_team(&mut self, team: &Name) {
        for config in self.configs() {
            self.for_each_ledger(&config, |ledger| {
                if ledger.budget.is_of_teams() {
                    ledger.forget_grants_of(team);
                }
            });
        }
    }

    fn for_each_ledger(&mut self, config: &ConfigKey, mut change: impl FnMut(&mut Ledger)) {
        for ledger in self.ledgers.get_mut(config).into_iter().flatten() {
            change(ledger);
            if ledger.is_due() {
                self.due.insert(config.clone());
            }
        }
    }

    /// Divides the totals of a config's teams that are due. Only the namespaces with a new answer are stale then.
    pub fn allocate(&mut self, config: &ConfigKey, cluster: &Cluster) -> Vec<Change> {
        self.due.remove(config);
        let was_mistaken = self.mistaken(config).is_some();
        let of_teams = self.of(config).iter().filter(|ledger| ledger.budget.is_of_teams());
        let mut changes =
            Vec::from_iter(of_teams.flat_map(Ledger::due_teams).cloned().map(Change::TeamStanding));
        let answered: Vec<Name> = self
            .ledgers
            .get_mut(config)
            .into_iter()
            .flatten()
            .flat_map(|ledger| ledger.allocate(cluster))
            .collect();
        if answered.len() > MAX_SINGLE_RENDERS || was_mistaken != self.mistaken(config).is_some() {
            changes.push(Change::Input(Dependency::Grants(config.clone())));
        } else {
            changes.extend(
                answered.iter().map(|namespace| Change::Input(Dependency::Terms(config.with(namespace)))),
            );
        }
        changes
    }
}
