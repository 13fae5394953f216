//! A config's status. Doc comments here are the descriptions in the CRDs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the operator has made of the config.
// Absent fields serialise as null, which clears them in a merge patch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The generation that the rest of the status describes.
    pub observed_generation: Option<i64>,
    /// Ready, Degraded, Reconciling and Stalled, and ReconcileSuccess or ReconcileError.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Option<Vec<Condition>>,
    /// The number of subjects selected.
    pub selected: Option<usize>,
    /// The number of objects in place.
    pub objects: Option<usize>,
    /// The number of subjects with a failure.
    pub failed: Option<usize>,
    /// The number of steps held back.
    pub held: Option<usize>,
    /// The first 20 failures.
    pub failures: Option<Vec<Finding>>,
    /// The first 20 warnings.
    pub warnings: Option<Vec<Finding>>,
    /// Set while steps await approval through the annotation nsconfig.io/approve.
    pub hold: Option<Hold>,
    /// Every kind of which this config may own objects, as Kind.group.
    pub kinds: Option<Vec<String>>,
    /// Written by namespace-configuration-operator, and cleared by nsconfig.
    pub locked_resource_statuses: Option<BTreeMap<String, Vec<Condition>>>,
    /// Written by namespace-configuration-operator, and cleared by nsconfig.
    pub locked_patch_statuses: Option<BTreeMap<String, BTreeMap<String, Vec<Condition>>>>,
}

impl Status {
    /// The status of the Ready condition.
    pub fn ready(&self) -> Option<&str> {
        let ready = self.conditions.iter().flatten().find(|condition| condition.kind == "Ready");
        ready.map(|condition| condition.status.as_str())
    }
}

/// One aspect of the config's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    /// True, False or Unknown.
    pub status: String,
    pub reason: String,
    pub message: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// A failure or a warning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The Namespace, Group or User. Absent when the config itself is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The template's index, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<usize>,
    /// The template's name, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_name: Option<String>,
    /// The object's kind, namespace and name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    pub reason: String,
    pub message: String,
}

/// Steps that wait for a person's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hold {
    /// DeletionsHeld or TakeoverHeld.
    pub reason: HoldReason,
    /// The value of nsconfig.io/approve that releases this hold, and no later one.
    pub id: String,
    /// When the hold began.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
}

/// Why steps wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum HoldReason {
    DeletionsHeld,
    TakeoverHeld,
}
