//! Failures and warnings. Status, Events and logs all derive from these.

use crate::api::Finding;
use crate::key::{Name, ObjectKey};
use crate::text::escape_controls;

const MAX_MESSAGE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    InvalidConfig,
    InvalidSelector,
    InvalidTemplate,
    SubjectsUnavailable,
    RenderFailed,
    InvalidParameter,
    KindNotServed,
    CannotList,
    CannotWatch,
    NamespaceMissing,
    Conflict,
    WriteFailed,
    Contested,
    DeletionBlocked,
    AwaitingReplacement,
    AwaitingTarget,
    Held,
    Retained,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Problem {
    pub reason: Reason,
    pub is_failure: bool,
    pub template: Option<usize>,
    /// Interned, since a thousand subjects tend to have the same problem.
    pub message: Name,
}

impl Problem {
    pub fn failure(reason: Reason, message: impl AsRef<str>) -> Self {
        let message: String = escape_controls(message.as_ref()).chars().take(MAX_MESSAGE).collect();
        Self { reason, is_failure: true, template: None, message: message.into() }
    }

    pub fn warning(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { is_failure: false, ..Self::failure(reason, message) }
    }

    pub fn in_template(self, template: usize) -> Self {
        Self { template: Some(template), ..self }
    }

    /// The problem as users read it. Its message stands alone, because an Event shows nothing else.
    pub fn finding(&self, subject: Option<&Name>, object: Option<&ObjectKey>) -> Finding {
        let subject = subject.map(|subject| escape_controls(subject).to_string());
        let object = object.map(|object| escape_controls(&object.to_string()).to_string());
        let place = match (self.template, &subject) {
            (Some(index), Some(subject)) => Some(format!("template {index} for {subject}")),
            (Some(index), None) => Some(format!("template {index}")),
            (None, Some(subject)) => Some(format!("for {subject}")),
            (None, None) => None,
        };
        let parts = [place, object.clone(), Some(self.message.to_string())];
        let message = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
        Finding { subject, template: self.template, object, reason: format!("{:?}", self.reason), message }
    }
}
