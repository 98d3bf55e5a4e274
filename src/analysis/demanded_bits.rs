//! Demanded bits: which bits of each integer can make a difference to what the program does.
//!
//! Demand starts at whatever is not integer arithmetic, and flows backward to operands and through block parameters.
//! It only grows, so the search ends. It never relies on known bits, since those may come from the very mask that it
//! would then find needless.

use cranelift_entity::SecondaryMap;

use super::Definitions;
use super::known_bits::up_to_highest;
use crate::ir::{Binary, Cfg, Declarations, Function, Inst, Op, Type, Value};

const ALL: u64 = u64::MAX;

struct Search<'a> {
    function: &'a Function,
    demanded: SecondaryMap<Value, u64>,
    /// The values whose demand has grown since it was last passed on.
    pending: Vec<Value>,
}

pub fn demanded_bits(function: &Function, decls: &Declarations, cfg: &Cfg) -> SecondaryMap<Value, u64> {
    let mut search = Search { function, demanded: SecondaryMap::new(), pending: Vec::new() };
    let mut param_index: SecondaryMap<Value, usize> = SecondaryMap::new();
    for data in function.blocks.values() {
        data.params.iter().enumerate().for_each(|(index, &param)| param_index[param] = index);
        for inst in &data.insts {
            search.demand_operands(decls, inst);
        }
        data.terminator.args.iter().for_each(|&arg| search.demand(arg, ALL));
    }
    let definitions = Definitions::new(function);
    while let Some(value) = search.pending.pop() {
        match (definitions.inst(value), definitions.block(value)) {
            (Some(inst), _) if passes_demand_on(function, inst) => search.demand_operands(decls, inst),
            (None, Some(block)) => {
                for &edge in cfg.incoming(block) {
                    search.demand(function.edge(edge).args[param_index[value]], search.demanded[value]);
                }
            }
            _ => {}
        }
    }
    search.demanded
}

fn passes_demand_on(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Binary(_) | Op::Select) && function.ty(inst.results[0]) == Type::Int
}

impl Search<'_> {
    fn demand(&mut self, value: Value, bits: u64) {
        if self.function.ty(value) == Type::Int && bits & !self.demanded[value] != 0 {
            self.demanded[value] |= bits;
            self.pending.push(value);
        }
    }

    fn demand_operands(&mut self, decls: &Declarations, inst: &Inst) {
        let stored = |field| decls.fields[field].storage.mask().map_or(ALL, |mask| mask as u64);
        match (inst.op, &inst.args[..]) {
            (Op::Binary(op), &[a, b]) if passes_demand_on(self.function, inst) => {
                let right = self.function.as_int(b).map(|int| int as u64);
                let [of_a, of_b] = of_operands(op, self.demanded[inst.results[0]], right);
                self.demand(a, of_a);
                self.demand(b, of_b);
            }
            (Op::Select, &[_, a, b]) => {
                self.demand(a, self.demanded[inst.results[0]]);
                self.demand(b, self.demanded[inst.results[0]]);
            }
            (Op::Store(field) | Op::Set(field), [place @ .., value]) => {
                place.iter().for_each(|&arg| self.demand(arg, ALL));
                self.demand(*value, stored(field));
            }
            (_, args) => args.iter().for_each(|&arg| self.demand(arg, ALL)),
        }
    }
}

/// The bits of each operand on which these bits of the result depend. `right` is the second operand, if it is a constant.
fn of_operands(op: Binary, result: u64, right: Option<u64>) -> [u64; 2] {
    use Binary::*;
    match (op, right) {
        (And, Some(mask)) => [result & mask, result],
        (Or, Some(mask)) => [result & !mask, result],
        (And | Or | Xor, _) => [result; 2],
        // Carries only go upward.
        (Add | Sub | Mul, _) => [up_to_highest(result); 2],
        (Shl, Some(count)) => [result >> (count & 63), 63],
        (Shl, None) => [up_to_highest(result), 63],
        (UShr, Some(count)) => [result << (count & 63), 63],
        (Shr, Some(count)) => {
            let copies_sign = u64::from(result.leading_zeros()) < count & 63;
            [result << (count & 63) | u64::from(copies_sign) << 63, 63]
        }
        (RotateLeft, Some(count)) => [result.rotate_right((count & 63) as u32), 63],
        (Shr | UShr | RotateLeft, None) => [ALL, 63],
        // Even a division that nothing needs must keep its divisor from being 0.
        _ => [ALL; 2],
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::testing::any_word;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(10_000))]

        #[test]
        fn bits_that_are_not_demanded_make_no_difference([a, b, demanded, noise] in [(); 4].map(|()| any_word())) {
            for &op in Binary::ALL {
                let seen = |a, b| op.eval(a, b).map(|result| result & demanded);
                for noise in [noise, ALL] {
                    let [of_a, of_b] = of_operands(op, demanded, None);
                    prop_assert_eq!(seen(a ^ noise & !of_a, b ^ noise & !of_b), seen(a, b), "{:?}", op);
                    let [of_a, _] = of_operands(op, demanded, Some(b));
                    prop_assert_eq!(seen(a ^ noise & !of_a, b), seen(a, b), "{:?} with a constant", op);
                }
            }
        }
    }
}
