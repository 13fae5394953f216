//! Turns values into text, for a template's output and for messages.

use std::borrow::Cow;

use serde_json::Value;

/// Returns a string as it is, without quotes, and any other value as JSON.
pub fn value_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

/// Cuts untrusted `text` to `limit` characters, and escapes what could disturb a log or a terminal.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(limit) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    let was_cut = characters.next().is_some();
    if was_cut {
        shown.push('…');
    }
    shown
}
