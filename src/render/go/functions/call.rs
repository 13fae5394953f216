//! Gives a function its arguments. Each accessor checks the type as Go does, and charges for reading
//! the value.

use std::borrow::Cow;
use std::rc::Rc;

use super::RegexCache;
use crate::render::Lookups;
use crate::render::go::meter::Meter;
use crate::render::go::syntax_tree::{Literal, Operand, Term};
use crate::render::go::value::{Dict, DictType, IntType, Value};
use crate::render::go::{Result, fail};

/// One call's arguments, and what else a function may use.
pub struct Call<'a> {
    pub values: &'a [Value],
    /// The arguments as they are written in the template. A piped argument is in `values` but not here.
    pub written: &'a [Operand],
    pub meter: &'a Meter,
    pub lookups: &'a Lookups,
    pub regex_cache: &'a RegexCache,
}

impl<'a> Call<'a> {
    pub fn wrong_type<T>(&self, index: usize, wanted: &str) -> Result<T> {
        let got = match self.values.get(index) {
            Some(Value::Missing) => "a missing value",
            _ => self.argument(index).go_type(),
        };
        fail(format!("argument {} must be {wanted}, not {got}", index + 1))
    }

    /// Go converts a constant, but no other number, to the type that a function wants.
    fn is_constant(&self, index: usize) -> bool {
        matches!(
            self.written.get(index),
            Some(Operand { term: Term::Literal(Literal::Int(_) | Literal::Float(_)), .. })
        )
    }

    /// The argument at `index`, of any type. A missing value, or an argument that was not given, is nil.
    pub fn argument(&self, index: usize) -> &'a Value {
        match self.values.get(index) {
            None | Some(Value::Missing) => &Value::Nil,
            Some(value) => value,
        }
    }

    /// Reads every argument from `start` on with `read`, which is an accessor such as [`Self::text`].
    pub fn arguments_from<T>(
        &self,
        start: usize,
        read: impl Fn(&Self, usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        (start..self.values.len()).map(|index| read(self, index)).collect()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'a Value> {
        (0..self.values.len()).map(|index| self.argument(index))
    }

    pub fn text(&self, index: usize) -> Result<&'a [u8]> {
        let Value::Text(text) = self.argument(index) else { return self.wrong_type(index, "a string") };
        self.meter.charge_bytes(text.len())?;
        Ok(text)
    }

    /// A string that the function will process byte by byte, which costs more than copying it.
    pub fn text_to_scan(&self, index: usize) -> Result<&'a [u8]> {
        let text = self.text(index)?;
        self.meter.charge_steps(text.len() / 3)?;
        Ok(text)
    }

    /// The same as [`Self::text_to_scan`], with U+FFFD in place of bytes that are not UTF-8.
    pub fn utf8_text(&self, index: usize) -> Result<Cow<'a, str>> {
        self.text_to_scan(index).map(String::from_utf8_lossy)
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        match *self.argument(index) {
            Value::Int(number, IntType::Int) => Ok(number),
            Value::Float(number) if self.is_constant(index) && number == (number as i64) as f64 => {
                Ok(number as i64)
            }
            _ => self.wrong_type(index, "an int (the function int converts)"),
        }
    }

    pub fn float(&self, index: usize) -> Result<f64> {
        match *self.argument(index) {
            Value::Float(number) => Ok(number),
            Value::Int(number, _) if self.is_constant(index) => Ok(number as f64),
            _ => self.wrong_type(index, "a float64"),
        }
    }

    pub fn list(&self, index: usize) -> Result<&'a [Value]> {
        let Value::List(list) = self.argument(index) else { return self.wrong_type(index, "a list") };
        self.meter.charge_bytes(size_of_val(&*list.items))?;
        Ok(&list.items)
    }

    /// As in Go, a missing value is accepted as a nil dict.
    pub fn dict(&self, index: usize) -> Result<Rc<Dict>> {
        match self.values.get(index) {
            Some(Value::Dict(dict)) if dict.dict_type != DictType::Text => Ok(dict.clone()),
            Some(Value::Missing) => self.meter.new_nil_dict(DictType::Any),
            _ => self.wrong_type(index, "a dict"),
        }
    }
}
