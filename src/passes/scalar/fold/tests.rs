//! Puts every line of `rules.txt` to the same tests.

use cranelift_entity::SecondaryMap;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::rule::{Rule, Scope, Term, TermId, type_of_variable};
use super::table::TABLE;
use super::{Simplifier, simplify};
use crate::analysis::{CallGraph, Known, KnownBits, use_counts};
use crate::ir::testing::{any_word, parsed};
use crate::ir::{Binary, Builder, Const, Flow, Function, Module, Op, Pos, Replacements, Signature, Type, Unary, Value};

/// A rule is tried until its conditions have held this often, which they must within so many tries.
const CASES: usize = 1000;
const MAX_TRIES: usize = 2_000_000;
/// How many of those cases also go through the simplifier.
const SIMPLIFIED_CASES: usize = 200;

const EDGE_FLOATS: [f64; 12] =
    [0.0, -0.0, 1.0, -2.0, 0.5, -2.5, 0.1, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];

/// Draws from a stock, since a strategy is slow to draw from.
struct Words {
    stock: Vec<u64>,
    runner: TestRunner,
}

impl Words {
    fn new() -> Words {
        let (mut runner, strategy) = (TestRunner::deterministic(), any_word());
        Words { stock: (0..4096).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect(), runner }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.runner.rng().next_u32() as usize % limit
    }

    fn word(&mut self) -> u64 {
        let index = self.below(self.stock.len());
        self.stock[index]
    }

    /// Often one that is related to the last, as conditions and comparisons need.
    fn constant(&mut self, ty: Type, last: u64) -> Const {
        match (ty, self.below(12)) {
            (Type::Bool, choice) => Const::Bool(choice < 6),
            (Type::Float, 0..4) => Const::float(EDGE_FLOATS[self.below(EDGE_FLOATS.len())]),
            (Type::Float, 4..6) => Const::Float(self.runner.rng().next_u64() << 52),
            (Type::Float, 6..8) => Const::float(self.word() as i64 as f64 / 3.0),
            (Type::Float, _) => Const::Float(self.word()),
            (_, 0) => Const::Int(last as i64),
            (_, 1) => Const::Int(64u64.wrapping_sub(last) as i64),
            _ => Const::Int(self.word() as i64),
        }
    }
}

/// A value for each variable of a rule, and the bits of it that the compiler is not to know.
struct Case<'a> {
    rule: &'a Rule,
    variables: Vec<Option<(Const, u64)>>,
}

impl<'a> Case<'a> {
    fn new(rule: &'a Rule, words: &mut Words) -> Case<'a> {
        let mut last = 0;
        let draw = |term: &Term| {
            let &Term::Variable(name) = term else { return None };
            let value = words.constant(type_of_variable(name).unwrap_or(Type::Int), last);
            last = value.word().unwrap();
            Some((value, if name.is_uppercase() { 0 } else { words.word().max(1) }))
        };
        Case { rule, variables: rule.terms.iter().map(draw).collect() }
    }

    /// `None` after a division by zero.
    fn eval(&self, term: TermId) -> Option<Const> {
        match &self.rule.terms[term] {
            Term::Variable(_) => self.variables[term].map(|(value, _)| value),
            Term::Literal(constant) => Some(*constant),
            Term::Bits(of) => Some(Const::Int(self.bits(*of).possible() as i64)),
            Term::Apply(op, operands) => {
                op.eval(&operands.iter().map(|&it| self.eval(it)).collect::<Option<Vec<_>>>()?)
            }
        }
    }

    fn bits(&self, variable: TermId) -> KnownBits {
        let (value, unknown) = self.variables[variable].expect("only a variable has bits");
        KnownBits::new(value.word().unwrap(), unknown)
    }

    fn applies(&self) -> bool {
        self.rule.conditions.iter().all(|&condition| self.eval(condition) == Some(Const::Bool(true)))
            && self.eval(self.rule.pattern).is_some()
    }

    /// A function that returns the pattern, the values of its variables, and a simplifier that knows of them.
    fn function<'b>(&self, module: &'b Module, calls: &'b CallGraph) -> (Function, Values, Simplifier<'b>) {
        let mut function = Function::new("f".into(), Signature::default(), Pos::NONE);
        let (entry, mut simplifier) = (function.entry(), Simplifier::new(&module.decls, calls));
        let mut builder = Builder::new(&mut function, entry, Pos::NONE);
        let (mut terms, mut variables) = (Vec::new(), Values::new());
        for (id, term) in self.rule.terms[..=self.rule.pattern].iter().enumerate() {
            let constant = self.eval(id).unwrap();
            terms.push(match term {
                Term::Apply(op, operands) => {
                    builder.value(*op, &operands.iter().map(|&it| terms[it]).collect::<Vec<_>>(), constant.ty())
                }
                _ if self.rule.is_constant(id) => builder.function.constant(constant),
                _ => {
                    let variable = builder.function.add_value(constant.ty());
                    variables[variable] = Some(constant);
                    if constant.ty() == Type::Int {
                        simplifier.assume(variable, self.bits(id).into());
                    }
                    variable
                }
            });
        }
        builder.leave(Flow::Return, &[terms[self.rule.pattern]]);
        if self.rule.scope == Scope::Index {
            simplifier.indexes.insert(terms[self.rule.pattern]);
        }
        (function, variables, simplifier)
    }

    /// What the pattern comes to once the simplifier has been over it.
    fn simplified(&self, module: &Module, calls: &CallGraph) -> Option<Const> {
        let (mut function, mut values, simplifier) = self.function(module, calls);
        simplify(&mut function, simplifier, Replacements::default());
        let value_of = |values: &Values, value| function.as_const(value).or(values[value]);
        for inst in function.insts() {
            let args: Option<Vec<Const>> = inst.args.iter().map(|&arg| value_of(&values, arg)).collect();
            values[inst.results[0]] = args.and_then(|args| inst.op.eval(&args));
        }
        value_of(&values, function.blocks[function.entry()].terminator.args[0])
    }

    /// Whether nothing else simplifies the pattern, or a part of it, before this rule can.
    fn reaches_rule(&self, module: &Module, calls: &CallGraph) -> bool {
        let (mut function, _, mut simplifier) = self.function(module, calls);
        let entry = function.entry();
        simplifier.uses = use_counts(&function);
        let last = function.blocks[entry].insts.pop().unwrap();
        !simplifier.block(&mut function, entry, &mut Replacements::default())
            && Known::result(&function, &module.decls, &last, |it| simplifier.known(&function, it)).as_const().is_none()
            && simplifier.find_rule(&function, &last).is_some_and(|found| found.rule.text == self.rule.text)
    }
}

type Values = SecondaryMap<Value, Option<Const>>;

#[test]
fn every_rule_keeps_the_result_and_is_reached() {
    let module = parsed("");
    let (calls, mut words, mut unreached) = (CallGraph::new(&module), Words::new(), Vec::new());
    for rule in &TABLE.rules {
        let cases: Vec<Case> =
            (0..MAX_TRIES).map(|_| Case::new(rule, &mut words)).filter(Case::applies).take(CASES).collect();
        assert_eq!(cases.len(), CASES, "the conditions of `{}` hold too seldom to test it", rule.text);
        for case in &cases {
            assert_eq!(case.eval(rule.result), case.eval(rule.pattern), "`{}` on {:?}", rule.text, case.variables);
        }
        for case in &cases[..SIMPLIFIED_CASES] {
            let result = case.simplified(&module, &calls);
            assert_eq!(result, case.eval(rule.pattern), "simplifying `{}` on {:?}", rule.text, case.variables);
        }
        if !cases.iter().any(|case| case.reaches_rule(&module, &calls)) {
            unreached.push(rule.text);
        }
    }
    assert!(unreached.is_empty(), "something else always comes before {unreached:#?}");
}

/// Of the term written out as a tree. The numbers only put the operations in an order.
fn weight(rule: &Rule, term: TermId) -> u32 {
    let own = match rule.terms[term] {
        Term::Literal(Const::Int(0)) => 0,
        _ if rule.is_constant(term) => return 1,
        Term::Apply(Op::Binary(Binary::Div | Binary::Rem | Binary::FDiv), _) => 300,
        Term::Apply(Op::Binary(Binary::UDiv | Binary::URem | Binary::Mul) | Op::Select, _) => 150,
        Term::Apply(Op::Binary(Binary::Sub | Binary::Shr | Binary::ULe), _) => 110,
        Term::Apply(Op::Unary(Unary::Not | Unary::BoolToInt), _) => 70,
        Term::Apply(..) => 100,
        _ => 0,
    };
    own + rule.operands(term).iter().map(|&operand| weight(rule, operand)).sum::<u32>()
}

fn occurrences(rule: &Rule, whole: TermId, part: TermId) -> usize {
    usize::from(whole == part) + rule.operands(whole).iter().map(|&it| occurrences(rule, it, part)).sum::<usize>()
}

/// Each rule makes an expression lighter, whatever its variables stand for, or else brings a constant to the end of an
/// index, where no rule for indexes looks for it. So rewriting ends.
#[test]
fn every_rule_makes_progress() {
    for rule in &TABLE.rules {
        let ends_in_constant = |term: TermId| matches!(&rule.terms[term], Term::Apply(Op::Binary(Binary::Add), operands) if rule.is_constant(operands[1]));
        let measure = |term| (weight(rule, term), rule.scope == Scope::Index && !ends_in_constant(term));
        assert!(measure(rule.result) < measure(rule.pattern), "`{}` may not end", rule.text);
        for variable in (0..rule.pattern).filter(|&term| rule.operands(term).is_empty() && !rule.is_constant(term)) {
            let [before, after] = [rule.pattern, rule.result].map(|side| occurrences(rule, side, variable));
            assert!(after <= before, "`{}` copies a variable", rule.text);
        }
    }
}

#[test]
fn no_rule_adds_work_or_reaches_for_a_pointer() {
    for rule in &TABLE.rules {
        let is_made = |&term: &TermId| !rule.is_constant(term) && occurrences(rule, rule.result, term) > 0;
        let made = (rule.pattern + 1..rule.terms.len()).filter(is_made).count();
        let freed = match rule.scope {
            Scope::Anywhere => 1,
            Scope::Unshared => 1 + rule.replaced.len(),
            // The last addition costs nothing.
            Scope::Index => 2,
        };
        let divides = matches!(rule.terms[rule.pattern], Term::Apply(Op::Binary(op), _) if op.is_division());
        assert!(
            made <= freed + usize::from(divides && rule.scope == Scope::Unshared),
            "`{}` adds instructions",
            rule.text
        );
        for untyped in (0..rule.pattern).filter(|&term| rule.ty(term).is_none()) {
            assert!(rule.operands(rule.pattern).contains(&untyped), "`{}` may keep a pointer alive", rule.text);
        }
    }
}
