//! Gives a scalar the type that kubectl's sigs.k8s.io/yaml gives it: `no` is false, `010` is 8, and a date
//! is a string.

use std::borrow::Cow;

use granit_parser::ScalarStyle;
use serde_json::{Number, Value};

#[derive(Clone, Debug)]
pub struct Scalar<'a> {
    pub text: Cow<'a, str>,
    pub style: Style,
    pub tag: Option<Tag>,
}

/// How a scalar was written. A quoted or block scalar is a string, unless a tag says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    Block,
    /// Text that Jinja's `to_yaml` made, and that was printed on a line of its own. It is a string too.
    PrintedYaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Null,
    Bool,
    Int,
    Float,
    Binary,
    Merge,
    /// `!!str`, and every tag that kubectl does not know.
    Text,
}

/// A scalar's type and value in YAML. JSON cannot hold all of these: it has no infinity and no null key.
enum Resolved {
    Null,
    Bool(bool),
    Int(Number),
    Float(f64),
    Text,
}

impl<'a> Scalar<'a> {
    pub(super) fn new(text: Cow<'a, str>, style: ScalarStyle, tag: Option<&granit_parser::Tag>) -> Self {
        let style = match style {
            ScalarStyle::Plain => Style::Plain,
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => Style::Quoted,
            _ => Style::Block,
        };
        let tag = tag.map(|tag| match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
            Some("null") => Tag::Null,
            Some("bool") => Tag::Bool,
            Some("int") => Tag::Int,
            Some("float") => Tag::Float,
            Some("binary") => Tag::Binary,
            Some("merge") => Tag::Merge,
            _ => Tag::Text,
        });
        Self { text, style, tag }
    }

    /// A scalar that is text, whatever it looks like.
    pub fn quoted(text: impl Into<Cow<'a, str>>) -> Self {
        Self { text: text.into(), style: Style::Quoted, tag: None }
    }

    /// Whether the scalar has neither quotes nor a tag, so that its text decides its type.
    pub fn is_bare(&self) -> bool {
        self.style == Style::Plain && self.tag.is_none()
    }

    pub fn is_null(&self) -> bool {
        self.is_bare() && matches!(resolve_bare(&self.text), Resolved::Null)
    }

    pub(super) fn is_merge_key(&self) -> bool {
        self.text == "<<" && (self.is_bare() || self.tag == Some(Tag::Merge))
    }

    pub(super) fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self.resolve()? {
            Resolved::Null => Value::Null,
            Resolved::Bool(value) => value.into(),
            Resolved::Int(value) => value.into(),
            // Go prints a whole float as an integer, and the API server reads it as one.
            Resolved::Float(value) => match parse_integer(&value.to_string()) {
                Some(whole) => whole.into(),
                None => Number::from_f64(value).ok_or("JSON has no infinity or NaN")?.into(),
            },
            Resolved::Text => self.into_text()?.into(),
        })
    }

    pub(super) fn into_key(self) -> Result<String, &'static str> {
        match self.resolve()? {
            Resolved::Null => Err("a key is null"),
            Resolved::Bool(value) => Ok(value.to_string()),
            Resolved::Int(value) if value.is_i64() => Ok(value.to_string()),
            Resolved::Int(_) => Err("a key is too large a number"),
            Resolved::Float(value) => Ok(format_float_key(value as f32)),
            Resolved::Text => self.into_text(),
        }
    }

    fn resolve(&self) -> Result<Resolved, &'static str> {
        const MISMATCH: &str = "a value does not fit its tag";
        let tag = match self.tag {
            None if self.style == Style::Plain => return Ok(resolve_bare(&self.text)),
            None | Some(Tag::Text | Tag::Binary | Tag::Merge) => return Ok(Resolved::Text),
            Some(tag) => tag,
        };
        let resolved = resolve_bare(&self.text);
        match (tag, &resolved) {
            (Tag::Null, Resolved::Null)
            | (Tag::Bool, Resolved::Bool(_))
            | (Tag::Int, Resolved::Int(_))
            | (Tag::Float, Resolved::Float(_)) => Ok(resolved),
            (Tag::Float, Resolved::Int(number)) => {
                let number = number.as_i64().ok_or(MISMATCH)?;
                Ok(Resolved::Float(number as f64))
            }
            _ => Err(MISMATCH),
        }
    }

    fn into_text(self) -> Result<String, &'static str> {
        if self.tag != Some(Tag::Binary) {
            return Ok(self.text.into_owned());
        }
        match data_encoding::BASE64_MIME.decode(self.text.as_bytes()) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(_) => Err("a `!!binary` value is not base64"),
        }
    }
}

fn resolve_bare(text: &str) -> Resolved {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Resolved::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Resolved::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Resolved::Bool(false)
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Resolved::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Resolved::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Resolved::Float(f64::NAN),
        // After a leading dot Go allows an underscore only between digits.
        _ if text.starts_with("._") || (text.starts_with('.') && text.ends_with('_')) => Resolved::Text,
        _ if text.starts_with(|first| matches!(first, '0'..='9' | '+' | '-' | '.')) => resolve_number(text),
        _ => Resolved::Text,
    }
}

/// Resolves text that starts as a number does. It is a string if it turns out to be no number.
fn resolve_number(text: &str) -> Resolved {
    let digits = text.replace('_', "");
    if let Some(integer) = parse_integer(&digits) {
        return Resolved::Int(integer);
    }
    match digits.parse::<f64>() {
        // Rust also parses `+inf` and `1e999`, which kubectl takes for strings.
        Ok(float) if float.is_finite() => Resolved::Float(float),
        _ => Resolved::Text,
    }
}

/// A 64-bit integer in any of Go's spellings.
fn parse_integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    // Rust would accept a second sign here, as in `0x+1`.
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Number::from_i128(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Formats a float as Go's `%g` does, which is how kubectl turns a float into a JSON key.
fn format_float_key(value: f32) -> String {
    let scientific = format!("{value:e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan");
    };
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..6 => value.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}
