//! Runs a core against the model cluster. A seed decides what happens next, and what goes wrong.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Poll;

use fastrand::Rng;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, poll_fn};
use serde_json::Value;

use super::cluster::Cluster;
use crate::catalog::{Catalog, Resource};
use crate::core::{Core, Effect, Input, Time};
use crate::key::Kind;
use crate::refusal::Refusal;
use crate::writer::{Call, Server, perform};

pub struct Shared {
    pub cluster: RefCell<Cluster>,
    pub is_flaky: Cell<bool>,
    rng: RefCell<Rng>,
}

/// Lets other things happen.
async fn pause() {
    let mut has_paused = false;
    poll_fn(|_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

impl Server for Shared {
    async fn call(&self, call: Call<'_>) -> Result<Value, Refusal> {
        pause().await;
        let luck = if self.is_flaky.get() { self.rng.borrow_mut().u8(..20) } else { u8::MAX };
        if let Some(&code) = [409, 429, 500].get(usize::from(luck)) {
            return Err(Refusal::new(code, "bad luck"));
        }
        let reply = self.cluster.borrow_mut().call(&call);
        pause().await;
        if luck == 3 { Err(Refusal::new(0, "the reply was lost")) } else { reply }
    }
}

pub struct World {
    pub shared: Rc<Shared>,
    pub rng: Rng,
    pub core: Core,
    now: Time,
    requests: Vec<LocalBoxFuture<'static, Option<Input>>>,
}

fn catalog() -> Catalog {
    let kinds = [
        ("v1", "Namespace", false),
        ("v1", "ConfigMap", true),
        ("v1", "ResourceQuota", true),
        ("v1", "PersistentVolumeClaim", true),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", false),
        ("redhatcop.redhat.io/v1alpha1", "NamespaceConfig", false),
    ];
    let resource = |(version, kind, namespaced): (&str, &str, bool)| {
        (
            Kind::from_api_version(version, kind),
            Resource { plural: kind.into(), namespaced, api_versions: vec![version.into()] },
        )
    };
    Catalog { resources: kinds.map(resource).into(), ..Catalog::default() }
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let shared = Shared { cluster: RefCell::default(), is_flaky: true.into(), rng: rng.fork().into() };
        Self {
            shared: shared.into(),
            rng,
            core: Core::new(false),
            now: 1_800_000_000_000,
            requests: Vec::new(),
        }
    }

    /// As after a SIGKILL: requests stop wherever they are.
    pub fn restart(&mut self) {
        self.core = Core::new(false);
        self.requests.clear();
        self.shared.cluster.borrow_mut().watches.clear();
    }

    /// As after a 410: the events not yet delivered are lost.
    pub fn expire_a_watch(&mut self) {
        let mut cluster = self.shared.cluster.borrow_mut();
        if let Some(watch) = self.rng.choice(cluster.watches.keys()).cloned() {
            cluster.list(&watch);
        }
    }

    /// Does one thing of any sort.
    pub fn tick(&mut self) {
        self.now += self.rng.i64(0..20);
        match self.rng.u8(..3) {
            0 => self.advance(),
            1 => self.deliver(),
            _ => self.proceed(),
        };
    }

    /// Runs until nothing is left to do, now or later.
    pub fn settle(&mut self) {
        for _ in 0..100_000 {
            if !(self.advance() | self.deliver() | self.proceed()) {
                let Some(next) = self.core.wake_at() else { return };
                self.now = next;
            }
        }
        panic!("the core never comes to rest");
    }

    fn advance(&mut self) -> bool {
        let has_worked = self.core.advance(self.now, self.requests.len() < 4);
        while let Some(effect) = self.core.take_effect() {
            let shared = self.shared.clone();
            match effect {
                Effect::Discover(_) => {
                    self.requests.push(async { Some(Input::Discovered(Some(catalog()))) }.boxed_local())
                }
                Effect::Watch(watch, _) => shared.cluster.borrow_mut().list(&watch),
                Effect::Unwatch(watch) => drop(shared.cluster.borrow_mut().watches.remove(&watch)),
                Effect::Request(request) => {
                    self.requests.push(async move { perform(&*shared, *request).await }.boxed_local())
                }
            }
        }
        has_worked
    }

    fn deliver(&mut self) -> bool {
        let mut cluster = self.shared.cluster.borrow_mut();
        let waiting = Vec::from_iter(cluster.watches.iter_mut().filter(|(_, events)| !events.is_empty()));
        let Some((watch, events)) = self.rng.choice(waiting) else { return false };
        self.core.handle(self.now, Input::Watched(watch.clone(), events.pop_front().unwrap()));
        true
    }

    fn proceed(&mut self) -> bool {
        let Some(at) = self.rng.choice(0..self.requests.len()) else { return false };
        if let Some(input) = self.requests[at].as_mut().now_or_never() {
            drop(self.requests.swap_remove(at));
            input.into_iter().for_each(|input| self.core.handle(self.now, input));
        }
        true
    }
}
