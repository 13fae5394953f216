//! The objects that a revision renders for one subject. This is a pure function.

use serde_json::Value;

use crate::api::{DeletionPolicy, Enforcement};
use crate::catalog::check_name;
use crate::core::configs::{ObjectTemplate, Revision};
use crate::core::problem::{Problem, Reason};
use crate::drift::Content;
use crate::key::{ConfigKind, Kind, ObjectKey, text};
use crate::render::{self, Answers, Budget, Context, Lookups, Params, Query};

/// Everything that a render reads.
pub struct Renderer<'a> {
    pub revision: &'a Revision,
    pub subject: &'a Value,
    pub answers: &'a Answers,
    pub budget: Budget,
    /// Whether a kind, in an `apiVersion`, is namespaced, or why it is not served.
    pub is_namespaced: &'a dyn Fn(&Kind, &str) -> Result<bool, String>,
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
    /// The lookups that were asked, answered or not.
    pub asked: Vec<Query>,
    /// The kinds that were rendered, served or not.
    pub kinds: Vec<Kind>,
    pub lacks: Option<Lack>,
}

/// What a template needs before it can be rendered to its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    Answer,
    FullBudget,
}

impl Output {
    pub fn has_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.is_failure)
    }

    pub fn fail(&mut self, template: usize, reason: Reason, message: &str) {
        let problem = Problem::failure(reason, message).in_template(template);
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }
}

impl Revision {
    /// The parameters' values for `subject`, unless its render fails for want of one.
    pub fn params(&self, subject: &Value, problems: &mut Vec<Problem>) -> Option<Params> {
        let resolved = self.parameters.as_ref()?.resolve(subject);
        for warning in &resolved.warnings {
            problems.push(Problem::warning(Reason::InvalidParameter, warning));
        }
        for error in &resolved.errors {
            problems.push(Problem::failure(Reason::InvalidParameter, error));
        }
        resolved.errors.is_empty().then_some(resolved.params)
    }
}

impl Renderer<'_> {
    /// Renders the template with this index, or with `None` all of them.
    pub fn render(&self, only: Option<usize>) -> Output {
        let mut output = Output::default();
        let Some(params) = self.revision.params(self.subject, &mut output.problems) else { return output };
        for (index, template) in self.revision.usable_templates() {
            if only.is_none_or(|only| only == index) {
                self.render_template(index, template, &params, &mut output);
            }
        }
        output
    }

    fn render_template(&self, index: usize, template: &ObjectTemplate, params: &Params, output: &mut Output) {
        let lookups = Lookups::new(self.answers.clone());
        let context = Context { subject: self.subject, params, lookups, budget: self.budget };
        let result = template.template.objects(&context);
        let asked = context.lookups.asked();
        match result {
            Ok(objects) => {
                for object in objects {
                    output.kinds.push(Kind::of(&object));
                    match self.prepare(index, template, object, &asked) {
                        Ok(rendered) => output.objects.push(rendered),
                        Err((reason, cause)) => {
                            output.fail(index, reason, &context.lookups.secrets().hide(&cause))
                        }
                    }
                }
            }
            Err(render::Error::Unanswered) => output.lacks = output.lacks.max(Some(Lack::Answer)),
            Err(render::Error::OverBudget) => output.lacks = Some(Lack::FullBudget),
            Err(error) => output.fail(index, Reason::RenderFailed, &error.to_string()),
        }
        output.asked.extend(asked);
    }

    /// Settles where an object goes, how it is enforced, and whether it outlives its claim.
    fn prepare(
        &self,
        index: usize,
        template: &ObjectTemplate,
        mut object: Value,
        asked: &[Query],
    ) -> Result<Rendered, (Reason, String)> {
        let kind = Kind::of(&object);
        check_kind(&kind).map_err(|cause| (Reason::RenderFailed, cause))?;
        let is_namespaced = (self.is_namespaced)(&kind, text(&object, "/apiVersion"));
        let is_namespaced = is_namespaced.map_err(|cause| (Reason::KindNotServed, cause))?;
        let key = self.locate(kind, &object, is_namespaced).map_err(|cause| (Reason::RenderFailed, cause))?;
        set_namespace(&mut object, &key.namespace);

        let is_subject = key == ObjectKey::of(&self.revision.kind.subject_kind(), self.subject);
        let enforcement =
            template.enforcement.unwrap_or_else(|| default_enforcement(&key, &object, is_subject));
        let is_owned = enforcement != Enforcement::Patch;
        let retain = match template.deletion_policy {
            _ if is_owned && is_subject => true,
            Some(policy) => policy == DeletionPolicy::Retain,
            // An object that a template both looks up and renders may be the source of all the copies.
            None => is_owned && (key.kind.holds_data() || asked.iter().any(|query| names(query, &key))),
        };
        let content = Content::new(&key.kind, object, enforcement, &template.excluded);
        Ok(Rendered { key, template: index, content, retain })
    }

    fn locate(&self, kind: Kind, object: &Value, is_namespaced: bool) -> Result<ObjectKey, String> {
        let namespace = match text(object, "/metadata/namespace") {
            _ if !is_namespaced => "",
            "" if self.revision.kind == ConfigKind::Namespace => text(self.subject, "/metadata/name"),
            "" => return Err(format!("a {} needs metadata.namespace", kind.short())),
            namespace => namespace,
        };
        let key = ObjectKey::new(kind, namespace, text(object, "/metadata/name"));
        check_name("name", &key.name)?;
        check_name("namespace", &key.namespace)?;
        if key.name.is_empty() {
            return Err(format!("a {} needs metadata.name", key.kind.short()));
        }
        Ok(key)
    }
}

fn set_namespace(object: &mut Value, namespace: &str) {
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return };
    if namespace.is_empty() {
        metadata.remove("namespace");
    } else {
        metadata.insert("namespace".into(), namespace.into());
    }
}

fn names(query: &Query, key: &ObjectKey) -> bool {
    query.name == *key.name
        && (key.namespace.is_empty() || query.namespace == *key.namespace)
        && Kind::from_api_version(&query.api_version, &query.kind) == key.kind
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
        // A field that someone adds to an object of these kinds loosens it.
        Kind::CLUSTER_ROLE if object.get("aggregationRule").is_none() => Enforcement::Exact,
        Kind::ROLE => Enforcement::Exact,
        _ if key.kind.is_fence() || key.kind.is_binding() => Enforcement::Exact,
        _ => Enforcement::Declared,
    }
}
