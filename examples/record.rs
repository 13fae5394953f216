//! Has a released operator serve `record.yaml`, and prints what etcd then holds, for the upgrade test.
//!
//! Usage: `cargo run --example record -- PATH/TO/nsconfig > tests/data/version-N/stored.jsonl`

use serde_json::{Value, json};
use testbed::Cluster;

const CONFIG: &str = "NamespaceConfig";

/// Namespaces come last, so that the controllers find each one filled when the record is loaded.
const KINDS: [&str; 13] = [
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "ResourceQuota",
    "NetworkPolicy",
    "Deployment",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "Group",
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
