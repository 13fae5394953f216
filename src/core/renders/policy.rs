//! How a rendered object is enforced, and whether it outlives its claim.

use serde_json::Value;

use crate::api::{DeletionPolicy, Enforcement, IfExists};
use crate::core::cluster::objects_in;
use crate::core::configs::ObjectTemplate;
use crate::drift::{Origin, Precondition, is_disposable};
use crate::key::{Kind, ObjectKey, text};
use crate::render::{Answers, Query};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Policy {
    pub retention: Retention,
    /// Whether the object may be deleted although the operator has only found it.
    pub is_disposable: bool,
    pub if_exists: IfExists,
    /// The template looks the object up, by name or in a list, so it may be the source of what is rendered.
    pub is_looked_up: bool,
    /// The template looks up Secrets, so any of the object's values may come from one.
    pub may_hold_secrets: bool,
}

/// When an object, or the fields of a patch, stay after the claim has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Retention {
    #[default]
    Never,
    IfFound,
    Always,
}

/// One object of a template's output, with all that its policy depends on.
pub struct Candidate<'a> {
    pub template: &'a ObjectTemplate,
    pub key: &'a ObjectKey,
    pub body: &'a Value,
    pub is_subject: bool,
    /// The template's lookups.
    pub asked: &'a [Query],
    pub answers: &'a Answers,
}

impl Policy {
    /// The origin of an object for which nothing records one. It counts as found if it may be a source of copies.
    pub fn assumed_origin(self) -> Origin {
        if self.is_looked_up { Origin::Found } else { Origin::Made }
    }

    pub fn retains(self, origin: Origin) -> bool {
        self.retention == Retention::Always || (self.retention, origin) == (Retention::IfFound, Origin::Found)
    }
}

impl Candidate<'_> {
    pub fn enforcement(&self) -> Enforcement {
        self.template.enforcement.unwrap_or_else(|| self.default_enforcement())
    }

    fn default_enforcement(&self) -> Enforcement {
        let kind = &self.key.kind;
        match kind.as_str() {
            _ if self.is_subject => Enforcement::Patch,
            Kind::SERVICE_ACCOUNT if *self.key.name == "default" => Enforcement::Patch,
            // A field that someone adds to an object of these kinds loosens it.
            Kind::CLUSTER_ROLE if self.body.get("aggregationRule").is_none() => Enforcement::Exact,
            Kind::ROLE => Enforcement::Exact,
            _ if kind.is_fence() || kind.is_binding() => Enforcement::Exact,
            _ => Enforcement::Declared,
        }
    }

    pub fn policy(&self) -> Policy {
        let is_looked_up = self.lookups().next().is_some();
        Policy {
            retention: self.retention(is_looked_up),
            is_disposable: is_disposable(&self.key.kind, self.enforcement(), self.template.deletion_policy),
            if_exists: self.template.if_exists,
            is_looked_up,
            may_hold_secrets: self.asked.iter().any(|query| query.kind == Kind::SECRET),
        }
    }

    fn retention(&self, is_looked_up: bool) -> Retention {
        let enforcement = self.enforcement();
        let is_named_in_lookup = self.lookups().any(|query| !query.name.is_empty());
        match self.template.deletion_policy {
            _ if self.is_subject && enforcement != Enforcement::Patch => Retention::Always,
            Some(DeletionPolicy::Retain) => Retention::Always,
            Some(DeletionPolicy::Delete) => Retention::Never,
            None if enforcement == Enforcement::Patch => Retention::Never,
            // A template that reads its own object back may keep something there that it cannot make again.
            None if self.key.kind.holds_data() || is_named_in_lookup => Retention::Always,
            None if is_looked_up || enforcement == Enforcement::CreateOnly => Retention::IfFound,
            None => Retention::Never,
        }
    }

    /// The lookups that show the object, or would if it existed. One with a selector tells only by showing it.
    fn lookups(&self) -> impl Iterator<Item = &Query> {
        let is_relevant = |query: &&Query| {
            covers(query, self.key) && (query.selector.is_empty() || self.found_by(query).is_some())
        };
        self.asked.iter().filter(is_relevant)
    }

    fn found_by(&self, query: &Query) -> Option<&Value> {
        let answer = self.answers.get(query)?.as_deref().ok()?;
        let is_the_object = |object: &&Value| {
            text(object, "/metadata/name") == *self.key.name
                && text(object, "/metadata/namespace") == *self.key.namespace
        };
        objects_in(answer).find(is_the_object)
    }

    /// The object as the template has read it.
    pub fn precondition(&self, subject: &Value) -> Option<Precondition> {
        match self.lookups().next() {
            Some(query) => {
                Some(self.found_by(query).map_or(Precondition::Absent, Precondition::of_looked_up))
            }
            None => self.is_subject.then(|| Precondition::of_subject(subject)),
        }
    }
}

/// The other object of which `body` is a whole copy. Only a template that prints an object whole renders a uid.
pub fn original_of<'a>(
    key: &ObjectKey,
    body: &Value,
    mut read: impl Iterator<Item = &'a Value>,
) -> Option<&'a Value> {
    let uid = body["metadata"].get("uid")?;
    let original = read.find(|object| object["metadata"]["uid"] == *uid)?;
    (ObjectKey::of(&Kind::of(original), original) != *key).then_some(original)
}

/// Whether the lookup names the object, or lists its like.
pub fn covers(query: &Query, key: &ObjectKey) -> bool {
    let is_list = query.name.is_empty();
    let has_namespace = key.namespace.is_empty()
        || query.namespace == *key.namespace
        || (is_list && query.namespace.is_empty());
    (is_list || query.name == *key.name)
        && has_namespace
        && Kind::from_api_version(&query.api_version, &query.kind) == key.kind
}
