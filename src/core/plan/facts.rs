//! What the first five parts know, and the questions that take more than one of them to answer.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Act, May, Reasons};
use crate::catalog::API_KINDS;
use crate::core::budgets::Budgets;
use crate::core::change::Change;
use crate::core::cluster::{Cluster, Listing, NeededWatches, Tenancy};
use crate::core::comparisons::Comparisons;
use crate::core::configs::{Configs, Life, MaxDeletions, Pause, Revision};
use crate::core::messages::WatchKey;
use crate::core::objects::{Age, Objects, Recovery, Replacement};
use crate::core::problem::{Problem, Reason};
use crate::core::renders::{Doubt, Render, RenderFacts, Renders};
use crate::core::time::Time;
use crate::key::{ConfigKey, ConfigKind, Kind, Name, Pair};
use crate::render::Secrets;

/// A read-only view, so that whatever is given one can decide and cannot act.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub now: Time,
    /// The time by which exceptions and namespaces end. In the operator it is `now`.
    pub date: Time,
    pub cluster: &'a Cluster,
    pub configs: &'a Configs,
    pub budgets: &'a Budgets,
    pub renders: &'a Renders,
    pub objects: &'a Objects,
    pub comparisons: &'a Comparisons,
}

impl<'a> Facts<'a> {
    pub fn for_renders(&self) -> RenderFacts<'a> {
        RenderFacts { date: self.date, cluster: self.cluster, configs: self.configs, budgets: self.budgets }
    }

    /// When to set a timer for a date.
    pub fn when(&self, date: Time) -> Time {
        date.saturating_add(self.now - self.date)
    }

    /// The revision that serves the pair's subject.
    pub fn revision(&self, pair: &Pair) -> Option<&'a Rc<Revision>> {
        self.for_renders().revision(pair)
    }

    /// Whether the pair may want objects that its latest render lacks.
    pub fn is_in_doubt(&self, pair: &Pair) -> bool {
        if self.configs.get(&pair.config).is_none() {
            return true;
        }
        if self.configs.has_withdrawn(pair) {
            return false;
        }
        self.is_failing(pair) || self.renders.state(pair).is_some_and(|state| state.is_unfinished)
    }

    /// Whether the pair's render has failed, or its config cannot be rendered rightly.
    pub fn is_failing(&self, pair: &Pair) -> bool {
        let has_mistakes = self.revision(pair).is_some_and(|revision| !revision.mistakes.is_empty());
        let lacks_subjects = self.configs.governing(pair).is_some()
            && matches!(self.cluster.subjects_listing(pair.config.kind), Listing::Failed(_));
        has_mistakes || lacks_subjects || self.renders.state(pair).is_some_and(|state| state.has_failed)
    }

    /// Which templates the doubt is about. `None` if there is none.
    pub fn doubt(&self, pair: &Pair) -> Option<Doubt> {
        if !self.is_in_doubt(pair) {
            return None;
        }
        let knows_subjects = self.cluster.subjects_listing(pair.config.kind) == Listing::Done;
        let revision = self.revision(pair).filter(|revision| knows_subjects && revision.selection.is_some());
        let incomplete = self.renders.state(pair).map(|state| state.incomplete).unwrap_or_default();
        Some(revision.map_or(Doubt::Total, |revision| Doubt::Templates(revision.clone(), incomplete)))
    }

    /// Whether a template that names a Namespace, and says `ifExists: Leave`, has not given its objects.
    pub fn may_leave_a_namespace(&self, pair: &Pair) -> bool {
        let (Some(doubt), Some(revision)) = (self.doubt(pair), self.revision(pair)) else { return false };
        revision.templates_leaving_namespaces.iter().any(|index| doubt.covers_index(*index))
    }

    /// What keeps a config from being rendered rightly for any subject.
    pub fn faults(&self, key: &ConfigKey) -> Vec<Problem> {
        let mut faults =
            self.configs.get(key).map(|config| config.revision.mistakes.clone()).unwrap_or_default();
        if let Listing::Failed(cause) = self.cluster.subjects_listing(key.kind) {
            faults.push(Problem::failure(Reason::SubjectsUnavailable, format!("idle: {cause}")));
        }
        faults
    }

    pub fn has_faults(&self, key: &ConfigKey) -> bool {
        !self.faults(key).is_empty()
    }

    /// Whether all of the pair's objects and fields stay behind, whatever their templates say.
    pub fn retains_everything(&self, pair: &Pair) -> bool {
        let Some(config) = self.configs.governing(pair) else { return false };
        match config.life {
            Life::Active | Life::DeletingOrOrphaning => false,
            Life::Deleting => {
                let is_uninstalling = self.cluster.catalog().being_removed.contains(&pair.config.kind.kind());
                let may_delete = config.safeguards.max_deletions != MaxDeletions::Unknown;
                config.audits || is_uninstalling || !may_delete || self.matches_pause(pair)
            }
            Life::Orphaning => true,
        }
    }

    /// A config that is being deleted pauses nothing. It retains the objects of those subjects instead.
    pub fn is_paused(&self, pair: &Pair) -> bool {
        !self.configs.is_deleting(&pair.config) && self.matches_pause(pair)
    }

    /// Whether the pair waits for a rollout's ring, with no stable revision to serve it meanwhile.
    pub fn awaits_ring(&self, pair: &Pair) -> bool {
        let config = self.configs.governing(pair);
        config.is_some_and(|config| config.makes_wait(self.cluster.subject(pair).map(AsRef::as_ref)))
    }

    /// Whether a rollout runs, and serves the pair from the stable revision because its ring waits.
    pub fn is_served_by_stable(&self, pair: &Pair) -> bool {
        let is_rolling_out =
            self.configs.get(&pair.config).is_some_and(|config| config.earlier_revision().is_some());
        is_rolling_out
            && self.configs.replaced_revision(pair, self.cluster).is_none()
            && !self.is_paused(pair)
    }

    /// Whether the pair's config has a takeover, and its subject is old enough to have been served before that.
    pub fn is_taken_over(&self, pair: &Pair) -> bool {
        let takeover = self.configs.holds(&pair.config).and_then(|holds| holds.takeover.as_ref());
        takeover.is_some_and(|hold| {
            self.cluster.subject(pair).is_some_and(|it| it.created < hold.since.as_millisecond())
        })
    }

    /// Whether the config may want objects that no claim shows, for this subject or with `None` for any.
    pub fn may_want_more(&self, config: &ConfigKey, subject: Option<&Name>) -> bool {
        let enforces = self.configs.get(config).is_some_and(|config| !config.is_deleting() && !config.audits);
        enforces && self.renders.has_unknown_claims(config, subject)
    }

    pub fn matches_pause(&self, pair: &Pair) -> bool {
        let Some(revision) = self.revision(pair) else { return false };
        // Without the subjects we cannot tell whom a pause means, so all count as paused.
        if self.cluster.subjects_listing(pair.config.kind) != Listing::Done {
            return !matches!(revision.pause, Pause::Nobody);
        }
        revision.pause.covers(self.cluster.subject(pair).map(AsRef::as_ref))
    }

    pub fn age(&self, pair: &Pair) -> Age {
        let config_created = self.configs.get(&pair.config).map_or(0, |config| config.created);
        Age::new(config_created, self.cluster.subject(pair).map_or(0, |subject| subject.created))
    }

    pub fn replacement<'r>(&self, render: &'r Render, doubt: Option<&'r Doubt>) -> Replacement<'r> {
        let holds = Reasons::of_pair(*self, &render.pair);
        Replacement {
            render,
            age: self.age(&render.pair),
            doubt,
            is_held: !holds.is_empty(),
            may_repair: holds.may(Act::Repair) == May::Yes,
            repeats: None,
        }
    }

    /// This pair, and the pairs of its subject with every other enforcing config of the same kind.
    pub fn pairs_of_subject(&self, pair: &'a Pair) -> impl Iterator<Item = Pair> + use<'a> {
        self.configs.enforcing(pair.config.kind).map(|config| config.with(&pair.subject))
    }

    /// Whether every claim that should exist does, so that the lack of one can be acted on.
    pub fn knows_claims(&self) -> bool {
        let may_edits_follow = self.now < self.configs.edits_end();
        self.renders.is_idle() && !may_edits_follow && self.knows_subjects()
    }

    /// What has to come before it is known whether the config or one of its subjects was simply deleted. It may have
    /// gone with its CRD, and the config may have been orphaned.
    pub fn unexplained_deletion(&self, key: &ConfigKey) -> Option<Change> {
        let life = self.configs.get(key)?.life;
        let own_kind = (life != Life::Active).then(|| key.kind.kind());
        if key.kind.inputs().chain(own_kind).any(|kind| self.cluster.may_be_losing(&kind)) {
            return Some(Change::Discovery);
        }
        (life == Life::DeletingOrOrphaning).then(|| Change::Config(key.clone()))
    }

    /// Whether the subjects of every config are known, or are known to be out of reach.
    pub fn knows_subjects(&self) -> bool {
        let is_known = |kind| match self.cluster.subjects_listing(kind) {
            Listing::Done => true,
            // Namespaces also say where objects can go, whatever the configs select.
            _ if kind == ConfigKind::Namespace => false,
            Listing::Failed(_) => true,
            Listing::Pending => self.configs.of_kind(kind).next().is_none(),
        };
        self.cluster.knows_configs()
            && !self.cluster.awaits_tenancy()
            && ConfigKind::ALL.into_iter().all(is_known)
    }

    /// Whether all that a config's namespaces wish and hold is known, or is known to be out of reach.
    pub fn knows_accounts(&self, key: &ConfigKey) -> bool {
        let quotas = Kind::parse(Kind::QUOTA);
        let is_searched = match self.cluster.listing(&WatchKey::bodies(&quotas)) {
            Listing::Done => self.configs.kinds_not_listed_yet(key).all(|kind| *kind != quotas),
            Listing::Pending => !self.kinds_of(key).contains(&quotas) && !self.configs.has_takeover(key),
            Listing::Failed(_) => true,
        };
        // Without the use, a raise could pass the total. If that cannot be listed, the grants count as guessed.
        let knows_use = self.cluster.first_listing(&WatchKey::quotas()) != Listing::Pending;
        is_searched && knows_use && !self.renders.is_sweeping(key) && !self.renders.has_stale_pairs(key)
    }

    /// Every kind of which the config may own objects.
    pub fn kinds_of(&self, key: &ConfigKey) -> BTreeSet<&'a Kind> {
        self.objects.claimed_kinds(key).chain(self.configs.kinds_not_listed_yet(key)).collect()
    }

    /// Whether every kind that may hold objects of the config has been searched for them, or cannot be.
    pub fn has_listed_kinds(&self, key: &ConfigKey) -> bool {
        let cannot_list = |kind| matches!(self.cluster.listing(&WatchKey::bodies(kind)), Listing::Failed(_));
        let has_answered =
            |kind: Kind| self.cluster.first_listing(&WatchKey::bodies(&kind)) != Listing::Pending;
        self.configs.kinds_not_listed_yet(key).all(cannot_list)
            && self.kinds_of_takeover(key).all(has_answered)
    }

    /// A config that has a takeover may have been restored without its status. Its fences and bindings have to be
    /// found, also those that it no longer renders.
    fn kinds_of_takeover(&self, key: &ConfigKey) -> impl Iterator<Item = Kind> + use<> {
        let kinds = [
            Kind::QUOTA,
            Kind::LIMIT_RANGE,
            Kind::NETWORK_POLICY,
            Kind::ROLE_BINDING,
            Kind::CLUSTER_ROLE_BINDING,
        ];
        self.configs.has_takeover(key).then_some(kinds).into_iter().flatten().map(Kind::parse)
    }

    /// Whether the config can have no objects but those that its claims show.
    pub fn knows_objects(&self, key: &ConfigKey) -> bool {
        self.configs.kinds_not_listed_yet(key).all(|kind| self.cluster.catalog().is_gone(kind))
    }

    /// Whether nothing but the policies of its guards may be left of the config's objects.
    pub fn has_only_guards(&self, key: &ConfigKey) -> bool {
        let mut subjects =
            self.objects.inventory(key).into_iter().flat_map(|inventory| inventory.by_subject().keys());
        self.knows_objects(key)
            && subjects.all(|subject| self.configs.governing(&key.with(subject)).is_none())
    }

    /// What is known of each of these pairs, which marks name.
    pub fn recoveries(&self, pairs: impl Iterator<Item = Pair>) -> BTreeMap<Pair, Recovery> {
        let recovery = |pair: &Pair| Recovery { age: self.age(pair), is_in_doubt: self.is_in_doubt(pair) };
        pairs.map(|pair| (pair.clone(), recovery(&pair))).collect()
    }

    /// The values of the Secrets that the pair looks up.
    pub fn secrets_of(&self, pair: &Pair) -> Secrets {
        let mut secrets = Secrets::default();
        let answers = self.renders.lookups_of(pair).filter_map(|id| self.cluster.answers().get(id));
        for object in answers.flatten() {
            secrets.add(object);
        }
        secrets
    }

    /// The watches on CRDs, configs, subjects, settings, teams, guards, exclusive kinds and what templates look up.
    pub fn watches_on_inputs(&self) -> NeededWatches {
        let mut kinds = Vec::from(API_KINDS.map(Kind::parse));
        let mut on_guards = Vec::new();
        // The old operator's CRDs would drop our status, so nothing is served under them.
        if !self.cluster.catalog().has_old_crds {
            for kind in ConfigKind::ALL {
                kinds.push(kind.kind());
                if kind == ConfigKind::Namespace || self.configs.of_kind(kind).next().is_some() {
                    kinds.extend(kind.inputs());
                }
            }
            kinds.extend(Tenancy::KINDS.map(Kind::parse));
            kinds.extend(self.cluster.looked_up_kinds().cloned());
            kinds.extend(self.configs.exclusive_kinds());
            on_guards.extend(WatchKey::on_guards());
        }
        kinds.iter().map(WatchKey::unfiltered).chain(on_guards).map(|watch| (watch, None)).collect()
    }

    /// Adds the watches on a config's objects. In Audit and in a takeover, others' objects are watched too.
    pub fn add_watches_on_objects(&self, key: &ConfigKey, needed: &mut NeededWatches) {
        let sees_unlabelled =
            self.configs.has_takeover(key) || self.configs.get(key).is_some_and(|config| config.audits);
        for kind in self.kinds_of_takeover(key) {
            needed.entry(WatchKey::bodies(&kind)).or_default();
        }
        for kind in self.kinds_of(key) {
            let usage = self.objects.inventory(key).and_then(|inventory| inventory.kinds().get(kind));
            let api_version = needed.entry(WatchKey::bodies(kind)).or_default();
            if api_version.is_none() {
                *api_version = usage.and_then(|usage| usage.api_version.clone());
            }
            if sees_unlabelled || usage.is_some_and(|usage| usage.watches_unlabelled()) {
                needed.entry(WatchKey::unfiltered(kind)).or_default();
            }
        }
    }
}
