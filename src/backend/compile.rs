//! Compiles one function to machine code, with its blocks in our order.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{self as clif, ExternalName, InstBuilder, StackSlotData, StackSlotKind, UserFuncName};
use cranelift_codegen::isa::unwind::UnwindInfo;
use cranelift_codegen::{FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use gimli::write::CallFrameInstruction;

use super::abi::{Symbol, library_symbol};
use super::emitter::Emitter;
use super::spans::{Span, Tags};
use super::stack_maps::{self, StackMap};
use super::{Error, Listing, Program, Unit, control, shims, x86};
use crate::ir::ChainSlot;
use crate::panics::panic_message;

/// A function that should be fast starts on a boundary of instruction fetch.
const FAST_ALIGNMENT: u32 = 32;

pub struct Compiled {
    pub symbol: Symbol,
    pub bytes: Vec<u8>,
    pub alignment: u32,
    pub relocations: Vec<Relocation>,
    pub unwind: Option<Unwinding>,
    pub stack_maps: Vec<StackMap>,
    /// Where each call returns to, in order.
    pub calls: Vec<u32>,
    /// The offset from the frame pointer of each word that is [kept](super::kept).
    pub kept: BTreeMap<ChainSlot, i32>,
    /// Empty for a shim.
    pub spans: Vec<Span>,
    /// Empty unless it is to be listed.
    pub clif: String,
}

/// How an unwinder finds the caller's frame.
pub enum Unwinding {
    Cranelift(UnwindInfo),
    /// For code that was rewritten afterwards. Each holds from its offset on.
    Rules(Vec<(u32, CallFrameInstruction)>),
}

pub struct Relocation {
    pub offset: u32,
    pub kind: Reloc,
    pub target: Symbol,
    pub addend: i64,
}

/// Memory that one thread reuses from function to function.
#[derive(Default)]
pub struct Scratch {
    builder: FunctionBuilderContext,
    allocator: regalloc2::Ctx,
}

pub fn compile(unit: &Unit, symbol: Symbol, scratch: &mut Scratch) -> Result<Compiled, Error> {
    let outcome = catch_unwind(AssertUnwindSafe(|| lower_and_compile(unit, symbol, scratch)));
    outcome.unwrap_or_else(|payload| Err(panic_message(&*payload))).map_err(|message| {
        *scratch = Scratch::default();
        Error { function: Some(unit.name_of(symbol)), message }
    })
}

fn lower_and_compile(unit: &Unit, symbol: Symbol, scratch: &mut Scratch) -> Result<Compiled, String> {
    let isa = &*unit.target.isa;
    let mut function = clif::Function::with_name_signature(UserFuncName::default(), unit.signature_of(symbol));
    // Cranelift stores a tag less the first that it sees, and takes a difference of -1 for no tag.
    function.params.ensure_base_srcloc(clif::SourceLoc::new(0));
    let mut emit = Emitter::new(unit, FunctionBuilder::new(&mut function, &mut scratch.builder));
    let mut tags = Tags::default();
    match symbol {
        Symbol::Func(func) => control::lower(&mut emit, func, &mut tags),
        Symbol::Shim(shim) => shims::write(&mut emit, shim),
        _ => unreachable!("{symbol:?} is defined elsewhere"),
    }
    let Emitter { mut builder, symbols, counts, kept, .. } = emit;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    if unit.program.verify {
        cranelift_codegen::verify_function(&function, isa).map_err(|errors| errors.to_string())?;
    }
    let Program { is_optimized, knobs, .. } = unit.program;
    let is_rewritten = matches!(symbol, Symbol::Func(_)) && unit.target.is_x86() && *is_optimized && knobs.x86_optimize;
    if is_rewritten {
        function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 0));
        tags.number_instructions(&mut function);
    }
    let code = isa
        .compile_function(
            &function,
            &tree_in_layout_order(&function),
            &mut scratch.allocator,
            false,
            &mut Default::default(),
        )
        .map_err(|error| error.to_string())?
        .apply_params(&function.params);
    let is_fast = matches!(symbol, Symbol::Func(func) if !unit.module.functions[func].attributes.small);
    let legend = || {
        (0..)
            .zip(&symbols)
            .map(|(index, &it)| format!(";   name {index} is {}\n", unit.name_of(it)))
            .collect::<String>()
    };
    let offset_of = |slot: clif::StackSlot| {
        let frame = code.buffer.frame_layout().expect("a function has a frame");
        frame.stackslots[slot].offset as i32 - frame.frame_to_fp_offset as i32
    };
    let mut compiled = Compiled {
        symbol,
        bytes: code.code_buffer().to_vec(),
        alignment: code.buffer.alignment.max(if is_fast { FAST_ALIGNMENT } else { 1 }),
        relocations: code
            .buffer
            .relocs()
            .iter()
            .map(|it| relocation(it, &function, &symbols))
            .collect::<Result<_, _>>()?,
        unwind: code.create_unwind_info(isa).map_err(|error| error.to_string())?.map(Unwinding::Cranelift),
        stack_maps: stack_maps::of_function(symbol, &code),
        calls: code.buffer.call_sites().map(|call| call.ret_addr).collect(),
        kept: kept.into_iter().map(|(key, slot)| (key, offset_of(slot))).collect(),
        spans: match symbol {
            Symbol::Func(func) => tags.spans(&unit.module.functions[func], code.buffer.get_srclocs_sorted()),
            _ => Vec::new(),
        },
        clif: match unit.listing {
            Some(Listing::Clif) => legend() + &function.display().to_string(),
            _ => String::new(),
        },
    };
    if is_rewritten {
        let (function, counts, program) = (&function, &counts, unit.program);
        x86::optimize(&mut compiled, &x86::Source { function, code: &code, counts, program, is_small: !is_fast })?;
    }
    Ok(compiled)
}

/// Cranelift emits blocks in the reverse postorder of the dominator tree that it is given, and asks that tree nothing
/// else. So it is given the tree of a stand-in whose blocks simply jump from each to the next. Lowering walks this
/// order backwards and must meet uses before definitions, which holds while every block follows its real dominators.
fn tree_in_layout_order(function: &clif::Function) -> DominatorTree {
    let mut stand_in = clif::Function::new();
    for _ in 0..function.dfg.num_blocks() {
        stand_in.dfg.make_block();
    }
    let mut cursor = FuncCursor::new(&mut stand_in);
    for block in function.layout.blocks() {
        cursor.insert_block(block);
        match function.layout.next_block(block) {
            Some(next) => cursor.ins().jump(next, &[]),
            None => cursor.ins().return_(&[]),
        };
    }
    DominatorTree::with_function(&stand_in, &ControlFlowGraph::with_function(&stand_in))
}

fn relocation(found: &FinalizedMachReloc, function: &clif::Function, symbols: &[Symbol]) -> Result<Relocation, String> {
    let target = match found.target {
        FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
            Some(symbols[function.params.user_named_funcs()[name].index as usize])
        }
        FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => library_symbol(call),
        _ => None,
    };
    let target = target.ok_or_else(|| format!("unexpected reference to {:?}", found.target))?;
    Ok(Relocation { offset: found.offset, kind: found.kind, target, addend: found.addend })
}
