//! Parses numbers, strings and characters as Go spells them.

use std::str::Chars;

use bstr::ByteVec;

use super::syntax_tree::Literal;
use super::{Result, error, escape, fail};

/// Returns the number that `text` starts with, and the text after it.
pub fn split_number(text: &str) -> Result<(Literal, &str)> {
    let (number, rest) = text.split_at(number_length(text));
    if let Some(integer) = parse_int(number) {
        return Ok((Literal::Int(integer), rest));
    }
    // An integer that is too large is an error, and does not become a float.
    let is_written_as_float = number.contains(['.', 'e', 'E', 'p', 'P']);
    match parse_float(number) {
        Some(float) if is_written_as_float && float.is_finite() => Ok((Literal::Float(float), rest)),
        _ => fail(format!("bad number {number:?}")),
    }
}

fn number_length(text: &str) -> usize {
    // A sign may come first, or after the letter that starts an exponent.
    let mut sign_allowed = true;
    for (offset, c) in text.char_indices() {
        let is_sign = sign_allowed && matches!(c, '+' | '-');
        if !(c.is_alphanumeric() || c == '_' || c == '.' || is_sign) {
            return offset;
        }
        sign_allowed = matches!(c, 'e' | 'E' | 'p' | 'P');
    }
    text.len()
}

/// Go's `strconv.ParseInt` with base 0: a prefix gives the base, and underscores may separate digits.
pub fn parse_int(text: &str) -> Option<i64> {
    let (negative, text) = split_sign(text);
    let text = without_underscores(text)?;
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, text.get(2..)?),
        [b'0', b'o' | b'O', ..] => (8, text.get(2..)?),
        [b'0', b'b' | b'B', ..] => (2, text.get(2..)?),
        [b'0', ..] => (8, &*text),
        _ => (10, &*text),
    };
    // Rust would accept a second sign here, as in `0x+1`.
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    i64::try_from(if negative { -magnitude } else { magnitude }).ok()
}

/// Go's `strconv.ParseFloat`.
pub fn parse_float(text: &str) -> Option<f64> {
    let text = without_underscores(text)?.to_ascii_lowercase();
    let (negative, unsigned) = split_sign(&text);
    if let Some(hex) = unsigned.strip_prefix("0x") {
        let magnitude = parse_hex_float(hex)?;
        return Some(if negative { -magnitude } else { magnitude });
    }
    let number: f64 = text.parse().ok()?;
    // Rust rounds a number that is too large to infinity, where Go reports an error.
    let has_overflowed = number.is_infinite() && !unsigned.starts_with("inf");
    if has_overflowed { None } else { Some(number) }
}

/// Parses what follows the `0x` of a float such as `0x1.8p3`.
fn parse_hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u64::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent: i32 = exponent.parse().ok()?;
    let fraction_bits = 4.0 * fraction.len() as f64;
    Some(digits as f64 * (f64::from(exponent) - fraction_bits).exp2())
}

/// Returns whether `text` is negative, and `text` without its sign.
fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// Returns `None` if an underscore is anywhere but between digits, or between a base prefix and a digit.
fn without_underscores(text: &str) -> Option<String> {
    let radix = if text.contains(['x', 'X']) { 16 } else { 10 };
    let is_digit = |c: char| c.is_digit(radix);
    for (offset, _) in text.match_indices('_') {
        let before = &text[..offset];
        let after = &text[offset + 1..];
        let follows_digit_or_prefix =
            before.ends_with(is_digit) || before.ends_with(['x', 'X', 'o', 'O', 'b', 'B']);
        if !follows_digit_or_prefix || !after.starts_with(is_digit) {
            return None;
        }
    }
    Some(text.replace('_', ""))
}

/// Reads a string or character from `text`, which follows the opening `quote`. Also returns the text
/// after it.
pub fn split_quoted(quote: char, text: &str) -> Result<(Literal, &str)> {
    let unclosed = || error(format!("the closing {quote} is missing"));
    if quote == '`' {
        let (raw, rest) = text.split_once('`').ok_or_else(unclosed)?;
        return Ok((Literal::Text(raw.replace('\r', "").as_bytes().into()), rest));
    }
    let mut chars = text.chars();
    let mut bytes = Vec::new();
    loop {
        match chars.next() {
            None | Some('\n') => return Err(unclosed()),
            Some('\\') => {
                read_escape(quote, &mut chars, &mut bytes).ok_or_else(|| error("bad escape after \\"))?
            }
            Some(c) if c == quote => break,
            Some(c) => bytes.push_char(c),
        }
    }
    let literal = if quote == '"' { Literal::Text(bytes.into()) } else { character_literal(&bytes)? };
    Ok((literal, chars.as_str()))
}

/// In Go a character is an integer: the value of its one byte, or its code point.
fn character_literal(bytes: &[u8]) -> Result<Literal> {
    if let [byte] = bytes {
        return Ok(Literal::Int((*byte).into()));
    }
    match bstr::decode_utf8(bytes) {
        (Some(c), length) if length == bytes.len() => Ok(Literal::Int(u32::from(c).into())),
        _ => fail("single quotes hold one character: a string takes double quotes"),
    }
}

/// Reads what follows a backslash, and appends its value to `bytes`. Returns `None` if it is malformed.
fn read_escape(quote: char, chars: &mut Chars, bytes: &mut Vec<u8>) -> Option<()> {
    let letter = chars.next()?;
    match letter {
        'x' => bytes.push(read_digits(chars, 2, 16)?.try_into().ok()?),
        '0'..='7' => {
            let code = letter.to_digit(8)? * 64 + read_digits(chars, 2, 8)?;
            bytes.push(code.try_into().ok()?);
        }
        'u' => bytes.push_char(char::from_u32(read_digits(chars, 4, 16)?)?),
        'U' => bytes.push_char(char::from_u32(read_digits(chars, 8, 16)?)?),
        _ if letter == quote || letter == '\\' => bytes.push_char(letter),
        _ => bytes.push_char(escape::control_character(letter)?),
    }
    Some(())
}

fn read_digits(chars: &mut Chars, count: usize, radix: u32) -> Option<u32> {
    let mut number = 0;
    for _ in 0..count {
        let digit = chars.next()?.to_digit(radix)?;
        number = number * radix + digit;
    }
    Some(number)
}
