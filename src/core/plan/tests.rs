mod table;

use serde_json::json;

use crate::core::fixtures::{NOTE, QUOTA, Scene, config, in_shop, only_with, outline, stored_configs};
use crate::key::{Kind, ObjectKey};

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}";

#[test]
fn an_object_follows_its_subjects_labels() {
    for (labels, expected) in [
        (json!({"tenant": "", "size": "1", "other": "x"}), "InPlace"),
        (json!({"tenant": "", "size": "2"}), "apply"),
        (json!({"size": "1"}), "delete"),
        // The template fails, and doubt deletes nothing.
        (json!({"tenant": ""}), "InPlace"),
    ] {
        let note = in_shop("ConfigMap", "note");
        let mut scene = Scene::new(&[config("base", &[NOTE])], json!({"tenant": "", "size": "1"}));
        scene.create(&note);

        scene.relabel_shop(labels.clone());

        assert_eq!(outline(&scene.plan(&note)), expected, "{labels}");
    }
}

#[test]
fn an_object_that_holds_data_is_released_and_not_deleted() {
    let claim = in_shop("PersistentVolumeClaim", "data");
    let mut scene = Scene::new(&[config("base", &[CLAIM])], json!({"tenant": ""}));
    scene.create(&claim);

    scene.relabel_shop(json!({}));

    assert_eq!(outline(&scene.plan(&claim)), "release");
}

#[test]
fn a_quota_waits_for_a_successor_of_its_kind_to_be_rendered_and_made() {
    let sized_quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: note}, spec: {hard: {pods: '{{ labels.size }}'}}}";
    for (template, kind, while_failing) in
        [(sized_quota, "ResourceQuota", "AwaitingReplacement"), (NOTE, "ConfigMap", "delete")]
    {
        let (quota, successor) = (in_shop("ResourceQuota", "compute"), in_shop(kind, "note"));
        let configs = [config("small", &[&only_with("small", QUOTA)]), config("large", &[template])];
        let mut scene = Scene::new(&configs, json!({"tenant": "", "small": ""}));
        scene.create(&quota);

        scene.relabel_shop(json!({"tenant": ""}));
        assert_eq!(outline(&scene.plan(&quota)), while_failing);

        scene.relabel_shop(json!({"tenant": "", "size": "9"}));
        assert_eq!(outline(&scene.plan(&quota)), "wait");

        scene.create(&successor);
        assert_eq!(outline(&scene.plan(&quota)), "delete");
    }
}

#[test]
fn the_weaker_of_two_differing_claims_has_a_conflict() {
    let other = NOTE.replace("size:", "weight:");
    for (year_of_a, expected) in [(2019, "b Conflict"), (2020, "b Conflict"), (2021, "a Conflict")] {
        let mut configs = [config("a", &[NOTE]), config("b", &[&other])];
        configs[0]["metadata"]["creationTimestamp"] = format!("{year_of_a}-01-01T00:00:00Z").into();
        configs[1]["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z".into();
        let scene = Scene::new(&configs, json!({"tenant": "", "size": "1"}));

        let (_, problems) = super::plan(&scene.case(&in_shop("ConfigMap", "note")));

        let losers =
            problems.iter().map(|((pair, _), problem)| format!("{} {:?}", pair.config.name, problem.reason));
        assert_eq!(Vec::from_iter(losers), [expected]);
    }
}

#[test]
fn a_config_that_is_deleted_with_orphaning_releases_its_objects() {
    for (finalizers, expected) in [
        (json!(["namespaceconfig-controller"]), "delete"),
        (json!(["namespaceconfig-controller", "orphan"]), "release"),
    ] {
        let quota = in_shop("ResourceQuota", "compute");
        let mut base = config("base", &[QUOTA]);
        let mut scene = Scene::new(&[base.clone()], json!({"tenant": ""}));
        scene.create(&quota);

        base["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        base["metadata"]["finalizers"] = finalizers;
        scene.configs = stored_configs(&[base]);
        scene.relabel_shop(json!({"tenant": ""}));

        assert_eq!(outline(&scene.plan(&quota)), expected);
    }
}

#[test]
fn an_object_in_a_namespace_that_does_not_exist_is_reported_and_not_sent() {
    let template = QUOTA.replace("name: compute", "name: compute, namespace: nowhere");
    let scene = Scene::new(&[config("base", &[&template])], json!({"tenant": ""}));

    let plan = scene.plan(&ObjectKey::new(Kind::parse("ResourceQuota"), "nowhere", "compute"));

    assert_eq!(outline(&plan), "NamespaceMissing");
}

#[test]
fn a_binding_waits_for_its_role() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: team}}";
    let template = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team}}";
    let binding = in_shop("RoleBinding.rbac.authorization.k8s.io", "team");
    let mut scene = Scene::new(&[config("base", &[template, role])], json!({"tenant": ""}));
    assert_eq!(outline(&scene.plan(&binding)), "wait");

    scene.create(&ObjectKey::new(Kind::parse(Kind::CLUSTER_ROLE), "", "team"));

    assert_eq!(outline(&scene.plan(&binding)), "apply");
}
