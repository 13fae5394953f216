//! Failures and warnings. Status, Events and logs all derive from these.

use super::Core;
use crate::api::Finding;
use crate::key::{ConfigKey, Name, ObjectKey};
use crate::render::Secrets;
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

#[derive(Clone, Debug, PartialEq)]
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
        let template = self.template.map(|index| format!("template {index}"));
        let place: Vec<String> =
            template.into_iter().chain(subject.iter().map(|name| format!("for {name}"))).collect();
        let parts = [place.join(" "), object.clone().unwrap_or_default(), self.message.to_string()];
        let message = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        Finding { subject, template: self.template, object, reason: format!("{:?}", self.reason), message }
    }
}

impl Core {
    /// As [`Problem::finding`], but an object may be named after the value of a Secret that was looked up.
    pub fn finding(
        &self,
        config: &ConfigKey,
        subject: Option<&Name>,
        object: Option<&ObjectKey>,
        problem: &Problem,
    ) -> Finding {
        let mut secrets = Secrets::default();
        subject.into_iter().for_each(|subject| self.lookups.add_secrets(&config.with(subject), &mut secrets));
        let shown =
            |name: &Name| if Some(name) == subject { name.clone() } else { secrets.hide(name).into() };
        let object = object.map(|key| ObjectKey {
            kind: key.kind.clone(),
            namespace: shown(&key.namespace),
            name: shown(&key.name),
        });
        problem.finding(subject, object.as_ref())
    }
}
