use serde_json::json;

use super::*;
use crate::core::fixtures::{NOW, Scene, config, config_key, in_shop, pair};
use crate::key::name;

fn scene() -> Scene {
    Scene::new(&[config("base", &[])], json!({"tenant": ""}))
}

fn status(statuses: &mut Statuses, scene: &Scene, is_settled: bool) -> Status {
    let outlook = Outlook { hold: None, is_settled, sweeps: 0 };
    statuses.wanted_status(scene.facts(), &config_key("base"), outlook).unwrap().status
}

fn set_problems(statuses: &mut Statuses, scene: &Scene, object: &str, problems: &[Problem]) {
    let key = in_shop("ConfigMap", object);
    statuses.set_problems(scene.facts(), &pair("base", "shop"), Some(&key), problems.to_vec());
}

#[test]
fn a_subject_counts_as_failed_until_its_last_failure_has_gone() {
    let (mut statuses, scene) = (Statuses::default(), scene());
    for object in ["a", "b"] {
        set_problems(&mut statuses, &scene, object, &[Problem::failure(Reason::WriteFailed, "no")]);
    }

    for (object, failed) in [("a", 1), ("b", 0)] {
        set_problems(&mut statuses, &scene, object, &[]);
        assert_eq!(status(&mut statuses, &scene, true).failed, Some(failed));
    }
}

#[test]
fn readiness_follows_the_sweep_and_the_configs_own_failures() {
    for (is_settled, reason, ready) in [
        (false, Reason::WriteFailed, "Unknown"),
        (true, Reason::WriteFailed, "False"),
        (true, Reason::Contested, "True"),
    ] {
        let (mut statuses, scene) = (Statuses::default(), scene());

        set_problems(&mut statuses, &scene, "a", &[Problem::failure(reason, "no")]);

        assert_eq!(status(&mut statuses, &scene, is_settled).ready(), Some(ready), "{reason:?}");
    }
}

#[test]
fn a_problem_is_announced_once_to_the_config_and_once_to_the_tenant() {
    let (mut statuses, scene) = (Statuses::default(), scene());

    for _ in 0..2 {
        set_problems(&mut statuses, &scene, "a", &[Problem::warning(Reason::Held, "wait")]);
    }

    let events = std::iter::from_fn(|| statuses.next_event(NOW));
    assert_eq!(
        Vec::from_iter(events.map(|event| event["metadata"]["namespace"].clone())),
        ["default", "shop"]
    );
}

#[test]
fn a_failing_subject_counts_as_selected_for_as_long_as_it_is() {
    let mut tally = Tally::default();
    let (render, object) = ((name("shop"), None), (name("shop"), Some(in_shop("ConfigMap", "a"))));
    let failure = Problem::failure(Reason::WriteFailed, "no");
    for (place, is_selected, problems, counts) in [
        (&object, true, vec![failure], (1, 0)),
        (&render, false, vec![], (0, 1)),
        (&render, true, vec![], (1, 0)),
        (&render, false, vec![], (0, 1)),
        (&object, false, vec![], (0, 0)),
    ] {
        tally.set(place, is_selected, problems);

        for failing in [tally.failing(), tally.failing_by_config()] {
            assert_eq!((failing.selected_count(), failing.unselected_count()), counts);
        }
    }
}
