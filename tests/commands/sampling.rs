//! Sampled profiles, from the runtime's timer and from perf.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Folder, has_tools, in_repository};
use crate::guest::HEADERS;
use crate::probes::{QUERIES, with_arguments};
use crate::profiles::{entry, function, line_count, show};
use crate::{machines, quoted};

/// At -O2, `mix` is inlined into `stream`, and that is fused into `main`. `chain` stays a split coroutine.
const BUSY: &str = "\
fn mix(x: int) -> int {
    return (x ^ (x >> 29)) * 6364136223846793005 + 1;
}
coro stream(n: int) yields int {
    var x = 1;
    for i in 0..n {
        x = mix(x);
        yield x;
    }
}
@noinline coro chain(seed: int) yields int {
    var x = seed;
    while true {
        x = x * x + 12345;
        yield x;
    }
}
var kept = [chain(3), chain(5)];
@noinline fn idle(x: int) -> int { return x / 3; }
fn main() {
    var sum = 0;
    for x in stream(parse_int(args()[0])!) {
        sum += kept[x & 1].next()!;
        if x == 77 {
            sum = idle(sum);
        }
    }
    println(sum);
}
";

const TURNS: &str = "30000000";

/// The hot lines all ran once a turn, through inlining, fusion and splitting, and the rest next to never.
fn assert_finds_the_loop(folder: &Folder, path: &str) -> Value {
    let profile = show(folder, path);
    let hot = [2, 7, 14, 23].map(|line| line_count(&profile, line));
    let (least, most) = (*hot.iter().min().unwrap(), *hot.iter().max().unwrap());
    assert!(profile["kind"] == "sampled" && least > 100_000 && most < 20 * least, "{profile}");
    assert!(line_count(&profile, 25) < least / 100 && entry(&profile, "idle") < least / 100, "{profile}");
    let flags = format!("--profile-use {path} --strict-profile");
    assert_eq!(folder.verdict(&flags, "inline", "x = mix(x)")["applied"], true);
    assert_eq!(folder.verdict(&flags, "elide", "in stream(")["applied"], true);
    assert_eq!(["fn idle", "fn main"].map(|it| folder.verdict(&flags, "size", it)["applied"] == true), [true, false]);
    profile
}

/// Runs the program until it has this many samples, however fast the machine.
fn sample(folder: &Folder, emulator: &str, samples: u64) -> u64 {
    let has_enough = |_: &u64| {
        folder.shell(&format!("{emulator} ./main {TURNS}")).ok();
        show(folder, "main.kprof")["samples"].as_u64() >= Some(samples)
    };
    (1..100).find(has_enough).expect("the timer ticks")
}

#[test]
fn the_timer_finds_the_hot_lines_and_its_runs_add_up() {
    let folder = Folder::with(BUSY);
    folder.kelvin("build main.kel --profile-sample").ok();
    let [sampling, plain] =
        ["--profile-sample", ""].map(|it| folder.kelvin(&format!("build main.kel --emit asm {it}")));
    assert!(sampling.ok().stdout == plain.ok().stdout);
    let runs = sample(&folder, "", 400);
    assert_eq!(assert_finds_the_loop(&folder, "main.kprof")["runs"], runs);
    let guided = folder.kelvin("run main.kel --verify --profile-use main.kprof -- 1000").ok();
    assert_eq!((guided.stdout, &*guided.stderr), (folder.kelvin("run main.kel -- 1000").ok().stdout, ""));

    let reason = folder.verdict("--profile-use main.kprof --set size.large-working-set=1", "size", "fn main");
    assert!(reason["reason"].as_str().unwrap().contains("size.sampled-cutoff"), "{reason}");
    folder.kelvin("profile merge main.kprof main.kprof -o twice").ok();
    assert_eq!(assert_finds_the_loop(&folder, "twice")["runs"], 2 * runs);

    folder.write("main.kel", BUSY.replace("x = mix(x);", "x = mix(x) + 2;"));
    folder.kelvin("build main.kel --verify --profile-use main.kprof").succeeds_saying("carried over for `stream`");
    assert!(folder.verdict("--profile-use main.kprof", "inline", "x = mix(x)")["count"].as_u64() > Some(100_000));
}

#[test]
fn each_target_samples_itself() {
    for machine in machines("sampling on AArch64") {
        let folder = Folder::with(BUSY);
        folder.kelvin(&format!("build main.kel --profile-sample {}", machine.flags)).ok();
        sample(&folder, machine.emulator, 20);
        assert!(line_count(&show(&folder, "main.kprof"), 23) > 1000);
    }
}

#[test]
fn too_few_samples_draw_a_warning() {
    let folder = Folder::with(BUSY);
    let sampled = folder.kelvin("run main.kel --profile-sample -- 10").ok();
    let guided =
        folder.kelvin("run main.kel --verify --profile-use main.kprof -- 10").succeeds_saying("too few samples");
    assert_eq!(guided.stdout, sampled.stdout);
}

#[test]
fn sampling_is_refused_where_it_cannot_work() {
    let folder = Folder::with(BUSY);
    folder.kelvin("run main.kel --profile-sample --interpret").fails(2, "cannot be used with");
    folder.kelvin("build main.kel --profile-sample --profile-generate").fails(2, "cannot be used with");
    folder.kelvin("build main.kel --profile-sample --emit obj --target aarch64-apple-darwin").fails(2, "Linux");
}

#[test]
fn a_recording_of_perf_names_functions_and_becomes_a_profile() {
    if !has_tools(&["perf"], "importing a recording") {
        return;
    }
    let folder = Folder::with(BUSY);
    folder.kelvin("build main.kel -g").ok();
    folder.shell(&format!("perf record -q -N -e cpu-clock:u -o data -- sh -c './main {TURNS}; ./main {TURNS}'")).ok();
    let report = folder.shell("perf report -i data --stdio --sort symbol").ok().stdout;
    assert!(report.contains("kel.main") && report.contains("kel.chain"), "{report}");
    folder.kelvin("profile import-perf data --binary main -o p").ok();
    assert_eq!(assert_finds_the_loop(&folder, "p")["runs"], 2);

    folder.shell("head -c 3000 data > cut && mkdir other plain && cp main renamed").ok();
    // With a shorter data section, samples are taken for the sizes of the sections after it.
    let mut shifted = folder.read("data");
    shifted[48..56].copy_from_slice(&1024u64.to_le_bytes());
    folder.write("shifted", shifted);
    folder.kelvin("profile import-perf data --binary renamed -o p").ok();
    folder.kelvin("build main.kel -g -O1 -o other/main").ok();
    folder.kelvin("build main.kel -o plain/main").ok();
    for (args, message) in [
        ("data --binary other/main", "`data` is of another build"),
        ("data --binary plain/main", "build it with -g"),
        ("data --binary main.kel", "`main.kel` is not an executable"),
        ("main.kel --binary main", "`main.kel` is not a recording"),
        ("cut --binary main", "`cut` is cut short"),
        ("shifted --binary main", "`shifted` is cut short or damaged"),
    ] {
        folder.kelvin(&format!("profile import-perf {args} -o bad")).fails(1, message);
    }
    assert!(!folder.path("bad").exists());
}

/// How much time a sample stands for in a profile of `BUSY`, up to a constant.
fn runs_of_the_loop_a_sample(folder: &Folder, path: &str) -> f64 {
    let profile = show(folder, path);
    line_count(&profile, 23) as f64 / profile["samples"].as_f64().unwrap()
}

#[test]
fn perf_may_record_by_any_period_with_several_events_and_into_a_pipe() {
    if !has_tools(&["perf", "objcopy"], "importing the forms of a recording") {
        return;
    }
    let folder = Folder::with(BUSY);
    folder.kelvin("build main.kel -g").ok();
    let import = |flags: &str| {
        folder.shell(&format!("perf record -q -N {flags} -- sh -c './main {TURNS} >/dev/null' >piped")).ok();
        let data = if flags.ends_with('-') { "piped" } else { "data" };
        let said = folder.kelvin(&format!("profile import-perf {data} --binary main -o p")).ok().stderr;
        assert!(!said.contains("build id"), "{said}");
        runs_of_the_loop_a_sample(&folder, "p")
    };
    let usual = import("-e cpu-clock:u -o data");
    for (flags, period) in [
        ("-e cpu-clock:u -c 25000 -o data", 0.1),
        ("-e cpu-clock:u -o -", 1.0),
        ("-e alignment-faults:u,page-faults:u,task-clock:u,cpu-clock:u -o data", 1.0),
    ] {
        let ratio = import(flags) / usual / period;
        assert!((0.4..2.5).contains(&ratio), "{flags}: {ratio}");
    }
    for method in ["zlib", "zlib-gnu", "zstd"] {
        folder.shell(&format!("objcopy --compress-debug-sections={method} main small")).ok();
        folder.kelvin("profile import-perf data --binary small -o same").ok();
        assert!(folder.read("same") == folder.read("p"), "{method}");
    }
    folder.shell("perf record -q -e cpu-clock:u -o - true | head -c 3001 >cut").ok();
    folder.kelvin("profile import-perf cut --binary main -o p").fails(1, "`cut` is cut short");
}

#[test]
fn a_recording_of_another_build_is_refused_even_without_build_ids() {
    if !has_tools(&["perf"], "telling builds apart") {
        return;
    }
    let folder = Folder::with(BUSY);
    let build = |flags: &str| folder.kelvin(&format!("build main.kel -g --link=-Wl,--build-id=none {flags}")).ok();
    build("");
    folder.shell(&format!("perf record -q -N -e cpu-clock:u -o data ./main {TURNS}; mkdir away; cp main away")).ok();
    assert!(!folder.kelvin("profile import-perf data --binary main -o p").ok().stderr.contains("build id"));
    folder.kelvin("profile import-perf data --binary away/main -o p").succeeds_saying("has no build id");
    build("-O1");
    folder.kelvin("profile import-perf data --binary main -o p").fails(1, "is of another build");
}

/// The second object runs only in a forked child.
#[test]
fn each_object_of_a_recorded_program_gets_a_profile() {
    if !has_tools(&["perf"], "importing several objects") {
        return;
    }
    let folder = Folder::new();
    for name in ["idle", "left", "right"] {
        let body = "var x = 1; for i in 0..n { x = x * x + i; } return x;";
        folder.write(&format!("{name}.kel"), format!("export fn {name}(n: int) -> int {{ {body} }}"));
        folder.kelvin(&format!("build {name}.kel -g --emit obj")).ok();
    }
    let host = "long left(long), right(long); int main(void) { (fork() ? left : right)(100000000); wait(NULL); }";
    folder.write("host.c", format!("{HEADERS}{host}"));
    folder.shell("kelvin build --emit runtime && cc host.c idle.o left.o right.o libkelvin.a -lm -lpthread").ok();
    folder.shell("perf record -q -N -e cpu-clock:u -o data ./a.out").ok();
    folder.kelvin("profile import-perf data --binary a.out -o p").succeeds_saying("of right.kel is `p.right.kprof`");
    for (name, path) in [("left", "p"), ("right", "p.right.kprof")] {
        assert!(line_count(&show(&folder, path), 1) > 0 && entry(&show(&folder, path), name) > 0);
        folder.kelvin(&format!("build {name}.kel --emit obj --profile-use {path} --strict-profile")).ok();
    }
    folder.kelvin("profile import-perf data --binary a.out -o -").fails(2, "name a file");
}

#[test]
fn version_2_profiles_of_each_kind_still_open_and_match_their_source() {
    let folder = Folder::new();
    let fixture = |name: &str| in_repository(&format!("tests/fixtures/{name}"));
    for (name, kind, runs) in [("counts", "instrumented", 1), ("samples", "sampled", 1), ("estimates", "sampled", 2)] {
        let path = fixture(&format!("profile-v2-{name}.kprof"));
        let profile = show(&folder, path.to_str().unwrap());
        assert_eq!((&profile["kind"], &profile["runs"]), (&kind.into(), &runs.into()));
        assert!(entry(&profile, "double") > 10_000_000 && entry(&profile, "unused") == 0, "{profile}");
        let flags = format!("--profile-use {} --strict-profile --verify", quoted(&path));
        assert_eq!(
            folder.kelvin(&format!("run {} {flags} -- 4", quoted(&fixture("steps.kel")))).ok().stdout,
            "12 done\n"
        );
    }
}

#[test]
fn a_sample_knows_the_call_that_it_returns_to() {
    // Without inlining only one call is known, so the two that tell the contexts apart are inlined.
    let source = QUERIES.replace("@noinline fn", "@inline fn");
    for machine in machines("sampled call stacks on AArch64") {
        let folder = with_arguments(&source);
        folder.kelvin(&format!("build main.kel --profile-sample {}", machine.flags)).ok();
        let has_enough = |_: &u64| {
            folder.shell(&format!("{} ./main 1000000 0", machine.emulator)).ok();
            show(&folder, "main.kprof")["samples"].as_u64() >= Some(400)
        };
        (1..100).find(has_enough).expect("the timer ticks");
        assert_tells_queries_apart(&folder);
    }
}

fn assert_tells_queries_apart(folder: &Folder) {
    let profile = show(folder, "main.kprof");
    let contexts = function(&profile, "run")["contexts"].as_array().unwrap();
    let targets = Vec::from_iter(contexts.iter().map(|it| it["indirect_calls"][0].as_array().unwrap()));
    let names = BTreeSet::from_iter(targets.iter().copied().flatten().map(|it| it["name"].to_string()));
    assert!(targets.iter().all(|it| it.len() == 1) && names.len() == 4, "{contexts:?}");
    assert_eq!(folder.verdict("--profile-use main.kprof", "promote", "// target")["share"], 1);
}

#[test]
fn the_call_stacks_of_perf_give_targets_and_contexts_too() {
    if !has_tools(&["perf"], "importing call stacks") {
        return;
    }
    let folder = with_arguments(&QUERIES.replace("@noinline fn", "@inline fn"));
    folder.kelvin("build main.kel -g").ok();
    folder.shell("perf record -q -N --call-graph dwarf,512 -e cpu-clock:u -o data ./main 2000000 0").ok();
    folder.kelvin("profile import-perf data --binary main -o main.kprof").ok();
    assert_tells_queries_apart(&folder);
}
