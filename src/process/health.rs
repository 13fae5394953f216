//! What the probes report.

use std::time::{Duration, Instant};

use tokio::sync::watch;

/// The liveness probe fails once a leader has recorded no heartbeat for this long.
const MAX_HEARTBEAT_AGE: Duration = Duration::from_secs(60);

/// Whether the process is alive and ready. Clones share one state.
#[derive(Clone, Default)]
pub struct Health(watch::Sender<State>);

#[derive(Clone, Copy, Default)]
enum State {
    /// The Lease has not been read yet, and a replica that may not read it stays unready here.
    #[default]
    Starting,
    Standby,
    Leading {
        last_heartbeat: Instant,
        synced: bool,
    },
}

impl Health {
    /// Records that the operator's loop is still running.
    pub fn record_heartbeat(&self) {
        self.0.send_modify(|state| {
            if let State::Leading { last_heartbeat, .. } = state {
                *last_heartbeat = Instant::now();
            }
        });
    }

    /// Says whether the operator's caches are filled.
    pub fn set_synced(&self, value: bool) {
        self.0.send_modify(|state| {
            if let State::Leading { synced, .. } = state {
                *synced = value;
            }
        });
    }

    pub(super) fn lead(&self) {
        self.0.send_replace(State::Leading { last_heartbeat: Instant::now(), synced: false });
    }

    pub(super) fn stand_by(&self) {
        self.0.send_replace(State::Standby);
    }

    pub(super) fn is_alive(&self, now: Instant) -> bool {
        match *self.0.borrow() {
            State::Leading { last_heartbeat, .. } => now.duration_since(last_heartbeat) <= MAX_HEARTBEAT_AGE,
            State::Starting | State::Standby => true,
        }
    }

    pub(super) fn is_ready(&self) -> bool {
        matches!(*self.0.borrow(), State::Standby | State::Leading { synced: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standby_is_ready_and_a_leader_only_once_synced() {
        let health = Health::default();
        assert!(!health.is_ready());
        health.stand_by();
        assert!(health.is_ready());
        health.lead();
        assert!(!health.is_ready());
        health.set_synced(true);
        assert!(health.is_ready());
    }

    #[test]
    fn only_a_leader_needs_a_heartbeat() {
        let (health, later) = (Health::default(), Instant::now() + 2 * MAX_HEARTBEAT_AGE);
        health.lead();
        assert!(health.is_alive(Instant::now()));
        assert!(!health.is_alive(later));
        health.stand_by();
        assert!(health.is_alive(later));
    }
}
