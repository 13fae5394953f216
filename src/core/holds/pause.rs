//! For a frozen subject, a config creates, changes, repairs and deletes nothing. A subject is frozen by
//! `pausedSelector`, or while it waits for a ring with no stable revision to serve it.

use crate::core::messages::{Action, Apply};
use crate::core::objects::Claim;
use crate::core::plan::{Case, Plan, Rest, Restraint, restrained_step};
use crate::core::problem::{Problem, Reason};

pub fn gate(case: Case, plan: Plan) -> Plan {
    let Plan::Send(proposal) = &plan else { return plan };
    let is_frozen = |claim: &Claim| case.facts.is_frozen(&claim.pair);
    match &proposal.action {
        Action::Delete { .. } if case.record.owning_claims().any(is_frozen) => {
            Plan::blocked(held(case, "delete"))
        }
        Action::Apply(apply) if case.record.claims.iter().any(is_frozen) => {
            let rest = Rest { problem: Some(held(case, verb(apply))), ..Rest::default() };
            restrained_step(case, Restraint { is_frozen: &is_frozen, ..Restraint::NONE }, rest)
        }
        _ => plan,
    }
}

fn verb(apply: &Apply) -> &'static str {
    if apply.desired.owner.is_none() {
        "release"
    } else if !apply.exists && apply.desired.base().is_some() {
        "create"
    } else {
        "change"
    }
}

fn held(case: Case, verb: &str) -> Problem {
    let is_paused = case.record.claims.iter().any(|claim| case.facts.is_paused(&claim.pair));
    let field = if is_paused { "pausedSelector" } else { "rollout" };
    Problem::warning(Reason::Held, format!("{field} holds back the step that would {verb} it"))
}
