//! The table that takes a sampled address to the counter of its block: `struct kelvin_code_table` in `runtime/kelvin.h`.
//!
//! A `--profile-sample` build reads it as it runs. A `-g` build keeps it in its file, for `kelvin profile import-perf`.

use cranelift_object::object::write::Object;
use gimli::write::Writer;

use super::abi::Symbol;
use super::object::Outcome;
use super::sections::{DwarfSections, Placed, Section, debug_section, in_text};
use crate::ir::Module;
use crate::profile::{SAMPLE_SECTION, sample_counters};

pub fn table(module: &Module, functions: &[Placed]) -> Outcome<Section> {
    let (first_counters, _) = sample_counters(module);
    let mut ranges: Vec<(u64, u32)> = Vec::new();
    for placed in functions {
        let Symbol::Func(func) = placed.code.symbol else { continue };
        ranges.pop_if(|last| last.0 == placed.start);
        for span in &placed.code.spans {
            ranges.push((placed.start + u64::from(span.start), first_counters[func] + span.block.as_u32()));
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
