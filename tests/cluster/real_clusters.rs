//! What a bare control plane lacks: add-ons, webhooks, throttling, restores and very large objects.

mod add_ons;
mod large;
mod restores;
mod throttling;

use std::process::Output;

use serde_json::{Value, json};
use testbed::{Cluster, Fault, Verdict, condition, eventually, nsconfig, tool};

use crate::story::*;

fn run(cluster: &Cluster, line: &str) -> Output {
    cluster.command(nsconfig()).args(line.split(' ')).output().unwrap()
}

#[test]
fn an_object_is_adopted_although_a_webhook_refuses_to_create_another() {
    let codes = [400, 403, 409, 422, 500];
    let names = codes.map(|code| format!("refused-{code}"));
    let (cluster, _operator) = tenants(&names.each_ref().map(String::as_str));
    let make = |namespace| cluster.apply(&quota(&format!("compute\n  namespace: {namespace}"), "1"));
    let existing = names.each_ref().map(make);
    let _webhook = cluster.webhook_on_requests("resourcequotas", |request| {
        if request["operation"] != "CREATE" {
            return Verdict::Allow;
        }
        let code = request["namespace"].as_str().unwrap().trim_start_matches("refused-");
        Verdict::DenyWith(code.parse().unwrap(), "this namespace has a quota already".into())
    });

    Config::new("base").template(quota("compute", "5")).serve(&cluster);

    for (name, before) in names.iter().zip(&existing) {
        let adopted =
            wait_for_field(&cluster, "ResourceQuota", &format!("{name}/compute"), "/spec/hard/pods", "5");
        assert_eq!(uid(&adopted), uid(before));
    }
    Config::new("second").template(quota("second", "5")).apply(&cluster);
    assert_mentions(&wait_for_finding(&cluster, "second", "WriteFailed"), "has a quota already");
}

const NO_WATCH_ON_CONFIG_MAPS: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [redhatcop.redhat.io, apiextensions.k8s.io, apiregistration.k8s.io], resources: ['*'], verbs: ['*']}
  - {apiGroups: [''], resources: [namespaces, events, resourcequotas], verbs: ['*']}
  - {apiGroups: [''], resources: [configmaps], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: default}]
";

#[test]
fn a_kind_that_may_not_be_watched_is_reported_and_listed_at_intervals() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    cluster.apply(NO_WATCH_ON_CONFIG_MAPS);
    cluster.apply(&note("size", "'1'"));
    let _operator = cluster.launch().service_account("default/operator").start();
    Config::new("owner").template(note("note", "ours")).serve(&cluster);
    let size = "{{ lookup('v1', 'ConfigMap', 'default', 'size').data.text }}";
    Config::new("reader").template(quota("sized", size)).serve(&cluster);
    Config::new("other").template(quota("fixed", "1")).serve(&cluster);

    for config in ["owner", "reader"] {
        assert_mentions(&wait_for_finding(&cluster, config, "CannotWatch"), "cannot watch ConfigMap");
        assert_eq!(condition(&cluster.ready(CONFIG, config), "Degraded")["status"], "True");
    }
    assert_eq!(field(&cluster, CONFIG, "other", "/status/failures"), Value::Null);
    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "theirs"}}));
    cluster.apply(&note("size", "'2'"));
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "ours");
    wait_for_field(&cluster, "ResourceQuota", "shop/sized", "/spec/hard/pods", "2");

    cluster.apply(&NO_WATCH_ON_CONFIG_MAPS.replace("get, list,", "get, list, watch,"));
    for config in ["owner", "reader"] {
        wait_for_field(&cluster, CONFIG, config, "/status/failures", Value::Null);
    }
}

#[test]
fn a_gateway_that_breaks_every_watch_is_reported_and_repairs_go_on() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let proxy = cluster.proxy();
    proxy.rule(|request| {
        if request.watch && request.path.ends_with("/configmaps") { Fault::DropReply } else { Fault::Pass }
    });
    let _operator = cluster.launch().via(&proxy).start();
    Config::new("base").template(note("note", "ours")).serve(&cluster);

    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "theirs"}}));

    wait_for_finding(&cluster, "base", "CannotWatch");
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "ours");
}

#[test]
fn helm_waits_for_a_new_config_until_an_operator_has_served_it() {
    let cluster = Cluster::lease();
    let chart = tempfile::tempdir().unwrap();
    std::fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: configs, version: 1.0.0}")
        .unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    let config = "{apiVersion: redhatcop.redhat.io/v1alpha1, kind: NamespaceConfig, metadata: {name: base}}";
    std::fs::write(chart.path().join("templates/config.yaml"), config).unwrap();
    let is_healthy_within = |timeout: &str| {
        let mut helm = cluster.command(tool("helm"));
        helm.args(["upgrade", "--install", "--wait", "--timeout", timeout, "configs"]).arg(chart.path());
        helm.output().unwrap().status.success()
    };

    assert!(!is_healthy_within("3s"));
    assert_eq!(field(&cluster, CONFIG, "base", "/status"), json!({"observedGeneration": -1}));

    let _operator = cluster.operator();
    eventually("Helm finds the config healthy", || is_healthy_within("30s"));
}
