//! Hover, go to definition, and lists of symbols.

use std::collections::BTreeMap;

use lsp_types::*;

use super::Answer;
use super::places::{offset, range};
use super::program::Program;
use super::workspace::Workspace;
use crate::check::editor::{self, Symbol};
use crate::source::Span;
use crate::syntax::tokens;

/// What is under the pointer. The verdicts on it are added later.
pub struct Hovered {
    pub range: Range,
    /// Its line, and its columns in code points, all from 1.
    pub place: (u32, std::ops::Range<u32>),
    /// Source text, each with the comment above it.
    pub declarations: Vec<String>,
}

pub fn hover(workspace: &mut Workspace, at: &TextDocumentPositionParams) -> Answer<Option<Hovered>> {
    let program = workspace.program(&at.text_document.uri)?;
    let (file, offset) = (program.root(), offset(program.root(), at.position));
    let token =
        || tokens(file).into_iter().find(|it| file.range(it.span).contains(&offset)).map(|it| (it.span, Vec::new()));
    Ok(program.name_at(at.position).or_else(token).map(|(span, declared)| {
        let described =
            declared.iter().filter_map(|&name| Some(described(&program, name, program.analysis.symbols.get(&name)?)));
        let (line, column) = file.line_and_column(span);
        let columns = column..column + program.sources.text(span).chars().count() as u32;
        Hovered { range: range(file, span), place: (line, columns), declarations: described.collect() }
    }))
}

fn described(program: &Program, name: Span, symbol: &Symbol) -> String {
    let file = &program.sources[program.sources.file_of(name)];
    let line = file.line_and_column(symbol.extent).0;
    // The comment above a line is about the first thing on it.
    let shares_line = symbol.owner.is_some_and(|owner| file.line_and_column(owner).0 == line);
    let above =
        (1..line).rev().map(|line| file.text()[file.line_range(line)].trim()).skip_while(|it| it.starts_with('@'));
    let mut lines: Vec<&str> =
        above.take_while(|it| it.starts_with("//") && !shares_line && !symbol.is_local()).collect();
    lines.reverse();
    lines.push(&symbol.signature);
    lines.join("\n")
}

pub fn definition(workspace: &mut Workspace, params: GotoDefinitionParams) -> Answer<Option<GotoDefinitionResponse>> {
    let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
    let program = workspace.program(&text_document.uri)?;
    let is_here = |&&(span, _): &&(Span, Span)| {
        program.is_in_root(span) && program.root().range(span).contains(&offset(program.root(), position))
    };
    let import = || program.analysis.imports.iter().find(is_here).map(|&(path, start)| (path, vec![start]));
    let Some((_, declared)) = program.name_at(position).or_else(import) else { return Ok(None) };
    Ok(Some(GotoDefinitionResponse::Array(
        declared.into_iter().filter_map(|it| workspace.location(&program, it)).collect(),
    )))
}

/// The items of a file, with the members of each type inside it.
pub fn outline(workspace: &mut Workspace, params: DocumentSymbolParams) -> Answer<Option<DocumentSymbolResponse>> {
    let program = workspace.program(&params.text_document.uri)?;
    let mut outline: Vec<(Span, DocumentSymbol)> = Vec::new();
    for (name, symbol, kind) in items_of_root(&program) {
        #[expect(deprecated, reason = "the field must be given")]
        let entry = DocumentSymbol {
            name: program.sources.text(name).into(),
            detail: symbol.signature.lines().next().map(String::from),
            kind,
            range: range(program.root(), symbol.extent),
            selection_range: range(program.root(), name),
            tags: None,
            deprecated: None,
            children: None,
        };
        // A method lies outside its type, so it cannot be inside it here.
        match outline.last_mut().filter(|(last, _)| symbol.owner == Some(*last) && kind != SymbolKind::METHOD) {
            Some((_, owner)) => owner.children.get_or_insert_default().push(entry),
            None => outline.push((name, entry)),
        }
    }
    Ok(Some(DocumentSymbolResponse::Nested(outline.into_iter().map(|(_, entry)| entry).collect())))
}

pub fn search(workspace: &mut Workspace, params: WorkspaceSymbolParams) -> Answer<Option<WorkspaceSymbolResponse>> {
    let (query, mut found) = (params.query.to_lowercase(), Vec::new());
    for program in workspace.source_files().iter().filter_map(|path| workspace.check(path, &BTreeMap::new()).ok()) {
        let text = |span| program.sources.text(span).to_owned();
        for (name, symbol, kind) in items_of_root(&program).filter(|it| text(it.0).to_lowercase().contains(&query)) {
            let Some(location) = workspace.location(&program, name) else { continue };
            let (name, container_name) = (text(name), symbol.owner.map(text));
            #[expect(deprecated, reason = "the field must be given")]
            found.push(SymbolInformation { name, kind, tags: None, deprecated: None, location, container_name });
        }
    }
    Ok(Some(WorkspaceSymbolResponse::Flat(found)))
}

fn items_of_root(program: &Program) -> impl Iterator<Item = (Span, &Symbol, SymbolKind)> {
    use editor::SymbolKind::*;
    program.analysis.symbols.iter().filter(|(name, _)| program.is_in_root(**name)).filter_map(|(&name, symbol)| {
        let kind = match symbol.kind {
            Local | TypeParameter => return None,
            Function | Test => SymbolKind::FUNCTION,
            Method => SymbolKind::METHOD,
            Struct => SymbolKind::STRUCT,
            Enum => SymbolKind::ENUM,
            Alias => SymbolKind::CLASS,
            Field => SymbolKind::FIELD,
            Variant => SymbolKind::ENUM_MEMBER,
            Constant => SymbolKind::CONSTANT,
            Global => SymbolKind::VARIABLE,
        };
        Some((name, symbol, kind))
    })
}
