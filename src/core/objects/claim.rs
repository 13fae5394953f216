//! A claim: one config's wish, for one subject, that an object have certain content.

use std::cmp::Ordering;
use std::rc::Rc;

use internment::ArcIntern;

use crate::api::{Enforcement, IfExists};
use crate::core::renders::{Inputs, Policy, Rendered, Source};
use crate::core::time::{SECOND, Time};
use crate::drift::{Content, Digest, Grant, Mode};
use crate::key::{Name, Pair};

#[derive(Clone)]
pub struct Claim {
    pub pair: Pair,
    pub state: ClaimState,
    /// What the object was last rendered from. `None` if this process has not rendered it.
    pub source: Option<Source>,
    pub age: Age,
    pub matching: Matching,
    /// What the object is kept at while the claim has no content that it may write.
    pub fallback: Option<Rc<Fallback>>,
    pub template: u32,
    pub mode: Mode,
    pub policy: Policy,
    pub verdict: Verdict,
    /// The claim or its object has changed since that verdict. A change to another claim on the object does not count.
    pub awaits_verdict: bool,
    /// `maxDeletions` has counted the object or the fields that this claim has dropped, and lets them go.
    pub may_delete: bool,
    /// A hold has applied to all of its pair's claims, when this one was rendered or since.
    pub was_pair_held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClaimState {
    /// The pair's latest render has the object.
    Rendered,
    /// That render lacks the object and is not complete, so the object is enforced as it was last rendered.
    Remembered,
    /// The claim has no content to enforce. It is in doubt, or departing.
    Dropped,
}

/// What is known of whether the object has been as the claim wants it.
#[derive(Clone, Copy, PartialEq)]
pub enum Matching {
    Unknown,
    /// The claim is no patch and has been in place with this content, and no step has written other content since.
    Seen,
    /// The object has changed or gone while the claim left it to others, so that was done on purpose.
    Ended,
}

pub enum Fallback {
    /// What the object last matched before an edit that it has yet to get, with the index of its template.
    Matched(u32, Source),
    /// A fence as it was found, since its template has failed ever since the start. No other body is kept in memory.
    Found(Box<Content>),
}

/// When the config and the subject were created, in seconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(u32, u32);

/// How a claim stood when its object was last planned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It counts among its config's objects in place.
    Counted,
    /// It is in place too, but its config counts the object through another claim, or the object is a guard's.
    InPlace,
    /// It fails, or is held.
    Stuck,
    Other,
}

/// How a claim stands to the strongest claim that owns the same object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Shares,
    Conflicts,
    Patches,
}

impl Verdict {
    pub fn is_in_place(self) -> bool {
        matches!(self, Self::Counted | Self::InPlace)
    }
}

impl Relation {
    pub fn of(mode: Mode, content: Option<Digest>, winners_content: Option<Digest>) -> Self {
        match mode {
            Mode::Patch => Self::Patches,
            Mode::Own if content == winners_content => Self::Shares,
            Mode::Own => Self::Conflicts,
        }
    }
}

impl Fallback {
    fn digest(&self) -> Digest {
        match self {
            Self::Matched(_, source) => source.digest,
            Self::Found(content) => content.digest(),
        }
    }
}

impl Age {
    pub fn new(config_created: Time, subject_created: Time) -> Self {
        let seconds = |time: Time| (time / SECOND).try_into().unwrap_or_default();
        Self(seconds(config_created), seconds(subject_created))
    }
}

impl Claim {
    /// A claim that an object's marks name, and that no render has confirmed.
    pub fn from_marks(pair: Pair, age: Age, mode: Mode, policy: Policy) -> Self {
        Self {
            pair,
            state: ClaimState::Dropped,
            source: None,
            age,
            matching: Matching::Unknown,
            fallback: None,
            template: 0,
            mode,
            policy,
            verdict: Verdict::Other,
            awaits_verdict: true,
            may_delete: false,
            was_pair_held: false,
        }
    }

    pub fn rendered(pair: Pair, age: Age, object: &Rendered, source: Option<Source>) -> Self {
        let mode = if object.content.enforcement == Enforcement::Patch { Mode::Patch } else { Mode::Own };
        let template = object.template.try_into().unwrap_or(u32::MAX);
        let state = if source.is_some() { ClaimState::Rendered } else { ClaimState::Dropped };
        Self { state, source, template, ..Self::from_marks(pair, age, mode, object.policy) }
    }

    pub fn is_in_place(&self) -> bool {
        self.verdict.is_in_place()
    }

    pub fn is_wanted(&self) -> bool {
        self.state != ClaimState::Dropped
    }

    /// Whether it may have dropped anything. A patch that is still rendered may have fewer fields than before.
    pub fn may_remove(&self) -> bool {
        self.state != ClaimState::Rendered || self.is_patch()
    }

    pub fn is_rendered_from(&self, inputs: &Rc<Inputs>) -> bool {
        self.source.as_ref().is_some_and(|source| Rc::ptr_eq(&source.inputs, inputs))
    }

    pub fn is_patch(&self) -> bool {
        self.mode == Mode::Patch
    }

    pub fn has_matched(&self) -> bool {
        self.matching == Matching::Seen
    }

    /// The content that its object was last seen to match.
    pub fn last_match(&self) -> Option<Rc<Fallback>> {
        let matched = self.source.clone().filter(|_| self.has_matched());
        self.fallback.clone().or(matched.map(|source| Fallback::Matched(self.template, source).into()))
    }

    pub fn note_match(&mut self) {
        self.matching = if self.is_patch() { Matching::Unknown } else { Matching::Seen };
        self.fallback = None;
    }

    pub fn end_match(&mut self) {
        self.matching = Matching::Ended;
        self.fallback = None;
    }

    /// Takes in a write to the object. Only a match with the owner's `content` that it has written outlasts it.
    pub fn note_write(&mut self, content: Option<Digest>) {
        if self.has_matched() && self.source.as_ref().map(|source| source.digest) != content {
            self.matching = Matching::Unknown;
        }
        self.fallback.take_if(|fallback| Some(fallback.digest()) != content);
    }

    /// Whether it waits for news of an object that does not bear our label. Only such an object tells whether a held
    /// step would create it or adopt it.
    pub fn watches_unlabelled(&self) -> bool {
        self.is_patch() || self.policy.if_exists == IfExists::Leave || self.was_pair_held
    }

    pub fn template_name(&self) -> Option<&Name> {
        self.source.as_ref()?.inputs.revision.template_name(self.template as usize)
    }

    /// The grants from which its content was rendered. `None` if it has no content.
    pub fn grants(&self) -> Option<&[ArcIntern<Grant>]> {
        self.source.as_ref().filter(|_| self.is_wanted()).map(|source| source.inputs.terms.grants.as_slice())
    }

    pub fn content(&self) -> Option<Digest> {
        self.source.as_ref().filter(|_| self.is_wanted()).map(|source| source.digest)
    }

    /// The stronger claim is the lesser: the oldest config, then the oldest subject, then names.
    pub fn rank(&self, other: &Self) -> Ordering {
        (self.age, &self.pair, self.state, self.template).cmp(&(
            other.age,
            &other.pair,
            other.state,
            other.template,
        ))
    }

    pub fn relation_to(&self, winner: &Self) -> Relation {
        Relation::of(self.mode, self.content(), winner.content())
    }
}
