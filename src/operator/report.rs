//! Keeps the metrics, the probes and the log in step with the core.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;
use tracing::{error, info, warn};

use super::Driver;
use crate::catalog::Catalog;
use crate::core::{Core, Counts, Input, TeamTotals};
use crate::key::ConfigKind;
use crate::process::{Gauges, Health, Metrics, release_free_memory};

const APPLY_CRDS: &str =
    "apply ours with `nsconfig crds | kubectl apply --server-side --force-conflicts -f -`";
/// Rebuilding the gauges costs too much to do for every input. It happens once, this long after the first
/// input of a burst.
const GAUGE_INTERVAL: Duration = Duration::from_millis(250);
/// Releasing memory walks the whole heap, so it is followed by a rest that is this many times as long.
const RELEASE_REST: u32 = 500;
const MAX_TEAMS: usize = 100;

pub struct Report {
    metrics: Metrics,
    health: Health,
    /// The core's totals when the counters were last updated.
    counts: Counts,
    has_ever_synced: bool,
    gauges_due: Option<Instant>,
    release_due: Option<Instant>,
    /// The earliest time at which memory is released again.
    next_release: Instant,
    /// The state of the CRDs that was last logged. Only a change is logged again.
    crds: CrdState,
}

#[derive(PartialEq)]
enum CrdState {
    Ours,
    Old,
    Missing,
}

impl Report {
    pub fn new(metrics: Metrics, health: Health) -> Self {
        Self {
            metrics,
            health,
            counts: Counts::default(),
            has_ever_synced: false,
            gauges_due: None,
            release_due: None,
            next_release: Instant::now(),
            crds: CrdState::Ours,
        }
    }

    /// Records an input that the core is about to get. `took` is the duration of its request.
    pub fn input(&mut self, input: &Input, took: Duration) {
        self.note_activity();
        match input {
            Input::Stepped(..) => {
                self.metrics.reconciles.inc();
                self.metrics.reconcile_duration.observe(took.as_secs_f64());
            }
            Input::Discovered(Some(catalog)) => self.log_crd_changes(catalog),
            _ => {}
        }
    }

    /// Has the gauges rebuilt, and free memory released, a little later.
    fn note_activity(&mut self) {
        let soon = *self.gauges_due.get_or_insert_with(|| Instant::now() + GAUGE_INTERVAL);
        self.release_due.get_or_insert(soon.max(self.next_release));
    }

    fn log_crd_changes(&mut self, catalog: &Catalog) {
        let is_missing = ConfigKind::ALL.iter().all(|kind| catalog.is_gone(&kind.kind()));
        let crds = if catalog.has_old_crds {
            CrdState::Old
        } else if is_missing {
            CrdState::Missing
        } else {
            CrdState::Ours
        };
        if crds == self.crds {
            return;
        }
        match crds {
            CrdState::Old => error!(
                "the CRDs are the old operator's and cannot store our status, so nothing is written: {APPLY_CRDS}"
            ),
            CrdState::Missing => warn!("the CRDs are not installed: {APPLY_CRDS}"),
            CrdState::Ours => info!("the CRDs are in place"),
        }
        self.crds = crds;
    }

    /// When [`Report::state`] must next be called, if there is anything left to do.
    pub fn due(&self) -> Option<Instant> {
        self.gauges_due.or(self.release_due)
    }

    /// Updates the probes and the metrics after a turn of the operator's loop.
    pub fn state<S>(&mut self, driver: &Driver<S>) {
        let core = &driver.core;
        let counts = core.counts();
        self.health.record_heartbeat();
        // The process stays ready once it has synced, even while it lists a kind that a new config needs.
        self.has_ever_synced = self.has_ever_synced || core.is_synced();
        self.health.set_synced(self.has_ever_synced);
        self.metrics.reconcile_errors.inc_by(counts.errors - self.counts.errors);
        self.metrics.repairs.inc_by(counts.repairs - self.counts.repairs);
        self.metrics.rollout_advances.inc_by(counts.rollout_advances - self.counts.rollout_advances);
        self.metrics.rollout_halts.inc_by(counts.rollout_halts - self.counts.rollout_halts);
        self.counts = counts;
        self.metrics.informers.set(driver.informers.count().try_into().unwrap_or(i64::MAX));
        if self.gauges_due.is_some_and(|due| due <= Instant::now()) {
            self.gauges_due = None;
            self.set_gauges(core);
        }
        if self.release_due.is_some_and(|due| due <= Instant::now()) {
            self.release_memory();
        }
        // After a restart the core compares objects for long after its last input.
        if driver.has_worked {
            self.note_activity();
        }
    }

    fn release_memory(&mut self) {
        let began = Instant::now();
        release_free_memory();
        self.release_due = None;
        self.next_release = began + began.elapsed() * RELEASE_REST;
    }

    fn set_gauges(&self, core: &Core) {
        self.metrics.reset_labelled_gauges();
        for (queue, depth) in core.queue_depths() {
            self.metrics.queue_depth.add(&[queue], depth as f64);
        }
        for (kind, count) in core.inspect().objects_by_kind() {
            self.metrics.objects.add(&[kind.as_str()], count as f64);
        }
        self.set_config_gauges(core);
        self.set_budget_gauges(core);
        add_counts(&self.metrics.teams, core.inspect().team_states().map(str::to_owned));
        add_counts(
            &self.metrics.namespace_requests,
            core.inspect().request_reasons().map(|it| format!("{it:?}")),
        );
    }

    fn set_config_gauges(&self, core: &Core) {
        for (key, status) in core.inspect().statuses() {
            let labels = [key.kind.name(), key.name.as_str()];
            self.metrics.config_ready.add(&labels, (status.ready() == Some("True")).into());
            self.metrics.config_failures.add(&labels, status.failed.unwrap_or_default() as f64);
            self.metrics.config_held_steps.add(&labels, status.held.unwrap_or_default() as f64);
            if let Some(drifted) = status.drifted {
                self.metrics.config_drifted.add(&labels, drifted as f64);
            }
            if let Some(unmanaged) = status.unmanaged {
                self.metrics.config_unmanaged.add(&labels, unmanaged as f64);
            }
            if status.rollout.is_some() {
                self.metrics.rollout_halted.add(&labels, status.is_rollout_halted().into());
            }
        }
        for (key, rings) in core.inspect().rings_reached() {
            self.metrics.rollout_ring.add(&[key.kind.name(), key.name.as_str()], rings as f64);
        }
    }

    /// Only the teams that ask for the largest part of their total have series.
    fn set_budget_gauges(&self, core: &Core) {
        let units = |nanos: i128| nanos as f64 / 1e9;
        let demand =
            |totals: &TeamTotals| units(totals.asked.max(totals.taken)) / units(totals.total.nanos().max(1));
        let mut teams: Vec<_> = core.inspect().teams().collect();
        teams.sort_by(|(.., a), (.., b)| demand(b).total_cmp(&demand(a)));
        for (config, parameter, team, totals) in teams.into_iter().take(MAX_TEAMS) {
            let labels = [config.name.as_str(), parameter.as_str(), team.as_str()];
            self.metrics.budget_total.add(&labels, units(totals.total.nanos()));
            self.metrics.budget_granted.add(&labels, units(totals.taken));
            self.metrics.budget_asked.add(&labels, units(totals.asked));
        }
    }
}

/// Adds a series for each value of the one label, with how often that occurs.
fn add_counts(gauges: &Gauges, values: impl Iterator<Item = String>) {
    let mut counts: BTreeMap<String, f64> = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1.0;
    }
    for (value, count) in counts {
        gauges.add(&[&value], count);
    }
}
