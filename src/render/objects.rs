//! Extracts the Kubernetes objects from the YAML documents that a template produced.

use serde_json::Value;

use super::string_fields;
use super::yaml::{Content, Node, YamlError};

const MAX_OBJECTS: usize = 1000;

/// Returns the objects in `documents`. A document may be empty, an object, a list or a `kind: List`.
pub fn collect(documents: Vec<Node>) -> Result<Vec<Value>, YamlError> {
    let mut objects = Vec::new();
    for document in documents {
        collect_from(document, &mut objects)?;
    }
    Ok(objects)
}

fn collect_from(node: Node, objects: &mut Vec<Value>) -> Result<(), YamlError> {
    let offset = node.range.start;
    string_fields::refuse_printed_yaml(&node)?;
    let kind = kind_of(&node);
    let is_list_object = is_list_object(&node, &kind);
    match node.content {
        Content::Scalar(scalar) => {
            let is_empty = scalar.is_null() || scalar.text.trim().is_empty();
            if !is_empty {
                return Err(YamlError::refused(offset, "expected an object, found text"));
            }
        }
        Content::List(items) => {
            for item in items {
                collect_from(item, objects)?;
            }
        }
        Content::Map(entries) if is_list_object => {
            if let Some((_, items)) = entries.into_iter().rfind(|(key, _)| is_key(key, "items")) {
                collect_from(items, objects)?;
            }
        }
        Content::Map(_) => {
            if objects.len() == MAX_OBJECTS {
                return Err(YamlError::refused(
                    offset,
                    format!("more than the limit of {MAX_OBJECTS} objects"),
                ));
            }
            objects.push(to_object(node, &kind)?);
        }
    }
    Ok(())
}

fn to_object(mut node: Node, kind: &str) -> Result<Value, YamlError> {
    let offset = node.range.start;
    string_fields::quote(&mut node, kind)?;
    let mut object = node.into_value()?;
    drop_nulls(&mut object);
    validate(&object).map_err(|cause| YamlError::refused(offset, cause))?;
    Ok(object)
}

fn kind_of(node: &Node) -> String {
    match field(node, "kind").and_then(Node::scalar) {
        Some(kind) => kind.text.to_string(),
        None => String::new(),
    }
}

/// Whether `node` only wraps other objects, as a `List` or a `ConfigMapList` does.
fn is_list_object(node: &Node, kind: &str) -> bool {
    if kind == "List" {
        return true;
    }
    // A custom kind may end in `List` too, but its objects have names.
    let has_name = field(node, "metadata").and_then(|metadata| field(metadata, "name")).is_some();
    kind.ends_with("List") && !has_name && field(node, "items").is_some()
}

/// The value that the field `name` will have in the map `node`, once `<<` keys have been merged.
fn field<'n, 'a>(node: &'n Node<'a>, name: &str) -> Option<&'n Node<'a>> {
    let Content::Map(entries) = &node.content else { return None };
    entries.iter().rev().find_map(|(key, value)| match &value.content {
        Content::List(maps) if key.is_merge_key() => maps.iter().find_map(|map| field(map, name)),
        _ if key.is_merge_key() => field(value, name),
        _ => is_key(key, name).then_some(value),
    })
}

fn is_key(key: &Node, name: &str) -> bool {
    key.scalar().is_some_and(|key| key.text == name)
}

/// Removes every null field, at any depth. Null items of lists stay.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(map) => {
            map.retain(|_, field| !field.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

/// Checks the fields that the operator itself reads. The API server validates the rest.
fn validate(object: &Value) -> Result<(), String> {
    let metadata = &object["metadata"];
    require_string("apiVersion", &object["apiVersion"])?;
    require_string("kind", &object["kind"])?;
    require_string("metadata.name", &metadata["name"])?;
    if metadata.get("namespace").is_some_and(|namespace| !namespace.is_string()) {
        return Err("an object's `metadata.namespace` is not text".into());
    }
    for field in ["labels", "annotations"] {
        if metadata.get(field).is_some_and(|map| !map.is_object()) {
            return Err(format!("an object's `metadata.{field}` is not a map"));
        }
    }
    Ok(())
}

fn require_string(field: &str, value: &Value) -> Result<(), String> {
    match value {
        Value::String(text) if !text.is_empty() => Ok(()),
        Value::String(_) | Value::Null => Err(format!("an object has no `{field}`")),
        _ => Err(format!("an object's `{field}` is not text")),
    }
}
