//! The model test: the core and the writer's steps, driven through seeded random histories.
//!
//! The API server here is a model, which can lose and reorder what a real one cannot be made to.
//! Behaviour on a real server is tested in tests/cluster.
//!
//! | File | Holds |
//! |---|---|
//! | `server` | The stored objects, and the watches on them |
//! | `world` | The operator, and what goes wrong between it and the server |
//! | `teams`, `guards`, `rings` | The stories of budgets, of guards and of rollouts |
//! | `people` | What admins and tenants do in the story of enforcement |
//! | `templates`, `wishes` | What its configs ask for, worked out with none of the operator's code |
//! | `safety`, `rest` | What must hold in it at every step, and once the cluster has been left alone |

mod guards;
mod people;
mod rest;
mod rings;
mod safety;
mod server;
mod teams;
mod templates;
mod wishes;
mod world;

use fastrand::Rng;

use crate::core::{Input, Step, Time};
use crate::key::ObjectKey;
use server::Server;
use world::World;

const DEFAULT_SEEDS: &str = "0..30";
const CHANGES: usize = 40;

/// What people do to a cluster, and what must hold whatever they do. A check panics if it fails.
trait Story {
    fn set_up(server: &mut Server, rng: &mut Rng) -> Self;
    fn change_something(&mut self, server: &mut Server, rng: &mut Rng);
    /// The operator is about to be told this.
    fn note_input(&mut self, _: &Input, _: &Server) {}
    fn note_restart(&mut self, _: &Server) {}
    /// The core has just asked for this step.
    fn check_step(&self, _: &Step, _: &Server) {}
    /// The cluster may have changed, or time has passed.
    fn check_cluster(&mut self, _: &Server, _: Time) {}
    /// The cluster has been left alone.
    fn check_rest(&mut self, server: &mut Server);
    fn may_write_at_a_restart(&self, _: &ObjectKey, _: &Server) -> bool {
        false
    }
}

fn run<S: Story>(seed: u64) {
    let mut world = World::<S>::new(seed);
    for _ in 0..CHANGES {
        match world.rng().u8(..14) {
            0 => world.restart(),
            1 => world.expire_a_watch(),
            2 => world.leave_alone(),
            3 => world.run_for(20_000),
            4 => world.refuse_lists(),
            _ => world.change_something(),
        }
        for _ in 0..world.rng().choice([0, 10, 100, 400]).unwrap() {
            world.tick();
        }
    }
    world.leave_alone();
    world.assert_a_restart_writes_nothing();

    world.server().closed_namespaces.clear();
    people::delete_every_config(&mut world.server());
    world.leave_alone();
    people::approve_every_hold(&mut world.server());
    world.leave_alone();
    assert_eq!(world.parts_in_use(), [""; 0], "tables are left after the last config has gone");
}

/// `NSCONFIG_MODEL_SEEDS=0..5000` chooses other seeds.
fn run_seeds<S: Story>() {
    let seeds = std::env::var("NSCONFIG_MODEL_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..5000");
    let has_failed = |seed: &u64| std::panic::catch_unwind(|| run::<S>(*seed)).is_err();
    let failures = Vec::from_iter((first.parse().unwrap()..end.parse().unwrap()).filter(has_failed).take(5));
    assert_eq!(failures, [0; 0], "these seeds have failed");
}

#[test]
fn enforcement_is_safe_and_comes_to_rest() {
    run_seeds::<safety::Safety>();
}

#[test]
fn no_raise_passes_a_teams_total_and_no_grant_is_lowered_for_another() {
    run_seeds::<teams::Teams>();
}

#[test]
fn a_namespace_opens_only_behind_its_fence_and_the_policies_follow_the_guards() {
    run_seeds::<guards::Guards>();
}

#[test]
fn a_revision_reaches_its_rings_in_order_and_no_other_subject() {
    run_seeds::<rings::Rings>();
}
