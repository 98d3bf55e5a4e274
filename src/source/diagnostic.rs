//! A message to the user, as a value: what is wrong, where, and how to put it right.

use super::Span;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Severity {
    Error,
    /// It never stops a build.
    Warning,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Where the fault is. `None` when it is in no file, as when the file is missing.
    pub span: Option<Span>,
    /// The words under `span`.
    pub(super) label: String,
    pub(super) other_labels: Vec<(Span, String)>,
    pub(super) footers: Vec<Footer>,
}

#[derive(Clone, Debug)]
pub(super) enum Footer {
    Note(String),
    Help(String),
    /// A note with a source excerpt of its own.
    NoteAt(Span, String),
    /// Advice, with the replacements that carry it out.
    Fix(String, Vec<(Span, String)>),
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(Some(span), message)
    }

    /// An error that may have no place.
    pub fn at(span: Option<Span>, message: impl Into<String>) -> Diagnostic {
        let (severity, message) = (Severity::Error, message.into());
        Diagnostic { severity, message, span, label: String::new(), other_labels: Vec::new(), footers: Vec::new() }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(span, message) }
    }

    /// Sets the words under the error's own span.
    pub fn label(mut self, text: impl Into<String>) -> Diagnostic {
        self.label = text.into();
        self
    }

    /// Marks another place that bears on the error.
    pub fn also(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.other_labels.push((span, text.into()));
        self
    }

    pub fn note(self, text: impl Into<String>) -> Diagnostic {
        self.footer(Footer::Note(text.into()))
    }

    pub fn note_at(self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.footer(Footer::NoteAt(span, text.into()))
    }

    pub fn help(self, text: impl Into<String>) -> Diagnostic {
        self.footer(Footer::Help(text.into()))
    }

    /// Suggests replacing `span`, which is empty for an insertion.
    pub fn fix(self, text: impl Into<String>, span: Span, replacement: impl Into<String>) -> Diagnostic {
        self.footer(Footer::Fix(text.into(), vec![(span, replacement.into())]))
    }

    /// Suggests several replacements, to be made together.
    pub fn fix_all(self, text: impl Into<String>, edits: &[(Span, &str)]) -> Diagnostic {
        self.footer(Footer::Fix(text.into(), edits.iter().map(|&(span, new)| (span, new.to_owned())).collect()))
    }

    /// The other places that bear on it, each with its words.
    pub fn related(&self) -> impl Iterator<Item = (Span, &str)> {
        let notes = self
            .footers
            .iter()
            .filter_map(|it| if let Footer::NoteAt(span, text) = it { Some((span, text)) } else { None });
        self.other_labels
            .iter()
            .map(|(span, text)| (span, text))
            .chain(notes)
            .map(|(&span, text)| (span, text.as_str()))
    }

    /// The message with its notes and advice, for where no source can be quoted.
    pub fn full_message(&self) -> String {
        let footers = self.footers.iter().filter_map(|footer| match footer {
            Footer::Note(text) => Some(format!("\nnote: {text}")),
            Footer::Help(text) | Footer::Fix(text, _) => Some(format!("\nhelp: {text}")),
            Footer::NoteAt(..) => None,
        });
        self.message.clone() + &footers.collect::<String>()
    }

    /// Each piece of advice that comes with its replacements.
    pub fn fixes(&self) -> impl Iterator<Item = (&str, &[(Span, String)])> {
        self.footers
            .iter()
            .filter_map(|it| if let Footer::Fix(text, edits) = it { Some((&**text, &edits[..])) } else { None })
    }

    fn footer(mut self, footer: Footer) -> Diagnostic {
        self.footers.push(footer);
        self
    }
}
