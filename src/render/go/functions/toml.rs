//! Helm's `toToml`, in the layout of Go's BurntSushi/toml: plain keys first, and then indented tables.

use super::{Call, FunctionTable};
use crate::render::Error;
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{Bytes, Value};
use crate::render::go::{Result, fail, format};

pub const FUNCTIONS: FunctionTable = &[("toToml", 1..=1, to_toml)];

/// If TOML cannot hold the value, the error message is the function's result, as it was in the old operator.
fn to_toml(call: &Call) -> Result<Value> {
    let mut writer = Writer { out: Buffer::default(), path: Vec::new(), meter: call.meter };
    let written = match call.argument(0) {
        Value::Nil => return call.wrong_type(0, "a value"),
        value => writer.write_entry(value),
    };
    match written {
        Err(Error::Failed { cause, .. }) if cause.starts_with("toml: ") => call.meter.new_text(cause),
        Err(error) => Err(error),
        Ok(()) => call.meter.new_text(writer.out),
    }
}

struct Writer<'a> {
    out: Buffer,
    /// The keys that lead to the value being written.
    path: Vec<Bytes>,
    meter: &'a Meter,
}

#[derive(Clone, Copy, PartialEq)]
enum Header {
    /// `[a.b]`
    Table,
    /// `[[a.b]]`, which starts one item of an array of tables.
    ArrayItem,
}

impl Writer<'_> {
    /// Whether `value` is written under a header: it is a dict, or a list of dicts that is not empty.
    fn is_table(&self, value: &Value) -> Result<bool> {
        let Value::List(list) = value else { return Ok(matches!(value, Value::Dict(_))) };
        self.meter.charge_steps(list.items.len() / 8)?;
        if list.items.iter().any(Value::is_nil) {
            return fail("toml: cannot encode array with nil element");
        }
        Ok(value.is_true() && list.items.iter().all(|item| matches!(item, Value::Dict(_))))
    }

    /// Calls `write` for each entry of `dict` whose value is not nil. Tables come after all other entries.
    fn for_each_entry(
        &mut self,
        dict: &Value,
        mut write: impl FnMut(&mut Self, &Bytes, &Value) -> Result<()>,
    ) -> Result<()> {
        let Value::Dict(dict) = dict else { return Ok(()) };
        for wants_tables in [false, true] {
            for (key, item) in dict.read_all().iter() {
                self.meter.charge_steps(1)?;
                if !item.is_nil() && self.is_table(item)? == wants_tables {
                    write(self, key, item)?;
                }
            }
        }
        Ok(())
    }

    fn write_entry(&mut self, value: &Value) -> Result<()> {
        let _level = self.meter.descend()?;
        let is_table = self.is_table(value)?;
        match (value, self.path.last().cloned()) {
            (Value::List(_), None) if is_table => fail("toml: top-level values must be Go maps or structs"),
            (Value::List(list), _) if is_table => {
                list.items.iter().try_for_each(|item| self.write_table(item, Header::ArrayItem))
            }
            _ if is_table => self.write_table(value, Header::Table),
            (_, None) => self.write_inline(value),
            (_, Some(key)) => {
                self.out.repeat("  ", self.path.len() - 1)?;
                self.write_pair(&key, value)?;
                self.out.push("\n")
            }
        }
    }

    fn write_table(&mut self, dict: &Value, header: Header) -> Result<()> {
        // The top-level table has no header.
        if !self.path.is_empty() {
            self.write_header(header)?;
        }
        self.for_each_entry(dict, |writer, key, item| {
            writer.path.push(key.clone());
            writer.write_entry(item)?;
            writer.path.pop();
            Ok(())
        })
    }

    fn write_header(&mut self, header: Header) -> Result<()> {
        let depth = self.path.len() - 1;
        let wants_blank_line = depth == 0 || header == Header::ArrayItem;
        if wants_blank_line && !self.out.as_ref().is_empty() {
            self.out.push("\n")?;
        }
        let (open, close) = match header {
            Header::Table => ("[", "]\n"),
            Header::ArrayItem => ("[[", "]]\n"),
        };
        self.out.repeat("  ", depth)?;
        self.out.push(open)?;
        for (position, key) in self.path.clone().iter().enumerate() {
            if position > 0 {
                self.out.push(".")?;
            }
            self.write_key(key)?;
        }
        self.out.push(close)
    }

    fn write_pair(&mut self, key: &[u8], value: &Value) -> Result<()> {
        self.write_key(key)?;
        self.out.push(" = ")?;
        self.write_inline(value)
    }

    fn write_key(&mut self, key: &[u8]) -> Result<()> {
        self.meter.charge_steps(1 + key.len() / 8)?;
        let is_bare =
            !key.is_empty() && key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        if is_bare { self.out.push(key) } else { self.write_string(key) }
    }

    fn write_inline(&mut self, value: &Value) -> Result<()> {
        let _level = self.meter.descend()?;
        let mut separator = "";
        match value.dereference() {
            Value::List(list) => {
                self.out.push("[")?;
                for item in &list.items {
                    self.out.push(separator)?;
                    separator = ", ";
                    self.write_inline(item)?;
                }
                self.out.push("]")
            }
            Value::Dict(_) => {
                self.out.push("{")?;
                self.for_each_entry(value, |writer, key, item| {
                    writer.out.push(separator)?;
                    separator = ", ";
                    writer.write_pair(key, item)
                })?;
                self.out.push("}")
            }
            Value::Float(number) if !number.is_finite() => {
                self.out.push(format!("{number:+}").to_lowercase())
            }
            Value::Float(number) if number.fract() == 0.0 => self.out.push(format!("{number}.0")),
            Value::Float(number) => self.out.push(number.to_string()),
            Value::Int(number, _) => self.out.push(number.to_string()),
            Value::Bool(truth) => self.out.push(truth.to_string()),
            Value::Time(at, _) => self.write_string(at.to_string().as_bytes()),
            text @ (Value::Text(_) | Value::Named(_) | Value::Version(_)) => {
                self.write_string(&format::to_text(text, self.meter)?)
            }
            other => fail(format!("cannot write {} as TOML", other.go_type())),
        }
    }

    fn write_string(&mut self, text: &[u8]) -> Result<()> {
        self.meter.charge_steps(text.len() / 2)?;
        self.out.push("\"")?;
        for &byte in text {
            match byte {
                b'"' | b'\\' => self.out.push([b'\\', byte]),
                b'\x08' => self.out.push("\\b"),
                b'\t' => self.out.push("\\t"),
                b'\n' => self.out.push("\\n"),
                b'\x0c' => self.out.push("\\f"),
                b'\r' => self.out.push("\\r"),
                _ if byte.is_ascii_control() => self.out.push(format!("\\u{byte:04x}")),
                _ => self.out.push([byte]),
            }?;
        }
        self.out.push("\"")
    }
}
