//! The functions on slash-separated paths, as in Go's `path` package. They never touch a file system.

use super::FunctionTable;
use crate::render::go::value::Value;

pub const FUNCTIONS: FunctionTable = &[
    ("base", 1..=1, |call| call.meter.new_text(base(&call.utf8_text(0)?))),
    ("dir", 1..=1, |call| call.meter.new_text(clean(call.utf8_text(0)?.trim_end_matches(|c| c != '/')))),
    ("clean", 1..=1, |call| call.meter.new_text(clean(&call.utf8_text(0)?))),
    ("ext", 1..=1, |call| call.meter.new_text(extension(&call.utf8_text(0)?))),
    ("isAbs", 1..=1, |call| Ok(Value::Bool(call.text(0)?.starts_with(b"/")))),
];

fn base(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn extension(path: &str) -> &str {
    match path.rfind(['.', '/']) {
        Some(start) if path[start..].starts_with('.') => &path[start..],
        _ => "",
    }
}

/// Removes `.`, `..` and repeated slashes.
fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    // Every name in `cleaned` has a slash before it, even in a relative path.
    let mut cleaned = String::new();
    for name in path.split('/') {
        let has_parent = !cleaned.is_empty() && !cleaned.ends_with("/..");
        match name {
            "" | "." => {}
            ".." if has_parent => cleaned.truncate(cleaned.rfind('/').unwrap_or(0)),
            ".." if is_absolute => {}
            _ => cleaned.extend(["/", name]),
        }
    }
    match cleaned.strip_prefix('/') {
        Some(_) if is_absolute => cleaned,
        Some(relative) => relative.into(),
        None if is_absolute => "/".into(),
        None => ".".into(),
    }
}
