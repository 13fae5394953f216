//! The story of guards: namespaces arrive whose fence may fail, while a second config's guards come and go and
//! people meddle with the policies.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::Story;
use super::people::{delete_config, delete_namespace};
use super::server::{Server, config_key, is_of_a_guard, namespace_key};
use crate::api::{GUARD_LABEL, NAMESPACE_READY};
use crate::core::Time;
use crate::key::{Kind, ObjectKey, is_terminating, items, text};
use crate::writer::Verb;

const NAMESPACES: [&str; 4] = ["n0", "n1", "n2", "n3"];
/// This config always has the guard `Pods`, and a quota that fails without the annotation `value`.
const FENCES: &str = "c0";
/// This config has any guards and no templates. It may be paused, and may delete nothing without approval.
const FICKLE: &str = "c1";
const QUOTA: &str = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: fence}, spec: {hard: {pods: '{{ annotations.value }}'}}}";
const KINDS: [&str; 2] = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];

#[derive(Default)]
pub struct Guards {
    /// The uids of the namespaces that have had their quota.
    fenced: BTreeSet<String>,
    /// The uids of the namespaces that have been opened.
    opened: BTreeSet<String>,
}

impl Story for Guards {
    fn set_up(server: &mut Server, rng: &mut Rng) -> Self {
        let spec =
            json!({"templateEngine": "Jinja", "guards": ["Pods"], "templates": [{"objectTemplate": QUOTA}]});
        apply_config(server, FENCES, spec);
        edit_fickle_config(server, rng);
        Self::default()
    }

    fn change_something(&mut self, server: &mut Server, rng: &mut Rng) {
        let namespace = rng.choice(NAMESPACES).unwrap();
        match rng.u8(..14) {
            0..3 => edit_fickle_config(server, rng),
            3 => delete_config(server, FICKLE),
            4 => plant_a_policy(server, rng),
            5 | 6 => meddle_with_a_policy(server, rng),
            7 => delete_namespace(server, namespace),
            8 => replace_namespace(server, namespace),
            9 if server.closed_namespaces.remove(namespace) => {}
            9 => drop(server.closed_namespaces.insert(namespace.into())),
            _ => annotate(server, namespace, (rng.u8(..3) > 0).then_some("1")),
        }
    }

    fn check_cluster(&mut self, server: &Server, _: Time) {
        if server.objects.get(&config_key(FENCES)).is_none_or(is_terminating) {
            return;
        }
        for (name, namespace) in namespaces(server) {
            let uid = text(namespace, "/metadata/uid").to_owned();
            if server.objects.contains_key(&ObjectKey::new(Kind::parse(Kind::QUOTA), name, "fence")) {
                self.fenced.insert(uid.clone());
            }
            if is_open(namespace) {
                assert!(self.fenced.contains(&uid), "{name} is open, and has never had its quota");
                self.opened.insert(uid);
            } else {
                assert!(!self.opened.contains(&uid), "{name} has been closed again");
            }
        }
        let needed = policy_name(FENCES, "Pods");
        let lifts_the_guard = |(verb, key): &(Verb, ObjectKey)| *verb == Verb::Delete && *key.name == needed;
        assert!(!server.calls.iter().any(lifts_the_guard), "{needed} is deleted while it is needed");
    }

    fn check_rest(&mut self, server: &mut Server) {
        for kind in KINDS {
            let stored = Vec::from_iter(policies(server).filter(|(key, _)| key.kind.short() == kind));
            let names = BTreeSet::from_iter(stored.iter().map(|(key, _)| key.name.to_string()));
            assert_eq!(names, needed_policies(server), "{kind}");
            assert!(stored.iter().all(|(_, policy)| policy["spec"]["loose"].is_null()), "{stored:?}");
        }
        if !server.objects.contains_key(&config_key(FENCES)) {
            return;
        }
        for (name, namespace) in namespaces(server) {
            let has_value = !namespace["metadata"]["annotations"]["value"].is_null();
            let can_be_fenced = has_value && !server.closed_namespaces.contains(name);
            assert!(is_open(namespace) || !can_be_fenced, "{name} keeps its pods out for no reason");
        }
    }

    /// The status says which failures are older than the process.
    fn may_write_at_a_restart(&self, key: &ObjectKey, _: &Server) -> bool {
        *key == config_key(FENCES)
    }
}

fn apply_config(server: &mut Server, name: &str, mut spec: Value) {
    spec["labelSelector"] = json!({"matchLabels": {"tenant": "true"}});
    let api_version = "redhatcop.redhat.io/v1alpha1";
    server.apply(&json!({"apiVersion": api_version, "kind": "NamespaceConfig", "metadata": {"name": name}, "spec": spec}));
}

fn edit_fickle_config(server: &mut Server, rng: &mut Rng) {
    if server.objects.get(&config_key(FICKLE)).is_some_and(is_terminating) {
        return;
    }
    let guards = Vec::from_iter(["Objects", "Inputs", "Pods"].into_iter().filter(|_| rng.bool()));
    let paused = rng.bool().then(|| json!({}));
    apply_config(server, FICKLE, json!({"guards": guards, "pausedSelector": paused, "maxDeletions": 0}));
}

/// Creates the namespace if it does not exist.
fn annotate(server: &mut Server, name: &str, value: Option<&str>) {
    let metadata = json!({"name": name, "labels": {"tenant": "true"}, "annotations": {"value": value}});
    server.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
}

fn replace_namespace(server: &mut Server, name: &str) {
    delete_namespace(server, name);
    annotate(server, name, Some("1"));
}

/// Leaves a policy or a binding as an earlier installation might have, under a name that may be needed.
fn plant_a_policy(server: &mut Server, rng: &mut Rng) {
    let name = rng.choice(["left-over", "nsconfig-guard-inputs"]);
    let metadata = json!({"name": name, "labels": {GUARD_LABEL: "Inputs"}});
    let api_version = "admissionregistration.k8s.io/v1";
    server.apply(&json!({"apiVersion": api_version, "kind": rng.choice(KINDS), "metadata": metadata}));
}

fn meddle_with_a_policy(server: &mut Server, rng: &mut Rng) {
    let Some(key) = rng.choice(Vec::from_iter(policies(server).map(|(key, _)| key.clone()))) else { return };
    if rng.bool() {
        server.delete(&key, &Value::Null).unwrap();
    } else {
        server.patch(&key, &json!({"spec": {"loose": true}})).unwrap();
    }
}

fn namespaces(server: &Server) -> impl Iterator<Item = (&'static str, &Value)> {
    NAMESPACES.into_iter().filter_map(|name| Some((name, server.objects.get(&namespace_key(name))?)))
}

fn is_open(namespace: &Value) -> bool {
    items(&namespace["status"]["conditions"]).iter().any(|condition| condition["type"] == NAMESPACE_READY)
}

fn policies(server: &Server) -> impl Iterator<Item = (&ObjectKey, &Value)> {
    server.objects.iter().filter(|(_, object)| is_of_a_guard(object))
}

fn needed_policies(server: &Server) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for name in [FENCES, FICKLE] {
        let Some(config) = server.objects.get(&config_key(name)) else { continue };
        assert!(!is_terminating(config), "not finalized: {config}");
        for guard in items(&config["spec"]["guards"]) {
            names.insert(policy_name(name, guard.as_str().unwrap()));
        }
    }
    names
}

fn policy_name(config: &str, guard: &str) -> String {
    match guard {
        "Pods" => format!("nsconfig-guard-pods-{config}"),
        _ => format!("nsconfig-guard-{}", guard.to_lowercase()),
    }
}
