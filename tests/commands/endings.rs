//! Counts of runs that end early, by `exit` or a panic, and counters beside tail calls.

use crate::common::Folder;
use crate::profiles::{entry, line_count, show};

/// Each line that ends in a comment prints that letter. `END` ends the run when `stop` is 0.
const LETTERS: &str = r#"
fn end(stop: int) { END }
fn relay(stop: int) { end(stop); }
coro ticks(stop: int) yields int { yield 1; end(stop); yield 2; }

fn work(stop: int) {
    let by_value = relay;
    if stop % 2 == 0 {
        print("a"); // a
        relay(stop);
        print("b"); // b
        by_value(stop - 2);
        print("c"); // c
    } else {
        for _ in ticks(stop - 1) {
            print("d"); // d
        }
        for i in 0..3 {
            print("e"); // e
            end(stop - 3 - 2 * i);
            print("f"); // f
        }
    }
    print("g"); // g
}

fn main() {
    work(parse_int(args()[0])!);
    print("h"); // h
}
"#;

#[test]
fn lines_count_exactly_however_a_callee_ends_the_run() {
    for (ending, level) in [
        ("if stop == 0 { exit(0); }", "-O2"),
        ("if stop == 0 { panic(\"no\"); }", "-O0"),
        ("eprintln(7 / stop);", "-O2"),
        ("eprintln([1][if stop == 0 { 1 } else { 0 }]);", "-O2"),
    ] {
        let folder = Folder::with(&LETTERS.replace("END", ending));
        folder.kelvin(&format!("build main.kel {level} --profile-generate=p")).ok();
        let printed = folder.shell("for stop in 0 0 0 1 2 2 3 5 9; do ./main $stop; done").ok().stdout;
        folder.write("other.kel", "fn main() {}");
        folder.kelvin("run other.kel --interpret --profile-generate=q").ok();
        folder.kelvin("profile merge p q -o merged").ok();
        for profile in ["p", "merged"].map(|name| show(&folder, name)) {
            for (line, letter) in (1..).zip(LETTERS.lines()).filter_map(|(at, it)| Some((at, it.split_once("// ")?.1)))
            {
                assert_eq!(line_count(&profile, line), printed.matches(letter).count() as u64, "{letter}: {ending}");
            }
        }
    }
}

#[test]
fn a_loop_that_most_runs_never_leave_keeps_its_count() {
    let folder = Folder::with(
        "@noinline fn serve(i: int, last: int) { if i == last { exit(0); } }
         fn main() {
             let last = parse_int(args()[0])!;
             if last > 0 {
                 for i in 0..1000 {
                     serve(i, last);
                 }
             }
         }",
    );
    folder.kelvin("build main.kel --profile-generate=p").ok();
    for (lasts, calls) in [("999 999 999", 3000), ("5000", 4000)] {
        folder.shell(&format!("for last in {lasts}; do ./main $last; done")).ok();
        assert_eq!(folder.verdict("--profile-use p", "inline", "serve(i, last)")["count"], calls);
    }
}

#[test]
fn counters_spoil_no_tail_call() {
    let folder = Folder::with(
        "var steps: [fn(int)] = [];
         var seen = 0;
         @noinline fn rising(n: int) { if n > 0 { if n % 2 == 0 { falling(n - 1); } else { steps[n % 2](n - 1); } } }
         @noinline fn falling(n: int) { seen += 1; if n > 0 { rising(n - 1); } }
         @noinline fn nested(n: int) { if n > 0 { if n % 3 > 0 { if n % 5 > 0 { nested(n - 1); } else { nested(n - 1); } } else { nested(n - 1); } } }
         @noinline fn total(n: int) -> int { return if n > 0 { if n % 2 == 0 { 7 / n + total(n - 1) } else { total(n - 1) } } else { 0 }; }
         fn main() {
             steps = [rising, falling];
             let n = parse_int(args()[0])!;
             rising(n);
             rising(n + 1);
             nested(n);
             println(total(n));
         }",
    );
    folder.train("p", "40000000");
    let profile = show(&folder, "p");
    assert_eq!(entry(&profile, "rising") + entry(&profile, "falling"), 80_000_003);
    assert_eq!(["nested", "total"].map(|name| entry(&profile, name)), [40_000_001; 2]);
}
