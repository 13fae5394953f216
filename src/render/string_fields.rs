//! Keeps YAML from turning a label such as `007` or `no` into a number or a boolean.
//!
//! Kubernetes accepts only strings in names, labels, annotations and the data of ConfigMaps and Secrets. An
//! unquoted value in such a field is treated as if it had been quoted.

use super::yaml::{Content, Node, Scalar, Style, YamlError};

/// Quotes the values in the string fields of `object`, whose kind is `kind`.
pub fn quote(object: &mut Node, kind: &str) -> Result<(), YamlError> {
    quote_at(object, Place::Object(kind))
}

/// Where a node is in its object, in just enough detail to decide whether the node must be a string.
#[derive(Clone, Copy, PartialEq)]
enum Place<'k> {
    /// The root of an object of this kind.
    Object(&'k str),
    Metadata,
    /// A `metadata` field below the root, such as a pod template's.
    NestedMetadata,
    /// A map whose values are all strings, such as `labels`.
    StringMap,
    StringMapValue,
    /// `metadata.name` or `metadata.namespace`.
    OwnName,
    /// A field that names something else, such as a RoleBinding's subject.
    Reference,
    /// A container's `command` or `args`, whose items are always text.
    CommandLine,
    Other,
}

impl Place<'_> {
    fn of_field(self, key: &str) -> Self {
        match (self, key) {
            (Self::StringMap, _) => Self::StringMapValue,
            (Self::Object(_), "metadata") => Self::Metadata,
            (Self::Object("ConfigMap"), "data" | "binaryData")
            | (Self::Object("Secret"), "data" | "stringData")
            | (Self::Metadata | Self::NestedMetadata, "labels" | "annotations")
            | (_, "matchLabels") => Self::StringMap,
            (Self::Metadata, "name" | "namespace") => Self::OwnName,
            (_, "metadata") => Self::NestedMetadata,
            (_, "name" | "namespace") => Self::Reference,
            (_, "command" | "args") => Self::CommandLine,
            _ => Self::Other,
        }
    }
}

fn quote_at(node: &mut Node, place: Place) -> Result<(), YamlError> {
    match &mut node.content {
        Content::Scalar(scalar) => {
            if scalar.is_bare() && must_be_string(scalar, place, node.printed) {
                scalar.style = Style::Quoted;
            }
        }
        // A list or map that is printed where only a string fits becomes its JSON text.
        _ if place == Place::StringMapValue && node.printed => {
            let json = node.clone().into_value()?.to_string();
            node.content = Content::Scalar(Scalar::quoted(json));
        }
        Content::List(items) => {
            for item in items {
                if place != Place::CommandLine {
                    refuse_printed_yaml(item)?;
                }
                quote_at(item, Place::Other)?;
            }
        }
        Content::Map(entries) => {
            for (key, value) in entries {
                quote_entry(key, value, place)?;
            }
        }
    }
    Ok(())
}

fn quote_entry(key: &Node, value: &mut Node, map_place: Place) -> Result<(), YamlError> {
    if !key.is_merge_key() {
        let name = key.scalar().map_or("", |key| &key.text);
        let place = map_place.of_field(name);
        if !matches!(place, Place::StringMapValue | Place::OwnName | Place::Reference) {
            refuse_printed_yaml(value)?;
        }
        return quote_at(value, place);
    }
    // The entries under `<<` end up in the enclosing map, so they share its place.
    match &mut value.content {
        Content::List(maps) => maps.iter_mut().try_for_each(|map| quote_at(map, map_place)),
        _ => quote_at(value, map_place),
    }
}

/// In Ansible and Helm, YAML that is printed below a key or after a dash becomes a list or map.
/// Here it would be text.
pub fn refuse_printed_yaml(node: &Node) -> Result<(), YamlError> {
    if node.scalar().is_some_and(|scalar| scalar.style == Style::PrintedYaml) {
        return Err(YamlError::refused(
            node.range.start,
            "`to_yaml` makes text, and adds no fields: print the list or map itself, as in `{{ value }}`, \
             or put `|` after the key or dash if text is meant",
        ));
    }
    Ok(())
}

fn must_be_string(scalar: &Scalar, place: Place, is_printed: bool) -> bool {
    match place {
        // A label that is printed empty stays as "". As a null it would be dropped, and a selector that
        // loses a label selects more.
        Place::StringMapValue => !scalar.is_null() || (is_printed && scalar.text.is_empty()),
        Place::OwnName => !scalar.is_null(),
        Place::Reference => !scalar.is_null() && is_printed,
        _ => false,
    }
}
