//! What a profile keeps of a run that does not return from `main`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::common::Folder;
use crate::profiles::{entry, line_count, show};

/// Does its work, and then ends as its first argument says. With `wait` and `spin` it tells standard error first.
const MORTAL: &str = "\
var total = 0;
fn work(i: int) {
    if i % 4 == 0 {
        total += i;
    }
}
fn down(n: int) -> int { return down(n + 1) / 3 - down(n + 2); }
fn finish(how: str) {
    if how == \"exit\" { exit(3); }
    if how == \"panic\" { panic(\"on purpose\"); }
    if how == \"index\" { println([1][total]); }
    if how == \"overflow\" { println(down(0)); }
    eprintln(\"ready\");
    if how == \"wait\" { read_line(); }
    while total != 1 { total += 2; }
}
fn main() {
    for i in 0..parse_int(args()[1])! { work(i); }
    finish(args()[0]);
}
";

fn built(flag: &str) -> Folder {
    let folder = Folder::with(MORTAL);
    folder.kelvin(&format!("build main.kel {flag}")).ok();
    folder
}

fn kill(folder: &Folder, args: [&str; 2], signal: i32) {
    // A test may inherit an ignored SIGINT, as a background job does.
    let mut command = folder.command("env");
    command.args(["--default-signal", "./main"]).args(args);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (_input, mut said) = (child.stdin.take(), String::new());
    BufReader::new(child.stderr.take().unwrap()).read_line(&mut said).unwrap();
    assert_eq!(said, "ready\n");
    folder.shell(&format!("kill -{signal} {}", child.id())).ok();
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
}

/// Each run did 100,000 turns, and the profile is still good to build with.
fn assert_exact(folder: &Folder, runs: u64) {
    let profile = show(folder, "main.kprof");
    assert_eq!(profile["runs"], runs);
    assert_eq!(
        [entry(&profile, "work"), line_count(&profile, 4), entry(&profile, "finish")],
        [100_000 * runs, 25_000 * runs, runs]
    );
    let verdict = folder.verdict("--profile-use main.kprof --strict-profile", "inline", "{ work(i); }");
    assert_eq!(verdict["count"], 100_000 * runs);
}

#[test]
fn counts_outlive_exit_and_panics() {
    let folder = built("--profile-generate");
    for (runs, (how, status)) in (1..).zip([("exit", 3), ("panic", 101), ("index", 101), ("overflow", 101)]) {
        assert_eq!(folder.shell(&format!("./main {how} 100000")).status, status);
        assert_exact(&folder, runs);
    }
}

#[test]
fn counts_outlive_signals() {
    let folder = built("--profile-generate");
    let ways = [libc::SIGINT, libc::SIGTERM, libc::SIGKILL].into_iter().flat_map(|it| [(it, "wait"), (it, "spin")]);
    for (runs, (signal, how)) in (1..).zip(ways) {
        kill(&folder, [how, "100000"], signal);
        assert_exact(&folder, runs);
    }
}

#[test]
fn samples_outlive_sigkill() {
    let folder = built("--profile-sample");
    kill(&folder, ["wait", "100000000"], libc::SIGKILL);
    let profile = show(&folder, "main.kprof");
    assert!(profile["runs"] == 1 && profile["samples"].as_u64() > Some(0) && entry(&profile, "work") > 0, "{profile}");
}

#[test]
fn a_path_that_cannot_be_written_stops_the_program_before_it_starts() {
    for flag in ["--profile-generate", "--profile-sample"] {
        let folder = built(&format!("{flag}=absent/p.kprof"));
        let ran = folder.shell("./main panic 1").fails(1, "cannot write the profile absent/p.kprof");
        assert!(!ran.stderr.contains("on purpose"));
        folder.shell("KELVIN_PROFILE=main.kel ./main panic 1").fails(1, "main.kel is not a Kelvin profile");
        assert_eq!(folder.text("main.kel"), MORTAL);
    }
}

#[test]
fn sixteen_runs_at_once_count_sixteen_times_one() {
    let folder = built("--profile-generate");
    folder
        .shell("KELVIN_PROFILE=one ./main exit 3000000; for i in $(seq 16); do ./main exit 3000000 & done; wait")
        .ok();
    folder.kelvin(&format!("profile merge {} -o expected", ["one"; 16].join(" "))).ok();
    folder.kelvin("profile merge main.kprof -o summed").ok();
    assert_eq!(entry(&show(&folder, "summed"), "work"), 48_000_000);
    assert!(folder.read("summed") == folder.read("expected"));
}
