//! While NamespaceSettings or a config's quotas cannot be listed, renders have to guess what tenants have asked for
//! and been granted. Such a render only makes missing objects, and repairs those that were seen to match it.

use super::is_suspended;
use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::messages::{Action, WatchKey};
use crate::core::objects::Claim;
use crate::core::plan::{Case, Facts, Plan, Proposal, Rest, Restraint, restrained_step};
use crate::core::problem::{Problem, Reason};
use crate::core::renders::Guess;
use crate::key::Kind;

pub fn gate(case: Case, plan: Plan) -> Plan {
    let Case { facts, record, .. } = case;
    let Plan::Send(proposal) = &plan else { return plan };
    let is_deletion = matches!(proposal.action, Action::Delete { .. });
    // A patch never keeps its object from deletion, whatever it was rendered from.
    let claims = record.claims.iter().filter(|claim| !(is_deletion && claim.is_patch()));
    let Some(guess) = claims.filter_map(|claim| guess_behind(facts, claim)).max() else { return plan };
    if is_harmless(case, proposal, guess) {
        return plan;
    }
    let kind = guess.unlisted_kind();
    let until = Change::Watch(kind.clone());
    let cause = match facts.cluster.first_listing(&WatchKey::bodies(&kind)) {
        Listing::Pending => return Plan::Wait(until),
        Listing::Failed(_) => format!("it stays as it is while the kind {} cannot be listed", kind.short()),
        Listing::Done => format!(
            "it was rendered while the kind {} could not be listed, and stays as it is until its config renders without a failure",
            kind.short()
        ),
    };
    let held =
        Rest { problem: Some(Problem::warning(Reason::Held, cause)), until: Some(until), ..Rest::default() };
    if is_deletion {
        return Plan::Rest(held);
    }
    let restraint = Restraint { is_frozen: &|claim| is_suspended(facts, claim), ..Restraint::NONE };
    restrained_step(case, restraint, held)
}

/// The guess that a claim rests on, if any.
pub fn guess_behind(facts: Facts, claim: &Claim) -> Option<Guess> {
    // A claim stays in force while later renders fail or its selector is malformed, so its guess outlasts the outage.
    let source = claim.source.as_ref().filter(|_| claim.is_wanted());
    let recorded = source.and_then(|source| source.inputs.guess);
    // Nothing is rendered for a subject that is not selected, so nothing new is guessed for it.
    let is_selected = facts.renders.state(&claim.pair).is_some();
    let current = if is_selected { facts.for_renders().guess(&claim.pair) } else { None };
    current.max(recorded)
}

fn is_harmless(Case { key, record, .. }: Case, proposal: &Proposal, guess: Guess) -> bool {
    // An object without our label counts as missing. Budgets no longer see its grant, so it must not keep its size.
    let is_missing = record.written.is_none() || record.live.is_none();
    // A new quota from a guessed grant could take its team past the total.
    let may_be_made = guess == Guess::Asks || key.kind.as_str() != Kind::QUOTA;
    match proposal.action {
        Action::Apply(_) => record.has_settled_on(proposal.aim) || (is_missing && may_be_made),
        Action::Check => true,
        Action::Delete { .. } => false,
    }
}
