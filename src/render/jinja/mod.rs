//! Compiles and runs Jinja templates with minijinja.
//!
//! minijinja alone falls short in two ways. Its fuel limits a render's steps and allocations, but not how
//! deeply a value nests or how often it contains another value. It also prints values as text, in which a
//! tenant's value could become YAML syntax.
//!
//! So `program` rewrites the compiled instructions to call `hooks`. These hand each new list or map to
//! `values`, which limits its size, and each printed value to `output`, which keeps it apart from the text.

mod filters;
mod hooks;
mod nesting;
mod output;
mod params;
mod program;
mod regex_filters;
mod unsupported;
mod values;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, State, UndefinedBehavior, Value, machinery};
use serde_json::Value as Json;

use super::unusable::UnusableReads;
use super::{Budget, Context, Error, Query};
use output::Output;
use program::Program;

/// One step is one instruction, or 64 bytes read or made.
const FULL_STEPS: u64 = 500_000;
const QUICK_STEPS: u64 = 10_000;
/// minijinja counts a loop as one level of recursion, and a macro call as six.
const MAX_RECURSION: usize = 150;

static FULL_ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| environment(FULL_STEPS));
static QUICK_ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| environment(QUICK_STEPS));

type Result<T, E = minijinja::Error> = std::result::Result<T, E>;

self_cell::self_cell!(
    /// A compiled template, with the source that it points into.
    pub struct Template {
        owner: Box<str>,
        #[covariant]
        dependent: Program,
    }
);

impl Template {
    pub fn compile(source: &str) -> Result<Self, Error> {
        Self::try_new(source.into(), |source| Program::compile(source))
    }

    pub fn render(&self, context: &Context) -> Result<Output, Error> {
        // Compiling refuses the constructs that are known to make minijinja panic. Any other panic must fail
        // only this template, and not the operator.
        catch_unwind(AssertUnwindSafe(|| self.run(context)))
            .unwrap_or_else(|_| Err(Error::new(None, "the Jinja engine failed on this template")))
    }

    fn run(&self, context: &Context) -> Result<Output, Error> {
        let environment = match context.budget {
            Budget::Quick => &QUICK_ENVIRONMENT,
            Budget::Full => &FULL_ENVIRONMENT,
        };
        let program = self.borrow_dependent();
        // Every render copies all the instructions, which for a long program is itself too slow.
        if context.budget == Budget::Quick && program.len() as u64 > QUICK_STEPS {
            return Err(Error::OverBudget);
        }
        let instructions = program.instructions(self.borrow_owner());
        let blocks = BTreeMap::new();
        // minijinja requires somewhere to print, although the hooks record the output in its state instead.
        let mut unused_text = String::new();
        let mut unused_output = machinery::make_string_output(&mut unused_text);
        let unusable_reads = Arc::new(UnusableReads::new(context.params));
        let variables = variables(context, program, &unusable_reads);
        let result = machinery::eval(
            environment,
            &instructions,
            variables,
            &blocks,
            &mut unused_output,
            AutoEscape::None,
        );
        unusable_reads.check()?;
        let (_, mut state) = result.map_err(|error| to_render_error(&error, context.budget))?;
        Output::take_from(&mut state, program)
    }
}

fn environment(steps: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(steps));
    environment.set_recursion_limit(MAX_RECURSION);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    // Debug mode makes an error name the expression that was undefined. It also records the values of
    // variables, which `to_render_error` never shows.
    environment.set_debug(true);
    environment.remove_global("debug");
    output::install(&mut environment);
    hooks::install(&mut environment);
    filters::install(&mut environment);
    regex_filters::install(&mut environment);
    environment
}

/// Builds only the variables that `program` mentions, because converting a whole subject is costly.
fn variables(context: &Context, program: &Program, unusable_reads: &Arc<UnusableReads>) -> Value {
    let metadata = &context.subject["metadata"];
    Value::from_pairs(program.names.iter().filter_map(|&name| {
        let value = match name {
            "name" => Serde(&metadata["name"]).into(),
            "labels" | "annotations" => map_or_empty(&metadata[name]),
            "params" => params::to_value(context.params, unusable_reads.clone()),
            "subject" => Serde(context.subject).into(),
            "lookup" => lookup_function(context),
            _ => return None,
        };
        Some((name, value))
    }))
}

fn map_or_empty(map: &Json) -> Value {
    if map.is_null() { BTreeMap::<Value, Value>::new().into() } else { Serde(map).into() }
}

fn lookup_function(context: &Context) -> Value {
    let lookups = context.lookups.clone();
    Value::from_function(move |state: &State, api_version: &str, kind: &str, namespace: &str, name: &str| {
        let query_bytes = api_version.len() + kind.len() + namespace.len() + name.len();
        state.consume_fuel(query_bytes as u64 / 16)?;
        let query = Query {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        };
        // Our error travels through minijinja as the source of its error, and `to_render_error` unwraps it.
        let object = lookups.get(query).map_err(|error| invalid_operation("").with_source(error))?;
        values::from_json(state, &object)
    })
}

fn invalid_operation(cause: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, cause.into())
}

fn to_render_error(error: &minijinja::Error, budget: Budget) -> Error {
    let lookup_error = error.source().and_then(|source| source.downcast_ref::<Error>());
    match lookup_error {
        Some(Error::Failed { cause, .. }) => Error::new(error.line(), cause),
        Some(other) => other.clone(),
        None if error.kind() == ErrorKind::OutOfFuel && budget == Budget::Quick => Error::OverBudget,
        None => Error::new(error.line(), describe_cause(error)),
    }
}

fn describe_cause(error: &minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => {
            format!(
                "the render takes more than the limit of {FULL_STEPS} steps; 64 bytes of data count as one"
            )
        }
        (ErrorKind::InvalidOperation | ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
