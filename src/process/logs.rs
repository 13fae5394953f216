//! Logs: one line each, with control characters escaped, since tenants write some of the text.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::text::escape_controls;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "console")]
    Text,
    Json,
}

/// Sends this crate's logs to stderr.
pub fn start(level: Level, format: Format) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| Escaped(io::stderr()))
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    // kube logs every retry, and the whole of a reply that it cannot decode, which may be a Secret.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing_subscriber::registry().with(lines).with(only_ours).init();
}

/// A writer that is given one whole log line at a time.
struct Escaped<W>(W);

impl<W: Write> Write for Escaped<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line));
        self.0.write_all((escape_controls(&text) + "\n").as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_line_cannot_forge_another_or_drive_the_terminal() {
        let mut output = Escaped(Vec::new());
        output.write_all("é\nINFO \x1b[2J\r\u{9b}\n".as_bytes()).unwrap();
        assert_eq!(String::from_utf8(output.0).unwrap(), "é\\nINFO \\u001b[2J\\u000d\\u009b\n");
    }
}
