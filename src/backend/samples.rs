//! The table that takes a sampled address to the counter of its block: `struct kelvin_code_table` in `runtime/kelvin.h`.
//!
//! A `--profile-sample` build reads it as it runs. A `-g` build keeps it in its file, for `kelvin profile import-perf`.

use cranelift_object::object::write::Object;
use gimli::write::Writer;
use rustc_hash::FxHashMap;

use super::abi::Symbol;
use super::object::Outcome;
use super::sections::{DwarfSections, Placed, Section, debug_section, in_text};
use crate::ir::Module;
use crate::profile::{SAMPLE_SECTION, SampleCounters};

/// The ranges, and then the calls.
pub fn table(module: &Module, functions: &[Placed]) -> Outcome<Section> {
    let counters = SampleCounters::new(module);
    let mut rows: FxHashMap<_, Vec<_>> = FxHashMap::default();
    counters.calls.iter().for_each(|row| rows.entry((row.caller, row.block, row.pos.origin)).or_default().push(row));
    let mut calls: Vec<[u32; 5]> = Vec::new();
    for placed in functions {
        let Symbol::Func(func) = placed.code.symbol else { continue };
        let ends =
            placed.code.spans.iter().skip(1).map(|span| placed.start + u64::from(span.start)).chain([placed.end()]);
        for (span, end) in placed.code.spans.iter().zip(ends) {
            for row in rows.get(&(func, span.block, span.pos.origin)).into_iter().flatten() {
                let (start, blocks) = (placed.start + u64::from(span.start), module.functions[row.callee].blocks.len());
                calls.push([start.try_into()?, end.try_into()?, counters.first[row.callee], blocks as u32, row.first]);
            }
        }
    }
    let mut section = ranges(&counters, functions)?;
    section.write_u64(calls.len() as u64)?;
    // With zeros up to a whole word.
    calls.as_flattened().iter().chain(&[0][..calls.len() % 2]).try_for_each(|&word| section.write_u32(word))?;
    Ok(section)
}

fn ranges(counters: &SampleCounters, functions: &[Placed]) -> Outcome<Section> {
    let mut ranges: Vec<(u64, u32)> = Vec::new();
    for placed in functions {
        let Symbol::Func(func) = placed.code.symbol else { continue };
        ranges.pop_if(|last| last.0 == placed.start);
        for span in &placed.code.spans {
            ranges.push((placed.start + u64::from(span.start), counters.first[func] + span.block.as_u32()));
        }
        ranges.push((placed.end(), 0));
    }
    ranges.dedup_by_key(|&mut (_, counter)| counter);
    let mut section = Section::new();
    section.write_address(in_text(0), 8)?;
    section.write_u64(ranges.len() as u64)?;
    for (start, counter) in ranges {
        section.write_u32(start.try_into()?)?;
        section.write_u32(counter)?;
    }
    Ok(section)
}

pub fn add_for_perf(object: &mut Object, header: &[u8], module: &Module, functions: &[Placed]) -> Outcome<()> {
    let (mut section, id) = (table(module, functions)?, debug_section(object, SAMPLE_SECTION));
    section.write(header)?;
    section.add_to(object, id, &DwarfSections::default())
}
