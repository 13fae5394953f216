//! An object that was in place stays enforced: while its template fails, while its ring waits, and while a label flaps.

use std::collections::BTreeMap;

use serde_json::Value;

use super::trouble::Trouble;
use crate::core::Time;
use crate::drift::is_managed;
use crate::key::{Kind, ObjectKey, text};
use crate::model::people::{CONFIGS, NAMESPACES};
use crate::model::templates::{Template, content};
use crate::model::wishes::{Pair, Wishes, owner_of};

#[derive(Default)]
pub struct Enforced {
    pub deletion_delay: Time,
    /// What was in place at the last rest, and has been rendered or failing ever since.
    objects: BTreeMap<ObjectKey, Watched>,
    /// Until when each of those stays that a change to its namespace has dropped.
    spared: BTreeMap<ObjectKey, Time>,
}

struct Watched {
    pair: Pair,
    template: Template,
    namespace_uid: String,
}

impl Enforced {
    /// A new process does not know what the last one had rendered.
    pub fn note_start(&mut self) {
        self.objects.clear();
        self.spared.clear();
    }

    pub fn note_wishes(&mut self, wishes: &Wishes, has_namespace_changed: bool, now: Time) {
        self.spared.retain(|key, _| !wishes.is_wanted(key));
        self.objects.retain(|key, Watched { pair, template, namespace_uid }| {
            let is_same_namespace =
                wishes.namespace(pair).is_some_and(|it| it["metadata"]["uid"] == **namespace_uid);
            let is_dropped = !wishes.is_wanted(key) && !wishes.is_failing(pair, *template);
            if is_same_namespace && is_dropped && has_namespace_changed {
                self.spared.insert(key.clone(), now + self.deletion_delay);
            }
            is_same_namespace && !is_dropped && !wishes.is_paused(pair)
        });
    }

    pub fn check_deletion(&self, key: &ObjectKey, now: Time) {
        assert!(self.spared.get(key).is_none_or(|until| *until <= now), "{key} is deleted within the delay");
    }

    pub fn check_rest(&mut self, trouble: Trouble, now: Time) {
        let Trouble { wishes, server, .. } = trouble;
        for (key, watched) in self.objects.iter().filter(|(key, _)| !server.refuses(key)) {
            let stored = server.objects.get(key).filter(|object| is_intact(object));
            let Some(stored) = stored else { panic!("{key} is no longer enforced") };
            if watched.template == Template::Stamp && !wishes.is_frozen(&watched.pair) {
                let is_excepted = wishes.config(&watched.pair).unwrap().has_exception(&watched.pair.1, now);
                assert_eq!(stored["data"]["flavor"] == "exceptional", is_excepted, "the exception in {key}");
            }
        }
        self.watch_what_is_in_place(trouble);
        self.watch_quotas_of_failing_templates(trouble);
    }

    fn watch_what_is_in_place(&mut self, trouble: Trouble) {
        for wish in [Template::Note, Template::OwnQuota, Template::Stamp]
            .iter()
            .flat_map(|it| trouble.wishes.of_template(*it))
        {
            self.objects.remove(&wish.key);
            let stored = trouble.server.objects.get(&wish.key).unwrap_or(&Value::Null);
            // Only changes wait for a ring, so an exact quota that matches is adopted there too.
            let matches = wish.template == Template::OwnQuota && *content(stored) == wish.content;
            let may_write = !trouble.wishes.is_paused(&wish.pair) && !trouble.server.refuses(&wish.key);
            if !trouble.holds_up(&wish.key) || (matches && may_write) {
                assert!(is_managed(stored), "{} matches, and is not adopted", wish.key);
                self.watch(trouble.wishes, &wish.key, &wish.pair, wish.template);
            }
        }
    }

    /// These are kept as they were found, also by a process that has never rendered them.
    fn watch_quotas_of_failing_templates(&mut self, Trouble { wishes, server, .. }: Trouble) {
        for (config, namespace) in CONFIGS.into_iter().flat_map(|config| NAMESPACES.map(|it| (config, it))) {
            let pair = (config.to_owned(), namespace.to_owned());
            let key = ObjectKey::new(Kind::parse(Kind::QUOTA), namespace, config);
            let stored = server.objects.get(&key).filter(|quota| is_intact(quota));
            let is_failing = wishes.is_failing(&pair, Template::OwnQuota) && !wishes.is_frozen(&pair);
            if is_failing && stored.and_then(owner_of).as_ref() == Some(&pair) {
                self.watch(wishes, &key, &pair, Template::OwnQuota);
            }
        }
    }

    fn watch(&mut self, wishes: &Wishes, key: &ObjectKey, pair: &Pair, template: Template) {
        let namespace_uid = text(wishes.namespace(pair).unwrap(), "/metadata/uid").into();
        self.objects.insert(key.clone(), Watched { pair: pair.clone(), template, namespace_uid });
    }
}

fn is_intact(object: &Value) -> bool {
    is_managed(object) && !object.to_string().contains("loose")
}
