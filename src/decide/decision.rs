//! A decision is a value: what a pass did or refused, where, and the numbers on both sides of its test.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{File, Func, Pos};

#[derive(Clone, Debug)]
pub struct Decision {
    pub pass: &'static str,
    pub pos: Pos,
    /// The function that held the site. After inlining, that is not the one whose source holds `pos`.
    pub func: Func,
    pub callee: Option<Func>,
    pub applied: bool,
    /// Of this copy of the site.
    pub count: f64,
    /// What was or was not done, in a word or two.
    pub outcome: &'static str,
    pub reason: String,
    /// Its reason speaks of counts or heat, so it is a guess unless those were measured.
    pub is_by_counts: bool,
    pub numbers: Vec<Number>,
    /// The layout, when the decision is that of a coroutine's frame.
    pub slots: Vec<Slot>,
}

/// Why a pass decided as it did. Plain text is a fact about the code; see [`by_counts`] for the other kind.
#[derive(Clone, Debug)]
pub struct Reason {
    pub text: String,
    pub is_by_counts: bool,
}

impl<Text: Into<String>> From<Text> for Reason {
    fn from(text: Text) -> Reason {
        Reason { text: text.into(), is_by_counts: false }
    }
}

/// A reason that speaks of counts or heat. Its verdict says so where they are only estimates.
pub fn by_counts(text: impl Into<String>) -> Reason {
    Reason { text: text.into(), is_by_counts: true }
}

/// A figure that went into a decision, and its JSON key.
pub type Number = (&'static str, f64);

/// A part of a coroutine's frame.
#[derive(Clone, Debug)]
pub struct Slot {
    pub offset: u32,
    pub bytes: u32,
    /// What it holds: several things, if they are never alive together.
    pub holds: Vec<Held>,
    /// The coroutines whose frames it holds.
    pub children: Vec<Func>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Held {
    pub name: String,
    /// `None` for a part that is no value, and in a coroutine so large that it was not worked out.
    pub span: Option<Span>,
}

/// The suspends that a value crosses.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Span {
    /// It crosses the one before the body starts.
    pub from_start: bool,
    /// The file and line of each `yield` and `await`, which may be those of a fused coroutine.
    pub across: BTreeSet<(File, u32)>,
}

impl Slot {
    /// Those that any of its values crosses, with repeats.
    pub fn suspends(&self) -> impl Iterator<Item = (File, u32)> {
        self.holds.iter().flat_map(|held| &held.span).flat_map(|span| span.across.iter().copied())
    }
}

impl Decision {
    /// A refusal, until [`applied`](Decision::applied) says otherwise.
    pub fn new(pass: &'static str, func: Func, pos: Pos, callee: Option<Func>, count: f64) -> Decision {
        Decision {
            pass,
            pos,
            func,
            callee,
            applied: false,
            count,
            outcome: "",
            reason: String::new(),
            is_by_counts: false,
            numbers: Vec::new(),
            slots: Vec::new(),
        }
    }

    pub fn applied(self, outcome: &'static str, reason: impl Into<Reason>) -> Decision {
        Decision { applied: true, ..self.refused(outcome, reason) }
    }

    pub fn refused(self, outcome: &'static str, reason: impl Into<Reason>) -> Decision {
        let Reason { text, is_by_counts } = reason.into();
        Decision { applied: false, outcome, reason: text, is_by_counts, ..self }
    }

    pub fn with_numbers(mut self, numbers: &[Number]) -> Decision {
        self.numbers.extend(numbers);
        self
    }
}

/// What was done, and what stands refused. A pass may look at a site many times, and only its last word counts.
#[derive(Default)]
pub struct Log {
    applied: Vec<Decision>,
    refused: BTreeMap<(Func, &'static str), Vec<Decision>>,
}

impl Log {
    pub fn record(&mut self, decision: Decision) {
        if decision.applied {
            self.applied.push(decision);
        } else {
            self.refused.entry((decision.func, decision.pass)).or_default().push(decision);
        }
    }

    /// Turns decisions that were applied into refusals, since a later pass has reversed them.
    pub fn undo(&mut self, is_undone: impl Fn(&Decision) -> bool, outcome: &'static str, reason: &str) {
        let undone: Vec<Decision> = self.applied.extract_if(.., |decision| is_undone(decision)).collect();
        for decision in undone {
            self.record(decision.refused(outcome, reason));
        }
    }

    /// Drops a pass's refusals in a function that it is about to look at again.
    pub fn reconsider(&mut self, func: Func, pass: &'static str) {
        self.refused.remove(&(func, pass));
    }

    /// Drops the refusals in a function that is gone.
    pub fn forget(&mut self, func: Func) {
        let passes: Vec<_> =
            self.refused.range((func, "")..).map(|(key, _)| *key).take_while(|k| k.0 == func).collect();
        for (func, pass) in passes {
            self.reconsider(func, pass);
        }
    }

    /// `original` gives the function of the source that a copy stands for.
    pub fn into_decisions(self, original: impl Fn(Func) -> Func) -> Vec<Decision> {
        let all = self.applied.into_iter().chain(self.refused.into_values().flatten());
        all.map(|it| Decision { func: original(it.func), callee: it.callee.map(&original), ..it }).collect()
    }
}
