//! Reads machine code back as assembly, each instruction with the source position that it came from.
//!
//! Cranelift's own listing has no offsets to join positions on, and shows branches that it later removes.

use std::collections::{BTreeMap, BTreeSet};

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, OpKind};
use rayon::prelude::*;
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64;

use super::abi::Symbol;
use super::compile::Compiled;
use super::{Error, Program, Target, Unit};
use crate::ir::{Func, Module, Pos};

pub struct Disassembly {
    pub func: Func,
    pub bytes: usize,
    pub lines: Vec<Line>,
}

/// An instruction, a label or a word of data.
pub struct Line {
    pub offset: u32,
    pub text: String,
    pub pos: Pos,
}

struct Decoded {
    length: u32,
    text: String,
    reference: Option<Reference>,
}

/// An operand that is relative to the instruction's own address.
struct Reference {
    offset: u32,
    /// As it stands in the instruction's text.
    spelling: String,
    is_jump: bool,
}

/// Of the program's own functions, without the shims.
pub fn disassemble(module: &Module, target: &Target, program: Program) -> Result<Vec<Disassembly>, Error> {
    let program = Program { wants_spans: true, ..program };
    let unit = Unit::new(module, target, &program, None);
    let read = |code: &Compiled| match code.symbol {
        Symbol::Func(func) => Some(Disassembly { func, bytes: code.bytes.len(), lines: lines(&unit, code) }),
        _ => None,
    };
    Ok(unit.compile_all()?.par_iter().filter_map(read).collect())
}

fn lines(unit: &Unit, code: &Compiled) -> Vec<Line> {
    let symbols: BTreeMap<u32, Symbol> = code.relocations.iter().map(|it| (it.offset, it.target)).collect();
    let mut formatter = intel_formatter();
    let (mut lines, mut labels, mut tables) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let mut offset = 0;
    while let Some(bytes) = code.bytes.get(offset as usize..).filter(|rest| !rest.is_empty()) {
        let span = code.spans[code.spans.partition_point(|span| span.start <= offset) - 1];
        // Jump tables and constants follow the code that reads them, and last until the next span or jump target.
        let table = tables.range(span.start..=offset).next_back();
        let is_data = table.is_some_and(|table| labels.range(..=offset).next_back() == Some(table));
        let decoded = match unit.target.is_x86() {
            _ if is_data => None,
            true => decode_x86(bytes, offset, &mut formatter),
            false => decode_arm(bytes, offset),
        };
        let Decoded { length, mut text, reference } = decoded.unwrap_or_else(|| data(bytes));
        match (symbols.range(offset..offset + length).next(), reference) {
            (Some((_, &symbol)), Some(reference)) => text = text.replace(&reference.spelling, &unit.name_of(symbol)),
            (Some((_, &symbol)), None) => text += &format!(" ; {}", unit.name_of(symbol)),
            (None, Some(Reference { offset, spelling, is_jump })) => {
                text = text.replace(&spelling, &format!(".L{offset:x}"));
                labels.insert(offset);
                tables.extend((!is_jump).then_some(offset));
            }
            (None, None) => {}
        }
        lines.push(Line { offset, text, pos: if is_data { Pos::NONE } else { span.pos } });
        // Padding that was read as an instruction must not swallow the start of what it aligns.
        offset = tables.range(offset + 1..offset + length).next().copied().unwrap_or(offset + length);
    }
    let label =
        |offset| labels.contains(&offset).then(|| Line { offset, text: format!(".L{offset:x}:"), pos: Pos::NONE });
    lines.into_iter().flat_map(|line| label(line.offset).into_iter().chain([line])).collect()
}

fn data(bytes: &[u8]) -> Decoded {
    match bytes.first_chunk() {
        Some(&word) => {
            Decoded { length: 4, text: format!(".long {:#010x}", u32::from_le_bytes(word)), reference: None }
        }
        None => Decoded { length: 1, text: format!(".byte {:#04x}", bytes[0]), reference: None },
    }
}

fn intel_formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    formatter
}

fn decode_x86(bytes: &[u8], offset: u32, formatter: &mut IntelFormatter) -> Option<Decoded> {
    // An address far above any immediate or displacement, so that its spelling is found only once in the text.
    const BASE: u64 = 0x7777 << 32;
    let inst = Decoder::with_ip(64, bytes, BASE + u64::from(offset), DecoderOptions::NONE).decode();
    // Cranelift pads with zeros, which would read as an addition of bytes. It never emits one.
    if inst.is_invalid() || bytes[0] == 0 {
        return (bytes[0] == 0).then(|| data(&bytes[..1]));
    }
    let mut text = String::new();
    formatter.format(&inst, &mut text);
    let is_jump = inst.op0_kind() == OpKind::NearBranch64;
    let address = if is_jump { inst.near_branch64() } else { inst.ip_rel_memory_address() };
    let reference = (is_jump || inst.is_ip_rel_memory_operand()).then(|| Reference {
        offset: address as u32,
        spelling: format!("{address:#x}"),
        is_jump,
    });
    Some(Decoded { length: inst.len() as u32, text, reference })
}

fn decode_arm(bytes: &[u8], offset: u32) -> Option<Decoded> {
    let inst = a64::InstDecoder::default().decode(&mut U8Reader::new(bytes)).ok()?;
    let is_jump = !matches!(inst.opcode, a64::Opcode::ADR | a64::Opcode::LDR);
    let reference = inst.operands.iter().find_map(|operand| match *operand {
        a64::Operand::PCOffset(distance) => {
            Some(Reference { offset: offset.wrapping_add(distance as u32), spelling: operand.to_string(), is_jump })
        }
        _ => None,
    });
    Some(Decoded { length: 4, text: inst.to_string(), reference })
}
