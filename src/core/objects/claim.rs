//! A claim: one config's wish, for one subject, that an object have certain content.

use std::cmp::Ordering;

use crate::api::Enforcement;
use crate::core::change::ChangeId;
use crate::core::renders::{Rendered, Source};
use crate::core::time::{SECOND, Time};
use crate::drift::{Digest, Mode};
use crate::key::Pair;

#[derive(Clone)]
pub struct Claim {
    pub pair: Pair,
    /// `None` if the pair's latest render lacks the object. The claim is then in doubt, or departing.
    pub source: Option<Source>,
    pub age: Age,
    /// The change with which it got its content, or lost it.
    pub since: ChangeId,
    pub template: u32,
    pub mode: Mode,
    pub retain: bool,
    pub verdict: Verdict,
    /// `maxDeletions` has counted the deletion that this claim's departure brings, and has let it pass.
    pub may_delete: bool,
}

/// When the config and the subject were created, in seconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age(u32, u32);

/// How a claim stood when its object was last planned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It counts among its config's objects in place.
    Counted,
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

impl Relation {
    pub fn of(mode: Mode, content: Option<Digest>, winners_content: Option<Digest>) -> Self {
        match mode {
            Mode::Patch => Self::Patches,
            Mode::Own if content == winners_content => Self::Shares,
            Mode::Own => Self::Conflicts,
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
    pub fn from_marks(pair: Pair, age: Age, mode: Mode, retain: bool) -> Self {
        let (since, verdict) = (ChangeId::START, Verdict::Other);
        Self { pair, source: None, age, since, template: 0, mode, retain, verdict, may_delete: false }
    }

    pub fn rendered(
        pair: Pair,
        age: Age,
        object: &Rendered,
        source: Option<Source>,
        since: ChangeId,
    ) -> Self {
        let mode = if object.content.enforcement == Enforcement::Patch { Mode::Patch } else { Mode::Own };
        let template = object.template.try_into().unwrap_or(u32::MAX);
        Self { source, since, template, ..Self::from_marks(pair, age, mode, object.retain) }
    }

    pub fn is_wanted(&self) -> bool {
        self.source.is_some()
    }

    pub fn is_patch(&self) -> bool {
        self.mode == Mode::Patch
    }

    pub fn content(&self) -> Option<Digest> {
        self.source.as_ref().map(|source| source.digest)
    }

    /// The stronger claim is the lesser: the oldest config, then the oldest subject, then names.
    pub fn rank(&self, other: &Self) -> Ordering {
        (self.age, &self.pair, self.template).cmp(&(other.age, &other.pair, other.template))
    }

    pub fn relation_to(&self, winner: &Self) -> Relation {
        Relation::of(self.mode, self.content(), winner.content())
    }
}
