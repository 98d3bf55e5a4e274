//! A function's text, in which values and blocks keep their names from pass to pass, so that a diff shows only what
//! the pass did. The usual text numbers both afresh each time.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::ir::{Block, BlockData, Function, FunctionPrinter, Module, Numbering, Pos, Terminator, Value, print_header};

#[derive(Clone, PartialEq, Debug)]
pub struct Row {
    pub text: String,
    pub pos: Pos,
    pub role: Role,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Role {
    /// The first row, with the entry count.
    Header(f64),
    Label(Block),
    Inst,
    /// With the target and count of each edge.
    Terminator(Vec<(Block, f64)>),
}

/// Blocks have no identity of their own, so one is known again by something that it held.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Landmark {
    Defines(Value),
    EndsAt(Pos),
    /// This edge of the block of this name leads to it.
    Follows(Block, usize),
}

#[derive(Default)]
pub struct Names {
    values: Numbering,
    blocks: FxHashMap<Landmark, Block>,
    blocks_named: usize,
}

impl Names {
    pub fn rows(&mut self, module: &Module, function: &Function) -> Vec<Row> {
        if !function.is_defined() {
            return Vec::new();
        }
        let names = self.name_blocks(function);
        let printer = FunctionPrinter::continuing(module, function, &mut self.values);
        let entries = rounded(function.entry_count);
        let text = print_header(module, function, &printer, entries);
        let mut rows = vec![Row { text, pos: function.pos, role: Role::Header(entries) }];
        for (block, data) in &function.blocks {
            let shows_params = block != function.entry() && !data.params.is_empty();
            let params = if shows_params { printer.params(&data.params) } else { String::new() };
            let text = format!("{}{params}{}:", names[block.index()], if data.cold { " cold" } else { "" });
            rows.push(Row { text, pos: Pos::NONE, role: Role::Label(names[block.index()]) });
            rows.extend(data.insts.iter().map(|inst| Row {
                text: printer.inst(inst),
                pos: inst.pos,
                role: Role::Inst,
            }));
            let terminator = renamed(&data.terminator, &names);
            let role = Role::Terminator(terminator.edges.iter().map(|edge| (edge.target, edge.count)).collect());
            rows.push(Row { text: printer.terminator(&terminator), pos: terminator.pos, role });
        }
        rows
    }

    /// Gives each block the name that it had last time, or a new one. The entry is always `b0`.
    fn name_blocks(&mut self, function: &Function) -> Vec<Block> {
        let mut found: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        let mut taken = EntitySet::new();
        taken.insert(function.entry());
        found[function.entry()] = Some(function.entry());
        let mut claim = |name: &mut Option<Block>, landmark| {
            *name = name.or_else(|| self.blocks.get(&landmark).copied().filter(|&known| taken.insert(known)));
        };
        // The surest landmarks go first.
        for (block, data) in &function.blocks {
            data.definitions().for_each(|value| claim(&mut found[block], Landmark::Defines(value)));
        }
        for (block, data) in &function.blocks {
            let Some(name) = found[block] else { continue };
            data.successors().enumerate().for_each(|(edge, to)| claim(&mut found[to], Landmark::Follows(name, edge)));
        }
        for (block, data) in function.blocks.iter().filter(|(_, data)| data.terminator.pos.is_known()) {
            claim(&mut found[block], Landmark::EndsAt(data.terminator.pos));
        }
        self.blocks_named = self.blocks_named.max(1);
        let mut fresh = || {
            self.blocks_named += 1;
            Block::new(self.blocks_named - 1)
        };
        let names: Vec<Block> = function.blocks.keys().map(|block| found[block].unwrap_or_else(&mut fresh)).collect();
        self.blocks = function.blocks.iter().flat_map(|(block, data)| landmarks(block, data, &names)).collect();
        names
    }
}

fn landmarks(block: Block, data: &BlockData, names: &[Block]) -> impl Iterator<Item = (Landmark, Block)> {
    let name = names[block.index()];
    let own = data.definitions().map(Landmark::Defines).chain([Landmark::EndsAt(data.terminator.pos)]);
    let onward =
        data.successors().enumerate().map(move |(edge, to)| (Landmark::Follows(name, edge), names[to.index()]));
    own.map(move |landmark| (landmark, name)).chain(onward)
}

fn renamed(terminator: &Terminator, names: &[Block]) -> Terminator {
    let mut terminator = terminator.clone();
    for edge in &mut terminator.edges {
        (edge.target, edge.count) = (names[edge.target.index()], rounded(edge.count));
    }
    if let Some(suspend) = terminator.flow.suspend_mut() {
        suspend.abandoned = rounded(suspend.abandoned);
    }
    terminator
}

/// Solving for the flow disturbs the last digits of a count, which is no change.
fn rounded(count: f64) -> f64 {
    if count < 10.0 { (count * 100.0).round() / 100.0 } else { count.round() }
}
