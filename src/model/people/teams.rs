//! What people do with Teams and with requests for namespaces. Those are the namespaces that configs select.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::admins::TOTALS;
use super::{NAMESPACES, OVERWRITING_CONFIG, TEAMS, Turn};
use crate::api::REQUEST;
use crate::key::{Kind, ObjectKey};
use crate::model::configs::PARAMETERS;
use crate::model::server::{namespace_key, team_key};

/// A short life has ended by the time that the cluster has come to rest, and a long one is far from its end.
pub const SHORT_TTL: &str = "2m";
pub const LONG_TTL: &str = "9w";

/// Writes all of a Team's spec anew.
pub fn edit(turn: &mut Turn) {
    let key = team_key(turn.choose(&[TEAMS[0], TEAMS[0], TEAMS[1]]));
    let listed = Vec::from_iter(NAMESPACES.into_iter().filter(|_| turn.one_in(6)));
    let labels = json!({
        OVERWRITING_CONFIG: "original",
        "size": turn.choose(&[Some("0"), Some("1"), None]),
        "extra": turn.choose(&[Some("team"), None]),
    });
    let requests = json!({
        "max": turn.choose(&[1, 1, 2]),
        "ttl": turn.choose(&[Some(SHORT_TTL), Some(LONG_TTL), Some(LONG_TTL), None]),
        "labels": {"extra": "requested"},
    });
    let total = (!turn.one_in(2)).then(|| turn.choose(&TOTALS));
    let spec = json!({
        "labels": labels,
        "namespaces": Vec::from_iter(listed.iter().map(|name| json!({"name": name}))),
        "budget": {PARAMETERS[0]: total},
        "requests": (!turn.one_in(8)).then_some(requests),
    });
    turn.server.put(&key, json!({"spec": spec}));
}

pub fn delete(turn: &mut Turn) {
    let key = team_key(turn.choose(&[TEAMS[0], TEAMS[0], TEAMS[1]]));
    drop(turn.server.delete(&key, &Value::Null));
}

/// Asks for another of the namespaces, which is often deleted first so that its name is free.
pub fn request(turn: &mut Turn) {
    let wanted = turn.choose(&NAMESPACES);
    let key = ObjectKey::new(Kind::parse(Kind::REQUEST), turn.namespace, &wanted[2..]);
    if wanted == turn.namespace || !turn.server.has_namespace(turn.namespace) {
        return;
    }
    let is_handmade = |namespace: &Value| namespace["metadata"]["annotations"][REQUEST].is_null();
    if turn.server.objects.get(&namespace_key(wanted)).is_some_and(is_handmade) && !turn.one_in(4) {
        turn.server.delete(&namespace_key(wanted), &Value::Null).unwrap();
    }
    drop(turn.server.delete(&key, &Value::Null));
    let metadata = json!({"creationTimestamp": Timestamp::from_second(turn.now / 1000).unwrap()});
    let ttl = turn.choose(&[Some(SHORT_TTL), Some(LONG_TTL), None]);
    turn.server.put(&key, json!({"metadata": metadata, "spec": {"ttl": ttl}}));
}

pub fn edit_or_delete_a_request(turn: &mut Turn) {
    let requests = Vec::from_iter(turn.server.of_kind(Kind::REQUEST).map(|(key, _)| key.clone()));
    let Some(key) = turn.rng().choice(requests) else { return };
    match turn.choose(&[Some("0s"), Some(SHORT_TTL), Some(LONG_TTL), None]) {
        Some(ttl) => drop(turn.server.patch(&key, &json!({"spec": {"ttl": ttl}}))),
        None => drop(turn.server.delete(&key, &Value::Null)),
    }
}
