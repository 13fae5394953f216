//! Go's text/template with sprig 3.2.3, as the old operator ran it.
//!
//! ```text
//! source ─▶ lex ─▶ parse ─▶ tree ─▶ run ─▶ text + spans
//!                                    │
//!                   subject, functions, all under one meter
//! ```
//!
//! Errors name types and functions but never a value, which may be a Secret's.

mod functions;
mod lex;
mod literal;
mod meter;
mod parse;
mod print;
mod printf;
mod run;
mod subject;
#[cfg(test)]
mod tests;
mod time;
mod tree;
mod value;

use std::collections::BTreeMap;

use super::printed_text::PrintedText;
use super::{Context, Error};
pub use functions::to_yaml;

type Result<T> = std::result::Result<T, Error>;

/// A compiled template.
#[derive(Debug)]
pub struct Template {
    body: tree::Body,
    /// What `define` and `block` have named.
    named: BTreeMap<Box<str>, tree::Body>,
}

impl Template {
    pub fn parse(source: &str) -> Result<Self> {
        parse::template(lex::tokens(source)?)
    }

    pub fn render(&self, context: &Context) -> Result<PrintedText> {
        run::render(self, context)
    }
}

/// An error that gets its line from [`on_line`], further up.
fn error(cause: impl Into<String>) -> Error {
    Error::Failed { line: None, cause: cause.into() }
}

fn fail<T>(cause: impl Into<String>) -> Result<T> {
    Err(error(cause))
}

/// Gives `error` a line, unless it has a more exact one.
fn on_line(line: u32, error: Error) -> Error {
    match error {
        Error::Failed { line: None, cause } => Error::Failed { line: Some(line as usize), cause },
        other => other,
    }
}
