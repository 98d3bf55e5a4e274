//! Explanations are true: their sums hold as printed, a guess is called one, and a slot names its real suspends.

mod common;

use std::path::PathBuf;

use common::{Folder, entries, in_repository};
use serde_json::{Value, json};

fn reason(verdict: &Value) -> &str {
    verdict["reason"].as_str().unwrap()
}

/// The sums and comparisons in a reason, each as numbers with signs between them. Words and names are left out.
fn chains(reason: &str) -> Vec<Vec<&str>> {
    let words = reason.split('`').step_by(2).flat_map(str::split_whitespace);
    let words = words.map(|word| {
        if word == "needs" && reason.contains('%') { "<" } else { word.trim_matches([',', ';', ':', '(', ')', '%']) }
    });
    let is_sign = |word: &str| ["×", "+", "=", "<", "≤", ">", "≥"].contains(&word);
    let tokens: Vec<&str> = words.filter(|word| is_sign(word) || word.parse::<f64>().is_ok()).collect();
    let chains = tokens.chunk_by(|a, b| is_sign(a) || is_sign(b));
    chains.filter(|chain| chain.len() > 1).map(Vec::from).collect()
}

fn holds(chain: &[&str]) -> bool {
    let is_relation = |word: &&str| ["=", "<", "≤", ">", "≥"].contains(word);
    let product =
        |term: &[&str]| term.split(|it| *it == "×").map(|it| it.concat().parse::<f64>().ok()).product::<Option<f64>>();
    let sum = |side: &[&str]| side.split(|it| *it == "+").map(product).sum::<Option<f64>>();
    let Some(sides) = chain.split(is_relation).map(sum).collect::<Option<Vec<f64>>>() else { return false };
    chain.iter().copied().filter(is_relation).zip(sides.windows(2)).all(|(relation, pair)| match relation {
        // Only the test's own floating point is forgiven.
        "=" => (pair[0] - pair[1]).abs() <= 1e-14 * pair[0],
        "<" => pair[0] < pair[1],
        "≤" => pair[0] <= pair[1],
        ">" => pair[0] > pair[1],
        _ => pair[0] >= pair[1],
    })
}

fn speaks_of_counts(reason: &str) -> bool {
    let phrases = ["calls ×", "times", "%", " steps", "iterations at a time", "never ran", " hot", "the call is cold"];
    reason.split('`').step_by(2).any(|text| phrases.iter().any(|phrase| text.contains(phrase)))
}

fn is_worded_as_guess(reason: &str) -> bool {
    ["(estimated", "; estimated", "is estimated", "guess"].iter().any(|word| reason.contains(word))
}

/// Checks all that must hold of any verdict, and says how many sums and comparisons that was.
fn check_all(verdicts: &[Value]) -> usize {
    let mut checked = 0;
    for verdict in verdicts {
        for chain in chains(reason(verdict)) {
            assert!(holds(&chain), "{chain:?} is false in {verdict}");
            checked += 1;
        }
        if verdict["basis"] != "counted" && speaks_of_counts(reason(verdict)) {
            assert!(is_worded_as_guess(reason(verdict)), "{verdict}");
        }
        if let Some(slots) = verdict["slots"].as_array() {
            assert_eq!(verdict["frame_bytes"], slots.iter().map(|slot| slot["bytes"].as_u64().unwrap()).sum::<u64>());
            let kept = slots.iter().flat_map(|slot| slot["kept"].as_array().unwrap());
            kept.flat_map(|held| held["across"].as_array().unwrap()).for_each(check_is_suspend);
        }
    }
    checked
}

fn check_is_suspend(place: &Value) {
    // The path of a sample is absolute, and that of a part of the library is not.
    let source = std::fs::read_to_string(in_repository("runtime").join(place["file"].as_str().unwrap())).unwrap();
    let line = source.lines().nth(place["line"].as_u64().unwrap() as usize - 1).unwrap();
    assert!(line.contains("yield") || line.contains("await"), "{place}: {line}");
}

#[test]
fn the_checker_tells_true_from_false() {
    let is_true = |reason| matches!(&chains(reason)[..], [only] if holds(only));
    assert!(is_true("9.49 saved × 25600 calls × 8 = 1943552 ≥ 183072 = hot threshold 5721 × size 32"));
    assert!(!is_true("9 saved × 25600 calls × 8 = 1942989 ≥ 183072 = hot threshold 5721 × size 32"));
    assert!(is_true("in `f[1 < 0]`: it starts 0.549 < 0.55 times") && !is_true("it starts 0.5500 < 0.55 times"));
    assert!(is_true("takes 29.9% of the calls, and needs 30%") && !is_true("takes 30% of the calls, and needs 30%"));
}

/// Each sample and benchmark, with arguments for a short run.
fn programs() -> Vec<(PathBuf, String)> {
    let script = in_repository("samples/interpreter/closures.mini");
    let samples = [
        ("sensors", "20"),
        ("ledger", "2000"),
        ("logs/summarize", "2"),
        ("interpreter/main", &shlex::try_quote(script.to_str().unwrap()).unwrap()),
        ("course/collatz", "100"),
        ("course/orders", "10000 70"),
        ("course/pixels", "10 3"),
        ("course/primes", "1000"),
        ("course/server", "7"),
    ]
    .map(|(name, args)| (in_repository(&format!("samples/{name}.kel")), args.to_owned()));
    let benchmarks = entries("samples/bench", None).into_iter().map(|folder| {
        let table: toml::Table = std::fs::read_to_string(folder.join("bench.toml")).unwrap().parse().unwrap();
        let args: Vec<&str> = table["test"]["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        (folder.join(folder.file_name().unwrap()).with_extension("kel"), args.join(" "))
    });
    samples.into_iter().chain(benchmarks).collect()
}

#[test]
fn every_verdict_on_the_samples_and_benchmarks_holds_as_printed() {
    let mut checked = [0, 0];
    for (path, args) in programs() {
        let (folder, path) = (Folder::new(), shlex::try_quote(path.to_str().unwrap()).unwrap());
        folder.kelvin(&format!("run {path} -O0 --profile-generate=p.kprof -- {args}")).ok();
        for (checked, flags) in checked.iter_mut().zip(["", "--profile-use p.kprof"]) {
            *checked += check_all(&folder.kelvin(&format!("explain {path} --json {flags}")).ok().json_lines());
        }
    }
    assert!(checked.iter().all(|&count| count > 500), "{checked:?}");
}

/// With the argument N, each marked site has a share of N in 100,000.
const SHARES: &str = "
    @noinline coro child(n: int) yields int { yield n; }
    @noinline fn visit(i: int, n: int) -> int {
        var sum = 0;
        if i < n { for x in child(i) { sum += x; } } // elide
        return sum;
    }
    fn a(x: int) -> int { return x + 1; }
    fn b(x: int) -> int { return x * 3; }
    fn c(x: int) -> int { return x ^ 5; }
    fn d(x: int) -> int { return x - 7; }
    fn main() {
        let (n, table) = (parse_int(args()[0])!, [a, b, c, d]);
        var x = 0;
        for i in 0..100000 {
            x += visit(i, n);
            x = table[if i < n { 0 } else { 1 + i % 3 }](x); // promote
        }
        println(x);
    }";

#[test]
fn a_figure_near_its_limit_gets_more_digits() {
    let folder = Folder::with(SHARES);
    for (n, pass, flags, expected) in [
        ("54999", "elide", "", "0.54999 < 0.55"),
        ("55412", "elide", "--set elide.ratio=0.554", "0.554 ≥ 0.554"),
        ("29999", "promote", "", "takes 29.999% of the calls, and needs 30%"),
        ("30440", "promote", "--set promote.share=0.304", "30.4% ≥ 30.4%"),
        ("99990", "promote", "", "99.99% ≥ 30%"),
    ] {
        folder.train(&format!("{n}.kprof"), n);
        let verdict = folder.verdict(&format!("--profile-use {n}.kprof {flags}"), pass, &format!("// {pass}"));
        assert!(reason(&verdict).contains(expected), "{verdict}");
    }
}

#[test]
fn counts_that_were_not_counted_are_called_estimates() {
    let folder = Folder::with(SHARES);
    folder.train("counted.kprof", "60000");
    folder.kelvin("run main.kel --profile-sample=sampled.kprof -- 60000").ok();
    let check = |flags: &str, basis: &str| {
        let verdict = folder.verdict(flags, "elide", "// elide");
        let is_counted = basis == "counted";
        assert!(verdict["basis"] == basis && is_worded_as_guess(reason(&verdict)) != is_counted, "{verdict}");
        check_all(&folder.kelvin(&format!("explain main.kel --json --disable split {flags}")).ok().json_lines());
    };
    check("", "estimated");
    check("--profile-use counted.kprof", "counted");
    // The counted one makes sure that there are counts, however few samples fell.
    check("--profile-use counted.kprof --profile-use sampled.kprof", "sampled");
    folder.write("main.kel", SHARES.replace("return sum;", "return sum + 1;"));
    check("--profile-use counted.kprof", "repaired");
    let text = folder.kelvin("explain main.kel --pass elide --profile-use counted.kprof").ok().stdout;
    assert!(text.contains(", estimated count 60,000"), "{text}");
    assert_eq!(folder.verdict("--profile-use counted.kprof", "promote", "// promote")["basis"], "counted");
}

#[test]
fn a_share_of_the_steps_at_a_site_is_called_a_guess() {
    let folder = Folder::with(
        "coro many(n: int) yields int { for i in 0..n { yield i; } }
        coro few(n: int) yields int { for i in 0..n { yield 2 * i; } }
        @noinline fn add(all: [coro[int]]) -> int { var x = 0; for v in all[0] { x += v; } return x; }
        @noinline fn mix(all: [coro[int]]) -> int { var x = 0; for v in all[0] { x ^= v; } return x; }
        fn main() { println(add([many(90000)]), mix([few(10000)])); }",
    );
    folder.train("p.kprof", "");
    let mut verdicts = folder.kelvin("explain main.kel --json --line 4 --profile-use p.kprof").ok().json_lines();
    verdicts.retain(|verdict| verdict["callee"].as_str().is_some_and(|callee| callee.starts_with("many")));
    assert!(verdicts.iter().any(|verdict| verdict["pass"] == "promote"), "{verdicts:#?}");
    for verdict in verdicts.iter().filter(|verdict| speaks_of_counts(reason(verdict))) {
        assert!(reason(verdict).contains("from the whole program"), "{verdict}");
    }
}

#[test]
fn a_verdict_on_what_inlining_left_says_so() {
    let folder = Folder::with(
        "fn step(x: int) -> int { return (x * x + 1) * (x ^ 5) - (x >> 3); }
        @noinline fn whole(x: int) -> int { return x - 1; }
        fn unused(x: int) -> int { return x * 7; }
        fn main() {
            var x = args().len();
            for _ in 0..1000 { x = whole(step(x)); }
            if false { x = unused(x); }
            if args().len() > 0 { x = step(x); }
            println(x);
        }",
    );
    folder.train("p.kprof", "");
    let size = |marker| folder.verdict("--profile-use p.kprof", "size", marker);
    let (step, whole) = (size("fn step"), size("fn whole"));
    assert_eq!(step["count"], 1000);
    assert!(reason(&step).starts_with("in what is left of `step` after inlining: "), "{step}");
    assert!(!reason(&whole).contains("left"), "{whole}");
    assert!(reason(&size("fn unused")).ends_with("so it was removed"));
}

/// For each thing in the frame of the marked coroutine: whether it is there from the start, and its suspends.
fn spans(folder: &Folder, flags: &str, marker: &str) -> Value {
    let verdict = folder.verdict(flags, "split", marker);
    let kept = verdict["slots"].as_array().unwrap().iter().flat_map(|slot| slot["kept"].as_array().unwrap());
    let span = |held: &Value| {
        let place = |it: &Value| format!("{}:{}", it["file"].as_str().unwrap(), it["line"]);
        let across: Vec<String> = held["across"].as_array().unwrap().iter().map(place).collect();
        (held["name"].as_str().unwrap().to_owned(), json!([held["from_start"], across.join(" ")]))
    };
    kept.map(span).collect()
}

#[test]
fn each_value_of_a_slot_has_its_own_suspends() {
    let folder = Folder::with(
        "import \"pause.kel\";
        coro steps(first: int) yields int {
            let second = read(first);
            yield 1;
            yield 2;
            let third = read(second);
            await pause();
            yield read(third);
        }
        @noinline fn read(x: int) -> int { println(x); return x + 1; }
        var kept = steps(1);
        fn main() { for x in kept { println(x); } }",
    );
    folder.write("pause.kel", "@inline pub coro pause() yields int { yield 0; }");
    let expected =
        json!({"first": [true, ""], "second": [false, "main.kel:4 main.kel:5"], "third": [false, "pause.kel:1"]});
    assert_eq!(spans(&folder, "", "coro steps"), expected);
    let text = folder.kelvin("explain main.kel --pass split --line 2").ok().stdout;
    for row in [
        "8  `first`, until it first runs\n",
        "or `second`, across line 4 and line 5\n",
        "or `third`, across pause.kel:1\n",
    ] {
        assert!(text.contains(row), "{text}");
    }
}

#[test]
fn a_frame_inside_another_names_the_suspends_that_it_lives_through() {
    let folder = Folder::with(
        "coro inner() yields int { yield 1; yield 2; }
        coro brief() yields int { yield 3; }
        coro twice(source: coro[int]) yields int { for x in source { yield 2 * x; } }
        coro outer() yields int {
            let doubled = twice(inner());
            for x in doubled {
                yield x;
            }
            for x in brief() { println(x); }
            yield 0;
        }
        var kept = outer();
        fn main() { for x in kept { println(x); } }",
    );
    let spans = spans(&folder, "--disable fuse", "coro outer");
    let across = ["inner", "twice", "brief"].map(|name| spans[format!("the frame of {name}")][1].clone());
    assert_eq!(across, ["main.kel:7", "main.kel:7", ""], "{spans}");
}
