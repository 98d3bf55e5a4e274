//! The rules of `rules.txt`, filed so that few have to be tried on any one instruction.

use std::sync::LazyLock;

use super::rule::{Rule, Term, TermId};
use crate::ir::{Binary, Op, Unary};

pub static TABLE: LazyLock<Table> = LazyLock::new(Table::new);

/// Where a value comes from: each arithmetic operation is one kind, and these are the rest.
pub type Kind = usize;

pub const CONSTANT: Kind = Unary::ALL.len() + Binary::ALL.len() + 1;
pub const OTHER: Kind = CONSTANT + 1;

pub fn kind_of_result(op: Op) -> Kind {
    match op {
        Op::Unary(op) => op as Kind,
        Op::Binary(op) => Unary::ALL.len() + op as Kind,
        Op::Select => CONSTANT - 1,
        _ => OTHER,
    }
}

/// A rule with one order of its commutative operands, so that matching never has to go back.
pub struct Variant {
    pub rule: usize,
    /// A bit for each term whose operands are swapped.
    swaps: u32,
}

impl Variant {
    /// The term that an instruction's operand must match.
    pub fn operand(&self, rule: &Rule, term: TermId, index: usize) -> TermId {
        rule.operands(term)[index ^ (self.swaps >> term & 1) as usize]
    }
}

/// The rules for one operation.
struct Shelf {
    variants: Vec<Variant>,
    /// For the first and for the last operand, a bit for each variant that takes a value of that kind there.
    taking: [[u128; OTHER + 1]; 2],
}

pub struct Table {
    pub rules: Vec<Rule>,
    shelves: [Option<Box<Shelf>>; CONSTANT],
}

impl Table {
    fn new() -> Table {
        let lines = include_str!("rules.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut table = Table { rules: lines.map(Rule::parse).collect(), shelves: [const { None }; _] };
        for (index, rule) in table.rules.iter().enumerate() {
            let Term::Apply(op, _) = rule.terms[rule.pattern] else { panic!("`{}` matches everything", rule.text) };
            let shelf = table.shelves[kind_of_result(op)]
                .get_or_insert_with(|| Box::new(Shelf { variants: Vec::new(), taking: [[0; _]; 2] }));
            orders(rule).into_iter().for_each(|swaps| shelf.add(rule, Variant { rule: index, swaps }));
        }
        table
    }

    /// What an arithmetic instruction may match, by the kinds of its first and last operands. In the order of the file.
    pub fn candidates(&self, op: Op, first: Kind, last: Kind) -> impl Iterator<Item = &Variant> {
        let shelf = self.shelves[kind_of_result(op)].as_deref();
        let mut left = shelf.map_or(0, |shelf| shelf.taking[0][first] & shelf.taking[1][last]);
        std::iter::from_fn(move || {
            let variant = shelf?.variants.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(variant)
        })
    }
}

impl Shelf {
    fn add(&mut self, rule: &Rule, variant: Variant) {
        let bit = 1u128.checked_shl(self.variants.len() as u32).expect("an operation has too many rules");
        for (taking, at) in self.taking.iter_mut().zip([0, rule.operands(rule.pattern).len() - 1]) {
            let operand = variant.operand(rule, rule.pattern, at);
            match rule.terms[operand] {
                Term::Apply(op, _) => taking[kind_of_result(op)] |= bit,
                _ if rule.is_constant(operand) => taking[CONSTANT] |= bit,
                _ => taking.iter_mut().for_each(|variants| *variants |= bit),
            }
        }
        self.variants.push(variant);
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
