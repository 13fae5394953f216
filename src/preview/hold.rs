//! The kinds of hold, and how a preview lifts each to show the changes that it holds back.

use serde::Serialize;
use serde_json::{Value, json};

use super::configs::{approve, set_spec};
use crate::api::HoldReason;
use crate::key::text;

/// What holds a step back, in the order in which a preview lifts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HoldKind {
    Takeover,
    MaxDeletions,
    PausedSelector,
}

impl HoldKind {
    pub const ALL: [Self; 3] = [Self::Takeover, Self::MaxDeletions, Self::PausedSelector];

    /// The `status.hold.reason` that announces this hold. A pause has none, as no approval ends it.
    pub fn status_reason(self) -> Option<HoldReason> {
        match self {
            Self::Takeover => Some(HoldReason::TakeoverHeld),
            Self::MaxDeletions => Some(HoldReason::DeletionsHeld),
            Self::PausedSelector => None,
        }
    }

    /// Edits a config as its author would to let the held steps go.
    pub(super) fn lift(self, config: &mut Value) {
        let hold = config["status"]["hold"].clone();
        if self.status_reason().is_some_and(|reason| json!(reason) == hold["reason"]) {
            approve(config, text(&hold, "/id"));
        }
        if self == Self::PausedSelector && !config["spec"]["pausedSelector"].is_null() {
            let mut spec = config["spec"].clone();
            json_patch::merge(&mut spec, &json!({"pausedSelector": null, "maxDeletions": null}));
            set_spec(config, spec);
        }
    }
}
