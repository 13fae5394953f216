//! What the configs ask for, given one state of the configs, the namespaces and the looked-up ConfigMap.

use std::collections::BTreeMap;

use serde_json::Value;

use super::people::switch_key;
use super::server::{config_key, namespace_key};
use super::templates::{Reading, Rendering, Template};
use crate::drift::OWNER;
use crate::key::{ConfigKind, Kind, ObjectKey, is_terminating, items, text};

/// The names of a config and of a namespace.
pub type Pair = (String, String);

pub struct Wishes {
    /// Strongest first.
    pub objects: Vec<Wish>,
    /// The templates that fail, for each pair whose config selects the namespace.
    pub failures: BTreeMap<Pair, Vec<Template>>,
    paused_configs: Vec<String>,
    unparsable_configs: Vec<String>,
}

#[derive(Clone)]
pub struct Wish {
    pub pair: Pair,
    pub template: Template,
    pub key: ObjectKey,
    pub content: Value,
}

impl Wishes {
    pub fn of(objects: &BTreeMap<ObjectKey, Value>) -> Self {
        let mut wishes = Self {
            objects: Vec::new(),
            failures: BTreeMap::new(),
            paused_configs: Vec::new(),
            unparsable_configs: Vec::new(),
        };
        let picked = text(&objects[&switch_key()], "/data/pick");
        for config in
            oldest_first(objects, &ConfigKind::Namespace.kind()).filter(|config| !is_terminating(config))
        {
            wishes.add_config(config, objects, picked);
        }
        wishes
    }

    fn add_config(&mut self, object: &Value, objects: &BTreeMap<ObjectKey, Value>, picked: &str) {
        let config = text(object, "/metadata/name");
        let has = |template: &Template| {
            let wanted = template.text(config);
            items(&object["spec"]["templates"]).iter().any(|stored| stored["objectTemplate"] == wanted)
        };
        let templates = Vec::from_iter(Template::ALL.into_iter().filter(has));
        if !object["spec"]["pausedSelector"].is_null() {
            self.paused_configs.push(config.into());
        }
        if templates.contains(&Template::Unparsable) {
            self.unparsable_configs.push(config.into());
        }
        let size = text(object, "/spec/labelSelector/matchLabels/size");
        for namespace in oldest_first(objects, &Kind::parse(Kind::NAMESPACE)) {
            if text(namespace, "/metadata/labels/size") == size {
                let subject = text(namespace, "/metadata/name");
                let value = namespace["metadata"]["annotations"]["value"].as_str();
                self.add_pair(&templates, &Reading { config, subject, size, value, picked });
            }
        }
    }

    fn add_pair(&mut self, templates: &[Template], reading: &Reading) {
        let pair = (reading.config.to_owned(), reading.subject.to_owned());
        for &template in templates {
            match template.render(reading) {
                Rendering::Object(key, content) => {
                    self.objects.push(Wish { pair: pair.clone(), template, key, content })
                }
                Rendering::Failure => self.failures.entry(pair.clone()).or_default().push(template),
                Rendering::Nothing => {}
            }
        }
    }

    pub fn for_object<'a>(&'a self, key: &'a ObjectKey) -> impl Iterator<Item = &'a Wish> {
        self.objects.iter().filter(move |wish| wish.key == *key)
    }

    /// Whether the pair may want more than it renders.
    pub fn is_in_doubt(&self, pair: &Pair) -> bool {
        self.failures.contains_key(pair) || self.unparsable_configs.contains(&pair.0)
    }

    pub fn is_failing(&self, pair: &Pair, template: Template) -> bool {
        self.failures.get(pair).is_some_and(|failing| failing.contains(&template))
    }

    pub fn is_paused(&self, (config, _): &Pair) -> bool {
        self.paused_configs.contains(config)
    }

    /// The templates that are to bring a pair's subject a quota, whether or not they can.
    pub fn quota_bringers(&self) -> impl Iterator<Item = (Pair, Template)> {
        let rendering = self.objects.iter().map(|wish| (wish.pair.clone(), wish.template));
        let failing =
            self.failures.iter().flat_map(|(pair, templates)| templates.iter().map(|it| (pair.clone(), *it)));
        rendering.chain(failing).filter(|(_, template)| template.is_for_a_quota())
    }

    /// Whether several configs want different quotas of one name in the subject, so that all but one of them fail.
    pub fn has_conflict(&self, subject: &str) -> bool {
        let contested = self.objects.iter().filter(|wish| wish.template == Template::ContestedQuota);
        contested.filter(|wish| wish.pair.1 == subject).count() > 1
    }

    /// Whether a paused config may remember a claim on the wish's object, and so hold it as it is. Only three
    /// templates give an object that several configs claim.
    pub fn may_be_held_by_paused_doubt(&self, wish: &Wish) -> bool {
        let mut failing = self.failures.keys().filter(|pair| self.is_paused(pair));
        let is_unparsable = self.unparsable_configs.iter().any(|config| self.paused_configs.contains(config));
        match wish.template {
            Template::SharedRole => is_unparsable || failing.next().is_some(),
            Template::ContestedQuota | Template::Volume => {
                is_unparsable || failing.any(|(_, subject)| *subject == wish.pair.1)
            }
            _ => false,
        }
    }

    /// Whether any config fails, is refused or is paused, for this subject or with `None` for any.
    pub fn has_trouble(&self, subject: Option<&str>) -> bool {
        let is_meant = |(_, other): &Pair| subject.is_none_or(|subject| subject == other);
        let mut refused = self.objects.iter().filter(|wish| wish.template == Template::RefusedQuota);
        !self.paused_configs.is_empty()
            || !self.unparsable_configs.is_empty()
            || self.failures.keys().any(is_meant)
            || refused.any(|wish| is_meant(&wish.pair))
    }
}

fn oldest_first<'a>(
    objects: &'a BTreeMap<ObjectKey, Value>,
    kind: &Kind,
) -> impl Iterator<Item = &'a Value> + use<'a> {
    let mut of_kind =
        Vec::from_iter(objects.iter().filter(|(key, _)| key.kind == *kind).map(|(_, object)| object));
    of_kind.sort_by_key(|object| text(object, "/metadata/creationTimestamp"));
    of_kind.into_iter()
}

/// Whether wishes depend on this object.
pub fn is_input(key: &ObjectKey) -> bool {
    *key == switch_key() || *key == config_key(&key.name) || *key == namespace_key(&key.name)
}

/// The pair that an object's owner mark names, if the mark is the object's own.
pub fn owner_of(object: &Value) -> Option<Pair> {
    let mark: Value = serde_json::from_str(object["metadata"]["annotations"][OWNER].as_str()?).ok()?;
    let is_own = mark["object"]["name"] == object["metadata"]["name"];
    is_own.then(|| (text(&mark, "/config/name").to_owned(), text(&mark, "/subject").to_owned()))
}
