//! While NamespaceSettings or a config's quotas cannot be listed, renders have to guess what tenants have asked for
//! and been granted. Objects then stay as they are. They are still repaired, and missing ones are still made.

use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::messages::{Action, WatchKey};
use crate::core::objects::Claim;
use crate::core::plan::{Case, Facts, Plan, Proposal};
use crate::core::problem::{Problem, Reason};
use crate::core::renders::Guess;
use crate::key::Kind;

pub fn gate(case: Case, plan: Plan) -> Plan {
    let Case { facts, record, .. } = case;
    let Plan::Send(proposal) = &plan else { return plan };
    let guesses = record.claims.iter().filter_map(|claim| guess_behind(facts, claim));
    let Some(guess) = guesses.max() else { return plan };
    if is_harmless(case, proposal, guess) {
        return plan;
    }
    let kind = guess.unlisted_kind();
    let until = Change::Watch(kind.clone());
    if facts.cluster.first_listing(&WatchKey::bodies(&kind)) == Listing::Pending {
        return Plan::Wait(until);
    }
    let cause =
        format!("it stays as it is until it can be rendered with a list of the kind {}", kind.short());
    Plan::blocked_until(until, Problem::warning(Reason::Held, cause))
}

/// A guess outlasts the list that it lacked, since its claim stays in force while later renders are unfinished or fail.
fn guess_behind(facts: Facts, claim: &Claim) -> Option<Guess> {
    facts.renders.state(&claim.pair)?;
    let source = claim.source.as_ref().filter(|_| claim.is_wanted());
    let recorded = source.and_then(|source| source.inputs.guess);
    facts.given().guess(&claim.pair).max(recorded)
}

fn is_harmless(Case { key, record, .. }: Case, proposal: &Proposal, guess: Guess) -> bool {
    // A new quota from a guessed grant could take its team past the total.
    let may_be_made = guess == Guess::Asks || key.kind.as_str() != Kind::QUOTA;
    match proposal.action {
        Action::Apply(_) => record.has_settled_on(proposal.aim) || (record.written.is_none() && may_be_made),
        Action::Check => true,
        Action::Delete { .. } => false,
    }
}
