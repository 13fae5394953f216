//! A recreation loses nothing that the new object cannot bring back.

use serde_json::{Value, json};
use testbed::{Cluster, eventually};

use crate::story::*;

fn database(size: &str, policy: &str) -> Config {
    let spec = format!(
        "spec:
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {policy}
  selector:
    matchLabels: {{app: db}}
  template:
    metadata:
      labels: {{app: db}}
    spec:
      containers: [{{name: db, image: db}}]
  volumeClaimTemplates:
    - metadata: {{name: data}}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {{storage: {size}}}"
    );
    Config::new("base").template(object("apps/v1", "StatefulSet", "db", &spec))
}

/// The uids of the claims in `shop` that are not being deleted.
fn claims(cluster: &Cluster) -> Vec<String> {
    let claims = cluster.list_in("PersistentVolumeClaim", "shop");
    claims
        .iter()
        .filter(|claim| claim["metadata"]["deletionTimestamp"].is_null())
        .map(|claim| uid(claim).into())
        .collect()
}

#[test]
fn a_stateful_set_is_recreated_with_its_claims_and_replicas() {
    let (cluster, _operator) = tenants(&["shop"]);
    let _controllers = cluster.workload_controllers();
    database("1Gi", "{whenDeleted: Delete}").serve(&cluster);
    let old = cluster.patch("StatefulSet", "shop/db", json!({"spec": {"replicas": 2}}));
    let wait_until_owned_by = |set: &Value| {
        for claim in ["shop/data-db-0", "shop/data-db-1"] {
            wait_for_field(
                &cluster,
                "PersistentVolumeClaim",
                claim,
                "/metadata/ownerReferences/0/uid",
                uid(set),
            );
        }
    };
    wait_until_owned_by(&old);
    let before = claims(&cluster);

    database("2Gi", "{whenDeleted: Delete}").serve(&cluster);

    let size = "/spec/volumeClaimTemplates/0/spec/resources/requests/storage";
    let new = wait_for_field(&cluster, "StatefulSet", "shop/db", size, "2Gi");
    wait_until_owned_by(&new);
    assert_eq!((claims(&cluster), &new["spec"]["replicas"]), (before, &json!(2)));
}

#[test]
fn a_stateful_set_that_a_crash_would_scale_down_is_not_recreated() {
    let (cluster, _operator) = tenants(&["shop"]);
    database("1Gi", "{whenScaled: Delete}").serve(&cluster);
    let scaled = cluster.patch("StatefulSet", "shop/db", json!({"spec": {"replicas": 3}}));

    database("2Gi", "{whenScaled: Delete}").apply(&cluster);

    assert_mentions(&wait_for_finding(&cluster, "base", "WriteFailed"), "replicas: 3");
    assert_eq!(cluster.get("StatefulSet", "shop/db"), Some(scaled));
}

fn immutable_secret(value: &str) -> Config {
    Config::new("base").template(object(
        "v1",
        "Secret",
        "key",
        &format!("immutable: true\ndata: {{key: {value}}}"),
    ))
}

#[test]
fn a_claim_that_any_other_object_owns_outlives_its_recreation() {
    let (cluster, _operator) = tenants(&["shop"]);
    immutable_secret("YQ==").serve(&cluster);
    let owner = format!(
        "{{apiVersion: v1, kind: Secret, name: key, uid: {}}}",
        uid(&cluster.wait_for("Secret", "shop/key"))
    );
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let claim = put_in_shop(
        &cluster,
        &object("v1", "PersistentVolumeClaim", "data", &format!("  ownerReferences: [{owner}]\n{spec}")),
    );
    cluster.quiet();

    immutable_secret("Yg==").apply(&cluster);

    wait_for_field(&cluster, "Secret", "shop/key", "/data/key", "Yg==");
    cluster.quiet();
    assert_eq!(claims(&cluster), [uid(&claim)]);
}

#[test]
fn a_full_quota_blocks_a_recreation_only_if_it_would_still_be_full() {
    let (cluster, _operator) = tenants(&["shop"]);
    immutable_secret("YQ==").serve(&cluster);
    let limit_secrets = |limit: &str| {
        cluster.apply(&object(
            "v1",
            "ResourceQuota",
            "few",
            &format!("  namespace: shop\nspec:\n  hard: {{secrets: {limit}}}"),
        ));
        eventually("the quota counts", || {
            field(&cluster, "ResourceQuota", "shop/few", "/status")
                == json!({"hard": {"secrets": limit}, "used": {"secrets": "1"}})
        });
    };

    limit_secrets("1");
    immutable_secret("Yg==").apply(&cluster);
    let rotated = wait_for_field(&cluster, "Secret", "shop/key", "/data/key", "Yg==");

    limit_secrets("0");
    immutable_secret("Yw==").apply(&cluster);
    assert_mentions(&wait_for_finding(&cluster, "base", "WriteFailed"), "exceeded quota");
    assert_eq!(cluster.get("Secret", "shop/key"), Some(rotated));
}

#[test]
fn a_job_is_recreated_while_it_alone_fills_its_quota() {
    let (cluster, _operator) = tenants(&["shop"]);
    let job = |image: &str| {
        let spec = format!(
            "spec:\n  template:\n    spec:\n      restartPolicy: Never\n      containers: [{{name: a, image: {image}}}]"
        );
        Config::new("base").template(object("batch/v1", "Job", "setup", &spec))
    };
    job("first").serve(&cluster);
    cluster.apply(&object(
        "v1",
        "ResourceQuota",
        "few",
        "  namespace: shop\nspec:\n  hard: {count/jobs.batch: 1}",
    ));
    cluster
        .wait_until("ResourceQuota", "shop/few", |quota| quota["status"]["used"]["count/jobs.batch"] == "1");

    job("second").apply(&cluster);

    wait_for_field(&cluster, "Job", "shop/setup", "/spec/template/spec/containers/0/image", "second");
}
