//! What is undone, what is removed and what is left alone.

mod immutable;
mod kinds;
mod loops;
mod others;
mod recreation;

use serde_json::{Value, json};

use crate::story::*;

const POLICY: &str = "spec:\n  podSelector: {}\n  ingress:\n  - from:\n    - podSelector: {}";

fn guards() -> Config {
    let policy = |name, content| object("networking.k8s.io/v1", "NetworkPolicy", name, content);
    Config::new("guards")
        .template(policy("deny", "spec: {podSelector: {}}"))
        .template(policy("own", POLICY))
        .template(quota("compute", "10"))
}

/// Ways to loosen the objects of [`guards`], each a kind, a name and a merge patch.
fn loosenings() -> [(&'static str, &'static str, Value); 3] {
    let everywhere = json!([{"from": [{"podSelector": {}, "namespaceSelector": {}}]}]);
    [
        ("NetworkPolicy", "shop/deny", json!({"spec": {"ingress": [{}]}})),
        ("NetworkPolicy", "shop/own", json!({"spec": {"ingress": everywhere}})),
        (
            "ResourceQuota",
            "shop/compute",
            json!({"spec": {"scopeSelector": {"matchExpressions": [{"scopeName": "BestEffort", "operator": "Exists"}]}}}),
        ),
    ]
}

/// Merge patches for `metadata` that leave, strip or forge the marks.
fn tamperings() -> [Value; 4] {
    let lenient = json!({"enforcement": "CreateOnly", "excluded": [["spec"]], "keys": {}}).to_string();
    [
        json!({}),
        json!({"labels": null, "annotations": null}),
        json!({"annotations": {FIELDS: lenient}}),
        json!({"annotations": {OWNER: r#"{"v":2}"#, FIELDS: "{"}}),
    ]
}

/// All of an object that must be as it was after a repair.
fn essence(object: &Value) -> [Value; 4] {
    let metadata = &object["metadata"];
    [&metadata["uid"], &metadata["labels"], &metadata["annotations"], &object["spec"]].map(Value::clone)
}

#[test]
fn a_loosened_guard_is_restored_whatever_is_done_to_its_marks() {
    let (cluster, _operator) = tenants(&["shop"]);
    guards().serve(&cluster);
    let impostor = cluster.as_manager("nsconfig");

    for (kind, name, mut loosening) in loosenings() {
        let before = essence(&cluster.wait_for(kind, name));
        for tampering in tamperings() {
            loosening["metadata"] = tampering;
            impostor.patch(kind, name, loosening.clone());
            cluster.wait_until(kind, name, |object| essence(object) == before);
        }
    }
}

#[test]
fn a_guard_loosened_while_the_operator_is_stopped_is_restored_at_its_start() {
    let (cluster, mut operator) = tenants(&["shop"]);
    guards().serve(&cluster);
    let before = loosenings().map(|(kind, name, _)| essence(&cluster.wait_for(kind, name)));

    for tampering in tamperings() {
        operator.terminate();
        for (kind, name, mut loosening) in loosenings() {
            loosening["metadata"] = tampering.clone();
            cluster.as_manager("nsconfig").patch(kind, name, loosening);
        }
        operator.restart();

        for ((kind, name, _), before) in loosenings().iter().zip(&before) {
            cluster.wait_until(kind, name, |object| essence(object) == *before);
        }
    }
}

#[test]
fn a_quota_that_was_swapped_for_one_with_a_scope_is_restored() {
    let (cluster, mut operator) = tenants(&["shop"]);
    Config::new("base").template(quota("compute", "10")).serve(&cluster);
    operator.terminate();

    // Scopes are immutable, so a quota can only have them from its creation.
    cluster.delete("ResourceQuota", "shop/compute");
    cluster.apply(&(quota("compute\n  namespace: shop", "10") + "  scopes: [BestEffort]"));
    operator.restart();

    wait_for_field(&cluster, "ResourceQuota", "shop/compute", "/spec", json!({"hard": {"pods": "10"}}));
}

#[test]
fn the_marks_have_their_stored_format() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("base").template(note("note", "hello")).serve(&cluster);

    let metadata = field(&cluster, "ConfigMap", "shop/note", "/metadata");

    let owner = concat!(
        r#"{"v":1,"config":{"kind":"NamespaceConfig","name":"base"},"subject":"shop","#,
        r#""object":{"group":"","kind":"ConfigMap","namespace":"shop","name":"note"},"then":"Delete","#,
        r#""origin":"Made"}"#,
    );
    let fields = r#"{"enforcement":"Declared","keys":{"data":{"text":0}}}"#;
    assert_eq!(metadata["labels"], json!({MANAGED: "true"}));
    assert_eq!(metadata["annotations"], json!({OWNER: owner, FIELDS: fields}));
    assert_eq!(metadata["ownerReferences"], Value::Null);
    assert_eq!(metadata["managedFields"][0]["manager"], "nsconfig");
}

#[test]
fn each_enforcement_undoes_its_share_of_an_edit() {
    let (cluster, _operator) = tenants(&["shop"]);
    let config = |text| {
        let modes = ["CreateOnly", "Declared", "Exact"].iter();
        modes.fold(Config::new("base"), |config, &mode| {
            config.template(note(&mode.to_lowercase(), text)).option("enforcement", mode)
        })
    };
    config("ours").serve(&cluster);

    for name in ["shop/createonly", "shop/declared", "shop/exact"] {
        let edit = json!({"metadata": {"labels": {"by": "ann"}}, "data": {"text": "theirs", "added": "x"}});
        cluster.patch("ConfigMap", name, edit);
    }
    wait_for_field(&cluster, "ConfigMap", "shop/declared", "/data", json!({"text": "ours", "added": "x"}));
    let exact = wait_for_field(&cluster, "ConfigMap", "shop/exact", "/data", json!({"text": "ours"}));
    assert_eq!(exact["metadata"]["labels"]["by"], "ann");

    config("new").serve(&cluster);
    assert_eq!(
        field(&cluster, "ConfigMap", "shop/createonly", "/data"),
        json!({"text": "theirs", "added": "x"})
    );
    cluster.delete("ConfigMap", "shop/createonly");
    wait_for_field(&cluster, "ConfigMap", "shop/createonly", "/data", json!({"text": "new"}));
}

#[test]
fn a_key_inside_an_if_goes_when_the_condition_turns_false() {
    let (cluster, mut operator) = tenants(&["bank", "shop"]);
    let optional = |line| format!("{{% if 'extra' in labels %}}\n{line}\n{{% endif %}}\n");
    Config::new("base")
        .template(quota("compute", "10") + &optional("    services: 5"))
        .template(object("v1", "Secret", "keys", "stringData:\n  main: a") + &optional("  extra: b"))
        .serve(&cluster);
    for tenant in ["bank", "shop"] {
        cluster.label("Namespace", tenant, "extra", "true");
        wait_for_field(&cluster, "ResourceQuota", &format!("{tenant}/compute"), "/spec/hard/services", "5");
        wait_for_field(&cluster, "Secret", &format!("{tenant}/keys"), "/data/extra", "Yg==");
        cluster.patch("Secret", &format!("{tenant}/keys"), json!({"data": {"theirs": "Yw=="}}));
    }
    let wait_until_dropped = |tenant: &str| {
        wait_for_field(
            &cluster,
            "ResourceQuota",
            &format!("{tenant}/compute"),
            "/spec/hard",
            json!({"pods": "10"}),
        );
        wait_for_field(
            &cluster,
            "Secret",
            &format!("{tenant}/keys"),
            "/data",
            json!({"main": "YQ==", "theirs": "Yw=="}),
        );
    };

    cluster.label("Namespace", "shop", "extra", None);
    wait_until_dropped("shop");

    operator.terminate();
    cluster.label("Namespace", "bank", "extra", None);
    operator.restart();
    wait_until_dropped("bank");
}

#[test]
fn labels_are_enforced_except_in_a_go_template_with_no_enforcement() {
    let (cluster, _operator) = tenants(&["shop"]);
    let serve = |labels: &str| {
        let labelled = |name| object("v1", "ConfigMap", name, &format!("  labels: {labels}"));
        Config::new("jinja").template(labelled("jinja")).apply(&cluster);
        let go = Config::new("go").with("templateEngine", "Go").template(labelled("seeded"));
        go.template(labelled("explicit")).option("enforcement", "Declared").serve(&cluster);
    };
    serve("{team: a, old: x}");
    for name in ["shop/jinja", "shop/seeded", "shop/explicit"] {
        cluster.wait_for("ConfigMap", name);
        cluster.patch("ConfigMap", name, json!({"metadata": {"labels": {"team": "changed", "own": "x"}}}));
    }

    serve("{team: a, new: x}");

    let enforced = json!({MANAGED: "true", "team": "a", "new": "x", "own": "x"});
    wait_for_field(&cluster, "ConfigMap", "shop/jinja", "/metadata/labels", enforced.clone());
    wait_for_field(&cluster, "ConfigMap", "shop/explicit", "/metadata/labels", enforced);
    let seeded = json!({MANAGED: "true", "team": "changed", "old": "x", "own": "x"});
    assert_eq!(field(&cluster, "ConfigMap", "shop/seeded", "/metadata/labels"), seeded);
    cluster.label("ConfigMap", "shop/seeded", MANAGED, None);
    wait_for_field(&cluster, "ConfigMap", "shop/seeded", "/metadata/labels", seeded);
}

#[test]
fn an_excluded_path_keeps_its_edited_seeded_or_absent_value() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let config = |data: &str| {
        let excluded = json!([".data.edited", "/data/seeded", "$.data['absent.key']"]);
        ["Declared", "Exact"].iter().fold(Config::new("base"), |config, &mode| {
            let template = object("v1", "ConfigMap", &mode.to_lowercase(), &format!("data: {data}"));
            config.template(template).option("enforcement", mode).option("excludedPaths", excluded.clone())
        })
    };
    let names = ["shop/declared", "shop/exact"];
    let assert_kept = |enforced: &str| {
        for name in names {
            let data = json!({"edited": "by hand", "seeded": "a", "enforced": enforced});
            assert_eq!(field(&cluster, "ConfigMap", name, "/data"), data, "{name}");
        }
    };
    config("{edited: a, seeded: a, absent.key: a, enforced: a}").serve(&cluster);
    let mark = cluster.quiet();
    for name in names {
        cluster.patch("ConfigMap", name, json!({"data": {"edited": "by hand", "absent.key": null}}));
    }
    operator.restart();
    assert_no_steps(&cluster, mark);

    config("{edited: b, seeded: b, absent.key: b, enforced: b}").serve(&cluster);
    assert_kept("b");

    operator.terminate();
    config("{enforced: c}").apply(&cluster);
    operator.restart();
    cluster.ready(CONFIG, "base");
    assert_kept("c");
}

#[test]
fn an_excluded_path_that_does_not_parse_is_an_error() {
    let (cluster, _operator) = tenants(&["shop"]);

    Config::new("base")
        .template(note("note", "x"))
        .option("excludedPaths", json!([".data['text"]))
        .apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "base", "InvalidTemplate"), ".data['text");
    assert_eq!(cluster.get("ConfigMap", "shop/note"), None);
}

#[test]
fn an_existing_object_is_adopted_in_place_and_keeps_its_own_keys() {
    let (cluster, _operator) = tenants(&["shop"]);
    let existing =
        cluster.apply(&object("v1", "ConfigMap", "note", "  namespace: shop\ndata: {text: old, own: x}"));

    Config::new("base").template(note("note", "new")).serve(&cluster);

    let adopted = cluster.wait_for("ConfigMap", "shop/note");
    assert_eq!((uid(&adopted), &adopted["data"]), (uid(&existing), &json!({"text": "new", "own": "x"})));
    cluster.label("Namespace", "shop", "tenant", None);
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data", json!({"own": "x"}));
}

#[test]
fn a_forged_list_of_fields_removes_nothing() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("base").template(note("note", "x")).serve(&cluster);
    let marks = field(&cluster, "ConfigMap", "shop/note", "/metadata/annotations");
    let forged = json!({"enforcement": "Exact", "keys": {"data": {"text": 0, "theirs": 0}}}).to_string();

    let edit = json!({"metadata": {"annotations": {FIELDS: forged}}, "data": {"theirs": "x"}});
    cluster.patch("ConfigMap", "shop/note", edit);

    let repaired = wait_for_field(&cluster, "ConfigMap", "shop/note", "/metadata/annotations", marks);
    assert_eq!(repaired["data"], json!({"text": "x", "theirs": "x"}));
}

#[test]
fn objects_are_made_in_the_order_that_they_need() {
    const BACKWARDS: &str = "
- {apiVersion: example.com/v1, kind: Gadget, metadata: {name: gadget, namespace: annex}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: robot, namespace: annex}
  roleRef: {kind: Role, name: robot}
  subjects: [{kind: ServiceAccount, name: robot, namespace: annex}]
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: robot, namespace: annex}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: annex}}
- {apiVersion: v1, kind: Namespace, metadata: {name: annex}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Gadget, plural: gadgets}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
    let (cluster, _operator) = tenants(&["shop"]);

    Config::new("base").template(BACKWARDS).apply(&cluster);

    wait_for_field(&cluster, CONFIG, "base", "/status/objects", 6);
    let writes = cluster.object_writes(cluster.start());
    assert!(writes.len() == 6 && writes.iter().all(|write| write.code == 201), "{writes:#?}");
    let at = |resource| writes.iter().position(|write| write.resource == resource).unwrap();
    assert!(at("roles").max(at("serviceaccounts")) < at("rolebindings"), "{writes:#?}");

    delete_config(&cluster, "base");
    assert_eq!(cluster.get("Gadget", "annex/gadget"), None);
    assert_retained(&cluster, "Namespace", "annex");
    assert_retained(&cluster, "CustomResourceDefinition", "gadgets.example.com");
}
