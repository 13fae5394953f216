//! While a config's quotas cannot be listed, its namespaces are granted their shares as if all were new. Such a
//! grant may cut a namespace or pass the team's total, so no quota is written from it.

use crate::core::messages::Action;
use crate::core::plan::{Case, Plan, Proposal, RestState};
use crate::key::Kind;

/// The list has the budgets divided again, and the renders that follow have the quota planned again.
pub fn gate(Case { key, record, .. }: Case, plan: Plan) -> Plan {
    let Plan::Send(Proposal { action: Action::Apply(_), aim }) = &plan else { return plan };
    let is_guessed = key.kind.as_str() == Kind::QUOTA && record.guesses().any(|guesses| guesses.grants);
    if is_guessed && !record.has_settled_on(*aim) { Plan::at_rest(RestState::Blocked) } else { plan }
}
