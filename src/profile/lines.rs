//! The counts of lines, from those of their statements.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Profile;
use crate::ir::{self, Function, Module, Op};

/// How often a line's statements started.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct LineCount {
    /// Of its first statement, which is how often the line was reached.
    pub first: u64,
    /// Of its hottest, so a loop on one line has the count of its body.
    pub hottest: u64,
    pub coldest: u64,
}

/// For each file and line that has a statement.
pub struct Lines<File>(pub BTreeMap<(File, u32), LineCount>);

impl<File: Ord + Copy> Lines<File> {
    /// From the file, line and column of each statement, and its count. The instances of a template are summed.
    pub fn new(statements: impl IntoIterator<Item = ((File, u32, u32), u64)>) -> Lines<File> {
        let mut sums: BTreeMap<(File, u32, u32), u64> = BTreeMap::new();
        for ((file, line, column), count) in statements {
            // Column 0 is for an `else if` or an arm, which gives a line its count only if no statement does.
            let sum = sums.entry((file, line, column.wrapping_sub(1))).or_default();
            *sum = sum.saturating_add(count);
        }
        let mut lines = BTreeMap::new();
        for ((file, line, _), count) in sums {
            let counts =
                lines.entry((file, line)).or_insert(LineCount { first: count, hottest: count, coldest: count });
            (counts.hottest, counts.coldest) = (counts.hottest.max(count), counts.coldest.min(count));
        }
        Lines(lines)
    }

    /// Those that ran, ranked by their hottest statements, and with the counts of those.
    pub fn ranked(&self) -> Vec<((File, u32), u64)> {
        let mut lines: Vec<_> = self.0.iter().map(|(&line, counts)| (line, counts.hottest)).collect();
        lines.retain(|&(_, count)| count > 0);
        lines.sort_by_key(|&((_, line), count)| (Reverse(count), line));
        lines
    }
}

impl Lines<ir::File> {
    /// Of freshly lowered code that has been given a profile.
    pub fn of_module(module: &Module) -> Self {
        Lines::new(module.defined().filter(|(_, function)| function.measured).flat_map(|(_, it)| statements(it)))
    }
}

/// Each statement's place and count.
pub fn statements(function: &Function) -> Vec<((ir::File, u32, u32), u64)> {
    let (counts, mut statements) = (function.block_counts(), Vec::new());
    for (block, data) in &function.blocks {
        let places = data.insts.iter().filter(|inst| inst.op == Op::Statement && inst.pos.is_known()).map(|it| it.pos);
        statements.extend(places.map(|pos| ((pos.file, pos.line, pos.column), counts[block].round() as u64)));
    }
    statements
}

impl Profile {
    pub fn lines(&self) -> Lines<&str> {
        let mut statements = Vec::new();
        for function in self.functions() {
            let file = self.layout.file_of(function.shape);
            for (block, counts) in function.shape.blocks.iter().zip(function.statements()) {
                statements.extend(block.statements.iter().map(|&(line, column)| (file, line, column)).zip(counts));
            }
        }
        Lines::new(statements)
    }

    /// How often the first statement of each line started.
    pub fn line_counts(&self) -> BTreeMap<(&str, u32), u64> {
        self.lines().0.into_iter().map(|(line, counts)| (line, counts.first)).collect()
    }
}
