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
    /// Every key that the parameter names, although a valid one names one at most.
    pub fn of_parameter(parameter: &Parameter) -> Vec<Self> {
        Self::of_fields(&parameter.annotation, &parameter.label)
    }

    pub fn of_profiles(profiles: &Profiles) -> Vec<Self> {
        Self::of_fields(&profiles.annotation, &profiles.label)
    }

    fn of_fields(annotation: &Option<String>, label: &Option<String>) -> Vec<Self> {
        let keys = [annotation.clone().map(Self::Annotation), label.clone().map(Self::Label)];
        keys.into_iter().flatten().collect()
    }

    pub fn at_most_one(mut keys: Vec<Self>) -> Result<Option<Self>, String> {
        if keys.len() > 1 {
            return Err("set `annotation` or `label`, not both".into());
        }
        Ok(keys.pop())
    }

    pub fn name(&self) -> &str {
        let (Self::Annotation(name) | Self::Label(name)) = self;
        name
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
