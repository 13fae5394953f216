//! Each common kind, taken through edits with its controllers running, ends as a new object would be.

use serde_json::{Value, json};
use testbed::{Cluster, documents, project_file};

use crate::story::*;

/// The cases, with a field absent, set, changed and dropped again.
const STAGES: [Option<usize>; 4] = [None, Some(0), Some(1), None];

/// The case's object, with one of its `edits` merged in.
fn body(case: &Value, name: &str, stage: Option<usize>) -> Value {
    let mut body = case["object"].clone();
    if let Some(stage) = stage {
        json_patch::merge(&mut body, &case["edits"][stage]);
    }
    body["metadata"]["name"] = name.into();
    body["metadata"]["namespace"] = "shop".into();
    body
}

/// What is left when the object's identity, and all that is allocated to it, is taken away.
fn content(object: &Value) -> Value {
    let text = object
        .to_string()
        .replace(uid(object), "UID")
        .replace(object["metadata"]["name"].as_str().unwrap(), "NAME");
    let mut object: Value = serde_json::from_str(&text).unwrap();
    let spec = &mut object["spec"];
    if spec["clusterIP"].as_str().is_some_and(|address| address != "None") {
        json_patch::merge(spec, &json!({"clusterIP": "allocated", "clusterIPs": "allocated"}));
    }
    for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
        port["nodePort"] = port["nodePort"].is_number().into();
    }
    let team = object["metadata"]["labels"]["team"].take();
    json_patch::merge(&mut object, &json!({"metadata": null, "status": null, "team": team}));
    object
}

/// What the server makes of the body as a new object.
fn fresh(cluster: &Cluster, body: &Value) -> Value {
    let path = cluster.path(&type_of(body), "shop/") + "?dryRun=All";
    cluster.request("POST", &path, body).unwrap()
}

fn type_of(body: &Value) -> String {
    format!("{}/{}", body["apiVersion"].as_str().unwrap(), body["kind"].as_str().unwrap())
}

#[test]
fn every_kind_ends_as_a_fresh_object_would_be() {
    let (cluster, mut operator) = tenants(&["shop"]);
    let _controllers = cluster.workload_controllers();
    let cases = documents(&project_file("tests/data/kinds.yaml"));
    let mut uids = vec![None; cases.len()];

    for stage in STAGES {
        let bodies =
            cases.iter().enumerate().map(|(index, case)| body(case, &format!("case-{index}"), stage));
        let config = bodies.fold(Config::new("base"), |config, body| config.template(format!("{body:#}")));
        let status = config.serve(&cluster)["status"].take();
        assert_eq!(
            (&status["failures"], &status["objects"]),
            (&Value::Null, &json!(cases.len())),
            "stage {stage:?}"
        );

        for (index, case) in cases.iter().enumerate() {
            let stored = cluster.wait_for(&type_of(&case["object"]), &format!("shop/case-{index}"));
            assert_eq!(
                content(&stored),
                content(&fresh(&cluster, &body(case, "fresh", stage))),
                "stage {stage:?} of {case}"
            );
            if let Some(earlier) = uids[index].replace(uid(&stored).to_owned()) {
                assert_eq!(earlier != uid(&stored), case["recreated"] == true, "stage {stage:?} of {case}");
            }
        }
        let mark = cluster.quiet();
        operator.restart();
        assert_no_steps(&cluster, mark);
    }
}
