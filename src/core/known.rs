//! The parts that planning reads, and how changes pass between them. They are grouped so that the later parts can
//! change while these are borrowed.

use std::rc::Rc;

use super::budgets::Budgets;
use super::change::{Change, Dependency, Lane};
use super::cluster::{Cluster, Listing, NeededWatches};
use super::comparisons::Comparisons;
use super::configs::{Config, Configs};
use super::holds::Review;
use super::messages::{Compare, Options, Outcome, Scope, Step, WatchEvent, WatchKey};
use super::objects::{Claim, Objects};
use super::plan::{Case, Facts, Reasons, comparison};
use super::renders::{Doubt, Inputs, Job, Render, RenderFacts, Renders};
use super::time::Time;
use crate::drift::Digest;
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair};

#[derive(Default)]
pub struct Known {
    pub now: Time,
    pub fixed_date: Option<Time>,
    pub cluster: Cluster,
    pub configs: Configs,
    pub budgets: Budgets,
    pub renders: Renders,
    pub objects: Objects,
    pub comparisons: Comparisons,
}

impl Known {
    pub fn with(options: &Options) -> Self {
        Self {
            fixed_date: options.fixed_date,
            cluster: Cluster::new(options.omits_large_annotations),
            configs: Configs::new(options),
            renders: Renders::new(options.allow_system_namespaces),
            objects: Objects::new(options.deletion_delay),
            ..Self::default()
        }
    }

    pub fn facts(&self) -> Facts<'_> {
        let Self { now, cluster, configs, budgets, renders, objects, comparisons, .. } = self;
        Facts { now: *now, date: self.date(), cluster, configs, budgets, renders, objects, comparisons }
    }

    fn date(&self) -> Time {
        self.fixed_date.unwrap_or(self.now)
    }

    pub fn wake_at(&self) -> impl Iterator<Item = Option<Time>> {
        let others = [Some(self.configs.edits_end()), self.comparisons.wake_at()];
        [self.cluster.wake_at(), self.renders.wake_at(), others].into_iter().flatten()
    }

    pub fn observe(&mut self, watch: &WatchKey, event: WatchEvent) -> Vec<Change> {
        self.end_guesses(watch, &event);
        if watch.scope == Scope::Quotas {
            return [self.budgets.observe(&event), self.cluster.observe(self.now, watch, event)].concat();
        }
        let mut changes = match ConfigKind::of(&watch.kind) {
            Some(kind) => self.configs.observe(self.now, kind, &event, self.cluster.catalog()),
            None => Vec::new(),
        };
        if let (Kind::ADMISSION_POLICY, Scope::Managed, WatchEvent::Applied(policy)) =
            (watch.kind.as_str(), watch.scope, &event)
        {
            self.configs.observe_policy(policy);
        }
        self.comparisons.observe(watch, &event, &self.cluster.listing(watch));
        changes.extend(self.objects.observe(watch, &event, self.cluster.catalog()));
        changes.extend(self.cluster.observe(self.now, watch, event));
        changes
    }

    /// Drops the grants that were made while the use of quotas, or the totals of Teams, could not be listed.
    fn end_guesses(&mut self, watch: &WatchKey, event: &WatchEvent) {
        let is_an_input = watch.scope == Scope::Quotas || watch.kind.as_str() == Kind::TEAM;
        if is_an_input
            && matches!(event, WatchEvent::Listed)
            && self.cluster.first_listing(watch) != Listing::Done
        {
            for config in self.budgets.configs() {
                self.budgets.forget_grants(&config);
            }
        }
    }

    /// What has become due with the time: the end of an exception, or of a hold.
    pub fn pass_time(&mut self) -> Option<Vec<Change>> {
        let pair = self.renders.next_expiry(self.date())?;
        Some(vec![Change::Tally(pair.config.clone()), Change::Input(Dependency::Terms(pair))])
    }

    /// Gives a change to those of these parts that it concerns, and returns what follows from it.
    pub fn hand_on(&mut self, change: &Change) -> Vec<Change> {
        match change {
            Change::Input(dependency) => {
                if let Dependency::Revision(config) = dependency {
                    self.take_up_revision(config);
                }
                self.renders.invalidate(dependency);
            }
            Change::Discovery => self.configs.outdate_guards(),
            Change::ConfigAdded(config) => {
                self.renders.add_config(config);
                let marked = if self.configs.has_takeover(config) {
                    self.objects.marked_by(config)
                } else {
                    Vec::new()
                };
                return marked.iter().flat_map(|key| self.recover_restored(key)).collect();
            }
            Change::ConfigDeleting(config) => {
                self.cluster.suspect_crd_deletion(self.now, &config.kind.kind())
            }
            Change::ConfigGone(config) => return self.forget_config(config),
            Change::Unclaimed(key) => self.comparisons.expect(key, Vec::new()),
            Change::Team(team) => self.budgets.outdate_team(team),
            Change::LookupAdded(id, lane) => {
                return self.cluster.add_lookup(self.now, id, *lane == Lane::Subject);
            }
            Change::LookupDropped(id) => return self.cluster.drop_lookup(id),
            Change::Swept(config) => self.objects.mark_config_pending(config),
            // A failing template that names no kind may be one for any kind that its config uses.
            Change::Kinds(config) => {
                return self.renders.failing_subjects(config).cloned().map(Change::Subject).collect();
            }
            Change::Drift(key) => {
                self.count_charges(key);
                return self.recover_restored(key);
            }
            Change::Object(key, _) | Change::Progress(key) | Change::Quota(key) => self.count_charges(key),
            _ => {}
        }
        Vec::new()
    }

    fn take_up_revision(&mut self, config: &ConfigKey) {
        // Someone may have relabelled a subject just before this edit, and that has to be seen first.
        self.configs.extend_edits(self.cluster.caught_up_at());
        self.configs.outdate_guards();
        if let Some(budgets) = self.configs.get(config).and_then(Config::budgets) {
            self.budgets.set_budgets(config, &budgets);
        }
    }

    /// The grant in a quota's write counts as given from the moment that it is sent.
    pub fn begin_step(&mut self, step: &Step, aim: Digest) {
        self.objects.begin_step(step, aim);
        self.count_charges(&step.key);
    }

    /// Keeps a fence that a step has read and left as it is, if its template fails and nothing better is known.
    pub fn keep_if_fallback(&mut self, key: &ObjectKey, outcome: &Outcome) {
        if let Outcome::Stored { object, write: None } = outcome
            && let Some(record) = self.objects.get(key).filter(|_| key.kind.is_fence())
            && Case::new(self.facts(), key, record).needs_read_for_fallback()
            && let Some(written) = record.ours()
        {
            let age = self.facts().age(&written.marks.owner);
            self.objects.keep_as_found(key, object, age);
        }
    }

    /// Records what a review of a config's holds has found.
    pub fn take_up(&mut self, config: &ConfigKey, review: Review) -> Vec<Change> {
        self.configs.set_holds(config, review.holds);
        if review.permits_replacements {
            self.objects.permit_replacements(config);
        }
        [self.objects.permit_deletions(config, review.permitted_deletions), review.changes].concat()
    }

    /// The request for the next comparison that is due and can be made.
    pub fn begin_comparison(&mut self) -> Option<Compare> {
        loop {
            let (key, config, aim) = self.comparisons.next(self.now)?;
            let case = self.objects.get(&key).map(|record| Case::new(self.facts(), &key, record));
            if let Some(compare) = case.and_then(|case| comparison(&case, &config, aim)) {
                self.comparisons.begin(&key, &config);
                return Some(compare);
            }
        }
    }

    fn forget_config(&mut self, config: &ConfigKey) -> Vec<Change> {
        self.budgets.set_budgets(config, &[]);
        [self.renders.forget_config(config), self.objects.forget_config(config)].concat()
    }

    fn count_charges(&mut self, key: &ObjectKey) {
        if key.kind.as_str() == Kind::QUOTA && !self.budgets.is_empty() {
            for (pair, charges) in self.objects.charges(key) {
                self.budgets.set_charges(pair, key, &charges);
            }
        }
    }

    pub fn needed_watches(&self, has_started: bool) -> NeededWatches {
        let facts = self.facts();
        let mut needed = facts.watches_on_inputs();
        // Waiting for the first renders lets each kind be watched in the version that templates use.
        if has_started {
            needed.extend((!self.budgets.is_empty()).then(|| (WatchKey::quotas(), None)));
            for (config, _) in self.configs.all() {
                facts.add_watches_on_objects(config, &mut needed);
            }
        }
        needed
    }

    /// Forgets what a watch that has stopped had brought.
    pub fn forget_watch(&mut self, WatchKey { kind, scope }: &WatchKey) -> Vec<Change> {
        let Self { configs, objects, .. } = self;
        let mut changes = vec![Change::Watch(kind.clone())];
        if *scope == Scope::Quotas {
            self.budgets.forget_quotas();
        } else if scope.shows_bodies() {
            configs
                .mark_not_listed(kind, |config| objects.claimed_kinds(config).any(|claimed| claimed == kind));
            changes.extend(objects.forget_kind(kind));
            changes.extend(configs.forget_kind(self.now, kind));
        }
        if *scope == Scope::All {
            changes.push(Change::Input(Dependency::Kind(kind.clone())));
        }
        changes
    }

    /// Turns the marks that a kind's first list has brought into claims.
    pub fn recover_claims(&mut self, kind: &Kind) -> Vec<Change> {
        if self.cluster.first_listing(&WatchKey::bodies(kind)) != Listing::Done {
            return Vec::new();
        }
        let mut changes = Vec::new();
        if !self.objects.is_recovered(kind) {
            let may_own_kind = |pair: &Pair| {
                self.configs.has_takeover(&pair.config)
                    || self.configs.kinds_not_listed_yet(&pair.config).any(|it| it == kind)
            };
            let recoveries =
                self.facts().recoveries(self.objects.pairs_in_marks(kind).into_iter().filter(may_own_kind));
            changes = self.objects.recover_claims(kind, &recoveries);
            // The list may be older than such a namespace, and have brought the fences of its predecessor.
            let came_late = |name: &Name| self.cluster.namespace(name).is_some_and(|it| it.came_late);
            changes.extend(self.objects.recheck_fences_in(kind, came_late));
        }
        for config in self.configs.mark_listed(kind) {
            if kind.as_str() == Kind::QUOTA {
                self.budgets.forget_grants(&config);
            }
            changes.push(Change::Kinds(config));
        }
        changes
    }

    /// A restored config has lost its status, and with it the kinds to search. So for as long as its takeover lasts,
    /// any marks that name it are believed.
    fn recover_restored(&mut self, key: &ObjectKey) -> Vec<Change> {
        if !self.objects.is_recovered(&key.kind) {
            return Vec::new();
        }
        let named = self.objects.claims_in_marks(key).into_iter().map(|stored| stored.pair);
        let recoveries =
            self.facts().recoveries(named.filter(|pair| self.configs.has_takeover(&pair.config)));
        self.objects.believe_marks(key, &recoveries)
    }

    /// Renders a pair, and records what it read. Its claims stay as they are until [`Known::replace_claims`].
    pub fn render(&mut self, job: Job) -> (Render, Vec<Change>) {
        if self.budgets.has_any(&job.pair.config) {
            let is_frozen = Reasons::of_pair(self.facts(), &job.pair).allow_no_new_content();
            let wishes = self.renders.wishes(&job.pair, self.facts().for_renders(), is_frozen);
            let created = self.cluster.subject(&job.pair).map_or(0, |subject| subject.created);
            self.budgets.set_wishes(&job.pair, created, &wishes);
        }
        let date = self.date();
        let Self { cluster, configs, budgets, renders, objects, .. } = self;
        let is_served = !objects.of_pair(&job.pair).is_empty();
        let mut render = renders.render(job, RenderFacts { date, cluster, configs, budgets }, is_served);
        objects.refuse_endless_namespaces(&mut render);
        let changes = renders.record(&render);
        (render, changes)
    }

    pub fn replace_claims(&mut self, render: Render) -> Vec<Change> {
        if self.budgets.has_any(&render.pair.config) {
            let quotas =
                render.output.objects.iter().filter(|object| object.key.kind.as_str() == Kind::QUOTA);
            self.budgets
                .note_rendered(&render.pair, &Vec::from_iter(quotas.map(|quota| &quota.content.body)));
        }
        let doubt = self.facts().doubt(&render.pair);
        let mut changes = Vec::new();
        if let Some(doubt) = doubt.as_ref().filter(|_| self.facts().is_failing(&render.pair)) {
            changes = self.apply_exceptions_to_last_good(&render, doubt);
        }
        let replacement = self.facts().replacement(&render, doubt.as_ref());
        changes.extend(self.objects.replace_claims(self.now, replacement));
        self.renders.keep_bodies(render);
        changes
    }

    /// Time passes for a failing template too. Its last good inputs are rendered again once other exceptions are in
    /// force.
    fn apply_exceptions_to_last_good(&mut self, failed: &Render, doubt: &Doubt) -> Vec<Change> {
        let Render { pair, lane, .. } = failed;
        let mut last_good: Vec<Rc<Inputs>> = Vec::new();
        for (_, claim) in
            self.objects.claims_of(pair).filter(|(_, claim)| claim.age == self.facts().age(pair))
        {
            let is_new = claim.is_wanted() && !last_good.iter().any(|inputs| claim.is_rendered_from(inputs));
            last_good.extend(claim.source.iter().filter(|_| is_new).map(|source| source.inputs.clone()));
        }
        let mut changes = Vec::new();
        for earlier in &last_good {
            let facts = self.facts();
            let Some((inputs, mut output)) = facts.for_renders().run_with_current_exceptions(pair, earlier)
            else {
                continue;
            };
            let is_from_others = |(key, claim): (&ObjectKey, &Claim), object: &ObjectKey| {
                key == object && claim.is_wanted() && !claim.is_rendered_from(earlier)
            };
            output.objects.retain(|object| {
                doubt.covers(&inputs, object.template)
                    && !facts.objects.claims_of(pair).any(|claimed| is_from_others(claimed, &object.key))
            });
            let render = Render {
                ends_failure: false,
                pair: pair.clone(),
                lane: *lane,
                follows_subject: false,
                inputs: Some(inputs),
                output,
            };
            let mut replacement = facts.replacement(&render, Some(&Doubt::Total));
            replacement.repeats = Some(earlier);
            // The inputs still have the grants that an earlier hold may have cost them.
            replacement.is_held |= facts.objects.claims_of(pair).any(|(_, claim)| claim.was_pair_held);
            changes.extend(self.objects.replace_claims(self.now, replacement));
        }
        changes
    }
}
