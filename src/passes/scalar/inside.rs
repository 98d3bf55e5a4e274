//! Lets one comparison serve as both a test of `i < len` and the bounds check that follows it.
//!
//! ```text
//!     branch lt i, n, b1, b2              branch ult i, n, b1, b3
//! b1: check index ult i, n        =>  b1: check index ult i, n
//!                                     b3: branch lt i, n, b4, b2
//!                                     b4: check index false
//! ```
//!
//! `gvn` then removes the check, and only the way out asks whether `i` was negative. Sound because no length is negative, so
//! the unsigned test implies the signed one, and nothing that shows comes before the check.

use crate::analysis::{Definitions, is_always_safe};
use crate::ir::{Binary, Block, Builder, Edge, Fault, Flow, Function, Inst, Op};
use crate::passes::Local;

pub fn run(function: &mut Function, local: &mut Local) -> bool {
    let is_index_check = |inst: &Inst| inst.op == Op::Check(Fault::Index);
    if function.blocks.len() == 1 || !function.insts().any(is_index_check) {
        return false;
    }
    let (cfg, definitions) = (function.cfg(), Definitions::new(function));
    let find = |block: Block| {
        let terminator = Some(&function.blocks[block].terminator).filter(|it| it.flow == Flow::Branch)?;
        let test = definitions.inst(terminator.args[0])?;
        let (inside, operands) = match (test.op, &test.args[..]) {
            (Op::Binary(Binary::Lt), &[index, length]) => (0, [index, length]),
            (Op::Binary(Binary::Le), &[length, index]) => (1, [index, length]),
            _ => return None,
        };
        let (taken, other) = (&terminator.edges[inside], &terminator.edges[1 - inside]);
        let pays = taken.count > 2.0 * other.count && !local.hotness.prefers_size(function, taken.count);
        let is_silent = |inst: &&Inst| is_always_safe(function, inst) || matches!(inst.op, Op::Load(_));
        let check =
            function.blocks[taken.target].insts.iter().find(|inst| !is_silent(inst)).filter(|it| is_index_check(it))?;
        let tests_them = |it: &Inst| it.op == Op::Binary(Binary::ULt) && it.args[..] == operands;
        let is_same = check.args[1..] == operands && definitions.inst(check.args[0]).is_some_and(tests_them);
        (pays && is_same && cfg.incoming(taken.target).len() == 1).then(|| (block, inside, check.clone()))
    };
    let found: Vec<(Block, usize, Inst)> = function.blocks.keys().filter_map(find).collect();
    let changed = !found.is_empty();
    for (block, inside, mut check) in found {
        let [outside, negative] = [(); 2].map(|()| function.add_block(&[]));
        let mut signed = std::mem::take(&mut function.blocks[block].terminator);
        let taken = std::mem::replace(&mut signed.edges[inside], Edge::new(negative, &[]));
        let mut builder = Builder::new(function, block, signed.pos);
        let is_inside = builder.binary(Binary::ULt, check.args[1], check.args[2]);
        builder.branch(is_inside, taken, Edge::new(outside, &[]).with_count(signed.outflow()));
        function.blocks[outside].terminator = signed;
        check.args[0] = function.bool(false);
        function.blocks[negative].insts.push(check);
    }
    changed
}
