//! The functions on lists. None of them changes its argument.

use std::collections::BTreeSet;

use super::{Call, FunctionTable, UNLIMITED, number, text};
use crate::render::go::value::{ANY_LIST, TEXT_LIST, Value};
use crate::render::go::{Result, error, format};

pub const FUNCTIONS: FunctionTable = &[
    ("list tuple", 0..=UNLIMITED, |call| new_list(call, call.arguments())),
    ("first mustFirst", 1..=1, |call| Ok(call.list(0)?.first().cloned().unwrap_or(Value::Nil))),
    ("last mustLast", 1..=1, |call| Ok(call.list(0)?.last().cloned().unwrap_or(Value::Nil))),
    ("rest mustRest", 1..=1, |call| remainder(call, call.list(0)?.split_first())),
    ("initial mustInitial", 1..=1, |call| remainder(call, call.list(0)?.split_last())),
    ("append push mustAppend mustPush", 2..=2, |call| {
        new_list(call, call.list(0)?.iter().chain([call.argument(1)]))
    }),
    ("prepend mustPrepend", 2..=2, |call| {
        new_list(call, [call.argument(1)].into_iter().chain(call.list(0)?))
    }),
    ("concat", 0..=UNLIMITED, |call| match call.arguments_from(0, Call::list)? {
        lists if lists.iter().all(|list| list.is_empty()) => call.meter.new_nil_list(ANY_LIST),
        lists => new_list(call, lists.into_iter().flatten()),
    }),
    ("reverse mustReverse", 1..=1, |call| new_list(call, call.list(0)?.iter().rev())),
    ("compact mustCompact", 1..=1, |call| new_list(call, call.list(0)?.iter().filter(|item| item.is_true()))),
    ("uniq mustUniq", 1..=1, uniq),
    ("without mustWithout", 1..=UNLIMITED, without),
    ("has mustHas", 2..=2, has),
    ("slice mustSlice", 1..=UNLIMITED, slice),
    ("chunk mustChunk", 2..=2, chunk),
    ("sortAlpha", 1..=1, sort_alpha),
];

fn new_list<'a>(call: &Call, items: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
    call.meter.new_list(items.into_iter().cloned())
}

/// The items that `split_first` or `split_last` left over. As in sprig, an empty list gives nil.
fn remainder(call: &Call, split: Option<(&Value, &[Value])>) -> Result<Value> {
    match split {
        Some((_, others)) => new_list(call, others),
        None => call.meter.new_nil_list(ANY_LIST),
    }
}

fn has(call: &Call) -> Result<Value> {
    if call.argument(1).is_absent() {
        return Ok(Value::Bool(false));
    }
    contains(call.list(1)?, call.argument(0), call).map(Value::Bool)
}

fn chunk(call: &Call) -> Result<Value> {
    let size = usize::try_from(call.int(0)?).unwrap_or(0);
    let items = call.list(1)?;
    if size == 0 {
        return Err(error("the size must be 1 or more"));
    }
    call.meter.new_typed_list("[][]interface {}", items.chunks(size).map(|chunk| new_list(call, chunk)))
}

fn contains<'a>(items: impl IntoIterator<Item = &'a Value>, wanted: &Value, call: &Call) -> Result<bool> {
    for item in items {
        if item.equals(wanted, call.meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn uniq(call: &Call) -> Result<Value> {
    // Strings are the usual items, so they go in a set. Any other item is compared with each earlier one.
    let mut seen_strings = BTreeSet::new();
    let mut seen_others = Vec::new();
    let mut kept = Vec::new();
    for item in call.list(0)? {
        if let Value::Text(text) = item {
            call.meter.charge_steps(4 + text.len() / 8)?;
            let is_new = seen_strings.insert(text);
            if is_new {
                kept.push(item);
            }
        } else if !contains(seen_others.iter().copied(), item, call)? {
            seen_others.push(item);
            kept.push(item);
        }
    }
    new_list(call, kept)
}

fn without(call: &Call) -> Result<Value> {
    let mut kept = Vec::new();
    for item in call.list(0)? {
        if !contains(call.arguments().skip(1), item, call)? {
            kept.push(item);
        }
    }
    new_list(call, kept)
}

fn slice(call: &Call) -> Result<Value> {
    let items = call.list(0)?;
    if items.is_empty() {
        return Ok(Value::Nil);
    }
    let position =
        |index| number::to_integer(call, index).map(|position| position.try_into().unwrap_or(usize::MAX));
    let end = if call.values.len() > 2 { position(2)? } else { items.len() };
    let part = items.get(position(1)?..end).ok_or_else(|| error("out of range"))?;
    call.meter.new_typed_list(call.argument(0).go_type(), part.iter().cloned().map(Ok))
}

fn sort_alpha(call: &Call) -> Result<Value> {
    let mut texts = match call.argument(0) {
        list @ Value::List(_) => text::items_as_text(list, call)?,
        single => vec![format::to_text(single, call.meter)?],
    };
    call.meter.charge_steps(texts.iter().map(|text| 4 + text.len() / 8).sum())?;
    texts.sort();
    call.meter.new_typed_list(TEXT_LIST, texts.into_iter().map(|text| Ok(Value::Text(text))))
}
