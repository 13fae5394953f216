//! Letter case. Go maps one character to one, and sprig finds words by rules of its own.

use super::{Call, Family};
use crate::render::go::Result;
use crate::render::go::value::Value;

pub const FAMILY: Family = &[
    ("upper", 1..=1, |call| convert(call, |_, c| upper(c))),
    ("lower", 1..=1, |call| convert(call, |_, c| lower(c))),
    ("title", 1..=1, |call| convert(call, |before, c| if ends_word(before) { upper(c) } else { c })),
    ("untitle", 1..=1, |call| convert(call, |before, c| if before.is_whitespace() { lower(c) } else { c })),
    ("swapcase", 1..=1, |call| convert(call, |_, c| if c.is_lowercase() { upper(c) } else { lower(c) })),
    ("camelcase", 1..=1, |call| call.meter.new_text(camel(&call.utf8_text(0)?))),
    ("snakecase", 1..=1, |call| call.meter.new_text(connected(&call.utf8_text(0)?, '_'))),
    ("kebabcase", 1..=1, |call| call.meter.new_text(connected(&call.utf8_text(0)?, '-'))),
];

fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Maps each character, given the one before it.
fn convert(call: &Call, map: fn(char, char) -> char) -> Result<Value> {
    let text = call.utf8_text(0)?;
    let before = std::iter::once(' ').chain(text.chars());
    call.meter.new_text(before.zip(text.chars()).map(|(before, c)| map(before, c)).collect::<String>())
}

fn ends_word(c: char) -> bool {
    if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() }
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

/// The connector before a word goes, unless that word is the first.
fn camel(text: &str) -> String {
    let (mut out, mut in_word, mut started) = (String::new(), false, false);
    for c in text.chars() {
        if is_connector(c) {
            out.push(c);
        } else if in_word {
            out.push(lower(c));
        } else {
            if std::mem::replace(&mut started, true) {
                out.pop();
            }
            out.push(upper(c));
        }
        in_word = !is_connector(c);
    }
    // Go writes the last character twice when there is no word at all.
    out.extend(text.chars().last().filter(|_| !started));
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Capital,
    Small,
    Number,
    Connector,
    Punctuation,
    Other,
}

fn class(c: char) -> Word {
    match c {
        _ if is_connector(c) => Word::Connector,
        _ if c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c) => Word::Punctuation,
        '\u{3400}'..='\u{9fcc}' => Word::Other,
        _ if c.is_uppercase() => Word::Capital,
        _ if c.is_alphabetic() => Word::Small,
        _ if c.is_numeric() => Word::Number,
        _ => Word::Other,
    }
}

/// The length of the word with which `classes` starts: `HTTPServer` starts with `HTTP`.
fn word_length(classes: &[Word]) -> usize {
    let run =
        |from: usize| classes.iter().skip(from).take_while(|&word| Some(word) == classes.get(from)).count();
    match (classes, run(0)) {
        ([Word::Capital, Word::Small, ..], _) => 1 + run(1),
        ([Word::Capital, ..], capitals) if classes.get(capitals) == Some(&Word::Small) => capitals - 1,
        (_, length) => length,
    }
}

/// Lower case, with `connector` between words. A number joins the small letters after it
/// (`http_2xx`), or else the word before it (`api2_gateway`).
fn connected(text: &str, connector: char) -> String {
    use Word::{Connector, Number, Punctuation, Small};
    // After punctuation, `-` and `_` are more of it.
    let classify = |before: &mut Word, c| {
        *before = if *before == Punctuation && matches!(c, '-' | '_') { Punctuation } else { class(c) };
        Some(*before)
    };
    let classes: Vec<Word> = text.chars().scan(Connector, classify).collect();
    let (mut rest, mut chars, mut out) = (&*classes, text.chars(), String::new());
    let (mut before, mut after_number) = (Connector, false);
    while let [word, ..] = *rest {
        let length = word_length(rest);
        rest = rest.split_at(length).1;
        let joins = match (before, word) {
            (Connector | Punctuation, _) | (_, Connector | Punctuation) => true,
            (_, Number | Small) if after_number => true,
            (_, Number) => rest.first() != Some(&Small),
            _ => false,
        };
        out.extend((!joins).then_some(connector));
        out.extend(chars.by_ref().take(length).map(|c| if word == Connector { connector } else { lower(c) }));
        (before, after_number) = (word, word == Number || (after_number && word == Small));
    }
    out
}
