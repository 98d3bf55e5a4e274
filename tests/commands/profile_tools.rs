//! `kelvin profile merge`, `diff` and `show --lcov`.

use serde_json::{Value, json};

use crate::SQUARES;
use crate::common::{Folder, in_repository};
use crate::profiles::{entry, function, show};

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
    folder.kelvin("profile merge short edited -o sum").fails(0, "different versions of `main`;");
    assert_eq!(entry(&show(&folder, "sum"), "square"), 1200);
    assert_eq!(folder.verdict("--profile-use sum", "inline", "sum += square")["count"], 1200);
}

#[test]
fn merging_different_builds_adds_the_targets_of_calls() {
    let folder = Folder::new();
    let [source, old] = ["kel", "kprof"].map(|it| in_repository(&format!("tests/fixtures/profile-v1.{it}")));
    folder.write("main.kel", std::fs::read(source).unwrap());
    folder.write("old", std::fs::read(old).unwrap());
    folder.train("new", "80");
    let targets = &function(&merged(&folder, "old new"), "main")["indirect_calls"][0].clone();
    assert!(targets.as_array().unwrap().contains(&json!({"name": "double", "count": 150})), "{targets}");
    folder.kelvin("build main.kel --emit ir --profile-use sum --strict-profile").ok();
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
                    DA:2,1 DA:5,1 DA:8,1 DA:9,1 DA:10,1 DA:11,1 DA:13,0 DA:16,1 LF:8 LH:7 end_of_record ";
    assert_eq!(folder.kelvin("profile show p --lcov").ok().stdout.replace('\n', " "), expected);
}
