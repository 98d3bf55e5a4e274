//! Each limit is reached and then passed, and inference stays polynomial.

use super::{check_text, errors_of, with_large_stack};
use crate::source::MAX_ERRORS;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

#[track_caller]
fn assert_accepted(text: &str) {
    let (sources, checked) = check_text(text);
    assert!(checked.is_ok(), "{}", sources.render(&checked.err().unwrap_or_default(), false));
}

#[track_caller]
fn assert_one_error(text: &str, message: &str) {
    let errors = errors_of(text);
    assert!(errors.contains(message) && errors.matches("error: ").count() == 1 && errors.len() < 2000, "{errors}");
}

#[test]
fn nesting_is_limited() {
    with_large_stack(|| {
        let shapes: [fn(usize) -> String; 9] = [
            |depth| format!("let x = {};", nested("(", "1", ")", depth)),
            |depth| format!("let x = {};", nested("-", "1", "", depth)),
            |depth| format!("let x = {};", nested("", "\"\"", ".slice(0, 0)", depth / 2)),
            |depth| format!("let x = {};", nested("read_line() ?? ", "\"\"", "", depth)),
            |depth| format!("let x = {};", nested("1 + (", "1", ")", depth / 2)),
            |depth| format!("let x: {} = [];", nested("[", "int", "]", depth)),
            |depth| format!("let {} = 1;", nested("(", "x", ")", depth)),
            |depth| nested("if true { ", "", " }", depth),
            |depth| nested("let f = fn() { ", "", " };", depth / 2),
        ];
        for shape in shapes {
            assert_accepted(&format!("fn main() {{ {} }}", shape(996)));
            for depth in [1002, 50_000] {
                assert_one_error(&format!("fn main() {{ {} }}", shape(depth)), "nested more than 1000 levels deep");
            }
        }
    });
}

#[test]
fn types_made_without_nested_syntax_are_limited_in_depth() {
    with_large_stack(|| {
        let arrays = |depth| format!("fn main() {{ let a = 1; {} }}", "let a = [a];".repeat(depth));
        assert_accepted(&arrays(999));
        assert_one_error(&arrays(5000), "this type is nested more than 1000 deep");
        let aliases = |depth| {
            lines(depth, |n| format!("type A{n} = A{};", n + 1)) + &format!("type A{depth} = int; fn main() {{}}")
        };
        assert_accepted(&aliases(999));
        assert_one_error(&aliases(1500), "nested more than 1000 deep");
    });
}

#[test]
fn a_type_that_keeps_doubling_is_refused() {
    let tuples = |times| format!("fn main() {{ let t = 1; {} }}", "let t = (t, t);".repeat(times));
    assert_accepted(&tuples(12));
    let aliases = lines(40, |n| format!("type A{} = (A{n}, A{n});", n + 1)) + "type A0 = int; fn main() {}";
    let generic = lines(40, |n| format!("type A{}[T] = A{n}[A{n}[T]];", n + 1)) + "type A0[T] = (T, T); fn main() {}";
    for text in [&tuples(40), &aliases, &generic, "fn f[T](x: T) { f((x, x)); } fn main() { f(1); }"] {
        assert_one_error(text, "this type has more than 10000 parts");
    }
}

#[test]
fn templates_nest_at_most_100_deep() {
    let functions = |depth: usize| {
        lines(depth - 1, |n| format!("fn f{n}[T](x: T) {{ f{}(x); }}", n + 1))
            + &format!("fn f{}[T](x: T) {{}} fn main() {{ f0(1); }}", depth - 1)
    };
    let structs = |depth: usize| {
        lines(depth - 1, |n| format!("struct S{n}[T] {{ next: S{}[T] }}", n + 1))
            + &format!("struct S{}[T] {{}} struct Plain {{ first: S0[int] }} fn main() {{}}", depth - 1)
    };
    for program in [&functions as &dyn Fn(usize) -> String, &structs] {
        assert_accepted(&program(100));
        assert_one_error(&program(101), "nested more than 100 deep");
    }
}

#[test]
fn the_number_of_instances_is_limited() {
    let functions = "fn f[T](x: T) { f([x]); f((x, 1)); } fn main() { f(1); }";
    let structs = "struct S[T] { a: S[[T]], b: S[T?] } fn f(s: S[int]) {} fn main() {}";
    for text in [functions, structs] {
        assert_one_error(text, "more than 50000 template instances");
    }
}

#[test]
fn the_text_of_constants_is_limited() {
    let doubling =
        |times| lines(times, |n| format!("const S{} = S{n} + S{n};", n + 1)) + "const S0 = \"x\"; fn main() {}";
    assert_accepted(&doubling(25));
    assert_one_error(&doubling(60), "more than 64 MiB of joined text");
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    for statement in ["missing;", "let = ;", "$", "'ab';"] {
        let errors = errors_of(&format!("fn main() {{\n{} }}", lines(2000, |_| statement.to_owned())));
        assert_eq!(errors.matches("error: ").count(), MAX_ERRORS + 1, "{statement}");
    }
}

/// Each would take 2^100 steps if a failed attempt were repeated at every level.
#[test]
fn trying_again_is_not_exponential() {
    with_large_stack(|| {
        let items = "enum E[L, R] { Left(L), Right(R) } fn id[T](x: T) -> T { return x; } \
            fn both[A, B](a: A, b: B) -> (A, B) { return (a, b); } fn or[T](x: T?, y: T) -> T { return y; }";
        let program = |body: String| format!("{items} fn main() {{ let b = 'b'; let a = [b]; {body} }}");
        let accepted = [
            format!("let x: int? = {};", nested("id(", "nil", ")", 100)),
            format!("let x = {};", nested("1 + (", "b", ")", 100)),
            format!("let x = {};", nested("or(id(if true { nil } else { ", "1", " }), 1)", 100)),
            format!("let x = {};", nested("1 + (fn() -> byte { return ", "b", "; })()", 100)),
            format!("let x = {};", nested("int(1 + byte(", "1", "))", 100)),
            format!("{};", nested("a.extend([both(b, ", "1", ").0])", 100)),
        ];
        for body in accepted {
            assert_accepted(&program(body));
        }
        assert_one_error(&program(format!("let x = {};", nested("1 + (", "missing", ")", 100))), "unknown name");
        assert_one_error(&program(format!("let x = {};", nested("E.Left(", "1", ")", 100))), "cannot tell what `R` is");
    });
}

#[test]
fn an_abandoned_attempt_leaves_no_instance_behind() {
    let text = "fn one[T](x: T) -> [T] { int(x + 'a'); return [x]; } fn main() { one(1) == ['a']; }";
    let (sources, checked) = check_text(text);
    let program = checked.map_err(|errors| sources.render(&errors, false)).unwrap();
    assert_eq!(program.functions.len(), 2);
}

#[test]
fn a_value_struct_counts_with_its_fields() {
    with_large_stack(|| {
        let message = "has more than 10000 parts";
        let flat = |fields| format!("value struct V {{ {} }} fn main() {{}}", lines(fields, |n| format!("f{n}: int,")));
        assert_accepted(&flat(9999));
        assert_one_error(&flat(10_000), message);
        let chain = |depth| {
            lines(depth, |n| format!("value struct V{n} {{ next: V{} }}", n + 1))
                + &format!("value struct V{depth} {{}} fn main() {{}}")
        };
        assert_accepted(&chain(9999));
        assert_one_error(&chain(15_000), "`V0` has more than 10000 parts");
        let doubling = lines(12, |n| format!("value struct V{} {{ a: V{n}, b: V{n} }}", n + 1))
            + "value struct V0 {} value struct Two[T] { a: T, b: T }";
        for item in [
            "value struct V13 { a: V12, b: V12 }",
            "struct S { rows: [(V12, V12)] }",
            "type A = Two[V12]; fn f(a: A) {}",
            "fn f(v: V12) { let both = Two(a: v, b: v); }",
        ] {
            assert_one_error(&format!("{doubling} {item} fn main() {{}}"), message);
        }
        assert_accepted(&format!("{doubling} struct S {{ a: V12, b: V12 }} fn main() {{}}"));
    });
}

#[test]
fn tables_are_limited_in_all() {
    let tables = |items: &str| format!("{items} fn main() {{}}");
    assert_accepted(&tables("const A = [0; 1 << 21]; const B = [A; 1 << 21];"));
    assert_one_error(&tables("const A = [(0, 0); 1 << 21];"), "tables of more than 4194304 parts");
    assert_one_error(&tables("const A = [[[0; 1000]; 1000]; 1000];"), "tables of more than 4194304 parts");
    assert_accepted(&tables("const A = [[0]; 99999];"));
    assert_one_error(&tables("const A = [[0]; 100000];"), "more than 100000 tables");
}
