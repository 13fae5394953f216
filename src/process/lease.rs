//! Leader election on a Lease, compatible with client-go's.
//!
//! Every write carries the resourceVersion that was read, so only one of two competing replicas succeeds.
//!
//! Replicas never compare their clocks. A standby waits 15 s from when it saw the Lease change, and the leader
//! starts writes for only 10 s from when it sent that change. That leaves the leader's last write 5 s to
//! arrive. A write that takes even longer is still guarded by its own preconditions.

use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use futures::TryStreamExt;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Api, PostParams};
use kube::runtime::watcher::{self, watch_object};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{debug, info, warn};

use crate::text::one_line;

/// The old operator's Lease, so that the two never lead at once.
const LEASE_NAME: &str = "b0b2f089.redhat.io";
const LEASE_SECONDS: i32 = 15;
/// How long after sending its last successful renewal the leader may start a write.
const PERMIT_DURATION: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Short enough for a second try within the permit when a connection goes silent.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const RELEASE_TIMEOUT: Duration = Duration::from_millis(1500);

/// Permission to write to the cluster, which expires unless the lease is renewed.
#[derive(Clone)]
pub struct Permit(Option<watch::Receiver<Instant>>);

impl Permit {
    /// The permit of a process that runs without an election.
    pub(super) fn unlimited() -> Self {
        Self(None)
    }

    /// Whether a write may start now. It reads the clock, so it is right even if the process
    /// has just been frozen.
    pub fn may_write(&self) -> bool {
        self.0.as_ref().is_none_or(|deadline| Instant::now() < *deadline.borrow())
    }
}

/// The time from taking the lease to losing it.
pub struct Term {
    lease: Lease,
    deadline: watch::Sender<Instant>,
}

impl Term {
    pub fn permit(&self) -> Permit {
        Permit(Some(self.deadline.subscribe()))
    }
}

#[derive(PartialEq)]
enum Renewal {
    Renewed,
    LeaseLost,
}

/// This process's part in the election.
pub struct Election {
    api: Api<Lease>,
    identity: String,
    /// The Lease as this process last saw it.
    seen: Option<LeaseSpec>,
    /// When the holder of that Lease must have stopped writing, so that the lease may be taken.
    free_at: Instant,
}

impl Election {
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        // In a pod HOSTNAME is the pod's name. The rest tells a restarted container from its predecessor.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "nsconfig".to_owned());
        let identity = format!("{host}_{}-{:x}", std::process::id(), Timestamp::now().as_nanosecond());
        Self { api: Api::namespaced(client, namespace), identity, seen: None, free_at: Instant::now() }
    }

    /// Returns once this process leads. Calls `on_standby` when it finds that it has to wait.
    pub async fn acquire(&mut self, on_standby: impl Fn()) -> Term {
        let mut last_warning = String::new();
        loop {
            let outcome = match self.wait_until_free(&on_standby).await {
                Ok(lease) => self.take(lease).await,
                Err(error) => Err(error),
            };
            match outcome {
                Ok(Some(term)) => return term,
                Ok(None) => debug!("another replica took the lease first"),
                Err(error) => {
                    let warning = one_line(error.as_ref());
                    if warning != last_warning {
                        warn!(error = warning, "cannot take part in the election; trying again");
                        last_warning = warning;
                    }
                }
            }
            sleep(RETRY_AFTER).await;
        }
    }

    /// Watches the Lease until it may be taken, and returns it as last seen.
    async fn wait_until_free(&mut self, on_standby: impl Fn()) -> anyhow::Result<Option<Lease>> {
        let mut changes = pin!(watch_object(self.api.clone(), LEASE_NAME).map_err(unwrap_watcher_error));
        let mut change =
            timeout(REQUEST_TIMEOUT, changes.try_next()).await.context("reading the lease")??;
        loop {
            let lease = change.context("the watch on the lease ended")?;
            // Deleting the Lease does not shorten the wait, because its holder keeps writing until it next
            // tries to renew.
            if let Some(lease) = &lease {
                self.observe(lease);
            }
            if self.free_at <= Instant::now() {
                return Ok(lease);
            }
            on_standby();
            // If the watch has gone silent, the lease seems to expire although it is being renewed. That is
            // safe: `take` then gets a conflict, and `acquire` starts a new watch.
            tokio::select! {
                biased;
                next = changes.try_next() => change = next?,
                () = sleep_until(self.free_at) => return Ok(lease),
            }
        }
    }

    /// Restarts the wait for the lease whenever its spec has changed.
    fn observe(&mut self, lease: &Lease) {
        if lease.spec == self.seen {
            return;
        }
        self.free_at = Instant::now();
        if let Some(leader) = holder(lease.spec.as_ref()).filter(|leader| *leader != self.identity) {
            let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
            self.free_at += Duration::from_secs(seconds.unwrap_or(LEASE_SECONDS).unsigned_abs().into());
            if holder(self.seen.as_ref()) != Some(leader) {
                info!(leader, "standing by");
            }
        }
        self.seen.clone_from(&lease.spec);
    }

    /// Writes our name into the Lease. `None` means that someone else changed it first.
    async fn take(&self, lease: Option<Lease>) -> anyhow::Result<Option<Term>> {
        let mut lease = lease.unwrap_or_default();
        lease.metadata.name = Some(LEASE_NAME.to_owned());
        if !self.is_ours(&lease) {
            let transitions = lease.spec.and_then(|spec| spec.lease_transitions);
            lease.spec = Some(LeaseSpec {
                holder_identity: Some(self.identity.clone()),
                lease_duration_seconds: Some(LEASE_SECONDS),
                acquire_time: Some(MicroTime(Timestamp::now())),
                lease_transitions: Some(transitions.map_or(0, |count| count.saturating_add(1))),
                ..Default::default()
            });
        }
        let deadline = watch::Sender::new(Instant::now() + PERMIT_DURATION);
        match timeout(REQUEST_TIMEOUT, self.write(lease)).await.context("taking the lease")? {
            Ok(lease) => {
                info!(identity = self.identity, "leading");
                Ok(Some(Term { lease, deadline }))
            }
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn renew_until_lost(&self, mut term: Term) {
        loop {
            let deadline = *term.deadline.borrow();
            let renewal = tokio::select! {
                biased;
                () = sleep_until(deadline) => {
                    warn!("no longer leading: the lease was not renewed in time");
                    return;
                }
                renewal = self.renew(&mut term) => renewal,
            };
            if renewal == Renewal::LeaseLost {
                // Moving the deadline to now revokes every permit at once.
                term.deadline.send_replace(Instant::now());
                warn!("no longer leading: the lease was taken or deleted");
                return;
            }
        }
    }

    /// Tries until one renewal succeeds, or the Lease turns out not to be ours.
    async fn renew(&self, term: &mut Term) -> Renewal {
        sleep(RENEW_EVERY).await;
        loop {
            let sent = Instant::now();
            match timeout(REQUEST_TIMEOUT, self.write_if_ours(term.lease.clone(), |_| {})).await {
                Ok(Ok(Some(lease))) => {
                    term.lease = lease;
                    term.deadline.send_replace(sent + PERMIT_DURATION);
                    return Renewal::Renewed;
                }
                Ok(Ok(None)) => return Renewal::LeaseLost,
                Ok(Err(error)) => debug!(error = one_line(&error), "cannot renew the lease"),
                Err(_) => debug!("cannot renew the lease: no reply"),
            }
            sleep_until(sent + RETRY_AFTER).await;
        }
    }

    /// Gives the lease up if it is ours, so that a standby need not wait for it to run out.
    pub async fn release(&self) {
        let release = async {
            match self.read_if_ours().await? {
                Some(lease) => self.write_if_ours(lease, |spec| spec.holder_identity = None).await,
                None => Ok(None),
            }
        };
        match timeout(RELEASE_TIMEOUT, release).await {
            Ok(Ok(Some(_))) => info!("released the lease"),
            Ok(Ok(None)) => {}
            Ok(Err(error)) => warn!(error = one_line(&error), "cannot release the lease"),
            Err(_) => warn!("cannot release the lease: no reply"),
        }
    }

    /// Edits and writes the Lease, or returns `None` if it is no longer ours. After a conflict the Lease is
    /// read again, because the cause may be an earlier write of ours whose reply was lost.
    async fn write_if_ours(&self, lease: Lease, edit: fn(&mut LeaseSpec)) -> kube::Result<Option<Lease>> {
        let write = |mut lease: Lease| {
            edit(lease.spec.get_or_insert_default());
            self.write(lease)
        };
        match write(lease).await {
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {
                match self.read_if_ours().await? {
                    Some(lease) => write(lease).await.map(Some),
                    None => Ok(None),
                }
            }
            outcome => outcome.map(Some),
        }
    }

    async fn read_if_ours(&self) -> kube::Result<Option<Lease>> {
        Ok(self.api.get_opt(LEASE_NAME).await?.filter(|lease| self.is_ours(lease)))
    }

    async fn write(&self, mut lease: Lease) -> kube::Result<Lease> {
        lease.spec.get_or_insert_default().renew_time = Some(MicroTime(Timestamp::now()));
        match lease.metadata.resource_version {
            Some(_) => self.api.replace(LEASE_NAME, &PostParams::default(), &lease).await,
            None => self.api.create(&PostParams::default(), &lease).await,
        }
    }

    fn is_ours(&self, lease: &Lease) -> bool {
        holder(lease.spec.as_ref()) == Some(&self.identity)
    }
}

/// client-go releases a lease by writing an empty name.
fn holder(spec: Option<&LeaseSpec>) -> Option<&str> {
    spec?.holder_identity.as_deref().filter(|name| !name.is_empty())
}

/// Drops the watcher's wrapping, which repeats the cause at length.
fn unwrap_watcher_error(error: watcher::Error) -> anyhow::Error {
    use watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(cause) | WatchStartFailed(cause) | WatchFailed(cause) => cause.into(),
        other => other.into(),
    }
}
