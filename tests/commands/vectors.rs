//! Vectors, the loops that become calls of the C library, and the verdicts on loops and bounds checks.

use std::fmt::Write;

use crate::common::Folder;
use crate::machines;

const INTEGERS: &str = "i8x16 i16x8 i32x4 i64x2";

/// The lanes that have each operation, its operands, and the lanes of its result if they differ.
const OPERATIONS: &[(&str, &str, &str, &str)] = &[
    (INTEGERS, "add sub and or xor min max umin umax eq lt ule", "a, b", ""),
    ("i16x8 i32x4 i64x2", "mul", "a, b", ""),
    (INTEGERS, "abs", "a", ""),
    (INTEGERS, "shl shr ushr", "a, 3", ""),
    (INTEGERS, "shl shr ushr", "a, 63", ""),
    (INTEGERS, "select", "a, b, a", ""),
    (INTEGERS, "splat", "word", ""),
    (INTEGERS, "splat", "-2", ""),
    (INTEGERS, "signs", "a", "int"),
    ("i64x2", "first second", "a", "int"),
    ("i64x2", "pack", "word, 5", ""),
    ("i8x16", "widen_low widen_high uwiden_low uwiden_high", "a", "i16x8"),
    ("i16x8", "widen_low widen_high uwiden_low uwiden_high", "a", "i32x4"),
    ("i32x4", "widen_low widen_high uwiden_low uwiden_high", "a", "i64x2"),
    ("i16x8", "narrow unarrow", "a, b", "i8x16"),
    ("i32x4", "narrow", "a, b", "i16x8"),
    ("i64x2", "truncate", "a, b", "i32x4"),
    ("f64x2", "fadd fsub fmul fdiv", "a, b", ""),
    ("f64x2", "fneg fabs sqrt", "a", ""),
    ("f64x2", "feq flt fle", "a, b", "i64x2"),
];

/// Makes `NAME.LANES` of every width from two words. The narrower are made of the words' upper and lower bits.
fn operands(name: &str, first: &str, second: &str) -> String {
    format!(
        "{name}.i64x2 = i64x2 pack {first}, {second}
         {name}.high = i64x2 shr {name}.i64x2, 32
         {name}.i32x4 = i64x2 truncate {name}.i64x2, {name}.high
         {name}.upper = i32x4 shr {name}.i32x4, 16
         {name}.i16x8 = i32x4 narrow {name}.upper, {name}.i32x4
         {name}.top = i16x8 shr {name}.i16x8, 8
         {name}.i8x16 = i16x8 narrow {name}.top, {name}.i16x8
         {name}.x = int_to_float {first}
         {name}.y = int_to_float {second}
         {name}.f64x2 = f64x2 pack {name}.x, {name}.y\n"
    )
}

/// Prints every lane of a value.
fn show(code: &mut String, value: &str, ty: &str) {
    let (halves, part) = match ty {
        "int" | "float" => return writeln!(code, "runtime write_{ty}(0, {value})\nruntime write_byte(0, 32)").unwrap(),
        "i8x16" => (["uwiden_low", "uwiden_high"], "i16x8"),
        "i16x8" => (["uwiden_low", "uwiden_high"], "i32x4"),
        "i32x4" => (["uwiden_low", "uwiden_high"], "i64x2"),
        _ => (["first", "second"], if ty == "f64x2" { "float" } else { "int" }),
    };
    for (index, half) in halves.iter().enumerate() {
        writeln!(code, "{value}_{index} = {ty} {half} {value}").unwrap();
        show(code, &format!("{value}_{index}"), part);
    }
}

#[test]
fn every_operation_gives_what_the_interpreter_does_on_every_cpu() {
    let mut code = "kelvin-ir 1\nfn all(word: int, x: int, y: int) noinline {\n".to_string();
    code += &(operands("a", "word", "x") + &operands("b", "y", "word"));
    for (number, (widths, ops, args, result)) in OPERATIONS.iter().enumerate() {
        for (lanes, op) in widths.split(' ').flat_map(|lanes| ops.split(' ').map(move |op| (lanes, op))) {
            let (value, args) = (format!("{op}{number}{lanes}"), args.replace('a', &format!("a.{lanes}")));
            writeln!(code, "{value} = {lanes} {op} {}", args.replace('b', &format!("b.{lanes}"))).unwrap();
            show(&mut code, &value, if result.is_empty() { lanes } else { result });
            code += "runtime write_byte(0, 10)\n";
        }
    }
    code += "return\n}\nfn main() {\ncall all(1, -1, 1)\ncall all(-9223372036854775808, 9223372036854775807, 255)
             call all(81985529216486895, -6510615555426900571, -81985529216486896)\nreturn\n}";
    let folder = Folder::new();
    folder.write("main.kir", code);
    let expected = folder.kelvin("run main.kir -O0 --interpret").ok().stdout;
    // The first sum, of (0, -1, …, 1, -1, 0, -1) and (0, 0, …, 1, 1, 0, 0).
    assert!(expected.starts_with("0 255 0 255 0 255 0 255 0 255 0 255 2 0 0 255 \n"), "{expected}");
    let native = machines("vectors").into_iter().map(|machine| (machine.flags, machine.emulator));
    let newer = ["x86-64-v2", "native"].map(|cpu| (format!("--cpu {cpu}"), ""));
    for (flags, emulator) in native.chain(newer.into_iter().filter(|_| cfg!(target_arch = "x86_64"))) {
        for level in ["-O0", "-O2"] {
            folder.kelvin(&format!("build main.kir {level} {flags} --verify -o main")).ok();
            let root = if emulator.is_empty() { "" } else { "-L /usr/aarch64-linux-gnu" };
            assert_eq!(folder.shell(&format!("{emulator} {root} ./main")).ok().stdout, expected, "{level} {flags}");
        }
    }
}

const KERNELS: &str = "
struct Spark { x: float, y: float, vx: float, vy: float }
@noinline fn count(text: str, wanted: byte) -> int {
    var n = 0;
    for c in text { if c == wanted { n += 1; } } // count
    return n;
}
@noinline fn brighten(a: [byte], b: [byte]) {
    for i in 0..a.len() { a[i] = byte(min(int(a[i]) + int(b[i]) * 3 / 4, 255)); } // brighten
}
@noinline fn find(a: [byte], wanted: int) -> int {
    for i in 0..a.len() { if int(a[i]) == wanted { return i; } } // find
    return -1;
}
@noinline fn fill(a: [int]) { for i in 0..a.len() { a[i] = -1; } } // fill
@noinline fn shift(a: [int]) { for i in 1..a.len() { a[i - 1] = a[i]; } } // shift
@noinline fn same(a: [int], b: [int]) -> bool {
    for i in 0..a.len() { if a[i] != b[i] { return false; } } // same
    return true;
}
@noinline fn smear(a: [int]) { for i in 1..a.len() { a[i] = a[i - 1] + a[i]; } } // smear
@noinline fn look_up(table: [int], keys: [int]) -> int {
    var sum = 0;
    for i in 0..keys.len() {
        let key = keys[i]; // key
        sum += table[key]; // gather
    }
    return sum;
}
@noinline fn corners(a: [int]) -> int {
    return a[0] + a[1] // lower
        + a[2] + a[3];
}
@noinline fn fly(s: Spark, t: float) {
    s.x += s.vx * t; // fly
    s.y += s.vy * t;
}
@noinline fn squares(n: int) -> [int] {
    let all: [int] = [];
    for i in 0..n { all.push(i * i); }
    return all;
}
fn main() {
    let n = parse_int(args()[0])!;
    let (bytes, ints, others) = ([byte(9); n], [0; n], squares(n));
    let spark = Spark(x: 0.0, y: 1.0, vx: 0.5, vy: -0.25);
    var sum = 0;
    for round in 0..50 {
        brighten(bytes, [byte(round); n]);
        sum += count(from_bytes(bytes), byte(255)) + find(bytes, round);
        sum += look_up(others, [round; n]);
        fill(ints);
        smear(ints);
        shift(ints);
        sum += int(same(ints, ints.slice(0, n)));
        for _ in 0..n { sum += corners(ints); fly(spark, 0.5); }
    }
    println(sum, \" \", spark.x, \" \", spark.y);
}";

fn trained() -> Folder {
    let folder = Folder::with(KERNELS);
    folder.train("p", "1000");
    folder
}

#[test]
fn each_hot_loop_has_a_verdict() {
    let folder = trained();
    for flags in ["", "--profile-use p"] {
        for (marker, outcome, reason) in [
            ("// count", "vectorized", "iterations at once"),
            ("// brighten", "vectorized", "iterations at once"),
            ("// find", "vectorized", "iterations at once"),
            ("// fill", "left to the C library", "`memset`"),
            ("// shift", "left to the C library", "`memmove`"),
            ("// same", "left to the C library", "`memcmp`"),
            ("// smear", "not vectorized", "write to a second array"),
            ("// fly", "paired", "two floats at once"),
        ] {
            let verdict = folder.verdict(flags, "vectorize", marker);
            assert!(verdict["outcome"] == outcome && verdict["reason"].as_str().unwrap().contains(reason), "{verdict}");
        }
    }
    assert_eq!(folder.verdict("--disable vectorize", "vectorize", "// count")["applied"], false);
}

#[test]
fn each_hot_bounds_check_has_a_verdict() {
    let folder = trained();
    assert_eq!(folder.verdict("--profile-use p", "bounds", "// key")["applied"], true);
    let kept = folder.verdict("--profile-use p", "bounds", "// gather");
    assert!(kept["applied"] == false && kept["reason"].as_str().unwrap().contains("comes from data"), "{kept}");
    assert_eq!(kept["count"], 50_000);
    let merged = |flags: &str| {
        let verdicts = folder.kelvin(&format!("explain main.kel --json --pass bounds --profile-use p {flags}")).ok();
        verdicts.json_lines().iter().filter(|it| it["function"] == "corners" && it["applied"] == true).count()
    };
    assert_eq!([merged(""), merged("--disable bounds")], [4, 0]);
}

#[test]
fn vectors_save_instructions_and_presizing_saves_allocations() {
    let folder = trained();
    let run =
        |flags: &str| folder.kelvin(&format!("run main.kel --interpret --count --profile-use p {flags} -- 1000")).ok();
    let (with, without) = (run(""), run("--disable vectorize,presize"));
    assert_eq!(with.stdout, without.stdout);
    assert!(with.figure("instructions") + 50 * 1000 * 15 < without.figure("instructions"));
    let allocations =
        |flags: &str| folder.kelvin(&format!("run main.kel --alloc-stats {flags} -- 1000")).ok().figure("allocations");
    assert_eq!(allocations("--disable presize") - allocations(""), 8);
}

#[test]
fn a_choice_between_floats_stays_in_vectors_with_a_profile() {
    let folder = Folder::with(
        "@noinline fn scale(from: [float], to: [float], other: float) {
            for i in 0..from.len() { to[i] = if from[i] < 0.5 { from[i] * 3.0 } else { from[i] - 0.25 }; }
            for i in 0..from.len() { to[i] = if to[i] < 0.7 { to[i] * 0.5 } else { other }; }
        }
        fn main() {
            let (from, to) = ([0.0; 100], [0.0; 100]);
            for i in 0..100 { from[i] = float(i * 37 % 100) / 100.0; }
            for round in 0..200 { scale(from, to, float(round)); }
            for x in to { println(x); }
        }",
    );
    folder.train("p", "");
    let emitted = |flags: &str| {
        let target = "--target x86_64-unknown-linux-gnu";
        folder.kelvin(&format!("build main.kel --profile-use p --emit ir -o - {target} {flags}")).ok().stdout
    };
    assert!(emitted("--disable vectorize").contains("bits_to_float"));
    let vectorized = emitted("");
    assert!(vectorized.contains("f64x2 select") && !vectorized.contains("f64x2 second"), "{vectorized}");
    assert_eq!(
        folder.kelvin("run main.kel --profile-use p").ok().stdout,
        folder.kelvin("run main.kel -O0").ok().stdout
    );
}

#[test]
fn optimized_ir_can_be_saved_and_built_again() {
    let folder = trained();
    folder.kelvin("build main.kel --profile-use p --emit ir -o saved.kir").ok();
    let text = folder.text("saved.kir");
    assert!(
        ["wide text_byte", "wide store", "i16x8 mul", "fill ", "move ", "equal "].iter().all(|op| text.contains(op))
    );
    let expected = folder.kelvin("run main.kel -O0 -- 777").ok().stdout;
    assert_eq!(folder.kelvin("run saved.kir --verify -- 777").ok().stdout, expected);
}

#[test]
fn saved_pairs_are_read_as_two_instructions() {
    let folder = Folder::new();
    folder.write(
        "main.kir",
        "kelvin-ir 1
         element E { 0: float }
         fn main() {
             b = new_buffer E 3
             p, q = pair copy 1.5, 4.0
             pair set E.0 b, 1, p, q
             x, y = pair get E.0 b, 1
             r, s = pair fsub x, y, 0.25, 13.0
             t, u = pair fabs r, s
             runtime write_float(0, t)
             runtime write_float(0, u)
             return
         }",
    );
    assert_eq!(folder.kelvin("run main.kir --verify").ok().stdout, "1.259.0");
}

#[test]
fn a_search_that_is_refused_for_its_size_leaves_no_block_behind() {
    let folder = Folder::with(
        "@noinline fn find(a: [int], at: int, n: int) -> int {
             for i in at..n { if a[i] != 0 { return i; } }
             return 1;
         }
         fn search(n: int) -> int { return find([n; 48], n & 3, 40); }
         fn main() { for _ in 0..3 { println(search(0)); } }",
    );
    assert_eq!(folder.kelvin("run main.kel --verify --set unroll.growth=0").ok().stdout, "1\n1\n1\n");
}
