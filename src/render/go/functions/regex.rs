//! Regular expressions: Go's syntax, rewritten for Rust's engine, with each search paid for in advance.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use regex_automata::meta;
use regex_automata::util::captures::Captures;
use regex_syntax::hir::{Hir, HirKind};

use super::{Call, Family};
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{TEXT_LIST, Value};
use crate::render::go::{Result, error, fail};

pub const FAMILY: Family = &[
    ("regexMatch", 2..=2, |call| match compile(call)? {
        Some(pattern) => is_match(&pattern, call),
        None => call.text(1).map(|_| Value::Bool(false)),
    }),
    ("mustRegexMatch", 2..=2, |call| is_match(&*pattern(call)?, call)),
    ("regexFind mustRegexFind", 2..=2, |call| {
        let text = call.utf8_text(1)?;
        let first = pattern(call)?.matches(&text, call.meter)?.next().transpose()?;
        call.meter.new_text(first.map_or("", |found| found.text))
    }),
    ("regexFindAll mustRegexFindAll", 3..=3, find_all),
    ("regexReplaceAll mustRegexReplaceAll", 3..=3, |call| replace(call, expand)),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", 3..=3, |call| {
        replace(call, |with, _, _, out| out.push(with))
    }),
    ("regexSplit mustRegexSplit", 3..=3, split),
    ("regexQuoteMeta", 1..=1, |call| {
        let mut out = Buffer::default();
        for byte in call.text_to_scan(0)? {
            out.push(if br"\.+*?()|[]{}^$".contains(byte) { "\\" } else { "" })?;
            out.push([*byte])?;
        }
        call.meter.new_text(out)
    }),
];

const MAX_LENGTH: usize = 8 << 10;
const MAX_COMPILED: usize = 512 << 10;
/// A search takes memory for every group in every state.
const MAX_GROUPS: usize = 32;

/// The patterns that this render has used last, so that a loop compiles its own only once.
#[derive(Default)]
pub struct RegexCache(RefCell<VecDeque<Rc<Pattern>>>);

struct Pattern {
    source: String,
    regex: meta::Regex,
    /// How many states a search may be in at once.
    states: usize,
}

struct Found<'a> {
    /// The text since the match before.
    before: &'a str,
    text: &'a str,
    end: usize,
    groups: Captures,
}

fn pattern(call: &Call) -> Result<Rc<Pattern>> {
    compile(call)?.ok_or_else(|| error("argument 1 is not a valid regular expression"))
}

/// Nothing if the pattern is malformed.
fn compile(call: &Call) -> Result<Option<Rc<Pattern>>> {
    let (source, mut recent) = (call.utf8_text(0)?, call.regex_cache.0.borrow_mut());
    if let Some(known) = recent.iter().find(|known| known.source == source) {
        return Ok(Some(known.clone()));
    }
    let too_large = || fail("the regular expression is larger than the limit");
    if source.len() > MAX_LENGTH {
        return too_large();
    }
    call.meter.charge_steps(parsing_cost(&source))?;
    let parse =
        |pattern: String| regex_syntax::ParserBuilder::new().nest_limit(40).build().parse(&pattern).ok();
    let Some(tree) = super::regex_dialect::translate(&source).and_then(parse) else { return Ok(None) };
    let limits = meta::Config::new()
        .nfa_size_limit(Some(MAX_COMPILED))
        .hybrid_cache_capacity(MAX_COMPILED)
        .onepass(false)
        .auto_prefilter(false);
    let regex = match meta::Builder::new().configure(limits).build_from_hir(&tree) {
        Ok(regex) if tree.properties().explicit_captures_len() <= MAX_GROUPS => regex,
        _ => return too_large(),
    };
    call.meter.charge_steps(regex.memory_usage() / 4)?;
    let pattern = Rc::new(Pattern { source: source.into(), regex, states: states(&tree) });
    recent.push_front(pattern.clone());
    recent.truncate(6);
    Ok(Some(pattern))
}

/// Unicode classes are large, and ignoring case goes through every character of a class.
fn parsing_cost(source: &str) -> usize {
    let ignores_case =
        source.split("(?").skip(1).any(|flags| flags.trim_start_matches(['m', 's', 'U']).starts_with('i'));
    let escapes = [r"\p", r"\P", r"\x", r"\D", r"\S", r"\W", "[:^"].map(|wide| source.matches(wide).count());
    let wide = escapes.iter().sum::<usize>() + source.chars().filter(|c| !c.is_ascii()).count();
    300 + 20 * source.len() + wide * if ignores_case { 50_000 } else { 1_000 }
}

fn states(tree: &Hir) -> usize {
    let inner = tree.kind().subs().iter().map(states).fold(0, usize::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize),
        _ => inner.max(1),
    }
}

impl Pattern {
    /// Pays for the worst that one pass over `text` can take.
    fn pay(&self, text: &str, meter: &Meter) -> Result<()> {
        meter.charge_steps(10 + text.len().saturating_mul(self.states) / 8)
    }

    fn matches<'a>(&self, text: &'a str, meter: &Meter) -> Result<impl Iterator<Item = Result<Found<'a>>>> {
        self.pay(text, meter)?;
        let mut end = 0;
        Ok(self.regex.captures_iter(text).map(move |groups| {
            // To find one match the engine may have read on to the end of the text.
            meter.charge_steps(10 + (text.len() - end).saturating_mul(self.states) / 64)?;
            let range = groups.get_match().map_or(end..end, |found| found.range());
            let before = text.get(end..range.start).unwrap_or_default();
            end = range.end;
            Ok(Found { before, text: text.get(range).unwrap_or_default(), end, groups })
        }))
    }
}

fn is_match(pattern: &Pattern, call: &Call) -> Result<Value> {
    let text = call.utf8_text(1)?;
    pattern.pay(&text, call.meter)?;
    Ok(Value::Bool(pattern.regex.is_match(&*text)))
}

/// The count that is the third argument. A negative one is no limit.
fn limit(call: &Call) -> Result<usize> {
    Ok(call.int(2)?.try_into().unwrap_or(usize::MAX))
}

fn find_all(call: &Call) -> Result<Value> {
    let (pattern, text) = (pattern(call)?, call.utf8_text(1)?);
    let matches = pattern.matches(&text, call.meter)?.take(limit(call)?);
    let list = call.meter.new_typed_list(TEXT_LIST, matches.map(|found| call.meter.new_text(found?.text)))?;
    if list.is_true() { Ok(list) } else { call.meter.new_nil_list(TEXT_LIST) }
}

fn replace(call: &Call, write: fn(&[u8], &Captures, &str, &mut Buffer) -> Result<()>) -> Result<Value> {
    let (text, with) = (&*call.utf8_text(1)?, call.text(2)?);
    let (mut out, mut end) = (Buffer::default(), 0);
    for found in pattern(call)?.matches(text, call.meter)? {
        let found = found?;
        call.meter.charge_steps(with.len() / 2)?;
        out.push(found.before)?;
        write(with, &found.groups, text, &mut out)?;
        end = found.end;
    }
    out.push(text.get(end..).unwrap_or_default())?;
    call.meter.new_text(out)
}

/// Writes `with`, in which `$1`, `$name` and `${name}` stand for groups, and `$$` for a dollar.
fn expand(with: &[u8], groups: &Captures, text: &str, out: &mut Buffer) -> Result<()> {
    let mut rest = with;
    while let [first, after @ ..] = rest {
        // Looking for a name after every byte would read a long word again for each of its letters.
        let Some((name, after_name)) = rest.strip_prefix(b"$").and_then(group_name) else {
            out.push([*first])?;
            rest = after.strip_prefix(b"$").filter(|_| *first == b'$').unwrap_or(after);
            continue;
        };
        let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
        let group = number.map_or_else(|| groups.get_group_by_name(name), |number| groups.get_group(number));
        out.push(group.and_then(|group| text.get(group.range())).unwrap_or_default())?;
        rest = after_name;
    }
    Ok(())
}

fn group_name(text: &[u8]) -> Option<(&str, &[u8])> {
    let (text, close) = text.strip_prefix(b"{").map_or((text, ""), |inside| (inside, "}"));
    let (name, rest) =
        text.split_at(text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count());
    Some((str::from_utf8(name).ok().filter(|name| !name.is_empty())?, rest.strip_prefix(close.as_bytes())?))
}

/// An empty match at either end of the text makes no part.
fn split(call: &Call) -> Result<Value> {
    let (pattern, text, limit) = (pattern(call)?, &*call.utf8_text(1)?, limit(call)?);
    if limit == 0 {
        return call.meter.new_nil_list(TEXT_LIST);
    }
    let (mut parts, mut end) = (Vec::new(), 0);
    let mut has_rest = !text.is_empty() || !pattern.source.is_empty();
    for found in pattern.matches(text, call.meter)?.take(limit) {
        let found = found?;
        if parts.len() == limit - 1 || text.is_empty() {
            break;
        }
        parts.extend((found.end > 0).then_some(found.before));
        (end, has_rest) = (found.end, !found.text.is_empty() || found.end < text.len());
    }
    call.meter.new_text_list(parts.into_iter().chain(has_rest.then_some(text.get(end..).unwrap_or_default())))
}
