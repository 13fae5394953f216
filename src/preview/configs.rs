//! The configs of a preview: those that are stored, with the user's files in their place.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::Reader;
use crate::api::APPROVE;
use crate::core::Scope;
use crate::key::{ConfigKey, ConfigKind, ObjectKey, name, text};

#[derive(Default)]
pub struct Configs {
    objects: BTreeMap<ConfigKey, Value>,
    /// Configs whose stored version has a template that reads a Secret, and whose file has changed it.
    former_secret_readers: BTreeSet<ConfigKey>,
}

/// What holds a step back, in the order in which a preview lifts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Hold {
    Takeover,
    MaxDeletions,
    PausedSelector,
}

impl Configs {
    /// Reads the stored configs. Those of kind `needed` must be readable, and the others are gaps if not.
    pub async fn read(reader: &Reader, needed: ConfigKind) -> Result<Self> {
        let mut configs = Self::default();
        for kind in ConfigKind::ALL {
            let Ok(endpoint) = reader.catalog.endpoint(&kind.kind(), None) else { continue };
            let stored = match reader.list(&endpoint, "", Scope::All).await {
                Err(refusal) if kind == needed => bail!(refusal.message),
                other => other.unwrap_or_default(),
            };
            let key = |config: &Value| ConfigKey { kind, name: name(text(config, "/metadata/name")) };
            configs.objects.extend(stored.into_iter().map(|config| (key(&config), config)));
        }
        Ok(configs)
    }

    /// Does what `kubectl apply` would with a config from a file.
    pub fn apply(&mut self, key: ConfigKey, file: &Value) {
        let created = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default();
        let metadata =
            json!({"name": key.name, "uid": "preview", "resourceVersion": "2", "creationTimestamp": created});
        let new = json!({"apiVersion": file["apiVersion"], "kind": file["kind"], "metadata": metadata});
        let config = self.objects.entry(key.clone()).or_insert(new);
        if templates(config).any(|old| reads_secret(old) && templates(file).all(|new| new != old)) {
            self.former_secret_readers.insert(key);
        }
        if let Some(id) = file["metadata"]["annotations"][APPROVE].as_str() {
            approve(config, id);
        }
        set_spec(config, file["spec"].clone());
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (ObjectKey, Value)> {
        self.objects.iter().map(|(key, config)| (key.object(), config.clone()))
    }

    pub fn keys(&self) -> impl Iterator<Item = &ConfigKey> {
        self.objects.keys()
    }

    /// The config as the preview began with it, or null.
    pub fn get(&self, key: &ConfigKey) -> &Value {
        self.objects.get(key).unwrap_or(&Value::Null)
    }

    pub(super) fn template(&self, key: &ConfigKey, index: usize) -> &str {
        templates(self.get(key)).nth(index).unwrap_or_default()
    }

    pub(super) fn reads_secret(&self, key: &ConfigKey) -> bool {
        templates(self.get(key)).any(reads_secret)
    }

    pub(super) fn used_to_read_secret(&self, key: &ConfigKey) -> bool {
        self.former_secret_readers.contains(key)
    }
}

fn templates(config: &Value) -> impl Iterator<Item = &str> {
    config["spec"]["templates"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|template| text(template, "/objectTemplate"))
}

/// Judged by its text, which works as well for a template that is no longer rendered.
pub fn reads_secret(template: &str) -> bool {
    template.contains("lookup") && template.contains("Secret")
}

fn approve(config: &mut Value, id: &str) {
    json_patch::merge(config, &json!({"metadata": {"annotations": {APPROVE: id}}}));
}

fn set_spec(config: &mut Value, spec: Value) {
    let generation = config["metadata"]["generation"].as_i64().unwrap_or_default();
    if config["spec"] != spec || generation == 0 {
        config["metadata"]["generation"] = generation.saturating_add(1).into();
        config["spec"] = spec;
    }
}

impl Hold {
    pub const ALL: [Self; 3] = [Self::Takeover, Self::MaxDeletions, Self::PausedSelector];

    /// The `status.hold.reason` of a hold that an approval ends.
    pub fn reason(self) -> Option<&'static str> {
        match self {
            Self::Takeover => Some("TakeoverHeld"),
            Self::MaxDeletions => Some("DeletionsHeld"),
            Self::PausedSelector => None,
        }
    }

    /// Edits a config as its author would to let the held steps go.
    pub(super) fn lift(self, config: &mut Value) {
        let hold = config["status"]["hold"].clone();
        if self.reason() == Some(text(&hold, "/reason")) {
            approve(config, text(&hold, "/id"));
        }
        if self == Self::PausedSelector && !config["spec"]["pausedSelector"].is_null() {
            let mut spec = config["spec"].clone();
            json_patch::merge(&mut spec, &json!({"pausedSelector": null, "maxDeletions": null}));
            set_spec(config, spec);
        }
    }
}
