//! Versions and constraints, as Masterminds/semver 3.2.0 reads them. Unlike Cargo's rules, these take
//! `v1.2`, have `!=`, `||` and ranges, and let any constraint with a prerelease match prereleases.

use std::cmp::Ordering;
use std::fmt;

use super::{Call, Family};
use crate::render::go::value::{IntType, Value};
use crate::render::go::{Result, error, fail};

pub const FAMILY: Family = &[
    ("semver", 1..=1, |call| Ok(Value::Version(version(call, 0)?.into()))),
    ("semverCompare", 2..=2, |call| {
        call.meter.charge_steps(4 * call.text(0)?.len())?;
        let satisfied = satisfies(&version(call, 1)?, &call.utf8_text(0)?);
        satisfied.map(Value::Bool).ok_or_else(|| error("argument 1 is not a version constraint"))
    }),
];

/// Keeps a version small enough for the meter to charge it as a fixed number of steps.
const MAX_LENGTH: usize = 256;

#[derive(Clone, Default, PartialEq)]
pub struct Version {
    numbers: [i64; 3],
    prerelease: String,
    metadata: String,
    original: String,
}

fn version(call: &Call, at: usize) -> Result<Version> {
    call.meter.charge_steps(MAX_LENGTH / 2)?;
    let parsed = Version::parse(&call.utf8_text(at)?, false).map(|(version, _)| version);
    parsed.ok_or_else(|| error(format!("argument {} is not a semantic version", at + 1)))
}

impl Version {
    /// The version, and how many of its numbers are given before any wildcard.
    fn parse(text: &str, wildcards: bool) -> Option<(Self, usize)> {
        let (rest, metadata) = split_suffix(Some(text).filter(|text| text.len() <= MAX_LENGTH)?, '+')?;
        let (rest, prerelease) = split_suffix(rest, '-')?;
        let parts: Vec<_> = rest.strip_prefix('v').unwrap_or(rest).split('.').collect();
        let is_wild = |part: &str| wildcards && matches!(part, "x" | "X" | "*");
        let given = parts.iter().take_while(|part| !is_wild(part)).count();
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(parts.iter().take(given)) {
            *number = part.parse().ok()?;
        }
        let padded = |part: &str| {
            part.len() > 1 && part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit())
        };
        let version =
            Self { numbers, prerelease: prerelease.into(), metadata: metadata.into(), original: text.into() };
        (parts.len() <= 3 && !prerelease.split('.').any(padded)).then_some((version, given))
    }

    fn compare(&self, other: &Self) -> Ordering {
        fn rank(version: &Version) -> impl Ord {
            // Numbers go before words.
            let parts = version.prerelease.split('.').map(|part| part.parse::<u64>().map_err(|_| part));
            (version.numbers, version.prerelease.is_empty(), parts.collect::<Vec<_>>())
        }
        rank(self).cmp(&rank(other))
    }

    pub fn call_method(&self, name: &str, call: &Call) -> Result<Value> {
        let [major, minor, patch] = self.numbers;
        let next = |numbers| {
            call.meter.charge_steps(MAX_LENGTH / 2)?;
            let prefix = if self.original.starts_with('v') { "v" } else { "" };
            let version = Self { numbers, ..Self::default() };
            Ok(Value::Version(Self { original: format!("{prefix}{version}"), ..version }.into()))
        };
        match (name, call.values) {
            ("Major", []) => Ok(Value::Int(major, IntType::Uint64)),
            ("Minor", []) => Ok(Value::Int(minor, IntType::Uint64)),
            ("Patch", []) => Ok(Value::Int(patch, IntType::Uint64)),
            ("Prerelease", []) => call.meter.new_text(&self.prerelease),
            ("Metadata", []) => call.meter.new_text(&self.metadata),
            ("Original", []) => call.meter.new_text(&self.original),
            ("String", []) => call.meter.new_text(self.to_string()),
            ("IncMajor", []) => next([major.saturating_add(1), 0, 0]),
            ("IncMinor", []) => next([major, minor.saturating_add(1), 0]),
            ("IncPatch", []) => next([major, minor, patch.saturating_add(self.prerelease.is_empty().into())]),
            ("Compare", [Value::Version(other)]) => Ok(Value::int(self.compare(other) as i8)),
            ("Equal", [Value::Version(other)]) => Ok(Value::Bool(self.compare(other).is_eq())),
            ("LessThan", [Value::Version(other)]) => Ok(Value::Bool(self.compare(other).is_lt())),
            ("GreaterThan", [Value::Version(other)]) => Ok(Value::Bool(self.compare(other).is_gt())),
            _ => fail(format!("a version has no method .{name} that takes these arguments")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(out, "{major}.{minor}.{patch}")?;
        let suffixes = [('-', &self.prerelease), ('+', &self.metadata)];
        suffixes
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(mark, text)| write!(out, "{mark}{text}"))
    }
}

/// Splits off the dotted identifiers after `mark`.
fn split_suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((rest, suffix)) = text.split_once(mark) else { return Some((text, "")) };
    let valid = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    suffix.split('.').all(valid).then_some((rest, suffix))
}

/// Nothing if the constraint is malformed anywhere.
fn satisfies(version: &Version, constraint: &str) -> Option<bool> {
    constraint.split("||").try_fold(false, |any, clauses| Some(any | satisfies_all(version, clauses)?))
}

fn satisfies_all(version: &Version, clauses: &str) -> Option<bool> {
    let mut words = clauses.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty()).peekable();
    let mut all = words.peek().map(|_| true)?;
    while let Some(word) = words.next() {
        let (operator, bound) = word.split_at(word.find(|c| !"=!<>~^".contains(c)).unwrap_or(word.len()));
        let bound = if bound.is_empty() { words.next()? } else { bound };
        all &= match words.next_if_eq(&"-") {
            Some(_) => holds(version, ">=", bound)? & holds(version, "<=", words.next()?)?,
            None => holds(version, operator, bound)?,
        };
    }
    Some(all)
}

fn holds(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    let (bound, given) = Version::parse(bound, true)?;
    let order = version.compare(&bound);
    let leading = |count| version.numbers.iter().take(count).cmp(bound.numbers.iter().take(count));
    let tilde = || {
        order.is_ge()
            && ((bound.numbers == [0; 3] && given % 3 == 0)
                || leading(if given == 1 { 1 } else { 2 }).is_eq())
    };
    let holds = match (operator, given) {
        ("" | "=", 3) => order.is_eq(),
        ("" | "=" | "~" | "~>", _) => tilde(),
        ("!=", 3) => return Some(order.is_ne()),
        ("!=", 0) | (">", 0 | 3) => order.is_gt(),
        ("!=", _) => leading(given).is_ne() || (given == 2 && version.prerelease != bound.prerelease),
        (">", _) => leading(given).is_gt(),
        ("<", _) => order.is_lt(),
        (">=" | "=>", _) => order.is_ge(),
        ("<=" | "=<", 3) => order.is_le(),
        ("<=" | "=<", _) => leading(if given == 1 { 1 } else { 2 }).is_le(),
        ("^", _) => {
            let zeros = bound.numbers.iter().take_while(|&&number| number == 0).count();
            order.is_ge() && leading(if given == 0 { 3 } else { given.min(zeros + 1) }).is_eq()
        }
        _ => return None,
    };
    Some(holds && (version.prerelease.is_empty() || !bound.prerelease.is_empty()))
}
