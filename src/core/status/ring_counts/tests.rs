use serde_json::json;

use super::*;
use crate::core::fixtures::{Scene, config, config_key, in_shop, pair};

const IN_CANARY: RingState =
    RingState { ring: 0, is_selected: true, is_paused: false, has_held_steps: false, has_regression: false };

fn scene() -> Scene {
    let mut base = config("base", &[]);
    base["spec"]["rollout"] = json!({"label": "ring", "rings": ["canary"]});
    base["spec"]["pausedSelector"] = json!({"matchLabels": {"paused": "yes"}});
    Scene::new(&[base], json!({"tenant": "", "ring": "canary"}))
}

fn states(counts: &RingCounts) -> Vec<RingState> {
    counts.groups().map(|(state, _)| state).collect()
}

#[test]
fn a_subject_moves_between_groups_with_its_labels() {
    let (mut scene, tally) = (scene(), Tally::default());
    let mut counts = RingCounts::take(scene.facts(), &config_key("base"), &tally);

    for (labels, has_moved, state) in [
        (json!({"tenant": "", "ring": "canary", "colour": "red"}), false, Some(IN_CANARY)),
        (json!({"tenant": ""}), true, Some(RingState { ring: 1, ..IN_CANARY })),
        (
            json!({"tenant": "", "ring": "canary", "paused": "yes"}),
            true,
            Some(RingState { is_paused: true, ..IN_CANARY }),
        ),
        (json!({"ring": "canary"}), true, None),
    ] {
        scene.relabel_shop(labels);

        assert_eq!(counts.update(scene.facts(), &pair("base", "shop"), &tally), has_moved);
        assert_eq!(states(&counts), Vec::from_iter(state));
    }
}

#[test]
fn a_subject_that_is_gone_counts_in_the_last_ring_while_it_has_a_problem() {
    let (scene, mut tally) = (scene(), Tally::default());
    let gone = pair("base", "bank");
    let place = (gone.subject.clone(), Some(in_shop("ConfigMap", "of-bank")));
    tally.set(&place, true, vec![Problem::warning(Reason::Held, "wait")]);

    let mut counts = RingCounts::take(scene.facts(), &config_key("base"), &tally);
    let held = RingState { ring: 1, is_selected: false, has_held_steps: true, ..IN_CANARY };
    assert_eq!(states(&counts), [IN_CANARY, held]);

    tally.set(&place, true, Vec::new());
    counts.update(scene.facts(), &gone, &tally);
    assert_eq!(states(&counts), [IN_CANARY]);
}
