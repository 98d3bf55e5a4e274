//! `match`: choosing an arm, as nested matches written by hand would.
//!
//! Each arm is a row of the tests that it still needs. The leading rows that test one value share a `switch` on it, and
//! each case goes on with the rest of its own rows. When those fail, the later rows are tried:
//!
//! ```text
//! Pair(Dot, x) => a        switch tag: Pair: switch left.tag: Dot: a
//! Pair(_, Dot) => b                                           else: switch right.tag: Dot: b, else: d
//! Circle(r)    => c                    Circle: c
//! _            => d                    else: d
//! ```
//!
//! No row is copied, so the code grows with the patterns, where a decision tree may be exponential.
//!
//! Augustsson, "Compiling pattern matching", 1985.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::body::Body;
use super::patterns::{Join, Part};
use crate::check::typed::{Arm, Expr, Pattern};
use crate::check::{Shape, Ty};
use crate::ir::{Block, Edge, Terminator, Value};
use crate::source::Span;

struct Row<'p> {
    /// The first is last. None is a tuple, or fits every value.
    tests: Vec<Part<'p>>,
    target: Block,
    /// Where the arm's guard goes if it fails. The later rows are tried there.
    retry: Option<Block>,
    span: Span,
}

/// The ways into an arm: one for each alternative if they bind names, since each finds them elsewhere.
struct Entries<'p> {
    blocks: Vec<(&'p Pattern, Block)>,
    retry: Option<Block>,
}

impl<'p> Body<'_, 'p> {
    /// `body` lowers an arm, and ends its block.
    pub fn match_arms<B>(&mut self, matched: &'p Expr, arms: &'p [Arm<B>], mut body: impl FnMut(&mut Self, &'p B)) {
        let value = self.expr(matched);
        self.at(matched.span);
        let entries: Vec<Entries> = arms.iter().map(|arm| self.entries(arm)).collect();
        self.choose_arm(arms, &entries, matched.ty, &value);
        for (arm, entries) in arms.iter().zip(entries) {
            self.at(arm.span);
            self.enter_arm(&entries.blocks, matched.ty, &value);
            if let Some((guard, retry)) = arm.guard.as_ref().zip(entries.retry) {
                self.require(guard, retry);
            }
            body(self, &arm.body);
        }
    }

    fn entries<B>(&mut self, arm: &'p Arm<B>) -> Entries<'p> {
        let patterns = match &arm.pattern {
            Pattern::Or(all) if arm.pattern.binds() => &all[..],
            only => std::slice::from_ref(only),
        };
        let blocks = patterns.iter().map(|pattern| (pattern, self.new_block())).collect();
        Entries { blocks, retry: arm.guard.is_some().then(|| self.new_block()) }
    }

    fn enter_arm(&mut self, entries: &[(&'p Pattern, Block)], ty: Ty, value: &[Value]) {
        if let &[(pattern, block)] = entries {
            self.enter(block);
            return self.bind(pattern, ty, value);
        }
        let mut join = Join::default();
        for &(pattern, block) in entries {
            self.enter(block);
            let bound = self.take_apart(Part { pattern, ty, value: value.into() }, None);
            self.go_to_join(&mut join, bound);
        }
        self.enter_join(join).into_iter().for_each(|(local, scalars)| self.define(local, &scalars));
    }

    fn choose_arm<B>(&mut self, arms: &[Arm<B>], entries: &[Entries<'p>], ty: Ty, value: &[Value]) {
        let mut rows = VecDeque::new();
        for (index, (arm, Entries { blocks, retry })) in arms.iter().zip(entries).enumerate() {
            let mut own = VecDeque::new();
            for &(pattern, target) in blocks {
                // A `match` is exhaustive, so its last arm takes whatever no other does.
                let pattern = if index + 1 == arms.len() && blocks.len() == 1 { &Pattern::Ignore } else { pattern };
                let row = Row { tests: Vec::new(), target, retry: retry.filter(|_| blocks.len() == 1), span: arm.span };
                self.add_rows(row, vec![Part { pattern, ty, value: value.into() }], &mut own);
            }
            // A guard is tested once, so it has one place to go on from, however its arm was reached.
            if let (&Some(retry), [_, _, ..]) = (retry, &blocks[..]) {
                let start = self.new_block();
                self.choose(std::mem::take(&mut rows), Some(start), false);
                self.enter(start);
                self.choose(own, Some(retry), false);
                self.enter(retry);
            } else {
                rows.extend(own);
            }
        }
        self.choose(rows, None, false);
    }

    /// Adds a row with these tests in front. If all that it tests is a choice of alternatives, each becomes a row.
    fn add_rows(&mut self, mut row: Row<'p>, mut parts: Vec<Part<'p>>, rows: &mut VecDeque<Row<'p>>) {
        while let Some(part) = parts.pop() {
            match part.pattern {
                Pattern::Ignore | Pattern::Local(_) => {}
                Pattern::Tuple(_) => parts.extend(self.parts_of(&part)),
                _ => row.tests.push(part),
            }
        }
        let ([only @ Part { pattern: Pattern::Or(all), .. }], None) = (&row.tests[..], row.retry) else {
            return rows.push_back(row);
        };
        for pattern in all {
            self.add_rows(Row { tests: Vec::new(), ..row }, vec![Part { pattern, ..only.clone() }], rows);
        }
    }

    /// Goes to the target of the first row that fits, or else to `failed`. Without that, some row does fit.
    fn choose(&mut self, mut rows: VecDeque<Row<'p>>, failed: Option<Block>, is_inner: bool) {
        while let Some(first) = rows.front() {
            let Some(test) = first.tests.last().cloned() else {
                let (target, retry) = (first.target, first.retry);
                self.jump(target, &[]);
                rows.pop_front();
                if let Some(retry) = retry {
                    self.enter(retry);
                    continue;
                }
                // No value gets to the other rows, but their guards still need somewhere to go.
                return rows.into_iter().filter_map(|row| row.retry).for_each(|retry| drop(self.enter(retry)));
            };
            if test.ty == Ty::STR || matches!(test.pattern, Pattern::Or(_)) {
                let row = rows.pop_front().expect("it has a test");
                self.try_row(row);
                continue;
            }
            let count =
                rows.iter().take_while(|row| row.tests.last().is_some_and(|it| it.shares_switch(&test))).count();
            let leading: Vec<Row> = rows.drain(..count).collect();
            let direct = if rows.is_empty() { failed } else { direct_target(&rows) };
            let later = (direct.is_none() && !rows.is_empty()).then(|| self.new_block());
            self.switch_rows(leading, &test, direct.or(later), is_inner);
            let Some(later) = later else { return };
            self.enter(later);
        }
        failed.into_iter().for_each(|failed| self.jump(failed, &[]));
    }

    /// For a first test that no `switch` can make. Goes on if the row does not fit.
    fn try_row(&mut self, mut row: Row<'p>) {
        let (test, next, mut rest) = (row.tests.pop().expect("it has a test"), self.new_block(), VecDeque::new());
        self.at(row.span);
        self.add_rows(row, Vec::new(), &mut rest);
        let direct = direct_target(&rest);
        let fitted = direct.unwrap_or_else(|| self.new_block());
        if let Pattern::Literal(text) = test.pattern {
            let text = self.literal(text);
            self.test_text(&test.value, &text, fitted, next);
        } else {
            let mut alternatives = VecDeque::new();
            let row = Row { tests: Vec::new(), target: fitted, retry: None, span: rest[0].span };
            self.add_rows(row, vec![test], &mut alternatives);
            self.choose(alternatives, Some(next), true);
        }
        if direct.is_none() {
            self.enter(fitted);
            self.choose(rest, Some(next), true);
        }
        self.enter(next);
    }

    /// For rows whose first tests are all of one value.
    fn switch_rows(&mut self, rows: Vec<Row<'p>>, test: &Part, failed: Option<Block>, is_inner: bool) {
        let mut cases: IndexMap<i64, Vec<Row>, FxBuildHasher> = IndexMap::default();
        for row in rows {
            cases.entry(key(row.tests[row.tests.len() - 1].pattern)).or_default().push(row);
        }
        let mut blocks = Vec::new();
        for (&key, rows) in &cases {
            let is_decided =
                matches!(&rows[0].tests[..], [only] if only.pattern.parts().iter().all(Pattern::is_irrefutable));
            let direct = Some(rows[0].target).filter(|_| is_decided && rows.iter().all(|row| row.retry.is_none()));
            blocks.push((key, direct.unwrap_or_else(|| self.new_block()), direct.is_none()));
        }
        let types = &self.cx.program.types;
        let is_complete =
            is_inner && types.nominal_id(test.ty).is_some() && types.members(test.ty).len() == cases.len();
        self.switch(
            test,
            blocks.iter().map(|&(key, block, _)| (key, block)).collect(),
            failed.filter(|_| !is_complete),
        );
        for (rows, (_, block, _)) in cases.into_values().zip(blocks).filter(|(_, (.., has_more))| *has_more) {
            self.enter(block);
            let (mut inner, mut loaded) = (VecDeque::new(), Vec::new());
            for mut row in rows {
                let test = row.tests.pop().expect("it was sorted by this");
                // The rows share one payload, so that they can see which of them test the same part.
                if loaded.is_empty() && !test.pattern.parts().iter().all(Pattern::is_irrefutable) {
                    loaded = self.parts_of(&test);
                }
                let parts =
                    test.pattern.parts().iter().zip(&loaded).map(|(pattern, part)| Part { pattern, ..part.clone() });
                self.add_rows(row, parts.collect(), &mut inner);
            }
            self.choose(inner, failed, true);
        }
    }

    /// Without a default, the last case is that.
    fn switch(&mut self, test: &Part, mut cases: Vec<(i64, Block)>, default: Option<Block>) {
        let default = default.or_else(|| Some(cases.pop()?.1)).expect("there is a row");
        let target = |key| cases.iter().find(|case| case.0 == key).map_or(default, |case| case.1);
        match self.cx.program.types.shape(test.ty) {
            _ if cases.is_empty() => self.jump(default, &[]),
            Shape::Bool => self.branch(test.value[0], target(1), target(0)),
            Shape::Optional => {
                let is_present = self.is_present(test.ty, &test.value);
                self.branch(is_present, target(1), target(0));
            }
            _ => {
                let cases = cases.into_iter().map(|(key, block)| (key, Edge::new(block, &[]))).collect();
                self.b.terminate(Terminator::switch(test.value[0], cases, Edge::new(default, &[]), self.b.pos));
            }
        }
    }
}

impl Part<'_> {
    fn shares_switch(&self, other: &Part) -> bool {
        (self.ty, &self.value) == (other.ty, &other.value) && !matches!(self.pattern, Pattern::Or(_))
    }
}

/// Where rows lead, if that takes no test.
fn direct_target(rows: &VecDeque<Row>) -> Option<Block> {
    let first = rows.front().filter(|first| first.tests.is_empty())?;
    rows.iter().all(|row| row.retry.is_none()).then_some(first.target)
}

fn key(pattern: &Pattern) -> i64 {
    match pattern {
        Pattern::Literal(literal) => literal.as_int().expect("text is tested apart"),
        Pattern::Variant(variant, _) => *variant as i64,
        _ => matches!(pattern, Pattern::Present(_)).into(),
    }
}
