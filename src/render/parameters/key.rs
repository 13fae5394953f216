//! The annotation or label from which a parameter, or the choice of a profile, is read.

use std::fmt;

use serde_json::Value;

use crate::api::{Parameter, Profiles, ValueSource};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MetadataKey {
    Annotation(String),
    Label(String),
}

impl MetadataKey {
    pub fn of_parameter(parameter: &Parameter) -> Result<Option<Self>, String> {
        Self::new(&parameter.annotation, &parameter.label)
    }

    pub fn of_profiles(profiles: &Profiles) -> Result<Option<Self>, String> {
        Self::new(&profiles.annotation, &profiles.label)
    }

    /// Builds the key from a config's `annotation` and `label` fields, of which at most one may be set.
    fn new(annotation: &Option<String>, label: &Option<String>) -> Result<Option<Self>, String> {
        match (annotation, label) {
            (Some(_), Some(_)) => Err("set `annotation` or `label`, not both".into()),
            (Some(annotation), None) => Ok(Some(Self::Annotation(annotation.clone()))),
            (None, Some(label)) => Ok(Some(Self::Label(label.clone()))),
            (None, None) => Ok(None),
        }
    }

    pub fn source(&self) -> ValueSource {
        match self {
            Self::Annotation(_) => ValueSource::Annotation,
            Self::Label(_) => ValueSource::Label,
        }
    }

    pub fn read<'a>(&self, subject: &'a Value) -> Option<&'a str> {
        match self {
            Self::Annotation(key) => subject["metadata"]["annotations"][key].as_str(),
            Self::Label(key) => subject["metadata"]["labels"][key].as_str(),
        }
    }
}

impl fmt::Display for MetadataKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Annotation(key) => write!(f, "annotation {key}"),
            Self::Label(key) => write!(f, "label {key}"),
        }
    }
}
