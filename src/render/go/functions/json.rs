//! JSON in and out, as Go's encoding/json has it.

use serde_json::Value as Json;

use super::{Call, Family};
use crate::render::Error;
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{ANY_LIST, DictType, Value};
use crate::render::go::{Result, error, fail, format, time};

pub const FAMILY: Family = &[
    ("toJson", 1..=1, |call| or_empty(call, encode(call, Style::Compact))),
    ("mustToJson", 1..=1, |call| encode(call, Style::Compact)),
    ("toPrettyJson", 1..=1, |call| or_empty(call, encode(call, Style::Pretty))),
    ("mustToPrettyJson", 1..=1, |call| encode(call, Style::Pretty)),
    ("toRawJson mustToRawJson", 1..=1, |call| encode(call, Style::Raw)),
    ("fromJson", 1..=1, |call| as_dict(parse(call)?, "", call.meter)),
    ("fromJsonArray", 1..=1, |call| as_list(parse(call)?, "", call.meter)),
    ("mustFromJson", 1..=1, |call| {
        call.meter.import_json(&parse(call)?.map_err(|_| error("the text is not valid JSON"))?, as_float)
    }),
];

const NOT_FINITE: &str = "JSON has no NaN or infinity";

/// The encoders without `must` print nothing for a value that JSON cannot hold.
pub fn or_empty(call: &Call, encoded: Result<Value>) -> Result<Value> {
    match encoded {
        Err(Error::Failed { cause, .. }) if cause == NOT_FINITE => call.meter.new_text(""),
        other => other,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Compact,
    Pretty,
    /// Compact, and leaves `<`, `>` and `&` as they are.
    Raw,
}

fn encode(call: &Call, style: Style) -> Result<Value> {
    let mut writer = Writer { out: Buffer::default(), style, meter: call.meter };
    writer.value(call.argument(0), 0)?;
    call.meter.new_text(writer.out)
}

struct Writer<'a> {
    out: Buffer,
    style: Style,
    meter: &'a Meter,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        let _level = self.meter.descend()?;
        match value.dereference() {
            Value::List(list) if !list.is_nil => {
                self.entries("[", list.items.iter().map(|item| (None, item)), "]", depth)
            }
            Value::Dict(dict) if !dict.is_nil() => self.entries(
                "{",
                dict.entries.borrow().iter().map(|(key, item)| (Some(&**key), item)),
                "}",
                depth,
            ),
            Value::Struct(fields) => {
                let entries = fields.json_entries().into_iter();
                self.entries("{", entries.map(|(key, item)| (Some(key.as_bytes()), item)), "}", depth)
            }
            Value::Text(text) => self.string(text),
            Value::Float(number) if number.is_finite() => {
                self.meter.charge_steps(4).and(self.out.push(float(*number)))
            }
            other => match scalar(other)? {
                Json::String(text) => self.string(text.as_bytes()),
                json => self.out.push(json.to_string()),
            },
        }
    }

    fn entries<'v>(
        &mut self,
        open: &str,
        entries: impl Iterator<Item = (Option<&'v [u8]>, &'v Value)>,
        close: &str,
        depth: usize,
    ) -> Result<()> {
        self.out.push(open)?;
        let mut empty = true;
        for (key, item) in entries {
            self.out.push(if std::mem::take(&mut empty) { "" } else { "," })?;
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.string(key)?;
                self.out.push(if self.style == Style::Pretty { ": " } else { ":" })?;
            }
            self.value(item, depth + 1)?;
        }
        if !empty {
            self.new_line(depth)?;
        }
        self.out.push(close)
    }

    fn new_line(&mut self, depth: usize) -> Result<()> {
        if self.style == Style::Pretty {
            self.out.push("\n").and(self.out.repeat("  ", depth))
        } else {
            Ok(())
        }
    }

    fn string(&mut self, text: &[u8]) -> Result<()> {
        self.meter.charge_steps(text.len() / 3)?;
        self.out.push("\"")?;
        for chunk in text.utf8_chunks() {
            for c in chunk.valid().chars() {
                match c {
                    '"' | '\\' => self.out.push([b'\\', c as u8]),
                    '\x08'..='\n' | '\x0c' | '\r' => self.out.push([b'\\', b"btnvfr"[c as usize - 8]]),
                    '<' | '>' | '&' if self.style == Style::Raw => self.out.push_char(c),
                    '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                        self.meter.charge_steps(1).and(self.out.push(format!("\\u{:04x}", u32::from(c))))
                    }
                    _ => self.out.push_char(c),
                }?;
            }
            self.out.repeat("\\ufffd", chunk.invalid().len())?;
        }
        self.out.push("\"")
    }
}

fn float(number: f64) -> String {
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        return number.to_string();
    }
    format::general_float(number, None).replace("e-0", "e-")
}

/// A value that has no others in it.
fn scalar(value: &Value) -> Result<Json> {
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

/// What a tree of `serde_json` takes for one object, and for one value in an object or array.
const OBJECT_SIZE: usize = 640;
const ITEM_SIZE: usize = 96;

/// `value` as a tree. Shared parts are copied, so `size` adds up the memory that this takes.
pub fn export(value: &Value, size: &mut usize, meter: &Meter) -> Result<Json> {
    let _level = meter.descend()?;
    let value = value.dereference();
    let mut pay = |bytes| meter.reserve_untracked(size, bytes);
    pay(ITEM_SIZE + value.as_bytes().map_or(0, <[u8]>::len))?;
    let entries = match value {
        Value::List(list) if !list.is_nil => {
            return list.items.iter().map(|item| export(item, size, meter)).collect();
        }
        Value::Dict(dict) if !dict.is_nil() => dict.snapshot(meter)?,
        Value::Struct(fields) => fields
            .json_entries()
            .into_iter()
            .map(|(key, item)| (key.as_bytes().into(), item.clone()))
            .collect(),
        _ => return scalar(value),
    };
    pay(OBJECT_SIZE + entries.iter().map(|(key, _)| ITEM_SIZE + key.len()).sum::<usize>())?;
    let entry = |(key, item): (std::sync::Arc<[u8]>, Value)| {
        Ok((String::from_utf8_lossy(&key).into(), export(&item, size, meter)?))
    };
    entries.into_iter().map(entry).collect::<Result<_>>().map(Json::Object)
}

/// A document, or the message that Go puts in its place.
pub type Parsed = std::result::Result<Json, String>;

/// Pays for the tree that parsing `text` may make, given the bytes that may start an object or an item.
pub fn reserve_tree(text: &[u8], objects: &[u8], items: &[u8], meter: &Meter) -> Result<()> {
    let count = |marks: &[u8]| text.iter().filter(|byte| marks.contains(byte)).count();
    meter.reserve_memory(text.len() + count(objects) * OBJECT_SIZE + count(items) * ITEM_SIZE)
}

fn parse(call: &Call) -> Result<Parsed> {
    let text = call.utf8_text(0)?;
    reserve_tree(text.as_bytes(), b"{", b",[", call.meter)?;
    Ok(serde_json::from_str(&text).map_err(|fault| go_message(&fault, &text)))
}

/// Go's words for the common mistakes.
fn go_message(fault: &serde_json::Error, text: &str) -> String {
    // The column is 0 when the fault is the line break before it.
    let line = text.split('\n').nth(fault.line().saturating_sub(1)).unwrap_or_default().as_bytes();
    let (before, after) = line.split_at(fault.column().saturating_sub(1).min(line.len()));
    let byte = after.first().copied().filter(|_| fault.column() > 0).unwrap_or(b'\n');
    let unfinished = ["true", "false", "null"].into_iter().find_map(|word| {
        let (_, next) = word
            .char_indices()
            .skip(1)
            .filter(|(at, _)| before.ends_with(word.split_at(*at).0.as_bytes()))
            .last()?;
        Some(format!("in literal {word} (expecting {next:?})"))
    });
    let message = fault.to_string();
    let place = match message.split(" at line").next().unwrap_or_default() {
        _ if fault.is_eof() => return "unexpected end of JSON input".into(),
        "expected value" => "looking for beginning of value",
        "trailing comma" if byte == b']' => "looking for beginning of value",
        "trailing comma" | "key must be a string" => "looking for beginning of object key string",
        "trailing characters" => "after top-level value",
        "expected `:`" => "after object key",
        "expected `,` or `}`" => "after object key:value pair",
        "expected `,` or `]`" => "after array element",
        "expected ident" => &unfinished.unwrap_or_default(),
        other if other.starts_with("control character") => "in string literal",
        _ => return message,
    };
    let shown = if byte == b'"' { "'\"'".into() } else { format!("{:?}", char::from(byte)) };
    format!("invalid character {shown} {place}")
}

fn as_float(number: i64) -> Value {
    Value::Float(number as f64)
}

fn wrong_document(json: &Json, context: &str, go_type: &str) -> String {
    let found = match json {
        Json::Null | Json::Object(_) => "object",
        Json::Bool(_) => "bool",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
    };
    format!("{context}json: cannot unmarshal {found} into Go value of type {go_type}")
}

/// The dict, or one whose key `Error` says what is wrong.
pub fn as_dict(parsed: Parsed, context: &str, meter: &Meter) -> Result<Value> {
    let message = match parsed {
        Ok(Json::Null) => return meter.new_nil_dict(DictType::Any).map(Value::Dict),
        Ok(json @ Json::Object(_)) => return meter.import_json(&json, as_float),
        Ok(json) => wrong_document(&json, context, "map[string]interface {}"),
        Err(message) => message,
    };
    meter.new_dict(DictType::Any, [Ok((meter.new_bytes("Error")?, meter.new_text(message)?))])
}

/// The list, or one whose only item says what is wrong.
pub fn as_list(parsed: Parsed, context: &str, meter: &Meter) -> Result<Value> {
    let message = match parsed {
        Ok(Json::Null) => return meter.new_nil_list(ANY_LIST),
        Ok(json @ Json::Array(_)) => return meter.import_json(&json, as_float),
        Ok(json) => wrong_document(&json, context, ANY_LIST),
        Err(message) => message,
    };
    meter.new_list([meter.new_text(message)?])
}
