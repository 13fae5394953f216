//! The functions for defaults, conditions and tests of type, such as `default`, `required` and `kindIs`.

use super::{Call, FunctionTable, UNLIMITED};
use crate::render::go::value::Value;
use crate::render::go::{Result, fail};

pub const FUNCTIONS: FunctionTable = &[
    ("default", 1..=UNLIMITED, default),
    ("empty", 1..=1, |call| Ok(Value::Bool(!call.argument(0).is_true()))),
    ("coalesce", 0..=UNLIMITED, |call| {
        Ok(call.arguments().find(|value| value.is_true()).cloned().unwrap_or(Value::Nil))
    }),
    ("all", 0..=UNLIMITED, |call| Ok(Value::Bool(call.arguments().all(Value::is_true)))),
    ("any", 0..=UNLIMITED, |call| Ok(Value::Bool(call.arguments().any(Value::is_true)))),
    ("ternary", 3..=3, ternary),
    ("fail", 1..=1, fail_with_message),
    ("required", 2..=2, required),
    ("deepEqual", 2..=2, |call| call.argument(0).equals(call.argument(1), call.meter).map(Value::Bool)),
    ("kindOf", 1..=1, |call| call.meter.new_text(call.argument(0).kind())),
    ("kindIs", 2..=2, |call| Ok(Value::Bool(call.text(0)? == call.argument(1).kind().as_bytes()))),
];

fn default(call: &Call) -> Result<Value> {
    let fallback = call.argument(0);
    let value = call.argument(1);
    Ok(if value.is_true() { value.clone() } else { fallback.clone() })
}

fn ternary(call: &Call) -> Result<Value> {
    match call.argument(2).dereference() {
        Value::Bool(true) => Ok(call.argument(0).clone()),
        Value::Bool(false) => Ok(call.argument(1).clone()),
        _ => call.wrong_type(2, "a bool"),
    }
}

fn required(call: &Call) -> Result<Value> {
    match call.argument(1) {
        Value::Nil => fail_with_message(call),
        Value::Text(text) if text.is_empty() => fail_with_message(call),
        value => {
            // Go checks that the message is a string even when it is not needed.
            call.text(0)?;
            Ok(value.clone())
        }
    }
}

/// The message is cut short, because it ends up in the config's status.
fn fail_with_message(call: &Call) -> Result<Value> {
    fail(call.utf8_text(0)?.chars().take(1000).collect::<String>())
}
