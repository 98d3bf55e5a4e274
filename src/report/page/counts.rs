//! What the profile says about each line: how often it ran, where its branches went and what its calls reached.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Page, number, object};
use crate::ir::{Block, File, Function, Module, Op, Pos};

/// How many blocks to follow in search of the line that a branch leads to.
const MAX_HOPS: usize = 8;

#[derive(Clone, Default)]
struct Notes {
    lines: Vec<Value>,
    branches: Vec<Value>,
    targets: Vec<Value>,
}

pub fn files(page: &Page) -> Value {
    let module = &page.history.lowered;
    let mut notes: SecondaryMap<File, Notes> = SecondaryMap::new();
    for ((file, line), (peak, first)) in line_counts(module) {
        notes[file].lines.push(json!([line, number(peak), number(first)]));
    }
    for ((pos, _), arms) in branches(module).into_iter().filter(|(_, arms)| arms.iter().any(|arm| arm.1 > 0.0)) {
        let arms: Value =
            arms.into_iter().map(|(to, count)| json!({"line": to.line, "count": number(count)})).collect();
        notes[pos.file].branches.push(json!({"line": pos.line, "column": pos.column, "arms": arms}));
    }
    for (pos, targets) in page.history.call_targets.iter().collect::<BTreeMap<_, _>>() {
        let target = |&(func, count)| json!({"name": module.functions[func].source_name(), "count": number(count)});
        let targets: Value = targets.iter().map(target).collect();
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

/// How often the hottest and the first statement of each line started, summed over template instances. A function's
/// entry counts as a statement that comes after all others.
fn line_counts(module: &Module) -> BTreeMap<(File, u32), (f64, f64)> {
    let mut starts: BTreeMap<Pos, f64> = BTreeMap::new();
    let mut entries: BTreeMap<Pos, f64> = BTreeMap::new();
    for function in measured(module) {
        if !function.attributes.synthetic {
            *entries.entry(function.pos).or_default() += function.entry_count;
        }
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            for statement in data.insts.iter().filter(|inst| inst.op == Op::Statement) {
                *starts.entry(statement.pos).or_default() += counts[block];
            }
        }
    }
    let mut lines = BTreeMap::new();
    for (pos, count) in starts.into_iter().chain(entries).filter(|(pos, _)| pos.is_known()) {
        let (peak, _) = lines.entry((pos.file, pos.line)).or_insert((count, count));
        *peak = count.max(*peak);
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
