//! Guards: the admission policies with which the API server refuses what a repair could only undo.
//!
//! The policies are pure functions of the configs. Each of a config's guards is served as a subject of its own, by a
//! revision that renders a policy and its binding. So they are claimed, shared, repaired and deleted as any object is.

mod cel;
mod inputs;
mod objects;
mod pods;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Value, json};

pub use inputs::stored_keys;

use super::{Config, Revision};
use crate::api::{GUARD_LABEL, Guard};
use crate::catalog::Catalog;
use crate::core::change::{Change, Dependency};
use crate::core::problem::{Problem, Reason};
use crate::core::subject::Subject;
use crate::drift::{Digest, Marks, digest};
use crate::key::{ConfigKey, ConfigKind, GUARD_PREFIX, Kind, Name, ObjectKey, Pair};
use crate::refusal::Refusal;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
/// The guards of which all configs share one policy, with its name.
const SHARED_POLICIES: [(Guard, &str); 2] = [(Guard::Objects, objects::NAME), (Guard::Inputs, inputs::NAME)];

pub struct Guards {
    by_pair: BTreeMap<Pair, Served>,
    /// The names of the policies. Each one's binding has the same.
    names: BTreeSet<Name>,
    has_pod_guard: bool,
    is_outdated: bool,
    /// Why the operator cannot set the condition that opens a namespace.
    opening_refusal: Option<Refusal>,
    nobody: Rc<Subject>,
}

#[derive(Clone)]
struct Served {
    name: Name,
    revision: Rc<Revision>,
    /// `None` once its config has gone, so that a successor of the same name has its policies rendered.
    content: Option<Digest>,
}

/// What differs between the policies.
struct Policy {
    name: String,
    /// `None` if it cannot be told now, so that the policy has to stay as it is.
    spec: Option<Value>,
}

impl Default for Guards {
    fn default() -> Self {
        Self {
            by_pair: BTreeMap::new(),
            names: BTreeSet::new(),
            has_pod_guard: false,
            is_outdated: false,
            opening_refusal: None,
            nobody: Subject::new(json!({})).into(),
        }
    }
}

/// The pairs in whose name a config would claim the policies of each guard.
pub fn guard_pairs(config: &ConfigKey) -> [Pair; 3] {
    [Guard::Objects, Guard::Inputs, Guard::Pods].map(|guard| pair_of(config, guard))
}

/// The guard of a stored policy that all configs share, if its marks say that this config has a part in it.
pub fn shared_by(config: &ConfigKey, policy: &Value) -> Option<Guard> {
    let key = ObjectKey::of(&Kind::parse(Kind::ADMISSION_POLICY), policy);
    let (guard, _) = SHARED_POLICIES.into_iter().find(|(_, name)| *key.name == *name)?;
    let marks = Marks::read(&key, policy)?;
    let is_sharer = marks.sharers().is_some_and(|sharers| sharers.contains(config));
    (marks.owner.pair.config == *config || is_sharer).then_some(guard)
}

fn pair_of(config: &ConfigKey, guard: Guard) -> Pair {
    config.with(&format!("{GUARD_PREFIX}{guard:?}").into())
}

impl Guards {
    pub fn revision(&self, pair: &Pair) -> Option<&Rc<Revision>> {
        self.by_pair.get(pair).map(|served| &served.revision)
    }

    /// What a guard's policies are rendered for, in place of a subject. `None` unless the pair is a guard in force.
    pub fn subject(&self, pair: &Pair) -> Option<&Rc<Subject>> {
        self.by_pair.contains_key(pair).then_some(&self.nobody)
    }

    /// Whether any config has the guard `Pods`.
    pub fn has_pod_guard(&self) -> bool {
        self.has_pod_guard
    }

    pub fn opening_refusal(&self) -> Option<&Refusal> {
        self.opening_refusal.as_ref()
    }

    pub(super) fn needs(&self, name: &Name) -> bool {
        self.names.contains(name)
    }

    pub(super) fn outdate(&mut self) {
        self.is_outdated = true;
    }

    pub(super) fn forget_config(&mut self, config: &ConfigKey) {
        for pair in guard_pairs(config) {
            if let Some(served) = self.by_pair.get_mut(&pair) {
                served.content = None;
            }
        }
        self.outdate();
    }

    /// Says whether that is news.
    pub(super) fn set_opening_refusal(&mut self, refusal: Option<&Refusal>) -> bool {
        let is_news = refusal != self.opening_refusal.as_ref();
        if is_news {
            self.opening_refusal = refusal.cloned();
            self.is_outdated = true;
        }
        is_news
    }

    /// `unknown` are the configs of which neither the spec nor the stored policies have told yet which guards they have.
    pub(super) fn update<'a>(
        &mut self,
        configs: impl Iterator<Item = (&'a ConfigKey, &'a Config)>,
        unknown: impl Iterator<Item = &'a ConfigKey>,
        catalog: &Catalog,
    ) -> Option<Vec<Change>> {
        if !self.is_outdated {
            return None;
        }
        self.is_outdated = false;
        let guarded: Vec<_> = configs.filter(|(_, config)| !config.safeguards.guards.is_empty()).collect();
        let earlier = std::mem::take(&mut self.by_pair);
        self.add_all(&guarded, catalog);
        for key in unknown {
            for (guard, name) in SHARED_POLICIES {
                self.add(guard, [key], Policy { name: name.into(), spec: None }, catalog);
            }
        }
        self.names = self.by_pair.values().map(|served| served.name.clone()).collect();

        let content = |all: &BTreeMap<Pair, Served>, pair| all.get(pair).map(|served| served.content);
        let pairs: BTreeSet<&Pair> = earlier.keys().chain(self.by_pair.keys()).collect();
        let changed =
            pairs.into_iter().filter(|pair| content(&earlier, pair) != content(&self.by_pair, pair));
        Some(changed.map(|pair| Change::Input(Dependency::Guard(pair.clone()))).collect())
    }

    fn add_all(&mut self, configs: &[(&ConfigKey, &Config)], catalog: &Catalog) {
        let having =
            |guard| Vec::from_iter(configs.iter().copied().filter(|(_, config)| config.has_guard(guard)));
        let (with_objects, with_inputs) = (having(Guard::Objects), having(Guard::Inputs));
        self.add(
            Guard::Objects,
            with_objects.iter().map(|(key, _)| *key),
            objects::policy(&with_objects),
            catalog,
        );
        self.add(
            Guard::Inputs,
            with_inputs.iter().map(|(key, _)| *key),
            inputs::policy(&with_inputs),
            catalog,
        );
        self.has_pod_guard = !having(Guard::Pods).is_empty();
        // Without the right to open any namespace, `Pods` would close them all for good.
        if self.opening_refusal.as_ref().is_some_and(Refusal::is_for_lack_of_rights) {
            return;
        }
        for (key, config) in having(Guard::Pods) {
            if let Some(policy) = pods::policy(key, config) {
                self.add(Guard::Pods, [key], policy, catalog);
            }
        }
    }

    fn add<'a>(
        &mut self,
        guard: Guard,
        configs: impl IntoIterator<Item = &'a ConfigKey>,
        policy: Policy,
        catalog: &Catalog,
    ) {
        let mut configs = configs.into_iter().peekable();
        if configs.peek().is_none() {
            return;
        }
        let objects = policy.objects(guard, catalog);
        let mut revision = Revision::of_objects(&objects);
        if objects.is_empty() {
            // A template that does not parse keeps its objects as they are.
            revision.templates.push(None);
            revision
                .mistakes
                .push(Problem::failure(Reason::InvalidSelector, "it is unknown whom the config selects"));
        }
        let served =
            Served { name: policy.name.into(), revision: revision.into(), content: Some(digest(&objects)) };
        self.by_pair.extend(configs.map(|key| (pair_of(key, guard), served.clone())));
    }
}

impl Policy {
    /// The policy and its binding. They spell out the server's defaults, so that a restart finds nothing to check.
    fn objects(&self, guard: Guard, catalog: &Catalog) -> Vec<Value> {
        let Some(mut spec) = self.spec.clone() else { return Vec::new() };
        spec["failurePolicy"] = "Fail".into();
        let defaults = json!({"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}});
        json_patch::merge(&mut spec["matchConstraints"], &defaults);
        let mut metadata = json!({"name": self.name, "labels": {GUARD_LABEL: format!("{guard:?}")}});
        if let Some(uid) = &catalog.config_crd_uid {
            let kind = ConfigKind::Namespace.kind();
            let name = format!("{}.{}", kind.plural_of_our_own(), kind.group());
            metadata["ownerReferences"] = json!([{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "name": name, "uid": uid}]);
        }
        let object = |kind: &str, spec: Value| json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec});
        vec![
            object("ValidatingAdmissionPolicy", spec),
            object(
                "ValidatingAdmissionPolicyBinding",
                json!({"policyName": self.name, "validationActions": ["Deny"]}),
            ),
        ]
    }
}

fn resource_rule(group: &str, resources: &[&str], operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations, "scope": "*"})
}

/// A variable, or a match condition.
fn named(name: &str, expression: impl AsRef<str>) -> Value {
    json!({"name": name, "expression": expression.as_ref()})
}

/// Refuses a request unless `expression` holds. `message` is an expression too.
fn validation(expression: &str, message: &str) -> Value {
    json!({"expression": expression, "messageExpression": message, "reason": "Forbidden"})
}
