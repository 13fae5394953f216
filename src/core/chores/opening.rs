//! When a namespace is opened to its pods: once every config with the guard `Pods` has its fences in place there.

use serde_json::{Value, json};

use crate::api::{Guard, NAMESPACE_READY};
use crate::core::objects::Claim;
use crate::core::plan::Facts;
use crate::core::subject::Subject;
use crate::core::time::timestamp;
use crate::key::{ConfigKind, Name, ObjectKey, Pair};

/// The patch that sets the namespace's condition, if that is due.
pub fn patch(facts: Facts, name: &Name) -> Option<Value> {
    let namespace =
        facts.cluster.namespace(name).filter(|namespace| !namespace.is_open && !namespace.is_terminating)?;
    if !is_fenced(facts, namespace) {
        return None;
    }
    let condition = json!({
        "type": NAMESPACE_READY,
        "status": "True",
        "reason": "FencesInPlace",
        "message": "the namespace's quotas and policies have been put in place",
        "lastTransitionTime": timestamp(facts.now),
    });
    // The uid keeps the condition off a new namespace of the same name.
    Some(json!({"metadata": {"uid": namespace.uid()}, "status": {"conditions": [condition]}}))
}

fn is_fenced(facts: Facts, subject: &Subject) -> bool {
    let mut is_guarded = false;
    for (key, config) in facts.configs.all().filter(|(_, config)| config.has_guard(Guard::Pods)) {
        let pair = key.with(&subject.name);
        // While the config's selector cannot be read, its policy goes by the last one that could.
        let was_selected =
            config.safeguards.selection.as_ref().is_none_or(|selection| selection.matches_metadata(subject));
        if facts.revision(&pair).is_some_and(|revision| revision.selection.is_none())
            && config.stored_status.pod_guard.is_some()
            && was_selected
        {
            return false;
        }
        if facts.renders.select(&pair, facts.for_renders()).is_none() || facts.is_paused(&pair) {
            continue;
        }
        if !has_fences_in_place(facts, &pair) {
            return false;
        }
        is_guarded = true;
    }
    is_guarded
}

fn has_fences_in_place(facts: Facts, pair: &Pair) -> bool {
    let is_rendered =
        facts.renders.state(pair).is_some_and(|state| state.is_complete()) && !facts.renders.is_stale(pair);
    let is_fence = |key: &&ObjectKey| {
        key.kind.is_fence() || (key.kind == ConfigKind::Namespace.subject_kind() && key.name == pair.subject)
    };
    is_rendered
        && facts.objects.of_pair(pair).iter().filter(is_fence).all(|key| is_in_place(facts, pair, key))
}

/// Whichever claim wins the object counts, and so does someone else's object that the template leaves alone.
/// If a hold stops only other claims, it is enough that the pair's own have their way.
fn is_in_place(facts: Facts, pair: &Pair, key: &ObjectKey) -> bool {
    let Some(record) = facts.objects.get(key) else { return false };
    let wanted = || record.claims_of(pair).filter(|claim| claim.is_wanted());
    if wanted().next().is_none() {
        return true;
    }
    let was_in_place = record.was_in_place || record.is_foreign || wanted().all(Claim::is_in_place);
    was_in_place && !facts.objects.awaits_verdict(pair, key)
}
