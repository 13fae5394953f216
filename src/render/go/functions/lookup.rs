//! The `lookup` function, which reads another object as Helm's does.

use super::{Call, FunctionTable};
use crate::render::Query;
use crate::render::go::Result;
use crate::render::go::value::Value;

pub const FUNCTIONS: FunctionTable = &[("lookup", 4..=5, lookup)];

fn lookup(call: &Call) -> Result<Value> {
    // Recording a query compares it with each earlier query, of which there may be 100.
    call.meter.charge_steps(100)?;
    let query = Query {
        api_version: call.utf8_text(0)?.into(),
        kind: call.utf8_text(1)?.into(),
        namespace: call.utf8_text(2)?.into(),
        name: call.utf8_text(3)?.into(),
        selector: if call.values.len() > 4 { call.utf8_text(4)?.into() } else { String::new() },
    };
    let object = call.lookups.get(query)?;
    call.meter.import_json(&object, Value::int64)
}
