//! The alias query and points-to classes against the addresses that a run really has.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::analysis::{Alias, Aliases, Effects, Location, PointsTo};
use crate::ir::testing::{parsed, run};
use crate::ir::{Binary, Builder, Fault, Module, Op, Pos};

/// Every way that a reference can travel.
const ITEMS: &str = "
record Node { next: ref, n: int }
record globals { last: ref }
element Slot { node: ref }
fn second(a: ref, b: ref) -> ref { return b }
fn link(a: ref, b: ref) { store Node.next a, b\n return }
fn follow(a: ref) -> ref { b = load Node.next a\n tail_call second(a, b) }
fn apply(f: code, a: ref) -> ref { tail_call_indirect f(a): fn(ref) -> ref }
coro inner(a: ref, b: ref) yields (ref) -> ref { yield (a), end\n end:\n return b }
coro outer(a: ref, b: ref) yields (ref) -> (ref, int) {
    c = start inner(a, b)\n await c: coro(ref) -> ref, end\n end:\n r = result c: coro(ref) -> ref\n return r, 0
}
";

/// A loop that makes nodes and buffers, passes them about, and touches each. No reference is ever null.
fn program() -> impl Strategy<Value = Module> {
    vec((0..14u8, any::<[Index; 3]>()), 4..24).prop_map(|steps| {
        let mut text = String::from("fn main() {\nfirst = new Node(null, 0)\nstore Node.next first, first\n");
        text += "other = new Node(null, 0)\nstore Node.next other, other\nstore globals.last globals, other\n";
        text += "jump round(0, first)\nround(i: int, carried: ref):\nis_odd = eq i, 1\nj = add i, 1\nk = add i, 2\n";
        let mut nodes: Vec<String> = ["first", "other", "carried"].map(String::from).into();
        let mut buffers: Vec<String> = Vec::new();
        for (number, (kind, picks)) in steps.iter().enumerate() {
            let (a, b, v) = (picks[0].get(&nodes).clone(), picks[1].get(&nodes).clone(), format!("v{number}"));
            let index = picks[2].get(&["0", "1", "2", "i", "j", "k"]);
            let (buffer, source) =
                if buffers.is_empty() { ("", "") } else { (&picks[1].get(&buffers)[..], &picks[2].get(&buffers)[..]) };
            text += &match kind {
                0 | 1 => format!("{v} = new Node(null, 0)\nstore Node.next {v}, {v}\n"),
                2 => format!("{v} = new Node({a}, 0)\n"),
                3 => format!("{v} = load Node.next {a}\n"),
                4 => format!("{v} = select is_odd, {a}, {b}\n"),
                5 => format!("call link({a}, {b})\n{v} = call follow({a})\n"),
                6 => format!("{v} = call apply(&follow, {a})\n"),
                7 => format!("{v} = load globals.last globals\nstore globals.last globals, {a}\n"),
                8 => format!("c{v} = start outer({a}, {b})\nok{v}, {v} = resume c{v}: coro(ref) -> (ref, int)\n"),
                9 => {
                    let resume = |name| format!("ok{name}{v}, {name}{v} = resume c{v}: coro(ref) -> (ref, int)\n");
                    format!(
                        "c{v} = start outer({a}, {b})\n{}{}{v}, n{v} = result c{v}: coro(ref) -> (ref, int)\n",
                        resume("y"),
                        resume("z")
                    )
                }
                10 if !buffer.is_empty() => {
                    format!("set Slot.node {buffer}, {index}, {a}\n{v} = get Slot.node {source}, 2\n")
                }
                11 if buffer != source => {
                    format!("copy_elements Slot {buffer}, 0, {source}, 0, 5\n{v} = get Slot.node {buffer}, {index}\n")
                }
                12 if !buffer.is_empty() => {
                    let chosen =
                        format!("b{v} = select is_odd, {buffer}, {source}\n{v} = get Slot.node b{v}, {index}\n");
                    buffers.push(format!("b{v}"));
                    chosen
                }
                _ => {
                    buffers.push(format!("b{v}"));
                    let fill: String = (0..5).map(|at| format!("set Slot.node b{v}, {at}, {a}\n")).collect();
                    format!("b{v} = new_buffer Slot 5\n{fill}{v} = get Slot.node b{v}, {index}\n")
                }
            };
            text += &format!("store Node.n {v}, i\n");
            nodes.push(v);
        }
        text += &format!("more = lt j, 3\nbranch more, round(j, {}), end\nend:\nreturn\n}}\n", nodes[nodes.len() / 2]);
        parsed(&(text + ITEMS))
    })
}

/// Ends the loop by asserting that each two locations which are said to be apart are so. Says how many there were.
fn assert_apart(module: &mut Module) -> usize {
    let (main, effects) = (module.main.unwrap(), Effects::new(module));
    let function = &module.functions[main];
    let body = function.blocks[function.entry()].terminator.edges[0].target;
    let locations: Vec<Location> = function.blocks[body].insts.iter().filter_map(Location::accessed_by).collect();
    let (aliases, mut points_to) = (Aliases::new(function, &module.decls, &effects), PointsTo::new(module));
    let mut claims = Vec::new();
    for (at, &a) in locations.iter().enumerate() {
        for &b in locations[..at].iter().filter(|b| b.field == a.field) {
            if points_to.of(main, a.base) != points_to.of(main, b.base) {
                claims.push((a.base, b.base, None));
            } else if aliases.alias(function, a, b) == Alias::No {
                claims.push((a.base, b.base, a.index.zip(b.index)));
            }
        }
    }
    let mut code = Builder::new(&mut module.functions[main], body, Pos::NONE);
    for &(a, b, indexes) in &claims {
        let mut differ = code.binary(Binary::Ne, a, b);
        if let Some((i, j)) = indexes {
            let indexes_differ = code.binary(Binary::Ne, i, j);
            differ = code.binary(Binary::Or, differ, indexes_differ);
        }
        code.act(Op::Check(Fault::Assertion), &[differ]);
    }
    claims.len()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(600))]

    #[test]
    fn locations_that_are_said_to_be_apart_are(mut module in program()) {
        // Two names for one buffer may have been copied onto each other, which the interpreter refuses.
        prop_assume!(run(&module, None).result.is_ok());
        prop_assume!(assert_apart(&mut module) > 0);
        let ran = run(&module, None);
        prop_assert_eq!((ran.result.unwrap().status, ran.stderr), (0, String::new()));
    }
}
