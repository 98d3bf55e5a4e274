//! `kelvin profile time` and `alloc`, and the library's share in `profile show` and `explain`. Nothing here asserts a time.

use serde_json::{Value, json};

use crate::common::{Folder, has_tools};

/// Makes 1,000 nodes in `grow`, and has a task fill a queue.
const ALLOCATING: &str = "\
import \"std/queue\";
import \"std/task\";
struct Node { next: Node? }
var list: Node? = nil;
fn grow() { list = Node(next: list); }
coro fill(line: Queue[int]) {
    for i in 0..100000 { line.push_back(i); }
}
fn main() {
    for _ in 0..1000 { grow(); }
    let task = spawn(fill(Queue.new()));
    run(task.join());
}
";

/// Spends nearly all its time in C, and then panics.
const BUSY: &str = "\
extern fn cbrt(x: float) -> float;
fn wave(from: float) -> float {
    var x = from;
    for _ in 0..100000 { x = cbrt(x + 2.0); }
    return x;
}
fn main() {
    var x = 1.0;
    for _ in 0..60 { x = wave(x); }
    panic(x);
}
";

fn measured(folder: &Folder, command: &str) -> Value {
    serde_json::from_str(folder.kelvin(&format!("profile {command} --json")).stdout.lines().last().unwrap()).unwrap()
}

fn find(list: &Value, key: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    list.as_array().unwrap().iter().find(|it| it[key] == value).cloned().unwrap_or_default()
}

#[test]
fn allocations_are_exact_and_are_charged_to_the_users_lines() {
    let folder = Folder::with(ALLOCATING);
    let (all, stats) = (measured(&folder, "alloc main.kel"), folder.kelvin("run main.kel --alloc-stats").ok());
    assert_eq!([&all["objects"], &all["bytes"]], [stats.figure("allocations"), stats.figure("bytes allocated")]);
    assert_eq!(find(&all["sites"], "line", 5)["objects"], 1000);
    assert!(all["sites"].as_array().unwrap().iter().all(|site| site["file"] == "main.kel"), "{all}");
    assert!(find(&all["sites"], "line", 7)["bytes"].as_u64().unwrap() >= 800_000);
    let frames = &all["stacks"][0]["frames"];
    assert_eq!(json!([frames[0]["line"], frames[1]["line"]]), json!([7, 11]), "a task is below its spawn");
    assert!(find(&measured(&folder, "alloc main.kel --library")["sites"], "file", "std/queue.kel").is_object());
    for focus in ["--function grow", "--line main.kel:10"] {
        let narrowed = measured(&folder, &format!("alloc main.kel {focus}"));
        assert_eq!(Vec::from_iter(narrowed["sites"].as_array().unwrap().iter().map(|it| &it["line"])), [5]);
    }
    folder.kelvin("profile alloc main.kel --line 3").succeeds_saying("no call stack passes");
}

#[test]
fn time_is_seen_through_inlining_and_in_c_and_outlasts_a_panic() {
    let folder = Folder::with(BUSY);
    folder.kelvin("profile time main.kel").fails(101, "panic: ");
    let all = measured(&folder, "time main.kel");
    assert_eq!(all["functions"][0]["name"], "C.cbrt");
    let frames = all["stacks"][0]["frames"].as_array().unwrap();
    assert_eq!(Vec::from_iter(frames.iter().map(|it| &it["name"])), ["C.cbrt", "wave", "main"]);
    assert_eq!(all["lines"][0]["line"], 4);
    folder.kelvin("profile time main.kel --target x86_64-unknown-linux-musl").fails(2, "need a `-linux-gnu` target");
}

#[test]
fn the_time_between_turns_is_no_tasks() {
    let folder = Folder::with(
        "import \"std/task\";
        coro nap() { for _ in 0..1000 { await sleep(1); } }
        fn main() {
            for _ in 0..2000 { spawn(nap()); }
            run(sleep(1000));
        }",
    );
    let all = measured(&folder, "time main.kel");
    let mut timers = all["stacks"].as_array().unwrap().iter().filter(|it| it["frames"][0]["name"] == "task.timers");
    assert_eq!(timers.next().unwrap()["frames"][1]["line"], 5);
}

#[test]
fn go_reads_both_kinds_of_pprof_file() {
    if !has_tools(&["go"], "reading pprof files") {
        return;
    }
    let top = |folder: &Folder, flags: &str| {
        let cache = env!("CARGO_TARGET_TMPDIR");
        folder.shell(&format!("GOCACHE='{cache}/go' go tool pprof -top {flags} out.pb.gz")).ok().stdout
    };
    let folder = Folder::with(ALLOCATING);
    folder.kelvin("profile alloc main.kel --pprof out.pb.gz").ok();
    let table = top(&folder, "-lines -sample_index=alloc_objects");
    assert!(table.lines().any(|row| row.trim().starts_with("1000 ") && row.contains("grow main.kel:5")), "{table}");
    folder.write("main.kel", BUSY);
    folder.kelvin("profile time main.kel --pprof out.pb.gz").fails(101, "panic: ");
    let table = top(&folder, "");
    assert!(table.contains("Type: cpu") && ["cbrt", "wave", "main"].iter().all(|it| table.contains(it)), "{table}");
}

#[test]
fn counts_and_verdicts_of_the_library_lead_back_to_the_users_line() {
    let folder = Folder::with(ALLOCATING);
    folder.train("trained", "");
    for command in ["profile show trained", "explain main.kel --profile-use trained"] {
        let [charged, own] = ["", "--library"].map(|flag| folder.kelvin(&format!("{command} {flag}")).ok().stdout);
        let places = |text: &str| text.matches("std/queue").count();
        assert!(charged.contains("main.kel:7") && places(&charged) < places(&own), "{charged}\n{own}");
    }
    let verdicts = folder.kelvin("explain main.kel --profile-use trained --json --line main.kel:7").ok().json_lines();
    let (own, charged): (Vec<_>, Vec<_>) = verdicts.iter().partition(|it| it["file"] == "main.kel");
    assert!(!own.is_empty() && own.iter().all(|it| it["line"] == 7));
    assert!(!charged.is_empty() && charged.iter().all(|it| it["charged_to"]["line"] == 7), "{charged:?}");
}
