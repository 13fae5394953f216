//! Jinja's `regex_*` filters. Each charges fuel for the worst case before it compiles or searches.

use std::collections::HashMap;

use minijinja::{Environment, State, Value};
use regex::{Regex, RegexBuilder};

use super::values::charge_bytes;
use super::{Result, invalid_operation};

/// Limits on the size of a compiled regex. They are tried in turn, so that a small regex is charged less to
/// build and to run than a large regex.
const SIZE_LIMITS: [usize; 3] = [16 << 10, 256 << 10, 8 << 20];

pub fn install(environment: &mut Environment) {
    environment.add_filter("regex_search", regex_search);
    environment.add_filter("regex_findall", regex_findall);
    environment.add_filter("regex_replace", regex_replace);
}

/// Returns the first match, or its group number `group`. Returns none if there is no match.
fn regex_search(state: &mut State, text: &str, pattern: &str, group: Option<usize>) -> Result<Value> {
    let regex = prepare_search(state, pattern, text)?;
    let found = regex.captures(text).and_then(|groups| groups.get(group.unwrap_or(0)));
    Ok(found.map(|found| found.as_str()).into())
}

fn regex_findall(state: &mut State, text: &str, pattern: &str) -> Result<Value> {
    let regex = prepare_search(state, pattern, text)?;
    let mut matches = Vec::new();
    for found in regex.find_iter(text) {
        charge_for_match(state, text)?;
        matches.push(Value::from(found.as_str()));
    }
    Ok(matches.into())
}

/// Replaces every match. In `replacement`, `$1` and `${name}` stand for groups.
fn regex_replace(state: &mut State, text: &str, pattern: &str, replacement: &str) -> Result<String> {
    let regex = prepare_search(state, pattern, text)?;
    let references = replacement.matches('$').count();
    // Each `${` may send the search for its `}` to the end of the replacement.
    let bytes_read = replacement.len().saturating_mul(1 + replacement.matches("${").count());
    let mut replaced = String::new();
    let mut copied_up_to = 0;
    for groups in regex.captures_iter(text) {
        let found = groups.get_match();
        charge_for_match(state, text)?;
        let bytes_written = found.len().saturating_mul(references);
        charge_bytes(state, bytes_written.saturating_add(bytes_read))?;
        replaced.push_str(&text[copied_up_to..found.start()]);
        groups.expand(replacement, &mut replaced);
        copied_up_to = found.end();
    }
    replaced.push_str(&text[copied_up_to..]);
    Ok(replaced)
}

/// Finding each match can take a scan to the end of the text.
fn charge_for_match(state: &State, text: &str) -> Result<()> {
    charge_bytes(state, 128 + text.len() / 4)
}

/// The regexes that this render has compiled, by pattern. The cache is kept in minijinja's `State`.
#[derive(Default)]
struct RegexCache(HashMap<String, CompiledRegex>);

#[derive(Clone)]
struct CompiledRegex {
    regex: Regex,
    /// The first of `SIZE_LIMITS` that the regex fits in.
    size_limit: usize,
}

/// Returns the regex for `pattern`, and charges for searching `text` with it.
fn prepare_search(state: &mut State, pattern: &str, text: &str) -> Result<Regex> {
    let compiled = cached_or_compile(state, pattern)?;
    charge_bytes(state, text.len().saturating_mul(compiled.size_limit / 512))?;
    Ok(compiled.regex)
}

fn cached_or_compile(state: &mut State, pattern: &str) -> Result<CompiledRegex> {
    if let Some(RegexCache(cache)) = state.get_extension()
        && let Some(compiled) = cache.get(pattern)
    {
        return Ok(compiled.clone());
    }
    let compiled = compile(state, pattern)?;
    let RegexCache(cache) = state.get_or_insert_extension_with(RegexCache::default);
    cache.insert(pattern.into(), compiled.clone());
    Ok(compiled)
}

fn compile(state: &State, pattern: &str) -> Result<CompiledRegex> {
    // A class such as `\w` takes a few bytes to write and thousands to parse.
    charge_bytes(state, pattern.len().saturating_mul(2048))?;
    for size_limit in SIZE_LIMITS {
        charge_bytes(state, 2 * size_limit)?;
        match RegexBuilder::new(pattern)
            .size_limit(size_limit)
            .dfa_size_limit(size_limit)
            .nest_limit(30)
            .build()
        {
            Ok(regex) => return Ok(CompiledRegex { regex, size_limit }),
            Err(regex::Error::CompiledTooBig(_)) => continue,
            Err(error) => {
                // Only the message's last line is kept. The others quote the pattern, which may be a
                // Secret's.
                let message = error.to_string();
                let cause = message.rsplit("error: ").next().unwrap_or_default();
                return Err(invalid_operation(format!("invalid regular expression: {cause}")));
            }
        }
    }
    Err(invalid_operation("a regular expression is larger than the limit of 8 MiB, once compiled"))
}
