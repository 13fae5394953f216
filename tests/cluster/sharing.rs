//! Several claims on one object, and namespaces that move between configs.

use std::time::Duration;

use serde_json::json;
use testbed::{Cluster, Fault, Operator};

use crate::story::*;

/// The template of one ConfigMap for all subjects.
fn shared(text: &str) -> String {
    note("shared\n  namespace: default", text)
}

fn size(name: &str, template: String) -> Config {
    Config::new(name).selecting("size", name).template(template)
}

/// A cluster in which `shop` has the quota `compute` of the config `small`, and may move to `large`.
fn small_shop(large: &Config) -> (Cluster, Operator) {
    let (cluster, operator) = tenants(&["shop"]);
    cluster.label("Namespace", "shop", "size", "small");
    large.apply(&cluster);
    size("small", quota("compute", "10")).serve(&cluster);
    cluster.ready(CONFIG, "large");
    (cluster, operator)
}

#[track_caller]
fn assert_shop_is_still_small(cluster: &Cluster) {
    cluster.quiet();
    assert_eq!(field(cluster, "ResourceQuota", "shop/compute", "/spec/hard/pods"), "10");
}

#[test]
fn an_object_that_many_subjects_render_lives_until_the_last_one_goes() {
    let (cluster, mut operator) = tenants(&["a", "b", "c"]);
    let base = Config::new("base").template(shared("x")).serve(&cluster);
    assert_eq!([&base["status"]["objects"], &base["status"]["failed"]], [1, 0]);
    let first = cluster.wait_for("ConfigMap", "default/shared");
    let wait_for_owner = |subject: &str| {
        let names = |owner: &str| owner.contains(&format!(r#""subject":"{subject}""#));
        cluster.wait_until("ConfigMap", "default/shared", |it| {
            names(it["metadata"]["annotations"][OWNER].as_str().unwrap())
        })
    };

    cluster.label("Namespace", "a", "tenant", None);
    wait_for_owner("b");
    operator.terminate();
    cluster.label("Namespace", "b", "tenant", None);
    operator.restart();
    assert_eq!(uid(&wait_for_owner("c")), uid(&first));

    cluster.label("Namespace", "c", "tenant", None);
    cluster.wait_gone("ConfigMap", "default/shared");
}

#[test]
fn a_shared_object_stays_for_a_subject_whose_render_fails_across_a_restart() {
    let (cluster, mut operator) = tenants(&["a", "b"]);
    Config::new("base")
        .template(format!("{{% if 'bad' in labels %}}{{{{ oops }}}}{{% endif %}}\n{}", shared("x")))
        .serve(&cluster);
    cluster.label("Namespace", "b", "bad", "true");
    wait_for_finding(&cluster, "base", "RenderFailed");
    operator.restart();

    cluster.label("Namespace", "a", "tenant", None);

    cluster.quiet();
    assert_eq!(cluster.managed("ConfigMap"), ["default/shared"]);
}

#[test]
fn a_shared_object_stays_for_a_new_subject_whose_render_awaits_a_lookup() {
    let cluster = Cluster::lease();
    cluster.namespace("a", &[("tenant", "true")]);
    let proxy = cluster.proxy();
    proxy.rule(|request| match request.path.as_str() {
        "/api/v1/namespaces/b/secrets/source" => Fault::Delay(Duration::from_secs(3)),
        _ => Fault::Pass,
    });
    let _operator = cluster.launch().via(&proxy).start();
    let size_of_source = "{{ lookup('v1', 'Secret', name, 'source') | length }}x";
    Config::new("base").template(shared(size_of_source)).serve(&cluster);
    let first = cluster.wait_for("ConfigMap", "default/shared");

    cluster.namespace("b", &[("tenant", "true")]);
    cluster.label("Namespace", "a", "tenant", None);

    let is_of_b = |owner: &str| owner.contains(r#""subject":"b""#);
    let last = cluster.wait_until("ConfigMap", "default/shared", |it| {
        is_of_b(it["metadata"]["annotations"][OWNER].as_str().unwrap())
    });
    assert_eq!(uid(&last), uid(&first));
}

#[test]
fn a_shared_object_is_retained_if_any_of_its_claims_said_so() {
    let (cluster, mut operator) = tenants(&["shop"]);
    Config::new("a").template(note("note", "x")).apply(&cluster);
    Config::new("b").template(note("note", "x")).option("deletionPolicy", "Retain").serve(&cluster);

    delete_config(&cluster, "b");
    assert_eq!(cluster.managed("ConfigMap"), ["shop/note"]);
    operator.restart();
    delete_config(&cluster, "a");

    assert_retained(&cluster, "ConfigMap", "shop/note");
}

#[test]
fn a_config_that_is_being_deleted_has_no_say_for_a_subject_that_comes_later() {
    let (cluster, _operator) = tenants(&["shop"]);
    let leaving = Config::new("leaving").with("maxDeletions", 0).template(note("own", "x"));
    leaving.template(note("note", "x")).option("deletionPolicy", "Retain").serve(&cluster);
    Config::new("base").template(note("note", "x")).serve(&cluster);
    cluster.delete(CONFIG, "leaving");
    cluster.quiet();
    cluster.namespace("web", &[("tenant", "true")]);
    cluster.wait_for("ConfigMap", "web/note");
    cluster.quiet();

    cluster.label("Namespace", "web", "tenant", None);

    cluster.wait_gone("ConfigMap", "web/note");
}

#[test]
fn another_configs_failing_share_and_its_retain_outlast_a_restart() {
    let (cluster, mut operator) = tenants(&["shop"]);
    cluster.label("Namespace", "shop", "second", "true");
    let first = Config::new("a").template(note("plain", "x")).template(note("kept", "x"));
    first.serve(&cluster);
    Config::new("b")
        .selecting("second", "true")
        .template(format!("{UNLESS_BAD}{}", note("plain", "x")))
        .template(format!("{UNLESS_BAD}{}", note("kept", "x")))
        .option("deletionPolicy", "Retain")
        .serve(&cluster);
    cluster.label("Namespace", "shop", "bad", "true");
    wait_for_finding(&cluster, "b", "RenderFailed");
    operator.restart();

    cluster.label("Namespace", "shop", "tenant", None);

    assert_mentions(&wait_for_finding(&cluster, "a", "AwaitingReplacement"), "NamespaceConfig b");
    cluster.quiet();
    assert_eq!(cluster.managed("ConfigMap"), ["shop/plain"]);
    assert_retained(&cluster, "ConfigMap", "shop/kept");
}

#[test]
fn a_failing_config_that_is_being_deleted_keeps_no_object_that_it_has_shared() {
    let (cluster, mut operator) = tenants(&["shop"]);
    Config::new("a").template(note("note", "x")).serve(&cluster);
    Config::new("b").template(note("note", "x")).serve(&cluster);
    operator.terminate();
    Config::new("b").template("{{ does not parse").apply(&cluster);
    cluster.label("Namespace", "shop", "tenant", None);
    operator.restart();
    assert_mentions(&wait_for_finding(&cluster, "a", "AwaitingReplacement"), "NamespaceConfig b");
    cluster.patch(CONFIG, "b", json!({"metadata": {"finalizers": ["example.com/slow"]}}));

    cluster.delete(CONFIG, "b");

    cluster.wait_gone("ConfigMap", "shop/note");
}

#[test]
fn of_two_configs_that_render_one_name_the_older_wins_across_a_restart() {
    let (cluster, mut operator) = tenants(&["shop"]);
    Config::new("older").template(note("note", "older")).serve(&cluster);
    // Ages have whole seconds, and between equals the first name would win.
    let mark = cluster.quiet();
    let first = cluster.wait_for("ConfigMap", "shop/note");

    Config::new("newer").template(note("note", "newer")).apply(&cluster);
    assert_mentions(&wait_for_finding(&cluster, "newer", "Conflict"), "older");
    operator.restart();
    assert_no_steps(&cluster, mark);
    assert_eq!(cluster.ready(CONFIG, "older")["status"]["failed"], 0);

    delete_config(&cluster, "older");
    assert_eq!(uid(&wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "newer")), uid(&first));
    assert_eq!(cluster.ready(CONFIG, "newer")["status"]["failed"], 0);
}

#[test]
fn a_winner_whose_render_fails_keeps_its_object_from_the_loser() {
    let (cluster, mut operator) = tenants(&["shop"]);
    Config::new("a").template(quota("compute", "10")).serve(&cluster);
    Config::new("b").template(quota("compute", "99")).apply(&cluster);
    wait_for_finding(&cluster, "b", "Conflict");
    let mark = cluster.mark();

    Config::new("a").template(quota("compute", "{{ oops }}")).apply(&cluster);
    wait_for_finding(&cluster, "a", "RenderFailed");
    operator.restart();

    assert_no_steps(&cluster, mark);
}

#[test]
fn a_move_updates_the_same_name_in_place_and_creates_before_it_deletes() {
    let (cluster, _operator) =
        small_shop(&size("large", quota("compute", "99")).template(note("large", "x")));
    size("small", quota("compute", "10")).template(note("small", "x")).serve(&cluster);
    let mark = cluster.quiet();

    cluster.label("Namespace", "shop", "size", "large");

    wait_for_field(&cluster, "ResourceQuota", "shop/compute", "/spec/hard/pods", "99");
    let mut steps = steps(&cluster, mark);
    assert_eq!(steps.pop().unwrap(), "delete configmaps/small");
    steps.sort();
    steps.dedup();
    assert_eq!(steps, ["create configmaps/large", "patch resourcequotas/compute"]);
}

#[test]
fn a_quota_stays_while_its_replacement_fails_to_render() {
    let (cluster, mut operator) = small_shop(&size("large", quota("big", "{{ annotations.pods }}")));

    cluster.label("Namespace", "shop", "size", "large");
    assert_mentions(&wait_for_finding(&cluster, "small", "AwaitingReplacement"), "large");
    operator.restart();
    assert_shop_is_still_small(&cluster);

    cluster.annotate("Namespace", "shop", "pods", "99");
    cluster.wait_gone("ResourceQuota", "shop/compute");
    assert_eq!(cluster.managed("ResourceQuota"), ["shop/big"]);
}

#[test]
fn a_quota_stays_while_the_server_refuses_its_replacement_but_not_past_its_config() {
    let (cluster, _operator) = small_shop(&size("large", quota("big", "-1")));

    cluster.label("Namespace", "shop", "size", "large");
    wait_for_finding(&cluster, "small", "AwaitingReplacement");
    assert_eq!(cluster.managed("ResourceQuota"), ["shop/compute"]);

    delete_config(&cluster, "small");
    assert_eq!(cluster.get("ResourceQuota", "shop/compute"), None);
}

#[test]
fn a_quota_stays_while_its_replacement_is_paused() {
    for name in ["compute", "big"] {
        let large = size("large", quota(name, "99"));
        let (cluster, _operator) = small_shop(&large.clone().with("pausedSelector", json!({})));

        cluster.label("Namespace", "shop", "size", "large");
        wait_for_finding(&cluster, "large", "Held");
        assert_shop_is_still_small(&cluster);

        large.apply(&cluster);
        wait_for_field(&cluster, "ResourceQuota", &format!("shop/{name}"), "/spec/hard/pods", "99");
        wait_for_field(&cluster, CONFIG, "small", "/status/kinds", json!([]));
        assert_eq!(cluster.managed("ResourceQuota"), [format!("shop/{name}")]);
    }
}

#[test]
fn a_successor_that_is_paused_or_refused_does_not_block_a_configs_deletion() {
    let paused = size("large", quota("compute", "99")).with("pausedSelector", json!({}));
    for (large, reason) in [(paused, "Held"), (size("large", quota("compute", "-1")), "WriteFailed")] {
        let (cluster, _operator) = small_shop(&large);
        cluster.label("Namespace", "shop", "size", "large");
        wait_for_finding(&cluster, "large", reason);

        delete_config(&cluster, "small");

        assert_eq!(field(&cluster, "ResourceQuota", "shop/compute", "/spec/hard/pods"), "10");
        delete_config(&cluster, "large");
        assert!(cluster.managed("ResourceQuota").is_empty(), "{reason}");
    }
}

#[test]
fn an_older_unrelated_failure_pins_no_quota() {
    let (cluster, _operator) = small_shop(&size("large", quota("big", "99")));
    Config::new("broken")
        .template(note("note", "{{ oops }}"))
        .template(object("v1", "ConfigMap", "refused", "data: {'no key': x}"))
        .apply(&cluster);
    wait_for_finding(&cluster, "broken", "WriteFailed");
    cluster.settled(CONFIG, "broken");

    cluster.label("Namespace", "shop", "size", None);

    cluster.wait_gone("ResourceQuota", "shop/compute");
}

#[test]
fn a_quota_stays_while_the_replacement_that_a_lookup_chooses_fails() {
    let (cluster, _operator) = tenants(&["shop"]);
    cluster.apply(&note("size\n  namespace: default", "small"));
    let chosen = |name: &str, pods: &str| {
        let condition = format!("lookup('v1', 'ConfigMap', 'default', 'size').data.text == '{name}'");
        Config::new(name).template(format!("{{% if {condition} %}}\n{}{{% endif %}}", quota(name, pods)))
    };
    chosen("large", "{{ annotations.pods }}").serve(&cluster);
    cluster.quiet();
    chosen("small", "10").serve(&cluster);
    cluster.quiet();

    cluster.apply(&note("size\n  namespace: default", "large"));

    wait_for_finding(&cluster, "large", "RenderFailed");
    cluster.quiet();
    assert_eq!(cluster.managed("ResourceQuota"), ["shop/small"]);
    cluster.annotate("Namespace", "shop", "pods", "99");
    cluster.wait_gone("ResourceQuota", "shop/small");
    assert_eq!(cluster.managed("ResourceQuota"), ["shop/large"]);
}

#[test]
fn a_shared_object_stays_although_its_name_holds_its_owners() {
    let (cluster, mut operator) = tenants(&["team", "zoo"]);
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "team-view", "rules: []");
    Config::new("base").template(format!("{UNLESS_BAD}{role}")).serve(&cluster);
    cluster.label("Namespace", "zoo", "bad", "true");
    wait_for_finding(&cluster, "base", "RenderFailed");
    operator.restart();

    cluster.label("Namespace", "team", "tenant", None);

    cluster.quiet();
    assert_eq!(cluster.managed("ClusterRole"), ["team-view"]);
    cluster.label("Namespace", "zoo", "tenant", None);
    cluster.wait_gone("ClusterRole", "team-view");
}

#[test]
fn an_unrelated_failure_keeps_no_binding_in_a_hub() {
    let (cluster, mut operator) = tenants(&["shop", "zoo"]);
    cluster.namespace("hub", &[]);
    cluster.label("Namespace", "shop", "reads", "hub");
    let in_hub = binding("view").replace("name: team\n", "name: readers\n  namespace: hub\n");
    Config::new("readers").selecting("reads", "hub").template(in_hub).serve(&cluster);
    Config::new("other").template(format!("{UNLESS_BAD}{}", binding("view"))).serve(&cluster);
    cluster.label("Namespace", "zoo", "bad", "true");
    wait_for_finding(&cluster, "other", "RenderFailed");
    operator.restart();

    cluster.label("Namespace", "shop", "reads", None);

    cluster.wait_gone("RoleBinding", "hub/readers");
}
