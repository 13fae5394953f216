//! One config, as the API server has it.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;

use super::Revision;
use crate::api::{APPROVE, GROUP, Status};
use crate::core::time::{Time, creation_time};
use crate::drift::{Digest, digest};
use crate::key::{ConfigKind, Kind, is_terminating, resource_version, text};

pub struct Config {
    pub uid: String,
    /// The newest resourceVersion seen. It is 0 while a list has yet to bring the config again.
    pub version: u64,
    pub generation: i64,
    pub created: Time,
    pub finalizers: Vec<String>,
    /// The id of the hold that its annotation approves.
    pub approval: Option<String>,
    pub life: Life,
    pub stored_status: Status,
    pub revision: Rc<Revision>,
    /// After a restore of etcd, a generation that was seen before can come with another spec.
    spec: Digest,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Active,
    Deleting,
    /// Deleted with `--cascade=orphan`. The finalizer that says so is gone within moments, so this is remembered.
    Orphaning,
}

impl Config {
    /// Reads a config. The revision of `earlier`, its last known state, is kept if the spec is the same.
    pub fn read(kind: ConfigKind, object: &Value, earlier: Option<&Self>) -> Self {
        let spec = digest(&object["spec"]);
        let revision = match earlier {
            Some(earlier) if earlier.spec == spec => earlier.revision.clone(),
            _ => Revision::compile(kind, &object["spec"]).into(),
        };
        let finalizers: Vec<String> = Vec::deserialize(&object["metadata"]["finalizers"]).unwrap_or_default();
        let was_orphaning = earlier.is_some_and(|earlier| earlier.life == Life::Orphaning);
        let life = if !is_terminating(object) {
            Life::Active
        } else if was_orphaning || finalizers.iter().any(|name| name == "orphan") {
            Life::Orphaning
        } else {
            Life::Deleting
        };
        Self {
            uid: text(object, "/metadata/uid").into(),
            version: resource_version(object),
            generation: object["metadata"]["generation"].as_i64().unwrap_or_default(),
            created: creation_time(object),
            finalizers,
            approval: object["metadata"]["annotations"][APPROVE].as_str().map(str::to_owned),
            life,
            stored_status: Status::deserialize(&object["status"]).unwrap_or_default(),
            revision,
            spec,
        }
    }

    /// Whether it has to be rendered again for every subject.
    pub fn is_edit_of(&self, earlier: &Self) -> bool {
        (self.generation, self.spec, self.life) != (earlier.generation, earlier.spec, earlier.life)
    }

    pub fn is_deleting(&self) -> bool {
        self.life != Life::Active
    }

    /// Whether the stored status says how the current generation turned out.
    pub fn is_reported(&self) -> bool {
        self.stored_status.observed_generation == Some(self.generation)
            && matches!(self.stored_status.ready(), Some("True" | "False"))
    }

    /// Whether the old operator has served it, and we have not.
    pub fn is_inherited(&self) -> bool {
        self.stored_status.kinds.is_none() && self.finalizers.iter().any(|name| self.is_our_finalizer(name))
    }

    /// The kinds of which its stored status says that it may own objects.
    pub fn stored_kinds(&self) -> BTreeSet<Kind> {
        self.stored_status.kinds.iter().flatten().map(|kind| Kind::parse(kind)).collect()
    }

    /// The finalizer that we add, which is also the old operator's.
    pub fn finalizer(&self) -> &'static str {
        match self.revision.kind {
            ConfigKind::Namespace => "namespaceconfig-controller",
            ConfigKind::Group => "groupconfig-controller",
            ConfigKind::User => "userconfig-controller",
        }
    }

    pub fn has_finalizer(&self) -> bool {
        self.finalizers.iter().any(|name| name == self.finalizer())
    }

    /// Also true for the finalizers that earlier releases of the old operator added.
    pub fn is_our_finalizer(&self, name: &str) -> bool {
        let without_group = name.strip_prefix(GROUP).and_then(|rest| rest.strip_prefix('/'));
        without_group.unwrap_or(name) == self.finalizer() || name == "namespace-config-operator"
    }
}
