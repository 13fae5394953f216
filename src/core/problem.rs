//! Failures and warnings. Status, Events and logs all derive from these.

use crate::api::{Finding, ObjectState};
use crate::key::{Name, ObjectKey, is_guard};
use crate::text::escape_controls;

const MAX_MESSAGE: usize = 1000;
const MAX_PATHS: usize = 10;
const MISSING: &str = "it is missing";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Deserialize)]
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
    OverBudget,
    SettingsUnavailable,
    TeamsUnavailable,
    InvalidTeam,
    GuardUnavailable,
    RolloutHalted,
    Drifted,
    Unmanaged,
    UnusedException,
    // The rest say what the operator has done, and are no problems.
    Adopted,
    Created,
    Updated,
    Deleted,
    Recreated,
    Retained,
    Reverted,
    ExceptionExpired,
    RolloutAdvanced,
    RolloutCompleted,
}

impl Reason {
    /// Whether an Event with this reason is of the type Normal.
    pub fn is_news(self) -> bool {
        self >= Self::Adopted
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Problem {
    pub reason: Reason,
    pub is_failure: bool,
    /// It is a failure of a revision that is rolling out, and the stable one would not have it.
    pub is_regression: bool,
    pub template: Option<usize>,
    pub template_name: Option<Name>,
    /// Interned, since a thousand subjects tend to have the same problem.
    pub message: Name,
}

impl Problem {
    pub fn failure(reason: Reason, message: impl AsRef<str>) -> Self {
        let message: String = escape_controls(message.as_ref()).chars().take(MAX_MESSAGE).collect();
        Self {
            reason,
            is_failure: true,
            is_regression: false,
            template: None,
            template_name: None,
            message: message.into(),
        }
    }

    pub fn warning(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { is_failure: false, ..Self::failure(reason, message) }
    }

    pub fn held(by: &str, change: &str) -> Self {
        Self::warning(Reason::Held, format!("{by} holds back the step that would {change}"))
    }

    /// Whether it tells of a step that the hold with this name keeps back.
    pub fn is_held_by(&self, hold: &str) -> bool {
        self.reason == Reason::Held && self.message.starts_with(Self::held(hold, "").message.as_str())
    }

    pub fn missing() -> Self {
        Self::warning(Reason::Drifted, MISSING)
    }

    pub fn differing(paths: &[String]) -> Self {
        Self::warning(Reason::Drifted, format!("it differs in {}", list_paths(paths)))
    }

    pub fn unmanaged() -> Self {
        Self::warning(Reason::Unmanaged, "no config renders it, and its kind is exclusive")
    }

    pub fn endless_namespaces() -> Self {
        let cause =
            "this config made the namespace, so making more from it would never end: narrow the selector";
        Self::failure(Reason::RenderFailed, cause)
    }

    pub fn settings_ignored() -> Self {
        Self::warning(
            Reason::InvalidParameter,
            "the settings are ignored, since a template fails with their values",
        )
    }

    pub fn in_template(self, index: usize, name: Option<&Name>) -> Self {
        Self { template: Some(index), template_name: name.cloned(), ..self }
    }

    /// The state of an object that has this problem.
    pub fn object_state(&self) -> ObjectState {
        match self.reason {
            Reason::Held => ObjectState::Held,
            Reason::Drifted if *self.message == MISSING => ObjectState::Missing,
            Reason::Drifted => ObjectState::Differs,
            Reason::CannotList => ObjectState::Unknown,
            _ if self.is_failure => ObjectState::Failing,
            _ => ObjectState::Waiting,
        }
    }

    /// The problem as users read it. Its message stands alone, because an Event shows nothing else.
    pub fn finding(&self, subject: Option<&Name>, object: Option<&ObjectKey>) -> Finding {
        let subject = subject.filter(|subject| !is_guard(subject)).map(|subject| escape_controls(subject));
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

/// The first few paths of fields, and how many more there are.
pub fn list_paths(paths: &[String]) -> String {
    match paths.split_at_checked(MAX_PATHS) {
        Some((first, [_, ..])) => format!("{} and {} more", first.join(", "), paths.len() - MAX_PATHS),
        _ => paths.join(", "),
    }
}
