//! What rendering from files has to say, apart from the objects.

use std::io::{self, Write};

use crate::cli::fields::Findings;
use crate::core::{Problem, Reason};
use crate::key::Name;
use crate::text::escape_controls;

/// In rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    RenderFailed,
    InvalidInput,
}

pub struct Message {
    pub severity: Severity,
    pub text: String,
    /// The reason that a config's status would give, if it would have the problem.
    pub reason: Option<Reason>,
    /// It is about a field that is unknown, or has the wrong type.
    pub is_of_a_field: bool,
}

#[derive(Default)]
pub struct Messages(Vec<Message>);

impl Messages {
    pub fn all(&self) -> &[Message] {
        &self.0
    }

    pub fn worst(&self) -> Option<Severity> {
        self.0.iter().map(|message| message.severity).max()
    }

    pub fn warn(&mut self, text: String) {
        self.0.push(Message { severity: Severity::Warning, text, reason: None, is_of_a_field: false });
    }

    /// `location` is the file and the object that the findings are about.
    pub fn add_findings(&mut self, location: &str, findings: &Findings) {
        for (severity, texts) in
            [(Severity::Warning, &findings.warnings), (Severity::InvalidInput, &findings.errors)]
        {
            self.0.extend(texts.iter().map(|text| Message {
                severity,
                text: format!("{location}: {text}"),
                reason: None,
                is_of_a_field: true,
            }));
        }
    }

    pub fn add_problem(&mut self, location: &str, subject: Option<&Name>, problem: &Problem) {
        let severity = match problem.reason {
            _ if !problem.is_failure => Severity::Warning,
            Reason::InvalidConfig | Reason::InvalidSelector => Severity::InvalidInput,
            _ => Severity::RenderFailed,
        };
        let text = format!("{location}: {}", problem.finding(subject, None).message);
        self.0.push(Message { severity, text, reason: Some(problem.reason), is_of_a_field: false });
    }

    pub fn print(&self) {
        for Message { severity, text, .. } in &self.0 {
            let level = if *severity == Severity::Warning { "warning" } else { "error" };
            // With stderr closed, the objects and the exit code are still worth having.
            let _ = writeln!(io::stderr(), "{level}: {}", escape_controls(text));
        }
    }
}
