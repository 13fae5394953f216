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
    NotOurs,
    RunsAgain,
    // The rest say what the operator has done, and are no problems.
    Adopted,
    Deleted,
    Recreated,
    Retained,
    Reverted,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Problem {
    pub reason: Reason,
    pub is_failure: bool,
    pub template: Option<usize>,
    pub template_name: Option<Name>,
    /// Interned, since a thousand subjects tend to have the same problem.
    pub message: Name,
}

impl Problem {
    pub fn failure(reason: Reason, message: impl AsRef<str>) -> Self {
        let message: String = escape_controls(message.as_ref()).chars().take(MAX_MESSAGE).collect();
        Self { reason, is_failure: true, template: None, template_name: None, message: message.into() }
    }

    pub fn warning(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { is_failure: false, ..Self::failure(reason, message) }
    }

    pub fn in_template(self, index: usize, name: Option<&Name>) -> Self {
        Self { template: Some(index), template_name: name.cloned(), ..self }
    }

    /// The problem as users read it. Its message stands alone, because an Event shows nothing else.
    pub fn finding(&self, subject: Option<&Name>, object: Option<&ObjectKey>) -> Finding {
        let subject = subject.map(|subject| escape_controls(subject).to_string());
        let object = object.map(|object| escape_controls(&object.to_string()).to_string());
        let template_name = self.template_name.as_ref().map(|name| escape_controls(name));
        let template = template_name.clone().or(self.template.map(|index| index.to_string()));
        let place = match (template, &subject) {
            (Some(template), Some(subject)) => Some(format!("template {template} for {subject}")),
            (Some(template), None) => Some(format!("template {template}")),
            (None, Some(subject)) => Some(format!("for {subject}")),
            (None, None) => None,
        };
        let parts = [place, object.clone(), Some(self.message.to_string())];
        let message = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
        Finding {
            subject,
            template: self.template,
            template_name,
            object,
            reason: format!("{:?}", self.reason),
            message,
        }
    }
}
