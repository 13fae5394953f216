//! A parameter's budget, compiled, and what one namespace wishes of it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::{BudgetSpec, Parameter, ParameterType, Priority, TEAM_LABEL};
use crate::core::cluster::Team;
use crate::core::problem::{Problem, Reason};
use crate::key::{Name, name};
use crate::label::is_key;
use crate::quantity::{Quantity, amount_of};
use crate::render::quote;

const THOUSANDTH: i128 = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub parameter: Name,
    pub group_by: String,
    /// The resource whose use counts.
    pub usage: Option<String>,
    pub priority: Option<Priority>,
    pub min: Quantity,
    /// Every grant is a multiple of this many billionths. The server rounds a finer limit up.
    step: i128,
    total: Quantity,
    totals: BTreeMap<String, Quantity>,
}

/// What a namespace would get if its team had room. Amounts are in billionths.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wish {
    pub parameter: Name,
    pub team: Name,
    pub amount: i128,
    pub min: i128,
    pub rank: usize,
    /// A hold, such as a pause, keeps any new grant from its quotas.
    pub is_frozen: bool,
    /// An exception gives the namespace another value, so its use says nothing about its team.
    pub is_excepted: bool,
}

impl Budget {
    pub fn compile_all(parameters: &[Parameter]) -> Result<Vec<Self>, String> {
        let compile = |parameter: &Parameter| {
            let budget = Self::compile(parameter, parameter.budget.as_ref()?);
            Some(budget.map_err(|cause| format!("parameter {}: its budget: {cause}", quote(&parameter.name))))
        };
        parameters.iter().filter_map(compile).collect()
    }

    fn compile(parameter: &Parameter, spec: &BudgetSpec) -> Result<Self, String> {
        let kind = parameter.kind.unwrap_or_default();
        if !matches!(kind, ParameterType::Quantity | ParameterType::Integer) {
            return Err("it needs `type: Quantity` or `type: Integer`".into());
        }
        if !is_key(spec.team_label()) {
            return Err(format!("`groupBy` is {}, which no label can be called", quote(spec.team_label())));
        }
        match &spec.priority {
            Some(_) if spec.usage.is_none() => {
                return Err("`priority` needs `usage`, or it could take what is in use".into());
            }
            Some(Priority { label, .. }) if !is_key(label) => {
                return Err(format!(
                    "the `label` of `priority` is {}, which no label can be called",
                    quote(label)
                ));
            }
            _ => {}
        }
        let checked = |field: &str, value: &Value| match amount_of(value) {
            Some(amount)
                if amount.nanos() >= 0
                    && (kind == ParameterType::Quantity || amount.to_integer().is_some()) =>
            {
                Ok(amount)
            }
            _ => Err(format!("`{field}` is {}: not a {kind:?} of 0 or more", quote(&value.to_string()))),
        };
        let totals = spec.totals.iter().map(|(team, total)| Ok((team.clone(), checked("totals", total)?)));
        Ok(Self {
            parameter: name(&parameter.name),
            group_by: spec.team_label().into(),
            usage: spec.usage.clone(),
            priority: spec.priority.clone(),
            step: if kind == ParameterType::Integer { 1000 * THOUSANDTH } else { THOUSANDTH },
            min: parameter.min.as_ref().map(|min| checked("min", min)).transpose()?.unwrap_or_default(),
            total: checked("total", &spec.total)?,
            totals: totals.collect::<Result<_, String>>()?,
        })
    }

    pub fn rank_of(&self, labels: &Value) -> usize {
        let Some(Priority { label, order }) = &self.priority else { return 0 };
        order.iter().position(|value| labels[label] == *value).unwrap_or(order.len())
    }

    pub fn round_down(&self, nanos: i128) -> i128 {
        nanos - nanos % self.step
    }

    /// An amount that has passed through a float may be a few billionths too large, and those are no reason to
    /// round up.
    pub fn round_up(&self, nanos: i128) -> i128 {
        self.round_down(nanos.saturating_add(self.step - self.step / 1000))
    }

    /// The failure for a `groupBy` that no namespace has.
    pub fn lost_teams(&self) -> Problem {
        let (parameter, label) = (quote(&self.parameter), quote(&self.group_by));
        let cause = format!(
            "parameter {parameter}: its budget: no selected namespace has the label {label} of `groupBy`, \
             and the quotas record several teams. No grant moves until that is mended. \
             To merge the teams, give their namespaces one value of the label"
        );
        Problem::failure(Reason::InvalidConfig, cause)
    }

    /// Whether its teams are those that Teams describe.
    pub fn is_of_teams(&self) -> bool {
        self.group_by == TEAM_LABEL
    }

    /// `team` is the Team with this name, if there is one.
    pub fn total_of(&self, name: &str, team: Option<&Team>) -> Quantity {
        let of_team = team.filter(|_| self.is_of_teams()).and_then(|team| team.total_of(&self.parameter));
        of_team.or(self.totals.get(name).copied()).unwrap_or(self.total)
    }
}
