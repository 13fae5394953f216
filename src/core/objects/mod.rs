//! The objects: who wants each one, and how it is.
//!
//! There is one record for each object that is claimed or bears our label. Renders bring its claims, and
//! watches and the outcomes of steps bring its live state. After a start, the marks on the objects become claims
//! too, as if this process had made them. Those that no render confirms are then departing like any other,
//! so catching up after downtime needs no code of its own.

mod charges;
mod claim;
mod delays;
mod in_flight;
mod index;
mod inventory;
mod log;
mod record;
mod recovery;
mod replace;
#[cfg(test)]
mod tests;
mod watching;

use std::collections::BTreeMap;

pub use claim::{Age, Claim, ClaimState, Fallback, Matching, Relation, Verdict};
pub use in_flight::{StepEnd, StepResult, WriteCause};
pub use inventory::{Inventory, tier};
pub use log::LogEntry;
pub use record::{LastStep, Progress, Record};
pub use recovery::Recovery;
pub use replace::Replacement;

use serde_json::Value;

use crate::core::budgets::Charges;
use crate::core::change::{Change, Lane};
use crate::core::messages::{Outcome, Step};
use crate::core::renders::{Render, Rendered};
use crate::core::time::Time;
use crate::drift::{Content, Digest, Marks, Written};
use crate::key::{ConfigKey, Kind, Name, ObjectKey, Pair, text};
use delays::Delays;
use in_flight::InFlight;
use index::Index;
use record::Convergence;

#[derive(Default)]
pub struct Objects {
    index: Index,
    inventories: BTreeMap<ConfigKey, Inventory>,
    in_flight: InFlight,
    delays: Delays,
}

/// The end of planning an object that needs no step.
#[derive(Default)]
pub struct Verdicts {
    /// One for each of the record's claims. `None` is for a claim that has nothing left to undo, and goes.
    pub of_claims: Vec<Option<Verdict>>,
    /// The positions of the claims that leave the object to others, as in a pause.
    pub left_to_others: Vec<usize>,
    pub is_in_place: bool,
    /// The live object has been found to bear these marks and just what they stand for, so they are as good as written.
    pub confirmed: Option<(Marks, Digest)>,
}

// What the later parts ask.
impl Objects {
    pub fn get(&self, key: &ObjectKey) -> Option<&Record> {
        self.index.get(key)
    }

    pub fn inventory(&self, config: &ConfigKey) -> Option<&Inventory> {
        self.inventories.get(config)
    }

    /// The objects on which the pair has a claim, in the order in which they are made.
    pub fn of_pair(&self, pair: &Pair) -> &[ObjectKey] {
        let objects =
            self.inventory(&pair.config).and_then(|inventory| inventory.by_subject().get(&pair.subject));
        objects.map_or(&[], Box::as_ref)
    }

    pub fn claims_of<'a>(&'a self, pair: &'a Pair) -> impl Iterator<Item = (&'a ObjectKey, &'a Claim)> {
        let records = self.of_pair(pair).iter().filter_map(|key| Some((key, self.get(key)?)));
        records.flat_map(move |(key, record)| record.claims_of(pair).map(move |claim| (key, claim)))
    }

    /// Until when `--deletion-delay` keeps what the claim would remove. That time may have passed.
    pub fn end_of_delay(&self, key: &ObjectKey, claim: &Claim) -> Option<Time> {
        self.delays.end(key, claim)
    }

    pub fn of_config(&self, config: &ConfigKey) -> impl Iterator<Item = &ObjectKey> {
        self.inventory(config).into_iter().flat_map(|inventory| inventory.by_subject().values().flatten())
    }

    pub fn claimed_kinds(&self, config: &ConfigKey) -> impl Iterator<Item = &Kind> {
        self.inventory(config).into_iter().flat_map(|inventory| inventory.kinds().keys())
    }

    /// Whether the object has work ahead of it, retries of a reported failure aside.
    pub fn is_unsettled(&self, key: &ObjectKey) -> bool {
        match self.get(key) {
            Some(record) if record.has_reported_failure() => false,
            Some(record) if record.progress != Progress::Planned => true,
            _ => self.in_flight.contains(key),
        }
    }

    /// Whether the object has work ahead of it that concerns this pair. The end of that brings a [`Change::Verdict`].
    pub fn awaits_verdict(&self, pair: &Pair, key: &ObjectKey) -> bool {
        let mut claims = self.get(key).into_iter().flat_map(|record| record.claims_of(pair));
        self.is_unsettled(key) && claims.any(|claim| claim.awaits_verdict)
    }

    /// The record, if the object is waiting to be planned. The end of a step in flight asks for a plan in any case.
    pub fn awaiting_plan(&self, key: &ObjectKey) -> Option<&Record> {
        self.get(key).filter(|record| record.progress != Progress::Planned && !self.in_flight.contains(key))
    }

    /// The pairs that want the object, if it is waiting to be planned.
    pub fn pairs_awaiting_plan(&self, key: &ObjectKey) -> Vec<Pair> {
        let claims = self.awaiting_plan(key).into_iter().flat_map(Record::wanted_claims);
        claims.map(|claim| claim.pair.clone()).collect()
    }

    /// Whether the object has to be read, for example since a write may have taken effect unseen.
    pub fn is_unconfirmed(&self, key: &ObjectKey) -> bool {
        self.in_flight.is_unconfirmed(key)
    }

    /// The grants that a quota has or may be about to have, by pair.
    pub fn charges(&self, key: &ObjectKey) -> BTreeMap<&Pair, Charges<'_>> {
        let Some(record) = self.get(key).filter(|_| self.is_recovered(&key.kind)) else {
            return BTreeMap::new();
        };
        charges::charges(record, self.in_flight.marks_on_their_way(key))
    }

    /// Whether the marks that a kind's first list brought have become claims.
    pub fn is_recovered(&self, kind: &Kind) -> bool {
        self.index.is_recovered(kind)
    }

    /// How many objects of each kind bear our label.
    pub fn live_counts(&self) -> impl Iterator<Item = (&Kind, usize)> {
        self.index.live_counts().filter(|(_, count)| *count > 0)
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        let Self { index, inventories, in_flight, delays } = self;
        index.has_no_claimed_or_missing_object()
            && delays.is_empty()
            && inventories.is_empty()
            && in_flight.is_empty()
    }
}

// Claims.
impl Objects {
    pub fn new(deletion_delay: Time) -> Self {
        Self { delays: Delays::new(deletion_delay), ..Self::default() }
    }

    pub fn refuse_endless_namespaces(&self, render: &mut Render) {
        replace::refuse_endless_namespaces(&self.index, render);
    }

    /// Replaces a pair's claims with those of its new render.
    pub fn replace_claims(&mut self, now: Time, replacement: Replacement) -> Vec<Change> {
        let render = replacement.render;
        let pair = &render.pair;
        let mut by_key: BTreeMap<ObjectKey, Vec<&Rendered>> = BTreeMap::new();
        for key in self.of_pair(pair) {
            by_key.insert(key.clone(), Vec::new());
        }
        for object in &render.output.objects {
            by_key.entry(object.key.clone()).or_default().push(object);
        }
        let mut changes = Vec::new();
        if by_key.is_empty() {
            return changes;
        }
        self.inventory_mut(pair).list(&pair.subject, by_key.keys().cloned());
        for (key, rendered) in by_key {
            let claimed: Vec<&Claim> =
                self.get(&key).into_iter().flat_map(|record| record.claims_of(pair)).collect();
            let claims = replacement.new_claims(&key.kind, &rendered, &claimed);
            let is_new_claim = !rendered.is_empty() && claimed.iter().all(|old| old.age != replacement.age);
            let is_dropped =
                claimed.iter().any(|old| old.is_wanted()) && !claims.iter().any(Claim::is_wanted);
            if render.follows_subject {
                self.delays.start(now, &key, &claims, is_dropped || render.ends_failure);
            }
            if is_new_claim {
                changes.extend(self.recheck_fence(&key));
            }
            changes.extend(self.set_claims(pair, &key, claims));
            if let Some(object) = rendered.first() {
                self.inventory_mut(pair)
                    .note_api_version(&key.kind, text(&object.content.body, "/apiVersion"));
            }
        }
        changes.extend(self.of_pair(pair).iter().map(|key| Change::Object(key.clone(), render.lane)));
        changes
    }

    /// Has the owner of a fence keep it as it is now. The claim is then that of the present subject, whose `age` this
    /// is, as it would be after a restart.
    pub fn keep_as_found(&mut self, key: &ObjectKey, object: &Value, age: Age) {
        let Some(Record { claims, written: Some(written), .. }) = self.index.get_mut(key) else { return };
        let is_owner = |claim: &&mut Claim| claim.pair == written.marks.owner && !claim.is_patch();
        let Some(owner) = claims.iter_mut().find(is_owner) else { return };
        owner.fallback = Some(Fallback::Found(Content::as_found(&written.marks, object).into()).into());
        owner.age = age;
        claims.sort_by(Claim::rank);
    }

    /// Requires a read before a quota, limit range or NetworkPolicy is believed to exist. The object may have gone with
    /// an earlier namespace of the same name, and its watch may have yet to say so. What the first list brings is
    /// left to [`Objects::recheck_fences_in`], or a start would read all of them.
    fn recheck_fence(&mut self, key: &ObjectKey) -> Option<Change> {
        let seems_to_exist = self.get(key).is_some_and(|record| record.live.is_some());
        if !key.kind.is_fence() || !seems_to_exist || !self.is_recovered(&key.kind) {
            return None;
        }
        self.in_flight.require_read(key);
        self.index.get_or_insert(key).reopen_verdicts();
        Some(Change::Drift(key.clone()))
    }

    /// Rechecks the fences of a kind in the namespaces that `is_meant` picks.
    pub fn recheck_fences_in(&mut self, kind: &Kind, is_meant: impl Fn(&Name) -> bool) -> Vec<Change> {
        if !kind.is_fence() {
            return Vec::new();
        }
        let mut claimed = self.index.keys_where(kind, |record| !record.claims.is_empty());
        claimed.retain(|key| is_meant(&key.namespace));
        claimed.iter().filter_map(|key| self.recheck_fence(key)).collect()
    }

    fn inventory_mut(&mut self, pair: &Pair) -> &mut Inventory {
        self.inventories.entry(pair.config.clone()).or_default()
    }

    /// Replaces a pair's claims on one object.
    fn set_claims(&mut self, pair: &Pair, key: &ObjectKey, claims: Vec<Claim>) -> Option<Change> {
        let inventory = self.inventories.entry(pair.config.clone()).or_default();
        let record = self.index.get_or_insert(key);
        let mut has_other_kinds = false;
        // The new claims are counted first, so that the count of a kind that stays in use never touches zero.
        for claim in &claims {
            has_other_kinds |= inventory.add(&key.kind, claim);
        }
        for old in record.claims_of(pair) {
            has_other_kinds |= inventory.remove(&key.kind, old);
        }
        record.claims.retain(|old| old.pair != *pair);
        for claim in claims {
            let position = record.claims.partition_point(|other| other.rank(&claim).is_le());
            record.claims.insert(position, claim);
        }
        has_other_kinds.then(|| Change::Kinds(pair.config.clone()))
    }

    /// Drops the claims of a config that is gone. Objects that it still has, if its finalizer was forced off, are
    /// left alone.
    pub fn forget_config(&mut self, config: &ConfigKey) -> Vec<Change> {
        let keys: Vec<ObjectKey> = self.of_config(config).cloned().collect();
        self.inventories.remove(config);
        for key in &keys {
            self.index.get_or_insert(key).claims.retain(|claim| claim.pair.config != *config);
        }
        keys.into_iter().map(|key| Change::Object(key, Lane::Bulk)).collect()
    }

    /// Lets the steps that a config's takeover has held back replace the objects that they find.
    pub fn permit_replacements(&mut self, config: &ConfigKey) {
        let keys: Vec<ObjectKey> = self.of_config(config).cloned().collect();
        for key in &keys {
            self.index.get_or_insert(key).may_replace_found = true;
        }
    }

    /// Lets a config's deletions of these objects pass `maxDeletions`.
    pub fn permit_deletions(&mut self, config: &ConfigKey, keys: Vec<ObjectKey>) -> Vec<Change> {
        for key in &keys {
            let claims = self.index.get_or_insert(key).claims.iter_mut();
            for claim in claims.filter(|claim| claim.pair.config == *config) {
                claim.may_delete = true;
            }
        }
        keys.into_iter().map(|key| Change::Object(key, Lane::Bulk)).collect()
    }
}

// Planning and steps.
impl Objects {
    /// Notes that an object has to be planned again. One without claims needs no plan, and this returns what
    /// follows from that.
    pub fn mark_pending(&mut self, key: &ObjectKey, lane: Lane) -> Result<(), Vec<Change>> {
        let Some(record) = self.index.get_mut(key).filter(|record| !record.claims.is_empty()) else {
            return Err(self.drop_if_unclaimed(key));
        };
        record.progress = Progress::Pending;
        record.is_swept |= lane == Lane::Sweep;
        Ok(())
    }

    /// Marks all of a config's objects for its sweep, those of subjects that are gone included.
    pub fn mark_config_pending(&mut self, config: &ConfigKey) {
        let keys =
            self.inventories.get(config).into_iter().flat_map(|inventory| inventory.by_subject().values());
        for key in keys.flatten() {
            self.index.get_or_insert(key).progress = Progress::Pending;
        }
    }

    fn drop_if_unclaimed(&mut self, key: &ObjectKey) -> Vec<Change> {
        let Some(record) = self.index.get_mut(key).filter(|record| record.claims.is_empty()) else {
            return Vec::new();
        };
        record.progress = Progress::Planned;
        record.last_step = LastStep::Succeeded;
        if record.live.is_none() && !self.in_flight.contains(key) {
            self.index.remove(key);
        }
        self.in_flight.forget_unconfirmed(key);
        self.delays.forget(key);
        vec![Change::Unclaimed(key.clone()), Change::Progress(key.clone())]
    }

    pub fn begin_step(&mut self, step: &Step, aim: Digest) {
        let record = self.index.get_or_insert(&step.key);
        record.progress = Progress::Planned;
        record.reopen_verdicts();
        self.in_flight.begin(step, aim, record);
    }

    /// Takes in a step's outcome. The object then awaits a plan, so every verdict comes from planning.
    pub fn end_step(&mut self, key: &ObjectKey, outcome: Outcome) -> Option<(StepEnd, Vec<Change>)> {
        let (end, is_as_wanted) = self.in_flight.end(&mut self.index, key, outcome)?;
        let record = self.index.get_mut(key)?;
        let is_just_stored = is_as_wanted && record.progress == Progress::Planned;
        record.progress = if is_just_stored { Progress::JustStored } else { Progress::Pending };
        let mut changes = self.drop_if_unclaimed(key);
        changes.push(Change::Progress(key.clone()));
        Some((end, changes))
    }

    /// Records each claim's verdict, and drops the claims that are spent.
    pub fn record_verdicts(&mut self, key: &ObjectKey, verdicts: Verdicts) -> Vec<Change> {
        let record = self.index.get_or_insert(key);
        if record.was_in_place != verdicts.is_in_place {
            record.reopen_verdicts();
        }
        if let (Some((marks, aim)), Some(live)) = (verdicts.confirmed, &record.live) {
            record.written = Some(Written { marks, uid: live.uid_digest() });
            record.convergence = Some(Convergence { desired: aim, stored: live.view });
        }
        record.note_matches(&verdicts.of_claims, &verdicts.left_to_others);
        let mut changes = self.apply_verdicts(key, verdicts.of_claims);
        let record = self.index.get_or_insert(key);
        record.progress = Progress::Planned;
        record.is_swept = false;
        record.was_in_place = verdicts.is_in_place;
        if verdicts.is_in_place {
            record.last_step = LastStep::Succeeded;
            record.may_replace_found = false;
            if record.claims.iter().all(|claim| claim.state == ClaimState::Rendered) {
                self.delays.forget(key);
            }
            for claim in record.claims.iter_mut().filter(|claim| claim.is_wanted()) {
                claim.may_delete = false;
            }
        }
        if record.ours().is_some() {
            self.index.set_stray_marks(key, None);
        }
        changes.extend(self.drop_if_unclaimed(key));
        changes.push(Change::Progress(key.clone()));
        changes
    }

    fn apply_verdicts(&mut self, key: &ObjectKey, verdicts: Vec<Option<Verdict>>) -> Vec<Change> {
        let record = self.index.get_or_insert(key);
        let mut changes = Vec::new();
        let mut spent = Vec::new();
        for (mut claim, verdict) in std::mem::take(&mut record.claims).into_iter().zip(verdicts) {
            let inventory = self.inventories.entry(claim.pair.config.clone()).or_default();
            changes.push(change_of_verdict(&claim, verdict));
            if let Some(verdict) = verdict {
                inventory.change_verdict(claim.verdict, verdict);
                claim.verdict = verdict;
                claim.awaits_verdict = false;
                record.claims.push(claim);
            } else {
                spent.push(claim);
            }
        }
        changes.dedup();
        // The verdicts of the claims that stay were reached beside those that now go.
        if !spent.is_empty() && !record.claims.is_empty() {
            changes.push(Change::Object(key.clone(), Lane::Subject));
        }
        for claim in spent {
            let inventory = self.inventories.entry(claim.pair.config.clone()).or_default();
            if inventory.remove(&key.kind, &claim) {
                changes.push(Change::Kinds(claim.pair.config.clone()));
            }
            if record.claims_of(&claim.pair).next().is_none() {
                inventory.unlist(&claim.pair.subject, key);
                self.delays.forget_patches(key, &claim.pair);
            }
        }
        changes
    }
}

/// A whole fleet may share one object, so a claim that stands as it did has no news for its subject.
/// Its config may still be waiting for the object to settle.
fn change_of_verdict(claim: &Claim, verdict: Option<Verdict>) -> Change {
    if claim.awaits_verdict || verdict != Some(claim.verdict) {
        Change::Verdict(claim.pair.clone())
    } else {
        Change::Tally(claim.pair.config.clone())
    }
}
