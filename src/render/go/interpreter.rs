//! Runs a Go template by walking its syntax tree, and records which node printed each part of the output.

use std::rc::Rc;

use smallvec::SmallVec;

use super::functions::{Call, Function, RegexCache};
use super::meter::Meter;
use super::syntax_tree::{
    Action, Binding, Branch, Command, Literal, Node, Operand, Pipeline, ROOT, Term, Variable,
};
use super::value::Value;
use super::{Result, Template, error, fail, format, subject, time, with_line};
use crate::render::Context;
use crate::render::printed_text::{Origin, PrintedText};
use crate::render::spelling::suggestion;
use crate::render::unusable::UnusableReads;

const MAX_OUTPUT_BYTES: usize = 3 << 20;
/// Spans have a limit of their own, because a span takes memory even when its text is empty.
const MAX_SPANS: usize = 400_000;

pub fn render(template: &Template, context: &Context) -> Result<PrintedText> {
    let meter = Meter::new(context.effort);
    let unusable_reads = Rc::new(UnusableReads::new(context.params));
    let dot = subject::to_value(context, &unusable_reads, &meter).map_err(|error| with_line(1, error))?;
    let variables = vec![(ROOT, dot.clone())];
    let mut interpreter = Interpreter {
        template,
        context,
        meter: &meter,
        unusable_reads: &unusable_reads,
        variables,
        regex_cache: RegexCache::default(),
        printed: PrintedText::default(),
    };
    let result = interpreter.run_body(&template.body, &dot);
    unusable_reads.check()?;
    result?;
    Ok(interpreter.printed)
}

struct Interpreter<'a> {
    template: &'a Template,
    context: &'a Context<'a>,
    meter: &'a Meter,
    unusable_reads: &'a UnusableReads,
    /// The variables in scope, with the innermost last.
    variables: Vec<(Variable, Value)>,
    regex_cache: RegexCache,
    printed: PrintedText,
}

/// How a body ends.
#[derive(PartialEq)]
enum Flow {
    Done,
    Break,
    Continue,
}

/// What a command passes to its function or method.
#[derive(Default)]
struct Arguments<'a> {
    written: &'a [Operand],
    piped: Option<Value>,
    /// `and` and `or` short-circuit: evaluation stops after the first argument whose truth equals this.
    stop_at_truth: Option<bool>,
}

impl Arguments<'_> {
    fn len(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

impl Interpreter<'_> {
    fn run_body(&mut self, nodes: &[Node], dot: &Value) -> Result<Flow> {
        for node in nodes {
            let flow = self.run_node(node, dot).map_err(|error| with_line(node.line, error))?;
            if flow != Flow::Done {
                return Ok(flow);
            }
        }
        Ok(Flow::Done)
    }

    fn run_node(&mut self, node: &Node, dot: &Value) -> Result<Flow> {
        let _level = self.meter.descend()?;
        let outer_scope = self.variables.len();
        let flow = match &node.action {
            Action::Text(text) => return self.write(text, node.line, Origin::Author),
            Action::Print(pipeline, origin) => return self.run_print(pipeline, dot, node.line, *origin),
            Action::Template { name, dot: argument } => {
                return self.run_template(name, argument.as_deref(), dot);
            }
            Action::Conditional { branches, otherwise, sets_dot } => {
                self.run_conditional(branches, otherwise, *sets_dot, dot)
            }
            Action::Range { branch, otherwise } => self.run_range(branch, otherwise, dot),
            Action::Break => Ok(Flow::Break),
            Action::Continue => Ok(Flow::Continue),
        };
        self.variables.truncate(outer_scope);
        flow
    }

    fn run_print(&mut self, pipeline: &Pipeline, dot: &Value, line: u32, origin: Origin) -> Result<Flow> {
        let value = self.eval_pipeline(pipeline, dot)?;
        if !pipeline.variables.is_empty() {
            return Ok(Flow::Done);
        }
        let text = format::action_output(&value, self.meter)?;
        let text = str::from_utf8(&text).map_err(|_| error("the value to print is not valid UTF-8"))?;
        self.write(text, line, origin)
    }

    fn write(&mut self, text: &str, line: u32, origin: Origin) -> Result<Flow> {
        if self.printed.text.len() + text.len() > MAX_OUTPUT_BYTES {
            return fail("the output is larger than the limit of 3 MiB");
        }
        if self.printed.spans.len() == MAX_SPANS {
            return fail(format!("the output has more than the limit of {MAX_SPANS} pieces"));
        }
        self.meter.charge_bytes(text.len())?;
        self.printed.push(text, line as usize, origin);
        Ok(Flow::Done)
    }

    fn run_conditional(
        &mut self,
        branches: &[Branch],
        otherwise: &[Node],
        sets_dot: bool,
        dot: &Value,
    ) -> Result<Flow> {
        for branch in branches {
            let value =
                self.eval_pipeline(&branch.pipeline, dot).map_err(|error| with_line(branch.line, error))?;
            if value.is_true() {
                return self.run_body(&branch.body, if sets_dot { &value } else { dot });
            }
        }
        self.run_body(otherwise, dot)
    }

    fn run_range(&mut self, branch: &Branch, otherwise: &[Node], dot: &Value) -> Result<Flow> {
        let value = self.eval_pipeline(&branch.pipeline, dot)?;
        let variables = &branch.pipeline.variables;
        let mut items = range_items(value.dereference(), variables.len(), self.meter)?.peekable();
        if items.peek().is_none() {
            return match self.run_body(otherwise, dot)? {
                // A `break` in the `else` parses only inside an outer range, but in Go it ends this range.
                Flow::Break => Ok(Flow::Done),
                flow => Ok(flow),
            };
        }
        let outer_scope = self.variables.len();
        for (key, item) in items {
            self.meter.charge_steps(1)?;
            // The last variable gets the item. If there are two, the first gets the key.
            for (&variable, value) in variables.iter().rev().zip([&item, &key]) {
                *self.variable_mut(variable)? = value.clone();
            }
            let flow = self.run_body(&branch.body, &item)?;
            if flow == Flow::Break {
                break;
            }
            self.variables.truncate(outer_scope);
        }
        Ok(Flow::Done)
    }

    fn run_template(&mut self, name: &str, argument: Option<&Pipeline>, dot: &Value) -> Result<Flow> {
        self.meter.charge_bytes(name.len())?;
        let Some(body) = self.template.named.get(name) else {
            return fail(format!("template {name:?} is not defined"));
        };
        let dot = match argument {
            Some(pipeline) => self.eval_pipeline(pipeline, dot)?,
            None => Value::Missing,
        };
        let outer_variables = std::mem::replace(&mut self.variables, vec![(ROOT, dot.clone())]);
        self.run_body(body, &dot)?;
        self.variables = outer_variables;
        Ok(Flow::Done)
    }

    fn variable_mut(&mut self, wanted: Variable) -> Result<&mut Value> {
        let Some(index) = self.variables.iter().rposition(|(variable, _)| *variable == wanted) else {
            return fail("undefined variable: declare it with :=");
        };
        // The search is linear, so each variable that it passed costs as much as reading a byte.
        let passed = self.variables.len() - 1 - index;
        self.meter.charge_bytes(passed)?;
        let (_, value) = &mut self.variables[index];
        Ok(value)
    }

    fn eval_pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for Command { head, arguments } in &pipeline.commands {
            if matches!(head.term, Term::Literal(Literal::Nil)) {
                return fail("nil is not a command");
            }
            let value =
                self.eval_operand(head, Arguments { written: arguments, piped, stop_at_truth: None }, dot)?;
            piped = Some(if value.is_absent() { Value::Missing } else { value });
        }
        let value = piped.unwrap_or(Value::Missing);
        for &variable in &pipeline.variables {
            match pipeline.binding {
                Binding::Assign => *self.variable_mut(variable)? = value.clone(),
                Binding::Declare => {
                    self.meter.charge_steps(2)?;
                    self.variables.push((variable, value.clone()));
                }
            }
        }
        Ok(value)
    }

    /// The arguments go to the operand's last field, or to its term if it has no fields.
    fn eval_operand(&mut self, operand: &Operand, arguments: Arguments, dot: &Value) -> Result<Value> {
        let _level = self.meter.descend()?;
        let Some((last, path)) = operand.fields.split_last() else {
            return self.eval_term(&operand.term, arguments, dot);
        };
        let mut value = self.eval_term(&operand.term, Arguments::default(), dot)?;
        for name in path {
            value = self.eval_field(&value, name, Arguments::default(), dot)?;
        }
        self.eval_field(&value, last, arguments, dot)
    }

    fn eval_term(&mut self, term: &Term, arguments: Arguments, dot: &Value) -> Result<Value> {
        Ok(match term {
            Term::Function(function) => return self.call_function(function, arguments, dot),
            _ if arguments.len() > 0 => return fail("only a function can take arguments"),
            Term::Dot => dot.clone(),
            Term::Variable(variable) => self.variable_mut(*variable)?.clone(),
            Term::Pipeline(pipeline) => return self.eval_pipeline(pipeline, dot),
            Term::Literal(Literal::Nil) => Value::Missing,
            Term::Literal(Literal::Bool(truth)) => Value::Bool(*truth),
            Term::Literal(Literal::Int(number)) => Value::int(*number),
            Term::Literal(Literal::Float(number)) => Value::Float(*number),
            Term::Literal(Literal::Text(text)) => Value::Text(text.clone()),
        })
    }

    fn eval_field(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: Arguments,
        dot: &Value,
    ) -> Result<Value> {
        self.meter.charge_steps(1 + name.len() / 32)?;
        let found = match receiver.dereference() {
            Value::Missing => return Ok(Value::Missing),
            Value::Pointer(None) if name == "IsZero" => Some(Value::Bool(true)),
            Value::Nil | Value::Pointer(None) => return fail(format!("cannot take .{name} of nil")),
            Value::Dict(dict) => Some(dict.get(name.as_bytes()).unwrap_or(Value::Missing)),
            Value::Struct(fields) => fields.field(name).cloned(),
            Value::Time(at, _) if !time::is_hidden_method(receiver, name) => {
                return self.call_with_arguments(arguments, dot, |call| time::call_method(*at, name, call));
            }
            Value::Version(version) => {
                return self.call_with_arguments(arguments, dot, |call| version.call_method(name, call));
            }
            _ => None,
        };
        match found {
            Some(_) if arguments.len() > 0 => {
                fail(format!(".{name} is not a function and takes no arguments"))
            }
            Some(value) => Ok(value),
            None => {
                fail(format!("{} has no field .{name}{}", receiver.go_type(), suggest_field(receiver, name)))
            }
        }
    }

    fn call_function(&mut self, function: &Function, arguments: Arguments, dot: &Value) -> Result<Value> {
        function.check_argument_count(arguments.len())?;
        let stop_at_truth = match function.name {
            "and" => Some(false),
            "or" => Some(true),
            _ => None,
        };
        self.call_with_arguments(Arguments { stop_at_truth, ..arguments }, dot, |call| function.call(call))
    }

    /// Evaluates `arguments`, and passes their values to `function`.
    fn call_with_arguments(
        &mut self,
        arguments: Arguments,
        dot: &Value,
        function: impl FnOnce(&Call) -> Result<Value>,
    ) -> Result<Value> {
        let Arguments { written, piped, stop_at_truth } = arguments;
        let mut last = piped;
        let mut values = SmallVec::<[Value; 4]>::new();
        for operand in written {
            let value = self.eval_operand(operand, Arguments::default(), dot)?;
            if stop_at_truth == Some(value.is_true()) {
                last = Some(value);
                break;
            }
            values.push(value);
        }
        if let Some(last) = last {
            values.push(last);
        }
        // An unusable parameter reads as nil, and no lookup may be made with that stand-in.
        self.unusable_reads.check()?;
        function(&Call {
            values: &values,
            written,
            meter: self.meter,
            lookups: &self.context.lookups,
            regex_cache: &self.regex_cache,
        })
    }
}

fn suggest_field(receiver: &Value, name: &str) -> String {
    match receiver.dereference() {
        Value::Struct(_) if name == "Values" => ": parameters are in `.Params`".to_owned(),
        Value::Struct(_) if name == "Release" => ": the subject's name is `.Name`".to_owned(),
        Value::Struct(fields) => suggestion(name, fields.field_names()),
        _ => String::new(),
    }
}

type RangeItems<'a> = Box<dyn Iterator<Item = (Value, Value)> + 'a>;

/// The keys and items that a range over `value` visits.
fn range_items<'a>(value: &'a Value, variable_count: usize, meter: &Meter) -> Result<RangeItems<'a>> {
    Ok(match value {
        Value::Missing => Box::new(std::iter::empty()),
        Value::List(list) => {
            Box::new(list.items.iter().enumerate().map(|(index, item)| (Value::int(index), item.clone())))
        }
        Value::Dict(dict) => {
            // The range goes over a copy, because its body may change the dict.
            let copy = dict.keys_and_values(meter)?;
            let key_indexes = (0..copy.items.len()).step_by(2);
            Box::new(key_indexes.map(move |index| (copy.items[index].clone(), copy.items[index + 1].clone())))
        }
        Value::Int(..) if variable_count > 1 => return fail("a range over a number takes one variable"),
        Value::Int(count, int_type) => {
            Box::new((0..*count).map(|number| (Value::Missing, Value::Int(number, *int_type))))
        }
        other => return fail(format!("cannot range over {}", other.go_type())),
    })
}
