//! What counts against a total, and who is served first.

use serde_json::{Value, json};
use testbed::{Cluster, Operator, Verdict, eventually};

use super::{grants, join, retail, run_pods, wait_for_grants, wait_for_quota_controller};
use crate::holds::wait_until_seen;
use crate::story::*;

/// The namespaces `api` and `web` of the team `retail`, which each ask for 8 pods.
fn asking_for_eight(config: Config) -> (Cluster, Operator) {
    let (cluster, operator) = tenants(&[]);
    for name in ["api", "web"] {
        join(&cluster, name, "retail");
        ask_for_pods(&cluster, name, 8);
    }
    config.serve(&cluster);
    for name in ["api", "web"] {
        wait_for_pods(&cluster, name, 8);
    }
    (cluster, operator)
}

#[test]
fn a_new_budget_cuts_the_idle_namespace_and_not_the_busy_one() {
    let (cluster, _operator) = asking_for_eight(sized_quota(json!({})));
    run_pods(&cluster, "web", 8);

    budgeted_quota(10).serve(&cluster);

    assert_eq!(grants(&cluster), [2, 8]);
}

#[test]
fn use_counts_in_full_when_the_edit_that_adds_the_budget_also_lowers_the_request() {
    let (cluster, _operator) = asking_for_eight(sized_quota(json!({})));
    run_pods(&cluster, "web", 8);

    sized_quota(json!({"max": 4, "budget": {"groupBy": "team", "total": 10, "usage": "pods"}}))
        .serve(&cluster);

    assert_eq!(grants(&cluster), [2, 4]);
}

#[test]
fn the_last_namespace_of_a_team_may_lose_its_label() {
    let (cluster, _operator) = retail();
    for name in ["api", "web"] {
        cluster.label("Namespace", name, "team", None);
        cluster.quiet();
    }

    eventually("the grant is of no team", || {
        owner_mark(&cluster, "ResourceQuota", "web/compute")["grants"][0]["team"] == ""
    });
}

#[test]
fn a_lowered_grant_is_free_only_once_admission_has_followed() {
    let (cluster, _operator) = retail();
    wait_for_field(&cluster, "ResourceQuota", "api/compute", "/status/hard/pods", "7");
    let webhook =
        cluster.webhook("resourcequotas/status", |quota| match quota["metadata"]["namespace"] == "api" {
            true => Verdict::Deny("not now".into()),
            false => Verdict::Allow,
        });

    ask_for_pods(&cluster, "api", 1);
    ask_for_pods(&cluster, "web", 9);

    wait_for_pods(&cluster, "api", 1);
    wait_for_grants(&cluster, &[1, 3]);
    drop(webhook);
    wait_for_pods(&cluster, "web", 9);
}

#[test]
fn use_is_measured_in_the_unit_of_the_parameter() {
    let (cluster, _operator) = tenants(&[]);
    let budget = json!({"groupBy": "team", "total": 100, "usage": "requests.memory"});
    let gib = json!({"name": "gib", "type": "Integer", "default": 10, "budget": budget});
    let memory =
        object("v1", "ResourceQuota", "memory", "spec: {hard: {requests.memory: '{{ params.gib }}Gi'}}");
    join(&cluster, "api", "retail");
    Config::new("quota").with("parameters", json!([gib])).template(memory).serve(&cluster);
    wait_for_quota_controller(&cluster, "api/memory");
    let mut small = pod("small");
    small["spec"]["containers"][0]["resources"] = json!({"requests": {"memory": "64Mi"}});
    eventually("the pod is admitted", || {
        cluster.request("POST", &cluster.path("Pod", "api/"), &small).is_ok()
    });
    wait_for_field(&cluster, "ResourceQuota", "api/memory", "/status/used/requests.memory", "64Mi");

    join(&cluster, "web", "retail");

    wait_for_field(&cluster, "ResourceQuota", "web/memory", "/spec/hard/requests.memory", "10Gi");
}

#[test]
fn a_fraction_of_a_pod_is_rounded_down() {
    let cluster = Cluster::lease();
    for (name, pods) in [("api", "4.5"), ("web", "8")] {
        join(&cluster, name, "retail");
        cluster.annotate("Namespace", name, "pods", pods);
    }
    let _operator = cluster.operator();

    sized_quota(json!({"type": "Quantity", "budget": {"groupBy": "team", "total": 10}})).serve(&cluster);

    assert_eq!(grants(&cluster), [4, 5]);
}

#[test]
fn the_request_of_a_paused_namespace_reserves_nothing() {
    let (cluster, _operator) = retail();
    budgeted_quota(20).pausing("paused", "yes").serve(&cluster);
    cluster.label("Namespace", "api", "paused", "yes");
    wait_until_seen(&cluster, "paused", "yes");

    ask_for_pods(&cluster, "api", 18);
    cluster.quiet();
    ask_for_pods(&cluster, "web", 12);

    wait_for_pods(&cluster, "web", 12);
    cluster.label("Namespace", "api", "paused", None);
    wait_for_grants(&cluster, &[8, 12]);
}

#[test]
fn a_typo_in_group_by_moves_no_grant() {
    let (cluster, mut operator) = retail();
    join(&cluster, "lab", "research");
    ask_for_pods(&cluster, "lab", 9);
    wait_for_pods(&cluster, "lab", 9);
    let mark = cluster.quiet();

    sized_quota(json!({"budget": {"groupBy": "taem", "total": 10, "usage": "pods"}})).apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "quota", "InvalidConfig"), "`taem`");
    operator.restart();
    cluster.quiet();
    budgeted_quota(10).serve(&cluster);
    assert!(steps(&cluster, mark).iter().all(|step| !step.contains("resourcequotas")));
    assert_eq!(grants(&cluster), [7, 9, 2]);
}

#[test]
fn a_typo_in_group_by_lifts_no_guard() {
    let (cluster, mut operator) = retail();
    join(&cluster, "lab", "research");
    wait_for_pods(&cluster, "lab", 2);
    let mistaken = sized_quota(json!({"budget": {"groupBy": "taem", "total": 10}}));
    mistaken.with("guards", ["Objects"]).apply(&cluster);
    wait_for_finding(&cluster, "quota", "InvalidConfig");
    cluster.wait_for("ValidatingAdmissionPolicy", "nsconfig-guard-objects");
    operator.restart();
    cluster.quiet();

    cluster.delete("ValidatingAdmissionPolicy", "nsconfig-guard-objects");

    cluster.wait_for("ValidatingAdmissionPolicy", "nsconfig-guard-objects");
}

fn with_priority(total: u32) -> Config {
    let priority = json!({"label": "env", "order": ["prod"]});
    sized_quota(json!({"budget": {"groupBy": "team", "total": total, "usage": "pods", "priority": priority}}))
}

#[test]
fn production_takes_what_development_does_not_use_and_is_cut_last() {
    let (cluster, mut operator) = tenants(&[]);
    join(&cluster, "dev", "retail");
    ask_for_pods(&cluster, "dev", 30);
    with_priority(10).serve(&cluster);
    wait_for_pods(&cluster, "dev", 10);
    run_pods(&cluster, "dev", 3);

    cluster.namespace("prod", &[("tenant", "true"), ("team", "retail"), ("env", "prod")]);
    ask_for_pods(&cluster, "prod", 9);

    wait_for_pods(&cluster, "prod", 7);
    operator.restart();
    assert_eq!(grants(&cluster), [3, 7]);
    cluster.request("DELETE", &cluster.path("Pod", "dev/"), &Value::Null).unwrap();
    ask_for_pods(&cluster, "prod", 6);
    wait_for_pods(&cluster, "dev", 4);
    with_priority(8).serve(&cluster);
    wait_for_grants(&cluster, &[2, 6]);
}

#[test]
fn priority_needs_usage() {
    let (cluster, _operator) = tenants(&["shop"]);

    let priority = json!({"label": "env", "order": ["prod"]});
    sized_quota(json!({"budget": {"groupBy": "team", "total": 10, "priority": priority}})).apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "quota", "InvalidConfig"), "`priority` needs `usage`");
}
