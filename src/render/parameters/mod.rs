//! Works out the values of a config's parameters for one subject.
//!
//! A value comes from the subject's annotation or label, or else from the subject's profile, or else from the
//! parameter's default.
//!
//! [`Parameters::compile`] refuses the config author's mistakes. A tenant's mistake is by default only a
//! warning, and the next best value is used, so that a typo does not cost a namespace its quota.

mod key;
mod parameter;
mod rule;
mod scalar;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::Value;

use super::context::{Param, Params};
use super::text::excerpt;
use crate::api::{Parameter, ParameterType, Profiles};
use key::MetadataKey;
use parameter::CompiledParameter;
pub(super) use scalar::read_boolean;

/// How many characters of a value a message shows.
const MAX_QUOTED_CHARACTERS: usize = 60;
/// How many characters of a list of allowed values a message shows.
const MAX_LISTED_CHARACTERS: usize = 4 * MAX_QUOTED_CHARACTERS;

/// A config's parameters and profiles, validated.
#[derive(Debug, Default)]
pub struct Parameters {
    parameters: Vec<CompiledParameter>,
    profile_key: Option<MetadataKey>,
    default_profile: Option<String>,
    profiles: BTreeMap<String, ProfileValues>,
}

type ProfileValues = BTreeMap<String, Param>;

/// A named set of parameter values, such as `small`, that a subject can choose.
#[derive(Clone, Copy)]
struct Profile<'a> {
    name: &'a str,
    values: &'a ProfileValues,
}

/// The parameters of one subject.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resolved {
    pub params: Params,
    /// The messages of `InvalidParameter` warnings.
    pub warnings: Vec<String>,
    /// Why parameters have no usable value. [`Params::unusable`] has the same messages by parameter.
    pub errors: Vec<String>,
    /// Where each value came from, in the order in which the config declares the parameters.
    pub sources: Vec<Source>,
}

/// A parameter's value, and where it came from.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Source {
    pub name: String,
    pub value: Param,
    /// Such as `annotation example.com/cpu`, `profile small` or `default`.
    pub from: String,
    /// Whether the subject's value was out of range, so that `value` is the nearest bound instead.
    pub clamped: bool,
}

impl Parameters {
    pub fn compile(parameters: &[Parameter], profiles: Option<&Profiles>) -> Result<Self, String> {
        let mut compiled = Self::default();
        for parameter in parameters {
            let with_name = |cause: String| format!("parameter {}: {cause}", quote(&parameter.name));
            if compiled.parameter(&parameter.name).is_some() {
                return Err(with_name("it is declared twice".to_owned()));
            }
            compiled.parameters.push(CompiledParameter::new(parameter).map_err(with_name)?);
        }
        if let Some(profiles) = profiles {
            compiled.add_profiles(profiles).map_err(|cause| format!("profiles: {cause}"))?;
        }
        Ok(compiled)
    }

    fn add_profiles(&mut self, profiles: &Profiles) -> Result<(), String> {
        self.profile_key = MetadataKey::new(&profiles.annotation, &profiles.label)?;
        for (profile, values) in &profiles.values {
            if let Some(other) = self.profile(profile) {
                return Err(format!(
                    "{} and {} differ only in letter case",
                    quote(other.name),
                    quote(profile)
                ));
            }
            let mut params = ProfileValues::new();
            for (name, value) in values {
                let value = self
                    .check_profile_value(name, value)
                    .map_err(|cause| format!("{} sets {}: {cause}", quote(profile), quote(name)))?;
                params.insert(name.clone(), value);
            }
            self.profiles.insert(profile.clone(), params);
        }
        if let Some(name) = &profiles.default
            && self.profile(name).is_none()
        {
            return Err(format!("the default, {}, is not a profile", quote(name)));
        }
        self.default_profile = profiles.default.clone();
        Ok(())
    }

    fn check_profile_value(&self, name: &str, value: &Value) -> Result<Param, String> {
        let parameter = self.parameter(name).ok_or("no parameter has this name")?;
        parameter.rule.check_config_value(value)
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str()).collect()
    }

    fn parameter(&self, name: &str) -> Option<&CompiledParameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// Finds a profile by name, ignoring letter case and the whitespace around `name`.
    fn profile(&self, name: &str) -> Option<Profile<'_>> {
        let wanted = name.trim().to_lowercase();
        let (name, values) = self.profiles.iter().find(|(known, _)| known.to_lowercase() == wanted)?;
        Some(Profile { name, values })
    }

    pub fn resolve(&self, subject: &Value) -> Resolved {
        let mut resolved = Resolved::default();
        let profile = self.choose_profile(subject, &mut resolved);
        for parameter in &self.parameters {
            if parameter.rule.kind == ParameterType::Quantity {
                resolved.params.quantities.insert(parameter.name.clone());
            }
            if resolved.params.unusable.contains_key(&parameter.name) {
                continue;
            }
            match parameter.resolve(subject, profile, &mut resolved.warnings) {
                Ok(None) => {}
                Ok(Some(source)) => {
                    resolved.params.values.insert(source.name.clone(), source.value.clone());
                    resolved.sources.push(source);
                }
                Err(error) => {
                    resolved.params.unusable.insert(parameter.name.clone(), error.clone());
                    resolved.errors.push(error);
                }
            }
        }
        resolved
    }

    /// Returns the profile that `subject` names, or else the default. An unknown name is reported in
    /// `resolved`.
    fn choose_profile(&self, subject: &Value, resolved: &mut Resolved) -> Option<Profile<'_>> {
        let default = self.default_profile.as_ref().and_then(|name| self.profile(name));
        let Some(key) = &self.profile_key else { return default };
        let Some(name) = key.read(subject) else { return default };
        if let Some(profile) = self.profile(name) {
            return Some(profile);
        }

        let known: Vec<&str> = self.profiles.keys().map(String::as_str).collect();
        let known = excerpt(&known.join(", "), MAX_LISTED_CHARACTERS);
        let problem = format!("{key} is {}: not one of the profiles {known}", quote(name));
        for parameter in &self.parameters {
            if self.needs_known_profile(parameter, subject) {
                resolved.params.unusable.insert(parameter.name.clone(), problem.clone());
            }
        }
        if !resolved.params.unusable.is_empty() {
            resolved.errors.push(problem);
        } else if let Some(default) = default {
            resolved.warnings.push(format!("{problem}; using profile {}", quote(default.name)));
        } else {
            resolved.warnings.push(format!("{problem}; using no profile"));
        }
        default
    }

    /// Whether `parameter` has `onInvalid: Fail` and would take its value from a profile. Falling back to the
    /// default profile would give that parameter a value that the tenant did not ask for.
    fn needs_known_profile(&self, parameter: &CompiledParameter, subject: &Value) -> bool {
        !parameter.may_fall_back()
            && !parameter.is_set_by(subject)
            && self.profiles.values().any(|values| values.contains_key(&parameter.name))
    }
}

/// Quotes untrusted `text` for a message, shortened and escaped.
fn quote(text: &str) -> String {
    if text.is_empty() { "empty".into() } else { format!("`{}`", excerpt(text, MAX_QUOTED_CHARACTERS)) }
}
