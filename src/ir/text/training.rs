//! Prints and reads what training saw: the note after an instruction, and the `context` items.

use cranelift_entity::EntityRef;

use super::lex::Token;
use super::line::Line;
use super::parse::Reader;
use super::print::print_constant;
use super::{Parsed, spelling};
use crate::ir::{Block, Call, CallingContext, Const, Module, ProbeKind, Recorded, Seen};

/// `@targets(&f: 90, no_code: 10)` or `@misses(400, 12)`
pub fn print_seen(module: &Module, seen: &Seen) -> String {
    match seen.trimmed(module) {
        Seen::Targets(counts) => {
            let targets = counts.into_iter().map(|(target, count)| {
                let target = print_constant(module, target.map_or(Const::NoCode, Const::Func));
                format!("{target}: {}", spelling::number(count))
            });
            format!("@targets({})", spelling::list(targets))
        }
        Seen::Counters(kind, counts) => format!("@{}({})", kind.name(), numbers(&counts)),
    }
}

pub fn print_context(module: &Module, (func, path): &CallingContext, recorded: &Recorded) -> String {
    let name = |func| spelling::name(&module.functions[func].name);
    let calls =
        path.iter().map(|call| format!(" from {} block {} call {}", name(call.caller), call.block, call.ordinal));
    let mut text = format!("context {}{} checksum {} {{\n", name(*func), String::from_iter(calls), recorded.checksum);
    text += &format!("    arcs({})\n", numbers(&recorded.arcs));
    for ((block, index), seen) in &recorded.seen {
        text += &format!("    block {} at {index} {}\n", block.index(), print_seen(module, seen));
    }
    text + "}\n"
}

fn numbers(counts: &[f64]) -> String {
    spelling::list(counts.iter().copied().map(spelling::number))
}

fn read_numbers(line: &mut Line) -> Parsed<Vec<f64>> {
    line.parenthesized(|line| line.number("a count"))
}

fn read_labelled(line: &mut Line, keyword: &str) -> Parsed<u32> {
    line.expect(keyword).and_then(|()| line.number("a number"))
}

/// Whether such a note is next, and not a position, which starts alike.
pub fn is_at_seen(line: &Line) -> bool {
    let mut ahead = line.clone();
    ahead.eat("@") && ahead.name().is_ok() && ahead.at("(")
}

impl Reader {
    pub fn seen(&self, line: &mut Line) -> Parsed<Seen> {
        line.expect("@")?;
        if line.eat("targets") {
            let targets = line.parenthesized(|line| {
                let target =
                    if line.eat("no_code") { None } else { Some(line.expect("&").and_then(|()| self.func(line))?) };
                line.expect(":").and_then(|()| Ok((target, line.number("a count")?)))
            })?;
            return Ok(Seen::Targets(targets.into_iter().collect()));
        }
        let named = |word| ProbeKind::ALL.into_iter().find(|kind| kind.name() == word);
        let kind = line.word("`targets`, `trips`, `misses`, `growth` or `alive`", named)?;
        Seen::padded(kind, read_numbers(line)?).or_else(|message| line.reject(message))
    }

    /// The last of the lines is the closing brace.
    pub fn context(&mut self, mut head: Line, lines: &[Vec<Token>]) -> Parsed {
        let (func, mut path) = (self.func(&mut head)?, Vec::new());
        while head.eat("from") {
            let (caller, block) = (self.func(&mut head)?, read_labelled(&mut head, "block")?);
            path.push(Call { caller, block, ordinal: read_labelled(&mut head, "call")? });
        }
        let mut recorded = Recorded { checksum: read_labelled(&mut head, "checksum")?, ..Recorded::default() };
        head.expect("{")?;
        for mut line in lines[..lines.len() - 1].iter().map(|line| Line::new(line)) {
            if line.eat("arcs") {
                recorded.arcs = read_numbers(&mut line)?;
            } else {
                let (block, index) = (read_labelled(&mut line, "block")?, read_labelled(&mut line, "at")?);
                recorded.seen.insert((Block::from_bits(block), index as usize), self.seen(&mut line)?);
            }
            line.finish()?;
        }
        self.module.training.contexts.insert((func, path), recorded);
        Ok(())
    }
}
