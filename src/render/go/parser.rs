//! Builds a Go template's syntax tree from its tokens, by recursive descent.
//!
//! A `keyword` or `within` argument names the construct that is being parsed, for error messages.

use std::collections::BTreeMap;

use super::lexer::Token;
use super::syntax_tree::{
    Action, Binding, Body, Branch, Command, Literal, Node, Operand, Pipeline, ROOT, Term, Variable,
};
use super::{Result, Template, error, fail, functions, with_line};

/// How deeply blocks and parentheses may nest. The parser recurses once for each level.
const MAX_NESTING: usize = 100;

pub fn parse(mut tokens: Vec<(Token, u32)>) -> Result<Template> {
    tokens.reverse();
    let mut parser = Parser { tokens, variables: BTreeMap::from([("$", ROOT)]), ..Parser::default() };
    let (body, ending) = parser.body().map_err(|error| with_line(parser.line, error))?;
    match ending {
        Ending::EndOfSource => Ok(Template { body, named: parser.named }),
        Ending::End => Err(with_line(parser.line, error("unexpected {{end}}"))),
        Ending::Else => Err(with_line(parser.line, error("unexpected {{else}}"))),
    }
}

#[derive(Default)]
struct Parser<'a> {
    /// The unread tokens with their lines, in reverse order so that the next token can be popped.
    tokens: Vec<(Token<'a>, u32)>,
    /// The line of the token that was read last.
    line: u32,
    nesting: usize,
    in_range: bool,
    /// The number of every variable name that has appeared, in scope or not.
    variables: BTreeMap<&'a str, Variable>,
    in_scope: Vec<Variable>,
    named: BTreeMap<Box<str>, Body>,
}

/// What ends a body. After `Else` the rest of that action is still to be read.
#[derive(PartialEq)]
enum Ending {
    EndOfSource,
    End,
    Else,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        self.tokens.last().map_or(&Token::End, |(token, _)| token)
    }

    fn next(&mut self) -> Token<'a> {
        let (token, line) = self.tokens.pop().unwrap_or((Token::End, self.line));
        self.line = line;
        token
    }

    fn skip_space(&mut self) {
        if *self.peek() == Token::Space {
            self.next();
        }
    }

    /// Skips any space, and then consumes `token` if it comes next. Returns whether it did.
    fn consume_if(&mut self, token: &Token) -> bool {
        self.skip_space();
        let is_next = self.peek() == token;
        if is_next {
            self.next();
        }
        is_next
    }

    fn expect_close(&mut self, keyword: &str) -> Result<()> {
        self.skip_space();
        match self.next() {
            Token::Close => Ok(()),
            other => unexpected(&other, keyword),
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return fail(format!("blocks and parentheses nest deeper than the limit of {MAX_NESTING}"));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Parses text and actions up to the next `{{end}}` or `{{else}}`, or to the end of the source.
    fn body(&mut self) -> Result<(Body, Ending)> {
        let mut nodes = Vec::new();
        loop {
            let token = self.next();
            let line = self.line;
            match token {
                Token::End => return Ok((nodes.into(), Ending::EndOfSource)),
                Token::Text(text) => {
                    nodes.push(Node { line, action: Action::Text(text.into()) });
                    continue;
                }
                // The only other token between actions is `{{`.
                _ => self.skip_space(),
            }
            match self.peek() {
                Token::Word("end") => {
                    self.next();
                    self.expect_close("end")?;
                    return Ok((nodes.into(), Ending::End));
                }
                Token::Word("else") => {
                    self.next();
                    return Ok((nodes.into(), Ending::Else));
                }
                Token::Word("define") if self.nesting == 0 => {
                    self.next();
                    let name = self.template_name("define")?;
                    self.expect_close("define")?;
                    self.define(name, "define")?;
                }
                _ => nodes.push(Node { line, action: self.action()? }),
            }
        }
    }

    /// Parses a body that `keyword` has opened, and that must end in `{{end}}` or `{{else}}`.
    fn block(&mut self, keyword: &str) -> Result<(Body, Ending)> {
        let line = self.line;
        let (body, ending) = self.nested(Self::body)?;
        if ending == Ending::EndOfSource {
            return Err(with_line(line, error(format!("this {keyword} has no {{{{end}}}}"))));
        }
        Ok((body, ending))
    }

    /// Parses a body that must end in `{{end}}`.
    fn final_block(&mut self, keyword: &str) -> Result<Body> {
        let (body, ending) = self.block(keyword)?;
        if ending == Ending::Else {
            return fail("unexpected {{else}}");
        }
        Ok(body)
    }

    fn action(&mut self) -> Result<Action> {
        let Token::Word(keyword @ ("if" | "with" | "range" | "template" | "block" | "break" | "continue")) =
            *self.peek()
        else {
            let pipeline = self.pipeline("an action", &Token::Close)?;
            let origin = pipeline.origin();
            return Ok(Action::Print(pipeline, origin));
        };
        self.next();
        match keyword {
            "if" | "with" => self.conditional(keyword),
            "range" => self.range(),
            "template" | "block" => self.template_call(keyword),
            _ if !self.in_range => fail(format!("{keyword} outside a range")),
            "break" => {
                self.expect_close(keyword)?;
                Ok(Action::Break)
            }
            _ => {
                self.expect_close(keyword)?;
                Ok(Action::Continue)
            }
        }
    }

    /// Parses an `if` or `with`, with every `else if` or `else with` that continues it.
    fn conditional(&mut self, keyword: &str) -> Result<Action> {
        let outer_scope = self.in_scope.len();
        let mut branches = Vec::new();
        let otherwise = loop {
            let (branch, ending) = self.branch(keyword)?;
            branches.push(branch);
            if ending != Ending::Else {
                break Body::default();
            }
            let is_chained = self.consume_if(&Token::Word(keyword));
            if !is_chained {
                break self.else_block(keyword)?;
            }
        };
        self.in_scope.truncate(outer_scope);
        Ok(Action::Conditional { branches: branches.into(), otherwise, sets_dot: keyword == "with" })
    }

    fn range(&mut self) -> Result<Action> {
        let outer_scope = self.in_scope.len();
        let (branch, ending) = self.branch("range")?;
        let otherwise = if ending == Ending::Else { self.else_block("range")? } else { Body::default() };
        self.in_scope.truncate(outer_scope);
        Ok(Action::Range { branch: branch.into(), otherwise })
    }

    fn else_block(&mut self, keyword: &str) -> Result<Body> {
        self.expect_close("else")?;
        self.final_block(keyword)
    }

    fn branch(&mut self, keyword: &str) -> Result<(Branch, Ending)> {
        let line = self.line;
        let pipeline = self.pipeline(keyword, &Token::Close)?;
        let was_in_range = self.in_range;
        self.in_range = was_in_range || keyword == "range";
        let (body, ending) = self.block(keyword)?;
        self.in_range = was_in_range;
        Ok((Branch { line, pipeline, body }, ending))
    }

    fn template_call(&mut self, keyword: &str) -> Result<Action> {
        let name = self.template_name(keyword)?;
        self.skip_space();
        if keyword == "template" && *self.peek() == Token::Close {
            self.next();
            return Ok(Action::Template { name, dot: None });
        }
        let dot = Some(self.pipeline(keyword, &Token::Close)?.into());
        if keyword == "block" {
            self.define(name.clone(), keyword)?;
        }
        Ok(Action::Template { name, dot })
    }

    fn template_name(&mut self, keyword: &str) -> Result<Box<str>> {
        self.skip_space();
        match self.next() {
            Token::Literal(Literal::Text(name)) => Ok(String::from_utf8_lossy(&name).into()),
            _ => fail(format!("{keyword} takes a name in quotes")),
        }
    }

    /// Parses the body of a named template. As in Go, a name may be defined twice if one body is blank.
    fn define(&mut self, name: Box<str>, keyword: &str) -> Result<()> {
        // A named template sees neither the variables nor the range around its definition.
        let outer_scope = std::mem::take(&mut self.in_scope);
        let was_in_range = std::mem::take(&mut self.in_range);
        let body = self.final_block(keyword)?;
        self.in_scope = outer_scope;
        self.in_range = was_in_range;

        if self.named.get(&name).is_none_or(is_blank) {
            self.named.insert(name, body);
        } else if !is_blank(&body) {
            return fail(format!("template {name:?} is defined twice"));
        }
        Ok(())
    }

    fn pipeline(&mut self, within: &str, end: &Token) -> Result<Pipeline> {
        let (variables, binding) = self.declaration(within)?;
        let mut commands = Vec::new();
        while !self.consume_if(end) {
            let command = self.command(within)?;
            let is_constant = matches!(command.head.term, Term::Dot | Term::Literal(_));
            if is_constant && command.head.fields.is_empty() && !commands.is_empty() {
                return fail("a function must follow |");
            }
            commands.push(command);
        }
        if commands.is_empty() {
            return fail(format!("missing value for {within}"));
        }
        Ok(Pipeline { variables, binding, commands: commands.into() })
    }

    /// Parses `$a :=` or `$a =` if the pipeline starts so. A range may also start with `$key, $item :=`.
    fn declaration(&mut self, within: &str) -> Result<(Box<[Variable]>, Binding)> {
        use Token::{Punctuation, Variable};
        let upcoming = self.tokens.iter().rev().map(|(token, _)| token);
        let upcoming: Vec<_> = upcoming.filter(|token| **token != Token::Space).take(4).collect();
        let (names, operator) = match upcoming[..] {
            [Variable(name), Punctuation(operator @ (":=" | "=")), ..] => (vec![*name], *operator),
            [Variable(key), Punctuation(","), Variable(item), Punctuation(operator @ (":=" | "="))]
                if within == "range" =>
            {
                (vec![*key, *item], *operator)
            }
            _ => return Ok((Box::default(), Binding::Declare)),
        };
        self.skip_past(&Punctuation(operator));
        let variables: Box<[_]> = names.into_iter().map(|name| self.variable_id(name)).collect();
        self.in_scope.extend(&variables);
        let binding = if operator == "=" { Binding::Assign } else { Binding::Declare };
        Ok((variables, binding))
    }

    /// `token` must be among the unread tokens.
    fn skip_past(&mut self, token: &Token) {
        while self.peek() != token {
            self.next();
        }
        self.next();
    }

    fn variable_id(&mut self, name: &'a str) -> Variable {
        let next = self.variables.len() as Variable;
        *self.variables.entry(name).or_insert(next)
    }

    fn command(&mut self, within: &str) -> Result<Command> {
        let head = self.operand(within)?;
        let mut arguments = Vec::new();
        loop {
            let follows_space = *self.peek() == Token::Space;
            self.skip_space();
            match self.peek() {
                Token::Punctuation("|") => {
                    self.next();
                    break;
                }
                Token::Close | Token::Punctuation(")") => break,
                _ if follows_space => arguments.push(self.operand(within)?),
                _ => return unexpected(&self.next(), within),
            }
        }
        Ok(Command { head, arguments: arguments.into() })
    }

    fn operand(&mut self, within: &str) -> Result<Operand> {
        let mut fields = Vec::new();
        let term = match self.next() {
            Token::Dot => return Ok(Operand { term: Term::Dot, fields: fields.into() }),
            Token::Literal(value) => {
                return Ok(Operand { term: Term::Literal(value), fields: fields.into() });
            }
            Token::Field(name) => {
                fields.push(name.into());
                Term::Dot
            }
            Token::Variable(name) => {
                let variable = self.variable_id(name);
                if variable != ROOT && !self.in_scope.contains(&variable) {
                    return fail(format!("undefined variable {name}"));
                }
                Term::Variable(variable)
            }
            Token::Word("define") => return fail("define must be at the top level"),
            Token::Word(name) => Term::Function(functions::find(name)?),
            Token::Punctuation("(") => Term::Pipeline(
                self.nested(|parser| parser.pipeline("parentheses", &Token::Punctuation(")")))?.into(),
            ),
            other => return unexpected(&other, within),
        };
        while let Token::Field(name) = *self.peek() {
            fields.push(name.into());
            self.next();
        }
        Ok(Operand { term, fields: fields.into() })
    }
}

fn is_blank(body: &Body) -> bool {
    body.iter().all(|node| matches!(&node.action, Action::Text(text) if text.trim().is_empty()))
}

fn unexpected<T>(token: &Token, within: &str) -> Result<T> {
    let what = match token {
        Token::Field(name) => &format!(".{name}"),
        Token::Variable(text) | Token::Word(text) | Token::Punctuation(text) => *text,
        Token::Literal(_) => "constant",
        Token::Dot => ".",
        _ => "}}",
    };
    fail(format!("unexpected {what} in {within}"))
}
