//! The rows of `report --by team`: one for each team and budget.

use serde::{Serialize, Serializer};

use crate::cli::csv::Cell;
use crate::core::Inspector;
use crate::key::Name;
use crate::quantity::Quantity;

pub const COLUMNS: [&str; 7] = ["team", "config", "parameter", "total", "granted", "asked", "used"];

#[derive(Serialize)]
pub struct Row {
    pub team: Name,
    pub config: Name,
    pub parameter: Name,
    #[serde(serialize_with = "as_text")]
    pub total: Quantity,
    #[serde(serialize_with = "as_text")]
    pub granted: Quantity,
    #[serde(serialize_with = "as_text")]
    pub asked: Quantity,
    /// `None` if the budget has no `usage`.
    #[serde(serialize_with = "as_optional_text")]
    pub used: Option<Quantity>,
}

fn as_text<S: Serializer>(amount: &Quantity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(amount)
}

fn as_optional_text<S: Serializer>(amount: &Option<Quantity>, serializer: S) -> Result<S::Ok, S::Error> {
    amount.map(|amount| amount.to_string()).serialize(serializer)
}

impl super::Row for Row {
    fn team(&self) -> &str {
        &self.team
    }

    fn cells(&self) -> Vec<Cell> {
        let names = [&self.team, &self.config, &self.parameter].map(|name| Cell::Text(name.to_string()));
        let amounts = [Some(self.total), Some(self.granted), Some(self.asked), self.used];
        let amounts = amounts.map(|amount| Cell::Amount(amount.map(|it| it.to_string()).unwrap_or_default()));
        names.into_iter().chain(amounts).collect()
    }
}

/// A config in Audit grants nothing, so it has no rows.
pub fn rows(core: Inspector) -> Vec<Row> {
    let mut rows = Vec::new();
    for (config, parameter, team, totals) in core.teams().filter(|(config, ..)| !core.audits(config)) {
        let total = totals.total;
        rows.push(Row {
            team: team.clone(),
            config: config.name.clone(),
            parameter: parameter.clone(),
            total,
            granted: total.with_nanos(totals.taken),
            asked: total.with_nanos(totals.asked),
            used: core.use_of(config, parameter, team).map(|used| total.with_nanos(used)),
        });
    }
    rows.sort_by(|a, b| a.team.cmp(&b.team));
    rows
}
