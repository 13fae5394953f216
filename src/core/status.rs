//! A config's status, as a function of what the core knows.

use std::collections::BTreeSet;

use super::config::Config;
use super::watches::Listing;
use super::{Core, Problem, Reason, WatchKey, timestamp};
use crate::api::{Condition, Finding, Hold, HoldReason, Status};
use crate::key::{ConfigKey, Name};

const MAX_FINDINGS: usize = 20;

/// A condition's reason and message.
type Cause = (String, String);

impl Core {
    pub(super) fn status(&self, key: &ConfigKey, config: &Config) -> Status {
        let kinds = Some(self.kinds_to_record(config).iter().map(ToString::to_string).collect());
        // After a restart the stored status is truer than a half-filled index.
        if !config.is_settled && config.is_reported() && config.stored.hold.as_ref() == config.holds.shown() {
            return Status { kinds, ..config.stored.clone() };
        }
        let unlisted = [self.unlisted_kinds(config), self.unwatched_kinds(key, config)].concat();
        let problems = || config.problems().chain(unlisted.iter().map(|problem| (None, None, problem)));
        let findings = |is_failure: bool| {
            let matching =
                problems().filter(|(.., problem)| problem.is_failure == is_failure).take(MAX_FINDINGS);
            let findings: Vec<Finding> = matching
                .map(|(subject, object, problem)| self.finding(key, subject, object, problem))
                .collect();
            (!findings.is_empty()).then_some(findings)
        };
        let selected =
            || config.pairs.iter().filter(|(_, state)| state.is_selected).map(|(subject, _)| subject);
        let mut failed: BTreeSet<&Name> = problems()
            .filter(|(.., problem)| problem.is_failure)
            .filter_map(|(subject, ..)| subject)
            .collect();
        failed.extend(selected().filter(|_| !config.blueprint.faults.is_empty()));
        let held: BTreeSet<_> = problems()
            .filter(|(.., problem)| problem.reason == Reason::Held)
            .map(|(_, object, _)| object)
            .collect();
        let mut status = Status {
            observed_generation: Some(config.generation),
            selected: Some(selected().count()),
            objects: Some(config.objects_in_place),
            failed: Some(failed.len()),
            held: Some(held.len()),
            failures: findings(true),
            warnings: findings(false),
            hold: config.holds.shown().cloned(),
            kinds,
            ..Status::default()
        };
        status.conditions = Some(self.conditions(config, &status, obstacle(key, config, &status)));
        status
    }

    /// Kinds that may hold objects to prune, and cannot be searched.
    fn unlisted_kinds(&self, config: &Config) -> Vec<Problem> {
        let kinds = config
            .unsearched
            .iter()
            .filter(|kind| !config.claimed.contains_key(kind) && !self.catalog.is_gone(kind));
        let failure = |kind| match self.listing(&WatchKey::bodies(kind)) {
            Listing::Failed(cause) => Some(Problem::failure(Reason::CannotList, cause)),
            _ => None,
        };
        kinds.filter_map(failure).collect()
    }

    /// Kinds that the config depends on, and whose changes are seen only by listing them again.
    fn unwatched_kinds(&self, key: &ConfigKey, config: &Config) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (WatchKey { kind, .. }, watch) in &self.watches.running {
            let Some(cause) = &watch.watch_error else { continue };
            let is_input = *kind == key.kind.kind() || key.kind.inputs().any(|input| input == *kind);
            if is_input || config.claimed.contains_key(kind) || self.lookups.is_read_by(kind, key) {
                let message = format!("cannot watch {kind}, so changes are seen only at intervals: {cause}");
                problems.push(Problem::failure(Reason::CannotWatch, message));
            }
        }
        problems.dedup();
        problems
    }

    fn conditions(&self, config: &Config, status: &Status, obstacle: Option<Cause>) -> Vec<Condition> {
        let cause = |reason: &str, message: &str| (reason.to_owned(), message.to_owned());
        let fine = cause("Reconciled", "");
        let busy = cause("Progressing", "not every subject has settled yet");
        let failure =
            status.failures.iter().flatten().next().map(|first| cause(&first.reason, &first.message));
        let is_busy = obstacle.is_none() && !config.is_settled;
        let flag = |kind, cause: Option<&Cause>| {
            (kind, if cause.is_some() { "True" } else { "False" }, cause.unwrap_or(&fine).clone())
        };

        let mut conditions = vec![match &obstacle {
            Some(obstacle) => ("Ready", "False", obstacle.clone()),
            None if is_busy => ("Ready", "Unknown", busy.clone()),
            None => ("Ready", "True", fine.clone()),
        }];
        conditions.push(flag("Degraded", failure.as_ref()));
        conditions.push(flag("Reconciling", is_busy.then_some(&busy)));
        conditions.push(flag("Stalled", obstacle.as_ref()));
        conditions.extend(match &obstacle {
            Some(obstacle) => {
                Some(("ReconcileError", "True", cause("LastReconcileCycleFailed", &obstacle.1)))
            }
            None => (!is_busy).then(|| ("ReconcileSuccess", "True", cause("LastReconcileCycleSucceded", ""))),
        });
        conditions
            .into_iter()
            .map(|(kind, state, cause)| self.condition(config, kind, state, cause))
            .collect()
    }

    fn condition(&self, config: &Config, kind: &str, status: &str, (reason, message): Cause) -> Condition {
        let stored =
            config.stored.conditions.iter().flatten().find(|old| old.kind == kind && old.status == status);
        Condition {
            kind: kind.into(),
            status: status.into(),
            reason,
            message,
            last_transition_time: stored.map_or(timestamp(self.now), |old| old.last_transition_time),
            observed_generation: Some(config.generation),
        }
    }
}

/// Why the config is not Ready. One tenant's mistake is no reason: it must not stall a pipeline.
fn obstacle(key: &ConfigKey, config: &Config, status: &Status) -> Option<Cause> {
    let first_failure = status.failures.iter().flatten().next();
    if config.faults().next().is_some() {
        return first_failure.map(|fault| (fault.reason.clone(), fault.message.clone()));
    }
    if !config.is_settled {
        return None;
    }
    if let Some(hold) = &status.hold {
        return Some(awaiting_approval(key, hold));
    }
    let is_ours = |problem: &Problem| {
        problem.is_failure && !matches!(problem.reason, Reason::Contested | Reason::DeletionBlocked)
    };
    let failing: BTreeSet<&Name> = config
        .problems()
        .filter(|(.., problem)| is_ours(problem))
        .filter_map(|(subject, ..)| subject)
        .collect();
    let mut selected = config.pairs.iter().filter(|(_, state)| state.is_selected).peekable();
    let fails_everywhere =
        selected.peek().is_some() && selected.all(|(subject, _)| failing.contains(subject));
    first_failure
        .filter(|_| fails_everywhere)
        .map(|first| (first.reason.clone(), format!("every subject fails: {}", first.message)))
}

fn awaiting_approval(key: &ConfigKey, hold: &Hold) -> Cause {
    let what = match hold.reason {
        HoldReason::DeletionsHeld => "more deletions are due than maxDeletions allows",
        HoldReason::TakeoverHeld => {
            "steps that the old operator did not take are held, or failures may hide some"
        }
    };
    let command = key.approve_command(&hold.id);
    let message = format!("{what}. See them with `nsconfig diff`, and release them with `{command}`");
    (format!("{:?}", hold.reason), message)
}
