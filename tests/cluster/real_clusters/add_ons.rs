//! Aggregated APIs that are odd, slow or failing affect only the configs that use them.

use testbed::{AddOn, Health};

use super::*;

const VERBS: [&str; 5] = ["create", "delete", "get", "list", "patch"];

fn resource(plural: &str, kind: &str, is_namespaced: bool, verbs: &[&str]) -> Value {
    json!({"name": plural, "kind": kind, "namespaced": is_namespaced, "verbs": verbs})
}

fn widgets(cluster: &Cluster) -> AddOn {
    cluster.add_on("example.com", json!([resource("widgets", "Widget", true, &VERBS)]))
}

fn widget_config() -> Config {
    Config::new("widgets").template(object("example.com/v1", "Widget", "widget", "spec: {size: 1}"))
}

/// Checks that a config which uses no add-on is served, from its first object to its deletion.
#[track_caller]
fn check_others_are_served(cluster: &Cluster) {
    Config::new("notes").template(note("note", "ours")).serve(cluster);
    cluster.delete("ConfigMap", "shop/note");
    cluster.wait_for("ConfigMap", "shop/note");
    delete_config(cluster, "notes");
    assert_eq!(cluster.get("ConfigMap", "shop/note"), None);
}

#[test]
fn odd_entries_in_discovery_stop_neither_the_operator_nor_a_command() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let like_kubevirt = json!([
        {"name": "expand-vm-spec", "kind": "", "namespaced": true, "verbs": null},
        {"name": "guestfs", "kind": "Guestfs", "namespaced": false, "verbs": null},
        {"name": "virtualmachineinstances/console", "kind": "", "namespaced": true, "verbs": null},
    ]);
    let _kubevirt = cluster.add_on("subresources.kubevirt.io", like_kubevirt);
    let like_prometheus_adapter = json!([resource("pods/load", "MetricValueList", true, &["get"])]);
    let _adapter = cluster.add_on("custom.metrics.k8s.io", like_prometheus_adapter);

    let _operator = cluster.operator();

    check_others_are_served(&cluster);
    Config::new("base").template(note("note", "ours")).serve(&cluster);
    for line in ["diff", "explain namespace shop", "tree base", "wait namespace shop"] {
        let output = run(&cluster, line);
        assert!(output.status.success(), "{line}: {output:?}");
    }
}

#[test]
fn an_api_without_watch_is_reported_and_repaired_at_intervals() {
    let (cluster, _operator) = tenants(&["shop"]);
    let _add_on = widgets(&cluster);
    widget_config().serve(&cluster);
    assert_mentions(&wait_for_finding(&cluster, "widgets", "CannotWatch"), "Widget.example.com");

    cluster.patch("Widget", "shop/widget", json!({"spec": {"size": 9}}));

    wait_for_field(&cluster, "Widget", "shop/widget", "/spec/size", 1);
    delete_config(&cluster, "widgets");
    assert_eq!(cluster.get("Widget", "shop/widget"), None);
}

#[test]
fn apis_that_hang_hold_up_only_their_own_configs() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let groups = json!([resource("groups", "Group", false, &VERBS)]);
    let add_ons = [widgets(&cluster), cluster.add_on("user.openshift.io", groups)];
    widget_config().serve(&cluster);
    let count = "'{{ lookup(\"example.com/v1\", \"Widget\", name, \"\")[\"items\"] | length }}'";
    Config::new("reader").template(note("count", count)).serve(&cluster);
    cluster.apply("{apiVersion: redhatcop.redhat.io/v1alpha1, kind: GroupConfig, metadata: {name: groups}}");
    cluster.ready("GroupConfig", "groups");

    for add_on in &add_ons {
        add_on.set_health(Health::Hanging);
    }
    operator.restart();

    check_others_are_served(&cluster);
    assert_mentions(&wait_for_finding(&cluster, "widgets", "CannotList"), "did not reply in time");
    assert_eq!(add_ons[0].object_count(), 1);
    assert!(cluster.get("ConfigMap", "shop/count").is_some());
}

#[test]
fn an_api_that_begins_to_hang_is_reported_and_leaves_the_commands_their_other_configs() {
    let (cluster, _operator) = tenants(&["shop"]);
    let add_on = widgets(&cluster);
    widget_config().serve(&cluster);
    Config::new("base").template(note("note", "ours")).serve(&cluster);

    add_on.set_health(Health::Hanging);

    let explained = run(&cluster, "explain namespace shop");
    assert!(String::from_utf8_lossy(&explained.stdout).contains("ConfigMap note"), "{explained:?}");
    wait_for_finding(&cluster, "widgets", "CannotList");
}

#[test]
fn an_api_that_is_down_at_the_start_loses_nothing_and_is_served_when_it_returns() {
    let (cluster, mut operator) = tenants(&["bank", "shop"]);
    let add_on = widgets(&cluster);
    widget_config().serve(&cluster);
    operator.terminate();
    add_on.set_health(Health::Down);
    // The API server looks at an add-on again when its APIService changes.
    cluster.patch("APIService", "v1.example.com", json!({"spec": {"versionPriority": 99}}));
    cluster
        .wait_until("APIService", "v1.example.com", |api| condition(api, "Available")["status"] == "False");
    cluster.label("Namespace", "bank", "tenant", None);

    operator.restart();

    check_others_are_served(&cluster);
    cluster.wait_until(CONFIG, "widgets", |config| condition(config, "Degraded")["status"] == "True");
    add_on.set_health(Health::Well);
    cluster.patch("APIService", "v1.example.com", json!({"spec": {"versionPriority": 98}}));
    eventually("the unselected widget is deleted", || add_on.object_count() == 1);
    assert!(cluster.get("Widget", "shop/widget").is_some());
}

#[test]
fn openshift_projects_are_refused_with_a_word_on_namespaces_and_none_is_made() {
    let (cluster, _operator) = tenants(&["shop"]);
    let projects = json!([
        resource("projectrequests", "ProjectRequest", false, &["create", "list"]),
        resource("projects", "Project", false, &VERBS),
    ]);
    let openshift = cluster.add_on("project.openshift.io", projects);

    for kind in ["Project", "ProjectRequest"] {
        let name = kind.to_lowercase();
        Config::new(&name)
            .template(object("project.openshift.io/v1", kind, "{{ name }}-dev", ""))
            .apply(&cluster);
        assert_mentions(&wait_for_finding(&cluster, &name, "RenderFailed"), "render a Namespace");
    }
    let diff = run(&cluster, "diff");

    assert!(String::from_utf8_lossy(&diff.stdout).contains("render a Namespace"), "{diff:?}");
    assert_eq!(openshift.object_count(), 0);
}
