//! The story of rollouts: a config is edited, well or badly, while namespaces change rings, lose their objects
//! and get exceptions.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Story;
use super::server::{Server, config_key, namespace_key};
use crate::core::Time;
use crate::key::{Kind, ObjectKey, is_terminating, text};

/// The first three stay in the ring of their index, and the others move.
const NAMESPACES: [&str; 5] = ["n0", "n1", "n2", "n3", "n4"];
const RINGS: [&str; 3] = ["canary", "early", "(others)"];
const NOTE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {revision: '{{ params.revision }}', size: '{{ params.size }}'}}";
const SOAK: Time = 30_000;
/// Each has either ended or is far from it by the time that the cluster has come to rest.
const EXCEPTION_TERMS: [Time; 4] = [-1000, 1000, 50_000, 86_400_000];

/// A revision is known by a number. The server refuses an object of each odd one.
pub struct Rings {
    /// The config, as it was last seen.
    config: Value,
    /// When the ring or the revision last changed.
    moved_at: Time,
    /// For each revision, how many rings it has ever been allowed to reach.
    reach: BTreeMap<u32, usize>,
    /// The earliest ring that each namespace has been in since the last rest.
    earliest_rings: BTreeMap<&'static str, usize>,
    /// The revision of each namespace's object, as it was last seen.
    served: BTreeMap<&'static str, u32>,
    edits: u32,
    now: Time,
}

impl Story for Rings {
    fn set_up(server: &mut Server, _: &mut Rng) -> Self {
        let earliest_rings =
            BTreeMap::from_iter(NAMESPACES.into_iter().enumerate().map(|(index, name)| (name, index.min(2))));
        for (namespace, ring) in &earliest_rings {
            move_to(server, namespace, *ring);
        }
        edit(server, 0);
        let mut stable = server.objects[&config_key("c0")]["spec"].clone();
        json_patch::merge(&mut stable, &json!({"rollout": null}));
        let config =
            server.patch(&config_key("c0"), &json!({"status": {"rollout": {"stable": stable}}})).unwrap();
        Self {
            config,
            moved_at: 0,
            reach: [(0, RINGS.len())].into(),
            earliest_rings,
            served: BTreeMap::new(),
            edits: 0,
            now: 0,
        }
    }

    fn change_something(&mut self, server: &mut Server, rng: &mut Rng) {
        match rng.u8(..12) {
            0 | 1 => {
                self.edits += 1;
                edit(server, 2 * self.edits + u32::from(rng.u8(..3) == 0));
            }
            2 => edit(server, stable(&self.config)),
            3 => drop(server.patch(
                &config_key("c0"),
                &json!({"spec": {"rollout": {"upTo": rng.choice([None, None, Some("canary")])}}}),
            )),
            4..7 => {
                let (namespace, ring) = (NAMESPACES[rng.usize(3..5)], rng.usize(..3));
                move_to(server, namespace, ring);
                self.earliest_rings.entry(namespace).and_modify(|earliest| *earliest = ring.min(*earliest));
            }
            7 | 8 => make_an_exception(
                server,
                rng.choice(NAMESPACES).unwrap(),
                self.now + rng.choice(EXCEPTION_TERMS).unwrap(),
            ),
            _ => drop(server.delete(&note_key(rng.choice(NAMESPACES).unwrap()), &Value::Null)),
        }
    }

    fn check_cluster(&mut self, server: &Server, now: Time) {
        self.now = now;
        let Some(config) = server.objects.get(&config_key("c0")) else { return };
        if *config != self.config {
            self.check_progress(config, now);
            self.config = config.clone();
        }
        for (revision, rings) in [(latest(config), reached(config)), (stable(config), RINGS.len())] {
            let reach = self.reach.entry(revision).or_default();
            *reach = rings.max(*reach);
        }
        let served = served(server);
        for (namespace, revision) in
            served.iter().filter(|(namespace, revision)| self.served.get(*namespace) != Some(revision))
        {
            assert!(
                self.earliest_rings[namespace] < self.reach[revision],
                "{namespace} has revision {revision} too early: {config}"
            );
        }
        self.served = served;
    }

    fn check_rest(&mut self, server: &mut Server) {
        let Some(config) = server.objects.get(&config_key("c0")) else { return };
        for namespace in NAMESPACES {
            let label = text(&server.objects[&namespace_key(namespace)], "/metadata/labels/ring");
            let ring = RINGS.iter().position(|ring| *ring == label).unwrap_or(2);
            let expected = if ring < reached(config) { latest(config) } else { stable(config) };
            assert_eq!(self.served[namespace], expected, "{namespace} of {config}");
            let is_excepted = server.objects[&note_key(namespace)]["data"]["size"] == "large";
            assert_eq!(is_excepted, has_exception(config, namespace, self.now), "{namespace} of {config}");
            self.earliest_rings.insert(namespace, ring);
        }
        let is_bad = latest(config) % 2 == 1;
        assert_eq!(config["status"]["conditions"][0]["reason"] == "RolloutHalted", is_bad, "{config}");
        assert!(
            is_bad || latest(config) == stable(config) || config["spec"]["rollout"]["upTo"] == "canary",
            "it is stuck: {config}"
        );
    }
}

impl Rings {
    fn check_progress(&mut self, config: &Value, now: Time) {
        let (before, after) = (reached(&self.config), reached(config));
        let [old, new] = [&self.config, config].map(|config| &config["status"]["rollout"]);
        let has_finished = stable(config) != stable(&self.config);
        if after > before && before > 0 {
            assert!(
                after == before + 1 && now >= self.moved_at + SOAK,
                "a ring or a soak is skipped: {config}"
            );
            assert!(config["spec"]["rollout"]["upTo"].is_null(), "it has passed upTo: {config}");
        }
        if has_finished || (after > before && before > 0) {
            assert!(latest(config).is_multiple_of(2), "a bad revision goes on: {config}");
        }
        assert!(!has_finished || before == RINGS.len(), "it is stable before the last ring: {config}");
        assert!(after >= before || latest(config) == stable(config), "it has gone back: {config}");
        if old["soaking"] == true
            && new["soaking"] == true
            && old["revision"] == new["revision"]
            && !is_terminating(config)
        {
            assert_eq!(old["since"], new["since"], "the soak has started again");
        }
        // An edit is served at once in the rings reached, and its status may be written seconds later.
        if after != before || latest(config) != latest(&self.config) {
            self.moved_at = now;
        }
    }
}

fn move_to(server: &mut Server, namespace: &str, ring: usize) {
    let metadata = json!({"name": namespace, "labels": {"ring": RINGS[ring].trim_matches(['(', ')'])}});
    server.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
}

/// The exception takes the place of any other.
fn make_an_exception(server: &mut Server, namespace: &str, until: Time) {
    let until = Timestamp::from_millisecond(until).unwrap();
    let exception = json!({"subject": namespace, "parameters": {"size": "large"}, "until": until});
    server.patch(&config_key("c0"), &json!({"spec": {"exceptions": [exception]}})).unwrap();
}

fn has_exception(config: &Value, namespace: &str, now: Time) -> bool {
    let exception = &config["spec"]["exceptions"][0];
    exception["subject"] == namespace
        && now < text(exception, "/until").parse::<Timestamp>().unwrap().as_millisecond()
}

fn edit(server: &mut Server, revision: u32) {
    let note = |name: &str| json!({"objectTemplate": NOTE.replace("NAME", name)});
    let templates =
        if revision % 2 == 1 { vec![note("note"), note("note-refused")] } else { vec![note("note")] };
    let spec = json!({
        "templateEngine": "Jinja",
        "rollout": {"label": "ring", "rings": RINGS[..2], "soak": "30s"},
        "parameters": [{"name": "revision", "type": "Integer", "default": revision}, {"name": "size", "default": "small"}],
        "templates": templates,
    });
    server.apply(&json!({"apiVersion": "redhatcop.redhat.io/v1alpha1", "kind": "NamespaceConfig", "metadata": {"name": "c0"}, "spec": spec}));
}

fn number_of(spec: &Value) -> u32 {
    serde_json::from_value(spec["parameters"][0]["default"].clone()).unwrap()
}

fn latest(config: &Value) -> u32 {
    number_of(&config["spec"])
}

fn stable(config: &Value) -> u32 {
    number_of(&config["status"]["rollout"]["stable"])
}

/// How many rings the status says are reached.
fn reached(config: &Value) -> usize {
    RINGS.iter().position(|ring| config["status"]["rollout"]["ring"] == *ring).map_or(0, |ring| ring + 1)
}

fn note_key(namespace: &str) -> ObjectKey {
    ObjectKey::new(Kind::parse("ConfigMap"), namespace, "note")
}

fn served(server: &Server) -> BTreeMap<&'static str, u32> {
    let revision_of = |namespace| {
        Some((namespace, text(server.objects.get(&note_key(namespace))?, "/data/revision").parse().unwrap()))
    };
    NAMESPACES.into_iter().filter_map(revision_of).collect()
}
