//! Profile-driven decisions, end to end. In each test only the training input differs, and the verdict flips.

mod common;

use common::{Folder, in_repository};
use serde_json::Value;

const ARGUMENT: &str = "fn arg() -> int { return parse_int(args()[0])!; }";

/// A program trained twice, into `a.kprof` and `b.kprof`.
struct Trained(Folder);

impl Trained {
    /// Also checks that each profile's build prints what the plain build does, on both inputs.
    fn new(source: &str, inputs: [&str; 2]) -> Trained {
        let folder = Folder::with(&format!("{source}\n{ARGUMENT}\n"));
        folder.kelvin("build main.kel -O0 -o plain").ok();
        for (name, input) in ["a", "b"].into_iter().zip(inputs) {
            folder.train(&format!("{name}.kprof"), input);
            folder.kelvin(&format!("build main.kel --verify --profile-use {name}.kprof -o {name}")).ok();
            for input in inputs {
                let run = |program| folder.shell(&format!("./{program} {input}")).ok().stdout;
                assert_eq!(run(name), run("plain"));
            }
        }
        Trained(folder)
    }

    fn verdicts(&self, pass: &str, marker: &str, flags: &str) -> [Value; 2] {
        ["a", "b"].map(|name| self.0.verdict(&format!("--profile-use {name}.kprof {flags}"), pass, marker))
    }

    /// Asserts that the first profile applies it and the second does not, for a reason that holds `why_not`.
    #[track_caller]
    fn flips(&self, pass: &str, marker: &str, flags: &str, why_not: &str) -> [Value; 2] {
        let [yes, no] = self.verdicts(pass, marker, flags);
        assert_eq!((&yes["applied"], &no["applied"]), (&true.into(), &false.into()), "{yes:#}\n{no:#}");
        assert!(no["reason"].as_str().unwrap().contains(why_not), "{no:#}");
        [yes, no]
    }

    fn emitted(&self, kind: &str) -> [String; 2] {
        ["a", "b"]
            .map(|name| self.0.kelvin(&format!("build main.kel --profile-use {name}.kprof --emit {kind}")).ok().stdout)
    }

    fn allocations(&self, input: &str) -> [u64; 2] {
        let run = |name| self.0.kelvin(&format!("run main.kel --alloc-stats --profile-use {name}.kprof -- {input}"));
        ["a", "b"].map(|name| run(name).ok().figure("allocations"))
    }
}

/// The text of one function in printed IR.
#[track_caller]
fn function<'a>(ir: &'a str, name: &str) -> &'a str {
    let start = ir.find(&format!("\nfn {name}(")).unwrap_or_else(|| panic!("no {name} in\n{ir}"));
    &ir[start..start + ir[start..].find("\n}").unwrap()]
}

/// Statements that cannot be folded, of about two instructions each.
fn filler(variable: &str, statements: usize) -> String {
    (0..statements).map(|index| format!("{variable} = {variable} * {variable} ^ {};", index + 3)).collect()
}

#[test]
fn a_frame_is_elided_where_its_site_is_likely() {
    let trained = Trained::new(
        "@noinline coro child(n: int) -> int { yield; return n * 2; }
        coro parent(i: int, every: int) -> int {
            if i % every == 0 { return await child(i) + 1; } // site
            return 0;
        }
        fn main() {
            let every = arg();
            let tasks: [coro[(), int]] = [];
            for i in 0..1000 { tasks.push(parent(i, every)); }
            var sum = 0;
            for task in tasks { for _ in task {} sum += task.result(); }
            println(sum);
        }",
        ["1", "100"],
    );
    let [yes, no] = trained.flips("elide", "// site", "", "0.0100 < 0.55");
    assert_eq!((&yes["count"], &no["count"]), (&1000.into(), &10.into()));
    assert_eq!((&yes["function"], &yes["callee"]), (&"parent".into(), &"child".into()));
    let [inside, outside] = trained.allocations("1");
    assert_eq!(outside - inside, 1000);
    let [large, small] =
        trained.verdicts("split", "coro parent", "").map(|verdict| verdict["frame_bytes"].as_u64().unwrap());
    assert!(large > small, "{large} {small}");
}

#[test]
fn a_less_likely_frame_is_elided_if_it_saves_enough_for_its_bytes() {
    let trained = Trained::new(
        "@noinline coro two(n: int) yields int { yield n; yield n; }
        @noinline fn visit(i: int, every: int) -> int {
            var sum = 0;
            if i % every == 0 { for x in two(i) { sum += x; } } // site
            return sum;
        }
        fn main() { let every = arg(); var sum = 0; for i in 0..1000 { sum += visit(i, every); } println(sum); }",
        ["4", "20"],
    );
    let [yes, _] = trained.flips("elide", "// site", "", "allocations a byte");
    assert!(yes["ratio"].as_f64().unwrap() < 0.55 && yes["outcome"] == "put on the stack", "{yes}");
}

#[test]
fn a_hot_generator_fuses_through_adapters_and_closures() {
    let trained = Trained::new(
        &format!(
            "coro count(n: int) yields int {{ for i in 0..n {{ var x = i; {} yield x; }} }}
            coro map[A, B](source: coro[A], f: fn(A) -> B) yields B {{ for x in source {{ yield f(x); }} }}
            @noinline fn total(n: int, scale: int) -> int {{
                var sum = 0;
                let source = count(n); // site
                for x in map(source, fn(x: int) -> int {{ return x * scale; }}) {{ sum += x; }}
                return sum;
            }}
            fn main() {{ let n = arg(); var x = total(n, 3); for _ in 0..100000 {{ x = x * x + 1; }} println(x); }}",
            filler("x", 12)
        ),
        ["100000", "20"],
    );
    let outcomes = trained.verdicts("elide", "// site", "").map(|verdict| verdict["outcome"].clone());
    assert_eq!(outcomes, ["fused", "put on the stack"]);
    let [fused, placed] = trained.emitted("ir");
    assert!(["call", "new", "load"].iter().all(|word| !function(&fused, "total").contains(word)), "{fused}");
    assert!(function(&placed, "total").contains("new \"frame of count\""), "{placed}");
}

#[test]
fn a_cycle_of_frames_is_broken_at_its_coldest_start() {
    let trained = Trained::new(
        "@noinline coro ping(n: int) yields int {
            yield n;
            if n > 0 { await pong(n - 1); yield 0; } // to pong
        }
        @noinline coro pong(n: int) yields int {
            yield n;
            if n > 0 { await ping(n - 1); yield 0; } // to ping
        }
        fn main() {
            let first = arg() == 0;
            var sum = 0;
            for _ in 0..100 { for x in (if first { ping(3) } else { pong(3) }) { sum += x; } }
            println(sum);
        }",
        ["0", "1"],
    );
    trained.flips("elide", "// to pong", "", "would hold itself");
    assert_eq!(trained.verdicts("elide", "// to ping", "").map(|verdict| verdict["applied"].clone()), [false, true]);
}

#[test]
fn the_busiest_slot_of_a_frame_comes_first() {
    let trained = Trained::new(
        "coro pick(left: int, right: int, flag: bool) yields int {
            for i in 0..100 { if flag { yield left * i + left / (i + 1) - (left ^ i); } else { yield right * i + right / (i + 1) - (right ^ i); } }
        }
        var kept = pick(arg() + 5, arg() + 7, arg() == 0);
        fn main() { var sum = 0; for x in kept { sum += x; } println(sum); }",
        ["0", "1"],
    );
    let left_is_first = trained.verdicts("split", "coro pick", "").map(|verdict| {
        let position =
            |name: &str| verdict["slots"].as_array().unwrap().iter().position(|slot| slot["holds"][0] == name).unwrap();
        position("left") < position("right")
    });
    assert_eq!(left_is_first, [true, false]);
}

#[test]
fn a_dead_pointer_in_a_frame_keeps_nothing_alive() {
    // 600 frames that each kept 1 MiB would not fit in what is left of the address space.
    let folder = Folder::with(
        "coro hold(n: int) yields int { let big = [n; 131072]; yield 1; yield big[n]; yield 2; }
        fn main() {
            let parked: [coro[int]] = [];
            for n in 0..600 { let c = hold(n); c.next(); c.next(); parked.push(c); }
            println(parked.len());
        }",
    );
    for level in ["-O0", "-O2"] {
        folder.kelvin(&format!("build main.kel {level}")).ok();
        assert_eq!(folder.shell("ulimit -v 600000; ./main").ok().stdout, "600\n");
    }
}

fn two_callers(callee: &str) -> String {
    format!(
        "{callee}
        @noinline fn left(x: int) -> int {{ return work(x) + 1; }} // left
        @noinline fn right(x: int) -> int {{ return work(x) + 2; }} // right
        fn main() {{
            let side = arg();
            var sum = 0;
            for i in 0..20000 {{ if (i % 1000 == 0) == (side == 0) {{ sum += right(i); }} else {{ sum += left(i); }} }}
            println(sum);
        }}"
    )
}

#[test]
fn a_call_is_inlined_where_it_is_hot() {
    let callee = format!("fn work(n: int) -> int {{ var x = n; {} return x; }}", filler("x", 20));
    let trained = Trained::new(&two_callers(&callee), ["0", "1"]);
    let [yes, no] = trained.flips("inline", "// left", "", "20 calls");
    assert_eq!((&yes["count"], &no["count"]), (&19980.into(), &20.into()));
    assert!(yes["benefit"].as_f64() >= yes["cost"].as_f64() && no["benefit"].as_f64() < no["cost"].as_f64());
    let calls = trained.emitted("ir").map(|ir| ["left", "right"].map(|name| function(&ir, name).contains("call work")));
    assert_eq!(calls, [[false, true], [true, false]]);
}

#[test]
fn a_callee_that_loops_for_long_keeps_its_own_registers() {
    let source = format!(
        "fn work(n: int, rounds: int) -> int {{ var x = n; for _ in 0..rounds {{ {} }} return x; }}
        @noinline fn left(x: int, rounds: int) -> int {{ return work(x, rounds) + 1; }} // left
        fn main() {{
            var (sum, rounds) = (0, arg());
            for i in 0..20000 {{ sum += left(i, rounds); }}
            println(work(sum, rounds));
        }}",
        filler("x", 12)
    );
    let trained = Trained::new(&source, ["1", "40"]);
    trained.flips("inline", "// left", "", "inline.loop-share");
    assert_eq!(trained.verdicts("inline", "// left", "--set inline.loop-share=0")[1]["applied"], true);
}

#[test]
fn an_array_is_presized_in_a_loop_that_training_missed() {
    let source = "@noinline fn squares(n: int) -> int {
            let all: [int] = [];
            for i in 0..n { all.push(i * i); }
            return all.len();
        }
        fn main() {
            var (sum, n) = (0, arg());
            for i in 0..n { sum += squares(n + i); }
            for i in 0..100000 { sum = sum * 31 + i; }
            println(sum);
        }";
    let [busy, idle] = Trained::new(source, ["300", "0"]).allocations("300");
    assert!(busy < 700 && idle < 700, "{busy} and {idle} allocations for 300 arrays");
}

#[test]
fn a_tight_budget_goes_to_the_best_ratio() {
    let source = format!(
        "fn work(n: int) -> int {{ var x = n; {} return x; }}
        @noinline fn both(i: int, side: int) -> int {{
            if (i % 3 == 0) == (side == 1) {{
                return work(i) + 1; // first
            }}
            return work(i + 1) + 2;
        }}
        fn main() {{ let side = arg(); var sum = 0; for i in 0..3000 {{ sum += both(i, side); }} println(sum); }}",
        filler("x", 12)
    );
    Trained::new(&source, ["0", "1"]).flips(
        "inline",
        "// first",
        "--set inline.caller-growth=30",
        "inline.caller-growth",
    );
}

#[test]
fn an_early_exit_is_inlined_alone_if_it_is_taken() {
    let source = format!(
        "fn work(n: int) -> int {{ if n < 0 {{ return 0; }} var x = n; {} return x; }}
        fn main() {{
            let shift = arg();
            var sum = 0;
            for i in 0..1000 {{ sum += work(i - shift); }} // site
            println(sum);
        }}",
        filler("x", 320)
    );
    let [yes, _] =
        Trained::new(&source, ["900", "10"]).flips("inline", "// site", "--set hot.cutoff=99.9", "inline.max-size");
    assert_eq!(yes["outcome"], "early exit inlined");
}

#[test]
fn hot_recursion_is_inlined_into_itself() {
    let trained = Trained::new(
        "@noinline fn spin(n: int) -> int { var x = 1; for i in 0..n { x = x * x + i; } return x; }
        fn walk(n: int) -> int {
            if n < 2 { return n; }
            let a = walk(n - 1); // site
            return a * a - walk(n - 2);
        }
        fn main() { let n = arg(); println(walk(n), spin(20000)); }",
        ["20", "3"],
    );
    let self_calls = trained.emitted("ir").map(|ir| function(&ir, "walk").matches("call walk").count());
    assert_eq!(self_calls, [16, 2]);
}

#[test]
fn the_usual_target_of_a_function_value_is_promoted() {
    let trained = Trained::new(
        "fn a(x: int) -> int { return x + 1; }
        fn b(x: int) -> int { return x * 3; }
        fn c(x: int) -> int { return x ^ 5; }
        fn d(x: int) -> int { return x - 7; }
        fn main() {
            let (table, spread) = ([a, b, c, d], arg());
            var x = 1;
            for i in 0..4000 { x = table[(i + 2) % spread](x); } // site
            println(x);
        }",
        ["1", "4"],
    );
    let [yes, _] = trained.flips("promote", "// site", "", "25% of the calls");
    assert_eq!(yes["callee"], "a");
}

#[test]
fn the_hot_arm_follows_its_branch_and_the_rare_one_goes_out_of_line() {
    let trained = Trained::new(
        "fn main() {
            let side = arg();
            var x = 1;
            for i in 0..5000 { if (i % 1000 == 0) == (side == 1) { x = x * 1111 + i; } else { x = x * 2222 ^ i; } }
            println(x);
        }",
        ["0", "1"],
    );
    for listing in ["ir", "asm"] {
        let first_arm_leads = trained.emitted(listing).map(|text| {
            let find = |factor: u32| {
                text.find(&format!(", {factor}"))
                    .or(text.find(&format!(" {factor:#x}")))
                    .or(text.find(&format!("#{factor}")))
            };
            find(1111).unwrap() < find(2222).unwrap()
        });
        assert_eq!(first_arm_leads, [true, false], "{listing}");
    }
}

const COUNTDOWN: &str = "@noinline fn down(n: int, sum: int) -> int {
    if n == 0 { return sum; }
    return down(n - 1, sum + n); // site
}
fn main() { let n = arg(); var x = down(n, 0); for _ in 0..1000 { x = x * x + 1; } println(x); }";

#[test]
fn hot_tail_recursion_becomes_a_loop() {
    let trained = Trained::new(COUNTDOWN, ["5000", "0"]);
    let [hot, _] = trained.flips("tre", "// site", "--set tre.cold=all", "never ran");
    assert_eq!((&hot["outcome"], &hot["count"]), (&"became a loop".into(), &5000.into()));
    assert!(
        function(&trained.emitted("ir")[0], "down").starts_with("\nfn down(")
            && !function(&trained.emitted("ir")[0], "down").contains("call")
    );
    // By default not even a profile that missed the recursion can make it overflow the stack.
    let deep = |flags: &str| trained.0.kelvin(&format!("run main.kel {flags} -- 100000000"));
    assert_eq!(deep("--profile-use a.kprof").ok().stdout, deep("--profile-use b.kprof").ok().stdout);
    deep("--profile-use b.kprof --set tre.cold=all").fails(101, "stack overflow");
}

#[test]
fn a_cold_tail_call_keeps_its_frame() {
    let trained = Trained::new(
        "@noinline fn leaf(x: int) -> int { return x * x; }
        @noinline fn route(x: int, side: int) -> int {
            if side == 0 { return leaf(x); } // site
            return x;
        }
        fn main() { let side = arg(); var sum = 0; for i in 0..1000 { sum += route(i, side); } println(sum); }",
        ["0", "1"],
    );
    trained.flips("tre", "// site", "", "keep-frames");
    assert_eq!(trained.emitted("ir").map(|ir| function(&ir, "route").contains("tail_call")), [true, false]);
    assert_eq!(trained.verdicts("tre", "// site", "--set tre.cold=off")[1]["applied"], true);
}

#[test]
fn cold_code_is_small_and_leaves_hot_functions() {
    let source = format!(
        "struct Pair {{ a: int, b: int }}
        var last: Pair? = nil;
        @noinline fn rare(x: int) -> int {{ last = Pair(a: x, b: x); return x / 7; }}
        @noinline fn step(n: int, side: int) -> int {{
            var x = n;
            if side == 1 {{ {} x = rare(x); }}
            return x + 1;
        }}
        fn main() {{ let side = arg(); var x = 0; for _ in 0..1000 {{ x = step(x, side); }} println(x, last == nil); }}",
        filler("x", 30)
    );
    let trained = Trained::new(&source, ["0", "1"]);
    trained.flips("size", "fn rare", "", "cold.cutoff");
    assert_eq!(trained.emitted("ir").map(|ir| ir.contains("step.cold1")), [true, false]);
    assert_eq!(trained.emitted("ir").map(|ir| function(&ir, "rare").contains("mul_high")), [false, true]);
    assert_eq!(trained.emitted("clif").map(|text| text.contains("kelvin_runs")), [false, true], "inline allocation");
    // Functions lie in this order in the object.
    let [listing, _] = trained.emitted("asm");
    let order: Vec<&str> = listing.lines().filter_map(|line| line.strip_prefix("; kel.")).collect();
    assert_eq!(order[..2], ["main", "step"]);
}

#[test]
fn the_back_end_tests_a_hot_case_first_and_aligns_only_fast_code() {
    let arms: String = (0..8).map(|case| format!("{} => x = x * {case} + i;", 700 + case)).collect();
    let trained = Trained::new(
        &format!(
            "@noinline fn rare(x: int) -> int {{ return x * x; }}
            @noinline fn rarer(x: int) -> int {{ return x ^ x >> 3; }}
            fn main() {{
                let spread = arg();
                var x = 1;
                for i in 0..4000 {{
                    match 700 + (i + 5) % spread + 5 * int(spread == 1) {{ {arms} _ => {{}} }}
                    if spread > 1 {{ x = rare(rarer(x)); }}
                }}
                println(x);
            }}"
        ),
        ["1", "8"],
    );
    let tests_equality_first = |text: String| {
        let first = text.lines().find(|line| line.contains("icmp") && line.contains(" = 70")).unwrap();
        first.contains(" eq ") && first.ends_with("705")
    };
    assert_eq!(trained.emitted("clif").map(tests_equality_first), [true, false]);
    let are_aligned = ["a", "b"].map(|name| {
        let symbols = trained.0.shell(&format!("nm {name}")).ok().stdout;
        let mut addresses = symbols.lines().filter(|line| line.contains("kel.rare")).map(|line| &line[..16]);
        addresses.all(|address| u64::from_str_radix(address, 16).unwrap() % 32 == 0)
    });
    assert_eq!(are_aligned, [false, true]);
}

#[test]
fn cold_needs_no_profile() {
    let folder = Folder::with(
        "@cold fn complain(x: int) { println(\"odd: \", x, \" \", x * x); }
        fn main() { for i in 0..args().len() { if i > 3 { complain(i); } } } // site",
    );
    let size = folder.verdict("", "size", "fn complain");
    assert_eq!((&size["applied"], &size["count"]), (&true.into(), &Value::Null));
    assert!(function(&folder.kelvin("build main.kel --emit ir").ok().stdout, "main").contains(" cold:"));
}

/// More blocks are hot than `size.large-working-set`. Then `medium` lies between the two cutoffs and `low` below both,
/// though none of them is cold.
#[test]
fn a_large_working_set_makes_warm_code_small() {
    let tests: String = (0..24)
        .map(|bit| format!("if x >> {} & 1 == 0 {{ x += {bit}; }} else {{ x = x * 3 + 1; }}\n", bit + 30))
        .collect();
    let body = |name: &str| format!("@noinline fn {name}(n: int) -> int {{ var x = n;\n{tests} return x; }}\n");
    let mut source: String =
        (0..230).map(|index| body(&format!("hot{index}"))).chain(["medium", "low"].map(body)).collect();
    let all: String = (0..230).map(|index| format!("x = hot{index}(x);\n")).collect();
    source += &format!(
        "@noinline fn busiest(n: int) -> int {{ var x = n; for i in 0..n {{ x = x * x + i; }} return x; }}
        fn main() {{
            var x = busiest(arg());
            for i in 0..200 {{ x = x * 6364136223846793005 + i; {all} }}
            for _ in 0..150 {{ x = medium(x); }}
            for _ in 0..20 {{ x = low(x); }}
            println(x);
        }}
        {ARGUMENT}"
    );
    let folder = Folder::with(&source);
    folder.kelvin("build main.kel -O0 --profile-generate -o counting").ok();
    folder
        .shell("KELVIN_PROFILE=large.kprof ./counting 9000000 && KELVIN_PROFILE=small.kprof ./counting 300000000")
        .ok();
    let working_set = folder.kelvin("profile show large.kprof --json").ok().json_lines()[0]["working_set"].as_u64();
    assert!(working_set > Some(12_500), "{working_set:?}");
    let small_functions = |flags: &str| {
        let verdicts = folder.kelvin(&format!("explain main.kel -O1 --json --pass size {flags}")).ok().json_lines();
        let is_small =
            |name: &str| verdicts.iter().find(|verdict| verdict["function"] == name).unwrap()["applied"] == true;
        ["busiest", "medium", "low"].map(is_small)
    };
    assert_eq!(small_functions("--profile-use large.kprof"), [false, true, true]);
    assert!(
        !small_functions("--profile-use small.kprof")[1],
        "one loop does 99% of the work, so the working set is small"
    );
    assert_eq!(small_functions("--profile-use large.kprof --set size.as-sampled=true"), [false, false, true]);
    assert_eq!(small_functions("--profile-use large.kprof --set size.large-working-set=20000"), [false, false, false]);
}

/// A benchmark, trained on its `train` input.
fn trained_benchmark(name: &str) -> Folder {
    let read = |file: &str| std::fs::read_to_string(in_repository(&format!("samples/bench/{name}/{file}"))).unwrap();
    let (folder, table) =
        (Folder::with(&read(&format!("{name}.kel"))), read("bench.toml").parse::<toml::Table>().unwrap());
    let args: Vec<&str> = table["train"]["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
    folder.train("train.kprof", &args.join(" "));
    folder.kelvin("build main.kel --profile-use train.kprof --alloc-stats").ok();
    folder
}

#[test]
fn pipelines_allocate_nothing() {
    assert!(trained_benchmark("pipeline").shell("./main 2000000 1").ok().figure("allocations") < 100);
}

#[test]
fn a_request_is_one_small_allocation() {
    let folder = trained_benchmark("requests");
    let set_up = folder.shell("./main 1000 0 1").ok().figure("allocations");
    let ran = folder.shell("./main 1000 50000 1").ok();
    let after = |label: &str| {
        ran.stdout.split(label).nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap()
    };
    let (finished, recovered) = (after("finished "), after("recoveries "));
    // A recovery that is still under way has been allocated but not counted.
    let extra = ran.figure("allocations") - set_up - finished;
    assert!(recovered > 0 && (recovered..recovered + 3).contains(&extra), "{extra} for {recovered} recoveries");
    assert!(
        folder.verdict("--profile-use train.kprof", "split", "coro request")["frame_bytes"].as_u64().unwrap() <= 192
    );
}

#[test]
fn a_message_between_tasks_allocates_nothing() {
    let folder = trained_benchmark("tasks");
    let allocations = |jobs| folder.shell(&format!("./main {jobs} 1")).ok().figure("allocations");
    assert_eq!(allocations(100), allocations(100_000));
}

#[test]
fn size_shrinks_a_program_that_is_mostly_cold() {
    let folder = Folder::with(&std::fs::read_to_string(in_repository("samples/ledger.kel")).unwrap());
    folder.train("train.kprof", "20000");
    let measure = |flags: &str| {
        folder.kelvin(&format!("build main.kel --emit obj {flags}")).ok();
        let sections = folder.shell("size -A main.o").ok().stdout;
        let text = sections
            .lines()
            .find_map(|line| line.strip_prefix(".text")?.split_whitespace().next()?.parse::<f64>().ok());
        let instructions = |entries| {
            folder.kelvin(&format!("run main.kel --interpret --count {flags} -- {entries}")).ok().figure("instructions")
        };
        (text.unwrap(), instructions(4000) - instructions(2000))
    };
    let [(small, hot_path), (without, hot_path_without), (plain, _)] =
        ["--profile-use train.kprof", "--profile-use train.kprof --disable size", ""].map(measure);
    assert!(
        small < without && small <= 0.7 * plain,
        "{small} bytes, {without} without `size`, {plain} without a profile"
    );
    assert!(hot_path <= hot_path_without, "{hot_path} against {hot_path_without} instructions");
}

#[test]
fn the_manual_gives_every_knob_with_its_default() {
    let pages: String = common::entries("docs/decisions", Some("md"))
        .into_iter()
        .chain([in_repository("docs/compile-time.md")])
        .map(|page| std::fs::read_to_string(page).unwrap())
        .collect();
    let listed = Folder::new().kelvin("opt --list").ok().stdout;
    let knobs: Vec<_> = listed.lines().filter_map(|line| line.split_whitespace().next()?.split_once('=')).collect();
    assert!(knobs.len() > 20);
    for (name, value) in knobs {
        assert!(pages.contains(&format!("| `{name}` | {value} |")), "{name} = {value}");
    }
}
