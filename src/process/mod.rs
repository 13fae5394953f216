//! The process around the operator: flags, logs, probes, metrics, signals and leader election.
//!
//! ```text
//!            lease taken              SIGTERM
//! standby ───────────────▶ leader ───────────────▶ finish requests ─▶ release the lease ─▶ exit 0
//!    ▲                        │
//!    └────── lease lost ──────┘
//! ```
//!
//! The operator exists only while the process leads. Losing the lease drops it with all its caches,
//! so an outage of the API server restarts no container.

mod client;
mod flags;
mod health;
mod lease;
mod logs;
mod memory;
mod metrics;
mod server;

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::{info, warn};

pub use client::connect;
pub use flags::{Cluster, Flags, Selection, Settings};
pub use health::Health;
pub use lease::Permit;
pub use memory::release_free_memory;
pub use metrics::Metrics;

use lease::Election;

/// How long requests in flight get after a signal. With the release of the lease it stays under 5 s.
const GRACE: Duration = Duration::from_secs(3);

/// The operator's ties to the process around it.
#[derive(Clone)]
pub struct Links {
    pub permit: Permit,
    pub health: Health,
    pub metrics: Metrics,
    pub stop: watch::Receiver<bool>,
}

/// Runs `operator` whenever this process leads, until SIGTERM or SIGINT.
pub async fn run(flags: Flags, operator: impl AsyncFn(kube::Client, Settings, Links)) -> anyhow::Result<()> {
    logs::start(flags.logs.level(), flags.logs.format());
    let stop = stop_on_signal()?;
    let (health, metrics) = (Health::default(), Metrics::new()?);
    let client = client::connect_counted(&flags.cluster, &metrics).await?;
    server::serve_probes(&flags.health_probe_bind_address, health.clone()).await?;
    server::serve_metrics(&flags.metrics_bind_address, metrics.clone()).await?;
    info!(version = env!("CARGO_PKG_VERSION"), "started");

    let process = Process { operator, flags, client, health, metrics, stop };
    if process.flags.leader_elect {
        process.take_turns().await;
    } else {
        process.lead(Permit::unlimited(), std::future::pending()).await;
    }
    info!("stopped");
    Ok(())
}

struct Process<Operator> {
    operator: Operator,
    flags: Flags,
    client: kube::Client,
    health: Health,
    metrics: Metrics,
    stop: watch::Receiver<bool>,
}

impl<Operator: AsyncFn(kube::Client, Settings, Links)> Process<Operator> {
    /// Alternates between standing by and leading, until the process is told to stop.
    async fn take_turns(&self) {
        let namespace = self.flags.leader_election_namespace.as_deref();
        let namespace = namespace.unwrap_or(self.client.default_namespace());
        let mut election = Election::new(self.client.clone(), namespace);
        loop {
            let term = tokio::select! {
                biased;
                () = self.stopping() => break,
                term = election.acquire(|| self.health.stand_by()) => term,
            };
            self.lead(term.permit(), election.hold(term)).await;
        }
        election.release().await;
    }

    /// Runs the operator until it has stopped or `lost` completes.
    async fn lead(&self, permit: Permit, lost: impl Future<Output = ()>) {
        self.health.lead();
        self.metrics.start_leading();
        let links = Links {
            permit,
            health: self.health.clone(),
            metrics: self.metrics.clone(),
            stop: self.stop.clone(),
        };
        let overdue = async {
            self.stopping().await;
            sleep(GRACE).await;
        };
        tokio::select! {
            // A process that wakes up after its lease has ended must not run the operator once more.
            biased;
            () = lost => {}
            () = overdue => warn!("stopping with requests still in flight"),
            () = (self.operator)(self.client.clone(), self.flags.settings(), links) => {}
        }
        self.metrics.stop_leading();
        self.health.stand_by();
    }

    async fn stopping(&self) {
        // The sender goes away only after it has said stop.
        let _ = self.stop.clone().wait_for(|stop| *stop).await;
    }
}

fn stop_on_signal() -> std::io::Result<watch::Receiver<bool>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (sender, stop) = watch::channel(false);
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        sender.send_replace(true);
    });
    Ok(stop)
}
