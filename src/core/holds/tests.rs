use serde_json::{Value, json};

use super::*;
use crate::api::APPROVE;
use crate::core::fixtures::{NOW, QUOTA, Scene, config, config_key, in_shop, outline, stored_configs};

fn quota() -> ObjectKey {
    in_shop("ResourceQuota", "compute")
}

fn base_with(field: &str, value: Value) -> Value {
    let mut base = config("base", &[QUOTA]);
    base["spec"][field] = value;
    base
}

fn holds_of(scene: &Scene) -> Holds {
    let mut holds = Holds::default();
    holds.add_config(NOW, &config_key("base"), scene.configs.get(&config_key("base")).unwrap());
    holds
}

fn gated(holds: &mut Holds, scene: &Scene) -> String {
    outline(&holds.gate(scene.case(&quota()), scene.plan(&quota())))
}

fn update(holds: &mut Holds, scene: &Scene) -> HoldUpdate {
    holds.update(scene.facts(), &config_key("base"), Some(std::iter::empty()))
}

#[test]
fn a_paused_subject_gets_no_step() {
    let base = base_with("pausedSelector", json!({"matchLabels": {"paused": "yes"}}));
    let mut scene = Scene::new(&[base], json!({"tenant": "", "paused": "yes"}));
    let mut holds = holds_of(&scene);
    assert_eq!(gated(&mut holds, &scene), "Held");

    scene.relabel_shop(json!({"tenant": ""}));
    assert_eq!(gated(&mut holds, &scene), "apply");
    scene.create(&quota());

    scene.relabel_shop(json!({"paused": "yes"}));
    assert_eq!(gated(&mut holds, &scene), "Held");
}

#[test]
fn a_deletion_is_counted_before_it_goes_and_one_too_many_is_held_until_approved() {
    let mut base = base_with("maxDeletions", json!(0));
    let mut scene = Scene::new(&[base.clone()], json!({"tenant": ""}));
    let mut holds = holds_of(&scene);
    scene.create(&quota());
    scene.relabel_shop(json!({}));

    assert_eq!(gated(&mut holds, &scene), "wait");
    assert_eq!(update(&mut holds, &scene).permitted_deletions, []);
    assert_eq!(gated(&mut holds, &scene), "Held");

    base["metadata"]["annotations"] = json!({APPROVE: holds.shown(&config_key("base")).unwrap().id});
    base["status"]["kinds"] = json!([]);
    scene.configs = stored_configs(&[base]);
    assert_eq!(update(&mut holds, &scene).permitted_deletions, [quota()]);
    assert_eq!(holds.shown(&config_key("base")), None);
}

#[test]
fn a_takeover_only_adopts() {
    let mut base = config("base", &[QUOTA]);
    base["status"]["hold"] = json!({"reason": "TakeoverHeld", "id": "h1", "since": "2026-01-01T00:00:00Z"});
    let scene = Scene::new(&[base], json!({"tenant": ""}));

    assert_eq!(gated(&mut holds_of(&scene), &scene), "adopt");
}
