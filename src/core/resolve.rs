//! From the claims on one object to what it should be. Sharing, conflicts and moves all follow from this.

use std::collections::BTreeMap;

use super::claims::Claim;
use super::index::Record;
use super::{Core, Problem, Reason};
use crate::drift::{Content, Desired, Digest, Fate, Owner};
use crate::key::{ConfigKey, ObjectKey, Pair};

/// Whether paused claims have their way, to see if a pause holds anything back.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    Ignored,
    Obeyed,
}

/// The inputs of this pair have changed since it made its claims.
pub struct Stale(pub Pair);

pub struct Resolution {
    pub desired: Desired,
    pub conflicts: Conflicts,
}

/// The claims that do not get their way, by pair and template.
pub type Conflicts = BTreeMap<(Pair, u32), Problem>;

impl Core {
    /// `record` is a copy, since rendering needs the core.
    pub(super) fn resolve(
        &mut self,
        key: &ObjectKey,
        record: &Record,
        pause: Pause,
    ) -> Result<Resolution, Stale> {
        let mut resolution = Resolution {
            desired: Desired::new(key.clone(), record.written.clone()),
            conflicts: Conflicts::new(),
        };
        self.resolve_winner(record, pause, &mut resolution)?;
        self.resolve_patches(record, pause, &mut resolution)?;
        let desired = &mut resolution.desired;
        if desired.owner.is_none() {
            desired.owner = desired.first_patcher().map(|pair| Owner { pair, fate: Fate::Unpatch });
        }
        Ok(resolution)
    }

    fn resolve_winner(
        &mut self,
        record: &Record,
        pause: Pause,
        resolution: &mut Resolution,
    ) -> Result<(), Stale> {
        let Resolution { desired, conflicts } = resolution;
        let winner = self.winner(record, &desired.key)?;
        let departing = record.holder().filter(|holder| self.is_departing(holder));
        let is_paused = pause == Pause::Obeyed
            && winner.iter().chain(&departing).any(|claim| self.is_paused(&claim.pair));
        // A config that is being deleted cannot wait for a successor that is paused or refused, so it
        // hands the object over as it is.
        let heir = winner.filter(|_| departing.is_some_and(|holder| self.is_deleting(&holder.pair.config)));
        if is_paused || (heir.is_some() && self.attempts.failures(&desired.key) > 0) {
            let holder =
                record.holder().and(record.written.as_ref()).map(|written| written.marks.owner.clone());
            desired.owner =
                heir.map(|heir| Owner { pair: heir.pair.clone(), fate: self.fate(record, heir) }).or(holder);
            if desired.owner.is_some() {
                desired.keep_base();
            }
            return Ok(());
        }
        let Some(winner) = winner else {
            // An object that is to be deleted never gets here.
            desired.retained = departing.is_some();
            return Ok(());
        };
        desired.owner = Some(Owner { pair: winner.pair.clone(), fate: self.fate(record, winner) });
        if winner.is_wanted() {
            desired.set_base(self.fresh_content(&desired.key, winner)?);
        } else {
            desired.keep_base();
        }
        let message = format!("{} renders it differently, and is older", winner.pair);
        for loser in
            record.claims.iter().filter(|it| it.is_wanted() && !it.is_patch && it.content != winner.content)
        {
            conflicts
                .insert((loser.pair.clone(), loser.template), Problem::failure(Reason::Conflict, &message));
        }
        Ok(())
    }

    /// The strongest claim to own the object. A holder whose render is in doubt keeps its place,
    /// unless the next claim wants the object just as it is.
    fn winner<'a>(&mut self, record: &'a Record, key: &ObjectKey) -> Result<Option<&'a Claim>, Stale> {
        let owning = || record.claims.iter().filter(|claim| !claim.is_patch);
        let is_doubtful =
            |claim: &Claim| !claim.is_wanted() && self.is_in_doubt(&claim.pair) && record.holder().is_some();
        let Some(wanted) = owning().find(|claim| claim.is_wanted()) else {
            let holder = record.holder().filter(|holder| is_doubtful(holder));
            return Ok(holder.or_else(|| owning().find(|claim| is_doubtful(claim))));
        };
        let mut stronger = owning().take_while(|claim| !claim.is_wanted());
        let Some(holder) = record
            .holder()
            .filter(|holder| is_doubtful(holder) && stronger.any(|claim| claim.pair == holder.pair))
        else {
            return Ok(Some(wanted));
        };
        let mut same = Desired::new(key.clone(), record.written.clone());
        same.owner = record.written.as_ref().map(|written| written.marks.owner.clone());
        same.set_base(self.fresh_content(key, wanted)?);
        Ok(Some(if record.is_converged(same.view()) { wanted } else { holder }))
    }

    /// Marks name only the winner, so another claim's `Retain` must be written for good to outlast a restart.
    fn fate(&self, record: &Record, winner: &Claim) -> Fate {
        let is_retained = record.claims.iter().any(|claim| !claim.is_patch && self.retains(claim));
        match record.ours().map(|written| written.marks.owner.fate) {
            Some(Fate::AlwaysRetain) => Fate::AlwaysRetain,
            _ if self.retains(winner) => Fate::Retain,
            _ if is_retained => Fate::AlwaysRetain,
            _ => Fate::Delete,
        }
    }

    fn resolve_patches(
        &mut self,
        record: &Record,
        pause: Pause,
        resolution: &mut Resolution,
    ) -> Result<(), Stale> {
        let Resolution { desired, conflicts } = resolution;
        let mut added: Vec<(ConfigKey, Option<Digest>)> = Vec::new();
        for (at, claim) in record.claims.iter().enumerate().filter(|(_, claim)| claim.is_patch) {
            let is_paused = pause == Pause::Obeyed && self.is_paused(&claim.pair);
            if claim.is_wanted() || !self.retains(claim) {
                desired.take_back(&claim.pair);
            }
            let wish = (claim.pair.config.clone(), claim.content);
            if claim.is_wanted() && !is_paused && !added.contains(&wish) {
                let mut content = self.fresh_content(&desired.key, claim)?;
                let lost: Vec<String> =
                    desired.contents().flat_map(|stronger| content.give_way_to(stronger)).collect();
                if !lost.is_empty() {
                    let message = format!("a stronger claim sets {} differently", lost.join(", "));
                    conflicts.insert(
                        (claim.pair.clone(), claim.template),
                        Problem::failure(Reason::Conflict, message),
                    );
                }
                desired.add_patch(&claim.pair, content, claim.retain);
                added.push(wish);
            }
            let is_last_of_pair = !record.claims[at + 1..]
                .iter()
                .take_while(|next| next.pair == claim.pair)
                .any(|next| next.is_patch);
            if is_last_of_pair && (is_paused || self.is_in_doubt(&claim.pair)) {
                desired.keep_patches(&claim.pair);
            }
        }
        Ok(())
    }

    fn fresh_content(&mut self, key: &ObjectKey, claim: &Claim) -> Result<Content, Stale> {
        self.content(key, claim).ok_or_else(|| Stale(claim.pair.clone()))
    }

    /// Whether the claim is known to have been dropped.
    pub(super) fn is_departing(&self, claim: &Claim) -> bool {
        !claim.is_wanted() && !self.is_in_doubt(&claim.pair)
    }

    /// Whether the claim leaves its object, or its fields, behind when it goes.
    pub(super) fn retains(&self, claim: &Claim) -> bool {
        let Some(config) = self.configs.get(&claim.pair.config) else { return true };
        let is_uninstalling = || self.catalog.being_removed.contains(&claim.pair.config.kind.kind());
        claim.retain
            || (config.is_deleting
                && (config.is_orphaning || is_uninstalling() || self.matches_pause(&claim.pair)))
    }
}
