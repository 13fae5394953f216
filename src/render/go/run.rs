//! Walks the tree.

use smallvec::SmallVec;

use super::functions::{Call, Function, Patterns};
use super::meter::Meter;
use super::tree::{Action, Arm, Command, Literal, Node, Operand, Pipeline, ROOT, Term, Variable};
use super::value::Value;
use super::{Result, Template, error, fail, on_line, print, subject, time};
use crate::render::Context;
use crate::render::printed_text::{Origin, PrintedText, Span};

const MAX_OUTPUT: usize = 3 << 20;
/// Spans take memory even when they print nothing.
const MAX_SPANS: usize = 400_000;

pub fn render(template: &Template, context: &Context) -> Result<PrintedText> {
    let meter = Meter::new(context.budget);
    let dot = subject::dot(context, &meter).map_err(|error| on_line(1, error))?;
    let variables = vec![(ROOT, dot.clone())];
    let mut run = Run {
        template,
        context,
        meter: &meter,
        variables,
        patterns: Patterns::default(),
        printed: PrintedText::default(),
    };
    run.body(&template.body, &dot)?;
    Ok(run.printed)
}

struct Run<'a> {
    template: &'a Template,
    context: &'a Context<'a>,
    meter: &'a Meter,
    /// Innermost last.
    variables: Vec<(Variable, Value)>,
    patterns: Patterns,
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
    /// For `and` and `or`: an argument that is this true is the last to be evaluated.
    stop_at: Option<bool>,
}

impl Arguments<'_> {
    fn len(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

impl Run<'_> {
    fn body(&mut self, nodes: &[Node], dot: &Value) -> Result<Flow> {
        for node in nodes {
            let flow = self.node(node, dot).map_err(|error| on_line(node.line, error))?;
            if flow != Flow::Done {
                return Ok(flow);
            }
        }
        Ok(Flow::Done)
    }

    fn node(&mut self, node: &Node, dot: &Value) -> Result<Flow> {
        let _level = self.meter.descend()?;
        let scope = self.variables.len();
        let flow = match &node.action {
            Action::Text(text) => return self.write(text, node.line, Origin::Author),
            Action::Print(pipeline, origin) => return self.print(pipeline, dot, node.line, *origin),
            Action::Template { name, dot: argument } => return self.invoke(name, argument.as_deref(), dot),
            Action::Choose { arms, otherwise, moves_dot } => self.choose(arms, otherwise, *moves_dot, dot),
            Action::Range { arm, otherwise } => self.range(arm, otherwise, dot),
            Action::Break => Ok(Flow::Break),
            Action::Continue => Ok(Flow::Continue),
        };
        self.variables.truncate(scope);
        flow
    }

    fn print(&mut self, pipeline: &Pipeline, dot: &Value, line: u32, origin: Origin) -> Result<Flow> {
        let value = self.pipeline(pipeline, dot)?;
        if !pipeline.variables.is_empty() {
            return Ok(Flow::Done);
        }
        let text = print::action(&value, self.meter)?;
        let text = str::from_utf8(&text).map_err(|_| error("the value to print is not valid UTF-8"))?;
        self.write(text, line, origin)
    }

    fn write(&mut self, text: &str, line: u32, origin: Origin) -> Result<Flow> {
        let range = self.printed.text.len()..self.printed.text.len() + text.len();
        if range.end > MAX_OUTPUT {
            return fail("the output is larger than the limit of 3 MiB");
        }
        if self.printed.spans.len() == MAX_SPANS {
            return fail(format!("the output has more than the limit of {MAX_SPANS} pieces"));
        }
        self.meter.read(text.len())?;
        self.printed.text.push_str(text);
        self.printed.spans.push(Span { range, line: line as usize, origin });
        Ok(Flow::Done)
    }

    fn choose(&mut self, arms: &[Arm], otherwise: &[Node], moves_dot: bool, dot: &Value) -> Result<Flow> {
        for arm in arms {
            let value = self.pipeline(&arm.pipeline, dot).map_err(|error| on_line(arm.line, error))?;
            if value.is_true() {
                return self.body(&arm.body, if moves_dot { &value } else { dot });
            }
        }
        self.body(otherwise, dot)
    }

    fn range(&mut self, arm: &Arm, otherwise: &[Node], dot: &Value) -> Result<Flow> {
        let value = self.pipeline(&arm.pipeline, dot)?;
        let mut items = items(value.target(), arm.pipeline.variables.len(), self.meter)?.peekable();
        if items.peek().is_none() {
            // In Go a `break` in the `else` ends this range, although an outer one makes it legal.
            return self.body(otherwise, dot).map(|flow| if flow == Flow::Break { Flow::Done } else { flow });
        }
        let scope = self.variables.len();
        for (key, item) in items {
            self.meter.step(1)?;
            for (&variable, value) in arm.pipeline.variables.iter().rev().zip([&item, &key]) {
                *self.variable(variable)? = value.clone();
            }
            if self.body(&arm.body, &item)? == Flow::Break {
                break;
            }
            self.variables.truncate(scope);
        }
        Ok(Flow::Done)
    }

    fn invoke(&mut self, name: &str, argument: Option<&Pipeline>, dot: &Value) -> Result<Flow> {
        self.meter.read(name.len())?;
        let body = self
            .template
            .named
            .get(name)
            .ok_or_else(|| error(format!("template {name:?} is not defined")))?;
        let dot = argument.map_or(Ok(Value::Missing), |pipeline| self.pipeline(pipeline, dot))?;
        let outer = std::mem::replace(&mut self.variables, vec![(ROOT, dot.clone())]);
        self.body(body, &dot)?;
        self.variables = outer;
        Ok(Flow::Done)
    }

    fn variable(&mut self, wanted: Variable) -> Result<&mut Value> {
        let found = self.variables.iter_mut().rev().enumerate().find(|(_, (name, _))| *name == wanted);
        let (distance, (_, value)) = found.ok_or_else(|| error("undefined variable: declare it with :="))?;
        self.meter.read(distance)?;
        Ok(value)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for Command { head, arguments } in &pipeline.commands {
            if matches!(head.term, Term::Literal(Literal::Nil)) {
                return fail("nil is not a command");
            }
            let value = self.operand(head, Arguments { written: arguments, piped, stop_at: None }, dot)?;
            piped = Some(if value.is_absent() { Value::Missing } else { value });
        }
        let value = piped.unwrap_or(Value::Missing);
        for &variable in &pipeline.variables {
            if pipeline.assigns {
                *self.variable(variable)? = value.clone();
            } else {
                self.meter.step(2)?;
                self.variables.push((variable, value.clone()));
            }
        }
        Ok(value)
    }

    /// The arguments go to the operand's last field, or to its term if it has no fields.
    fn operand(&mut self, operand: &Operand, arguments: Arguments, dot: &Value) -> Result<Value> {
        let _level = self.meter.descend()?;
        let Some((last, path)) = operand.fields.split_last() else {
            return self.term(&operand.term, arguments, dot);
        };
        let mut value = self.term(&operand.term, Arguments::default(), dot)?;
        for name in path {
            value = self.field(&value, name, Arguments::default(), dot)?;
        }
        self.field(&value, last, arguments, dot)
    }

    fn term(&mut self, term: &Term, arguments: Arguments, dot: &Value) -> Result<Value> {
        Ok(match term {
            Term::Function(function) => return self.call(function, arguments, dot),
            _ if arguments.len() > 0 => return fail("only a function can take arguments"),
            Term::Dot => dot.clone(),
            Term::Variable(variable) => self.variable(*variable)?.clone(),
            Term::Pipeline(pipeline) => return self.pipeline(pipeline, dot),
            Term::Literal(Literal::Nil) => Value::Missing,
            Term::Literal(Literal::Bool(truth)) => Value::Bool(*truth),
            Term::Literal(Literal::Int(number)) => Value::int(*number),
            Term::Literal(Literal::Float(number)) => Value::Float(*number),
            Term::Literal(Literal::Text(text)) => Value::Text(text.clone()),
        })
    }

    fn field(&mut self, receiver: &Value, name: &str, arguments: Arguments, dot: &Value) -> Result<Value> {
        self.meter.step(1 + name.len() / 32)?;
        let found = match receiver.target() {
            Value::Missing => return Ok(Value::Missing),
            Value::Pointer(None) if name == "IsZero" => Some(Value::Bool(true)),
            Value::Nil | Value::Pointer(None) => return fail(format!("cannot take .{name} of nil")),
            Value::Dict(dict) => Some(dict.get(name.as_bytes()).unwrap_or(Value::Missing)),
            Value::Struct(fields) => fields.field(name).cloned(),
            Value::Time(at, _) if !time::hides(receiver, name) => {
                return self.apply(arguments, dot, |call| time::method(*at, name, call));
            }
            Value::Version(version) => return self.apply(arguments, dot, |call| version.method(name, call)),
            _ => None,
        };
        match found {
            Some(_) if arguments.len() > 0 => {
                fail(format!(".{name} is not a function and takes no arguments"))
            }
            Some(value) => Ok(value),
            None => fail(format!("{} has no field .{name}", receiver.go_type())),
        }
    }

    fn call(&mut self, function: &Function, arguments: Arguments, dot: &Value) -> Result<Value> {
        function.check_count(arguments.len())?;
        let stop_at = match function.name {
            "and" => Some(false),
            "or" => Some(true),
            _ => None,
        };
        self.apply(Arguments { stop_at, ..arguments }, dot, |call| function.call(call))
    }

    fn apply(
        &mut self,
        arguments: Arguments,
        dot: &Value,
        to: impl FnOnce(&Call) -> Result<Value>,
    ) -> Result<Value> {
        let Arguments { written, mut piped, stop_at } = arguments;
        let mut values = SmallVec::<[Value; 4]>::new();
        for operand in written {
            let value = self.operand(operand, Arguments::default(), dot)?;
            if stop_at == Some(value.is_true()) {
                piped = Some(value);
                break;
            }
            values.push(value);
        }
        values.extend(piped);
        to(&Call {
            values: &values,
            written,
            meter: self.meter,
            lookups: &self.context.lookups,
            patterns: &self.patterns,
        })
    }
}

type Items<'a> = Box<dyn Iterator<Item = (Value, Value)> + 'a>;

/// The keys and items that a range with so many `variables` visits.
fn items<'a>(value: &'a Value, variables: usize, meter: &Meter) -> Result<Items<'a>> {
    Ok(match value {
        Value::Missing => Box::new(std::iter::empty()),
        Value::List(list) => Box::new((0_i64..).map(Value::int).zip(list.items.iter().cloned())),
        Value::Dict(dict) => {
            let pairs = dict.pairs(meter)?;
            Box::new(
                (0..).map_while(move |at: usize| {
                    pairs.items.as_chunks::<2>().0.get(at).cloned().map(Into::into)
                }),
            )
        }
        Value::Int(..) if variables > 1 => return fail("a range over a number takes one variable"),
        Value::Int(count, of) => {
            Box::new((0..*count).map(|number| (Value::Missing, Value::Int(number, *of))))
        }
        other => return fail(format!("cannot range over {}", other.go_type())),
    })
}
