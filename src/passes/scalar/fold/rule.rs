//! One rule of `rules.txt`, and how it is read.

use std::iter::Peekable;

use smallvec::{SmallVec, smallvec};

use crate::ir::{Binary, Const, Op, Type, Unary};

/// The index of a term in its rule. Equal terms are one, so what the pattern has matched is known wherever it recurs.
pub type TermId = usize;

#[derive(Clone, PartialEq, Debug)]
pub enum Term {
    /// A capital matches only a constant.
    Variable(char),
    Literal(Const),
    Apply(Op, SmallVec<[TermId; 3]>),
    /// The bits that may be 1 in what a term of the pattern has matched.
    Bits(TermId),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Scope {
    Anywhere,
    /// The instructions that it [replaces](Rule::replaced) must die with it.
    Unshared,
    /// The result is used only as an index.
    Index,
}

#[derive(Debug)]
pub struct Rule {
    pub text: &'static str,
    /// Each comes after its operands, and those of the pattern come first.
    pub terms: Vec<Term>,
    pub pattern: TermId,
    pub result: TermId,
    pub conditions: Vec<TermId>,
    pub scope: Scope,
    /// The pattern's inner instructions that the result does not use.
    pub replaced: Vec<TermId>,
}

/// `None` for a variable of any type.
pub fn type_of_variable(name: char) -> Option<Type> {
    match name {
        'a' | 'b' | 'c' | 'C' | 'D' | 'E' => Some(Type::Int),
        'p' | 'q' => Some(Type::Bool),
        'f' | 'g' | 'F' => Some(Type::Float),
        _ => None,
    }
}

impl Rule {
    /// Panics on a mistake in the text, which is part of the compiler's source.
    pub fn parse(text: &'static str) -> Rule {
        let (pattern, rest) = text.split_once("=>").unwrap_or_else(|| panic!("`{text}` has no arrow"));
        let (rest, scope) = match (rest.strip_suffix("even if shared"), rest.strip_suffix("in an index")) {
            (Some(rest), _) => (rest, Some(Scope::Anywhere)),
            (_, Some(rest)) => (rest, Some(Scope::Index)),
            _ => (rest, None),
        };
        let (result, conditions) = rest.split_once(" if ").unwrap_or((rest, ""));
        let (terms, replaced) = (Vec::new(), Vec::new());
        let mut rule =
            Rule { text, terms, pattern: 0, result: 0, conditions: Vec::new(), scope: Scope::Anywhere, replaced };
        rule.pattern = rule.list(&mut tokens(pattern), None)[0];
        rule.result = rule.list(&mut tokens(result), None)[0];
        if !conditions.is_empty() {
            rule.conditions = rule.list(&mut tokens(conditions), None).to_vec();
        }
        let is_replaced = |&term: &TermId| !rule.operands(term).is_empty() && !rule.contains(rule.result, term);
        rule.replaced = (0..rule.pattern).filter(is_replaced).collect();
        rule.scope = scope.unwrap_or(if rule.reaches_into_operands() { Scope::Unshared } else { Scope::Anywhere });
        rule
    }

    pub fn operands(&self, term: TermId) -> &[TermId] {
        if let Term::Apply(_, operands) = &self.terms[term] { operands } else { &[] }
    }

    fn contains(&self, whole: TermId, part: TermId) -> bool {
        whole == part || self.operands(whole).iter().any(|&operand| self.contains(operand, part))
    }

    pub fn is_constant(&self, term: TermId) -> bool {
        match &self.terms[term] {
            Term::Variable(name) => name.is_uppercase(),
            Term::Literal(_) | Term::Bits(_) => true,
            Term::Apply(_, operands) => operands.iter().all(|&operand| self.is_constant(operand)),
        }
    }

    /// Whether the result is an instruction with an operand that the pattern's own does not have.
    fn reaches_into_operands(&self) -> bool {
        let is_at_hand = |&term: &TermId| self.is_constant(term) || self.operands(self.pattern).contains(&term);
        self.result > self.pattern && !self.operands(self.result).iter().all(is_at_hand)
    }

    pub fn ty(&self, term: TermId) -> Option<Type> {
        match &self.terms[term] {
            Term::Variable(name) => type_of_variable(*name),
            Term::Literal(constant) => Some(constant.ty()),
            Term::Bits(_) => Some(Type::Int),
            Term::Apply(Op::Unary(op), _) => Some(op.types().1),
            Term::Apply(Op::Binary(op), operands) => op.result_type(self.ty(operands[0]).unwrap_or(Type::Int)),
            Term::Apply(_, operands) => self.ty(operands[1]),
        }
    }

    fn add(&mut self, term: Term) -> TermId {
        self.terms.iter().position(|known| *known == term).unwrap_or_else(|| {
            self.terms.push(term);
            self.terms.len() - 1
        })
    }

    /// Expressions with commas between them, up to this token.
    fn list(&mut self, tokens: &mut Tokens, end: Option<&str>) -> SmallVec<[TermId; 3]> {
        let mut list = smallvec![self.expression(tokens)];
        while tokens.next_if_eq(&",").is_some() {
            list.push(self.expression(tokens));
        }
        assert_eq!(tokens.next(), end, "in `{}`", self.text);
        list
    }

    fn expression(&mut self, tokens: &mut Tokens) -> TermId {
        let left = self.operand(tokens);
        let Some(operator) = tokens.next_if(|&token| token != "," && token != ")") else { return left };
        let right = self.operand(tokens);
        let (_, on_ints, on_floats) = (OPERATORS.iter().find(|(symbol, ..)| *symbol == operator))
            .unwrap_or_else(|| panic!("`{operator}` is no operator, in `{}`", self.text));
        let op = on_floats.filter(|_| self.ty(left) == Some(Type::Float)).unwrap_or(*on_ints);
        let operands = if matches!(operator, ">" | ">=") { smallvec![right, left] } else { smallvec![left, right] };
        self.add(Term::Apply(Op::Binary(op), operands))
    }

    fn operand(&mut self, tokens: &mut Tokens) -> TermId {
        let token = tokens.next().unwrap_or_else(|| panic!("`{}` ends too soon", self.text));
        let term = match token {
            "(" => return self.list(tokens, Some(")"))[0],
            "-" | "~" | "!" => {
                let operand = self.operand(tokens);
                self.prefixed(token, operand)
            }
            _ if tokens.next_if_eq(&"(").is_some() => match (token, self.list(tokens, Some(")"))) {
                ("bits", operands) => Term::Bits(operands[0]),
                (name, operands) => Term::Apply(op_named(name), operands),
            },
            "true" | "false" => Term::Literal(Const::Bool(token == "true")),
            "MIN" => Term::Literal(Const::Int(i64::MIN)),
            "MAX" => Term::Literal(Const::Int(i64::MAX)),
            _ => match (token.parse(), token.parse(), token.parse()) {
                (Ok(int), ..) => Term::Literal(Const::Int(int)),
                (_, Ok(float), _) => Term::Literal(Const::float(float)),
                (.., Ok(name)) => Term::Variable(name),
                _ => panic!("`{token}` is no operand, in `{}`", self.text),
            },
        };
        self.add(term)
    }

    /// As lowering writes it.
    fn prefixed(&mut self, operator: &str, operand: TermId) -> Term {
        match operator {
            "!" => Term::Apply(Op::Unary(Unary::Not), smallvec![operand]),
            "~" => Term::Apply(Op::Binary(Binary::Xor), smallvec![operand, self.add(Term::Literal(Const::Int(-1)))]),
            _ if self.ty(operand) == Some(Type::Float) => Term::Apply(Op::Unary(Unary::FNeg), smallvec![operand]),
            _ => Term::Apply(Op::Binary(Binary::Sub), smallvec![self.add(Term::Literal(Const::Int(0))), operand]),
        }
    }
}

const OPERATORS: [(&str, Binary, Option<Binary>); 17] = [
    ("+", Binary::Add, Some(Binary::FAdd)),
    ("-", Binary::Sub, Some(Binary::FSub)),
    ("*", Binary::Mul, Some(Binary::FMul)),
    ("/", Binary::Div, Some(Binary::FDiv)),
    ("%", Binary::Rem, None),
    ("&", Binary::And, None),
    ("|", Binary::Or, None),
    ("^", Binary::Xor, None),
    ("<<", Binary::Shl, None),
    (">>", Binary::Shr, None),
    (">>>", Binary::UShr, None),
    ("==", Binary::Eq, Some(Binary::FEq)),
    ("!=", Binary::Ne, Some(Binary::FNe)),
    ("<", Binary::Lt, Some(Binary::FLt)),
    (">", Binary::Lt, Some(Binary::FLt)),
    ("<=", Binary::Le, Some(Binary::FLe)),
    (">=", Binary::Le, Some(Binary::FLe)),
];

/// The operations that a rule may name.
pub fn arithmetic() -> impl Iterator<Item = (&'static str, Op)> {
    let unary = Unary::ALL.iter().map(|&op| (op.name(), Op::Unary(op)));
    unary.chain(Binary::ALL.iter().map(|&op| (op.name(), Op::Binary(op)))).chain([("select", Op::Select)])
}

fn op_named(name: &str) -> Op {
    arithmetic().find(|&(known, _)| known == name).unwrap_or_else(|| panic!("a rule names `{name}`")).1
}

type Tokens = Peekable<std::vec::IntoIter<&'static str>>;

/// A binary operator has spaces round it, so only brackets, commas and prefixes have to be cut from a word.
fn tokens(text: &'static str) -> Tokens {
    let mut tokens = Vec::new();
    for mut word in text.split_ascii_whitespace() {
        while !word.is_empty() {
            let length = match word.as_bytes() {
                [b'!', b'=', ..] | [b'-', b'0'..=b'9', ..] => word.find([')', ',']).unwrap_or(word.len()),
                [b'(' | b')' | b',' | b'-' | b'~' | b'!', ..] => 1,
                _ => word.find(['(', ')', ',']).unwrap_or(word.len()),
            };
            tokens.push(&word[..length]);
            word = &word[length..];
        }
    }
    tokens.into_iter().peekable()
}
