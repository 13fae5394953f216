//! An object that the operator has only found is not its to delete.

use serde_json::json;

use crate::story::*;

fn login(keys: &str) -> String {
    object("v1", "Secret", "login", &format!("data: {{{keys}}}"))
}

#[test]
fn a_found_secret_or_config_map_loses_only_our_keys_also_while_the_operator_is_down() {
    for is_down in [false, true] {
        let (cluster, mut operator) = tenants(&["shop"]);
        let own = put_in_shop(&cluster, &login("own: YQ=="));
        put_in_shop(&cluster, &note("note", "theirs"));
        Config::new("base").template(login("added: Yg==")).template(note("note", "ours")).serve(&cluster);
        assert_eq!(field(&cluster, "Secret", "shop/login", "/data/added"), "Yg==");

        if is_down {
            operator.terminate();
        }
        cluster.label("Namespace", "shop", "tenant", None);
        if is_down {
            operator.restart();
        }

        let left = wait_for_field(&cluster, "Secret", "shop/login", "/data", own["data"].clone());
        assert_eq!(uid(&left), uid(&own));
        assert!(left["metadata"]["labels"].is_null() && left["metadata"]["annotations"].is_null(), "{left}");
        cluster.wait_gone("ConfigMap", "shop/note");
    }
}

#[test]
fn what_becomes_of_a_found_object_depends_on_its_kind_and_its_template() {
    let (cluster, _operator) = tenants(&["shop"]);
    let account = |name: &str| object("v1", "ServiceAccount", name, "");
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let volume = object("v1", "PersistentVolumeClaim", "data", spec);
    for found in [&account("kept"), &account("doomed"), &volume, &quota("compute", "1"), &binding("view")] {
        put_in_shop(&cluster, found);
    }
    put_in_shop(&cluster, &login("own: YQ=="));
    cluster.namespace("annex", &[]);
    let mut config = Config::new("base").template(account("kept")).template(quota("compute", "2"));
    config = config.template(binding("view")).template(login("added: Yg==")).option("enforcement", "Exact");
    for template in [account("doomed"), volume, object("v1", "Namespace", "annex", "")] {
        config = config.template(template).option("deletionPolicy", "Delete");
    }
    config.serve(&cluster);

    delete_config(&cluster, "base");

    for (kind, name) in
        [("ServiceAccount", "shop/kept"), ("PersistentVolumeClaim", "shop/data"), ("Namespace", "annex")]
    {
        assert_retained(&cluster, kind, name);
    }
    for (kind, name) in [
        ("ServiceAccount", "shop/doomed"),
        ("ResourceQuota", "shop/compute"),
        ("RoleBinding", "shop/team"),
        ("Secret", "shop/login"),
    ] {
        assert_eq!(cluster.get(kind, name), None);
    }
}

#[test]
fn taking_keys_back_counts_against_max_deletions() {
    let (cluster, _operator) = tenants(&["shop"]);
    put_in_shop(&cluster, &login("own: YQ=="));
    Config::new("base").with("maxDeletions", 0).template(login("added: Yg==")).serve(&cluster);

    cluster.label("Namespace", "shop", "tenant", None);

    let held = wait_for_field(&cluster, CONFIG, "base", "/status/hold/reason", "DeletionsHeld");
    assert_eq!(field(&cluster, "Secret", "shop/login", "/data/added"), "Yg==");
    cluster.annotate(CONFIG, "base", "nsconfig.io/approve", held["status"]["hold"]["id"].as_str());
    wait_for_field(&cluster, "Secret", "shop/login", "/data", json!({"own": "YQ=="}));
}

#[test]
fn a_found_object_is_not_recreated_to_change_an_immutable_field() {
    let (cluster, _operator) = tenants(&["shop"]);
    put_in_shop(&cluster, &login("own: YQ=="));
    Config::new("base").template(login("added: Yg==")).serve(&cluster);
    let before = cluster.wait_for("Secret", "shop/login");

    Config::new("base").template(login("added: Yg==") + "type: example.com/key").apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "base", "WriteFailed"), "it is not replaced");
    assert_eq!(cluster.get("Secret", "shop/login"), Some(before));
}
