use serde_json::{Value, json};

use super::*;
use crate::core::fixtures::{
    NOTE, NOW, QUOTA, Scene, bodies, catalog, config, config_key, in_shop, job, listed_cluster, namespace,
    pair, render_facts, stored_configs,
};
use crate::core::messages::{Action, Scope, WatchEvent, WatchKey, Write};
use crate::core::plan::Plan;
use crate::core::renders::{Job, Renders};
use crate::drift::Mode;
use crate::refusal::Refusal;

fn note() -> ObjectKey {
    in_shop("ConfigMap", "note")
}

fn labels() -> Value {
    json!({"tenant": "", "size": "1"})
}

/// What a config with this name and these templates renders for `shop`.
fn render(name: &str, templates: &[&str]) -> Render {
    let (cluster, configs) =
        (listed_cluster(&[namespace("shop", labels())]), stored_configs(&[config(name, templates)]));
    let job = job(pair(name, "shop"));
    Renders::default().render(job, render_facts(&cluster, &configs), false)
}

fn replace(objects: &mut Objects, render: &Render, age: Age) -> Vec<Change> {
    objects.replace_claims(
        NOW,
        Replacement { render, age, doubt: None, is_held: false, may_repair: true, repeats: None },
    )
}

fn begin_step(objects: &mut Objects, key: &ObjectKey, action: Action) {
    let endpoint = catalog().endpoint(&key.kind, None).unwrap();
    let step =
        Step { key: key.clone(), config: config_key("base"), endpoint, action, secrets: Default::default() };
    objects.begin_step(&step, crate::drift::digest("aim"));
}

/// The note as the operator writes it for the config `base`.
fn stored_note() -> Value {
    Scene::new(&[config("base", &[NOTE])], labels()).create(&note())
}

#[test]
fn the_oldest_configs_claim_comes_first() {
    let mut objects = Objects::default();

    replace(&mut objects, &render("a", &[NOTE]), Age::new(2000, 0));
    replace(&mut objects, &render("b", &[NOTE]), Age::new(1000, 0));

    let pairs = objects.get(&note()).unwrap().claims.iter().map(|claim| claim.pair.clone());
    assert_eq!(Vec::from_iter(pairs), [pair("b", "shop"), pair("a", "shop")]);
}

#[test]
fn a_claim_that_a_render_lacks_stays_until_planning_finds_it_spent() {
    let mut objects = Objects::default();
    replace(&mut objects, &render("base", &[NOTE]), Age::default());

    let changes = replace(&mut objects, &render("base", &[]), Age::default());
    assert_eq!(changes, [Change::Object(note(), Lane::Subject)]);
    assert!(!objects.get(&note()).unwrap().claims[0].is_wanted());

    let changes = objects.record_verdicts(
        &note(),
        Verdicts { of_claims: vec![None], is_in_place: false, ..Verdicts::default() },
    );
    assert!(changes.contains(&Change::Unclaimed(note())));
    assert!(objects.get(&note()).is_none() && objects.of_pair(&pair("base", "shop")).is_empty());
}

#[test]
fn marks_become_claims_at_the_start_and_are_not_believed_later() {
    let recoveries =
        BTreeMap::from([(pair("base", "shop"), Recovery { age: Age::default(), is_in_doubt: false })]);
    let (mut early, mut late) = (Objects::default(), Objects::default());

    early.observe(&bodies("ConfigMap"), &WatchEvent::Applied(stored_note()), &catalog());
    early.recover_claims(&note().kind, &recoveries);
    late.recover_claims(&note().kind, &recoveries);
    late.observe(&bodies("ConfigMap"), &WatchEvent::Applied(stored_note()), &catalog());

    assert_eq!(early.get(&note()).unwrap().claims[0].mode, Mode::Own);
    assert!(late.get(&note()).unwrap().ours().is_none());
}

#[test]
fn the_first_list_queues_no_object_that_awaits_a_plan_and_later_events_do() {
    let is_queued = |is_listed: bool| {
        let mut objects = Objects::default();
        replace(&mut objects, &render("base", &[NOTE]), Age::default());
        objects.mark_pending(&note(), Lane::Sweep).unwrap();
        if is_listed {
            objects.recover_claims(&note().kind, &BTreeMap::new());
        }
        let changes = objects.observe(&bodies("ConfigMap"), &WatchEvent::Applied(stored_note()), &catalog());
        changes.contains(&Change::Object(note(), Lane::Repair))
    };

    assert_eq!([false, true].map(is_queued), [false, true]);
}

#[test]
fn a_create_that_a_list_overtakes_stays_unconfirmed_until_the_object_is_read() {
    let mut scene = Scene::new(&[config("base", &[NOTE])], labels());
    let object = scene.begin_creation(&note());
    let objects = &mut scene.objects;

    objects.observe(&bodies("ConfigMap"), &WatchEvent::Listing, &catalog());
    objects.end_step(&note(), Outcome::Stored { object: object.clone(), write: Some(Write::creation()) });
    objects.observe(&bodies("ConfigMap"), &WatchEvent::Listed, &catalog());
    assert!(objects.is_unconfirmed(&note()));

    begin_step(objects, &note(), Action::Check);
    objects.end_step(&note(), Outcome::Stored { object, write: None });
    assert!(objects.get(&note()).unwrap().ours().is_some());
}

#[test]
fn a_read_that_was_sent_before_a_new_claim_does_not_confirm_its_fence() {
    let quota = in_shop("ResourceQuota", "compute");
    let mut scene = Scene::new(&[config("base", &[QUOTA])], labels());
    let object = scene.create(&quota);
    let objects = &mut scene.objects;
    begin_step(objects, &quota, Action::Check);

    replace(objects, &render("late", &[QUOTA]), Age::default());
    objects.end_step(&quota, Outcome::Stored { object, write: None });

    assert!(objects.is_unconfirmed(&quota));
}

#[test]
fn someone_elses_object_is_looked_for_again_after_any_list_that_would_show_it() {
    for (scope, is_looked_for) in [(Scope::All, true), (Scope::Metadata, true), (Scope::Managed, false)] {
        let mut objects = Objects::default();
        replace(&mut objects, &render("base", &[NOTE]), Age::default());
        begin_step(&mut objects, &note(), Action::Check);
        objects.end_step(&note(), Outcome::NotOurs);

        objects.observe(&WatchKey { kind: note().kind, scope }, &WatchEvent::Listed, &catalog());

        assert_eq!(objects.get(&note()).unwrap().is_foreign, !is_looked_for, "{scope:?}");
    }
}

#[test]
fn a_patch_that_misses_a_fence_does_not_wait_once_a_new_claim_has_come() {
    let quota = in_shop("ResourceQuota", "compute");
    let mut base = config("base", &[QUOTA]);
    base["spec"]["templates"][0]["enforcement"] = "Patch".into();
    let mut scene = Scene::new(&[base], labels());
    let Plan::Send(patch) = scene.plan(&quota) else { panic!("no patch is planned") };
    let objects = &mut scene.objects;
    let found = Scene::new(&[config("base", &[QUOTA])], labels()).create(&quota);
    objects.observe(&bodies("ResourceQuota"), &WatchEvent::Applied(found), &catalog());
    begin_step(objects, &quota, patch.action);

    replace(objects, &render("late", &[QUOTA]), Age::default());
    let (end, _) = objects.end_step(&quota, Outcome::Gone).unwrap();

    assert!(matches!(end.result, StepResult::Waiting { is_outdated: true, .. }));
}

#[test]
fn a_shared_objects_verdict_is_news_only_to_the_pairs_that_a_change_concerns() {
    let told = |objects: &mut Objects| {
        objects.mark_pending(&note(), Lane::Subject).unwrap();
        let configs = ["a", "b"].into_iter();
        let awaiting =
            Vec::from_iter(configs.filter(|name| objects.awaits_verdict(&pair(name, "shop"), &note())));
        let verdicts =
            Verdicts { of_claims: vec![Some(Verdict::Other); 2], is_in_place: true, ..Verdicts::default() };
        let changes = objects.record_verdicts(&note(), verdicts);
        for name in ["a", "b"] {
            let news = Change::Verdict(pair(name, "shop"));
            let expected = if awaiting.contains(&name) { news } else { Change::Tally(config_key(name)) };
            assert!(changes.contains(&expected), "{changes:?}");
        }
        awaiting
    };
    let mut objects = Objects::default();
    replace(&mut objects, &render("a", &[NOTE]), Age::default());
    replace(&mut objects, &render("b", &[NOTE]), Age::default());
    assert_eq!(told(&mut objects), ["a", "b"]);

    replace(&mut objects, &render("b", &[NOTE]), Age::default());
    assert_eq!(told(&mut objects), ["b"]);

    objects.observe(&bodies("ConfigMap"), &WatchEvent::Applied(stored_note()), &catalog());
    assert_eq!(told(&mut objects), ["a", "b"]);

    begin_step(&mut objects, &note(), Action::Check);
    objects.end_step(&note(), Outcome::Gone);
    assert_eq!(told(&mut objects), ["a", "b"]);
}

#[test]
fn every_sharer_hears_when_an_object_is_no_longer_in_place() {
    let verdicts = |is_in_place| Verdicts {
        of_claims: vec![Some(Verdict::Other); 2],
        is_in_place,
        ..Verdicts::default()
    };
    let mut objects = Objects::default();
    replace(&mut objects, &render("a", &[NOTE]), Age::default());
    replace(&mut objects, &render("b", &[NOTE]), Age::default());
    objects.record_verdicts(&note(), verdicts(true));

    let changes = objects.record_verdicts(&note(), verdicts(false));

    assert_eq!(changes[..2], [Change::Verdict(pair("a", "shop")), Change::Verdict(pair("b", "shop"))]);
}

#[test]
fn every_sharer_awaits_the_read_of_a_fence_that_a_new_claim_has_put_in_question() {
    let quota = in_shop("ResourceQuota", "compute");
    let mut scene = Scene::new(&[config("base", &[QUOTA])], labels());
    scene.create(&quota);
    let objects = &mut scene.objects;
    let verdicts =
        Verdicts { of_claims: vec![Some(Verdict::Counted)], is_in_place: true, ..Verdicts::default() };
    objects.record_verdicts(&quota, verdicts);

    replace(objects, &render("late", &[QUOTA]), Age::default());
    objects.mark_pending(&quota, Lane::Subject).unwrap();

    assert!(objects.awaits_verdict(&pair("base", "shop"), &quota));
}

#[test]
fn an_edited_claim_falls_back_to_its_last_match_until_a_step_may_have_written_other_content() {
    let refused = |unsure| Outcome::Failed { refusal: Refusal::new(500, "down"), unsure, has_deleted: false };
    let marks = Marks::read(&note(), &stored_note());
    for (outcome, has_fallback) in [
        (refused(None), true),
        (refused(marks), false),
        (Outcome::Stored { object: stored_note(), write: None }, false),
    ] {
        let mut scene = Scene::new(&[config("base", &[NOTE])], labels());
        scene.create(&note());
        scene.relabel_shop(json!({"tenant": "", "size": "2"}));
        scene.begin_creation(&note());

        scene.objects.end_step(&note(), outcome);
        scene.relabel_shop(json!({"tenant": "", "size": "3"}));

        assert_eq!(scene.objects.get(&note()).unwrap().claims[0].fallback.is_some(), has_fallback);
    }
}

#[test]
fn the_delay_of_a_patch_goes_with_its_claim() {
    let mut base = config("base", &[NOTE]);
    base["spec"]["templates"][0]["enforcement"] = "Patch".into();
    let (cluster, configs) = (listed_cluster(&[namespace("shop", labels())]), stored_configs(&[base]));
    let job = Job { follows_subject: true, ..job(pair("base", "shop")) };
    let patch = Renders::default().render(job, render_facts(&cluster, &configs), false);
    let mut objects = Objects::new(5000);
    replace(&mut objects, &patch, Age::default());
    replace(&mut objects, &render("other", &[NOTE]), Age::default());
    assert!(!objects.delays.is_empty());

    objects.record_verdicts(
        &note(),
        Verdicts { of_claims: vec![None, Some(Verdict::Stuck)], ..Verdicts::default() },
    );

    assert!(objects.delays.is_empty());
}
