//! Splits a Go template into tokens. Comments, and the whitespace that `{{-` and `-}}` trim, are dropped.

use super::syntax_tree::Literal;
use super::{Result, error, fail, literal, with_line};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Text(&'a str),
    /// `{{`
    Open,
    /// `}}`
    Close,
    Space,
    Dot,
    /// A field's name, without the dot.
    Field(&'a str),
    /// A variable's name, with the `$`.
    Variable(&'a str),
    /// A keyword or a function.
    Word(&'a str),
    Literal(Literal),
    /// One of `|`, `,`, `(`, `)`, `=` and `:=`.
    Punctuation(&'a str),
    /// The end of the template.
    End,
}

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// Returns each token with its line.
pub fn tokenize(source: &str) -> Result<Vec<(Token<'_>, u32)>> {
    let mut lexer = Lexer { rest: source, line: 1, tokens: Vec::new() };
    while !lexer.rest.is_empty() {
        lexer.read_text();
        let line = lexer.line;
        lexer.read_action().map_err(|error| with_line(line, error))?;
    }
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    rest: &'a str,
    line: u32,
    tokens: Vec<(Token<'a>, u32)>,
}

impl<'a> Lexer<'a> {
    /// Advances to `rest`, which must be a suffix of the unread source, and counts the lines on the way.
    fn skip_to(&mut self, rest: &'a str) {
        let skipped = self.rest.bytes().take(self.rest.len() - rest.len());
        self.line += skipped.filter(|&byte| byte == b'\n').count() as u32;
        self.rest = rest;
    }

    fn emit(&mut self, token: Token<'a>, rest: &'a str) {
        self.tokens.push((token, self.line));
        self.skip_to(rest);
    }

    /// Reads the text up to the next action.
    fn read_text(&mut self) {
        let end = self.rest.find("{{").unwrap_or(self.rest.len());
        let (mut text, rest) = self.rest.split_at(end);
        if strip_trimming_open(rest).is_some() {
            text = text.trim_end_matches(SPACE);
        }
        if text.is_empty() {
            self.skip_to(rest);
        } else {
            self.emit(Token::Text(text), rest);
        }
    }

    fn read_action(&mut self) -> Result<()> {
        let Some(inside) = strip_trimming_open(self.rest).or(self.rest.strip_prefix("{{")) else {
            return Ok(());
        };
        if let Some(comment) = inside.strip_prefix("/*") {
            let (_, rest) = comment.split_once("*/").ok_or_else(|| error("unclosed comment"))?;
            let rest = strip_close(rest).ok_or_else(|| error("a comment must end with */}}"))?;
            self.skip_to(rest);
            return Ok(());
        }
        self.emit(Token::Open, inside);
        loop {
            if let Some(rest) = strip_close(self.rest) {
                self.emit(Token::Close, rest);
                return Ok(());
            }
            if self.rest.is_empty() {
                return fail("unclosed action: }} is missing");
            }
            let (token, rest) = split_token(self.rest).map_err(|error| with_line(self.line, error))?;
            if token == Token::Space && matches!(self.tokens.last(), Some((Token::Space, _))) {
                self.skip_to(rest);
            } else {
                self.emit(token, rest);
            }
        }
    }
}

fn strip_trimming_open(text: &str) -> Option<&str> {
    text.strip_prefix("{{-")?.strip_prefix(SPACE)
}

/// If `text` starts with `}}` or ` -}}`, returns what follows. The second form also trims whitespace.
fn strip_close(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix("}}") {
        return Some(rest);
    }
    let rest = text.strip_prefix(SPACE)?.strip_prefix("-}}")?;
    Some(rest.trim_start_matches(SPACE))
}

/// Returns the token that `text` starts with, and the text after it.
fn split_token(text: &str) -> Result<(Token<'_>, &str)> {
    let mut chars = text.chars();
    let first = chars.next().unwrap_or_default();
    let after_first = chars.as_str();
    match first {
        _ if SPACE.contains(&first) => Ok((Token::Space, after_first)),
        '|' | ',' | '(' | ')' | '=' => Ok(split_punctuation(text, 1)),
        ':' if after_first.starts_with('=') => Ok(split_punctuation(text, 2)),
        '"' | '\'' | '`' => {
            let (value, rest) = literal::split_quoted(first, after_first)?;
            Ok((Token::Literal(value), rest))
        }
        '.' if !after_first.starts_with(|c: char| c.is_ascii_digit()) => {
            let (name, rest) = split_name(after_first, 0)?;
            let token = if name.is_empty() { Token::Dot } else { Token::Field(name) };
            Ok((token, rest))
        }
        '.' | '+' | '-' | '0'..='9' => {
            let (value, rest) = literal::split_number(text)?;
            Ok((Token::Literal(value), rest))
        }
        '$' => {
            let (name, rest) = split_name(text, 1)?;
            Ok((Token::Variable(name), rest))
        }
        _ if is_name_character(first) => {
            let (name, rest) = split_name(text, 0)?;
            Ok((word_token(name), rest))
        }
        _ => fail(format!("unexpected {first:?} in an action")),
    }
}

fn split_punctuation(text: &str, length: usize) -> (Token<'_>, &str) {
    let (punctuation, rest) = text.split_at(length);
    (Token::Punctuation(punctuation), rest)
}

fn word_token(name: &str) -> Token<'_> {
    match name {
        "nil" => Token::Literal(Literal::Nil),
        "true" | "false" => Token::Literal(Literal::Bool(name == "true")),
        _ => Token::Word(name),
    }
}

fn is_name_character(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

/// Splits `text` after the name that it starts with. The first `prefix_length` characters, such as a
/// variable's `$`, belong to the name whatever they are.
fn split_name(text: &str, prefix_length: usize) -> Result<(&str, &str)> {
    let Some((end, next)) = text.char_indices().skip(prefix_length).find(|&(_, c)| !is_name_character(c))
    else {
        return Ok((text, ""));
    };
    let (name, rest) = text.split_at(end);
    if next == '-' || next == '/' {
        return fail(format!(
            "bad character after {name:?}: for such a key write (index .Labels \"my-key\")"
        ));
    }
    let ends_properly = " \t\r\n.,|:()".contains(next) || rest.starts_with("}}");
    if !ends_properly {
        return fail(format!("bad character {next:?} after {name:?}"));
    }
    Ok((name, rest))
}
