//! The informers: one for each watch that the core asks for, all feeding one stream.
//!
//! Nothing is cached here. An event is handed over and dropped, and no informer reads ahead of the core.

mod informer;
mod pacer;
mod trouble;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, AbortHandle, LocalBoxStream, SelectAll};
use kube::Client;
use tokio::sync::Mutex;
use tracing::{debug, warn};

use crate::catalog::Endpoint;
use crate::client::discover;
use crate::core::{Input, WatchKey};
use crate::key::Kind;
use informer::Shared;

/// The cluster has gone back to an earlier state, so nothing that was known of it can be relied on.
pub struct Restored;

pub struct Informers {
    shared: Rc<Shared>,
    running: BTreeMap<WatchKey, AbortHandle>,
    inputs: SelectAll<LocalBoxStream<'static, Result<Input, Restored>>>,
}

impl Informers {
    pub fn new(client: Client, sync_period: Duration) -> Self {
        let shared = Shared { client, sync_period, page_turn: Mutex::default() };
        Self { shared: shared.into(), running: BTreeMap::new(), inputs: SelectAll::new() }
    }

    pub fn count(&self) -> usize {
        self.running.len()
    }

    pub fn start(&mut self, key: WatchKey, endpoint: Endpoint) {
        debug!(kind = %key.kind, scope = ?key.scope, "watching");
        let (inputs, handle) = stream::abortable(informer::start(self.shared.clone(), key.clone(), endpoint));
        self.running.insert(key, handle);
        self.inputs.push(inputs.boxed_local());
    }

    pub fn stop(&mut self, key: &WatchKey) {
        debug!(kind = %key.kind, scope = ?key.scope, "no longer watching");
        if let Some(handle) = self.running.remove(key) {
            handle.abort();
        }
    }

    pub fn discover(&mut self, check: Vec<Kind>) {
        let client = self.shared.client.clone();
        let discovery = async move {
            let catalog = discover(&client, &check).await;
            if let Err(refusal) = &catalog {
                warn!("discovery failed: {}", refusal.message);
            }
            Ok(Input::Discovered(catalog.ok()))
        };
        self.inputs.push(stream::once(discovery).boxed_local());
    }

    pub async fn next(&mut self) -> Result<Input, Restored> {
        match self.inputs.next().await {
            Some(input) => input,
            None => std::future::pending().await,
        }
    }
}
