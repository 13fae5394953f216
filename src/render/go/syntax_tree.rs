//! The syntax tree of a parsed Go template.
//!
//! A tree stays in memory as long as its config exists, so it holds boxed slices, which have no spare
//! capacity.

use super::functions::Function;
use super::value::Bytes;
use crate::render::printed_text::Origin;

pub type Body = Box<[Node]>;

/// A variable. The parser numbers the names, so that finding a variable compares no strings.
pub type Variable = u32;

/// The variable `$`.
pub const ROOT: Variable = 0;

#[derive(Debug)]
pub struct Node {
    pub line: u32,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Text(Box<str>),
    /// Prints the pipeline's value, unless the pipeline sets a variable.
    Print(Pipeline, Origin),
    /// `if` or `with`, and each `else if` or `else with` after it.
    Conditional {
        branches: Box<[Branch]>,
        otherwise: Body,
        /// This is true for `with`, in whose body dot is the condition's value.
        sets_dot: bool,
    },
    Range {
        branch: Box<Branch>,
        otherwise: Body,
    },
    Template {
        name: Box<str>,
        dot: Option<Box<Pipeline>>,
    },
    Break,
    Continue,
}

/// The pipeline of an `if`, `with` or `range`, and the body that it controls.
#[derive(Debug)]
pub struct Branch {
    pub line: u32,
    pub pipeline: Pipeline,
    pub body: Body,
}

/// Commands joined by `|`, perhaps after `$variable :=`.
#[derive(Debug)]
pub struct Pipeline {
    pub variables: Box<[Variable]>,
    pub binding: Binding,
    pub commands: Box<[Command]>,
}

/// How a pipeline sets its variables, if it has any.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// `:=`
    Declare,
    /// `=`
    Assign,
}

#[derive(Debug)]
pub struct Command {
    pub head: Operand,
    pub arguments: Box<[Operand]>,
}

/// A term, and the `.Field`s that follow it.
#[derive(Debug)]
pub struct Operand {
    pub term: Term,
    pub fields: Box<[Box<str>]>,
}

#[derive(Debug)]
pub enum Term {
    Dot,
    Literal(Literal),
    Variable(Variable),
    Function(&'static Function),
    Pipeline(Box<Pipeline>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Bytes),
}

impl Pipeline {
    /// Who chooses the characters that this pipeline prints.
    pub fn origin(&self) -> Origin {
        match &*self.commands {
            [Command { head: Operand { term: Term::Literal(_), .. }, .. }] => Origin::Author,
            commands if is_serialised(commands) => Origin::Serialised,
            _ => Origin::Expression,
        }
    }
}

/// Whether the result of `commands` is YAML or JSON that has at most been indented or trimmed.
fn is_serialised(commands: &[Command]) -> bool {
    for (position, command) in commands.iter().enumerate().rev() {
        let Term::Function(function) = command.head.term else {
            return is_serialised_operand(&command.head);
        };
        match function.name {
            "toYaml" | "toJson" | "toPrettyJson" | "toRawJson" => return true,
            "mustToJson" | "mustToPrettyJson" | "mustToRawJson" => return true,
            // Nothing is piped into the first command, so its text is its last argument.
            "indent" | "nindent" | "trim" if position == 0 => {
                return command.arguments.last().is_some_and(is_serialised_operand);
            }
            "indent" | "nindent" | "trim" => continue,
            _ => return false,
        }
    }
    false
}

fn is_serialised_operand(operand: &Operand) -> bool {
    match &operand.term {
        Term::Pipeline(inner) => operand.fields.is_empty() && is_serialised(&inner.commands),
        _ => false,
    }
}
