//! How values cross between Kelvin and C, where Cranelift's signatures are not enough.
//!
//! An `extern fn` does not say whether its function is variadic. On x86-64 every call therefore sets `al`, as a
//! variadic one must. Apple's AArch64 puts variadic arguments on the stack, which can only be done for the
//! [functions that are known](CSignature::fixed_params) to take them.

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;

use super::Unit;
use super::abi::clif_type;
use super::emitter::{Emitter, Words};
use crate::ir::{CSignature, Storage};

/// AArch64 has this many registers for integer arguments, and as many for floats.
const ARGUMENT_REGISTERS: usize = 8;

/// `mov al, 8; jmp …`, which stands between x86-64 code and each C function. The ABI asks only for an upper bound on
/// the vector registers that hold arguments.
pub const X86_TRAMPOLINE: [u8; 7] = [0xb0, 8, 0xe9, 0, 0, 0, 0];

/// What a call of C passes in one place.
#[derive(Clone, Copy)]
enum Passed {
    Argument(usize),
    /// The argument's bits as a whole word.
    Variadic(usize),
    /// Uses up a register, so that what follows goes on the stack.
    Padding,
}

fn c_type(storage: Storage) -> clif::Type {
    match storage {
        Storage::Byte => types::I8,
        Storage::I32 | Storage::U32 => types::I32,
        _ => clif_type(storage.ty()),
    }
}

impl Unit<'_> {
    fn is_apple_aarch64(&self) -> bool {
        self.target.isa.default_call_conv() == CallConv::AppleAarch64
    }

    /// Variadic arguments go in the registers too, since a program may have a plain function of the same name.
    fn passed(&self, to: &CSignature) -> Vec<Passed> {
        let all = 0..to.params.len();
        let Some(fixed) = to.fixed_params().filter(|_| self.is_apple_aarch64()) else {
            return all.map(Passed::Argument).collect();
        };
        let (floats, integers): (Vec<usize>, Vec<usize>) = all.clone().partition(|&it| to.params[it] == Storage::Float);
        let integers = integers.into_iter().map(Passed::Argument).chain(std::iter::repeat(Passed::Padding));
        let floats = floats.into_iter().map(Passed::Argument).take(ARGUMENT_REGISTERS);
        integers.take(ARGUMENT_REGISTERS).chain(floats).chain(all.skip(fixed).map(Passed::Variadic)).collect()
    }

    pub(super) fn extern_signature(&self, of: &CSignature) -> clif::Signature {
        let storage = |passed| if let Passed::Argument(index) = passed { of.params[index] } else { Storage::Int };
        self.c_signature(&self.passed(of).into_iter().map(storage).collect::<Vec<_>>(), of.result)
    }

    pub(super) fn c_signature(&self, params: &[Storage], result: Option<Storage>) -> clif::Signature {
        let abi = |storage: Storage, is_extended: bool| match AbiParam::new(c_type(storage)) {
            param if is_extended && param.value_type == types::I8 => param.uext(),
            param => param,
        };
        let mut integers = 0;
        let params = params.iter().map(|&storage| {
            integers += usize::from(storage != Storage::Float);
            // Apple packs narrow arguments on the stack, where Cranelift would store a whole word for an extended one.
            abi(storage, integers <= ARGUMENT_REGISTERS || !self.is_apple_aarch64())
        });
        let returns = result.map(|storage| abi(storage, true)).into_iter().collect();
        clif::Signature { params: params.collect(), returns, call_conv: self.target.isa.default_call_conv() }
    }
}

impl Emitter<'_> {
    /// Kelvin's values as the arguments of [`Unit::extern_signature`].
    pub fn c_arguments(&mut self, to: &CSignature, args: &[clif::Value]) -> Words {
        let all = self.unit.passed(to);
        let argument = |passed| match passed {
            Passed::Argument(index) => self.narrow(to.params[index], args[index]),
            Passed::Variadic(index) => match to.params[index] {
                Storage::Float => self.ins().bitcast(types::I64, MemFlagsData::new(), args[index]),
                Storage::Bool => self.ins().uextend(types::I64, args[index]),
                _ => args[index],
            },
            Passed::Padding => self.int(0),
        };
        all.into_iter().map(argument).collect()
    }

    /// A value as C has it.
    pub fn narrow(&mut self, storage: Storage, value: clif::Value) -> clif::Value {
        match storage {
            Storage::Byte | Storage::I32 | Storage::U32 => self.ins().ireduce(c_type(storage), value),
            _ => value,
        }
    }

    /// A value from C as Kelvin has it.
    pub fn widen(&mut self, storage: Storage, value: clif::Value) -> clif::Value {
        match storage {
            Storage::Byte | Storage::U32 => self.ins().uextend(types::I64, value),
            Storage::I32 => self.ins().sextend(types::I64, value),
            _ => value,
        }
    }
}
