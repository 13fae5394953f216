//! What `diff`, `explain` and `report` say of Teams and requests.

use testbed::project_file;

use super::*;
use crate::story::{quota, sized_quota};
use crate::teams::{onboard, pay, request};

fn served_cluster() -> (Cluster, testbed::Operator) {
    let cluster = Cluster::lease();
    let operator = cluster.operator();
    cluster.apply(&project_file("config/samples/team-access.yaml"));
    sized_quota(json!({"budget": {"total": 4}})).serve(&cluster);
    (cluster, operator)
}

/// A Team is Ready once it has its namespaces, which may be before the configs have filled them.
fn onboard_and_fill(cluster: &Cluster) {
    onboard(cluster, &pay(json!({})));
    User::admin(cluster).run("wait namespace pay-dev").says(0, &[]);
}

#[test]
fn diff_follows_a_new_team_and_its_request_to_the_objects_of_their_namespaces() {
    let (cluster, _operator) = served_cluster();
    let files = json!([pay(json!({})), request("pay-dev/pr", json!({})), request("pay-dev/dev", json!({}))]);

    let run = User::admin(&cluster).diff(&files, "");

    run.says(1, &["grants ClusterRole admin to User ann", "Team pay", "create Namespace pay-"]);
    run.says(1, &["create ResourceQuota compute for 2 namespaces", "pay-dev, pay-pr", "NameTaken"]);
    assert_eq!(cluster.get("Namespace", "pay-dev"), None);
}

#[test]
fn diff_shows_what_an_edit_of_a_team_or_a_request_takes_away() {
    let (cluster, _operator) = served_cluster();
    onboard_and_fill(&cluster);
    cluster.apply_value(&request("pay-dev/pr", json!({})));
    cluster.ready("NamespaceRequest", "pay-dev/pr");
    let admin = User::admin(&cluster);

    admin.diff(&pay(json!({})), "").says(0, &["No changes."]);
    admin
        .diff(&pay(json!({"labels": {"tenant": null}})), "")
        .says(1, &["ResourceQuota compute is deleted", "Team pay", "- ", "tenant"]);
    admin
        .diff(&pay(json!({"members": []})), "")
        .says(1, &["RoleBinding team-admin is deleted (2 namespaces)"]);
    admin.diff(&request("pay-dev/pr", json!({"ttl": "0s"})), "").says(1, &["Namespace pay-pr is deleted"]);
}

#[test]
fn diff_with_prune_shows_the_end_of_a_team_that_the_files_lack() {
    let (cluster, _operator) = served_cluster();
    onboard_and_fill(&cluster);
    let (admin, mut files) = (User::admin(&cluster), cluster.list(CONFIG, ""));

    admin
        .diff(&json!(files), "--prune")
        .says(1, &["RoleBinding team-admin is deleted", "Team pay is deleted"]);

    files.push(pay(json!({})));
    admin.diff(&json!(files), "--prune").says(0, &["No changes."]);
}

#[test]
fn diff_shows_a_hold_that_no_approval_or_ring_would_end() {
    let (cluster, _operator) = served_cluster();
    onboard_and_fill(&cluster);
    cluster.apply_value(&pay(json!({"budget": {"pods": "lots"}})));
    cluster.quiet();
    let mut edit = cluster.get(CONFIG, "quota").unwrap();
    edit["spec"]["templates"][0]["objectTemplate"] = quota("compute", "{{ params.pods - 1 }}").into();

    let run = User::admin(&cluster).diff(&edit, "");

    run.says(1, &["ResourceQuota compute", "Held", "its Team could not be read", "No object changes yet."]);
}

#[test]
fn a_member_has_its_team_explained() {
    let (cluster, _operator) = served_cluster();
    cluster.namespace("shop", &[]);
    let member = User::tenant(&cluster, "view");
    let members = json!([{"kind": "ServiceAccount", "namespace": "default", "name": "view", "role": "edit"}]);
    onboard(&cluster, &pay(json!({"members": members, "budget": {"pods": 3}})));
    cluster.apply_value(&request("pay-dev/pr", json!({})));
    cluster.wait_until("Team", "pay", |team| team["status"]["budget"][0]["asked"] == "4");
    cluster.quiet();

    let run = member.run("explain team pay");

    run.says(
        0,
        &["default/view", "edit", "pay-dev", "pay-pr", "expires at", "2 namespaces", "3 of 3 granted"],
    );
    assert_eq!(member.run("explain team pay -o json").json()["namespaceCount"], 2);
    member.run("explain team other").says(2, &["you lack the right to get teams"]);
    let admin = User::admin(&cluster);
    admin.run("explain namespace pay-pr").says(0, &["pods", "1", "RoleBinding team-edit"]);
    admin.run("report -o csv").says(0, &["pay,pay-dev,quota,pods,2,2", "pay,pay-pr,quota,pods,2,1"]);
}
