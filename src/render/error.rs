//! The ways in which a render can end without objects.

/// Why a render gave no objects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The template failed for this subject. `line` is the template's line, counted from 1.
    #[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
    Failed { line: Option<usize>, cause: String },
    /// The template read the parameter `name`, which has no usable value for this subject. `message` is one
    /// of the errors that resolving the parameters gave.
    #[error("{message}")]
    UnusableParameter { name: String, message: String },
    /// The render can run again once every query in [`Lookups::asked`](super::Lookups::asked) has an answer.
    #[error("a lookup has not been read yet")]
    Unanswered,
    /// The template read a large annotation that was left out, and can run again with the whole subject.
    #[error("an annotation has not been read yet")]
    Omitted,
    /// The render used up [`Effort::Quick`](super::Effort::Quick), and can run again with full effort.
    #[error("the render needs full effort")]
    NeedsFullEffort,
}

impl Error {
    pub fn new(line: Option<usize>, cause: impl Into<String>) -> Self {
        Self::Failed { line, cause: cause.into() }
    }

    /// Changes the cause of a failure.
    pub fn reword(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Failed { line, cause } => Self::Failed { line, cause: reword(cause) },
            other => other,
        }
    }
}
