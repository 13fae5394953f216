use serde_json::{Value, json};

use super::*;
use crate::api::APPROVE;
use crate::core::fixtures::{
    NOTE, NOW, QUOTA, Scene, config, config_key, in_shop, only_with, outline, pair, stored_configs,
};
use crate::core::problem::Reason;
use crate::drift::Mode;
use crate::key::name;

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
fn a_deletion_counts_towards_the_limit_for_ten_minutes() {
    for (seconds_later, is_held) in [(599, true), (601, false)] {
        let note = in_shop("ConfigMap", "note");
        let mut base = config("base", &[QUOTA, &only_with("size", NOTE)]);
        base["spec"]["maxDeletions"] = 1.into();
        let mut scene = Scene::new(&[base], json!({"tenant": "", "size": "1"}));
        let mut holds = holds_of(&scene);
        scene.create(&quota());
        scene.create(&note);
        scene.relabel_shop(json!({"tenant": ""}));
        scene.come_to_rest(&quota());
        holds.gate(scene.case(&note), scene.plan(&note));
        let permitted = update(&mut holds, &scene).permitted_deletions;
        scene.objects.permit_deletions(&config_key("base"), permitted);

        scene.relabel_shop(json!({}));
        assert_eq!(gated(&mut holds, &scene), "wait");
        let later = Facts { now: NOW + seconds_later * SECOND, ..scene.facts() };
        holds.update(later, &config_key("base"), Some(std::iter::empty()));

        assert_eq!(holds.shown(&config_key("base")).is_some(), is_held, "{seconds_later} s later");
    }
}

#[test]
fn a_hold_on_deletions_ends_when_none_is_due() {
    let mut scene = Scene::new(&[base_with("maxDeletions", json!(0))], json!({"tenant": ""}));
    let mut holds = holds_of(&scene);
    scene.create(&quota());
    scene.relabel_shop(json!({}));
    gated(&mut holds, &scene);
    update(&mut holds, &scene);
    assert!(holds.shown(&config_key("base")).is_some());

    scene.relabel_shop(json!({"tenant": ""}));
    update(&mut holds, &scene);

    assert_eq!(holds.shown(&config_key("base")), None);
}

#[test]
fn the_pause_of_a_patch_leaves_its_objects_owner_unaffected() {
    let note = in_shop("ConfigMap", "note");
    let mut patcher = config("patcher", &[&only_with("patched", &NOTE.replace("size:", "weight:"))]);
    patcher["spec"]["templates"][0]["enforcement"] = "Patch".into();
    patcher["spec"]["pausedSelector"] = json!({});
    let mut scene = Scene::new(&[config("base", &[NOTE]), patcher], json!({"tenant": "", "size": "1"}));
    scene.create(&note);
    scene.relabel_shop(json!({"tenant": "", "size": "1", "patched": ""}));

    let plan = holds_of(&scene).gate(scene.case(&note), scene.plan(&note));

    let Plan::Rest(rest) = plan else { panic!("the patch is not held") };
    assert_eq!(Vec::from_iter(rest.unaffected), [(pair("base", "shop"), Mode::Own)]);
}

fn scene_of_takeover() -> Scene {
    let mut base = config("base", &[QUOTA]);
    base["status"]["hold"] = json!({"reason": "TakeoverHeld", "id": "h1", "since": "2026-01-01T00:00:00Z"});
    Scene::new(&[base], json!({"tenant": ""}))
}

#[test]
fn a_takeover_only_adopts() {
    let scene = scene_of_takeover();

    assert_eq!(gated(&mut holds_of(&scene), &scene), "adopt");
}

#[test]
fn a_takeover_ends_by_itself_only_once_no_step_is_due_and_no_failure_can_hide_one() {
    let mut scene = scene_of_takeover();
    let mut holds = holds_of(&scene);
    let mut lasts = |scene: &Scene, reason| {
        let (subject, problem) = (name("shop"), Problem::failure(reason, "it has failed"));
        holds.update(scene.facts(), &config_key("base"), Some([(&subject, &problem)].into_iter()));
        holds.takeover(&config_key("base")).is_some()
    };
    assert!(lasts(&scene, Reason::Conflict), "the quota is still to be planned");

    scene.create(&quota());

    for reason in [Reason::Held, Reason::CannotList, Reason::WriteFailed, Reason::KindNotServed] {
        assert!(lasts(&scene, reason), "{reason:?}");
    }
    assert!(!lasts(&scene, Reason::Conflict));
}
