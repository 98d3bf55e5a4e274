//! Puts compiled functions, and the data that they refer to, in an ELF or Mach-O object.

use std::collections::BTreeMap;
use std::error::Error;

use cranelift_codegen::binemit::Reloc;
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module as _, ModuleReloc, ModuleRelocTarget};
use cranelift_object::{ObjectBuilder, ObjectModule};
use rustc_hash::FxHashMap;

use super::abi::{Data, Shim, Symbol};
use super::c_calls::X86_TRAMPOLINE;
use super::compile::Compiled;
use super::data::Contents;
use super::sections::{self, Placed};
use super::traces::Traces;
use super::{Traced, Unit, dwarf, loading, samples, stack_maps};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

struct Writer<'a> {
    unit: &'a Unit<'a>,
    object: ObjectModule,
    functions: FxHashMap<Symbol, FuncId>,
    data: FxHashMap<Data, DataId>,
    /// Data that has been declared, and is still to be defined.
    waiting: Vec<(DataId, Contents)>,
    /// On x86-64, the trampoline of each C function, and the function.
    trampolines: BTreeMap<FuncId, FuncId>,
}

pub fn write(unit: &Unit, code: &[Compiled]) -> Result<Traced, String> {
    let write = || -> Outcome<Traced> {
        let builder = ObjectBuilder::new(unit.target.isa.clone(), "kelvin", cranelift_module::default_libcall_names())?;
        let (object, functions, data) = (ObjectModule::new(builder), FxHashMap::default(), FxHashMap::default());
        let mut writer = Writer { unit, object, functions, data, waiting: Vec::new(), trampolines: BTreeMap::new() };
        code.iter().try_for_each(|function| writer.define(function))?;
        writer.define_trampolines()?;
        writer.finish(code)
    };
    write().map_err(|error| error.to_string())
}

impl Writer<'_> {
    /// Adds what depends on where the functions lie.
    fn finish(self, code: &[Compiled]) -> Outcome<Traced> {
        let (unit, mut product) = (self.unit, self.object.finish());
        let start =
            |code: &Compiled| product.object.symbol(product.function_symbol(self.functions[&code.symbol])).value;
        let placed: Vec<Placed> = code.iter().map(|code| Placed { code, start: start(code) }).collect();
        sections::add_unwind_tables(&mut product.object, &*unit.target.isa, &placed)?;
        if unit.module.main.is_some() && unit.target.is_linux() {
            sections::add_program_comment(&mut product.object);
        }
        if let Some(folder) = &unit.program.debug_folder {
            sections::add_dwarf(&mut product.object, &dwarf::describe(unit, folder, &placed)?)?;
        }
        if let Some(symbol) = self.data.get(&Data::CodeTable).map(|&id| product.data_symbol(id)) {
            samples::table(unit.module, &placed)?.define(&mut product.object, symbol)?;
        }
        if let Some(symbol) = self.data.get(&Data::StackMaps).map(|&id| product.data_symbol(id)) {
            stack_maps::table(&placed)?.define(&mut product.object, symbol)?;
        }
        let traces = Traces::new(unit, &placed);
        if let Some(symbol) = self.data.get(&Data::Traces).map(|&id| product.data_symbol(id)) {
            traces.table(unit.module)?.define(&mut product.object, symbol)?;
        }
        if let Some(header) = unit.program.sample_header.as_ref().filter(|_| unit.target.is_linux()) {
            samples::add_for_perf(&mut product.object, header, unit.module, &placed)?;
        }
        if let Some(symbol) = self.functions.get(&Symbol::Shim(Shim::Unload)).map(|&id| product.function_symbol(id)) {
            loading::add_destructor(&mut product.object, symbol)?;
        }
        Ok(Traced { object: product.emit()?, frames: traces.into_subjects() })
    }

    fn define(&mut self, code: &Compiled) -> Outcome<()> {
        let id = self.function(code.symbol)?;
        // Only an object with exports is of use in a shared library, where the runtime may be in another.
        let may_be_shared = self.unit.needs.has_exports && self.unit.target.is_linux();
        let mut bytes = code.bytes.clone();
        let mut relocations = Vec::with_capacity(code.relocations.len());
        for found in &code.relocations {
            let name = self.target(found.target)?;
            let mut relocation = ModuleReloc { offset: found.offset, kind: found.kind, name, addend: found.addend };
            if may_be_shared && found.target == Symbol::Data(Data::Runs) {
                loading::load_from_got(&mut bytes, &mut relocation);
            }
            relocations.push(relocation);
        }
        while let Some((data, contents)) = self.waiting.pop() {
            self.define_data(data, contents)?;
        }
        Ok(self.object.define_function_bytes(id, code.alignment.into(), &bytes, &relocations)?)
    }

    fn define_trampolines(&mut self) -> Outcome<()> {
        for (&trampoline, &callee) in &self.trampolines {
            let offset = X86_TRAMPOLINE.len() as u32 - 4;
            let jump = ModuleReloc { offset, kind: Reloc::X86CallPCRel4, name: callee.into(), addend: -4 };
            self.object.define_function_bytes(trampoline, 8, &X86_TRAMPOLINE, &[jump])?;
        }
        Ok(())
    }

    fn target(&mut self, symbol: Symbol) -> Outcome<ModuleRelocTarget> {
        Ok(match symbol {
            Symbol::Data(data) => self.data(data)?.into(),
            Symbol::Extern(_) if self.unit.target.is_x86() => {
                let (name, callee) = (format!("jump.{}", self.unit.name_of(symbol)), self.function(symbol)?);
                let trampoline = self.object.declare_function(&name, Linkage::Local, &self.unit.c_words(0, 0))?;
                self.trampolines.insert(trampoline, callee);
                trampoline.into()
            }
            _ => self.function(symbol)?.into(),
        })
    }

    fn function(&mut self, symbol: Symbol) -> Outcome<FuncId> {
        if let Some(&id) = self.functions.get(&symbol) {
            return Ok(id);
        }
        let linkage = match symbol {
            Symbol::Shim(Shim::Entry | Shim::Export(_)) => Linkage::Export,
            Symbol::Func(_) | Symbol::Shim(_) => Linkage::Local,
            _ => Linkage::Import,
        };
        // The code has been made, so the signature no longer matters, and two declarations of a C name cannot clash.
        let id = self.object.declare_function(&self.unit.name_of(symbol), linkage, &self.unit.c_words(0, 0))?;
        self.functions.insert(symbol, id);
        Ok(id)
    }

    /// Declares data when it is first referred to, so that unused literals are left out.
    fn data(&mut self, data: Data) -> Outcome<DataId> {
        if let Some(&id) = self.data.get(&data) {
            return Ok(id);
        }
        let (name, contents) = (self.unit.name_of(Symbol::Data(data)), self.unit.contents(data));
        let linkage = if contents.is_some() { Linkage::Local } else { Linkage::Import };
        let id = self.object.declare_data(&name, linkage, contents.as_ref().is_none_or(|it| it.is_writable), false)?;
        self.data.insert(data, id);
        self.waiting.extend(contents.map(|contents| (id, contents)));
        Ok(id)
    }

    fn define_data(&mut self, id: DataId, contents: Contents) -> Outcome<()> {
        let mut description = DataDescription::new();
        description.define(contents.bytes.into());
        description.set_align(contents.alignment);
        for (offset, symbol) in contents.pointers {
            let target = self.target(symbol)?;
            if matches!(symbol, Symbol::Data(_)) {
                let pointee = description.import_global_value(target);
                description.write_data_addr(offset, pointee, 0);
            } else {
                let pointee = description.import_function(target);
                description.write_function_addr(offset, pointee);
            }
        }
        Ok(self.object.define_data(id, &description)?)
    }
}
