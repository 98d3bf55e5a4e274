//! A profile never does harm: not to code that training missed, not to hot code, and not to the depth of a recursion.

use std::fs;

use crate::common::{Folder, in_repository};

/// The program's instructions and allocations in the interpreter.
fn cost(folder: &Folder, flags: &str, args: &str) -> (f64, u64) {
    let ran = folder.kelvin(&format!("run main.kel --interpret --count --alloc-stats {flags} -- {args}")).ok();
    (ran.figure("instructions") as f64, ran.figure("allocations"))
}

fn trained(name: &str, args: &str) -> Folder {
    let folder = Folder::with(&fs::read_to_string(in_repository(&format!("tests/harm/{name}.kel"))).unwrap());
    folder.train("main.kprof", args);
    folder
}

#[track_caller]
fn assert_within(limit: f64, name: &str, training: &str, args: &str) {
    let folder = trained(name, training);
    let (plain, guided) = (cost(&folder, "", args), cost(&folder, "--profile-use main.kprof", args));
    assert!(guided.0 <= limit * plain.0 && guided.1 <= 2 * plain.1, "{name}: {guided:?} against {plain:?}");
}

#[test]
fn code_that_training_missed_is_still_fused_and_inlined() {
    assert_within(1.5, "untrained_pipeline", "sum 100000", "stream 20000");
    assert_within(1.5, "untrained_tasks", "sum 100000", "jobs 20000");
}

#[test]
fn a_site_is_judged_by_the_work_that_it_opens_up() {
    assert_within(1.05, "rare_yields", "100000", "100000");
    assert_within(1.05, "rare_last_stage", "100000", "100000");
    assert_within(1.05, "short_known_loop", "500", "500");
}

#[test]
fn a_loop_is_judged_by_more_than_its_mean() {
    assert_within(1.15, "mixed_loop_lengths", "10 4000", "10 4000");
    let flags = "--profile-use main.kprof --disable version";
    let verdict = trained("loop_of_few_turns", "8").verdict(flags, "unroll", "0..out.len()");
    assert_eq!(verdict["outcome"], "vectorized");
}

#[test]
fn the_fallback_of_a_guess_is_an_ordinary_call() {
    let folder = trained("other_target", "0 100000");
    assert_eq!(folder.verdict("--profile-use main.kprof", "promote", "step(i)")["outcome"], "promoted");
    let ir = folder.kelvin("build main.kel --profile-use main.kprof --emit ir").ok().stdout;
    let label = ir[..ir.find("call_indirect").unwrap()].lines().rfind(|line| line.ends_with(':')).unwrap();
    assert!(!label.contains("cold"), "{ir}");
    let listing = folder.kelvin("build main.kel --profile-use main.kprof --emit asm").ok().stdout;
    assert!(!listing.contains("; cold.sig"), "{listing}");
}

#[test]
fn a_function_that_never_returns_is_cold_only_if_it_gives_up() {
    let folder = Folder::with(
        "@noinline fn work(n: int) -> int { return n / 7; }
         @noinline fn give_up() { eprintln(\"no\"); exit(1); }
         @noinline fn serve() { var n = 0; while true { n += work(n) + 1; if n > 99 { exit(0); } } }
         @noinline fn batch() { for n in 0..99 { println(n / 7); } }
         fn main() {
             if args().len() == 1 { give_up(); }
             if args().len() == 2 { batch(); exit(0); }
             serve();
         }",
    );
    let is_small = ["give_up", "work", "serve", "batch"]
        .map(|it| folder.verdict("", "size", &format!("fn {it}"))["applied"].clone());
    assert_eq!(is_small, [true, false, false, false]);
}

#[test]
fn a_recursion_that_fits_the_stack_fits_it_with_counters_and_with_any_profile() {
    let folder = Folder::with(
        "enum Expr { Number(int), Negate(Expr), Add(Expr, Expr), Scale(Expr, [int]) }
         fn scale(x: int, by: [int]) -> int {
             var (a, b, c, d) = (x, x + 1, x * 3, x ^ 5);
             for k in by { (a, b, c, d) = (b * k + c, c - a / (k | 1), d ^ a >> 3, a + b * c); }
             return a + b + c + d;
         }
         fn eval(e: Expr) -> int {
             match e {
                 Expr.Number(n) => return n;
                 Expr.Negate(inner) => return (0 - eval(inner)) / 3;
                 Expr.Add(a, b) => return eval(a) / 3 + eval(b) / 5;
                 Expr.Scale(inner, by) => return scale(eval(inner), by);
             }
         }
         fn tree(depth: int) -> Expr {
             if depth == 0 { return Expr.Number(7); }
             return Expr.Add(Expr.Scale(tree(depth - 1), [depth, 2]), Expr.Negate(tree(depth - 1)));
         }
         fn main() {
             var e = tree(parse_int(args()[0])!);
             for _ in 0..parse_int(args()[1])! { e = Expr.Negate(e); }
             println(eval(e));
         }",
    );
    folder.train("wide.kprof", "14 0");
    folder.train("idle.kprof", "0 0");
    folder.kelvin("build main.kel -o plain").ok();
    let depths = std::iter::successors(Some(1_000_000), |depth| Some(depth * 5 / 4));
    let deepest = depths.take_while(|depth| folder.shell(&format!("./plain 0 {depth}")).status == 0).last().unwrap();
    for flags in ["--profile-generate=deep.kprof", "--profile-use wide.kprof", "--profile-use idle.kprof"] {
        assert_eq!(folder.kelvin(&format!("run main.kel {flags} -- 0 {deepest}")).ok().stdout, "0\n");
    }
}
