//! `toToml`, in the layout of Go's BurntSushi/toml: plain keys first, then indented tables.

use super::{Call, Family};
use crate::render::Error;
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{Bytes, Value};
use crate::render::go::{Result, fail, format};

pub const FAMILY: Family = &[("toToml", 1..=1, to_toml)];

/// As in the old operator, the message about a value that TOML cannot hold is the result.
fn to_toml(call: &Call) -> Result<Value> {
    let mut writer = Writer { out: Buffer::default(), path: Vec::new(), meter: call.meter };
    let written = match call.argument(0) {
        Value::Nil => return call.wrong_type(0, "a value"),
        value => writer.entry(value),
    };
    match written {
        Err(Error::Failed { cause, .. }) if cause.starts_with("toml: ") => call.meter.new_text(cause),
        _ => written.and_then(|()| call.meter.new_text(writer.out)),
    }
}

struct Writer<'a> {
    out: Buffer,
    /// The keys that lead to the value being written.
    path: Vec<Bytes>,
    meter: &'a Meter,
}

impl Writer<'_> {
    fn is_table(&self, value: &Value) -> Result<bool> {
        let Value::List(list) = value else { return Ok(matches!(value, Value::Dict(_))) };
        self.meter.charge_steps(list.items.len() / 8)?;
        if list.items.iter().any(Value::is_nil) {
            return fail("toml: cannot encode array with nil element");
        }
        Ok(value.is_true() && list.items.iter().all(|item| matches!(item, Value::Dict(_))))
    }

    /// Calls `write` for each entry of a dict that is not nil, tables last.
    fn each(
        &mut self,
        dict: &Value,
        mut write: impl FnMut(&mut Self, &Bytes, &Value) -> Result<()>,
    ) -> Result<()> {
        let Value::Dict(dict) = dict else { return Ok(()) };
        for tables in [false, true] {
            for (key, item) in dict.entries.borrow().iter() {
                self.meter.charge_steps(1)?;
                if !item.is_nil() && self.is_table(item)? == tables {
                    write(self, key, item)?;
                }
            }
        }
        Ok(())
    }

    fn entry(&mut self, value: &Value) -> Result<()> {
        let _level = self.meter.descend()?;
        let is_table = self.is_table(value)?;
        match (value, self.path.last().cloned()) {
            (Value::List(_), None) if is_table => fail("toml: top-level values must be Go maps or structs"),
            (Value::List(list), _) if is_table => list.items.iter().try_for_each(|item| self.table(item, 2)),
            _ if is_table => self.table(value, 1),
            (_, None) => self.inline(value),
            (_, Some(key)) => {
                self.out.repeat("  ", self.path.len() - 1)?;
                self.pair(&key, value)?;
                self.out.push("\n")
            }
        }
    }

    /// One bracket makes a table, and two make an item of an array of tables.
    fn table(&mut self, dict: &Value, brackets: usize) -> Result<()> {
        if let Some(depth) = self.path.len().checked_sub(1) {
            let gap = (depth == 0 || brackets == 2) && !self.out.as_ref().is_empty();
            self.out.push(if gap { "\n" } else { "" })?;
            self.out.repeat("  ", depth)?;
            self.out.repeat("[", brackets)?;
            for (position, key) in self.path.clone().iter().enumerate() {
                self.out.push(if position > 0 { "." } else { "" })?;
                self.key(key)?;
            }
            self.out.repeat("]", brackets)?;
            self.out.push("\n")?;
        }
        self.each(dict, |writer, key, item| {
            writer.path.push(key.clone());
            writer.entry(item)?;
            writer.path.pop();
            Ok(())
        })
    }

    fn pair(&mut self, key: &[u8], value: &Value) -> Result<()> {
        self.key(key)?;
        self.out.push(" = ")?;
        self.inline(value)
    }

    fn key(&mut self, key: &[u8]) -> Result<()> {
        self.meter.charge_steps(1 + key.len() / 8)?;
        let bare =
            !key.is_empty() && key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        if bare { self.out.push(key) } else { self.string(key) }
    }

    fn inline(&mut self, value: &Value) -> Result<()> {
        let _level = self.meter.descend()?;
        let mut separator = "";
        match value.dereference() {
            Value::List(list) => {
                self.out.push("[")?;
                for item in &list.items {
                    self.out.push(std::mem::replace(&mut separator, ", "))?;
                    self.inline(item)?;
                }
                self.out.push("]")
            }
            Value::Dict(_) => {
                self.out.push("{")?;
                self.each(value, |writer, key, item| {
                    writer.out.push(std::mem::replace(&mut separator, ", "))?;
                    writer.pair(key, item)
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
            Value::Time(at, _) => self.string(at.to_string().as_bytes()),
            text @ (Value::Text(_) | Value::Named(_) | Value::Version(_)) => {
                self.string(&format::to_text(text, self.meter)?)
            }
            other => fail(format!("cannot write {} as TOML", other.go_type())),
        }
    }

    fn string(&mut self, text: &[u8]) -> Result<()> {
        self.meter.charge_steps(text.len() / 2)?;
        self.out.push("\"")?;
        for &byte in text {
            match byte {
                b'"' | b'\\' => self.out.push([b'\\', byte]),
                8..=10 | 12 | 13 => self.out.push([b'\\', b"btnvfr"[usize::from(byte) - 8]]),
                _ if byte.is_ascii_control() => self.out.push(format!("\\u{byte:04x}")),
                _ => self.out.push([byte]),
            }?;
        }
        self.out.push("\"")
    }
}
