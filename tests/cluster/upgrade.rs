//! What a released operator has stored opens whole. `tests/data/README.md` says how it was recorded.

use serde_json::{Value, json};
use testbed::{Cluster, condition, project_file};

use crate::story::*;

#[test]
fn what_version_1_stored_is_served_under_todays_crds() {
    check_upgrade_from_version_1(&Cluster::lease());
}

#[test]
fn what_version_1_stored_is_served_under_its_own_crds() {
    let cluster = Cluster::lease();
    cluster.apply(&project_file("tests/data/version-1/crds.yaml"));
    check_upgrade_from_version_1(&cluster);
}

fn check_upgrade_from_version_1(cluster: &Cluster) {
    let stored = load(cluster, "tests/data/version-1/stored.jsonl");

    let _operator = cluster.operator();

    assert_no_steps(cluster, cluster.start());
    check_statuses_stand(cluster, &stored);
    check_repairs(cluster);
    check_approvals(cluster);
    check_patches_are_taken_back(cluster);
    check_unselecting(cluster);
    check_deleting(cluster);
}

fn load(cluster: &Cluster, file: &str) -> Vec<Value> {
    cluster.install_user_api();
    let mut objects = Vec::new();
    for line in project_file(file).lines() {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        cluster.load(entry["key"].as_str().unwrap(), &entry["object"]);
        objects.push(entry["object"].take());
    }
    objects
}

fn check_statuses_stand(cluster: &Cluster, stored: &[Value]) {
    let is_config = |object: &&Value| object["apiVersion"] == "redhatcop.redhat.io/v1alpha1";
    let configs: Vec<_> = stored.iter().filter(is_config).collect();
    assert_eq!(configs.len(), 6);
    for before in configs {
        let name = before["metadata"]["name"].as_str().unwrap();
        let now = cluster.wait_for(before["kind"].as_str().unwrap(), name);
        for (field, value) in before["status"].as_object().unwrap() {
            assert_eq!(&now["status"][field], value, "status.{field} of {name}");
        }
    }
    for (config, reason) in [("braked", "DeletionsHeld"), ("inherited", "TakeoverHeld")] {
        assert_eq!(condition(&cluster.wait_for(CONFIG, config), "Ready")["reason"], reason);
    }
}

fn check_repairs(cluster: &Cluster) {
    cluster.patch("ResourceQuota", "shop/compute", json!({"spec": {"hard": {"secrets": "9"}}}));
    wait_for_field(
        cluster,
        "ResourceQuota",
        "shop/compute",
        "/spec/hard",
        json!({"requests.cpu": "4", "pods": "50"}),
    );

    // The stored marks say that `spare` is ours to remove, and that `own` and `seed` are not.
    let mut templates = field(cluster, CONFIG, "base", "/spec/templates");
    let without_spare = templates[1]["objectTemplate"].as_str().unwrap().replace("spare: ours, ", "");
    templates[1]["objectTemplate"] = without_spare.into();
    cluster.patch(CONFIG, "base", json!({"spec": {"templates": templates}}));
    let data = json!({"text": "ours", "seed": "edited", "own": "theirs", "added": "extra"});
    wait_for_field(cluster, "ConfigMap", "shop/note", "/data", data);
    assert_eq!(field(cluster, "ConfigMap", "shop/seeded", "/data/text"), "edited");
}

fn check_approvals(cluster: &Cluster) {
    assert_eq!(field(cluster, "ConfigMap", "mill/note", "/data/text"), "ours");
    assert_eq!(field(cluster, "ConfigMap", "legacy/edited", "/data/text"), "theirs");
    assert_eq!(cluster.managed("NetworkPolicy"), ["shop/deny"]);

    for config in ["braked", "inherited"] {
        let id = field(cluster, CONFIG, config, "/status/hold/id");
        cluster.annotate(CONFIG, config, "nsconfig.io/approve", id.as_str());
        cluster.ready(CONFIG, config);
    }
    cluster.label("Namespace", "bank", "paused", None);

    cluster.wait_gone("ConfigMap", "mill/note");
    wait_for_field(cluster, "ConfigMap", "legacy/edited", "/data/text", "ours");
    cluster.wait_for("NetworkPolicy", "bank/deny");
    assert!(cluster.get("ConfigMap", "farm/note").is_some());
}

fn check_patches_are_taken_back(cluster: &Cluster) {
    delete_config(cluster, "extra");

    let shop = field(cluster, "Namespace", "shop", "/metadata");
    assert_eq!(
        shop["labels"],
        json!({"kubernetes.io/metadata.name": "shop", "tenant": "true", "team": "sales"})
    );
    assert_eq!(shop["annotations"], json!({"example.com/contact": "ann", "example.com/pods": "9000"}));
    let pull_secrets = field(cluster, "ServiceAccount", "shop/default", "/imagePullSecrets");
    assert_eq!(pull_secrets, json!([{"name": "own"}, {"name": "mirror"}]));
    assert_eq!(field(cluster, "ConfigMap", "shop/note", "/data/added"), "extra");
}

fn check_unselecting(cluster: &Cluster) {
    let shared = cluster.wait_for("ClusterRole", "tenant-view");

    cluster.label("Namespace", "shop", "tenant", None);

    for (kind, name) in [
        ("ResourceQuota", "compute"),
        ("ConfigMap", "note"),
        ("Secret", "login"),
        ("Deployment", "web"),
        ("RoleBinding", "team"),
        ("NetworkPolicy", "deny"),
        ("ConfigMap", "seeded"),
    ] {
        cluster.wait_gone(kind, &format!("shop/{name}"));
    }
    cluster.quiet();
    assert_retained(cluster, "ConfigMap", "shop/kept");
    assert_retained(cluster, "ConfigMap", "shop/both");
    assert_eq!(uid(&cluster.wait_for("ClusterRole", "tenant-view")), uid(&shared));
}

fn check_deleting(cluster: &Cluster) {
    delete_config(cluster, "base");
    delete_config(cluster, "inherited");
    cluster.delete("GroupConfig", "groups");
    cluster.wait_gone("GroupConfig", "groups");

    assert_eq!(cluster.managed("ConfigMap"), ["farm/note"]);
    assert_eq!(cluster.get("ClusterRole", "tenant-view"), None);
    assert_eq!(cluster.get("ClusterRoleBinding", "group-auditors"), None);
    assert_retained(cluster, "ConfigMap", "bank/kept");
    assert_retained(cluster, "ConfigMap", "former/kept");
}
