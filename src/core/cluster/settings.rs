//! The NamespaceSettings of the cluster: what each asks of which config, and a digest of its status.

use std::collections::{BTreeMap, BTreeSet};

use internment::ArcIntern;
use serde::Deserialize;
use serde_json::Value;

use super::suspects::Suspects;
use crate::api::{SETTINGS_NAME, SettingsStatus};
use crate::core::change::{Change, Dependency};
use crate::core::time::Time;
use crate::drift::{Digest, digest};
use crate::key::{ConfigKey, ConfigKind, Name, resource_version, text};
use crate::render::{Asks, bounded_name};

/// How much of one spec is kept.
const MAX_BYTES: usize = 16 << 10;
/// The CRD allows no more, unless someone has edited it.
const MAX_CONFIGS: usize = 64;

#[derive(Default)]
pub struct AllSettings {
    by_namespace: BTreeMap<Name, Box<Settings>>,
    /// Settings that have been deleted, perhaps along with their CRD. What they asked for stands meanwhile.
    deleted: Suspects<Name>,
}

pub struct Settings {
    pub asks: AllAsks,
    pub generation: i64,
    /// It is 0 once the object has gone, and while a list has yet to bring it again.
    pub version: u64,
    pub status: Digest,
    /// Whether the condition Ready is True, and since when it has been as it is.
    pub readiness: Option<(bool, Time)>,
}

/// What one NamespaceSettings asks for.
#[derive(Default)]
pub struct AllAsks {
    /// Of every config that lets tenants set a parameter of the name.
    pub of_all: Option<ArcIntern<Asks>>,
    pub by_config: Box<[(Name, ArcIntern<Asks>)]>,
}

/// Leaves out what is no reason to write a status. A change in one namespace must not rewrite its whole team's.
pub fn status_digest(status: &SettingsStatus) -> Digest {
    // The count follows from the rest, and an earlier CRD does not store it.
    let mut status = SettingsStatus { problems: None, ..status.clone() };
    for config in status.configs.iter_mut().flatten() {
        for parameter in &mut config.parameters {
            parameter.team_free = None;
        }
    }
    digest(serde_json::to_string(&status).unwrap_or_default())
}

pub fn read_asks(settings: &Value) -> AllAsks {
    let mut room = MAX_BYTES;
    let spec = &settings["spec"];
    let entries = spec["configs"].as_object().into_iter().flatten().take(MAX_CONFIGS);
    let by_config =
        entries.map(|(config, entry)| (bounded_name(config).into(), Asks::read(entry, &mut room).into()));
    AllAsks {
        by_config: by_config.collect(),
        of_all: spec.get("parameters").map(|_| Asks::read(spec, &mut room).into()),
    }
}

impl Settings {
    fn read(object: &Value) -> Self {
        let status = SettingsStatus::deserialize(&object["status"]).unwrap_or_default();
        let ready = status.conditions.iter().flatten().next();
        Self {
            asks: read_asks(object),
            generation: object["metadata"]["generation"].as_i64().unwrap_or_default(),
            version: resource_version(object),
            status: status_digest(&status),
            readiness: ready
                .map(|ready| (*ready.status == "True", ready.last_transition_time.as_millisecond())),
        }
    }
}

impl AllSettings {
    pub fn all(&self) -> &BTreeMap<Name, Box<Settings>> {
        &self.by_namespace
    }

    pub fn store(&mut self, object: &Value) -> Vec<Change> {
        let namespace = Name::from_ref(text(object, "/metadata/namespace"));
        let is_outdated =
            self.by_namespace.get(&namespace).is_some_and(|known| known.version >= resource_version(object));
        if is_outdated || object["metadata"]["name"] != SETTINGS_NAME {
            return Vec::new();
        }
        self.deleted.remove(&namespace);
        let mut changes = self.replace(&namespace, Some(Settings::read(object)));
        changes.push(Change::Settings(namespace));
        changes
    }

    /// Takes in the reply to our write of a status, unless the watch has told of a deletion meanwhile.
    pub fn store_reply(&mut self, object: &Value) -> Vec<Change> {
        let known = self.by_namespace.get(&Name::from_ref(text(object, "/metadata/namespace")));
        if known.is_some_and(|known| known.version > 0) { self.store(object) } else { Vec::new() }
    }

    pub fn note_deleted(&mut self, namespace: &Name) {
        if let Some(settings) = self.by_namespace.get_mut(namespace) {
            settings.version = 0;
            self.deleted.add(namespace.clone());
        }
    }

    pub fn has_unchecked_deletions(&self) -> bool {
        self.deleted.are_waiting()
    }

    pub fn remove(&mut self, namespace: &Name) -> Vec<Change> {
        self.deleted.remove(namespace);
        self.replace(namespace, None)
    }

    pub fn begin_list(&mut self) {
        for settings in self.by_namespace.values_mut() {
            settings.version = 0;
        }
    }

    /// A list sends no deletions, so what it has not brought is gone.
    pub fn end_list(&mut self) {
        for (namespace, _) in self.by_namespace.iter().filter(|(_, settings)| settings.version == 0) {
            self.deleted.add(namespace.clone());
        }
    }

    pub fn begin_discovery(&mut self) {
        self.deleted.begin_discovery();
    }

    /// Withdraws what the deleted settings asked for, unless they went with their CRD.
    pub fn end_discovery(&mut self, is_still_served: bool) -> Vec<Change> {
        let checked = self.deleted.end_discovery();
        if !is_still_served {
            return Vec::new();
        }
        checked.iter().flat_map(|namespace| self.replace(namespace, None)).collect()
    }

    fn replace(&mut self, namespace: &Name, new: Option<Settings>) -> Vec<Change> {
        let old = self.by_namespace.remove(namespace).map(|old| old.asks).unwrap_or_default();
        let changes =
            changes_between(namespace, &old, new.as_ref().map_or(&AllAsks::default(), |new| &new.asks));
        self.by_namespace.extend(new.map(|new| (namespace.clone(), new.into())));
        changes
    }
}

fn changes_between(namespace: &Name, old: &AllAsks, new: &AllAsks) -> Vec<Change> {
    if old.of_all != new.of_all {
        return vec![Change::Input(Dependency::Subject(ConfigKind::Namespace, namespace.clone()))];
    }
    let differs = |entry: &&_| !(old.by_config.contains(entry) && new.by_config.contains(entry));
    let configs =
        BTreeSet::from_iter(old.by_config.iter().chain(&new.by_config).filter(differs).map(|(name, _)| name));
    let pair =
        |config: &Name| ConfigKey { kind: ConfigKind::Namespace, name: config.clone() }.with(namespace);
    configs.into_iter().map(|config| Change::Input(Dependency::Terms(pair(config)))).collect()
}
