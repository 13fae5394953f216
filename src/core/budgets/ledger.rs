//! The accounts of one budget, and how each team stands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use internment::ArcIntern;
use serde_json::Value;

use super::TeamTotals;
use super::account::{Account, QuotaShare};
use super::allocation::{Share, allocate, sum};
use crate::core::cluster::Cluster;
use crate::core::configs::{Budget, Wish};
use crate::core::time::Time;
use crate::drift::Grant;
use crate::key::{Name, ObjectKey};
use crate::quantity::{Quantity, amount_of};

pub struct Ledger {
    pub budget: Budget,
    /// By namespace. They are boxed, since much of a map's room is unused.
    accounts: HashMap<Name, Box<Account>>,
    teams: BTreeMap<Name, Team>,
    /// The teams whose total has to be divided again.
    due: BTreeSet<Name>,
    /// The teams in which a quota has come to light that their last allocation knew nothing of.
    revealed: BTreeSet<Name>,
    /// Its `groupBy` seems to be misspelt, so no grant moves.
    pub is_mistaken: bool,
}

#[derive(Default)]
struct Team {
    /// The namespaces that wish something of the team, or still hold something of it.
    members: BTreeSet<Name>,
    /// As of the last allocation.
    totals: Option<TeamTotals>,
    /// The last total that was no guess.
    known_total: Option<Quantity>,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            accounts: HashMap::new(),
            teams: BTreeMap::new(),
            due: BTreeSet::new(),
            revealed: BTreeSet::new(),
            is_mistaken: false,
        }
    }

    pub fn due_teams(&self) -> impl Iterator<Item = &Name> {
        self.due.iter()
    }

    pub fn is_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn grant_of(&self, namespace: &Name) -> Option<&ArcIntern<Grant>> {
        self.accounts.get(namespace)?.grant.as_ref()
    }

    pub fn is_awaited_by(&self, namespace: &Name) -> bool {
        let account = self.accounts.get(namespace).filter(|_| !self.is_mistaken);
        account.is_some_and(|account| account.wish.is_some() && !account.is_answered)
    }

    pub fn is_provisional(&self, namespace: &Name) -> bool {
        self.accounts.get(namespace).is_some_and(|account| !account.has_own_record())
    }

    pub fn totals_of(&self, team: &Name) -> Option<TeamTotals> {
        self.teams.get(team)?.totals
    }

    /// What a team's namespaces use. `None` if the budget has no `usage`.
    pub fn use_of(&self, team: &Name) -> Option<i128> {
        self.budget.usage.as_ref()?;
        let accounts = self.teams.get(team)?.members.iter().filter_map(|member| self.accounts.get(member));
        Some(sum(accounts.map(|account| account.as_member(team, &self.budget).used)))
    }

    pub fn all_totals(&self) -> impl Iterator<Item = (&Name, TeamTotals)> {
        self.teams.iter().filter_map(|(name, team)| Some((name, team.totals?)))
    }

    pub fn set_budget(&mut self, budget: &Budget) {
        if self.budget != *budget {
            self.budget = budget.clone();
            self.due.extend(self.teams.keys().cloned());
        }
    }

    /// Goes back to what the quotas record.
    pub fn forget_grants(&mut self) {
        for account in self.accounts.values_mut() {
            account.forget_grant();
        }
        self.due.extend(self.teams.keys().cloned());
    }

    /// As [`Ledger::forget_grants`], for one team. Its total may be another now, and may have been a guess before.
    pub fn forget_grants_of(&mut self, team: &Name) {
        for namespace in self.teams.get(team).into_iter().flat_map(|team| &team.members) {
            if let Some(account) = self.accounts.get_mut(namespace) {
                account.forget_grant();
                self.due.extend(account.teams(&self.budget));
            }
        }
    }

    pub fn set_wish(&mut self, namespace: &Name, created: Time, wish: Option<Wish>) {
        let known = self
            .accounts
            .get(namespace)
            .and_then(|account| Some((account.wish.as_deref()?, account.created)));
        if known == wish.as_ref().map(|wish| (wish, created)) {
            return;
        }
        let teams = self.edit(namespace, |account| {
            if wish.is_some() {
                account.is_recreated |= account.created != 0 && account.created != created;
                account.created = created;
            }
            // A recreated namespace does not inherit the grant, and that of a frozen one was only an offer.
            let was_frozen = account.wish.as_ref().is_some_and(|wish| wish.is_frozen);
            if wish.is_none() || account.is_recreated || was_frozen {
                account.grant = None;
            }
            account.wish = wish.map(ArcIntern::new);
            account.is_answered = false;
        });
        self.due.extend(teams);
    }

    /// Learns from the quotas that a namespace has rendered how its grant turns into their limits.
    pub fn note_rendered(&mut self, namespace: &Name, quotas: &[&Value]) {
        let (Some(resource), Some(account)) = (&self.budget.usage, self.accounts.get_mut(namespace)) else {
            return;
        };
        let limits = quotas.iter().filter_map(|quota| amount_of(&quota["spec"]["hard"][resource]));
        let limit = sum(limits.map(|limit| limit.nanos()));
        let granted = account.grant.as_ref().map_or(0, |grant| grant.amount);
        if limit <= 0 || granted <= 0 {
            return;
        }
        let was_unknown = account.grant_per_limit.replace(granted as f64 / limit as f64).is_none();
        // Only now is it known how much its existing quotas use.
        if was_unknown && account.inherits() {
            self.revealed.extend(account.teams(&self.budget));
            self.due.extend(account.teams(&self.budget));
        }
    }

    /// Replaces what one quota has for a namespace.
    pub fn set_quota(&mut self, namespace: &Name, key: &ObjectKey, quota: Option<QuotaShare>) {
        let before = self.counts(namespace);
        let mut reveals_a_quota = false;
        let teams = self.edit(namespace, |account| reveals_a_quota = account.set_quota(key, quota));
        if reveals_a_quota {
            self.revealed.extend(teams.iter().cloned());
        } else if self.counts(namespace) == before {
            // Most news of a quota is that a raise has landed, which was counted when it was granted.
            return;
        }
        self.due.extend(teams);
    }

    /// Only a render shows which quotas a namespace has, and it needs a grant. So once an existing quota has come to
    /// light, the grants that no quota has yet are made again.
    fn forget_provisional_grants(&mut self) {
        let teams = std::mem::take(&mut self.revealed);
        for namespace in teams.iter().filter_map(|team| self.teams.get(team)).flat_map(|team| &team.members) {
            if let Some(account) =
                self.accounts.get_mut(namespace).filter(|account| !account.has_own_record())
            {
                account.forget_grant();
                // It may count here only by an earlier record, and get its answer from another team.
                self.due.extend(account.wish.as_ref().map(|wish| wish.team.clone()));
            }
        }
    }

    /// What the namespace takes of each team's total, and what it uses of that.
    fn counts(&self, namespace: &Name) -> Vec<(Name, i128, i128)> {
        let Some(account) = self.accounts.get(namespace) else { return Vec::new() };
        let count = |team: Name| {
            let member = account.as_member(&team, &self.budget);
            // Use below the grant matters only where another rank may take the rest.
            (team, member.count(), if self.budget.priority.is_some() { member.used } else { 0 })
        };
        account.teams(&self.budget).into_iter().map(count).collect()
    }

    /// Changes an account, and returns the teams that it was or is a member of.
    fn edit(&mut self, namespace: &Name, change: impl FnOnce(&mut Account)) -> BTreeSet<Name> {
        let account = self.accounts.entry(namespace.clone()).or_default();
        let before = account.teams(&self.budget);
        change(account);
        let after = account.teams(&self.budget);
        if after.is_empty() {
            self.accounts.remove(namespace);
        }
        for team in before.difference(&after) {
            self.teams.entry(team.clone()).or_default().members.remove(namespace);
        }
        for team in after.difference(&before) {
            self.teams.entry(team.clone()).or_default().members.insert(namespace.clone());
        }
        &before | &after
    }

    /// Divides the totals that are due, and returns the namespaces that have a new answer.
    pub fn allocate(&mut self, cluster: &Cluster) -> Vec<Name> {
        self.forget_provisional_grants();
        let was_mistaken = self.is_mistaken;
        self.is_mistaken = self.has_lost_its_teams();
        if self.is_mistaken {
            self.due.clear();
        } else if was_mistaken {
            self.due.extend(self.teams.keys().cloned());
        }
        std::mem::take(&mut self.due).iter().flat_map(|team| self.allocate_in(team, cluster)).collect()
    }

    /// Whether the quotas record several teams, and no namespace has the label that names its team.
    fn has_lost_its_teams(&self) -> bool {
        let mut wishes = self.accounts.values().filter_map(|account| account.wish.as_ref()).peekable();
        if wishes.peek().is_none() || wishes.any(|wish| !wish.team.is_empty()) {
            return false;
        }
        let staying = self.accounts.values().filter(|account| account.wish.is_some());
        let records = staying.flat_map(|account| account.records(&self.budget));
        let mut teams = records.map(|grant| &grant.team).filter(|team| !team.is_empty());
        teams.next().is_some_and(|first| teams.any(|team| team != first))
    }

    fn allocate_in(&mut self, team_name: &Name, cluster: &Cluster) -> Vec<Name> {
        let Some(team) = self.teams.get_mut(team_name).filter(|team| !team.members.is_empty()) else {
            self.teams.remove(team_name);
            return Vec::new();
        };
        let mut accounts =
            Vec::from_iter(team.members.iter().filter_map(|name| self.accounts.get_key_value(name)));
        let rank = |account: &Account| {
            account.wish.as_ref().filter(|wish| wish.team == *team_name).map_or(0, |wish| wish.rank)
        };
        accounts.sort_by_key(|(name, account)| (rank(account), account.created, *name));
        let names = Vec::from_iter(accounts.iter().map(|(name, _)| Name::clone(name)));
        let mut members =
            Vec::from_iter(accounts.iter().map(|(_, account)| account.as_member(team_name, &self.budget)));

        let total = self.budget.total_of(team_name, cluster.team(team_name).map(AsRef::as_ref));
        let is_a_guess =
            self.budget.is_of_teams() && !team_name.is_empty() && !cluster.knows_budget_of(team_name);
        if !is_a_guess && team.known_total.replace(total).is_some_and(|earlier| total < earlier) {
            // A lower total is to hold for the whole team, whenever its members came.
            for share in members.iter_mut().filter_map(|member| member.share.as_mut()) {
                share.is_past_total = false;
            }
        }
        let taken = allocate(self.budget.round_down(total.nanos()), &mut members);
        team.totals =
            Some(TeamTotals { total, taken, asked: sum(members.iter().filter_map(|member| member.wish)) });

        let mut answered = Vec::new();
        for (namespace, member) in names.into_iter().zip(members) {
            if let Some(share) = member.share
                && self.answer(&namespace, team_name, share)
            {
                answered.push(namespace);
            }
        }
        answered
    }

    /// Says whether the answer is new.
    fn answer(&mut self, namespace: &Name, team: &Name, share: Share) -> bool {
        let Some(account) = self.accounts.get_mut(namespace) else { return false };
        let parameter = self.budget.parameter.clone();
        let grant =
            Grant { parameter, team: team.clone(), amount: share.amount, past_total: share.is_past_total };
        if account.is_answered && account.grant.as_deref() == Some(&grant) {
            return false;
        }
        account.grant = Some(grant.into());
        account.is_answered = true;
        account.is_recreated = false;
        true
    }
}
