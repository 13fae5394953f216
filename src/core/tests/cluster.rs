//! A store with resource versions, preconditions, finalizers and watches.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};

use crate::core::{Scope, WatchEvent, WatchKey};
use crate::drift::is_managed;
use crate::key::{ConfigKind, Kind, ObjectKey};
use crate::refusal::Refusal;
use crate::writer::{Call, Verb};

#[derive(Default)]
pub struct Cluster {
    pub objects: BTreeMap<ObjectKey, Value>,
    pub watches: BTreeMap<WatchKey, VecDeque<WatchEvent>>,
    /// Each write of the operator's, Events aside.
    pub writes: Vec<(Verb, ObjectKey)>,
    version: u64,
}

pub fn namespace_key(name: &str) -> ObjectKey {
    ObjectKey::new(Kind::parse(Kind::NAMESPACE), "", name)
}

fn refuse(code: u16) -> Result<Value, Refusal> {
    Err(Refusal::new(code, format!("refused with {code}")))
}

pub fn merge(target: &mut Value, patch: &Value) {
    let Some(patch) = patch.as_object() else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in patch {
        merge(&mut target[key], value);
    }
    target.as_object_mut().unwrap().retain(|_, value| !value.is_null());
}

impl Cluster {
    /// Starts a watch, or starts it over with a list.
    pub fn list(&mut self, watch: &WatchKey) {
        let objects =
            self.objects.iter().filter(|(key, object)| key.kind == watch.kind && shows(watch, object));
        let items = objects.map(|(_, object)| WatchEvent::Applied(object.clone()));
        let events = [WatchEvent::Listing].into_iter().chain(items).chain([WatchEvent::Listed]);
        self.watches.insert(watch.clone(), events.collect());
    }

    /// Stores or removes an object, and tells the watches.
    pub fn set(&mut self, key: &ObjectKey, mut new: Option<Value>) -> Value {
        self.version += 2;
        let mut old = self.objects.remove(key);
        for object in new.iter_mut().chain(&mut old) {
            object["metadata"]["resourceVersion"] = self.version.to_string().into();
        }
        for (watch, events) in self.watches.iter_mut().filter(|(watch, _)| watch.kind == key.kind) {
            let seen = |object: &Option<Value>| object.clone().filter(|object| shows(watch, object));
            events.extend(seen(&new).map(WatchEvent::Applied).or(seen(&old).map(WatchEvent::Deleted)));
        }
        self.objects.extend(new.clone().map(|object| (key.clone(), object)));
        new.or(old).unwrap_or_default()
    }

    pub fn create(&mut self, mut object: Value) -> Result<Value, Refusal> {
        let key = ObjectKey::of(&Kind::of(&object), &object);
        if !key.namespace.is_empty() && !self.objects.contains_key(&namespace_key(&key.namespace)) {
            return refuse(404);
        }
        if self.objects.contains_key(&key) {
            return refuse(409);
        }
        let created = jiff::Timestamp::from_second(self.version as i64).unwrap();
        merge(
            &mut object,
            &json!({"metadata": {"uid": format!("u{}", self.version), "generation": 1, "creationTimestamp": created}}),
        );
        Ok(self.set(&key, Some(object)))
    }

    pub fn patch(&mut self, key: &ObjectKey, patch: &Value) -> Result<Value, Refusal> {
        let Some(old) = self.objects.get(key) else { return refuse(404) };
        if !holds(&patch["metadata"], old) {
            return refuse(409);
        }
        let mut new = old.clone();
        merge(&mut new, patch);
        if new["spec"] != old["spec"] {
            new["metadata"]["generation"] = (old["metadata"]["generation"].as_i64().unwrap() + 1).into();
        }
        let is_finalized =
            !new["metadata"]["deletionTimestamp"].is_null() && new["metadata"]["finalizers"] == json!([]);
        Ok(self.set(key, (!is_finalized).then_some(new)))
    }

    pub fn delete(&mut self, key: &ObjectKey, preconditions: &Value) -> Result<Value, Refusal> {
        let Some(old) = self.objects.get(key) else { return refuse(404) };
        if !holds(preconditions, old) {
            return refuse(409);
        }
        if ConfigKind::of(&key.kind).is_some() && !old["metadata"]["finalizers"].is_null() {
            return self.patch(key, &json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}));
        }
        Ok(self.set(key, None))
    }

    pub fn call(&mut self, call: &Call) -> Result<Value, Refusal> {
        let live = self.objects.get(call.key).cloned();
        let result = match call.verb {
            _ if call.key.kind.as_str() == "Event" => return Ok(json!({})),
            Verb::Get => return live.map_or(refuse(404), Ok),
            _ if call.is_dry_run => {
                return live.map_or(refuse(404), |mut live| {
                    merge(&mut live, &call.body);
                    Ok(live)
                });
            }
            Verb::Create => self.create(call.body.clone()),
            Verb::Patch | Verb::PatchStatus => self.patch(call.key, &call.body),
            Verb::Delete => self.delete(call.key, &call.body["preconditions"]),
        };
        self.writes.extend(result.is_ok().then(|| (call.verb, call.key.clone())));
        result
    }
}

fn shows(watch: &WatchKey, object: &Value) -> bool {
    watch.scope != Scope::Managed || is_managed(object)
}

fn holds(preconditions: &Value, object: &Value) -> bool {
    ["uid", "resourceVersion"]
        .iter()
        .all(|field| preconditions[field].is_null() || preconditions[field] == object["metadata"][field])
}
