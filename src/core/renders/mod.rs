//! Rendering: which pairs of a config and a subject are stale, and what they claim now.
//!
//! A render does no I/O. It records what it read in one table, and a change to any of that makes it stale.
//! A lookup that has no answer yet leaves the render unfinished, and the answer's arrival is such a change.

mod dependencies;
mod doubt;
mod inputs;
mod output;
mod pairs;
mod policy;
mod run;
mod stale;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use doubt::Doubt;
pub use inputs::{Guess, Inputs, Source};
pub use output::{KindTraits, Output, Rendered, Renderer};
pub use pairs::PairState;
pub use policy::{Policy, Retention};
pub use run::RenderFacts;
pub use stale::Job;

use crate::core::change::{Change, Dependency, Lane, LookupId};
use crate::core::cluster::{Cluster, Listing};
use crate::core::configs::{Configs, Revision, Wish, guard_pairs};
use crate::core::containers::entry_after;
use crate::core::subject::Subject;
use crate::core::time::Time;
use crate::drift::Content;
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair};
use crate::render::Effort;
use dependencies::{Dependencies, Reader};
use inputs::Bodies;
use output::Lack;
use pairs::Pairs;
use stale::Stale;

#[derive(Default)]
pub struct Renders {
    allow_system_namespaces: bool,
    configs: BTreeMap<ConfigKey, Pairs>,
    dependencies: Dependencies,
    stale: Stale,
    bodies: Bodies,
}

/// The result of one [`Job`].
pub struct Render {
    pub pair: Pair,
    pub lane: Lane,
    pub follows_subject: bool,
    /// The pair's last render has failed and this one has not, so what was kept in doubt may now be dropped.
    pub ends_failure: bool,
    /// `None` if the subject is not selected, or the config is being deleted.
    pub inputs: Option<Rc<Inputs>>,
    pub output: Output,
}

/// One turn of the renders that are not urgent.
pub enum BulkWork {
    Render(Job),
    Other(Vec<Change>),
}

// What the later parts ask.
impl Renders {
    /// `None` if the subject is not selected.
    pub fn state(&self, pair: &Pair) -> Option<&PairState> {
        self.configs.get(&pair.config)?.selected().get(&pair.subject).map(Box::as_ref)
    }

    pub fn failing_subjects(&self, config: &ConfigKey) -> impl Iterator<Item = &Name> + use<'_> {
        let selected = self.configs.get(config).into_iter().flat_map(Pairs::selected);
        selected.filter(|(_, state)| state.has_failed).map(|(subject, _)| subject)
    }

    pub fn selected_count(&self, config: &ConfigKey) -> usize {
        let guards = guard_pairs(config).iter().filter(|pair| self.state(pair).is_some()).count();
        self.configs.get(config).map_or(0, |pairs| pairs.selected().len() - guards)
    }

    /// Whether no render is due, but for those that wait for a lookup, a grant or the slow lane.
    pub fn is_idle(&self) -> bool {
        self.stale.is_empty()
    }

    pub fn is_sweeping(&self, config: &ConfigKey) -> bool {
        self.stale.sweep(config).is_some()
    }

    /// Whether some config has yet to be rendered for every subject, so that it is not known whom it selects.
    pub fn has_sweeps(&self) -> bool {
        self.configs.keys().any(|config| self.is_sweeping(config))
    }

    /// Whether single renders of the config are due, as for new grants.
    pub fn has_stale_pairs(&self, config: &ConfigKey) -> bool {
        self.stale.has_pairs_of(config)
    }

    /// Whether some subject has had no render to its end since the config's last sweep began.
    pub fn has_unfinished_sweep(&self, config: &ConfigKey) -> bool {
        self.is_sweeping(config) || self.configs.get(config).is_some_and(Pairs::has_unfinished_sweep)
    }

    /// Whether a render of the config waits for a lookup, a grant or the slow lane.
    pub fn has_unfinished_renders(&self, config: &ConfigKey) -> bool {
        self.configs.get(config).is_some_and(Pairs::has_unfinished_renders)
    }

    /// Whether renders have failed ever since the start, for this subject or with `None` for any. The config
    /// may then want objects that no claim shows.
    pub fn has_unknown_claims(&self, config: &ConfigKey, subject: Option<&Name>) -> bool {
        self.configs.get(config).is_some_and(|pairs| pairs.has_unknown_claims(subject))
    }

    pub fn lookups_of(&self, pair: &Pair) -> impl Iterator<Item = &LookupId> + use<'_> {
        let read = self.dependencies.read_by(&Reader::Pair(pair.clone()));
        read.iter().filter_map(|dependency| match dependency {
            Dependency::Lookup(id) => Some(id),
            _ => None,
        })
    }

    /// The kinds that any config selects, renders or looks up.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.dependencies.kinds()
    }

    /// Whether the config selects, renders or looks up objects of `kind`.
    pub fn uses_kind(&self, config: &ConfigKey, kind: &Kind) -> bool {
        self.dependencies.read_by(&Reader::Config(config.clone())).contains(&Dependency::Kind(kind.clone()))
    }

    /// The body of a rendered object.
    pub fn content(
        &self,
        key: &ObjectKey,
        is_built_in: bool,
        template: usize,
        source: &Source,
    ) -> Option<Content> {
        self.bodies.content(key, is_built_in, template, source)
    }

    /// Why the config does not select the subject, if both exist and it does not.
    pub fn mismatch(&self, pair: &Pair, facts: RenderFacts) -> Option<String> {
        let (revision, subject) = (facts.revision(pair)?, facts.cluster.subject(pair)?);
        let Some(selection) = &revision.selection else { return Some("its selector cannot be read".into()) };
        let mismatch =
            selection.mismatch(subject, &facts.cluster.identities(subject), self.allow_system_namespaces);
        mismatch.map(|mismatch| mismatch.to_string())
    }

    /// The pair's subject, if the config selects it as both are now.
    pub fn select<'a>(&self, pair: &Pair, facts: RenderFacts<'a>) -> Option<&'a Rc<Subject>> {
        let revision = facts.revision(pair)?;
        let selected =
            facts.cluster.subject(pair).filter(|subject| self.selects(revision, subject, facts.cluster));
        selected.or_else(|| facts.configs.guards().subject(pair))
    }

    pub fn selects(&self, revision: &Revision, subject: &Subject, cluster: &Cluster) -> bool {
        let Some(selection) = &revision.selection else { return false };
        selection.mismatch(subject, &cluster.identities(subject), self.allow_system_namespaces).is_none()
    }

    /// What the pair wishes of its config's budgets. If it `is_frozen`, no grant can reach its quotas now.
    pub fn wishes(&self, pair: &Pair, facts: RenderFacts, is_frozen: bool) -> Vec<Wish> {
        match (facts.revision(pair), self.select(pair, facts)) {
            (Some(revision), Some(subject)) if !facts.configs.is_deleting(&pair.config) => {
                let wishes =
                    revision.wishes(&subject.to_whole_json(facts.cluster.answers()), &facts.terms(pair));
                wishes.into_iter().map(|wish| Wish { is_frozen, ..wish }).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn depth(&self) -> usize {
        self.stale.len()
    }

    pub fn wake_at(&self) -> [Option<Time>; 2] {
        [self.stale.wake_at(), self.stale.expiries.next()]
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        let Self { allow_system_namespaces: _, configs, dependencies, stale, bodies } = self;
        configs.is_empty() && dependencies.is_empty() && stale.keeps_nothing() && bodies.is_empty()
    }
}

// What is stale, and what is rendered next.
impl Renders {
    pub fn new(allow_system_namespaces: bool) -> Self {
        Self { allow_system_namespaces, ..Self::default() }
    }

    pub fn add_config(&mut self, config: &ConfigKey) {
        self.configs.insert(config.clone(), Pairs::default());
        for dependency in kinds_read_by_every_render(config) {
            self.dependencies.add(&Reader::Config(config.clone()), &dependency);
        }
    }

    pub fn forget_config(&mut self, config: &ConfigKey) -> Vec<Change> {
        self.stale.end_sweep(config);
        self.stale.expiries.retain(|pair| pair.config != *config);
        self.dependencies.keep_only(&Reader::Config(config.clone()), &[]);
        let mut changes = vec![Change::RenderCompleted(config.clone())];
        for subject in self.configs.remove(config).unwrap_or_default().selected().keys() {
            changes.extend(self.forget_reads_except(&config.with(subject), &[]));
            changes.push(Change::Subject(subject.clone()));
        }
        changes
    }

    /// Marks stale every render that read `dependency`.
    pub fn invalidate(&mut self, dependency: &Dependency) {
        match dependency {
            Dependency::Subject(kind, name) => self.stale.subjects.push((*kind, name.clone())),
            Dependency::Terms(pair) => self.stale.add_pair(pair, Lane::Subject),
            Dependency::Revision(config) | Dependency::Grants(config) => self.start_sweep(config),
            Dependency::Lookup(_) | Dependency::Kind(_) | Dependency::Served(_) => {
                self.invalidate_readers(dependency)
            }
        }
    }

    /// Has the pair rendered again at the time at which one of its exceptions or holds ends.
    pub fn expire_at(&mut self, pair: &Pair, end: Time) {
        self.stale.expiries.set(pair, end);
    }

    /// A pair for which such a time has come.
    pub fn next_expiry(&mut self, now: Time) -> Option<Pair> {
        self.stale.expiries.pop(now)
    }

    fn invalidate_readers(&mut self, dependency: &Dependency) {
        let readers = self.dependencies.readers(dependency);
        // What only one pair reads is most likely that tenant's own, and the tenant is waiting.
        let lane = if readers.len() == 1 { Lane::Subject } else { Lane::Bulk };
        for reader in readers.cloned().collect::<Vec<_>>() {
            match reader {
                Reader::Pair(pair) => self.stale.add_pair(&pair, lane),
                Reader::Config(config) => self.start_sweep(&config),
            }
        }
    }

    fn start_sweep(&mut self, config: &ConfigKey) {
        let Some(pairs) = self.configs.get_mut(config) else { return };
        pairs.begin_sweep();
        self.stale.start_sweep(config);
        // The sweep records the other kinds again, as far as the config still uses them.
        self.dependencies.keep_only(&Reader::Config(config.clone()), &kinds_read_by_every_render(config));
    }

    /// The renders of the next subject that has changed, one for each config of its kind.
    pub fn next_urgent(&mut self, now: Time, configs: &Configs) -> Option<Vec<Job>> {
        self.stale.rest_after_slow(now);
        let (kind, subject) = self.stale.subjects.pop()?;
        let job = |config: &ConfigKey| Job {
            follows_subject: true,
            ..Job::new(config.with(&subject), Lane::Subject)
        };
        Some(configs.of_kind(kind).map(job).collect())
    }

    pub fn next_bulk(&mut self, cluster: &Cluster, configs: &Configs) -> Option<BulkWork> {
        if let Some(job) = self.stale.next_pair() {
            return Some(BulkWork::Render(job));
        }
        let config = self.stale.next_sweep()?;
        Some(self.advance_sweep(&config, cluster, configs).unwrap_or(BulkWork::Other(Vec::new())))
    }

    fn advance_sweep(
        &mut self,
        config: &ConfigKey,
        cluster: &Cluster,
        configs: &Configs,
    ) -> Option<BulkWork> {
        let listing = cluster.subjects_listing(config.kind);
        // The end of such a list is a change to its kind, which starts the sweep again.
        if listing == Listing::Pending || (config.kind == ConfigKind::Namespace && cluster.awaits_tenancy()) {
            return None;
        }
        let (cursor, pairs) = (self.stale.sweep(config)?, self.configs.get_mut(config)?);
        let existing = entry_after(cluster.subjects(config.kind), cursor.as_ref()).map(|(name, _)| name);
        let selected = entry_after(pairs.selected(), cursor.as_ref()).map(|(name, _)| name);
        let Some(subject) = existing.into_iter().chain(selected).min() else {
            let has_mistakes = configs.get(config).is_some_and(|config| !config.revision.mistakes.is_empty());
            pairs.end_sweep(has_mistakes || listing != Listing::Done);
            self.stale.end_sweep(config);
            return Some(BulkWork::Other(vec![
                Change::Swept(config.clone()),
                Change::RenderCompleted(config.clone()),
            ]));
        };
        let job = Job::new(config.with(subject), Lane::Sweep);
        self.stale.advance_sweep(&job.pair);
        Some(BulkWork::Render(job))
    }

    pub fn next_slow(&mut self, now: Time) -> Option<Job> {
        let pair = self.stale.next_slow(now)?;
        Some(Job { effort: Effort::Full, ..Job::new(pair, Lane::Subject) })
    }

    /// The render that a selected pair has due, so that it can be done before one of its objects is planned.
    pub fn job_if_stale(&self, pair: &Pair) -> Option<Job> {
        // Nothing records that a sweep has rendered an unselected pair, so that would be due again at once.
        self.state(pair)?;
        self.is_stale(pair).then(|| Job::new(pair.clone(), Lane::Subject))
    }

    /// Whether a selected pair has a render due.
    pub fn is_stale(&self, pair: &Pair) -> bool {
        self.stale.has_pair(pair) || self.awaits_sweep(pair)
    }

    fn awaits_sweep(&self, pair: &Pair) -> bool {
        let pairs = self.configs.get(&pair.config);
        self.is_sweeping(&pair.config) && pairs.is_some_and(|pairs| !pairs.has_been_swept(&pair.subject))
    }

    /// Frees the bodies that were kept for planning.
    pub fn release_bodies(&mut self) {
        self.bodies.clear();
    }
}

// One render.
impl Renders {
    /// Renders a pair, which `is_served` if it has objects already. Nothing is recorded but when it is due again.
    pub fn render(&mut self, job: Job, facts: RenderFacts, is_served: bool) -> Render {
        self.stale.take_pair(&job.pair);
        let exceptions = facts.configs.get(&job.pair.config).map(|config| &config.safeguards.exceptions);
        if let Some(end) =
            exceptions.and_then(|exceptions| exceptions.next_end(&job.pair.subject, facts.date))
        {
            self.expire_at(&job.pair, end);
        }
        // A config that is being deleted has no say for a subject that is known to have nothing from it.
        let has_no_say = facts.configs.has_withdrawn(&job.pair)
            && !is_served
            && !self.has_unknown_claims(&job.pair.config, None);
        let subject = self.select(&job.pair, facts).filter(|_| !has_no_say);
        let ran = subject.and_then(|subject| facts.run(&job, subject, is_served));
        let (inputs, output) = ran.unwrap_or_default();
        let was_failing = self.state(&job.pair).is_some_and(|earlier| earlier.has_failed);
        let ends_failure = was_failing && !output.has_failed();
        let Job { pair, lane, follows_subject, .. } = job;
        Render { pair, lane, follows_subject, ends_failure, inputs, output }
    }

    /// Records how a render went, and what it read.
    pub fn record(&mut self, render: &Render) -> Vec<Change> {
        let Render { pair, output, .. } = render;
        let was_selected = self.state(pair).is_some();
        if !was_selected && render.inputs.is_none() {
            return Vec::new();
        }
        let mut changes = vec![Change::Subject(pair.subject.clone()), Change::Tally(pair.config.clone())];
        if self.record_state(render) {
            changes.push(Change::RenderCompleted(pair.config.clone()));
        }
        changes.extend(self.record_kinds(&pair.config, output));
        changes.extend(self.record_reads(render));
        if output.lacks == Some(Lack::FullEffort) {
            self.stale.add_slow(pair);
        }
        changes
    }

    /// Keeps a render's bodies for the planning that follows.
    pub fn keep_bodies(&mut self, render: Render) {
        if let Some(inputs) = render.inputs {
            self.bodies.remember(inputs, render.output.objects);
        }
    }

    fn record_state(&mut self, Render { pair, output, inputs, .. }: &Render) -> bool {
        let is_part_of_sweep = self.awaits_sweep(pair);
        let is_unfinished = output.lacks.is_some();
        // Only a render that runs to its end shows whether a failure has passed.
        let may_still_fail = is_unfinished && self.state(pair).is_some_and(|earlier| earlier.has_failed);
        let Some(pairs) = self.configs.get_mut(&pair.config) else { return false };
        let Some(inputs) = inputs else { return pairs.remove(&pair.subject) };
        let has_failed = output.has_failed() || !inputs.revision.mistakes.is_empty() || may_still_fail;
        pairs.record(&pair.subject, has_failed, is_unfinished, output.incomplete, is_part_of_sweep)
    }

    fn record_kinds(&mut self, config: &ConfigKey, output: &Output) -> Option<Change> {
        let looked_up =
            output.asked.iter().map(|query| Kind::from_api_version(&query.api_version, &query.kind));
        let reader = Reader::Config(config.clone());
        let mut has_new_kind = false;
        for kind in looked_up.chain(output.kinds.iter().cloned()) {
            has_new_kind |= self.dependencies.add(&reader, &Dependency::Kind(kind));
        }
        has_new_kind.then(|| Change::Kinds(config.clone()))
    }

    fn record_reads(&mut self, Render { pair, output, lane, .. }: &Render) -> Vec<Change> {
        let reader = Reader::Pair(pair.clone());
        let mut changes = Vec::new();
        let mut read = Vec::new();
        for id in output.asked.iter().cloned().map(LookupId::new) {
            let dependency = Dependency::Lookup(id.clone());
            if self.dependencies.add(&reader, &dependency) {
                changes.push(Change::LookupAdded(id, *lane));
            }
            read.push(dependency);
        }
        if output.awaits_parameters {
            let dependency = Dependency::Served(pair.clone());
            self.dependencies.add(&reader, &dependency);
            read.push(dependency);
        }
        // A render that stopped early has not shown that the pair no longer needs its other lookups.
        if output.lacks.is_none() {
            changes.extend(self.forget_reads_except(pair, &read));
        }
        changes
    }

    fn forget_reads_except(&mut self, pair: &Pair, kept: &[Dependency]) -> Vec<Change> {
        let mut changes = Vec::new();
        for dependency in self.dependencies.keep_only(&Reader::Pair(pair.clone()), kept) {
            if let Dependency::Lookup(id) = dependency {
                changes.push(Change::LookupDropped(id.clone()));
                changes.push(Change::LookupRead(id));
            }
        }
        changes
    }
}

fn kinds_read_by_every_render(config: &ConfigKey) -> Vec<Dependency> {
    let mut read: Vec<Dependency> = config.kind.inputs().map(Dependency::Kind).collect();
    if config.kind == ConfigKind::Namespace {
        read.extend([Kind::SETTINGS, Kind::TEAM].map(Kind::parse).map(Dependency::Kind));
    }
    read
}
