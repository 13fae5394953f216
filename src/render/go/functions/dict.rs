//! The functions on dicts. As in Go, `set`, `unset` and the merges change their first argument.

use std::collections::BTreeSet;

use super::{Call, FunctionTable, UNLIMITED};
use crate::render::go::meter::Meter;
use crate::render::go::value::{Dict, DictType, TEXT_LIST, Value};
use crate::render::go::{Result, fail, format};

pub const FUNCTIONS: FunctionTable = &[
    ("dict", 0..=UNLIMITED, dict),
    ("get", 2..=2, |call| match call.dict(0)?.get(call.text(1)?) {
        Some(item) => Ok(item),
        None => call.meter.new_text(""),
    }),
    ("hasKey", 2..=2, |call| Ok(Value::Bool(call.dict(0)?.get(call.text(1)?).is_some()))),
    ("set", 3..=3, set),
    ("unset", 2..=2, |call| {
        let dict = call.dict(0)?;
        dict.entries.borrow_mut().remove(call.text(1)?);
        Ok(Value::Dict(dict))
    }),
    ("keys", 0..=UNLIMITED, keys),
    ("values", 1..=1, |call| {
        call.meter.new_list(call.dict(0)?.snapshot(call.meter)?.into_iter().map(|(_, item)| item))
    }),
    ("pluck", 1..=UNLIMITED, |call| {
        let key = call.text(0)?;
        call.meter.charge_bytes(key.len() * call.values.len())?;
        call.meter.new_list(call.arguments_from(1, Call::dict)?.iter().filter_map(|dict| dict.get(key)))
    }),
    ("pick", 1..=UNLIMITED, |call| select(call, Keep::Named)),
    ("omit", 1..=UNLIMITED, |call| select(call, Keep::Others)),
    ("dig", 3..=UNLIMITED, dig),
    ("merge mustMerge", 1..=UNLIMITED, |call| merge_all(call, OnConflict::KeepTarget)),
    ("mergeOverwrite mustMergeOverwrite", 1..=UNLIMITED, |call| merge_all(call, OnConflict::Overwrite)),
    ("deepCopy mustDeepCopy", 1..=1, |call| match call.argument(0) {
        Value::Nil => call.wrong_type(0, "a value"),
        value => deep_copy(value, call.meter),
    }),
];

/// Takes keys and values in turn. A last key that has no value gets the empty string.
fn dict(call: &Call) -> Result<Value> {
    let dict = call.meter.new_empty_dict(DictType::Any)?;
    for key_index in (0..call.values.len()).step_by(2) {
        let has_value = key_index + 1 < call.values.len();
        let value = if has_value { call.argument(key_index + 1).clone() } else { call.meter.new_text("")? };
        let key = format::to_text(call.argument(key_index), call.meter)?;
        call.meter.insert(&dict, key, value)?;
    }
    Ok(Value::Dict(dict))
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

/// Which entries `pick` and `omit` keep: those whose keys the arguments name, or the others.
enum Keep {
    Named,
    Others,
}

fn select(call: &Call, keep: Keep) -> Result<Value> {
    let named = BTreeSet::from_iter(call.arguments_from(1, Call::text)?);
    let dict = call.dict(0)?;
    call.meter.charge_steps(dict.len())?;
    let mut keys: Vec<_> = dict.entries.borrow().keys().cloned().collect();
    keys.retain(|key| match keep {
        Keep::Named => named.contains(&**key),
        Keep::Others => !named.contains(&**key),
    });
    // Only the kept values are read, so that leaving out an unusable parameter is no failure.
    let kept = keys.into_iter().filter_map(|key| dict.get(&key).map(|value| (key, value)));
    call.meter.new_dict(DictType::Any, kept.map(Ok))
}

/// Follows a path of keys through nested dicts. The arguments are the keys, then a default, then the dict.
fn dig(call: &Call) -> Result<Value> {
    let key_count = call.values.len() - 2;
    let keys = (0..key_count).map(|index| call.text(index)).collect::<Result<Vec<_>>>()?;
    let default = call.argument(key_count);
    let mut value = call.argument(key_count + 1).clone();
    for key in keys {
        let dict = match value {
            Value::Dict(dict) if dict.dict_type != DictType::Text => dict,
            other => return fail(format!("cannot look for a key in {}", other.go_type())),
        };
        let Some(inner) = dict.get(key) else { return Ok(default.clone()) };
        value = inner;
    }
    Ok(value)
}

/// What a merge does with a key that both dicts have.
#[derive(Clone, Copy, PartialEq)]
enum OnConflict {
    KeepTarget,
    Overwrite,
}

fn merge_all(call: &Call, on_conflict: OnConflict) -> Result<Value> {
    let target = call.dict(0)?;
    for source in call.arguments_from(1, Call::dict)? {
        merge(&target, &source, on_conflict, call.meter)?;
    }
    Ok(Value::Dict(target))
}

/// Merges as sprig does: an empty value in `target` counts as absent, and a dict from `source` never replaces
/// a value that is not empty.
fn merge(target: &Dict, source: &Dict, on_conflict: OnConflict, meter: &Meter) -> Result<()> {
    let _level = meter.descend()?;
    // `source` is copied because it may be the same dict as `target`, which is about to change.
    let pairs = source.keys_and_values(meter)?;
    for [key, new] in pairs.items.as_chunks().0 {
        let Value::Text(key) = key else { continue };
        meter.charge_bytes(key.len())?;
        let old = target.get(key).unwrap_or(Value::Missing);
        if let (Value::Dict(old), Value::Dict(new)) = (&old, new) {
            merge(old, new, on_conflict, meter)?;
        }
        let overwrite = on_conflict == OnConflict::Overwrite;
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

fn deep_copy(value: &Value, meter: &Meter) -> Result<Value> {
    let _level = meter.descend()?;
    match value {
        _ if value.is_nil() => Ok(value.clone()),
        Value::List(list) => {
            meter.new_typed_list(list.go_type, list.items.iter().map(|item| deep_copy(item, meter)))
        }
        Value::Dict(dict) => {
            let entries = dict.read_all();
            meter.new_dict(
                dict.dict_type,
                entries.iter().map(|(key, item)| Ok((key.clone(), deep_copy(item, meter)?))),
            )
        }
        _ => Ok(value.clone()),
    }
}
