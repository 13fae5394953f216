//! How the latest render went, for each subject that one config selects.

use std::collections::{BTreeMap, BTreeSet};

use super::doubt::TemplateSet;
use crate::key::Name;

#[derive(Default)]
pub struct Pairs {
    /// The states are boxed since a map has room for eleven at least, and many configs select one subject.
    selected: BTreeMap<Name, Box<PairState>>,
    /// Counts the config's sweeps, which tells whether the one under way has got to a pair.
    sweep: u32,
    /// Whether every subject has been tried with a spec that had no mistake.
    has_swept_once: bool,
    /// The subjects whose render waits for a lookup, a grant or the slow lane.
    unfinished: BTreeSet<Name>,
    /// The unfinished renders that a sweep has left behind.
    unfinished_in_sweep: BTreeSet<Name>,
    /// Subjects that have had no complete render since the start, so that it is unknown which objects they share.
    never_completed: BTreeSet<Name>,
}

#[derive(Clone, Copy, Default)]
pub struct PairState {
    pub has_failed: bool,
    /// It waits for a lookup, a grant or the slow lane.
    pub is_unfinished: bool,
    pub incomplete: TemplateSet,
    sweep: u32,
}

impl PairState {
    /// Whether the latest render gave all that the templates want.
    pub fn is_complete(&self) -> bool {
        !self.has_failed && !self.is_unfinished
    }
}

impl Pairs {
    pub fn selected(&self) -> &BTreeMap<Name, Box<PairState>> {
        &self.selected
    }

    pub fn begin_sweep(&mut self) {
        self.sweep = self.sweep.wrapping_add(1);
    }

    pub fn end_sweep(&mut self, has_mistakes: bool) {
        self.has_swept_once |= !has_mistakes;
    }

    pub fn has_been_swept(&self, subject: &Name) -> bool {
        self.selected.get(subject).is_some_and(|state| state.sweep == self.sweep)
    }

    pub fn has_unfinished_renders(&self) -> bool {
        !self.unfinished.is_empty()
    }

    pub fn has_unfinished_sweep(&self) -> bool {
        !self.unfinished_in_sweep.is_empty()
    }

    /// Whether the config may want objects for this subject, or with `None` for any, that no claim shows.
    pub fn has_unknown_claims(&self, subject: Option<&Name>) -> bool {
        match subject {
            Some(subject) => self.never_completed.contains(subject),
            None => !self.has_swept_once || !self.never_completed.is_empty(),
        }
    }

    /// Records a selected subject's render. It says whether something that waited for that render can go on.
    pub fn record(
        &mut self,
        subject: &Name,
        has_failed: bool,
        is_unfinished: bool,
        incomplete: TemplateSet,
        is_part_of_sweep: bool,
    ) -> bool {
        let state = PairState { has_failed, is_unfinished, incomplete, sweep: self.sweep };
        let earlier = self.selected.insert(subject.clone(), state.into());
        if is_unfinished {
            self.unfinished.insert(subject.clone());
        }
        if is_unfinished && is_part_of_sweep {
            self.unfinished_in_sweep.insert(subject.clone());
        }
        if !state.is_complete() && earlier.is_none() && !self.has_swept_once {
            self.never_completed.insert(subject.clone());
        }
        let was_last_to_finish = !is_unfinished && self.finish(subject);
        let has_completed = state.is_complete() && self.never_completed.remove(subject);
        has_completed || was_last_to_finish
    }

    /// Says whether the subject's render was the last unfinished one, of all or of the sweep.
    fn finish(&mut self, subject: &Name) -> bool {
        let was_last = |subjects: &mut BTreeSet<Name>| subjects.remove(subject) && subjects.is_empty();
        let was_last_of_all = was_last(&mut self.unfinished);
        was_last(&mut self.unfinished_in_sweep) || was_last_of_all
    }

    /// As [`Pairs::record`], for a subject that is not selected.
    pub fn remove(&mut self, subject: &Name) -> bool {
        self.selected.remove(subject);
        let was_last_to_finish = self.finish(subject);
        let was_unknown = self.never_completed.remove(subject);
        was_last_to_finish || was_unknown
    }
}
