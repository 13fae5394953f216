//! Follows how the current line begins, in text that arrives piece by piece.

/// What has been seen of the current line.
#[derive(Clone, Copy, Default)]
pub struct LinePosition {
    /// The number of spaces that the line starts with.
    pub indentation: usize,
    /// Whether anything has followed those spaces.
    pub has_content: bool,
}

impl LinePosition {
    pub fn advance(&mut self, mut text: &str) {
        if let Some((_, last_line)) = text.rsplit_once('\n') {
            *self = Self::default();
            text = last_line;
        }
        if !self.has_content {
            let content = text.trim_start_matches(' ');
            self.indentation += text.len() - content.len();
            self.has_content = !content.is_empty();
        }
    }
}
