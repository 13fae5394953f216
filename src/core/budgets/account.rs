//! One namespace's account with one budget: what it wishes, is granted, and has in its quotas.

use std::collections::BTreeSet;

use internment::ArcIntern;
use smallvec::SmallVec;

use super::allocation::{Member, Share, sum};
use super::quotas::{QuotaState, in_units_of};
use crate::core::configs::{Budget, Wish};
use crate::core::time::Time;
use crate::drift::Grant;
use crate::key::{Name, ObjectKey};

#[derive(Default)]
pub struct Account {
    pub created: Time,
    pub wish: Option<ArcIntern<Wish>>,
    pub grant: Option<ArcIntern<Grant>>,
    /// Whether the grant is the answer to the present wish.
    pub is_answered: bool,
    /// The namespace has been made again since the last answer, so any record is of a quota that has gone.
    pub is_recreated: bool,
    /// How the last render turned the grant into a limit. It gives the unit of what a quota without a record uses.
    pub grant_per_limit: Option<f64>,
    pub quotas: SmallVec<[QuotaShare; 1]>,
}

/// The grants of this budget that one of the namespace's quotas has, or may be about to have.
pub struct QuotaShare {
    pub key: ObjectKey,
    pub written: Option<ArcIntern<Grant>>,
    pub sent: Option<ArcIntern<Grant>>,
    pub rendered: Option<ArcIntern<Grant>>,
    /// The quota as the cluster has it, whichever config wrote it.
    pub state: Option<ArcIntern<QuotaState>>,
}

impl Account {
    /// Replaces what one quota has. It says whether that brings a quota to light which the grant was made without.
    pub fn set_quota(&mut self, key: &ObjectKey, quota: Option<QuotaShare>) -> bool {
        let (had_own_record, did_inherit) = (self.has_own_record(), self.inherits());
        let written = quota.as_ref().and_then(|quota| quota.written.as_ref());
        let is_restored = !had_own_record && written.is_some() && written != self.grant.as_ref();
        self.quotas.retain(|quota| quota.key != *key);
        self.quotas.extend(quota);
        self.quotas.shrink_to_fit();
        if is_restored {
            self.forget_grant();
        }
        is_restored || (self.inherits() && !did_inherit)
    }

    /// Goes back to what the quotas record, or are about to.
    pub fn forget_grant(&mut self) {
        if self.quotas.iter().all(|quota| quota.sent != self.grant) {
            self.grant = None;
        }
        self.is_answered = false;
    }

    /// Whether this config has written a grant to one of the namespace's quotas, or may have.
    pub fn has_own_record(&self) -> bool {
        self.quotas.iter().any(|quota| quota.written.is_some() || quota.sent.is_some())
    }

    /// Whether it has no record of its own, and renders a quota that exists.
    pub fn inherits(&self) -> bool {
        !self.has_own_record() && self.quotas.iter().any(|quota| quota.state.is_some())
    }

    /// What its quotas record. Another config's record counts only until this config has written its own.
    pub fn records(&self, budget: &Budget) -> impl Iterator<Item = &ArcIntern<Grant>> {
        let written = self.quotas.iter().filter_map(|quota| quota.written.as_ref());
        let inherited = self.found(budget).filter(|_| !self.has_own_record()).map(|(_, grant)| grant);
        written.chain(inherited)
    }

    fn found(&self, budget: &Budget) -> impl Iterator<Item = (&QuotaState, &ArcIntern<Grant>)> {
        let states = self.quotas.iter().filter_map(|quota| quota.state.as_deref());
        states.filter_map(|state| Some((state, state.grant_of(&budget.parameter)?)))
    }

    /// The grants that have been written to its quotas, or are going to be.
    fn own_grants(&self) -> impl Iterator<Item = &ArcIntern<Grant>> {
        let is_frozen = self.wish.as_ref().is_some_and(|wish| wish.is_frozen);
        self.quotas.iter().flat_map(move |quota| {
            quota.written.iter().chain(&quota.sent).chain(quota.rendered.iter().filter(move |_| !is_frozen))
        })
    }

    pub fn teams(&self, budget: &Budget) -> BTreeSet<Name> {
        let grants = self.own_grants().chain(self.found(budget).map(|(_, grant)| grant));
        self.wish.iter().map(|wish| &wish.team).chain(grants.map(|grant| &grant.team)).cloned().collect()
    }

    pub fn as_member(&self, team: &Name, budget: &Budget) -> Member {
        let wish = self.wish.as_ref().filter(|wish| wish.team == *team);
        let is_frozen = wish.is_some_and(|wish| wish.is_frozen);
        let last_grant = self.grant.as_ref().filter(|grant| grant.team == *team && !is_frozen);
        // A new wish starts from what the quotas still record, since a lower grant may never have reached them.
        let records = self
            .records(budget)
            .filter(|grant| grant.team == *team && (!self.is_answered || last_grant.is_none()));
        // Where its quotas disagree, the larger grant may be one that was taken back. It is given again if it fits.
        let record = records.min_by_key(|grant| grant.amount).filter(|_| !self.is_recreated);
        let grant = wish.and(record.into_iter().chain(last_grant).max_by_key(|grant| grant.amount));

        let found = self.found(budget).filter(|(_, grant)| grant.team == *team);
        let enforced =
            found.map(|(state, grant)| budget.round_up(state.allowed_by(grant, budget.usage.as_deref())));
        let own = self.own_grants().filter(|grant| grant.team == *team).map(|grant| grant.amount);
        Member {
            wish: wish.map(|wish| wish.amount),
            min: wish.map_or(0, |wish| wish.min),
            rank: wish.map_or(0, |wish| wish.rank),
            share: grant.map(|grant| Share {
                amount: budget.round_down(grant.amount),
                is_past_total: grant.past_total
                    && (self.has_own_record() || grant.amount <= budget.min.nanos()),
            }),
            allowed: own.chain(enforced).max().unwrap_or(0),
            used: self.used(team, budget).unwrap_or(0),
            is_inherited: self.inherits(),
            is_frozen,
        }
    }

    /// What its quotas use, over the sum of their limits, times the value that they were rendered from. Use counts in
    /// the team that they record, or without a record in that of the wish.
    fn used(&self, team: &Name, budget: &Budget) -> Option<i128> {
        let resource =
            budget.usage.as_ref().filter(|_| self.wish.as_ref().is_none_or(|wish| !wish.is_excepted))?;
        let limits = || self.quotas.iter().filter_map(|quota| quota.state.as_ref()?.limit_of(resource));
        let (used, hard) = (sum(limits().map(|limit| limit.used)), sum(limits().map(|limit| limit.hard)));
        let (used_in, amount) = match (self.found(budget).next(), self.wish.as_ref(), self.grant_per_limit) {
            (Some((_, record)), ..) => (&record.team, in_units_of(record.amount, used, hard)),
            (None, wish, Some(scale)) => (&wish?.team, (used as f64 * scale) as i128),
            // A grant of 0 has shown no unit.
            (None, wish, None) => (&wish?.team, in_units_of(wish?.amount, used, hard)),
        };
        (used_in == team).then(|| budget.round_up(amount))
    }
}
