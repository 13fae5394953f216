//! A config's exceptions, compiled. Each gives one subject other values or fewer templates, perhaps until some time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;

use crate::api::ExceptionSpec;
use crate::core::time::Time;
use crate::key::{Name, name};
use crate::render::{Parameters, Source, quote};

/// By subject, in the order of the spec.
#[derive(Default)]
pub struct Exceptions(BTreeMap<String, Vec<Exception>>);

#[derive(Default)]
pub struct Exception {
    pub until: Option<Timestamp>,
    pub reason: Option<String>,
    pub values: Vec<Source>,
    /// The indexes of the templates that render nothing.
    pub skipped: Vec<usize>,
    /// Why parts of the entry are ignored.
    pub warnings: Vec<String>,
}

impl Exceptions {
    pub fn compile(
        specs: &[ExceptionSpec],
        parameters: &Parameters,
        template_names: &[Option<Name>],
    ) -> Self {
        let mut exceptions = Self::default();
        for spec in specs {
            let exception =
                Exception::compile(spec, parameters, template_names).unwrap_or_else(Exception::ignored);
            exceptions.0.entry(spec.subject.clone()).or_default().push(exception);
        }
        exceptions
    }

    pub fn in_force(&self, subject: &str, now: Time) -> impl Iterator<Item = &Exception> {
        self.of(subject).iter().filter(move |exception| exception.end().is_none_or(|end| now < end))
    }

    /// When the next of the subject's exceptions ends.
    pub fn next_end(&self, subject: &str, now: Time) -> Option<Time> {
        self.in_force(subject, now).filter_map(Exception::end).min()
    }

    /// The subject's exception that has ended last.
    pub fn last_expired(&self, subject: &str, now: Time) -> Option<&Exception> {
        let expired =
            self.of(subject).iter().filter(|exception| exception.end().is_some_and(|end| end <= now));
        expired.max_by_key(|exception| exception.until)
    }

    fn of(&self, subject: &str) -> &[Exception] {
        self.0.get(subject).map_or(&[], Vec::as_slice)
    }
}

impl Exception {
    fn compile(
        spec: &ExceptionSpec,
        parameters: &Parameters,
        template_names: &[Option<Name>],
    ) -> Result<Self, String> {
        let until =
            spec.until.as_deref().map(parse_time).transpose().map_err(|cause| format!("`until`: {cause}"))?;
        let (mut values, mut skipped, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for (parameter, value) in &spec.parameters {
            match parameters.exceptional_value(parameter, value) {
                Ok(source) => values.push(Source { until, ..source }),
                Err(cause) => warnings.push(format!("a value in an exception is ignored: {cause}")),
            }
        }
        for template in spec.skip.iter().flatten() {
            match template_names.iter().position(|known| *known == Some(name(template))) {
                Some(index) => skipped.push(index),
                None => warnings
                    .push(format!("an exception skips {}, but no template has that name", quote(template))),
            }
        }
        Ok(Self { until, reason: spec.reason.clone(), values, skipped, warnings })
    }

    /// An entry whose end cannot be read might never end, so it only warns.
    fn ignored(cause: String) -> Self {
        Self { warnings: vec![format!("an exception is ignored: {cause}")], ..Self::default() }
    }

    pub fn end(&self) -> Option<Time> {
        self.until.map(Timestamp::as_millisecond)
    }
}

/// The exceptions of a spec of which other fields may be unreadable.
pub fn specs_in(spec: &Value) -> Vec<ExceptionSpec> {
    Vec::deserialize(&spec["exceptions"]).unwrap_or_default()
}

/// Whether the entry's end and values can be read. A name that is no parameter's may be one of another revision.
pub fn is_readable(spec: &ExceptionSpec, parameters: Option<&Parameters>) -> bool {
    let is_mistaken = |(name, value): (&String, &Value)| {
        parameters.is_some_and(|parameters| {
            parameters.contains(name) && parameters.exceptional_value(name, value).is_err()
        })
    };
    spec.until.as_deref().is_none_or(|until| parse_time(until).is_ok())
        && !spec.parameters.iter().any(is_mistaken)
}

/// A time with its offset, or a date, which means its start in UTC.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let time = if text.len() == "2027-01-15".len() {
        text.parse::<Date>().and_then(|date| date.to_zoned(TimeZone::UTC)).map(|start| start.timestamp())
    } else {
        text.parse()
    };
    time.map_err(|_| {
        format!(
            "{} is neither a date such as 2027-01-15 nor a time such as 2027-01-15T18:00:00Z",
            quote(text)
        )
    })
}
