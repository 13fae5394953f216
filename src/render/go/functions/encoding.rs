//! Base 64, base 32 and checksums.

use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::{Call, Family};
use crate::render::go::value::Value;
use crate::render::go::{Result, error};

pub const FAMILY: Family = &[
    ("b64enc", 1..=1, |call| encode(call, &BASE64)),
    ("b32enc", 1..=1, |call| encode(call, &BASE32)),
    ("b64dec", 1..=1, |call| decode(call, &BASE64, 4)),
    ("b32dec", 1..=1, |call| decode(call, &BASE32, 8)),
    ("sha1sum", 1..=1, |call| call.meter.new_text(HEXLOWER.encode(&Sha1::digest(call.text_to_scan(0)?)))),
    ("sha256sum", 1..=1, |call| call.meter.new_text(HEXLOWER.encode(&Sha256::digest(call.text_to_scan(0)?)))),
    ("adler32sum", 1..=1, |call| call.meter.new_text(adler2::adler32_slice(call.text(0)?).to_string())),
];

fn encode(call: &Call, encoding: &Encoding) -> Result<Value> {
    let text = call.text(0)?;
    call.meter.charge_steps(text.len() / 8)?;
    call.meter.new_text(encoding.encode(text))
}

/// Sprig returns Go's error message in place of the result.
fn decode(call: &Call, encoding: &Encoding, block: usize) -> Result<Value> {
    call.meter.charge_steps(50)?;
    let mut lenient = encoding.specification();
    (lenient.check_trailing_bits, lenient.ignore) = (false, "\r\n".into());
    let (text, symbols) = (call.text_to_scan(0)?, lenient.symbols.as_bytes());
    let decoder = lenient.encoding().map_err(|cause| error(cause.to_string()))?;
    let decoded = match first_fault(text, &decoder, block) {
        Some(position) => Err(position),
        None => decoder.decode(text).map_err(|fault| fault.position),
    };
    let message = |position| format!("illegal base{} data at input byte {position}", symbols.len()).into();
    call.meter.new_text(decoded.unwrap_or_else(message))
}

/// Where Go stops reading `text`, if not at its end.
fn first_fault(text: &[u8], decoder: &Encoding, block: usize) -> Option<usize> {
    let mut bytes = text.iter().enumerate().filter(|(_, byte)| !b"\r\n".contains(byte)).peekable();
    let is_symbol = |&(_, byte): &(usize, &u8)| decoder.interpret_byte(*byte).is_symbol().is_some();
    let partial = std::iter::from_fn(|| bytes.next_if(is_symbol)).count() % block;
    match bytes.next() {
        None => return (partial > 0).then(|| text.len() - partial),
        Some((_, b'=')) if partial >= 2 => {}
        Some((position, _)) => return Some(position),
    }
    for _ in partial + 1..block {
        match bytes.next() {
            Some((_, b'=')) => {}
            Some((position, _)) => return Some(position - 1),
            None => return Some(text.len()),
        }
    }
    bytes.next().map(|(position, _)| position)
}
