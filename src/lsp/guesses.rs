//! What the names in broken code most likely mean.
//!
//! The parser drops a statement that it cannot read, and a member of something with no type cannot be looked up. But
//! that is where the user is typing, and a rename must not miss those names.

use rustc_hash::FxHashMap;

use crate::check::editor::{Analysis, Mention, Symbol};
use crate::source::{Sources, Span};
use crate::syntax::{Kind, Token, tokens};

type Namesakes<'a> = [(Span, &'a Symbol)];

pub fn add(sources: &Sources, analysis: &mut Analysis) {
    let mut by_name: FxHashMap<&str, Vec<(Span, &Symbol)>> = FxHashMap::default();
    for (&span, symbol) in &analysis.symbols {
        by_name.entry(sources.text(span)).or_default().push((span, symbol));
    }
    let mut meanings: FxHashMap<Span, Span> = analysis.mentions.iter().map(|it| (it.span, it.declared)).collect();
    for (_, file) in sources.files().filter(|(_, file)| file.real_path().is_some()) {
        let (tokens, mut function_start) = (tokens(file), file.span(0..0).start);
        for (index, &Token { kind, span }) in tokens.iter().enumerate() {
            let before = |distance| tokens.get(index.wrapping_sub(distance));
            if kind == Kind::Test
                || (kind == Kind::Name && before(1).is_some_and(|it| matches!(it.kind, Kind::Fn | Kind::Coro)))
            {
                function_start = span.start;
            }
            let is_known = analysis.looked_up.contains(&span)
                || analysis.symbols.contains_key(&span)
                || meanings.contains_key(&span);
            let Some(namesakes) = by_name.get(sources.text(span)).filter(|_| !is_known) else { continue };
            let is_label = tokens.get(index + 1).is_some_and(|next| next.kind == Kind::Colon)
                && before(1).is_some_and(|it| matches!(it.kind, Kind::OpenParen | Kind::Comma));
            let declared = if is_label || before(1).is_some_and(|it| it.kind == Kind::Dot) {
                let receiver =
                    before(2).and_then(|it| analysis.symbols.get(meanings.get(&it.span)?)).filter(|_| !is_label);
                member(sources, namesakes, receiver)
            } else {
                plain_name(sources, namesakes, span, function_start)
            };
            meanings.extend(declared.map(|declared| (span, declared)));
            analysis.mentions.extend(declared.map(|declared| Mention { span, declared }));
        }
    }
    analysis.mentions.sort_unstable();
}

/// That of the type which the receiver's declaration names, or else the only one.
fn member(sources: &Sources, namesakes: &Namesakes, receiver: Option<&Symbol>) -> Option<Span> {
    let names = |symbol: &Symbol, owner: Span| {
        let mut words = symbol
            .signature
            .rsplit_once(": ")
            .map_or(&*symbol.signature, |it| it.1)
            .split(|it: char| !it.is_alphanumeric() && it != '_');
        symbol.extent.start <= owner.start && owner.end <= symbol.extent.end
            || words.next() == Some(sources.text(owner))
    };
    let fits = |owner| receiver.is_none_or(|receiver| receiver.signature.ends_with(": _") || names(receiver, owner));
    match namesakes.iter().filter(|(_, symbol)| symbol.owner.is_some_and(fits)).collect::<Vec<_>>()[..] {
        [&(only, _)] => Some(only),
        _ => None,
    }
}

/// The last local before it in its function, or else an item of its file, or else a `pub` one.
fn plain_name(sources: &Sources, namesakes: &Namesakes, span: Span, function_start: u32) -> Option<Span> {
    let local =
        namesakes.iter().rfind(|(at, symbol)| symbol.is_local() && (function_start..span.start).contains(&at.start));
    let mut items = namesakes.iter().filter(|(_, symbol)| !symbol.is_local() && symbol.owner.is_none());
    let own = items.clone().find(|(at, _)| sources.file_of(*at) == sources.file_of(span));
    let is_public =
        |(at, symbol): &&(Span, &Symbol)| sources.text(symbol.extent.to(*at)).split_whitespace().any(|it| it == "pub");
    local.or(own).or_else(|| items.find(is_public)).map(|&(at, _)| at)
}
