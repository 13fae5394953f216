//! Takeover: for the subjects that the old operator served, only marks are written until someone approves.

use crate::api::Hold;
use crate::core::change::Change;
use crate::core::cluster::Listing;
use crate::core::messages::{Action, WatchKey};
use crate::core::plan::{Case, Facts, Plan, Proposal};
use crate::core::problem::{Problem, Reason};
use crate::drift::digest;
use crate::key::{ConfigKey, Name, Pair};

/// Narrows the step for an object that is not ours yet to its adoption.
pub fn gate<'a>(case: Case, mut plan: Plan, takeover_of: impl Fn(&ConfigKey) -> Option<&'a Hold>) -> Plan {
    let Case { facts, key, record } = case;
    let Plan::Send(Proposal { action: Action::Apply(apply), aim }) = &mut plan else { return plan };
    let is_held =
        |pair: &Pair| takeover_of(&pair.config).is_some_and(|hold| was_served_before(facts, pair, hold));
    if record.written.is_some() || !record.wanted_claims().any(|claim| is_held(&claim.pair)) {
        return plan;
    }
    // Without the watch on objects that lack our label, it would go unnoticed when someone mends one.
    if facts.cluster.first_listing(&WatchKey::unfiltered(&key.kind)) == Listing::Pending {
        return Plan::Wait(Change::Watch(key.kind.clone()));
    }
    apply.adopt_only = true;
    *aim = digest(("adopt", *aim));
    plan
}

fn was_served_before(facts: Facts, pair: &Pair, hold: &Hold) -> bool {
    facts.cluster.subject(pair).is_some_and(|subject| subject.created < hold.since.as_millisecond())
}

/// Whether the takeover ends with no approval, because nothing is held and nothing could be.
pub fn is_over<'a>(
    facts: Facts,
    key: &ConfigKey,
    hold: &Hold,
    problems: Option<impl Iterator<Item = (&'a Name, &'a Problem)>>,
) -> bool {
    if facts.configs.is_deleting(key) {
        return true;
    }
    let Some(mut problems) = problems else { return false };
    let is_open = |(subject, problem): (&Name, &Problem)| {
        let pair = key.with(subject);
        may_hide_steps(facts, &pair, problem) && was_served_before(facts, &pair, hold)
    };
    !facts.has_faults(key)
        && !facts.renders.has_unfinished_renders(key)
        && !problems.any(is_open)
        && !facts.objects.of_config(key).any(|object| facts.objects.is_unsettled(object))
}

/// A failure that can pass with nobody's word hides steps, and those would then go ahead unapproved.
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
