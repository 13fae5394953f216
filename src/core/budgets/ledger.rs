//! The accounts of one budget: what each namespace wishes, is granted and holds, and how each team stands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use internment::ArcIntern;
use smallvec::SmallVec;

use super::allocation::{Member, Share, allocate, sum};
use super::{Charge, TeamTotals};
use crate::core::configs::{Budget, Wish};
use crate::core::time::Time;
use crate::drift::Grant;
use crate::key::{Name, ObjectKey};

pub struct Ledger {
    pub budget: Budget,
    /// By namespace. They are boxed, since much of a map's room is unused.
    accounts: HashMap<Name, Box<Account>>,
    teams: BTreeMap<Name, Team>,
    /// The teams whose total has to be divided again.
    due: BTreeSet<Name>,
}

#[derive(Default)]
struct Account {
    created: Time,
    wish: Option<ArcIntern<Wish>>,
    grant: Option<ArcIntern<Grant>>,
    /// Whether the grant is the answer to the present wish.
    is_answered: bool,
    charges: SmallVec<[Charge; 1]>,
}

#[derive(Default)]
struct Team {
    /// The namespaces that wish something of the team, or still hold something of it.
    members: BTreeSet<Name>,
    /// As of the last allocation.
    totals: Option<TeamTotals>,
}

impl Account {
    fn teams(&self) -> BTreeSet<Name> {
        let held = self.charges.iter().map(|charge| &charge.grant.team);
        self.wish.iter().map(|wish| &wish.team).chain(held).cloned().collect()
    }

    fn as_member(&self, team: &Name, usage: Option<&str>) -> Member {
        let wish = self.wish.as_ref().filter(|wish| wish.team == *team);
        let charges = || self.charges.iter().filter(|charge| charge.grant.team == *team);
        let records = charges().filter(|charge| charge.is_recorded).map(|charge| &charge.grant);
        let last_grant = self.grant.as_ref().filter(|grant| grant.team == *team);
        // A new wish starts from what the quotas still record, since a lower grant may never have reached them.
        let records = records.filter(|_| !self.is_answered || last_grant.is_none());
        let grant = wish.and(records.chain(last_grant).max_by_key(|grant| grant.amount));
        let is_excepted = self.wish.as_ref().is_some_and(|wish| wish.is_excepted);
        let usage = usage.filter(|_| !is_excepted);
        Member {
            wish: wish.map(|wish| wish.amount),
            min: wish.map_or(0, |wish| wish.min),
            share: grant.map(|grant| Share { amount: grant.amount, is_past_total: grant.past_total }),
            held: charges().map(|charge| charge.grant.amount.max(charge.used(usage))).max().unwrap_or(0),
        }
    }
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self { budget, accounts: HashMap::new(), teams: BTreeMap::new(), due: BTreeSet::new() }
    }

    pub fn is_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn grant_of(&self, namespace: &Name) -> Option<&ArcIntern<Grant>> {
        self.accounts.get(namespace)?.grant.as_ref()
    }

    pub fn is_awaited_by(&self, namespace: &Name) -> bool {
        self.accounts.get(namespace).is_some_and(|account| account.wish.is_some() && !account.is_answered)
    }

    pub fn totals_of(&self, team: &Name) -> Option<TeamTotals> {
        self.teams.get(team)?.totals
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
            account.grant = None;
            account.is_answered = false;
        }
        self.due.extend(self.teams.keys().cloned());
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
            // A namespace of another age has only the same name.
            if wish.is_none() || account.created != created {
                account.grant = None;
            }
            account.created = created;
            account.wish = wish.map(ArcIntern::new);
            account.is_answered = false;
        });
        self.due.extend(teams);
    }

    /// Replaces what one quota holds for a namespace.
    pub fn set_charges(
        &mut self,
        namespace: &Name,
        quota: &ObjectKey,
        charges: impl Iterator<Item = Charge>,
    ) {
        let before = self.counts(namespace);
        let teams = self.edit(namespace, |account| {
            account.charges.retain(|charge| charge.quota != *quota);
            account.charges.extend(charges);
            account.charges.shrink_to_fit();
        });
        // Most news of a quota is that a raise has landed, which was counted when it was granted.
        if self.counts(namespace) != before {
            self.due.extend(teams);
        }
    }

    fn counts(&self, namespace: &Name) -> Vec<(Name, i128)> {
        let Some(account) = self.accounts.get(namespace) else { return Vec::new() };
        let count =
            |team: Name| (team.clone(), account.as_member(&team, self.budget.usage.as_deref()).count());
        account.teams().into_iter().map(count).collect()
    }

    /// Changes an account, and returns the teams that it was or is a member of.
    fn edit(&mut self, namespace: &Name, change: impl FnOnce(&mut Account)) -> BTreeSet<Name> {
        let account = self.accounts.entry(namespace.clone()).or_default();
        let before = account.teams();
        change(account);
        let after = account.teams();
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
    pub fn allocate(&mut self) -> Vec<Name> {
        std::mem::take(&mut self.due).iter().flat_map(|team| self.allocate_in(team)).collect()
    }

    fn allocate_in(&mut self, team_name: &Name) -> Vec<Name> {
        let Some(team) = self.teams.get_mut(team_name).filter(|team| !team.members.is_empty()) else {
            self.teams.remove(team_name);
            return Vec::new();
        };
        let mut accounts =
            Vec::from_iter(team.members.iter().filter_map(|name| self.accounts.get_key_value(name)));
        accounts.sort_by_key(|(name, account)| (account.created, *name));
        let names = Vec::from_iter(accounts.iter().map(|(name, _)| Name::clone(name)));
        let usage = self.budget.usage.as_deref();
        let mut members =
            Vec::from_iter(accounts.iter().map(|(_, account)| account.as_member(team_name, usage)));

        let total = self.budget.total_of(team_name);
        if team.totals.is_some_and(|earlier| total < earlier.total) {
            // A lower total is to hold for the whole team, whenever its members came.
            for share in members.iter_mut().filter_map(|member| member.share.as_mut()) {
                share.is_past_total = false;
            }
        }
        allocate(total.nanos(), &mut members);
        let held = sum(members.iter().map(Member::count));
        team.totals =
            Some(TeamTotals { total, held, asked: sum(members.iter().filter_map(|member| member.wish)) });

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
        true
    }
}
