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
}
