//! A revision: one generation of a config's spec, compiled.

use serde::Deserialize;
use serde_json::Value;

use super::selection::{Pause, Selection};
use crate::api::{DeletionPolicy, Enforcement, Engine, IfExists, Spec, TemplateSpec};
use crate::core::problem::{Problem, Reason};
use crate::drift::Path;
use crate::key::{ConfigKind, Name, name};
use crate::render::{Parameters, Params, Template};

pub struct Revision {
    pub kind: ConfigKind,
    /// `None` if a selector is malformed.
    pub selection: Option<Selection>,
    /// `None` if a parameter is malformed.
    pub parameters: Option<Parameters>,
    /// `None` for each template that does not parse. The others are still served.
    pub templates: Vec<Option<ObjectTemplate>>,
    /// The name of each template, if it has one.
    pub template_names: Vec<Option<Name>>,
    pub max_deletions: Option<usize>,
    pub pause: Pause,
    /// The config's own mistakes. While it has any, none of its objects are deleted.
    pub mistakes: Vec<Problem>,
}

/// One template, and how its objects are kept.
pub struct ObjectTemplate {
    pub template: Template,
    pub excluded: Vec<Path>,
    pub enforcement: Option<Enforcement>,
    pub if_exists: IfExists,
    pub deletion_policy: Option<DeletionPolicy>,
}

impl Revision {
    pub fn compile(kind: ConfigKind, spec: &Value) -> Self {
        match Option::<Spec>::deserialize(spec) {
            Ok(spec) => Self::from_spec(kind, &spec.unwrap_or_default()),
            Err(error) => Self {
                selection: None,
                pause: Pause::Unknown,
                mistakes: vec![Problem::failure(Reason::InvalidConfig, format!("spec: {error}"))],
                ..Self::from_spec(kind, &Spec::default())
            },
        }
    }

    fn from_spec(kind: ConfigKind, spec: &Spec) -> Self {
        let mut mistakes = Vec::new();
        let pause = Pause::compile(spec);
        let selection = pause.as_ref().map_err(String::clone).and(Selection::compile(kind, spec));
        if let Err(cause) = &selection {
            mistakes.push(Problem::failure(Reason::InvalidSelector, cause));
        }
        let parameters =
            Parameters::compile(spec.parameters.as_deref().unwrap_or_default(), spec.profiles.as_ref());
        if let Err(cause) = &parameters {
            mistakes.push(Problem::failure(Reason::InvalidConfig, cause));
        }
        let (mut templates, mut template_names) = (Vec::new(), Vec::new());
        for (index, template) in spec.templates.iter().flatten().enumerate() {
            let template_name = checked_name(template, &template_names).unwrap_or_else(|cause| {
                mistakes.push(Problem::failure(Reason::InvalidConfig, cause).in_template(index, None));
                None
            });
            let compiled = ObjectTemplate::compile(
                spec.template_engine.unwrap_or_default(),
                template,
                parameters.as_ref().ok(),
            );
            if let Err(cause) = &compiled {
                mistakes.push(
                    Problem::failure(Reason::InvalidTemplate, cause)
                        .in_template(index, template_name.as_ref()),
                );
            }
            templates.push(compiled.ok());
            template_names.push(template_name);
        }
        Self {
            kind,
            selection: selection.ok(),
            parameters: parameters.ok(),
            templates,
            template_names,
            max_deletions: spec.max_deletions.map(|max| max as usize),
            pause: pause.unwrap_or(Pause::Unknown),
            mistakes,
        }
    }

    /// The parameters' values for a subject, and the problems with them. `None` if a parameter is malformed.
    pub fn params(&self, subject: &Value) -> Option<(Params, Vec<Problem>)> {
        let resolved = self.parameters.as_ref()?.resolve(subject);
        let warnings =
            resolved.warnings.iter().map(|warning| Problem::warning(Reason::InvalidParameter, warning));
        let failures = resolved.errors.iter().map(|error| Problem::failure(Reason::InvalidParameter, error));
        Some((resolved.params, warnings.chain(failures).collect()))
    }

    pub fn template_name(&self, index: usize) -> Option<&Name> {
        self.template_names.get(index)?.as_ref()
    }

    /// Says that a problem is with one of the templates.
    pub fn blame(&self, index: usize, problem: Problem) -> Problem {
        problem.in_template(index, self.template_name(index))
    }

    /// The templates that parse, each with its index in the spec.
    pub fn usable_templates(&self) -> impl Iterator<Item = (usize, &ObjectTemplate)> {
        self.templates.iter().enumerate().filter_map(|(index, template)| Some((index, template.as_ref()?)))
    }
}

impl ObjectTemplate {
    fn compile(engine: Engine, spec: &TemplateSpec, parameters: Option<&Parameters>) -> Result<Self, String> {
        let template = Template::compile(engine, &spec.object_template, spec.trust_input.unwrap_or_default());
        if let (Ok(template), Some(parameters)) = (&template, parameters) {
            template.check_parameters(parameters).map_err(|error| error.to_string())?;
        }
        let mut paths: Vec<&str> = spec.excluded_paths.iter().flatten().map(String::as_str).collect();
        // The old operator set labels and annotations only at creation, and its configs rely on that.
        if engine == Engine::Go && spec.enforcement.is_none() {
            paths.push(".metadata");
        }
        if let Some(enforcement) = spec.enforcement {
            check_if_exists(spec.if_exists.unwrap_or_default(), enforcement)?;
        }
        Ok(Self {
            template: template.map_err(|error| error.to_string())?,
            excluded: paths.into_iter().map(str::parse).collect::<Result<_, _>>()?,
            enforcement: spec.enforcement,
            if_exists: spec.if_exists.unwrap_or_default(),
            deletion_policy: spec.deletion_policy,
        })
    }
}

fn checked_name(template: &TemplateSpec, earlier_names: &[Option<Name>]) -> Result<Option<Name>, String> {
    let Some(text) = &template.name else { return Ok(None) };
    let is_allowed = |character: char| matches!(character, 'a'..='z' | '0'..='9' | '-');
    if !(1..=63).contains(&text.len()) || !text.chars().all(is_allowed) || text.trim_matches('-') != text {
        return Err(format!(
            "the name {text:?} is no DNS label: use up to 63 lower-case letters, digits and inner dashes"
        ));
    }
    if earlier_names.contains(&Some(name(text))) {
        return Err(format!("an earlier template has the name {text:?} too"));
    }
    Ok(Some(name(text)))
}

pub fn check_if_exists(if_exists: IfExists, enforcement: Enforcement) -> Result<(), String> {
    if if_exists == IfExists::Leave && matches!(enforcement, Enforcement::Exact | Enforcement::Patch) {
        let cause = "a tenant could forestall the template with an object of its own";
        return Err(format!(
            "ifExists: Leave does not go with the enforcement {enforcement:?}, since {cause}"
        ));
    }
    Ok(())
}
