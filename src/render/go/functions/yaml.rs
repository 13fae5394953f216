//! YAML in and out. The writer makes go-yaml 2's choices of order, quotes and line breaks, because
//! its text ends up in ConfigMaps, where any difference is a change.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value as Json, json};

use super::{Call, Family, json};
use crate::render::go::meter::MAX_VALUE_BYTES;
use crate::render::go::value::Value;
use crate::render::go::{Result, format, literal};
use crate::render::yaml;

pub const FAMILY: Family = &[
    ("toYaml", 1..=1, |call| json::or_empty(call, encode(call))),
    ("fromYaml", 1..=1, |call| json::as_dict(parse(call, json!({}))?, WRONG_TYPE, call.meter)),
    ("fromYamlArray", 1..=1, |call| json::as_list(parse(call, json!([]))?, WRONG_TYPE, call.meter)),
];

/// How Go's message about a document of the wrong type starts.
const WRONG_TYPE: &str = "error unmarshaling JSON: while decoding JSON: ";

/// A line is broken at the first space after this column.
const WIDTH: usize = 80;

/// What `toYaml` prints: block style, sorted keys, and no line break at the end.
pub fn to_yaml(value: &Json) -> String {
    write(value, usize::MAX)
}

/// The first document, or else `empty`.
fn parse(call: &Call, empty: Json) -> Result<json::Parsed> {
    let text = call.utf8_text(0)?;
    call.meter.charge_steps(100 + text.len())?;
    json::reserve_tree(text.as_bytes(), b":{?", b",[-", call.meter)?;
    if text.contains('&') && text.contains('*') {
        // The reader lets aliases add about this much.
        call.meter.reserve_memory((2 << 20) + 256 * text.len())?;
    }
    Ok(match yaml::read(&text) {
        Ok(documents) => Ok(documents.into_iter().next().filter(|first| !first.is_null()).unwrap_or(empty)),
        Err(fault) => Err(format!("error converting YAML to JSON: yaml: {fault}")),
    })
}

fn encode(call: &Call) -> Result<Value> {
    let text = write(&json::export(call.argument(0), &mut 0, call.meter)?, MAX_VALUE_BYTES);
    call.meter.charge_steps(text.len() + 10 * text.lines().count())?;
    call.meter.new_text(text)
}

/// Gives up once the text is longer than `limit`.
fn write(value: &Json, limit: usize) -> String {
    let mut writer = Writer { out: String::new(), column: 0, limit };
    writer.node(value, if value.is_string() { 2 } else { 0 });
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

    /// Goes to the column `indent`, on a new line if this one is past it.
    fn indent(&mut self, indent: usize) {
        if self.column > indent {
            self.push("\n");
        }
        if self.out.len() <= self.limit {
            self.push(&" ".repeat(indent.saturating_sub(self.column)));
        }
    }

    /// Writes `value` from here on, with its further lines at `indent`.
    fn node(&mut self, value: &Json, indent: usize) {
        match value {
            Json::Array(items) if !items.is_empty() => {
                for item in items {
                    self.indent(indent);
                    self.push("- ");
                    self.node(item, indent + 2);
                }
            }
            Json::Object(entries) if !entries.is_empty() => {
                // Unlike `sort`, a heap puts up with an order that is not quite transitive.
                let sorted = BinaryHeap::from_iter(entries.iter().map(|(key, item)| Entry(key, item)));
                for Entry(key, item) in sorted.into_sorted_vec() {
                    self.entry(key, item, indent);
                }
            }
            Json::String(text) => self.string(text, Some(indent)),
            Json::Number(value) => self.push(&number(value)),
            other => self.push(&other.to_string()),
        }
    }

    fn entry(&mut self, key: &str, item: &Json, indent: usize) {
        self.indent(indent);
        if key.len() > 128 || key.contains(is_break) {
            self.push("? ");
            self.string(key, Some(indent + 2));
            self.indent(indent);
            self.push(": ");
            return self.node(item, indent + 2);
        }
        self.string(key, None);
        let (colon, indent) = match item {
            Json::Array(items) if !items.is_empty() => (":\n", indent),
            Json::Object(entries) if !entries.is_empty() => (":\n", indent + 2),
            _ => (": ", indent + 2),
        };
        self.push(colon);
        self.node(item, indent);
    }

    /// Without an `indent` the string stays on one line.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        let printable = text.chars().all(is_printable) && !text.contains(" \n");
        match indent {
            Some(indent) if printable && text.contains('\n') && !text.ends_with(' ') => {
                self.block(text, indent)
            }
            _ if !printable || text.contains('\n') || reads_as_other_type(text) => {
                self.folded(text, "\"", indent)
            }
            _ => self.folded(text, if can_be_plain(text) { "" } else { "'" }, indent),
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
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

    fn folded(&mut self, text: &str, quote: &str, indent: Option<usize>) {
        self.push(quote);
        let (mut chars, mut before) = (text.chars().peekable(), ' ');
        while let Some(c) = chars.next() {
            let may_break = c == ' ' && before != ' ' && self.column > WIDTH;
            match (indent.filter(|_| may_break), chars.peek(), quote) {
                (Some(indent), Some(&next), _) if next != ' ' || quote == "\"" => {
                    self.push("\n");
                    self.indent(indent);
                    self.push(if next == ' ' { "\\" } else { "" });
                }
                (.., "\"") if !is_printable(c) || "\n\"\\".contains(c) => self.push(&escape(c)),
                (.., "'") if c == '\'' => self.push("''"),
                _ => self.push_char(c),
            }
            before = c;
        }
        self.push(quote);
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    c == '\n' || (matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}' && !is_break(c))
}

fn escape(c: char) -> String {
    let short =
        "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}".chars().zip("0abtnvfre\"\\NLP".chars());
    match (short.into_iter().find(|&(raw, _)| raw == c), u32::from(c)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (_, code @ ..=0xff) => format!("\\x{code:02X}"),
        (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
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

/// The value goes through JSON in Go, where a whole number loses its type.
fn number(value: &Number) -> String {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(0.0) => "0".into(),
        Some(float) if float.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(&float) => {
            float.to_string()
        }
        Some(float) => format::general_float(float, None),
        None => value.to_string(),
    }
}

/// Ordered by key: letters after everything else, and runs of digits by their value.
#[derive(PartialEq, Eq)]
struct Entry<'a>(&'a str, &'a Json);

impl Ord for Entry<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let Some(((at, left), right)) = self.0.char_indices().zip(other.0.chars()).find(|((_, a), b)| a != b)
        else {
            return self.0.len().cmp(&other.0.len());
        };
        if left.is_alphabetic() || right.is_alphabetic() {
            return (left.is_alphabetic(), left).cmp(&(right.is_alphabetic(), right));
        }
        let shared = self.0.split_at(at).0.bytes().rev();
        let mid_number = shared.take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
        let number = |key: &str| {
            let digits = key.bytes().skip(at).take_while(u8::is_ascii_digit);
            digits.fold((u64::from(mid_number), 0), |(sum, length), digit| {
                (sum.saturating_mul(10).saturating_add((digit - b'0').into()), length + 1)
            })
        };
        (number(self.0), left).cmp(&(number(other.0), right))
    }
}

impl PartialOrd for Entry<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
