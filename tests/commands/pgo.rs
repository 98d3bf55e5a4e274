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
    let ran =
        folder.kelvin("pgo main.kel --train oops --train 30 --no-compare").succeeds_saying("exited with status 101");
    assert!(ran.stderr.contains("panic: unwrapped nil"), "{}", ran.stderr);
    assert_eq!(show(&folder, "main.kprof")["runs"], 2);
}

#[test]
fn collected_runs_are_set_aside_and_training_leaves_no_litter() {
    let folder = Folder::with(SQUARES);
    let train = || folder.kelvin("pgo main.kel --no-compare -- 3000").ok();
    train();
    folder.shell("kelvin build main.kel --profile-generate && ./main 30 && ./main 30").ok();
    assert!(train().stderr.contains("main.kprof.old"));
    folder.kelvin("run main.kel --interpret --profile-generate -- 30").ok();
    train();
    for divisor in ["% 5", "% 7 + 1"] {
        folder.write("main.kel", SQUARES.replace("% 3", divisor));
        assert!(!train().stderr.contains("moved"));
    }
    let profiles = ["main.kprof", "main.kprof.old", "main.kprof.old2"];
    assert_eq!(folder.names("")[2..], profiles);
    assert_eq!(profiles.map(|name| show(&folder, name)["runs"].as_u64().unwrap()), [1, 3, 2]);
}

#[test]
fn training_that_only_crashes_replaces_nothing() {
    let folder = Folder::with(SQUARES);
    folder.kelvin("pgo main.kel --no-compare -- 3000").ok();
    let outputs = || (folder.read("main"), folder.read("main.kprof"), folder.names(""));
    let before = outputs();
    folder.kelvin("pgo main.kel --no-compare").fails(1, "every training run crashed");
    assert!(outputs() == before);
}

#[test]
fn the_training_data_is_an_input() {
    let folder = Folder::with("fn main() { println(read_file(\"fixed\"), args(), read_line(), \"main\"); }");
    folder.shell("echo 1 >data; echo 2 >fixed; ln -s data soft").ok();
    for rest in
        ["-o data -- data", "-o soft --train '1 --in=data'", "--report=data -- -idata", "-o data <data", "-o fixed"]
    {
        folder.shell(&format!("kelvin pgo main.kel {rest}")).fails(2, "is an input");
    }
    folder.shell("kelvin pgo main.kel --no-compare && kelvin pgo main.kel --no-compare").ok();
    folder.write("log.kel", "fn main() { assert(write_file(\"log\", \"3\")); }");
    folder.kelvin("pgo log.kel").fails(2, "`log` exists");
    assert_eq!(["data", "fixed", "log"].map(|name| folder.text(name)), ["1\n", "2\n", "3"]);
}

#[test]
fn a_program_that_can_write_files_is_rerun_only_on_request() {
    let folder = Folder::with("fn main() { assert(write_file(\"runs\", read_file(\"runs\")! + \"x\")); }");
    folder.write("c.kel", "extern fn labs(x: int) -> int; fn main() { println(labs(1)); }");
    folder.write("c.c", "#include <stdio.h>\nlong labs(long x) { return fputc('x', fopen(\"runs\", \"a\")); }");
    for (program, cause) in [("main.kel", "it calls `write_file`"), ("c.kel --link c.c", "the C function `labs`")] {
        folder.write("runs", "");
        let ran = folder.kelvin(&format!("pgo {program} --train 1 --train 2")).ok();
        assert!(ran.stderr.contains(cause) && ran.stderr.contains("--compare"), "{ran:?}");
        assert_eq!(folder.text("runs"), "xx");
        assert!(folder.kelvin(&format!("pgo {program} --compare")).ok().stdout.contains("speed-up"));
    }
    assert!(folder.kelvin("pgo c.kel").ok().stdout.contains("speed-up"));
}

#[test]
fn standard_input_reaches_every_run_however_it_is_read() {
    let folder = Folder::with("fn seen(c: byte) {} fn main() { for c in read_file(args()[0])! { seen(c); } }");
    folder.write("data", "x".repeat(200_000));
    for line in ["cat data | kelvin pgo main.kel", "<data kelvin pgo main.kel"] {
        folder.shell(&format!("{line} --train /dev/stdin --train /dev/fd/0 --no-compare")).ok();
        assert_eq!(entry(&show(&folder, "main.kprof"), "seen"), 400_000);
    }
    let ran = folder.shell("mkfifo pipe; echo abc >pipe & kelvin pgo main.kel -- pipe").ok();
    assert!(ran.stderr.contains("only one run can read"), "{ran:?}");
}

#[test]
fn standard_input_is_read_no_further_than_the_program_wants() {
    let folder = Folder::with("fn main() { println(read_file(\"main.kel\")!.len()); }");
    let ran = folder.shell("echo for the next | { kelvin pgo main.kel --no-compare >/dev/null; cat; }");
    assert_eq!(ran.ok().stdout, "for the next\n");
    // A pipe that is open at both ends never ends.
    folder.shell("mkfifo pipe; kelvin pgo main.kel --no-compare <>pipe").ok();
    folder.write("main.kel", "fn main() { println(read_line()!); }");
    assert!(folder.shell("yes | kelvin pgo main.kel").ok().stdout.contains("speed-up"));
}

#[test]
fn a_failure_with_no_arguments_says_how_to_give_some() {
    Folder::with(SQUARES).kelvin("pgo main.kel --no-compare").succeeds_saying("put them after `--`");
}

#[test]
fn output_that_follows_the_clock_is_not_blamed_on_the_optimizer() {
    Folder::with("fn main() { println(clock()); }").kelvin("pgo main.kel --no-compare").succeeds_saying("a clock");
}

#[test]
fn files_and_scripts_train_too() {
    let folder = Folder::with("fn seen(s: str) { println(s); } fn main() { while let s = read_line() { seen(s); } }");
    folder.write("two lines", "a\nb\n");
    let script = r#"'for n in 10 100; do seq $n | "$KELVIN_PROGRAM"; done'"#;
    folder.kelvin(&format!("pgo main.kel --train-stdin 'two lines' --train-script {script} --no-compare")).ok();
    let profile = show(&folder, "main.kprof");
    assert_eq!((&profile["runs"], entry(&profile, "seen")), (&3.into(), 112));
    folder.kelvin("pgo main.kel --train-stdin missing").fails(1, "missing");
    folder.kelvin("pgo main.kel --train-script true --no-compare").fails(1, "KELVIN_PROGRAM");
    assert_eq!(show(&folder, "main.kprof"), profile);
}
