//! The functions that change letter case, such as `upper`, `title` and `snakecase`.

use super::{Call, FunctionTable};
use crate::render::go::Result;
use crate::render::go::value::Value;

pub const FUNCTIONS: FunctionTable = &[
    ("upper", 1..=1, |call| map_characters(call, |_, c| upper(c))),
    ("lower", 1..=1, |call| map_characters(call, |_, c| lower(c))),
    ("title", 1..=1, |call| map_characters(call, |before, c| if ends_word(before) { upper(c) } else { c })),
    ("untitle", 1..=1, |call| {
        map_characters(call, |before, c| if before.is_whitespace() { lower(c) } else { c })
    }),
    ("swapcase", 1..=1, |call| {
        map_characters(call, |_, c| if c.is_lowercase() { upper(c) } else { lower(c) })
    }),
    ("camelcase", 1..=1, |call| call.meter.new_text(camel_case(&call.utf8_text(0)?))),
    ("snakecase", 1..=1, |call| call.meter.new_text(delimited_case(&call.utf8_text(0)?, '_'))),
    ("kebabcase", 1..=1, |call| call.meter.new_text(delimited_case(&call.utf8_text(0)?, '-'))),
];

/// Go maps each character to exactly one character, so `ß` stays as it is and does not become `SS`.
fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Maps each character, given the one before it.
fn map_characters(call: &Call, map: fn(char, char) -> char) -> Result<Value> {
    let text = call.utf8_text(0)?;
    let before = std::iter::once(' ').chain(text.chars());
    call.meter.new_text(before.zip(text.chars()).map(|(before, c)| map(before, c)).collect::<String>())
}

fn ends_word(c: char) -> bool {
    if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() }
}

/// Whether `c` separates words, for sprig.
fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

/// Capitalises each word, and removes one connector before each word but the first.
fn camel_case(text: &str) -> String {
    let mut out = String::new();
    let mut in_word = false;
    let mut has_seen_word = false;
    for c in text.chars() {
        if is_connector(c) {
            out.push(c);
        } else if in_word {
            out.push(lower(c));
        } else {
            if has_seen_word {
                out.pop();
            }
            out.push(upper(c));
            has_seen_word = true;
        }
        in_word = !is_connector(c);
    }
    // sprig writes the last character twice when there is no word at all.
    if !has_seen_word && let Some(last) = text.chars().last() {
        out.push(last);
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum CharClass {
    Upper,
    Lower,
    Number,
    Connector,
    Punctuation,
    Other,
}

fn classify(c: char) -> CharClass {
    match c {
        _ if is_connector(c) => CharClass::Connector,
        _ if c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c) => CharClass::Punctuation,
        '\u{3400}'..='\u{9fcc}' => CharClass::Other,
        _ if c.is_uppercase() => CharClass::Upper,
        _ if c.is_alphabetic() => CharClass::Lower,
        _ if c.is_numeric() => CharClass::Number,
        _ => CharClass::Other,
    }
}

fn classify_all(text: &str) -> Vec<CharClass> {
    let mut classes = Vec::new();
    for c in text.chars() {
        // After punctuation, `-` and `_` count as more punctuation and not as connectors.
        let continues_punctuation = classes.last() == Some(&CharClass::Punctuation) && matches!(c, '-' | '_');
        classes.push(if continues_punctuation { CharClass::Punctuation } else { classify(c) });
    }
    classes
}

/// The length of the word that `classes` starts with. `HTTPServer` starts with the word `HTTP`.
fn word_length(classes: &[CharClass]) -> usize {
    let length = run_length(classes);
    match classes {
        [CharClass::Upper, CharClass::Lower, ..] => 1 + run_length(&classes[1..]),
        [CharClass::Upper, ..] if classes.get(length) == Some(&CharClass::Lower) => length - 1,
        _ => length,
    }
}

/// How many of the leading `classes` are the same.
fn run_length(classes: &[CharClass]) -> usize {
    classes.iter().take_while(|&class| Some(class) == classes.first()).count()
}

/// Writes `text` in lower case, with `connector` between words. A number joins the lower-case letters after
/// it (`http_2xx`), or else the word before it (`api2_gateway`).
fn delimited_case(text: &str, connector: char) -> String {
    use CharClass::{Connector, Lower, Number, Punctuation};
    let classes = classify_all(text);
    let mut remaining = classes.as_slice();
    let mut chars = text.chars();
    let mut out = String::new();
    let mut previous = Connector;
    let mut after_number = false;
    while let [class, ..] = *remaining {
        let length = word_length(remaining);
        remaining = &remaining[length..];
        let joins_previous = match (previous, class) {
            (Connector | Punctuation, _) | (_, Connector | Punctuation) => true,
            (_, Number | Lower) if after_number => true,
            (_, Number) => remaining.first() != Some(&Lower),
            _ => false,
        };
        if !joins_previous {
            out.push(connector);
        }
        for c in chars.by_ref().take(length) {
            out.push(if class == Connector { connector } else { lower(c) });
        }
        previous = class;
        after_number = class == Number || (after_number && class == Lower);
    }
    out
}
