//! The functions `semver` and `semverCompare`, and the methods of a version.
//!
//! Versions are read as Masterminds/semver 3.2.0 reads them, so `v1.2` is valid.

use std::cmp::Ordering;
use std::fmt;

use super::semver_constraint::satisfies;
use super::{Call, FunctionTable};
use crate::render::go::value::{IntType, Value};
use crate::render::go::{Result, error, fail};

pub const FUNCTIONS: FunctionTable = &[
    ("semver", 1..=1, |call| Ok(Value::Version(version_argument(call, 0)?.into()))),
    ("semverCompare", 2..=2, |call| {
        call.meter.charge_steps(4 * call.text(0)?.len())?;
        let satisfied = satisfies(&version_argument(call, 1)?, &call.utf8_text(0)?);
        satisfied.map(Value::Bool).ok_or_else(|| error("argument 1 is not a version constraint"))
    }),
];

/// Versions are kept short so that each can be charged as a fixed number of steps.
const MAX_LENGTH: usize = 256;

#[derive(Clone, Default, PartialEq)]
pub struct Version {
    /// The major, minor and patch numbers.
    pub numbers: [i64; 3],
    pub prerelease: String,
    metadata: String,
    original: String,
}

/// Whether `x`, `X` or `*` may stand for a number, as they may in a constraint.
#[derive(Clone, Copy, PartialEq)]
pub enum Wildcards {
    Allowed,
    Refused,
}

fn version_argument(call: &Call, index: usize) -> Result<Version> {
    call.meter.charge_steps(MAX_LENGTH / 2)?;
    let parsed = Version::parse(&call.utf8_text(index)?, Wildcards::Refused).map(|(version, _)| version);
    parsed.ok_or_else(|| error(format!("argument {} is not a semantic version", index + 1)))
}

impl Version {
    /// Returns the version, and how many of its numbers are given before any wildcard. The others are 0.
    pub fn parse(text: &str, wildcards: Wildcards) -> Option<(Self, usize)> {
        if text.len() > MAX_LENGTH {
            return None;
        }
        let (rest, metadata) = split_suffix(text, '+')?;
        let (rest, prerelease) = split_suffix(rest, '-')?;
        let parts: Vec<_> = rest.strip_prefix('v').unwrap_or(rest).split('.').collect();
        if parts.len() > 3 || prerelease.split('.').any(is_number_with_leading_zero) {
            return None;
        }
        let mut numbers = [0; 3];
        let mut given = 0;
        for part in parts {
            if wildcards == Wildcards::Allowed && matches!(part, "x" | "X" | "*") {
                break;
            }
            numbers[given] = part.parse().ok()?;
            given += 1;
        }
        let version =
            Self { numbers, prerelease: prerelease.into(), metadata: metadata.into(), original: text.into() };
        Some((version, given))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        fn rank(version: &Version) -> impl Ord {
            // `Ok` sorts before `Err`, which puts numeric identifiers before words, as semver requires.
            let parts = version.prerelease.split('.').map(|part| part.parse::<u64>().map_err(|_| part));
            (version.numbers, version.prerelease.is_empty(), parts.collect::<Vec<_>>())
        }
        rank(self).cmp(&rank(other))
    }

    pub fn call_method(&self, name: &str, call: &Call) -> Result<Value> {
        let [major, minor, patch] = self.numbers;
        let with_numbers = |numbers| {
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
            ("IncMajor", []) => with_numbers([major.saturating_add(1), 0, 0]),
            ("IncMinor", []) => with_numbers([major, minor.saturating_add(1), 0]),
            ("IncPatch", []) => {
                with_numbers([major, minor, patch.saturating_add(self.prerelease.is_empty().into())])
            }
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
        if !self.prerelease.is_empty() {
            write!(out, "-{}", self.prerelease)?;
        }
        if !self.metadata.is_empty() {
            write!(out, "+{}", self.metadata)?;
        }
        Ok(())
    }
}

/// Splits off the dot-separated identifiers after `mark`. Returns `None` if any of them is malformed.
fn split_suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((rest, suffix)) = text.split_once(mark) else { return Some((text, "")) };
    if suffix.split('.').all(is_identifier) { Some((rest, suffix)) } else { None }
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn is_number_with_leading_zero(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}
