//! Has a released operator serve `record.yaml`, and prints what etcd then holds, for the upgrade test.
//!
//! Usage: `cargo run --example record -- PATH/TO/nsconfig > tests/data/RELEASE/stored.jsonl`

use serde_json::{Value, json};
use testbed::{Cluster, condition};

const CONFIG: &str = "NamespaceConfig";

/// Namespaces come last, so that the controllers find each one filled when the record is loaded.
const KINDS: [&str; 16] = [
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "ResourceQuota",
    "NetworkPolicy",
    "Deployment",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "Group",
    "NamespaceSettings",
    CONFIG,
    "GroupConfig",
    "Namespace",
];

fn main() -> anyhow::Result<()> {
    let Some(program) = std::env::args().nth(1) else { anyhow::bail!("name the released nsconfig binary") };
    let cluster = Cluster::lease();
    let crds = cluster.command(&program).arg("crds").output()?.stdout;
    cluster.apply(&String::from_utf8(crds)?);
    cluster.install_user_api();
    let present_before = cluster.dump(&KINDS);

    cluster.apply(include_str!("record.yaml"));
    let _operator = cluster.launch().program(program).start();
    act_as_users(&cluster);
    overfill_the_team_and_start_a_rollout(&cluster);

    for (key, object) in cluster.dump(&KINDS) {
        if present_before.iter().all(|(earlier_key, _)| *earlier_key != key) {
            println!("{}", json!({"key": key, "object": object}));
        }
    }
    Ok(())
}

/// Brings about the states that only a history can: retained objects, a hold and others' edits.
fn act_as_users(cluster: &Cluster) {
    for config in ["base", "extra", "paused", "braked", "inherited"] {
        cluster.settled(CONFIG, config);
    }
    cluster.label("Namespace", "former", "tenant", None);
    cluster.label("Namespace", "mill", "braked", None);
    cluster.patch("ConfigMap", "shop/note", json!({"data": {"seed": "edited", "own": "theirs"}}));
    cluster.patch("ConfigMap", "shop/seeded", json!({"data": {"text": "edited"}}));
    cluster.wait_until(CONFIG, "braked", |config| config["status"]["hold"] != Value::Null);
    cluster.quiet();
}

fn overfill_the_team_and_start_a_rollout(cluster: &Cluster) {
    cluster.wait_until(CONFIG, "quota", |config| config["status"]["rollout"]["ring"] == "canary");
    cluster.patch(CONFIG, "quota", json!({"spec": {"rollout": {"upTo": null}}}));
    let stable =
        cluster.wait_until(CONFIG, "quota", |config| config["status"]["rollout"]["stable"].is_object());
    cluster.namespace("late", &[("budget", "retail")]);
    cluster.wait_for("ResourceQuota", "late/compute");

    let mut parameters = stable["spec"]["parameters"].clone();
    parameters[1]["default"] = 20.into();
    cluster.patch(
        CONFIG,
        "quota",
        json!({"spec": {"rollout": {"upTo": "canary"}, "parameters": parameters}}),
    );
    cluster.wait_until(CONFIG, "quota", |config| condition(config, "RolledOut")["reason"] == "UpTo");
    cluster.quiet();
}
