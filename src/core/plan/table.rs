//! The one table of the reasons why a claim may not do everything now: pauses, rings, refusals, unlisted inputs,
//! holds and failing renders.
//!
//! A row says when its reason applies, until when, what it allows, and what users are told. All else follows from the
//! row, so a new hold needs nothing but one.

use super::Facts;
use crate::core::configs::{MaxDeletions, Registration};
use crate::core::messages::TAKEOVER;
use crate::core::objects::{Claim, ClaimState, Record};
use crate::core::renders::Guess;
use crate::core::time::Time;
use crate::drift::Grant;
use crate::key::{ConfigKind, Kind, Name, ObjectKey, Pair, name};
use Applies::{ToClaim, ToPair};
use May::{IfItMatches, No, Yes};

pub const AUDIT: &str = "Audit";
pub const ROLLOUT: &str = "rollout";
pub const MAX_DELETIONS: &str = "maxDeletions";
pub const DELAY: &str = "a delay";

/// Of several holds on one step, the first in this order is reported.
pub static TABLE: &[Row] = &[
    Row { name: AUDIT, may: [No, No, No, No], applies: ToClaim(audited) },
    Row { name: "pausedSelector", may: [No, No, No, No], applies: ToPair(paused) },
    Row { name: ROLLOUT, may: [IfItMatches, Yes, IfItMatches, No], applies: ToPair(awaiting_ring) },
    Row { name: "a refusal", may: [No, No, No, No], applies: ToClaim(unregistered) },
    Row { name: "a list", may: [Yes, Yes, No, No], applies: ToClaim(guessed) },
    Row { name: "a list", may: [No, Yes, No, No], applies: ToClaim(quota_from_guessed_grant) },
    Row { name: "a lost grant", may: [IfItMatches, Yes, No, No], applies: ToClaim(quota_from_lost_grant) },
    Row { name: TAKEOVER, may: [IfItMatches, Yes, IfItMatches, Yes], applies: ToClaim(taken_over) },
    Row { name: TAKEOVER, may: [Yes, Yes, Yes, No], applies: ToClaim(restored) },
    Row { name: MAX_DELETIONS, may: [Yes, Yes, Yes, No], applies: ToClaim(deletions_held) },
    Row { name: DELAY, may: [Yes, Yes, Yes, No], applies: ToClaim(delayed) },
    Row { name: MAX_DELETIONS, may: [Yes, Yes, Yes, No], applies: ToClaim(uncounted) },
    Row { name: "a failing render", may: [Yes, Yes, Yes, No], applies: ToClaim(in_doubt) },
    Row { name: "a failing render", may: [No, Yes, Yes, No], applies: ToClaim(not_to_be_made_again) },
];

pub struct Row {
    /// It begins the message "NAME holds back the step that would change it". The rows whose name is a constant
    /// have a further part to play, and are found by it.
    pub name: &'static str,
    /// What the reason allows for each [`Act`], in their order.
    pub may: [May; 4],
    pub applies: Applies,
}

/// What a step would do for one claim.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    /// To make an object, to adopt it, or to patch it for the first time.
    Create,
    /// To restore an object that has been seen to match.
    Repair,
    /// To give an object other content, also by recreating it, or another owner, or to let it go as retained.
    Change,
    /// To delete an object, or to take fields back from it.
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum May {
    No,
    /// Only for an object that matches the claim, or did until someone deleted it while it was enforced.
    IfItMatches,
    Yes,
}

/// Finds out whether a reason applies now, and until when.
pub enum Applies {
    /// To all that a config renders for one subject. It is never asked about a guard.
    ToPair(fn(Facts, &Pair) -> Option<Until>),
    ToClaim(fn(ClaimFacts) -> Option<Until>),
}

/// What ends a reason. Its objects are then planned again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Until {
    /// The subject or the config changes, as by an edit, an approval or the next ring.
    Changed,
    Time(Time),
    /// The API server stops refusing the config's finalizer or status, which it does with this message.
    Registered(Name),
    /// What the render has had to guess can be listed.
    Listed(Guess),
    /// `maxDeletions` has counted what the claim would remove.
    Counted,
    /// The pair's templates run to their end. Such a doubt is no hold: it is reported as the render's failure, and
    /// only keeps what the claim has written.
    Rendered,
}

/// One claim, with all that is known around it.
#[derive(Clone, Copy)]
pub struct ClaimFacts<'a> {
    pub facts: Facts<'a>,
    pub key: &'a ObjectKey,
    pub record: &'a Record,
    pub claim: &'a Claim,
}

fn audited(ClaimFacts { facts, record, claim, .. }: ClaimFacts) -> Option<Until> {
    // A config that is deleted in Audit still has to take its marks off what it retains.
    let has_to_let_go = || facts.configs.is_deleting(&claim.pair.config) && record.is_marked_for(claim);
    (facts.configs.audits(&claim.pair) && !has_to_let_go()).then_some(Until::Changed)
}

fn paused(facts: Facts, pair: &Pair) -> Option<Until> {
    facts.is_paused(pair).then_some(Until::Changed)
}

fn awaiting_ring(facts: Facts, pair: &Pair) -> Option<Until> {
    facts.awaits_ring(pair).then_some(Until::Changed)
}

fn unregistered(about: ClaimFacts) -> Option<Until> {
    let ClaimFacts { facts, key, claim, .. } = about;
    let config = &claim.pair.config;
    let Registration::Refused(cause) = facts.configs.registration(config, &key.kind) else { return None };
    // A dropped claim that never got to write has nothing to keep, and must not keep the object from other configs.
    let has_a_stake = claim.is_wanted() || is_marked(about);
    let would_write = !facts.configs.is_deleting(config) && audited(about).is_none();
    (has_a_stake && would_write).then(|| Until::Registered(name(cause)))
}

/// Whether the object's marks name the claim's config.
fn is_marked(ClaimFacts { record, claim, .. }: ClaimFacts) -> bool {
    let marked = record.written.as_ref().map(|written| written.marks.claims()).unwrap_or_default();
    marked.iter().any(|marked| marked.pair.config == claim.pair.config && marked.mode == claim.mode)
}

fn guessed(ClaimFacts { facts, claim, .. }: ClaimFacts) -> Option<Until> {
    // A claim stays in force while later renders fail, so its guess outlasts the outage.
    let recorded = claim.source.as_ref().filter(|_| claim.is_wanted()).and_then(|source| source.inputs.guess);
    // Nothing is rendered for a subject that is not selected, so nothing is guessed for it.
    let current = facts.renders.state(&claim.pair).and_then(|_| facts.for_renders().guess(&claim.pair));
    current.max(recorded).map(Until::Listed)
}

/// A new quota from a guessed grant could take its team past the total.
fn quota_from_guessed_grant(about: ClaimFacts) -> Option<Until> {
    if about.key.kind.as_str() != Kind::QUOTA {
        return None;
    }
    guessed(about).filter(|until| matches!(until, Until::Listed(Guess::Total | Guess::Grants)))
}

/// A failing template cannot follow a new grant, and its last one may have gone to a team-mate during a pause.
fn quota_from_lost_grant(ClaimFacts { facts, key, claim, .. }: ClaimFacts) -> Option<Until> {
    if key.kind.as_str() != Kind::QUOTA || claim.state != ClaimState::Remembered || !claim.was_pair_held {
        return None;
    }
    let written = facts.objects.charges(key).get(&claim.pair)?.written;
    let granted = facts.budgets.grants(&claim.pair);
    let is_lost = |grant: &Grant| !written.iter().chain(&granted).any(|kept| kept.covers(grant));
    claim.grants()?.iter().any(|grant| is_lost(grant)).then_some(Until::Changed)
}

/// A takeover ends for an object once the marks name the config, since the object has then matched.
fn taken_over(about: ClaimFacts) -> Option<Until> {
    let ClaimFacts { facts, claim, .. } = about;
    let applies = claim.is_wanted()
        && facts.is_taken_over(&claim.pair)
        && (!is_marked(about) || may_lack_restored_settings(about));
    applies.then_some(Until::Changed)
}

/// A backup may bring a config back before the settings. The default would then cut the grant that a quota
/// records, and a team-mate could take what came free.
fn may_lack_restored_settings(ClaimFacts { facts, record, claim, .. }: ClaimFacts) -> bool {
    let recorded = record.ours().map_or(&[][..], |written| written.marks.grants());
    let is_cut =
        |new: &Grant| recorded.iter().any(|old| old.parameter == new.parameter && new.amount < old.amount);
    // Settings that have just come are not in the claim until a new grant has been rendered.
    let lacks_settings =
        facts.cluster.settings_of(&claim.pair).is_none() || claim.state == ClaimState::Remembered;
    lacks_settings
        && facts.revision(&claim.pair).is_some_and(|revision| revision.has_self_service())
        && claim.grants().is_some_and(|grants| grants.iter().any(|grant| is_cut(grant)))
}

/// Only marks tell of the claim, and its config has a takeover. It may have been restored from a backup.
fn restored(ClaimFacts { facts, claim, .. }: ClaimFacts) -> Option<Until> {
    let is_active = || facts.configs.governing(&claim.pair).is_some_and(|config| !config.is_deleting());
    let applies = claim.source.is_none() && is_active() && facts.configs.has_takeover(&claim.pair.config);
    applies.then_some(Until::Changed)
}

fn deletions_held(about: ClaimFacts) -> Option<Until> {
    deletion_limit(about).filter(|until| *until != Until::Counted)
}

fn uncounted(about: ClaimFacts) -> Option<Until> {
    deletion_limit(about).filter(|until| *until == Until::Counted)
}

fn deletion_limit(ClaimFacts { facts, key, claim, .. }: ClaimFacts) -> Option<Until> {
    let limit = facts.configs.governing(&claim.pair)?.safeguards.max_deletions;
    let is_held = facts.configs.holds(&claim.pair.config)?.deletions.is_some();
    let until = match limit {
        _ if is_held || limit == MaxDeletions::Unknown => Until::Changed,
        MaxDeletions::AtMost(_) => Until::Counted,
        _ => return None,
    };
    // Objects that go with a deleted Namespace do not count against `maxDeletions`.
    let is_subject_gone = claim.pair.config.kind == ConfigKind::Namespace
        && facts.cluster.subject(&claim.pair).is_none_or(|namespace| namespace.is_terminating);
    let goes_anyway = facts.cluster.namespace(&key.namespace).is_some_and(|it| it.is_terminating);
    (!claim.may_delete && !is_subject_gone && !goes_anyway).then_some(until)
}

/// The subject has just changed, and may change back.
fn delayed(ClaimFacts { facts, key, claim, .. }: ClaimFacts) -> Option<Until> {
    let end = facts.objects.end_of_delay(key, claim)?;
    (claim.may_remove() && facts.date < end).then_some(Until::Time(end))
}

/// Any failing template keeps a dropped object, since it might render the replacement. A binding grants access,
/// so only a failure of the binding's own template keeps it.
fn in_doubt(ClaimFacts { facts, key, record, claim }: ClaimFacts) -> Option<Until> {
    let applies = match claim.state {
        ClaimState::Rendered if !claim.is_patch() => false,
        ClaimState::Remembered => true,
        _ => facts.doubt(&claim.pair).is_some_and(|doubt| {
            let is_binding = key.kind.is_binding() && !claim.is_patch();
            !is_binding || record.is_in(&doubt, claim)
        }),
    };
    applies.then_some(Until::Rendered)
}

/// While a binding's template fails, deleting the binding is the only way to end its access. And an object that its
/// own template has dropped stays only since a failing one may bring its successor.
fn not_to_be_made_again(about: ClaimFacts) -> Option<Until> {
    let ClaimFacts { facts, key, claim, .. } = about;
    let is_superseded = || match (claim.state, &claim.source, facts.doubt(&claim.pair)) {
        (ClaimState::Remembered, Some(source), Some(doubt)) if !claim.is_patch() => {
            doubt.is_about_other_templates(&source.inputs, claim.template as usize)
        }
        _ => false,
    };
    in_doubt(about).filter(|_| key.kind.is_binding() || is_superseded())
}
