//! Builds trees of nodes from the events of the `granit_parser` crate, and expands aliases.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput};

use super::{Content, Node, Scalar, SizeBudget, YamlError};

/// The anchor id that the parser gives to a node without an `&anchor`.
const NO_ANCHOR: usize = 0;

/// The tree of each document in `text`.
pub fn parse<'a>(text: &'a str, size_budget: &mut SizeBudget) -> Result<Vec<Node<'a>>, YamlError> {
    if let Some(offset) = text.find(is_forbidden) {
        return Err(YamlError::invalid(offset, "control characters are not allowed"));
    }
    // These options make the parser agree with libyaml, on which kubectl's parser is based.
    let options = granit_parser::options! {
        emit_comments: false,
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
    };
    let events = Parser::new_from_str_with_options(text, options);
    TreeBuilder { events, anchors: HashMap::new(), size_budget }.nodes(0)
}

fn is_forbidden(character: char) -> bool {
    character.is_control() && !matches!(character, '\t' | '\n' | '\r' | '\u{85}')
}

struct TreeBuilder<'a, 'r> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node<'a>>,
    size_budget: &'r mut SizeBudget,
}

impl<'a> TreeBuilder<'a, '_> {
    /// The nodes up to the end of the enclosing list or stream.
    fn nodes(&mut self, depth: usize) -> Result<Vec<Node<'a>>, YamlError> {
        let mut nodes = Vec::new();
        while let Some(node) = self.next_node(depth)? {
            nodes.push(node);
        }
        Ok(nodes)
    }

    /// The keys and values up to the end of the enclosing map.
    fn entries(&mut self, depth: usize) -> Result<Vec<(Node<'a>, Node<'a>)>, YamlError> {
        let mut entries = Vec::new();
        while let Some(key) = self.next_node(depth)? {
            if let Some(value) = self.next_node(depth)? {
                entries.push((key, value));
            }
        }
        Ok(entries)
    }

    /// The next node, or `None` at the end of the enclosing list, map or stream.
    fn next_node(&mut self, depth: usize) -> Result<Option<Node<'a>>, YamlError> {
        let (event, range) = self.next_event()?;
        let offset = range.start;
        self.size_budget.charge_node(event.scalar().map_or(0, |(text, _)| text.len()), depth, offset)?;
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                // The parser spells a value that was left out as `~`.
                let text = if range.is_empty() && style == ScalarStyle::Plain { "".into() } else { text };
                (Content::Scalar(Scalar::new(text, style, tag.as_deref())), anchor)
            }
            Event::SequenceStart(_, anchor, _) => (Content::List(self.nodes(depth + 1)?), anchor),
            Event::MappingStart(_, anchor, _) => (Content::Map(self.entries(depth + 1)?), anchor),
            Event::Alias(anchor) => {
                let Some(node) = self.anchors.get(&anchor) else {
                    return Err(YamlError::invalid(offset, "an alias is inside the node that it names"));
                };
                return copy_within_budget(node, depth, offset, self.size_budget).map(Some);
            }
            _ => return Ok(None),
        };
        let node = Node { content, range, printed: false };
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, copy_within_budget(&node, depth, offset, self.size_budget)?);
        }
        Ok(Some(node))
    }

    /// The next event that starts or ends a node, or the end of the stream.
    fn next_event(&mut self) -> Result<(Event<'a>, Range<usize>), YamlError> {
        for next in &mut self.events {
            let (event, span) = next.map_err(syntax_error)?;
            if event.is_node() || matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok((event, span.byte_range().unwrap_or_default()));
            }
        }
        Ok((Event::StreamEnd, 0..0))
    }
}

/// Charges for `node` and everything below it, and only then makes the copy.
fn copy_within_budget<'a>(
    node: &Node<'a>,
    depth: usize,
    offset: usize,
    size_budget: &mut SizeBudget,
) -> Result<Node<'a>, YamlError> {
    let mut charged = Ok(());
    node.walk(depth, &mut |depth, part| {
        if charged.is_ok() {
            let bytes = part.scalar().map_or(0, |scalar| scalar.text.len());
            charged = size_budget.charge_node(bytes, depth, offset);
        }
    });
    charged?;
    Ok(node.clone())
}

fn syntax_error(error: ScanError) -> YamlError {
    let cause = match error.kind() {
        // The parser's own message quotes the character, which may be part of a Secret.
        ErrorKind::UnexpectedCharacter { .. } => "a value starts with a reserved character".to_owned(),
        kind => kind.to_string(),
    };
    YamlError::invalid(error.marker().byte_offset().unwrap_or_default(), cause)
}
