//! Other people's objects: sources of copies, and objects that were there first.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Cluster, Fault, project_file};

use crate::story::*;

const BY_NAME: &str = "{% set source = lookup('v1', 'ConfigMap', 'shop', 'note') %}";
const BY_LIST: &str = "{% set source = lookup('v1', 'ConfigMap', 'shop', '')['items'] | first %}";

fn copying(lookup: &str) -> Config {
    Config::new("copies").template(format!("{lookup}\n{}", note("note", "{{ source.data.text }}")))
}

/// Respells an object's owner mark as the first release wrote it.
fn mark_as_first_released(cluster: &Cluster, name: &str) {
    let mark = field(cluster, "ConfigMap", name, "/metadata/annotations")[OWNER].as_str().unwrap().to_owned();
    let (start, _) = mark.split_once(r#""then":"#).unwrap();
    cluster.annotate("ConfigMap", name, OWNER, &*format!(r#"{start}"then":"Delete"}}"#));
}

#[test]
fn a_source_is_never_set_back_while_its_lookup_lags() {
    for lookup in [BY_NAME, BY_LIST] {
        let cluster = Cluster::lease();
        for name in ["bank", "shop"] {
            cluster.namespace(name, &[("tenant", "true")]);
        }
        put_in_shop(&cluster, &note("note", "first"));
        let proxy = cluster.proxy();
        let _operator = cluster.launch().via(&proxy).start();
        copying(lookup).serve(&cluster);
        let mark = cluster.quiet();
        proxy.rule(|request| {
            if request.path.contains("/shop/configmaps") {
                Fault::Delay(Duration::from_millis(40))
            } else {
                Fault::Pass
            }
        });

        for round in 0..24 {
            cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": format!("v{round}")}}));
            std::thread::sleep(Duration::from_millis(10 * (round % 12)));
        }

        wait_for_field(&cluster, "ConfigMap", "bank/note", "/data/text", "v23");
        cluster.quiet();
        let writes = cluster.object_writes(mark);
        assert!(writes.iter().all(|write| write.namespace == "bank"), "{writes:#?}");
    }
}

#[test]
fn a_patch_does_not_set_back_the_subject_that_it_read() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true"), ("team", "a")]);
    let proxy = cluster.proxy();
    let _operator = cluster.launch().via(&proxy).start();
    let labels = "  labels:\n    team: {{ labels.team }}\n    copy: {{ labels.team }}";
    Config::new("base").template(object("v1", "Namespace", "{{ name }}", labels)).serve(&cluster);
    proxy.rule(|request| {
        if request.path.ends_with("/shop") { Fault::Delay(Duration::from_millis(600)) } else { Fault::Pass }
    });

    cluster.label("Namespace", "shop", "team", "b");
    std::thread::sleep(Duration::from_millis(300));
    cluster.label("Namespace", "shop", "team", "c");

    wait_for_field(&cluster, "Namespace", "shop", "/metadata/labels/copy", "c");
}

#[test]
fn a_source_that_a_list_finds_is_retained_unless_the_template_says_otherwise() {
    for policy in [Value::Null, json!("Delete")] {
        let (cluster, _operator) = tenants(&["bank", "shop"]);
        put_in_shop(&cluster, &note("note", "precious"));
        let config = if policy.is_null() {
            copying(BY_LIST)
        } else {
            copying(BY_LIST).option("deletionPolicy", policy.clone())
        };
        config.serve(&cluster);
        let origins =
            ["shop/note", "bank/note"].map(|name| owner_mark(&cluster, "ConfigMap", name)["origin"].clone());
        assert_eq!(origins, ["Found", "Made"]);

        delete_config(&cluster, "copies");

        assert_eq!(cluster.get("ConfigMap", "bank/note"), None);
        assert_eq!(cluster.get("ConfigMap", "shop/note").is_some(), policy.is_null());
    }
}

#[test]
fn a_source_with_the_first_releases_marks_is_not_rewritten_and_counts_as_found() {
    for is_running in [true, false] {
        let (cluster, mut operator) = tenants(&["bank", "shop"]);
        put_in_shop(&cluster, &note("note", "precious"));
        copying(BY_LIST).serve(&cluster);
        operator.terminate();
        for name in ["bank/note", "shop/note"] {
            mark_as_first_released(&cluster, name);
        }
        if is_running {
            let mark = cluster.mark();
            operator.restart();
            assert_no_steps(&cluster, mark);
        }

        for name in ["bank", "shop"] {
            cluster.label("Namespace", name, "tenant", None);
        }
        if !is_running {
            operator.restart();
        }

        cluster.wait_gone("ConfigMap", "bank/note");
        wait_for_field(&cluster, "ConfigMap", "shop/note", "/metadata/labels", json!({RETAINED: "true"}));
    }
}

#[test]
fn what_a_create_only_template_has_found_is_retained_and_what_it_has_made_is_not() {
    let (cluster, mut operator) = tenants(&["bank", "shop"]);
    put_in_shop(&cluster, &note("note", "theirs"));
    Config::new("base").template(note("note", "seed")).option("enforcement", "CreateOnly").serve(&cluster);
    operator.terminate();
    cluster.delete(CONFIG, "base");

    operator.restart();

    cluster.wait_gone(CONFIG, "base");
    assert_retained(&cluster, "ConfigMap", "shop/note");
    assert_eq!(cluster.get("ConfigMap", "bank/note"), None);
}

fn login(kind: &str) -> String {
    object("v1", "Secret", "login", &format!("type: {kind}\nstringData: {{username: ann}}"))
}

#[test]
fn an_object_that_cannot_be_adopted_in_place_is_replaced_only_under_exact() {
    let (cluster, _operator) = tenants(&["shop"]);
    let theirs = put_in_shop(&cluster, &login("Opaque"));
    let config = Config::new("base").template(login("kubernetes.io/basic-auth"));

    config.apply(&cluster);
    assert_mentions(
        &wait_for_finding(&cluster, "base", "WriteFailed"),
        "immutable field, so it is not adopted",
    );
    assert_eq!(cluster.get("Secret", "shop/login"), Some(theirs));

    config.option("enforcement", "Exact").apply(&cluster);
    wait_for_field(&cluster, "Secret", "shop/login", "/type", "kubernetes.io/basic-auth");
    assert_eq!(owner_mark(&cluster, "Secret", "shop/login")["origin"], "Made");
}

#[test]
fn an_approved_takeover_replaces_what_it_cannot_adopt() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    put_in_shop(&cluster, &login("Opaque"));
    Config::new("base").template(login("kubernetes.io/basic-auth")).apply(&cluster);
    cluster.patch(CONFIG, "base", json!({"metadata": {"finalizers": ["namespaceconfig-controller"]}}));
    let _operator = cluster.operator();
    wait_for_finding(&cluster, "base", "Held");

    let id = field(&cluster, CONFIG, "base", "/status/hold/id");
    cluster.annotate(CONFIG, "base", "nsconfig.io/approve", id.as_str());

    wait_for_field(&cluster, "Secret", "shop/login", "/type", "kubernetes.io/basic-auth");
}

#[test]
fn leave_touches_no_object_of_others_and_makes_ours_once_that_has_gone() {
    let (cluster, mut operator) = tenants(&["bank", "shop"]);
    let theirs = put_in_shop(&cluster, &note("note", "theirs"));
    let config = Config::new("base").template(note("note", "ours")).option("ifExists", "Leave");

    let status = &config.serve(&cluster)["status"];
    assert_eq!([&status["objects"], &status["failed"]], [1, 0]);
    assert_eq!(wait_for_finding(&cluster, "base", "NotOurs")["subject"], "shop");
    operator.restart();
    cluster.patch("ConfigMap", "bank/note", json!({"data": {"text": "edited"}}));
    wait_for_field(&cluster, "ConfigMap", "bank/note", "/data/text", "ours");
    assert_eq!(cluster.get("ConfigMap", "shop/note"), Some(theirs));

    cluster.delete("ConfigMap", "shop/note");
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "ours");
    wait_for_field(&cluster, CONFIG, "base", "/status/warnings", Value::Null);
}

#[test]
fn an_object_that_one_config_leaves_alone_still_gets_anothers_patch() {
    let (cluster, _operator) = tenants(&["shop"]);
    put_in_shop(&cluster, &note("note", "theirs"));
    Config::new("a").template(note("note", "ours")).option("ifExists", "Leave").apply(&cluster);
    Config::new("b")
        .template(object("v1", "ConfigMap", "note", "data: {added: x}"))
        .option("enforcement", "Patch")
        .serve(&cluster);

    wait_for_finding(&cluster, "a", "NotOurs");
    delete_config(&cluster, "a");

    assert_eq!(field(&cluster, "ConfigMap", "shop/note", "/data"), json!({"text": "theirs", "added": "x"}));
}

#[test]
fn leave_is_an_error_where_a_tenant_could_forestall_a_policy() {
    let (cluster, _operator) = tenants(&["shop"]);
    for (config, reason) in [
        (Config::new("base").template(note("note", "x")).option("enforcement", "Exact"), "InvalidTemplate"),
        (Config::new("base").template(note("note", "x")).option("enforcement", "Patch"), "InvalidTemplate"),
        (Config::new("base").template(quota("compute", "10")), "RenderFailed"),
    ] {
        config.option("ifExists", "Leave").apply(&cluster);

        assert_mentions(&wait_for_finding(&cluster, "base", reason), "ifExists: Leave");
    }
    assert_no_steps(&cluster, cluster.start());
}

#[test]
fn a_copy_of_a_whole_object_loses_its_owners_and_finalizers_and_the_source_keeps_them() {
    let (cluster, _operator) = tenants(&["bank", "shop"]);
    let owner = put_in_shop(&cluster, &note("owner", "x"));
    put_in_shop(&cluster, &note("note", "x"));
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid(&owner)});
    let ties = json!({"ownerReferences": [reference], "finalizers": ["example.com/keep"]});
    cluster.patch("ConfigMap", "shop/note", json!({"metadata": ties}));
    let whole = "{{ source | combine({'metadata': {'namespace': name}}, recursive=true) }}";

    Config::new("copies").template(format!("{BY_NAME}\n{whole}")).serve(&cluster);

    assert_eq!(steps(&cluster, cluster.start()).iter().filter(|step| step.starts_with("create")).count(), 1);
    for tie in ["ownerReferences", "finalizers"] {
        assert_eq!(field(&cluster, "ConfigMap", "bank/note", "/metadata")[tie], Value::Null);
        assert_eq!(field(&cluster, "ConfigMap", "shop/note", "/metadata")[tie], ties[tie]);
    }
}

#[test]
fn the_sample_copies_labelled_secrets_and_harms_neither_source_nor_tenant() {
    let (cluster, _operator) = tenants(&["bank", "platform", "shop"]);
    let theirs = put_in_shop(&cluster, &login("Opaque"));
    cluster.apply(&object(
        "v1",
        "Secret",
        "login",
        "  namespace: platform\n  labels: {example.com/share: 'true'}\ndata: {key: YQ==}",
    ));
    cluster.apply(&project_file("config/samples/copy-secret.yaml"));
    wait_for_field(&cluster, "Secret", "bank/login", "/data/key", "YQ==");

    cluster.patch("Secret", "platform/login", json!({"data": {"key": "Yg=="}}));
    wait_for_field(&cluster, "Secret", "bank/login", "/data/key", "Yg==");
    cluster.label("Secret", "platform/login", "example.com/share", None);

    cluster.wait_gone("Secret", "bank/login");
    assert_eq!(field(&cluster, "Secret", "platform/login", "/data/key"), "Yg==");
    assert_eq!(cluster.get("Secret", "shop/login"), Some(theirs));
}

fn label_patch(key: &str) -> String {
    object("v1", "Namespace", "{{ name }}", &format!("  labels: {{{key}: x}}"))
}

#[test]
fn an_approval_covers_only_the_fields_that_were_due_to_go() {
    let (cluster, _operator) = tenants(&["shop"]);
    let base = Config::new("base").with("maxDeletions", 0).template(label_patch("a"));
    base.clone().template(label_patch("b")).serve(&cluster);
    base.clone().template(label_patch("c")).apply(&cluster);
    let held = cluster.wait_until(CONFIG, "base", |config| config["status"]["hold"].is_object());
    cluster.annotate(CONFIG, "base", "nsconfig.io/approve", held["status"]["hold"]["id"].as_str());
    cluster.ready(CONFIG, "base");

    base.apply(&cluster);

    wait_for_finding(&cluster, "base", "Held");
    assert_eq!(field(&cluster, "Namespace", "shop", "/metadata/labels/c"), "x");
}

#[test]
fn a_field_that_only_a_paused_config_still_wants_is_counted_and_taken_back() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("old").with("maxDeletions", 5).template(label_patch("tier")).serve(&cluster);
    let paused = Config::new("new").selecting("tenant", "moved").with("pausedSelector", json!({}));
    paused.template(label_patch("tier")).serve(&cluster);

    cluster.label("Namespace", "shop", "tenant", "moved");

    wait_for_field(&cluster, "Namespace", "shop", "/metadata/labels/tier", Value::Null);
}

#[test]
fn a_patch_gives_back_a_cleared_strategy_and_a_variable_that_was_listed_twice() {
    let (cluster, _operator) = tenants(&["shop"]);
    let env = "env: [{name: LOG, value: a}, {name: LOG, value: a}, {name: MODE, value: b}], ports";
    let strategy = "{type: RollingUpdate, rollingUpdate: {maxSurge: 7}}";
    let before =
        put_in_shop(&cluster, &DEPLOYMENT.replace("ports", env).replace("{type: RollingUpdate}", strategy));
    let patch = "spec:
  strategy: {type: Recreate}
  template:
    spec:
      containers: [{name: web, env: [{name: LOG, value: ours}, {name: MODE, value: ours}]}]";
    Config::new("base")
        .template(object("apps/v1", "Deployment", "web", patch))
        .option("enforcement", "Patch")
        .serve(&cluster);

    delete_config(&cluster, "base");

    assert_eq!(field(&cluster, "Deployment", "shop/web", "/spec/strategy"), before["spec"]["strategy"]);
    let env = field(&cluster, "Deployment", "shop/web", "/spec/template/spec/containers/0/env");
    assert!(
        !env.to_string().contains("ours")
            && env.to_string().contains("LOG")
            && env.to_string().contains("MODE"),
        "{env}"
    );
}

#[test]
fn a_whole_copy_loses_the_keys_by_which_other_tools_track_its_source() {
    let (cluster, _operator) = tenants(&["bank", "shop"]);
    let labels = "purpose: proxy, app.kubernetes.io/instance: a, app.kubernetes.io/managed-by: Helm, \
                  kustomize.toolkit.fluxcd.io/name: a, helm.toolkit.fluxcd.io/name: a";
    let annotations = "argocd.argoproj.io/tracking-id: a, meta.helm.sh/release-name: a";
    let metadata = format!("  labels: {{{labels}}}\n  annotations: {{{annotations}}}");
    let source = put_in_shop(&cluster, &object("v1", "ConfigMap", "note", &metadata));
    let copy = "{{ source | combine({'metadata': {'namespace': name}}, recursive=true) }}";

    Config::new("copies").template(format!("{BY_NAME}\n{copy}")).serve(&cluster);

    let copied = field(&cluster, "ConfigMap", "bank/note", "/metadata");
    assert_eq!(copied["labels"], json!({"purpose": "proxy", MANAGED: "true"}));
    assert_eq!(Vec::from_iter(copied["annotations"].as_object().unwrap().keys()), [FIELDS, OWNER]);
    let kept = field(&cluster, "ConfigMap", "shop/note", "/metadata");
    for field in ["labels", "annotations"] {
        for (key, value) in source["metadata"][field].as_object().unwrap() {
            assert_eq!(kept[field][key], *value);
        }
    }
}
