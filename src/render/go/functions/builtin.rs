//! The functions that text/template itself defines. `slice` is in `list`, because sprig replaces it.

use std::cmp::Ordering;
use std::rc::Rc;

use bstr::ByteSlice;

use super::{Call, FunctionTable, UNLIMITED, url};
use crate::render::go::buffer::Buffer;
use crate::render::go::format::{self, Format};
use crate::render::go::meter::Meter;
use crate::render::go::printf::printf;
use crate::render::go::value::{DictType, IntType, Value};
use crate::render::go::{Result, error, fail};

pub const FUNCTIONS: FunctionTable = &[
    // The interpreter stops evaluating at the argument that decides the result, so that argument comes last.
    ("and or", 1..=UNLIMITED, |call| Ok(call.values.last().cloned().unwrap_or(Value::Missing))),
    ("not", 1..=1, |call| Ok(Value::Bool(!call.argument(0).is_true()))),
    ("eq", 2..=UNLIMITED, |call| equals_any(call).map(Value::Bool)),
    ("ne", 2..=2, |call| equals_any(call).map(|equal| Value::Bool(!equal))),
    ("lt", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_lt()))),
    ("le", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_le()))),
    ("gt", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_gt()))),
    ("ge", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_ge()))),
    ("len", 1..=1, len),
    ("index", 1..=UNLIMITED, index),
    ("print", 0..=UNLIMITED, |call| call.meter.new_text(sprint(call.values, call.meter)?)),
    ("println", 0..=UNLIMITED, println),
    ("printf", 1..=UNLIMITED, |call| {
        let values = call.values.get(1..).unwrap_or_default();
        let text = printf(call.text(0)?, values, call.meter)?;
        call.meter.new_text(text)
    }),
    ("html", 0..=UNLIMITED, html),
    ("urlquery", 0..=UNLIMITED, |call| {
        call.meter.new_text(url::query_escape(text_to_escape(call)?.as_ref())?)
    }),
];

fn equals_any(call: &Call) -> Result<bool> {
    for other in call.arguments().skip(1) {
        if equal(call.argument(0), other, call.meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn equal(left: &Value, right: &Value, meter: &Meter) -> Result<bool> {
    Ok(match (left, right) {
        (Value::Int(left, _), Value::Int(right, _)) => left == right,
        _ if left.is_absent() || right.is_absent() => left.is_nil() == right.is_nil(),
        _ if left.kind() != right.kind() => return incomparable(left, right),
        _ if left.is_nil() || right.is_nil() => left.is_nil() == right.is_nil(),
        (Value::List(_) | Value::Dict(_), _) => return incomparable(left, right),
        (Value::Version(left), Value::Version(right)) => Rc::ptr_eq(left, right),
        _ => match left.as_bytes().zip(right.as_bytes()) {
            Some((left, right)) => {
                meter.charge_bytes(left.len())?;
                left == right
            }
            None => left.equals(right, meter)?,
        },
    })
}

fn order(call: &Call) -> Result<Ordering> {
    match (call.argument(0), call.argument(1)) {
        (Value::Int(left, _), Value::Int(right, _)) => Ok(left.cmp(right)),
        // Go has only "less" and "equal", so NaN comes out as greater.
        (Value::Float(left), Value::Float(right)) => Ok(left.partial_cmp(right).unwrap_or(Ordering::Greater)),
        (left, right) => match left.as_bytes().zip(right.as_bytes()) {
            Some((left, right)) => {
                call.meter.charge_bytes(left.len())?;
                Ok(left.cmp(right))
            }
            None => incomparable(left, right),
        },
    }
}

fn incomparable<T>(left: &Value, right: &Value) -> Result<T> {
    fail(format!("cannot compare {} with {}", left.go_type(), right.go_type()))
}

fn len(call: &Call) -> Result<Value> {
    match call.argument(0) {
        Value::List(list) => Ok(Value::int(list.items.len())),
        Value::Dict(dict) => Ok(Value::int(dict.len())),
        other => match other.as_bytes() {
            Some(text) => Ok(Value::int(text.len())),
            None => call.wrong_type(0, "a string, a list or a dict"),
        },
    }
}

fn index(call: &Call) -> Result<Value> {
    if call.argument(0).is_absent() {
        return call.wrong_type(0, "a string, a list or a dict");
    }
    let mut value = call.argument(0).clone();
    for key in call.arguments().skip(1) {
        value = index_once(&value, key, call.meter)?;
    }
    Ok(value)
}

fn index_once(container: &Value, key: &Value, meter: &Meter) -> Result<Value> {
    if let (Value::Dict(dict), Value::Text(key)) = (container, key) {
        meter.charge_bytes(key.len())?;
        // A key that the dict lacks gives the zero value of the dict's value type.
        return match dict.get(key) {
            Some(item) => Ok(item),
            None if dict.dict_type == DictType::Any => Ok(Value::Nil),
            None => meter.new_text(""),
        };
    }
    if let Value::Int(position, _) = key {
        let position = usize::try_from(*position).unwrap_or(usize::MAX);
        if let Value::List(list) = container {
            return list.items.get(position).cloned().ok_or_else(|| error("out of range"));
        }
        if let Some(text) = container.as_bytes() {
            let byte = text.get(position).ok_or_else(|| error("out of range"))?;
            return Ok(Value::Int((*byte).into(), IntType::Uint8));
        }
    }
    fail(format!("cannot index {} with {}", container.go_type(), key.go_type()))
}

/// Go's `fmt.Sprint`, which puts a space between two values if neither is a string.
fn sprint(values: &[Value], meter: &Meter) -> Result<Buffer> {
    let mut out = Buffer::default();
    let mut follows_non_string = false;
    for value in values {
        let is_non_string = value.as_bytes().is_none();
        if follows_non_string && is_non_string {
            out.push(" ")?;
        }
        Format::new('v').write(value, &mut out, meter)?;
        follows_non_string = is_non_string;
    }
    Ok(out)
}

fn println(call: &Call) -> Result<Value> {
    let mut out = Buffer::join(call.arguments().map(|value| format::to_text(value, call.meter)), " ")?;
    out.push("\n")?;
    call.meter.new_text(out)
}

/// Joins the arguments into the text that `html` or `urlquery` escapes.
fn text_to_escape(call: &Call) -> Result<Buffer> {
    let mut values = Vec::new();
    for value in call.arguments() {
        if value.is_absent() {
            values.push(call.meter.new_text("<no value>")?);
        } else {
            values.push(value.clone());
        }
    }
    let text = sprint(&values, call.meter)?;
    call.meter.charge_steps(text.as_ref().len() / 3)?;
    Ok(text)
}

fn html(call: &Call) -> Result<Value> {
    let mut out = Buffer::default();
    for byte in text_to_escape(call)?.as_ref().bytes() {
        match byte {
            b'\0' => out.push("\u{fffd}"),
            b'"' => out.push("&#34;"),
            b'\'' => out.push("&#39;"),
            b'&' => out.push("&amp;"),
            b'<' => out.push("&lt;"),
            b'>' => out.push("&gt;"),
            _ => out.push([byte]),
        }?;
    }
    call.meter.new_text(out)
}
