//! A mistake in a spec lifts no guard and no limit.

use super::*;

const OUT_OF_RANGE: u64 = 99_999_999_999;

fn with_empty_total(config: Config) -> Config {
    let budget = json!({"groupBy": "team", "total": null});
    config.with("parameters", json!([{"name": "pods", "type": "Integer", "default": 1, "budget": budget}]))
}

/// The spec of each policy and binding, and since when the config guards pods.
fn guards_in_force(cluster: &Cluster) -> Vec<Value> {
    cluster.quiet();
    let objects = [POLICY, BINDING].into_iter().flat_map(|kind| cluster.list(kind, "nsconfig.io/guard"));
    let specs = objects.map(|object| object["spec"].clone());
    specs.chain([field(cluster, CONFIG, "fences", "/status/podGuard")]).collect()
}

#[test]
fn the_guards_stay_while_the_spec_cannot_be_read_and_after_a_restart() {
    let (cluster, mut operator, ann) = guarded_shop(&fences(&ALL));
    let before = guards_in_force(&cluster);
    assert_eq!(before.len(), 7);

    for mistaken in [fences(&ALL).with("maxDeletions", OUT_OF_RANGE), with_empty_total(fences(&[]))] {
        mistaken.apply(&cluster);
        wait_for_finding(&cluster, "fences", "InvalidConfig");
        assert_eq!(guards_in_force(&cluster), before);
        operator.restart();
        assert_eq!(guards_in_force(&cluster), before);
    }

    fences(&[]).serve(&cluster);
    wait_until_objects_are_guarded(&ann, false);
}

#[test]
fn other_configs_go_on_beside_one_that_cannot_be_read() {
    let (cluster, mut operator, _) = guarded_shop(&fences(&ALL));
    let notes = Config::new("all-notes").selecting("noted", "true").template(note("note", "x"));
    notes.clone().with("guards", ["Objects", "Inputs"]).serve(&cluster);
    operator.terminate();
    fences(&ALL).with("maxDeletions", OUT_OF_RANGE).apply(&cluster);
    operator.restart();

    notes.serve(&cluster);

    for policy in ["nsconfig-guard-inputs", "nsconfig-guard-objects"] {
        let policy = cluster.wait_until(POLICY, policy, |it| !it["spec"].to_string().contains("all-notes"));
        assert!(policy["spec"].to_string().contains("NamespaceConfig fences"), "{policy}");
    }
}

#[test]
fn max_deletions_and_the_guards_hold_when_such_a_config_is_deleted() {
    let rollout = json!({"label": "ring", "rings": ["canary"]});
    let config = fences(&ALL).with("maxDeletions", 0).with("rollout", rollout);
    let (cluster, mut operator, _) = guarded_shop(&fences(&ALL));
    config.serve(&cluster);
    let before = guards_in_force(&cluster);
    with_empty_total(config).apply(&cluster);
    wait_for_finding(&cluster, "fences", "InvalidConfig");
    let mark = cluster.quiet();

    cluster.delete(CONFIG, "fences");

    let held = wait_for_field(&cluster, CONFIG, "fences", "/status/hold/reason", "DeletionsHeld");
    operator.restart();
    assert_no_steps(&cluster, mark);
    assert_eq!(guards_in_force(&cluster), before);

    cluster.annotate(CONFIG, "fences", "nsconfig.io/approve", held["status"]["hold"]["id"].as_str());
    cluster.wait_gone(CONFIG, "fences");
    assert_eq!(cluster.get("NetworkPolicy", "shop/deny"), None);
    assert_eq!(policies(&cluster, POLICY), [""; 0]);
}

#[test]
fn a_config_that_was_never_read_deletes_nothing_when_it_goes() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let config = fences(&[]).with("maxDeletions", 0);
    config.serve(&cluster);
    operator.terminate();

    with_empty_total(config).apply(&cluster);
    cluster.delete(CONFIG, "fences");
    operator.restart();

    cluster.wait_gone(CONFIG, "fences");
    assert_retained(&cluster, "NetworkPolicy", "shop/deny");
}
