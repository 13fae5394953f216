//! What admins and tenants do to the cluster.

use fastrand::Rng;
use serde_json::{Value, json};

use super::server::{Server, config_key, namespace_key};
use super::templates::Template;
use crate::api::APPROVE;
use crate::drift::{MANAGED, is_managed};
use crate::key::{Kind, ObjectKey, is_terminating};

const CONFIGS: [&str; 3] = ["c0", "c1", "c2"];
const NAMESPACES: [&str; 3] = ["n0", "n1", "n2"];
/// This config may delete nothing without approval.
pub const CAUTIOUS_CONFIG: &str = "c2";
/// Every namespace starts with a label of this config's name, which the config's patch overwrites.
pub const OVERWRITING_CONFIG: &str = "c0";

pub fn switch_key() -> ObjectKey {
    ObjectKey::new(Kind::parse("ConfigMap"), "hub", "switch")
}

pub fn set_up(server: &mut Server, rng: &mut Rng) {
    server.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "hub"}}));
    pick(server, CONFIGS[0]);
    for config in CONFIGS {
        apply_config(server, rng, config);
    }
    for namespace in NAMESPACES {
        apply_namespace(server, rng, namespace);
    }
}

pub fn change_something(server: &mut Server, rng: &mut Rng) {
    let config = rng.choice(CONFIGS).unwrap();
    let namespace = rng.choice(NAMESPACES).unwrap();
    match rng.u8(..20) {
        0..4 => apply_config(server, rng, config),
        4 => delete_config(server, config),
        5 => approve_every_hold(server),
        6..8 => pick(server, config),
        8 => delete_namespace(server, namespace),
        9..13 => tamper(server, rng),
        _ => apply_namespace(server, rng, namespace),
    }
}

fn pick(server: &mut Server, config: &str) {
    let metadata = json!({"namespace": "hub", "name": "switch"});
    server.apply(
        &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"pick": config}}),
    );
}

fn apply_config(server: &mut Server, rng: &mut Rng, name: &str) {
    if server.objects.get(&config_key(name)).is_some_and(is_terminating) {
        return;
    }
    let odds = |template: &Template| match template {
        Template::Unparsable | Template::RefusedQuota => 10,
        Template::ContestedQuota | Template::OwnQuota => 4,
        Template::Seed | Template::Guest | Template::Echo | Template::Volume => 4,
        _ => 2,
    };
    let mut templates =
        Vec::from_iter(Template::ALL.into_iter().filter(|template| rng.u8(..odds(template)) == 0));
    rng.shuffle(&mut templates);
    let templates = templates.iter().map(|template| template.spec(name));
    let spec = json!({
        "templateEngine": "Jinja",
        "labelSelector": {"matchLabels": {"size": rng.u8(..2).to_string()}},
        "pausedSelector": (rng.u8(..8) == 0).then(|| json!({})),
        "maxDeletions": (name == CAUTIOUS_CONFIG).then_some(0),
        "templates": Vec::from_iter(templates),
    });
    let api_version = "redhatcop.redhat.io/v1alpha1";
    server.apply(&json!({"apiVersion": api_version, "kind": "NamespaceConfig", "metadata": {"name": name}, "spec": spec}));
}

pub fn delete_config(server: &mut Server, name: &str) {
    // A config that is deleted while it is paused retains its objects, which the checks do not expect.
    if server.patch(&config_key(name), &json!({"spec": {"pausedSelector": null}})).is_ok() {
        server.delete(&config_key(name), &Value::Null).unwrap();
    }
}

pub fn delete_every_config(server: &mut Server) {
    for config in CONFIGS {
        delete_config(server, config);
    }
}

pub fn approve_every_hold(server: &mut Server) {
    for key in CONFIGS.map(config_key) {
        let Some(id) = server.objects.get(&key).and_then(|config| config.pointer("/status/hold/id")) else {
            continue;
        };
        let approval = json!({"metadata": {"annotations": {APPROVE: id}}});
        server.patch(&key, &approval).unwrap();
    }
}

fn apply_namespace(server: &mut Server, rng: &mut Rng, name: &str) {
    let value = (rng.u8(..4) > 0).then(|| rng.u8(1..3).to_string());
    let mut labels = json!({"size": rng.u8(..3).to_string()});
    if !server.objects.contains_key(&namespace_key(name)) {
        labels[OVERWRITING_CONFIG] = "original".into();
    }
    let metadata = json!({"name": name, "labels": labels, "annotations": {"value": value}});
    server.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
}

pub fn delete_namespace(server: &mut Server, name: &str) {
    let is_affected = |key: &&ObjectKey| *key.namespace == name || **key == namespace_key(name);
    for key in Vec::from_iter(server.objects.keys().filter(is_affected).cloned()) {
        server.delete(&key, &Value::Null).unwrap();
    }
    server.tampered_with.insert(name.into());
}

/// Deletes, changes, replaces or copies a managed object.
fn tamper(server: &mut Server, rng: &mut Rng) {
    let is_target = |(key, object): &(&ObjectKey, &Value)| {
        is_managed(object)
            && key.kind.as_str() != Kind::NAMESPACE
            && *key.name != "copy"
            && **key != switch_key()
    };
    let Some((key, object)) = rng.choice(Vec::from_iter(server.objects.iter().filter(is_target))) else {
        return;
    };
    let (key, mut object) = (key.clone(), object.clone());
    if key.kind.is_fence() {
        server.tampered_with.insert(key.namespace.to_string());
    }
    match rng.u8(..5) {
        0 if key.kind.is_fence() => drop(server.patch(&key, &json!({"spec": {"hard": {"loose": "9"}}}))),
        1 if key.kind.is_fence() => {
            drop(server.patch(&key, &json!({"metadata": {"labels": {MANAGED: null}}})))
        }
        2 => {
            object["metadata"]["name"] = "copy".into();
            drop(server.create(object));
        }
        3 => drop(server.delete(&key, &Value::Null)),
        _ => {
            server.delete(&key, &Value::Null).unwrap();
            let metadata = json!({"namespace": key.namespace, "name": key.name});
            server.apply(
                &json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata}),
            );
        }
    }
}
