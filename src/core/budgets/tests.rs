use serde_json::json;

use super::allocation::{Member, Share, allocate, sum};
use super::*;
use crate::core::fixtures::{config_key, in_shop, pair};

const UNIT: i128 = 1_000_000_000;

fn member(wish: i128, granted: i128) -> Member {
    let share = (granted > 0).then_some(Share { amount: granted, is_past_total: false });
    Member { wish: Some(wish), min: 1, share, allowed: granted, ..Member::default() }
}

fn amounts(members: &[Member]) -> Vec<i128> {
    members.iter().map(|member| member.share.map_or(0, |share| share.amount)).collect()
}

#[test]
fn a_total_is_divided_by_age_and_grants_are_sticky() {
    let leaving = Member { wish: None, ..member(0, 6) };
    let busy = Member { used: 7, ..member(2, 2) };
    for (case, total, mut members, expected) in [
        (
            "everyone gets the minimum first",
            10,
            vec![member(20, 0), member(20, 0), member(20, 0)],
            vec![8, 1, 1],
        ),
        ("an older one takes nothing from a younger", 10, vec![member(9, 2), member(8, 8)], vec![2, 8]),
        ("a newcomer's minimum may pass the total", 10, vec![member(10, 10), member(5, 0)], vec![10, 1]),
        ("what is given up is not free yet", 10, vec![member(2, 8), member(8, 2)], vec![2, 2]),
        ("nor what a leaving one holds", 10, vec![leaving, member(8, 2)], vec![0, 4]),
        ("use blocks a raise", 10, vec![busy, member(8, 2)], vec![2, 3]),
        ("and cuts nobody", 10, vec![busy, member(8, 8)], vec![2, 8]),
        ("a lower total cuts the youngest", 6, vec![member(4, 4), member(4, 4), member(2, 2)], vec![4, 1, 1]),
    ] {
        allocate(total, &mut members);
        assert_eq!(amounts(&members), expected, "{case}");
    }
}

#[test]
fn no_raise_passes_the_total_and_no_grant_is_lowered_for_another() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (total, min) = (rng.i128(0..40), rng.i128(0..4));
        let mut members = vec![Member { min, ..Member::default() }; 8];
        for _ in 0..100 {
            let one = &mut members[rng.usize(..8)];
            match rng.u8(..5) {
                0 => one.wish = None,
                1 | 2 => one.wish = Some(min + rng.i128(0..15)),
                // Its quota is written, and the status may lag behind.
                _ => one.allowed = one.granted() + rng.choice([0, 0, 0, 5]).unwrap(),
            }
            let before = members.clone();

            allocate(total, &mut members);

            let taken = sum(members.iter().map(Member::count));
            for ((member, old), new) in members.iter().zip(amounts(&before)).zip(amounts(&members)) {
                let Some(wish) = member.wish else { continue };
                assert!(
                    (min.max(old.min(wish))..=wish).contains(&new),
                    "seed {seed}: {before:?} to {members:?}"
                );
                assert!(new <= old.max(min) || taken <= total, "seed {seed}: {before:?} to {members:?}");
                assert!(new == wish || taken >= total, "seed {seed}: something is left over in {members:?}");
            }
        }
    }
}

#[test]
fn use_comes_before_age_and_a_higher_rank_before_a_lower() {
    let using = |used, member| Member { used, ..member };
    let low = |member| Member { rank: 1, ..member };
    let paused = |member| Member { is_frozen: true, ..member };
    let inherited = |member| Member { is_inherited: true, ..member };
    let leaving = Member { wish: None, ..member(0, 6) };
    let found = |used| Member { used, ..member(8, 0) };
    for (case, total, mut members, expected) in [
        ("use is served before age", 10, vec![found(0), found(8)], vec![2, 8]),
        ("a cut takes what is unused", 10, vec![member(8, 8), using(8, member(8, 8))], vec![2, 8]),
        ("no grant exceeds the wish", 10, vec![using(9, member(3, 3))], vec![3]),
        (
            "a higher rank takes what is unused",
            10,
            vec![member(9, 1), low(using(4, member(9, 9)))],
            vec![1, 4],
        ),
        ("and only what it lacks", 10, vec![member(3, 1), low(member(9, 9))], vec![1, 7]),
        ("a lower rank is cut first", 6, vec![member(4, 4), low(member(4, 4))], vec![4, 2]),
        (
            "an inherited share fits beside a leaving one",
            10,
            vec![leaving, inherited(member(8, 8))],
            vec![0, 4],
        ),
        ("and nobody is cut for its min", 4, vec![member(4, 4), inherited(member(3, 3))], vec![4, 1]),
        (
            "also if both use all",
            4,
            vec![using(4, member(4, 4)), using(3, inherited(member(3, 3)))],
            vec![4, 1],
        ),
        ("a paused wish reserves nothing", 10, vec![paused(member(9, 2)), member(8, 2)], vec![2, 8]),
    ] {
        allocate(total, &mut members);
        assert_eq!(amounts(&members), expected, "{case}");
    }
}

/// Allocates, and lets the quotas follow, until nothing moves. No step may raise a grant past the total, or take
/// what is used.
fn settle(total: i128, members: &mut [Member], seed: u64) {
    for _ in 0..10 {
        let before = members.to_vec();
        allocate(total, members);

        let limits = sum(members.iter().map(|member| member.granted().max(member.allowed)));
        for (old, new) in before.iter().zip(members.iter()) {
            let story = format!("seed {seed}: {before:?} to {members:?}");
            assert!(new.granted() <= old.granted().max(new.min) || limits <= total, "{story}");
            assert!(new.granted() >= old.granted().min(new.used).min(new.wish.unwrap()), "{story}");
        }
        if members
            .iter()
            .zip(&before)
            .all(|(new, old)| new.granted() == old.granted() && new.allowed == new.granted())
        {
            return;
        }
        members.iter_mut().for_each(|member| member.allowed = member.granted());
    }
    panic!("seed {seed}: the grants keep moving: {members:?}");
}

#[test]
fn with_use_and_ranks_no_raise_passes_the_total_nothing_used_is_taken_and_a_restart_moves_nothing() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (total, min) = (rng.i128(0..40), rng.i128(0..3));
        let mut members =
            Vec::from_iter((0..6).map(|_| Member { rank: rng.usize(..3), min, ..member(min, 0) }));
        members.sort_by_key(|member| member.rank);
        for _ in 0..60 {
            let one = &mut members[rng.usize(..6)];
            match rng.bool() {
                true => one.wish = Some(min + rng.i128(0..15)),
                false => one.used = rng.i128(0..=one.allowed.max(one.used)),
            }

            settle(total, &mut members, seed);

            for (index, waiting) in members.iter().enumerate().filter(|(_, it)| it.wish > Some(it.count())) {
                let mut lower = members[index..].iter().filter(|other| other.rank > waiting.rank);
                assert!(lower.all(|it| it.granted() <= it.used.max(min)), "seed {seed}: {members:?}");
            }
            // All that a new process knows is in the quotas.
            let mut restarted = members.clone();
            allocate(total, &mut restarted);
            assert_eq!(amounts(&restarted), amounts(&members), "seed {seed}");
        }
    }
}

fn budgets() -> Budgets {
    let parameter = json!({"name": "cpu", "type": "Integer", "budget": {"groupBy": "team", "total": 10}});
    let mut budgets = Budgets::default();
    budgets.set_budgets(
        &config_key("base"),
        &Budget::compile_all(&[serde_json::from_value(parameter).unwrap()]).unwrap(),
    );
    budgets
}

fn wish(budgets: &mut Budgets, namespace: &str, team: &str, amount: i128) {
    let wish = Wish {
        parameter: name("cpu"),
        team: name(team),
        amount: amount * UNIT,
        min: 0,
        rank: 0,
        is_frozen: false,
        is_excepted: false,
    };
    budgets.set_wishes(&pair("base", namespace), 0, &[wish]);
}

fn granted(budgets: &Budgets, namespace: &str) -> i128 {
    budgets.grants(&pair("base", namespace))[0].amount / UNIT
}

#[test]
fn only_the_namespaces_whose_grant_moves_are_stale() {
    let mut budgets = budgets();
    for (namespace, team) in [("bank", "a"), ("farm", "b"), ("shop", "a")] {
        wish(&mut budgets, namespace, team, 4);
    }
    budgets.allocate(&config_key("base"), &Cluster::default());

    wish(&mut budgets, "shop", "a", 9);
    assert!(budgets.is_awaited_by(&pair("base", "shop")));

    assert_eq!(
        budgets.allocate(&config_key("base"), &Cluster::default()),
        [Change::Input(Dependency::Terms(pair("base", "shop")))]
    );
    assert_eq!(granted(&budgets, "shop"), 6);
}

#[test]
fn a_record_is_kept_from_an_older_namespace_and_counts_in_its_team_until_it_is_replaced() {
    let (mut budgets, quota) = (budgets(), in_shop("ResourceQuota", "compute"));
    let grant = Grant { parameter: name("cpu"), team: name("a"), amount: 8 * UNIT, past_total: false };
    let record = Charges { written: &[grant.into()], is_its_own: true, ..Charges::default() };
    budgets.set_charges(&pair("base", "shop"), &quota, &record);
    wish(&mut budgets, "bank", "a", 10);

    for team in ["a", "b"] {
        wish(&mut budgets, "shop", team, 8);
        budgets.allocate(&config_key("base"), &Cluster::default());
        assert_eq!((granted(&budgets, "bank"), granted(&budgets, "shop")), (2, 8));
    }
    budgets.set_charges(&pair("base", "shop"), &quota, &Charges::default());
    budgets.allocate(&config_key("base"), &Cluster::default());
    assert_eq!(granted(&budgets, "bank"), 10);
}

/// Otherwise the others would render nothing, and each allocation would bring only one more quota to light.
#[test]
fn quotas_that_come_to_light_are_all_taken_in_by_one_allocation() {
    let mut budgets = budgets();
    let records = [("bank", 2), ("shop", 8)];
    records.iter().for_each(|(namespace, _)| wish(&mut budgets, namespace, "a", 8));
    budgets.allocate(&config_key("base"), &Cluster::default());

    for (namespace, amount) in records {
        assert!(!budgets.is_awaited_by(&pair("base", namespace)));
        let record = json!([{"parameter": "cpu", "team": "a", "amount": amount.to_string()}]).to_string();
        let quota = json!({"metadata": {
            "name": "compute", "namespace": namespace,
            "labels": {"nsconfig.io/retained": "true"}, "annotations": {"nsconfig.io/grants": record},
        }});
        let key = ObjectKey::of(&in_shop("ResourceQuota", "compute").kind, &quota);
        budgets.observe(&WatchEvent::Applied(quota));
        budgets.set_charges(
            &pair("base", namespace),
            &key,
            &Charges { is_its_own: true, ..Charges::default() },
        );
    }
    budgets.allocate(&config_key("base"), &Cluster::default());

    assert_eq!((granted(&budgets, "bank"), granted(&budgets, "shop")), (2, 8));
}
