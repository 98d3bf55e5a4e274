//! `kelvin profile merge`, `diff` and `show --lcov`.

use serde_json::{Value, json};

use crate::SQUARES;
use crate::common::{Folder, in_repository};
use crate::profiles::{entry, function, line_count, show};

/// With the profiles `short` and `long`, in which `square` ran 1,000 and 100,000 times.
fn trained() -> Folder {
    let folder = Folder::with(SQUARES);
    folder.kelvin("build main.kel --profile-generate").ok();
    folder.shell("KELVIN_PROFILE=short ./main 3000 && KELVIN_PROFILE=long ./main 300000").ok();
    folder
}

fn merged(folder: &Folder, args: &str) -> Value {
    folder.kelvin(&format!("profile merge {args} -o sum")).ok();
    show(folder, "sum")
}

#[test]
fn merging_adds_weighs_and_normalizes() {
    let folder = trained();
    let sum = merged(&folder, "short long");
    assert_eq!((&sum["runs"], entry(&sum, "square")), (&json!(2), 101_000));
    assert_eq!(entry(&merged(&folder, "short long --weights 3,0.5"), "square"), 53_000);
    assert_eq!(entry(&merged(&folder, "short --weights 0.001"), "main"), 1);
    // The two differ slightly in their work for each turn.
    assert!(entry(&merged(&folder, "short long --normalize --weights 2,1"), "square").abs_diff(300_000) < 1000);
}

#[test]
fn a_merged_profile_takes_more_runs_and_its_counts_saturate() {
    let folder = trained();
    for (weight, expected) in [("2", 3000), ("1e30", u64::MAX)] {
        merged(&folder, &format!("short --weights {weight}"));
        assert_eq!(folder.shell("KELVIN_PROFILE=sum ./main 3000").ok().stderr, "");
        let sum = show(&folder, "sum");
        assert_eq!((&sum["runs"], entry(&sum, "square")), (&json!(2), expected));
        folder.kelvin("build main.kel --emit ir --verify --profile-use sum").ok();
    }
}

#[test]
fn merging_keeps_every_version_of_an_edited_function() {
    let folder = trained();
    folder.write("main.kel", SQUARES.replace("sum -= 1", "sum -= 2"));
    folder.train("edited", "600");
    folder.kelvin("profile merge short edited -o sum").succeeds_saying("different versions of `main`;");
    assert_eq!(entry(&show(&folder, "sum"), "square"), 1200);
    assert_eq!(folder.verdict("--profile-use sum", "inline", "sum += square")["count"], 1200);
}

#[test]
fn merging_different_builds_adds_the_targets_of_calls() {
    let folder = Folder::new();
    let [source, old] =
        ["steps.kel", "profile-v2-counts.kprof"].map(|it| in_repository(&format!("tests/fixtures/{it}")));
    // The file's name when the kept profile was made.
    folder.write("profile-v1.kel", std::fs::read(source).unwrap());
    folder.write("old", std::fs::read(old).unwrap());
    folder.kelvin("run profile-v1.kel --profile-generate=new -- 80").ok();
    let before = entry(&show(&folder, "old"), "double");
    let targets = &function(&merged(&folder, "old new"), "main")["indirect_calls"][0].clone();
    assert!(targets.as_array().unwrap().contains(&json!({"name": "double", "count": before + 60})), "{targets}");
    folder.kelvin("build profile-v1.kel --emit ir --profile-use sum --strict-profile").ok();
}

#[test]
fn a_bad_merge_writes_nothing() {
    let folder = trained();
    for (args, status, message) in [
        ("short long --weights 1 -o sum", 2, "1 weight for 2 profiles"),
        ("short --weights -1 -o sum", 2, "a weight is a number above 0"),
        ("short --weights nan -o sum", 2, "a weight is a number above 0"),
        ("short main -o sum", 1, "`main` is not a Kelvin profile"),
        ("short -o main.kel", 2, "is a source file"),
    ] {
        folder.kelvin(&format!("profile merge {args}")).fails(status, message);
    }
    assert!(!folder.path("sum").exists() && folder.text("main.kel") == SQUARES);
}

#[test]
fn a_diff_ignores_the_length_of_a_run_and_shows_what_moved() {
    let folder = trained();
    let diff = |args: &str| folder.kelvin(&format!("profile diff {args} --json")).ok().json_lines().remove(0);
    assert!(diff("short long")["overlap"].as_f64() > Some(0.999));
    assert_eq!(folder.kelvin("profile diff long long").ok().stdout, "The profiles overlap by 100.0% of their work.\n");
    folder.write("main.kel", SQUARES.replace("% 3", "% 1"));
    folder.train("all", "3000");
    let moved = diff("short all");
    assert!((0.6..0.9).contains(&moved["overlap"].as_f64().unwrap()), "{moved}");
    let line = |line: u32| moved["lines"].as_array().unwrap().iter().find(|it| it["line"] == line).unwrap();
    assert!(line(13)["second"] == 0.0 && line(11)["second"].as_f64() > line(11)["first"].as_f64());
    assert!(folder.kelvin("profile diff short all").ok().stdout.contains("  main.kel:11\n"));
}

#[test]
fn lcov_lists_functions_and_lines() {
    let folder = Folder::with(SQUARES);
    folder.train("p", "1");
    let expected = "TN: SF:main.kel FN:7,main FN:5,square FN:1,upto FNDA:1,main FNDA:1,square FNDA:1,upto FNF:3 FNH:3 \
                    DA:1,1 DA:2,1 DA:5,1 DA:7,1 DA:8,1 DA:9,1 DA:10,1 DA:11,1 DA:13,0 DA:16,1 LF:10 LH:9 end_of_record ";
    assert_eq!(folder.kelvin("profile show p --lcov").ok().stdout.replace('\n', " "), expected);
}

/// The counts of the lines of one file, as "line,count".
fn covered(folder: &Folder, profile: &str, file: &str) -> String {
    let trace = folder.kelvin(&format!("profile show {profile} --lcov")).ok().stdout;
    let record = trace.split("end_of_record").find(|record| record.contains(&format!("SF:{file}\n"))).unwrap();
    record.lines().filter_map(|line| line.strip_prefix("DA:")).collect::<Vec<_>>().join(" ")
}

#[test]
fn coverage_shows_what_nothing_calls_and_every_arm() {
    let folder = Folder::with(
        "fn forgotten() -> fn() {
             return fn() {
                 println(1);
             };
         }
         fn main() {
             for i in 0..10 {
                 if i < 2 {
                     print(if i < 0 {
                         1
                     } else if i < 1 {
                         2
                     } else {
                         3
                     });
                 } else if i < 5 {
                     print(4);
                 } else if i < 6 { print(5); }
             }
         }",
    );
    folder.train("p", "");
    let expected = "1,0 2,0 3,0 6,1 7,1 8,10 9,2 10,0 11,2 12,1 14,1 16,8 17,3 18,1";
    assert_eq!(covered(&folder, "p", "main.kel"), expected);
    assert!(folder.kelvin("profile show p --lcov").ok().stdout.contains("FNDA:0,forgotten\n"));
    assert_eq!([16, 18].map(|line| line_count(&show(&folder, "p"), line)), [8, 1]);
}

#[test]
fn a_merge_keeps_apart_the_namesakes_of_two_programs() {
    let folder = Folder::new();
    folder.write("shared.kel", "pub fn low() {}\npub fn high() {}\npub fn neither() {}");
    for (name, turns) in [("low", 3), ("high", 5)] {
        let main = format!("fn main() {{ for _ in 0..{turns} {{ step(); }} {name}(); }}");
        folder.write(&format!("{name}.kel"), format!("import \"shared.kel\";\nfn step() {{}}\n{main}"));
        folder.kelvin(&format!("run {name}.kel --interpret --profile-generate={name}.kprof")).ok();
    }
    assert_eq!(folder.kelvin("profile merge low.kprof high.kprof -o sum").ok().stderr, "");
    let lines = ["low.kel", "high.kel", "shared.kel"].map(|file| covered(&folder, "sum", file));
    assert_eq!(lines, ["2,3 3,1", "2,5 3,1", "1,1 2,1 3,0"]);
}

#[test]
fn a_merge_across_a_rename_matches_as_its_parts_do() {
    let folder = trained();
    folder.write("main.kel", SQUARES.replace("square", "squared"));
    folder.train("renamed", "600");
    folder.kelvin("profile merge short renamed -o sum").ok();
    assert_eq!(folder.kelvin("profile check main.kel sum --json").ok().json_lines()[0]["matched"], 1.0);
    assert_eq!(folder.verdict("--profile-use sum", "size", "fn squared")["count"], 1200);
}

#[test]
fn a_profile_from_a_pipe_can_be_normalized() {
    let folder = trained();
    let expected = merged(&folder, "short long --normalize");
    let kelvin = crate::quoted(env!("CARGO_BIN_EXE_kelvin").as_ref());
    folder.shell(&format!("cat short | {kelvin} profile merge /dev/stdin long --normalize -o piped")).ok();
    assert_eq!(show(&folder, "piped"), expected);
}

#[test]
fn no_weight_changes_which_lines_ran() {
    let folder = Folder::with(
        "fn pick(i: int) {
             if i > 9 {
                 print(1);
             } else if i < 2 {
                 print(2);
             } else {
                 print(3);
             }
         }
         fn main() { for i in 0..4 { pick(i); } }",
    );
    folder.train("p", "");
    for weight in ["0.1", "0.3", "0.7", "1.2", "1.3"] {
        let sum = merged(&folder, &format!("p --weights {weight}"));
        assert_eq!([3, 5, 7].map(|line| line_count(&sum, line) > 0), [false, true, true], "{weight}");
    }
}
