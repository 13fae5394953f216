//! Read-only views of the core, for the metrics and for the commands that preview and explain.

use std::collections::BTreeSet;

use super::budgets::TeamTotals;
use super::cluster::Listing;
use super::configs::{Config, is_exempt_from_pods};
use super::objects::{Claim, Record};
use super::plan::{Facts, Stance};
use super::problem::Problem;
use super::status::{Statuses, fatal_problems, opening_key, problems_with_exclusive, unused_exceptions};
use super::subject::Subject;
use crate::api::{ExceptionReport, Guard, ObjectState, RequestReason, Status};
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair};
use crate::render::Source;

#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    pub(super) facts: Facts<'a>,
    pub(super) statuses: &'a Statuses,
}

/// What one config makes of one subject.
pub struct Standing {
    /// Why the subject is not selected.
    pub mismatch: Option<String>,
    pub parameters: Vec<Source>,
    /// The config's own faults, and those of its render for this subject.
    pub problems: Vec<Problem>,
    pub objects: Vec<Claimed>,
    /// The config's selector cannot be read, so it may be meant for the subject.
    pub may_select: bool,
    pub rollout: Option<RolloutStanding>,
    /// The config's guards, if it selects the subject.
    pub guards: Vec<Guard>,
    pub exceptions: Vec<ExceptionReport>,
    /// The config's mode is Audit.
    pub audits: bool,
    /// The objects in the namespace that break the config's `exclusive`.
    pub unmanaged: Vec<ObjectKey>,
    /// The guard `Pods` keeps pods out of the namespace.
    pub keeps_pods_out: bool,
}

/// Where a subject is in a config's rollout.
#[derive(Clone, serde::Serialize)]
pub struct RolloutStanding {
    pub ring: String,
    /// `stable` or `new`, or `none` while the subject waits for its ring with no stable revision.
    pub revision: &'static str,
}

/// An object that a config claims for a subject.
pub struct Claimed {
    pub key: ObjectKey,
    /// `None` if the latest render lacks the object.
    pub template: Option<usize>,
    pub template_name: Option<Name>,
    pub problem: Option<Problem>,
    pub state: ObjectState,
    /// Whether the guard `Objects` protects it.
    pub is_guarded: bool,
}

/// One template that renders an object for a pair.
pub struct TemplateUse {
    pub pair: Pair,
    pub index: usize,
    pub reads_secrets: bool,
}

impl Standing {
    /// Whether the subject has all that the config renders, and admits pods.
    pub fn is_ready(&self) -> bool {
        let mut rendered = self.objects.iter().filter(|object| object.template.is_some());
        !self.keeps_pods_out
            && !self.problems.iter().any(|problem| problem.is_failure)
            && rendered.all(|object| object.state == ObjectState::InPlace)
    }
}

impl<'a> Inspector<'a> {
    /// Each config's status, as it is stored.
    pub fn statuses(self) -> impl Iterator<Item = (&'a ConfigKey, &'a Status)> {
        self.facts.configs.all().map(|(key, config)| (key, &config.stored_status))
    }

    /// How many objects of each kind bear our label.
    pub fn objects_by_kind(self) -> impl Iterator<Item = (&'a Kind, usize)> {
        self.facts.objects.live_counts()
    }

    /// Each team's totals, with its config, its parameter and its name.
    pub fn teams(self) -> impl Iterator<Item = (&'a ConfigKey, &'a Name, &'a Name, TeamTotals)> {
        self.facts.budgets.all_totals()
    }

    /// How many rings each config with a rollout has reached. It is 0 while none runs.
    pub fn rings_reached(self) -> impl Iterator<Item = (&'a ConfigKey, usize)> {
        let rollouts =
            self.facts.configs.all().filter_map(|(key, config)| Some((key, config.rollout.as_ref()?)));
        rollouts.map(|(key, rollout)| (key, rollout.reached.map_or(0, |ring| ring + 1)))
    }

    /// The ring of the pair's subject, with its place in the order, if the config has a rollout.
    pub fn ring_of(self, pair: &Pair) -> Option<(usize, String)> {
        let rollout = self.facts.configs.governing(pair)?.rollout.as_ref()?;
        let ring = rollout.ring_of(self.facts.cluster.subject(pair).map(AsRef::as_ref));
        Some((ring, rollout.ring_name(ring).into()))
    }

    /// The state of each Team's condition Ready.
    pub fn team_states(self) -> impl Iterator<Item = &'a str> {
        self.facts.cluster.tenancy().teams.all().values().filter_map(|stored| stored.readiness())
    }

    /// The reason of each request's condition Ready.
    pub fn request_reasons(self) -> impl Iterator<Item = RequestReason> {
        self.facts.cluster.tenancy().requests.all().values().filter_map(|stored| stored.content.reason)
    }

    pub fn has_proven_revision(self, config: &ConfigKey) -> bool {
        self.facts.configs.has_proven_revision(config)
    }

    pub fn exclusive_kinds(self) -> BTreeSet<Kind> {
        self.facts.configs.exclusive_kinds()
    }

    pub fn audits(self, config: &ConfigKey) -> bool {
        self.facts.configs.get(config).is_some_and(|config| config.audits)
    }

    pub fn has_settings(self) -> bool {
        self.facts.cluster.settings_listing() == Listing::Done && !self.facts.cluster.settings().is_empty()
    }

    pub fn has_namespaces_in_teams(self) -> bool {
        self.facts.cluster.has_namespaces_in_teams()
    }

    pub fn namespace(self, name: &Name) -> Option<&'a Subject> {
        self.facts.cluster.namespace(name).map(AsRef::as_ref)
    }

    /// The team of a namespace by its label, or else that which a budget gives it.
    pub fn team_of(self, namespace: &Name) -> Option<Name> {
        let configs = self.facts.configs.enforcing(ConfigKind::Namespace);
        let grants = configs.flat_map(|config| self.facts.budgets.grants(&config.with(namespace)));
        let mut of_budgets = grants.map(|grant| grant.team.clone());
        self.namespace(namespace)?.team().or_else(|| of_budgets.find(|team| !team.is_empty()))
    }

    /// What a team uses of a budget, in billionths.
    pub fn use_of(self, config: &ConfigKey, parameter: &Name, team: &Name) -> Option<i128> {
        self.facts.budgets.use_of(config, parameter, team)
    }

    /// The pairs whose config selects the namespace, or may for all that can be told.
    pub fn pairs_concerning(self, namespace: &Name) -> Vec<Pair> {
        let pairs = self.facts.configs.of_kind(ConfigKind::Namespace).map(|config| config.with(namespace));
        pairs.filter(|pair| self.is_concerned(pair)).collect()
    }

    /// Those that are in force.
    pub fn exceptions_of(self, pair: &Pair) -> Vec<ExceptionReport> {
        self.facts.for_renders().terms(pair).exceptions.iter().filter_map(|it| it.report()).collect()
    }

    /// Whether the namespace's settings ask for the parameter, and no config that selects it takes that.
    pub fn ignores_request(self, namespace: &Name, parameter: &str) -> bool {
        let Some(asks) = self.facts.cluster.settings().get(namespace).map(|it| &it.content) else {
            return false;
        };
        let is_taken = |pair: &Pair| {
            let parameters = self.facts.revision(pair).and_then(|revision| revision.parameters.as_ref());
            let asks = self.facts.for_renders().terms(pair).asks;
            // A config with a mistake keeps its objects as they are.
            parameters.is_none_or(|parameters| asks.is_some_and(|asks| parameters.takes(&asks, parameter)))
        };
        let mut all = asks.of_all.iter().chain(asks.by_config.iter().map(|(_, asks)| asks));
        let mut pairs =
            self.pairs_concerning(namespace).into_iter().filter(|pair| !self.audits(&pair.config));
        all.any(|asks| asks.may_set(parameter)) && !pairs.any(|pair| is_taken(&pair))
    }

    pub fn subject_names(self, kind: ConfigKind) -> impl Iterator<Item = &'a Name> {
        self.facts.cluster.subjects(kind).keys()
    }

    /// Whether no selector narrows the config's subjects at all.
    pub fn selects_everything(self, key: &ConfigKey) -> bool {
        let selection = self.facts.configs.get(key).and_then(|config| config.revision.selection.as_ref());
        selection.is_some_and(|selection| selection.is_everything())
    }

    /// `None` if the config or the subject does not exist.
    pub fn standing(self, pair: &Pair) -> Option<Standing> {
        let facts = self.facts;
        let (config, revision) = (facts.configs.get(&pair.config)?, facts.revision(pair)?);
        facts.cluster.subject(pair)?;
        let mismatch = if config.is_deleting() {
            Some("the config is being deleted".into())
        } else {
            facts.renders.mismatch(pair, facts.for_renders())
        };
        let is_selected = mismatch.is_none();
        // The mistakes of a revision that has reached no ring are no concern of this subject's.
        let mut problems = facts.faults(&pair.config);
        problems
            .retain(|fault| revision.mistakes.contains(fault) || !config.revision.mistakes.contains(fault));
        problems.extend(self.statuses.problems_at(pair, None));
        problems.extend(self.statuses.problems_at(pair, Some(&opening_key(&pair.subject))));
        Some(Standing {
            mismatch,
            parameters: if is_selected { self.parameters(pair).unwrap_or_default() } else { Vec::new() },
            problems,
            objects: facts.objects.of_pair(pair).iter().filter_map(|key| self.claimed(pair, key)).collect(),
            may_select: revision.selection.is_none() && !config.is_deleting(),
            rollout: self.rollout_standing(config, pair),
            guards: if is_selected { config.safeguards.guards.clone() } else { Vec::new() },
            exceptions: if is_selected { self.exceptions_of(pair) } else { Vec::new() },
            audits: config.audits,
            unmanaged: self.statuses.unmanaged().of_pair(pair).to_vec(),
            keeps_pods_out: self.keeps_pods_out(pair),
        })
    }

    /// What each enforcing config that concerns a namespace makes of it. `None` while work on the namespace is
    /// under way.
    pub(super) fn settled_standings(self, namespace: &Name) -> Option<Vec<(Pair, Standing)>> {
        let all = self.facts.configs.enforcing(ConfigKind::Namespace).map(|config| config.with(namespace));
        // A config that is being deleted renders nothing, but its guard lasts.
        let pairs = Vec::from_iter(all.filter(|pair| self.is_concerned(pair) || self.keeps_pods_out(pair)));
        if pairs.iter().any(|pair| self.is_under_way(pair)) {
            return None;
        }
        Some(pairs.into_iter().filter_map(|pair| Some((pair.clone(), self.standing(&pair)?))).collect())
    }

    fn is_concerned(self, pair: &Pair) -> bool {
        let facts = self.facts;
        let is_unreadable = facts.revision(pair).is_some_and(|revision| revision.selection.is_none());
        facts.renders.state(pair).is_some() || (is_unreadable && !facts.configs.is_deleting(&pair.config))
    }

    fn is_under_way(self, pair: &Pair) -> bool {
        let Facts { renders, objects, .. } = self.facts;
        renders.state(pair).is_some_and(|state| state.is_unfinished)
            || renders.is_stale(pair)
            || objects.of_pair(pair).iter().any(|key| objects.awaits_verdict(pair, key))
    }

    pub fn parameters(self, pair: &Pair) -> Option<Vec<Source>> {
        let subject = self.facts.cluster.subject(pair)?.to_whole_json(self.facts.cluster.answers());
        let terms =
            self.facts.for_renders().terms(pair).without_ignored_asks(&self.statuses.problems_at(pair, None));
        let mut sources = self.facts.revision(pair)?.values(&subject, &terms)?.sources;
        for source in &mut sources {
            let totals = source
                .team
                .as_ref()
                .and_then(|team| self.facts.budgets.totals_of(&pair.config, &source.name, team));
            source.team_free = totals.map(|totals| totals.free().to_string());
        }
        Some(sources)
    }

    fn rollout_standing(self, config: &Config, pair: &Pair) -> Option<RolloutStanding> {
        let is_stable = !config.rollout.as_ref()?.is_running()
            || !std::rc::Rc::ptr_eq(self.facts.revision(pair)?, &config.revision);
        let revision = match (is_stable, self.facts.awaits_ring(pair)) {
            (true, _) => "stable",
            (false, true) => "none",
            (false, false) => "new",
        };
        Some(RolloutStanding { ring: self.ring_of(pair)?.1, revision })
    }

    fn keeps_pods_out(self, pair: &Pair) -> bool {
        let facts = self.facts;
        let guard =
            facts.configs.get(&pair.config).and_then(|config| config.stored_status.pod_guard.as_ref());
        let is_closed = facts.cluster.subject(pair).is_some_and(|namespace| !namespace.is_open);
        let Some(guard) = guard.filter(|_| is_closed) else { return false };
        let Some(namespace) = facts.renders.select(pair, facts.for_renders()) else { return false };
        let is_exempt = is_exempt_from_pods(namespace)
            || *pair.subject == guard.operator_namespace
            || facts.matches_pause(pair);
        !is_exempt && namespace.created >= guard.since.as_millisecond()
    }

    fn claimed(self, pair: &Pair, key: &ObjectKey) -> Option<Claimed> {
        let record = self.facts.objects.get(key)?;
        let claim = record.claims_of(pair).next()?;
        let problem = self.statuses.problems_at(pair, Some(key)).into_iter().next();
        let stance = Stance::of(self.facts, key, record, claim);
        let state = match (&problem, &record.live) {
            (Some(problem), _) => problem.object_state(),
            _ if stance.is_in_doubt() => ObjectState::Unknown,
            _ if stance.is_departing() => ObjectState::Leaving,
            _ if stance.is_audited() && claim.is_in_place() => ObjectState::InPlace,
            _ if stance.is_audited() => ObjectState::Unknown,
            (None, None) => ObjectState::Missing,
            (None, Some(live)) if live.is_terminating => ObjectState::Waiting,
            (None, Some(_)) if record.awaits_quota_controller() => ObjectState::Waiting,
            (None, Some(_)) => ObjectState::InPlace,
        };
        Some(Claimed {
            key: key.clone(),
            template: claim.is_wanted().then_some(claim.template as usize),
            template_name: claim.template_name().filter(|_| claim.is_wanted()).cloned(),
            problem,
            state,
            is_guarded: self.is_guarded(record),
        })
    }

    fn is_guarded(self, record: &Record) -> bool {
        let Some(marks) = record.ours().map(|written| &written.marks) else { return false };
        let config = self.facts.configs.get(&marks.owner.config);
        config.is_some_and(|config| config.has_guard(Guard::Objects)) && marks.can_be_guarded()
    }

    /// Each template that renders the object.
    pub fn templates_of(self, key: &ObjectKey) -> Vec<TemplateUse> {
        let claims = self.facts.objects.get(key).into_iter().flat_map(|record| record.wanted_claims());
        let use_of = |claim: &Claim| TemplateUse {
            pair: claim.pair.clone(),
            index: claim.template as usize,
            reads_secrets: claim.policy.may_hold_secrets,
        };
        claims.map(use_of).collect()
    }

    /// Every failure and warning with its config, subject and object. A status shows only the first few.
    pub fn problems(self) -> Vec<(&'a ConfigKey, Option<&'a Name>, Option<&'a ObjectKey>, Problem)> {
        let mut problems = Vec::new();
        for (key, _) in self.facts.configs.all() {
            let of_config = [fatal_problems, problems_with_exclusive, unused_exceptions]
                .map(|find| find(self.facts, key));
            problems.extend(of_config.concat().into_iter().map(|problem| (key, None, None, problem)));
            let mut of_subjects: Vec<_> = self.statuses.problems_of(key).collect();
            of_subjects.sort_by_key(|(place, _)| *place);
            for ((subject, object), problem) in of_subjects {
                problems.push((key, Some(subject), object.as_ref(), problem.clone()));
            }
            for object in self.statuses.unmanaged().of(key) {
                problems.push((key, Some(&object.namespace), Some(object), Problem::unmanaged()));
            }
        }
        problems
    }

    /// The objects that still have work ahead of them.
    pub fn unsettled(self) -> impl Iterator<Item = &'a ObjectKey> {
        let Facts { configs, objects, .. } = self.facts;
        let claimed = configs.all().flat_map(move |(key, _)| objects.of_config(key));
        claimed.filter(move |key| objects.is_unsettled(key))
    }
}
