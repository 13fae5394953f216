//! Functions that know Kubernetes: lookups and quantities.

use super::{Call, Family, MANY};
use crate::quantity::Quantity;
use crate::render::Query;
use crate::render::go::value::Value;
use crate::render::go::{Result, error, format};

pub const FAMILY: Family = &[
    ("lookup", 4..=4, lookup),
    ("quantityAdd", 2..=MANY, |call| {
        let sum =
            call.arguments_from(1, quantity)?.into_iter().try_fold(quantity(call, 0)?, Quantity::checked_add);
        call.meter.new_text(sum.map_err(|_| error("the sum is too large"))?.to_string())
    }),
    ("quantityMul", 2..=2, quantity_mul),
];

fn lookup(call: &Call) -> Result<Value> {
    // Noting the query compares it with those before it.
    call.meter.charge_steps(100)?;
    let part = |at| call.utf8_text(at).map(String::from);
    let query = Query { api_version: part(0)?, kind: part(1)?, namespace: part(2)?, name: part(3)? };
    call.meter.import_json(&*call.lookups.get(query)?, Value::int64)
}

/// A number or a string, as text.
fn spelling(call: &Call, at: usize) -> Result<String> {
    call.meter.charge_steps(10)?;
    match call.argument(at) {
        Value::Text(_) => Ok(call.utf8_text(at)?.trim().into()),
        number @ (Value::Int(..) | Value::Float(_)) => {
            Ok(String::from_utf8_lossy(&format::to_text(number, call.meter)?).into())
        }
        _ => call.wrong_type(at, "a string or a number"),
    }
}

fn quantity(call: &Call, at: usize) -> Result<Quantity> {
    spelling(call, at)?.parse().map_err(|_| error(format!("argument {} is not a quantity", at + 1)))
}

/// The factor may come first, so that the quantity can be piped in.
fn quantity_mul(call: &Call) -> Result<Value> {
    let factor = usize::from(spelling(call, 1)?.parse::<f64>().is_ok());
    let product = quantity(call, 1 - factor)?.checked_mul(&spelling(call, factor)?);
    let product =
        product.map_err(|_| error("one argument must be a plain number, and the product not too large"))?;
    call.meter.new_text(product.to_string())
}
