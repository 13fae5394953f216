//! Parses text as a value of a parameter's type.

use std::num::IntErrorKind;

use crate::api::ParameterType;
use crate::quantity::{self, Quantity};
use crate::render::context::Param;

/// A parsed value, or one item of a list.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub value: Param,
    /// The size of an integer or a quantity, for comparisons. Other types have none.
    pub amount: Option<i128>,
}

pub enum ParseError {
    /// The text is a number too far from zero to hold. It can still be clamped to `min` or `max`.
    Overflow,
    Malformed(String),
}

impl ParseError {
    pub fn into_message(self) -> String {
        match self {
            Self::Overflow => "too large".into(),
            Self::Malformed(cause) => cause,
        }
    }
}

impl Scalar {
    pub fn parse(kind: ParameterType, text: &str) -> Result<Self, ParseError> {
        match kind {
            ParameterType::String | ParameterType::List => Ok(Self::string(text)),
            ParameterType::Boolean => parse_boolean(text),
            ParameterType::Integer => parse_integer(text),
            ParameterType::Quantity => parse_quantity(text),
        }
    }

    pub fn string(text: &str) -> Self {
        Self { value: text.into(), amount: None }
    }
}

pub fn read_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn parse_boolean(text: &str) -> Result<Scalar, ParseError> {
    let value = read_boolean(text).ok_or_else(|| ParseError::Malformed("neither true nor false".into()))?;
    Ok(Scalar { value: value.into(), amount: None })
}

fn parse_integer(text: &str) -> Result<Scalar, ParseError> {
    let error = match text.parse::<i64>() {
        Ok(number) => return Ok(Scalar { value: number.into(), amount: Some(number.into()) }),
        Err(error) => error,
    };
    let overflows = matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow);
    // Rust's parser stops at the overflow, so it misses a letter that comes after many digits.
    let is_all_digits = text.bytes().skip(1).all(|byte| byte.is_ascii_digit());
    if overflows && is_all_digits {
        Err(ParseError::Overflow)
    } else {
        Err(ParseError::Malformed("not a whole number".into()))
    }
}

fn parse_quantity(text: &str) -> Result<Scalar, ParseError> {
    match text.parse::<Quantity>() {
        Ok(quantity) => Ok(Scalar { value: quantity.to_string().into(), amount: Some(quantity.nanos()) }),
        Err(quantity::Error::TooLarge) => Err(ParseError::Overflow),
        Err(error) => Err(ParseError::Malformed(error.to_string())),
    }
}
