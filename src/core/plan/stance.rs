//! What a claim may do now. It gets the least that its rows in the [`TABLE`] allow, and where it lacks a permission,
//! the object keeps what that claim last wrote.

use super::table::{AUDIT, Act, Applies, ClaimFacts, DELAY, MAX_DELETIONS, May, Row, TABLE, Until};
use super::{Facts, Plan, Rest};
use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::messages::{Scope, TAKEOVER, WatchKey};
use crate::core::objects::{Claim, Fallback, Record};
use crate::core::problem::{Problem, Reason};
use crate::core::time::Time;
use crate::key::{Kind, ObjectKey, Pair};

pub struct Stance<'a> {
    pub claim: &'a Claim,
    pub reasons: Reasons,
}

/// The rows that apply to one claim, or to all of a pair's.
pub struct Reasons(pub Vec<Why>);

/// One row that applies. They sort as the table does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Why {
    /// The index of the row.
    pub row: usize,
    pub until: Until,
}

impl Why {
    fn row(&self) -> &'static Row {
        &TABLE[self.row]
    }

    /// What users are told holds a step back.
    pub fn name(&self) -> &'static str {
        self.row().name
    }

    fn allows(&self, act: Act) -> May {
        self.row().may[act as usize]
    }

    fn is_doubt(&self) -> bool {
        self.until == Until::Rendered
    }

    fn is_on_pair(&self) -> bool {
        matches!(self.row().applies, Applies::ToPair(_))
    }

    /// The plan that stands in for a step which would `change` the object.
    pub fn hold(&self, facts: Facts, claim: &Claim, change: &str) -> Plan {
        match &self.until {
            Until::Registered(cause) => Plan::blocked(refusal(cause)),
            Until::Listed(guess) => hold_for_list(facts, &guess.watches()),
            Until::Counted => Plan::Wait(Change::DeletionsCounted(claim.pair.config.clone())),
            // A few seconds are no news.
            _ if self.name() == DELAY => Plan::Rest(Rest::default()),
            _ => Plan::blocked(Problem::held(self.name(), change)),
        }
    }
}

fn refusal(cause: &str) -> Problem {
    Problem::failure(Reason::WriteFailed, format!("its config cannot be written to: {cause}"))
}

fn hold_for_list(facts: Facts, watches: &[WatchKey]) -> Plan {
    let kind = watches[0].kind.clone();
    let name = kind.short();
    let running =
        watches.iter().filter(|watch| watch.scope != Scope::Quotas || facts.cluster.is_watching(watch));
    let mut listings = running.map(|watch| facts.cluster.first_listing(watch));
    let cause = match listings.find(|listing| *listing != Listing::Done).unwrap_or(Listing::Done) {
        Listing::Pending => return Plan::Wait(Change::Watch(kind)),
        Listing::Failed(_) => format!("it stays as it is while the kind {name} cannot be listed"),
        Listing::Done if kind.as_str() == Kind::TEAM => {
            "it was rendered while its Team could not be read, and stays as it is until that and its config \
             have no failure"
                .into()
        }
        Listing::Done => format!(
            "it was rendered while the kind {name} could not be listed, \
             and stays as it is until its config renders without a failure"
        ),
    };
    Plan::blocked_until(Change::Watch(kind), Problem::warning(Reason::Held, cause))
}

impl Reasons {
    /// Those that apply to every claim of the pair, so that they are known before it is rendered.
    pub fn of_pair(facts: Facts, pair: &Pair) -> Self {
        Self::find(facts, pair, None)
    }

    fn find(facts: Facts, pair: &Pair, claim: Option<ClaimFacts>) -> Self {
        let is_governed = facts.configs.governing(pair).is_some();
        let why = |(index, row): (usize, &Row)| {
            let until = match row.applies {
                Applies::ToPair(applies) if is_governed => applies(facts, pair),
                Applies::ToPair(_) => None,
                Applies::ToClaim(applies) => claim.and_then(applies),
            };
            Some(Why { row: index, until: until? })
        };
        Self(TABLE.iter().enumerate().filter_map(why).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn may(&self, act: Act) -> May {
        self.0.iter().map(|why| why.allows(act)).min().unwrap_or(May::Yes)
    }

    /// Whether no new content gets into any object, so that a grant would be of no use.
    pub fn allow_no_new_content(&self) -> bool {
        self.may(Act::Create) != May::Yes && self.may(Act::Change) == May::No
    }

    fn any(&self, test: impl Fn(&Why) -> bool) -> bool {
        self.0.iter().any(test)
    }

    fn has_row_named(&self, name: &str) -> bool {
        self.any(|why| why.name() == name)
    }

    fn holds(&self) -> impl Iterator<Item = &Why> {
        self.0.iter().filter(|why| !why.is_doubt())
    }
}

impl<'a> Stance<'a> {
    pub fn of(facts: Facts, key: &ObjectKey, record: &Record, claim: &'a Claim) -> Self {
        let about = ClaimFacts { facts, key, record, claim };
        Self { claim, reasons: Reasons::find(facts, &claim.pair, Some(about)) }
    }

    pub fn may(&self, act: Act) -> May {
        self.reasons.may(act)
    }

    /// The first of the holds that allow the least of this act, unless all of them allow it.
    pub fn hold_on(&self, act: Act) -> Option<(May, &Why)> {
        self.reasons.holds().map(|why| (why.allows(act), why)).min().filter(|(may, _)| *may != May::Yes)
    }

    pub fn has_holds(&self) -> bool {
        self.reasons.holds().next().is_some()
    }

    /// When the first of the holds ends that have a time.
    pub fn next_end(&self) -> Option<Time> {
        let end = |why: &Why| if let Until::Time(end) = why.until { Some(end) } else { None };
        self.reasons.holds().filter_map(end).min()
    }

    /// Whether the claim's config only compares. Unlike any other hold, that keeps no other claim from anything.
    pub fn is_audited(&self) -> bool {
        self.reasons.has_row_named(AUDIT)
    }

    pub fn is_taken_over(&self) -> bool {
        self.claim.is_wanted() && self.reasons.has_row_named(TAKEOVER)
    }

    /// Whether a hold on the claim's pair allows nothing of this act.
    pub fn is_barred_with_its_pair(&self, act: Act) -> bool {
        self.reasons.any(|why| why.is_on_pair() && why.allows(act) == May::No)
    }

    /// Whether people are free to change the object on purpose, so that nothing of that is to be undone later.
    pub fn leaves_object_to_others(&self) -> bool {
        self.is_audited() || self.is_barred_with_its_pair(Act::Repair)
    }

    /// Whether a render that fails, or is unfinished, keeps what the claim has written.
    pub fn has_doubt(&self) -> bool {
        self.reasons.any(Why::is_doubt)
    }

    /// Whether the claim has no content, and its template may still want the object.
    pub fn is_in_doubt(&self) -> bool {
        !self.claim.is_wanted() && self.has_doubt()
    }

    /// Whether the claim is known to have been dropped.
    pub fn is_departing(&self) -> bool {
        !self.claim.is_wanted() && !self.has_doubt()
    }

    /// Whether a failing render lets the claim repair its object, but not create it again.
    pub fn may_not_recreate(&self) -> bool {
        self.reasons.any(|why| why.is_doubt() && why.allows(Act::Create) == May::No)
    }

    /// What the claim's object is repaired to, since the claim has no content or may not write the one that it has.
    pub fn fallback(&self, record: &Record) -> Option<&'a Fallback> {
        let claim = self.claim;
        let fallback = claim.fallback.as_deref().filter(|_| self.may(Act::Repair) == May::Yes)?;
        if matches!(fallback, Fallback::Found(_)) && !claim.is_wanted() {
            return Some(fallback);
        }
        let may_write_it =
            record.live.is_some() || self.hold_on(Act::Create).is_none_or(|(may, _)| may != May::No);
        // An object that its template looks up may have changed for a good reason since it matched.
        let is_in_force = self.hold_on(Act::Change).is_some() && !claim.policy.is_looked_up;
        (may_write_it && is_in_force).then_some(fallback)
    }

    /// Whether what the claim removes is due to be counted against `maxDeletions`. What a hold on its pair keeps is
    /// counted once that has ended. What is delayed is counted now, so that a mass change is held whole.
    pub fn awaits_count(&self) -> bool {
        self.reasons.has_row_named(MAX_DELETIONS)
            && !self.is_audited()
            && !self.is_barred_with_its_pair(Act::Remove)
    }

    pub fn refusal(&self) -> Option<Problem> {
        self.reasons.holds().find_map(|why| match &why.until {
            Until::Registered(cause) => Some(refusal(cause)),
            _ => None,
        })
    }
}
