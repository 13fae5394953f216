//! Parses a Jinja template's output as YAML, and then replaces its placeholders with the printed values.
//!
//! The values go in after parsing, so nothing that they contain can be read as YAML syntax.

use std::borrow::Cow;

use serde_json::Value;

use super::placeholder::{self, Part};
use super::text::value_text;
use super::yaml::{self, Content, Node, Scalar, SizeBudget, Style, YamlError};

/// Returns the YAML documents in `text`, whose placeholders stand for `values`.
pub fn parse<'a>(
    text: &'a str,
    values: &'a [Value],
    size_budget: &mut SizeBudget,
) -> Result<Vec<Node<'a>>, YamlError> {
    let mut documents = yaml::parse(text, size_budget)?;
    for document in &mut documents {
        document.walk_mut(0, &mut |depth, node| replace_placeholders(node, depth, values, size_budget))?;
    }
    Ok(documents)
}

fn replace_placeholders<'a>(
    node: &mut Node<'a>,
    depth: usize,
    values: &'a [Value],
    size_budget: &mut SizeBudget,
) -> Result<(), YamlError> {
    let offset = node.range.start;
    let Content::Scalar(scalar) = &mut node.content else { return Ok(()) };
    if !placeholder::occurs_in(&scalar.text) {
        return Ok(());
    }
    // A value that is a whole unquoted scalar keeps its type, and may be a list or a map.
    if scalar.is_bare()
        && let Some(value) = placeholder::sole_value(&scalar.text, values)
    {
        *node = value_to_node(value, depth, offset, size_budget)?;
        return Ok(());
    }
    interpolate(scalar, values, offset, size_budget)?;
    node.printed = true;
    Ok(())
}

/// Replaces each placeholder in `scalar` with the text of its value.
fn interpolate(
    scalar: &mut Scalar,
    values: &[Value],
    offset: usize,
    size_budget: &mut SizeBudget,
) -> Result<(), YamlError> {
    let mut interpolated = String::new();
    for part in placeholder::split(&scalar.text, values) {
        let text = match part {
            Part::Text(text) => Cow::Borrowed(text),
            Part::Value(value) => {
                // `80{{ n }}` is a number if `n` is a number. Any other value makes the scalar a string.
                if !value.is_number() {
                    scalar.style = Style::Quoted;
                }
                value_text(value)
            }
        };
        // Every use of a value is charged, because YAML aliases can repeat a long value many times.
        size_budget.charge_bytes(text.len(), offset)?;
        interpolated.push_str(&text);
    }
    scalar.text = interpolated.into();
    Ok(())
}

/// Converts a printed value to a tree whose nodes all have the placeholder's `offset` as their position.
fn value_to_node<'a>(
    value: &'a Value,
    depth: usize,
    offset: usize,
    size_budget: &mut SizeBudget,
) -> Result<Node<'a>, YamlError> {
    size_budget.charge_node(value.as_str().map_or(0, str::len), depth, offset)?;
    let content = match value {
        Value::String(text) => Content::Scalar(Scalar::quoted(text)),
        Value::Array(items) => {
            let nodes = items.iter().map(|item| value_to_node(item, depth + 1, offset, size_budget));
            Content::List(nodes.collect::<Result<_, _>>()?)
        }
        Value::Object(map) => {
            let mut entries = Vec::new();
            for (key, item) in map {
                size_budget.charge_node(key.len(), depth + 1, offset)?;
                let key = printed_node(Content::Scalar(Scalar::quoted(key)), offset);
                let item = value_to_node(item, depth + 1, offset, size_budget)?;
                entries.push((key, item));
            }
            Content::Map(entries)
        }
        other => Content::Scalar(Scalar { text: other.to_string().into(), style: Style::Plain, tag: None }),
    };
    Ok(printed_node(content, offset))
}

fn printed_node(content: Content<'_>, offset: usize) -> Node<'_> {
    Node { content, range: offset..offset, printed: true }
}
