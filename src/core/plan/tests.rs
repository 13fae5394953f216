use serde_json::json;

use crate::core::fixtures::{NOTE, QUOTA, Scene, config, in_shop, outline};

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}";

/// The template, for namespaces with the label.
fn only_with(label: &str, template: &str) -> String {
    format!("{{% if '{label}' in labels %}}{template}{{% endif %}}")
}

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
fn a_quota_waits_for_its_successor_to_be_rendered_and_made() {
    let (quota, successor) = (in_shop("ResourceQuota", "compute"), in_shop("ConfigMap", "note"));
    let configs =
        [config("small", &[&only_with("small", QUOTA)]), config("large", &[&only_with("large", NOTE)])];
    let mut scene = Scene::new(&configs, json!({"tenant": "", "small": ""}));
    scene.create(&quota);

    scene.relabel_shop(json!({"tenant": "", "large": ""}));
    assert_eq!(outline(&scene.plan(&quota)), "AwaitingReplacement");

    scene.relabel_shop(json!({"tenant": "", "large": "", "size": "9"}));
    assert_eq!(outline(&scene.plan(&quota)), "wait");

    scene.create(&successor);
    assert_eq!(outline(&scene.plan(&quota)), "delete");
}

#[test]
fn the_weaker_of_two_differing_claims_has_a_conflict() {
    let other = NOTE.replace("size:", "weight:");
    let scene =
        Scene::new(&[config("a", &[NOTE]), config("b", &[&other])], json!({"tenant": "", "size": "1"}));

    let (_, problems) = super::plan(scene.case(&in_shop("ConfigMap", "note")));

    let losers =
        problems.iter().map(|((pair, _), problem)| format!("{} {:?}", pair.config.name, problem.reason));
    assert_eq!(Vec::from_iter(losers), ["b Conflict"]);
}
