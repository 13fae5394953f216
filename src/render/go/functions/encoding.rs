//! The functions for base64, base32 and checksums.

use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::{Call, FunctionTable};
use crate::render::go::value::Value;
use crate::render::go::{Result, error};

pub const FUNCTIONS: FunctionTable = &[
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

/// For malformed input, sprig returns Go's error message as the result. `block_length` is the number of
/// symbols that padding fills up to.
fn decode(call: &Call, encoding: &Encoding, block_length: usize) -> Result<Value> {
    call.meter.charge_steps(50)?;
    let text = call.text_to_scan(0)?;
    // Go ignores line breaks, and the unused bits of the last symbol.
    let mut specification = encoding.specification();
    specification.ignore = "\r\n".into();
    specification.check_trailing_bits = false;
    let decoder = specification.encoding().map_err(|cause| error(cause.to_string()))?;
    let decoded = match go_error_position(text, &decoder, block_length) {
        Some(position) => Err(position),
        None => decoder.decode(text).map_err(|error| error.position),
    };
    match decoded {
        Ok(bytes) => call.meter.new_text(bytes),
        Err(position) => {
            let base = specification.symbols.len();
            call.meter.new_text(format!("illegal base{base} data at input byte {position}"))
        }
    }
}

/// The position that Go's decoder would report as illegal, which is not always the one that ours reports.
fn go_error_position(text: &[u8], decoder: &Encoding, block_length: usize) -> Option<usize> {
    let mut bytes = text.iter().enumerate().filter(|(_, byte)| !b"\r\n".contains(byte));
    let mut symbols_in_block = 0;
    loop {
        match bytes.next() {
            Some((_, byte)) if decoder.interpret_byte(*byte).is_symbol().is_some() => {
                symbols_in_block = (symbols_in_block + 1) % block_length;
            }
            Some((_, b'=')) if symbols_in_block >= 2 => break,
            Some((position, _)) => return Some(position),
            None if symbols_in_block == 0 => return None,
            None => return Some(text.len() - symbols_in_block),
        }
    }
    // The first `=` has been read. Padding must fill the rest of the block, and nothing may follow it.
    for _ in symbols_in_block + 1..block_length {
        match bytes.next() {
            Some((_, b'=')) => {}
            Some((position, _)) => return Some(position - 1),
            None => return Some(text.len()),
        }
    }
    bytes.next().map(|(position, _)| position)
}
