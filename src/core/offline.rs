//! How rendered objects stand to each other, for a command that renders with no cluster.

use std::collections::HashMap;

use super::change::ChangeId;
use super::objects::{Age, Claim, Relation};
use super::renders::Rendered;
use super::time::Time;
use crate::key::{ObjectKey, Pair};

/// One rendered object, with what decides the strength of its claim.
pub struct Contestant {
    pub pair: Pair,
    pub config_created: Time,
    pub subject_created: Time,
    pub object: Rendered,
}

#[derive(Debug, PartialEq)]
pub enum Placing {
    Wins,
    SharesWithWinner,
    LosesTo(Pair),
    Patches,
}

/// The placing of each contestant among those that render the same object.
pub fn contest(contestants: &[Contestant]) -> Vec<Placing> {
    let claims: Vec<Claim> = contestants.iter().map(claim_of).collect();
    let mut winners: HashMap<&ObjectKey, usize> = HashMap::new();
    for (index, claim) in claims.iter().enumerate().filter(|(_, claim)| !claim.is_patch()) {
        let winner = winners.entry(&contestants[index].object.key).or_insert(index);
        if claim.rank(&claims[*winner]).is_lt() {
            *winner = index;
        }
    }
    let content = |index: usize| Some(contestants[index].object.content.digest());
    let placing = |index: usize| match winners.get(&contestants[index].object.key) {
        None => Placing::Patches,
        Some(&winner) if winner == index => Placing::Wins,
        Some(&winner) => match Relation::of(claims[index].mode, content(index), content(winner)) {
            Relation::Shares => Placing::SharesWithWinner,
            Relation::Conflicts => Placing::LosesTo(claims[winner].pair.clone()),
            Relation::Patches => Placing::Patches,
        },
    };
    (0..contestants.len()).map(placing).collect()
}

fn claim_of(contestant: &Contestant) -> Claim {
    let age = Age::new(contestant.config_created, contestant.subject_created);
    Claim::rendered(contestant.pair.clone(), age, &contestant.object, None, ChangeId::START)
}
