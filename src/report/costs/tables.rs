//! Costs by function, by line and by call stack, as text and as JSON.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Costs, Frame};
use crate::backend::Recording;
use crate::report::Column::{Left, Right};
use crate::report::{grouped, table, work_share};
use crate::source::printable;

const MAX_ROWS: usize = 15;
const MAX_STACKS: usize = 5;
const MAX_FRAMES: usize = 8;

/// What arose there, and what arose there or in anything that it called.
#[derive(Clone, Copy, Default)]
struct Sums {
    own: [u64; 2],
    total: [u64; 2],
}

impl<'a> Costs<'a> {
    /// A stack's own cost goes to its innermost frame that has a key. The costliest come first.
    fn sum_by<K: Ord + Copy>(&self, key: impl Fn(&Frame<'a>) -> Option<K>) -> Vec<(K, Sums)> {
        let mut sums = BTreeMap::<K, Sums>::new();
        for (frames, amounts) in &self.stacks {
            let add = |sum: &mut [u64; 2]| *sum = [0, 1].map(|it| sum[it].saturating_add(amounts[it]));
            frames.iter().find_map(&key).into_iter().for_each(|it| add(&mut sums.entry(it).or_default().own));
            for it in BTreeSet::from_iter(frames.iter().filter_map(&key)) {
                add(&mut sums.entry(it).or_default().total);
            }
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, it)| Reverse([it.own, it.total].map(|amounts| amounts[self.measure()])));
        sums
    }

    fn functions(&self) -> Vec<(&'a str, Sums)> {
        self.sum_by(|frame| Some(frame.function))
    }

    fn lines(&self) -> Vec<((&'a str, u32), Sums)> {
        self.sum_by(|frame| frame.is_source().then_some((frame.file, frame.line)))
    }

    fn ranked_stacks(&self) -> Vec<(&[Frame<'a>], [u64; 2])> {
        let mut stacks = Vec::from_iter(self.stacks.iter().map(|(frames, &amounts)| (&frames[..], amounts)));
        stacks.sort_by_key(|it| Reverse(it.1[self.measure()]));
        stacks
    }

    fn share(&self, amounts: [u64; 2]) -> f64 {
        amounts[self.measure()] as f64 / self.total[self.measure()].max(1) as f64
    }

    pub fn heading(&self) -> String {
        let [count, bytes] = self.total.map(grouped);
        match self.recording {
            Recording::Time => format!("{count} ms of time, sampled once a millisecond"),
            Recording::Allocations => format!("{count} allocations of {bytes} bytes"),
        }
    }

    /// `source` gives the text of a line.
    pub fn text(&self, source: impl Fn(&str, u32) -> Option<String>) -> String {
        let counts = self.recording == Recording::Allocations;
        let columns = |last| match counts {
            true => [vec![Right("self"), Right("total"), Right("objects"), Right("bytes")], last].concat(),
            false => [vec![Right("self"), Right("total")], last].concat(),
        };
        let row = |sums: Sums, last: Vec<String>| {
            let shares = [sums.own, sums.total].map(|it| work_share(self.share(it)));
            shares.into_iter().chain(sums.own.map(grouped).into_iter().filter(|_| counts)).chain(last).collect()
        };
        let functions =
            self.functions().into_iter().take(MAX_ROWS).map(|(name, sums)| row(sums, vec![printable(name)]));
        let lines = self.lines().into_iter().take(MAX_ROWS).map(|((file, line), sums)| {
            row(sums, vec![printable(&format!("{file}:{line}")), printable(&source(file, line).unwrap_or_default())])
        });
        let stacks = self.ranked_stacks().into_iter().take(MAX_STACKS).map(|(frames, amounts)| {
            let name =
                |it: &Frame| if it.is_source() { format!("{}:{}", it.function, it.line) } else { it.function.into() };
            let names = frames.iter().take(MAX_FRAMES).map(name).chain((frames.len() > MAX_FRAMES).then(|| "…".into()));
            vec![work_share(self.share(amounts)), printable(&Vec::from_iter(names).join(" ← "))]
        });
        [
            format!("{}.\n", self.heading()),
            table(&columns(vec![Left("function")]), functions),
            table(&columns(vec![Left("line"), Left("")]), lines),
            table(&[Right("self"), Left("call stack")], stacks),
        ]
        .join("\n")
    }

    pub fn json(&self) -> String {
        let with_sums = |mut object: Value, sums: Sums| {
            (object["self"], object["total"]) = (self.share(sums.own).into(), self.share(sums.total).into());
            if self.recording == Recording::Allocations {
                (object["objects"], object["bytes"]) = (sums.own[0].into(), sums.own[1].into());
            }
            object
        };
        let frame = |it: &Frame| match it.is_source() {
            true => json!({"name": it.function, "file": it.file, "line": it.line}),
            false => json!({"name": it.function}),
        };
        let stacks = self.ranked_stacks().into_iter().map(|(frames, own)| {
            with_sums(json!({"frames": Value::from_iter(frames.iter().map(frame))}), Sums { own, total: own })
        });
        let functions = self.functions().into_iter().map(|(name, sums)| with_sums(json!({"name": name}), sums));
        let line = |((file, line), sums): ((&str, u32), Sums)| with_sums(json!({"file": file, "line": line}), sums);
        let mut object = match self.recording {
            Recording::Time => {
                json!({"samples": self.total[0], "lines": Value::from_iter(self.lines().into_iter().map(line))})
            }
            Recording::Allocations => {
                let sites = self.lines().into_iter().filter(|(_, sums)| sums.own != [0; 2]).map(line);
                json!({"objects": self.total[0], "bytes": self.total[1], "sites": Value::from_iter(sites)})
            }
        };
        (object["functions"], object["stacks"]) = (functions.collect(), stacks.collect());
        format!("{object}\n")
    }
}
