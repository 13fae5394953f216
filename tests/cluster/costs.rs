//! What keeps the operator cheap and fair. The figures are the benchmark's, and these tests only count and compare.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use testbed::{Cluster, Fault, Mark, eventually};

use crate::story::*;

/// The requests about objects since the mark, as `verb resource`.
fn requests(cluster: &Cluster, since: Mark) -> Vec<String> {
    cluster.quiet();
    let on_objects = cluster.work(since).into_iter().filter(|request| !request.is_bookkeeping());
    let mut requests =
        Vec::from_iter(on_objects.map(|request| format!("{} {}", request.verb, request.resource)));
    requests.sort();
    requests
}

fn policy(port: u32) -> String {
    let spec = format!(
        "spec: {{podSelector: {{}}, policyTypes: [Ingress], ingress: [{{ports: [{{protocol: TCP, port: {port}}}]}}]}}"
    );
    object("networking.k8s.io/v1", "NetworkPolicy", "allow", &spec)
}

#[test]
fn an_edit_takes_one_request_and_keeps_what_others_have_added() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let config = |n: u32| {
        Config::new("base")
            .template(note("note", &format!("v{n}")))
            .template(quota("compute", &n.to_string()))
            .template(policy(n))
    };
    config(1).serve(&cluster);
    cluster.patch("ConfigMap", "shop/note", json!({"data": {"theirs": "x"}}));

    for n in [2, 3] {
        // A late write by the quota controller could meet the operator's, which would then take a second request.
        wait_for_field(&cluster, "ResourceQuota", "shop/compute", "/status/hard/pods", (n - 1).to_string());
        let mark = cluster.quiet();
        config(n).serve(&cluster);
        assert_eq!(
            requests(&cluster, mark),
            ["patch configmaps", "patch networkpolicies", "patch resourcequotas"]
        );
        assert_eq!(
            field(&cluster, "ConfigMap", "shop/note", "/data"),
            json!({"text": format!("v{n}"), "theirs": "x"})
        );
        assert_eq!(field(&cluster, "NetworkPolicy", "shop/allow", "/spec/ingress/0/ports/0/port"), n);
        operator.restart();
    }
}

#[test]
fn an_edit_reads_first_where_others_may_share_a_list_or_a_key_is_dropped() {
    let (cluster, _operator) = tenants(&["shop"]);
    let config = |secret: &str, data: &str| {
        let account =
            object("v1", "ServiceAccount", "robot", &format!("imagePullSecrets: [{{name: {secret}}}]"));
        Config::new("base").template(account).template(object("v1", "ConfigMap", "note", data))
    };
    config("old", "data: {a: x, b: x}").serve(&cluster);
    cluster.patch(
        "ServiceAccount",
        "shop/robot",
        json!({"imagePullSecrets": [{"name": "old"}, {"name": "theirs"}]}),
    );
    let mark = cluster.quiet();

    config("new", "data: {a: z}").serve(&cluster);

    assert_eq!(
        requests(&cluster, mark),
        ["get configmaps", "get serviceaccounts", "patch configmaps", "patch serviceaccounts"]
    );
    assert!(
        field(&cluster, "ServiceAccount", "shop/robot", "/imagePullSecrets").to_string().contains("theirs")
    );
    assert_eq!(field(&cluster, "ConfigMap", "shop/note", "/data"), json!({"a": "z"}));
}

#[test]
fn a_kind_that_hangs_leaves_slots_for_repairs_and_for_other_rollouts() {
    let cluster = Cluster::lease();
    for n in 0..30 {
        cluster.namespace(&format!("n{n}"), &[("tenant", "true")]);
    }
    let (proxy, hanging) = (cluster.proxy(), Arc::new(AtomicUsize::new(0)));
    let counter = hanging.clone();
    proxy.rule(move |request| {
        if request.method == "POST" && request.path.ends_with("/resourcequotas") {
            counter.fetch_add(1, Ordering::Relaxed);
            return Fault::Delay(Duration::from_secs(600));
        }
        Fault::Pass
    });
    let _operator = cluster.launch().via(&proxy).start();
    Config::new("slow").template(quota("compute", "10")).apply(&cluster);
    for n in 30..40 {
        cluster.namespace(&format!("n{n}"), &[("tenant", "true")]);
    }
    eventually("the quotas hang", || hanging.load(Ordering::Relaxed) >= 12);

    Config::new("notes").template(note("note", "x")).serve(&cluster);
    cluster.delete("ConfigMap", "n0/note");
    cluster.wait_for("ConfigMap", "n0/note");

    assert_eq!(hanging.load(Ordering::Relaxed), 12);
}

#[test]
fn a_subject_that_keeps_changing_is_served_at_a_bounded_rate_and_in_its_last_state() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("base").template(note("note", "v{{ annotations.n | default(0) }}")).serve(&cluster);
    let (mark, began) = (cluster.quiet(), Instant::now());

    for n in 1..=200 {
        cluster.annotate("Namespace", "shop", "n", n.to_string().as_str());
    }

    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "v200");
    let allowed = 8 + began.elapsed().as_secs() as usize;
    assert!(steps(&cluster, mark).len() <= allowed);
    assert_eq!(cluster.ready(CONFIG, "base")["status"]["failed"], 0);
}

#[test]
fn a_large_annotation_is_read_only_for_what_reads_it_and_then_whole() {
    let (cluster, _operator) = tenants(&["shop"]);
    let large = |letter: &str| letter.repeat(40_000);
    cluster.annotate("Namespace", "shop", "large", large("a").as_str());
    cluster.annotate("Namespace", "shop", "small", "x");
    let mark = cluster.quiet();
    let on_the_subject = object("v1", "Namespace", "{{ name }}", "  labels: {seen: 'yes'}");
    let go =
        |name: &str, text: &str| Config::new(name).with("templateEngine", "Go").template(note(name, text));

    Config::new("jinja")
        .template(note("jinja", "{{ annotations.small }}{{ subject.metadata.name }}"))
        .serve(&cluster);
    go("go", "{{ .Annotations.small }}").serve(&cluster);
    let selecting =
        Config::new("selecting").with("annotationSelector", json!({"matchLabels": {"large": large("a")}}));
    selecting.template(note("selected", "x")).serve(&cluster);
    assert_eq!(
        requests(&cluster, mark),
        ["create configmaps", "create configmaps", "create configmaps", "list configmaps"]
    );
    Config::new("patching").template(on_the_subject).serve(&cluster);
    wait_for_field(&cluster, "Namespace", "shop", "/metadata/labels/seen", "yes");

    let parameter = json!([{"name": "text", "annotation": "large", "default": ""}]);
    let readers = [
        Config::new("r0").template(note("r0", "{{ annotations.large }}")),
        Config::new("r1").template(note("r1", "{{ subject.metadata.annotations.get('lar' ~ 'ge') }}")),
        Config::new("r2").template(note("r2", "{{ (annotations | to_json | from_json).large }}")),
        Config::new("r3").with("parameters", parameter).template(note("r3", "{{ params.text }}")),
        go("r4", r#"{{ index .Annotations "large" }}"#),
        go("r5", "{{ (toJson . | fromJson).metadata.annotations.large }}"),
    ];
    readers.iter().for_each(|config| drop(config.serve(&cluster)));
    for letter in ["a", "b"] {
        cluster.annotate("Namespace", "shop", "large", large(letter).as_str());
        for index in 0..readers.len() {
            wait_for_field(&cluster, "ConfigMap", &format!("shop/r{index}"), "/data/text", large(letter));
        }
    }
    cluster.wait_gone("ConfigMap", "shop/selected");
}

#[test]
fn a_pause_that_comes_just_before_a_deletion_counts_although_the_subject_is_busy() {
    let (cluster, _operator) = tenants(&["shop"]);
    Config::new("base").pausing("paused", "yes").template(note("note", "x")).serve(&cluster);
    for n in 0..10 {
        cluster.annotate("Namespace", "shop", "n", n.to_string().as_str());
    }

    cluster.label("Namespace", "shop", "paused", "yes");
    delete_config(&cluster, "base");

    assert_retained(&cluster, "ConfigMap", "shop/note");
}

#[test]
fn a_padded_annotation_gets_past_no_budget() {
    let (cluster, _operator) = tenants(&["shop"]);
    cluster.annotate("Namespace", "shop", "pods", format!("30{}", " ".repeat(5000)).as_str());

    sized_quota(json!({"onInvalid": "Fail", "budget": {"groupBy": "team", "total": 10}})).serve(&cluster);

    wait_for_pods(&cluster, "shop", 10);
}

#[test]
fn the_warnings_of_a_deleted_config_go_with_it() {
    let names = Vec::from_iter((0..40).map(|n| format!("n{n}")));
    let (cluster, _operator) = tenants(&Vec::from_iter(names.iter().map(String::as_str)));
    let failing = (0..4).fold(Config::new("base"), |config, _| config.template("{{ oops }}"));
    failing.apply(&cluster);
    cluster.settled(CONFIG, "base");

    delete_config(&cluster, "base");

    cluster.quiet();
    assert!(cluster.list("v1/Event", "").len() < 160, "each of the 160 failures has got its Event");
}

#[test]
fn the_objects_of_others_are_watched_only_while_a_pause_means_a_subject() {
    let (cluster, _operator) = tenants(&["shop"]);
    let wait_for_watches = |count: usize| {
        let of_notes = || cluster.watches().iter().filter(|watch| watch.resource == "configmaps").count();
        eventually(&format!("ConfigMaps have {count} watches"), || of_notes() == count);
    };
    Config::new("base").pausing("paused", "yes").template(note("note", "x")).serve(&cluster);
    cluster.quiet();
    wait_for_watches(1);

    for (label, count) in [(Some("yes"), 2), (None, 1)] {
        cluster.label("Namespace", "shop", "paused", label);

        wait_for_watches(count);
    }
}
