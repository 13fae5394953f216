//! The methods that a Go template can call on a timestamp, such as `.CreationTimestamp.Format`.
//!
//! All times are in UTC, which was the time zone of the old operator's image.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, Timestamp};

use super::buffer::Buffer;
use super::functions::Call;
use super::value::{IntType, TimeType, Value};
use super::{Result, error, fail};

/// Go's zero time, the start of the year 1.
pub const ZERO: Timestamp = Timestamp::constant(-62_135_596_800, 0);

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// January is month 1. A number that is no month has an empty name.
pub fn month_name(month: i64) -> &'static str {
    match month {
        1..=12 => MONTHS[month as usize - 1],
        _ => "",
    }
}

/// Sunday is day 0. A number that is no weekday has an empty name.
pub fn day_name(day: i64) -> &'static str {
    WEEKDAYS.get(day as usize).copied().unwrap_or_default()
}

/// The result of Go's `String` method.
pub fn to_string(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S%.f +0000 UTC").to_string()
}

/// Kubernetes' `metav1.Time` redeclares these methods with pointer receivers. A template therefore cannot
/// call them on a timestamp that is not a pointer.
pub fn is_hidden_method(receiver: &Value, name: &str) -> bool {
    matches!((receiver, name), (Value::Time(_, TimeType::Kubernetes), "IsZero" | "Before" | "Equal"))
}

pub fn call_method(at: Timestamp, name: &str, call: &Call) -> Result<Value> {
    let civil = Offset::UTC.to_datetime(at);
    let time_or_error = |to: Option<Timestamp>| {
        to.map(|at| Value::Time(at, TimeType::Go)).ok_or_else(|| error("the time is out of range"))
    };
    Ok(match (name, call.values) {
        ("Time" | "UTC" | "Local", []) => Value::Time(at, TimeType::Go),
        ("String", []) => call.meter.new_text(to_string(at))?,
        ("Format", [_]) => {
            call.meter.charge_steps(4 * call.text(0)?.len())?;
            call.meter.new_text(format(civil, call.text(0)?)?)?
        }
        ("IsZero", []) => Value::Bool(at == ZERO),
        ("Unix", []) => Value::int64(at.as_second()),
        ("UnixMilli", []) => Value::int64(at.as_millisecond()),
        ("UnixMicro", []) => Value::int64(at.as_microsecond()),
        ("UnixNano", []) => Value::int64(at.as_nanosecond() as i64),
        ("Year", []) => Value::int(civil.year()),
        ("Month", []) => Value::Int(civil.month().into(), IntType::Month),
        ("Day", []) => Value::int(civil.day()),
        ("YearDay", []) => Value::int(civil.day_of_year()),
        ("Weekday", []) => Value::Int(civil.weekday().to_sunday_zero_offset().into(), IntType::Weekday),
        ("Hour", []) => Value::int(civil.hour()),
        ("Minute", []) => Value::int(civil.minute()),
        ("Second", []) => Value::int(civil.second()),
        ("Nanosecond", []) => Value::int(civil.subsec_nanosecond()),
        ("Before", [Value::Time(other, _)]) => Value::Bool(at < *other),
        ("After", [Value::Time(other, _)]) => Value::Bool(at > *other),
        ("Equal", [Value::Time(other, _)]) => Value::Bool(at == *other),
        ("Add", [_]) => time_or_error(at.checked_add(SignedDuration::from_nanos(call.int(0)?)).ok())?,
        ("AddDate", [_, _, _]) => {
            time_or_error(add_date(civil, call.int(0)?, call.int(1)?, call.int(2)?).ok())?
        }
        _ => return fail(format!("a time has no method .{name} that takes these arguments")),
    })
}

/// Go's `AddDate`. A day that the new month lacks runs over, so a month after 31 January is in March.
fn add_date(
    from: DateTime,
    years: i64,
    months: i64,
    days: i64,
) -> std::result::Result<Timestamp, jiff::Error> {
    let months = Span::new().try_months(years.saturating_mul(12).saturating_add(months))?;
    let days = Span::new().try_days(days.saturating_add(i64::from(from.day()) - 1))?;
    Offset::UTC.to_timestamp(from.first_of_month().checked_add(months)?.checked_add(days)?)
}

/// The elements of a Go time layout, each with its `strftime` equivalent. The first match wins, so an element
/// comes before any shorter element that it starts with.
#[rustfmt::skip]
const LAYOUT_ELEMENTS: &[(&str, &str)] = &[
    ("January", "%B"), ("Jan", "%b"), ("Monday", "%A"), ("Mon", "%a"), ("MST", "UTC"),
    ("2006", "%Y"), ("_2006", "_%Y"), ("002", "%j"), ("__2", "%_j"), ("_2", "%e"), ("15", "%H"),
    ("01", "%m"), ("02", "%d"), ("03", "%I"), ("04", "%M"), ("05", "%S"), ("06", "%y"),
    ("1", "%-m"), ("2", "%-d"), ("3", "%-I"), ("4", "%-M"), ("5", "%-S"), ("PM", "%p"), ("pm", "%P"),
    ("-070000", "+000000"), ("-07:00:00", "+00:00:00"), ("-0700", "+0000"),
    ("-07:00", "+00:00"), ("-07", "+00"),
    ("Z070000", "Z"), ("Z07:00:00", "Z"), ("Z0700", "Z"), ("Z07:00", "Z"), ("Z07", "Z"),
];

/// Go's `Format`, whose `layout` shows how to write the reference time `Mon Jan 2 15:04:05 MST 2006`.
fn format(time: DateTime, mut layout: &[u8]) -> Result<Buffer> {
    let mut out = Buffer::default();
    while let [first, after_first @ ..] = layout {
        match format_element(time, layout).or_else(|| format_fraction(time, layout)) {
            Some((length, text)) => {
                out.push(text)?;
                layout = layout.get(length..).unwrap_or_default();
            }
            None => {
                out.push([*first])?;
                layout = after_first;
            }
        }
    }
    Ok(out)
}

/// If `layout` starts with an element, returns the element's length and its text for `time`.
fn format_element(time: DateTime, layout: &[u8]) -> Option<(usize, String)> {
    let (element, strftime) =
        LAYOUT_ELEMENTS.iter().find(|(element, _)| layout.starts_with(element.as_bytes()))?;
    // Go leaves words such as `Month` and `Janet` alone.
    if matches!(*element, "Jan" | "Mon") && layout.get(3).is_some_and(u8::is_ascii_lowercase) {
        return None;
    }
    Some((element.len(), jiff::fmt::strtime::format(strftime, time).ok()?))
}

/// Formats a fraction of a second, if `layout` starts with such an element. `.000` gives three digits,
/// and `.999` drops their trailing zeros.
fn format_fraction(time: DateTime, layout: &[u8]) -> Option<(usize, String)> {
    let [point @ (b'.' | b','), digit @ (b'0' | b'9'), ..] = *layout else { return None };
    let length = 1 + layout.iter().skip(1).take_while(|&&byte| byte == digit).count();
    if layout.get(length).is_some_and(u8::is_ascii_digit) {
        return None;
    }
    let mut text = format!("{}{:09}", char::from(point), time.subsec_nanosecond());
    text.truncate(length);
    if digit == b'9' {
        text = text.trim_end_matches('0').trim_end_matches(['.', ',']).into();
    }
    Some((length, text))
}
