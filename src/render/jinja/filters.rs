//! The filters and methods that we add to minijinja's own, or replace.
//!
//! Their errors quote no value, because a value may come from a Secret.

use std::sync::Arc;

use data_encoding::{BASE64, BASE64_MIME, HEXLOWER};
use minijinja::value::{Kwargs, StringInput, ValueKind};
use minijinja::{Environment, ErrorKind, State, Value, filters};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use sha2::{Digest, Sha256};

use super::hooks::call_filter;
use super::output::lower_case_boolean;
use super::values::{self, ITEM_SIZE, charge_bytes};
use super::{Result, invalid_operation};
use crate::quantity::{self, Quantity};
use crate::render::go;
use crate::render::yaml::{self, SizeBudget};

pub fn install(environment: &mut Environment) {
    environment.add_filter("b64encode", |text: StringInput| BASE64.encode(text.as_str().as_bytes()));
    environment.add_filter("b64decode", b64decode);
    environment.add_filter("sha256", |text: StringInput| HEXLOWER.encode(&Sha256::digest(text.as_str())));
    // `string` spells booleans itself, because `map("string")` calls it without going through our hooks.
    environment.add_filter("string", |state: &State, value: &Value| {
        filters::string(state, &lower_case_boolean(value))
    });
    environment.add_filter("to_json", to_json);
    environment.add_filter("to_yaml", to_yaml);
    environment.add_filter("from_json", from_json);
    environment.add_filter("from_yaml", from_yaml);
    environment.add_filter("quantity_add", quantity_add);
    environment.add_filter("quantity_mul", quantity_mul);
    environment.add_filter("required", required);
    environment
        .add_function("fail", |message: StringInput| Err::<Value, _>(invalid_operation(message.as_str())));
    environment.set_unknown_method_callback(call_python_method);

    // minijinja's versions of these filters do their work without charging fuel for it first.
    environment.remove_filter("pprint");
    environment.add_filter("tojson", to_json);
    environment.add_filter(
        "split",
        |state: &State, text: &Value, separator: Option<Arc<str>>, max_splits| {
            let parts = count_parts(text.as_str().unwrap_or_default(), separator.as_deref());
            charge_bytes(state, ITEM_SIZE * parts)?;
            filters::split(text, separator, max_splits)
        },
    );
    environment.add_filter("lines", |state: &State, text: &Value| {
        let lines = text.as_str().unwrap_or_default().lines().count();
        charge_bytes(state, ITEM_SIZE * lines)?;
        filters::lines(text)
    });
    environment.add_filter("trim", |state: &State, text: StringInput, characters: Option<String>| {
        let comparisons = text.as_str().len().saturating_mul(characters.as_ref().map_or(0, String::len));
        charge_bytes(state, comparisons)?;
        Ok(filters::trim(text, characters.map(Into::into)))
    });
}

fn count_parts(text: &str, separator: Option<&str>) -> usize {
    match separator {
        Some(separator) => text.split(separator).count(),
        None => text.split_whitespace().count(),
    }
}

/// Provides the methods of Python's strings and dicts that Jinja users expect, mostly by calling filters.
fn call_python_method(state: &mut State, value: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    let filter_arguments = || [value].into_iter().chain(arguments).cloned().collect();
    match (value.kind(), name, arguments) {
        (ValueKind::String, "split" | "lower" | "upper" | "replace", _) | (ValueKind::Map, "items", []) => {
            call_filter(state, name, filter_arguments())
        }
        (ValueKind::String, "strip", _) => call_filter(state, "trim", filter_arguments()),
        (ValueKind::String, "startswith", [_]) => {
            state.perform_test("startingwith", &filter_arguments()).map(Value::from)
        }
        (ValueKind::String, "endswith", [_]) => {
            state.perform_test("endingwith", &filter_arguments()).map(Value::from)
        }
        (ValueKind::Map, "keys", []) => call_filter(state, "list", filter_arguments()),
        (ValueKind::Map, "values", []) => {
            let items = call_filter(state, "items", filter_arguments())?;
            call_filter(state, "map", vec![items, "last".into()])
        }
        (ValueKind::Map, "get", [key] | [key, _]) => {
            let found = value.get_item(key)?;
            if found.is_undefined() {
                let default = arguments.get(1).cloned();
                return Ok(default.into());
            }
            Ok(found)
        }
        _ => Err(ErrorKind::UnknownMethod.into()),
    }
}

fn b64decode(text: &str) -> Result<String> {
    let bytes =
        BASE64_MIME.decode(text.trim().as_bytes()).map_err(|_| invalid_operation("b64decode: not base64"))?;
    String::from_utf8(bytes).map_err(|_| invalid_operation("b64decode: the result is not UTF-8 text"))
}

/// Writes compact JSON, unless `indent` is given.
fn to_json(state: &State, value: &Value, indent: Option<usize>, keywords: Kwargs) -> Result<String> {
    const MAX_INDENT: &[u8] = b"        ";
    let indent = indent.or(keywords.get("indent")?);
    keywords.assert_all_used()?;
    let json = values::to_json(state, value)?;
    let Some(width) = indent else { return Ok(json.to_string()) };
    let spaces = MAX_INDENT.get(..width).ok_or_else(|| invalid_operation("to_json: `indent` is above 8"))?;
    let mut text = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(spaces));
    json.serialize(&mut serializer).map_err(|error| invalid_operation(error.to_string()))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

fn to_yaml(state: &State, value: &Value) -> Result<String> {
    let text = go::to_yaml(&values::to_json(state, value)?);
    charge_bytes(state, 8 * text.len())?;
    Ok(text)
}

fn from_json(state: &State, text: &str) -> Result<Value> {
    // Each `{` is charged extra: a map of one entry is seven bytes of text, but about a thousand in memory.
    charge_bytes(state, 16 * text.len() + 1024 * text.matches('{').count())?;
    let json =
        serde_json::from_str(text).map_err(|error| invalid_operation(format!("from_json: {error}")))?;
    values::from_json(state, &json)
}

fn from_yaml(state: &State, text: &str) -> Result<Value> {
    const STEPS_PER_NODE: usize = 8;
    charge_bytes(state, 16 * text.len())?;
    // Aliases make the number of nodes unknown in advance. So the reader may use all the remaining fuel and
    // one node more, which makes a document that is too large fail as out of fuel.
    let steps_left = state.fuel_levels().map_or(0, |(_, left)| left as usize);
    let nodes = steps_left / STEPS_PER_NODE + 1;
    let mut size_budget = SizeBudget { nodes, bytes: values::MAX_VALUE_SIZE };
    let documents = yaml::read_within(text, &mut size_budget);
    let nodes_used = nodes - size_budget.nodes;
    state.consume_fuel((nodes_used * STEPS_PER_NODE) as u64)?;
    let documents = documents.map_err(|error| invalid_operation(format!("from_yaml: {error}")))?;
    values::from_json(state, &documents.into_iter().next().unwrap_or_default())
}

fn quantity_add(first: StringInput, second: StringInput) -> Result<String> {
    let with_name = |error: quantity::Error| invalid_operation(format!("quantity_add: {error}"));
    let first: Quantity = first.as_str().trim().parse().map_err(with_name)?;
    let second: Quantity = second.as_str().trim().parse().map_err(with_name)?;
    let sum = first.checked_add(second).map_err(with_name)?;
    Ok(sum.to_string())
}

fn quantity_mul(quantity: StringInput, factor: StringInput) -> Result<String> {
    let with_name = |error: quantity::Error| invalid_operation(format!("quantity_mul: {error}"));
    let quantity: Quantity = quantity.as_str().trim().parse().map_err(with_name)?;
    let product = quantity.checked_mul(factor.as_str().trim()).map_err(with_name)?;
    Ok(product.to_string())
}

/// Fails with `message` if `value` is undefined, none or empty text.
fn required(value: &Value, message: Option<String>) -> Result<Value> {
    if value.is_undefined() || value.is_none() || value.as_str() == Some("") {
        return Err(invalid_operation(message.unwrap_or_else(|| "a required value is missing".into())));
    }
    Ok(value.clone())
}
