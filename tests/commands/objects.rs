//! Objects that lie in their owners or on the stack, and the near misses that must stay apart.

use crate::common::Folder;

/// What the program prints and how often it allocates. It must print the same at `-O0`.
fn run(source: &str, flags: &str) -> (String, u64) {
    let folder = Folder::with(source);
    let ran = folder.kelvin(&format!("run main.kel --verify --alloc-stats {flags}")).ok();
    assert_eq!(ran.stdout, folder.kelvin("run main.kel -O0").ok().stdout, "{source}");
    let allocations = ran.stderr.lines().find_map(|line| line.strip_prefix("allocations: ")).unwrap();
    (ran.stdout, allocations.parse().unwrap())
}

fn verdicts(source: &str, pass: &str) -> String {
    Folder::with(source).kelvin(&format!("explain main.kel --pass {pass}")).ok().stdout
}

#[test]
fn sorted_intervals_are_not_allocated() {
    let source = r#"
        import "std/sort";
        struct Interval { from: int, to: int }
        fn main() {
            let all: [Interval] = [];
            for i in 0..5000 { all.push(Interval(from: i * 7919 % 5000, to: i)); }
            sort_by(all, fn(a: Interval, b: Interval) -> bool { return a.from < b.from; });
            println(all[1].from, " ", all[1].to);
        }"#;
    let (printed, allocations) = run(source, "");
    assert!(printed == "1 2679\n" && allocations < 30, "{printed}, {allocations}");
    assert!(run(source, "--disable flatten").1 > 5000);
}

fn counters(meddling: &str) -> String {
    format!(
        "struct Counter {{ hits: int }}
         @noinline fn hit(counter: Counter) {{ counter.hits += 1; }}
         @noinline fn reset(all: [Counter]) {{ all[0] = Counter(hits: 50); }}
         fn main() {{
             let all = [Counter(hits: 0); 1000 + args().len()];
             {meddling}
             for i in 0..3000 {{ hit(all[i % 3]); }}
             println(all[0].hits, \" \", all[1].hits);
         }}"
    )
}

#[test]
fn an_object_that_changes_lies_in_its_only_owner() {
    for (meddling, expected) in
        [("", "1000 1000\n"), ("let new = Counter(hits: 5); all[1] = new; hit(new);", "1000 1006\n")]
    {
        let (printed, allocations) = run(&counters(meddling), "");
        assert!(printed == expected && allocations < 10, "{meddling}: {printed}, {allocations}");
    }
}

#[test]
fn an_object_whose_identity_shows_stays_apart_and_the_verdict_says_why() {
    for (meddling, expected, reason) in [
        ("all[1] = all[0];", "2000 2000\n", "stored in several places"),
        ("let new = Counter(hits: 0); all[0] = new; all[1] = new;", "2000 2000\n", "stored in several places"),
        ("hit(all.slice(0, 1)[0]);", "1001 1000\n", "stored in several places"),
        ("print(all[0] == all[1]);", "false1000 1000\n", "it is compared"),
        ("let old = all[0]; reset(all); hit(old);", "1050 1000\n", "while its place is overwritten"),
        (
            "let old = all[0]; for _ in 0..9999 { all.push(Counter(hits: 0)); } hit(old);",
            "1001 1000\n",
            "while its place is overwritten",
        ),
    ] {
        let source = counters(meddling);
        let (printed, allocations) = run(&source, "");
        assert!(printed == expected && allocations > 1000, "{meddling}: {printed}, {allocations}");
        let verdicts = verdicts(&source, "flatten");
        assert!(verdicts.contains("kept apart") && verdicts.contains(reason), "{meddling}: {verdicts}");
    }
}

#[test]
fn rows_that_grow_lie_in_their_array() {
    let source = "
        @noinline fn link(lists: [[int]], from: int, to: int) { lists[from].push(to); }
        fn main() {
            let lists: [[int]] = [[]; 1000 + args().len()];
            for i in 0..3000 { link(lists, i % 1000, i); }
            println(lists[7]);
        }";
    let (printed, allocations) = run(source, "");
    assert!(printed == "[7, 1007, 2007]\n" && (1000..1010).contains(&allocations), "{printed}, {allocations}");
}

#[test]
fn a_scratch_array_is_on_the_stack_and_zeroed_each_time() {
    let source = "
        @noinline fn count(counts: [int], n: int) { counts[n % 10] += 1; }
        fn main() {
            var most = 0;
            for n in 0..1000 + args().len() {
                let counts = [0; 10];
                for rest in [n, n / 10, n / 100] { count(counts, rest); }
                most += counts[n % 10];
            }
            println(most);
        }";
    let (printed, allocations) = run(source, "");
    assert!(printed == "1200\n" && allocations < 5, "{printed}, {allocations}");
    assert!(run(source, "--disable stack").1 >= 2000);
}
