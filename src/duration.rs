//! Lengths of time, as users write them.

use jiff::{Span, SpanRelativeTo};

/// The milliseconds of a text such as `0`, `500ms`, `30m` or `2d`.
pub fn parse_duration(text: &str) -> Option<i64> {
    if text == "0" {
        return Some(0);
    }
    let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    i64::try_from(duration.as_millis()).ok().filter(|milliseconds| *milliseconds >= 0)
}
