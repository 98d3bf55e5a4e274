//! The rules of `rules.txt`, filed so that few have to be tried on any one instruction.

use std::sync::LazyLock;

use super::rule::{Rule, Term, TermId};
use crate::ir::{Binary, Op, Unary};

pub static TABLE: LazyLock<Table> = LazyLock::new(Table::new);

/// A set of kinds of values. An operation's result is of the kind that [`number`] gives.
pub type Kinds = u64;

const OPERATIONS: usize = Unary::ALL.len() + Binary::ALL.len() + 1;
pub const CONSTANT: Kinds = 1 << OPERATIONS;
pub const OTHER: Kinds = CONSTANT << 1;

fn number(op: Op) -> Option<usize> {
    match op {
        Op::Unary(op) => Some(op as usize),
        Op::Binary(op) => Some(Unary::ALL.len() + op as usize),
        Op::Select => Some(OPERATIONS - 1),
        _ => None,
    }
}

pub fn kind_of_result(op: Op) -> Kinds {
    number(op).map_or(OTHER, |number| 1 << number)
}

/// A rule with one order of its commutative operands, so that matching never has to go back.
pub struct Variant {
    pub rule: usize,
    /// A bit for each term whose operands are swapped.
    swaps: u32,
    /// What each operand of the instruction must be.
    pub kinds: [Kinds; 3],
}

impl Variant {
    /// The term that an instruction's operand must match.
    pub fn operand(&self, rule: &Rule, term: TermId, index: usize) -> TermId {
        rule.operands(term)[index ^ (self.swaps >> term & 1) as usize]
    }
}

pub struct Table {
    pub rules: Vec<Rule>,
    by_operation: [Vec<Variant>; OPERATIONS],
}

impl Table {
    fn new() -> Table {
        let lines = include_str!("rules.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut table = Table { rules: lines.map(Rule::parse).collect(), by_operation: [const { Vec::new() }; _] };
        for (index, rule) in table.rules.iter().enumerate() {
            let Term::Apply(op, operands) = &rule.terms[rule.pattern] else { panic!("`{}` matches all", rule.text) };
            for swaps in orders(rule) {
                let mut variant = Variant { rule: index, swaps, kinds: [Kinds::MAX; 3] };
                for at in 0..operands.len() {
                    variant.kinds[at] = kinds_matching(rule, variant.operand(rule, rule.pattern, at));
                }
                table.by_operation[number(*op).expect("a rule has only arithmetic")].push(variant);
            }
        }
        table
    }

    /// In the order of the file.
    pub fn variants(&self, op: Op) -> &[Variant] {
        number(op).map_or(&[], |number| &self.by_operation[number])
    }
}

fn orders(rule: &Rule) -> Vec<u32> {
    let mut orders = vec![0];
    for term in 0..=rule.pattern {
        if let (Term::Apply(Op::Binary(op), _), &[left, right]) = (&rule.terms[term], rule.operands(term))
            && op.is_commutative()
            && left != right
            && !rule.is_constant(right)
        {
            orders = orders.into_iter().flat_map(|swaps| [swaps, swaps | 1 << term]).collect();
        }
    }
    orders
}

fn kinds_matching(rule: &Rule, term: TermId) -> Kinds {
    match rule.terms[term] {
        Term::Apply(op, _) => kind_of_result(op),
        _ if rule.is_constant(term) => CONSTANT,
        _ => Kinds::MAX,
    }
}
