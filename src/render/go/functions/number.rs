//! Conversions and arithmetic. What is not a number counts as 0, and integers wrap around.

use std::num::{IntErrorKind, ParseIntError};

use super::{Call, Family, MANY};
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{IntType, Value};
use crate::render::go::{Result, error, fail, format, literal};

pub const FAMILY: Family = &[
    ("int", 1..=1, |call| integer(call, 0).map(Value::int)),
    ("int64", 1..=1, |call| integer(call, 0).map(Value::int64)),
    ("float64", 1..=1, |call| float(call, 0).map(Value::Float)),
    ("atoi", 1..=1, |call| Ok(Value::int(atoi(&call.utf8_text(0)?)))),
    ("toDecimal", 1..=1, |call| {
        let octal = format::to_text(call.argument(0), call.meter)?;
        Ok(Value::int64(i64::from_str_radix(&String::from_utf8_lossy(&octal), 8).unwrap_or(0)))
    }),
    ("add", 0..=MANY, |call| integers(call, i64::wrapping_add)),
    ("add1", 1..=1, |call| Ok(Value::int64(integer(call, 0)?.wrapping_add(1)))),
    ("sub", 2..=2, |call| integers(call, i64::wrapping_sub)),
    ("mul", 1..=MANY, |call| integers(call, i64::wrapping_mul)),
    ("div", 2..=2, |call| divide(call, i64::wrapping_div)),
    ("mod", 2..=2, |call| divide(call, i64::wrapping_rem)),
    ("max biggest", 1..=MANY, |call| integers(call, i64::max)),
    ("min", 1..=MANY, |call| integers(call, i64::min)),
    ("addf", 0..=MANY, |call| {
        decimals(call.arguments_from(0, float)?, Decimal::add, |a, b| a + b, call.meter)
    }),
    ("add1f", 1..=1, |call| decimals(vec![float(call, 0)?, 1.0], Decimal::add, |a, b| a + b, call.meter)),
    ("subf", 1..=MANY, |call| {
        decimals(call.arguments_from(0, float)?, Decimal::sub, |a, b| a - b, call.meter)
    }),
    ("mulf", 1..=MANY, |call| {
        decimals(call.arguments_from(0, float)?, Decimal::mul, |a, b| a * b, call.meter)
    }),
    ("divf", 1..=MANY, |call| match call.arguments_from(0, float)? {
        numbers if numbers.iter().skip(1).any(|&number| number == 0.0) => fail("division by zero"),
        numbers => decimals(numbers, Decimal::div, |a, b| a / b, call.meter),
    }),
    ("maxf", 1..=MANY, |call| {
        Ok(Value::Float(call.arguments_from(0, float)?.into_iter().fold(f64::NAN, f64::max)))
    }),
    ("minf", 1..=MANY, |call| {
        Ok(Value::Float(call.arguments_from(0, float)?.into_iter().fold(f64::NAN, f64::min)))
    }),
    ("floor", 1..=1, |call| Ok(Value::Float(float(call, 0)?.floor()))),
    ("ceil", 1..=1, |call| Ok(Value::Float(float(call, 0)?.ceil()))),
    ("round", 2..=MANY, round),
    ("until", 1..=1, |call| until(call, 0, call.int(0)?, call.int(0)?.signum())),
    ("untilStep", 3..=3, |call| until(call, call.int(0)?, call.int(1)?, call.int(2)?)),
    ("seq", 0..=MANY, seq),
    ("duration", 1..=1, |call| {
        let seconds = match call.argument(0) {
            Value::Text(_) => atoi(&call.utf8_text(0)?),
            Value::Int(seconds, IntType::Int64) => *seconds,
            _ => 0,
        };
        call.meter.new_text(duration(seconds))
    }),
];

pub fn integer(call: &Call, at: usize) -> Result<i64> {
    Ok(match *call.argument(at).dereference() {
        Value::Int(_, IntType::Month | IntType::Weekday) => 0,
        Value::Int(number, _) => number,
        Value::Float(number) if number.abs() < i64::MAX as f64 => number as i64,
        // What Go gives on amd64.
        Value::Float(_) => i64::MIN,
        Value::Bool(truth) => truth.into(),
        Value::Text(_) => literal::parse_int(&call.utf8_text(at)?).unwrap_or(0),
        _ => 0,
    })
}

fn float(call: &Call, at: usize) -> Result<f64> {
    Ok(match *call.argument(at) {
        Value::Float(number) => number,
        Value::Text(_) => literal::parse_float(&call.utf8_text(at)?).unwrap_or(0.0),
        _ => integer(call, at)? as f64,
    })
}

fn atoi(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => i64::MAX,
        IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

fn integers(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::int64(call.arguments_from(0, integer)?.into_iter().reduce(combine).unwrap_or(0)))
}

fn divide(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    if integer(call, 1)? == 0 { fail("division by zero") } else { integers(call, combine) }
}

/// Sprig computes in decimal, so that 0.1 and 0.2 make 0.3. Beyond 38 digits we go on in binary.
fn decimals(
    numbers: Vec<f64>,
    exact: fn(Decimal, Decimal) -> Option<Decimal>,
    binary: fn(f64, f64) -> f64,
    meter: &Meter,
) -> Result<Value> {
    meter.charge_steps(10 * numbers.len())?;
    let terms: Option<Vec<Decimal>> = numbers.iter().map(|&number| Decimal::new(number)).collect();
    let mut terms = terms.ok_or_else(|| error("an argument is not a finite number"))?.into_iter();
    let result = terms.next().and_then(|first| terms.try_fold(first, exact)?.to_float());
    Ok(Value::Float(result.or_else(|| numbers.into_iter().reduce(binary)).unwrap_or(0.0)))
}

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: i128,
    exponent: i64,
}

impl Decimal {
    fn new(number: f64) -> Option<Self> {
        let text = format!("{number:e}");
        let (mantissa, exponent) = text.split_once('e')?;
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
        Some(Self {
            digits: mantissa.replace('.', "").parse().ok()?,
            exponent: exponent.parse::<i64>().ok()? - places,
        })
    }

    fn to_float(self) -> Option<f64> {
        format!("{}e{}", self.digits, self.exponent).parse().ok()
    }

    /// The digits of both numbers, written with the same exponent.
    fn aligned(self, other: Self) -> Option<(i128, i128)> {
        let lowest = self.exponent.min(other.exponent);
        let scaled =
            |it: Self| it.digits.checked_mul(10_i128.checked_pow((it.exponent - lowest).try_into().ok()?)?);
        scaled(self).zip(scaled(other))
    }

    fn add(self, other: Self) -> Option<Self> {
        let (left, right) = self.aligned(other)?;
        Some(Self { digits: left.checked_add(right)?, exponent: self.exponent.min(other.exponent) })
    }

    fn sub(self, other: Self) -> Option<Self> {
        self.add(Self { digits: -other.digits, ..other })
    }

    fn mul(self, other: Self) -> Option<Self> {
        Some(Self {
            digits: self.digits.checked_mul(other.digits)?,
            exponent: self.exponent + other.exponent,
        })
    }

    /// To 16 places, with halves rounded away from zero.
    fn div(self, other: Self) -> Option<Self> {
        let (left, right) = Self { exponent: self.exponent + 17, ..self }.aligned(other)?;
        let tenths = left.checked_div(right)?;
        Some(Self { digits: tenths / 10 + tenths % 10 / 5, exponent: -16 })
    }
}

fn round(call: &Call) -> Result<Value> {
    let threshold = call.arguments_from(2, Call::float)?.first().copied().unwrap_or(0.5);
    let scale = 10_f64.powf(call.int(1)? as f64);
    let scaled = scale * float(call, 0)?;
    Ok(Value::Float(if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() } / scale))
}

/// From `start` towards `stop`, which is left out.
fn steps(start: i64, stop: i64, step: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(start), move |number| number.checked_add(step))
        .take_while(move |&number| (step > 0 && number < stop) || (step < 0 && number > stop))
}

fn until(call: &Call, start: i64, stop: i64, step: i64) -> Result<Value> {
    call.meter.new_typed_list("[]int", steps(start, stop, step).map(|number| Ok(Value::int(number))))
}

fn seq(call: &Call) -> Result<Value> {
    let (first, step, last) = match call.arguments_from(0, Call::int)?[..] {
        [last] => (1, None, last),
        [first, last] => (first, None, last),
        [first, step, last] => (first, Some(step), last),
        _ => return call.meter.new_text(""),
    };
    let direction = if last < first { -1 } else { 1 };
    let numbers = steps(first, last.saturating_add(direction), step.unwrap_or(direction));
    call.meter.new_text(Buffer::join(
        numbers.map(|number| call.meter.charge_steps(2).map(|()| number.to_string())),
        " ",
    )?)
}

fn duration(seconds: i64) -> String {
    let (sign, size) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (size / 3600, size / 60 % 60, size % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
