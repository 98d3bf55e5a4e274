//! `kelvin test`, and tests as the training run.

use crate::common::Folder;

const SUITE: &str = r#"import "lib.kel";
fn half(n: int) -> int {
    if n < 0 {
        println("negative");
        return 0;
    }
    if n > 99 { return 49; } return n / 2;
}
fn main() { println(half(twice(2))); }
var count = 0;
test "starts afresh" { count += 1; assert_eq(count, 1); }
test "shows both values" {
    print("said \x1b[1m");
    assert_eq(str(half(7)), "4");
}
test "panics" { half([1][3]); }
test "hangs" { while true { print("x"); } }
test "exits" { exit(0); }
test "starts afresh, \"again\"" { count += 1; assert_eq((count, args(), read_line()), (1, [], nil)); }
"#;

fn project() -> Folder {
    let folder = Folder::with(SUITE);
    folder.write(
        "lib.kel",
        "pub fn twice(n: int) -> int { return 2 * n; }\ntest \"doubles\" { assert_eq(twice(2), 4); }\n",
    );
    folder
}

#[test]
fn a_test_that_fails_panics_hangs_or_exits_does_not_stop_the_rest() {
    let ran = project().kelvin("test main.kel --timeout 1").fails(1, "");
    let (before, after) = ran.stdout.split_once("       xxx").unwrap();
    assert_eq!(
        before,
        r#"ok     starts afresh
FAILED shows both values (main.kel:12)
       said \u{1b}[1m
       panic: assertion failed: "3" != "4"
         at main.kel:14:5
         in test "shows both values" at main.kel:14
FAILED panics (main.kel:16)
       panic: index out of bounds: the index is 3 but the length is 1
         at main.kel:16:25
         in test "panics" at main.kel:16
FAILED hangs (main.kel:17)
"#
    );
    assert!(after.len() < 20_000, "{}", after.len());
    assert_eq!(
        after.trim_start_matches('x').strip_prefix(" ... ").unwrap().trim_start_matches('x'),
        r#"
       it ran for more than 1 s, and was stopped (--timeout)
FAILED exits (main.kel:18)
       it exited before its end, with status 0
ok     starts afresh, "again"

2 passed, 4 failed, 1 in imports not run (--all)
"#
    );
}

#[test]
fn tests_are_chosen_by_name_and_by_file_and_are_no_part_of_the_program() {
    let folder = project();
    assert!(
        folder
            .kelvin("test main.kel --filter afresh -O0 -g")
            .ok()
            .stdout
            .ends_with("2 passed, 0 failed, 4 left out, 1 in imports not run (--all)\n")
    );
    folder.kelvin("test main.kel --filter doubles").succeeds_saying("has no tests with `doubles` in their names");
    assert!(folder.kelvin("test main.kel --all --filter doubles").ok().stdout.starts_with("ok     doubles\n"));
    assert_eq!(folder.kelvin("test lib.kel").ok().stdout, "ok     doubles\n\n1 passed, 0 failed\n");
    assert!(!folder.kelvin("build main.kel -O0 --emit ir -o -").ok().stdout.contains("afresh"));
    folder.kelvin("test main.kel --timeout 0").fails(2, "a number of seconds above 0");
    Folder::with("fn main() {}").kelvin("test main.kel").succeeds_saying("has no tests");
}

#[test]
fn coverage_counts_the_lines_outside_the_tests() {
    let folder = project();
    let ran = folder.kelvin("test main.kel --all --filter o --coverage --profile-generate").fails(1, "");
    let table: Vec<Vec<&str>> = ran.stdout.lines().rev().take(3).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(table[2], ["lib.kel", "1", "of", "1", "100%"]);
    assert_eq!(table[1], ["main.kel", "1", "of", "5", "20%", "4-5,", "(7),", "9"]);
    assert_eq!(table[0], ["all", "2", "of", "6", "33%"]);
    let lcov = folder.kelvin("profile show main.kprof --lcov").ok().stdout;
    assert!(lcov.contains("DA:4,0\n") && lcov.contains("DA:7,1\n") && !lcov.contains("DA:14,"), "{lcov}");
}

#[test]
fn tests_train_the_program() {
    let folder = Folder::with(
        "fn rare(n: int) -> int { println(n); return n * n; }
        fn step(n: int) -> int { return n * 3 % 1009; }
        fn work(times: int) -> int {
            var sum = 1;
            for i in 0..times {
                sum += step(sum); // hot
                if i < 0 { sum += rare(i); } // cold
            }
            return sum;
        }
        fn main() { println(work(10)); }
        test \"long\" { assert(work(50000) > 0); }",
    );
    folder.kelvin("test main.kel --profile-generate=tests.kprof").ok();
    folder.kelvin("pgo main.kel --train-tests").succeeds_saying("by 1 test");
    for (profile, count) in [("tests.kprof", 50_000), ("main.kprof", 50_000)] {
        let flags = format!("--profile-use {profile} --strict-profile");
        assert_eq!(folder.verdict(&flags, "inline", "// hot")["count"], count);
        assert_eq!(folder.verdict(&flags, "inline", "// cold")["count"], 0);
    }
    folder.kelvin("pgo main.kel --train-tests --train '' --no-compare -o both").ok();
    assert_eq!(folder.verdict("--profile-use both.kprof --strict-profile", "inline", "// hot")["count"], 50_010);
    assert_eq!(folder.shell("./both").ok().stdout, folder.kelvin("run main.kel").stdout);

    folder.write("main.kel", "fn main() {}\ntest \"fails\" { assert(false); }");
    folder.kelvin("pgo main.kel --train-tests -o none").fails(1, "0 passed, 1 failed, so nothing was written");
}

#[test]
fn a_test_that_is_stopped_covers_nothing_even_with_its_streams_closed() {
    let folder = Folder::with(
        "extern fn close(descriptor: c_int) -> c_int;
        fn spin(x: int) -> int {
            while x > 0 {}
            return x;
        }
        fn one() -> int { return 1; }
        test \"ends\" { assert_eq(one(), 1); }
        test \"hangs\" { assert_eq(spin(one()), 1); }
        test \"hangs unheard\" { assert_eq(close(1) + close(2) + spin(one()), 1); }",
    );
    let ran = folder.kelvin("test main.kel --timeout 2 --coverage --profile-generate").fails(1, "");
    assert_eq!(ran.stdout.matches("and was stopped (--timeout)").count(), 2, "{ran:?}");
    let lcov = folder.kelvin("profile show main.kprof --lcov").ok().stdout;
    assert!(lcov.contains("DA:4,0\n") && lcov.contains("DA:6,1\n"), "{lcov}");
}
