//! Lowers a switch to a tree of tests that is balanced by the cases' counts, with a table where that would be deep.
//!
//! A jump through a table is predicted much less well than a few tests are, and Cranelift adds to its latency.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, JumpTableData, Opcode, ValueDef, types};

use super::control::Lowering;
use crate::ir::Terminator;

/// With no more cases than this, each is tested by itself, hottest first.
const FEW_CASES: usize = 3;
/// A table has no more entries than this for each case.
const MAX_SPARSENESS: u64 = 8;
/// A case that never ran still counts for this share of the switch, which bounds the tree's depth.
const LEAST_SHARE: f64 = 1.0 / 4096.0;

/// The cases that are yet to be told apart, and the values that the tests so far leave possible.
struct Part {
    cases: Vec<Case>,
    low: i64,
    high: i64,
}

#[derive(Clone, Copy)]
struct Case {
    value: i64,
    landing: clif::Block,
    count: f64,
}

/// The entropy of the counts, which no tree can beat and a balanced one comes close to.
fn mean_tests(cases: &[Case], total: f64) -> f64 {
    cases.iter().filter(|case| case.count > 0.0).map(|case| case.count / total * (total / case.count).log2()).sum()
}

impl Lowering<'_, '_> {
    pub fn switch(&mut self, value: clif::Value, cases: &[i64], terminator: &Terminator, landings: &[clif::Block]) {
        let least = terminator.outflow().max(f64::MIN_POSITIVE) * LEAST_SHARE;
        let case = |(index, &value): (usize, &i64)| Case {
            value,
            landing: landings[index],
            count: terminator.edges[index].count + least,
        };
        let default = landings[cases.len()];
        let (low, high) = if self.is_narrow(value) { (0, u32::MAX.into()) } else { (i64::MIN, i64::MAX) };
        let mut pending = vec![(None, Part { cases: cases.iter().enumerate().map(case).collect(), low, high })];
        while let Some((block, part)) = pending.pop() {
            if let Some(block) = block {
                self.count = part.cases.iter().map(|case| case.count).sum();
                self.continue_in(block);
            }
            pending.extend(self.narrow_down(value, part, default).into_iter().flatten());
        }
    }

    /// Whether it was loaded from no more than 32 bits, as a tag is.
    fn is_narrow(&self, value: clif::Value) -> bool {
        let dfg = &self.emit.builder.func.dfg;
        matches!(dfg.value_def(value), ValueDef::Result(inst, _)
            if matches!(dfg.insts[inst].opcode(), Opcode::Uload8 | Opcode::Uload32))
    }

    /// Ends the current block. Gives the halves that are left to tell apart, each with its block, the colder first.
    fn narrow_down(
        &mut self,
        value: clif::Value,
        Part { mut cases, low, high }: Part,
        default: clif::Block,
    ) -> Option<[(Option<clif::Block>, Part); 2]> {
        let knobs = &self.emit.unit.program.knobs;
        let mut total: f64 = cases.iter().map(|case| case.count).sum();
        // If every possible value has a case, the last needs no test.
        let possible = cases.iter().filter(|case| (low..=high).contains(&case.value)).count();
        let is_complete = possible == cases.len() && low <= high && high.abs_diff(low) < possible as u64;
        while let Some(hottest) = (0..cases.len()).rev().max_by(|&a, &b| cases[a].count.total_cmp(&cases[b].count))
            && (cases.len() <= FEW_CASES
                || cases[hottest].count > knobs.switch_case_share * total && !self.prefers_size())
        {
            let case = cases.remove(hottest);
            if cases.is_empty() && is_complete {
                self.emit.ins().jump(case.landing, &[]);
                return None;
            }
            self.count = (self.count - case.count).max(0.0);
            self.leave_if(IntCC::Equal, value, case.value, case.landing);
            total -= case.count;
        }
        let (Some(first), Some(last)) = (cases.first(), cases.last()) else {
            self.emit.ins().jump(default, &[]);
            return None;
        };
        let is_dense = last.value.abs_diff(first.value) < MAX_SPARSENESS * cases.len() as u64;
        if is_dense && (self.prefers_size() || mean_tests(&cases, total) > knobs.switch_max_tests) {
            self.jump_through_table(value, &cases, default);
            return None;
        }
        let mut centres = cases
            .iter()
            .scan(0.0, |below, case| Some(std::mem::replace(below, *below + case.count) + case.count / 2.0));
        let middle = centres.position(|centre| centre > total / 2.0);
        let upper = cases.split_off(middle.unwrap_or(0).clamp(1, cases.len() - 1));
        let [below, above] = [(); 2].map(|()| self.emit.builder.create_block());
        let pivot = self.emit.int(upper[0].value);
        let is_below = self.emit.ins().icmp(IntCC::SignedLessThan, value, pivot);
        self.emit.ins().brif(is_below, below, &[], above, &[]);
        let is_below_hotter = 2.0 * cases.iter().map(|case| case.count).sum::<f64>() > total;
        let mut halves = [
            (Some(below), Part { cases, low, high: high.min(upper[0].value - 1) }),
            (Some(above), Part { low: low.max(upper[0].value), high, cases: upper }),
        ];
        halves.rotate_left(is_below_hotter.into());
        Some(halves)
    }

    fn leave_if(&mut self, condition: IntCC, value: clif::Value, constant: i64, target: clif::Block) {
        let (constant, next) = (self.emit.int(constant), self.emit.builder.create_block());
        let holds = self.emit.ins().icmp(condition, value, constant);
        self.emit.ins().brif(holds, target, &[], next, &[]);
        self.continue_in(next);
    }

    /// A table tests the low 32 bits of its index itself, which is all that a loaded tag has.
    fn jump_through_table(&mut self, mut index: clif::Value, cases: &[Case], default: clif::Block) {
        let (low, is_narrow) =
            (if (0..8).contains(&cases[0].value) { 0 } else { cases[0].value }, self.is_narrow(index));
        let last = cases[cases.len() - 1].value.abs_diff(low);
        if low != 0 {
            let low = self.emit.int(low.wrapping_neg());
            index = self.emit.ins().iadd(index, low);
        }
        if !is_narrow || !(0..=i32::MAX.into()).contains(&low) {
            self.leave_if(IntCC::UnsignedGreaterThan, index, last as i64, default);
        }
        let mut targets = vec![default; last as usize + 1];
        cases.iter().for_each(|case| targets[case.value.abs_diff(low) as usize] = case.landing);
        let mut call = |block| self.emit.builder.func.dfg.block_call(block, &[]);
        let (default, targets) = (call(default), targets.into_iter().map(call).collect::<Vec<_>>());
        let table = self.emit.builder.create_jump_table(JumpTableData::new(default, &targets));
        let index = self.emit.ins().ireduce(types::I32, index);
        self.emit.ins().br_table(index, table);
    }
}
