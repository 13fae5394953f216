//! `nsconfig report`.

use super::*;
use crate::story::{Config, ask_for_pods, budgeted_quota, wait_for_field, wait_for_pods};

#[test]
fn each_format_has_what_is_asked_granted_and_used_by_team() {
    let cluster = cluster_with(&["shop"]);
    cluster.label("Namespace", "shop", "team", "retail");
    let (_operator, user) = (cluster.operator(), User::admin(&cluster));
    budgeted_quota(10).serve(&cluster);
    ask_for_pods(&cluster, "shop", 12);
    wait_for_pods(&cluster, "shop", 10);
    wait_for_field(&cluster, "ResourceQuota", "shop/compute", "/status/used/pods", "0");

    user.run("report").says(0, &["TEAM", "retail", "shop", "pods", "12", "10", "compute", "10", "0"]);
    let rows = json!([
        {"team": "retail", "namespace": "shop", "config": "quota", "parameter": "pods", "asked": "12", "granted": "10"},
        {"team": "retail", "namespace": "shop", "config": "quota", "quota": "compute", "resource": "pods", "hard": "10", "used": "0"},
    ]);
    assert_eq!(user.run("report -o json").json()["rows"], rows);
    assert_eq!(
        Vec::from_iter(user.run("report -o csv").out.lines()),
        [
            "team,namespace,config,parameter,asked,granted,quota,resource,hard,used",
            "retail,shop,quota,pods,12,10,,,,",
            "retail,shop,quota,,,,compute,pods,10,0",
        ]
    );
}

#[test]
fn an_annotation_stays_one_cell_and_no_formula() {
    let cluster = cluster_with(&["shop"]);
    cluster.annotate("Namespace", "shop", "owner", r#"=HYPERLINK("a","b")"#);
    let parameters = json!([{"name": "owner", "annotation": "owner"}, {"name": "memory", "type": "Quantity", "default": "1Gi"}]);
    Config::new("base").with("parameters", parameters).apply(&cluster);

    let csv = User::admin(&cluster).run("report -o csv").out;

    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!([&rows[0][5], &rows[1][5]], [r#"'=HYPERLINK("a","b")"#, "1073741824"]);
}

#[test]
fn a_report_that_lacks_the_quotas_fails() {
    let cluster = cluster_with(&["shop"]);
    budgeted_quota(10).apply(&cluster);

    User::reader(&cluster, &[]).run("report").says(2, &["resourcequotas"]);
}
