//! A namespace's share of its team's budget, as the marks of its ResourceQuotas record it.

use internment::ArcIntern;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smallvec::SmallVec;

use crate::key::Name;
use crate::quantity::Quantity;

/// One for each of a config's budgets. They are interned, since claims, marks and budgets all point to them.
pub type Grants = SmallVec<[ArcIntern<Grant>; 1]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub parameter: Name,
    pub team: Name,
    /// In billionths.
    #[serde(serialize_with = "write_amount", deserialize_with = "read_amount")]
    pub amount: i128,
    /// It is the parameter's `min`, given although the team had no room. So it is no reason to cut others.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub past_total: bool,
}

impl Grant {
    /// Whether it gives at least as much of the same team's total.
    pub fn covers(&self, other: &Self) -> bool {
        self.parameter == other.parameter && self.team == other.team && self.amount >= other.amount
    }
}

fn write_amount<S: Serializer>(nanos: &i128, output: S) -> Result<S::Ok, S::Error> {
    output.collect_str(&Quantity::default().with_nanos(*nanos))
}

fn read_amount<'de, D: Deserializer<'de>>(input: D) -> Result<i128, D::Error> {
    let amount: Quantity = String::deserialize(input)?.parse().map_err(de::Error::custom)?;
    Ok(amount.nanos().max(0))
}
