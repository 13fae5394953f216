//! `--deletion-delay`: nothing is removed at once for a change to a subject, since the subject may change back.

use std::collections::BTreeMap;

use super::Claim;
use crate::core::time::Time;
use crate::key::{ObjectKey, Pair};

/// A whole object, or with a pair the fields that this pair has patched in.
type Removal = (ObjectKey, Option<Pair>);

#[derive(Default)]
pub struct Delays {
    length: Time,
    ends: BTreeMap<Removal, Time>,
}

impl Delays {
    pub fn new(length: Time) -> Self {
        Self { length, ends: BTreeMap::new() }
    }

    pub fn end(&self, key: &ObjectKey, claim: &Claim) -> Option<Time> {
        self.ends.get(&removal(key, claim)).copied()
    }

    /// Follows a pair's claims on an object through a change to its subject. A delay that runs starts anew only
    /// if the change `may_drop` what was wanted or in doubt until now. A tenant could otherwise keep an object by
    /// changing its namespace in a loop.
    pub fn start(&mut self, now: Time, key: &ObjectKey, claims: &[Claim], may_drop: bool) {
        if self.length == 0 || key.kind.is_binding() {
            return;
        }
        for claim in claims.iter().filter(|claim| claim.may_remove()) {
            let end = self.ends.entry(removal(key, claim)).or_default();
            if may_drop || *end <= now {
                *end = now.saturating_add(self.length);
            }
        }
    }

    /// For an object from which nothing is left to remove.
    pub fn forget(&mut self, key: &ObjectKey) {
        let from_first = self.ends.range((key.clone(), None)..).map(|(removal, _)| removal.clone());
        for removal in Vec::from_iter(from_first.take_while(|(other, _)| other == key)) {
            self.ends.remove(&removal);
        }
    }

    /// For a pair that has no claim on the object any more.
    pub fn forget_patches(&mut self, key: &ObjectKey, pair: &Pair) {
        self.ends.remove(&(key.clone(), Some(pair.clone())));
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }
}

fn removal(key: &ObjectKey, claim: &Claim) -> Removal {
    (key.clone(), claim.is_patch().then(|| claim.pair.clone()))
}
