//! The regular expression functions. Each charges for the worst case before it compiles or searches.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use regex_automata::meta;
use regex_automata::util::captures::Captures;
use regex_syntax::hir::{Hir, HirKind};

use super::{Call, FunctionTable};
use crate::render::go::buffer::Buffer;
use crate::render::go::meter::Meter;
use crate::render::go::value::{TEXT_LIST, Value};
use crate::render::go::{Result, error, fail};

pub const FUNCTIONS: FunctionTable = &[
    ("regexMatch", 2..=2, match_or_false),
    ("mustRegexMatch", 2..=2, |call| is_match(&*valid_pattern(call)?, call)),
    ("regexFind mustRegexFind", 2..=2, find),
    ("regexFindAll mustRegexFindAll", 3..=3, find_all),
    ("regexReplaceAll mustRegexReplaceAll", 3..=3, |call| replace(call, expand)),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", 3..=3, |call| {
        replace(call, |replacement, _, _, out| out.push(replacement))
    }),
    ("regexSplit mustRegexSplit", 3..=3, split),
    ("regexQuoteMeta", 1..=1, quote_meta),
];

const MAX_PATTERN_BYTES: usize = 8 << 10;
const MAX_COMPILED_BYTES: usize = 512 << 10;
/// Groups are limited because a search takes memory for every group in every state.
const MAX_GROUPS: usize = 32;
const MAX_CACHED_PATTERNS: usize = 6;

/// The patterns that this render compiled most recently, so that a loop does not compile its pattern
/// each time.
#[derive(Default)]
pub struct RegexCache(RefCell<VecDeque<Rc<Pattern>>>);

struct Pattern {
    source: String,
    regex: meta::Regex,
    /// How many states a search may be in at once.
    states: usize,
}

struct Match<'a> {
    /// The text between the previous match and this match.
    before: &'a str,
    text: &'a str,
    end: usize,
    groups: Captures,
}

fn valid_pattern(call: &Call) -> Result<Rc<Pattern>> {
    compile(call)?.ok_or_else(|| error("argument 1 is not a valid regular expression"))
}

/// Compiles the first argument, or finds it in the cache. Returns `None` if the pattern is malformed.
fn compile(call: &Call) -> Result<Option<Rc<Pattern>>> {
    let source = call.utf8_text(0)?;
    let mut cache = call.regex_cache.0.borrow_mut();
    if let Some(cached) = cache.iter().find(|cached| cached.source == source) {
        return Ok(Some(cached.clone()));
    }
    if source.len() > MAX_PATTERN_BYTES {
        return too_large();
    }
    call.meter.charge_steps(parsing_cost(&source))?;
    let Some(tree) = parse(&source) else { return Ok(None) };
    let regex = build(&tree)?;
    call.meter.charge_steps(regex.memory_usage() / 4)?;
    let pattern = Rc::new(Pattern { source: source.into(), regex, states: count_states(&tree) });
    cache.push_front(pattern.clone());
    cache.truncate(MAX_CACHED_PATTERNS);
    Ok(Some(pattern))
}

fn parse(go_pattern: &str) -> Option<Hir> {
    let rust_pattern = super::regex_dialect::translate(go_pattern)?;
    regex_syntax::ParserBuilder::new().nest_limit(40).build().parse(&rust_pattern).ok()
}

fn build(tree: &Hir) -> Result<meta::Regex> {
    let config = meta::Config::new()
        .nfa_size_limit(Some(MAX_COMPILED_BYTES))
        .hybrid_cache_capacity(MAX_COMPILED_BYTES)
        .onepass(false)
        .auto_prefilter(false);
    match meta::Builder::new().configure(config).build_from_hir(tree) {
        Ok(regex) if tree.properties().explicit_captures_len() <= MAX_GROUPS => Ok(regex),
        _ => too_large(),
    }
}

fn too_large<T>() -> Result<T> {
    fail("the regular expression is larger than the limit")
}

/// Estimates the steps that parsing `source` takes. A class that may cover much of Unicode is costly, and far
/// more so under `(?i)`, which makes the parser visit every character in the class.
fn parsing_cost(source: &str) -> usize {
    const WIDE_CLASSES: [&str; 7] = [r"\p", r"\P", r"\x", r"\D", r"\S", r"\W", "[:^"];
    let ignores_case =
        source.split("(?").skip(1).any(|flags| flags.trim_start_matches(['m', 's', 'U']).starts_with('i'));
    let cost_per_class = if ignores_case { 50_000 } else { 1_000 };
    let wide_classes: usize = WIDE_CLASSES.iter().map(|class| source.matches(class).count()).sum();
    let non_ascii = source.chars().filter(|c| !c.is_ascii()).count();
    300 + 20 * source.len() + (wide_classes + non_ascii) * cost_per_class
}

fn count_states(tree: &Hir) -> usize {
    let inner = tree.kind().subs().iter().map(count_states).fold(0, usize::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize),
        _ => inner.max(1),
    }
}

impl Pattern {
    /// Charges for the worst case of one pass over `text`.
    fn charge_for_search(&self, text: &str, meter: &Meter) -> Result<()> {
        meter.charge_steps(10 + text.len().saturating_mul(self.states) / 8)
    }

    fn matches<'a>(&self, text: &'a str, meter: &Meter) -> Result<impl Iterator<Item = Result<Match<'a>>>> {
        self.charge_for_search(text, meter)?;
        let mut end = 0;
        Ok(self.regex.captures_iter(text).map(move |groups| {
            // To find one match the engine may have read on to the end of the text.
            meter.charge_steps(10 + (text.len() - end).saturating_mul(self.states) / 64)?;
            let range = groups.get_match().map_or(end..end, |found| found.range());
            let before = text.get(end..range.start).unwrap_or_default();
            end = range.end;
            Ok(Match { before, text: text.get(range).unwrap_or_default(), end, groups })
        }))
    }
}

fn is_match(pattern: &Pattern, call: &Call) -> Result<Value> {
    let text = call.utf8_text(1)?;
    pattern.charge_for_search(&text, call.meter)?;
    Ok(Value::Bool(pattern.regex.is_match(&*text)))
}

/// sprig's `regexMatch` reports no match for a malformed pattern, instead of failing.
fn match_or_false(call: &Call) -> Result<Value> {
    let Some(pattern) = compile(call)? else {
        // The second argument must still be a string.
        call.text(1)?;
        return Ok(Value::Bool(false));
    };
    is_match(&pattern, call)
}

fn find(call: &Call) -> Result<Value> {
    let text = call.utf8_text(1)?;
    let pattern = valid_pattern(call)?;
    let first = pattern.matches(&text, call.meter)?.next().transpose()?;
    call.meter.new_text(first.map_or("", |found| found.text))
}

fn quote_meta(call: &Call) -> Result<Value> {
    let mut out = Buffer::default();
    for byte in call.text_to_scan(0)? {
        if br"\.+*?()|[]{}^$".contains(byte) {
            out.push("\\")?;
        }
        out.push([*byte])?;
    }
    call.meter.new_text(out)
}

/// The third argument, which limits the number of results. A negative number means no limit.
fn max_results(call: &Call) -> Result<usize> {
    Ok(call.int(2)?.try_into().unwrap_or(usize::MAX))
}

fn find_all(call: &Call) -> Result<Value> {
    let pattern = valid_pattern(call)?;
    let text = call.utf8_text(1)?;
    let matches = pattern.matches(&text, call.meter)?.take(max_results(call)?);
    let list = call.meter.new_typed_list(TEXT_LIST, matches.map(|found| call.meter.new_text(found?.text)))?;
    if list.is_true() { Ok(list) } else { call.meter.new_nil_list(TEXT_LIST) }
}

fn replace(call: &Call, write: fn(&[u8], &Captures, &str, &mut Buffer) -> Result<()>) -> Result<Value> {
    let text = &*call.utf8_text(1)?;
    let replacement = call.text(2)?;
    let mut out = Buffer::default();
    let mut end = 0;
    for found in valid_pattern(call)?.matches(text, call.meter)? {
        let found = found?;
        call.meter.charge_steps(replacement.len() / 2)?;
        out.push(found.before)?;
        write(replacement, &found.groups, text, &mut out)?;
        end = found.end;
    }
    out.push(text.get(end..).unwrap_or_default())?;
    call.meter.new_text(out)
}

/// Writes `replacement`, in which `$1`, `$name` and `${name}` stand for groups, and `$$` for a dollar sign.
fn expand(replacement: &[u8], groups: &Captures, text: &str, out: &mut Buffer) -> Result<()> {
    let mut rest = replacement;
    while let [first, after_first @ ..] = rest {
        // A name is looked for only after a `$`. Otherwise a long word would be read again from each letter.
        if *first != b'$' {
            out.push([*first])?;
            rest = after_first;
        } else if let Some((name, after_name)) = split_group_name(after_first) {
            out.push(group_text(name, groups, text))?;
            rest = after_name;
        } else {
            out.push("$")?;
            rest = after_first.strip_prefix(b"$").unwrap_or(after_first);
        }
    }
    Ok(())
}

/// The text that the group `name` matched, which is empty if there is no such group.
fn group_text<'a>(name: &str, groups: &Captures, text: &'a str) -> &'a str {
    // Go takes digits with a leading zero, such as `01`, for a name and not a number.
    let has_leading_zero = name.starts_with('0') && name != "0";
    let group = match name.parse() {
        Ok(number) if !has_leading_zero => groups.get_group(number),
        _ => groups.get_group_by_name(name),
    };
    group.and_then(|group| text.get(group.range())).unwrap_or_default()
}

/// If `text` starts with `name` or `{name}`, returns the name and the text after it.
fn split_group_name(text: &[u8]) -> Option<(&str, &[u8])> {
    let (text, closing) = match text.strip_prefix(b"{") {
        Some(inside) => (inside, "}"),
        None => (text, ""),
    };
    let length = text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    if length == 0 {
        return None;
    }
    let (name, rest) = text.split_at(length);
    Some((str::from_utf8(name).ok()?, rest.strip_prefix(closing.as_bytes())?))
}

/// Go's `Regexp.Split`, in which an empty match at either end of the text does not make an empty part.
fn split(call: &Call) -> Result<Value> {
    let pattern = valid_pattern(call)?;
    let text = &*call.utf8_text(1)?;
    let max_parts = max_results(call)?;
    if max_parts == 0 {
        return call.meter.new_nil_list(TEXT_LIST);
    }
    let mut parts = Vec::new();
    let mut end = 0;
    let mut has_last_part = !text.is_empty() || !pattern.source.is_empty();
    for found in pattern.matches(text, call.meter)?.take(max_parts) {
        let found = found?;
        if parts.len() == max_parts - 1 || text.is_empty() {
            break;
        }
        if found.end > 0 {
            parts.push(found.before);
        }
        end = found.end;
        has_last_part = !found.text.is_empty() || found.end < text.len();
    }
    if has_last_part {
        parts.push(text.get(end..).unwrap_or_default());
    }
    call.meter.new_text_list(parts)
}
