//! Errors and warnings, and the fixes that come with them.

use std::collections::BTreeMap;

use lsp_types::*;

use super::Answer;
use super::places::{path_of, range};
use super::program::Program;
use super::workspace::Workspace;
use crate::source::{self, Severity, Span};

/// The files that the editor holds diagnostics for, which must be told when they have none.
#[derive(Default)]
pub struct Published(Vec<Uri>);

impl Published {
    /// For the open files, and for any other in which their programs have something to report.
    pub fn renew(&mut self, workspace: &mut Workspace) -> Vec<PublishDiagnosticsParams> {
        let open = workspace.documents.iter().filter(|(path, _)| !workspace.is_in_library(path));
        let open: Vec<Uri> = open.map(|(_, document)| document.uri.clone()).collect();
        let mut all: BTreeMap<String, (Uri, Vec<Diagnostic>)> =
            self.0.iter().chain(&open).map(|uri| (uri.to_string(), (uri.clone(), Vec::new()))).collect();
        for program in open.iter().filter_map(|uri| workspace.program(uri).ok()).collect::<Vec<_>>() {
            for (uri, diagnostic) in
                program.analysis.diagnostics.iter().filter_map(|it| translate(workspace, &program, it))
            {
                all.entry(uri.to_string()).or_insert((uri, Vec::new())).1.push(diagnostic);
            }
        }
        self.0 = all.values().filter(|(_, found)| !found.is_empty()).map(|(uri, _)| uri.clone()).collect();
        let publish = |(uri, mut diagnostics): (Uri, Vec<Diagnostic>)| {
            // Several programs may hold one file.
            diagnostics.sort_by(|a, b| (a.range.start, &a.message).cmp(&(b.range.start, &b.message)));
            diagnostics.dedup();
            let version = workspace.documents.get(&path_of(&uri)).map(|document| document.version);
            PublishDiagnosticsParams { uri, diagnostics, version }
        };
        all.into_values().map(publish).collect()
    }
}

/// An error in a template of the library is shown where the user's code led to it.
fn place(program: &Program, diagnostic: &source::Diagnostic) -> Span {
    let mut places = diagnostic.span.into_iter().chain(diagnostic.related().map(|(span, _)| span));
    places.find(|&span| program.real_path(span).is_some()).unwrap_or(program.root().span(0..0))
}

fn translate(workspace: &Workspace, program: &Program, diagnostic: &source::Diagnostic) -> Option<(Uri, Diagnostic)> {
    let Location { uri, range } = workspace.location(program, place(program, diagnostic))?;
    let related = diagnostic.related().filter_map(|(span, text)| {
        Some(DiagnosticRelatedInformation { location: workspace.location(program, span)?, message: text.into() })
    });
    let severity =
        if diagnostic.severity == Severity::Error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
    let (source, message) = (Some("kelvin".into()), diagnostic.full_message());
    Some((uri, Diagnostic::new(range, Some(severity), None, source, message, Some(related.collect()), None)))
}

pub fn fixes(workspace: &mut Workspace, params: CodeActionParams) -> Answer<Option<CodeActionResponse>> {
    let (program, mut actions) = (workspace.program(&params.text_document.uri)?, Vec::new());
    for diagnostic in
        program.analysis.diagnostics.iter().filter(|it| it.span.is_some_and(|span| program.is_in_root(span)))
    {
        let at = range(program.root(), place(&program, diagnostic));
        if at.end < params.range.start || params.range.end < at.start {
            continue;
        }
        for (advice, edits) in diagnostic.fixes().filter(|(_, edits)| edits.iter().all(|it| program.is_in_root(it.0))) {
            let edits = edits.iter().map(|(span, text)| TextEdit::new(range(program.root(), *span), text.clone()));
            actions.push(CodeActionOrCommand::CodeAction(CodeAction {
                title: advice.into(),
                kind: Some(CodeActionKind::QUICKFIX),
                edit: Some(WorkspaceEdit::new([(params.text_document.uri.clone(), edits.collect())].into())),
                ..Default::default()
            }));
        }
    }
    Ok(Some(actions))
}
