//! Guards: the admission policies with which the API server refuses what a repair could only undo.
//!
//! The policies are pure functions of the configs. Each of a config's guards is served as a subject of its own, by a
//! revision that renders a policy and its binding. So they are claimed, shared, repaired and deleted as any object is.

mod cel;
mod deletion;
mod exclusive;
mod inputs;
mod namespaces;
mod objects;
mod pods;
mod policy;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Value, json};

pub use inputs::stored_keys;
pub use pods::{has_platform_name, is_exempt_from_pods};

use super::selection::Selection;
use super::{Config, Revision};
use crate::api::Guard;
use crate::catalog::Catalog;
use crate::core::messages::Options;
use crate::core::problem::{Problem, Reason};
use crate::core::subject::Subject;
use crate::drift::{Digest, Marks, digest};
use crate::key::{ConfigKey, GUARD_PREFIX, Kind, Name, ObjectKey, Pair};
use crate::refusal::Refusal;
use policy::{Account, Policy, may_patch_configs, named, policy_name, resource_rule, validation};

pub struct Guards {
    by_pair: BTreeMap<Pair, Served>,
    has_pod_guard: bool,
    is_outdated: bool,
    /// Why the operator cannot set the condition that opens a namespace, for any namespace.
    opening_refusal: Option<Refusal>,
    allows_system_namespaces: bool,
    /// The guards end with this account's rights. With `None` they always hold.
    account: Option<Account>,
    /// A command learns the operator's account from the stored policies.
    is_a_command: bool,
    nobody: Rc<Subject>,
}

#[derive(Clone)]
struct Served {
    /// The name of the policy. Its binding has the same.
    name: Name,
    revision: Rc<Revision>,
    /// `None` once its config has gone, so that a successor of the same name has its policies rendered.
    content: Option<Digest>,
}

impl Default for Guards {
    fn default() -> Self {
        Self::new(&Options::default())
    }
}

/// The pairs in whose name a config would claim the policies of each guard.
pub fn guard_pairs(config: &ConfigKey) -> [Pair; 5] {
    Guard::ALL.map(|guard| pair_of(config, guard))
}

/// The guard of a stored policy, if that says that this config has a part in it.
pub fn guard_behind(config: &ConfigKey, policy: &Value) -> Option<Guard> {
    let key = ObjectKey::of(&Kind::parse(Kind::ADMISSION_POLICY), policy);
    let guard = Guard::ALL.into_iter().find(|guard| *key.name == policy_name(*guard, config))?;
    let marks = Marks::read(&key, policy)?;
    let is_sharer = marks.sharers().is_some_and(|sharers| sharers.contains(config));
    (marks.owner.config == *config || is_sharer).then_some(guard)
}

/// The config of a stored policy for the guard `Pods`, and whom that policy selects.
pub fn stored_pod_guard(policy: &Value) -> Option<(ConfigKey, Selection)> {
    let key = ObjectKey::of(&Kind::parse(Kind::ADMISSION_POLICY), policy);
    let config = Marks::read(&key, policy)?.owner.config.clone();
    (*key.name == policy_name(Guard::Pods, &config)).then_some((config, pods::stored_selection(policy)?))
}

fn pair_of(config: &ConfigKey, guard: Guard) -> Pair {
    config.with(&format!("{GUARD_PREFIX}{guard:?}").into())
}

impl Guards {
    pub fn new(options: &Options) -> Self {
        Self {
            by_pair: BTreeMap::new(),
            has_pod_guard: false,
            is_outdated: false,
            opening_refusal: None,
            allows_system_namespaces: options.allow_system_namespaces,
            account: options.user_name.as_deref().and_then(Account::of_user),
            is_a_command: options.own_namespace.is_none(),
            nobody: Subject::new(json!({})).into(),
        }
    }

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

    /// The policy that guards the keys of teams, and its binding. `None` for a command, which takes those for granted.
    pub fn objects_of_teams(&self, name: &str, catalog: &Catalog) -> Option<Vec<Value>> {
        (!self.is_a_command).then(|| self.objects(inputs::policy_of_teams(), name, "Teams", catalog))
    }

    fn objects(&self, mut policy: Policy, name: &str, label: &str, catalog: &Catalog) -> Vec<Value> {
        if let Some(account) = &self.account {
            policy.end_with(account);
        }
        policy.objects(name, label, catalog)
    }

    pub(super) fn needs(&self, name: &Name) -> bool {
        self.by_pair.values().any(|served| served.name == *name)
    }

    pub(super) fn outdate(&mut self) {
        self.is_outdated = true;
    }

    pub(super) fn recover_account(&mut self, policy: &Value) {
        if self.is_a_command && self.account.is_none() {
            self.account = Account::in_stored(policy);
            self.is_outdated |= self.account.is_some();
        }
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

    /// `unknown` are the configs of which neither the spec nor the stored policies have told yet which guards they
    /// have.
    pub(super) fn update<'a>(
        &mut self,
        configs: impl Iterator<Item = (&'a ConfigKey, &'a Config)>,
        unknown: impl Iterator<Item = &'a ConfigKey>,
        catalog: &Catalog,
    ) -> Option<Vec<Pair>> {
        if !self.is_outdated {
            return None;
        }
        self.is_outdated = false;
        let guarded: Vec<_> = configs.filter(|(_, config)| !config.safeguards.guards.is_empty()).collect();
        let earlier = std::mem::take(&mut self.by_pair);
        self.add_all(&guarded, catalog);
        for key in unknown {
            // The status tells of the guard `Pods`.
            for guard in [Guard::Objects, Guard::Inputs, Guard::Deletion, Guard::Exclusive] {
                self.add(guard, &[key], Policy::default(), catalog);
            }
        }

        let content = |all: &BTreeMap<Pair, Served>, pair| all.get(pair).map(|served| served.content);
        let pairs: BTreeSet<&Pair> = earlier.keys().chain(self.by_pair.keys()).collect();
        let changed =
            pairs.into_iter().filter(|pair| content(&earlier, pair) != content(&self.by_pair, pair));
        Some(changed.cloned().collect())
    }

    fn add_all(&mut self, configs: &[(&ConfigKey, &Config)], catalog: &Catalog) {
        let having =
            |guard| Vec::from_iter(configs.iter().copied().filter(|(_, config)| config.has_guard(guard)));
        let (with_objects, with_inputs) = (having(Guard::Objects), having(Guard::Inputs));
        self.add(Guard::Objects, &keys_of(&with_objects), objects::policy(&with_objects), catalog);
        self.add(Guard::Inputs, &keys_of(&with_inputs), inputs::policy(&with_inputs), catalog);
        for (key, config) in having(Guard::Deletion) {
            let policy = deletion::policy(key, config, self.allows_system_namespaces);
            self.add(Guard::Deletion, &[key], policy, catalog);
        }
        for (key, config) in having(Guard::Exclusive) {
            let policy = exclusive::policy(key, config, catalog, self.allows_system_namespaces);
            self.add(Guard::Exclusive, &[key], policy, catalog);
        }
        self.has_pod_guard = !having(Guard::Pods).is_empty();
        // Without the right to open any namespace, `Pods` would close them all for good.
        if self.opening_refusal.is_some() {
            return;
        }
        for (key, config) in having(Guard::Pods) {
            if let Some(policy) = pods::policy(key, config) {
                self.add(Guard::Pods, &[key], policy, catalog);
            }
        }
    }

    fn add(&mut self, guard: Guard, configs: &[&ConfigKey], policy: Policy, catalog: &Catalog) {
        let Some(first) = configs.first() else { return };
        let name = policy_name(guard, first);
        let objects = self.objects(policy, &name, &format!("{guard:?}"), catalog);
        let mut revision = Revision::of_objects(&objects);
        if objects.is_empty() {
            // A template that does not parse keeps its objects as they are.
            revision.templates.push(None);
            revision
                .mistakes
                .push(Problem::failure(Reason::InvalidSelector, "it is unknown what the config guards"));
        }
        let served = Served { name: name.into(), revision: revision.into(), content: Some(digest(&objects)) };
        self.by_pair.extend(configs.iter().map(|key| (pair_of(key, guard), served.clone())));
    }
}

fn keys_of<'a>(configs: &[(&'a ConfigKey, &Config)]) -> Vec<&'a ConfigKey> {
    configs.iter().map(|(key, _)| *key).collect()
}
