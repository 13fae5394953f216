//! The functions that do arithmetic on Kubernetes quantities such as `500m` and `8Gi`.

use super::{Call, FunctionTable, UNLIMITED};
use crate::quantity::Quantity;
use crate::render::go::value::Value;
use crate::render::go::{Result, error, format};

pub const FUNCTIONS: FunctionTable = &[
    ("quantityAdd", 2..=UNLIMITED, quantity_add),
    ("quantitySub", 2..=2, quantity_sub),
    ("quantityMul", 2..=2, quantity_mul),
    ("quantityCmp", 2..=2, quantity_cmp),
    ("quantityRound", 2..=2, quantity_round),
];

fn quantity_add(call: &Call) -> Result<Value> {
    let terms = call.arguments_from(1, quantity)?;
    let mut sum = quantity(call, 0)?;
    for term in terms {
        sum = sum.checked_add(term).map_err(|_| error("the sum is too large"))?;
    }
    call.meter.new_text(sum.to_string())
}

fn quantity_sub(call: &Call) -> Result<Value> {
    let (amount, less) = two_quantities(call)?;
    let difference = amount.checked_sub(less).map_err(|cause| error(cause.to_string()))?;
    call.meter.new_text(difference.to_string())
}

/// Returns -1, 0 or 1, as the first quantity is below, equal to or above the second.
fn quantity_cmp(call: &Call) -> Result<Value> {
    let (first, second) = two_quantities(call)?;
    Ok(Value::int(first.cmp(&second) as i8))
}

fn quantity_round(call: &Call) -> Result<Value> {
    let (amount, step) = two_quantities(call)?;
    let rounded = amount.round_up(step).map_err(|cause| error(cause.to_string()))?;
    call.meter.new_text(rounded.to_string())
}

/// A quantity that is piped in counts as the first, so that `.Params.memory | quantitySub "1Gi"` reads rightly.
fn two_quantities(call: &Call) -> Result<(Quantity, Quantity)> {
    let is_piped = call.written.len() < call.values.len();
    let (first, second) = if is_piped { (1, 0) } else { (0, 1) };
    Ok((quantity(call, first)?, quantity(call, second)?))
}

/// The text of an argument that may be a number or a string.
fn argument_text(call: &Call, index: usize) -> Result<String> {
    call.meter.charge_steps(10)?;
    match call.argument(index) {
        Value::Text(_) => Ok(call.utf8_text(index)?.trim().into()),
        number @ (Value::Int(..) | Value::Float(_)) => {
            Ok(String::from_utf8_lossy(&format::to_text(number, call.meter)?).into())
        }
        _ => call.wrong_type(index, "a string or a number"),
    }
}

fn quantity(call: &Call, index: usize) -> Result<Quantity> {
    argument_text(call, index)?
        .parse()
        .map_err(|_| error(format!("argument {} is not a quantity", index + 1)))
}

/// The factor may come first, so that the quantity can be piped in.
fn quantity_mul(call: &Call) -> Result<Value> {
    let factor_is_last = argument_text(call, 1)?.parse::<f64>().is_ok();
    let (quantity_index, factor_index) = if factor_is_last { (0, 1) } else { (1, 0) };
    let product = quantity(call, quantity_index)?.checked_mul(&argument_text(call, factor_index)?);
    let product =
        product.map_err(|_| error("one argument must be a plain number, and the product not too large"))?;
    call.meter.new_text(product.to_string())
}
