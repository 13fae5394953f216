//! The functions on strings. As in Go, lengths and positions count bytes and not characters.

use bstr::ByteSlice;

use super::{Call, FunctionTable, UNLIMITED};
use crate::render::go::buffer::Buffer;
use crate::render::go::value::{Bytes, DictType, Value};
use crate::render::go::{Result, error, format};

pub const FUNCTIONS: FunctionTable = &[
    ("toString", 1..=1, |call| format::to_text(call.argument(0), call.meter).map(Value::Text)),
    ("toStrings", 1..=1, |call| call.meter.new_text_list(items_as_text(call.argument(0), call)?)),
    ("cat", 0..=UNLIMITED, |call| join_with_spaces(call, Ok)),
    ("quote", 0..=UNLIMITED, quote),
    ("squote", 0..=UNLIMITED, |call| join_with_spaces(call, |text| Ok([b"'", &*text, b"'"].concat()))),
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
    ("initials", 1..=1, initials),
    ("nospace", 1..=1, nospace),
    ("repeat", 2..=2, |call| {
        let mut out = Buffer::default();
        out.repeat(call.text(1)?, non_negative_count(call, 0)?)?;
        call.meter.new_text(out)
    }),
    ("replace", 3..=3, replace),
    ("plural", 3..=3, |call| {
        let one = call.text(0)?;
        let many = call.text(1)?;
        call.meter.new_text(if call.int(2)? == 1 { one } else { many })
    }),
    ("indent", 2..=2, |call| indent(call, "")),
    ("nindent", 2..=2, |call| indent(call, "\n")),
    ("wrap", 2..=2, |call| wrap(call, call.text_to_scan(1)?, b"\n", LongWords::Keep)),
    ("wrapWith", 3..=3, wrap_with),
    ("join", 2..=2, |call| {
        let items = items_as_text(call.argument(1), call)?;
        let joined = Buffer::join(items.iter().map(Ok), call.text(0)?)?;
        call.meter.new_text(joined)
    }),
    ("splitList", 2..=2, |call| call.meter.new_text_list(split(call.text(1)?, call.text(0)?, usize::MAX))),
    ("split", 2..=2, |call| split_to_dict(call, call.text(1)?, usize::MAX)),
    ("splitn", 3..=3, |call| {
        split_to_dict(call, call.text(2)?, call.int(1)?.try_into().unwrap_or(usize::MAX))
    }),
];

/// Formats each item of a list, or a single value, as text. Nils are left out.
pub fn items_as_text(value: &Value, call: &Call) -> Result<Vec<Bytes>> {
    let items = if let Value::List(list) = value { &list.items } else { std::slice::from_ref(value) };
    call.meter.charge_steps(items.len())?;
    items.iter().filter(|item| !item.is_absent()).map(|item| format::to_text(item, call.meter)).collect()
}

/// Formats each argument that is not nil, passes it through `transform`, and joins the results with spaces.
fn join_with_spaces<T: AsRef<[u8]>>(call: &Call, transform: impl Fn(Bytes) -> Result<T>) -> Result<Value> {
    let texts = call
        .arguments()
        .filter(|value| !value.is_absent())
        .map(|value| transform(format::to_text(value, call.meter)?));
    call.meter.new_text(Buffer::join(texts, " ")?)
}

fn quote(call: &Call) -> Result<Value> {
    join_with_spaces(call, |text| {
        call.meter.charge_steps(text.len() / 3)?;
        format::quote(&text, '"', false)
    })
}

fn non_negative_count(call: &Call, index: usize) -> Result<usize> {
    call.int(index)?.try_into().map_err(|_| error("the count is negative"))
}

fn trim(call: &Call, index: usize, cut: impl Fn(char) -> bool) -> Result<Value> {
    let text = call.text(index)?;
    let trimmed = text.trim_with(cut);
    call.meter.charge_steps((text.len() - trimmed.len()) / 2)?;
    call.meter.new_text(trimmed)
}

/// Keeps the first `count` bytes, or the last if `count` is negative.
fn trunc(call: &Call) -> Result<Value> {
    let count = call.int(0)?;
    let text = call.text(1)?;
    let length = text.len().min(count.unsigned_abs() as usize);
    let kept = if count < 0 { &text[text.len() - length..] } else { &text[..length] };
    call.meter.new_text(kept)
}

/// A negative start means the start of the text. With any other start, a negative end means the end of
/// the text.
fn substr(call: &Call) -> Result<Value> {
    let text = call.text(2)?;
    let end = call.int(1)?.try_into().unwrap_or(usize::MAX);
    let part = match usize::try_from(call.int(0)?) {
        Ok(start) => text.get(start..end.min(text.len())),
        Err(_) => text.get(..end),
    };
    call.meter.new_text(part.ok_or_else(|| error("out of range"))?)
}

/// Shortens `text` to `width` bytes around `offset`. Three dots, which count towards `width`, mark each cut.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    let offset = offset.max(0) as usize;
    let width = width.max(0) as usize;
    let has_room_for_dots = if offset > 0 { width >= 7 } else { width >= 4 };
    if !has_room_for_dots || text.len() <= width {
        return text.into();
    }
    let kept_length = width - 3;
    let start = offset.min(text.len() - kept_length);
    // sprig does not cut the front if that would drop only four bytes or fewer.
    if start <= 4 {
        return [&text[..kept_length], b"..."].concat();
    }
    let rest = abbreviate(&text[start..], 0, kept_length as i64);
    [b"...", rest.as_slice()].concat()
}

/// sprig's `initials` and `nospace` take each byte for a character. That garbles all but ASCII, and we
/// match it.
fn is_space(byte: u8) -> bool {
    char::from(byte).is_whitespace()
}

fn initials(call: &Call) -> Result<Value> {
    let words = call.text_to_scan(0)?.split(|&byte| is_space(byte));
    let initials: String = words.filter_map(|word| word.first()).map(|&byte| char::from(byte)).collect();
    call.meter.new_text(initials)
}

fn nospace(call: &Call) -> Result<Value> {
    let text = call.text_to_scan(0)?;
    if !text.bytes().any(is_space) {
        return call.meter.new_text(text);
    }
    call.meter.new_text(text.bytes().filter(|&byte| !is_space(byte)).map(char::from).collect::<String>())
}

fn replace(call: &Call) -> Result<Value> {
    let old = call.text(0)?;
    let new = call.text(1)?;
    let text = call.text(2)?;
    // In Go an empty `old` matches between all characters and also at both ends, which adds a part at
    // each end.
    let end_part: Option<&[u8]> = if old.is_empty() { Some(b"") } else { None };
    let parts = end_part.into_iter().chain(split(text, old, usize::MAX)).chain(end_part);
    let charged_parts = parts.map(|part| {
        call.meter.charge_steps(1)?;
        Ok(part)
    });
    call.meter.new_text(Buffer::join(charged_parts, new)?)
}

fn indent(call: &Call, start: &str) -> Result<Value> {
    let width = non_negative_count(call, 0)?;
    let mut out = Buffer::default();
    for (position, line) in call.text(1)?.split_str("\n").enumerate() {
        call.meter.charge_steps(1)?;
        out.push(if position == 0 { start } else { "\n" })?;
        out.repeat(" ", width)?;
        out.push(line)?;
    }
    call.meter.new_text(out)
}

/// What wrapping does with a word that is longer than a line.
#[derive(PartialEq)]
enum LongWords {
    Keep,
    Cut,
}

fn wrap_with(call: &Call) -> Result<Value> {
    let separator = match call.text(1)? {
        b"" => b"\n",
        separator => separator,
    };
    wrap(call, call.text_to_scan(2)?, separator, LongWords::Cut)
}

fn wrap(call: &Call, mut text: &[u8], separator: &[u8], long_words: LongWords) -> Result<Value> {
    let width = call.int(0)?.max(1) as usize;
    let mut out = Buffer::default();
    while let Some(window) = text.get(..=width) {
        if let [b' ', rest @ ..] = text {
            text = rest;
            continue;
        }
        call.meter.charge_steps(1 + width / 32)?;
        let (line_end, spaces_dropped) = match window.rfind_byte(b' ') {
            Some(space) => (space, 1),
            None if long_words == LongWords::Cut => (width, 0),
            None => match text.find_byte(b' ') {
                Some(space) => (space, 1),
                None => break,
            },
        };
        out.push(&text[..line_end])?;
        out.push(separator)?;
        text = &text[line_end + spaces_dropped..];
    }
    out.push(text)?;
    call.meter.new_text(out)
}

/// Go's `strings.SplitN`: at most `limit` parts, and an empty separator splits between characters.
fn split<'a>(text: &'a [u8], separator: &'a [u8], limit: usize) -> Box<dyn Iterator<Item = &'a [u8]> + 'a> {
    if !separator.is_empty() {
        return Box::new(text.splitn_str(limit, separator));
    }
    let characters = text.char_indices().take(limit).enumerate();
    Box::new(characters.map(move |(position, (start, end, _))| {
        let is_last_part = position + 1 == limit;
        if is_last_part { &text[start..] } else { &text[start..end] }
    }))
}

/// Splits `text`, and returns a dict that has the parts under the keys `_0`, `_1` and so on.
fn split_to_dict(call: &Call, text: &[u8], limit: usize) -> Result<Value> {
    let entry =
        |(number, part)| Ok((call.meter.new_bytes(format!("_{number}"))?, call.meter.new_text(part)?));
    call.meter.new_dict(DictType::Text, split(text, call.text(0)?, limit).enumerate().map(entry))
}
