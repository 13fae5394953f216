//! What the configs ask for, given what the operator has been told.

use std::collections::BTreeMap;

use serde_json::Value;

use super::configs::{Config, Mistake, Revision};
use super::templates::{Reading, Template};
use super::told::Told;
use crate::drift::{OWNER, is_managed};
use crate::key::{ObjectKey, text};

/// The names of a config and of a namespace.
pub type Pair = (String, String);

#[derive(Default)]
pub struct Wishes {
    pub told: Told,
    /// Strongest first.
    pub objects: Vec<Wish>,
    /// The templates that fail, for each pair whose config selects the namespace.
    failures: BTreeMap<Pair, Vec<Template>>,
}

#[derive(Clone)]
pub struct Wish {
    pub pair: Pair,
    pub template: Template,
    pub key: ObjectKey,
    pub content: Value,
}

impl Wishes {
    /// Works the wishes out again, after `told` has changed.
    pub fn update(&mut self) {
        let Self { told, objects, failures } = self;
        objects.clear();
        failures.clear();
        let created = |object| text(object, "/metadata/creationTimestamp");
        let mut pairs = Vec::new();
        for config in told.configs.values().filter(|config| !config.is_deleting()) {
            pairs.extend(told.namespaces.values().map(|namespace| (config, namespace)));
        }
        pairs.retain(|(config, namespace)| config.revision_for(Some(namespace)).selects(namespace));
        pairs.sort_by_key(|(config, namespace)| (created(&config.object), created(namespace)));

        for (config, namespace) in pairs {
            let pair = (config.name().to_owned(), text(namespace, "/metadata/name").to_owned());
            let reading = Reading { config: config.name(), namespace, looked_up: &told.looked_up };
            let revision = config.revision_for(Some(namespace));
            for &template in &revision.templates {
                let rendered =
                    template.render(&reading).filter(|_| revision.mistake != Some(Mistake::Parameter));
                let wish = |(key, content)| Wish { pair: pair.clone(), template, key, content };
                match rendered {
                    Some(rendered) => objects.extend(rendered.into_iter().map(wish)),
                    None => failures.entry(pair.clone()).or_default().push(template),
                }
            }
        }
    }

    pub fn for_object<'a>(&'a self, key: &'a ObjectKey) -> impl Iterator<Item = &'a Wish> {
        self.objects.iter().filter(move |wish| wish.key == *key)
    }

    pub fn is_wanted(&self, key: &ObjectKey) -> bool {
        self.for_object(key).next().is_some()
    }

    pub fn of_template(&self, template: Template) -> impl Iterator<Item = &Wish> {
        self.objects.iter().filter(move |wish| wish.template == template)
    }

    pub fn config(&self, (config, _): &Pair) -> Option<&Config> {
        self.told.configs.get(config)
    }

    pub fn namespace(&self, (_, subject): &Pair) -> Option<&Value> {
        self.told.namespaces.get(subject)
    }

    pub fn revision(&self, pair: &Pair) -> Option<&Revision> {
        Some(self.config(pair)?.revision_for(self.namespace(pair)))
    }

    /// The mistake of the revision that serves the pair. That of a config which is being deleted does not matter.
    pub fn mistake(&self, pair: &Pair) -> Option<Mistake> {
        self.config(pair).filter(|config| !config.is_deleting())?;
        self.revision(pair)?.mistake
    }

    /// Whether the pair may want more than it renders.
    pub fn is_in_doubt(&self, pair: &Pair) -> bool {
        self.failures.contains_key(pair) || self.mistake(pair).is_some()
    }

    pub fn is_failing(&self, pair: &Pair, template: Template) -> bool {
        self.mistake(pair) >= Some(Mistake::Selector)
            || self.failures.get(pair).is_some_and(|failing| failing.contains(&template))
    }

    /// Whether the config has a mistake, or fails for any namespace.
    pub fn has_doubt(&self, config: &Config) -> bool {
        let has_failures = self.failures.keys().any(|(failing, _)| failing == config.name());
        has_failures || config.latest.mistake.is_some()
    }

    pub fn is_paused(&self, pair: &Pair) -> bool {
        self.config(pair).is_some_and(|config| config.pauses(self.namespace(pair)))
    }

    /// Whether the pair may change nothing, since it is paused or waits for its ring with no stable revision.
    pub fn is_frozen(&self, pair: &Pair) -> bool {
        self.is_paused(pair)
            || self.config(pair).is_some_and(|config| config.makes_wait(self.namespace(pair)))
    }

    /// Whether a template that renders a quota fails for the namespace, in any config.
    pub fn fails_at_a_quota(&self, namespace: &str) -> bool {
        let mut failing = self.failures.iter().filter(|((_, subject), _)| subject == namespace);
        failing.any(|(_, templates)| templates.iter().any(|template| template.is_for_a_quota()))
    }

    pub fn quotas_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a ObjectKey> {
        self.objects
            .iter()
            .map(|wish| &wish.key)
            .filter(move |key| key.kind.is_fence() && *key.namespace == namespace)
    }
}

/// An object's owner mark. It is null unless the object bears our label, and the mark is its own.
pub fn owner_mark(object: &Value) -> Value {
    let text = object["metadata"]["annotations"][OWNER].as_str().unwrap_or("null");
    let mark: Value = serde_json::from_str(text).unwrap();
    let is_own = is_managed(object) && mark["object"]["name"] == object["metadata"]["name"];
    if is_own { mark } else { Value::Null }
}

/// The pair that owns an object by its marks. A patch owns nothing.
pub fn owner_of(object: &Value) -> Option<Pair> {
    let mark = owner_mark(object);
    let is_owned = !mark.is_null() && mark["then"] != "Unpatch";
    is_owned.then(|| (text(&mark, "/config/name").to_owned(), text(&mark, "/subject").to_owned()))
}

pub fn names_of(pair: &crate::key::Pair) -> Pair {
    (pair.config.name.to_string(), pair.subject.to_string())
}
