//! Diagnostics as text, in rustc's layout.
//!
//! The renderer is handed an excerpt, never a whole file: only the lines that are marked, and of a long line only the
//! part around the mark.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Patch, Renderer, Snippet};

use super::diagnostic::{Footer, Severity};
use super::file::File;
use super::{Diagnostic, Sources, Span, count, printable};

/// The most errors shown in one run.
pub const MAX_ERRORS: usize = 50;
/// A line of more bytes than this is cut.
const LONGEST_LINE: usize = 200;
/// How many bytes of a cut line are kept on each side of the mark's start.
const CONTEXT: usize = 50;
/// A message of more characters than this loses its middle.
const LONGEST_MESSAGE: usize = 400;
/// Unicode reserves this code point for a program's own use, so text never holds it.
const END_OF_PLACE: char = '\u{fdd0}';

impl Sources {
    /// The text of all the errors of one run, as it goes to standard error.
    pub fn render(&self, diagnostics: &[Diagnostic], color: bool) -> String {
        let mut reports: Vec<_> = diagnostics.iter().take(MAX_ERRORS).map(|it| self.report(it)).collect();
        let summary = match diagnostics.len() {
            0 | 1 => None,
            total @ ..=MAX_ERRORS => Some(format!("found {}", count(total, "error"))),
            _ => Some(format!("stopped after the first {MAX_ERRORS} errors")),
        };
        reports.extend(summary.map(|text| vec![Group::with_title(Level::ERROR.primary_title(text))]));
        reports.iter().map(|report| as_text(report, color)).collect::<Vec<_>>().join("\n")
    }

    /// The text of every warning, with no limit and no summary.
    pub fn render_warnings(&self, warnings: &[Diagnostic], color: bool) -> String {
        warnings.iter().map(|warning| as_text(&self.report(warning), color)).collect::<Vec<_>>().join("\n")
    }

    fn report<'a>(&'a self, diagnostic: &Diagnostic) -> Vec<Group<'a>> {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut main = Group::with_title(level.primary_title(tidy(&diagnostic.message)));
        let mut later = Vec::new();
        let note_at = |span, text: &str| self.quote(titled(Level::NOTE, text), span, "", &[]);
        let mut beside = Vec::new();
        for (span, text) in &diagnostic.other_labels {
            if diagnostic.span.is_some_and(|primary| self.file_of(primary) == self.file_of(*span)) {
                beside.push((*span, text.as_str()));
            } else {
                later.push(note_at(*span, text));
            }
        }
        if let Some(span) = diagnostic.span {
            main = self.quote(main, span, &diagnostic.label, &beside);
        }
        for footer in &diagnostic.footers {
            match footer {
                Footer::Note(text) => main = main.element(Level::NOTE.message(tidy(text))),
                Footer::Help(text) => main = main.element(Level::HELP.message(tidy(text))),
                Footer::NoteAt(span, text) => later.push(note_at(*span, text)),
                Footer::Fix(text, edits) => match self.patched(edits, diagnostic.span) {
                    Some(snippet) => later.push(titled(Level::HELP, text).element(snippet)),
                    None => main = main.element(Level::HELP.message(tidy(text))),
                },
            }
        }
        later.insert(0, main);
        later
    }

    /// Adds `FILE:LINE:COLUMN` and the marked lines to a group.
    fn quote<'a>(&'a self, group: Group<'a>, span: Span, label: &str, others: &[(Span, &str)]) -> Group<'a> {
        let at = self.location(span);
        let file = &self[at.file];
        let spans: Vec<Span> = std::iter::once(span).chain(others.iter().map(|other| other.0)).collect();
        let excerpt = Excerpt::new(file, &spans);
        let kinds = std::iter::once((AnnotationKind::Primary, label));
        let kinds = kinds.chain(others.iter().map(|other| (AnnotationKind::Context, other.1)));
        let marks: Vec<Annotation> = (excerpt.marks.into_iter().zip(kinds))
            .filter_map(|(mark, (kind, text))| Some(kind.span(mark?).label((!text.is_empty()).then(|| tidy(text)))))
            .collect();
        let place = format!("{}:{}:{}{END_OF_PLACE}", tidy(file.display_path()), at.line, at.column);
        group.element(Snippet::source(excerpt.text).path(place).line_start(excerpt.first_line).annotations(marks))
    }

    /// The edited lines, or `None` if they cannot be shown whole.
    fn patched<'a>(&'a self, edits: &[(Span, String)], error: Option<Span>) -> Option<Snippet<'a, Patch<'a>>> {
        let spans: Vec<Span> = edits.iter().map(|edit| edit.0).collect();
        let file = self.file_of(*spans.first()?);
        let excerpt = Excerpt::new(&self[file], &spans);
        if !excerpt.is_whole || excerpt.text.lines().count() > 10 {
            return None;
        }
        let patches = excerpt.marks.into_iter().zip(edits).map(|(mark, edit)| Some(Patch::new(mark?, tidy(&edit.1))));
        let path = (error.map(|span| self.file_of(span)) != Some(file)).then(|| tidy(self[file].display_path()));
        let patches: Vec<Patch> = patches.collect::<Option<_>>()?;
        Some(Snippet::source(excerpt.text).path(path).line_start(excerpt.first_line).patches(patches))
    }
}

fn as_text(report: &[Group], color: bool) -> String {
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    drop_excerpt_columns(&renderer.term_width(2 * LONGEST_LINE).render(report))
}

/// After each path annotate-snippets 0.12 adds a line and a column, which it counts in the excerpt. In a line that was
/// cut the column is wrong, so we put the true place in the path and drop what follows it.
fn drop_excerpt_columns(rendered: &str) -> String {
    rendered.lines().flat_map(|line| [line.split(END_OF_PLACE).next().unwrap_or(line), "\n"]).collect()
}

fn titled<'a>(level: Level<'a>, text: &str) -> Group<'a> {
    Group::with_title(level.secondary_title(tidy(text)))
}

/// The lines of one file from the first span to the last.
struct Excerpt {
    text: String,
    first_line: usize,
    /// Where each span is in `text`: its first line only, and `None` if it was cut away.
    marks: Vec<Option<Range<usize>>>,
    /// Whether no line and no span was shortened.
    is_whole: bool,
}

impl Excerpt {
    fn new(file: &File, spans: &[Span]) -> Excerpt {
        let lines: Vec<u32> = spans.iter().map(|&span| file.line_and_column(span).0).collect();
        let (first, last) = (*lines.iter().min().unwrap_or(&1), *lines.iter().max().unwrap_or(&1));
        let mut excerpt =
            Excerpt { text: String::new(), first_line: first as usize, marks: vec![None; spans.len()], is_whole: true };
        for line in first..=last {
            let here = (0..spans.len()).filter(|&index| lines[index] == line);
            excerpt.add_line(file, line, &here.map(|index| (index, file.range(spans[index]))).collect::<Vec<_>>());
        }
        excerpt
    }

    fn add_line(&mut self, file: &File, line: u32, marks: &[(usize, Range<usize>)]) {
        let whole = file.line_range(line);
        let mut kept = whole.clone();
        if whole.len() > LONGEST_LINE {
            let focus = marks.first().map_or(whole.start, |(_, range)| range.start);
            kept.start = file.text().floor_char_boundary(focus.saturating_sub(CONTEXT)).max(whole.start);
            kept.end = file.text().floor_char_boundary(focus + CONTEXT).min(whole.end);
            self.is_whole = false;
        }
        self.text += if kept.start > whole.start { "..." } else { "" };
        for (index, range) in marks {
            let moved = |offset: usize| offset.min(kept.end) - kept.start + self.text.len();
            if (kept.start..=kept.end).contains(&range.start.min(whole.end)) {
                self.marks[*index] = Some(moved(range.start)..moved(range.end));
            }
            self.is_whole &= range.end <= kept.end;
        }
        self.text += &file.text()[kept.clone()];
        self.text += if kept.end < whole.end { "...\n" } else { "\n" };
    }
}

/// Messages quote the user's text, which may be very long or hold terminal controls.
fn tidy(text: &str) -> String {
    let mut letters: Vec<char> = printable(text).chars().collect();
    if letters.len() > LONGEST_MESSAGE {
        letters.splice(LONGEST_MESSAGE / 2..letters.len() - LONGEST_MESSAGE / 2, "...".chars());
    }
    letters.into_iter().collect()
}
