//! The functions that convert numbers and do arithmetic.
//!
//! As in sprig, an argument that is not a number counts as 0, and integers wrap around on overflow.

use std::num::{IntErrorKind, ParseIntError};

use super::decimal::Decimal;
use super::{Call, FunctionTable, UNLIMITED};
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{IntType, Value};
use crate::render::go::{Result, fail, format, literal};

pub const FUNCTIONS: FunctionTable = &[
    ("int", 1..=1, |call| to_integer(call, 0).map(Value::int)),
    ("int64", 1..=1, |call| to_integer(call, 0).map(Value::int64)),
    ("float64", 1..=1, |call| to_float(call, 0).map(Value::Float)),
    ("atoi", 1..=1, |call| Ok(Value::int(atoi(&call.utf8_text(0)?)))),
    ("toDecimal", 1..=1, |call| {
        let octal = format::to_text(call.argument(0), call.meter)?;
        Ok(Value::int64(i64::from_str_radix(&String::from_utf8_lossy(&octal), 8).unwrap_or(0)))
    }),
    ("add", 0..=UNLIMITED, |call| reduce_integers(call, i64::wrapping_add)),
    ("add1", 1..=1, |call| Ok(Value::int64(to_integer(call, 0)?.wrapping_add(1)))),
    ("sub", 2..=2, |call| reduce_integers(call, i64::wrapping_sub)),
    ("mul", 1..=UNLIMITED, |call| reduce_integers(call, i64::wrapping_mul)),
    ("div", 2..=2, |call| divide(call, i64::wrapping_div)),
    ("mod", 2..=2, |call| divide(call, i64::wrapping_rem)),
    ("max biggest", 1..=UNLIMITED, |call| reduce_integers(call, i64::max)),
    ("min", 1..=UNLIMITED, |call| reduce_integers(call, i64::min)),
    ("addf", 0..=UNLIMITED, |call| {
        reduce_decimals(call.arguments_from(0, to_float)?, Decimal::add, |a, b| a + b, call.meter)
    }),
    ("add1f", 1..=1, |call| {
        reduce_decimals(vec![to_float(call, 0)?, 1.0], Decimal::add, |a, b| a + b, call.meter)
    }),
    ("subf", 1..=UNLIMITED, |call| {
        reduce_decimals(call.arguments_from(0, to_float)?, Decimal::sub, |a, b| a - b, call.meter)
    }),
    ("mulf", 1..=UNLIMITED, |call| {
        reduce_decimals(call.arguments_from(0, to_float)?, Decimal::mul, |a, b| a * b, call.meter)
    }),
    ("divf", 1..=UNLIMITED, |call| match call.arguments_from(0, to_float)? {
        numbers if numbers.iter().skip(1).any(|&number| number == 0.0) => fail("division by zero"),
        numbers => reduce_decimals(numbers, Decimal::div, |a, b| a / b, call.meter),
    }),
    ("maxf", 1..=UNLIMITED, |call| {
        Ok(Value::Float(call.arguments_from(0, to_float)?.into_iter().fold(f64::NAN, f64::max)))
    }),
    ("minf", 1..=UNLIMITED, |call| {
        Ok(Value::Float(call.arguments_from(0, to_float)?.into_iter().fold(f64::NAN, f64::min)))
    }),
    ("floor", 1..=1, |call| Ok(Value::Float(to_float(call, 0)?.floor()))),
    ("ceil", 1..=1, |call| Ok(Value::Float(to_float(call, 0)?.ceil()))),
    ("round", 2..=UNLIMITED, round),
    ("until", 1..=1, |call| until(call, 0, call.int(0)?, call.int(0)?.signum())),
    ("untilStep", 3..=3, |call| until(call, call.int(0)?, call.int(1)?, call.int(2)?)),
    ("seq", 0..=UNLIMITED, seq),
    ("duration", 1..=1, |call| {
        let seconds = match call.argument(0) {
            Value::Text(_) => atoi(&call.utf8_text(0)?),
            Value::Int(seconds, IntType::Int64) => *seconds,
            _ => 0,
        };
        call.meter.new_text(format_duration(seconds))
    }),
];

pub fn to_integer(call: &Call, index: usize) -> Result<i64> {
    Ok(match *call.argument(index).dereference() {
        Value::Int(_, IntType::Month | IntType::Weekday) => 0,
        Value::Int(number, _) => number,
        Value::Float(number) if number.abs() < i64::MAX as f64 => number as i64,
        // This is what Go gives for a float that is out of range, on amd64.
        Value::Float(_) => i64::MIN,
        Value::Bool(truth) => truth.into(),
        Value::Text(_) => literal::parse_int(&call.utf8_text(index)?).unwrap_or(0),
        _ => 0,
    })
}

fn to_float(call: &Call, index: usize) -> Result<f64> {
    Ok(match *call.argument(index) {
        Value::Float(number) => number,
        Value::Text(_) => literal::parse_float(&call.utf8_text(index)?).unwrap_or(0.0),
        _ => to_integer(call, index)? as f64,
    })
}

fn atoi(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => i64::MAX,
        IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

fn reduce_integers(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::int64(call.arguments_from(0, to_integer)?.into_iter().reduce(combine).unwrap_or(0)))
}

fn divide(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    if to_integer(call, 1)? == 0 { fail("division by zero") } else { reduce_integers(call, combine) }
}

/// Combines `numbers` in decimal, as sprig does. If that needs too many digits, `binary` is used instead.
fn reduce_decimals(
    numbers: Vec<f64>,
    decimal: fn(Decimal, Decimal) -> Option<Decimal>,
    binary: fn(f64, f64) -> f64,
    meter: &Meter,
) -> Result<Value> {
    meter.charge_steps(10 * numbers.len())?;
    let terms: Option<Vec<Decimal>> = numbers.iter().map(|&number| Decimal::new(number)).collect();
    let Some(terms) = terms else { return fail("an argument is not a finite number") };
    let Some((first, others)) = terms.split_first() else { return Ok(Value::Float(0.0)) };
    let exact = others.iter().copied().try_fold(*first, decimal).and_then(Decimal::to_float);
    let result = exact.or_else(|| numbers.into_iter().reduce(binary));
    Ok(Value::Float(result.unwrap_or(0.0)))
}

fn round(call: &Call) -> Result<Value> {
    let threshold = call.arguments_from(2, Call::float)?.first().copied().unwrap_or(0.5);
    let scale = 10_f64.powf(call.int(1)? as f64);
    let scaled = scale * to_float(call, 0)?;
    let rounded = if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() };
    Ok(Value::Float(rounded / scale))
}

/// Counts from `start` towards `stop`, which is left out. A step in the wrong direction gives nothing.
fn count_towards(start: i64, stop: i64, step: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(start), move |number| number.checked_add(step))
        .take_while(move |&number| (step > 0 && number < stop) || (step < 0 && number > stop))
}

fn until(call: &Call, start: i64, stop: i64, step: i64) -> Result<Value> {
    call.meter.new_typed_list("[]int", count_towards(start, stop, step).map(|number| Ok(Value::int(number))))
}

fn seq(call: &Call) -> Result<Value> {
    let (first, step, last) = match call.arguments_from(0, Call::int)?[..] {
        [last] => (1, None, last),
        [first, last] => (first, None, last),
        [first, step, last] => (first, Some(step), last),
        _ => return call.meter.new_text(""),
    };
    let direction = if last < first { -1 } else { 1 };
    let numbers = count_towards(first, last.saturating_add(direction), step.unwrap_or(direction));
    let texts = numbers.map(|number| {
        call.meter.charge_steps(2)?;
        Ok(number.to_string())
    });
    call.meter.new_text(Buffer::join(texts, " ")?)
}

fn format_duration(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let total = seconds.unsigned_abs();
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
