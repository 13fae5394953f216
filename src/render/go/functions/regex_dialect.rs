//! Translates a regular expression from Go's syntax to the syntax of Rust's regex crate.
//!
//! The two differ in these ways. In Go, `\d`, `\s`, `\w` and `\b` cover only ASCII. A brace that starts no
//! repetition is a literal. Classes have no nesting and no set operators. `\Q…\E` quotes the text within.

use std::str::Chars;

use crate::render::go::escape;

/// The largest count that Go allows in a repetition such as `a{2,5}`.
const MAX_REPETITIONS: f64 = 1000.0;

/// Returns `None` for a pattern that Go refuses but Rust might accept. Rust's parser finds the other
/// mistakes.
pub fn translate(pattern: &str) -> Option<String> {
    let mut chars = pattern.chars();
    let mut out = String::new();
    let mut follows_repetition = false;
    while let Some(c) = chars.next() {
        let counts = if c == '{' { read_counts(&mut chars) } else { None };
        let is_repetition = matches!(c, '*' | '+' | '?') || counts.is_some();
        if !is_repetition {
            translate_element(c, &mut chars, &mut out)?;
            follows_repetition = false;
            continue;
        }
        // Go refuses a repetition of a repetition, such as `a**`.
        if follows_repetition {
            return None;
        }
        match counts {
            Some(counts) if has_excessive_count(counts) => return None,
            Some(counts) => out.extend(["{", counts, "}"]),
            None => out.push(c),
        }
        let is_lazy = consume_if(&mut chars, "?");
        if is_lazy {
            out.push('?');
        }
        follows_repetition = true;
    }
    Some(out)
}

fn has_excessive_count(counts: &str) -> bool {
    // A count is parsed as a float so that no number of digits can overflow.
    counts.split(',').any(|count| count.parse::<f64>().is_ok_and(|count| count > MAX_REPETITIONS))
}

/// Translates the element that starts with `first`, which is anything but a repetition.
fn translate_element(first: char, chars: &mut Chars, out: &mut String) -> Option<()> {
    match first {
        '\\' if chars.as_str().starts_with('Q') => {
            let after_q = &chars.as_str()[1..];
            let (quoted, rest) = after_q.split_once(r"\E").unwrap_or((after_q, ""));
            out.push_str(&regex_syntax::escape(quoted));
            *chars = rest.chars();
        }
        '\\' => out.push_str(&read_escape(chars)?.rust_syntax()),
        '[' => out.push_str(&read_class(chars)?),
        '(' if chars.as_str().starts_with('?') => {
            chars.next();
            // Rust has flags that Go lacks, such as `x` and `u`.
            let after_flags = chars.as_str().trim_start_matches(['i', 'm', 's', 'U', '-']);
            if !after_flags.starts_with([':', ')', 'P', '<']) {
                return None;
            }
            out.push_str("(?");
        }
        '{' | '}' | ']' => out.push_str(&Atom::Char(first).rust_syntax()),
        _ => out.push(first),
    }
    Some(())
}

/// Consumes `prefix` if it comes next, and returns whether it did.
fn consume_if(chars: &mut Chars, prefix: &str) -> bool {
    let Some(rest) = chars.as_str().strip_prefix(prefix) else { return false };
    *chars = rest.chars();
    true
}

/// Consumes the text up to and including `end`, and returns the text before `end`.
fn read_until<'a>(chars: &mut Chars<'a>, end: &str) -> Option<&'a str> {
    let (inside, rest) = chars.as_str().split_once(end)?;
    *chars = rest.chars();
    Some(inside)
}

/// After an opening brace, consumes `2}`, `2,}` or `2,5}`, and returns it without the closing brace.
fn read_counts<'a>(chars: &mut Chars<'a>) -> Option<&'a str> {
    let rest = chars.as_str().trim_start_matches(|c: char| c.is_ascii_digit());
    let has_minimum = rest.len() < chars.as_str().len();
    let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches(|c: char| c.is_ascii_digit());
    if has_minimum && rest.starts_with('}') { read_until(chars, "}") } else { None }
}

enum Atom {
    Char(char),
    /// A class or an assertion, in Rust's spelling.
    Other(String),
}

impl Atom {
    fn rust_syntax(self) -> String {
        match self {
            Self::Char(c) => format!("\\x{{{:x}}}", u32::from(c)),
            Self::Other(rust_syntax) => rust_syntax,
        }
    }
}

/// Reads what follows a backslash.
fn read_escape(chars: &mut Chars) -> Option<Atom> {
    let letter = chars.next()?;
    let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
    let rust_syntax = match letter {
        'd' | 'D' => format!("[{negation}0-9]"),
        's' | 'S' => format!(r"[{negation}\t\n\f\r ]"),
        'w' | 'W' => format!("[{negation}0-9A-Za-z_]"),
        'b' | 'B' => format!(r"(?-u:\{letter})"),
        'A' | 'z' => format!(r"\{letter}"),
        'p' | 'P' => read_unicode_class(letter, chars)?,
        _ => return read_escaped_character(letter, chars).map(Atom::Char),
    };
    Some(Atom::Other(rust_syntax))
}

/// Reads the `L`, `{Greek}` or `{^Greek}` that follows `\p` or `\P`.
fn read_unicode_class(letter: char, chars: &mut Chars) -> Option<String> {
    let first = chars.next()?;
    if first != '{' {
        return Some(format!(r"\{letter}{first}"));
    }
    let name = read_until(chars, "}")?;
    match name.strip_prefix('^') {
        Some(negated) => Some(format!(r"[^\{letter}{{{negated}}}]")),
        None => Some(format!(r"\{letter}{{{name}}}")),
    }
}

/// Reads an escape that stands for one character. `letter` is what came directly after the backslash.
fn read_escaped_character(letter: char, chars: &mut Chars) -> Option<char> {
    match letter {
        'x' => match chars.next()? {
            '{' => character_from_code(read_until(chars, "}")?, 16),
            first => character_from_code(&String::from_iter([first, chars.next()?]), 16),
        },
        '0'..='7' => {
            let further_digits = chars.clone().take(2).take_while(|c| c.is_digit(8)).count();
            // A single digit other than 0 would be a back reference, which Go does not support.
            if letter != '0' && further_digits == 0 {
                return None;
            }
            let mut digits = String::from(letter);
            digits.extend(chars.take(further_digits));
            character_from_code(&digits, 8)
        }
        _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Some(letter),
        _ => escape::control_character(letter),
    }
}

fn character_from_code(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

/// Reads a character class, after its opening bracket.
fn read_class(chars: &mut Chars) -> Option<String> {
    let is_negated = consume_if(chars, "^");
    let mut class = String::from(if is_negated { "[^" } else { "[" });
    // The first item is read before looking for the end, because a `]` in first place is a literal.
    loop {
        read_class_item(chars, &mut class)?;
        let is_closed = consume_if(chars, "]");
        if is_closed {
            class.push(']');
            return Some(class);
        }
    }
}

/// Reads a character, a range, an escape such as `\d`, or a named class such as `[:alpha:]`.
fn read_class_item(chars: &mut Chars, class: &mut String) -> Option<()> {
    if chars.as_str().starts_with("[:")
        && let Some(name) = read_until(chars, ":]")
    {
        class.extend([name, ":]"]);
        return Some(());
    }
    let low = read_class_atom(chars)?;
    let rest = chars.as_str();
    let is_range = matches!(low, Atom::Char(_)) && rest.starts_with('-') && !rest.starts_with("-]");
    class.push_str(&low.rust_syntax());
    if is_range {
        chars.next();
        let high @ Atom::Char(_) = read_class_atom(chars)? else { return None };
        class.extend(["-", &high.rust_syntax()]);
    }
    Some(())
}

fn read_class_atom(chars: &mut Chars) -> Option<Atom> {
    match chars.next()? {
        // Assertions are not allowed in a class.
        '\\' if chars.as_str().starts_with(['b', 'B', 'A', 'z']) => None,
        '\\' => read_escape(chars),
        c => Some(Atom::Char(c)),
    }
}
