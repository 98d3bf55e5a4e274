//! What an ELF object needs in order to go into a shared library as well as into an executable.

use cranelift_codegen::binemit::Reloc;
use cranelift_module::ModuleReloc;
use cranelift_object::object::write::{Object, Relocation, SymbolId};
use cranelift_object::object::{RelocationEncoding, RelocationFlags, RelocationKind, SectionFlags, SectionKind, elf};

use super::object::Outcome;

/// Rewrites the instruction that computes an address relative to the program counter, so that it loads the address
/// from the GOT. That reaches data in another library, and takes no more instructions.
///
/// Cranelift can only do so for all symbols or for none.
pub fn load_from_got(code: &mut [u8], relocation: &mut ModuleReloc) {
    const X86_MOV: u8 = 0x8b;
    const AARCH64_LDR: u32 = 0xf940_0000;
    const AARCH64_REGISTER_FIELDS: u32 = 0x3ff;
    let at = relocation.offset as usize;
    relocation.kind = match relocation.kind {
        // In an executable the linker turns it back into the `lea` that it was.
        Reloc::X86CallPCRel4 => {
            code[at - 2] = X86_MOV;
            Reloc::X86GOTPCRel4
        }
        Reloc::Aarch64AdrPrelPgHi21 => Reloc::Aarch64AdrGotPage21,
        Reloc::Aarch64AddAbsLo12Nc => {
            let add = code[at..].first_chunk_mut().expect("an instruction has four bytes");
            *add = (AARCH64_LDR | u32::from_le_bytes(*add) & AARCH64_REGISTER_FIELDS).to_le_bytes();
            Reloc::Aarch64Ld64GotLo12Nc
        }
        other => other,
    };
}

/// Has the loader call a function as the object is unloaded. By its priority it runs after the ordinary destructors,
/// which may still call exports, and before that of `runtime/unload.c`.
pub fn add_destructor(object: &mut Object, function: SymbolId) -> Outcome<()> {
    let section = object.add_section(Vec::new(), b".fini_array.00102".into(), SectionKind::Elf(elf::SHT_FINI_ARRAY));
    object.section_mut(section).flags = SectionFlags::Elf { sh_flags: (elf::SHF_ALLOC | elf::SHF_WRITE).into() };
    let offset = object.append_section_data(section, &[0; 8], 8);
    let (kind, encoding) = (RelocationKind::Absolute, RelocationEncoding::Generic);
    let flags = RelocationFlags::Generic { kind, encoding, size: 64 };
    Ok(object.add_relocation(section, Relocation { offset, symbol: function, addend: 0, flags })?)
}
