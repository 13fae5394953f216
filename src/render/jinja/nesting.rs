//! Refuses a template that nests so deeply that it would overflow the stack in minijinja.
//!
//! minijinja's parser and compiler recurse once for each `elif`, and once for each link of a chain such as
//! `a | b | c`, and they limit neither. So the depth is estimated from the tokens, before parsing.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::render::Error;

const MAX_CHAIN: usize = 100;
const MAX_BRACKETS: usize = 24;
const MAX_BLOCKS: usize = 40;
const MAX_ELIFS: usize = 200;

/// The depth of the comma-separated items within one pair of brackets, or directly within a tag.
#[derive(Default)]
struct Level {
    /// The depth of the deepest item before the last comma.
    deepest_earlier_item: usize,
    /// The depth of the deepest brackets in the current item.
    deepest_brackets: usize,
    /// The number of operators in the current item.
    operators: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.deepest_earlier_item.max(self.deepest_brackets + self.operators)
    }
}

/// How deeply the template nests at the current token.
#[derive(Default)]
struct Nesting {
    current: Level,
    /// The levels around `current`, outermost first.
    enclosing: Vec<Level>,
    /// For each open `if` or `for` block, the number of its `elif`s so far.
    elifs_by_block: Vec<usize>,
    /// Whether the previous token was `{%`, so that a word is the name of a tag.
    at_tag_name: bool,
}

pub fn check(source: &str, syntax: &SyntaxConfig) -> Result<(), Error> {
    let mut nesting = Nesting::default();
    // An invalid token ends the check without an error, because the parser will report that token.
    for (token, span) in tokenize(source, false, syntax.clone()).map_while(Result::ok) {
        nesting.advance(&token);
        nesting.check_limits().map_err(|cause| Error::new(Some(span.start_line.into()), cause))?;
    }
    Ok(())
}

impl Nesting {
    fn advance(&mut self, token: &Token) {
        match token {
            Token::BlockStart | Token::VariableStart => {
                self.current = Level::default();
                self.enclosing.clear();
            }
            Token::Ident("if" | "for") if self.at_tag_name => self.elifs_by_block.push(0),
            Token::Ident("endif" | "endfor") if self.at_tag_name => {
                self.elifs_by_block.pop();
            }
            Token::Ident("elif") if self.at_tag_name => {
                if let Some(elifs) = self.elifs_by_block.last_mut() {
                    *elifs += 1;
                }
            }
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => self.open_bracket(),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => self.close_bracket(),
            Token::Comma => {
                self.current = Level { deepest_earlier_item: self.current.depth(), ..Level::default() }
            }
            Token::Ident("not" | "and" | "or" | "if" | "in" | "is") => self.current.operators += 1,
            Token::Ident(_) | Token::Str(_) | Token::String(_) | Token::Int(_) | Token::TemplateData(_) => {}
            _ => self.current.operators += 1,
        }
        self.at_tag_name = matches!(token, Token::BlockStart);
    }

    fn open_bracket(&mut self) {
        // A call or a subscript is a link of a chain too, as in `a[0][0]`.
        self.current.operators += 1;
        let outer = std::mem::take(&mut self.current);
        self.enclosing.push(outer);
    }

    fn close_bracket(&mut self) {
        let inner_depth = self.current.depth();
        self.current = self.enclosing.pop().unwrap_or_default();
        self.current.deepest_brackets = self.current.deepest_brackets.max(inner_depth);
    }

    fn check_limits(&self) -> Result<(), String> {
        let enclosing_operators: usize = self.enclosing.iter().map(|level| level.operators).sum();
        check_limit(self.current.depth() + enclosing_operators, MAX_CHAIN, "operators and filters in a row")?;
        check_limit(self.enclosing.len(), MAX_BRACKETS, "nested brackets")?;
        check_limit(self.elifs_by_block.len(), MAX_BLOCKS, "nested blocks")?;
        check_limit(self.elifs_by_block.iter().sum(), MAX_ELIFS, "`elif` branches")
    }
}

fn check_limit(count: usize, limit: usize, what: &str) -> Result<(), String> {
    if count > limit {
        return Err(format!("more than the limit of {limit} {what}"));
    }
    Ok(())
}
