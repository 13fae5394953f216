//! What a claim may do while its template fails, its ring waits or its subject's label flaps.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::{Cluster, Operator, condition, documents, eventually};

use crate::holds::wait_until_seen;
use crate::story::*;

const POLICY: &str = "NetworkPolicy";

fn deny_all() -> String {
    object("networking.k8s.io/v1", POLICY, "deny", "spec: {podSelector: {}, policyTypes: [Ingress]}")
}

/// Opens the policy and then deletes it, and waits each time for it to come back closed.
#[track_caller]
fn assert_policy_is_enforced(cluster: &Cluster, namespace: &str) {
    let name = format!("{namespace}/deny");
    let closed = field(cluster, POLICY, &name, "/spec");
    cluster.patch(POLICY, &name, json!({"spec": {"ingress": [{}]}}));
    wait_for_field(cluster, POLICY, &name, "/spec", closed.clone());
    cluster.delete(POLICY, &name);
    wait_for_field(cluster, POLICY, &name, "/spec", closed);
}

fn with_failing_policy(config: Config) -> (Cluster, Operator) {
    let (cluster, operator) = tenants(&["shop"]);
    config.template(format!("{UNLESS_BAD}{}", deny_all())).serve(&cluster);
    cluster.label("Namespace", "shop", "bad", "yes");
    wait_for_finding(&cluster, "base", "RenderFailed");
    (cluster, operator)
}

#[test]
fn a_fence_is_enforced_after_a_restart_while_its_template_fails() {
    let (cluster, mut operator) = with_failing_policy(Config::new("base"));
    let mark = cluster.quiet();

    operator.restart();

    // The stored failure is the last process's, until this one has worded its own.
    cluster
        .wait_until(CONFIG, "base", |config| config["status"]["failures"].to_string().contains("unverified"));
    assert_no_steps(&cluster, mark);
    assert_mentions(&wait_for_finding(&cluster, "base", "RenderFailed"), "unverified");
    assert_policy_is_enforced(&cluster, "shop");
}

#[test]
fn such_a_fence_is_kept_as_it_is_when_a_pause_ends() {
    let (cluster, mut operator) = with_failing_policy(Config::new("base").pausing("paused", "yes"));
    operator.restart();
    cluster.label("Namespace", "shop", "paused", "yes");
    wait_until_seen(&cluster, "paused", "yes");
    cluster.quiet();
    let types = json!(["Ingress", "Egress"]);
    cluster.patch(POLICY, "shop/deny", json!({"spec": {"policyTypes": types}}));

    cluster.label("Namespace", "shop", "paused", None);

    cluster.quiet();
    assert_policy_is_enforced(&cluster, "shop");
    assert_eq!(field(&cluster, POLICY, "shop/deny", "/spec/policyTypes"), types);
}

#[test]
fn a_fence_is_enforced_after_a_label_flaps_while_its_template_fails() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let _operator = cluster.launch().with_deletion_delay().args(["--deletion-delay=10m"]).start();
    Config::new("base").template(format!("{UNLESS_BAD}{}", deny_all())).serve(&cluster);
    cluster.label("Namespace", "shop", "bad", "yes");

    for tenant in [None, Some("true")] {
        cluster.label("Namespace", "shop", "tenant", tenant);
        cluster.quiet();
    }

    assert_policy_is_enforced(&cluster, "shop");
}

#[test]
fn a_fence_is_read_once_if_its_subject_is_made_again_and_its_template_fails() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let _operator = cluster.launch().with_deletion_delay().args(["--deletion-delay=10m"]).start();
    let outside = deny_all().replace("name: deny", "name: deny\n  namespace: default");
    Config::new("base").template(format!("{UNLESS_BAD}{outside}")).serve(&cluster);
    cluster.delete("Namespace", "shop");
    cluster.wait_gone("Namespace", "shop");
    cluster.namespace("shop", &[("tenant", "true"), ("bad", "yes")]);
    wait_for_finding(&cluster, "base", "RenderFailed");
    let mark = cluster.quiet();

    cluster.label("Namespace", "shop", "colour", "red");

    // A second read could take a tenant's edit for the content to keep.
    cluster.quiet();
    assert!(cluster.work(mark).iter().all(|request| request.resource != "networkpolicies"));
    assert_policy_is_enforced(&cluster, "default");
}

#[test]
fn a_source_of_copies_is_not_set_back_after_a_restart_while_its_template_fails() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let look_up = r#"{% set source = lookup("networking.k8s.io/v1", "NetworkPolicy", name, "deny") %}"#;
    Config::new("base").template(format!("{look_up}{UNLESS_BAD}{}", deny_all())).serve(&cluster);
    cluster.label("Namespace", "shop", "bad", "yes");
    operator.restart();
    let mark = cluster.quiet();

    cluster.patch(POLICY, "shop/deny", json!({"spec": {"policyTypes": ["Egress"]}}));

    assert_no_steps(&cluster, mark);
}

/// A quota of 2 pods and a note. Until soon, `shop` has 64 pods and no note.
fn with_ending_exception() -> Config {
    let until = (Timestamp::now() + SignedDuration::from_secs(12)).to_string();
    let exception = json!({"subject": "shop", "parameters": {"pods": 64}, "skip": ["note"], "until": until});
    let parameters = json!([{"name": "pods", "type": "Integer", "default": 2}]);
    let config = Config::new("quota").with("parameters", parameters).with("exceptions", json!([exception]));
    let config = config.template(format!("{UNLESS_BAD}{}", quota("compute", "{{ params.pods }}")));
    config.template(format!("{UNLESS_BAD}{}", note("note", "x"))).option("name", "note")
}

#[test]
fn an_exception_ends_while_the_template_or_a_parameter_fails() {
    let mistakes: [fn(&Cluster) -> Value; 2] = [
        |cluster| cluster.label("Namespace", "shop", "bad", "yes"),
        |cluster| {
            let typo = json!([{"name": "pods", "type": "Integer", "default": "2x"}]);
            cluster.patch(CONFIG, "quota", json!({"spec": {"parameters": typo}}))
        },
    ];
    for make_mistake in mistakes {
        let (cluster, _operator) = tenants(&["shop"]);
        with_ending_exception().serve(&cluster);
        wait_for_pods(&cluster, "shop", 64);

        make_mistake(&cluster);

        wait_for_pods(&cluster, "shop", 2);
        cluster.wait_for("ConfigMap", "shop/note");
        cluster.patch("ResourceQuota", "shop/compute", json!({"spec": {"hard": {"pods": "64"}}}));
        wait_for_pods(&cluster, "shop", 2);
    }
}

#[test]
fn an_exception_that_cannot_be_undone_is_reported_as_overdue() {
    let (cluster, mut operator) = tenants(&["shop"]);
    with_ending_exception().serve(&cluster);
    operator.terminate();
    cluster.label("Namespace", "shop", "bad", "yes");

    operator.restart();

    cluster
        .wait_until(CONFIG, "quota", |config| config["status"]["failures"].to_string().contains("overdue"));
    wait_for_pods(&cluster, "shop", 64);
}

fn staged(template: String) -> Config {
    let rollout = json!({"label": "ring", "rings": ["canary"], "soak": "4h"});
    Config::new("base").with("rollout", rollout).template(template)
}

/// The namespaces `canary` and `shop`, of which `shop` has the policy already.
fn rings_with_a_policy() -> (Cluster, Operator) {
    let (cluster, operator) = tenants(&["shop"]);
    cluster.namespace("canary", &[("tenant", "true"), ("ring", "canary")]);
    put_in_shop(&cluster, &deny_all());
    (cluster, operator)
}

#[test]
fn with_no_stable_revision_a_ring_that_waits_keeps_what_matches_as_it_was() {
    let (cluster, _operator) = rings_with_a_policy();

    staged(deny_all()).template(note("note", "x")).serve(&cluster);

    assert_eq!(cluster.managed(POLICY), ["canary/deny", "shop/deny"]);
    assert_eq!(cluster.managed("ConfigMap"), ["canary/note"]);
    assert_policy_is_enforced(&cluster, "shop");

    staged(deny_all().replace("Ingress", "Egress")).serve(&cluster);
    assert_policy_is_enforced(&cluster, "shop");
    assert_eq!(field(&cluster, POLICY, "shop/deny", "/spec/policyTypes"), json!(["Ingress"]));
}

#[test]
fn a_ring_that_waits_goes_on_repairing_through_an_edit_of_only_the_enforcement() {
    let (cluster, _operator) = rings_with_a_policy();
    let enforcing = |how| staged(deny_all()).option("enforcement", how).template(note("note", "x"));
    enforcing("Declared").serve(&cluster);
    cluster.patch(POLICY, "shop/deny", json!({"spec": {"egress": [{}]}}));

    enforcing("Exact").serve(&cluster);

    cluster.patch(POLICY, "shop/deny", json!({"spec": {"policyTypes": ["Egress"]}}));
    wait_for_field(&cluster, POLICY, "shop/deny", "/spec/policyTypes", json!(["Ingress"]));
}

#[test]
fn a_ring_that_waits_does_not_undo_what_was_changed_in_audit_or_in_a_pause() {
    let (audit, pause) = (("mode", json!("Audit")), ("pausedSelector", json!({})));
    for ((field, value), later_types) in
        [(&audit, "Ingress"), (&audit, "Egress"), (&pause, "Ingress"), (&pause, "Egress")]
    {
        let (cluster, _operator) = rings_with_a_policy();
        let denying = |types| staged(deny_all().replace("Ingress", types)).template(note("note", "x"));
        denying("Ingress").serve(&cluster);
        denying("Ingress").with(field, value.clone()).serve(&cluster);
        cluster.delete(POLICY, "shop/deny");
        cluster.quiet();

        denying(later_types).serve(&cluster);

        cluster.quiet();
        assert_eq!(cluster.get(POLICY, "shop/deny"), None, "{field}, then {later_types}");
    }
}

#[test]
fn a_ring_that_waits_does_not_make_again_what_was_deleted_in_a_pause_although_another_config_patches_it() {
    let (cluster, _operator) = rings_with_a_policy();
    let denying = || staged(deny_all()).template(note("note", "x"));
    denying().serve(&cluster);
    let label =
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, labels: {a: b}}}";
    Config::new("labels").template(label).option("enforcement", "Patch").serve(&cluster);
    wait_for_field(&cluster, POLICY, "shop/deny", "/metadata/labels/a", "b");
    denying().with("pausedSelector", json!({})).serve(&cluster);
    cluster.delete(POLICY, "shop/deny");
    cluster.quiet();

    denying().serve(&cluster);

    cluster.quiet();
    assert_eq!(cluster.get(POLICY, "shop/deny"), None);
}

#[test]
fn a_quota_that_is_deleted_in_a_pause_does_not_return_to_a_full_team() {
    let (cluster, _operator) = tenants(&["shop"]);
    cluster.namespace("canary", &[("tenant", "true"), ("ring", "canary")]);
    put_in_shop(&cluster, &quota("compute", "2"));
    let rollout = json!({"label": "ring", "rings": ["canary"], "soak": "4h"});
    let config =
        budgeted_quota(10).with("rollout", rollout).pausing("paused", "yes").template(note("note", "x"));
    config.serve(&cluster);
    ask_for_pods(&cluster, "shop", 3);
    cluster.quiet();
    cluster.label("Namespace", "shop", "paused", "yes");
    cluster.quiet();
    cluster.delete("ResourceQuota", "shop/compute");
    ask_for_pods(&cluster, "canary", 10);
    wait_for_pods(&cluster, "canary", 10);

    cluster.label("Namespace", "shop", "paused", None);

    cluster.quiet();
    assert_eq!(cluster.managed("ResourceQuota"), ["canary/compute"]);
}

#[test]
fn a_quota_returns_after_a_pause_as_last_rendered_only_once_its_team_has_room() {
    let (cluster, _operator) = tenants(&["shop", "web"]);
    let config = sized_quota(json!({"budget": {"groupBy": "team", "total": 10}})).pausing("paused", "yes");
    let template = format!("{UNLESS_BAD}{}", quota("compute", "{{ params.pods }}"));
    config.option("objectTemplate", template).serve(&cluster);
    ask_for_pods(&cluster, "shop", 8);
    wait_for_pods(&cluster, "shop", 8);
    cluster.label("Namespace", "shop", "bad", "yes");
    cluster.label("Namespace", "shop", "paused", "yes");
    cluster.quiet();
    cluster.delete("ResourceQuota", "shop/compute");
    ask_for_pods(&cluster, "web", 9);
    cluster.quiet();

    cluster.label("Namespace", "shop", "paused", None);

    cluster.quiet();
    assert_eq!(cluster.managed("ResourceQuota"), ["web/compute"]);
    ask_for_pods(&cluster, "web", 2);
    wait_for_pods(&cluster, "shop", 8);
}

#[test]
fn raises_that_a_pause_held_stay_within_the_total_when_it_ends_under_a_failing_template() {
    let (cluster, _operator) = tenants(&["api", "shop", "web"]);
    let config = sized_quota(json!({"budget": {"groupBy": "team", "total": 10}})).pausing("paused", "yes");
    let template = format!("{UNLESS_BAD}{}", quota("compute", "{{ params.pods }}"));
    config.option("objectTemplate", template).serve(&cluster);
    for namespace in ["api", "shop"] {
        cluster.label("Namespace", namespace, "paused", "yes");
        ask_for_pods(&cluster, namespace, 8);
        cluster.quiet();
    }
    for namespace in ["api", "shop"] {
        cluster.label("Namespace", namespace, "bad", "yes");
    }
    cluster.quiet();
    ask_for_pods(&cluster, "web", 6);
    cluster.quiet();

    for namespace in ["api", "shop"] {
        cluster.label("Namespace", namespace, "paused", None);
    }

    cluster.quiet();
    let pods = |quota| field(&cluster, "ResourceQuota", quota, "/spec/hard/pods");
    assert_eq!(["api/compute", "shop/compute", "web/compute"].map(pods), ["2", "2", "6"]);
    cluster.patch("ResourceQuota", "shop/compute", json!({"spec": {"hard": {"pods": "30"}}}));
    wait_for_pods(&cluster, "shop", 2);
    cluster.delete("ResourceQuota", "shop/compute");
    wait_for_pods(&cluster, "shop", 2);
}

#[test]
fn a_ring_that_waits_does_not_make_a_binding_again_while_its_template_fails() {
    let (cluster, _operator) = tenants(&["shop"]);
    cluster.namespace("canary", &[("tenant", "true"), ("ring", "canary")]);
    put_in_shop(&cluster, &binding("view"));
    let granting = |role| staged(format!("{UNLESS_BAD}{}", binding(role))).template(note("note", "x"));
    granting("view").serve(&cluster);
    granting("edit").serve(&cluster);
    cluster.label("Namespace", "shop", "bad", "yes");
    cluster.quiet();
    let subjects = field(&cluster, "RoleBinding", "shop/team", "/subjects");
    let outsider = json!([{"kind": "User", "name": "eve"}]);
    cluster.patch(
        "RoleBinding",
        "shop/team",
        json!({"metadata": {"labels": {MANAGED: null}}, "subjects": outsider}),
    );
    wait_for_field(&cluster, "RoleBinding", "shop/team", "/subjects", subjects);

    cluster.delete("RoleBinding", "shop/team");

    cluster.quiet();
    assert_eq!(cluster.managed("RoleBinding"), ["canary/team"]);
}

#[test]
fn an_object_that_a_ring_restores_counts_as_found_if_a_tenant_has_replaced_it() {
    let (cluster, mut operator) = tenants(&[]);
    let noting = |text| staged(note("note", text)).template(note("other", "x"));
    cluster.namespace("bank", &[("tenant", "true")]);
    cluster.namespace("canary", &[("tenant", "true"), ("ring", "canary")]);
    cluster.namespace("shop", &[("tenant", "true"), ("ring", "canary")]);
    noting("old").serve(&cluster);
    cluster.label("Namespace", "shop", "ring", None);
    cluster.quiet();
    noting("new").serve(&cluster);

    operator.freeze();
    cluster.delete("ConfigMap", "shop/note");
    put_in_shop(&cluster, &object("v1", "ConfigMap", "note", "data: {own: precious}"));
    operator.thaw();

    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "old");
    delete_config(&cluster, "base");
    assert_eq!(field(&cluster, "ConfigMap", "shop/note", "/data"), json!({"own": "precious"}));
}

#[test]
fn a_first_revision_that_matches_everywhere_is_stable_at_once() {
    let (cluster, _operator) = rings_with_a_policy();
    let mut policy = documents(&deny_all()).remove(0);
    policy["metadata"]["namespace"] = "canary".into();
    cluster.create(&policy);

    staged(deny_all()).apply(&cluster);

    cluster.wait_until(CONFIG, "base", |config| condition(config, "RolledOut")["status"] == "True");
}

#[test]
fn a_first_rollout_passes_an_object_that_its_rings_share() {
    let (cluster, _operator) = tenants(&["bank"]);
    cluster.namespace("canary", &[("tenant", "true"), ("ring", "canary")]);
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "shared", "rules: []");

    staged(role).with("rollout", json!({"label": "ring", "rings": ["canary"]})).apply(&cluster);

    cluster.wait_for("ClusterRole", "shared");
}

#[test]
fn a_label_that_flaps_deletes_nothing_but_bindings() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let _operator = cluster.launch().with_deletion_delay().args(["--deletion-delay=10m"]).start();
    let label = object("v1", "Namespace", "{{ name }}", "  labels: {mesh: enabled}");
    let config = Config::new("base").template(deny_all()).template(label).template(binding("view"));
    config.template(note("note", "x")).option("enforcement", "CreateOnly").serve(&cluster);
    let mark = cluster.quiet();

    cluster.label("Namespace", "shop", "tenant", None);
    cluster.wait_gone("RoleBinding", "shop/team");
    cluster.label("Namespace", "shop", "tenant", "true");
    cluster.wait_for("RoleBinding", "shop/team");

    assert_eq!(steps(&cluster, mark), ["delete rolebindings/team", "create rolebindings/team"]);
    // What the config itself drops does not wait.
    delete_config(&cluster, "base");
    assert_eq!(cluster.get(POLICY, "shop/deny"), None);
}

#[test]
fn the_default_delay_ends_although_the_subject_keeps_changing() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let _operator = cluster.launch().with_deletion_delay().start();
    Config::new("base").template(deny_all()).serve(&cluster);
    let unselected = Timestamp::now();

    cluster.label("Namespace", "shop", "tenant", None);

    eventually("the policy has gone", || {
        cluster.annotate("Namespace", "shop", "time", &*Timestamp::now().to_string());
        cluster.get(POLICY, "shop/deny").is_none()
    });
    assert!(Timestamp::now().duration_since(unselected) >= SignedDuration::from_millis(4900));
}

#[test]
fn the_change_that_ends_a_failure_gets_the_whole_delay_also_if_its_render_waits() {
    for start in ["", SLOW_LOOKUP] {
        let cluster = Cluster::lease();
        cluster.namespace("shop", &[("tenant", "true")]);
        cluster.apply("{apiVersion: v1, kind: Secret, metadata: {name: slow, namespace: default}}");
        let proxy = cluster.proxy();
        delay_lookups(&proxy);
        let _operator = cluster.launch().via(&proxy).with_deletion_delay().start();
        let unless_open =
            format!("{{% if 'open' in labels %}}{start}{{% else %}}\n{}\n{{% endif %}}", deny_all());
        Config::new("base").template(format!("{UNLESS_BAD}{unless_open}")).serve(&cluster);
        cluster.label("Namespace", "shop", "bad", "yes");
        wait_for_finding(&cluster, "base", "RenderFailed");
        let mended = Timestamp::now();

        cluster.patch("Namespace", "shop", json!({"metadata": {"labels": {"bad": null, "open": "yes"}}}));

        cluster.wait_gone(POLICY, "shop/deny");
        assert!(Timestamp::now().duration_since(mended) >= SignedDuration::from_millis(4900), "{start}");
    }
}

#[test]
fn one_subject_that_flaps_does_not_keep_the_patch_of_another() {
    let cluster = Cluster::lease();
    for name in ["bank", "shop"] {
        cluster.namespace(name, &[("tenant", "true")]);
    }
    put_in_shop(&cluster, &note("note", "found"));
    let _operator = cluster.launch().with_deletion_delay().start();
    let patch = object("v1", "ConfigMap", "note", "  namespace: shop\ndata: {'{{ name }}': x}");
    Config::new("base").template(patch).option("enforcement", "Patch").serve(&cluster);

    cluster.label("Namespace", "bank", "tenant", None);

    eventually("the patch has gone", || {
        cluster.label("Namespace", "shop", "tenant", None);
        cluster.label("Namespace", "shop", "tenant", "true");
        field(&cluster, "ConfigMap", "shop/note", "/data") == json!({"text": "found", "shop": "x"})
    });
}

#[test]
fn a_dropped_quota_waits_for_a_failing_quota_and_for_nothing_else_whatever_came_when() {
    for restarts in [false, true] {
        let (cluster, mut operator) = tenants(&[]);
        for name in ["bank", "shop"] {
            cluster.namespace(name, &[("small", "yes"), ("bad", "yes"), (name, "yes")]);
        }
        Config::new("small").selecting("small", "yes").template(quota("small", "1")).serve(&cluster);
        for (name, template) in [("bank", note("note", "x")), ("shop", quota("large", "9"))] {
            Config::new(name)
                .selecting(name, "yes")
                .template(format!("{UNLESS_BAD}{template}"))
                .apply(&cluster);
            wait_for_finding(&cluster, name, "RenderFailed");
        }
        if restarts {
            operator.terminate();
        }

        for name in ["bank", "shop"] {
            cluster.label("Namespace", name, "small", None);
        }
        if restarts {
            operator.restart();
        }

        cluster.wait_gone("ResourceQuota", "bank/small");
        assert_eq!(wait_for_finding(&cluster, "small", "AwaitingReplacement")["subject"], "shop");
        cluster.label("Namespace", "shop", "bad", None);
        cluster.wait_gone("ResourceQuota", "shop/small");
        assert_eq!(cluster.managed("ResourceQuota"), ["shop/large"]);
    }
}

#[test]
fn a_dropped_quota_goes_once_a_failing_config_has_no_quotas_left() {
    let (cluster, _operator) = tenants(&["bank"]);
    cluster.namespace("shop", &[("tenant", "true"), ("small", "yes"), ("bad", "yes")]);
    Config::new("small").selecting("small", "yes").template(quota("small", "1")).serve(&cluster);
    let large =
        |template| Config::new("large").with("maxDeletions", 0).template(format!("{UNLESS_BAD}{template}"));
    large(quota("large", "9")).apply(&cluster);
    cluster.wait_for("ResourceQuota", "bank/large");
    large(note("note", "x")).apply(&cluster);
    cluster.label("Namespace", "shop", "small", None);
    wait_for_finding(&cluster, "small", "AwaitingReplacement");
    cluster.quiet();

    cluster.delete("ResourceQuota", "bank/large");

    cluster.wait_gone("ResourceQuota", "shop/small");
}
