//! Sets apart what depends on the iteration before, and finds the reductions among it.
//!
//! ```text
//! more = add n, 1                     term = select c, 1, 0
//! next = select c, more, n    =>      next = add n, term
//! ```
//!
//! A reduction only combines its variable with values that do not depend on it, by an operation whose order does not matter.
//! Its terms can then be gathered in any order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Flat;
use crate::decide::Reason;
use crate::ir::{Binary, Effect, Function, Inst, Op, Pos, Type, Value};

/// `next = op param, term`
#[derive(Clone, Copy)]
pub struct Reduction {
    pub op: Binary,
    pub param: Value,
    pub term: Value,
    pub next: Value,
    /// The terms are added to this profile counter, and there is no variable.
    pub counter: Option<Value>,
}

impl Reduction {
    pub fn with_term(&self, term: Value) -> Inst {
        match self.counter {
            Some(counter) => Inst::new(Op::Count, &[counter, term], &[], Pos::NONE),
            None => Inst::new(Op::Binary(self.op), &[self.param, term], &[self.next], Pos::NONE),
        }
    }
}

pub struct Split {
    /// What can be done for several iterations at once.
    pub parallel: Vec<Inst>,
    /// What must be done for one after the other.
    pub serial: Vec<Inst>,
    pub reductions: Vec<Reduction>,
}

pub fn separate(function: &mut Function, flat: &mut Flat) -> Result<Split, Reason> {
    let is_carried = |param: &&Value| !flat.recurrences.contains_key(param);
    let mut carried: FxHashSet<Value> = flat.code.params.iter().filter(is_carried).copied().collect();
    let mut split = Split { parallel: Vec::new(), serial: Vec::new(), reductions: Vec::new() };
    for inst in &flat.code.insts {
        let is_arithmetic = matches!(inst.op.effect(), Effect::Pure | Effect::Guarded) && inst.op != Op::TextByte;
        if inst.op == Op::Count || (is_arithmetic && inst.args.iter().any(|arg| carried.contains(arg))) {
            carried.extend(&inst.results);
            split.serial.push(inst.clone());
        } else if inst.args.iter().any(|arg| carried.contains(arg)) {
            return Err("an element or its index depends on the iteration before".into());
        } else {
            split.parallel.push(inst.clone());
        }
    }
    if flat.code.leaves.is_some_and(|leaves| carried.contains(&leaves)) {
        return Err("whether it ends depends on the iteration before".into());
    }
    for (&param, &next) in flat.code.params.iter().zip(&flat.code.nexts).filter(|it| carried.contains(it.0)) {
        let Some((op, chain)) = find_chain(function, flat, &split.serial, &carried, param, next) else { continue };
        let members: Vec<Inst> =
            split.serial.extract_if(.., |it| it.results.iter().any(|it| chain.contains(it))).collect();
        let first_new = split.parallel.len();
        let term = gather_terms(function, op, param, &members, &mut split.parallel)[&next];
        flat.varying.extend(split.parallel[first_new..].iter().flat_map(|inst| &inst.results));
        split.reductions.push(Reduction { op, param, term, next, counter: None });
    }
    let nothing = function.int(0);
    let of_counter = |&[counter, term]: &[Value; 2]| Reduction {
        op: Binary::Add,
        param: nothing,
        term,
        next: nothing,
        counter: Some(counter),
    };
    split.reductions.extend(flat.code.counts.iter().map(of_counter));
    Ok(split)
}

fn identity(op: Binary) -> Option<i64> {
    match op {
        Binary::Add | Binary::Or | Binary::Xor => Some(0),
        Binary::Min => Some(i64::MAX),
        Binary::Max => Some(i64::MIN),
        _ => None,
    }
}

/// The operation of a reduction, and the values that depend on its variable.
fn find_chain(
    function: &Function,
    flat: &Flat,
    serial: &[Inst],
    carried: &FxHashSet<Value>,
    param: Value,
    next: Value,
) -> Option<(Binary, FxHashSet<Value>)> {
    let (mut kind, mut chain) = (None, FxHashSet::from_iter([param]));
    for inst in serial {
        let inside: Vec<bool> = inst.args.iter().map(|arg| chain.contains(arg)).collect();
        if !inside.contains(&true) {
            continue;
        }
        let op = match (inst.op, &inside[..]) {
            _ if inst.args.iter().any(|arg| carried.contains(arg) && !chain.contains(arg)) => return None,
            (Op::Copy, _) | (Op::Select, [false, true, true]) => None,
            (Op::Binary(Binary::Sub), [true, false]) => Some(Binary::Add),
            (Op::Binary(op), [true, false] | [false, true]) if identity(op).is_some() => Some(op),
            _ => return None,
        };
        if op.is_some_and(|op| *kind.get_or_insert(op) != op) {
            return None;
        }
        chain.insert(inst.results[0]);
    }
    let is_private = flat.code.nexts.iter().filter(|it| chain.contains(it)).count() == 1;
    // An accumulator that has gathered nothing yet must change nothing.
    let is_ready = flat.code.leaves.is_none() || kind.and_then(identity) == Some(0);
    let is_whole = next != param && chain.contains(&next) && function.ty(param) == Type::Int;
    kind.filter(|_| is_private && is_ready && is_whole).map(|op| (op, chain))
}

/// For each member of a chain, what it has combined the variable with.
fn gather_terms(
    function: &mut Function,
    op: Binary,
    param: Value,
    members: &[Inst],
    code: &mut Vec<Inst>,
) -> FxHashMap<Value, Value> {
    let nothing = function.int(identity(op).expect("it is a reduction"));
    let mut terms = FxHashMap::from_iter([(param, nothing)]);
    for inst in members {
        let args: Vec<Value> = inst.args.iter().map(|arg| *terms.get(arg).unwrap_or(arg)).collect();
        let term = match (inst.op, &args[..]) {
            (Op::Copy, &[only]) => only,
            (Op::Binary(it), &[a, b]) if it == op && (a == nothing || b == nothing) => {
                if a == nothing {
                    b
                } else {
                    a
                }
            }
            _ => {
                code.push(Inst::new(inst.op, &args, &[function.add_value(Type::Int)], inst.pos));
                code[code.len() - 1].results[0]
            }
        };
        terms.insert(inst.results[0], term);
    }
    terms
}
