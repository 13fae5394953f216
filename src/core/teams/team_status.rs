//! The status of a Team.

use std::collections::BTreeSet;

use serde_json::Value;

use super::expiry::{expiry_of, why_kept};
use super::{Teams, namespace_key};
use crate::api::{BudgetReport, Condition, NamespaceReport, TEAM_LABEL, TeamFinding, TeamStatus};
use crate::core::cluster::{Team, status_digest};
use crate::core::inspect::Inspector;
use crate::core::plan::Facts;
use crate::core::problem::{Problem, Reason};
use crate::core::subject::Subject;
use crate::core::time::timestamp;
use crate::key::{ConfigKey, Name, name};
use crate::render::quote;

const MAX_NAMESPACES: usize = 100;
const MAX_FINDINGS: usize = 20;

impl Teams {
    /// The patch that brings the status up to date.
    pub(super) fn status_of_team(&self, facts: Facts, name: &Name) -> Option<Value> {
        let stored = facts.cluster.tenancy().teams.live(name)?;
        let team = &stored.content;
        let problems = self.problems_of(facts, team);
        let failures = findings(problems.iter().filter(|problem| problem.is_failure));
        let ready = match failures.iter().flatten().next() {
            Some(first) => stored.ready(facts.now, "False", &first.reason, first.message.clone()),
            None if self.has_work_ahead(facts, team) => stored.ready(
                facts.now,
                "Unknown",
                "Progressing",
                "not every namespace is in place yet".into(),
            ),
            None => stored.ready(facts.now, "True", "Reconciled", String::new()),
        };
        let members = || facts.cluster.namespaces_in(name);
        let report = |namespace: &Subject| NamespaceReport {
            name: namespace.name.to_string(),
            expires: expiry_of(namespace).map(timestamp),
        };
        let status = TeamStatus {
            observed_generation: Some(stored.generation),
            conditions: Some(for_kstatus(ready)),
            namespaces: Some(members().take(MAX_NAMESPACES).map(|namespace| report(namespace)).collect()),
            namespace_count: Some(members().count()),
            budget: Some(budgets(facts, team)).filter(|budgets| !budgets.is_empty()),
            failures,
            warnings: findings(problems.iter().filter(|problem| !problem.is_failure)),
        };
        stored.status_patch(status_digest(&status), &status)
    }

    fn has_work_ahead(&self, facts: Facts, team: &Team) -> bool {
        let is_missing =
            |name| facts.cluster.namespace(name).is_none_or(|namespace| namespace.is_terminating);
        let mut staying =
            facts.cluster.namespaces_in(&team.name).filter(|namespace| !namespace.is_terminating);
        team.namespaces.iter().any(|(name, _)| is_missing(name))
            || staying.any(|namespace| !self.edits(facts, team, namespace).is_empty())
            || (!self.policy.is_in_place(facts) && self.why_unguarded(facts).is_none())
    }

    fn problems_of(&self, facts: Facts, team: &Team) -> Vec<Problem> {
        let mut problems = problems_with_spec(facts, team);
        let missing = team
            .namespaces
            .iter()
            .map(|(name, _)| name)
            .filter(|name| facts.cluster.namespace(name).is_none());
        for name in facts.cluster.namespaces_in(&team.name).map(|namespace| &namespace.name).chain(missing) {
            if let Some(refusal) = self.namespaces.refusal(&namespace_key(name)) {
                problems.push(Problem::failure(
                    Reason::WriteFailed,
                    format!("namespace {name}: {}", refusal.message),
                ));
            }
        }
        if let Some(cause) = self.why_unguarded(facts) {
            problems.push(Problem {
                is_failure: team.requests.is_some(),
                ..Problem::failure(Reason::GuardUnavailable, cause)
            });
        }
        problems.extend(
            facts.cluster.namespaces_in(&team.name).filter_map(|namespace| overdue(facts, namespace)),
        );
        problems
    }
}

impl<'a> Inspector<'a> {
    /// Each Team, with the number of its namespaces and with what is wrong with its spec.
    pub fn team_problems(self) -> impl Iterator<Item = (&'a Name, usize, Vec<Problem>)> {
        let facts = self.facts;
        facts.cluster.tenancy().teams.all().iter().map(move |(name, team)| {
            (name, facts.cluster.namespaces_in(name).count(), problems_with_spec(facts, &team.content))
        })
    }
}

/// What is wrong with a Team, whatever the API server would say.
pub fn problems_with_spec(facts: Facts, team: &Team) -> Vec<Problem> {
    let mut problems =
        Vec::from_iter(team.mistake.iter().map(|it| Problem::failure(Reason::InvalidTeam, it.as_str())));
    problems.extend(team.namespaces.iter().filter_map(|(name, _)| problem_with_entry(facts, team, name)));
    let known = BTreeSet::from_iter(facts.budgets.of_teams().map(|(_, budget)| budget.parameter.as_str()));
    for (parameter, _) in team.budget.iter().flatten() {
        if !known.contains(parameter.as_str()) {
            let cause = format!(
                "budget: {} is not the name of a parameter that has a budget for Teams. Those are: {}",
                quote(parameter),
                if known.is_empty() {
                    "none".into()
                } else {
                    Vec::from_iter(known.iter().copied()).join(", ")
                }
            );
            problems.push(Problem::warning(Reason::InvalidParameter, cause));
        }
    }
    problems
}

fn problem_with_entry(facts: Facts, team: &Team, name: &Name) -> Option<Problem> {
    let Some(namespace) = facts.cluster.namespace(name) else {
        let other = facts.cluster.tenancy().teams_listing(name).find(|other| **other != team.name)?;
        let cause = format!("namespace {name} is not created, since the Team {other} lists it too");
        return Some(Problem::failure(Reason::Conflict, cause));
    };
    let command = format!("kubectl label --overwrite namespace {name} {TEAM_LABEL}={}", team.name);
    let cause = format!("namespace {name} exists, and is not this team's. To hand it over, run `{command}`");
    let is_foreign = namespace.team().as_ref() != Some(&team.name) && !namespace.is_terminating;
    is_foreign.then(|| Problem::failure(Reason::NotOurs, cause))
}

fn overdue(facts: Facts, namespace: &Subject) -> Option<Problem> {
    let expiry = expiry_of(namespace).filter(|expiry| *expiry <= facts.date && !namespace.is_terminating)?;
    let why = why_kept(facts, namespace, expiry)?;
    let cause =
        format!("namespace {} has expired at {}, and stays, since {why}", namespace.name, timestamp(expiry));
    Some(Problem::warning(Reason::Held, cause))
}

fn budgets(facts: Facts, team: &Team) -> Vec<BudgetReport> {
    let mut reports = Vec::new();
    let is_enforced = |config: &ConfigKey| facts.configs.get(config).is_some_and(|config| !config.audits);
    for (config, budget) in facts.budgets.of_teams().filter(|(config, _)| is_enforced(config)) {
        let total = budget.total_of(&team.name, Some(team));
        let totals = facts.budgets.totals_of(config, &budget.parameter, &team.name);
        let (granted, asked) = totals.map_or((0, 0), |totals| (totals.taken, totals.asked));
        reports.push(BudgetReport {
            config: config.name.to_string(),
            parameter: budget.parameter.to_string(),
            total: total.to_string(),
            granted: total.with_nanos(granted).to_string(),
            asked: total.with_nanos(asked).to_string(),
        });
    }
    reports
}

fn findings<'a>(problems: impl Iterator<Item = &'a Problem>) -> Option<Vec<TeamFinding>> {
    let finding =
        |it: &Problem| TeamFinding { reason: format!("{:?}", it.reason), message: it.message.to_string() };
    Some(Vec::from_iter(problems.take(MAX_FINDINGS).map(finding))).filter(|findings| !findings.is_empty())
}

/// kstatus reads `Reconciling` and `Stalled`, which say again what `Ready` does.
fn for_kstatus(ready: Condition) -> Vec<Condition> {
    let true_while = |kind: &str, state: &str| Condition {
        kind: name(kind),
        status: name(if *ready.status == state { "True" } else { "False" }),
        ..ready.clone()
    };
    vec![ready.clone(), true_while("Reconciling", "Unknown"), true_while("Stalled", "False")]
}
