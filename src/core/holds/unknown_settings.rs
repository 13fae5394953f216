//! While NamespaceSettings cannot be read, what tenants have asked for is unknown. The objects of a config with
//! `selfService` then stay as they are. They are still repaired, and missing ones are still made.

use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::messages::Action;
use crate::core::objects::Claim;
use crate::core::plan::{Case, Plan, RestState};
use crate::core::problem::{Problem, Reason};
use crate::key::Kind;

pub fn gate(Case { facts, record, .. }: Case, plan: Plan) -> Plan {
    let Plan::Send(proposal) = &plan else { return plan };
    let reads_settings = |claim: &Claim| {
        let is_selected = facts.renders.state(&claim.pair).is_some();
        is_selected && facts.revision(&claim.pair).is_some_and(|revision| revision.has_self_service())
    };
    let changes_nothing_of_ours = match proposal.action {
        Action::Apply(_) => record.written.is_none() || record.has_settled_on(proposal.aim),
        Action::Check => true,
        Action::Delete { .. } => false,
    };
    if changes_nothing_of_ours || !record.claims.iter().any(reads_settings) {
        return plan;
    }
    let until = Change::Watch(Kind::parse(Kind::SETTINGS));
    match facts.cluster.settings_listing() {
        // The render that follows the list may be unfinished or failing, so that the earlier claim is still in force.
        Listing::Done if record.guesses().any(|guesses| guesses.asks) => Plan::at_rest(RestState::Blocked),
        Listing::Done => plan,
        Listing::Pending => Plan::Wait(until),
        Listing::Failed(_) => Plan::blocked_until(
            until,
            Problem::warning(Reason::Held, "it stays as it is while NamespaceSettings cannot be read"),
        ),
    }
}
