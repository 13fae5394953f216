//! A parameter's budget, compiled, and what one namespace wishes of it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::selection::is_key;
use crate::api::{BudgetSpec, Parameter, ParameterType};
use crate::key::{Name, name};
use crate::quantity::Quantity;
use crate::render::quote;

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub parameter: Name,
    pub group_by: String,
    /// The resource whose use counts.
    pub usage: Option<String>,
    pub min: Quantity,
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
        if !is_key(&spec.group_by) {
            return Err(format!("`groupBy` is {}, which no label can be called", quote(&spec.group_by)));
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
            group_by: spec.group_by.clone(),
            usage: spec.usage.clone(),
            min: parameter.min.as_ref().map(|min| checked("min", min)).transpose()?.unwrap_or_default(),
            total: checked("total", &spec.total)?,
            totals: totals.collect::<Result<_, String>>()?,
        })
    }

    pub fn total_of(&self, team: &str) -> Quantity {
        self.totals.get(team).copied().unwrap_or(self.total)
    }
}

/// A number, or the text of a quantity.
pub fn amount_of(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.trim().parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}
