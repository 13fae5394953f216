//! What a claim may do now. Planning asks nowhere else about pauses, rings, failing renders, unlisted inputs,
//! refusals or holds.
//!
//! Each reason has a row of permissions, and a claim gets the least that its rows allow. Where it lacks a permission,
//! the object keeps what that claim last wrote.

use super::{Facts, Plan, Rest};
use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::configs::{MaxDeletions, Registration};
use crate::core::messages::WatchKey;
use crate::core::objects::{Claim, ClaimState, Record};
use crate::core::problem::{Problem, Reason};
use crate::core::renders::Guess;
use crate::key::{ConfigKind, Kind, Name, ObjectKey, name};

pub struct Stance<'a> {
    pub claim: &'a Claim,
    kind: &'a Kind,
    /// In the order of [`Why`], in which they are reported.
    reasons: Vec<Why>,
}

/// What a step would do for one claim. These are the columns of the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Create,
    /// To restore an object that has been seen to match.
    Repair,
    /// To give an object other content or another owner, or to let it go as retained.
    Change,
    /// To delete an object, or to take fields back from it.
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum May {
    No,
    /// Only for an object that matches the claim, or did until someone deleted it.
    IfItMatches,
    Yes,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Paused,
    /// The subject waits for its ring, with no stable revision to serve it meanwhile.
    AwaitingRing,
    /// The API server keeps refusing the config's finalizer or status, with this message.
    Unregistered(Name),
    /// The render has had to guess, since settings or quotas cannot be listed.
    Unlisted(Guess),
    Takeover,
    DeletionsHeld,
    /// The subject has just changed, and may change back.
    DeletionDelayed,
    /// `maxDeletions` has yet to count what the claim would remove.
    DeletionUncounted,
    /// The claim's template fails or has not run to its end, so it may still want what the render lacks.
    InDoubt,
    /// The claim's template has dropped the object, and a failing one may bring its successor.
    Superseded,
}

impl Why {
    /// What the reason allows: to create, to repair, to change and to remove.
    pub fn row(&self, kind: &Kind) -> [May; 4] {
        use May::{IfItMatches, No, Yes};
        match self {
            Self::Paused | Self::Unregistered(_) => [No, No, No, No],
            Self::AwaitingRing => [IfItMatches, Yes, IfItMatches, No],
            // A new quota from a guessed grant could take its team past the total.
            Self::Unlisted(Guess::Grants) if kind.as_str() == Kind::QUOTA => [No, Yes, No, No],
            Self::Unlisted(_) => [Yes, Yes, No, No],
            Self::Takeover => [IfItMatches, Yes, IfItMatches, Yes],
            Self::DeletionsHeld | Self::DeletionDelayed | Self::DeletionUncounted => [Yes, Yes, Yes, No],
            // While a binding's template fails, deleting the binding is the only way to end its access.
            Self::InDoubt if kind.is_binding() => [No, Yes, Yes, No],
            Self::InDoubt => [Yes, Yes, Yes, No],
            Self::Superseded => [No, Yes, Yes, No],
        }
    }

    /// What users are told holds a step back. A failing render is reported as such, and holds no step.
    pub fn name(&self) -> Option<&'static str> {
        Some(match self {
            Self::Paused => "pausedSelector",
            Self::AwaitingRing => "rollout",
            Self::Unregistered(_) => "a refusal",
            Self::Unlisted(_) => "a list",
            Self::Takeover => "takeover",
            Self::DeletionsHeld | Self::DeletionUncounted => "maxDeletions",
            Self::DeletionDelayed => "a delay",
            Self::InDoubt | Self::Superseded => return None,
        })
    }

    /// The plan that stands in for a step which would `change` the object. Most reasons end with a render of the
    /// subject, which has the object planned again. The others name what they wait for.
    pub fn hold(&self, facts: Facts, claim: &Claim, change: &str) -> Plan {
        match self {
            Self::Unregistered(cause) => Plan::blocked(refusal(cause)),
            Self::Unlisted(guess) => hold_for_list(facts, guess.unlisted_kind()),
            Self::DeletionDelayed => Plan::Rest(Rest::default()),
            Self::DeletionUncounted => Plan::Wait(Change::DeletionsCounted(claim.pair.config.clone())),
            _ => Plan::blocked(Problem::held(self.name().unwrap_or_default(), change)),
        }
    }
}

fn refusal(cause: &str) -> Problem {
    Problem::failure(Reason::WriteFailed, format!("its config cannot be written to: {cause}"))
}

fn hold_for_list(facts: Facts, kind: Kind) -> Plan {
    let name = kind.short();
    let cause = match facts.cluster.first_listing(&WatchKey::bodies(&kind)) {
        Listing::Pending => return Plan::Wait(Change::Watch(kind)),
        Listing::Failed(_) => format!("it stays as it is while the kind {name} cannot be listed"),
        Listing::Done => format!(
            "it was rendered while the kind {name} could not be listed, and stays as it is until its config renders without a failure"
        ),
    };
    Plan::blocked_until(Change::Watch(kind), Problem::warning(Reason::Held, cause))
}

impl<'a> Stance<'a> {
    pub fn new(claim: &'a Claim, kind: &'a Kind, reasons: impl IntoIterator<Item = Why>) -> Self {
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort();
        Self { claim, kind, reasons }
    }

    pub fn of(facts: Facts, key: &'a ObjectKey, record: &Record, claim: &'a Claim) -> Self {
        let asking = Asking { facts, key, record, claim };
        let reasons = [
            facts.is_paused(&claim.pair).then_some(Why::Paused),
            facts.awaits_ring(&claim.pair).then_some(Why::AwaitingRing),
            asking.refusal().map(Why::Unregistered),
            asking.guess().map(Why::Unlisted),
            asking.is_taken_over().then_some(Why::Takeover),
            facts.objects.is_delayed(key).then_some(Why::DeletionDelayed),
            asking.deletion_limit(),
            asking.doubt(),
        ];
        Self::new(claim, &key.kind, reasons.into_iter().flatten())
    }

    pub fn may(&self, act: Act) -> May {
        self.reasons.iter().map(|why| why.row(self.kind)[act as usize]).min().unwrap_or(May::Yes)
    }

    /// The first of the holds that allow the least of this act, unless all of them allow it.
    pub fn hold_on(&self, act: Act) -> Option<(May, &Why)> {
        let holds = self.reasons.iter().filter(|why| why.name().is_some());
        holds.map(|why| (why.row(self.kind)[act as usize], why)).min().filter(|(may, _)| *may != May::Yes)
    }

    pub fn has(&self, why: &Why) -> bool {
        self.reasons.contains(why)
    }

    pub fn has_holds(&self) -> bool {
        self.reasons.iter().any(|why| why.name().is_some())
    }

    /// Whether a render that fails, or is unfinished, keeps what the claim has written.
    pub fn has_doubt(&self) -> bool {
        self.reasons.iter().any(|why| why.name().is_none())
    }

    /// Whether the claim has no content, and its template may still want the object.
    pub fn is_in_doubt(&self) -> bool {
        !self.claim.is_wanted() && self.has_doubt()
    }

    /// Whether the claim is known to have been dropped.
    pub fn is_departing(&self) -> bool {
        !self.claim.is_wanted() && !self.has_doubt()
    }

    /// Whether the claim has content that its template no longer vouches for, so that it makes no object.
    pub fn only_keeps(&self) -> bool {
        self.reasons
            .iter()
            .any(|why| why.name().is_none() && why.row(self.kind)[Act::Create as usize] == May::No)
    }

    /// Whether what the claim removes has to be counted against `maxDeletions`, and has not been.
    pub fn awaits_count(&self) -> bool {
        self.has(&Why::DeletionsHeld) || self.has(&Why::DeletionUncounted)
    }

    pub fn refusal(&self) -> Option<Problem> {
        self.reasons
            .iter()
            .find_map(|why| if let Why::Unregistered(cause) = why { Some(refusal(cause)) } else { None })
    }
}

/// Finds the reasons of one claim.
struct Asking<'a> {
    facts: Facts<'a>,
    key: &'a ObjectKey,
    record: &'a Record,
    claim: &'a Claim,
}

impl Asking<'_> {
    fn refusal(&self) -> Option<Name> {
        let (configs, config) = (self.facts.configs, &self.claim.pair.config);
        match configs.registration(config, &self.key.kind) {
            Registration::Refused(cause) if !configs.is_deleting(config) => Some(name(cause)),
            _ => None,
        }
    }

    fn guess(&self) -> Option<Guess> {
        let Self { facts, claim, .. } = self;
        // A claim stays in force while later renders fail, so its guess outlasts the outage.
        let recorded =
            claim.source.as_ref().filter(|_| claim.is_wanted()).and_then(|source| source.inputs.guess);
        // Nothing is rendered for a subject that is not selected, so nothing is guessed for it.
        let current = facts.renders.state(&claim.pair).and_then(|_| facts.for_renders().guess(&claim.pair));
        current.max(recorded)
    }

    /// A takeover ends for an object once the marks name the config, since the object has then matched.
    fn is_taken_over(&self) -> bool {
        let Self { facts, record, claim, .. } = self;
        if !claim.is_wanted() || !facts.is_taken_over(&claim.pair) {
            return false;
        }
        let marked = record.written.as_ref().map(|written| written.marks.claims()).unwrap_or_default();
        !marked.iter().any(|marked| marked.pair.config == claim.pair.config && marked.mode == claim.mode)
    }

    fn deletion_limit(&self) -> Option<Why> {
        let Self { facts, key, claim, .. } = *self;
        let limit = facts.configs.governing(&claim.pair)?.safeguards.max_deletions;
        let is_held = facts.configs.holds(&claim.pair.config)?.deletions.is_some();
        let why = match limit {
            _ if is_held || limit == MaxDeletions::Unknown => Why::DeletionsHeld,
            MaxDeletions::AtMost(_) => Why::DeletionUncounted,
            _ => return None,
        };
        // Whoever deletes a Namespace means all that goes with it.
        let is_subject_gone = claim.pair.config.kind == ConfigKind::Namespace
            && facts.cluster.subject(&claim.pair).is_none_or(|namespace| namespace.is_terminating);
        let goes_anyway = facts.cluster.namespace(&key.namespace).is_some_and(|it| it.is_terminating);
        (!claim.may_delete && !is_subject_gone && !goes_anyway).then_some(why)
    }

    /// Any failing template keeps a dropped object, since it might render the replacement. A binding grants access,
    /// so only a failure of the binding's own template keeps it.
    fn doubt(&self) -> Option<Why> {
        let Self { facts, key, record, claim } = *self;
        if claim.state == ClaimState::Rendered && !claim.is_patch() {
            return None;
        }
        let doubt = facts.doubt(&claim.pair);
        if let (ClaimState::Remembered, Some(source)) = (claim.state, &claim.source) {
            let has_run = doubt
                .is_some_and(|doubt| doubt.is_about_other_templates(&source.inputs, claim.template as usize));
            return Some(if has_run && !claim.is_patch() { Why::Superseded } else { Why::InDoubt });
        }
        let is_binding = key.kind.is_binding() && !claim.is_patch();
        doubt.filter(|doubt| !is_binding || record.is_in(doubt, claim)).map(|_| Why::InDoubt)
    }
}
