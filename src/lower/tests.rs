//! Lowering makes valid IR, with the promised names and layouts.

use super::lower;
use crate::check::tests::{check_file, check_text, correct_programs, with_large_stack};
use crate::ir::{self, Module, Storage};

#[test]
fn every_program_lowers_to_valid_ir() {
    let programs = correct_programs();
    assert!(programs.len() > 80);
    let failures = programs.iter().filter_map(|path| match check_file(path) {
        (sources, Ok(program)) => {
            ir::verify(&lower(&program, &sources, false)).err().map(|it| format!("{path:?}: {it}\n"))
        }
        (sources, Err(errors)) => Some(sources.render(&errors, false)),
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

fn lowered(text: &str) -> Module {
    let (sources, checked) = check_text(text);
    let program = checked.unwrap_or_else(|errors| panic!("{}", sources.render(&errors, false)));
    let module = lower(&program, &sources, false);
    ir::verify(&module).unwrap();
    module
}

fn output(text: &str) -> String {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let host = ir::Host { args: &[], stdin: &mut &b""[..], stdout: &mut stdout, stderr: &mut stderr, step_limit: None };
    ir::interpret(&lowered(text), host).unwrap();
    String::from_utf8([stdout, stderr].concat()).unwrap()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn only_what_is_reached_is_lowered_and_its_names_read_as_source() {
    let module = lowered(
        "struct Queue[T] { items: [T] } impl Queue[T] { fn push(self, x: T) {} }
         fn unused() {} export fn offered() {} fn map[A, B](a: A, f: fn(A) -> B) {}
         fn half(n: int) -> str { return \"\"; }
         var first = fn() {};
         fn main() { Queue(items: [1]).push(2); map(1, half); let f = fn() { let g = fn() {}; }; let h = fn() {}; }",
    );
    let mut names: Vec<&str> = module.functions.values().map(|function| function.name.as_str()).collect();
    names.sort_unstable();
    let expected = "Queue[int].push|first.closure|globals.init|half|half.value|main|main.closure|main.closure.closure|\
        main.closure2|map[int, str]|offered";
    assert_eq!(names.join("|"), expected);
}

#[test]
fn long_names_are_cut_but_stay_distinct() {
    let wide = "1, ".repeat(200);
    let module = lowered(&format!("fn f[T](x: T) {{}} fn main() {{ f(({wide} 1)); f(({wide} true)); }}"));
    assert_eq!(module.functions.len(), 3);
    assert!(module.functions.values().all(|function| function.name.len() <= 120 && !function.name.contains('#')));
}

#[test]
fn values_have_the_documented_layouts() {
    use Storage::*;
    let items =
        "enum Plain { A, B } enum Floats { One(float), Two(float, float) } enum Mixed { N(byte), X(float), S(str) }
        enum Large { Wide(int, int, int, int), None } enum List { Node(int, List?) } enum Holder { Of(List) }";
    let cases: [(&str, &[Storage]); 11] = [
        ("(byte, (), bool)", &[Byte, Bool]),
        ("int?", &[Bool, Int]),
        ("(int, str)?", &[Int, Ref, Int]),
        ("[int]??", &[Bool, Ref]),
        ("(fn())?", &[Code, Ref]),
        ("Plain", &[Byte]),
        ("Floats", &[Byte, Float, Float]),
        ("Mixed", &[Byte, Int, Ref]),
        ("Large", &[Byte, Ref]),
        ("List", &[Byte, Ref]),
        ("Holder", &[Byte, Int, Ref]),
    ];
    for (ty, expected) in cases {
        let decls = lowered(&format!("{items} fn make() -> {ty} {{ exit(0); }} var g = make(); fn main() {{}}")).decls;
        let storages: Vec<Storage> = decls.all_fields(decls.globals).map(|field| decls.fields[field].storage).collect();
        assert_eq!(storages, expected, "{ty}");
    }
}

#[test]
fn no_two_calls_share_a_position() {
    for path in correct_programs() {
        let (sources, program) = check_file(&path);
        for function in lower(&program.unwrap(), &sources, false).functions.values() {
            let is_call = |op| matches!(op, ir::Op::Call(_) | ir::Op::Start(..) | ir::Op::Resume(_));
            let mut seen = rustc_hash::FxHashSet::default();
            let mut calls = function.insts().filter(|inst| is_call(inst.op) && inst.pos.is_known());
            assert!(calls.all(|call| seen.insert(call.pos)), "{} in {path:?}", function.name);
        }
    }
}

#[test]
fn the_deepest_nesting_lowers() {
    with_large_stack(|| {
        let text = format!("fn main() {{ {} println(x); {} }}", "for x in 0..1 {".repeat(995), "}".repeat(995));
        assert_eq!(output(&text), "0\n");
        let (open, close) = ("[".repeat(990), "]".repeat(990));
        assert_eq!(output(&format!("fn main() {{ print({open}1{close}); }}")), format!("{open}1{close}"));
    });
}

/// These run on a test's small stack, which any recursion on their length would overflow.
#[test]
fn long_flat_programs_need_no_deep_stack() {
    const N: usize = 20_000;
    let last = N - 1;
    let main = |body: String| format!("fn main() {{ let x = {last} + args().len(); {body} }}");
    let arms = |arm: fn(usize) -> String| lines(N, arm);
    let programs = [
        main(format!("print(0{});", " + 1".repeat(last))),
        main(format!("if x > 0{}{} {{ print(x); }}", " && x > 1".repeat(N), " || x < 0".repeat(N))),
        main(arms(|n| format!("if x == {n} {{ print({n}); }} else")) + "{}"),
        main(format!("print({} {{ 0 }});", arms(|n| format!("if x == {n} {{ {n} }} else")))),
        main(format!("match x {{ {} _ => {{}} }}", arms(|n| format!("{n} => print({n});")))),
        main(format!("var v0 = 0; {} print(v{last});", arms(|n| format!("var v{} = v{n} + 1;", n + 1)))),
        arms(|n| format!("fn f{}() -> int {{ return f{n}() + 1; }}", n + 1))
            + &format!("fn f0() -> int {{ return 0; }} var g = f{last}(); fn main() {{ print(g); }}"),
        arms(|n| format!("const C{n} = C{} + 1;", n + 1)) + &format!("const C{N} = 0; fn main() {{ print(C1); }}"),
        arms(|n| format!("enum E{n} {{ Holds(E{}), None }}", n + 1))
            + &format!("enum E{N} {{ End }} fn main() {{ let e = E0.Holds(E1.None); print({last}); }}"),
        format!("enum E {{ {} }} fn main() {{ print(int([E.V{last}][0])); }}", arms(|n| format!("V{n},"))),
    ];
    for program in programs {
        assert_eq!(output(&program), last.to_string(), "{}", &program[..80]);
    }
}

/// Every combination of ends and step near 0 and near the ends of `int`, against arithmetic that cannot wrap.
#[test]
fn ranges_count_as_if_integers_had_no_ends() {
    const SHOWN: usize = 5;
    let edges = [i64::MIN, i64::MIN + 1, i64::MIN + 5, -(1 << 62), -3, -1, 0, 1, 2, 6, 1 << 62, i64::MAX - 4, i64::MAX];
    for (dots, slack) in [("..", 0), ("..=", 1)] {
        for step in edges.into_iter().filter(|&step| step != 0) {
            let counters = |from: i64, to: i64| {
                let in_range = |i: &i128| (i128::from(to) - i) * i128::from(step.signum()) + slack > 0;
                let all = std::iter::successors(Some(i128::from(from)), |i| Some(i + i128::from(step)));
                format!("{:?}\n", all.take_while(in_range).take(SHOWN).collect::<Vec<_>>())
            };
            let expected: String = edges.iter().flat_map(|&from| edges.map(|to| counters(from, to))).collect();
            for written in [format!("{step}"), format!("[{step}][0]")] {
                let program = format!(
                    "fn main() {{ let edges = {edges:?}; for from in edges {{ for to in edges {{
                         let seen: [int] = [];
                         for i in from{dots}to by {written} {{ seen.push(i); if seen.len() == {SHOWN} {{ break; }} }}
                         println(seen);
                     }} }} }}"
                );
                assert_eq!(output(&program), expected, "{dots} by {written}");
            }
        }
    }
}

#[test]
fn a_field_of_an_element_is_one_load_or_one_store() {
    let module = lowered(
        "value struct Inner { c: int, d: float } value struct Outer { name: str, inner: Inner }
         fn step(a: [Outer]) { a[1].inner.d += 1.0; }
         fn main() { step([]); }",
    );
    let step = module.functions.values().find(|function| function.name == "step").unwrap();
    let accesses = step.insts().filter_map(|inst| match inst.op {
        ir::Op::Get(field) => Some(("get", module.decls.fields[field].name.as_str())),
        ir::Op::Set(field) => Some(("set", module.decls.fields[field].name.as_str())),
        _ => None,
    });
    assert_eq!(accesses.collect::<Vec<_>>(), [("get", "item.inner.d"), ("set", "item.inner.d")]);
}

#[test]
fn a_table_needs_no_code_and_guards_only_the_writes_that_it_may_reach() {
    let module = lowered(
        "const ROWS = [[1, 2], [3]]; const UNUSED = [4];
         fn read(a: [int]) -> int { return a[0]; }
         fn fill(grid: [[int]]) { grid[0][0] = read(grid[0]); grid.push([]); }
         fn write(a: [int]) { a[0] = 1; a.push(2); }
         fn main() { read(ROWS[0]); fill([ROWS[0].slice(0, 1)]); write(ROWS[1]); }",
    );
    assert_eq!((module.init, module.decls.tables.len()), (None, 3));
    let guards = module.functions.values().filter(|function| function.name.starts_with(ir::GUARD));
    assert_eq!(guards.map(|guard| guard.pos.line).collect::<Vec<_>>(), [4]);
}

#[test]
fn no_route_leads_to_a_table_that_can_be_changed() {
    let items = "const T = [1, 2]; const ROWS = [T]; const PAIRS = [(0, T)]; var global = [0];
        struct S { a: [int] } value struct V { a: [int] } enum E { Few([int]), Many([int], int, int, int) }
        fn same(a: [int]) -> [int] { return a; } fn tail(a: [int]) -> [int] { become same(a); }
        fn apply(f: fn([int]) -> [int], a: [int]) -> [int] { become f(a); }
        coro give(a: [int]) yields [int] -> [int] { yield a; return a; }
        coro relay(a: [int]) yields [int] { await give(a); }
        coro result_of(a: [int]) yields [int] -> [int] { return await give(a); }";
    let routes = [
        "a = T;",
        "a = tail(T);",
        "a = apply(same, T);",
        "let t = T; a = (fn() -> [int] { return t; })();",
        "a = if args().len() == 0 { T } else { a };",
        "global = T; a = global;",
        "a = S(a: T).a;",
        "let s = S(a: a); s.a = T; a = s.a;",
        "a = [V(a: T)][0].a;",
        "if let E.Few(t) = E.Few(T) { a = t; }",
        "if let E.Many(t, _, _, _) = E.Many(T, 1, 2, 3) { a = t; }",
        "a = relay(T).next()!;",
        "let c = result_of(T); for _ in c {} a = c.result();",
        "a = ROWS[0];",
        "a = PAIRS.slice(0, 1).slice(0, 1).pop().1;",
        "let all = [a]; all.extend(ROWS); a = all[1];",
    ];
    let changes = ["a[0] = 0;", "a[1] += 1;", "a.push(1);", "a.pop();", "a.clear();", "a.extend(a);", "a.reserve(0);"];
    for (route, change) in routes.iter().zip(changes.iter().cycle()) {
        let printed = output(&format!("{items} fn main() {{ var a = [0, 0]; {change} {route} print(a); {change} }}"));
        assert!(printed.starts_with("[1, 2]panic: a constant table cannot be changed"), "{route} {change}: {printed}");
    }
}
