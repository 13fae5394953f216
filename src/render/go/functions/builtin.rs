//! text/template's own functions. Sprig replaces `slice`.

use std::cmp::Ordering;
use std::rc::Rc;

use bstr::ByteSlice;

use super::{Call, Family, MANY, url};
use crate::render::go::buffer::Buffer;
use crate::render::go::format::{self, Format};
use crate::render::go::meter::Meter;
use crate::render::go::printf::printf;
use crate::render::go::value::{DictType, IntType, Value};
use crate::render::go::{Result, error, fail};

pub const FAMILY: Family = &[
    // Evaluation stops at the deciding argument, so that is the last one that these two get.
    ("and or", 1..=MANY, |call| Ok(call.values.last().cloned().unwrap_or(Value::Missing))),
    ("not", 1..=1, |call| Ok(Value::Bool(!call.argument(0).is_true()))),
    ("eq", 2..=MANY, |call| equals_any(call).map(Value::Bool)),
    ("ne", 2..=2, |call| equals_any(call).map(|equal| Value::Bool(!equal))),
    ("lt", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_lt()))),
    ("le", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_le()))),
    ("gt", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_gt()))),
    ("ge", 2..=2, |call| order(call).map(|order| Value::Bool(order.is_ge()))),
    ("len", 1..=1, len),
    ("index", 1..=MANY, index),
    ("print", 0..=MANY, |call| call.meter.new_text(sprint(call.values, call.meter)?)),
    ("println", 0..=MANY, println),
    ("printf", 1..=MANY, |call| {
        call.meter.new_text(printf(call.text(0)?, call.values.get(1..).unwrap_or_default(), call.meter)?)
    }),
    ("html", 0..=MANY, html),
    ("urlquery", 0..=MANY, |call| call.meter.new_text(url::query_escape(to_escape(call)?.as_ref())?)),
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
            Some((left, right)) => meter.charge_bytes(left.len()).map(|()| left == right)?,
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
            Some((left, right)) => call.meter.charge_bytes(left.len()).map(|()| left.cmp(right)),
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
    call.arguments().skip(1).try_fold(call.argument(0).clone(), |within, key| item(&within, key, call.meter))
}

fn item(within: &Value, key: &Value, meter: &Meter) -> Result<Value> {
    let position = |at: &i64| usize::try_from(*at).unwrap_or(usize::MAX);
    let found = match (within, within.as_bytes(), key) {
        (Value::Dict(dict), _, Value::Text(key)) => {
            meter.charge_bytes(key.len())?;
            let zero = || if dict.dict_type == DictType::Any { Ok(Value::Nil) } else { meter.new_text("") };
            return dict.get(key).map_or_else(zero, Ok);
        }
        (Value::List(list), _, Value::Int(at, _)) => list.items.get(position(at)).cloned(),
        (_, Some(text), Value::Int(at, _)) => {
            text.get(position(at)).map(|&byte| Value::Int(byte.into(), IntType::Uint8))
        }
        _ => return fail(format!("cannot index {} with {}", within.go_type(), key.go_type())),
    };
    found.ok_or_else(|| error("out of range"))
}

/// A space parts two values if neither is a string.
fn sprint(values: &[Value], meter: &Meter) -> Result<Buffer> {
    let (mut out, mut after_text) = (Buffer::default(), true);
    for value in values {
        let is_text = value.as_bytes().is_some();
        out.push(if after_text || is_text { "" } else { " " })?;
        Format::new('v').write(value, &mut out, meter)?;
        after_text = is_text;
    }
    Ok(out)
}

fn println(call: &Call) -> Result<Value> {
    let mut out = Buffer::join(call.arguments().map(|value| format::to_text(value, call.meter)), " ")?;
    out.push("\n")?;
    call.meter.new_text(out)
}

/// The text that an escaper works on.
fn to_escape(call: &Call) -> Result<Buffer> {
    let shown =
        |value: &Value| if value.is_absent() { call.meter.new_text("<no value>") } else { Ok(value.clone()) };
    let text = sprint(&call.arguments().map(shown).collect::<Result<Vec<_>>>()?, call.meter)?;
    call.meter.charge_steps(text.as_ref().len() / 3).map(|()| text)
}

fn html(call: &Call) -> Result<Value> {
    let mut out = Buffer::default();
    for byte in to_escape(call)?.as_ref().bytes() {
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
