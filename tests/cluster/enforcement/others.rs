//! What the server and other controllers fill in stays, and what a template drops goes.

use serde_json::{Value, json};

use crate::story::*;

#[test]
fn a_bound_and_expanded_claim_still_gets_other_changes() {
    let (cluster, mut operator) = tenants(&["shop"]);
    cluster.apply(&object(
        "storage.k8s.io/v1",
        "StorageClass",
        "disks",
        "provisioner: a\nallowVolumeExpansion: true",
    ));
    let config = |team: &str| {
        let spec = "spec: {volumeName: '', storageClassName: disks, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
        Config::new("base").template(object(
            "v1",
            "PersistentVolumeClaim",
            "data",
            &format!("  labels: {{team: {team}}}\n{spec}"),
        ))
    };
    config("a").serve(&cluster);
    let mark = cluster.quiet();
    cluster.patch("PersistentVolumeClaim", "shop/data", json!({"spec": {"volumeName": "disk"}}));
    cluster.patch("PersistentVolumeClaim", "shop/data/status", json!({"status": {"phase": "Bound"}}));
    let expanded = cluster.patch(
        "PersistentVolumeClaim",
        "shop/data",
        json!({"spec": {"resources": {"requests": {"storage": "5Gi"}}}}),
    );
    operator.restart();
    assert_no_steps(&cluster, mark);

    assert_eq!(config("b").serve(&cluster)["status"]["failed"], 0);

    let claim = cluster.wait_for("PersistentVolumeClaim", "shop/data");
    assert_eq!((&claim["metadata"]["labels"]["team"], &claim["spec"]), (&json!("b"), &expanded["spec"]));
}

#[test]
fn a_ca_bundle_that_is_injected_stays_through_an_edit_of_its_list() {
    let (cluster, _operator) = tenants(&["shop"]);
    let config = |seconds: u8| {
        let hook = "name: a.example.com, sideEffects: None, admissionReviewVersions: [v1]";
        let hooks = format!(
            "webhooks: [{{{hook}, timeoutSeconds: {seconds}, clientConfig: {{caBundle: '', service: {{namespace: shop, name: a}} }} }}]"
        );
        Config::new("base").template(object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "hooks",
            &hooks,
        ))
    };
    config(1).serve(&cluster);
    let mark = cluster.quiet();
    let mut hooks = field(&cluster, "ValidatingWebhookConfiguration", "hooks", "/webhooks");
    hooks[0]["clientConfig"]["caBundle"] = "Y2E=".into();
    cluster.patch("ValidatingWebhookConfiguration", "hooks", json!({"webhooks": hooks}));
    assert_no_steps(&cluster, mark);

    config(2).serve(&cluster);

    hooks[0]["timeoutSeconds"] = 2.into();
    assert_eq!(field(&cluster, "ValidatingWebhookConfiguration", "hooks", "/webhooks"), hooks);
}

#[test]
fn other_peoples_finalizers_stay_beside_ours() {
    let (cluster, _operator) = tenants(&["shop"]);
    let config = |ours: &str| {
        Config::new("base").template(object("v1", "ConfigMap", "note", &format!("  finalizers: [{ours}]")))
    };
    let set = |finalizers: Value| {
        cluster.patch("ConfigMap", "shop/note", json!({"metadata": {"finalizers": finalizers}}))
    };
    let wait_for = |finalizers: Value| {
        wait_for_field(&cluster, "ConfigMap", "shop/note", "/metadata/finalizers", finalizers)
    };
    config("a.io/ours").serve(&cluster);
    let mark = cluster.quiet();

    set(json!(["a.io/ours", "b.io/theirs"]));
    assert_no_steps(&cluster, mark);
    set(json!(["b.io/theirs"]));
    wait_for(json!(["b.io/theirs", "a.io/ours"]));
    config("").apply(&cluster);

    wait_for(json!(["b.io/theirs"]));
}

#[test]
fn naming_or_renumbering_a_services_only_port_keeps_its_node_port() {
    let (cluster, _operator) = tenants(&["shop"]);
    let serve = |port: &str| {
        Config::new("base")
            .template(object("v1", "Service", "web", &format!("spec: {{type: NodePort, ports: [{port}]}}")))
            .serve(&cluster);
        field(&cluster, "Service", "shop/web", "/spec/ports/0/nodePort")
    };
    let first = serve("{port: 80}");

    for port in [
        "{port: 80, name: http}",
        "{port: 8080, name: web}",
        "{port: 8080, name: web}, {port: 9090, name: metrics}",
    ] {
        assert_eq!(serve(port), first, "{port}");
    }
}

#[test]
fn a_job_that_removes_itself_warns() {
    let (cluster, _operator) = tenants(&["shop"]);
    let spec = "spec:\n  ttlSecondsAfterFinished: 0\n  template:\n    spec: {restartPolicy: Never, containers: [{name: a, image: a}]}";

    Config::new("base").template(object("batch/v1", "Job", "setup", spec)).serve(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "base", "RunsAgain"), "ttlSecondsAfterFinished");
}

#[test]
fn an_excluded_path_may_omit_its_first_dot() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("base")
        .template(note("note", "x"))
        .option("excludedPaths", json!(["spec.replicas", "data.text"]))
        .serve(&cluster);
    let mark = cluster.quiet();

    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "theirs"}}));

    assert_no_steps(&cluster, mark);
}

#[test]
fn a_service_that_is_no_longer_headless_is_recreated() {
    for enforcement in ["Declared", "Exact"] {
        let (cluster, _operator) = tenants(&["shop"]);
        let serve = |address: &str| {
            let service =
                object("v1", "Service", "web", &format!("spec: {{ {address}ports: [{{port: 80}}]}}"));
            Config::new("base").template(service).option("enforcement", enforcement).serve(&cluster);
            field(&cluster, "Service", "shop/web", "/spec/clusterIP")
        };

        assert_eq!(serve("clusterIP: None, "), "None");
        let allocated = serve("");
        assert_ne!(allocated, "None");
        assert_eq!(serve("clusterIP: '', "), allocated);
    }
}
