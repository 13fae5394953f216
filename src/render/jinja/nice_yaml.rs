//! Writes YAML in the layout of Ansible's `to_nice_yaml`, with each scalar on one line.

use serde_json::Value;

use crate::render::go;

/// `step` is the indentation of one level. It is at least 2, to leave room for a list's dash.
pub fn write(value: &Value, step: usize) -> String {
    let mut writer = Writer { text: String::new(), step: step.max(2) };
    writer.write_value(value, 0);
    writer.text.push('\n');
    writer.text
}

struct Writer {
    text: String,
    step: usize,
}

impl Writer {
    /// Writes `value` from the current position, which is `column` if it is a list or map with entries.
    fn write_value(&mut self, value: &Value, column: usize) {
        match value {
            Value::Array(items) if !items.is_empty() => {
                for (position, item) in items.iter().enumerate() {
                    if position > 0 {
                        self.start_line(column);
                    }
                    self.write_item(item, column);
                }
            }
            Value::Object(map) if !map.is_empty() => {
                for (position, (key, item)) in map.iter().enumerate() {
                    if position > 0 {
                        self.start_line(column);
                    }
                    self.write_entry(key, item, column);
                }
            }
            Value::String(text) => self.text.push_str(&quote(text)),
            other => self.text.push_str(&other.to_string()),
        }
    }

    fn write_item(&mut self, item: &Value, column: usize) {
        let gap = if has_entries(item) { self.step - 1 } else { 1 };
        self.text.push('-');
        self.text.push_str(&" ".repeat(gap));
        self.write_value(item, column + self.step);
    }

    fn write_entry(&mut self, key: &str, item: &Value, column: usize) {
        self.text.push_str(&quote(key));
        self.text.push(':');
        let item_column = if item.is_array() { column } else { column + self.step };
        if has_entries(item) {
            self.start_line(item_column);
        } else {
            self.text.push(' ');
        }
        self.write_value(item, item_column);
    }

    fn start_line(&mut self, column: usize) {
        self.text.push('\n');
        self.text.push_str(&" ".repeat(column));
    }
}

fn has_entries(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        _ => false,
    }
}

fn quote(text: &str) -> String {
    if text.contains(needs_escape) {
        return double_quote(text);
    }
    // Written bare, `<<` would be the key that merges maps.
    if text != "<<" && go::to_yaml(&text.into()) == text {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', "''"))
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn double_quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\t' | '\r' => quoted.extend(character.escape_default()),
            _ if needs_escape(character) => quoted.push_str(&format!("\\u{:04X}", u32::from(character))),
            _ => quoted.push(character),
        }
    }
    quoted.push('"');
    quoted
}
