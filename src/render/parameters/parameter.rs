//! Chooses the value of one parameter: the first valid one that the tenant gives, or else a replacement.

use serde_json::Value;

use super::asks::Asked;
use super::key::MetadataKey;
use super::rule::{Rule, Verdict};
use super::scalar::Scalar;
use super::{MAX_LISTED_CHARACTERS, MAX_QUOTED_CHARACTERS, Profile, Source, quote};
use crate::api::{OnInvalid, Parameter, ParameterReport, ParameterType, ValueSource};
use crate::render::context::Param;
use crate::render::text::{excerpt, value_text};

/// A parameter whose declaration has been validated.
#[derive(Debug)]
pub struct CompiledParameter {
    pub name: String,
    pub rule: Rule,
    pub key: Option<MetadataKey>,
    pub is_self_service: bool,
    default: Option<Param>,
    on_invalid: OnInvalid,
    is_optional: bool,
    description: Option<String>,
}

impl CompiledParameter {
    pub fn new(parameter: &Parameter) -> Result<Self, String> {
        if parameter.name.is_empty() {
            return Err("its name is empty".into());
        }
        let rule = Rule::new(parameter)?;
        let key = MetadataKey::at_most_one(MetadataKey::of_parameter(parameter))?;
        let default = match &parameter.default {
            Some(value) => {
                Some(rule.check_config_value(value).map_err(|cause| format!("its default: {cause}"))?)
            }
            None => None,
        };
        let on_invalid = parameter.on_invalid.unwrap_or_default();
        if on_invalid == OnInvalid::DropItem && rule.kind != ParameterType::List {
            return Err("`onInvalid: DropItem` needs `type: List`".into());
        }
        Ok(Self {
            name: parameter.name.clone(),
            rule,
            key,
            is_self_service: parameter.self_service.unwrap_or_default(),
            default,
            on_invalid,
            is_optional: parameter.optional.unwrap_or_default(),
            description: parameter.description.clone(),
        })
    }

    /// Whether an invalid value may be replaced, instead of failing the render.
    pub fn may_fall_back(&self) -> bool {
        self.on_invalid != OnInvalid::Fail
    }

    pub fn is_set_by(&self, subject: &Value) -> bool {
        self.key.as_ref().is_some_and(|key| key.read(subject).is_some())
    }

    /// What a tenant may know of the parameter, apart from its value.
    pub fn describe(&self) -> ParameterReport {
        let text = |scalar: &Scalar| value_text(&scalar.value).into_owned();
        ParameterReport {
            name: self.name.clone(),
            description: self.description.clone(),
            self_service: self.is_self_service,
            min: self.rule.min.as_ref().map(text),
            max: self.rule.max.as_ref().map(text),
            values: self.rule.allowed_values.iter().map(text).collect(),
            ..ParameterReport::default()
        }
    }

    /// The value that the settings ask for. One that is not acceptable counts as absent, whatever `onInvalid`
    /// says, so that a tenant cannot make a template fail with it.
    pub fn resolve_asked(&self, asked: &Asked, warnings: &mut Vec<String>) -> Option<Source> {
        let subject = format!("the settings' value for {}", quote(&self.name));
        let verdict = match asked {
            _ if !self.is_self_service => {
                warnings.push(format!("{subject} is ignored, since the parameter is not selfService"));
                return None;
            }
            Asked::Unusable(problem) => {
                warnings.push(format!("{subject} is ignored: it is {problem}"));
                return None;
            }
            Asked::List(_) if self.rule.kind != ParameterType::List => {
                Verdict::Invalid(format!("not of type {:?}", self.rule.kind))
            }
            Asked::Scalar(text) | Asked::List(text) => self.rule.check(text),
        };
        let source = |value| Source {
            asked: Some(asked.text().into()),
            ..self.source(value, ValueSource::Settings, "the settings".into())
        };
        let text = quote(asked.text());
        match verdict {
            Verdict::Valid(value) => Some(source(value)),
            Verdict::OutOfRange { problem, nearest_bound } => {
                let clamped = Source { clamped: true, ..source(nearest_bound) };
                warnings.push(replacement_warning(&format!("{subject} is {text}: {problem}"), &clamped));
                Some(clamped)
            }
            Verdict::InvalidItems { problem, .. } | Verdict::Invalid(problem) => {
                warnings.push(format!("{subject} is ignored: {text} is {problem}"));
                None
            }
        }
    }

    /// Returns the value for `subject`, and adds to `warnings` if the subject's own value had to be replaced.
    /// Only an optional parameter can come back with no value.
    pub fn resolve(
        &self,
        subject: &Value,
        profile: Option<Profile>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Source>, String> {
        if let Some(key) = &self.key
            && let Some(text) = key.read(subject)
        {
            return self.resolve_text(key, text, profile, warnings);
        }
        match self.fallback(profile) {
            None if !self.is_optional => Err(self.missing_value_error()),
            fallback => Ok(fallback),
        }
    }

    /// Resolves the `text` that the subject has under `key`.
    fn resolve_text(
        &self,
        key: &MetadataKey,
        text: &str,
        profile: Option<Profile>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Source>, String> {
        let source =
            |value| Source { asked: Some(text.into()), ..self.source(value, key.source(), key.to_string()) };
        let (problem, replacement) = match self.rule.check(text) {
            Verdict::Valid(value) => return Ok(Some(source(value))),
            Verdict::OutOfRange { problem, nearest_bound } => {
                let clamped = Source { clamped: true, ..source(nearest_bound) };
                (problem, Some(clamped))
            }
            Verdict::InvalidItems { problem, valid_items } if self.on_invalid == OnInvalid::DropItem => {
                warnings.push(format!("{key} is {}: {problem}; using only the valid items", quote(text)));
                return Ok(Some(source(valid_items)));
            }
            Verdict::InvalidItems { problem, .. } | Verdict::Invalid(problem) => {
                (problem, self.fallback(profile))
            }
        };
        let problem = format!("{key} is {}: {problem}", quote(text));
        match replacement {
            Some(replacement) if self.may_fall_back() => {
                warnings.push(replacement_warning(&problem, &replacement));
                Ok(Some(replacement))
            }
            None if self.may_fall_back() && self.is_optional => {
                warnings.push(format!("{problem}{} no value", using(&problem)));
                Ok(None)
            }
            _ => Err(problem),
        }
    }

    /// The profile's value, or else the default.
    fn fallback(&self, profile: Option<Profile>) -> Option<Source> {
        if let Some(profile) = profile
            && let Some(value) = profile.values.get(&self.name)
        {
            return Some(self.source(
                value.clone(),
                ValueSource::Profile,
                format!("profile {}", profile.name),
            ));
        }
        let default = self.default.clone()?;
        Some(self.source(default, ValueSource::Default, "default".to_owned()))
    }

    pub fn source(&self, value: Param, kind: ValueSource, from: String) -> Source {
        Source {
            name: self.name.clone(),
            value,
            kind,
            from,
            clamped: false,
            is_amount: matches!(self.rule.kind, ParameterType::Quantity | ParameterType::Integer),
            asked: None,
            team: None,
            team_free: None,
            until: None,
        }
    }

    fn missing_value_error(&self) -> String {
        let advice = match &self.key {
            Some(key) => format!("set the {key}"),
            None if self.is_self_service => "ask for one in the NamespaceSettings".to_owned(),
            None => "it has no default".to_owned(),
        };
        let purpose = match &self.description {
            Some(description) => format!(" ({})", excerpt(description, MAX_LISTED_CHARACTERS)),
            None => String::new(),
        };
        format!("parameter {}{purpose} has no value: {advice}", quote(&self.name))
    }
}

/// What joins `problem` to the value that is used instead.
fn using(problem: &str) -> &'static str {
    // A problem such as "did you mean `8Gi`?" has already ended its sentence.
    if problem.ends_with('?') { " Using" } else { "; using" }
}

fn replacement_warning(problem: &str, replacement: &Source) -> String {
    let using = using(problem);
    let value = quote(&value_text(&replacement.value));
    if replacement.clamped {
        format!("{problem}{using} {value}")
    } else {
        format!("{problem}{using} {value} ({})", excerpt(&replacement.from, MAX_QUOTED_CHARACTERS))
    }
}
