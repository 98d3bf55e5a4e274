//! The limits of `docs/limits.md`, and long input that has none, under caps on memory and processor time.

use crate::common::{Folder, Ran};
use crate::runtime::TWO_GIGABYTES;

/// The caps on time are several times what an unoptimized compiler needs, and far below what a quadratic one would.
fn capped(folder: &Folder, seconds: u32, args: &str) -> Ran {
    folder.shell(&format!("{TWO_GIGABYTES} ulimit -s 1024; ulimit -t {seconds}; kelvin {args}"))
}

#[track_caller]
fn prints_at(levels: &[&str], source: &str, expected: impl ToString) {
    let folder = Folder::with(source);
    for level in levels {
        assert_eq!(capped(&folder, 60, &format!("run main.kel {level}")).ok().stdout.trim_end(), expected.to_string());
    }
}

#[track_caller]
fn prints(source: &str, expected: impl ToString) {
    prints_at(&["-O0", "-O2"], source, expected);
}

#[track_caller]
fn refused(source: &str, message: &str) {
    let ran = capped(&Folder::with(source), 10, "build main.kel").fails(1, message).fails(1, "main.kel:");
    assert!(ran.stderr.len() < 2000, "{}", ran.stderr);
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

/// In it `x` is 1, which the optimizer cannot know.
fn main_of(body: &str) -> String {
    format!("fn main() {{ let x = args().len() + 1; {body} }}")
}

#[test]
fn a_file_holds_256_mebibytes() {
    let folder = Folder::with("fn main() {} //");
    let resize = |size| std::fs::File::options().write(true).open(folder.path("main.kel")).unwrap().set_len(size);
    resize(256 << 20).unwrap();
    capped(&folder, 60, "check main.kel").ok();
    resize((256 << 20) + 1).unwrap();
    capped(&folder, 10, "check main.kel").fails(1, "larger than 256 MiB");
    capped(&folder, 10, "check /dev/zero").fails(1, "larger than 256 MiB");
}

#[test]
fn nesting_reaches_1000_levels() {
    type Shape = fn(usize) -> String;
    let shapes: [(Shape, i32); 7] = [
        (|depth| format!("println({});", nested("-", "x", "", depth)), 1),
        (|depth| format!("println({});", nested("x + (", "x", ")", depth / 2)), 498),
        (|depth| format!("println({});", nested("read_line() ?? ", "str(x)", "", depth)), 1),
        (|depth| format!("println({});", nested("", "str(x)", ".slice(0, 1)", depth / 2)), 1),
        (|depth| nested("if args().len() < x { ", "println(x);", " }", depth), 1),
        (|depth| nested("for i in 0..x { ", "println(x);", " }", depth), 1),
        (|depth| nested("let f = fn() { ", "println(x);", " }; f();", depth / 2), 1),
    ];
    for (shape, expected) in shapes {
        prints(&main_of(&shape(994)), expected);
        refused(&main_of(&shape(1002)), "nested more than 1000 levels deep");
    }
    refused(&main_of(&shapes[1].0(200_000)), "nested more than 1000 levels deep");
}

#[test]
fn types_reach_1000_levels() {
    let program = |depth| main_of(&format!("{} println(x);", "let x = [x];".repeat(depth)));
    prints(&program(999), nested("[", "1", "]", 999));
    refused(&program(1001), "nested more than 1000 deep");
}

#[test]
fn types_reach_10000_parts() {
    let doubled = |times| main_of(&format!("{} println(str(x).len(), x == x);", "let x = (x, x);".repeat(times)));
    prints(&doubled(12), "20476true");
    refused(&doubled(40), "more than 10000 parts");
    let wide = |fields: usize| {
        let (types, values) = ("int, ".repeat(fields - 1), "x, ".repeat(fields - 1));
        format!("@noinline fn make(x: int) -> ({types} int) {{ return ({values} 7); }}")
            + &main_of(&format!("println(make(x).{});", fields - 1))
    };
    prints(&wide(9999), 7);
    refused(&wide(10_000), "more than 10000 parts");
}

#[test]
fn arguments_reach_8000_words() {
    let program = |fields: usize| {
        "@noinline fn same[T](t: T) -> T { return t; } @noinline fn jump[T](t: T) -> T { become same(t); }".to_owned()
            + &main_of(&format!("println(jump(({} 7)).{});", "x, ".repeat(fields - 1), fields - 1))
    };
    prints(&program(8000), 7);
    refused(&program(8001), "take 8001 words, and the limit is 8000");
}

#[test]
fn templates_reach_100_levels() {
    let program = |depth: usize| {
        lines(depth - 1, |n| format!("fn f{n}[T](x: T) {{ f{}(x); }}", n + 1))
            + &format!("fn f{}[T](x: T) {{ println(x); }} fn main() {{ f0(1); }}", depth - 1)
    };
    prints(&program(100), 1);
    refused(&program(101), "nested more than 100 deep");
}

#[test]
fn templates_reach_50000_instances() {
    // Each of 250 types is the argument of 200 templates.
    let functions = lines(199, |n| format!("fn g{n}[T](x: T) {{}}"))
        + &format!("fn all[T](x: T) {{ {} }}", lines(199, |n| format!("g{n}(x);")))
        + &lines(250, |n| format!("struct S{n} {{}} fn use{n}() {{ all(S{n}()); }}"));
    let structs = lines(199, |n| format!("struct G{n}[T] {{}}"))
        + &format!("struct All[T] {{ {} }}", lines(199, |n| format!("g{n}: G{n}[T],")))
        + &lines(250, |n| format!("struct S{n} {{ all: All[S{n}] }}"));
    for (items, one_more) in [(functions, "fn more() { g0(1); }"), (structs, "struct More { g: G0[int] }")] {
        let program = items + &main_of("println(x);");
        prints_at(&["-O2"], &program, 1);
        refused(&(program + one_more), "more than 50000 template instances");
    }
}

#[test]
fn constants_reach_64_mebibytes() {
    let program = |times| {
        lines(times, |n| format!("const S{} = S{n} + S{n};", n + 1))
            + "const S0 = \"a\";"
            + &main_of(&format!("println(S{times}[x], S{times}.len());"))
    };
    prints_at(&["-O2"], &program(25), "a33554432");
    refused(&program(26), "more than 64 MiB of joined text");
}

#[test]
fn inline_functions_that_double_40_times_stop_growing() {
    let function = |n| {
        let next = format!("f{}", n + 1);
        format!("@inline fn f{n}(x: int) -> int {{ if x > 10 {{ return 1; }} return {next}(x + 1) + {next}(x + 1); }}")
    };
    prints(&(lines(40, function) + "fn f40(x: int) -> int { return 0; }" + &main_of("println(f0(x));")), 1024);
}

#[test]
fn a_sum_of_200000_terms() {
    prints(&main_of(&format!("println(x{});", " + x".repeat(199_999))), 200_000);
}

#[test]
fn a_chain_of_20000_else_ifs() {
    let chain = lines(20_000, |n| format!("if x + 17_000 == {n} {{ println({}); }} else", 3 * n));
    prints(&main_of(&format!("{chain} {{ println(-1); }}")), 51_003);
}

#[test]
fn a_match_of_20000_arms() {
    let arms = lines(20_000, |n| format!("{n} => println({});", 3 * n));
    prints(&main_of(&format!("match x + 17_000 {{ {arms} _ => {{}} }}")), 51_003);
}

#[test]
fn a_chain_of_10000_calls() {
    let functions = lines(10_000, |n| format!("fn f{n}(x: int) -> int {{ return f{}(x) + 1; }}", n + 1));
    prints(&(functions + "fn f10000(x: int) -> int { return x; }" + &main_of("println(f0(x));")), 10_001);
}

#[test]
fn an_array_of_units_stops_at_the_largest_length() {
    for growth in ["units.push(((), ()));", "units.extend(units);"] {
        let folder = Folder::with(&format!(
            "fn main() {{
                 let units = [((), ()); 0];
                 units.push(((), ()));
                 for i in 0..62 {{ units.extend(units); if i == 61 {{ units.extend(units.slice(1, units.len())); }} }}
                 println(units.len());
                 {growth}
                 println(units.len());
             }}"
        ));
        for how in ["-O0", "-O2", "--interpret"] {
            let ran = folder.kelvin(&format!("run main.kel {how}")).fails(101, "out of memory\n  at main.kel:6:");
            assert_eq!(ran.stdout, format!("{}\n", i64::MAX));
        }
    }
}
