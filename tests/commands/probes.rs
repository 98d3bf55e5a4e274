//! What a profile records beyond its counts, and the decisions that rest on that.

use serde_json::Value;

use crate::common::Folder;
use crate::profiles::{function, line_count, show};

const GUIDED: &str = "--profile-use main.kprof";

const ARGUMENTS: &str = "\nfn arg(index: int) -> int { return parse_int(args()[index])!; }\n";

pub fn with_arguments(source: &str) -> Folder {
    Folder::with(&(source.to_owned() + ARGUMENTS))
}

fn trained(source: &str, args: &str) -> Folder {
    let folder = with_arguments(source);
    folder.train("main.kprof", args);
    folder
}

/// A figure of the guided build over that of the plain one. Both must print the same.
fn ratio(folder: &Folder, figure: &str, args: &str) -> f64 {
    let [plain, guided] = ["", GUIDED].map(|it| {
        folder.kelvin(&format!("run main.kel --verify --interpret --count --alloc-stats {it} -- {args}")).ok()
    });
    assert_eq!(plain.stdout, guided.stdout);
    guided.figure(figure) as f64 / plain.figure(figure) as f64
}

fn probe<'a>(profile: &'a Value, kind: &str, line: u32) -> &'a Value {
    let mut probes = profile["probes"].as_array().unwrap().iter();
    probes.find(|it| it["kind"] == kind && it["line"] == line).unwrap_or_else(|| panic!("{profile}"))
}

/// Every other row is longer by the second argument.
const ROWS: &str = "\
@noinline fn total(cells: [int], rows: int, width: int) -> int {
    var sum = 0;
    for y in 0..rows {
        for x in 0..width { sum = sum * 3 + cells[y * width + x]; } // short
    }
    return sum;
}
fn main() {
    let (cells, width, spread) = ([7; 2000], arg(0), arg(1));
    var sum = 0;
    for round in 0..200 { sum += total(cells, 50, width + round % 2 * 2 * spread - spread); }
    println(sum);
}";

#[test]
fn a_loop_that_is_copied_for_its_trip_count_still_gets_its_room_once() {
    let source = "\
@noinline fn squares(count: int) -> [int] {
    let made: [int] = [];
    for i in 0..count { made.push(i * i); } // short
    return made;
}
fn main() {
    var sum = 0;
    for round in 0..2000 { sum += squares(arg(0))[round % 9]; }
    println(sum);
}";
    let folder = trained(source, "9");
    assert_eq!(folder.verdict(GUIDED, "version", "// short")["applied"], true);
    assert!(ratio(&folder, "allocations", "9") <= 1.0);
}

#[test]
fn a_nest_is_copied_for_a_usual_trip_count_and_not_for_a_mean() {
    let (always, mixed) = (trained(ROWS, "3 0"), trained(ROWS, "3 1"));
    let [yes, no] = [&always, &mixed].map(|it| it.verdict(GUIDED, "version", "// short"));
    assert_eq!((&yes["applied"], &yes["usual_trips"], &yes["share"]), (&true.into(), &3.into(), &1.into()));
    assert_eq!((&no["applied"], &no["share"]), (&false.into(), &0.5.into()));
    assert!(ratio(&always, "instructions", "3 0") < 0.6);
    for wrong in ["2 0", "4 0", "0 0", "30 0"] {
        assert!(ratio(&always, "instructions", wrong) < 1.15, "{wrong}");
    }
    always.kelvin(&format!("run main.kel {GUIDED} -- 41 0")).fails(101, "the index is 2000 but the length is 2000");
}

#[test]
fn probes_add_up_over_runs_and_merges_and_follow_an_edit() {
    let folder = trained(ROWS, "3 0");
    folder.train("main.kprof", "3 0");
    folder.train("other.kprof", "20 0");
    assert_eq!(probe(&show(&folder, "main.kprof"), "trips", 4)["runs"][3], 400);
    let shown = folder.kelvin("profile show main.kprof").ok().stdout;
    assert!(shown.contains("main.kel:4  a trip count of 3 in 100% of its runs"), "{shown}");

    let changed = folder.kelvin("profile diff main.kprof other.kprof --json").ok().json_lines().remove(0);
    assert_eq!(
        (changed["probes"].as_array().unwrap().len(), &changed["probes"][0]["second"]["long_iterations"]),
        (1, &4000.into())
    );
    assert!(folder.kelvin("profile diff main.kprof other.kprof").ok().stdout.contains("a trip count of 20 on average"));
    assert!(!folder.kelvin("profile diff main.kprof main.kprof").ok().stdout.contains("trip count"));

    folder.write(
        "main.kel",
        folder
            .text("main.kel")
            .replace("var sum = 0;\n    for y", "var sum = 0;\n    if rows < 0 { return 1; }\n    for y"),
    );
    let repaired = folder.verdict(GUIDED, "version", "// short");
    assert_eq!((&repaired["applied"], &repaired["basis"]), (&true.into(), &"repaired".into()));

    // The builds differ, so this merge goes function by function.
    folder.write("main.kel", ROWS.replace("7; 2000", "8; 2000") + ARGUMENTS);
    folder.train("edited.kprof", "5 0");
    folder.kelvin("profile merge main.kprof edited.kprof --weights 2,1 -o sum").succeeds_saying("main");
    let runs = probe(&show(&folder, "sum"), "trips", 4)["runs"].clone();
    assert_eq!((&runs[3], &runs[5]), (&800.into(), &200.into()));
}

/// The branch goes each way half of the time: by a pattern of the given period, or with 0 at random.
const EVEN: &str = "\
fn main() {
    let period = arg(0);
    let bits: [int] = [];
    var state = 1;
    for i in 0..4096 {
        state = state * 6364136223846793005 + 1442695040888963407;
        bits.push(if period == 0 { state >>> 63 } else { 2 * (i % period) / period });
    }
    var (value, step) = (1, 4);
    for _ in 0..30 {
        for bit in bits {
            if bit == 1 { // even
                step += (900 - step) >> 3;
                value -= value >> 5;
            } else {
                step -= (step - 4) >> 2;
                value ^= value >> 3;
            }
            value += step;
        }
    }
    println(value);
}";

#[test]
fn a_select_is_made_of_what_is_mispredicted_and_not_of_what_is_even() {
    for (period, is_random) in [("0", true), ("2", false), ("6", false)] {
        let folder = trained(EVEN, period);
        let verdict = folder.verdict(GUIDED, "select", "// even");
        let [rarer, missed] = ["rarer_share", "missed_share"].map(|key| verdict[key].as_f64().unwrap());
        assert!(rarer > 0.45 && verdict["size"].as_u64() > Some(8) && verdict["applied"] == is_random, "{verdict}");
        assert!(if is_random { missed > 0.4 } else { missed < 0.02 }, "{verdict}");
        ratio(&folder, "instructions", "4");
    }
}

/// `through` has the only call of `run`, so it takes two calls to tell the queries apart.
pub const QUERIES: &str = "\
struct Query { value: fn(int) -> int }
@noinline fn run(query: Query, n: int) -> int {
    var sum = 0;
    for i in 0..n { sum += query.value(i); } // target
    return sum;
}
@noinline fn through(query: Query, n: int) -> int { return run(query, n) + 1; } // chain
fn main() {
    let all = [
        Query(value: fn(x: int) -> int { return x * x; }),
        Query(value: fn(x: int) -> int { return x * 7 ^ 5; }),
        Query(value: fn(x: int) -> int { return x >> 3 | 1; }),
        Query(value: fn(x: int) -> int { return x * x * x; }),
    ];
    let (n, first) = (arg(0), arg(1));
    var sum = 0;
    for _ in 0..20 {
        sum += through(all[first], n);
        sum += through(all[first ^ 1], n);
        sum += through(all[first ^ 2], n);
        sum += through(all[first ^ 3], n);
    }
    println(sum);
}";

#[test]
fn a_function_and_the_chain_above_it_are_copied_for_callers_that_differ() {
    let folder = trained(QUERIES, "500 0");
    let profile = show(&folder, "main.kprof");
    let contexts = function(&profile, "run")["contexts"].as_array().unwrap();
    assert_eq!((contexts.len(), line_count(&profile, 4)), (4, 80));
    for context in contexts {
        assert_eq!((&context["entry"], context["callers"].as_array().unwrap().len()), (&20.into(), 2));
        assert_eq!(context["indirect_calls"][0].as_array().unwrap().len(), 1, "{context}");
    }
    let copied = folder.verdict(GUIDED, "contexts", "// chain");
    assert_eq!((&copied["applied"], &copied["depth"], &copied["copies_applied"]), (&true.into(), &2.into(), &4.into()));
    let promoted = |flags| folder.verdict(&format!("{GUIDED} {flags}"), "promote", "// target")["share"].clone();
    assert_eq!((promoted(""), promoted("--disable contexts")), (1.into(), 0.25.into()));
    assert!(ratio(&folder, "instructions", "500 0") < 0.7 && ratio(&folder, "instructions", "500 1") < 1.15);

    folder.write(
        "main.kel",
        folder
            .text("main.kel")
            .replace("var sum = 0;\n    for _", "var sum = 0;\n    if n == 3 { sum = 1; }\n    for _"),
    );
    assert_eq!(promoted(""), 1);
}

const LISTS: &str = "\
fn main() {
    let (count, length, kept) = (arg(0), arg(1), arg(2));
    let lists: [[int]] = [[]; kept];
    for i in 0..count {
        let list: [int] = [];
        for k in 0..2 * length { if (i ^ k) & 1 == 0 { list.push(k); } } // grows
        lists[i % kept] = list;
    }
    println(lists[0]);
}";

#[test]
fn an_array_starts_with_its_usual_room_under_a_ceiling() {
    let folder = trained(LISTS, "1000 24 10");
    let verdict = folder.verdict(GUIDED, "capacity", "// grows");
    assert_eq!((&verdict["applied"], &verdict["room"], &verdict["arrays"]), (&true.into(), &32.into(), &1000.into()));
    assert!(ratio(&folder, "allocations", "1000 24 10") < 0.45);
    assert!(ratio(&folder, "bytes allocated", "1000 0 10") <= 1.0);

    // A million arrays of 1 element would take 224 MB more with room for 32.
    let bytes = |flags| {
        folder
            .kelvin(&format!("run main.kel --alloc-stats {flags} -- 1000000 1 1000000"))
            .ok()
            .figure("bytes allocated")
    };
    assert!(bytes(GUIDED) < bytes("") + (12 << 20));

    let long = trained(LISTS, "200 500 10").verdict(GUIDED, "capacity", "// grows");
    assert_eq!((&long["applied"], &long["bytes"]), (&false.into(), &4096.into()));
}

const ACCOUNTS: &str = "\
struct Account { a: int, name: str, b: int, c: int, d: int, e: int, f: int, balance: int, g: int, flag: bool }
fn main() {
    let all: [Account] = [];
    for i in 0..arg(0) {
        all.push(Account(a: i, name: str(i), b: i, c: i, d: i, e: i, f: i, balance: i, g: i, flag: i == 3)); // made
    }
    all.push(all[0]);
    for day in 0..arg(1) { for it in all { it.balance = it.balance * 3 + day; } }
    all[1].name = \"changed\";
    var sum = int(all[0] == all[1]);
    for it in all { sum = sum * 31 + it.a + it.name.len() + it.b + it.c + it.d + it.e + it.f + it.balance + it.g + int(it.flag); }
    println(sum);
}";

#[test]
fn only_a_struct_with_many_lasting_objects_is_split() {
    for (args, outcome) in [("1000 60", "split into"), ("100 600", "has its hot"), ("1000 15", "has its hot")] {
        let folder = trained(ACCOUNTS, args);
        let verdict = folder.verdict(GUIDED, "fields", "// made");
        assert!(verdict["outcome"].as_str().unwrap().starts_with(outcome) && verdict["hot_bytes"] == 8, "{verdict}");
        assert_eq!(ratio(&folder, "allocations", "50 3") > 1.2, outcome == "split into");
        // The new layout reads back as text, and works with a collection at every allocation.
        folder.kelvin(&format!("build main.kel {GUIDED} --emit ir -o out.kir")).ok();
        folder.kelvin("build out.kir -O0 -o out").ok();
        assert_eq!(
            folder.shell("KELVIN_GC_STRESS=1 ./out 50 3").ok().stdout,
            folder.kelvin("run main.kel -O0 -- 50 3").ok().stdout
        );
    }
}

/// Makes enough objects for several collections. The argument says how many are alive at a time.
const SESSIONS: &str = "\
struct Session { a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, i: int, hits: int }
@noinline fn hit(it: Session) { it.hits += 1; }
fn main() {
    let open: [Session?] = [nil; arg(0)];
    var sum = 0;
    for k in 0..400000 {
        let it = Session(a: k, b: k, c: k, d: k, e: k, f: k, g: k, h: k, i: k, hits: 0); // made
        for _ in 0..60 { hit(it); }
        if let old = open[k % open.len()] { sum += old.a + old.b + old.c + old.d + old.e + old.f + old.g + old.h + old.i; }
        open[k % open.len()] = it;
        open[0] = it;
    }
    println(sum);
}";

#[test]
fn a_struct_of_which_few_objects_are_alive_at_once_stays_whole() {
    for (alive, is_split) in [(50, false), (3000, true)] {
        let folder = trained(SESSIONS, &alive.to_string());
        let verdict = folder.verdict(GUIDED, "fields", "// made");
        assert_eq!(verdict["outcome"].as_str().unwrap().starts_with("split"), is_split, "{verdict}");
        assert!((alive / 2..alive * 3).contains(&verdict["alive"].as_u64().unwrap()), "{verdict}");
        assert!(folder.kelvin("profile show main.kprof").ok().stdout.contains("such objects were alive"));
        let looks = probe(&show(&folder, "main.kprof"), "alive", 7)["looks"].clone();
        let looks: u64 = looks.as_array().unwrap().iter().map(|it| it.as_u64().unwrap()).sum();
        assert!((24_000..26_000).contains(&looks), "{looks}");
    }
}

#[test]
fn a_struct_that_lies_in_an_array_has_its_hot_fields_first() {
    let source = "\
value struct Cell { wet: bool, a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, depth: int }
fn main() {
    let all: [Cell] = [];
    for i in 0..arg(0) { all.push(Cell(wet: i % 3 == 0, a: i, b: i, c: i, d: i, e: i, f: i, g: i, h: i, depth: i)); } // made
    for day in 0..100 { for i in 0..all.len() { if all[i].wet { all[i].depth += day; } } }
    var sum = 0;
    for it in all.slice(1, 9) { sum = sum * 31 + it.a + it.b + it.c + it.d + it.e + it.f + it.g + it.h + it.depth; }
    println(sum);
}";
    let folder = trained(source, "1000");
    let verdict = folder.verdict(GUIDED, "fields", "// made");
    assert_eq!((&verdict["outcome"], &verdict["hot_bytes"]), (&"has its hot fields first".into(), &9.into()));
    let [guided, plain] = [GUIDED, "-O0"].map(|it| folder.kelvin(&format!("run main.kel --verify {it} -- 50")).ok());
    assert_eq!(guided.stdout, plain.stdout);
}

const SCAN: &str = "\
fn main() {
    let (text, steps) = ([byte(arg(0)); 5000], [arg(1); 9000]);
    var (marks, at) = (0, 0);
    for i in 0..text.len() { text[i] = byte(i); }
    for c in text { if c == 10 { marks += 1; } }
    for step in steps {
        if at & 1 == 0 { marks += 1; }
        at += step;
        marks += int(text[at >> 1]);
    }
    eprintln(marks);
    while at != 7 { at += 2; }
}";

#[test]
fn counters_in_registers_and_vectors_count_as_those_in_memory() {
    let folder = with_arguments(SCAN);
    let [optimized, plain] = ["2", "0"].map(|level| {
        folder
            .kelvin(&format!("run main.kel -O{level} --profile-generate={level} -- 0 2"))
            .fails(101, "the index is 5000");
        show(&folder, level)["lines"].clone()
    });
    assert_eq!(optimized, plain);
    assert_eq!(folder.verdict("--profile-generate", "vectorize", "c == 10")["applied"], true);
}

#[test]
fn a_run_that_is_killed_in_a_loop_keeps_that_loops_counts() {
    let folder = with_arguments(SCAN);
    folder.kelvin("build main.kel --profile-generate").ok();
    let has_counted = "kelvin profile show main.kprof | grep -q '[0-9],[0-9]*,[0-9]*  main.kel:12'";
    folder
        .shell(&format!("./main 0 0 & for _ in $(seq 600); do {has_counted} && break; sleep 0.1; done; kill -9 $!"))
        .ok();
    let profile = show(&folder, "main.kprof");
    let endless = profile["lines"].as_array().unwrap().iter().find(|it| it["line"] == 12).unwrap();
    assert!(endless["max_count"].as_u64() >= Some(1_000_000) && line_count(&profile, 8) == 9000, "{profile}");
}
