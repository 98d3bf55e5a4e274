//! `kelvin bench`, on a benchmark that takes no time. Nothing here asserts a time.

use serde_json::Value;

use crate::SQUARES;
use crate::common::{Folder, has_tools};

const MANIFEST: &str = r#"group = "toys"
test = { args = ["4"], stdout = "7\n" }
train = { args = ["7"], stdout = "41\n" }
ref = { args = ["10"], stdout = "120\n" }
"#;

const TWIN: &str = r#"extern "C" int printf(const char *, ...);
extern "C" int atoi(const char *);
int main(int, char **argv) {
    int sum = 0;
    for (int i = 0; i < atoi(argv[1]); i++) sum += i % 3 == 0 ? i * i : -1;
    printf("%d\n", sum);
}
"#;

fn suite() -> Folder {
    let folder = Folder::new();
    folder.write("my suite/squares/bench.toml", MANIFEST);
    folder.write("my suite/squares/squares.kel", SQUARES);
    folder
}

fn builds(report: &Value) -> Vec<(&str, Option<&str>)> {
    let builds = report["benchmarks"][0]["builds"].as_array().unwrap();
    builds.iter().map(|build| (build["build"].as_str().unwrap(), build["baseline"].as_str())).collect()
}

#[test]
fn sampled_and_edited_builds_are_made_when_they_are_named() {
    let names = "O2,pgo,sampling,pgo-sampled,O2-edited,pgo-edited,pgo-stale";
    let ran = suite().kelvin(&format!("bench 'my suite' --json --rounds 1 --sample-seconds 0 --builds {names}"));
    let report = ran.ok().json_lines().remove(0);
    let baselines: Vec<_> = builds(&report)[2..].iter().map(|(_, baseline)| baseline.unwrap()).collect();
    assert_eq!(baselines, ["O2", "pgo", "O2", "O2-edited", "O2-edited"]);
    let text_bytes = |build: usize| report["benchmarks"][0]["builds"][build]["text_bytes"].as_u64().unwrap();
    assert!(text_bytes(2) == text_bytes(0) && text_bytes(4) != text_bytes(0) && report["gain_kept"].is_number());
}

#[test]
fn the_idle_build_is_trained_on_a_run_that_does_nothing() {
    let ran = suite().kelvin("bench 'my suite' --json --rounds 1 --builds O2,pgo,pgo-idle");
    let report = ran.ok().json_lines().remove(0);
    assert!(builds(&report).contains(&("pgo-idle", Some("O2"))));
    let text_bytes = |build: usize| report["benchmarks"][0]["builds"][build]["text_bytes"].as_u64().unwrap();
    assert_ne!(text_bytes(1), text_bytes(2));
}

#[test]
fn an_ablation_that_changes_no_byte_is_not_timed() {
    let table = suite().kelvin("bench 'my suite' --rounds 1 --ablate --builds pgo,no-vectorize,no-inline").ok().stdout;
    let is_same = |name: &str| table.lines().find(|row| row.contains(name)).unwrap().ends_with("same code as pgo");
    assert_eq!(["no-vectorize", "no-inline"].map(is_same), [true, false], "{table}");
}

#[test]
fn each_build_is_measured_against_its_baseline() {
    let folder = suite();
    let report = folder.kelvin("bench 'my suite' --json --rounds 2").ok().json_lines().remove(0);
    let (plain, guided) = (Some("O2"), Some("pgo"));
    assert_eq!(
        builds(&report),
        [
            ("O0", plain),
            ("O2", None),
            ("instrumented", plain),
            ("pgo", plain),
            ("pgo-again", guided),
            ("pgo-test", plain)
        ]
    );
    let figure = |build: usize, key: &str| report["benchmarks"][0]["builds"][build][key].as_u64().unwrap();
    assert!(figure(1, "text_bytes") < figure(2, "text_bytes") && figure(3, "text_bytes") == figure(4, "text_bytes"));
    assert!((100_000..8_000_000).contains(&figure(1, "peak_bytes")), "the runner's own memory must not count");
    assert_eq!(report["means"][0]["group"], "toys");

    let text = folder.kelvin("bench 'my suite/squares' --rounds 1 --builds pgo,no-inline").ok().stdout;
    assert!(text.starts_with("squares (toys)") && text.contains("\n  no-inline of pgo "), "{text}");
}

#[test]
fn twins_are_built_with_and_without_a_profile() {
    if !has_tools(&["clang++-22"], "timing a C++ twin") {
        return;
    }
    let folder = suite();
    folder.write("my suite/squares/squares.cpp", TWIN);
    let ran =
        folder.kelvin("bench 'my suite' --json --rounds 1 --peer clang++-22 --builds O2,peer,peer-pgo --chart c.svg");
    assert_eq!(builds(&ran.ok().json_lines()[0]), [("O2", Some("peer")), ("peer", None), ("peer-pgo", Some("peer"))]);
    let chart = std::fs::read_to_string(folder.path("c.svg")).unwrap();
    assert!(chart.starts_with("<svg") && chart.contains(">squares</text>"), "{chart}");
}

#[test]
fn a_wrong_output_or_manifest_is_an_error_with_its_place() {
    let folder = suite();
    let with = |manifest: &str| {
        folder.write("my suite/squares/bench.toml", manifest);
        folder.kelvin("bench 'my suite' --rounds 1 --builds O2")
    };
    let wrong =
        "`O2` is wrong for [ref] in `my suite/squares/bench.toml`: line 1 of its output is \"120\\n\", not \"121\\n\"";
    with(&MANIFEST.replace("120", "121")).fails(1, wrong);
    with(&MANIFEST.replace("[\"7\"]", "[7]")).fails(1, "train = { args = [7]").fails(1, "expected a string");
    with(&MANIFEST.replace("group", "gruop")).fails(1, "unknown field `gruop`, expected one of `group`");
    with(&MANIFEST.replace("[\"7\"]", "[], input = 1")).fails(1, "unknown field `input`, expected one of `args`");
    with(&MANIFEST.replace("\"toys\"", "1")).fails(1, "group = 1").fails(1, "expected a string");
    with(&MANIFEST.replace("train =", "# train =")).fails(1, "missing field `train`");
    with(&format!("\u{feff}about = \"squares\"\n{MANIFEST}")).ok();
    with("group = ").fails(1, "line 1");
    folder.kelvin("bench .").fails(1, "holds no benchmark");
    suite().kelvin("bench 'my suite' --builds O3").fails(2, "there is no build `O3`");
}

#[test]
fn a_benchmark_has_imports_and_data_of_its_own() {
    let folder = Folder::new();
    let input = "{ args = [\"words\"], stdout = \"294\\n\" }";
    folder.write("suite/sum/bench.toml", format!("test = {input}\ntrain = {input}\nref = {input}\n"));
    folder.write("suite/sum/words", "abc");
    folder.write("suite/sum/sum.kel", "import \"../work\"; fn main() { println(sum(read_file(args()[0])!)); }");
    folder.write("suite/work", "pub fn sum(s: str) -> int { var t = 0; for c in s { t += int(c); } return t; }");
    let ran = folder.kelvin("bench suite --json --rounds 1 --builds O2,O2-edited,pgo-edited,pgo-stale");
    let builds = ran.ok().json_lines().remove(0)["benchmarks"][0]["builds"].take();
    assert!(builds[1]["text_bytes"].as_u64() > builds[0]["text_bytes"].as_u64());
    for input in ["work", "sum/words", "sum/bench.toml"] {
        folder.kelvin(&format!("bench suite --peer c++ --chart suite/{input}")).fails(2, "is an input");
    }
}
