//! Finding every mention of a name, and renaming it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use lsp_types::{
    Location, PrepareRenameResponse, ReferenceParams, RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit,
};

use super::program::Program;
use super::workspace::Workspace;
use super::{Answer, places};
use crate::check::editor::Symbol;
use crate::source::{Severity, Span};
use crate::syntax::is_name;

/// One of the programs that hold a declaration, with the declaration and its mentions there.
struct Use {
    program: Program,
    declared: Vec<Span>,
    mentions: Vec<Span>,
}

/// A file does not know who imports it, so every file of the workspace is tried as a root.
fn uses(workspace: &Workspace, own: &Program, declared: &[Span]) -> Vec<Use> {
    let is_local = |name| own.analysis.symbols.get(name).is_some_and(Symbol::is_local);
    let mut roots = if declared.iter().all(is_local) { Vec::new() } else { workspace.source_files() };
    roots.extend(own.root().real_path().map(PathBuf::from).filter(|root| !roots.contains(root)));
    let programs = roots.iter().filter_map(|root| workspace.check(root, &BTreeMap::new()).ok());
    let uses = programs.map(|program| {
        let same = |&span: &Span| {
            let file = &own.sources[own.sources.file_of(span)];
            let there = file
                .real_path()
                .map_or(program.sources.library_file(file.stable_name()), |it| program.sources.file_at(it))?;
            Some(program.sources[there].span(file.range(span)))
        };
        let declared: Vec<Span> = declared.iter().filter_map(same).collect();
        let mentions =
            program.analysis.mentions.iter().filter(|it| declared.contains(&it.declared)).map(|it| it.span).collect();
        Use { program, declared, mentions }
    });
    uses.filter(|it| !it.declared.is_empty()).collect()
}

/// In order, and each once.
fn locations(workspace: &Workspace, uses: &[Use], with_declarations: bool) -> Vec<Location> {
    let of_use = |Use { program, declared, mentions }: &Use| {
        let spans = mentions.iter().chain(declared.iter().filter(|_| with_declarations));
        spans.filter_map(|&span| workspace.location(program, span)).collect::<Vec<_>>()
    };
    let mut all: Vec<Location> = uses.iter().flat_map(of_use).collect();
    all.sort_by(|a, b| (a.uri.as_str(), a.range.start).cmp(&(b.uri.as_str(), b.range.start)));
    all.dedup();
    all
}

pub fn find(workspace: &mut Workspace, params: ReferenceParams) -> Answer<Option<Vec<Location>>> {
    let TextDocumentPositionParams { text_document, position } = params.text_document_position;
    let program = workspace.program(&text_document.uri)?;
    let Some((_, declared)) = program.name_at(position) else { return Ok(None) };
    Ok(Some(locations(workspace, &uses(workspace, &program, &declared), params.context.include_declaration)))
}

fn renamable(workspace: &Workspace, program: &Program, at: &TextDocumentPositionParams) -> Answer<(Span, Vec<Span>)> {
    let (span, declared) = program.name_at(at.position).ok_or("there is no name here that the program declares")?;
    let name = program.sources.text(span);
    let is_own = |&span: &Span| program.real_path(span).is_some_and(|path| !workspace.is_in_library(path));
    let is_linked = |span: &Span| {
        let head =
            program.analysis.symbols.get(span).map_or("", |symbol| program.sources.text(symbol.extent.to(*span)));
        head.split_whitespace().any(|word| matches!(word, "extern" | "export"))
            || (name == "main" && head.starts_with("fn"))
    };
    let obstacles = [
        (!is_name(name), "is not a name"),
        (!declared.iter().all(is_own), "belongs to the standard library"),
        (declared.iter().any(is_linked), "is known by that name outside the program"),
    ];
    obstacles.iter().find(|(holds, _)| *holds).map_or(Ok((span, declared)), |(_, why)| Err(format!("`{name}` {why}")))
}

pub fn prepare_rename(
    workspace: &mut Workspace,
    at: TextDocumentPositionParams,
) -> Answer<Option<PrepareRenameResponse>> {
    let program = workspace.program(&at.text_document.uri)?;
    Ok(Some(PrepareRenameResponse::Range(places::range(program.root(), renamable(workspace, &program, &at)?.0))))
}

/// It is refused unless every program would still mean the same.
pub fn rename(workspace: &mut Workspace, params: RenameParams) -> Answer<Option<WorkspaceEdit>> {
    let (program, new) = (workspace.program(&params.text_document_position.text_document.uri)?, params.new_name);
    let (_, declared) = renamable(workspace, &program, &params.text_document_position)?;
    if !is_name(&new) {
        return Err(format!("`{new}` is not a name"));
    }
    let uses = uses(workspace, &program, &declared);
    let texts = renamed_texts(&uses, &new)?;
    for Use { program: before, .. } in &uses {
        let after = workspace.check(before.root().real_path().expect("a root is a file"), &texts)?;
        if let Some(error) = errors(&after).nth(errors(before).count()) {
            return Err(format!("with that name, the program would have an error: {error}"));
        } else if meanings(&after) != meanings(before) {
            return Err(format!("`{new}` would hide another name, or be hidden by one"));
        }
    }
    #[expect(clippy::mutable_key_type, reason = "the protocol's type; its hash does not change")]
    let mut changes: HashMap<_, Vec<TextEdit>> = HashMap::new();
    for Location { uri, range } in locations(workspace, &uses, true) {
        changes.entry(uri).or_default().push(TextEdit::new(range, new.clone()));
    }
    Ok(Some(WorkspaceEdit::new(changes)))
}

fn renamed_texts(uses: &[Use], new: &str) -> Answer<BTreeMap<PathBuf, Arc<str>>> {
    let mut edits = BTreeMap::<PathBuf, _>::new();
    for Use { program, declared, mentions } in uses {
        for &span in declared.iter().chain(mentions) {
            let file = &program.sources[program.sources.file_of(span)];
            let (path, Range { start, end }) =
                (file.real_path().ok_or("a template of the standard library uses this name")?, file.range(span));
            edits.entry(path.into()).or_insert((file.text(), BTreeSet::new())).1.insert((start, end));
        }
    }
    let renamed = |text: &str, places: BTreeSet<(usize, usize)>| {
        let (mut kept, mut done) = (Vec::new(), 0);
        for (start, end) in places {
            kept.push(&text[std::mem::replace(&mut done, end)..start]);
        }
        kept.push(&text[done..]);
        kept.join(new).into()
    };
    Ok(edits.into_iter().map(|(path, (text, places))| (path, renamed(text, places))).collect())
}

fn errors(program: &Program) -> impl Iterator<Item = &str> {
    program.analysis.diagnostics.iter().filter(|it| it.severity == Severity::Error).map(|it| it.message.as_str())
}

/// For each mention, the number of its declaration. A rename moves them all, but keeps their order.
fn meanings(program: &Program) -> Vec<Option<usize>> {
    let declarations: Vec<&Span> = program.analysis.symbols.keys().collect();
    program.analysis.mentions.iter().map(|mention| declarations.binary_search(&&mention.declared).ok()).collect()
}
