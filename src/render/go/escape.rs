//! The one-letter backslash escapes for control characters, which Go's strings and regexes share.

/// The control character that a backslash and `letter` stand for.
pub fn control_character(letter: char) -> Option<char> {
    match letter {
        'a' => Some('\x07'),
        'b' => Some('\x08'),
        't' => Some('\t'),
        'n' => Some('\n'),
        'v' => Some('\x0b'),
        'f' => Some('\x0c'),
        'r' => Some('\r'),
        _ => None,
    }
}
