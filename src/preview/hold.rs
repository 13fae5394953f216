//! The kinds of hold, and how a preview lifts each to show the changes that it holds back.

use serde::Serialize;
use serde_json::{Value, json};

use super::configs::{approve, set_spec};
use crate::api::{HoldReason, LAST_RING};
use crate::key::text;

/// What holds a step back, in the order in which a preview lifts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HoldKind {
    Takeover,
    MaxDeletions,
    Rollout,
    PausedSelector,
}

impl HoldKind {
    pub const ALL: [Self; 4] = [Self::Takeover, Self::MaxDeletions, Self::Rollout, Self::PausedSelector];

    /// The `status.hold.reason` that announces this hold. The others have none, as no approval ends them.
    pub fn status_reason(self) -> Option<HoldReason> {
        match self {
            Self::Takeover => Some(HoldReason::TakeoverHeld),
            Self::MaxDeletions => Some(HoldReason::DeletionsHeld),
            Self::Rollout | Self::PausedSelector => None,
        }
    }

    /// Introduces the changes that this hold keeps back.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Takeover => "Held until the takeover is approved:",
            Self::MaxDeletions => "Held by maxDeletions until approved:",
            Self::Rollout => "Held until the rollout reaches their rings:",
            Self::PausedSelector => "Held while pausedSelector matches:",
        }
    }

    /// Edits a config as its author or the operator would to let the held steps go.
    pub(super) fn lift(self, config: &mut Value) {
        let hold = config["status"]["hold"].clone();
        if self.status_reason().is_some_and(|reason| json!(reason) == hold["reason"]) {
            approve(config, text(&hold, "/id"));
        }
        if self == Self::Rollout && !config["spec"]["rollout"].is_null() {
            json_patch::merge(config, &json!({"status": {"rollout": {"ring": LAST_RING}}}));
            edit_spec(config, json!({"maxDeletions": null}));
        }
        if self == Self::PausedSelector && !config["spec"]["pausedSelector"].is_null() {
            edit_spec(config, json!({"pausedSelector": null, "maxDeletions": null}));
        }
    }
}

fn edit_spec(config: &mut Value, patch: Value) {
    let mut spec = config["spec"].clone();
    json_patch::merge(&mut spec, &patch);
    set_spec(config, spec);
}
