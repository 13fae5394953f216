//! Finds the parameters that a Jinja template names, among its tokens.

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::render::parameter_uses::ParameterUse;

pub fn find(source: &str) -> Vec<ParameterUse> {
    let (tokens, spans): (Vec<_>, Vec<_>) =
        tokenize(source, false, SyntaxConfig::default()).map_while(Result::ok).unzip();
    let mut uses = Vec::new();
    for (position, span) in spans.iter().enumerate() {
        let (before, from_here) = tokens.split_at(position);
        if let [Token::Ident("params"), after @ ..] = from_here
            && let Some((name, is_tested)) = named_parameter(before, after)
        {
            uses.push(ParameterUse { name: name.to_owned(), line: span.start_line.into(), is_tested });
        }
    }
    uses
}

/// The parameter that the tokens around a `params` name, and whether they allow for it to be undefined.
fn named_parameter<'s>(before: &[Token<'s>], after: &[Token<'s>]) -> Option<(&'s str, bool)> {
    use Token::{BracketClose, BracketOpen, Comma, Dot, Ident, ParenClose, ParenOpen, Str};
    match (before, after) {
        ([.., Dot], _) => None,
        (_, [Dot, Ident("get"), ParenOpen, Str(name), Comma | ParenClose, ..]) => Some((name, true)),
        (_, [Dot, Ident(_), ParenOpen, ..]) => None,
        (_, [Dot, Ident(name), rest @ ..] | [BracketOpen, Str(name), BracketClose, rest @ ..]) => {
            Some((name, is_tested(before, rest)))
        }
        ([.., Str(name), Ident("in")] | [.., Str(name), Ident("not"), Ident("in")], _) => Some((name, true)),
        _ => None,
    }
}

fn is_tested(before: &[Token], after: &[Token]) -> bool {
    use Token::{BlockEnd, Eq, Ident, Ne, ParenClose, Pipe, VariableEnd};
    let is_condition = matches!(before, [.., Ident("if" | "elif" | "not" | "and" | "or") | Eq | Ne]);
    match after {
        [Ident("is" | "and" | "or" | "in" | "not") | Eq | Ne, ..] => true,
        [Pipe, Ident("default" | "d" | "bool" | "ternary"), ..] => true,
        [VariableEnd | ParenClose | Ident("else"), ..] => is_condition,
        // After `set x = params.x`, it is `x` that the template would test.
        [BlockEnd, ..] => is_condition || matches!(before, [.., Token::Assign]),
        _ => false,
    }
}
