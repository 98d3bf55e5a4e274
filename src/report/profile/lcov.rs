//! A profile as an LCOV tracefile, which editors and `genhtml` read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::profile::{Profile, is_library};
use crate::source::printable;

#[derive(Default)]
struct Record<'a> {
    /// The line and the entries of each function.
    functions: BTreeMap<&'a str, (u32, u64)>,
    /// The lines on which the functions that were compiled start.
    starts: BTreeSet<u32>,
    lines: BTreeMap<u32, u64>,
}

/// Paths are relative to the root file's folder. The standard library is left out, since it is in no file.
pub fn profile_lcov(profile: &Profile) -> String {
    let mut records: BTreeMap<&str, Record> = BTreeMap::new();
    for counts in profile.functions().filter(|counts| !counts.shape.synthetic) {
        let record = records.entry(profile.layout.file_of(counts.shape)).or_default();
        let (_, entries) = record.functions.entry(&counts.shape.name).or_insert((counts.shape.line, 0));
        *entries = entries.saturating_add(counts.entry);
        record.starts.insert(counts.shape.line);
    }
    for ((file, line), count) in profile.line_counts() {
        records.entry(file).or_default().lines.insert(line, count);
    }
    for function in &profile.layout.unreached {
        let record = records.entry(&function.file).or_default();
        // In a merge, another program may have called it.
        if !record.starts.contains(&function.line) {
            record.functions.entry(&function.name).or_insert((function.line, 0));
        }
        function.lines.iter().for_each(|&line| _ = record.lines.entry(line).or_default());
    }
    // `genhtml` wants the line on which a function starts to have a count, above zero if it ran.
    for Record { functions, lines, .. } in records.values_mut() {
        let mut entered: BTreeMap<u32, u64> = BTreeMap::new();
        for &(line, entries) in functions.values() {
            entered.entry(line).and_modify(|sum| *sum = sum.saturating_add(entries)).or_insert(entries);
        }
        entered.retain(|line, _| lines.get(line).is_none_or(|&count| count == 0));
        lines.extend(entered);
    }
    let mut text = String::new();
    for (file, Record { functions, lines, .. }) in records.iter().filter(|(file, _)| !is_library(file)) {
        _ = writeln!(text, "TN:\nSF:{}", printable(file));
        // A comma ends a field.
        let named = || functions.iter().map(|(name, &numbers)| (printable(name).replace(',', ";"), numbers));
        named().for_each(|(name, (line, _))| _ = writeln!(text, "FN:{line},{name}"));
        named().for_each(|(name, (_, entries))| _ = writeln!(text, "FNDA:{entries},{name}"));
        _ = writeln!(text, "FNF:{}\nFNH:{}", functions.len(), functions.values().filter(|it| it.1 > 0).count());
        lines.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        _ = writeln!(
            text,
            "LF:{}\nLH:{}\nend_of_record",
            lines.len(),
            lines.values().filter(|&&count| count > 0).count()
        );
    }
    text
}
