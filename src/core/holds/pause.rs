//! `pausedSelector`: for a paused subject, a config creates, changes, repairs and deletes nothing.

use crate::core::messages::{Action, Apply};
use crate::core::objects::Claim;
use crate::core::plan::{self, Case, Plan, Rest, Restraint};
use crate::core::problem::{Problem, Reason};

pub fn gate(case: Case, plan: Plan) -> Plan {
    let Plan::Send(proposal) = &plan else { return plan };
    let is_paused = |claim: &Claim| case.facts.is_paused(&claim.pair);
    match &proposal.action {
        Action::Delete { .. } if case.record.owning_claims().any(is_paused) => Plan::blocked(held("delete")),
        // The claims that are not paused still have their way.
        Action::Apply(apply) if case.record.claims.iter().any(is_paused) => {
            plan::restrained_step(case, Restraint { is_frozen: &is_paused, ..Restraint::NONE })
                .unwrap_or_else(|| {
                    let served =
                        case.record.claims.iter().filter(|claim| claim.is_patch() && !is_paused(claim));
                    let unaffected = served.map(|claim| claim.pair.clone()).collect();
                    Plan::Rest(Rest { problem: Some(held(verb(apply))), unaffected, ..Rest::default() })
                })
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

fn held(verb: &str) -> Problem {
    Problem::warning(Reason::Held, format!("pausedSelector holds back the step that would {verb} it"))
}
