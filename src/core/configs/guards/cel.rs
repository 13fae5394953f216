//! Writing expressions in CEL. Every text from a config enters one through [`text`].

use std::fmt::Write;

use crate::core::configs::selection::{Clause, Selector};

/// A string literal. Only plain ASCII is written as it is.
pub fn text(text: &str) -> String {
    let mut literal = String::from("'");
    for character in text.chars() {
        if matches!(character, ' '..='~') && !matches!(character, '\'' | '\\') {
            literal.push(character);
        } else {
            // Writing to a String cannot fail.
            let _ = write!(literal, "\\U{:08x}", u32::from(character));
        }
    }
    literal + "'"
}

/// The texts of the literals in an expression that [`text`] has written.
pub fn texts_in(expression: &str) -> Vec<String> {
    expression.split('\'').skip(1).step_by(2).map(unescaped).collect()
}

fn unescaped(literal: &str) -> String {
    let mut parts = literal.split("\\U");
    let mut text = String::from(parts.next().unwrap_or_default());
    for (code, rest) in parts.filter_map(|part| part.split_at_checked(8)) {
        text.extend(u32::from_str_radix(code, 16).ok().and_then(char::from_u32));
        text += rest;
    }
    text
}

pub fn list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let literals: Vec<String> = texts.into_iter().map(|item| text(item.as_ref())).collect();
    format!("[{}]", literals.join(", "))
}

/// Whether the map that the expression `map` gives matches a selector.
pub fn matches(selector: &Selector, map: &str) -> String {
    let clauses: Vec<String> = selector.clauses().iter().map(|clause| holds(clause, map)).collect();
    if clauses.is_empty() { "true".into() } else { clauses.join(" && ") }
}

fn holds(clause: &Clause, map: &str) -> String {
    let negation = if clause.is_negated { "!" } else { "" };
    format!("{negation}({})", has_entry(map, &clause.key, &clause.values))
}

/// Whether a map has one of these values under a key, or with no values has the key at all.
pub fn has_entry(map: &str, key: &str, values: &[String]) -> String {
    let key = text(key);
    if values.is_empty() {
        format!("{key} in {map}")
    } else {
        format!("{key} in {map} && {map}[{key}] in {}", list(values))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_end_its_literal() {
        assert_eq!(super::text("a' || \\\n\"é"), r#"'a\U00000027 || \U0000005c\U0000000a"\U000000e9'"#);
    }

    #[test]
    fn texts_are_read_back_as_they_were() {
        let texts = ["example.com/team", "", "a' || \\U\n\"é"];

        assert_eq!(super::texts_in(&super::list(texts)), texts);
    }
}
