//! The core's time. It follows the wall clock, since exceptions and soaks end by that, but never runs backwards.

use crate::core::Time;

/// Time stands still through a shorter step back.
const TOLERATED_STEP: Time = 5000;

#[derive(Default)]
pub struct Clock {
    latest: Time,
    /// The core's timers now lie too far ahead, so it has to start again.
    pub was_set_back: bool,
}

impl Clock {
    pub fn now(&mut self) -> Time {
        self.follow(jiff::Timestamp::now().as_millisecond())
    }

    fn follow(&mut self, wall_time: Time) -> Time {
        self.was_set_back |= wall_time < self.latest - TOLERATED_STEP;
        self.latest = self.latest.max(wall_time);
        self.latest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_forward_is_followed_and_only_a_long_one_back_asks_for_a_new_start() {
        let mut clock = Clock::default();
        for (wall_time, now, was_set_back) in [
            (10_000, 10_000, false),
            (900_000, 900_000, false),
            (899_000, 900_000, false),
            (10_000, 900_000, true),
        ] {
            assert_eq!((clock.follow(wall_time), clock.was_set_back), (now, was_set_back));
        }
    }
}
