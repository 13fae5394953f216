//! An edit reaches its rings one by one, and the others are served from the stable revision.

use serde_json::{Value, json};
use testbed::{Cluster, Operator, condition, eventually};

use crate::story::*;

/// Each namespace is named for its ring. `rest` is in none of the named ones.
const FLEET: [&str; 3] = ["canary", "early", "rest"];

/// The config `base` with the rings `canary` and `early`. `pace` is added to its `rollout`.
fn staged(pace: Value) -> Config {
    let mut rollout = json!({"label": "ring", "rings": ["canary", "early"]});
    rollout.as_object_mut().unwrap().extend(pace.as_object().unwrap().clone());
    Config::new("base").with("rollout", rollout)
}

fn up_to_canary() -> Config {
    staged(json!({"upTo": "canary"}))
}

fn versioned(config: Config, version: &str) -> Config {
    config.template(note("note", &format!("{version}{{{{ annotations.extra | default('') }}}}")))
}

/// The fleet, and an operator that starts after it and so knows all of it before any config.
fn bare_fleet() -> (Cluster, Operator) {
    let cluster = Cluster::lease();
    for name in FLEET {
        cluster.namespace(name, &[("tenant", "true"), ("ring", name)]);
    }
    let operator = cluster.operator();
    (cluster, operator)
}

/// The fleet, served in full by this config.
fn fleet(config: Config) -> (Cluster, Operator) {
    let (cluster, operator) = bare_fleet();
    config.apply(&cluster);
    wait_for_reason(&cluster, "RolledOut");
    (cluster, operator)
}

/// The fleet at `v1`, with `v2` in the canary.
fn fleet_in_mid_rollout() -> (Cluster, Operator) {
    let (cluster, operator) = fleet(versioned(staged(json!({})), "v1"));
    versioned(up_to_canary(), "v2").apply(&cluster);
    wait_for_reason(&cluster, "UpTo");
    (cluster, operator)
}

/// Waits until the condition `RolledOut` of the current generation has this reason, and returns the config.
#[track_caller]
fn wait_for_reason(cluster: &Cluster, reason: &str) -> Value {
    cluster.wait_until(CONFIG, "base", |config| {
        let rolled_out = condition(config, "RolledOut");
        rolled_out["reason"] == reason && rolled_out["observedGeneration"] == config["metadata"]["generation"]
    })
}

fn texts(cluster: &Cluster) -> [Value; 3] {
    FLEET.map(|name| field(cluster, "ConfigMap", &format!("{name}/note"), "/data/text"))
}

#[track_caller]
fn wait_for_text(cluster: &Cluster, namespace: &str, text: &str) {
    wait_for_field(cluster, "ConfigMap", &format!("{namespace}/note"), "/data/text", text);
}

#[test]
fn an_edit_reaches_the_canary_while_the_rest_is_served_from_the_stable_revision() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));

    versioned(staged(json!({"soak": "1h"})), "v2").apply(&cluster);
    let config = wait_for_reason(&cluster, "Soaking");
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);
    // These are what Flux, Helm and Argo CD read.
    let states = ["Ready", "Reconciling", "Stalled"].map(|kind| &condition(&config, kind)["status"]);
    assert_eq!(states, ["True", "False", "False"]);
    assert!(cluster.kubectl(&["get", "namespaceconfigs"]).contains("canary"));

    cluster.delete("ConfigMap", "early/note");
    wait_for_text(&cluster, "early", "v1");
    cluster.annotate("Namespace", "rest", "extra", "+");
    wait_for_text(&cluster, "rest", "v1+");
    cluster.namespace("new", &[("tenant", "true")]);
    wait_for_text(&cluster, "new", "v1");
}

#[test]
fn the_rings_follow_in_order_each_after_its_soak() {
    let (cluster, operator) = fleet(versioned(staged(json!({})), "v1"));
    let mark = cluster.quiet();
    let advances = || operator.metric("nsconfig_rollout_advances_total", &[]).unwrap_or_default();
    let before = advances();

    versioned(staged(json!({"soak": "3s"})), "v2").apply(&cluster);

    let config = wait_for_reason(&cluster, "RolledOut");
    let writes = cluster.object_writes(mark);
    assert_eq!(Vec::from_iter(writes.iter().map(|write| &write.namespace)), FLEET);
    assert!(writes.windows(2).all(|two| two[1].at.duration_since(two[0].at).unwrap().as_secs() >= 3));
    assert_eq!(config["status"]["rollout"]["stable"]["templates"], config["spec"]["templates"]);
    assert_eq!(config["status"]["rollout"]["ring"], Value::Null);
    wait_for_event(&cluster, "default", "RolloutAdvanced", "early");
    cluster.wait_for_event("default", "RolloutCompleted");
    eventually("each advance is counted", || advances() >= before + 3.0);
}

#[test]
fn a_revision_that_the_server_refuses_halts_in_the_canary_until_the_old_one_is_back() {
    let good = versioned(staged(json!({})), "v1").template(quota("compute", "10"));
    let (cluster, operator) = fleet(good.clone());
    let mark = cluster.quiet();

    versioned(staged(json!({})), "v2").template(quota("compute", "-1")).apply(&cluster);

    let config = wait_for_reason(&cluster, "RolloutHalted");
    let ready = condition(&config, "Ready");
    assert_eq!([&ready["status"], &ready["reason"]], ["False", "RolloutHalted"]);
    wait_for_event(&cluster, "default", "RolloutHalted", "canary/compute");
    eventually("the halt is a metric", || operator.metric("nsconfig_rollout_halted", &[]) == Some(1.0));
    assert!(cluster.object_writes(mark).iter().all(|write| write.namespace == "canary"));

    good.apply(&cluster);
    wait_for_reason(&cluster, "RolledOut");
    assert_eq!(texts(&cluster), ["v1"; 3]);
}

#[test]
fn a_halt_ends_when_its_failure_clears_and_an_old_failure_halts_nothing() {
    let failing_if = |label: &str| format!("{{% if '{label}' in labels %}}{{{{ oops }}}}{{% endif %}}");
    let (cluster, _operator) = fleet(versioned(staged(json!({})).template(failing_if("old")), "v1"));
    cluster.label("Namespace", "early", "new", "");
    cluster.label("Namespace", "canary", "old", "");
    // One watch brings both labels, so this shows that the operator has both before the edit.
    wait_for_finding(&cluster, "base", "RenderFailed");

    versioned(staged(json!({})).template(failing_if("old")), "v2")
        .template(failing_if("new"))
        .apply(&cluster);
    assert_eq!(wait_for_reason(&cluster, "RolloutHalted")["status"]["rollout"]["ring"], "early");
    assert_eq!(texts(&cluster), ["v2", "v2", "v1"]);

    cluster.label("Namespace", "early", "new", None);
    wait_for_reason(&cluster, "RolledOut");
    assert_eq!(texts(&cluster), ["v2"; 3]);
}

#[test]
fn a_revision_that_does_not_parse_reaches_no_ring() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));

    versioned(staged(json!({})), "v2").template("{% if %}").apply(&cluster);

    wait_for_reason(&cluster, "RolloutHalted");
    cluster.delete("ConfigMap", "canary/note");
    wait_for_text(&cluster, "canary", "v1");
}

#[test]
fn a_misspelt_label_halts_the_rollout() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));

    versioned(staged(json!({"label": "rnig"})), "v2").apply(&cluster);

    assert_mentions(condition(&wait_for_reason(&cluster, "RolloutHalted"), "RolledOut"), "rnig");
    assert_eq!(texts(&cluster), ["v1"; 3]);
}

#[test]
fn up_to_lets_it_go_ring_by_ring_and_a_second_edit_replaces_the_first() {
    let (cluster, _operator) = fleet_in_mid_rollout();
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);

    versioned(staged(json!({"upTo": "early"})), "v2").apply(&cluster);
    wait_for_reason(&cluster, "UpTo");
    assert_eq!(texts(&cluster), ["v2", "v2", "v1"]);

    versioned(staged(json!({"upTo": "early"})), "v3").apply(&cluster);
    wait_for_reason(&cluster, "UpTo");
    assert_eq!(texts(&cluster), ["v3", "v3", "v1"]);

    let config = versioned(Config::new("base"), "v3").serve(&cluster);
    assert_eq!(texts(&cluster), ["v3"; 3]);
    assert_eq!(config["status"]["rollout"], Value::Null);
}

#[test]
fn a_subject_that_changes_ring_changes_revision() {
    let (cluster, _operator) = fleet_in_mid_rollout();

    cluster.label("Namespace", "rest", "ring", "canary");
    wait_for_text(&cluster, "rest", "v2");
    cluster.label("Namespace", "canary", "ring", "early");
    wait_for_text(&cluster, "canary", "v1");
}

#[test]
fn a_new_selector_takes_objects_away_ring_by_ring() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));

    versioned(up_to_canary(), "v1").selecting("tenant", "other").apply(&cluster);

    wait_for_reason(&cluster, "UpTo");
    assert_eq!(cluster.managed("ConfigMap"), ["early/note", "rest/note"]);
}

#[test]
fn a_renamed_quota_leaves_no_namespace_without_one() {
    let (cluster, _operator) = fleet(staged(json!({})).template(quota("old", "10")));
    let mark = cluster.quiet();

    staged(json!({})).template(quota("new", "10")).apply(&cluster);

    wait_for_reason(&cluster, "RolledOut");
    let in_each = ["create resourcequotas/new", "delete resourcequotas/old"];
    assert_eq!(steps(&cluster, mark), in_each.repeat(3));
}

#[test]
fn deletions_that_max_deletions_holds_stop_the_rollout_until_they_are_approved() {
    let limited = || versioned(staged(json!({})).with("maxDeletions", 1), "v1");
    let (cluster, _operator) = fleet(limited().template(quota("compute", "10")));

    limited().apply(&cluster);

    let hold = cluster.wait_until(CONFIG, "base", |config| config["status"]["hold"].is_object());
    assert_eq!(hold["status"]["rollout"]["ring"], "early");
    cluster.quiet();
    assert_eq!(cluster.managed("ResourceQuota"), ["early/compute", "rest/compute"]);
    cluster.annotate(CONFIG, "base", "nsconfig.io/approve", hold["status"]["hold"]["id"].as_str());
    cluster.wait_gone("ResourceQuota", "early/compute");
}

#[test]
fn a_config_that_is_deleted_in_mid_rollout_takes_the_objects_of_both_revisions() {
    let (cluster, _operator) = fleet(staged(json!({})).template(note("old", "x")));
    up_to_canary().template(quota("new", "10")).apply(&cluster);
    wait_for_reason(&cluster, "UpTo");

    delete_config(&cluster, "base");

    assert_eq!([cluster.managed("ConfigMap"), cluster.managed("ResourceQuota")].concat(), [""; 0]);
}

#[test]
fn an_edit_made_while_the_operator_is_down_starts_at_the_canary_and_a_kill_moves_nothing() {
    let (cluster, mut operator) = fleet(versioned(staged(json!({})), "v1"));
    operator.kill();
    versioned(staged(json!({"soak": "1h"})), "v2").apply(&cluster);

    operator.restart();
    let rollout = wait_for_reason(&cluster, "Soaking")["status"]["rollout"].take();
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);

    let mark = cluster.quiet();
    operator.kill();
    operator.restart();
    assert_no_steps(&cluster, mark);
    assert_eq!(field(&cluster, CONFIG, "base", "/status/rollout"), rollout);
    cluster.delete("ConfigMap", "rest/note");
    wait_for_text(&cluster, "rest", "v1");
}

#[test]
fn a_new_leader_goes_on_where_the_old_one_stopped() {
    let (cluster, mut operator) = fleet_in_mid_rollout();
    operator.terminate();
    let candidate =
        || cluster.launch().args(["--leader-elect", "--leader-election-namespace=default"]).start();
    let (mut leader, standby) = (candidate(), candidate());
    let rollout = field(&cluster, CONFIG, "base", "/status/rollout");
    let mark = cluster.quiet();

    leader.terminate();

    eventually("the standby leads", || standby.metric("nsconfig_leader", &[]) == Some(1.0));
    assert_no_steps(&cluster, mark);
    assert_eq!(field(&cluster, CONFIG, "base", "/status/rollout"), rollout);
}

#[test]
fn a_config_that_gains_rings_along_with_an_edit_keeps_its_earlier_spec_as_stable() {
    let (cluster, _operator) = bare_fleet();
    versioned(Config::new("base"), "v1").serve(&cluster);

    versioned(up_to_canary(), "v2").apply(&cluster);

    wait_for_reason(&cluster, "UpTo");
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);
    cluster.delete("ConfigMap", "rest/note");
    wait_for_text(&cluster, "rest", "v1");
}

#[test]
fn rings_that_are_added_with_an_edit_while_the_operator_is_down_hold_the_later_ones() {
    let (cluster, mut operator) = tenants(&[]);
    versioned(Config::new("base"), "v1").serve(&cluster);
    cluster.quiet();
    for name in FLEET {
        cluster.namespace(name, &[("tenant", "true"), ("ring", name)]);
        wait_for_text(&cluster, name, "v1");
    }
    operator.terminate();
    versioned(up_to_canary(), "v2").apply(&cluster);

    operator.restart();

    wait_for_reason(&cluster, "UpTo");
    cluster.quiet();
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);
    cluster.namespace("new", &[("tenant", "true")]);
    wait_for_text(&cluster, "new", "v2");
}

#[test]
fn pausing_a_canary_that_fails_does_not_promote_the_revision() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));
    let bad = versioned(staged(json!({})), "v2").template(quota("compute", "-1"));
    bad.apply(&cluster);
    wait_for_reason(&cluster, "RolloutHalted");

    bad.pausing("ring", "canary").apply(&cluster);

    assert_eq!(wait_for_reason(&cluster, "Held")["status"]["rollout"]["ring"], "canary");
    cluster.quiet();
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);
}

#[test]
fn a_halt_for_empty_rings_ends_when_a_subject_that_only_the_edit_selects_joins_one() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));
    let edit = versioned(staged(json!({"label": "wave", "upTo": "canary"})), "v2").selecting("new", "true");
    edit.apply(&cluster);
    wait_for_reason(&cluster, "RolloutHalted");

    cluster.namespace("first", &[("new", "true"), ("wave", "canary")]);

    wait_for_text(&cluster, "first", "v2");
}

#[test]
fn an_empty_ring_is_skipped_but_not_past_up_to() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));
    let rings = ["empty", "canary", "early"];

    versioned(staged(json!({"rings": rings, "upTo": "empty"})), "v2").apply(&cluster);
    assert_eq!(wait_for_reason(&cluster, "UpTo")["status"]["rollout"]["ring"], "empty");
    assert_eq!(texts(&cluster), ["v1"; 3]);

    versioned(staged(json!({})), "v1").apply(&cluster);
    wait_for_reason(&cluster, "RolledOut");
    versioned(staged(json!({"rings": rings, "soak": "1h"})), "v2").apply(&cluster);
    assert_eq!(wait_for_reason(&cluster, "Soaking")["status"]["rollout"]["ring"], "canary");
    assert_eq!(texts(&cluster), ["v2", "v1", "v1"]);
}

#[test]
fn an_object_that_both_revisions_claim_stays_stable_until_the_last_ring_and_is_no_conflict() {
    let shared = |config: Config, text: &str| config.template(note("shared\n  namespace: default", text));
    let (cluster, _operator) = fleet(shared(staged(json!({})), "v1"));

    shared(up_to_canary(), "v2").apply(&cluster);
    assert_eq!(wait_for_reason(&cluster, "UpTo")["status"]["failed"], 0);
    assert_eq!(field(&cluster, "ConfigMap", "default/shared", "/data/text"), "v1");

    shared(staged(json!({})), "v2").apply(&cluster);
    wait_for_reason(&cluster, "RolledOut");
    assert_eq!(field(&cluster, "ConfigMap", "default/shared", "/data/text"), "v2");
}

#[test]
fn a_paused_subject_that_shares_an_object_with_the_canary_does_not_stop_the_rollout() {
    let sharing = |version| {
        let config = staged(json!({})).pausing("paused", "yes");
        versioned(config, version).template(note("shared\n  namespace: default", "x"))
    };
    let (cluster, _operator) = fleet(sharing("v1"));
    cluster.label("Namespace", "early", "paused", "yes");
    cluster.quiet();

    sharing("v2").apply(&cluster);

    wait_for_text(&cluster, FLEET[2], "v2");
    assert_eq!(texts(&cluster), ["v2", "v1", "v2"]);
}

#[test]
fn a_revision_too_large_to_store_is_invalid_and_the_stable_one_goes_on_serving() {
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));
    let comment = format!("{{# {} #}}", "x".repeat(200 << 10));

    versioned(staged(json!({})), "v2")
        .template(&comment)
        .template(&comment)
        .template(&comment)
        .apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "base", "InvalidConfig"), "too large to store");
    cluster.delete("ConfigMap", "canary/note");
    wait_for_text(&cluster, "canary", "v1");
}

#[test]
fn going_back_to_the_revision_that_was_stable_before_takes_no_soak() {
    let slow = || staged(json!({"soak": "4h"}));
    let (cluster, mut operator) = fleet(versioned(staged(json!({})), "v1"));
    versioned(staged(json!({})), "v2").apply(&cluster);
    wait_for_reason(&cluster, "RolledOut");
    operator.restart();

    versioned(slow(), "v1").apply(&cluster);

    wait_for_reason(&cluster, "RolledOut");
    assert_eq!(texts(&cluster), ["v1", "v1", "v1"]);
    versioned(slow(), "v3").apply(&cluster);
    wait_for_reason(&cluster, "Soaking");
}

#[test]
fn a_config_that_is_replaced_by_itself_takes_no_soak() {
    let slow = |version| versioned(staged(json!({"soak": "4h"})), version);
    let (cluster, _operator) = fleet(versioned(staged(json!({})), "v1"));
    slow("v1").serve(&cluster);

    for (version, reason) in [("v1", "RolledOut"), ("v2", "Soaking")] {
        delete_config(&cluster, "base");
        slow(version).apply(&cluster);

        wait_for_reason(&cluster, reason);
    }
}
