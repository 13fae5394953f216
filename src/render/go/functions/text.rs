//! Strings. Lengths and positions count bytes, as in Go.

use bstr::ByteSlice;

use super::{Call, Family, MANY};
use crate::render::go::buffer::Buffer;
use crate::render::go::value::{Bytes, DictType, Value};
use crate::render::go::{Result, error, format};

pub const FAMILY: Family = &[
    ("toString", 1..=1, |call| format::to_text(call.argument(0), call.meter).map(Value::Text)),
    ("toStrings", 1..=1, |call| call.meter.new_text_list(strings(call.argument(0), call)?)),
    ("cat", 0..=MANY, |call| spaced(call, Ok)),
    ("quote", 0..=MANY, |call| {
        spaced(call, |text| {
            call.meter.charge_steps(text.len() / 3).and_then(|()| format::quote(&text, '"', false))
        })
    }),
    ("squote", 0..=MANY, |call| spaced(call, |text| Ok([b"'", &*text, b"'"].concat()))),
    ("contains", 2..=2, |call| Ok(Value::Bool(call.text(1)?.contains_str(call.text(0)?)))),
    ("hasPrefix", 2..=2, |call| Ok(Value::Bool(call.text(1)?.starts_with(call.text(0)?)))),
    ("hasSuffix", 2..=2, |call| Ok(Value::Bool(call.text(1)?.ends_with(call.text(0)?)))),
    ("trim", 1..=1, |call| trim(call, 0, char::is_whitespace)),
    ("trimAll trimall", 2..=2, |call| {
        let cut: std::collections::BTreeSet<char> = call.text_to_scan(0)?.chars().collect();
        trim(call, 1, |c| cut.contains(&c))
    }),
    ("trimPrefix", 2..=2, |call| {
        call.meter.new_text(call.text(1)?.strip_prefix(call.text(0)?).unwrap_or(call.text(1)?))
    }),
    ("trimSuffix", 2..=2, |call| {
        call.meter.new_text(call.text(1)?.strip_suffix(call.text(0)?).unwrap_or(call.text(1)?))
    }),
    ("trunc", 2..=2, trunc),
    ("substr", 3..=3, substr),
    ("abbrev", 2..=2, |call| call.meter.new_text(abbreviate(call.text(1)?, 0, call.int(0)?))),
    ("abbrevboth", 3..=3, |call| call.meter.new_text(abbreviate(call.text(2)?, call.int(0)?, call.int(1)?))),
    ("initials", 1..=1, |call| {
        let words = call.text_to_scan(0)?.split(|&byte| is_space(byte));
        call.meter
            .new_text(words.filter_map(|word| word.first().copied().map(char::from)).collect::<String>())
    }),
    ("nospace", 1..=1, nospace),
    ("repeat", 2..=2, |call| {
        let mut out = Buffer::default();
        out.repeat(call.text(1)?, count(call, 0)?)?;
        call.meter.new_text(out)
    }),
    ("replace", 3..=3, replace),
    ("plural", 3..=3, |call| {
        let (one, many) = (call.text(0)?, call.text(1)?);
        call.meter.new_text(if call.int(2)? == 1 { one } else { many })
    }),
    ("indent", 2..=2, |call| indent(call, "")),
    ("nindent", 2..=2, |call| indent(call, "\n")),
    ("wrap", 2..=2, |call| wrap(call, call.text_to_scan(1)?, b"\n", false)),
    ("wrapWith", 3..=3, |call| {
        let separator = Some(call.text(1)?).filter(|separator| !separator.is_empty());
        wrap(call, call.text_to_scan(2)?, separator.unwrap_or(b"\n"), true)
    }),
    ("join", 2..=2, |call| {
        call.meter.new_text(Buffer::join(strings(call.argument(1), call)?.iter().map(Ok), call.text(0)?)?)
    }),
    ("splitList", 2..=2, |call| call.meter.new_text_list(split(call.text(1)?, call.text(0)?, usize::MAX))),
    ("split", 2..=2, |call| numbered(call, call.text(1)?, usize::MAX)),
    ("splitn", 3..=3, |call| numbered(call, call.text(2)?, call.int(1)?.try_into().unwrap_or(usize::MAX))),
];

/// A list's items, or a single value, as text and without nils.
pub fn strings(value: &Value, call: &Call) -> Result<Vec<Bytes>> {
    let items = if let Value::List(list) = value { &list.items } else { std::slice::from_ref(value) };
    call.meter.charge_steps(items.len())?;
    items.iter().filter(|item| !item.is_absent()).map(|item| format::to_text(item, call.meter)).collect()
}

/// The arguments that are not nil, each as `show` has it, with spaces between.
fn spaced<T: AsRef<[u8]>>(call: &Call, show: impl Fn(Bytes) -> Result<T>) -> Result<Value> {
    let shown = call
        .arguments()
        .filter(|value| !value.is_absent())
        .map(|value| show(format::to_text(value, call.meter)?));
    call.meter.new_text(Buffer::join(shown, " ")?)
}

fn count(call: &Call, at: usize) -> Result<usize> {
    call.int(at)?.try_into().map_err(|_| error("the count is negative"))
}

fn trim(call: &Call, at: usize, cut: impl Fn(char) -> bool) -> Result<Value> {
    let text = call.text(at)?;
    let trimmed = text.trim_with(cut);
    call.meter.charge_steps((text.len() - trimmed.len()) / 2)?;
    call.meter.new_text(trimmed)
}

fn trunc(call: &Call) -> Result<Value> {
    let (count, text) = (call.int(0)?, call.text(1)?);
    let kept = text.len().min(count.unsigned_abs() as usize);
    call.meter.new_text(if count < 0 { text.split_at(text.len() - kept).1 } else { text.split_at(kept).0 })
}

fn substr(call: &Call) -> Result<Value> {
    let text = call.text(2)?;
    let end = call.int(1)?.try_into().unwrap_or(usize::MAX);
    let part = match usize::try_from(call.int(0)?) {
        Ok(start) => text.get(start..end.min(text.len())),
        Err(_) => text.get(..end),
    };
    call.meter.new_text(part.ok_or_else(|| error("out of range"))?)
}

/// At most `width` bytes, dots included, that show the text at `offset`.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    let (offset, width) = (offset.max(0) as usize, width.max(0) as usize);
    if width < 4 || (offset > 0 && width < 7) || text.len() <= width {
        return text.into();
    }
    match offset.min(text.len() - (width - 3)) {
        ..=4 => [text.split_at(width - 3).0, b"..."].concat(),
        offset => [b"...", &*abbreviate(text.split_at(offset).1, 0, width as i64 - 3)].concat(),
    }
}

/// `initials` and `nospace` take each byte for a character in Go, and so garble all but ASCII.
fn is_space(byte: u8) -> bool {
    char::from(byte).is_whitespace()
}

fn nospace(call: &Call) -> Result<Value> {
    let text = call.text_to_scan(0)?;
    if !text.bytes().any(is_space) {
        return call.meter.new_text(text);
    }
    call.meter.new_text(text.bytes().filter(|&byte| !is_space(byte)).map(char::from).collect::<String>())
}

fn replace(call: &Call) -> Result<Value> {
    let (old, new, text) = (call.text(0)?, call.text(1)?, call.text(2)?);
    // The empty string is found at both ends too.
    let edge = || old.is_empty().then_some(&b""[..]);
    let parts = edge().into_iter().chain(split(text, old, usize::MAX)).chain(edge());
    call.meter.new_text(Buffer::join(parts.map(|part| call.meter.charge_steps(1).map(|()| part)), new)?)
}

fn indent(call: &Call, start: &str) -> Result<Value> {
    let (width, mut out) = (count(call, 0)?, Buffer::default());
    for (position, line) in call.text(1)?.split_str("\n").enumerate() {
        call.meter.charge_steps(1)?;
        out.push(if position == 0 { start } else { "\n" })?;
        out.repeat(" ", width)?;
        out.push(line)?;
    }
    call.meter.new_text(out)
}

fn wrap(call: &Call, mut text: &[u8], separator: &[u8], cut_words: bool) -> Result<Value> {
    let (width, mut out) = (call.int(0)?.max(1) as usize, Buffer::default());
    while let Some(window) = text.get(..=width) {
        if let [b' ', rest @ ..] = text {
            text = rest;
            continue;
        }
        call.meter.charge_steps(1 + width / 32)?;
        let (end, gap) = match window.rfind_byte(b' ') {
            Some(space) => (space, 1),
            None if cut_words => (width, 0),
            None => match text.find_byte(b' ') {
                Some(space) => (space, 1),
                None => break,
            },
        };
        out.push(text.split_at(end).0)?;
        out.push(separator)?;
        text = text.split_at(end + gap).1;
    }
    out.push(text)?;
    call.meter.new_text(out)
}

/// Go's `strings.SplitN`, in which an empty separator parts characters.
fn split<'a>(text: &'a [u8], separator: &'a [u8], limit: usize) -> Box<dyn Iterator<Item = &'a [u8]> + 'a> {
    if !separator.is_empty() {
        return Box::new(text.splitn_str(limit, separator));
    }
    let part =
        move |((start, end, _), number)| text.get(start..if number == limit { text.len() } else { end });
    Box::new(text.char_indices().zip(1..=limit).filter_map(part))
}

/// The parts under the keys `_0`, `_1` and so on.
fn numbered(call: &Call, text: &[u8], limit: usize) -> Result<Value> {
    let entry =
        |(number, part)| Ok((call.meter.new_bytes(format!("_{number}"))?, call.meter.new_text(part)?));
    call.meter.new_dict(DictType::Text, split(text, call.text(0)?, limit).enumerate().map(entry))
}
