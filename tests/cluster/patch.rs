//! `Patch`: our fields on other people's objects.

use serde_json::{Value, json};
use testbed::{Cluster, project_file};

use crate::story::*;

const AGENTS: &str = "example.com/node-agents";
const MEMBER: &str = "example.com/mesh";
const LEVEL: &str = "pod-security.kubernetes.io/enforce";
const MESH: &str = "istio-injection";

fn labelling(labels: &str) -> String {
    object("v1", "Namespace", "{{ name }}", &format!("  labels:\n    {labels}"))
}

/// Waits until `shop` has these values, or with `None` no value, for the pod security level and the mesh.
#[track_caller]
fn wait_for_labels(cluster: &Cluster, level: Option<&str>, mesh: Option<&str>) -> Value {
    cluster.wait_until("Namespace", "shop", |shop| {
        [LEVEL, MESH].map(|key| shop["metadata"]["labels"][key].as_str()) == [level, mesh]
    })
}

/// Has both configs of the sample label `shop`, which was `restricted`.
fn label_shop(cluster: &Cluster) {
    cluster.label("Namespace", "shop", LEVEL, "restricted");
    cluster.label("Namespace", "shop", AGENTS, "true");
    cluster.label("Namespace", "shop", MEMBER, "true");
    cluster.apply(&project_file("config/samples/namespace-labels.yaml"));
    cluster.ready(CONFIG, "mesh");
    cluster.ready(CONFIG, "node-agents");
    wait_for_labels(cluster, Some("privileged"), Some("enabled"));
}

#[test]
fn a_pull_secret_joins_a_new_namespaces_account_and_leaves_it_again() {
    let (cluster, _operator) = tenants(&[]);
    cluster.namespace("platform", &[]);
    let content = "  namespace: platform\nstringData: {.dockerconfigjson: '{}'}";
    cluster.apply(&object("v1", "Secret", "registry", content));
    cluster.apply(&project_file("config/samples/pull-secret.yaml"));
    cluster.ready(CONFIG, "pull-secret");
    let wait_for_secrets = |secrets: Value| {
        wait_for_field(&cluster, "ServiceAccount", "shop/default", "/imagePullSecrets", secrets)
    };

    cluster.namespace("shop", &[("tenant", "true")]);
    let account = wait_for_secrets(json!([{"name": "registry"}]));
    wait_for_field(&cluster, "Secret", "shop/registry", "/data/.dockerconfigjson", "e30=");

    cluster.patch("ServiceAccount", "shop/default", json!({"imagePullSecrets": [{"name": "theirs"}]}));
    wait_for_secrets(json!([{"name": "theirs"}, {"name": "registry"}]));

    cluster.delete("Secret", "platform/registry");
    wait_for_finding(&cluster, "pull-secret", "RenderFailed");
    assert_eq!(cluster.managed("Secret"), ["shop/registry"]);

    cluster.label("Namespace", "shop", "tenant", None);
    let left = wait_for_secrets(json!([{"name": "theirs"}]));
    assert_eq!(uid(&left), uid(&account));
    assert_eq!([&left["metadata"]["labels"], &left["metadata"]["annotations"]], [&Value::Null; 2]);
    let writes = cluster.object_writes(cluster.start());
    assert!(
        writes.iter().all(|write| write.resource != "serviceaccounts" || write.verb == "patch"),
        "{writes:#?}"
    );
}

#[test]
fn each_config_takes_back_its_own_labels_and_restores_what_it_overwrote() {
    let (cluster, mut operator) = tenants(&["shop"]);
    label_shop(&cluster);

    cluster.label("Namespace", "shop", AGENTS, None);
    wait_for_labels(&cluster, Some("restricted"), Some("enabled"));

    cluster.label("Namespace", "shop", AGENTS, "true");
    wait_for_labels(&cluster, Some("privileged"), Some("enabled"));
    cluster.label("Namespace", "shop", MEMBER, None);
    wait_for_labels(&cluster, Some("privileged"), None);

    operator.terminate();
    cluster.label("Namespace", "shop", AGENTS, None);
    operator.restart();
    let shop = wait_for_labels(&cluster, Some("restricted"), None);
    assert_eq!(
        shop["metadata"]["labels"],
        json!({"kubernetes.io/metadata.name": "shop", "tenant": "true", LEVEL: "restricted"})
    );
    assert_eq!(shop["metadata"]["annotations"], Value::Null);
}

#[test]
fn a_failing_config_loses_none_of_its_labels_across_a_restart() {
    let (cluster, mut operator) = tenants(&["shop"]);
    label_shop(&cluster);
    let mark = cluster.mark();

    let typo = json!([{"objectTemplate": labelling("level: {{ labels.levle }}")}]);
    cluster.patch(CONFIG, "node-agents", json!({"spec": {"templates": typo}}));
    wait_for_finding(&cluster, "node-agents", "RenderFailed");
    operator.restart();
    assert_no_steps(&cluster, mark);

    cluster.label("Namespace", "shop", MEMBER, None);
    wait_for_labels(&cluster, Some("privileged"), None);
    delete_config(&cluster, "node-agents");
    wait_for_labels(&cluster, Some("restricted"), None);
}

#[test]
fn forged_or_stripped_marks_neither_remove_a_label_nor_keep_one() {
    let (cluster, _operator) = tenants(&["shop"]);
    cluster.label("Namespace", "shop", "billing", "b7");
    label_shop(&cluster);
    let marks = field(&cluster, "Namespace", "shop", "/metadata/annotations");
    let forged = marks[FIELDS].as_str().unwrap().replace(MESH, "billing");
    let was = marks["nsconfig.io/was"].as_str().unwrap().replace("restricted", "privileged");

    let metadata = json!({"labels": {MEMBER: null}, "annotations": {FIELDS: forged, "nsconfig.io/was": was}});
    cluster.patch("Namespace", "shop", json!({"metadata": metadata}));
    wait_for_labels(&cluster, Some("privileged"), None);
    let metadata = json!({"labels": {AGENTS: null, MANAGED: null}, "annotations": null});
    cluster.patch("Namespace", "shop", json!({"metadata": metadata}));

    let shop = wait_for_labels(&cluster, Some("restricted"), None);
    assert_eq!(shop["metadata"]["labels"]["billing"], "b7");
}

#[test]
fn a_go_template_patches_its_subject_although_metadata_is_excluded() {
    let (cluster, _operator) = tenants(&["shop"]);
    let template = labelling("istio-injection: enabled").replace("{{ name }}", "{{ .Name }}");
    let config = Config::new("mesh").with("templateEngine", "Go").template(template);
    config.option("excludedPaths", json!([".metadata", ".status", ".spec.replicas"])).serve(&cluster);

    cluster.label("Namespace", "shop", MESH, "disabled");
    wait_for_labels(&cluster, None, Some("enabled"));

    delete_config(&cluster, "mesh");
    assert_eq!(wait_for_labels(&cluster, None, None)["status"]["phase"], "Active");
}

#[test]
fn a_patch_waits_for_its_target_and_never_creates_or_deletes_it() {
    let (cluster, _operator) = tenants(&["shop"]);
    let theirs = object("v1", "ConfigMap", "note", "  namespace: shop\ndata: {own: x}");
    Config::new("base").template(note("note", "ours")).option("enforcement", "Patch").serve(&cluster);

    for _ in 0..2 {
        wait_for_finding(&cluster, "base", "AwaitingTarget");
        assert_eq!(cluster.get("ConfigMap", "shop/note"), None);
        cluster.apply(&theirs);
        wait_for_field(&cluster, "ConfigMap", "shop/note", "/data", json!({"own": "x", "text": "ours"}));
        wait_for_field(&cluster, CONFIG, "base", "/status/objects", 1);
        cluster.delete("ConfigMap", "shop/note");
    }

    cluster.apply(&theirs);
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "ours");
    delete_config(&cluster, "base");
    assert_eq!(field(&cluster, "ConfigMap", "shop/note", "/data"), json!({"own": "x"}));
}

#[test]
fn a_patch_adds_to_the_winner_and_does_not_keep_its_object_alive() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("base").template(quota("compute", "10")).apply(&cluster);
    let addition = Config::new("extra").template(quota("compute", "99") + "    services: 5");
    addition.option("enforcement", "Patch").apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "extra", "Conflict"), ".spec.hard.pods");
    wait_for_field(
        &cluster,
        "ResourceQuota",
        "shop/compute",
        "/spec/hard",
        json!({"pods": "10", "services": "5"}),
    );

    delete_config(&cluster, "base");
    assert_eq!(cluster.get("ResourceQuota", "shop/compute"), None);
    wait_for_finding(&cluster, "extra", "AwaitingTarget");
}

#[test]
fn patches_conflict_only_on_the_same_field_and_the_younger_takes_over() {
    let (cluster, _operator) = tenants(&["shop"]);
    cluster.label("Namespace", "shop", LEVEL, "restricted");
    Config::new("a").template(labelling(&format!("{LEVEL}: baseline"))).serve(&cluster);

    Config::new("b")
        .template(labelling(&format!("{LEVEL}: privileged\n    {MESH}: enabled")))
        .apply(&cluster);
    assert_mentions(&wait_for_finding(&cluster, "b", "Conflict"), LEVEL);
    wait_for_labels(&cluster, Some("baseline"), Some("enabled"));

    delete_config(&cluster, "a");
    wait_for_labels(&cluster, Some("privileged"), Some("enabled"));
    delete_config(&cluster, "b");
    wait_for_labels(&cluster, Some("restricted"), None);
}

#[test]
fn a_patch_sets_no_field_that_its_template_lacks() {
    let (cluster, _operator) = tenants(&["shop"]);
    let policy = |content| object("networking.k8s.io/v1", "NetworkPolicy", "deny", content);
    let theirs =
        cluster.apply(&policy("  namespace: shop\nspec: {podSelector: {}, policyTypes: [Ingress, Egress]}"));

    Config::new("base")
        .template(policy("  labels: {audited: 'true'}"))
        .option("enforcement", "Patch")
        .serve(&cluster);

    assert_eq!(field(&cluster, "NetworkPolicy", "shop/deny", "/spec"), theirs["spec"]);
    delete_config(&cluster, "base");
    assert_eq!(field(&cluster, "NetworkPolicy", "shop/deny", "/spec"), theirs["spec"]);
}

#[test]
fn a_container_that_a_patch_added_leaves_with_the_servers_defaults() {
    let (cluster, _operator) = tenants(&["shop"]);
    let theirs = cluster.apply(&DEPLOYMENT.replace("{name: web}", "{name: web, namespace: shop}"));
    let sidecar = "spec:\n  template:\n    spec:\n      containers: [{name: proxy, image: proxy}]";
    let config = Config::new("base").template(object("apps/v1", "Deployment", "web", sidecar));
    config.option("enforcement", "Patch").serve(&cluster);
    assert_eq!(field(&cluster, "Deployment", "shop/web", "/spec/template/spec/containers/1/name"), "proxy");

    cluster.label("Namespace", "shop", "tenant", None);

    wait_for_field(&cluster, "Deployment", "shop/web", "/spec", theirs["spec"].clone());
}

#[test]
fn a_pull_secret_that_was_there_before_the_patch_stays_after_it() {
    let (cluster, _operator) = tenants(&["shop"]);
    let theirs = json!([{"name": "registry"}]);
    cluster.wait_for("ServiceAccount", "shop/default");
    cluster.patch("ServiceAccount", "shop/default", json!({"imagePullSecrets": theirs}));
    let secrets = "imagePullSecrets: [{name: registry}, {name: mirror}]";
    Config::new("base").template(object("v1", "ServiceAccount", "default", secrets)).serve(&cluster);
    assert_eq!(field(&cluster, "ServiceAccount", "shop/default", "/imagePullSecrets/1/name"), "mirror");

    delete_config(&cluster, "base");

    assert_eq!(field(&cluster, "ServiceAccount", "shop/default", "/imagePullSecrets"), theirs);
}

#[test]
fn a_patch_that_goes_restores_the_lists_and_values_that_it_overwrote() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let theirs =
        put_in_shop(&cluster, &format!("{DEPLOYMENT}      tolerations: [{{key: theirs, operator: Exists}}]"));
    let pod = "spec:\n  template:\n    spec: {tolerations: [{key: ours}, {key: too}], containers: [{name: web, image: ours}]}";
    Config::new("base")
        .template(object("apps/v1", "Deployment", "web", pod))
        .option("enforcement", "Patch")
        .serve(&cluster);
    assert_eq!(field(&cluster, "Deployment", "shop/web", "/spec/template/spec/tolerations/1/key"), "too");
    operator.restart();

    delete_config(&cluster, "base");

    assert_eq!(field(&cluster, "Deployment", "shop/web", "/spec"), theirs["spec"]);
}

#[test]
fn a_secrets_values_stay_as_patched_and_are_never_copied_into_a_mark() {
    let (cluster, _operator) = tenants(&["shop"]);
    put_in_shop(&cluster, &object("v1", "Secret", "key", "data: {old: c3dvcmRmaXNo}"));
    let patch = object("v1", "Secret", "key", "data: {old: bmV3, added: bmV3}");
    Config::new("base").template(patch).option("enforcement", "Patch").serve(&cluster);
    assert!(!cluster.wait_for("Secret", "shop/key").to_string().contains("c3dvcmRmaXNo"));

    delete_config(&cluster, "base");

    assert_eq!(field(&cluster, "Secret", "shop/key", "/data"), json!({"old": "bmV3"}));
}

#[test]
fn max_deletions_holds_the_fields_that_a_patch_would_take_back() {
    let names = ["bank", "mill", "shop"];
    let config = |key: &str| {
        Config::new("base").with("maxDeletions", 1).template(labelling(&format!("{key}: restricted")))
    };
    for typo in [config(LEVEL).selecting("tenant", "ture"), config("pod-security/enforce")] {
        let (cluster, mut operator) = tenants(&names);
        config(LEVEL).serve(&cluster);
        let labelled = || cluster.list("Namespace", LEVEL).len();

        typo.apply(&cluster);
        wait_for_field(&cluster, CONFIG, "base", "/status/held", 3);
        operator.restart();
        Config::new("mesh").template(labelling(&format!("{MESH}: enabled"))).serve(&cluster);
        wait_for_labels(&cluster, Some("restricted"), Some("enabled"));
        assert_eq!(labelled(), 3);

        let id = field(&cluster, CONFIG, "base", "/status/hold/id");
        cluster.annotate(CONFIG, "base", "nsconfig.io/approve", id.as_str());
        testbed::eventually("the labels are taken back", || labelled() == 0);
    }
}
