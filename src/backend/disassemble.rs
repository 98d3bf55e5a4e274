//! Reads machine code back as assembly, each instruction with the source position that it came from.
//!
//! Cranelift's own listing has no offsets to join positions on, and shows branches that it later removes.

use std::collections::BTreeMap;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic, OpKind};
use rayon::prelude::*;
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv8::a64;

use super::abi::Symbol;
use super::compile::{Compiled, Relocation};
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
    content: Content,
}

/// What lies at a label.
#[derive(Clone, Copy)]
enum Content {
    Code,
    JumpTable,
    Constant,
}

/// Of the program's own functions, without the shims.
pub fn disassemble(module: &Module, target: &Target, program: Program) -> Result<Vec<Disassembly>, Error> {
    let unit = Unit::new(module, target, &program, None);
    let read = |code: &Compiled| match code.symbol {
        Symbol::Func(func) => Some(Disassembly { func, bytes: code.bytes.len(), lines: lines(&unit, code) }),
        _ => None,
    };
    Ok(unit.compile_all()?.par_iter().filter_map(read).collect())
}

/// For `--emit asm`.
pub(super) fn text(unit: &Unit, code: &Compiled) -> String {
    let indent = |line: &Line| if line.text.ends_with(':') { "" } else { "    " };
    lines(unit, code).iter().map(|line| format!("{}{}\n", indent(line), line.text)).collect()
}

fn lines(unit: &Unit, code: &Compiled) -> Vec<Line> {
    let symbols: BTreeMap<u32, &Relocation> = code.relocations.iter().map(|it| (it.offset, it)).collect();
    let mut formatter = intel_formatter();
    let (mut lines, mut labels) = (Vec::new(), BTreeMap::new());
    let mut offset = 0;
    while let Some(bytes) = code.bytes.get(offset as usize..).filter(|rest| !rest.is_empty()) {
        let span = code.spans[..code.spans.partition_point(|span| span.start <= offset)].last();
        let (span_start, pos) = span.map_or((0, Pos::NONE), |span| (span.start, span.pos));
        // Data follows the code that reads it, and lasts until the next span or label.
        let (start, content) = labels.range(span_start..=offset).next_back().unwrap_or((&0, &Content::Code));
        let (decoded, pos) = match content {
            Content::Code if unit.target.is_x86() => (decode_x86(bytes, offset, &mut formatter), pos),
            Content::Code => (decode_arm(bytes, offset), pos),
            Content::JumpTable => (decode_table_entry(bytes, *start), pos),
            Content::Constant => (None, Pos::NONE),
        };
        let Decoded { length, mut text, reference } = decoded.unwrap_or_else(|| data(bytes));
        match (symbols.range(offset..offset + length).next(), reference) {
            (Some((_, found)), Some(reference)) => {
                // An x86-64 addend also takes off the distance from the field to the end of the instruction.
                let extra =
                    found.addend + if unit.target.is_x86() { i64::from(offset + length - found.offset) } else { 0 };
                let suffix = if extra == 0 { String::new() } else { format!("{extra:+}") };
                text = text.replace(&reference.spelling, &(unit.name_of(found.target) + &suffix));
            }
            (Some((_, found)), None) => text += &format!(" ; {}", unit.name_of(found.target)),
            (None, Some(Reference { offset, spelling, content })) => {
                text = text.replace(&spelling, &label(offset));
                labels.insert(offset, content);
            }
            (None, None) => {}
        }
        lines.push(Line { offset, text, pos });
        // Padding must not swallow the start of what it aligns.
        offset = labels.range(offset + 1..offset + length).next().map_or(offset + length, |(&next, _)| next);
    }
    let heading = |offset| labels.get(&offset).map(|_| Line { offset, text: label(offset) + ":", pos: Pos::NONE });
    lines.into_iter().flat_map(|line| heading(line.offset).into_iter().chain([line])).collect()
}

fn label(offset: u32) -> String {
    format!(".L{offset:x}")
}

/// An entry is the distance from the table's start to its target.
fn decode_table_entry(bytes: &[u8], table: u32) -> Option<Decoded> {
    let offset = table.wrapping_add(u32::from_le_bytes(*bytes.first_chunk()?));
    let reference = Reference { offset, spelling: label(offset), content: Content::Code };
    Some(Decoded { length: 4, text: format!(".long {} - {}", label(offset), label(table)), reference: Some(reference) })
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
    let target = match inst.op0_kind() {
        OpKind::NearBranch64 => Some((inst.near_branch64(), Content::Code)),
        _ if !inst.is_ip_rel_memory_operand() => None,
        _ if inst.mnemonic() == Mnemonic::Lea => Some((inst.ip_rel_memory_address(), Content::JumpTable)),
        _ => Some((inst.ip_rel_memory_address(), Content::Constant)),
    };
    let reference = target.map(|(at, content)| Reference { offset: at as u32, spelling: format!("{at:#x}"), content });
    Some(Decoded { length: inst.len() as u32, text, reference })
}

fn decode_arm(bytes: &[u8], offset: u32) -> Option<Decoded> {
    let inst = a64::InstDecoder::default().decode(&mut U8Reader::new(bytes)).ok()?;
    let content = match inst.opcode {
        a64::Opcode::ADR => Content::JumpTable,
        a64::Opcode::LDR => Content::Constant,
        _ => Content::Code,
    };
    let reference = inst.operands.iter().find_map(|operand| match *operand {
        a64::Operand::PCOffset(distance) => {
            Some(Reference { offset: offset.wrapping_add(distance as u32), spelling: operand.to_string(), content })
        }
        _ => None,
    });
    Some(Decoded { length: 4, text: inst.to_string(), reference })
}
