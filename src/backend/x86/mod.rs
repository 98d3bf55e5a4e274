//! Optimizes x86-64 machine code after register allocation.
//!
//! ```text
//! head: mov  rdi, [rcx+16]                head: cmp  rbx, [rcx+16]
//!       cmp  rbx, rdi                           jg   grow
//!       jg   grow                               …
//!       …                          =>           add  r8, 1
//!       lea  r11, [r8+1]                        cmp  r8, r9
//!       cmp  r11, r9                            jl   head
//!       jge  exit
//!       mov  r8, r11
//!       jmp  head
//! ```
//!
//! The allocator adds moves, spills and reloads one at a time, and Cranelift never looks at the result. So the function
//! is decoded into a control-flow graph again, and the textbook's passes run on it, with registers and stack slots for
//! variables (Davidson and Fraser, "The Design and Application of a Retargetable Peephole Optimizer", 1980).
//!
//! Each pass is sound by the sets of locations that instructions read and write, which come from the decoder's tables.
//! Calls stay in their order, and only `allocate` moves a root to another slot, which it notes in the stack maps.

mod allocate;
mod coalesce;
mod code;
mod combine;
mod copies;
mod counts;
mod dead;
mod decode;
mod duplicate;
mod effects;
mod encode;
mod flags;
mod frame;
mod jumps;
mod liveness;
mod locations;
mod operands;
mod placement;
mod preserve;
mod simplify;

pub use decode::Source;

use super::Program;
use super::compile::Compiled;
use code::Code;

/// A function whose frame is of an unusual kind is left as it is.
pub fn optimize(compiled: &mut Compiled, source: &Source) -> Result<(), String> {
    let Some(mut code) = decode::decode(compiled, source) else { return Ok(()) };
    improve(&mut code, source.program);
    encode::encode(&code, compiled).map_err(|error| error.to_string())
}

fn improve(code: &mut Code, program: &Program) {
    jumps::simplify(code);
    simplify::run(code);
    if program.knobs.x86_allocate && !code.is_small {
        dead::remove(code);
        allocate::run(code, program.knobs.x86_registers as usize);
        jumps::simplify(code);
        placement::arrange(code, program.is_laid_out);
    }
    // The first round brings instructions together, and frees registers, for the second.
    for round in 0..2 {
        copies::propagate(code);
        dead::remove_and_sink(code);
        if round == 1 {
            jumps::hoist_latch_moves(code);
        }
        coalesce::run(code);
        simplify::run(code);
        combine::run(code);
        jumps::simplify(code);
    }
    simplify::run(code);
    placement::arrange(code, program.is_laid_out);
    if !code.is_small {
        duplicate::replace_jumps(code, program.knobs.x86_copy_size as usize);
        jumps::simplify(code);
        duplicate::separate_frameless_paths(code, 4 * program.knobs.x86_copy_size as usize);
        placement::arrange(code, program.is_laid_out);
    }
    jumps::copy_returns(code);
    preserve::save_only_live_registers(code);
    combine::call_through_memory(code);
    flags::join_with_branches(code);
    flags::reuse(code);
}
