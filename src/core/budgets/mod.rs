//! Budgets: how much of its team's total each namespace is granted.
//!
//! A render first says what its namespace wishes, and stays unfinished until that has been answered. The only record
//! of a grant is in the marks of the quotas that were rendered from it, so after a start the accounts fill from those.

mod allocation;
mod ledger;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use internment::ArcIntern;
use serde_json::Value;

use crate::core::change::{Change, Dependency};
use crate::core::configs::{Budget, Wish, amount_of};
use crate::core::time::Time;
use crate::drift::{Grant, Grants};
use crate::key::{ConfigKey, Name, ObjectKey, Pair, name};
use crate::quantity::Quantity;
use ledger::Ledger;

/// If more grants of one config move at once, it is swept, so that a fleet is never queued whole.
const MAX_SINGLE_RENDERS: usize = 200;

#[derive(Default)]
pub struct Budgets {
    ledgers: BTreeMap<ConfigKey, Vec<Ledger>>,
    /// The configs with a team whose total has to be divided again.
    due: BTreeSet<ConfigKey>,
}

/// A grant that a ResourceQuota has, or may be about to have.
#[derive(Clone)]
pub struct Charge {
    pub quota: ObjectKey,
    pub grant: ArcIntern<Grant>,
    /// Whether the quota's marks have the grant.
    pub is_recorded: bool,
    pub usage: Option<Usage>,
}

/// What a quota's status shows as used, in billionths by resource.
#[derive(Clone, PartialEq)]
pub struct Usage(ArcIntern<Vec<(Name, i128)>>);

/// How a team stands. Amounts are in billionths.
#[derive(Clone, Copy, Debug)]
pub struct TeamTotals {
    pub total: Quantity,
    /// What its namespaces count for.
    pub held: i128,
    pub asked: i128,
}

impl TeamTotals {
    pub fn free(self) -> Quantity {
        self.total.with_nanos(self.total.nanos().saturating_sub(self.held).max(0))
    }
}

impl Usage {
    /// `None` if nothing is used.
    pub fn of(quota: &Value) -> Option<Self> {
        let entries = quota["status"]["used"].as_object()?.iter();
        let amounts = entries.filter_map(|(resource, used)| Some((name(resource), amount_of(used)?.nanos())));
        let used: Vec<_> = amounts.filter(|(_, amount)| *amount > 0).collect();
        (!used.is_empty()).then(|| Self(used.into()))
    }
}

impl Charge {
    fn used(&self, resource: Option<&str>) -> i128 {
        let mut amounts = self.usage.iter().flat_map(|usage| usage.0.iter());
        amounts.find(|(known, _)| Some(known.as_str()) == resource).map_or(0, |(_, amount)| *amount)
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

    pub fn totals_of(&self, config: &ConfigKey, parameter: &str, team: &str) -> Option<TeamTotals> {
        self.of(config).iter().find(|ledger| *ledger.budget.parameter == parameter)?.totals_of(&name(team))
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

    /// Replaces what one quota holds for a pair.
    pub fn set_charges(&mut self, pair: &Pair, quota: &ObjectKey, charges: &[Charge]) {
        self.for_each_ledger(&pair.config, |ledger| {
            let parameter = ledger.budget.parameter.clone();
            let of_budget = charges.iter().filter(|charge| charge.grant.parameter == parameter);
            ledger.set_charges(&pair.subject, quota, of_budget.cloned());
        });
    }

    /// Goes back to what the quotas record, for grants that were made while that could not be read.
    pub fn forget_grants(&mut self, config: &ConfigKey) {
        self.for_each_ledger(config, Ledger::forget_grants);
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
    pub fn allocate(&mut self, config: &ConfigKey) -> Vec<Change> {
        self.due.remove(config);
        let answered: Vec<Name> =
            self.ledgers.get_mut(config).into_iter().flatten().flat_map(Ledger::allocate).collect();
        if answered.len() > MAX_SINGLE_RENDERS {
            return vec![Change::Input(Dependency::Grants(config.clone()))];
        }
        answered.iter().map(|namespace| Change::Input(Dependency::Terms(config.with(namespace)))).collect()
    }
}
