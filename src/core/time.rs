//! The core's time, which its caller supplies, and the delays between tries.

use serde_json::Value;

use crate::key::text;
use crate::refusal::Refusal;

/// Milliseconds since the Unix epoch.
pub type Time = i64;
pub const SECOND: Time = 1000;

/// When the server created the object. An object that does not say counts as the oldest.
pub fn creation_time(object: &Value) -> Time {
    text(object, "/metadata/creationTimestamp").parse().map_or(0, jiff::Timestamp::as_millisecond)
}

/// A time as the API stores it, in whole seconds.
pub fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time / SECOND).unwrap_or_default()
}

/// A delay that doubles with each failure.
#[derive(Clone, Copy)]
pub struct Delay {
    pub first: Time,
    pub longest: Time,
}

impl Delay {
    pub fn after(self, earlier_failures: u32) -> Time {
        (self.first << earlier_failures.min(20)).min(self.longest)
    }

    /// As [`Delay::after`], but at least as long as the server has asked us to wait.
    pub fn after_refusal(self, earlier_failures: u32, refusal: &Refusal) -> Time {
        let asked = refusal.retry_after.as_millis().try_into().unwrap_or_default();
        self.after(earlier_failures).max(asked)
    }
}
