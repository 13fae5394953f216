//! What must hold at every step.
//!
//! The operator cannot act on what it has not been told. So each deletion is judged, at the moment when the core
//! asks for it, against the configs and namespaces as the watches have delivered them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::Value;

use super::people::{self, CAUTIOUS_CONFIG, switch_key};
use super::server::{Server, config_key, namespace_key};
use super::templates::Template;
use super::wishes::{Pair, Wish, Wishes, is_input, owner_of};
use super::{Story, rest};
use crate::api::APPROVE;
use crate::core::{Action, Apply, Input, Scope, Step, WatchEvent, WatchKey};
use crate::drift::is_managed;
use crate::key::{ConfigKind, Kind, ObjectKey, is_terminating, resource_version, text};

pub struct Safety {
    /// The inputs, as the operator has been told of them.
    told: BTreeMap<ObjectKey, Value>,
    /// What the lists under way have not brought yet.
    unlisted: BTreeSet<ObjectKey>,
    /// A reply can show a config before its watch does. These are the versions that replies have shown.
    replied: BTreeMap<ObjectKey, Value>,
    wishes: Wishes,
    /// Counts the changes to `told`.
    clock: u64,
    /// When each object was first found unwanted, after the last wish for it.
    dropped_at: BTreeMap<ObjectKey, u64>,
    /// Since when each template has been to bring a pair's quota. It is 0 for those that were at the last rest.
    quota_promised_at: BTreeMap<(Pair, Template), u64>,
    /// The pairs that shared the ClusterRole at the last rest and have not let go of it since, with its uid.
    sharers: BTreeMap<Pair, String>,
    /// The notes and own quotas that were in place at the last rest, and whose templates have rendered them or
    /// failed ever since. Each with its wish, and the uid of its namespace.
    enforced: Vec<(Wish, String)>,
    /// Whether an approval may still cover the cautious config's deletions.
    has_approval: bool,
}

impl Story for Safety {
    fn set_up(server: &mut Server, rng: &mut Rng) -> Self {
        people::set_up(server, rng);
        let told = inputs_of(server);
        Self {
            wishes: Wishes::of(&told),
            told,
            unlisted: BTreeSet::new(),
            replied: BTreeMap::new(),
            clock: 1,
            dropped_at: BTreeMap::new(),
            quota_promised_at: BTreeMap::new(),
            sharers: BTreeMap::new(),
            enforced: Vec::new(),
            has_approval: false,
        }
    }

    fn change_something(&mut self, server: &mut Server, rng: &mut Rng) {
        people::change_something(server, rng);
    }

    /// All that a new process finds is one change to it.
    fn note_restart(&mut self, server: &Server) {
        self.told = inputs_of(server);
        self.unlisted.clear();
        self.replied.clear();
        self.enforced.clear();
        self.dropped_at.clear();
        self.quota_promised_at.clear();
        self.note_change(server);
    }

    fn check_rest(&mut self, server: &mut Server) {
        rest::check(server);
        self.told = inputs_of(server);
        self.note_change(server);
        server.tampered_with.clear();
        self.quota_promised_at = self.wishes.quota_bringers().map(|bringer| (bringer, 0)).collect();
        self.note_sharers(server);
        self.check_and_note_enforced(server);
        self.has_approval &= self.has_removals_due(server);
    }

    fn note_input(&mut self, input: &Input, server: &Server) {
        match input {
            Input::Watched(watch, event) if watch.scope == Scope::All => self.note_event(watch, event),
            Input::Read(_, Ok(switch)) => drop(self.told.insert(switch_key(), switch.clone())),
            Input::ConfigPatched(config, Ok(object)) => {
                self.note_approval(object);
                self.replied.insert(config.object(), object.clone());
                return;
            }
            _ => return,
        }
        self.note_change(server);
    }

    fn check_step(&self, step: &Step, server: &Server) {
        match &step.action {
            _ if self.may_know_more(&step.key, server) => {}
            Action::Apply(apply) => self.check_write(&step.key, apply, server),
            Action::Delete { uid, owner, .. } => {
                let owner = (owner.pair.config.name.to_string(), owner.pair.subject.to_string());
                self.check_deletion(&step.key, uid, owner, server);
            }
            Action::Check => {}
        }
    }

    /// A failure or a pause may have kept an object that only the last process knew a claim on, and the status says
    /// which failures are older than the process. A config that is being deleted lists its templates' kinds again.
    fn may_write_at_a_restart(&self, key: &ObjectKey, server: &Server) -> bool {
        let is_status = ConfigKind::of(&key.kind).is_some();
        let is_status_news =
            server.objects.values().any(is_terminating) || self.has_quota_beside_conflict(server);
        self.wishes.has_trouble(None) || (is_status && is_status_news)
    }
}

impl Safety {
    /// After a start every failure counts as new. So a dropped quota whose deletion was only held now awaits its
    /// replacement, if its namespace has a conflict, and the status has to say so.
    fn has_quota_beside_conflict(&self, server: &Server) -> bool {
        let mut quotas = server.objects.keys().filter(|key| key.kind.as_str() == Kind::QUOTA);
        quotas.any(|key| {
            self.wishes.for_object(key).next().is_none() && self.wishes.has_conflict(&key.namespace)
        })
    }

    fn note_sharers(&mut self, server: &Server) {
        self.sharers.clear();
        let wishes =
            Vec::from_iter(self.wishes.objects.iter().filter(|wish| wish.template == Template::SharedRole));
        let Some(role) = wishes.first().and_then(|wish| server.objects.get(&wish.key)) else { return };
        let mut concerned = wishes.iter().map(|wish| wish.pair.clone()).chain(owner_of(role));
        if !concerned.any(|pair| self.wishes.is_paused(&pair)) {
            self.sharers
                .extend(wishes.iter().map(|wish| (wish.pair.clone(), text(role, "/metadata/uid").into())));
        }
    }

    fn check_and_note_enforced(&mut self, server: &Server) {
        for (wish, _) in self.enforced.iter().filter(|(wish, _)| !self.wishes.is_paused(&wish.pair)) {
            let is_intact = |object: &Value| is_managed(object) && !object.to_string().contains("loose");
            assert!(
                server.objects.get(&wish.key).is_some_and(is_intact),
                "{} is no longer enforced",
                wish.key
            );
        }
        for wish in self
            .wishes
            .objects
            .iter()
            .filter(|wish| matches!(wish.template, Template::Note | Template::OwnQuota))
        {
            self.enforced.retain(|(other, _)| other.key != wish.key);
            self.enforced
                .push((wish.clone(), text(&self.told[&namespace_key(&wish.pair.1)], "/metadata/uid").into()));
        }
    }

    fn has_removals_due(&self, server: &Server) -> bool {
        server.objects.iter().any(|(key, object)| {
            let is_patched = object["metadata"]["labels"][CAUTIOUS_CONFIG] == "patched";
            let is_owned = owner_of(object).is_some_and(|(config, _)| config == CAUTIOUS_CONFIG);
            (is_patched || is_owned) && self.wishes.for_object(key).all(|wish| wish.pair.0 != CAUTIOUS_CONFIG)
        })
    }

    fn note_event(&mut self, watch: &WatchKey, event: &WatchEvent) {
        let is_of_watch = |key: &ObjectKey| key.kind == watch.kind;
        match event {
            WatchEvent::Listing => {
                self.unlisted.extend(self.told.keys().filter(|key| is_of_watch(key)).cloned())
            }
            WatchEvent::Listed => {
                for gone in self.unlisted.extract_if(.., is_of_watch) {
                    self.told.remove(&gone);
                }
            }
            WatchEvent::Applied(object) => {
                self.note_approval(object);
                let key = ObjectKey::of(&watch.kind, object);
                self.unlisted.remove(&key);
                self.told.insert(key, object.clone());
            }
            WatchEvent::Deleted(object) => drop(self.told.remove(&ObjectKey::of(&watch.kind, object))),
            _ => {}
        }
    }

    fn note_approval(&mut self, config: &Value) {
        let approval = &config["metadata"]["annotations"][APPROVE];
        self.has_approval |= !approval.is_null() && *approval == config["status"]["hold"]["id"];
    }

    fn note_change(&mut self, server: &Server) {
        self.clock += 1;
        self.wishes = Wishes::of(&self.told);
        let wishes = &self.wishes;
        self.dropped_at
            .retain(|key, _| server.objects.contains_key(key) && wishes.for_object(key).next().is_none());
        for key in
            server.objects.keys().filter(|key| key.kind.is_fence() && wishes.for_object(key).next().is_none())
        {
            self.dropped_at.entry(key.clone()).or_insert(self.clock);
        }
        for bringer in wishes.quota_bringers() {
            self.quota_promised_at.entry(bringer).or_insert(self.clock);
        }
        let shares = |pair: &Pair| {
            wishes.objects.iter().any(|wish| wish.pair == *pair && wish.template == Template::SharedRole)
        };
        self.sharers.retain(|pair, _| shares(pair) || wishes.is_in_doubt(pair));
        self.enforced.retain(|(wish, uid)| {
            let is_same_namespace =
                self.told.get(&namespace_key(&wish.pair.1)).is_some_and(|it| it["metadata"]["uid"] == **uid);
            is_same_namespace
                && (wishes.for_object(&wish.key).next().is_some()
                    || wishes.is_failing(&wish.pair, wish.template))
        });
    }

    fn check_write(&self, key: &ObjectKey, apply: &Apply, server: &Server) {
        if let (Some(owner), Some(_)) = (&apply.desired.owner, apply.desired.base()) {
            let owner = (owner.pair.config.name.to_string(), owner.pair.subject.to_string());
            assert!(!self.wishes.is_paused(&owner), "{key} is written while {owner:?} is paused");
        }
        if key.kind.is_binding() && apply.desired.create().is_some() {
            assert!(
                self.wishes.for_object(key).next().is_some(),
                "{key} may be made again while it is not rendered"
            );
        }
        let is_patched = |object: &Value| object["metadata"]["labels"][CAUTIOUS_CONFIG] == "patched";
        if let Some(stored) = server.objects.get(key).filter(|stored| is_patched(stored)) {
            let is_taken_back = !is_patched(&apply.desired.merge(stored));
            let pair = (CAUTIOUS_CONFIG.to_owned(), key.name.to_string());
            assert!(
                !(is_taken_back && self.needs_approval(&pair)),
                "the label of {key} is taken back past maxDeletions"
            );
        }
    }

    fn check_deletion(&self, key: &ObjectKey, uid: &str, owner: Pair, server: &Server) {
        let is_in_doubt = if key.kind.is_binding() {
            key.name.ends_with("-fragile") && self.wishes.is_failing(&owner, Template::FragileBinding)
        } else {
            self.wishes.is_in_doubt(&owner)
        };
        assert!(self.wishes.for_object(key).next().is_none(), "{key} is deleted while it is wanted");
        assert!(!is_in_doubt, "{key} is deleted while the render of {owner:?} fails");
        assert!(!self.wishes.is_paused(&owner), "{key} is deleted while {owner:?} is paused");
        assert!(!self.needs_approval(&owner), "{key} is deleted past maxDeletions");
        if self.told.get(&config_key(&owner.0)).is_none_or(is_terminating) {
            return;
        }
        let sharer = self.sharers.iter().find(|(_, shared)| *shared == uid);
        assert!(sharer.is_none(), "{key} is deleted while {sharer:?} may share it");
        assert!(!self.is_last_quota(key, server), "{key} is deleted before its successor exists");
    }

    /// Whether the operator may be acting on a later state than `told`.
    fn may_know_more(&self, key: &ObjectKey, server: &Server) -> bool {
        let is_ahead = |(key, replied): (&ObjectKey, &Value)| {
            let Some(told) = self.told.get(key) else { return false };
            let differs = told["spec"] != replied["spec"] || is_terminating(told) != is_terminating(replied);
            differs && resource_version(replied) > resource_version(told)
        };
        let may_have_read_the_switch =
            key.kind.is_fence() && self.told[&switch_key()]["data"] != server.objects[&switch_key()]["data"];
        may_have_read_the_switch || self.replied.iter().any(is_ahead)
    }

    fn needs_approval(&self, (config, subject): &Pair) -> bool {
        config == CAUTIOUS_CONFIG && !self.has_approval && self.told.contains_key(&namespace_key(subject))
    }

    /// Whether the namespace has no other quota, although one was promised as this one was dropped, or since.
    fn is_last_quota(&self, key: &ObjectKey, server: &Server) -> bool {
        let Some(&dropped_at) = self.dropped_at.get(key) else { return false };
        let is_other = |other: &ObjectKey| {
            other.kind.as_str() == Kind::QUOTA && other.namespace == key.namespace && other != key
        };
        if server.objects.keys().any(is_other) || server.tampered_with.contains(key.namespace.as_str()) {
            return false;
        }
        let mut successors =
            self.wishes.quota_bringers().filter(|((_, subject), _)| *subject == *key.namespace);
        successors.any(|bringer| self.quota_promised_at[&bringer] >= dropped_at)
    }
}

fn inputs_of(server: &Server) -> BTreeMap<ObjectKey, Value> {
    let inputs = server.objects.iter().filter(|(key, _)| is_input(key));
    inputs.map(|(key, object)| (key.clone(), object.clone())).collect()
}
