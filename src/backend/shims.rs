//! The small functions between Kelvin's calling convention and the others.

use cranelift_codegen::ir::{self as clif, InstBuilder, StackSlotData, StackSlotKind, types};

use super::Unit;
use super::abi::{C_CALL_SIZE, Data, Destination, Helper, ProgramField, Shim, Symbol};
use super::emitter::{Emitter, TRUSTED, Words};
use super::needs::{TIMER, only_computes};
use crate::ir::{Extern, Func, Storage};

/// The shims that the runtime, C or the loader calls.
pub fn entry_points<'a>(unit: &Unit<'a>) -> impl Iterator<Item = Shim> + 'a {
    let module = unit.module;
    let exports =
        module.defined().filter(|(_, function)| function.export.is_some()).map(|(func, _)| Shim::Export(func));
    let may_be_unloaded = unit.needs.has_exports && unit.needs.takes_turns && unit.target.is_linux();
    module
        .main
        .into_iter()
        .flat_map(|_| [Shim::Entry, Shim::Main])
        .chain(module.init.map(|_| Shim::Init))
        .chain(exports)
        .chain(may_be_unloaded.then_some(Shim::Unload))
}

/// The shims that a use of this symbol needs: itself if it is one, and any that it calls.
pub fn behind(symbol: Symbol) -> impl Iterator<Item = Symbol> {
    let inner = match symbol {
        Symbol::Shim(Shim::ThroughMemory(destination)) => destination.symbol().ok(),
        _ => None,
    };
    inner.into_iter().chain([symbol]).filter(|symbol| matches!(symbol, Symbol::Shim(_)))
}

pub fn write(emit: &mut Emitter, shim: Shim) {
    let entry = emit.builder.create_block();
    emit.builder.append_block_params_for_function_params(entry);
    emit.builder.switch_to_block(entry);
    let mut params = Words::from(emit.builder.block_params(entry));
    let module = emit.unit.module;
    let results = match shim {
        Shim::Entry | Shim::Panic => {
            params.push(emit.address(Data::Program));
            emit.call(Destination::Helper(if shim == Shim::Entry { Helper::Main } else { Helper::Panic }), &params)
        }
        Shim::Init => emit.call(Destination::Func(module.init.expect("there are globals")), &[]),
        Shim::Main => {
            let status = emit.call(Destination::Func(module.main.expect("there is a main")), &[]);
            if status.is_empty() { Words::from_elem(emit.int(0), 1) } else { status }
        }
        Shim::Export(func) => export(emit, func, &params),
        Shim::CallC(callee) => call_c(emit, callee, &params),
        Shim::Unload => {
            let program = emit.address(Data::Program);
            emit.call(Destination::Helper(Helper::Unload), &[program])
        }
        Shim::Preserving => {
            let (signature, inner) =
                (emit.builder.import_signature(emit.unit.c_words(1, 0)), emit.load(Storage::Code, params[0], 0));
            emit.ins().call_indirect(signature, inner, &params);
            Words::new()
        }
        Shim::ThroughMemory(destination) => {
            let (types, _) = emit.types_of(destination);
            let args: Words =
                (8..).step_by(8).zip(types).map(|(at, ty)| emit.ins().load(ty, TRUSTED, params[0], at)).collect();
            for (offset, result) in (8..).step_by(8).zip(emit.call(destination, &args)) {
                emit.ins().store(TRUSTED, result, params[0], offset);
            }
            Words::new()
        }
    };
    emit.ins().return_(&results);
}

fn export(emit: &mut Emitter, func: Func, params: &[clif::Value]) -> Words {
    let (signature, needs) = (emit.unit.export_of(func), emit.unit.needs.of_export(func));
    if needs != 0 {
        enter(emit, needs);
    } else if emit.unit.needs.must_start {
        start_once(emit);
        if emit.unit.program.is_sampling {
            enter(emit, TIMER);
        }
    }
    let args: Words =
        params.iter().zip(&signature.params).map(|(&param, &storage)| emit.widen(storage, param)).collect();
    let results = emit.call(Destination::Func(func), &args);
    if needs != 0 {
        emit.call(Destination::Helper(Helper::Leave), &[]);
    }
    results.into_iter().zip(signature.result).map(|(result, storage)| emit.narrow(storage, result)).collect()
}

fn enter(emit: &mut Emitter, needs: u8) {
    let args = [emit.address(Data::Program), emit.int(needs.into())];
    emit.call(Destination::Helper(Helper::Enter), &args);
}

/// Takes a turn only if the object is yet to be started.
fn start_once(emit: &mut Emitter) {
    let (first, running) = (emit.cold_block(), emit.builder.create_block());
    let program = emit.address(Data::Program);
    let state = emit.load(Storage::Int, program, ProgramField::State.offset() as i32);
    emit.ins().brif(state, running, &[], first, &[]);
    emit.builder.switch_to_block(first);
    enter(emit, 0);
    emit.call(Destination::Helper(Helper::Leave), &[]);
    emit.ins().jump(running, &[]);
    emit.builder.switch_to_block(running);
}

fn call_c(emit: &mut Emitter, callee: Extern, args: &[clif::Value]) -> Words {
    if only_computes(emit.unit.module, emit.unit.program, callee) {
        return emit.call(Destination::Extern(callee), args);
    }
    let record = emit.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, C_CALL_SIZE, 3));
    let tell = |emit: &mut Emitter, helper| {
        let record = emit.ins().stack_addr(types::I64, record, 0);
        emit.call(Destination::Helper(helper), &[record]);
    };
    tell(emit, Helper::CallC);
    let results = emit.call(Destination::Extern(callee), args);
    tell(emit, Helper::ReturnFromC);
    results
}
