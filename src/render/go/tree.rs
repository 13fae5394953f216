//! A parsed template. Trees stay in memory, so they hold boxed slices and no spare capacity.

use super::functions::Function;
use super::value::Bytes;
use crate::render::printed_text::Origin;

pub type Body = Box<[Node]>;

/// A variable's name, as a number.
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
    /// Prints, unless the pipeline sets a variable.
    Print(Pipeline, Origin),
    /// `if` or `with`, and each `else if` or `else with` after it.
    Choose {
        arms: Box<[Arm]>,
        otherwise: Body,
        moves_dot: bool,
    },
    Range {
        arm: Box<Arm>,
        otherwise: Body,
    },
    Template {
        name: Box<str>,
        dot: Option<Box<Pipeline>>,
    },
    Break,
    Continue,
}

#[derive(Debug)]
pub struct Arm {
    pub line: u32,
    pub pipeline: Pipeline,
    pub body: Body,
}

#[derive(Debug)]
pub struct Pipeline {
    pub variables: Box<[Variable]>,
    /// `=` rather than `:=`.
    pub assigns: bool,
    pub commands: Box<[Command]>,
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
            commands if serialises(commands) => Origin::Serialised,
            _ => Origin::Expression,
        }
    }
}

/// Whether the result is YAML or JSON that has at most been indented or trimmed.
fn serialises(commands: &[Command]) -> bool {
    let nested = |operand: &Operand| match &operand.term {
        Term::Pipeline(inner) => operand.fields.is_empty() && serialises(&inner.commands),
        _ => false,
    };
    for (position, command) in commands.iter().enumerate().rev() {
        let Term::Function(function) = command.head.term else { return nested(&command.head) };
        match function.name {
            "toYaml" | "toJson" | "toPrettyJson" | "toRawJson" => return true,
            "mustToJson" | "mustToPrettyJson" | "mustToRawJson" => return true,
            "indent" | "nindent" | "trim" if position == 0 => {
                return command.arguments.last().is_some_and(nested);
            }
            "indent" | "nindent" | "trim" => {}
            _ => return false,
        }
    }
    false
}
