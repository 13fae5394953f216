//! What people do to the cluster. Each seed has them use another subset of the features.

mod admins;
mod auditors;
pub mod teams;
mod tenants;

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::server::{Server, config_key, switch_key, team_key, widget_key};
use crate::api::APPROVE;
use crate::core::Time;

pub const CONFIGS: [&str; 3] = ["c0", "c1", "c2"];
/// The config in Audit. It renders the objects of one of the others, whose name is in its annotation `imitates`.
pub const AUDITOR: &str = "auditor";
pub const TEAMS: [&str; 2] = ["a", "b"];
/// These are all the names that the requests of the teams can give.
pub const NAMESPACES: [&str; 4] = ["a-0", "a-1", "b-0", "b-1"];
/// Every namespace starts with a label of this config's name, which the config's patch overwrites.
pub const OVERWRITING_CONFIG: &str = "c0";
/// The key of a ConfigMap that its tenant has put there.
pub const TENANTS_KEY: &str = "own";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Rings,
    Budgets,
    Exceptions,
    Guards,
    Pauses,
    Holds,
    Lookups,
    FoundObjects,
    Mistakes,
    Takeovers,
    /// Templates that fail for some namespaces, and writes that the server refuses.
    Failures,
    /// Objects that several configs render.
    Sharing,
    Teams,
    /// A config in Audit, and `exclusive`.
    Audits,
}

impl Feature {
    const ALL: [Self; 14] = [
        Self::Rings,
        Self::Budgets,
        Self::Exceptions,
        Self::Guards,
        Self::Pauses,
        Self::Holds,
        Self::Lookups,
        Self::FoundObjects,
        Self::Mistakes,
        Self::Takeovers,
        Self::Failures,
        Self::Sharing,
        Self::Teams,
        Self::Audits,
    ];
}

pub struct People {
    features: BTreeSet<Feature>,
    /// How many of [`CONFIGS`] they use. With fewer, each config has a longer history.
    config_count: usize,
    /// Counts the revisions, each of which has its number as a parameter.
    editions: u32,
    rng: Rng,
}

/// One thing that someone does, with the config and the namespace that it is about.
pub struct Turn<'a> {
    people: &'a mut People,
    server: &'a mut Server,
    now: Time,
    config: &'static str,
    namespace: &'static str,
}

/// What someone may do, the feature that it is part of, and how often it is done.
type Habit = (fn(&mut Turn), Option<Feature>, usize);

const HABITS: [Habit; 29] = [
    (admins::edit, None, 8),
    (admins::delete, None, 1),
    (admins::orphan, None, 1),
    (admins::go_back, Some(Feature::Rings), 1),
    (admins::change_rollout, Some(Feature::Rings), 2),
    (admins::change_budget, Some(Feature::Budgets), 2),
    (admins::make_an_exception, Some(Feature::Exceptions), 3),
    (admins::change_guards, Some(Feature::Guards), 2),
    (admins::meddle_with_a_policy, Some(Feature::Guards), 2),
    (admins::change_pause, Some(Feature::Pauses), 2),
    (admins::change_max_deletions, Some(Feature::Holds), 1),
    (admins::approve, None, 2),
    (admins::make_a_mistake, Some(Feature::Mistakes), 4),
    (admins::change_what_is_looked_up, Some(Feature::Lookups), 4),
    (admins::close_or_open_a_namespace, Some(Feature::Failures), 1),
    (tenants::relabel, None, 10),
    (tenants::delete_namespace, None, 1),
    (tenants::replace_namespace, None, 1),
    (tenants::tamper, None, 5),
    (tenants::ask, Some(Feature::Budgets), 8),
    (tenants::make_a_config_map, Some(Feature::FoundObjects), 3),
    (tenants::make_or_delete_a_side_namespace, Some(Feature::FoundObjects), 3),
    (teams::edit, Some(Feature::Teams), 5),
    (teams::delete, Some(Feature::Teams), 1),
    (teams::request, Some(Feature::Teams), 10),
    (teams::edit_or_delete_a_request, Some(Feature::Teams), 5),
    (auditors::edit, Some(Feature::Audits), 4),
    (auditors::delete, Some(Feature::Audits), 1),
    (auditors::change_exclusive, Some(Feature::Audits), 2),
];

impl People {
    pub fn set_up(server: &mut Server, now: Time, mut rng: Rng) -> Self {
        let features = Feature::ALL.into_iter().filter(|_| rng.bool()).collect();
        let mut people = Self { features, config_count: rng.usize(1..=CONFIGS.len()), editions: 0, rng };
        server.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "hub"}}));
        server.put(&switch_key(), json!({"data": {"pick": CONFIGS[0]}}));
        server.put(&widget_key(), json!({}));
        for namespace in NAMESPACES {
            tenants::relabel(&mut Turn { people: &mut people, server, now, config: CONFIGS[0], namespace });
        }
        // As the oldest config it would win every contest.
        if people.uses(Some(Feature::Audits)) {
            auditors::edit(&mut Turn {
                people: &mut people,
                server,
                now,
                config: CONFIGS[0],
                namespace: NAMESPACES[0],
            });
        }
        for &config in &CONFIGS[..people.config_count] {
            admins::edit(&mut Turn { people: &mut people, server, now, config, namespace: NAMESPACES[0] });
        }
        if people.uses(Some(Feature::Teams)) {
            teams::edit(&mut Turn {
                people: &mut people,
                server,
                now,
                config: CONFIGS[0],
                namespace: NAMESPACES[0],
            });
        }
        people
    }

    pub fn change_something(&mut self, server: &mut Server, now: Time) {
        let habits = HABITS.iter().filter(|(_, feature, _)| self.uses(*feature));
        let weighted = Vec::from_iter(habits.flat_map(|(habit, _, weight)| vec![*habit; *weight]));
        let habit = self.rng.choice(weighted).unwrap();
        let config = CONFIGS[self.rng.usize(..self.config_count)];
        let namespace = self.rng.choice(NAMESPACES).unwrap();
        habit(&mut Turn { people: self, server, now, config, namespace });
    }

    /// `None` stands for what every history has.
    fn uses(&self, feature: Option<Feature>) -> bool {
        feature.is_none_or(|feature| self.features.contains(&feature))
    }
}

impl Turn<'_> {
    fn rng(&mut self) -> &mut Rng {
        &mut self.people.rng
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng().u8(..odds) == 0
    }

    /// Is true once in `odds` times, in a history that has the feature.
    fn sometimes(&mut self, feature: Feature, odds: u8) -> bool {
        self.people.uses(Some(feature)) && self.one_in(odds)
    }

    fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        self.rng().choice(options).unwrap().clone()
    }
}

pub fn delete_every_config_and_team(server: &mut Server) {
    server.closed_namespaces.clear();
    for team in TEAMS {
        drop(server.delete(&team_key(team), &Value::Null));
    }
    for config in CONFIGS.into_iter().chain([AUDITOR]) {
        drop(server.delete(&config_key(config), &Value::Null));
    }
}

pub fn approve_every_hold(server: &mut Server) {
    for config in CONFIGS {
        approve_hold(server, config);
    }
}

fn approve_hold(server: &mut Server, config: &str) {
    let key = config_key(config);
    let Some(id) = server.objects.get(&key).and_then(|config| config.pointer("/status/hold/id")) else {
        return;
    };
    let approval = json!({"metadata": {"annotations": {APPROVE: id}}});
    server.patch(&key, &approval).unwrap();
}
