//! Which lines ran: as a table, and as an LCOV tracefile, which editors and `genhtml` read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::profile::{Profile, is_library};
use crate::report::{Column, matched_share, table};
use crate::source::printable;

#[derive(Default)]
struct Record<'a> {
    /// The line and the entries of each function.
    functions: BTreeMap<&'a str, (u32, u64)>,
    /// The lines on which the functions that were compiled start.
    starts: BTreeSet<u32>,
    lines: BTreeMap<u32, u64>,
}

/// Paths are relative to the root file's folder. The standard library is left out, since it is in no file, and so are the
/// tests' own lines.
fn records(profile: &Profile) -> BTreeMap<&str, Record<'_>> {
    let (mut records, mut in_tests): (BTreeMap<&str, Record>, _) = (BTreeMap::new(), BTreeSet::new());
    for counts in profile.functions().filter(|counts| !counts.shape.synthetic) {
        let file = profile.layout.file_of(counts.shape);
        if counts.shape.name.starts_with("test \"") {
            in_tests
                .extend(counts.shape.blocks.iter().flat_map(|block| &block.statements).map(|&(line, _)| (file, line)));
            continue;
        }
        let record = records.entry(file).or_default();
        let (_, entries) = record.functions.entry(&counts.shape.name).or_insert((counts.shape.line, 0));
        *entries = entries.saturating_add(counts.entry);
        record.starts.insert(counts.shape.line);
    }
    for ((file, line), count) in profile.line_counts().into_iter().filter(|(line, _)| !in_tests.contains(line)) {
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
    records.retain(|file, _| !is_library(file));
    records
}

/// A line that ran only in part counts as missed, and is listed in parentheses.
pub fn coverage_text(profile: &Profile) -> String {
    let (records, counts) = (records(profile), profile.lines().0);
    let row = |name: &str, (ran, all): (usize, usize), missed: Vec<String>| {
        let share = matched_share(if all == 0 { 1.0 } else { ran as f64 / all as f64 });
        vec![printable(name), format!("{ran} of {all}"), share, missed.join(", ")]
    };
    let (mut rows, mut total) = (Vec::new(), (0, 0));
    for (&file, Record { lines, .. }) in &records {
        let ran = |line| counts.get(&(file, line)).map_or((false, false), |it| (it.hottest > 0, it.coldest > 0));
        let lines: Vec<(u32, (bool, bool))> = lines.keys().map(|&line| (line, ran(line))).collect();
        let missed = lines.chunk_by(|a, b| a.1 == b.1).filter_map(|run| {
            let ((first, (in_part, wholly)), (last, _)) = (run[0], run[run.len() - 1]);
            let range = if first == last { first.to_string() } else { format!("{first}-{last}") };
            (!wholly).then(|| if in_part { format!("({range})") } else { range })
        });
        let whole = lines.iter().filter(|(_, (_, wholly))| *wholly).count();
        rows.push(row(file, (whole, lines.len()), missed.collect()));
        total = (total.0 + whole, total.1 + lines.len());
    }
    rows.extend((records.len() > 1).then(|| row("all", total, Vec::new())));
    table(
        &[Column::Left("file"), Column::Right("lines that ran"), Column::Right(""), Column::Left("missed (in part)")],
        rows,
    )
}

pub fn profile_lcov(profile: &Profile) -> String {
    let mut records = records(profile);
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
    for (file, Record { functions, lines, .. }) in &records {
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
