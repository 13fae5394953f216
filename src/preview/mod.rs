//! What the operator would do, found by running its own core and writer on a pretended cluster.
//!
//! ```text
//! core ─▶ writer ─▶ sandbox ─▶ reader ─▶ API server
//!                  (keeps the   (gets, lists
//!                   writes)      and dry runs)
//! ```
//!
//! Each watch is one list, and the clock jumps to the core's next timer whenever nothing else is left
//! to do. So a preview waits for the API server alone, and it ends.

mod alerts;
mod change;
mod configs;
mod focus;
mod hunk;
mod mask;
mod reader;
mod sandbox;

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::Value;

pub use alerts::Alert;
pub use change::{Change, Deed};
pub use configs::{Configs, Hold};
pub use focus::{Account, Focus, ObjectState, State};
pub use reader::Reader;

use crate::catalog::Endpoint;
use crate::core::{Core, Effect, Input, Request, Scope, Time, WatchEvent, WatchKey};
use crate::key::{ConfigKind, Kind, ObjectKey};
use crate::refusal::Refusal;
use crate::writer::Writer;
use change::Intent;
use sandbox::Sandbox;

const CONCURRENCY: usize = 16;
/// How far the clock may jump in all. By then the core has reported what it goes on retrying.
const HORIZON: Time = 20_000;

/// How much of the cluster a preview reads.
#[derive(Clone)]
pub enum Extent {
    Fleet,
    /// Every subject of one kind, and no object.
    Subjects(ConfigKind),
    Subject(Focus),
}

pub struct Preview {
    pub core: Core,
    reader: Rc<Reader>,
    sandbox: Rc<Sandbox>,
    writer: Writer<Sandbox>,
    configs: Rc<Configs>,
    extent: Extent,
    /// What the last step for each object was after.
    intents: BTreeMap<ObjectKey, Intent>,
    now: Time,
}

impl Preview {
    /// Runs the core until it is at rest.
    pub async fn run(
        reader: Rc<Reader>,
        configs: Rc<Configs>,
        extent: Extent,
        allow_system: bool,
    ) -> Result<Self> {
        let sandbox = Rc::new(Sandbox::new(reader.clone(), configs.all()));
        let mut preview = Self {
            core: Core::new(allow_system),
            writer: Writer::new(sandbox.clone(), CONCURRENCY),
            intents: BTreeMap::new(),
            now: jiff::Timestamp::now().as_millisecond(),
            reader,
            sandbox,
            configs,
            extent,
        };
        preview.settle().await?;
        Ok(preview)
    }

    /// Lifts one kind of hold from every config, and runs on.
    pub async fn lift(&mut self, hold: Hold) -> Result<()> {
        for (key, _) in self.core.inspect().statuses() {
            self.sandbox.edit(&key.object(), |config| hold.lift(config));
        }
        self.settle().await
    }

    /// What has been written since this was last called.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let (writes, secrets) = (self.sandbox.take_writes(), self.sandbox.secrets_by_namespace());
        let change = |(key, write): (ObjectKey, _)| {
            let intent = self.intents.remove(&key)?;
            let nearby = secrets.get(&key.namespace).map_or(&[][..], Vec::as_slice);
            Change::new(key, &write, intent, &self.configs, nearby)
        };
        writes.into_iter().filter_map(change).collect()
    }

    async fn settle(&mut self) -> Result<()> {
        let horizon = self.now + HORIZON;
        loop {
            for (watch, event) in self.sandbox.take_events() {
                self.core.handle(self.now, Input::Watched(watch, event));
            }
            while self.core.advance(self.now, self.writer.has_room()) {
                if matches!(self.extent, Extent::Subjects(_)) && self.core.is_synced() {
                    return Ok(());
                }
                while let Some(effect) = self.core.take_effect() {
                    self.carry_out(effect).await?;
                }
            }
            self.reader.check_connection()?;
            if !self.writer.is_idle() {
                let (input, _) = self.writer.next().await;
                input.into_iter().for_each(|input| self.core.handle(self.now, input));
            } else if let Some(at) = self.core.wake_at().filter(|&at| at <= horizon) {
                self.now = at;
            } else {
                self.core
                    .inspect()
                    .unsettled()
                    .for_each(|key| self.reader.note_gap(format!("{} objects do not settle", key.kind)));
                return Ok(());
            }
        }
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Discover(_) => {
                self.core.handle(self.now, Input::Discovered(Some(self.sandbox.catalog())))
            }
            Effect::Watch(watch, endpoint) => self.watch(&watch, &endpoint).await?,
            Effect::Unwatch(_) => {}
            Effect::Request(request) => {
                if let Request::Step(step) = &*request {
                    self.intents.insert(step.key.clone(), Intent::new(step, self.core.inspect()));
                }
                self.writer.send(*request);
            }
        }
        Ok(())
    }

    async fn watch(&mut self, watch: &WatchKey, endpoint: &Endpoint) -> Result<()> {
        let events = match self.list(watch, endpoint).await {
            Ok(objects) => {
                let objects = self.sandbox.overlay(&watch.kind, "", objects).into_iter();
                objects.map(WatchEvent::Applied).chain([WatchEvent::Listed]).collect()
            }
            Err(refusal) if self.needs(&watch.kind) => bail!(refusal.message),
            Err(refusal) => vec![WatchEvent::ListFailed(refusal.message)],
        };
        events.into_iter().for_each(|event| self.core.handle(self.now, Input::Watched(watch.clone(), event)));
        Ok(())
    }

    /// Whether nothing can be said without the objects of this kind.
    fn needs(&self, kind: &Kind) -> bool {
        let subjects = match &self.extent {
            Extent::Fleet => ConfigKind::Namespace,
            Extent::Subjects(kind) => *kind,
            Extent::Subject(focus) => focus.kind,
        };
        subjects.inputs().any(|input| input == *kind)
    }

    async fn list(&self, watch: &WatchKey, endpoint: &Endpoint) -> Result<Vec<Value>, Refusal> {
        // A metadata watch only tells of changes, and the sandbox has the configs.
        if watch.scope == Scope::Metadata || ConfigKind::of(&watch.kind).is_some() {
            return Ok(Vec::new());
        }
        match &self.extent {
            Extent::Subject(focus) => focus.list(&self.reader, watch, endpoint).await,
            Extent::Subjects(_) if !self.needs(&watch.kind) => Ok(Vec::new()),
            _ => self.reader.list(endpoint, "", watch.scope).await,
        }
    }
}
