//! The holds of one config that await a person's approval. Its status stores them, so they outlast a restart.

use super::Config;
use crate::api::{Hold, HoldReason};
use crate::core::time::{SECOND, Time, timestamp};
use crate::drift::digest;

#[derive(Clone, Default)]
pub struct Holds {
    pub takeover: Option<Hold>,
    pub deletions: Option<Hold>,
    /// When `maxDeletions` has let deletions pass, and how many.
    pub recent_deletions: Vec<(Time, usize)>,
}

impl Holds {
    /// Takes up the hold in a new config's status, or starts its takeover from the old operator.
    pub(super) fn at_first_sight(now: Time, config: &Config) -> Self {
        let hold = if config.is_inherited() {
            // Creation times have whole seconds, so the takeover begins with the next one.
            Some(new_hold(HoldReason::TakeoverHeld, now + SECOND))
        } else {
            config.stored_status.hold.clone()
        };
        let of = |reason| hold.clone().filter(|hold| hold.reason == reason);
        Self {
            takeover: of(HoldReason::TakeoverHeld),
            deletions: of(HoldReason::DeletionsHeld),
            ..Self::default()
        }
    }

    /// The hold that the status shows, and that can be approved.
    pub fn shown(&self) -> Option<&Hold> {
        self.takeover.as_ref().or(self.deletions.as_ref())
    }
}

pub fn new_hold(reason: HoldReason, since: Time) -> Hold {
    // The letter keeps YAML from reading the id as a number.
    Hold { reason, id: format!("h{:010x}", digest(since).0.get() >> 24), since: timestamp(since) }
}
