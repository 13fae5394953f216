//! Objects that outlive their last claim.

use serde_json::json;
use testbed::{Cluster, Fault, eventually};

use crate::story::*;

#[test]
fn a_retained_object_swaps_its_marks_and_can_be_adopted_again() {
    let (cluster, _operator) = tenants(&["shop"]);
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let config = Config::new("base").template(object("v1", "PersistentVolumeClaim", "data", spec));
    config.template(note("note", "x")).option("deletionPolicy", "Retain").serve(&cluster);
    let before = cluster.wait_for("ConfigMap", "shop/note");

    cluster.label("Namespace", "shop", "tenant", None);

    for (kind, name) in [("ConfigMap", "shop/note"), ("PersistentVolumeClaim", "shop/data")] {
        wait_for_field(&cluster, kind, name, "/metadata/labels", json!({RETAINED: "true"}));
        assert_retained(&cluster, kind, name);
    }
    assert_eq!(field(&cluster, "ConfigMap", "shop/note", "/data"), before["data"]);
    assert_eq!(cluster.wait_for_event("default", "Retained")["involvedObject"]["name"], "base");
    assert_mentions(&cluster.wait_for_event("shop", "Retained"), "retained");

    cluster.label("Namespace", "shop", "tenant", "true");
    let adopted =
        wait_for_field(&cluster, "ConfigMap", "shop/note", "/metadata/labels", json!({MANAGED: "true"}));
    assert_eq!(uid(&adopted), uid(&before));
}

#[test]
fn an_object_that_its_own_template_looks_up_is_retained_and_its_copies_are_not() {
    let (cluster, _operator) = tenants(&["origin", "shop"]);
    cluster.apply(&object("v1", "ConfigMap", "note", "  namespace: origin\ndata: {text: precious}"));
    let copy = note("note", "{{ lookup('v1', 'ConfigMap', 'origin', 'note').data.text }}");
    Config::new("copies").template(copy).serve(&cluster);
    assert_eq!(cluster.managed("ConfigMap"), ["origin/note", "shop/note"]);

    delete_config(&cluster, "copies");

    assert_retained(&cluster, "ConfigMap", "origin/note");
    assert_eq!(cluster.get("ConfigMap", "shop/note"), None);
}

#[test]
fn a_subject_is_never_deleted_by_the_config_that_selects_it() {
    let (cluster, _operator) = tenants(&["shop"]);
    let owned = |config: Config, name, content| {
        let config = config.template(object("v1", "Namespace", name, content));
        config.option("enforcement", "Declared").option("deletionPolicy", "Delete")
    };
    let config = owned(Config::new("base"), "{{ name }}", "  labels: {tenant: 'true'}");
    let config = owned(config, "scratch", "");
    config.serve(&cluster);

    delete_config(&cluster, "base");

    assert_retained(&cluster, "Namespace", "shop");
    assert_ne!(
        cluster.get("Namespace", "scratch").map(|it| it["status"]["phase"].clone()),
        Some(json!("Active"))
    );
}

/// A config that owns a ConfigMap in `shop`, and puts a label on it.
fn serve_note_and_label(cluster: &Cluster) {
    let label = object("v1", "Namespace", "{{ name }}", "  labels: {mesh: enabled}");
    Config::new("base").template(note("note", "x")).template(label).serve(cluster);
}

#[track_caller]
fn assert_note_and_label_stay(cluster: &Cluster) {
    assert_retained(cluster, "ConfigMap", "shop/note");
    assert_eq!(field(cluster, "Namespace", "shop", "/metadata/labels/mesh"), "enabled");
    assert!(cluster.managed("Namespace").is_empty());
}

#[test]
fn deleting_a_config_with_cascade_orphan_retains_everything() {
    let (cluster, _operator) = tenants(&["shop"]);
    serve_note_and_label(&cluster);

    cluster.kubectl(&["delete", "namespaceconfig", "base", "--cascade=orphan", "--wait=false"]);

    cluster.wait_gone(CONFIG, "base");
    assert_note_and_label_stay(&cluster);
}

#[test]
fn only_orphaning_retains_when_a_config_is_deleted_while_the_operator_is_stopped() {
    let (cluster, mut operator) = tenants(&["shop"]);
    serve_note_and_label(&cluster);
    for name in ["background", "foreground"] {
        Config::new(name).template(note(name, "x")).serve(&cluster);
    }
    cluster.quiet();
    operator.terminate();
    let deletions = [("base", "orphan"), ("background", "background"), ("foreground", "foreground")];

    for (name, cascade) in deletions {
        cluster.kubectl(&[
            "delete",
            "namespaceconfig",
            name,
            &format!("--cascade={cascade}"),
            "--wait=false",
        ]);
        wait_for_field(&cluster, CONFIG, name, "/metadata/finalizers", ["namespaceconfig-controller"]);
    }
    operator.restart();

    for (name, _) in deletions {
        cluster.wait_gone(CONFIG, name);
    }
    assert_note_and_label_stay(&cluster);
    assert_eq!(cluster.list_in("ConfigMap", "shop").iter().filter(|it| it["data"]["text"] == "x").count(), 1);
    eventually("no witness is left", || !json!(cluster.list("Lease", "")).to_string().contains("witness"));
}

#[test]
fn without_its_witness_only_a_config_whose_deletion_was_seen_deletes_its_objects() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let proxy = cluster.proxy();
    proxy.rule(
        |request| if request.path.contains("nsconfig-witness") { Fault::Reply(403) } else { Fault::Pass },
    );
    let mut operator = cluster.launch().via(&proxy).start();
    for name in ["seen", "unseen"] {
        Config::new(name).template(note(name, "x")).serve(&cluster);
    }

    delete_config(&cluster, "seen");
    operator.terminate();
    cluster.delete(CONFIG, "unseen");
    operator.restart();

    cluster.wait_gone(CONFIG, "unseen");
    assert_eq!(cluster.get("ConfigMap", "shop/seen"), None);
    assert_eq!(cluster.wait_for("ConfigMap", "shop/unseen")["metadata"]["labels"][RETAINED], "true");
}

#[test]
fn a_suspended_config_that_is_deleted_while_the_operator_is_stopped_retains_everything() {
    let (cluster, mut operator) = tenants(&["shop"]);
    serve_note_and_label(&cluster);
    operator.terminate();

    let suspend = r#"[{"op": "add", "path": "/spec/pausedSelector", "value": {}}]"#;
    cluster.kubectl(&["patch", "namespaceconfig", "base", "--type", "json", "-p", suspend]);
    cluster.delete(CONFIG, "base");
    operator.restart();

    cluster.wait_gone(CONFIG, "base");
    assert_note_and_label_stay(&cluster);
}

#[test]
fn deleting_the_crds_retains_everything() {
    let (cluster, mut operator) = tenants(&["shop"]);
    serve_note_and_label(&cluster);
    let crds = ["namespace", "group", "user"].map(|subject| format!("{subject}configs.redhatcop.redhat.io"));

    crds.iter().for_each(|crd| cluster.delete("CustomResourceDefinition", crd));

    crds.iter().for_each(|crd| cluster.wait_gone("CustomResourceDefinition", crd));
    cluster.quiet();
    assert_note_and_label_stay(&cluster);
    assert!(operator.is_running());
}
