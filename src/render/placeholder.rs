//! Numbered placeholders that stand for printed values while YAML is parsed.
//!
//! The YAML parser takes a placeholder for an ordinary word. So a placeholder ends up inside exactly one
//! scalar, or in a comment, and cannot change the structure as the value itself might.

// These are Unicode noncharacters, which are reserved for a program's internal use.
const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';

/// The placeholder for the value at `index`.
pub fn for_index(index: usize) -> String {
    format!("{OPEN}{index}{CLOSE}")
}

pub fn occurs_in(text: &str) -> bool {
    text.contains(OPEN)
}

/// One part of a scalar that contains placeholders.
pub enum Part<'a, T> {
    Text(&'a str),
    /// The value that a placeholder stands for.
    Value(&'a T),
}

/// Splits `text` at its placeholders, whose numbers are indexes into `values`.
pub fn split<'a, T>(mut text: &'a str, values: &'a [T]) -> impl Iterator<Item = Part<'a, T>> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (part, rest) = first_part(text, values);
        text = rest;
        Some(part)
    })
}

/// Returns the value if `text` is one placeholder and nothing else.
pub fn sole_value<'v, T>(text: &str, values: &'v [T]) -> Option<&'v T> {
    match strip_placeholder(text, values)? {
        (value, "") => Some(value),
        _ => None,
    }
}

fn first_part<'a, T>(text: &'a str, values: &'a [T]) -> (Part<'a, T>, &'a str) {
    if let Some((value, rest)) = strip_placeholder(text, values) {
        return (Part::Value(value), rest);
    }
    // An `OPEN` at the very start did not begin a valid placeholder, so it counts as text.
    let next_open = text.match_indices(OPEN).map(|(offset, _)| offset).find(|offset| *offset > 0);
    let (written, rest) = text.split_at(next_open.unwrap_or(text.len()));
    (Part::Text(written), rest)
}

/// If `text` starts with a placeholder, returns the value that it stands for and the text after it.
fn strip_placeholder<'t, 'v, T>(text: &'t str, values: &'v [T]) -> Option<(&'v T, &'t str)> {
    let text = text.strip_prefix(OPEN)?;
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    let (digits, rest) = text.split_at(digit_count);
    let index: usize = digits.parse().ok()?;
    Some((values.get(index)?, rest.strip_prefix(CLOSE)?))
}
