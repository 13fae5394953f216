//! The JSON functions, and the conversions between values and JSON trees that the YAML functions share.

use serde_json::Value as Json;

use super::json_writer::{Style, empty_if_not_finite, encode, scalar_to_json};
use super::{Call, FunctionTable};
use crate::render::go::meter::Meter;
use crate::render::go::value::{ANY_LIST, DictType, Value};
use crate::render::go::{Result, error};

pub const FUNCTIONS: FunctionTable = &[
    ("toJson", 1..=1, |call| empty_if_not_finite(call, encode(call, Style::Compact))),
    ("mustToJson", 1..=1, |call| encode(call, Style::Compact)),
    ("toPrettyJson", 1..=1, |call| empty_if_not_finite(call, encode(call, Style::Pretty))),
    ("mustToPrettyJson", 1..=1, |call| encode(call, Style::Pretty)),
    ("toRawJson mustToRawJson", 1..=1, |call| encode(call, Style::Raw)),
    ("fromJson", 1..=1, |call| to_dict_or_error(parse(call)?, "", call.meter)),
    ("fromJsonArray", 1..=1, |call| to_list_or_error(parse(call)?, "", call.meter)),
    ("mustFromJson", 1..=1, |call| {
        let json = parse(call)?.map_err(|_| error("the text is not valid JSON"))?;
        call.meter.import_json(&json, as_float)
    }),
];

// These are the bytes that a `serde_json` tree takes for an object, and for each value in an object or array.
const OBJECT_SIZE: usize = 640;
const ITEM_SIZE: usize = 96;

/// Converts `value` to a JSON tree. A part that is shared is copied each time it occurs, so the tree may be
/// far larger than the value. `size` adds up the tree's memory.
pub fn to_json_tree(value: &Value, size: &mut usize, meter: &Meter) -> Result<Json> {
    let _level = meter.descend()?;
    let value = value.dereference();
    meter.reserve_untracked(size, ITEM_SIZE + value.as_bytes().map_or(0, <[u8]>::len))?;
    let entries = match value {
        Value::List(list) if !list.is_nil => {
            return list.items.iter().map(|item| to_json_tree(item, size, meter)).collect();
        }
        Value::Dict(dict) if !dict.is_nil() => dict.snapshot(meter)?,
        Value::Struct(fields) => fields
            .json_entries()
            .into_iter()
            .map(|(key, item)| (key.as_bytes().into(), item.clone()))
            .collect(),
        _ => return scalar_to_json(value),
    };
    let keys_size: usize = entries.iter().map(|(key, _)| ITEM_SIZE + key.len()).sum();
    meter.reserve_untracked(size, OBJECT_SIZE + keys_size)?;
    let mut object = serde_json::Map::new();
    for (key, item) in entries {
        object.insert(String::from_utf8_lossy(&key).into(), to_json_tree(&item, size, meter)?);
    }
    Ok(Json::Object(object))
}

/// A parsed document, or else Go's message about why the text is malformed.
pub type Parsed = std::result::Result<Json, String>;

/// Reserves memory for the largest tree that parsing `text` could make. The estimate counts the bytes that
/// may start an object or an item.
pub fn reserve_tree(text: &[u8], object_starts: &[u8], item_starts: &[u8], meter: &Meter) -> Result<()> {
    let count = |starts: &[u8]| text.iter().filter(|byte| starts.contains(byte)).count();
    meter.reserve_memory(text.len() + count(object_starts) * OBJECT_SIZE + count(item_starts) * ITEM_SIZE)
}

fn parse(call: &Call) -> Result<Parsed> {
    let text = call.utf8_text(0)?;
    reserve_tree(text.as_bytes(), b"{", b",[", call.meter)?;
    Ok(serde_json::from_str(&text).map_err(|error| go_error_message(&error, &text)))
}

/// Rewords the common syntax errors as Go words them, because `fromJson` hands the message to the template.
fn go_error_message(error: &serde_json::Error, text: &str) -> String {
    if error.is_eof() {
        return "unexpected end of JSON input".into();
    }
    let (before, byte) = locate_error(error, text);
    let message = error.to_string();
    let place = match message.split(" at line").next().unwrap_or_default() {
        "expected value" => "looking for beginning of value",
        "trailing comma" if byte == b']' => "looking for beginning of value",
        "trailing comma" | "key must be a string" => "looking for beginning of object key string",
        "trailing characters" => "after top-level value",
        "expected `:`" => "after object key",
        "expected `,` or `}`" => "after object key:value pair",
        "expected `,` or `]`" => "after array element",
        "expected ident" => &describe_unfinished_literal(before),
        other if other.starts_with("control character") => "in string literal",
        _ => return message,
    };
    let shown = if byte == b'"' { "'\"'".into() } else { format!("{:?}", char::from(byte)) };
    format!("invalid character {shown} {place}")
}

/// Returns the part of the line before the offending byte, and that byte.
fn locate_error<'a>(error: &serde_json::Error, text: &'a str) -> (&'a [u8], u8) {
    // serde_json reports column 0 when the offending byte is the line break before the line.
    let Some(column) = error.column().checked_sub(1) else { return (b"", b'\n') };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default().as_bytes();
    let (before, after) = line.split_at(column.min(line.len()));
    (before, after.first().copied().unwrap_or(b'\n'))
}

/// Says which letter should have come next, if `before` ends in the start of `true`, `false` or `null`.
fn describe_unfinished_literal(before: &[u8]) -> String {
    for word in ["true", "false", "null"] {
        for length in (1..word.len()).rev() {
            let (start, rest) = word.as_bytes().split_at(length);
            if before.ends_with(start) {
                return format!("in literal {word} (expecting {:?})", char::from(rest[0]));
            }
        }
    }
    String::new()
}

/// Go's JSON decoder makes every number a float64.
fn as_float(number: i64) -> Value {
    Value::Float(number as f64)
}

fn wrong_type_message(json: &Json, message_prefix: &str, go_type: &str) -> String {
    let found = match json {
        Json::Null | Json::Object(_) => "object",
        Json::Bool(_) => "bool",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
    };
    format!("{message_prefix}json: cannot unmarshal {found} into Go value of type {go_type}")
}

/// Converts a document to a dict. As in Helm, a failure gives a dict whose key `Error` holds the message.
pub fn to_dict_or_error(parsed: Parsed, message_prefix: &str, meter: &Meter) -> Result<Value> {
    let message = match parsed {
        Ok(Json::Null) => return meter.new_nil_dict(DictType::Any).map(Value::Dict),
        Ok(json @ Json::Object(_)) => return meter.import_json(&json, as_float),
        Ok(json) => wrong_type_message(&json, message_prefix, "map[string]interface {}"),
        Err(message) => message,
    };
    meter.new_dict(DictType::Any, [Ok((meter.new_bytes("Error")?, meter.new_text(message)?))])
}

/// Converts a document to a list. As in Helm, a failure gives a list whose only item is the message.
pub fn to_list_or_error(parsed: Parsed, message_prefix: &str, meter: &Meter) -> Result<Value> {
    let message = match parsed {
        Ok(Json::Null) => return meter.new_nil_list(ANY_LIST),
        Ok(json @ Json::Array(_)) => return meter.import_json(&json, as_float),
        Ok(json) => wrong_type_message(&json, message_prefix, ANY_LIST),
        Err(message) => message,
    };
    meter.new_list([meter.new_text(message)?])
}
