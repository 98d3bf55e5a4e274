//! Makes the copies: on the way into a loop, round its calls, and on the ways out.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::{Loop, MAX_COPIES, is_held};
use crate::analysis::Definitions;
use crate::decide::Machine;
use crate::ir::{Block, BlockData, Cfg, Flow, Function, Home, Inst, Op, Pos, Value};

/// Values, each with the block that defines it.
type Definers = BTreeMap<Value, Block>;

fn hold(to: Value, from: Value) -> Inst {
    Inst::new(Op::Hold(Home::Register), &[from], &[to], Pos::NONE)
}

/// By header, the values that each loop defines for the code after it.
pub(super) fn values_used_after(function: &Function, chosen: &[Loop]) -> SecondaryMap<Block, Definers> {
    let mut header_of: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    chosen.iter().for_each(|it| it.blocks.iter().for_each(|&block| header_of[block] = Some(it.blocks[0])));
    let (definitions, mut leaving) = (Definitions::new(function), SecondaryMap::<Block, Definers>::new());
    for (block, data) in &function.blocks {
        let passed = data.terminator.edges.iter().flat_map(|edge| edge.args.iter().map(|&arg| (arg, edge.target)));
        for (used, user) in data.uses().map(|used| (used, block)).chain(passed) {
            let Some(home) = definitions.block(used).filter(|&it| header_of[it] != header_of[user]) else { continue };
            if let Some(header) = header_of[home].filter(|_| is_held(function, used)) {
                leaving[header].insert(used, home);
            }
        }
    }
    leaving
}

impl Loop {
    pub(super) fn copy_in(&self, function: &mut Function, machine: &Machine) {
        let mut data = std::mem::take(&mut function.blocks[self.preheader]);
        let mut rename = |function: &mut Function, value: Value, home: Home| {
            let name = function.add_value_like(value);
            data.insts.push(Inst { op: Op::Hold(home), ..hold(name, value) });
            name
        };
        let names: BTreeMap<Value, Value> =
            self.homes.iter().map(|(&value, &home)| (value, rename(function, value, home))).collect();
        for arg in &mut data.terminator.edges[0].args {
            if is_held(function, *arg) {
                *arg = rename(function, *arg, Home::Register);
            }
        }
        function.blocks[self.preheader] = data;
        for &block in &self.blocks {
            function.blocks[block].uses_mut().for_each(|used| *used = *names.get(used).unwrap_or(used));
        }
        let in_registers = names.iter().filter(|(value, _)| self.homes[value] == Home::Register);
        let invariants: Vec<Inst> = in_registers.map(|(&value, &name)| hold(name, value)).collect();
        self.copy_round_calls(function, machine, &invariants);
    }

    fn copy_round_calls(&self, function: &mut Function, machine: &Machine, invariants: &[Inst]) {
        let mut params = function.blocks[self.blocks[0]].params.to_vec();
        params.retain(|&param| is_held(function, param));
        params.truncate(MAX_COPIES);
        for &block in &self.seldom_calls {
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let (mut before, mut after) = (Vec::new(), Vec::new());
                if machine.is_call(inst.op) {
                    after.extend_from_slice(invariants);
                    for &param in &params {
                        let saved = function.add_value_like(param);
                        before.push(hold(saved, param));
                        after.push(hold(param, saved));
                    }
                }
                function.blocks[block].insts.extend(before.into_iter().chain([inst]).chain(after));
            }
        }
    }

    /// Assigns each value to itself on every way out that its definition dominates, but for those that end at once.
    pub(super) fn copy_out(&self, function: &mut Function, machine: &Machine, cfg: &Cfg, leaving: &Definers) {
        // A call would draw the value to an argument's register, which the loop's own calls overwrite.
        let goes_on = |data: &BlockData| {
            let returns_later =
                data.terminator.flow == Flow::Return && data.insts.iter().any(|it| machine.is_call(it.op));
            returns_later || !data.terminator.edges.is_empty()
        };
        let (loops, dominators) = (cfg.loops(), cfg.dominators());
        for &block in self.blocks.iter().filter(|_| (1..=MAX_COPIES).contains(&leaving.len())) {
            for edge in 0..function.blocks[block].terminator.edges.len() {
                let target = function.blocks[block].terminator.edges[edge].target;
                if !loops.contains(self.blocks[0], target) && goes_on(&function.blocks[target]) {
                    let defined = leaving.iter().filter(|(_, home)| dominators.dominates(**home, block));
                    let between = function.split_edge(block, edge);
                    function.blocks[between].insts = defined.map(|(&value, _)| hold(value, value)).collect();
                }
            }
        }
    }
}
