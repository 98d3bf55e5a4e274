//! Cuts a program down while it still fails.
//!
//! The edits know only brackets and semicolons. Most of what they make does not check, which the caller's test finds
//! out quickly; in return they need no update when the language grows.

use std::ops::Range;

use super::generate::indent;

/// Text to put in place of a range.
type Edit = (Range<usize>, String);

/// Applies edits until none leaves `fails` true. Each makes the text shorter, so this ends.
pub fn shrink(program: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let mut program = program.to_owned();
    loop {
        let before = program.len();
        for edits_at in [removals, unwrappings, simplifications] {
            // From the end, since the uses of a name must go before its declaration can.
            for at in (0..program.len()).rev() {
                let edits = if at < program.len() { edits_at(&program, at) } else { Vec::new() };
                let shorter = edits.into_iter().filter(|(range, text)| text.len() < range.len());
                let edited =
                    shorter.map(|(range, text)| [&program[..range.start], &text, &program[range.end..]].concat());
                if let Some(smaller) = edited.into_iter().find(|candidate| fails(candidate)) {
                    program = smaller;
                }
            }
        }
        if program.len() == before {
            let tidy = indent(&program);
            return if fails(&tidy) { tidy } else { program };
        }
    }
}

/// The positions after `start` that are in no bracket opened since, up to the bracket that closes around `start`.
fn same_level(text: &str, start: usize) -> impl Iterator<Item = (usize, u8)> {
    let levels = text.bytes().enumerate().skip(start).scan(0, |depth, (at, byte)| {
        *depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        (*depth >= 0).then_some((*depth == 0).then_some((at, byte)))
    });
    levels.flatten()
}

/// The statement, item or `match` arm that starts here.
fn statement_at(text: &str, start: usize) -> Option<Range<usize>> {
    let before = text.get(..start)?.trim_end();
    if text.as_bytes()[start].is_ascii_whitespace() || !(before.is_empty() || before.ends_with([';', '{', '}'])) {
        return None;
    }
    let goes_on = |at: usize| ["else", ";"].iter().any(|next| text[at + 1..].trim_start().starts_with(next));
    let (last, _) = same_level(text, start).find(|&(at, byte)| byte == b';' || byte == b'}' && !goes_on(at))?;
    Some(start..last + 1)
}

fn removals(text: &str, at: usize) -> Vec<Edit> {
    let attribute = text.get(at..).filter(|rest| rest.starts_with('@')).and_then(|rest| Some(at..at + rest.find(' ')?));
    statement_at(text, at).into_iter().chain(attribute).map(|range| (range, String::new())).collect()
}

/// Puts the contents of a block in place of the statement that it belongs to.
fn unwrappings(text: &str, at: usize) -> Vec<Edit> {
    let Some(statement) = statement_at(text, at) else { return Vec::new() };
    let ends = same_level(text, at).take_while(|&(end, _)| end < statement.end).filter(|&(_, byte)| byte == b'}');
    let contents = |end: usize| {
        let mut opens = text[at..end].match_indices('{').map(|(offset, _)| at + offset);
        let open = opens.find(|&open| same_level(text, open).next().is_some_and(|(close, _)| close == end))?;
        Some((statement.clone(), text[open + 1..end].to_owned()))
    };
    ends.filter_map(|(end, _)| contents(end)).collect()
}

/// The name, literal or bracket that starts here, with the calls, fields and indices that follow it.
fn operand_at(text: &str, start: usize) -> Option<Range<usize>> {
    let is_inside = |byte: u8| byte.is_ascii_alphanumeric() || b"_.)]".contains(&byte);
    let bytes = text.as_bytes();
    if start == 0 || is_inside(bytes[start - 1]) || !(bytes[start].is_ascii_alphanumeric() || bytes[start] == b'(') {
        return None;
    }
    let (last, _) = same_level(text, start).take_while(|&(_, byte)| is_inside(byte)).last()?;
    Some(start..last + 1)
}

/// Puts a literal or one of its own parts in place of an operand, or drops it with the operator before it.
fn simplifications(text: &str, at: usize) -> Vec<Edit> {
    let Some(operand) = operand_at(text, at) else { return Vec::new() };
    let before = text[..at].trim_end();
    let dropped = before.ends_with(['+', '-', '*', '^', ',']).then(|| (before.len() - 1..operand.end, String::new()));
    let is_compound = text[operand.clone()].contains(['(', '[', '.']);
    let literals = ["0", "1", "true", "false", "\"\"", "0.0", "nil"].into_iter().filter(|_| is_compound);
    let parts = (at + 1..operand.end).filter_map(|inner| operand_at(text, inner)).map(|part| &text[part]);
    dropped.into_iter().chain(literals.chain(parts).map(|simpler| (operand.clone(), simpler.to_owned()))).collect()
}
