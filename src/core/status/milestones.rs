//! The advances and halts of rollouts. They are told from the stored status, so only what has been written counts.

use std::collections::BTreeMap;

use crate::api::Status;
use crate::core::problem::Reason;
use crate::key::ConfigKey;

/// How each config's rollout stood when it was last looked at.
#[derive(Default)]
pub struct Milestones(BTreeMap<ConfigKey, Position>);

struct Position {
    ring: Option<String>,
    is_halted: bool,
}

impl Milestones {
    /// What has happened since the last look, as the reasons and messages of Events.
    pub fn passed(&mut self, key: &ConfigKey, stored: &Status) -> Vec<(Reason, String)> {
        let now = Position { ring: stored.ring().map(String::from), is_halted: stored.is_rollout_halted() };
        let Some(before) = self.0.insert(key.clone(), now) else { return Vec::new() };
        let mut passed = Vec::new();
        match stored.ring() {
            ring if ring == before.ring.as_deref() => {}
            Some(ring) => passed
                .push((Reason::RolloutAdvanced, format!("the new revision has reached the ring {ring}"))),
            None => passed.push((
                Reason::RolloutCompleted,
                "the rollout has ended, and the spec serves every subject".into(),
            )),
        }
        if let Some(halt) =
            stored.condition("RolledOut").filter(|_| stored.is_rollout_halted() && !before.is_halted)
        {
            passed.push((Reason::RolloutHalted, halt.message.clone()));
        }
        passed
    }

    pub fn forget_config(&mut self, key: &ConfigKey) {
        self.0.remove(key);
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
