//! Paths with slashes, by their text alone.

use super::Family;
use crate::render::go::value::Value;

pub const FAMILY: Family = &[
    ("base", 1..=1, |call| call.meter.new_text(base(&call.utf8_text(0)?))),
    ("dir", 1..=1, |call| call.meter.new_text(clean(call.utf8_text(0)?.trim_end_matches(|c| c != '/')))),
    ("clean", 1..=1, |call| call.meter.new_text(clean(&call.utf8_text(0)?))),
    ("ext", 1..=1, |call| {
        let path = call.utf8_text(0)?;
        let tail = path.rfind(['.', '/']).map(|at| path.split_at(at).1);
        call.meter.new_text(tail.filter(|tail| tail.starts_with('.')).unwrap_or_default())
    }),
    ("isAbs", 1..=1, |call| Ok(Value::Bool(call.text(0)?.starts_with(b"/")))),
];

fn base(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn clean(path: &str) -> String {
    let (rooted, mut out) = (path.starts_with('/'), String::new());
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match out.rfind('/').filter(|_| name == ".." && !out.ends_with("/..")) {
            Some(parent) => out.truncate(parent),
            None if name == ".." && rooted => {}
            None => out.extend(["/", name]),
        }
    }
    match (out.strip_prefix('/'), rooted) {
        (Some(_), true) => out,
        (Some(relative), false) => relative.into(),
        (None, true) => "/".into(),
        (None, false) => ".".into(),
    }
}
