//! A namespace's share of its team's budget, as the marks of its ResourceQuotas record it.

use internment::ArcIntern;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use smallvec::SmallVec;

use super::marks::{GRANTS, annotation, compact, is_retained};
use super::{Marks, child};
use crate::key::{Name, ObjectKey};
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

/// The grants in an object's marks, or those that it was retained with.
pub fn recorded_grants(key: &ObjectKey, object: &Value) -> Grants {
    if let Some(marks) = Marks::read(key, object).filter(|marks| !marks.grants().is_empty()) {
        return marks.grants().into();
    }
    let record = annotation(object, GRANTS).filter(|_| is_retained(object));
    let retained = record.and_then(|text| serde_json::from_str::<Vec<Grant>>(text).ok());
    retained.into_iter().flatten().map(ArcIntern::new).collect()
}

/// A retained quota has no marks, and keeps the record for whichever config renders it next.
pub(super) fn keep_record(retained: &mut Value, grants: &Grants) {
    if !grants.is_empty() {
        let grants = Vec::from_iter(grants.iter().map(|grant| Grant::clone(grant)));
        child(child(retained, "metadata"), "annotations")[GRANTS] = compact(&grants).into();
    }
}

fn write_amount<S: Serializer>(nanos: &i128, output: S) -> Result<S::Ok, S::Error> {
    output.collect_str(&Quantity::default().with_nanos(*nanos))
}

fn read_amount<'de, D: Deserializer<'de>>(input: D) -> Result<i128, D::Error> {
    let amount: Quantity = String::deserialize(input)?.parse().map_err(de::Error::custom)?;
    Ok(amount.nanos().max(0))
}
