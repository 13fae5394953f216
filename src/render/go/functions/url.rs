//! The functions `urlParse` and `urlJoin`.
//!
//! They follow Go's net/url, which accepts relative URLs and normalises almost nothing.

use bstr::ByteSlice;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{Call, FunctionTable};
use crate::render::go::buffer::Buffer;
use crate::render::go::value::{Dict, DictType, Value};
use crate::render::go::{Result, error, fail};

pub const FUNCTIONS: FunctionTable = &[("urlParse", 1..=1, url_parse), ("urlJoin", 1..=1, url_join)];

// These are the characters that Go percent-encodes in each part of a URL.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const USER: &AsciiSet = &QUERY.remove(b'$').remove(b'&').remove(b'+').remove(b',').remove(b';').remove(b'=');
const PATH: &AsciiSet = &USER.remove(b'/').remove(b':').remove(b'@');
const FRAGMENT: &AsciiSet = &PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');
const HOST: &AsciiSet = &USER
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b':')
    .remove(b'[')
    .remove(b']')
    .remove(b'<')
    .remove(b'>')
    .remove(b'"');

pub fn query_escape(text: &[u8]) -> Result<Buffer> {
    Buffer::join(percent_encode(text, QUERY).map(|piece| Ok(if piece == "%20" { "+" } else { piece })), "")
}

/// Returns `None` if a `%` is not followed by two hexadecimal digits.
fn unescape(text: &str) -> Option<Vec<u8>> {
    for after_percent in text.split('%').skip(1) {
        let digits = after_percent.bytes().take(2).filter(u8::is_ascii_hexdigit).count();
        if digits != 2 {
            return None;
        }
    }
    Some(percent_decode_str(text).collect())
}

/// Re-escapes `user` or `user:password` as Go does. Returns `None` if the text is malformed.
fn normalise_userinfo(text: &str) -> Option<String> {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c)) {
        return None;
    }
    let mut parts = Vec::new();
    for part in text.splitn(2, ':') {
        parts.push(percent_encode(&unescape(part)?, USER).to_string());
    }
    Some(parts.join(":"))
}

/// The host without its port and brackets, if it is well formed.
fn hostname(host: &str) -> Option<&str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(address) => address.rsplit_once(']')?,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    let port_is_number = port.is_empty() || port.strip_prefix(':')?.bytes().all(|byte| byte.is_ascii_digit());
    let has_forbidden_character = host.contains(|c| " #%/?@\\^`{|}".contains(c));
    if port_is_number && !has_forbidden_character { Some(name) } else { None }
}

/// Splits `url` into the entries of `urlParse`'s result. Returns `None` if it is malformed.
fn parse(url: &str) -> Option<[(&'static str, Vec<u8>); 8]> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    if url.contains(|c: char| c.is_ascii_control()) {
        return None;
    }
    let (rest, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, rest) = split_scheme(rest)?;
    // An opaque URL, such as `mailto:ann@example.com`, has neither a host nor a path.
    let is_opaque = !scheme.is_empty() && !rest.starts_with('/');
    let (opaque, rest) = if is_opaque { (rest, "") } else { ("", rest) };
    let (authority, path) = match rest.strip_prefix("//") {
        // Without a scheme, three slashes start a path and not an empty host.
        Some(rest) if !scheme.is_empty() || !rest.starts_with('/') => {
            rest.split_at(rest.find('/').unwrap_or(rest.len()))
        }
        _ => ("", rest),
    };
    let (userinfo, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    Some([
        ("scheme", scheme.to_ascii_lowercase().into()),
        ("opaque", opaque.into()),
        ("userinfo", normalise_userinfo(userinfo)?.into()),
        ("host", host.into()),
        ("hostname", hostname(host)?.into()),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("fragment", unescape(fragment)?),
    ])
}

/// Returns the scheme, which is empty if there is none, and the rest. Returns `None` if the scheme is
/// malformed.
fn split_scheme(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = match url.split_once(':') {
        Some((scheme, rest)) if !scheme.contains('/') => (scheme, rest),
        _ => return Some(("", url)),
    };
    let is_valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    if is_valid { Some((scheme, rest)) } else { None }
}

fn url_parse(call: &Call) -> Result<Value> {
    call.meter.charge_steps(call.text(0)?.len())?;
    let parts = parse(&call.utf8_text(0)?).ok_or_else(|| error("the text is not a URL"))?;
    call.meter.new_dict(
        DictType::Any,
        parts.map(|(key, part)| Ok((call.meter.new_bytes(key)?, call.meter.new_text(part)?))),
    )
}

fn url_join(call: &Call) -> Result<Value> {
    let dict = call.dict(0)?;
    let part = |key| read_part(&dict, key, call);
    let scheme = part("scheme")?;
    let userinfo = normalise_userinfo(&part("userinfo")?).ok_or_else(|| error("userinfo is malformed"))?;
    let host = escape(&part("host")?, HOST);
    let opaque = part("opaque")?;
    let path = escape(&part("path")?, PATH);
    let query = part("query")?;
    let fragment = escape(&part("fragment")?, FRAGMENT);

    let mut url = String::new();
    if !scheme.is_empty() {
        url.extend([&scheme, ":"]);
    }
    if opaque.is_empty() {
        let authority = if userinfo.is_empty() { host } else { format!("{userinfo}@{host}") };
        url.push_str(&join_authority_and_path(&scheme, &authority, path));
    } else {
        url.push_str(&opaque);
    }
    if !query.is_empty() {
        url.extend(["?", &query]);
    }
    if !fragment.is_empty() {
        url.extend(["#", &fragment]);
    }
    call.meter.new_text(url)
}

/// The string under `key` in `urlJoin`'s argument. A missing key gives the empty string.
fn read_part(dict: &Dict, key: &str, call: &Call) -> Result<String> {
    let Some(value) = dict.get(key.as_bytes()) else { return Ok(String::new()) };
    let Some(text) = value.as_bytes() else { return fail(format!("{key} must be a string")) };
    call.meter.charge_steps(text.len())?;
    Ok(text.to_str_lossy().into_owned())
}

fn escape(text: &str, characters: &'static AsciiSet) -> String {
    percent_encode(text.as_bytes(), characters).to_string()
}

fn join_authority_and_path(scheme: &str, authority: &str, path: String) -> String {
    if !authority.is_empty() {
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        return format!("//{authority}{slash}{path}");
    }
    if path.is_empty() {
        return path;
    }
    if !scheme.is_empty() {
        return format!("//{path}");
    }
    // A colon in the first segment of a relative path would be read as the end of a scheme.
    let first_segment = path.split('/').next().unwrap_or_default();
    if first_segment.contains(':') { format!("./{path}") } else { path }
}
