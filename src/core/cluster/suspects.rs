//! Deleting a CRD deletes its objects first, and each looks like a plain deletion. So a deletion is only believed
//! once a discovery that began after it has found the CRD in place.

use std::collections::BTreeSet;

/// What deletions have touched, and no discovery has cleared yet.
pub struct Suspects<T> {
    waiting: BTreeSet<T>,
    /// Those that were there when the discovery under way began.
    being_checked: BTreeSet<T>,
}

impl<T> Default for Suspects<T> {
    fn default() -> Self {
        Self { waiting: BTreeSet::new(), being_checked: BTreeSet::new() }
    }
}

impl<T: Ord> Suspects<T> {
    pub fn add(&mut self, suspect: T) {
        self.waiting.insert(suspect);
    }

    pub fn remove(&mut self, suspect: &T) {
        self.waiting.remove(suspect);
        self.being_checked.remove(suspect);
    }

    pub fn contains(&self, suspect: &T) -> bool {
        self.waiting.contains(suspect) || self.being_checked.contains(suspect)
    }

    /// Whether any need a discovery that has yet to begin.
    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn begin_discovery(&mut self) {
        self.being_checked.append(&mut self.waiting);
    }

    /// Returns those about which the discovery can tell.
    pub fn end_discovery(&mut self) -> BTreeSet<T> {
        std::mem::take(&mut self.being_checked)
    }
}
