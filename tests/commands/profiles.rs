//! Profiles: how runs add to them, what they hold, and what they still match.

use serde_json::{Value, json};

use crate::SQUARES;
use crate::common::{AARCH64, Folder, has_aarch64, in_repository};

pub fn show(folder: &Folder, profile: &str) -> Value {
    folder.kelvin(&format!("profile show '{profile}' --json")).ok().json_lines().remove(0)
}

pub fn function<'a>(profile: &'a Value, name: &str) -> &'a Value {
    profile["functions"].as_array().unwrap().iter().find(|function| function["name"] == name).unwrap()
}

pub fn entry(profile: &Value, name: &str) -> u64 {
    function(profile, name)["entry"].as_u64().unwrap()
}

pub fn line_count(profile: &Value, line: u32) -> u64 {
    profile["lines"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap()["count"].as_u64().unwrap()
}

/// A folder with the source of the kept profile as `main.kel`. It has a coroutine, a template and an indirect call.
fn with_fixture_source() -> Folder {
    Folder::with(&std::fs::read_to_string(in_repository("tests/fixtures/steps.kel")).unwrap())
}

#[test]
fn runs_add_up_even_in_parallel() {
    let folder = Folder::with(SQUARES);
    folder.kelvin("build main.kel --profile-generate").ok();
    folder.shell("for i in $(seq 16); do ./main 3000000 & done; wait; mkdir away; cd away; ../main 30").ok();
    let profile = show(&folder, "main.kprof");
    assert_eq!((&profile["kind"], &profile["runs"]), (&json!("instrumented"), &json!(17)));
    assert_eq!([entry(&profile, "square"), line_count(&profile, 13)], [16_000_010, 32_000_020]);
    assert!(folder.kelvin("profile show main.kprof").ok().stdout.contains("16,000,010  square"));
}

#[test]
fn the_environment_chooses_another_path() {
    let folder = Folder::with(SQUARES);
    folder.kelvin("build main.kel --profile-generate=built-in.kprof").ok();
    folder.shell("mkdir runs; export KELVIN_PROFILE=runs/%p.kprof; ./main 30; ./main 60").ok();
    assert_eq!(folder.names(""), ["main", "main.kel", "runs"]);
    let flags: Vec<String> = folder.names("runs").iter().map(|name| format!("--profile-use runs/{name}")).collect();
    assert_eq!(folder.verdict(&flags.join(" "), "inline", "sum += square")["count"], 30);
}

#[test]
fn every_way_to_run_writes_the_same_file() {
    let folder = with_fixture_source();
    let written = |name: &str, flags: &str| {
        folder.kelvin(&format!("run main.kel --profile-generate={name} {flags} -- 100")).ok();
        folder.read(name)
    };
    let native = written("native", "");
    // Only `-O2` has probes.
    assert_eq!(written("unoptimized", "-O0"), written("unobserved", "--disable observe"));
    assert_eq!(written("interpreted", "--interpret"), native);
    if has_aarch64("comparing the profiles of two targets") {
        assert_eq!(written("arm", &format!("--target {AARCH64}")), native);
    }
}

#[test]
fn a_profile_of_another_build_is_set_aside() {
    for how in ["", "--interpret"] {
        let folder = Folder::with(SQUARES);
        folder.train("p", "30");
        let first = folder.read("p");
        folder.write("main.kel", SQUARES.replace("% 3", "% 5"));
        for old in ["p.old", "p.old2"] {
            folder.write("p", &first);
            folder.kelvin(&format!("run main.kel --profile-generate=p {how} -- 30")).succeeds_saying(old);
            assert_eq!((&folder.read(old), entry(&show(&folder, "p"), "square")), (&first, 6));
        }
    }
}

#[test]
fn comments_layout_and_a_moved_folder_change_nothing() {
    let folder = Folder::with(SQUARES);
    folder.train("p.kprof", "300");
    let moved = Folder::with(&format!("// A note.\r\n\r\n{}", SQUARES.replace("    ", "\t").replace(" {", "\r\n{")));
    moved.write("p.kprof", folder.read("p.kprof"));
    assert_eq!(moved.verdict("--profile-use p.kprof --strict-profile", "inline", "sum += square")["count"], 100);
}

#[test]
fn an_edited_condition_warns_or_fails() {
    let folder = Folder::with(SQUARES);
    folder.train("p.kprof", "300");
    folder.write("main.kel", SQUARES.replace("== 0", "!= 0"));
    let ran =
        folder.kelvin("run main.kel --profile-use p.kprof -- 10").succeeds_saying("warning: the source has changed");
    assert!(ran.stdout == "155\n" && ran.stderr.contains("`main`") && !ran.stderr.contains("`square`"), "{ran:?}");
    folder.kelvin("build main.kel --profile-use p.kprof --strict-profile").fails(1, "error: the source has changed");
    assert!(!folder.path("main").exists());
}

#[test]
fn a_bad_profile_is_an_error_that_names_it() {
    let folder = Folder::with(SQUARES);
    folder.train("good", "30");
    let good = folder.read("good");
    let with_byte = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    for (bytes, problem) in [
        (Vec::new(), "is empty"),
        (good[..5].to_vec(), "is cut short"),
        (good[..50].to_vec(), "is cut short"),
        (good[..good.len() - 8].to_vec(), "is cut short"),
        (with_byte(40, !good[40]), "is damaged"),
        (with_byte(good.len() - 1, 0xbc), "is damaged"),
        (with_byte(8, 1), "has format version 1"),
        (with_byte(8, 6), "has format version 6"),
        (SQUARES.into(), "is not a Kelvin profile"),
    ] {
        folder.write("bad", bytes);
        for command in ["profile show bad", "build main.kel --profile-use bad"] {
            folder.kelvin(command).fails(1, &format!("the profile `bad` {problem}"));
        }
    }
    folder.kelvin("profile show absent").fails(1, "cannot read the profile `absent`");
}

#[test]
fn the_targets_of_indirect_calls_are_counted() {
    let folder = with_fixture_source();
    folder.train("p", "100");
    let profile = show(&folder, "p");
    let mut targets = function(&profile, "main")["indirect_calls"][0].as_array().unwrap().clone();
    targets.sort_by_key(|target| target["count"].as_u64());
    assert_eq!(targets, [json!({"name": "negate", "count": 25}), json!({"name": "double", "count": 75})]);
}

#[test]
fn an_abandoned_tail_await_counts_the_same_at_every_level() {
    let folder = Folder::with(
        "coro descend(n: int) yields int -> int { yield n; return 1 * await descend(n + 1); }
         fn main() { let c = descend(0); c.next(); c.next(); }",
    );
    folder.kelvin("run main.kel -O0 --profile-generate=plain.kprof").ok();
    folder.kelvin("run main.kel -O2 --profile-generate=optimized.kprof").ok();
    assert_eq!(entry(&show(&folder, "optimized.kprof"), "descend"), 2);
    folder.shell("cmp plain.kprof optimized.kprof").ok();
}
