//! Writes a value as JSON, with the same bytes as Go's encoding/json.

use serde_json::Value as Json;

use super::Call;
use crate::render::Error;
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::Value;
use crate::render::go::{Result, fail, format, time};

const NOT_FINITE: &str = "JSON has no NaN or infinity";

/// Turns the error about a NaN or an infinity into empty text, as the functions without `must` do in Go.
pub fn empty_if_not_finite(call: &Call, encoded: Result<Value>) -> Result<Value> {
    match encoded {
        Err(Error::Failed { cause, .. }) if cause == NOT_FINITE => call.meter.new_text(""),
        other => other,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Compact,
    Pretty,
    /// Compact, and leaves `<`, `>` and `&` as they are.
    Raw,
}

pub fn encode(call: &Call, style: Style) -> Result<Value> {
    let mut writer = Writer { out: Buffer::default(), style, meter: call.meter };
    writer.write_value(call.argument(0), 0)?;
    call.meter.new_text(writer.out)
}

struct Writer<'a> {
    out: Buffer,
    style: Style,
    meter: &'a Meter,
}

impl Writer<'_> {
    fn write_value(&mut self, value: &Value, depth: usize) -> Result<()> {
        let _level = self.meter.descend()?;
        match value.dereference() {
            Value::List(list) if !list.is_nil => {
                self.write_entries("[", list.items.iter().map(|item| (None, item)), "]", depth)
            }
            Value::Dict(dict) if !dict.is_nil() => self.write_entries(
                "{",
                dict.read_all().iter().map(|(key, item)| (Some(&**key), item)),
                "}",
                depth,
            ),
            Value::Struct(fields) => {
                let entries = fields.json_entries().into_iter();
                self.write_entries("{", entries.map(|(key, item)| (Some(key.as_bytes()), item)), "}", depth)
            }
            Value::Text(text) => self.write_string(text),
            Value::Float(number) if number.is_finite() => {
                self.meter.charge_steps(4)?;
                self.out.push(format_float(*number))
            }
            other => match scalar_to_json(other)? {
                Json::String(text) => self.write_string(text.as_bytes()),
                json => self.out.push(json.to_string()),
            },
        }
    }

    fn write_entries<'v>(
        &mut self,
        open: &str,
        entries: impl Iterator<Item = (Option<&'v [u8]>, &'v Value)>,
        close: &str,
        depth: usize,
    ) -> Result<()> {
        self.out.push(open)?;
        let mut is_empty = true;
        for (key, item) in entries {
            if !is_empty {
                self.out.push(",")?;
            }
            is_empty = false;
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.write_string(key)?;
                self.out.push(if self.style == Style::Pretty { ": " } else { ":" })?;
            }
            self.write_value(item, depth + 1)?;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        self.out.push(close)
    }

    fn new_line(&mut self, depth: usize) -> Result<()> {
        if self.style == Style::Pretty {
            self.out.push("\n")?;
            self.out.repeat("  ", depth)
        } else {
            Ok(())
        }
    }

    fn write_string(&mut self, text: &[u8]) -> Result<()> {
        self.meter.charge_steps(text.len() / 3)?;
        self.out.push("\"")?;
        for chunk in text.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    '"' | '\\' => self.out.push([b'\\', c as u8]),
                    '\x08' => self.out.push("\\b"),
                    '\t' => self.out.push("\\t"),
                    '\n' => self.out.push("\\n"),
                    '\x0c' => self.out.push("\\f"),
                    '\r' => self.out.push("\\r"),
                    '<' | '>' | '&' if self.style == Style::Raw => self.out.push_char(c),
                    '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                        self.meter.charge_steps(1)?;
                        self.out.push(format!("\\u{:04x}", u32::from(c)))
                    }
                    _ => self.out.push_char(c),
                }?;
            }
            self.out.repeat("\\ufffd", chunk.invalid().len())?;
        }
        self.out.push("\"")
    }
}

fn format_float(number: f64) -> String {
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        return number.to_string();
    }
    format::general_float(number, None).replace("e-0", "e-")
}

/// Converts a value that contains no other values. A nil of any type becomes null.
pub fn scalar_to_json(value: &Value) -> Result<Json> {
    Ok(match value {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number, _) => (*number).into(),
        Value::Float(number) if !number.is_finite() => return fail(NOT_FINITE),
        Value::Float(number) => (*number).into(),
        Value::Time(at, _) if *at != time::ZERO => at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into(),
        Value::Version(version) => version.to_string().into(),
        _ => value.as_bytes().map_or(Json::Null, |text| String::from_utf8_lossy(text).into()),
    })
}
