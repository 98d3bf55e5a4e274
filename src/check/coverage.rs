//! Whether the arms of a `match` cover every value, and whether each can run.
//!
//! The patterns are the rows of a matrix, with a column for each part of the value that is still to be looked at. The
//! search splits the values by the case of the first column, and keeps the rows that allow that case:
//!
//! ```text
//! (Dot,       true)      Dot: true    Circle: _ _      Pair: no row, so `(Pair(_, _), _)` is missing
//! (Circle(r), _   )           false
//! (Dot,       false)
//! ```
//!
//! Maranget, "Warnings for pattern matching", 2007.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::limits::MAX_COVERAGE_STEPS;
use super::typed::{Arm, Literal, Pattern};
use super::{Checker, Shape, Ty};
use crate::source::{Diagnostic, Span, listed};

/// One way for a value to be. The cases of `bool`, of an optional and of an enum are numbered, and a tuple has one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Case<'p> {
    Number(i64),
    Text(&'p [u8]),
}

/// The first column is last, here and in every list of columns.
#[derive(Clone)]
struct Row<'p> {
    columns: Vec<&'p Pattern>,
    /// How many of them may not fit.
    tests: usize,
    arm: usize,
}

/// Values that no row fits: a pattern for each column. Those of the first column are alternatives.
type Gap = Vec<Vec<String>>;

struct Search {
    is_guarded: Vec<bool>,
    is_reached: Vec<bool>,
    steps: usize,
    span: Span,
}

impl Search {
    /// Past this, it looks only for gaps, which is often far less work.
    fn is_thorough(&self) -> bool {
        self.steps < MAX_COVERAGE_STEPS / 2
    }
}

impl Checker<'_> {
    pub(super) fn check_coverage<Body>(&mut self, ty: Ty, arms: &[Arm<Body>], head: Span) {
        let is_guarded = arms.iter().map(|arm| arm.guard.is_some()).collect();
        let mut search = Search { is_guarded, is_reached: vec![false; arms.len()], steps: 0, span: head };
        let empty = |arm| Row { columns: Vec::new(), tests: 0, arm };
        let rows = arms.iter().enumerate().map(|(index, arm)| empty(index).with([&arm.pattern])).collect();
        let gap = self.find_gap(rows, vec![ty], &mut search);
        let error = match gap.as_ref().map(|gap| &gap[0][..]) {
            _ if search.steps > MAX_COVERAGE_STEPS => {
                Diagnostic::error(head, "this `match` has too many cases to check").help("split it into several")
            }
            Some([any]) if any == "_" => {
                Diagnostic::error(head, format!("this `match` does not cover every `{}`", self.show(ty)))
                    .help("add a last arm `_ => …`")
            }
            Some(missing) => Diagnostic::error(head, format!("this `match` does not cover {}", listed(missing, "or")))
                .help("add an arm for each, or a last arm `_ => …`"),
            None => {
                let dead =
                    arms.iter().zip(&search.is_reached).filter(|(_, is_reached)| !**is_reached && search.is_thorough());
                let warning =
                    |span| Diagnostic::warning(span, "this arm can never run").note("earlier arms take all its values");
                return self.warnings.extend(dead.map(|(arm, _)| warning(arm.span)));
            }
        };
        let has_guard = search.is_guarded.contains(&true);
        self.report(if has_guard { error.note("an arm with a guard covers nothing") } else { error });
    }

    fn find_gap(&mut self, mut rows: Vec<Row>, mut types: Vec<Ty>, search: &mut Search) -> Option<Gap> {
        let fitting = rows.iter().take_while(|row| row.tests == 0).count();
        for row in rows.drain(..fitting) {
            search.is_reached[row.arm] = true;
            if !search.is_guarded[row.arm] {
                return None;
            }
        }
        if rows.is_empty() && types.len() != 1 {
            return Some(vec![vec!["_".into()]; types.len()]);
        }
        let ty = types.pop().expect("a row with a test has a column");
        let (cases, others) = self.split(rows, ty, search);
        if search.steps > MAX_COVERAGE_STEPS {
            return None;
        }
        let all = self.case_count(ty);
        let (is_complete, mut gap) = (all == Some(cases.len()), None);
        if !is_complete {
            let missing =
                (0..all.filter(|_| !cases.is_empty() || types.is_empty()).unwrap_or(0) as i64).map(Case::Number);
            gap = self.find_gap(others, types.clone(), search).map(|mut gap| {
                let missing: Vec<Case> = missing.filter(|case| !cases.contains_key(case)).collect();
                let shown = missing.into_iter().map(|case| {
                    let blanks = vec!["_".into(); self.case_parts(ty, case, search.span).len()];
                    self.show_case(ty, case, blanks)
                });
                let shown: Vec<String> = shown.collect();
                gap.push(if shown.is_empty() { vec!["_".into()] } else { shown });
                gap
            });
        }
        for (case, rows) in cases {
            if !search.is_thorough() && (gap.is_some() || !is_complete) {
                break;
            }
            let parts = self.case_parts(ty, case, search.span);
            let inner = self.find_gap(rows, types.iter().chain(parts.iter().rev()).copied().collect(), search);
            if let Some(mut inner) = inner.filter(|_| gap.is_none()) {
                let parts = inner.drain(types.len()..).rev().map(|mut column| column.swap_remove(0)).collect();
                inner.push(vec![self.show_case(ty, case, parts)]);
                gap = Some(inner);
            }
        }
        gap
    }

    /// The rows for each case that the first column names, and those for any other.
    fn split<'p>(
        &mut self,
        mut rows: Vec<Row<'p>>,
        ty: Ty,
        search: &mut Search,
    ) -> (IndexMap<Case<'p>, Vec<Row<'p>>, FxBuildHasher>, Vec<Row<'p>>) {
        let (mut cases, mut others): (IndexMap<_, Vec<Row>, _>, Vec<Row>) = Default::default();
        let mut widths = Vec::new();
        let blanks = |width| std::iter::repeat_n(&Pattern::Ignore, width);
        rows.reverse();
        while let Some(mut row) = rows.pop().filter(|_| search.steps <= MAX_COVERAGE_STEPS) {
            let first = row.columns.pop().expect("a row has a pattern for each type");
            row.tests -= usize::from(!first.is_irrefutable());
            let size = row.columns.len() + 1;
            if let Pattern::Or(alternatives) = first {
                search.steps += size * alternatives.len();
                rows.extend(alternatives.iter().rev().map(|it| row.clone().with([it])));
            } else if let Some(case) = case_of(first) {
                if !cases.contains_key(&case) {
                    let width = self.case_parts(ty, case, search.span).len();
                    search.steps += (size + width) * others.len();
                    cases.insert(case, others.iter().map(|other| other.clone().with(blanks(width))).collect());
                    widths.push(width);
                }
                search.steps += 1;
                cases[&case].push(row.with(first.parts()));
            } else {
                for (rows, &width) in cases.values_mut().zip(&widths) {
                    search.steps += size + width;
                    rows.push(row.clone().with(blanks(width)));
                }
                others.push(row);
            }
        }
        (cases, others)
    }

    /// `None` if no list of patterns can name them all.
    fn case_count(&self, ty: Ty) -> Option<usize> {
        match self.types.shape(ty) {
            Shape::Tuple => Some(1),
            Shape::Bool | Shape::Optional => Some(2),
            Shape::Enum(id) => Some(self.types.nominals[id].members.len()),
            _ => None,
        }
    }

    fn case_parts(&mut self, ty: Ty, case: Case, span: Span) -> Vec<Ty> {
        match (self.types.shape(ty), case) {
            (Shape::Tuple, _) | (Shape::Optional, Case::Number(1)) => self.types.parts(ty).to_vec(),
            (Shape::Enum(id), Case::Number(variant)) => self.member_types(ty, id, variant as usize, span),
            _ => Vec::new(),
        }
    }

    fn show_case(&self, ty: Ty, case: Case, parts: Vec<String>) -> String {
        let list = format!("({})", parts.join(", "));
        match (self.types.shape(ty), case) {
            (Shape::Tuple, _) => list,
            (Shape::Optional, _) => parts.first().map_or("nil".into(), |inner| format!("{inner}?")),
            (Shape::Bool, _) => (case == Case::Number(1)).to_string(),
            (Shape::Enum(id), Case::Number(variant)) => {
                let nominal = &self.types.nominals[id];
                let (owner, name) = (self.name(nominal.name), self.name(nominal.members[variant as usize]));
                format!("{owner}.{name}{}", if parts.is_empty() { "" } else { &list })
            }
            (_, Case::Number(number)) => number.to_string(),
            (_, Case::Text(text)) => format!("{:?}", String::from_utf8_lossy(text)),
        }
    }
}

impl<'p> Row<'p> {
    /// With these columns in front.
    fn with(mut self, columns: impl IntoIterator<Item = &'p Pattern, IntoIter: DoubleEndedIterator>) -> Row<'p> {
        for column in columns.into_iter().rev() {
            self.tests += usize::from(!column.is_irrefutable());
            self.columns.push(column);
        }
        self
    }
}

fn case_of(pattern: &Pattern) -> Option<Case<'_>> {
    Some(match pattern {
        Pattern::Ignore | Pattern::Local(_) | Pattern::Or(_) => return None,
        Pattern::Tuple(_) | Pattern::Nil => Case::Number(0),
        Pattern::Present(_) => Case::Number(1),
        Pattern::Variant(variant, _) => Case::Number(*variant as i64),
        Pattern::Literal(Literal::Str(text)) => Case::Text(text),
        Pattern::Literal(literal) => Case::Number(literal.as_int()?),
    })
}
