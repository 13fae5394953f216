//! Takeover: for the subjects that the old operator served, only marks are written until someone approves.

use crate::core::messages::TAKEOVER;
use crate::core::plan::Facts;
use crate::core::problem::{Problem, Reason};
use crate::key::{ConfigKey, Name, Pair};

/// Whether the takeover ends with no approval, because nothing is held and nothing could be.
pub fn is_over<'a>(
    facts: Facts,
    key: &ConfigKey,
    problems: Option<impl Iterator<Item = (&'a Name, &'a Problem)>>,
) -> bool {
    if facts.configs.is_deleting(key) {
        return true;
    }
    // A config in Audit tries no step, so only enforcing shows what is held.
    let audits = facts.configs.get(key).is_some_and(|config| config.audits);
    let Some(mut problems) = problems.filter(|_| !audits) else { return false };
    let is_open = |(subject, problem): (&Name, &Problem)| {
        let pair = key.with(subject);
        problem.is_held_by(TAKEOVER) || (may_hide_steps(facts, &pair, problem) && facts.is_taken_over(&pair))
    };
    !facts.has_faults(key)
        && !facts.renders.has_unfinished_renders(key)
        && !problems.any(is_open)
        && !facts.objects.of_config(key).any(|object| facts.objects.is_unsettled(object))
}

/// A takeover stays open during a failure that may clear by itself. The writes behind it have not been shown for
/// approval.
fn may_hide_steps(facts: Facts, pair: &Pair, problem: &Problem) -> bool {
    match problem.reason {
        Reason::Held | Reason::CannotList | Reason::WriteFailed | Reason::KindNotServed => true,
        Reason::RenderFailed => facts
            .renders
            .lookups_of(pair)
            .any(|id| facts.cluster.answers().get(id).is_some_and(Result::is_err)),
        _ => false,
    }
}
