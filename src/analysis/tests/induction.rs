//! Affine forms and trip counts against what really happens, wrapping included.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::edgy_int;
use crate::analysis::{Affine, Definitions, Induction, Loop, Recurrence, TripCount};
use crate::ir::testing::{parsed, run};
use crate::ir::{Binary, Block, Builder, Fault, Function, Module, Op, Pos, Type, Value};

type Arithmetic = Vec<(&'static str, Index, Index)>;

fn arithmetic() -> impl Strategy<Value = Arithmetic> {
    let ops = select(&["add", "add", "add", "sub", "sub", "mul", "shl", "xor"][..]);
    vec((ops, any::<Index>(), any::<Index>()), 1..5)
}

/// Writes the instructions over the names in scope, and adds their results to those.
fn write(code: &Arithmetic, prefix: &str, names: &mut Vec<String>) -> String {
    let mut text = String::new();
    for (number, (op, a, b)) in code.iter().enumerate() {
        text += &format!("{prefix}{number} = {op} {}, {}\n", a.get(names), b.get(names));
        names.push(format!("{prefix}{number}"));
    }
    text
}

/// Two loops, one inside the other, with a diamond inside that. The first parameter of each counts its iterations, and the
/// second gains a random value, which may or may not be invariant.
fn nest() -> impl Strategy<Value = Module> {
    let parts = (any::<[Index; 5]>(), [edgy_int(), edgy_int(), edgy_int()], [arithmetic(), arithmetic(), arithmetic()]);
    parts.prop_map(|(picks, [a, b, constant], [outer, inner, after])| {
        let mut names: Vec<String> = ["a", "b", "c", "1", "3", &constant.to_string()].map(String::from).into();
        let mut text = format!("fn f(a: int, b: int) {{\nc = add a, 5\njump outer(0, {})\n", picks[0].get(&names));
        names.extend(["y".into(), "p".into()]);
        text += &format!("outer(y: int, p: int):\n{}", write(&outer, "o", &mut names));
        text += &format!("jump inner(0, {})\n", picks[1].get(&names));
        names.extend(["x".into(), "q".into()]);
        text += &format!("inner(x: int, q: int):\n{}", write(&inner, "i", &mut names));
        let step = picks[2].get(&names);
        let other_step = picks[3].get(&[step.clone(), step.clone(), "2".into()]).clone();
        text += &format!("is_one = eq x, 1\nbranch is_one, left, right\nleft:\nq1 = add q, {step}\njump latch(q1)\n");
        text += &format!("right:\nq2 = add {other_step}, q\njump latch(q2)\n");
        text += "latch(q3: int):\nx1 = add x, 1\nmore = lt x1, 4\nbranch more, inner(x1, q3), after\n";
        text += &format!("after:\n{}", write(&after, "e", &mut names));
        text += &format!("p1 = sub p, {}\n", picks[4].get(&names));
        text += "y1 = add y, 1\nagain = lt y1, 3\nbranch again, outer(y1, p1), end\nend:\nreturn\n}\n";
        parsed(&(text + &format!("fn main() {{\ncall f({a}, {b})\nreturn\n}}\n")))
    })
}

/// Ends each block of the nest by asserting that every integer that it defines equals its form. Says how many have
/// iterations in them.
fn assert_forms(function: &mut Function) -> usize {
    let outer = Loop::all(function).pop().unwrap();
    let induction = Induction::new(function, &Definitions::new(function), &outer);
    let mut varying = 0;
    for &block in &outer.blocks {
        let integers: Vec<Value> =
            function.blocks[block].definitions().filter(|&it| function.ty(it) == Type::Int).collect();
        for value in integers {
            let form = induction.form(value);
            varying += usize::from(form.terms().iter().any(|(term, _)| term.iterations.is_some()));
            let mut code = Builder::new(function, block, Pos::NONE);
            let mut sum = code.function.int(0);
            for (term, coefficient) in form.terms() {
                let counter = term.iterations.map(|header: Block| code.function.blocks[header].params[0]);
                let first = code.function.int(*coefficient);
                let product = term.factors.iter().chain(&counter).fold(first, |a, &b| code.binary(Binary::Mul, a, b));
                sum = code.binary(Binary::Add, sum, product);
            }
            let agrees = code.binary(Binary::Eq, sum, value);
            code.act(Op::Check(Fault::Assertion), &[agrees]);
        }
    }
    varying
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn every_value_equals_its_affine_form(mut module in nest()) {
        let varying = assert_forms(module.functions.values_mut().find(|it| it.name == "f").unwrap());
        prop_assert!(varying >= 4, "the two counters and their successors have forms");
        let ran = run(&module, None);
        prop_assert_eq!((ran.result.unwrap().status, ran.stderr), (0, String::new()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(30_000))]

    #[test]
    fn a_comparison_holds_for_all_of_its_trip_count(
        op in select(&[Binary::Lt, Binary::Le, Binary::ULt, Binary::ULe, Binary::Ne][..]),
        firsts in [edgy_int(), edgy_int()],
        steps in [prop_oneof![Just(1), -2..3i64, edgy_int()], prop_oneof![Just(0), -2..3i64, edgy_int()]],
        is_hidden in any::<[bool; 2]>(),
    ) {
        // A hidden step is a value, of which the analysis knows nothing.
        let [a, b] = [0, 1].map(|side| Recurrence {
            first: Affine::constant(firsts[side]),
            step: if is_hidden[side] { Affine::value(Value::from_u32(side as u32)) } else { Affine::constant(steps[side]) },
        });
        let Some(passes) = TripCount::new(op, &a, &b) else { return Ok(()) };
        let evaluate = |form: &Affine| {
            let terms = form.terms().iter().map(|(term, by)| term.factors.iter().fold(*by, |by, it| by.wrapping_mul(steps[it.as_u32() as usize])));
            terms.fold(0, i64::wrapping_add)
        };
        let holds = |iteration: u64| {
            let [a, b] = [0, 1].map(|side| (firsts[side] as u64).wrapping_add(iteration.wrapping_mul(steps[side] as u64)));
            op.eval(a, b) == Some(1)
        };
        if holds(0) && evaluate(&passes.speed) > 0 {
            let last = evaluate(&passes.gap) as u64 / evaluate(&passes.speed) as u64;
            for iteration in (0..=last).take(20).chain([last / 3, last / 2, last.saturating_sub(1), last]) {
                prop_assert!(holds(iteration), "it fails in iteration {iteration} of {last}");
            }
        }
    }
}
