use serde_json::json;

use super::*;
use crate::api::Status;
use crate::core::fixtures::{NOTE, NOW, catalog, config, config_key, stored_configs};
use crate::core::messages::ConfigPart;
use crate::core::time::SECOND;

fn apply(configs: &mut Configs, now: Time, object: Value) -> Vec<Change> {
    configs.observe(now, ConfigKind::Namespace, &WatchEvent::Applied(object), &catalog())
}

fn wanting_kinds(kinds: &[&str]) -> Wanted {
    let kinds = Some(kinds.iter().map(|kind| kind.to_string()).collect());
    Wanted {
        status: Status { kinds, ..Status::default() },
        status_interval: SECOND,
        is_cleaned_up: false,
        valid_until: None,
    }
}

fn next_part(configs: &mut Configs, wanted: Wanted) -> Option<ConfigPart> {
    match configs.next_write(NOW, &config_key("base"), wanted) {
        NextWrite::Now(part, _) => Some(part),
        _ => None,
    }
}

fn without_finalizer(status: Value) -> Value {
    let mut object = config("base", &[NOTE]);
    object["metadata"]["finalizers"] = Value::Null;
    object["status"] = status;
    object
}

#[test]
fn only_another_spec_is_another_revision() {
    let mut configs = stored_configs(&[config("base", &[NOTE])]);
    let revision = Change::Input(Dependency::Revision(config_key("base")));
    let mut annotated = config("base", &[NOTE]);
    annotated["metadata"]["annotations"] = json!({"a": "b"});

    assert!(!apply(&mut configs, NOW, annotated).contains(&revision));
    assert!(apply(&mut configs, NOW, config("base", &[])).contains(&revision));
}

#[test]
fn the_kinds_are_written_before_the_finalizer_and_both_before_any_object() {
    let (key, kind) = (config_key("base"), Kind::parse("ConfigMap"));
    let mut configs = stored_configs(&[without_finalizer(Value::Null)]);
    let mut stored = without_finalizer(json!({"kinds": ["ConfigMap"]}));

    assert_eq!(next_part(&mut configs, wanting_kinds(&["ConfigMap"])), Some(ConfigPart::Status));
    configs.end_write(NOW, &key, &Ok(stored.clone()), &catalog());
    assert_eq!(configs.registration(&key, &kind), Registration::Pending);

    assert_eq!(next_part(&mut configs, wanting_kinds(&["ConfigMap"])), Some(ConfigPart::Finalizers));
    stored["metadata"]["finalizers"] = json!(["namespaceconfig-controller"]);
    configs.end_write(NOW, &key, &Ok(stored), &catalog());
    assert_eq!(configs.registration(&key, &kind), Registration::Done);
}

#[test]
fn a_refused_finalizer_does_not_keep_the_status_from_being_written() {
    let key = config_key("base");
    let mut configs = stored_configs(&[without_finalizer(json!({"kinds": ["ConfigMap"], "failed": 7}))]);
    assert_eq!(next_part(&mut configs, wanting_kinds(&["ConfigMap"])), Some(ConfigPart::Finalizers));

    configs.end_write(NOW, &key, &Err(Refusal::new(403, "denied")), &catalog());

    assert_eq!(configs.registration(&key, &Kind::parse("ConfigMap")), Registration::Refused("denied"));
    assert_eq!(next_part(&mut configs, wanting_kinds(&["ConfigMap"])), Some(ConfigPart::Status));
}

#[test]
fn only_a_write_that_changes_the_registration_wakes_the_objects_that_wait_for_it() {
    let key = config_key("base");
    let mut stored = without_finalizer(json!({"kinds": ["ConfigMap"]}));
    let mut configs = stored_configs(&[stored.clone()]);
    let mut wakes = |now: Time, reply: Result<Value, Refusal>| {
        let mut wanted = wanting_kinds(&["ConfigMap"]);
        wanted.status.failed = Some(1);
        assert!(matches!(configs.next_write(now, &key, wanted), NextWrite::Now(..)));
        let changes = configs.end_write(now, &key, &reply, &catalog());
        changes.contains(&Change::Registration(key.clone()))
    };

    assert!(wakes(NOW, Err(Refusal::new(403, "denied"))), "the finalizer is refused");
    assert!(!wakes(NOW, Ok(stored.clone())), "the status is written");
    assert!(!wakes(NOW + 60 * SECOND, Err(Refusal::new(403, "denied"))), "the finalizer is refused again");
    stored["metadata"]["finalizers"] = json!(["namespaceconfig-controller"]);
    assert!(wakes(NOW + 120 * SECOND, Ok(stored)), "the finalizer is added");
}

#[test]
fn the_end_of_a_refusal_is_told_although_a_further_kind_came_in_between() {
    let key = config_key("base");
    let mut configs = stored_configs(&[without_finalizer(json!({"kinds": ["ConfigMap"]}))]);
    let mut write = |now: Time, kinds: &[&str], reply: Result<Value, Refusal>| {
        assert!(matches!(configs.next_write(now, &key, wanting_kinds(kinds)), NextWrite::Now(..)));
        configs.end_write(now, &key, &reply, &catalog())
    };
    let kinds = ["ConfigMap", "Secret"];
    let mut stored = without_finalizer(json!({"kinds": kinds}));
    write(NOW, &kinds[..1], Err(Refusal::new(403, "denied")));
    write(NOW, &kinds, Ok(stored.clone()));

    stored["metadata"]["finalizers"] = json!(["namespaceconfig-controller"]);
    let changes = write(NOW + 60 * SECOND, &kinds, Ok(stored));

    assert!(changes.contains(&Change::RegistrationRefusal));
}
