//! Finds the parameters that a Go template names, in its syntax tree.

use super::syntax_tree::{Action, Branch, Command, Literal, Node, Operand, Pipeline, ROOT, Term};
use crate::render::parameter_uses::ParameterUse;

/// The functions that templates call on a value that may be missing.
const TESTING_FUNCTIONS: [&str; 11] =
    ["and", "coalesce", "default", "empty", "eq", "kindIs", "ne", "not", "or", "required", "ternary"];

/// What is known of a place in the template.
#[derive(Clone, Copy)]
struct Place {
    line: u32,
    /// Inside `with` and `range`, dot is no longer the subject.
    dot_is_subject: bool,
    is_tested: bool,
}

/// Searches the main body only, because dot and `$` may be anything in a named template.
pub fn find(body: &[Node]) -> Vec<ParameterUse> {
    let mut uses = Vec::new();
    search_body(body, true, &mut uses);
    uses
}

fn search_body(body: &[Node], dot_is_subject: bool, uses: &mut Vec<ParameterUse>) {
    for node in body {
        let place = Place { line: node.line, dot_is_subject, is_tested: false };
        match &node.action {
            Action::Print(pipeline, _) => search_pipeline(pipeline, place, uses),
            Action::Template { dot: Some(pipeline), .. } => search_pipeline(pipeline, place, uses),
            Action::Conditional { branches, otherwise, sets_dot } => {
                for branch in branches {
                    search_branch(branch, place, *sets_dot, uses);
                }
                search_body(otherwise, dot_is_subject, uses);
            }
            Action::Range { branch, otherwise } => {
                search_branch(branch, place, true, uses);
                search_body(otherwise, dot_is_subject, uses);
            }
            _ => {}
        }
    }
}

fn search_branch(branch: &Branch, place: Place, sets_dot: bool, uses: &mut Vec<ParameterUse>) {
    search_pipeline(&branch.pipeline, Place { line: branch.line, is_tested: true, ..place }, uses);
    search_body(&branch.body, place.dot_is_subject && !sets_dot, uses);
}

fn search_pipeline(pipeline: &Pipeline, place: Place, uses: &mut Vec<ParameterUse>) {
    let has_test = pipeline.commands.iter().any(|command| calls_any(command, &TESTING_FUNCTIONS));
    // After `$x := .Params.x`, it is `$x` that the template would test.
    let is_tested = place.is_tested || has_test || !pipeline.variables.is_empty();
    let place = Place { is_tested, ..place };
    for command in &pipeline.commands {
        if let Some(name) = key_argument(command, place) {
            uses.push(ParameterUse { name, line: place.line as usize, is_tested: true });
        }
        for operand in [&command.head].into_iter().chain(&command.arguments) {
            if let Term::Pipeline(inner) = &operand.term {
                search_pipeline(inner, place, uses);
            }
            if let Some([name, ..]) = fields_below_params(operand, place) {
                uses.push(ParameterUse { name: name.to_string(), line: place.line as usize, is_tested });
            }
        }
    }
}

fn calls_any(command: &Command, functions: &[&str]) -> bool {
    matches!(command.head.term, Term::Function(function) if functions.contains(&function.name))
}

/// The `x` in `index .Params "x"`.
fn key_argument(command: &Command, place: Place) -> Option<String> {
    let [dict, Operand { term: Term::Literal(Literal::Text(key)), .. }] = &*command.arguments else {
        return None;
    };
    let reads_key = calls_any(command, &["index", "get", "hasKey"]);
    (reads_key && fields_below_params(dict, place)?.is_empty())
        .then(|| String::from_utf8_lossy(key).into_owned())
}

/// The fields that follow `.Params` or `$.Params`, if `operand` starts with either.
fn fields_below_params(operand: &Operand, place: Place) -> Option<&[Box<str>]> {
    let is_subject = match operand.term {
        Term::Dot => place.dot_is_subject,
        Term::Variable(variable) => variable == ROOT,
        _ => false,
    };
    let (first, below) = operand.fields.split_first()?;
    (is_subject && &**first == "Params").then_some(below)
}
