//! Finds the rule that an instruction matches, and builds its result.

use smallvec::SmallVec;

use super::rule::{Rule, Scope, Term, TermId, type_of_variable};
use super::simplifier::Simplifier;
use super::table::{TABLE, Variant};
use crate::ir::{Const, Function, Inst, Op, Rewrite, Value, Values};

/// No pattern has more terms.
const MAX_TERMS: usize = 12;

pub struct Match {
    pub rule: &'static Rule,
    /// What each term of the pattern has matched.
    values: [Option<Value>; MAX_TERMS],
}

impl Simplifier<'_> {
    /// The instruction is arithmetic.
    pub(super) fn find_rule(&self, function: &Function, inst: &Inst) -> Option<Match> {
        let (first, last) = (self.kind(function, inst.args[0]), self.kind(function, inst.args[inst.args.len() - 1]));
        TABLE.candidates(inst.op, first, last).find_map(|variant| {
            let rule = &TABLE.rules[variant.rule];
            let mut found = Match { rule, values: [None; MAX_TERMS] };
            let holds =
                |found: &Match, &condition| self.constant(function, found, condition) == Some(Const::Bool(true));
            let applies = self.match_operands(function, variant, &mut found, rule.pattern, &inst.args)
                && self.is_in_scope(&found, inst)
                && rule.conditions.iter().all(|condition| holds(&found, condition));
            applies.then_some(found)
        })
    }

    fn match_operands(
        &self,
        function: &Function,
        variant: &Variant,
        found: &mut Match,
        term: TermId,
        args: &[Value],
    ) -> bool {
        let rule = found.rule;
        (0..rule.operands(term).len())
            .all(|at| self.match_term(function, variant, found, variant.operand(rule, term, at), args[at]))
    }

    fn match_term(
        &self,
        function: &Function,
        variant: &Variant,
        found: &mut Match,
        term: TermId,
        value: Value,
    ) -> bool {
        if let Some(earlier) = found.values[term].replace(value) {
            return earlier == value;
        }
        match found.rule.terms[term] {
            Term::Variable(name) => {
                type_of_variable(name).is_none_or(|ty| ty == function.ty(value))
                    && (name.is_ascii_lowercase() || function.is_const(value))
            }
            Term::Literal(constant) => function.as_const(value) == Some(constant),
            Term::Apply(op, _) => self
                .definition(value)
                .is_some_and(|it| it.op == op && self.match_operands(function, variant, found, term, &it.args)),
            Term::Bits(_) => unreachable!("only a condition asks for bits"),
        }
    }

    fn is_in_scope(&self, found: &Match, inst: &Inst) -> bool {
        match found.rule.scope {
            Scope::Anywhere => true,
            Scope::Unshared => self.can_replace(found.rule.replaced.iter().map(|&term| found.value(term))),
            Scope::Index => self.is_index(inst.results[0]),
        }
    }

    /// What a term comes to, if it has only constants.
    fn constant(&self, function: &Function, found: &Match, term: TermId) -> Option<Const> {
        match &found.rule.terms[term] {
            Term::Literal(constant) => Some(*constant),
            Term::Bits(of) => Some(Const::Int(self.known(function, found.value(*of)).bits().possible() as i64)),
            Term::Variable(_) => function.as_const(found.value(term)),
            Term::Apply(op, operands) => {
                let args = operands.iter().map(|&operand| self.constant(function, found, operand));
                op.eval(&args.collect::<Option<SmallVec<[Const; 3]>>>()?)
            }
        }
    }

    pub(super) fn apply_rule(&mut self, function: &mut Function, found: &Match, inst: &mut Inst) -> Rewrite {
        if let Some(value) = self.existing(function, found, found.rule.result) {
            return Rewrite::Replace(value);
        }
        (inst.op, inst.args) = self.build(function, found, found.rule.result, inst);
        Rewrite::Changed
    }

    /// The value of a term that needs no new instruction.
    fn existing(&self, function: &mut Function, found: &Match, term: TermId) -> Option<Value> {
        if term < found.rule.pattern {
            return Some(found.value(term));
        }
        self.constant(function, found, term).map(|constant| function.constant(constant))
    }

    /// The operation and operands of a term. What they need is added before the instruction.
    fn build(&mut self, function: &mut Function, found: &Match, term: TermId, inst: &Inst) -> (Op, Values) {
        let Term::Apply(op, operands) = &found.rule.terms[term] else { unreachable!("every other term exists") };
        let mut args = Values::new();
        for &operand in operands {
            args.push(self.existing(function, found, operand).unwrap_or_else(|| {
                let (op, args) = self.build(function, found, operand, inst);
                let result = function.add_value(found.rule.ty(operand).expect("an inner result has one type"));
                self.add(function, Inst::new(op, &args, &[result], inst.pos));
                result
            }));
        }
        (*op, args)
    }
}

impl Match {
    fn value(&self, term: TermId) -> Value {
        self.values[term].expect("the pattern has matched the term")
    }
}
