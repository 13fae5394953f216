//! Races over a requested namespace, which chance alone brings too seldom. A quarter of the histories end with one.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::people::teams::{LONG_TTL, SHORT_TTL};
use super::people::{NAMESPACES, OVERWRITING_CONFIG, TEAMS};
use super::server::{namespace_key, team_key};
use super::world::World;
use crate::api::{EXPIRES, TEAM_LABEL};
use crate::core::Time;
use crate::key::{Kind, ObjectKey};

/// The first team's only namespace, from which it requests the other two.
const HOME: &str = NAMESPACES[2];
const PREVIEW: &str = NAMESPACES[0];
const OTHER_PREVIEW: &str = NAMESPACES[1];

const PAST_THE_SHORT_TTL: Time = 150_000;
const MOMENT: Time = 5000;
const DAY: Time = 86_400_000;

const RACES: [fn(&mut World); 4] = [
    replace_a_request_unseen,
    list_it_in_another_team,
    move_its_expiry_unseen,
    extend_it_while_requests_cannot_be_listed,
];

pub fn perhaps_run_a_race(world: &mut World) {
    if world.rng().u8(..4) == 0 {
        leave_one_team_with_one_free_place(world);
        world.leave_alone();
        world.rng().choice(RACES).unwrap()(world);
        world.leave_alone();
    }
}

fn leave_one_team_with_one_free_place(world: &World) {
    let server = &mut *world.server();
    for key in TEAMS.map(team_key).into_iter().chain(NAMESPACES.map(namespace_key)) {
        drop(server.delete(&key, &Value::Null));
    }
    let labels = json!({OVERWRITING_CONFIG: "original", "size": "1"});
    server.put(&team_key(TEAMS[0]), json!({"spec": {"labels": labels, "requests": {"max": 1}}}));
    let labels = json!({OVERWRITING_CONFIG: "original", TEAM_LABEL: TEAMS[0]});
    server.put(&namespace_key(HOME), json!({"metadata": {"labels": labels}}));
}

fn request_key(namespace: &str) -> ObjectKey {
    let (_, name) = namespace.split_once('-').unwrap();
    ObjectKey::new(Kind::parse(Kind::REQUEST), HOME, name)
}

/// Says whether the namespace has been made. An exception may have reserved its name.
fn request(world: &mut World, namespace: &str) -> bool {
    let metadata = json!({"creationTimestamp": Timestamp::from_second(world.now() / 1000).unwrap()});
    world.server().put(&request_key(namespace), json!({"metadata": metadata, "spec": {"ttl": SHORT_TTL}}));
    world.run_for(MOMENT);
    world.server().has_namespace(namespace)
}

fn assert_it_outlives_its_first_ttl(world: &mut World) {
    world.run_for(PAST_THE_SHORT_TTL);
    assert!(world.server().has_namespace(PREVIEW), "{PREVIEW} is deleted before its time");
}

/// The watch has yet to show the first namespace, so the team seems to have room for the second.
fn replace_a_request_unseen(world: &mut World) {
    world.server().lagging = Some(Kind::parse(Kind::NAMESPACE));
    request(world, PREVIEW);
    world.server().delete(&request_key(PREVIEW), &Value::Null).unwrap();
    request(world, OTHER_PREVIEW);
    world.server().lagging = None;
}

fn list_it_in_another_team(world: &mut World) {
    if request(world, PREVIEW) {
        let spec = json!({"labels": {OVERWRITING_CONFIG: "original"}, "namespaces": [{"name": PREVIEW}]});
        world.server().put(&team_key(TEAMS[1]), json!({"spec": spec}));
        assert_it_outlives_its_first_ttl(world);
    }
}

/// The operator goes by the old time, and only the preconditions of its deletion save the namespace.
fn move_its_expiry_unseen(world: &mut World) {
    if request(world, PREVIEW) {
        world.server().lagging = Some(Kind::parse(Kind::NAMESPACE));
        let tomorrow = Timestamp::from_second((world.now() + DAY) / 1000).unwrap();
        let patch = json!({"metadata": {"annotations": {EXPIRES: tomorrow}}});
        world.server().patch(&namespace_key(PREVIEW), &patch).unwrap();
        assert_it_outlives_its_first_ttl(world);
        world.server().lagging = None;
    }
}

fn extend_it_while_requests_cannot_be_listed(world: &mut World) {
    if request(world, PREVIEW) {
        world.server().unlistable = Some(Kind::parse(Kind::REQUEST));
        world.restart();
        world.server().patch(&request_key(PREVIEW), &json!({"spec": {"ttl": LONG_TTL}})).unwrap();
        assert_it_outlives_its_first_ttl(world);
    }
}
