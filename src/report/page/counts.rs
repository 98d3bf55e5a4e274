//! What the profile says about each line: how often it ran, where its branches went and what its calls reached.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Page, number, object, shown};
use crate::decide::Basis;
use crate::ir::{Block, File, Function, Module, Op, Pos};
use crate::profile::{Lines, statements};

/// How many blocks to follow in search of the line that a branch leads to.
const MAX_HOPS: usize = 8;
const HOTTEST_LINES: usize = 15;

#[derive(Clone, Default)]
struct Notes {
    lines: Vec<Value>,
    branches: Vec<Value>,
    targets: Vec<Value>,
}

/// The files, and the hottest lines.
pub fn describe(page: &Page) -> (Value, Value) {
    let module = &page.history.lowered;
    let mut lines = Lines::new(shown(module).flat_map(|(_, function)| statements(function)));
    let hottest = lines.ranked().into_iter().take(HOTTEST_LINES);
    let hottest =
        hottest.map(|((file, line), count)| json!({"file": file.index(), "line": line, "count": count})).collect();
    // A function's first line shows its entries, unless it has a statement. It is not ranked by them.
    let written = shown(module).map(|it| it.1).filter(|it| !it.attributes.synthetic && it.pos.is_known());
    let entries = written.map(|it| ((it.pos.file, it.pos.line, it.pos.column), it.entry_count.round() as u64));
    for (line, counts) in Lines::new(entries).0 {
        lines.0.entry(line).or_insert(counts);
    }
    (files(page, lines), hottest)
}

fn files(page: &Page, lines: Lines<File>) -> Value {
    let module = &page.history.lowered;
    let mut notes: SecondaryMap<File, Notes> = SecondaryMap::new();
    let inferred = inferred_lines(page);
    for ((file, line), counts) in lines.0 {
        notes[file].lines.push(json!([line, counts.hottest, counts.first, inferred.contains(&(file, line))]));
    }
    for ((pos, _), arms) in branches(module).into_iter().filter(|(_, arms)| arms.iter().any(|arm| arm.1 > 0.0)) {
        let arms: Value =
            arms.into_iter().map(|(to, count)| json!({"line": to.line, "count": number(count)})).collect();
        notes[pos.file].branches.push(json!({"line": pos.line, "column": pos.column, "arms": arms}));
    }
    for (pos, targets) in &page.history.call_targets {
        let target = |&(func, count)| json!({"name": module.functions[func].source_name(), "count": number(count)});
        let targets: Value = targets.reached.iter().map(target).collect();
        notes[pos.file].targets.push(json!({"line": pos.line, "column": pos.column, "targets": targets}));
    }
    let file = |index: usize| {
        let Notes { lines, branches, targets } = std::mem::take(&mut notes[File::new(index)]);
        object([
            ("path", module.decls.files[File::new(index)].path.as_str().into()),
            ("text", (*page.lowered.texts[index]).into()),
            ("lines", lines.into()),
            ("branches", branches.into()),
            ("targets", targets.into()),
        ])
    };
    (0..page.lowered.texts.len()).map(file).collect()
}

fn measured(module: &Module) -> impl Iterator<Item = &Function> {
    module.functions.values().filter(|function| function.measured && function.is_defined())
}

/// The lines that have a count which was inferred: from samples, after an edit, or from the code alone.
fn inferred_lines(page: &Page) -> BTreeSet<(File, u32)> {
    let mut lines = BTreeSet::new();
    for (func, function) in shown(&page.history.lowered) {
        let basis = page.optimized.source_map.functions[func].as_ref().map(|original| original.basis);
        if !function.measured || basis.map_or(page.history.hotness.is_sampled, |basis| basis != Basis::Counted) {
            lines.insert((function.pos.file, function.pos.line));
            lines.extend(statements(function).into_iter().map(|((file, line, _), _)| (file, line)));
        }
    }
    lines
}

/// The destination and count of each arm, summed over template instances. One position may have several branches,
/// which are told apart by their order.
fn branches(module: &Module) -> BTreeMap<(Pos, usize), Vec<(Pos, f64)>> {
    let mut branches: BTreeMap<(Pos, usize), Vec<(Pos, f64)>> = BTreeMap::new();
    for function in measured(module).filter(|function| !function.attributes.synthetic) {
        let mut seen: FxHashMap<Pos, usize> = FxHashMap::default();
        let terminators = function.blocks.values().map(|data| &data.terminator);
        for terminator in terminators.filter(|it| it.edges.len() > 1 && it.pos.is_known()) {
            let ordinal = *seen.entry(terminator.pos).and_modify(|ordinal| *ordinal += 1).or_default();
            let arms = branches.entry((terminator.pos, ordinal)).or_default();
            for (index, edge) in terminator.edges.iter().enumerate() {
                match arms.get_mut(index) {
                    Some(arm) => arm.1 += edge.count,
                    None => arms.push((destination(function, edge.target), edge.count)),
                }
            }
        }
    }
    branches
}

/// The next statement or test from the start of this block. Unknown if the function ends first.
fn destination(function: &Function, mut block: Block) -> Pos {
    for _ in 0..MAX_HOPS {
        let data = &function.blocks[block];
        match (data.insts.iter().find(|inst| inst.op == Op::Statement), &data.terminator.edges[..]) {
            (Some(statement), _) => return statement.pos,
            (None, []) => return Pos::NONE,
            (None, [only]) => block = only.target,
            (None, _) => break,
        }
    }
    function.blocks[block].terminator.pos
}
