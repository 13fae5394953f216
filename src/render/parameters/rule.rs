//! Checks a value against a parameter's `type`, `min`, `max`, `values` and `pattern`.

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::scalar::{ParseError, Scalar};
use super::{MAX_LISTED_CHARACTERS, quote};
use crate::api::{Parameter, ParameterType as Type};
use crate::render::context::Param;
use crate::render::text::{excerpt, value_text};

/// What one parameter accepts.
#[derive(Debug)]
pub struct Rule {
    pub kind: Type,
    pub min: Option<Scalar>,
    pub max: Option<Scalar>,
    /// The config's `values`. An empty list allows any value.
    pub allowed_values: Vec<Scalar>,
    pattern: Option<Pattern>,
}

/// The result of checking a value. A problem is a phrase such as "above the maximum of 3".
pub enum Verdict {
    Valid(Param),
    OutOfRange {
        problem: String,
        nearest_bound: Param,
    },
    /// A list with invalid items. `problem` is about the first of them, and `valid_items` is the rest.
    InvalidItems {
        problem: String,
        valid_items: Param,
    },
    Invalid(String),
}

impl Rule {
    pub fn new(parameter: &Parameter) -> Result<Self, String> {
        let kind = parameter.kind.unwrap_or_default();
        let is_number = matches!(kind, Type::Integer | Type::Quantity);
        if !is_number && (parameter.min.is_some() || parameter.max.is_some()) {
            return Err("`min` and `max` need `type: Integer` or `type: Quantity`".into());
        }
        let min = match &parameter.min {
            Some(min) => Some(parse_field(kind, "min", min)?),
            None if is_number => Some(parse_field(kind, "min", &Value::from(0))?),
            None => None,
        };
        let max = parameter.max.as_ref().map(|max| parse_field(kind, "max", max)).transpose()?;
        let allowed_values = parameter
            .values
            .iter()
            .map(|value| parse_field(kind, "values", value))
            .collect::<Result<_, _>>()?;
        let pattern = parameter.pattern.as_deref().map(Pattern::compile).transpose()?;
        if let (Some(min), Some(max)) = (&min, &max)
            && min.amount > max.amount
        {
            return Err("`min`, which is 0 unless set, is above `max`".into());
        }
        Ok(Self { kind, min, max, allowed_values, pattern })
    }

    /// A rule with the same type, and no bounds of any kind.
    pub fn unbounded(&self) -> Self {
        Self { kind: self.kind, min: None, max: None, allowed_values: Vec::new(), pattern: None }
    }

    /// Checks a default or a profile's value. Unlike a tenant's value, it is never clamped or replaced.
    pub fn check_config_value(&self, value: &Value) -> Result<Param, String> {
        let fits_type = match value {
            Value::Null | Value::Object(_) => false,
            Value::Array(_) => self.kind == Type::List,
            _ => true,
        };
        if !fits_type {
            return Err(format!("{} is not of type {:?}", quote(&value.to_string()), self.kind));
        }
        let text = config_value_text(value);
        match self.check(&text) {
            Verdict::Valid(value) => Ok(value),
            Verdict::OutOfRange { problem, .. }
            | Verdict::InvalidItems { problem, .. }
            | Verdict::Invalid(problem) => Err(format!("{} is {problem}", quote(&text))),
        }
    }

    /// Checks the text of an annotation or label.
    pub fn check(&self, text: &str) -> Verdict {
        let text = text.trim();
        if self.kind == Type::List {
            return self.check_list(text);
        }
        let parsed = Scalar::parse(self.kind, text);
        let amount = match &parsed {
            Ok(scalar) => scalar.amount,
            Err(ParseError::Overflow) if text.starts_with('-') => Some(i128::MIN),
            Err(ParseError::Overflow) => Some(i128::MAX),
            Err(ParseError::Malformed(_)) => None,
        };
        if let Some(amount) = amount
            && let Some(verdict) = self.range_violation(amount)
        {
            return verdict;
        }
        match parsed {
            Ok(scalar) => {
                self.check_values_and_pattern(scalar, text).map_or_else(Verdict::Invalid, Verdict::Valid)
            }
            Err(error) => Verdict::Invalid(error.into_message()),
        }
    }

    /// Returns the verdict on `amount` if it is below `min` or above `max`.
    fn range_violation(&self, amount: i128) -> Option<Verdict> {
        let (side, bound) = match (&self.min, &self.max) {
            (Some(min), _) if Some(amount) < min.amount => ("below the minimum", min),
            (_, Some(max)) if Some(amount) > max.amount => ("above the maximum", max),
            _ => return None,
        };
        let problem = format!("{side} of {}", value_text(&bound.value));
        match self.find_allowed_value(bound.clone()) {
            Ok(nearest_bound) => Some(Verdict::OutOfRange { problem, nearest_bound }),
            // The value cannot be clamped to a bound that `values` does not allow.
            Err(_) => Some(Verdict::Invalid(problem)),
        }
    }

    /// Checks a JSON array or a comma-separated list. Null and blank items are left out.
    fn check_list(&self, text: &str) -> Verdict {
        let items: Vec<Value> = if text.starts_with('[') {
            let Ok(items) = serde_json::from_str(text) else {
                return Verdict::Invalid("not a valid JSON array".into());
            };
            items
        } else {
            text.split(',').map(Value::from).collect()
        };
        let mut valid_items = Vec::new();
        let mut first_problem = None;
        for item in items.iter().filter(|item| !item.is_null() && !value_text(item).trim().is_empty()) {
            match self.check_item(item) {
                Ok(value) => valid_items.push(value),
                Err(problem) => first_problem = first_problem.or(Some(problem)),
            }
        }
        match first_problem {
            Some(problem) => Verdict::InvalidItems { problem, valid_items: valid_items.into() },
            None => Verdict::Valid(valid_items.into()),
        }
    }

    fn check_item(&self, item: &Value) -> Result<Param, String> {
        // Items become text. A float is refused because parsing it lost its spelling, and perhaps digits.
        if item.is_array() || item.is_object() || item.is_f64() {
            return Err("a list with an item that is neither text nor a 64-bit integer".into());
        }
        let text = value_text(item);
        let text = text.trim();
        self.check_values_and_pattern(Scalar::string(text), text)
            .map_err(|problem| format!("a list whose item {} is {problem}", quote(text)))
    }

    fn check_values_and_pattern(&self, scalar: Scalar, written: &str) -> Result<Param, String> {
        let value = self.find_allowed_value(scalar)?;
        let Some(pattern) = &self.pattern else { return Ok(value) };
        // A string is matched as `values` spells it, and any other type as it was written.
        let is_match = match self.kind {
            Type::String | Type::List => pattern.regex.is_match(&value_text(&value)),
            _ => pattern.regex.is_match(written),
        };
        if !is_match {
            return Err(format!("not a match for {}", quote(&pattern.source)));
        }
        Ok(value)
    }

    /// Returns the entry of `values` that `scalar` means, as the config spells it. An exact match comes
    /// first. Otherwise numbers match by amount, and strings match in any letter case.
    fn find_allowed_value(&self, scalar: Scalar) -> Result<Param, String> {
        if self.allowed_values.is_empty() {
            return Ok(scalar.value);
        }
        if self.allowed_values.iter().any(|allowed| allowed.value == scalar.value) {
            return Ok(scalar.value);
        }
        let lower_case = value_text(&scalar.value).to_lowercase();
        let equivalent = self.allowed_values.iter().find(|allowed| match scalar.amount {
            Some(amount) => allowed.amount == Some(amount),
            None => value_text(&allowed.value).to_lowercase() == lower_case,
        });
        if let Some(allowed) = equivalent {
            return Ok(allowed.value.clone());
        }
        let allowed: Vec<_> = self.allowed_values.iter().map(|allowed| value_text(&allowed.value)).collect();
        Err(format!("not one of {}", excerpt(&allowed.join(", "), MAX_LISTED_CHARACTERS)))
    }
}

/// Parses the config's `min`, `max` or an entry of `values`.
fn parse_field(kind: Type, field: &str, value: &Value) -> Result<Scalar, String> {
    let text = config_value_text(value);
    Scalar::parse(kind, text.trim())
        .map_err(|error| format!("`{field}` is {}: {}", quote(&text), error.into_message()))
}

/// Spells a value from the config as a tenant would write it, so that `2`, `2.0` and `"2"` are all integers.
pub fn config_value_text(value: &Value) -> String {
    match value.as_f64() {
        Some(float) if value.is_f64() => float.to_string(),
        _ => value_text(value).into_owned(),
    }
}

#[derive(Debug)]
struct Pattern {
    /// The pattern as the config spells it, for messages.
    source: String,
    regex: Regex,
}

impl Pattern {
    /// A pattern must match the whole value, unless it has an anchor of its own.
    fn compile(source: &str) -> Result<Self, String> {
        // The pattern is first compiled as written, because the added group would make `a)(b` valid.
        let as_written = build_regex(source)?;
        let is_anchored = source.starts_with('^') || source.ends_with('$');
        let regex = if is_anchored { as_written } else { build_regex(&format!("^(?:{source})$"))? };
        Ok(Self { source: source.to_owned(), regex })
    }
}

fn build_regex(pattern: &str) -> Result<Regex, String> {
    RegexBuilder::new(pattern).nest_limit(30).dfa_size_limit(64 << 10).build().map_err(|error| {
        // The message has several lines, and only the last gives the cause.
        let message = error.to_string();
        let cause = message.rsplit("error: ").next().unwrap_or_default();
        format!("`pattern` is invalid: {cause}")
    })
}
