//! The limits of one render: steps, depth, the size of a value, and memory.
//!
//! Every string, list and dict is made here, and the meter keeps a reference to each. That tells it
//! how much is still in use, and lets it free values one at a time, so that neither a chain of a
//! million lists nor a dict that holds itself can overflow the stack or leak.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::value::{ANY_LIST, Bytes, Dict, Entries, Holds, List, TEXT_LIST, Value};
use super::{Result, fail};
use crate::render::{Budget, Error};

const FULL_STEPS: usize = 3_000_000;
const QUICK_STEPS: usize = 25_000;
/// Reading or making this many bytes counts as a step.
const BYTES_PER_STEP: usize = 32;
/// Blocks, template calls, parentheses and the levels of a value, taken together.
const MAX_DEPTH: usize = 250;
const MIB: usize = 1 << 20;
pub const MAX_VALUE: usize = 4 * MIB;
const MAX_MEMORY: usize = 24 * MIB;
/// What the allocator and the meter's own reference add to each value.
const OVERHEAD: usize = 80;
/// A dict's entry, in a B-tree whose nodes are half full.
const ENTRY: usize = 80;

pub struct Meter {
    budget: Budget,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    /// Oldest first.
    made: RefCell<Vec<Value>>,
    /// Bytes that may still be made before the next sweep.
    headroom: Cell<usize>,
}

/// One level of recursion, given back when dropped.
pub struct Level<'a>(&'a Cell<usize>);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

impl Meter {
    pub fn new(budget: Budget) -> Self {
        let steps = if budget == Budget::Quick { QUICK_STEPS } else { FULL_STEPS };
        let made = Vec::with_capacity(32).into();
        Self { budget, steps_left: steps.into(), depth: 0.into(), made, headroom: (MIB / 4).into() }
    }

    pub fn step(&self, steps: usize) -> Result<()> {
        match self.steps_left.get().checked_sub(steps) {
            Some(left) => self.steps_left.set(left),
            None if self.budget == Budget::Quick => return Err(Error::OverBudget),
            None => return fail(format!("the render takes more than the limit of {FULL_STEPS} steps")),
        }
        Ok(())
    }

    pub fn read(&self, bytes: usize) -> Result<()> {
        self.step(bytes / BYTES_PER_STEP)
    }

    /// Takes a step, one level down. Everything that recurses goes through here.
    pub fn descend(&self) -> Result<Level<'_>> {
        self.step(1)?;
        if self.depth.get() == MAX_DEPTH {
            return fail(format!("templates or values nest deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth.set(self.depth.get() + 1);
        Ok(Level(&self.depth))
    }

    /// Pays for `bytes` of memory that is about to be used.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        if bytes > self.headroom.get() {
            let used = self.sweep().saturating_add(bytes);
            fits_in_memory(used)?;
            self.headroom.set(bytes + (used / 4).max(MIB / 4));
        }
        self.headroom.set(self.headroom.get() - bytes);
        self.read(bytes)
    }

    /// The same for a piece of something that the meter cannot see, whose `size` so far the caller keeps.
    pub fn reserve_more(&self, size: &mut usize, bytes: usize) -> Result<()> {
        *size += bytes;
        fits_in_memory(*size)?;
        self.reserve(bytes)
    }

    /// Frees what only the meter refers to, and measures the rest.
    fn sweep(&self) -> usize {
        let mut made = self.made.borrow_mut();
        let mut used = 0;
        // Newest first, because freeing a list may leave its older items unused.
        made.reverse();
        made.retain(|value| {
            let (references, size) = footprint(value);
            used += if references > 1 { size } else { 0 };
            references > 1
        });
        made.reverse();
        used
    }

    fn keep(&self, value: Value) -> Result<Value> {
        self.made.borrow_mut().push(value.clone());
        self.reserve(footprint(&value).1)?;
        Ok(value)
    }

    pub fn bytes(&self, text: impl AsRef<[u8]>) -> Result<Bytes> {
        fits(text.as_ref().len())?;
        let bytes = Bytes::from(text.as_ref());
        self.keep(Value::Text(bytes.clone()))?;
        Ok(bytes)
    }

    pub fn text(&self, text: impl AsRef<[u8]>) -> Result<Value> {
        self.bytes(text).map(Value::Text)
    }

    pub fn list(&self, items: impl IntoIterator<Item = Value>) -> Result<Value> {
        self.typed_list(ANY_LIST, items.into_iter().map(Ok))
    }

    pub fn texts(&self, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Value> {
        self.typed_list(TEXT_LIST, items.into_iter().map(|item| self.text(item)))
    }

    /// Stops as soon as there are too many `items`, so they may be endless.
    pub fn typed_list(
        &self,
        go_type: &'static str,
        items: impl Iterator<Item = Result<Value>>,
    ) -> Result<Value> {
        self.shared_list(go_type, items).map(Value::List)
    }

    pub fn shared_list(
        &self,
        go_type: &'static str,
        items: impl Iterator<Item = Result<Value>>,
    ) -> Result<Rc<List>> {
        let mut list = List { items: Vec::new(), go_type, nil: false };
        for item in items {
            fits(size_of_val(&*list.items))?;
            list.items.push(item?);
        }
        list.items.shrink_to_fit();
        let list = Rc::new(list);
        self.keep(Value::List(list.clone()))?;
        Ok(list)
    }

    pub fn nil_list(&self, go_type: &'static str) -> Result<Value> {
        self.keep(Value::List(List { items: Vec::new(), go_type, nil: true }.into()))
    }

    pub fn dict(
        &self,
        holds: Holds,
        entries: impl IntoIterator<Item = Result<(Bytes, Value)>>,
    ) -> Result<Value> {
        let dict = self.empty_dict(holds, false)?;
        for entry in entries {
            let (key, value) = entry?;
            self.insert(&dict, key, value)?;
        }
        Ok(Value::Dict(dict))
    }

    pub fn empty_dict(&self, holds: Holds, made_nil: bool) -> Result<Rc<Dict>> {
        let dict = Rc::new(Dict { entries: Entries::new().into(), holds, made_nil });
        self.keep(Value::Dict(dict.clone()))?;
        Ok(dict)
    }

    pub fn insert(&self, dict: &Dict, key: Bytes, value: Value) -> Result<()> {
        self.reserve(ENTRY)?;
        self.read(key.len())?;
        dict.entries.borrow_mut().insert(key, value);
        Ok(())
    }

    /// Converts JSON. Which type a number gets depends on who decoded it in Go.
    pub fn import(&self, json: &serde_json::Value, integer: fn(i64) -> Value) -> Result<Value> {
        use serde_json::Value as Json;
        let _level = self.descend()?;
        match json {
            Json::Null => Ok(Value::Nil),
            Json::Bool(truth) => Ok(Value::Bool(*truth)),
            Json::Number(number) => {
                Ok(number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or_default()), integer))
            }
            Json::String(text) => self.text(text),
            Json::Array(items) => {
                self.typed_list(ANY_LIST, items.iter().map(|item| self.import(item, integer)))
            }
            Json::Object(entries) => self.dict(
                Holds::Any,
                entries.iter().map(|(key, item)| Ok((self.bytes(key)?, self.import(item, integer)?))),
            ),
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        // Once the dicts are empty, a value refers only to older ones, which the meter still holds.
        let made = self.made.get_mut();
        for value in made.iter() {
            if let Value::Dict(dict) = value {
                dict.entries.take();
            }
        }
        while made.pop().is_some() {}
    }
}

/// How many references there are to `value`, and its size without that of the values in it.
fn footprint(value: &Value) -> (usize, usize) {
    match value {
        Value::Text(text) => (Arc::strong_count(text), OVERHEAD + text.len()),
        Value::List(list) => (Rc::strong_count(list), 2 * OVERHEAD + size_of_val(&*list.items)),
        // A B-tree's first node has room for eleven entries.
        Value::Dict(dict) => (Rc::strong_count(dict), OVERHEAD + ENTRY * (dict.len() + 5)),
        _ => (0, 0),
    }
}

/// Refuses a value of `bytes` that would be too large.
fn fits(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE {
        fail(format!("a value is larger than the limit of {} MiB", MAX_VALUE / MIB))
    } else {
        Ok(())
    }
}

fn fits_in_memory(bytes: usize) -> Result<()> {
    if bytes > MAX_MEMORY {
        return fail(format!("values take more than the limit of {} MiB of memory", MAX_MEMORY / MIB));
    }
    Ok(())
}

/// A string in the making, which refuses to outgrow the limit.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    pub fn push(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        fits(self.0.len() + text.as_ref().len())?;
        self.0.extend_from_slice(text.as_ref());
        Ok(())
    }

    pub fn push_char(&mut self, c: char) -> Result<()> {
        self.push(c.encode_utf8(&mut [0; 4]))
    }

    pub fn repeat(&mut self, text: impl AsRef<[u8]>, count: usize) -> Result<()> {
        fits(text.as_ref().len().saturating_mul(count))?;
        self.push(text.as_ref().repeat(count))
    }

    pub fn join(
        parts: impl Iterator<Item = Result<impl AsRef<[u8]>>>,
        separator: impl AsRef<[u8]>,
    ) -> Result<Self> {
        let mut out = Self::default();
        for (position, part) in parts.enumerate() {
            out.push(if position > 0 { separator.as_ref() } else { b"" })?;
            out.push(part?)?;
        }
        Ok(out)
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
