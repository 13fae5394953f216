//! Turning marks into claims: those of a kind's first list, and those that name a config which has been restored.

use std::collections::{BTreeMap, BTreeSet};

use super::{Age, Claim, Objects};
use crate::core::change::{Change, Dependency, Lane};
use crate::core::renders::{Policy, Retention};
use crate::drift::StoredClaim;
use crate::key::{ConfigKey, Kind, ObjectKey, Pair};

/// What a pair's config and latest render say about a claim that marks name.
pub struct Recovery {
    pub age: Age,
    pub is_in_doubt: bool,
}

impl Objects {
    /// The pairs that the marks of a kind's objects name, while those marks are still believed.
    pub fn pairs_in_marks(&self, kind: &Kind) -> BTreeSet<Pair> {
        let marks = self.index.records(kind).filter_map(|record| record.written.as_ref());
        marks.flat_map(|written| written.marks.claims()).map(|stored| stored.pair).collect()
    }

    /// The claims that an object's marks name, whether those are believed or not.
    pub fn claims_in_marks(&self, key: &ObjectKey) -> Vec<StoredClaim> {
        self.index.marks(key).map(|written| written.marks.claims()).unwrap_or_default()
    }

    /// The objects whose marks name the config, of the kinds whose first list has been dealt with.
    pub fn marked_by(&self, config: &ConfigKey) -> Vec<ObjectKey> {
        let kinds = self.index.kinds().into_iter().filter(|kind| self.is_recovered(kind));
        let marked = kinds.flat_map(|kind| self.index.keys_where(kind, |record| record.live.is_some()));
        marked
            .filter(|key| self.claims_in_marks(key).iter().any(|stored| stored.pair.config == *config))
            .collect()
    }

    /// Turns the marks of a kind's first list into claims. `recoveries` lacks the pairs whose config does not exist,
    /// or has not recorded that it may own such objects. Marks that name only those are not believed.
    pub fn recover_claims(&mut self, kind: &Kind, recoveries: &BTreeMap<Pair, Recovery>) -> Vec<Change> {
        self.index.set_recovered(kind);
        let mut changes = vec![Change::Watch(kind.clone())];
        for key in self.index.keys_where(kind, |record| record.written.is_some()) {
            let marks = self.index.get_or_insert(&key).written.take();
            self.index.set_stray_marks(&key, marks);
            changes.extend(self.believe_marks(&key, recoveries));
        }
        // No quota has counted until now, not even one that bears no marks and has only been rendered.
        if kind.as_str() == Kind::QUOTA {
            changes.extend(
                self.index.keys_where(kind, |record| record.written.is_none()).into_iter().map(Change::Quota),
            );
        }
        changes
    }

    /// Believes an object's marks if they name one of the pairs in `recoveries`, and gives those their claims.
    pub fn believe_marks(&mut self, key: &ObjectKey, recoveries: &BTreeMap<Pair, Recovery>) -> Vec<Change> {
        let mut changes = Vec::new();
        for stored in self.claims_in_marks(key) {
            let Some(recovery) = recoveries.get(&stored.pair) else { continue };
            self.index.get_or_insert(key).written = self.index.marks(key).cloned();
            self.index.set_stray_marks(key, None);
            changes.extend(self.recover_claim(key, stored, recovery));
            // Budgets must count a quota's grants before they allocate, and planning comes too late for that.
            changes.extend((key.kind.as_str() == Kind::QUOTA).then(|| Change::Quota(key.clone())));
        }
        changes
    }

    fn recover_claim(&mut self, key: &ObjectKey, stored: StoredClaim, recovery: &Recovery) -> Vec<Change> {
        let StoredClaim { pair, mode, retain } = stored;
        let record = self.index.get_or_insert(key);
        let mut claims: Vec<Claim> = record.claims_of(&pair).cloned().collect();
        // A failing render may lack the claim that made the object, and still have a patch on it.
        if claims.iter().any(|claim| !recovery.is_in_doubt || claim.mode == mode) {
            return Vec::new();
        }
        let policy = Policy {
            retention: if retain { Retention::Always } else { Retention::Never },
            is_disposable: record
                .written
                .as_ref()
                .is_some_and(|written| written.marks.is_disposable(&key.kind)),
            ..Policy::default()
        };
        claims.push(Claim::from_marks(pair.clone(), recovery.age, mode, policy));
        self.inventory_mut(&pair).list(&pair.subject, [key.clone()]);
        let mut changes = Vec::from_iter(self.set_claims(&pair, key, claims));
        changes.push(Change::Input(Dependency::Served(pair)));
        changes.push(Change::Object(key.clone(), Lane::Bulk));
        changes
    }
}
