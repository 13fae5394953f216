//! Dicts. `set`, `unset` and the merges change their first argument, as in Go.

use std::collections::BTreeSet;

use super::{Call, Family, MANY};
use crate::render::go::meter::Meter;
use crate::render::go::value::{Dict, DictType, TEXT_LIST, Value};
use crate::render::go::{Result, fail, format};

pub const FAMILY: Family = &[
    ("dict", 0..=MANY, dict),
    ("get", 2..=2, |call| call.dict(0)?.get(call.text(1)?).map_or_else(|| call.meter.new_text(""), Ok)),
    ("hasKey", 2..=2, |call| Ok(Value::Bool(call.dict(0)?.get(call.text(1)?).is_some()))),
    ("set", 3..=3, set),
    ("unset", 2..=2, |call| {
        let dict = call.dict(0)?;
        dict.entries.borrow_mut().remove(call.text(1)?);
        Ok(Value::Dict(dict))
    }),
    ("keys", 0..=MANY, keys),
    ("values", 1..=1, |call| {
        call.meter.new_list(call.dict(0)?.snapshot(call.meter)?.into_iter().map(|(_, item)| item))
    }),
    ("pluck", 1..=MANY, |call| {
        let key = call.text(0)?;
        call.meter.charge_bytes(key.len() * call.values.len())?;
        call.meter.new_list(call.arguments_from(1, Call::dict)?.iter().filter_map(|dict| dict.get(key)))
    }),
    ("pick", 1..=MANY, |call| select(call, true)),
    ("omit", 1..=MANY, |call| select(call, false)),
    ("dig", 3..=MANY, dig),
    ("merge mustMerge", 1..=MANY, |call| merge_all(call, false)),
    ("mergeOverwrite mustMergeOverwrite", 1..=MANY, |call| merge_all(call, true)),
    ("deepCopy mustDeepCopy", 1..=1, |call| match call.argument(0) {
        Value::Nil => call.wrong_type(0, "a value"),
        value => copy(value, call.meter),
    }),
];

fn dict(call: &Call) -> Result<Value> {
    let entry = |at| {
        let value = if at + 1 < call.values.len() {
            call.argument(at + 1).clone()
        } else {
            call.meter.new_text("")?
        };
        Ok((format::to_text(call.argument(at), call.meter)?, value))
    };
    call.meter.new_dict(DictType::Any, (0..call.values.len()).step_by(2).map(entry))
}

fn set(call: &Call) -> Result<Value> {
    let dict = call.dict(0)?;
    if dict.is_nil() && dict.dict_type == DictType::Any {
        return fail("the dict is nil");
    }
    call.meter.insert(&dict, call.meter.new_bytes(call.text(1)?)?, call.argument(2).clone())?;
    Ok(Value::Dict(dict))
}

fn keys(call: &Call) -> Result<Value> {
    let mut keys = Vec::new();
    for dict in call.arguments_from(0, Call::dict)? {
        for (key, _) in dict.snapshot(call.meter)? {
            call.meter.charge_steps(2 + key.len() / 8)?;
            keys.push(key);
        }
    }
    keys.sort();
    call.meter.new_typed_list(TEXT_LIST, keys.into_iter().map(|key| Ok(Value::Text(key))))
}

/// The entries whose keys are named, or the others.
fn select(call: &Call, named: bool) -> Result<Value> {
    let keys = BTreeSet::from_iter(call.arguments_from(1, Call::text)?);
    let entries = call.dict(0)?.snapshot(call.meter)?.into_iter();
    call.meter.new_dict(DictType::Any, entries.filter(|(key, _)| keys.contains(&**key) == named).map(Ok))
}

/// Takes keys, then a default, then the dict.
fn dig(call: &Call) -> Result<Value> {
    let default = call.values.len() - 2;
    let mut value = call.argument(default + 1).clone();
    for key in (0..default).map(|at| call.text(at)).collect::<Result<Vec<_>>>()? {
        value = match value {
            Value::Dict(dict) if dict.dict_type != DictType::Text => match dict.get(key) {
                Some(inner) => inner,
                None => return Ok(call.argument(default).clone()),
            },
            other => return fail(format!("cannot look for a key in {}", other.go_type())),
        };
    }
    Ok(value)
}

fn merge_all(call: &Call, overwrite: bool) -> Result<Value> {
    let target = call.dict(0)?;
    for source in call.arguments_from(1, Call::dict)? {
        merge(&target, &source, overwrite, call.meter)?;
    }
    Ok(Value::Dict(target))
}

/// An empty value counts as absent, and a dict never replaces a value that is not empty.
fn merge(target: &Dict, source: &Dict, overwrite: bool, meter: &Meter) -> Result<()> {
    let _level = meter.descend()?;
    // The copy stays in memory while the levels below are merged.
    let pairs = source.keys_and_values(meter)?;
    for [key, new] in pairs.items.as_chunks().0 {
        let Value::Text(key) = key else { continue };
        meter.charge_bytes(key.len())?;
        let old = target.get(key).unwrap_or(Value::Missing);
        if let (Value::Dict(old), Value::Dict(new)) = (&old, new) {
            merge(old, new, overwrite, meter)?;
        }
        let replaces = match new {
            Value::Nil => overwrite,
            Value::Dict(_) => !old.is_true(),
            _ => overwrite || !old.is_true(),
        };
        if replaces {
            meter.insert(target, key.clone(), new.clone())?;
        }
    }
    Ok(())
}

fn copy(value: &Value, meter: &Meter) -> Result<Value> {
    let _level = meter.descend()?;
    match value {
        _ if value.is_nil() => Ok(value.clone()),
        Value::List(list) => {
            meter.new_typed_list(list.go_type, list.items.iter().map(|item| copy(item, meter)))
        }
        Value::Dict(dict) => {
            let entries = dict.entries.borrow();
            meter.new_dict(
                dict.dict_type,
                entries.iter().map(|(key, item)| Ok((key.clone(), copy(item, meter)?))),
            )
        }
        _ => Ok(value.clone()),
    }
}
