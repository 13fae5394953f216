//! When to ask the API server which kinds it serves.

use super::suspects::Suspects;
use crate::core::time::{Delay, SECOND, Time};
use crate::key::Kind;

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
    /// The kinds of config and of subject of which an object has been deleted, perhaps along with its CRD.
    suspects: Suspects<Kind>,
    is_running: bool,
    has_answered: bool,
    failures: u32,
}

impl Default for Discovery {
    fn default() -> Self {
        Self {
            due: [Some(0), None, None],
            suspects: Suspects::default(),
            is_running: false,
            has_answered: false,
            failures: 0,
        }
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

    pub fn suspect(&mut self, now: Time, kind: &Kind) {
        self.suspects.add(kind.clone());
        self.request(now);
    }

    pub fn suspects(&self, kind: &Kind) -> bool {
        self.suspects.contains(kind)
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered
    }

    pub fn wake_at(&self) -> Option<Time> {
        if self.is_running { None } else { self.due.into_iter().flatten().min() }
    }

    pub fn begin(&mut self, now: Time) {
        let [next, second_look, missing_kind] = &mut self.due;
        *next = None;
        second_look.take_if(|at| *at <= now);
        missing_kind.take_if(|at| *at <= now);
        self.is_running = true;
        self.suspects.begin_discovery();
    }

    pub fn succeed(&mut self) {
        self.is_running = false;
        self.has_answered = true;
        self.suspects.end_discovery();
        self.failures = 0;
    }

    pub fn fail(&mut self, now: Time) {
        self.is_running = false;
        self.request(now + RETRY.after(self.failures));
        self.failures += 1;
    }
}
