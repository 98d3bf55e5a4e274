//! The small functions between Kelvin's calling convention and the others.

use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::abi::{Data, Destination, Helper, ProgramField, Shim};
use super::emitter::{Emitter, TRUSTED, Words};
use crate::ir::{Func, Module, Storage};

/// The shims that the runtime or C calls.
pub fn entry_points(module: &Module) -> impl Iterator<Item = Shim> + '_ {
    let exports =
        module.defined().filter(|(_, function)| function.export.is_some()).map(|(func, _)| Shim::Export(func));
    module
        .main
        .into_iter()
        .flat_map(|_| [Shim::Entry, Shim::Main])
        .chain(module.init.map(|_| Shim::Init))
        .chain(exports)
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

/// Starts the runtime on the first call, since a C program does not come in through our `main`.
fn export(emit: &mut Emitter, func: Func, params: &[clif::Value]) -> Words {
    let signature = emit.unit.export_of(func);
    let (first, running) = (emit.cold_block(), emit.builder.create_block());
    let program = emit.address(Data::Program);
    let started = emit.load(Storage::Int, program, ProgramField::Started.offset() as i32);
    emit.ins().brif(started, running, &[], first, &[]);
    emit.builder.switch_to_block(first);
    emit.call(Destination::Helper(Helper::StartLibrary), &[program]);
    emit.ins().jump(running, &[]);
    emit.builder.switch_to_block(running);
    let args: Words =
        params.iter().zip(&signature.params).map(|(&param, &storage)| emit.widen(storage, param)).collect();
    let results = emit.call(Destination::Func(func), &args);
    results.into_iter().zip(signature.result).map(|(result, storage)| emit.narrow(storage, result)).collect()
}
