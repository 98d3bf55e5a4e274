//! Huge functions, threads, progress and `kelvin bench --compile-time`. Nothing here asserts a time.

use serde_json::Value;

use crate::common::{Folder, has_tools, in_repository};

fn column<'a>(table: &'a Value, key: &str) -> Vec<&'a Value> {
    table.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

/// The runner fails unless each prints what its generator worked out: plain, with counters and with their profile.
#[test]
fn every_shape_runs_correctly() {
    let folder = Folder::new();
    let report = folder.kelvin("bench --compile-time=growth --shrink 200 --rounds 1 --json --keep kept").ok();
    let report = report.json_lines().remove(0);
    assert_eq!(column(&report["growth"], "shape").len(), 14);
    assert_eq!(report["growth"][0]["size"], 500);
    assert_eq!(folder.kelvin("run kept/branches-50/main.kel").ok().stdout, "33\n");
    folder.kelvin("bench --compile-time=peer").fails(2, "name one with --peer");
    folder.kelvin("bench --compile-time --shapes cubes").fails(2, "branches");
}

#[test]
fn twins_print_the_same() {
    if has_tools(&["clang++-22"], "timing the compiler against a peer") {
        let ran = Folder::new().kelvin("bench --compile-time=peer --peer clang++-22 --shrink 500 --rounds 1 --json");
        assert_eq!(column(&ran.ok().json_lines()[0]["peer"], "size"), [80, 10, 10]);
    }
}

#[test]
fn the_suspend_analyses_differ_only_in_cost() {
    let folder = Folder::new();
    let ran = folder.kelvin("bench --compile-time=suspends --shapes inlined --shrink 3 --rounds 1 --json --keep .");
    let table = ran.ok().json_lines().remove(0)["suspends"].take();
    let figures = |key| column(&table, key).iter().map(|cell| cell.as_u64().unwrap()).collect::<Vec<_>>();
    let (blocks, sweeps, bytes) = (figures("blocks")[0], figures("sweeps"), figures("analysis_bytes"));
    assert!(sweeps[..2] == [1, 2] && sweeps[2] > 50, "{sweeps:?}");
    assert_eq!(bytes, [8 * blocks, 16 * blocks * blocks.div_ceil(64), 16 * blocks * blocks.div_ceil(64)]);
    let [labels, others @ ..] = column(&table, "method")
        .try_into()
        .map(|methods: [_; 3]| {
            methods.map(|it| {
                folder.kelvin(&format!("build inlined-100/main.kel --emit ir --set split.analysis={it}")).ok().stdout
            })
        })
        .unwrap();
    assert!(labels.contains("frame of big") && others.iter().all(|other| *other == labels));
}

/// `--verify` also makes the passes run one at a time, and not a function at a time.
#[test]
fn objects_do_not_depend_on_threads_folders_or_watching() {
    let source = std::fs::read(in_repository("samples/bench/json/json.kel")).unwrap();
    let objects = ["-j1", "-j7", "-j2 --verify"].map(|flags| {
        let folder = Folder::new();
        folder.write("main.kel", &source);
        folder.kelvin(&format!("build main.kel --emit obj --set chunk.size=200 --set huge.blocks=30 {flags}")).ok();
        folder.read("main.o")
    });
    assert!(objects[0].windows(7).any(|name| name == b".piece2"));
    assert!(objects[0] == objects[1] && objects[0] == objects[2]);
    Folder::new().kelvin("build main.kel -j0").fails(2, "1..=1024");
}

/// Ten million frames of 27 bytes would overflow the stack, and so would 700,000 of 384.
#[test]
fn pieces_keep_become_in_constant_stack_and_recursion_in_little() {
    let steps = "if n % 7 == 0 { sum += 1; }\n".to_owned() + &"if sum < 0 { println(n, sum); }\n".repeat(8);
    let folder = Folder::with(&format!(
        "fn ping(n: int, s: int) -> int {{ var sum = s; {steps} if n == 0 {{ return sum; }} become pong(n - 1, sum, 0.5); }}
         @noinline fn pong(n: int, sum: int, half: float) -> int {{ become ping(n, sum + int(half)); }}
         fn deep(n: int) -> int {{ if n == 0 {{ return 0; }} var sum = deep(n - 1); {steps} return sum; }}
         fn main() {{ println(ping(10_000_000, args().len()), \" \", deep(700_000)); }}"
    ));
    for level in ["-O0", "-O2"] {
        let flags = format!("{level} --set chunk.size=8");
        assert_eq!(folder.verdict(&flags, "chunk", "fn ping")["applied"], true);
        assert_eq!(folder.kelvin(&format!("run main.kel {flags}")).ok().stdout, "1428572 100000\n");
    }
}

/// Its source is a pipe that is slow to fill, so the build is long on any machine.
#[test]
fn a_long_build_shows_progress_only_on_a_terminal() {
    if !has_tools(&["script"], "progress on a terminal") {
        return;
    }
    let folder = Folder::new();
    let slowly = "rm -f main.kel; mkfifo main.kel; (exec > main.kel; sleep 0.6; echo 'fn main() { println(42); }') &";
    let shown = folder.shell(&format!("{slowly} TERM=xterm script -qec 'kelvin run main.kel' /dev/null")).ok().stdout;
    assert!(shown.contains(" s  back end") && shown.ends_with("\r\x1b[K42\r\n"), "{shown:?}");
    assert_eq!(folder.shell(&format!("{slowly} TERM=xterm kelvin run main.kel")).ok().stderr, "");
}

/// Each constant argument decides every test after it, but threading follows only a few in one sweep.
#[test]
fn a_clean_up_that_never_settles_is_given_up() {
    let tests: String = (1..400).map(|n| format!("if x == {} {{ return f(x - {n}); }}\n", n + 4)).collect();
    let folder = Folder::with(&format!(
        "fn f(x: int) -> int {{ {tests} return x; }} fn main() {{ println(f(args().len() + 300)); }}"
    ));
    let ran = folder.kelvin("run main.kel --stats").ok();
    let row = ran.stderr.lines().find(|line| line.starts_with("thread ")).unwrap();
    let changes: u32 = row.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(ran.stdout == "4\n" && (12..100).contains(&changes), "{changes} changes");
}

#[test]
fn only_the_hottest_of_much_guessed_code_grows() {
    let folder = Folder::with(
        "@noinline fn once(a: [int]) { for i in 0..a.len() { a[i] += 3; } }
         @noinline fn often(a: [int]) { for i in 0..a.len() { a[i] += 5; } }
         fn main() { let a = [0; args().len()]; once(a); for _ in a { often(a); } println(a); }",
    );
    let unrolled = |size: u32| {
        let ran = folder.kelvin(&format!("explain main.kel --json --pass unroll --set hot.estimated-size={size}")).ok();
        ran.json_lines()
            .iter()
            .filter(|it| it["applied"] == true)
            .map(|it| it["line"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!([unrolled(1000), unrolled(20), unrolled(0)], [vec![2, 1], vec![2], vec![]]);
}
