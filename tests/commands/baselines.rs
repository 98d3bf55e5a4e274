//! What `kelvin bench` reads and writes: manifests, expected output, baselines and exports.

use serde_json::Value;

use crate::common::{Folder, has_tools, in_repository};

const MANIFEST: &str = r#"root = "src/app.kel"
flags = ["--link", "twice.c"]
peer = ["sh", "-c", "read n; echo $((2 * n))"]
test = { stdin = "n.txt", stdout_file = "test.out" }
train = { stdin = "n.txt", stdout = "42\n" }
ref = { stdin = "n.txt", stdout_file = "ref.out" }
"#;

const PROGRAM: &str = "\
extern fn twice(x: int) -> int;
fn main() {
    for i in 0..1000000 { twice(i); }
    println(twice(parse_int(read_line()!)!));
}
";

fn recorded(name: &str) -> Folder {
    let folder = Folder::new();
    let c = "long twice(long x) { return 2 * x; }";
    for (file, text) in [("bench.toml", MANIFEST), ("src/app.kel", PROGRAM), ("twice.c", c), ("n.txt", "21\n")] {
        folder.write(&format!("suite/{name}/{file}"), text);
    }
    folder.kelvin("bench suite --builds O2 --rounds 1").fails(1, "--record writes it");
    folder.kelvin("bench suite --builds O2 --rounds 1 --record").ok();
    folder
}

fn builds(folder: &Folder, flags: &str) -> Vec<Value> {
    let report = folder.kelvin(&format!("bench suite --rounds 1 --json {flags}")).json_lines().remove(0);
    report["benchmarks"][0]["builds"].as_array().unwrap().clone()
}

#[test]
fn a_manifest_names_its_root_input_flags_output_and_peer() {
    let folder = recorded("app");
    assert_eq!(folder.text("suite/app/ref.out"), "42\n");
    assert_eq!(builds(&folder, "--builds O2,peer")[0]["baseline"], "peer");
    folder.write("suite/app/ref.out", "43\n");
    folder.kelvin("bench suite --builds O2 --rounds 1").fails(1, "[ref]");
}

#[test]
fn a_baseline_is_quiet_until_three_percent_are_lost() {
    if !has_tools(&["valgrind"], "counting instructions") {
        return;
    }
    let folder = recorded("app");
    let bench = |flags: &str| folder.kelvin(&format!("bench suite --builds O2 --rounds 1 {flags}"));
    bench("--save base.json").ok();
    assert!(bench("--baseline base.json").ok().stdout.contains("of the saved instructions, no change"));
    folder.write("suite/app/src/app.kel", PROGRAM.replace("1000000", "1030000"));
    let ran = bench("--baseline base.json");
    assert!(ran.status == 1 && ran.stdout.contains("a LOSS"), "{ran:?}");
    bench("--baseline base.json --threshold 5").ok();
    folder.write("base.json", "{}");
    bench("--baseline base.json").fails(1, "is not what `kelvin bench --save` writes");
}

#[test]
fn a_kept_baseline_opens() {
    let folder = recorded("app");
    folder.write("base.json", std::fs::read(in_repository("tests/fixtures/baseline-1.json")).unwrap());
    assert!(builds(&folder, "--builds O2 --baseline base.json --by time")[0]["ratio_to_saved"].is_number());
}

#[test]
fn a_name_stays_text_in_a_spreadsheet_and_in_a_page() {
    let folder = recorded("=a,b|c");
    let printed = |flag: &str| folder.kelvin(&format!("bench suite --builds O2 --rounds 1 {flag}")).ok().stdout;
    let csv = printed("--csv");
    assert!(csv.starts_with("benchmark,group,") && csv.contains("\n\"'=a,b|c\",other,"), "{csv}");
    assert!(printed("--markdown").contains("\n| \\=a\\,b\\|c | O2 | "));
}
