//! What can be wrong with a YAML text. No error quotes the text, which may hold a Secret's value.

use super::MAX_DEPTH;

/// What is wrong, and at which byte of the text.
#[derive(Debug)]
pub struct YamlError {
    pub offset: usize,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("invalid YAML: {0}")]
    Invalid(String),
    #[error("lists and maps nest deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("the YAML exceeds the limit on its size, with aliases expanded")]
    TooLarge,
    /// The YAML is valid, but is not what a template may yield.
    #[error("{0}")]
    Refused(String),
}

impl YamlError {
    pub(super) fn invalid(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: Cause::Invalid(cause.into()) }
    }

    pub fn refused(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: Cause::Refused(cause.into()) }
    }
}
