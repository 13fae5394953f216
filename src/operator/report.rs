//! Keeps the metrics, the probes and the log in step with the core.

use std::time::Duration;

use tokio::time::Instant;
use tracing::{error, info, warn};

use super::Driver;
use crate::catalog::Catalog;
use crate::core::{Core, Counts, Input};
use crate::key::ConfigKind;
use crate::process::{Health, Metrics, release_free_memory};

const APPLY_CRDS: &str =
    "apply ours with `nsconfig crds | kubectl apply --server-side --force-conflicts -f -`";
/// Gauges are rebuilt whole and memory is released this long after an input, and so not for each.
const GAUGE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Report {
    metrics: Metrics,
    health: Health,
    counts: Counts,
    was_synced: bool,
    gauges_due: Option<Instant>,
    /// What was last said about the CRDs.
    crds: Crds,
}

#[derive(PartialEq)]
enum Crds {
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
            was_synced: false,
            gauges_due: None,
            crds: Crds::Ours,
        }
    }

    pub fn input(&mut self, input: &Input, took: Duration) {
        self.gauges_due.get_or_insert_with(|| Instant::now() + GAUGE_INTERVAL);
        match input {
            Input::Stepped(..) => {
                self.metrics.reconciles.inc();
                self.metrics.reconcile_duration.observe(took.as_secs_f64());
            }
            Input::Discovered(Some(catalog)) => self.check_crds(catalog),
            _ => {}
        }
    }

    fn check_crds(&mut self, catalog: &Catalog) {
        let is_missing = ConfigKind::ALL.iter().all(|kind| catalog.is_gone(&kind.kind()));
        let crds = if catalog.has_old_crds {
            Crds::Old
        } else if is_missing {
            Crds::Missing
        } else {
            Crds::Ours
        };
        match crds {
            _ if crds == self.crds => {}
            Crds::Old => error!(
                "the CRDs are the old operator's and cannot store our status, so nothing is written: {APPLY_CRDS}"
            ),
            Crds::Missing => warn!("the CRDs are not installed: {APPLY_CRDS}"),
            Crds::Ours => info!("the CRDs are in place"),
        }
        self.crds = crds;
    }

    /// When [`Report::state`] must next be called, if the gauges are behind.
    pub fn due(&self) -> Option<Instant> {
        self.gauges_due
    }

    pub fn state<S>(&mut self, driver: &Driver<S>) {
        let (core, counts) = (&driver.core, driver.core.counts());
        self.health.beat();
        // A kind that a config brings later does not make the process unready.
        self.was_synced = self.was_synced || core.is_synced();
        self.health.set_synced(self.was_synced);
        self.metrics.reconcile_errors.inc_by(counts.errors - self.counts.errors);
        self.metrics.repairs.inc_by(counts.repairs - self.counts.repairs);
        self.counts = counts;
        self.metrics.informers.set(gauge(driver.informers.count()));
        if self.gauges_due.take_if(|due| *due <= Instant::now()).is_some() {
            self.set_gauges(core);
            release_free_memory();
        }
    }

    fn set_gauges(&self, core: &Core) {
        let Metrics { queue_depth, objects, config_ready, config_failures, config_held_steps, .. } =
            &self.metrics;
        [objects, config_ready, config_failures, config_held_steps].iter().for_each(|gauges| gauges.reset());
        for (queue, depth) in core.queue_depths() {
            queue_depth.with_label_values(&[queue]).set(gauge(depth));
        }
        for (kind, count) in core.inspect().objects_by_kind() {
            objects.with_label_values(&[kind.as_str()]).set(gauge(count));
        }
        for (key, status) in core.inspect().statuses() {
            let labels = [key.kind.name(), key.name.as_str()];
            config_ready.with_label_values(&labels).set((status.ready() == Some("True")).into());
            config_failures.with_label_values(&labels).set(gauge(status.failed.unwrap_or_default()));
            config_held_steps.with_label_values(&labels).set(gauge(status.held.unwrap_or_default()));
        }
    }
}

fn gauge(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
