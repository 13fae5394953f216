//! The guard `Pods`: a policy for each config, which admits no pod to a namespace that the operator has yet to open.

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Policy, cel, named, resource_rule, validation};
use crate::api::{GUARD_LABEL, NAMESPACE_READY, PodGuardStatus};
use crate::core::configs::selection::SYSTEM_PREFIXES;
use crate::core::configs::{Config, Pause, Revision};
use crate::key::ConfigKey;

const LABELS: &str = "variables.labels";
const ANNOTATIONS: &str = "variables.annotations";
/// A policy's name has 253 characters at most, and so has a config's.
const MAX_PLAIN_NAME: usize = 200;

/// `None` until the config's status says when the guard began.
pub fn policy(key: &ConfigKey, config: &Config) -> Option<Policy> {
    let status = config.stored_status.pod_guard.as_ref()?;
    let name = match key.name.as_str() {
        name if name.len() <= MAX_PLAIN_NAME => name.to_owned(),
        name => HEXLOWER.encode(&Sha256::digest(name)),
    };
    Some(Policy { name: format!("nsconfig-guard-pods-{name}"), spec: spec(key, config, status) })
}

fn spec(key: &ConfigKey, config: &Config, status: &PodGuardStatus) -> Option<Value> {
    let is_paused = match &config.revision.pause {
        Pause::Nobody => "false".into(),
        Pause::Matching(selector) => cel::matches(selector, LABELS),
        Pause::Unknown => return None,
    };
    let is_open = format!(
        "variables.ns.?status.?conditions.orValue([]).exists(c, c.type == '{NAMESPACE_READY}' && c.status == 'True')"
    );
    let is_older =
        format!("timestamp(variables.ns.metadata.creationTimestamp) < timestamp('{}')", status.since);
    Some(json!({
        "matchConstraints": {"resourceRules": [resource_rule("", &["pods"], &["CREATE"])]},
        "matchConditions": [named("of-a-tenant", format!("!({})", is_exempt(status)))],
        "variables": [
            named("ns", "dyn(namespaceObject)"),
            named("labels", "variables.ns.metadata.?labels.orValue({})"),
            named("annotations", "variables.ns.metadata.?annotations.orValue({})"),
            named("isSelected", is_selected(config)?),
            named("isPaused", is_paused),
        ],
        "validations": [validation(&format!("!variables.isSelected || variables.isPaused || {is_open} || {is_older}"), &refusal(key))],
    }))
}

fn is_exempt(status: &PodGuardStatus) -> String {
    let has_prefix = SYSTEM_PREFIXES.map(|prefix| format!("request.namespace.startsWith('{prefix}')"));
    format!(
        "request.namespace in {} || {}",
        cel::list(["default", &status.operator_namespace]),
        has_prefix.join(" || ")
    )
}

/// Whether the revision that serves the namespace selects it.
fn is_selected(config: &Config) -> Option<String> {
    let (Some(rollout), Some(stable)) = (&config.rollout, config.earlier_revision()) else {
        return selects(&config.revision);
    };
    match config.last_ring_served() {
        None => selects(stable),
        Some(ring) if ring == rollout.last_ring() => selects(&config.revision),
        Some(ring) => {
            let is_reached = cel::has_entry(LABELS, &rollout.label, rollout.rings.get(..=ring)?);
            Some(format!("({is_reached}) ? ({}) : ({})", selects(&config.revision)?, selects(stable)?))
        }
    }
}

fn selects(revision: &Revision) -> Option<String> {
    let selection = revision.selection.as_ref()?;
    Some(format!(
        "{} && {}",
        cel::matches(&selection.labels, LABELS),
        cel::matches(&selection.annotations, ANNOTATIONS)
    ))
}

fn refusal(key: &ConfigKey) -> String {
    let condition = json!({"status": {"conditions": [{"type": NAMESPACE_READY, "status": "True"}]}});
    let before = format!(
        "{key} has yet to put this namespace's quotas and policies in place, so try again in a moment. If this lasts, \
         a cluster admin can admit its pods with: kubectl patch namespace "
    );
    let after = format!(
        " --subresource=status -p '{condition}', or lift every guard while nsconfig is down with: \
         kubectl delete validatingadmissionpolicybindings -l {GUARD_LABEL}"
    );
    format!("{} + request.namespace + {}", cel::text(&before), cel::text(&after))
}
