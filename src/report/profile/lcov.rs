//! A profile as an LCOV tracefile, which editors and `genhtml` read.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::profile::Profile;
use crate::report::printable;

#[derive(Default)]
struct Record<'a> {
    /// The line and the entries of each function.
    functions: BTreeMap<&'a str, (u32, u64)>,
    lines: Vec<(u32, u64)>,
}

fn is_standard(file: &str) -> bool {
    file.starts_with("std/") && !file.ends_with(".kel")
}

/// Paths are relative to the root file's folder. The standard library is left out, since it is in no file.
pub fn profile_lcov(profile: &Profile) -> String {
    let mut records: BTreeMap<&str, Record> = BTreeMap::new();
    for counts in profile.functions().filter(|counts| !counts.shape.synthetic) {
        let record = records.entry(profile.layout.file_of(counts.shape)).or_default();
        let (_, entries) = record.functions.entry(&counts.shape.name).or_insert((counts.shape.line, 0));
        *entries = entries.saturating_add(counts.entry);
    }
    for ((file, line), count) in profile.line_counts() {
        records.entry(file).or_default().lines.push((line, count));
    }
    let mut text = String::new();
    for (file, Record { functions, lines }) in records.iter().filter(|(file, _)| !is_standard(file)) {
        _ = writeln!(text, "TN:\nSF:{}", printable(file));
        // A comma ends a field.
        let named = || functions.iter().map(|(name, &numbers)| (printable(name).replace(',', ";"), numbers));
        named().for_each(|(name, (line, _))| _ = writeln!(text, "FN:{line},{name}"));
        named().for_each(|(name, (_, entries))| _ = writeln!(text, "FNDA:{entries},{name}"));
        _ = writeln!(text, "FNF:{}\nFNH:{}", functions.len(), functions.values().filter(|it| it.1 > 0).count());
        lines.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        _ = writeln!(text, "LF:{}\nLH:{}\nend_of_record", lines.len(), lines.iter().filter(|it| it.1 > 0).count());
    }
    text
}
