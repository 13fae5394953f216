//! What must hold once the cluster has been left alone: it has exactly the claimed objects, but for those that
//! a failure or a hold keeps as they are.

use serde_json::Value;

use super::people::{OVERWRITING_CONFIG, switch_key};
use super::server::{Server, config_key, is_refused};
use super::templates::{NAMELESS_CONFIG, Template, content};
use super::wishes::{Pair, Wishes, owner_of};
use crate::drift::is_managed;
use crate::key::{ConfigKind, Kind, ObjectKey, is_terminating, text};

pub fn check(server: &Server) {
    let wishes = Wishes::of(&server.objects);
    for wish in wishes.objects.iter().filter(|wish| wish.template != Template::Label) {
        check_wanted(server, &wishes, &wish.key);
    }
    for (key, object) in &server.objects {
        if ConfigKind::of(&key.kind).is_some() {
            check_config(&wishes, object);
        } else if key.kind.as_str() == Kind::NAMESPACE {
            check_labels(server, &wishes, object);
        } else if wishes.for_object(key).next().is_none() && *key != switch_key() {
            check_unwanted(server, &wishes, key, object);
        }
    }
}

fn is_frozen(wishes: &Wishes, pair: &Pair) -> bool {
    wishes.is_paused(pair) || wishes.is_in_doubt(pair)
}

fn check_wanted(server: &Server, wishes: &Wishes, key: &ObjectKey) {
    let stored = server.objects.get(key);
    let Some(winner) = wishes.for_object(key).next() else { return };
    let other_owner = stored.and_then(owner_of).filter(|owner| *owner != winner.pair);
    let is_left_alone =
        winner.template == Template::Guest && stored.is_some_and(|it| !server.has_operator_made(it));
    if is_refused(key)
        || wishes.may_be_held_by_paused_doubt(winner)
        || is_left_alone
        || wishes.is_paused(&winner.pair)
        || other_owner.is_some_and(|owner| is_frozen(wishes, &owner))
    {
        return;
    }
    let Some(stored) = stored else { panic!("{key} is missing") };
    assert!(is_managed(stored), "{key} lacks our label");
    assert_eq!(*content(stored), winner.content, "{key}");
}

fn check_unwanted(server: &Server, wishes: &Wishes, key: &ObjectKey, object: &Value) {
    let Some(owner) = owner_of(object).filter(|_| is_managed(object)) else { return };
    let config = server.objects.get(&config_key(&owner.0));
    // A name tells this binding's template from those that fail, so its access has to end all the same.
    let is_revoked = key.kind.is_binding() && *key.name == owner.0 && owner.0 != NAMELESS_CONFIG;
    let is_kept_by_owner = wishes.is_paused(&owner) || (wishes.is_in_doubt(&owner) && !is_revoked);
    let may_await_others = match key.kind.as_str() {
        Kind::CLUSTER_ROLE => wishes.has_trouble(None),
        Kind::QUOTA => wishes.has_trouble(Some(&owner.1)) || wishes.has_conflict(&owner.1),
        "PersistentVolumeClaim" => wishes.has_trouble(Some(&owner.1)),
        _ => false,
    };
    let has_reason_to_stay = is_kept_by_owner || has_hold(server, &owner.0) || may_await_others;
    assert!(config.is_some() && has_reason_to_stay, "{key} is left over: {object}");
}

fn has_hold(server: &Server, config: &str) -> bool {
    server.objects.get(&config_key(config)).is_some_and(|config| !config["status"]["hold"].is_null())
}

fn check_labels(server: &Server, wishes: &Wishes, namespace: &Value) {
    let name = text(namespace, "/metadata/name");
    for config in ["c0", "c1", "c2"] {
        let pair = (config.to_owned(), name.to_owned());
        let is_patched =
            wishes.objects.iter().any(|wish| wish.pair == pair && wish.template == Template::Label);
        let expected = match config {
            _ if wishes.is_paused(&pair) || name == "hub" => continue,
            _ if is_patched => Some("patched"),
            _ if wishes.is_in_doubt(&pair) || has_hold(server, config) => continue,
            OVERWRITING_CONFIG => Some("original"),
            _ => None,
        };
        assert_eq!(
            namespace["metadata"]["labels"][config].as_str(),
            expected,
            "label {config} of {namespace}"
        );
    }
}

fn check_config(wishes: &Wishes, config: &Value) {
    let status = &config["status"];
    if is_terminating(config) {
        assert!(!status["hold"].is_null() || wishes.has_trouble(None), "not finalized: {config}");
        return;
    }
    assert_eq!(status["observedGeneration"], config["metadata"]["generation"], "{config}");
    assert_ne!(status["conditions"][0]["status"], "Unknown", "{config}");
}
