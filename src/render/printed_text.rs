//! The text that an engine printed, with a record of which template line printed each part.

use std::ops::Range;

use super::yaml;

/// An engine's output.
#[derive(Debug, Default)]
pub struct PrintedText {
    pub text: String,
    /// The parts of `text`, in order and without gaps.
    pub spans: Vec<Span>,
}

impl PrintedText {
    pub fn push(&mut self, text: &str, line: usize, origin: Origin) {
        self.spans.push(Span { range: self.text.len()..self.text.len() + text.len(), line, origin });
        self.text.push_str(text);
    }

    /// Returns the text in `range`, or empty text if the range is out of bounds.
    pub fn slice(&self, range: &Range<usize>) -> &str {
        self.text.get(range.clone()).unwrap_or_default()
    }

    /// The range of `span` without the whitespace around it. A blank span gives an empty range at its start.
    pub fn trimmed_range(&self, span: &Span) -> Range<usize> {
        let text = self.slice(&span.range).trim_ascii_end();
        let end = span.range.start + text.len();
        let start = end - text.trim_ascii_start().len();
        start..end
    }

    /// The template line that produced the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> Option<usize> {
        let span = self.spans.iter().rfind(|span| span.range.start <= offset)?;
        if span.origin != Origin::Author {
            // The line breaks in a printed value are not lines of the template.
            return Some(span.line);
        }
        Some(span.line + yaml::count_line_breaks(&self.text, span.range.start..offset))
    }
}

/// One stretch of output, and where it came from.
#[derive(Debug)]
pub struct Span {
    pub range: Range<usize>,
    /// The template line on which the text or the expression starts, from 1.
    pub line: usize,
    pub origin: Origin,
}

/// Who chose the characters of a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The template's own text.
    Author,
    /// An expression, whose value may come from a tenant.
    Expression,
    /// An expression that ends in `toYaml` or `toJson`, perhaps followed by indenting or trimming. The author
    /// means such an expression to print a whole list or map.
    Serialised,
}
