//! What the commands that read a cluster share: their flags, and how they print.
//!
//! Tenants write some of the text, so all of it is escaped before it is painted. Colour, wrapping and
//! progress are for a terminal alone.

use std::io::{self, Write};
use std::rc::Rc;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, bail};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tabwriter::TabWriter;

use crate::key::{ConfigKind, ObjectKey};
use crate::preview::Reader;
use crate::process;
use crate::text::escape_controls;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// A spinner on stderr that counts objects, until it is dropped.
pub fn progress() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {human_pos} objects read {wide_msg}")?;
    let progress = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(100));
    Ok(progress)
}

pub async fn connect(cluster: &process::Cluster) -> Result<kube::Client> {
    process::connect(cluster.kubeconfig.as_deref(), cluster.context.as_deref()).await
}

/// A reader of a cluster that must serve configs of `kind`.
pub async fn reader(client: kube::Client, kind: ConfigKind, progress: &ProgressBar) -> Result<Rc<Reader>> {
    let reader = Reader::new(client, progress.clone()).await?;
    if reader.catalog.resource(&kind.kind()).is_none() {
        bail!(
            "the cluster has no {} CRD: nsconfig is not installed (`nsconfig diff -f` works without)",
            kind.name()
        );
    }
    Ok(reader.into())
}

pub fn paint(style: Style, text: impl ToString) -> String {
    let text = escape_controls(&text.to_string());
    if text.is_empty() { text } else { format!("{style}{text}{style:#}") }
}

/// Such as `1 object` or `1,000 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// What a config of this kind selects, as a common noun.
pub fn noun(kind: ConfigKind) -> String {
    kind.subject_kind().short().to_lowercase()
}

/// An object's kind and name, with its namespace unless that is the subject.
pub fn seen_from(kind: ConfigKind, subject: &str, key: &ObjectKey) -> String {
    let is_home = kind == ConfigKind::Namespace && *key.namespace == subject;
    if is_home { format!("{} {}", key.kind.short(), key.name) } else { key.to_string() }
}

pub fn warn(message: impl ToString) {
    // A closed stderr must not cost the result.
    let _ = writeln!(anstream::stderr(), "{} {}", paint(YELLOW, "warning:"), paint(PLAIN, message));
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    // JSON leaves DEL and the C1 controls as they are.
    let lines: Vec<String> = json.lines().map(escape_controls).collect();
    Ok(writeln!(io::stdout(), "{}", lines.join("\n"))?)
}

/// Painted lines, on their way to stdout.
#[derive(Default)]
pub struct Page(Vec<String>);

impl Page {
    /// A line that is never wrapped.
    pub fn line(&mut self, line: impl Into<String>) {
        self.0.push(line.into());
    }

    /// One empty line between two parts.
    pub fn gap(&mut self) {
        if self.0.last().is_some_and(|last| !last.is_empty()) {
            self.line("");
        }
    }

    /// Text that wraps under itself, after `lead`.
    pub fn prose(&mut self, lead: &str, text: &str) {
        let size = terminal_size::terminal_size_of(io::stdout());
        let width = size.map_or(usize::MAX, |(width, _)| width.0.into());
        let hanging = " ".repeat(textwrap::core::display_width(lead));
        let options = textwrap::Options::new(width).initial_indent(lead).subsequent_indent(&hanging);
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.0.extend(textwrap::wrap(text, options).into_iter().map(String::from));
    }

    /// Rows in columns. The last cell of a row wraps under itself.
    pub fn table(&mut self, indent: &str, rows: &[Vec<String>]) -> Result<()> {
        let mut columns = TabWriter::new(Vec::new()).ansi(true).minwidth(0);
        for (_, leading) in rows.iter().filter_map(|row| row.split_last()) {
            writeln!(columns, "{}", leading.iter().map(|cell| format!("{cell}\t")).collect::<String>())?;
        }
        let leads = String::from_utf8(columns.into_inner()?)?;
        for (lead, last) in leads.lines().zip(rows.iter().filter_map(|row| row.last())) {
            let lead = format!("{indent}{lead}");
            if last.is_empty() { self.line(lead) } else { self.prose(&lead, last) }
        }
        Ok(())
    }

    pub fn print(&self) -> Result<()> {
        Ok(self.write(anstream::stdout())?)
    }

    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(self.0.iter().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>().as_bytes())
    }
}
