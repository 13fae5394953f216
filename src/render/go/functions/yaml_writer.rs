//! Writes a value as YAML, with the same bytes as go-yaml 2.
//!
//! The order of keys, the quotes and the line breaks all have to match. The text ends up in ConfigMaps, where
//! any difference from the old operator's text would be a change to the object.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value as Json};

use crate::render::go::{format, literal};

/// A line is broken at the first space after this column.
const LINE_WIDTH: usize = 80;

/// What `toYaml` prints: block style, sorted keys, and no line break at the end.
pub fn to_yaml(value: &Json) -> String {
    to_yaml_within(value, usize::MAX)
}

/// Does the same as [`to_yaml`], but stops once the text is longer than `limit`. The caller must refuse
/// such text.
pub fn to_yaml_within(value: &Json, limit: usize) -> String {
    let mut writer = Writer { out: String::new(), column: 0, limit };
    writer.write_node(value, if value.is_string() { 2 } else { 0 });
    if writer.out.ends_with('\n') && writer.out.len() <= limit {
        writer.out.pop();
    }
    writer.out
}

struct Writer {
    out: String,
    column: usize,
    limit: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    None,
    Single,
    Double,
}

impl Writer {
    fn push(&mut self, text: &str) {
        if self.out.len() <= self.limit {
            self.out.push_str(text);
            self.column = if text.ends_with('\n') { 0 } else { self.column + text.chars().count() };
        }
    }

    fn push_char(&mut self, c: char) {
        self.push(c.encode_utf8(&mut [0; 4]));
    }

    /// Pads to the column `indent`, on a new line if the current line is already past that column.
    fn indent(&mut self, indent: usize) {
        if self.column > indent {
            self.push("\n");
        }
        if self.out.len() <= self.limit {
            self.push(&" ".repeat(indent.saturating_sub(self.column)));
        }
    }

    /// Writes `value` from here on, with its further lines at `indent`.
    fn write_node(&mut self, value: &Json, indent: usize) {
        match value {
            Json::Array(items) if !items.is_empty() => {
                for item in items {
                    self.indent(indent);
                    self.push("- ");
                    self.write_node(item, indent + 2);
                }
            }
            Json::Object(entries) if !entries.is_empty() => {
                // go-yaml's order of keys is not quite transitive. `sort` may panic on that, and a heap
                // does not.
                let sorted = BinaryHeap::from_iter(entries.iter().map(|(key, item)| SortedEntry(key, item)));
                for SortedEntry(key, item) in sorted.into_sorted_vec() {
                    self.write_entry(key, item, indent);
                }
            }
            Json::String(text) => self.write_string(text, Some(indent)),
            Json::Number(value) => self.push(&format_number(value)),
            other => self.push(&other.to_string()),
        }
    }

    fn write_entry(&mut self, key: &str, item: &Json, indent: usize) {
        self.indent(indent);
        // A key that is long or has several lines needs YAML's explicit form, `? key`.
        if key.len() > 128 || key.contains(is_line_break) {
            self.push("? ");
            self.write_string(key, Some(indent + 2));
            self.indent(indent);
            self.push(": ");
            return self.write_node(item, indent + 2);
        }
        self.write_string(key, None);
        let (colon, indent) = match item {
            Json::Array(items) if !items.is_empty() => (":\n", indent),
            Json::Object(entries) if !entries.is_empty() => (":\n", indent + 2),
            _ => (": ", indent + 2),
        };
        self.push(colon);
        self.write_node(item, indent);
    }

    /// Writes a string in the style that go-yaml would choose. Without an `indent` it stays on one line.
    fn write_string(&mut self, text: &str, indent: Option<usize>) {
        let needs_escapes = !text.chars().all(is_printable) || text.contains(" \n");
        let is_multiline = text.contains('\n');
        let suits_block = is_multiline && !needs_escapes && !text.ends_with(' ');
        if suits_block && let Some(indent) = indent {
            self.write_block(text, indent);
        } else if needs_escapes || is_multiline || reads_as_other_type(text) {
            self.write_folded(text, Quotes::Double, indent);
        } else if can_be_plain(text) {
            self.write_folded(text, Quotes::None, indent);
        } else {
            self.write_folded(text, Quotes::Single, indent);
        }
    }

    fn write_block(&mut self, text: &str, indent: usize) {
        self.push(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.push(match text.strip_suffix('\n') {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
            Some(_) => "\n",
        });
        for line in text.split_inclusive('\n') {
            self.indent(if line == "\n" { 0 } else { indent });
            self.push(line);
        }
    }

    /// Writes a plain or quoted string. Given an `indent`, it breaks long lines at spaces.
    fn write_folded(&mut self, text: &str, quotes: Quotes, indent: Option<usize>) {
        let quote = match quotes {
            Quotes::None => "",
            Quotes::Single => "'",
            Quotes::Double => "\"",
        };
        self.push(quote);
        let mut chars = text.chars().peekable();
        let mut previous = ' ';
        while let Some(c) = chars.next() {
            let wants_break = c == ' ' && previous != ' ' && self.column > LINE_WIDTH;
            // A reader drops a space at the start of a line, unless a backslash in double quotes protects it.
            let can_break = match chars.peek() {
                Some(' ') => quotes == Quotes::Double,
                Some(_) => true,
                None => false,
            };
            if wants_break
                && can_break
                && let Some(indent) = indent
            {
                self.push("\n");
                self.indent(indent);
                if chars.peek() == Some(&' ') {
                    self.push("\\");
                }
            } else {
                self.push_escaped(c, quotes);
            }
            previous = c;
        }
        self.push(quote);
    }

    fn push_escaped(&mut self, c: char, quotes: Quotes) {
        match quotes {
            Quotes::Double if !is_printable(c) || "\n\"\\".contains(c) => self.push(&escape(c)),
            Quotes::Single if c == '\'' => self.push("''"),
            _ => self.push_char(c),
        }
    }
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    c == '\n' || (matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}' && !is_line_break(c))
}

fn escape(c: char) -> String {
    let letter = match c {
        '\0' => '0',
        '\x07' => 'a',
        '\x08' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\x0b' => 'v',
        '\x0c' => 'f',
        '\r' => 'r',
        '\x1b' => 'e',
        '"' | '\\' => c,
        '\u{85}' => 'N',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{ff}' => return format!("\\x{:02X}", u32::from(c)),
        ..='\u{ffff}' => return format!("\\u{:04X}", u32::from(c)),
        _ => return format!("\\U{:08X}", u32::from(c)),
    };
    format!("\\{letter}")
}

fn can_be_plain(text: &str) -> bool {
    !(text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || matches!(text, "-" | "?"))
}

/// Whether YAML 1.1 takes `text`, unquoted, for something other than a string.
fn reads_as_other_type(text: &str) -> bool {
    const WORDS: &str = "~ null Null NULL y Y yes Yes YES n N no No NO true True TRUE false False FALSE \
        on On ON off Off OFF .nan .NaN .NAN .inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF";
    static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let base_60 = r"[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?";
        let date = r"\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])";
        let clock = r"\d\d?:\d\d?:\d\d?([.,]\d+)?";
        Regex::new(&format!(r"(?-u)^({base_60}|{date}([Tt]{clock}(Z|[-+]\d\d:\d\d)| +{clock})?)$")).ok()
    });
    if text.is_empty() || (text.len() <= 5 && WORDS.split(' ').any(|word| word == text)) {
        return true;
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return false;
    }
    let digits = if text.starts_with('.') { text.into() } else { text.replace('_', "") };
    literal::parse_int(&digits).is_some()
        || digits.strip_prefix("0x").is_some_and(|hex| u64::from_str_radix(hex, 16).is_ok())
        || digits.parse().is_ok_and(f64::is_finite)
        || (text.contains([':', '-']) && TIME.as_ref().is_some_and(|time| time.is_match(text)))
}

/// Go converts a value to JSON on its way to YAML, so a whole float is written as an integer.
fn format_number(value: &Number) -> String {
    let float = match value.as_f64() {
        Some(float) if value.is_f64() => float,
        _ => return value.to_string(),
    };
    if float == 0.0 {
        // This drops the sign of a negative zero.
        return "0".into();
    }
    let is_integer = float.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(&float);
    if is_integer { float.to_string() } else { format::general_float(float, None) }
}

/// A key and its value, ordered by [`compare_keys`].
#[derive(PartialEq, Eq)]
struct SortedEntry<'a>(&'a str, &'a Json);

impl Ord for SortedEntry<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        compare_keys(self.0, other.0)
    }
}

impl PartialOrd for SortedEntry<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// go-yaml's order of keys. Letters come after all other characters, and runs of digits are compared as
/// numbers, so `a2` comes before `a10`.
fn compare_keys(left: &str, right: &str) -> Ordering {
    let first_difference = left.char_indices().zip(right.chars()).find(|((_, left), right)| left != right);
    let Some(((offset, left_char), right_char)) = first_difference else {
        return left.len().cmp(&right.len());
    };
    if left_char.is_alphabetic() || right_char.is_alphabetic() {
        return left_char.is_alphabetic().cmp(&right_char.is_alphabetic()).then(left_char.cmp(&right_char));
    }
    // If the keys differ in the middle of a number, zeros that follow are significant. A leading 1
    // keeps them.
    let mut shared_digits = left[..offset].bytes().rev().take_while(u8::is_ascii_digit);
    let is_mid_number = shared_digits.any(|digit| digit != b'0');
    let leading_digit = u64::from(is_mid_number);
    let left_number = number_and_length(leading_digit, &left[offset..]);
    let right_number = number_and_length(leading_digit, &right[offset..]);
    left_number.cmp(&right_number).then(left_char.cmp(&right_char))
}

/// Appends the digits that `text` starts with to `number`. Returns the result and the count of those digits.
fn number_and_length(mut number: u64, text: &str) -> (u64, usize) {
    let mut length = 0;
    for digit in text.bytes().take_while(u8::is_ascii_digit) {
        number = number.saturating_mul(10).saturating_add((digit - b'0').into());
        length += 1;
    }
    (number, length)
}
