//! Helm's functions `toYaml`, `fromYaml` and `fromYamlArray`.

use serde_json::{Value as Json, json};

use super::json_writer::empty_if_not_finite;
use super::yaml_writer::to_yaml_within;
use super::{Call, FunctionTable, json};
use crate::render::go::Result;
use crate::render::go::meter::MAX_VALUE_BYTES;
use crate::render::go::value::Value;
use crate::render::yaml;

pub const FUNCTIONS: FunctionTable = &[
    ("toYaml", 1..=1, |call| empty_if_not_finite(call, encode(call))),
    ("fromYaml", 1..=1, |call| json::to_dict_or_error(parse(call, json!({}))?, WRONG_TYPE, call.meter)),
    ("fromYamlArray", 1..=1, |call| json::to_list_or_error(parse(call, json!([]))?, WRONG_TYPE, call.meter)),
];

/// How Go's message about a document of the wrong type starts.
const WRONG_TYPE: &str = "error unmarshaling JSON: while decoding JSON: ";

/// Parses the argument's first document. `empty` stands in for a document that is missing or null.
fn parse(call: &Call, empty: Json) -> Result<json::Parsed> {
    let text = call.utf8_text(0)?;
    call.meter.charge_steps(100 + text.len())?;
    json::reserve_tree(text.as_bytes(), b":{?", b",[-", call.meter)?;
    if text.contains('&') && text.contains('*') {
        // The text may have aliases, and `yaml::read` lets those expand to about this much memory.
        call.meter.reserve_memory((2 << 20) + 256 * text.len())?;
    }
    Ok(match yaml::read(&text) {
        Ok(documents) => Ok(documents.into_iter().next().filter(|first| !first.is_null()).unwrap_or(empty)),
        Err(error) => Err(format!("error converting YAML to JSON: yaml: {error}")),
    })
}

fn encode(call: &Call) -> Result<Value> {
    let tree = json::to_json_tree(call.argument(0), &mut 0, call.meter)?;
    let text = to_yaml_within(&tree, MAX_VALUE_BYTES);
    call.meter.charge_steps(text.len() + 10 * text.lines().count())?;
    call.meter.new_text(text)
}
