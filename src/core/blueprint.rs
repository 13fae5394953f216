//! A config's spec, compiled once per generation, and the objects that it renders for a subject.

use serde::Deserialize;
use serde_json::Value;

use super::select::Selection;
use super::{Problem, Reason};
use crate::api::{DeletionPolicy, Enforcement, Engine, Spec, TemplateSpec};
use crate::catalog::check_name;
use crate::drift::{Content, Path};
use crate::key::{ConfigKind, Kind, ObjectKey, text};
use crate::render::{self, Answers, Budget, Context, Lookups, Parameters, Params, Query, Template};

pub struct Blueprint {
    kind: ConfigKind,
    /// `None` if a selector is malformed.
    pub selection: Option<Selection>,
    /// `None` if a parameter is malformed.
    pub parameters: Option<Parameters>,
    /// `None` for each that does not parse. The others are still served.
    pub templates: Vec<Option<Rule>>,
    pub max_deletions: Option<usize>,
    pub has_pause: bool,
    /// The config's own mistakes. While it has any, none of its objects are deleted.
    pub faults: Vec<Problem>,
}

/// One template, and how its objects are kept.
pub struct Rule {
    pub template: Template,
    excluded: Vec<Path>,
    enforcement: Option<Enforcement>,
    deletion_policy: Option<DeletionPolicy>,
}

/// One object of a template's output.
pub struct Rendered {
    pub key: ObjectKey,
    pub template: usize,
    pub content: Content,
    pub retain: bool,
}

/// What templates gave for one subject.
#[derive(Default)]
pub struct Output {
    pub objects: Vec<Rendered>,
    pub problems: Vec<Problem>,
    pub asked: Vec<Query>,
    /// A lookup in `asked` has no answer yet.
    pub needs_answer: bool,
    pub needs_full_budget: bool,
}

/// What a render needs to know besides its subject.
pub struct Surroundings<'a> {
    pub answers: &'a Answers,
    pub budget: Budget,
    /// Whether a kind, in an `apiVersion`, is namespaced, or why it is not served.
    pub is_namespaced: &'a dyn Fn(&Kind, &str) -> Result<bool, String>,
}

impl Blueprint {
    pub fn compile(kind: ConfigKind, spec: &Value) -> Self {
        let mut faults = Vec::new();
        let parsed = Option::<Spec>::deserialize(spec).map_err(|error| format!("spec: {error}"));
        let spec = parsed.map_err(|cause| faults.push(Problem::failure(Reason::InvalidConfig, cause)));
        let is_readable = spec.is_ok();
        let spec = spec.ok().flatten().unwrap_or_default();

        let selection = Selection::compile(kind, &spec);
        let selection =
            selection.map_err(|cause| faults.push(Problem::failure(Reason::InvalidSelector, cause)));
        let parameters =
            Parameters::compile(spec.parameters.as_deref().unwrap_or_default(), spec.profiles.as_ref());
        let parameters =
            parameters.map_err(|cause| faults.push(Problem::failure(Reason::InvalidConfig, cause)));
        let mut templates = Vec::new();
        for (index, template) in spec.templates.iter().flatten().enumerate() {
            let rule = Rule::compile(spec.template_engine.unwrap_or_default(), template);
            let fault = |cause| Problem::failure(Reason::InvalidTemplate, cause).in_template(index);
            templates.push(rule.map_err(|cause| faults.push(fault(cause))).ok());
        }
        Self {
            kind,
            selection: selection.ok().filter(|_| is_readable),
            parameters: parameters.ok(),
            templates,
            max_deletions: spec.max_deletions.map(|max| max as usize),
            has_pause: spec.paused_selector.is_some() || !is_readable,
            faults,
        }
    }

    /// The parameters' values for `subject`, unless its render fails for want of one.
    pub fn params(&self, subject: &Value, problems: &mut Vec<Problem>) -> Option<Params> {
        let resolved = self.parameters.as_ref()?.resolve(subject);
        problems.extend(
            resolved.warnings.iter().map(|warning| Problem::warning(Reason::InvalidParameter, warning)),
        );
        problems
            .extend(resolved.errors.iter().map(|error| Problem::failure(Reason::InvalidParameter, error)));
        resolved.errors.is_empty().then_some(resolved.params)
    }

    /// Renders one template, or all of them.
    pub fn render(&self, only: Option<usize>, subject: &Value, around: &Surroundings) -> Output {
        let mut output = Output::default();
        let Some(params) = self.params(subject, &mut output.problems) else { return output };
        for (index, rule) in
            self.templates.iter().enumerate().filter(|(index, _)| only.is_none_or(|only| only == *index))
        {
            let Some(rule) = rule else { continue };
            let lookups = Lookups::new(around.answers.clone());
            let context = Context { subject, params: &params, lookups, budget: around.budget };
            let result = rule.template.objects(&context);
            let asked = context.lookups.asked();
            match result {
                Ok(objects) => {
                    for mut object in objects {
                        match self.place(&mut object, subject, around) {
                            Ok(key) => {
                                let is_subject = key == ObjectKey::of(&self.kind.subject_kind(), subject);
                                output.objects.push(rule.claim(index, key, object, is_subject, &asked));
                            }
                            Err((reason, cause)) => {
                                let cause = context.lookups.secrets().hide(&cause);
                                output.report(Problem::failure(reason, cause).in_template(index));
                            }
                        }
                    }
                }
                Err(render::Error::Unanswered) => output.needs_answer = true,
                Err(render::Error::OverBudget) => output.needs_full_budget = true,
                Err(error) => output
                    .report(Problem::failure(Reason::RenderFailed, error.to_string()).in_template(index)),
            }
            output.asked.extend(asked);
        }
        output
    }

    /// Settles which namespace an object goes into.
    fn place(
        &self,
        object: &mut Value,
        subject: &Value,
        around: &Surroundings,
    ) -> Result<ObjectKey, (Reason, String)> {
        let invalid = |cause: String| (Reason::RenderFailed, cause);
        let kind = Kind::of(object);
        check_kind(&kind).map_err(invalid)?;
        let is_namespaced = (around.is_namespaced)(&kind, text(object, "/apiVersion"))
            .map_err(|cause| (Reason::KindNotServed, cause))?;
        let namespace = match text(object, "/metadata/namespace") {
            _ if !is_namespaced => "",
            "" if self.kind == ConfigKind::Namespace => text(subject, "/metadata/name"),
            "" => return Err(invalid(format!("a {} needs metadata.namespace", kind.short()))),
            namespace => namespace,
        };
        let key = ObjectKey::new(kind, namespace, text(object, "/metadata/name"));
        check_name("name", &key.name).and(check_name("namespace", &key.namespace)).map_err(invalid)?;
        let metadata =
            object.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| !key.name.is_empty());
        let metadata =
            metadata.ok_or_else(|| invalid(format!("a {} needs metadata.name", key.kind.short())))?;
        if is_namespaced {
            metadata.insert("namespace".into(), key.namespace.as_str().into());
        } else {
            metadata.remove("namespace");
        }
        Ok(key)
    }
}

impl Output {
    fn report(&mut self, problem: Problem) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.is_failure)
    }
}

impl Rule {
    fn compile(engine: Engine, spec: &TemplateSpec) -> Result<Self, String> {
        let template = Template::compile(engine, &spec.object_template, spec.trust_input.unwrap_or_default());
        let mut paths: Vec<&str> = spec.excluded_paths.iter().flatten().map(String::as_str).collect();
        // The old operator only ever seeded labels and annotations, and its configs rely on that.
        if engine == Engine::Go && spec.enforcement.is_none() {
            paths.push(".metadata");
        }
        Ok(Self {
            template: template.map_err(|error| error.to_string())?,
            excluded: paths.into_iter().map(str::parse).collect::<Result<_, _>>()?,
            enforcement: spec.enforcement,
            deletion_policy: spec.deletion_policy,
        })
    }

    fn claim(
        &self,
        template: usize,
        key: ObjectKey,
        object: Value,
        is_subject: bool,
        asked: &[Query],
    ) -> Rendered {
        let enforcement = self.enforcement.unwrap_or_else(|| default_enforcement(&key, &object, is_subject));
        // What a template both looks up and renders may be the source of all the copies.
        let is_source = asked.iter().any(|query| {
            query.name == *key.name
                && (key.namespace.is_empty() || query.namespace == *key.namespace)
                && Kind::from_api_version(&query.api_version, &query.kind) == key.kind
        });
        let is_owned = enforcement != Enforcement::Patch;
        let retain = match self.deletion_policy {
            _ if is_owned && is_subject => true,
            Some(policy) => policy == DeletionPolicy::Retain,
            None => is_owned && (key.kind.holds_data() || is_source),
        };
        Rendered {
            content: Content::new(&key.kind, object, enforcement, &self.excluded),
            key,
            template,
            retain,
        }
    }
}

/// Refuses OpenShift's views of a Namespace. A Project drops our marks, and a ProjectRequest cannot be read
/// back and ignores dry runs, so that even a preview would create it.
fn check_kind(kind: &Kind) -> Result<(), String> {
    if kind.group() == "project.openshift.io" {
        let kind = kind.short();
        return Err(format!("a {kind} cannot be managed: render a Namespace (apiVersion: v1) instead"));
    }
    Ok(())
}

fn default_enforcement(key: &ObjectKey, object: &Value, is_subject: bool) -> Enforcement {
    match key.kind.as_str() {
        _ if is_subject => Enforcement::Patch,
        Kind::SERVICE_ACCOUNT if *key.name == "default" => Enforcement::Patch,
        Kind::CLUSTER_ROLE if object.get("aggregationRule").is_none() => Enforcement::Exact,
        // A field added to one of these loosens it.
        kind if kind == Kind::ROLE || key.kind.is_guard() || key.kind.is_binding() => Enforcement::Exact,
        _ => Enforcement::Declared,
    }
}
