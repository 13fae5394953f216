//! Functions that know Kubernetes: lookups and quantities.

use super::{Call, Family, MANY};
use crate::quantity::Quantity;
use crate::render::Query;
use crate::render::go::value::Value;
use crate::render::go::{Result, error, print};

pub const FAMILY: Family = &[
    ("lookup", 4..=4, lookup),
    ("quantityAdd", 2..=MANY, |call| {
        let sum = call.rest(1, quantity)?.into_iter().try_fold(quantity(call, 0)?, Quantity::checked_add);
        call.meter.text(sum.map_err(|_| error("the sum is too large"))?.to_string())
    }),
    ("quantityMul", 2..=2, quantity_mul),
];

fn lookup(call: &Call) -> Result<Value> {
    // Noting the query compares it with those before it.
    call.meter.step(100)?;
    let part = |at| call.string(at).map(String::from);
    let query = Query { api_version: part(0)?, kind: part(1)?, namespace: part(2)?, name: part(3)? };
    call.meter.import(&*call.lookups.get(query)?, Value::int64)
}

/// A number or a string, as text.
fn spelling(call: &Call, at: usize) -> Result<String> {
    call.meter.step(10)?;
    match call.any(at) {
        Value::Text(_) => Ok(call.string(at)?.trim().into()),
        number @ (Value::Int(..) | Value::Float(_)) => {
            Ok(String::from_utf8_lossy(&print::plain(number, call.meter)?).into())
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
    call.meter.text(product.to_string())
}
