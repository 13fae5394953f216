//! Enforces the limits of one Go render: its steps, its depth, the size of each value, and its total memory.
//!
//! Every string, list and dict is created through the meter, which keeps a reference to each. The reference
//! counts tell the meter how much memory is still in use. They also let it free values one at a time, so that
//! a chain of a million lists cannot overflow the stack, and a dict that contains itself does not leak.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::value::{ANY_LIST, Bytes, Dict, DictType, List, TEXT_LIST, Value};
use super::{Result, fail};
use crate::render::{Effort, Error};

const FULL_STEPS: usize = 3_000_000;
const QUICK_STEPS: usize = 25_000;
/// Reading or making this many bytes counts as a step.
const BYTES_PER_STEP: usize = 32;
/// Blocks, template calls, parentheses and the levels of a value all count towards this one depth.
const MAX_DEPTH: usize = 250;
const MIB: usize = 1 << 20;
pub const MAX_VALUE_BYTES: usize = 4 * MIB;
const MAX_MEMORY_BYTES: usize = 24 * MIB;
/// Measuring the memory in use visits every value, so at least this many bytes are allocated in between.
const MIN_HEADROOM: usize = MIB / 4;
/// What the allocator and the meter's own reference add to each value.
const VALUE_OVERHEAD_BYTES: usize = 80;
/// The size of a dict's entry, in a B-tree whose nodes are half full.
const DICT_ENTRY_BYTES: usize = 80;

pub struct Meter {
    effort: Effort,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    /// Every value that has been created and not yet freed, oldest first.
    values: RefCell<Vec<Value>>,
    /// How many more bytes may be allocated before the memory in use is measured again.
    headroom: Cell<usize>,
}

/// Counts as one level of recursion until it is dropped.
pub struct DepthGuard<'a>(&'a Cell<usize>);

impl Drop for DepthGuard<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

impl Meter {
    pub fn new(effort: Effort) -> Self {
        let steps = match effort {
            Effort::Quick => QUICK_STEPS,
            Effort::Full => FULL_STEPS,
        };
        Self {
            effort,
            steps_left: Cell::new(steps),
            depth: Cell::new(0),
            values: RefCell::new(Vec::with_capacity(32)),
            headroom: Cell::new(MIN_HEADROOM),
        }
    }

    pub fn charge_steps(&self, steps: usize) -> Result<()> {
        match self.steps_left.get().checked_sub(steps) {
            Some(left) => self.steps_left.set(left),
            None if self.effort == Effort::Quick => return Err(Error::NeedsFullEffort),
            None => return fail(format!("the render takes more than the limit of {FULL_STEPS} steps")),
        }
        Ok(())
    }

    /// Charges steps for reading or writing `bytes` bytes.
    pub fn charge_bytes(&self, bytes: usize) -> Result<()> {
        self.charge_steps(bytes / BYTES_PER_STEP)
    }

    /// Charges a step and enters one level of recursion. Every recursive function calls this first.
    pub fn descend(&self) -> Result<DepthGuard<'_>> {
        self.charge_steps(1)?;
        if self.depth.get() == MAX_DEPTH {
            return fail(format!("templates or values nest deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth.set(self.depth.get() + 1);
        Ok(DepthGuard(&self.depth))
    }

    /// Checks that `bytes` more bytes fit in memory, and charges steps for filling them.
    pub fn reserve_memory(&self, bytes: usize) -> Result<()> {
        if bytes > self.headroom.get() {
            let used = self.free_unused().saturating_add(bytes);
            check_memory(used)?;
            self.headroom.set(bytes + (used / 4).max(MIN_HEADROOM));
        }
        self.headroom.set(self.headroom.get() - bytes);
        self.charge_bytes(bytes)
    }

    /// Reserves memory for one more piece of a structure that the meter does not track, such as a JSON tree.
    /// The caller keeps that structure's total in `size`.
    pub fn reserve_untracked(&self, size: &mut usize, bytes: usize) -> Result<()> {
        *size += bytes;
        check_memory(*size)?;
        self.reserve_memory(bytes)
    }

    /// Frees the values that only the meter refers to, and returns the size of the others.
    fn free_unused(&self) -> usize {
        let mut values = self.values.borrow_mut();
        // The newest values go first, because freeing a list may leave its older items unused.
        values.reverse();
        let mut bytes_in_use = 0;
        values.retain(|value| {
            let is_in_use = reference_count(value) > 1;
            if is_in_use {
                bytes_in_use += own_size(value);
            }
            is_in_use
        });
        values.reverse();
        bytes_in_use
    }

    fn track(&self, value: Value) -> Result<Value> {
        self.values.borrow_mut().push(value.clone());
        self.reserve_memory(own_size(&value))?;
        Ok(value)
    }

    pub fn new_bytes(&self, text: impl AsRef<[u8]>) -> Result<Bytes> {
        check_value_size(text.as_ref().len())?;
        let bytes = Bytes::from(text.as_ref());
        self.track(Value::Text(bytes.clone()))?;
        Ok(bytes)
    }

    pub fn new_text(&self, text: impl AsRef<[u8]>) -> Result<Value> {
        self.new_bytes(text).map(Value::Text)
    }

    pub fn new_list(&self, items: impl IntoIterator<Item = Value>) -> Result<Value> {
        self.new_typed_list(ANY_LIST, items.into_iter().map(Ok))
    }

    pub fn new_text_list(&self, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Value> {
        self.new_typed_list(TEXT_LIST, items.into_iter().map(|item| self.new_text(item)))
    }

    /// Fails as soon as the list is too large, so `items` may be an endless iterator.
    pub fn new_typed_list(
        &self,
        go_type: &'static str,
        items: impl Iterator<Item = Result<Value>>,
    ) -> Result<Value> {
        self.new_shared_list(go_type, items).map(Value::List)
    }

    pub fn new_shared_list(
        &self,
        go_type: &'static str,
        items: impl Iterator<Item = Result<Value>>,
    ) -> Result<Rc<List>> {
        let mut list = List { items: Vec::new(), go_type, is_nil: false };
        for item in items {
            check_value_size(size_of_val(&*list.items))?;
            list.items.push(item?);
        }
        list.items.shrink_to_fit();
        let list = Rc::new(list);
        self.track(Value::List(list.clone()))?;
        Ok(list)
    }

    pub fn new_nil_list(&self, go_type: &'static str) -> Result<Value> {
        self.track(Value::List(List { items: Vec::new(), go_type, is_nil: true }.into()))
    }

    pub fn new_dict(
        &self,
        dict_type: DictType,
        entries: impl IntoIterator<Item = Result<(Bytes, Value)>>,
    ) -> Result<Value> {
        let dict = self.new_empty_dict(dict_type)?;
        for entry in entries {
            let (key, value) = entry?;
            self.insert(&dict, key, value)?;
        }
        Ok(Value::Dict(dict))
    }

    pub fn new_empty_dict(&self, dict_type: DictType) -> Result<Rc<Dict>> {
        self.track_dict(Dict::new(dict_type, false))
    }

    pub fn new_nil_dict(&self, dict_type: DictType) -> Result<Rc<Dict>> {
        self.track_dict(Dict::new(dict_type, true))
    }

    fn track_dict(&self, dict: Dict) -> Result<Rc<Dict>> {
        let dict = Rc::new(dict);
        self.track(Value::Dict(dict.clone()))?;
        Ok(dict)
    }

    pub fn insert(&self, dict: &Dict, key: Bytes, value: Value) -> Result<()> {
        self.reserve_memory(DICT_ENTRY_BYTES)?;
        self.charge_bytes(key.len())?;
        dict.entries.borrow_mut().insert(key, value);
        Ok(())
    }

    /// Converts JSON to a value. `integer` gives whole numbers their type, since Go's decoders differ
    /// in that.
    pub fn import_json(&self, json: &serde_json::Value, integer: fn(i64) -> Value) -> Result<Value> {
        use serde_json::Value as Json;
        let _level = self.descend()?;
        match json {
            Json::Null => Ok(Value::Nil),
            Json::Bool(truth) => Ok(Value::Bool(*truth)),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => Ok(integer(whole)),
                None => Ok(Value::Float(number.as_f64().unwrap_or_default())),
            },
            Json::String(text) => self.new_text(text),
            Json::Array(items) => {
                self.new_typed_list(ANY_LIST, items.iter().map(|item| self.import_json(item, integer)))
            }
            Json::Object(entries) => self.new_dict(
                DictType::Any,
                entries
                    .iter()
                    .map(|(key, item)| Ok((self.new_bytes(key)?, self.import_json(item, integer)?))),
            ),
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        // Only a dict can refer to a newer value. Once the dicts are emptied, dropping the values from newest
        // to oldest never recurses, because the meter still holds everything that a dropped value refers to.
        let values = self.values.get_mut();
        for value in values.iter() {
            if let Value::Dict(dict) = value {
                dict.entries.take();
            }
        }
        while let Some(newest) = values.pop() {
            drop(newest);
        }
    }
}

fn reference_count(value: &Value) -> usize {
    match value {
        Value::Text(text) => Arc::strong_count(text),
        Value::List(list) => Rc::strong_count(list),
        Value::Dict(dict) => Rc::strong_count(dict),
        _ => 0,
    }
}

/// The bytes that `value` takes, not counting the values inside it.
fn own_size(value: &Value) -> usize {
    match value {
        Value::Text(text) => VALUE_OVERHEAD_BYTES + text.len(),
        Value::List(list) => 2 * VALUE_OVERHEAD_BYTES + size_of_val(&*list.items),
        // Even a small dict allocates a B-tree node for eleven entries, which the 5 accounts for.
        Value::Dict(dict) => VALUE_OVERHEAD_BYTES + DICT_ENTRY_BYTES * (dict.len() + 5),
        _ => 0,
    }
}

/// Refuses a value of `bytes` that would be too large.
pub fn check_value_size(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE_BYTES {
        fail(format!("a value is larger than the limit of {} MiB", MAX_VALUE_BYTES / MIB))
    } else {
        Ok(())
    }
}

fn check_memory(bytes: usize) -> Result<()> {
    if bytes > MAX_MEMORY_BYTES {
        return fail(format!("values take more than the limit of {} MiB of memory", MAX_MEMORY_BYTES / MIB));
    }
    Ok(())
}
