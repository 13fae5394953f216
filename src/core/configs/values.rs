//! The values that a revision's templates see for one subject, after settings, budgets and exceptions.

use std::rc::Rc;

use internment::ArcIntern;
use serde_json::Value;

use super::budget::{Budget, Wish};
use super::{Exception, Revision};
use crate::core::cluster::{AllAsks, Team};
use crate::core::problem::{Problem, Reason};
use crate::drift::{Grant, Grants};
use crate::key::{ConfigKey, name};
use crate::quantity::{Quantity, amount_of};
use crate::render::{Asks, Params, Resolved, Source, quote};

/// What the values depend on, apart from the revision and the subject.
#[derive(Clone, Default)]
pub struct Terms {
    pub asks: Option<ArcIntern<Asks>>,
    pub grants: Grants,
    pub team: Option<Rc<Team>>,
    /// Those that are in force.
    pub exceptions: Box<[Rc<Exception>]>,
}

impl Terms {
    /// The terms that a render with these problems has really used.
    pub fn without_ignored_asks(self, problems: &[Problem]) -> Self {
        if self.asks.is_some() && problems.contains(&Problem::settings_ignored()) {
            return Self { asks: None, ..self };
        }
        self
    }
}

pub struct Values {
    pub params: Params,
    pub sources: Vec<Source>,
    pub problems: Vec<Problem>,
    /// The indexes of the templates that an exception skips.
    pub skipped: Vec<usize>,
}

impl Revision {
    /// `None` if a parameter is malformed.
    pub fn values(&self, subject: &Value, terms: &Terms) -> Option<Values> {
        let mut resolved = self.ordinary_values(subject, terms)?;
        let mut problems = Vec::new();
        for budget in &self.budgets {
            let Some(grant) = terms.grants.iter().find(|grant| grant.parameter == budget.parameter) else {
                continue;
            };
            let shortfall = apply_grant(
                &mut resolved,
                budget,
                grant,
                budget.total_of(&grant.team, terms.team.as_deref()),
            );
            if !self.is_excepted(terms, budget) {
                problems.extend(shortfall);
            }
        }
        let mut skipped = Vec::new();
        for exception in &terms.exceptions {
            self.apply_exception(exception, &mut resolved, &mut skipped);
        }
        problems.extend(
            resolved.warnings.iter().map(|warning| Problem::warning(Reason::InvalidParameter, warning)),
        );
        problems
            .extend(resolved.errors.iter().map(|error| Problem::failure(Reason::InvalidParameter, error)));
        Some(Values { params: resolved.params, sources: resolved.sources, problems, skipped })
    }

    /// What the subject wishes of each budget for whose parameter it has a value.
    pub fn wishes(&self, subject: &Value, terms: &Terms) -> Vec<Wish> {
        let Some(resolved) = self.ordinary_values(subject, terms) else { return Vec::new() };
        let wish = |budget: &Budget| {
            Some(Wish {
                parameter: budget.parameter.clone(),
                team: name(subject["metadata"]["labels"][&budget.group_by].as_str().unwrap_or_default()),
                amount: budget.round_down(amount_of(&resolved.source(&budget.parameter)?.value)?.nanos()),
                min: budget.round_down(budget.min.nanos()),
                rank: budget.rank_of(&subject["metadata"]["labels"]),
                is_frozen: false,
                is_excepted: self.is_excepted(terms, budget),
            })
        };
        self.budgets.iter().filter_map(wish).collect()
    }

    /// What a namespace's settings ask of this revision of a config.
    pub fn asks_in(&self, settings: &AllAsks, config: &ConfigKey) -> Option<ArcIntern<Asks>> {
        let own = settings.by_config.iter().find(|(name, _)| *name == config.name).map(|(_, asks)| asks);
        let shared = settings.of_all.as_ref().zip(self.parameters.as_ref());
        let merged = shared
            .and_then(|(shared, parameters)| parameters.with_shared_asks(own.map(AsRef::as_ref), shared));
        merged.map(ArcIntern::new).or(own.cloned())
    }

    fn ordinary_values(&self, subject: &Value, terms: &Terms) -> Option<Resolved> {
        Some(self.parameters.as_ref()?.resolve(subject, terms.asks.as_deref().unwrap_or(Asks::NONE)))
    }

    fn is_excepted(&self, terms: &Terms, budget: &Budget) -> bool {
        let readable = terms.exceptions.iter().filter(|exception| exception.until.is_ok());
        let mut values =
            readable.filter_map(|exception| exception.spec.parameters.get(budget.parameter.as_str()));
        values.any(|value| self.exceptional_value(&budget.parameter, value).is_ok())
    }

    fn exceptional_value(&self, parameter: &str, value: &Value) -> Result<Source, String> {
        self.parameters.as_ref().ok_or("the parameters cannot be read")?.exceptional_value(parameter, value)
    }

    fn apply_exception(&self, exception: &Exception, resolved: &mut Resolved, skipped: &mut Vec<usize>) {
        let until = match &exception.until {
            Ok(until) => *until,
            // An entry whose end cannot be read might never end.
            Err(cause) => {
                return resolved.warnings.push(format!("an exception is ignored: `until`: {cause}"));
            }
        };
        for (parameter, value) in &exception.spec.parameters {
            let team = resolved.source(parameter).and_then(|ordinary| ordinary.team.clone());
            match self.exceptional_value(parameter, value) {
                Ok(source) => resolved.set(Source { until, team, ..source }),
                Err(cause) => resolved.warnings.push(format!("a value in an exception is ignored: {cause}")),
            }
        }
        for template in exception.spec.skip.iter().flatten() {
            let unknown = || format!("an exception skips {}, but no template has that name", quote(template));
            match self.template_names.iter().position(|known| *known == Some(name(template))) {
                Some(index) => skipped.push(index),
                None => resolved.warnings.push(unknown()),
            }
        }
    }
}

/// Puts the grant in place of the wish, and returns the warning if that is less.
fn apply_grant(resolved: &mut Resolved, budget: &Budget, grant: &Grant, total: Quantity) -> Option<Problem> {
    let mut source = resolved.source(&budget.parameter)?.clone();
    let wanted = amount_of(&source.value)?;
    let granted = wanted.with_nanos(grant.amount.min(wanted.nanos()));
    let wanted_text = source.text();
    source.asked.get_or_insert_with(|| wanted_text.clone());
    source.team = Some(grant.team.to_string());
    source.value = match i64::try_from(granted.whole_units()) {
        Ok(number) if source.value.is_number() => number.into(),
        _ => granted.to_string().into(),
    };
    let granted_text = source.text();
    resolved.set(source);
    if grant.amount >= budget.round_down(wanted.nanos()) {
        return None;
    }
    let team = match grant.team.as_str() {
        "" => format!("the team of the namespaces without the label {}", budget.group_by),
        team => format!("team {}", quote(team)),
    };
    let parameter = quote(&budget.parameter);
    let message = format!(
        "{parameter} is {granted_text} and not {wanted_text}, since {team} has a budget of {total} and holds all of it"
    );
    Some(Problem::warning(Reason::OverBudget, message))
}
