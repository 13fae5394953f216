//! Formats one value with one verb, such as `%v` or `%-5.2f`, as Go's `fmt` package does.

use bstr::ByteSlice;

use super::buffer::Buffer;
use super::meter::Meter;
use super::subject::Struct;
use super::value::{Bytes, Dict, IntType, Value};
use super::{Result, time};

/// A verb with its flags, such as `%-5.2f`. The flags are named after their characters: `sharp` is `#`.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub verb: char,
    pub plus: bool,
    /// The `+` of `%+v`, which prints the names of a struct's fields instead of a sign.
    pub field_names: bool,
    pub minus: bool,
    pub sharp: bool,
    pub space: bool,
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

/// Formats `value` with `%v`.
pub fn to_text(value: &Value, meter: &Meter) -> Result<Bytes> {
    if let Value::Text(text) = value {
        meter.charge_bytes(text.len())?;
        return Ok(text.clone());
    }
    let mut out = Buffer::default();
    Format::new('v').write(value, &mut out, meter)?;
    meter.new_bytes(out)
}

/// The text that an action such as `{{ .Name }}` prints for `value`.
pub fn action_output(value: &Value, meter: &Meter) -> Result<Bytes> {
    if value.is_absent() { meter.new_bytes("<no value>") } else { to_text(value, meter) }
}

/// The result of the value's `String` method, if it has one.
fn string_method(value: &Value) -> Option<String> {
    match value {
        Value::Time(at, _) => Some(time::to_string(*at)),
        Value::Version(version) => Some(version.to_string()),
        Value::Int(month, IntType::Month) => Some(time::month_name(*month).into()),
        Value::Int(day, IntType::Weekday) => Some(time::day_name(*day).into()),
        _ => None,
    }
}

impl Format {
    pub fn new(verb: char) -> Self {
        Self { verb, ..Self::default() }
    }

    /// Whether this is `%#v`, which prints a value as Go source code.
    fn is_go_syntax(self) -> bool {
        self.sharp && self.verb == 'v'
    }

    fn accepts_strings(self) -> bool {
        matches!(self.verb, 'v' | 's' | 'q' | 'x' | 'X')
    }

    pub fn write(self, value: &Value, out: &mut Buffer, meter: &Meter) -> Result<()> {
        let _level = meter.descend()?;
        let value = value.dereference();
        if self.accepts_strings()
            && let Some(text) = string_method(value)
        {
            return self.write_text(text.as_bytes(), out);
        }
        match (value, self.verb) {
            (_, 'T') => self.pad(value.go_type(), out),
            (Value::Missing | Value::Nil | Value::Pointer(None), 'v') => self.pad("<nil>", out),
            (Value::Bool(truth), 'v' | 't') => self.pad(truth.to_string(), out),
            (Value::Int(number, _), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X') => {
                meter.charge_steps(1)?;
                self.write_integer(*number, out)
            }
            (Value::Int(number, _), 'c' | 'q' | 'U') => self.write_character(*number, out),
            (Value::Float(number), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => {
                meter.charge_steps(4 + self.precision.unwrap_or(0).min(1000))?;
                self.write_float(*number, out)
            }
            (Value::Text(_) | Value::Named(_), 'v' | 's' | 'q' | 'x' | 'X') => {
                let text = value.as_bytes().unwrap_or_default();
                // Quoting and hexadecimal work byte by byte, which is slower than copying.
                let cost_per_byte = if matches!(self.verb, 'v' | 's') { 1 } else { 8 };
                meter.charge_bytes(text.len() * cost_per_byte)?;
                self.write_text(text, out)
            }
            (Value::List(_) | Value::Dict(_) | Value::Struct(_), _) => {
                self.write_collection(value, out, meter)
            }
            _ => self.write_bad_verb(value, out, meter),
        }
    }

    /// Writes Go's complaint about a verb that does not suit the value, such as `%!d(string=a)`.
    fn write_bad_verb(self, value: &Value, out: &mut Buffer, meter: &Meter) -> Result<()> {
        out.push(format!("%!{}({}", self.verb, value.go_type()))?;
        if !value.is_absent() {
            out.push("=")?;
            Self { verb: 'v', sharp: false, ..self }.write(value, out, meter)?;
        }
        out.push(")")
    }

    fn write_collection(self, value: &Value, out: &mut Buffer, meter: &Meter) -> Result<()> {
        if self.is_go_syntax() {
            if value.is_nil() {
                return out.push(format!("{}(nil)", value.go_type()));
            }
            out.push(value.go_type())?;
        }
        let (open, close) = match value {
            _ if self.is_go_syntax() => ("{", "}"),
            Value::List(_) => ("[", "]"),
            Value::Dict(_) => ("map[", "]"),
            _ => ("{", "}"),
        };
        out.push(open)?;
        match value {
            Value::List(list) => self.write_items(&list.items, out, meter)?,
            Value::Dict(dict) => self.write_entries(dict, out, meter)?,
            Value::Struct(fields) => self.write_fields(fields, out, meter)?,
            _ => {}
        }
        out.push(close)
    }

    fn write_items(self, items: &[Value], out: &mut Buffer, meter: &Meter) -> Result<()> {
        for (position, item) in items.iter().enumerate() {
            self.write_separator(position, out)?;
            self.write_element(item, out, meter)?;
        }
        Ok(())
    }

    fn write_entries(self, dict: &Dict, out: &mut Buffer, meter: &Meter) -> Result<()> {
        for (position, (key, item)) in dict.read_all().iter().enumerate() {
            self.write_separator(position, out)?;
            if self.accepts_strings() {
                self.write_text(key, out)?;
            } else {
                self.write_bad_verb(&meter.new_text(key)?, out, meter)?;
            }
            out.push(":")?;
            self.write_element(item, out, meter)?;
        }
        Ok(())
    }

    fn write_fields(self, fields: &Struct, out: &mut Buffer, meter: &Meter) -> Result<()> {
        for (position, (name, item)) in fields.fields().enumerate() {
            self.write_separator(position, out)?;
            if self.is_go_syntax() || self.field_names {
                out.push(name)?;
                out.push(":")?;
            }
            self.write_element(item, out, meter)?;
        }
        Ok(())
    }

    fn write_separator(self, position: usize, out: &mut Buffer) -> Result<()> {
        if position == 0 {
            return Ok(());
        }
        out.push(if self.is_go_syntax() { ", " } else { " " })
    }

    /// Writes a value that is inside a collection, where Go prints a nil in the same way for every verb.
    fn write_element(self, item: &Value, out: &mut Buffer, meter: &Meter) -> Result<()> {
        if !item.is_absent() {
            return self.write(item, out, meter);
        }
        meter.charge_steps(1)?;
        out.push(if self.is_go_syntax() { "interface {}(nil)" } else { "<nil>" })
    }

    fn pad(self, text: impl AsRef<[u8]>, out: &mut Buffer) -> Result<()> {
        let padding = self.width - text.as_ref().chars().take(self.width).count();
        if self.minus {
            out.push(text)?;
            out.repeat(" ", padding)
        } else {
            out.repeat(if self.zero { "0" } else { " " }, padding)?;
            out.push(text)
        }
    }

    fn write_text(self, text: &[u8], out: &mut Buffer) -> Result<()> {
        if matches!(self.verb, 'x' | 'X') {
            return self.write_hexadecimal(text, out);
        }
        let text = match self.precision {
            Some(count) => first_characters(text, count),
            None => text,
        };
        if self.verb != 'q' && !self.is_go_syntax() {
            return self.pad(text, out);
        }
        let fits_backquotes = |c: char| c == '\t' || !(c.is_ascii_control() || c == '`' || c == '\u{feff}');
        if self.verb == 'q' && self.sharp && text.is_utf8() && text.chars().all(fits_backquotes) {
            return self.pad([b"`", text, b"`"].concat(), out);
        }
        self.pad(quote(text, '"', self.plus)?, out)
    }

    fn write_hexadecimal(self, text: &[u8], out: &mut Buffer) -> Result<()> {
        let upper = self.verb == 'X';
        let encoding = if upper { &data_encoding::HEXUPPER } else { &data_encoding::HEXLOWER };
        let text = self.precision.and_then(|count| text.get(..count)).unwrap_or(text);
        let mut digits = Buffer::default();
        // The space flag separates the bytes, each of which then gets a prefix of its own.
        let group_length = if self.space { 1 } else { usize::MAX };
        for (position, group) in text.chunks(group_length).enumerate() {
            if position > 0 {
                digits.push(" ")?;
            }
            if self.sharp {
                digits.push(if upper { "0X" } else { "0x" })?;
            }
            digits.push(encoding.encode(group))?;
        }
        self.pad(digits, out)
    }

    fn write_character(self, number: i64, out: &mut Buffer) -> Result<()> {
        let valid = u32::try_from(number).ok().and_then(char::from_u32);
        let text = valid.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        match self.verb {
            'c' => self.pad(text, out),
            'q' => self.pad(quote(text.as_bytes(), '\'', self.plus)?, out),
            _ => {
                let shown = if self.sharp && valid.is_some_and(is_printable) {
                    format!(" '{text}'")
                } else {
                    String::new()
                };
                let digits = zero_padded(&format!("{number:X}"), self.precision.unwrap_or(0).max(4));
                Self { zero: false, ..self }.pad(format!("U+{digits}{shown}"), out)
            }
        }
    }

    fn sign(self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.plus => "+",
            false if self.space => " ",
            false => "",
        }
    }

    /// The width to which the `0` flag pads the digits that follow `sign`.
    fn zero_padded_width(self, sign: &str) -> usize {
        if self.zero && !self.minus { self.width.saturating_sub(sign.len()) } else { 0 }
    }

    fn write_integer(self, number: i64, out: &mut Buffer) -> Result<()> {
        let space_padded = Self { zero: false, ..self };
        if number == 0 && self.precision == Some(0) {
            return space_padded.pad("", out);
        }
        let sign = self.sign(number < 0);
        let magnitude = number.unsigned_abs();
        let (prefix, digits) = match self.verb {
            'b' => ("0b", format!("{magnitude:b}")),
            'o' | 'O' => ("0", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", magnitude.to_string()),
        };
        let digits = zero_padded(&digits, self.precision.unwrap_or(self.zero_padded_width(sign)));
        let prefix = if self.sharp && !digits.starts_with(prefix) { prefix } else { "" };
        let verb_prefix = if self.verb == 'O' { "0o" } else { "" };
        space_padded.pad([sign, verb_prefix, prefix, &digits].concat(), out)
    }

    fn write_float(self, number: f64, out: &mut Buffer) -> Result<()> {
        let space_padded = Self { zero: false, ..self };
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if number.is_nan() {
            return space_padded.pad([sign, "NaN"].concat(), out);
        }
        if number.is_infinite() {
            return space_padded.pad([if sign.is_empty() { "+" } else { sign }, "Inf"].concat(), out);
        }
        // Rust's formatter takes a 16-bit precision.
        let precision = self.precision.map(|precision| precision.min(60_000));
        let digits = match self.verb {
            'f' | 'F' => format!("{:.*}", precision.unwrap_or(6), number.abs()),
            'e' | 'E' => with_exponent(&format!("{:.*e}", precision.unwrap_or(6), number.abs())),
            _ => general_float(number.abs(), precision),
        };
        let digits = if self.verb.is_ascii_uppercase() { digits.to_ascii_uppercase() } else { digits };
        space_padded.pad([sign, &zero_padded(&digits, self.zero_padded_width(sign))].concat(), out)
    }
}

fn zero_padded(digits: &str, width: usize) -> String {
    "0".repeat(width.saturating_sub(digits.len())) + digits
}

fn first_characters(text: &[u8], count: usize) -> &[u8] {
    match text.char_indices().nth(count) {
        Some((end, ..)) => &text[..end],
        None => text,
    }
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    (mantissa, exponent.parse().unwrap_or(0))
}

/// Respells Rust's `1e6` as Go's `1e+06`.
fn with_exponent(scientific: &str) -> String {
    let (mantissa, exponent) = split_exponent(scientific);
    format!("{mantissa}e{exponent:+03}")
}

/// Formats `number` with `%g`: to `precision` significant digits, or else with the fewest digits that
/// identify it. A very large or very small number gets an exponent.
pub fn general_float(number: f64, precision: Option<usize>) -> String {
    let precision = precision.map(|digits| digits.max(1));
    let scientific = match precision {
        Some(digits) => format!("{number:.*e}", digits - 1),
        None => format!("{number:e}"),
    };
    let (mut mantissa, exponent) = split_exponent(&scientific);
    if mantissa.contains('.') {
        mantissa = mantissa.trim_end_matches('0').trim_end_matches('.');
    }
    if exponent < -4 || exponent >= precision.unwrap_or(6) as i32 {
        return format!("{mantissa}e{exponent:+03}");
    }
    if precision.is_none() {
        return number.to_string();
    }
    let significant_digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    let decimal_places = (significant_digits - 1 - exponent).max(0) as usize;
    format!("{number:.decimal_places$}")
}

/// Go's `strconv.Quote`.
pub fn quote(text: &[u8], quote: char, ascii_only: bool) -> Result<Buffer> {
    let mut out = Buffer::default();
    out.push_char(quote)?;
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                _ if c == quote || c == '\\' => out.push([b'\\', c as u8]),
                _ if (c.is_ascii() || !ascii_only) && is_printable(c) => out.push_char(c),
                '\x07' => out.push("\\a"),
                '\x08' => out.push("\\b"),
                '\t' => out.push("\\t"),
                '\n' => out.push("\\n"),
                '\x0b' => out.push("\\v"),
                '\x0c' => out.push("\\f"),
                '\r' => out.push("\\r"),
                '\0'..='\x7f' => out.push(format!("\\x{:02x}", u32::from(c))),
                '\0'..='\u{ffff}' => out.push(format!("\\u{:04x}", u32::from(c))),
                _ => out.push(format!("\\U{:08x}", u32::from(c))),
            }?;
        }
        chunk.invalid().iter().try_for_each(|byte| out.push(format!("\\x{byte:02x}")))?;
    }
    out.push_char(quote)?;
    Ok(out)
}

fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Rust's `escape_debug` leaves the same characters alone as Go does. It escapes a combining mark at the
    // start of a string, though, so `c` is tested after a letter.
    String::from_iter(['a', c]).escape_debug().count() == 2
}
