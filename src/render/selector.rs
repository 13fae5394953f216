//! Parses the label selector of a lookup, which is written as for `kubectl get -l`.

use std::collections::BTreeSet;

use kube::core::{Expression, Selector};

/// The selector is part of a URL, and is kept for as long as a template reads its answer.
const MAX_SELECTOR_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 63;
const MAX_PREFIX_BYTES: usize = 253;

/// The error does not quote `text`, which may come from a Secret.
pub fn parse(text: &str) -> Result<Selector, &'static str> {
    if text.len() > MAX_SELECTOR_BYTES {
        return Err("the selector is longer than the limit of 4 KiB");
    }
    if text.trim_ascii().is_empty() {
        return Ok(Selector::default());
    }
    let requirements: Option<Selector> =
        split_requirements(text).into_iter().map(parse_requirement).collect();
    requirements.ok_or("the selector is malformed: write labels such as `a=b,c!=d,e in (f,g),h,!i`")
}

/// Splits at the commas that are outside brackets.
fn split_requirements(text: &str) -> Vec<&str> {
    let mut requirements = Vec::new();
    let mut start = 0;
    let mut is_in_brackets = false;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => is_in_brackets = true,
            b')' => is_in_brackets = false,
            b',' if !is_in_brackets => {
                requirements.push(&text[start..offset]);
                start = offset + 1;
            }
            _ => {}
        }
    }
    requirements.push(&text[start..]);
    requirements
}

fn parse_requirement(text: &str) -> Option<Expression> {
    let text = text.trim_ascii();
    if let Some((start, values)) = text.split_once('(') {
        return parse_set_requirement(start, values.strip_suffix(')')?);
    }
    if let Some((left, right)) = text.split_once("!=") {
        return Some(Expression::NotEqual(key(left)?, value(right)?));
    }
    if let Some((left, right)) = text.split_once("==").or(text.split_once('=')) {
        return Some(Expression::Equal(key(left)?, value(right)?));
    }
    match text.strip_prefix('!') {
        Some(absent) => key(absent).map(Expression::DoesNotExist),
        None => key(text).map(Expression::Exists),
    }
}

/// Parses `a in (b,c)`, given what stands before the brackets and what stands in them.
fn parse_set_requirement(start: &str, values: &str) -> Option<Expression> {
    let values: BTreeSet<String> = values.split(',').map(value).collect::<Option<_>>()?;
    match start.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [name, "in"] => Some(Expression::In(key(name)?, values)),
        [name, "notin"] => Some(Expression::NotIn(key(name)?, values)),
        _ => None,
    }
}

fn key(text: &str) -> Option<String> {
    let text = text.trim_ascii();
    let is_valid = match text.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_name(name),
        None => is_name(text),
    };
    is_valid.then(|| text.to_owned())
}

fn value(text: &str) -> Option<String> {
    let text = text.trim_ascii();
    (text.is_empty() || is_name(text)).then(|| text.to_owned())
}

fn is_dns_subdomain(text: &str) -> bool {
    let has_foreign_letter = text.contains(|letter: char| letter == '_' || letter.is_ascii_uppercase());
    text.len() <= MAX_PREFIX_BYTES && !has_foreign_letter && text.split('.').all(is_name)
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |letter: char| letter.is_ascii_alphanumeric();
    text.len() <= MAX_NAME_BYTES
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|letter| is_alphanumeric(letter) || matches!(letter, '-' | '_' | '.'))
}
