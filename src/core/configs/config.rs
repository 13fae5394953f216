//! One config, as the API server has it.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;

use super::revision::decode;
use super::rollout::{RevisionFields, Rollout, Stable};
use super::safeguards::Safeguards;
use super::{Budget, Revision, parse_time};
use crate::api::{APPROVE, ConfigMode, GROUP, Guard, RolloutSpec, Status};
use crate::core::subject::Subject;
use crate::core::time::{Time, creation_time};
use crate::drift::{Digest, FIELD_MANAGER, digest};
use crate::key::{ConfigKind, Kind, is_terminating, items, resource_version, text};

pub struct Config {
    pub uid: String,
    /// The newest resourceVersion seen. It is 0 while a list has yet to bring the config again.
    pub version: u64,
    pub generation: i64,
    pub created: Time,
    /// When its spec was last written, by the API server's clock.
    pub edited: Time,
    pub finalizers: Vec<String>,
    /// The id of the hold that its annotation approves.
    pub approval: Option<String>,
    pub life: Life,
    /// Whether its mode is Audit. That is believed even if the rest of the spec cannot be read.
    pub audits: bool,
    /// Whether this process has known the config from before its deletion.
    pub was_seen_active: bool,
    pub stored_status: Status,
    /// The latest revision, which is that of the spec.
    pub revision: Rc<Revision>,
    pub fields: RevisionFields,
    pub safeguards: Safeguards,
    /// The revision that a rollout takes for stable. Without a rollout it is the latest that had no mistake.
    pub last_good: Option<RevisionFields>,
    pub rollout: Option<Box<Rollout>>,
    /// After a restore of etcd, a generation that was seen before can come with another spec.
    spec: Digest,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Active,
    /// It is being deleted, and its witness has yet to say how.
    DeletingOrOrphaning,
    Deleting,
    /// It is being deleted with `--cascade=orphan`.
    Orphaning,
}

impl Config {
    /// Reads a config. The revision of `earlier`, its last known state, is kept if the spec is the same.
    pub fn read(kind: ConfigKind, object: &Value, earlier: Option<&Self>) -> Self {
        let spec = digest(&object["spec"]);
        let stored_status = Status::deserialize(&object["status"]).unwrap_or_default();
        let (revision, fields, safeguards) = match earlier {
            Some(earlier) if earlier.spec == spec => {
                (earlier.revision.clone(), earlier.fields.clone(), earlier.safeguards.clone())
            }
            _ => {
                let (revision, safeguards) = compile(kind, &object["spec"], &stored_status, earlier);
                (revision.into(), RevisionFields::of(&object["spec"]), safeguards)
            }
        };
        let finalizers: Vec<String> = Vec::deserialize(&object["metadata"]["finalizers"]).unwrap_or_default();
        let life = match earlier.map(|earlier| earlier.life) {
            _ if !is_terminating(object) => Life::Active,
            _ if finalizers.iter().any(|name| name == "orphan") => Life::Orphaning,
            None | Some(Life::Active) => Life::DeletingOrOrphaning,
            Some(known) => known,
        };
        let mut config = Self {
            uid: text(object, "/metadata/uid").into(),
            version: resource_version(object),
            generation: object["metadata"]["generation"].as_i64().unwrap_or_default(),
            created: creation_time(object),
            edited: earlier
                .filter(|earlier| earlier.spec == spec)
                .map_or_else(|| edit_time(object), |earlier| earlier.edited),
            finalizers,
            approval: object["metadata"]["annotations"][APPROVE].as_str().map(str::to_owned),
            life,
            audits: ConfigMode::deserialize(&object["spec"]["mode"])
                .is_ok_and(|mode| mode == ConfigMode::Audit),
            was_seen_active: life == Life::Active || earlier.is_some_and(|earlier| earlier.was_seen_active),
            stored_status,
            revision,
            fields,
            safeguards,
            last_good: earlier.and_then(|earlier| earlier.last_good.clone()),
            rollout: None,
            spec,
        };
        config.read_rollout(&object["spec"], earlier);
        config
    }

    fn read_rollout(&mut self, spec: &Value, earlier: Option<&Self>) {
        // Nothing that it has rendered meanwhile has been tried, so enforcing begins as with a first revision.
        if self.audits {
            self.last_good = None;
            return;
        }
        let Ok(rollout) = RolloutSpec::deserialize(&spec["rollout"]) else {
            if self.revision.mistakes.is_empty() {
                self.last_good = Some(self.fields.clone());
            }
            return;
        };
        let unchanged = earlier
            .filter(|earlier| earlier.rollout.is_some() && earlier.stored_stable() == self.stored_stable());
        // What is in memory may have a budget that the status has yet to get.
        if let (Some(stored), None) = (self.stored_stable(), unchanged) {
            self.last_good = Some(RevisionFields::of(stored));
        }
        if unchanged.is_none_or(|earlier| earlier.spec != self.spec) {
            let is_sound = self.revision.mistakes.is_empty();
            self.last_good = self.last_good.take().map(|stable| stable.with_budgets_of(spec, is_sound));
        }
        let stable = self.stable(spec, earlier);
        self.rollout = Some(Rollout::new(rollout, &self.fields, stable, self.stored_status.ring()).into());
    }

    fn stored_stable(&self) -> Option<&Value> {
        self.stored_status.rollout.as_ref()?.stable.as_ref()
    }

    fn stable(&self, spec: &Value, earlier: Option<&Self>) -> Stable {
        let Some(fields) = &self.last_good else { return Stable::Unknown };
        // A spec may be unreadable for a field that is no part of its revision.
        if *fields == self.fields && self.revision.guards.is_some() {
            return Stable::Latest;
        }
        let unchanged =
            earlier.filter(|earlier| (earlier.spec, &earlier.last_good) == (self.spec, &self.last_good));
        if let Some(compiled) = unchanged.and_then(Self::earlier_revision) {
            return Stable::Earlier(compiled.clone());
        }
        Stable::Earlier(Revision::compile(self.revision.kind, &fields.completed_by(spec)).into())
    }

    /// Takes in what its witness says, if that is still to be learnt.
    pub fn explain_deletion(&mut self, is_orphaned: bool) {
        if self.life == Life::DeletingOrOrphaning {
            self.life = if is_orphaned { Life::Orphaning } else { Life::Deleting };
        }
    }

    /// Tells the revisions of a rollout apart, and is the same in every process.
    pub fn revision_id(&self) -> String {
        self.fields.id(self.last_good.as_ref())
    }

    /// The stable revision, while a rollout runs.
    pub fn earlier_revision(&self) -> Option<&Rc<Revision>> {
        match &self.rollout.as_ref()?.stable {
            Stable::Earlier(revision) => Some(revision),
            Stable::Unknown | Stable::Latest => None,
        }
    }

    /// The latest revision, and the stable one if that is another.
    pub fn revisions(&self) -> impl DoubleEndedIterator<Item = &Rc<Revision>> {
        [&self.revision].into_iter().chain(self.earlier_revision())
    }

    /// The revision that serves a subject.
    pub fn revision_for(&self, subject: Option<&Subject>) -> &Rc<Revision> {
        self.earlier_revision().filter(|_| !self.has_reached(subject)).unwrap_or(&self.revision)
    }

    /// The last ring that the latest revision serves in a running rollout. One with a mistake serves none.
    pub fn last_ring_served(&self) -> Option<usize> {
        self.rollout.as_ref()?.reached.filter(|_| self.revision.mistakes.is_empty())
    }

    /// Whether the latest revision has got to a subject. A paused subject is in no ring.
    pub fn has_reached(&self, subject: Option<&Subject>) -> bool {
        let Some(rollout) = self.rollout.as_ref().filter(|rollout| rollout.is_running()) else { return true };
        self.last_ring_served() >= Some(rollout.ring_of(subject)) && !self.revision.pause.covers(subject)
    }

    /// The budgets of both revisions. Of two with one name the stable revision's counts, since it has taken over
    /// every edit that has no mistake. `None` means that no parameters can be read, so the earlier budgets stand.
    pub fn budgets(&self) -> Option<Vec<Budget>> {
        self.revisions().find(|revision| revision.parameters.is_some())?;
        let mut budgets: Vec<Budget> = Vec::new();
        for budget in self.revisions().rev().flat_map(|revision| &revision.budgets) {
            if budgets.iter().all(|known| known.parameter != budget.parameter) {
                budgets.push(budget.clone());
            }
        }
        Some(budgets)
    }

    pub fn has_guard(&self, guard: Guard) -> bool {
        self.safeguards.guards.contains(&guard)
    }

    /// When the guard `Pods` began, or is going to. It is compared with the creation of namespaces, so it is a time of
    /// the API server's.
    pub fn pod_guard_since(&self) -> Time {
        self.stored_status.pod_guard.as_ref().map_or(self.edited, |guard| guard.since.as_millisecond())
    }

    /// Whether a rollout runs with no stable revision to serve the rings that wait.
    fn lacks_stable_revision(&self) -> bool {
        self.rollout.as_ref().is_some_and(|rollout| matches!(rollout.stable, Stable::Unknown))
    }

    /// Whether the subject has to wait for its ring, because there is no stable revision to serve it meanwhile.
    pub fn makes_wait(&self, subject: Option<&Subject>) -> bool {
        // An old config that gains rings has served nearly every subject before, so only its latest edit counts.
        let is_younger = subject.is_some_and(|subject| subject.created > self.edited);
        self.lacks_stable_revision() && !is_younger && !self.has_reached(subject) && !self.is_deleting()
    }

    /// Whether it has to be rendered again for every subject.
    pub fn is_edit_of(&self, earlier: &Self) -> bool {
        let has_same_spec =
            (self.generation, self.spec, self.life) == (earlier.generation, earlier.spec, earlier.life);
        !has_same_spec
            || self.last_good != earlier.last_good
            || !self.stored_status.serves_alike(&earlier.stored_status)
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

/// A new spec's revision, with the safeguards that are in force under it.
fn compile(
    kind: ConfigKind,
    spec: &Value,
    status: &Status,
    earlier: Option<&Config>,
) -> (Revision, Safeguards) {
    let mut safeguards = match earlier {
        Some(earlier) => earlier.safeguards.clone(),
        None => Safeguards::at_first_sight(spec, status),
    };
    let spec = match decode(spec) {
        Ok(spec) => spec,
        Err(error) => return (Revision::unreadable(kind, spec, &error), safeguards),
    };
    let revision = Revision::from_spec(kind, &spec);
    safeguards.take_up(&revision, &spec);
    (revision, safeguards)
}

/// The latest time at which someone else has written to a config, as its field managers tell.
fn edit_time(config: &Value) -> Time {
    let managers = items(&config["metadata"]["managedFields"]).iter();
    let authors =
        managers.filter(|entry| entry["manager"] != FIELD_MANAGER && entry["subresource"].is_null());
    let times = authors.filter_map(|entry| parse_time(text(entry, "/time")).ok());
    times.map(|time| time.as_millisecond()).fold(creation_time(config), Time::max)
}
