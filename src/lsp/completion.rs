//! What could be written at the cursor.
//!
//! A marker takes the place of the word there, and the checker lists what it could have meant when it meets that. The
//! line is seldom whole yet, so it is also tried with a few endings.

use std::collections::BTreeMap;

use lsp_types::{CompletionItem, CompletionItemKind, CompletionParams, CompletionResponse};
use rustc_hash::FxHashSet;

use super::Answer;
use super::places::{offset, path_of};
use super::program::Program;
use super::workspace::Workspace;
use crate::check::editor::{CURSOR, Offer, SymbolKind};
use crate::syntax::{Kind, tokens};

const KEYWORDS: &str = "await become break const continue coro else enum export extern false fn for if impl import in let \
    match nil pub return struct test true type value var while yield yields";
/// Of a statement, of a condition, and of a pattern.
const ENDINGS: [&str; 3] = [";", " {}", " => {}"];

pub fn complete(workspace: &mut Workspace, params: CompletionParams) -> Answer<Option<CompletionResponse>> {
    let (uri, position) = (&params.text_document_position.text_document.uri, params.text_document_position.position);
    let (program, path) = (workspace.program(uri)?, path_of(uri));
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (before, after) = program.root().text().split_at(offset(program.root(), position));
    let (before, after) = (before.trim_end_matches(is_in_word), after.trim_start_matches(is_in_word));
    let check = |rest: &str| {
        workspace.check(&path, &BTreeMap::from([(path.clone(), format!("{before}{CURSOR}{rest}").into())]))
    };
    let mut marked = check(after)?;
    let Some((closers, follows_dot)) = context(&marked, before) else { return Ok(None) };
    let later_lines = after.find('\n').map_or("", |at| &after[at..]);
    for ending in ENDINGS {
        if marked.analysis.offers.is_none() {
            marked = check(&format!("{closers}{ending}{later_lines}"))?;
        }
    }
    let offers = marked.analysis.offers.iter().flatten().filter_map(|offer| item(&marked, offer));
    let keywords =
        KEYWORDS.split_whitespace().filter(|_| !follows_dot).map(|word| labelled(word, CompletionItemKind::KEYWORD));
    // The innermost of two namesakes comes first.
    let mut seen = FxHashSet::from_iter([CURSOR.to_owned(), "_".to_owned()]);
    Ok(Some(CompletionResponse::Array(offers.chain(keywords).filter(|item| seen.insert(item.label.clone())).collect())))
}

/// What would close the brackets that the marker's line has opened, and whether a dot is before the marker. `None` in a
/// string or a comment.
fn context(marked: &Program, before: &str) -> Option<(String, bool)> {
    let (file, line_start) = (marked.root(), before.rfind('\n').unwrap_or(0));
    let (mut closers, mut last) = (Vec::new(), None);
    for token in tokens(file).into_iter().skip_while(|token| file.range(token.span).start < line_start) {
        match token.kind {
            Kind::Name if file.range(token.span).start == before.len() => {
                return Some((closers.into_iter().rev().collect(), last == Some(Kind::Dot)));
            }
            Kind::OpenParen => closers.push(')'),
            Kind::OpenBracket => closers.push(']'),
            Kind::CloseParen | Kind::CloseBracket => drop(closers.pop()),
            _ => {}
        }
        last = Some(token.kind);
    }
    None
}

fn labelled(label: &str, kind: CompletionItemKind) -> CompletionItem {
    CompletionItem { label: label.into(), kind: Some(kind), ..Default::default() }
}

fn item(program: &Program, offer: &Offer) -> Option<CompletionItem> {
    let (name, symbol) = match *offer {
        Offer::Builtin(name, own) => return Some(labelled(name, kind(own))),
        Offer::Declared(name) => (program.sources.text(name), program.analysis.symbols.get(&name)?),
    };
    // By convention these are the library's own business.
    let is_hidden = (name.starts_with('_') && program.real_path(symbol.extent).is_none()) || name.is_empty();
    let detail = symbol.signature.lines().next().map(String::from);
    (!is_hidden).then(|| CompletionItem { detail, ..labelled(name, kind(symbol.kind)) })
}

fn kind(own: SymbolKind) -> CompletionItemKind {
    match own {
        SymbolKind::Function | SymbolKind::Test => CompletionItemKind::FUNCTION,
        SymbolKind::Method => CompletionItemKind::METHOD,
        SymbolKind::Struct => CompletionItemKind::STRUCT,
        SymbolKind::Enum => CompletionItemKind::ENUM,
        SymbolKind::Alias => CompletionItemKind::CLASS,
        SymbolKind::TypeParameter => CompletionItemKind::TYPE_PARAMETER,
        SymbolKind::Field => CompletionItemKind::FIELD,
        SymbolKind::Variant => CompletionItemKind::ENUM_MEMBER,
        SymbolKind::Constant => CompletionItemKind::CONSTANT,
        SymbolKind::Global | SymbolKind::Local => CompletionItemKind::VARIABLE,
    }
}
