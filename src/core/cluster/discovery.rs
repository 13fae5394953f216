//! When to ask the API server which kinds it serves.

use crate::core::time::{Delay, SECOND, Time};

/// Lets a burst of CRD events cost one discovery.
const DEBOUNCE: Time = 100;
/// The server's discovery lags behind its CRDs, so each change is followed by a second look.
const SECOND_LOOK: Time = 2 * SECOND;
/// No event says when a starting server, or an aggregated API that was down, lists a kind again.
const MISSING_KIND_LOOK: Time = 15 * SECOND;
const RETRY: Delay = Delay { first: 250, longest: 5 * SECOND };

pub struct Discovery {
    /// The times at which to ask: for the next request, the second look, and a missing kind.
    due: [Option<Time>; 3],
    /// Counts the deletions that may turn out to be a CRD's doing. The start counts as one.
    suspicions: u64,
    /// How many of them the discovery under way will clear, if there is one.
    running: Option<u64>,
    cleared: u64,
    failures: u32,
}

impl Default for Discovery {
    fn default() -> Self {
        Self { due: [Some(0), None, None], suspicions: 1, running: None, cleared: 0, failures: 0 }
    }
}

impl Discovery {
    pub fn request(&mut self, at: Time) {
        let [next, ..] = &mut self.due;
        *next = Some(next.map_or(at, |earlier| earlier.min(at)));
    }

    pub fn note_api_changed(&mut self, now: Time) {
        self.request(now + DEBOUNCE);
        let [_, second_look, _] = &mut self.due;
        *second_look = Some(now + SECOND_LOOK);
    }

    pub fn note_kind_missing(&mut self, now: Time) {
        let [.., missing_kind] = &mut self.due;
        missing_kind.get_or_insert(now + MISSING_KIND_LOOK);
    }

    /// Deleting a CRD deletes its objects first, and each looks like a plain deletion. So when a config,
    /// a subject or a looked-up object goes, nothing follows from that until discovery has run again.
    pub fn suspect_crd_deletion(&mut self, now: Time) {
        self.suspicions += 1;
        self.request(now);
    }

    pub fn is_certain(&self) -> bool {
        self.cleared == self.suspicions
    }

    pub fn has_answered(&self) -> bool {
        self.cleared > 0
    }

    pub fn wake_at(&self) -> Option<Time> {
        if self.running.is_some() { None } else { self.due.into_iter().flatten().min() }
    }

    pub fn begin(&mut self, now: Time) {
        let [next, second_look, missing_kind] = &mut self.due;
        *next = None;
        second_look.take_if(|at| *at <= now);
        missing_kind.take_if(|at| *at <= now);
        self.running = Some(self.suspicions);
    }

    pub fn succeed(&mut self) {
        self.cleared = self.running.take().unwrap_or(self.cleared);
        self.failures = 0;
    }

    pub fn fail(&mut self, now: Time) {
        self.running = None;
        self.request(now + RETRY.after(self.failures));
        self.failures += 1;
    }
}
