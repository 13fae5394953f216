//! Runs a core against the model server. A seed decides what happens next, and what goes wrong.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::task::Poll;

use fastrand::Rng;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, poll_fn};
use serde_json::Value;

use super::Story;
use super::server::Server;
use crate::catalog::Catalog;
use crate::core::{Core, Effect, Input, Options, Request, Time, fixtures};
use crate::refusal::{NO_REPLY, Refusal};
use crate::writer::{self, Call, Verb};

const CONCURRENCY: usize = 4;
/// Longer than any delay between two tries.
const QUIET_TIME: Time = 100_000;
/// The bound on the steps that it takes to come to rest.
const MAX_STEPS: usize = 20_000;

/// The way from the operator to the server.
struct Network {
    server: RefCell<Server>,
    is_flaky: Cell<bool>,
    rng: RefCell<Rng>,
}

impl writer::Server for Network {
    async fn call(&self, call: Call<'_>) -> Result<Value, Refusal> {
        let_others_go_first().await;
        let luck = if self.is_flaky.get() { self.rng.borrow_mut().u8(..20) } else { u8::MAX };
        if let Some(&code) = [409, 429, 500].get(usize::from(luck)) {
            return Err(Refusal::new(code, "bad luck"));
        }
        let reply = self.server.borrow_mut().call(&call);
        let_others_go_first().await;
        if luck == 3 { Err(Refusal::new(NO_REPLY, "the reply was lost")) } else { reply }
    }
}

async fn let_others_go_first() {
    let mut polls = [Poll::Pending].into_iter();
    poll_fn(|_| polls.next().unwrap_or(Poll::Ready(()))).await;
}

pub struct World<S> {
    story: S,
    network: Rc<Network>,
    rng: Rng,
    core: Core,
    now: Time,
    requests: Vec<LocalBoxFuture<'static, Input>>,
}

impl<S: Story> World<S> {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut server = Server::default();
        let story = S::set_up(&mut server, &mut rng);
        let network = Network { server: server.into(), is_flaky: true.into(), rng: rng.fork().into() };
        Self {
            story,
            network: network.into(),
            rng,
            core: new_core(),
            now: fixtures::NOW,
            requests: Vec::new(),
        }
    }

    pub fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Lets the story's people do one thing.
    pub fn change_something(&mut self) {
        self.story.check_cluster(&self.network.server.borrow(), self.now);
        self.story.change_something(&mut self.network.server.borrow_mut(), &mut self.rng);
        self.story.check_cluster(&self.network.server.borrow(), self.now);
    }

    pub fn server(&self) -> RefMut<'_, Server> {
        self.network.server.borrow_mut()
    }

    pub fn parts_in_use(&self) -> Vec<&'static str> {
        fixtures::parts_in_use(&self.core)
    }

    /// As after a SIGKILL: requests stop wherever they are.
    pub fn restart(&mut self) {
        self.core = new_core();
        self.requests.clear();
        let mut server = self.network.server.borrow_mut();
        for watch in server.watches() {
            server.stop_watch(&watch);
        }
        self.story.note_restart(&server);
    }

    /// As after a 410.
    pub fn expire_a_watch(&mut self) {
        let watches = self.server().watches();
        if let Some(watch) = self.rng.choice(watches) {
            self.server().start_watch(&watch);
        }
    }

    /// Has the lists of one kind fail until the cluster is left alone, or another kind's do.
    pub fn refuse_lists(&mut self) {
        let watches = self.server().watches();
        let Some(watch) = self.rng.choice(watches) else { return };
        self.server().start_watch(&watch);
        self.server().unlistable = Some(watch.kind);
    }

    /// Does one thing of any sort.
    pub fn tick(&mut self) {
        self.now += self.rng.i64(0..20);
        match self.rng.u8(..3) {
            0 => self.advance_core(),
            1 => self.deliver_an_event(),
            _ => self.advance_a_request(),
        };
    }

    /// Lets the operator come to rest on a network that works, and checks where it has got to.
    pub fn leave_alone(&mut self) {
        self.network.is_flaky.set(false);
        self.server().unlistable = None;
        self.run_for(QUIET_TIME);
        self.server().calls.clear();
        self.run_for(QUIET_TIME);
        let mut server = self.network.server.borrow_mut();
        let unexpected = Vec::from_iter(server.calls.iter().filter(|(_, key)| !server.refuses(key)));
        assert!(unexpected.is_empty(), "requests at rest: {unexpected:?}");
        self.story.check_cluster(&server, self.now);
        self.story.check_rest(&mut server);
        self.network.is_flaky.set(true);
    }

    pub fn assert_a_restart_writes_nothing(&mut self) {
        self.restart();
        self.network.is_flaky.set(false);
        self.run_for(QUIET_TIME);
        let server = self.server();
        let writes = server.calls.iter().filter(|(verb, key)| *verb != Verb::Get && !server.refuses(key));
        let unexpected =
            Vec::from_iter(writes.filter(|(_, key)| !self.story.may_write_at_a_restart(key, &server)));
        assert!(unexpected.is_empty(), "writes at a restart: {unexpected:?}");
    }

    pub fn run_for(&mut self, time: Time) {
        let end = self.now + time;
        for _ in 0..MAX_STEPS {
            let has_worked =
                [self.advance_core(), self.deliver_an_event(), self.advance_a_request()].contains(&true);
            match self.core.wake_at() {
                _ if has_worked => {}
                Some(next) if next <= end => self.now = next,
                _ => return self.now = end,
            }
        }
        panic!("the core never comes to rest");
    }

    fn advance_core(&mut self) -> bool {
        let has_worked = self.core.advance(self.now, self.requests.len() < CONCURRENCY);
        while let Some(effect) = self.core.take_effect() {
            match effect {
                Effect::Discover(_) => self.requests.push(discover(fixtures::catalog()).boxed_local()),
                Effect::Watch(watch, _) => self.server().start_watch(&watch),
                Effect::Unwatch(watch) => self.server().stop_watch(&watch),
                Effect::Log(_) => {}
                Effect::Request(request) => self.send(*request),
            }
        }
        has_worked
    }

    fn send(&mut self, request: Request) {
        if let Request::Step(step) = &request {
            self.story.check_step(step, &self.server());
        }
        let network = self.network.clone();
        self.requests.push(async move { writer::perform(&*network, request).await }.boxed_local());
    }

    fn deliver_an_event(&mut self) -> bool {
        let watches = self.server().watches_with_news();
        let Some(watch) = self.rng.choice(watches) else { return false };
        let event = self.server().next_event(&watch);
        if let Some(event) = event {
            self.tell(Input::Watched(watch, event));
        }
        true
    }

    fn advance_a_request(&mut self) -> bool {
        let Some(index) = self.rng.choice(0..self.requests.len()) else { return false };
        let ended = self.requests[index].as_mut().now_or_never();
        self.story.check_cluster(&self.network.server.borrow(), self.now);
        let Some(input) = ended else { return true };
        drop(self.requests.swap_remove(index));
        self.tell(input);
        true
    }

    fn tell(&mut self, input: Input) {
        self.story.note_input(&input, &self.network.server.borrow());
        self.core.handle(self.now, input);
    }
}

fn new_core() -> Core {
    Core::new(Options { concurrency: Some(CONCURRENCY), ..Options::default() })
}

async fn discover(catalog: Catalog) -> Input {
    Input::Discovered(Some(catalog))
}
