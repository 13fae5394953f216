//! Lists. Each function makes a new one.

use super::{Call, Family, MANY, number, text};
use crate::render::go::value::{ANY_LIST, TEXT_LIST, Value};
use crate::render::go::{Result, error, format};

pub const FAMILY: Family = &[
    ("list tuple", 0..=MANY, |call| collect(call, call.arguments())),
    ("first mustFirst", 1..=1, |call| Ok(call.list(0)?.first().cloned().unwrap_or(Value::Nil))),
    ("last mustLast", 1..=1, |call| Ok(call.list(0)?.last().cloned().unwrap_or(Value::Nil))),
    ("rest mustRest", 1..=1, |call| remainder(call, call.list(0)?.split_first())),
    ("initial mustInitial", 1..=1, |call| remainder(call, call.list(0)?.split_last())),
    ("append push mustAppend mustPush", 2..=2, |call| {
        collect(call, call.list(0)?.iter().chain([call.argument(1)]))
    }),
    ("prepend mustPrepend", 2..=2, |call| collect(call, [call.argument(1)].into_iter().chain(call.list(0)?))),
    ("concat", 0..=MANY, |call| match call.arguments_from(0, Call::list)? {
        lists if lists.iter().all(|list| list.is_empty()) => call.meter.new_nil_list(ANY_LIST),
        lists => collect(call, lists.into_iter().flatten()),
    }),
    ("reverse mustReverse", 1..=1, |call| collect(call, call.list(0)?.iter().rev())),
    ("compact mustCompact", 1..=1, |call| collect(call, call.list(0)?.iter().filter(|item| item.is_true()))),
    ("uniq mustUniq", 1..=1, uniq),
    ("without mustWithout", 1..=MANY, without),
    ("has mustHas", 2..=2, |call| {
        Ok(Value::Bool(!call.argument(1).is_absent() && has(call.list(1)?, call.argument(0), call)?))
    }),
    ("slice mustSlice", 1..=MANY, slice),
    ("chunk mustChunk", 2..=2, |call| {
        let size = usize::try_from(call.int(0)?).ok().filter(|&size| size > 0);
        let chunks = call.list(1)?.chunks(size.ok_or_else(|| error("the size must be 1 or more"))?);
        call.meter.new_typed_list("[][]interface {}", chunks.map(|chunk| collect(call, chunk)))
    }),
    ("sortAlpha", 1..=1, sort_alpha),
];

fn collect<'a>(call: &Call, items: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
    call.meter.new_list(items.into_iter().cloned())
}

fn remainder(call: &Call, split: Option<(&Value, &[Value])>) -> Result<Value> {
    split.map_or_else(|| call.meter.new_nil_list(ANY_LIST), |(_, others)| collect(call, others))
}

fn has<'a>(items: impl IntoIterator<Item = &'a Value>, wanted: &Value, call: &Call) -> Result<bool> {
    for item in items {
        if item.equals(wanted, call.meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn uniq(call: &Call) -> Result<Value> {
    // Strings, which are the usual case, are not compared each with each.
    let (mut texts, mut others, mut kept) = (std::collections::BTreeSet::new(), Vec::new(), Vec::new());
    for item in call.list(0)? {
        if let Value::Text(text) = item {
            call.meter.charge_steps(4 + text.len() / 8)?;
            kept.extend(texts.insert(text).then_some(item));
        } else if !has(others.iter().copied(), item, call)? {
            others.push(item);
            kept.push(item);
        }
    }
    collect(call, kept)
}

fn without(call: &Call) -> Result<Value> {
    let mut kept = Vec::new();
    for item in call.list(0)? {
        if !has(call.arguments().skip(1), item, call)? {
            kept.push(item);
        }
    }
    collect(call, kept)
}

fn slice(call: &Call) -> Result<Value> {
    let items = call.list(0)?;
    if items.is_empty() {
        return Ok(Value::Nil);
    }
    let position = |at| number::integer(call, at).map(|position| position.try_into().unwrap_or(usize::MAX));
    let end = if call.values.len() > 2 { position(2)? } else { items.len() };
    let part = items.get(position(1)?..end).ok_or_else(|| error("out of range"))?;
    call.meter.new_typed_list(call.argument(0).go_type(), part.iter().cloned().map(Ok))
}

fn sort_alpha(call: &Call) -> Result<Value> {
    let mut texts = match call.argument(0) {
        list @ Value::List(_) => text::strings(list, call)?,
        single => vec![format::to_text(single, call.meter)?],
    };
    call.meter.charge_steps(texts.iter().map(|text| 4 + text.len() / 8).sum())?;
    texts.sort();
    call.meter.new_typed_list(TEXT_LIST, texts.into_iter().map(|text| Ok(Value::Text(text))))
}
