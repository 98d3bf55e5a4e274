//! `kelvin pgo`

use crate::SQUARES;
use crate::common::Folder;
use crate::profiles::{entry, show};

#[test]
fn every_training_run_is_kept_and_none_from_before() {
    let folder = Folder::with(SQUARES);
    for _ in 0..2 {
        let ran = folder.kelvin("pgo main.kel -o fast --train 3000 --train \"'6000' unused\" --no-compare").ok();
        assert!(ran.stdout.contains("upto") && !ran.stdout.contains("speed-up"), "{}", ran.stdout);
        let profile = show(&folder, "fast.kprof");
        assert_eq!((&profile["runs"], entry(&profile, "square")), (&2.into(), 3000));
    }
    assert_eq!(folder.shell("./fast 10").ok().stdout, "120\n");
    assert_eq!(folder.names(""), ["fast", "fast.kprof", "main.kel"]);
}

#[test]
fn every_run_gets_the_same_standard_input() {
    let folder = Folder::with("fn seen(s: str) { println(s); } fn main() { while let s = read_line() { seen(s); } }");
    let ran = folder.shell("printf 'a\\nb\\nc\\n' | kelvin pgo main.kel --train 1 --train 2").ok();
    assert!(ran.stdout.contains("speed-up: "), "{}", ran.stdout);
    assert_eq!(entry(&show(&folder, "main.kprof"), "seen"), 6);
}

#[test]
fn a_failing_training_run_is_reported_and_still_counts() {
    let folder = Folder::with(SQUARES);
    let ran = folder.kelvin("pgo main.kel --train oops --train 30 --no-compare").fails(0, "exited with status 101");
    assert!(ran.stderr.contains("panic: unwrapped nil"), "{}", ran.stderr);
    assert_eq!(show(&folder, "main.kprof")["runs"], 2);
}

#[test]
fn a_failure_with_no_arguments_says_how_to_give_some() {
    Folder::with(SQUARES).kelvin("pgo main.kel --no-compare").fails(0, "put them after `--`");
}

#[test]
fn output_that_follows_the_clock_is_not_blamed_on_the_optimizer() {
    Folder::with("fn main() { println(clock()); }").kelvin("pgo main.kel --no-compare").fails(0, "a clock");
}
