//! Writes one Cranelift function. It names other things by [`Symbol`], so it needs no access to the object.

use std::collections::BTreeMap;

use cranelift_codegen::ir::{
    self as clif, ExtFuncData, ExternalName, FuncRef, GlobalValue, GlobalValueData, InstBuilder, MemFlagsData,
    TrapCode, UserExternalName, types,
};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Unit;
use super::abi::{Data, Destination, Symbol, clif_type, kelvin_signature};
use crate::ir::{ChainSlot, Const, Lanes, Storage, Type};

pub type Words = SmallVec<[clif::Value; 4]>;

/// Checks come before every access, so none can trap.
pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();
/// A buffer is only aligned to its elements.
pub const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

pub struct Emitter<'a> {
    pub unit: &'a Unit<'a>,
    pub builder: FunctionBuilder<'a>,
    /// The function's external names are indices into this.
    pub symbols: Vec<Symbol>,
    /// How often each block runs.
    pub counts: SecondaryMap<clif::Block, f64>,
    pub kept: BTreeMap<ChainSlot, clif::StackSlot>,
    functions: FxHashMap<(Symbol, usize), FuncRef>,
    data: FxHashMap<Data, GlobalValue>,
}

impl<'a> Emitter<'a> {
    pub fn new(unit: &'a Unit<'a>, builder: FunctionBuilder<'a>) -> Emitter<'a> {
        let (symbols, counts, kept, functions, data) = Default::default();
        Emitter { unit, builder, symbols, counts, kept, functions, data }
    }

    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    fn external_name(&mut self, symbol: Symbol) -> ExternalName {
        self.symbols.push(symbol);
        let name = UserExternalName::new(0, self.symbols.len() as u32 - 1);
        ExternalName::user(self.builder.func.declare_imported_user_function(name))
    }

    /// A function that will be given only its first `arity` arguments, which leaves whatever is in the other registers.
    pub fn function_with_arity(&mut self, symbol: Symbol, arity: usize) -> FuncRef {
        if let Some(&known) = self.functions.get(&(symbol, arity)) {
            return known;
        }
        let mut signature = self.unit.signature_of(symbol);
        signature.params.truncate(arity);
        let (signature, name) = (self.builder.import_signature(signature), self.external_name(symbol));
        let imported = self.builder.import_function(ExtFuncData { name, signature, colocated: true, patchable: false });
        self.functions.insert((symbol, arity), imported);
        imported
    }

    pub fn function(&mut self, symbol: Symbol) -> FuncRef {
        self.function_with_arity(symbol, usize::MAX)
    }

    pub fn address(&mut self, data: Data) -> clif::Value {
        let global = self.data.get(&data).copied().unwrap_or_else(|| {
            let name = self.external_name(Symbol::Data(data));
            self.builder.create_global_value(GlobalValueData::Symbol {
                name,
                offset: 0.into(),
                colocated: true,
                tls: false,
            })
        });
        self.data.insert(data, global);
        self.ins().symbol_value(types::I64, global)
    }

    pub fn int(&mut self, value: i64) -> clif::Value {
        self.ins().iconst(types::I64, value)
    }

    /// Made afresh at each use: most fold into the instruction, and the rest hold no register in between.
    pub fn constant(&mut self, constant: Const) -> clif::Value {
        match constant {
            Const::Int(int) => self.int(int),
            Const::Float(0) => self.ins().f64const(0.0),
            // One load from the constant pool, where `f64const` goes through an integer register.
            Const::Float(bits) if self.unit.target.is_x86() => {
                let vector = self.pooled(Lanes::F64, &u128::from(bits).to_le_bytes());
                self.ins().extractlane(vector, 0)
            }
            Const::Float(bits) => self.ins().f64const(f64::from_bits(bits)),
            Const::Bool(bool) => self.ins().iconst(types::I8, i64::from(bool)),
            Const::Null | Const::NoCode => self.int(0),
            Const::Zeros(lanes) => self.pooled(lanes, &[0; 16]),
            Const::Func(func) => {
                let function = self.function(Symbol::Func(func));
                self.ins().func_addr(types::I64, function)
            }
            Const::Text(text) => self.address(Data::Text(text)),
            Const::Table(table) => self.address(Data::Table(table)),
            Const::Elements(table) => self.address(Data::Elements(table)),
            Const::Globals => self.address(Data::Globals),
        }
    }

    pub fn pooled(&mut self, lanes: Lanes, bytes: &[u8]) -> clif::Value {
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        self.ins().vconst(clif_type(Type::Vector(lanes)), constant)
    }

    pub fn load(&mut self, storage: Storage, address: clif::Value, offset: i32) -> clif::Value {
        match storage {
            Storage::Byte => self.ins().uload8(types::I64, TRUSTED, address, offset),
            Storage::U32 => self.ins().uload32(TRUSTED, address, offset),
            _ => self.ins().load(clif_type(storage.ty()), TRUSTED, address, offset),
        }
    }

    pub fn store(&mut self, storage: Storage, value: clif::Value, address: clif::Value, offset: i32) {
        match storage {
            Storage::Byte => self.ins().istore8(TRUSTED, value, address, offset),
            Storage::U32 => self.ins().istore32(TRUSTED, value, address, offset),
            _ => self.ins().store(TRUSTED, value, address, offset),
        };
    }

    /// A new value for the same integer, which the register allocator places by itself. Cranelift has no copy, and would
    /// see through an addition of 0 wherever it builds an address. `x86/simplify.rs` makes a move of the multiplication.
    pub fn untie(&mut self, value: clif::Value) -> clif::Value {
        if self.unit.target.is_x86() {
            let one = self.int(1);
            self.ins().imul(value, one)
        } else {
            let zero = self.int(0);
            self.ins().rotr(value, zero)
        }
    }

    pub fn call(&mut self, destination: Destination, args: &[clif::Value]) -> Words {
        let call = match destination.symbol() {
            Ok(symbol) => {
                let function = self.function(symbol);
                self.ins().call(function, args)
            }
            Err(sig) => {
                let signature =
                    self.builder.import_signature(kelvin_signature(&self.unit.module.decls.signatures[sig]));
                self.ins().call_indirect(signature, args[0], &args[1..])
            }
        };
        self.builder.inst_results(call).into()
    }

    /// The types of a call's arguments and of its results.
    pub fn types_of(&self, destination: Destination) -> (Vec<clif::Type>, Vec<clif::Type>) {
        let (address, signature) = match destination.symbol() {
            Ok(symbol) => (None, self.unit.signature_of(symbol)),
            Err(sig) => (Some(types::I64), kelvin_signature(&self.unit.module.decls.signatures[sig])),
        };
        let params = address.into_iter().chain(signature.params.iter().map(|param| param.value_type));
        (params.collect(), signature.returns.iter().map(|result| result.value_type).collect())
    }

    pub fn unreachable(&mut self) {
        self.ins().trap(TrapCode::unwrap_user(1));
    }

    pub fn cold_block(&mut self) -> clif::Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }
}
