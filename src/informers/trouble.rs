//! A run of failed requests: how long to wait before the next try, and when to tell the user.

use std::time::Duration;

use tokio::time::Instant;

use crate::refusal::Refusal;

/// How long a failure that may pass by itself goes unreported.
pub const PATIENCE: Duration = Duration::from_secs(10);

const FIRST_DELAY: Duration = Duration::from_millis(100);
const MAX_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Trouble {
    since: Option<Instant>,
    failures: u32,
    is_reported: bool,
}

impl Trouble {
    /// Counts a failure, and returns how long to wait.
    pub fn count(&mut self, refusal: &Refusal) -> Duration {
        self.since.get_or_insert_with(Instant::now);
        let delay = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        delay.min(MAX_DELAY).max(refusal.retry_after)
    }

    /// Whether the failure is final, or has gone on for too long to keep from the user.
    pub fn is_lasting(&self, refusal: &Refusal) -> bool {
        !refusal.is_transient() || self.since.is_some_and(|since| since.elapsed() >= PATIENCE)
    }

    pub fn is_reported(&self) -> bool {
        self.is_reported
    }

    pub fn set_reported(&mut self) {
        self.is_reported = true;
    }
}
