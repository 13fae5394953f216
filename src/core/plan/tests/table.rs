//! Every pair of reasons, for an owning claim and for a patch: does the step go?

use std::rc::Rc;

use serde_json::json;

use crate::core::fixtures::{NOTE, NOW, QUOTA, Scene, bodies, catalog, config, in_shop, outline};
use crate::core::messages::WatchEvent;
use crate::core::plan::table::{TABLE, Until};
use crate::core::plan::{Act, Case, May, Reasons, Stance, Why, plan};
use crate::core::renders::Guess;
use crate::key::{Kind, ObjectKey, name};

const ACTS: [Act; 4] = [Act::Create, Act::Repair, Act::Change, Act::Remove];

/// The rows that users are promised. For each act, `y` if the step is sent, `?` if it may only adopt an object that
/// matches, and `-` if it is not sent.
const PROMISED: [(&str, &str); 14] = [
    ("Audit", "----"),
    ("pausedSelector", "----"),
    ("rollout", "?y?-"),
    ("a refusal", "----"),
    ("a list", "yy--"),
    ("a list", "-y--"),
    ("a lost grant", "?y--"),
    ("takeover", "?y?y"),
    ("takeover", "yyy-"),
    ("maxDeletions", "yyy-"),
    ("a delay", "yyy-"),
    ("maxDeletions", "yyy-"),
    ("a failing render", "yyy-"),
    ("a failing render", "-yy-"),
];

fn letter(may: May) -> char {
    match may {
        May::Yes => 'y',
        May::IfItMatches => '?',
        May::No => '-',
    }
}

/// Each row, with each end that it may have.
fn reasons() -> Vec<Why> {
    let ends = |row: usize| match TABLE[row].name {
        "a refusal" => vec![Until::Registered(name("denied"))],
        "a list" => vec![Until::Listed(Guess::Asks), Until::Listed(Guess::Grants)],
        "maxDeletions" => vec![Until::Changed, Until::Counted],
        "a failing render" => vec![Until::Rendered],
        _ => vec![Until::Changed, Until::Time(NOW + 1)],
    };
    (0..TABLE.len()).flat_map(|row| ends(row).into_iter().map(move |until| Why { row, until })).collect()
}

/// A scene in which the one claim on the note needs this act.
fn needing(act: Act, enforcement: &str, note: &ObjectKey) -> Scene {
    let mut base = config("base", &[NOTE]);
    base["spec"]["templates"][0]["enforcement"] = enforcement.into();
    let mut scene = Scene::new(&[base], json!({"tenant": "", "size": "1"}));
    if act == Act::Create {
        return scene;
    }
    let mut stored = scene.create(note);
    json_patch::merge(
        &mut stored,
        &json!({"metadata": {"name": "note", "namespace": "shop", "resourceVersion": "11"}, "data": {"size": "9"}}),
    );
    match act {
        Act::Change => scene.relabel_shop(json!({"tenant": "", "size": "2"})),
        Act::Remove => scene.relabel_shop(json!({})),
        _ => drop(scene.objects.observe(&bodies("ConfigMap"), &WatchEvent::Applied(stored), &catalog())),
    }
    scene
}

fn outcome(scene: &Scene, key: &ObjectKey, reasons: [&Why; 2]) -> char {
    let case = scene.case(key);
    let stance = Stance { claim: &case.record.claims[0], reasons: Reasons(reasons.map(Why::clone).into()) };
    match outline(&plan(&Case { stances: vec![stance], ..case }).0).as_str() {
        "apply" | "release" | "delete" => 'y',
        "adopt" => '?',
        _ => '-',
    }
}

#[test]
fn the_table_has_the_promised_rows_in_their_order() {
    let mut rows = TABLE.iter().map(|row| (row.name, String::from_iter(row.may.map(letter))));
    for (name, letters) in PROMISED {
        assert!(rows.any(|row| row == (name, letters.to_owned())), "{name} {letters}");
    }
}

#[test]
fn two_reasons_allow_what_both_allow_in_either_order() {
    let note = in_shop("ConfigMap", "note");
    for enforcement in ["Declared", "Patch"] {
        for act in ACTS {
            let scene = needing(act, enforcement, &note);
            let allows = |why: &Why| TABLE[why.row].may[act as usize];
            // A patch has no successor to wait for, and a takeover is no reason of a patch that has been dropped.
            let is_possible = |why: &Why| match (enforcement, TABLE[why.row].name, TABLE[why.row].may) {
                ("Patch", "a failing render", [May::No, ..]) => false,
                ("Patch", "takeover", [May::IfItMatches, ..]) => act != Act::Remove,
                _ => true,
            };
            let reasons = Vec::from_iter(reasons().into_iter().filter(is_possible));
            for (first, second) in reasons.iter().flat_map(|a| reasons.iter().map(move |b| (a, b))) {
                let expected = letter(allows(first).min(allows(second)));

                let found = outcome(&scene, &note, [first, second]);

                assert_eq!(found, expected, "{enforcement}: {act:?} with {first:?} and {second:?}");
            }
        }
    }
}

#[test]
fn no_binding_is_made_in_doubt_and_no_quota_from_a_guessed_grant() {
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team}}";
    let (binding_key, quota_key) = (in_shop(Kind::ROLE_BINDING, "team"), in_shop(Kind::QUOTA, "compute"));
    for (template, key, guess, expected) in [
        (binding, &binding_key, None, May::No),
        (QUOTA, &quota_key, None, May::Yes),
        (QUOTA, &quota_key, Some(Guess::Grants), May::No),
        (QUOTA, &quota_key, Some(Guess::Asks), May::Yes),
    ] {
        let failing_without_size = format!("{template} # {{{{ labels.size }}}}");
        let mut scene =
            Scene::new(&[config("base", &[&failing_without_size])], json!({"tenant": "", "size": "1"}));
        scene.relabel_shop(json!({"tenant": ""}));
        let record = scene.objects.get(key).unwrap();
        let mut claim = record.claims[0].clone();
        Rc::make_mut(&mut claim.source.as_mut().unwrap().inputs).guess = guess;

        let stance = Stance::of(scene.facts(), key, record, &claim);

        assert!(stance.has_doubt());
        assert_eq!(stance.may(Act::Create), expected, "{key} with {guess:?}");
    }
}
