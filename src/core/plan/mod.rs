//! Planning one object: send a step, wait for something, or give each claim its verdict.
//!
//! Everything here is a pure function of the [`Facts`].
//!
//! | File | Decides |
//! |---|---|
//! | `table`, `stance` | Which reasons hold a claim back, and what it may do in view of them |
//! | `case` | How each claim stands to the object |
//! | `prerequisites` | What has to be known or done before the object is looked at |
//! | `deletion` | Whether the object is to be deleted, and what that waits for |
//! | `desired`, `marks` | What its claims add up to, and what is recorded of them |
//! | `apply` | Whether that takes a step |
//! | `verdicts` | How each claim stands when there is no step to send |
//! | `audit` | The same, for the claims of configs in Audit |

mod apply;
mod audit;
mod case;
mod deletion;
mod desired;
mod facts;
mod first_release;
mod marks;
mod prerequisites;
mod stance;
mod table;
#[cfg(test)]
mod tests;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};

pub use audit::{add_audits, comparison};
pub use case::Case;
pub use deletion::removing_pairs;
pub use facts::Facts;
pub use stance::{Reasons, Stance, Why};
pub use table::{Act, May, ROLLOUT};
pub use verdicts::{PairProblems, verdicts};

use crate::core::change::Change;
use crate::core::messages::{Action, Step};
use crate::core::objects::Progress;
use crate::core::problem::Problem;
use crate::drift::{Digest, Marks, Mode};
use crate::key::Pair;
use crate::render::Secrets;
use deletion::owner_to_prune;

pub enum Plan {
    Send(Proposal),
    /// Nothing can be said about the object until this has happened.
    Wait(Change),
    /// The queue will come back to it: for a retry that is too early to report, or once the writer has a slot.
    WaitForTurn,
    Rest(Rest),
}

/// A step that has yet to pass the back-off.
pub struct Proposal {
    pub action: Action,
    /// Stands for what the step is after, so that one which has failed is not sent again at once.
    pub aim: Digest,
    /// The claims whose fields are in place, whatever becomes of the step.
    pub unaffected: BTreeSet<(Pair, Mode)>,
}

/// How an object stands when there is nothing to send.
#[derive(Default)]
pub struct Rest {
    pub state: RestState,
    pub problem: Option<Problem>,
    /// The claims whose fields are in place although the object has a problem.
    pub unaffected: BTreeSet<(Pair, Mode)>,
    /// What would change the verdict, other than a change to the object or its claims.
    pub until: Option<Change>,
    /// The marks that the live object has been found to bear rightly, with the aim that it meets.
    pub confirmed: Option<(Marks, Digest)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RestState {
    InPlace,
    /// There is no object of ours, and nothing more is to be done for departing claims.
    Absent,
    /// A step is due and cannot be sent.
    #[default]
    Blocked,
}

/// The problems of single claims, which do not get their way whatever becomes of the object. By pair and template.
pub type ClaimProblems = BTreeMap<(Pair, u32), Problem>;

impl Plan {
    pub fn send(action: Action, aim: Digest) -> Self {
        Self::Send(Proposal { action, aim, unaffected: BTreeSet::new() })
    }

    pub fn blocked(problem: Problem) -> Self {
        Self::Rest(Rest { problem: Some(problem), ..Rest::default() })
    }

    pub fn blocked_until(change: Change, problem: Problem) -> Self {
        Self::Rest(Rest { problem: Some(problem), until: Some(change), ..Rest::default() })
    }

    pub fn at_rest(state: RestState) -> Self {
        Self::Rest(Rest { state, ..Rest::default() })
    }
}

pub fn plan(case: &Case) -> (Plan, ClaimProblems) {
    if is_just_done(case) {
        return (Plan::at_rest(RestState::InPlace), ClaimProblems::new());
    }
    if let Some(plan) = prerequisites::unmet(case) {
        return (plan, ClaimProblems::new());
    }
    if case.stances.is_empty() {
        return (Plan::at_rest(RestState::Absent), ClaimProblems::new());
    }
    let pruning = match owner_to_prune(case) {
        // A found object that only loses its keys is written as any other.
        Some(owner) => {
            deletion::obstacle(case, owner).or((!case.is_someone_elses()).then(|| deletion::step(case)))
        }
        None => None,
    };
    let (mut plan, problems) = match pruning {
        Some(plan) => (plan, ClaimProblems::new()),
        None => apply::plan(case).unwrap_or_else(|problem| (Plan::blocked(problem), ClaimProblems::new())),
    };
    // The end of a refusal comes with no render, and may give the object another owner.
    if let Plan::Rest(rest) = &mut plan
        && case.stances.iter().any(|stance| stance.refusal().is_some())
    {
        rest.until = Some(Change::RegistrationRefusal);
    }
    (plan, problems)
}

/// With one claim that nothing holds, the step that has just succeeded was all that there is to do. That saves a
/// render.
fn is_just_done(case: &Case) -> bool {
    let [only] = &case.stances[..] else { return false };
    let is_free_owner = only.claim.is_wanted() && !only.claim.is_patch() && only.may(Act::Change) == May::Yes;
    is_free_owner && case.record.progress == Progress::JustStored
}

/// Gives an action its address, in the API version that its template uses. `None` if that is no longer served.
pub fn address(case: &Case, action: Action) -> Option<Step> {
    let mut secrets = Secrets::default();
    let mut api_version = None;
    if let Action::Apply(apply) = &action {
        for content in apply.desired.contents() {
            secrets.add(&content.body);
        }
        api_version = apply.desired.api_version();
    }
    for source in case.record.claims.iter().filter_map(|claim| claim.source.as_ref()) {
        source.inputs.add_secrets(&mut secrets);
    }
    let endpoint = case.facts.cluster.catalog().endpoint(&case.key.kind, api_version).ok()?;
    Some(Step { key: case.key.clone(), config: case.strongest_config()?.clone(), endpoint, action, secrets })
}
