//! Slowing the writes to an object that will not stay as it was written.

use std::collections::BTreeMap;

use crate::core::containers::Timers;
use crate::core::objects::WriteCause;
use crate::core::problem::{Problem, Reason};
use crate::core::time::{Delay, SECOND, Time};
use crate::key::ObjectKey;

/// The score up to which an object is written without delay. A repair adds 2, and a write for a changed input 1.
const FREE_SCORE: u32 = 16;
const SLOWING: Delay = Delay { first: 250, longest: 30 * SECOND };

/// A fight outlives its object's record, since the object may be dropped and claimed by turns.
#[derive(Default)]
pub struct Fights {
    fights: BTreeMap<ObjectKey, Fight>,
    ends: Timers<ObjectKey>,
}

/// Writes to one object in quick succession.
#[derive(Default)]
struct Fight {
    score: u32,
    delays: u32,
    next_write: Time,
    cause: String,
}

impl Fights {
    pub fn wake_at(&self) -> Option<Time> {
        self.ends.next()
    }

    /// When the object may be written again.
    pub fn next_write(&self, key: &ObjectKey) -> Time {
        self.fights.get(key).map_or(0, |fight| fight.next_write)
    }

    pub fn problem(&self, key: &ObjectKey) -> Option<Problem> {
        let fight = self.fights.get(key).filter(|fight| fight.score > FREE_SCORE)?;
        Some(Problem::failure(Reason::Contested, format!("{}, so writes are slowed", fight.cause)))
    }

    pub fn record_write(&mut self, now: Time, key: &ObjectKey, cause: &WriteCause) {
        let (points, memory, cause) = match cause {
            WriteCause::Sweep => return,
            WriteCause::Repair(Some(rival)) => {
                (2, 10 * SECOND, format!("the field manager {rival:?} keeps changing it"))
            }
            WriteCause::Repair(None) => (2, 10 * SECOND, "someone keeps changing or deleting it".into()),
            WriteCause::Input => (
                1,
                2 * SECOND,
                "what is rendered for it keeps changing, as if a template read its own output".into(),
            ),
        };
        let fight = self.fights.entry(key.clone()).or_default();
        fight.score = fight.score.saturating_add(points);
        fight.cause = cause;
        if fight.score > FREE_SCORE {
            fight.next_write = now + SLOWING.after(fight.delays);
            fight.delays += 1;
        }
        self.ends.cancel(key);
        self.ends.set(key, fight.next_write.max(now) + memory);
    }

    /// Forgets the fights that have died down, up to the first that was reported, and returns that one's object.
    pub fn next_ended(&mut self, now: Time) -> Option<ObjectKey> {
        loop {
            let key = self.ends.pop(now)?;
            if self.fights.remove(&key).is_some_and(|fight| fight.score > FREE_SCORE) {
                return Some(key);
            }
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.fights.is_empty() && self.ends.next().is_none()
    }
}
