//! URLs, as Go's net/url splits and joins them: relative ones too, and with nothing normalised.

use bstr::ByteSlice;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{Call, Family};
use crate::render::go::buffer::Buffer;
use crate::render::go::value::{DictType, Value};
use crate::render::go::{Result, error, fail};

pub const FAMILY: Family = &[("urlParse", 1..=1, url_parse), ("urlJoin", 1..=1, url_join)];

// What is escaped in each part.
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

fn unescape(text: &str) -> Option<Vec<u8>> {
    let is_code = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.split('%').skip(1).all(is_code).then(|| percent_decode_str(text).collect())
}

/// A user and password, escaped as Go escapes them.
fn userinfo(text: &str) -> Option<String> {
    let allowed = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c));
    let parts = text.splitn(2, ':').map(|part| Some(percent_encode(&unescape(part)?, USER).to_string()));
    parts.collect::<Option<Vec<_>>>().filter(|_| allowed).map(|parts| parts.join(":"))
}

/// The host without its port and brackets, if it is well formed.
fn hostname(host: &str) -> Option<&str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(address) => address.rsplit_once(']')?,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    let port_is_number = port.is_empty() || port.strip_prefix(':')?.bytes().all(|byte| byte.is_ascii_digit());
    (port_is_number && !host.contains(|c| " #%/?@\\^`{|}".contains(c))).then_some(name)
}

fn parts(url: &str) -> Option<[(&'static str, Vec<u8>); 8]> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (rest, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, rest) = rest
        .split_once(':')
        .filter(|(scheme, _)| !scheme.contains('/'))
        .map_or((None, rest), |(scheme, rest)| (Some(scheme), rest));
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    if url.contains(|c: char| c.is_ascii_control()) || !scheme.is_none_or(is_scheme) {
        return None;
    }
    let (opaque, rest) = if scheme.is_some() && !rest.starts_with('/') { (rest, "") } else { ("", rest) };
    let (authority, path) =
        match rest.strip_prefix("//").filter(|rest| scheme.is_some() || !rest.starts_with('/')) {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    Some([
        ("scheme", scheme.unwrap_or_default().to_ascii_lowercase().into()),
        ("opaque", opaque.into()),
        ("userinfo", userinfo(user)?.into()),
        ("host", host.into()),
        ("hostname", hostname(host)?.into()),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("fragment", unescape(fragment)?),
    ])
}

fn url_parse(call: &Call) -> Result<Value> {
    call.meter.charge_steps(call.text(0)?.len())?;
    let parts = parts(&call.utf8_text(0)?).ok_or_else(|| error("the text is not a URL"))?;
    call.meter.new_dict(
        DictType::Any,
        parts.map(|(key, part)| Ok((call.meter.new_bytes(key)?, call.meter.new_text(part)?))),
    )
}

fn url_join(call: &Call) -> Result<Value> {
    let dict = call.dict(0)?;
    let part = |key: &str| match dict.get(key.as_bytes()).as_ref().map(Value::as_bytes) {
        Some(Some(text)) => call.meter.charge_steps(text.len()).map(|()| text.to_str_lossy().into_owned()),
        Some(None) => fail(format!("{key} must be a string")),
        None => Ok(String::new()),
    };
    let escaped = |key, set| part(key).map(|text| percent_encode(text.as_bytes(), set).to_string());
    let marked = |before: &str, text: String, after: &str| {
        if text.is_empty() { text } else { format!("{before}{text}{after}") }
    };
    let scheme = marked("", part("scheme")?, ":");
    let user = userinfo(&part("userinfo")?).ok_or_else(|| error("userinfo is malformed"))?;
    let authority = marked("", user, "@") + &escaped("host", HOST)?;
    let (opaque, path) = (part("opaque")?, escaped("path", PATH)?);
    let middle = match (scheme.is_empty(), authority.is_empty()) {
        _ if !opaque.is_empty() => opaque,
        (true, true) if path.split('/').next().is_some_and(|first| first.contains(':')) => {
            format!("./{path}")
        }
        (true, true) => path,
        (false, true) => marked("//", path, ""),
        (_, false) => {
            format!("//{authority}{}", marked(if path.starts_with('/') { "" } else { "/" }, path, ""))
        }
    };
    let (query, fragment) =
        (marked("?", part("query")?, ""), marked("#", escaped("fragment", FRAGMENT)?, ""));
    call.meter.new_text([scheme, middle, query, fragment].concat())
}
