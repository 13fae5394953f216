//! etcd is restored from a backup while the operator runs.

use testbed::Backup;

use super::*;

fn notes(text: &str) -> Config {
    Config::new("base").template(note("note", text))
}

/// Takes a backup, and then makes changes that the restore will undo.
fn back_up_and_go_on(cluster: &Cluster) -> Backup {
    notes("old").serve(cluster);
    cluster.quiet();
    let backup = cluster.back_up();
    cluster.namespace("late", &[("tenant", "true")]);
    notes("new").serve(cluster);
    Config::new("late").template(quota("late", "1")).serve(cluster);
    backup
}

fn raise_resource_version(cluster: &Cluster, by: usize) {
    for count in 0..by {
        cluster.annotate("Namespace", "shop", "count", count.to_string().as_str());
    }
}

#[track_caller]
fn check_the_backup_is_served(cluster: &Cluster) {
    cluster.namespace("fresh", &[("tenant", "true")]);
    cluster.patch("ConfigMap", "shop/note", json!({"data": {"text": "theirs"}}));

    wait_for_field(cluster, "ConfigMap", "shop/note", "/data/text", "old");
    wait_for_field(cluster, "ConfigMap", "fresh/note", "/data/text", "old");
    wait_for_field(cluster, CONFIG, "base", "/status/objects", 2);
    cluster.quiet();
    assert_eq!(cluster.managed("ResourceQuota"), [""; 0]);
}

#[test]
fn a_restore_is_noticed_although_the_operator_saw_no_outage() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let backup = back_up_and_go_on(&cluster);
    raise_resource_version(&cluster, 300);
    cluster.quiet();

    operator.freeze();
    cluster.restore(&backup);
    operator.thaw();

    check_the_backup_is_served(&cluster);
    assert!(operator.log().contains("restore of etcd"));
}

#[test]
fn a_restore_is_noticed_although_the_server_has_passed_the_operators_version() {
    let cluster = Cluster::lease();
    cluster.namespace("shop", &[("tenant", "true")]);
    let proxy = cluster.proxy();
    let _operator = cluster.launch().via(&proxy).start();
    let backup = back_up_and_go_on(&cluster);

    proxy.set_down(true);
    cluster.restore(&backup);
    raise_resource_version(&cluster, 300);
    proxy.heal();

    check_the_backup_is_served(&cluster);
}
