//! A start at which settings, Teams or quotas cannot be listed, so that renders have to guess.

use serde_json::json;
use testbed::{Cluster, Fault, Mark, Operator, Proxy};

use crate::budgets::{grants, retail, wait_for_grants};
use crate::story::*;
use crate::teams::{onboard, pay};

const ASKS: &str = "/namespacesettings";
const GRANTS: &str = "/resourcequotas";

/// Starts an operator that is refused this resource, and waits until the config `quota` reports a hold.
fn start_without(cluster: &Cluster, resource: &'static str) -> (Proxy, Operator) {
    let proxy = cluster.proxy();
    proxy.rule(move |request| if request.path.contains(resource) { Fault::Reply(403) } else { Fault::Pass });
    let operator = cluster.launch().via(&proxy).start();
    wait_for_finding(cluster, "quota", "Held");
    (proxy, operator)
}

/// A cluster with no operator, in which `shop` has asked this config for 8 pods and got them.
fn shop_with_8_pods(config: &Config) -> Cluster {
    let (cluster, mut operator) = tenants(&["shop"]);
    config.serve(&cluster);
    ask_for_pods(&cluster, "shop", 8);
    wait_for_pods(&cluster, "shop", 8);
    // The report comes once every object has followed, and not only the quota.
    cluster.settled(SETTINGS, "shop/default");
    cluster.quiet();
    operator.terminate();
    cluster
}

/// A config with a budget, whose other objects depend on the grant too.
fn quota_and_notes() -> Config {
    let if_any = format!("{{% if params.pods > 1 %}}\n{}{{% endif %}}", note("spare", "x"));
    budgeted_quota(10).template(note("size", "of {{ params.pods }}")).template(if_any)
}

/// A cluster with no operator, in which `api` holds 8 of its team's 10 pods, and `web` 2.
fn full_team() -> Cluster {
    let (cluster, mut operator) = retail();
    quota_and_notes().serve(&cluster);
    // Were the quotas not on record, `api` would come first and get all of this.
    ask_for_pods(&cluster, "api", 9);
    wait_for_pods(&cluster, "api", 8);
    cluster.settled(SETTINGS, "api/default");
    cluster.quiet();
    operator.terminate();
    cluster
}

#[track_caller]
fn assert_full_team_is_untouched(cluster: &Cluster, since: Mark) {
    let steps = steps(cluster, since);
    assert!(steps.iter().all(|step| step.contains("namespacesettings")), "{steps:?}");
    assert_eq!(grants(cluster), [8, 2]);
}

#[test]
fn settings_that_cannot_be_listed_at_first_move_no_grant() {
    assert_a_late_list_moves_no_grant(ASKS);
}

#[test]
fn quotas_that_cannot_be_listed_at_first_move_no_grant() {
    assert_a_late_list_moves_no_grant(GRANTS);
}

fn assert_a_late_list_moves_no_grant(resource: &'static str) {
    let cluster = full_team();
    let mark = cluster.quiet();
    let (proxy, _operator) = start_without(&cluster, resource);

    proxy.heal();

    cluster.wait_until(CONFIG, "quota", |config| config["status"]["failures"].is_null());
    assert_full_team_is_untouched(&cluster, mark);
}

#[test]
fn teams_that_cannot_be_listed_at_first_cut_nobody_in_a_team_that_is_past_its_total() {
    let (cluster, mut operator) = tenants(&[]);
    sized_quota(json!({"budget": {"total": 20}})).serve(&cluster);
    onboard(&cluster, &pay(json!({"budget": {"pods": 2}})));
    wait_for_pods(&cluster, "pay-dev", 2);
    cluster.namespace("pay-new", &[("tenant", "true"), ("nsconfig.io/team", "pay")]);
    wait_for_grants(&cluster, &[2, 1]);
    operator.terminate();
    let (proxy, _operator) = start_without(&cluster, "/teams");

    proxy.heal();

    cluster.wait_until(CONFIG, "quota", |config| config["status"]["held"] == 0);
    assert_eq!(grants(&cluster), [2, 1]);
}

#[test]
fn a_typo_in_the_selector_lets_no_guessed_ask_through() {
    assert_a_typo_lets_no_guess_through(ASKS);
}

#[test]
fn a_typo_in_the_selector_lets_no_guessed_grant_through() {
    assert_a_typo_lets_no_guess_through(GRANTS);
}

fn assert_a_typo_lets_no_guess_through(resource: &'static str) {
    let cluster = full_team();
    let mark = cluster.quiet();
    let (proxy, _operator) = start_without(&cluster, resource);

    let typo = json!({"matchExpressions": [{"key": "tenant", "operator": "In"}]});
    quota_and_notes().with("labelSelector", typo).apply(&cluster);
    wait_for_finding(&cluster, "quota", "InvalidSelector");
    cluster.quiet();
    proxy.heal();
    cluster.wait_until(CONFIG, "quota", |config| {
        let status = config["status"].to_string();
        !status.contains("CannotList") && !status.contains("SettingsUnavailable")
    });
    cluster.quiet();
    quota_and_notes().serve(&cluster);

    assert_full_team_is_untouched(&cluster, mark);
}

#[test]
fn a_guess_that_a_failing_template_keeps_in_force_changes_nothing_and_is_reported() {
    let pods = json!({"name": "pods", "type": "Integer", "default": 2, "selfService": true});
    let template = format!("{UNLESS_BAD}{}", quota("compute", "{{ params.pods }}"));
    let config = Config::new("quota").with("parameters", json!([pods])).template(template);
    let cluster = shop_with_8_pods(&config);
    let (proxy, _operator) = start_without(&cluster, ASKS);
    cluster.label("Namespace", "shop", "bad", "");
    wait_for_finding(&cluster, "quota", "RenderFailed");

    proxy.heal();

    cluster
        .wait_until(CONFIG, "quota", |config| !config["status"].to_string().contains("SettingsUnavailable"));
    assert_eq!(grants(&cluster), [8]);
    let held = wait_for_finding(&cluster, "quota", "Held");
    assert_mentions(&held, SETTINGS);
    assert_mentions(&held, "until its config renders without a failure");
}

#[test]
fn a_held_quota_that_is_deleted_is_made_again_with_what_needs_no_settings() {
    let cluster = shop_with_8_pods(&sized_quota(json!({})));
    let (proxy, _operator) = start_without(&cluster, ASKS);

    cluster.delete("ResourceQuota", "shop/compute");

    wait_for_pods(&cluster, "shop", 2);
    proxy.heal();
    wait_for_pods(&cluster, "shop", 8);
}

#[test]
fn an_object_whose_edit_a_guess_holds_is_repaired_to_what_it_last_matched() {
    let noting = |text| sized_quota(json!({})).template(note("note", text));
    let cluster = shop_with_8_pods(&noting("old"));
    let (proxy, _operator) = start_without(&cluster, ASKS);
    noting("new").apply(&cluster);
    cluster.wait_until(CONFIG, "quota", |config| config["status"]["held"] == 2);

    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "the tenant's"}}));

    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "old");
    cluster.delete("ConfigMap", "shop/note");
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "old");
    proxy.heal();
    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "new");
}

#[test]
fn an_object_is_still_repaired_while_a_guess_holds_an_edit_of_only_its_policy() {
    let noting = || sized_quota(json!({})).template(note("note", "x"));
    let cluster = shop_with_8_pods(&noting());
    let (_proxy, _operator) = start_without(&cluster, ASKS);
    noting().option("deletionPolicy", "Retain").apply(&cluster);
    cluster.wait_until(CONFIG, "quota", |config| config["status"]["held"] == 2);

    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "the tenant's"}}));

    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "x");
}

#[test]
fn what_was_changed_in_a_pause_is_set_back_after_it_although_settings_cannot_be_listed() {
    let cluster =
        shop_with_8_pods(&sized_quota(json!({})).template(note("note", "x")).pausing("paused", "yes"));
    let (_proxy, _operator) = start_without(&cluster, ASKS);
    cluster.label("Namespace", "shop", "paused", "yes");
    cluster.quiet();
    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "the tenant's"}}));
    cluster.quiet();

    cluster.label("Namespace", "shop", "paused", None);

    wait_for_field(&cluster, "ConfigMap", "shop/note", "/data/text", "x");
}

#[test]
fn a_fence_is_not_kept_as_found_once_its_template_renders_from_a_guess() {
    let template = format!("{UNLESS_BAD}{}", quota("other", "{{ params.pods }}"));
    let cluster = shop_with_8_pods(&sized_quota(json!({})).template(template));
    cluster.label("Namespace", "shop", "bad", "yes");
    let (_proxy, _operator) = start_without(&cluster, ASKS);
    cluster.quiet();
    cluster.label("Namespace", "shop", "bad", None);
    let mark = cluster.quiet();

    cluster.patch("ResourceQuota", "shop/other", json!({"spec": {"hard": {"pods": "4"}}}));

    assert!(steps(&cluster, mark).iter().all(|step| !step.contains("resourcequotas")));
}

#[test]
fn another_config_edits_and_leaves_an_object_that_a_guess_holds() {
    let labelling = |labels: &str| object("v1", "Namespace", "shop", &format!("  labels: {labels}"));
    let other = |labels: &str| Config::new("other").with("maxDeletions", 5).template(labelling(labels));
    let labels = |cluster: &Cluster| field(cluster, "Namespace", "shop", "/metadata/labels");
    let cluster =
        shop_with_8_pods(&sized_quota(json!({})).template(labelling("{pods: of-{{ params.pods }} }")));
    let (_proxy, _operator) = start_without(&cluster, ASKS);

    other("{tier: gold}").serve(&cluster);
    assert_eq!([&labels(&cluster)["pods"], &labels(&cluster)["tier"]], ["of-8", "gold"]);

    other("{zone: east}").with("maxDeletions", 0).apply(&cluster);
    wait_for_finding(&cluster, "other", "Held");
    wait_for_field(&cluster, "Namespace", "shop", "/metadata/labels/zone", "east");
    assert_eq!([&labels(&cluster)["pods"], &labels(&cluster)["tier"]], ["of-8", "gold"]);

    let hold = field(&cluster, CONFIG, "other", "/status/hold/id");
    cluster.annotate(CONFIG, "other", "nsconfig.io/approve", hold.as_str());
    cluster.ready(CONFIG, "other");
    other("{zone: east}").serve(&cluster);
    delete_config(&cluster, "other");
    assert_eq!(labels(&cluster)["pods"], "of-8");
    assert!(labels(&cluster)["tier"].is_null() && labels(&cluster)["zone"].is_null());
}

#[test]
fn a_held_quota_that_loses_its_label_lets_no_newcomer_take_the_team_past_its_total() {
    let cluster = full_team();
    let (_proxy, _operator) = start_without(&cluster, ASKS);

    cluster.label("ResourceQuota", "api/compute", MANAGED, None);
    cluster.quiet();
    cluster.namespace("zoo", &[("team", "retail")]);
    cluster.annotate("Namespace", "zoo", "pods", "6");
    cluster.label("Namespace", "zoo", "tenant", "true");

    cluster.wait_for("ResourceQuota", "zoo/compute");
    wait_for_grants(&cluster, &[2, 2, 6]);
}

#[test]
fn a_patch_that_has_lost_a_conflict_does_not_win_it_while_the_owner_is_held() {
    let cluster = shop_with_8_pods(&sized_quota(json!({})));
    let (proxy, _operator) = start_without(&cluster, ASKS);
    let patch = format!("{}    secrets: 3\n", quota("compute", "100"));

    Config::new("other").template(patch).option("enforcement", "Patch").apply(&cluster);

    wait_for_field(&cluster, "ResourceQuota", "shop/compute", "/spec/hard/secrets", "3");
    assert_eq!(grants(&cluster), [8]);
    proxy.heal();
    cluster.ready(CONFIG, "quota");
    delete_config(&cluster, "other");
    assert_eq!(field(&cluster, "ResourceQuota", "shop/compute", "/spec/hard"), json!({"pods": "8"}));
}

#[test]
fn a_guessed_patch_keeps_no_object_from_deletion() {
    let patch = object("v1", "ConfigMap", "note", "data: {pods: of-{{ params.pods }} }");
    let cluster = shop_with_8_pods(&sized_quota(json!({})).template(patch).option("enforcement", "Patch"));
    let (_proxy, _operator) = start_without(&cluster, ASKS);
    Config::new("other").template(note("note", "x")).serve(&cluster);

    delete_config(&cluster, "other");

    assert_eq!(cluster.get("ConfigMap", "shop/note"), None);
}

#[test]
fn a_stored_hold_on_the_fields_of_a_patch_outlasts_a_start_without_settings() {
    let labelling = |labels: &str| {
        let namespace = object("v1", "Namespace", "shop", &format!("  labels: {labels}"));
        sized_quota(json!({})).with("maxDeletions", 0).template(namespace)
    };
    let cluster = shop_with_8_pods(&labelling("{tier: gold, zone: east}"));
    let mut operator = cluster.operator();
    labelling("{zone: east}").apply(&cluster);
    let held = cluster.wait_until(CONFIG, "quota", |config| !config["status"]["hold"].is_null());
    operator.terminate();

    let (proxy, _operator) = start_without(&cluster, ASKS);
    wait_for_finding(&cluster, "quota", "SettingsUnavailable");
    cluster.quiet();
    assert_eq!(field(&cluster, CONFIG, "quota", "/status/hold"), held["status"]["hold"]);

    proxy.heal();
    cluster.wait_until(CONFIG, "quota", |config| config["status"]["failures"].is_null());
    cluster.quiet();
    assert_eq!(field(&cluster, CONFIG, "quota", "/status/hold"), held["status"]["hold"]);
    assert_eq!(field(&cluster, "Namespace", "shop", "/metadata/labels/tier"), "gold");
}
