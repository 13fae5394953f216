//! Defaults, conditions and tests of type.

use super::{Call, Family, MANY};
use crate::render::go::value::Value;
use crate::render::go::{Result, fail};

pub const FAMILY: Family = &[
    ("default", 1..=MANY, |call| Ok(call.argument(usize::from(call.argument(1).is_true())).clone())),
    ("empty", 1..=1, |call| Ok(Value::Bool(!call.argument(0).is_true()))),
    ("coalesce", 0..=MANY, |call| {
        Ok(call.arguments().find(|value| value.is_true()).cloned().unwrap_or(Value::Nil))
    }),
    ("all", 0..=MANY, |call| Ok(Value::Bool(call.arguments().all(Value::is_true)))),
    ("any", 0..=MANY, |call| Ok(Value::Bool(call.arguments().any(Value::is_true)))),
    ("ternary", 3..=3, |call| match call.argument(2).dereference() {
        Value::Bool(truth) => Ok(call.argument(usize::from(!truth)).clone()),
        _ => call.wrong_type(2, "a bool"),
    }),
    ("fail", 1..=1, fail_with_message),
    ("required", 2..=2, |call| match call.argument(1) {
        Value::Nil => fail_with_message(call),
        Value::Text(text) if text.is_empty() => fail_with_message(call),
        value => call.text(0).map(|_| value.clone()),
    }),
    ("deepEqual", 2..=2, |call| call.argument(0).equals(call.argument(1), call.meter).map(Value::Bool)),
    ("kindOf", 1..=1, |call| call.meter.new_text(call.argument(0).kind())),
    ("kindIs", 2..=2, |call| Ok(Value::Bool(call.text(0)? == call.argument(1).kind().as_bytes()))),
];

/// The message ends up in a status, so it is cut to a size that one can hold.
fn fail_with_message(call: &Call) -> Result<Value> {
    fail(call.utf8_text(0)?.chars().take(1000).collect::<String>())
}
