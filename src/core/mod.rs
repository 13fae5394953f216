//! The operator's rules, as a state machine with no client and no clock.
//!
//! docs/internals/architecture.md has a picture of the parts, with every arrow between them. Each part keeps its own
//! state, and knows only the parts before it. This file decides only the order of the work. It hands each input to a
//! part, and each [`Change`] that a part returns to the parts that it concerns.
//!
//! [`Core::handle`] only notes what has changed. [`Core::advance`] then does one piece of the work, the most
//! urgent first, so its caller decides how long to work and how many requests are in flight.

mod backlog;
mod budgets;
mod change;
mod chores;
mod cluster;
mod comparisons;
mod configs;
mod containers;
#[cfg(test)]
pub mod fixtures;
mod holds;
mod inspect;
mod known;
mod messages;
mod objects;
mod offline;
mod plan;
mod problem;
mod queue;
mod renders;
mod status;
mod subject;
mod teams;
mod time;

use std::collections::VecDeque;

use serde_json::Value;

pub use budgets::TeamTotals;
pub use cluster::{as_templates_see, check_lookup};
pub use configs::{Revision, Terms, parse_time, rollout_mistake};
pub use inspect::{Claimed, Inspector, RolloutStanding, Standing, TemplateUse};
pub use messages::*;
pub use offline::{ClaimOutcome, RenderedClaim, rank_claims, terms_of_all};
pub use problem::{Problem, Reason};
pub use renders::{KindTraits, Output, Rendered, Renderer};
pub use status::Counts;
pub use subject::{Identity, Subject};
pub use teams::{TeamsInFiles, serve_teams};
pub use time::{Time, creation_time};

use crate::key::{ConfigKey, Kind, ObjectKey};
use crate::refusal::Refusal;
use change::{Change, Lane};
use chores::Chores;
use cluster::DueLookup;
use configs::{Holds, NextWrite};
use known::Known;
use plan::{Case, Plan};
use queue::{Queue, Share};
use renders::Job;
use status::{Outlook, Statuses};
use teams::Teams;

const URGENT_TEAM_CHORES: [TeamChore; 3] =
    [TeamChore::Policy, TeamChore::Namespace, TeamChore::RequestStatus];

/// How soon a config's holds are looked at again, if too little was known.
const HOLD_RETRY_DELAY: Time = 100;

#[derive(Default)]
pub struct Core {
    known: Known,
    queue: Queue,
    statuses: Statuses,
    chores: Chores,
    teams: Teams,
    effects: VecDeque<Effect>,
    /// The start-up barrier. Nothing is written before every config has been tried on every subject.
    has_started: bool,
    /// Whether the running watches are those that are needed.
    are_watches_current: bool,
}

impl Core {
    pub fn new(options: Options) -> Self {
        Self {
            known: Known::with(&options),
            queue: Queue::new(options.concurrency),
            statuses: Statuses::new(options),
            ..Self::default()
        }
    }

    pub fn handle(&mut self, now: Time, input: Input) {
        self.known.now = now;
        self.queue.end_request(&input);
        let Known { cluster, configs, .. } = &mut self.known;
        let changes = match input {
            Input::Discovered(catalog) => cluster.end_discovery(now, catalog),
            Input::Watched(watch, _) if !cluster.is_watching(&watch) => Vec::new(),
            Input::Watched(watch, event) => {
                self.chores.observe(&watch, &event);
                self.teams.observe(&watch, &event);
                self.statuses.observe(&watch, &event);
                self.known.observe(&watch, event)
            }
            Input::Read(lookup, reply) => cluster.end_read(now, lookup, reply),
            Input::Stepped(key, outcome) => self.end_step(&key, outcome),
            Input::Compared(compared) => {
                let key = compared.key.clone();
                self.known.comparisons.end(now, compared);
                vec![Change::Object(key, Lane::Subject)]
            }
            Input::ConfigPatched(key, reply) => {
                self.statuses.record_config_write(reply.as_ref().err());
                configs.end_write(now, &key, &reply, cluster.catalog())
            }
            Input::Witnessed { config, uid, is_orphaned } => {
                configs.hear_witness(now, &config, &uid, is_orphaned)
            }
            Input::ChoreDone(kind, key, reply) => self.end_chore(kind, &key, reply),
            Input::EventSent => Vec::new(),
        };
        self.propagate(changes);
    }

    /// Does the most urgent piece of work, and says whether there was any. `has_room` says whether the
    /// caller can take another request from [`Core::take_effect`].
    pub fn advance(&mut self, now: Time, has_room: bool) -> bool {
        self.known.now = now;
        let may_write = has_room && self.has_started && !self.known.cluster.is_listing_configs();
        let [may_write_configs, may_do_chores, may_send_events] =
            [Share::ConfigWrites, Share::Chores, Share::Events]
                .map(|share| may_write && self.queue.has_room(&share));
        // What is known comes first, since all that follows would otherwise act on outdated facts.
        self.update_watches()
            || self.discover()
            || self.update_guards()
            || self.pass_time()
            // A changed subject is rendered for all its configs before any of its objects is planned.
            || self.render_urgent()
            || self.allocate()
            || (has_room && self.read_lookup())
            // Objects wait for their config's status and finalizer, and a tenant's pods wait for the opening.
            || (may_write_configs && self.reconcile_config())
            || (may_do_chores && self.do_chore(ChoreKind::Opening))
            // Repairs and single subjects go before any work on a whole fleet.
            || (may_write && self.plan_urgent())
            // A pipeline waits for its requested namespace.
            || (self.has_started && self.teams.review(self.known.facts()))
            || (may_do_chores && URGENT_TEAM_CHORES.into_iter().any(|kind| self.do_team_chore(kind)))
            || (self.has_started && self.review_unmanaged())
            || (may_send_events && self.send_event())
            // A fleet is rendered before it is planned, since a deletion has to know of every claim.
            || self.render_bulk()
            || self.lift_barrier()
            || (may_do_chores && (self.do_chore(ChoreKind::Cleanup) || self.do_chore(ChoreKind::Report)))
            || (may_do_chores && self.do_team_chore(TeamChore::TeamStatus))
            || (may_write && self.queue.has_room_for_bulk(now) && self.plan_bulk())
            || (may_do_chores && self.compare())
            // A template that needs more than a millisecond gets only the time that nothing else wants.
            || self.render_slow()
    }

    pub fn take_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// When there will be work again, if no input comes first.
    pub fn wake_at(&self) -> Option<Time> {
        let times = self.known.wake_at().chain(self.queue.wake_at()).chain(self.chores.wake_at());
        let times = times.chain(self.teams.wake_at());
        times.chain([self.statuses.wake_at()]).flatten().filter(|at| *at > self.known.now).min()
    }

    /// Whether the barrier is lifted, and every watch has listed or has failed to.
    pub fn is_synced(&self) -> bool {
        self.has_started && self.are_watches_current && self.known.cluster.have_watches_answered()
    }

    pub fn counts(&self) -> Counts {
        self.statuses.counts()
    }

    /// The length of each queue, by name.
    pub fn queue_depths(&self) -> [(&'static str, usize); 2] {
        [("render", self.known.renders.depth()), ("plan", self.queue.depth())]
    }

    pub fn inspect(&self) -> Inspector<'_> {
        Inspector { facts: self.known.facts(), statuses: &self.statuses }
    }

    // ---- Handing changes on

    /// Hands on changes, and all that follow from them.
    fn propagate(&mut self, changes: Vec<Change>) {
        for change in changes {
            let mut consequences = self.known.hand_on(&change);
            consequences.extend(self.hand_on(&change));
            self.propagate(consequences);
            let woken = self.queue.wake(&change);
            self.propagate(woken);
        }
    }

    /// Gives a change to those of the later parts that it concerns, and returns what follows from it.
    fn hand_on(&mut self, change: &Change) -> Vec<Change> {
        self.are_watches_current &= !change.may_need_other_watches();
        self.statuses.note(change);
        self.chores.note(self.known.facts(), change);
        self.teams.note(self.known.facts(), change);
        self.queue.note(self.known.facts(), change);
        if let Change::Object(key, lane) = change {
            match self.known.objects.mark_pending(key, *lane) {
                Ok(()) => self.queue.push(key, *lane),
                Err(unclaimed) => return unclaimed,
            }
        }
        Vec::new()
    }

    fn end_step(&mut self, key: &ObjectKey, outcome: Outcome) -> Vec<Change> {
        self.known.keep_if_fallback(key, &outcome);
        let Some((end, changes)) = self.known.objects.end_step(key, outcome) else { return Vec::new() };
        self.queue.end_step(self.known.now, key, &end);
        let activity = self.statuses.record_step(self.known.facts(), key, end);
        self.effects.extend(activity.map(Effect::Log));
        changes
    }

    // ---- Watches, discovery and lookups

    fn update_watches(&mut self) -> bool {
        if self.are_watches_current {
            return false;
        }
        self.are_watches_current = true;
        let needed = self.known.needed_watches(self.has_started);
        let kinds: Vec<Kind> = needed.keys().map(|watch| watch.kind.clone()).collect();
        let mut lasting = needed.clone();
        for restarted in self.statuses.follow_exclusive_kinds(self.known.facts()) {
            lasting.remove(&restarted);
        }
        for stopped in self.known.cluster.stop_unneeded_watches(&lasting) {
            self.statuses.forget_watch(&stopped);
            let changes = self.known.forget_watch(&stopped);
            self.effects.push_back(Effect::Unwatch(stopped));
            self.propagate(changes);
        }
        let Known { now, cluster, renders, .. } = &mut self.known;
        self.effects.extend(cluster.start_needed_watches(needed));
        cluster.await_stale_groups(*now, kinds.iter().chain(renders.kinds()));
        // Marks become claims only once the first renders have made theirs.
        if self.has_started {
            for kind in &kinds {
                let changes = self.known.recover_claims(kind);
                self.propagate(changes);
            }
        }
        true
    }

    fn discover(&mut self) -> bool {
        let Some(effect) = self.known.cluster.begin_discovery(self.known.now) else { return false };
        self.effects.push_back(effect);
        true
    }

    fn read_lookup(&mut self) -> bool {
        match self.known.cluster.next_lookup(self.known.now) {
            Some(DueLookup::Read(request)) => self.send(request),
            Some(DueLookup::Handled(changes)) => self.propagate(changes),
            None => return false,
        }
        true
    }

    fn send(&mut self, request: Request) {
        self.queue.begin_request(self.known.now, &request);
        self.effects.push_back(Effect::Request(request.into()));
    }

    // ---- Rendering

    fn update_guards(&mut self) -> bool {
        let Known { cluster, configs, .. } = &mut self.known;
        let refused = configs.set_opening_refusal(self.chores.lack_of_rights_to_open());
        let Some(changed) = configs.update_guards(cluster.catalog()) else { return false };
        self.propagate([refused, vec![Change::Guards]].concat());
        // All are rendered before any is planned, so the marks of a shared policy name every config with a part in it.
        for pair in changed {
            self.render(Job::new(pair, Lane::Subject));
        }
        true
    }

    fn pass_time(&mut self) -> bool {
        let Some(changes) = self.known.pass_time() else { return false };
        self.propagate(changes);
        true
    }

    fn allocate(&mut self) -> bool {
        let is_ready = |config: &&ConfigKey| self.has_started && self.known.facts().knows_accounts(config);
        let Some(config) = self.known.budgets.due().find(is_ready).cloned() else { return false };
        let changes = self.known.budgets.allocate(&config, &self.known.cluster);
        self.propagate(changes);
        true
    }

    fn render_urgent(&mut self) -> bool {
        let Some(jobs) = self.known.renders.next_urgent(self.known.now, &self.known.configs) else {
            return false;
        };
        for job in jobs {
            self.render(job);
        }
        true
    }

    fn render_bulk(&mut self) -> bool {
        match self.known.renders.next_bulk(&self.known.cluster, &self.known.configs) {
            Some(renders::BulkWork::Render(job)) => self.render(job),
            Some(renders::BulkWork::Other(changes)) => self.propagate(changes),
            None => return false,
        }
        true
    }

    fn render_slow(&mut self) -> bool {
        let Some(job) = self.known.renders.next_slow(self.known.now) else { return false };
        self.render(job);
        true
    }

    fn render(&mut self, job: Job) {
        let (render, mut changes) = self.known.render(job);
        changes.extend(self.statuses.record_render(self.known.facts(), &render));
        changes.extend(self.known.replace_claims(render));
        self.propagate(changes);
    }

    fn lift_barrier(&mut self) -> bool {
        if self.has_started || !self.known.facts().knows_subjects() {
            return false;
        }
        self.has_started = true;
        self.are_watches_current = false;
        true
    }

    // ---- Planning

    fn plan_urgent(&mut self) -> bool {
        if self.queue.awaiting(&Change::ClaimsKnown).next().is_some() && self.known.facts().knows_claims() {
            self.propagate(vec![Change::ClaimsKnown]);
        }
        let Some(key) = self.queue.next_urgent() else { return false };
        self.plan(&key, Lane::Subject);
        true
    }

    fn plan_bulk(&mut self) -> bool {
        match self.queue.next_bulk(self.known.now, &self.known.objects) {
            Some(queue::BulkWork::Plan(key)) => self.plan(&key, Lane::Bulk),
            Some(queue::BulkWork::Other(changes)) => self.propagate(changes),
            None => {
                if self.queue.depth() == 0 {
                    self.known.renders.release_bodies();
                }
                return false;
            }
        }
        true
    }

    fn plan(&mut self, key: &ObjectKey, lane: Lane) {
        self.render_stale_claims(key);
        let facts = self.known.facts();
        let Some(record) = facts.objects.awaiting_plan(key) else { return };
        let case = Case::new(facts, key, record);
        let (plan, claim_problems) = plan::plan(&case);
        let plan = self.queue.pace(facts.now, key, plan);
        let plan = self.queue.ration(&case, plan);
        self.queue.set_wait(facts.now, key, lane, &plan);
        let ends_of_holds = case.ends_of_holds();
        match plan {
            Plan::Send(proposal) => match plan::address(&case, proposal.action) {
                Some(step) => {
                    self.known.begin_step(&step, proposal.aim);
                    self.send(Request::Step(step.into()));
                }
                None => {
                    let unserved = Plan::Wait(Change::Watch(key.kind.clone()));
                    self.queue.set_wait(facts.now, key, lane, &unserved);
                }
            },
            Plan::Rest(rest) => {
                let (mut verdicts, mut reports) = plan::verdicts(&case, rest, &claim_problems);
                let aims = plan::add_audits(&case, &mut verdicts, &mut reports);
                let mut changes = self.statuses.record_object_problems(facts, key, reports);
                self.known.comparisons.expect(key, aims);
                changes.extend(self.known.objects.record_verdicts(key, verdicts));
                self.propagate(changes);
            }
            Plan::Wait(_) | Plan::WaitForTurn => {}
        }
        for (pair, end) in ends_of_holds {
            self.known.renders.expire_at(&pair, end);
        }
    }

    /// Renders the object's pairs out of their turn if they are stale, so that no outdated content is written.
    fn render_stale_claims(&mut self, key: &ObjectKey) {
        for pair in self.known.objects.pairs_awaiting_plan(key) {
            if let Some(job) = self.known.renders.job_if_stale(&pair) {
                self.render(job);
            }
        }
    }

    // ---- Work that changes no claimed object: configs, audits, Events and chores

    /// Looks after one config object: its holds, its status and its finalizer.
    fn reconcile_config(&mut self) -> bool {
        let Some(key) = self.queue.next_config(self.known.now) else { return false };
        let Some(config) = self.known.configs.get(&key) else {
            self.queue.forget_config(&key);
            return true;
        };
        // The first status of a takeover has the hold, and must not ask for approval before it is known what is held.
        if !config.is_inherited() {
            self.queue.settle(self.known.facts(), &key);
        }
        self.update_holds(&key);
        if self.known.configs.is_deleting(&key) && self.known.facts().has_only_guards(&key) {
            self.known.configs.lift_guards(&key);
        }
        // The end of the renders has the config reconciled again.
        if !self.known.renders.is_sweeping(&key) {
            self.write_config(&key);
        }
        true
    }

    fn update_holds(&mut self, key: &ConfigKey) {
        let facts = self.known.facts();
        let problems = self.statuses.problems_of(key).map(|((subject, _), problem)| (subject, problem));
        let settled_problems = self.queue.is_settled(facts, key).then_some(problems);
        let uncounted = Vec::from_iter(self.queue.awaiting(&Change::DeletionsCounted(key.clone())));
        let Some(review) = holds::review(facts, key, &uncounted, settled_problems) else {
            return self.queue.reconcile_config_at(key, facts.now + HOLD_RETRY_DELAY);
        };
        let changes = self.known.take_up(key, review);
        self.propagate(changes);
    }

    fn write_config(&mut self, key: &ConfigKey) {
        let outlook = Outlook {
            hold: self.known.configs.holds(key).and_then(Holds::shown),
            is_settled: self.queue.is_settled(self.known.facts(), key)
                && self.statuses.unmanaged().is_known(self.known.facts(), key),
            sweeps: self.queue.sweep_count(),
        };
        let Some(wanted) = self.statuses.wanted_status(self.known.facts(), key, outlook) else { return };
        let Ok(endpoint) = self.known.cluster.catalog().endpoint(&key.kind.kind(), None) else { return };
        match self.known.configs.next_write(self.known.now, key, wanted) {
            NextWrite::Now(part, patch) => {
                self.send(Request::PatchConfig { key: key.clone(), endpoint, part, patch })
            }
            NextWrite::Witness(task) => {
                if let Some(request) = self.known.configs.witness_request(key, task) {
                    self.send(request);
                }
            }
            NextWrite::At(due) => self.queue.reconcile_config_at(key, due),
            NextWrite::Nothing => {}
        }
    }

    fn compare(&mut self) -> bool {
        let Some(compare) = self.known.begin_comparison() else { return false };
        self.send(Request::Compare(compare.into()));
        true
    }

    fn review_unmanaged(&mut self) -> bool {
        let Some(changes) = self.statuses.review_unmanaged(self.known.facts()) else { return false };
        self.propagate(changes);
        true
    }

    fn send_event(&mut self) -> bool {
        let Some(event) = self.statuses.next_event(self.known.now) else { return false };
        self.send(Request::Event(event));
        true
    }

    fn do_chore(&mut self, kind: ChoreKind) -> bool {
        let inspector = Inspector { facts: self.known.facts(), statuses: &self.statuses };
        match self.chores.next(kind, inspector) {
            Some((_, Some(chore))) => self.send(Request::Chore(chore)),
            Some((key, None)) => {
                let changes = self.report_chore(kind, &key);
                self.propagate(changes);
            }
            None => return false,
        }
        true
    }

    fn do_team_chore(&mut self, kind: TeamChore) -> bool {
        let inspector = Inspector { facts: self.known.facts(), statuses: &self.statuses };
        let Some(chore) = self.teams.next(kind, inspector) else { return false };
        if let Some(chore) = chore {
            self.send(Request::Chore(chore));
        }
        true
    }

    fn end_chore(&mut self, kind: ChoreKind, key: &ObjectKey, reply: Result<Value, Refusal>) -> Vec<Change> {
        match kind {
            ChoreKind::Team(kind) => self.teams.end(self.known.facts(), kind, key, reply.as_ref().err()),
            _ => self.chores.end(self.known.now, kind, key, reply.as_ref().err()),
        }
        match (kind, reply) {
            (
                ChoreKind::Report | ChoreKind::Team(TeamChore::RequestStatus | TeamChore::TeamStatus),
                Ok(object),
            ) => self.known.cluster.store_reported(key, &object),
            _ => self.report_chore(kind, key),
        }
    }

    fn report_chore(&mut self, kind: ChoreKind, key: &ObjectKey) -> Vec<Change> {
        if kind != ChoreKind::Opening {
            return Vec::new();
        }
        self.statuses.record_opening(self.known.facts(), &key.name, self.chores.refusal_to_open(key))
    }
}
