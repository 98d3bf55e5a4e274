//! What lies between two tokens: comments and blank lines.

/// The text between two tokens, read.
#[derive(Default)]
pub struct Gap<'a> {
    /// Those that a line end follows.
    pub comments: Vec<Comment<'a>>,
    /// Those on the line of the next token, which stay beside it.
    pub attached: Vec<&'a str>,
    /// Whether a blank line comes before those, or before the token.
    pub has_blank_line: bool,
}

pub struct Comment<'a> {
    pub text: &'a str,
    /// How many line ends come before it. With none it stays on the line of what it follows.
    pub line_ends: usize,
}

impl<'a> Gap<'a> {
    /// The text holds only white space, comments and perhaps a comma.
    pub fn read(mut text: &'a str) -> Gap<'a> {
        let mut gap = Gap::default();
        loop {
            let (space, rest) = text.split_at(text.find(['/', '#']).unwrap_or(text.len()));
            // The line of a comma that is dropped is not a blank one.
            let line_ends = space.split(',').map(|part| part.matches('\n').count()).max().unwrap_or(0);
            if rest.is_empty() {
                gap.has_blank_line = line_ends > 1;
                if line_ends == 0 {
                    gap.attach_last_line();
                }
                return gap;
            }
            let length = match rest.strip_prefix("/*") {
                Some(inside) => inside.find("*/").map(|at| at + 4),
                None => rest.find('\n'),
            };
            let comment;
            (comment, text) = rest.split_at(length.unwrap_or(rest.len()));
            gap.comments.push(Comment { text: comment.trim_end(), line_ends });
        }
    }

    fn attach_last_line(&mut self) {
        while let Some(comment) = self.comments.pop_if(|it| it.text.starts_with("/*")) {
            self.attached.push(comment.text);
            self.has_blank_line = comment.line_ends > 1;
            if comment.line_ends > 0 {
                break;
            }
        }
        self.attached.reverse();
    }

    pub fn is_empty(&self) -> bool {
        self.comments.is_empty() && self.attached.is_empty()
    }
}
