//! The model test: the core and the writer's steps, driven through seeded random histories.
//!
//! The API server here is a model, which can lose and reorder what a real one cannot be made to.
//! Behaviour on a real server is tested in tests/cluster.
//!
//! | File | Holds |
//! |---|---|
//! | `server` | The stored objects, and the watches on them |
//! | `world` | The operator, and what goes wrong between it and the server |
//! | `people` | What admins and tenants do |
//! | `templates`, `wishes` | What the configs ask for, worked out with none of the operator's code |
//! | `safety` | What must hold at every step |
//! | `rest` | What must hold once the cluster has been left alone |

mod people;
mod rest;
mod safety;
mod server;
mod templates;
mod wishes;
mod world;

use world::World;

const DEFAULT_SEEDS: &str = "0..60";
const CHANGES: usize = 40;

fn run(seed: u64) {
    let mut world = World::new(seed);
    let mut rng = world.fork_rng();
    people::set_up(&mut world.server(), &mut rng);
    for _ in 0..CHANGES {
        match rng.u8(..12) {
            0 => world.restart(),
            1 => world.expire_a_watch(),
            2 => world.leave_alone(),
            _ => people::change_something(&mut world.server(), &mut rng),
        }
        for _ in 0..rng.choice([0, 10, 100, 400]).unwrap() {
            world.tick();
        }
    }
    world.leave_alone();
    world.assert_a_restart_writes_nothing();

    people::delete_every_config(&mut world.server());
    world.leave_alone();
    people::approve_every_hold(&mut world.server());
    world.leave_alone();
    assert_eq!(world.parts_in_use(), [""; 0], "tables are left after the last config has gone");
}

/// `NSCONFIG_MODEL_SEEDS=0..5000` chooses other seeds.
#[test]
fn every_history_is_safe_and_comes_to_rest() {
    let seeds = std::env::var("NSCONFIG_MODEL_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..5000");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let result = std::panic::catch_unwind(|| run(seed));
        assert!(result.is_ok(), "seed {seed} has failed");
    }
}
