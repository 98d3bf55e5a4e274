//! The command, and the JSON that it puts in the page.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{AARCH64, Folder, in_repository};
use crate::{PROGRAM, trained};

pub fn facts(folder: &Folder, page: &str) -> Value {
    let html = String::from_utf8(folder.read(page)).unwrap();
    let (_, rest) = html.split_once("type=\"application/json\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn function<'a>(facts: &'a Value, name: &str) -> &'a Value {
    list(&facts["functions"]).iter().find(|it| it["name"] == name).unwrap()
}

/// The text after every stage's edits.
fn last_rows(function: &Value) -> Vec<String> {
    list(&function["stages"]).iter().fold(Vec::new(), |before, stage| {
        let (mut before, mut rows) = (before.into_iter(), Vec::new());
        for edit in list(&stage["edits"]) {
            match edit.as_i64() {
                Some(count) => rows.extend(before.by_ref().take(count.unsigned_abs() as usize).filter(|_| count > 0)),
                None => rows.push(edit[0].as_str().unwrap().to_owned()),
            }
        }
        assert_eq!(before.next(), None);
        rows
    })
}

/// The page numbers values and blocks in its own way, and rounds counts.
fn without_numbers(row: &str) -> String {
    let uncounted = row.split(" count ").next().unwrap().split(" @").next().unwrap();
    uncounted.trim().trim_end_matches(':').split([',', '(']).next().unwrap().replace(char::is_numeric, "")
}

#[test]
fn the_edits_end_in_the_code_that_is_compiled() {
    let folder = trained();
    let facts = facts(&folder, "main.html");
    let ir = folder.kelvin("build main.kel --disable fuse --profile-use main.kprof --emit ir").ok().stdout;
    let bodies: Vec<&str> = ir.split("\n\n").filter(|paragraph| paragraph.starts_with("fn ")).collect();
    let replayed: Vec<_> = list(&facts["functions"]).iter().map(last_rows).filter(|rows| !rows.is_empty()).collect();
    assert!(bodies.len() >= 5 && bodies.len() == replayed.len(), "{ir}");
    for (body, rows) in bodies.iter().zip(replayed) {
        let expected: Vec<String> = body.lines().filter(|line| *line != "}").map(without_numbers).collect();
        assert_eq!(rows.iter().map(|row| without_numbers(row)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_verdicts_are_those_of_explain() {
    let folder = trained();
    let facts = facts(&folder, "main.html");
    let explained = folder.kelvin("explain main.kel --disable fuse --profile-use main.kprof --json").ok().json_lines();
    let gist = |it: &Value| ["pass", "line", "column", "applied", "count", "reason"].map(|key| it[key].clone());
    assert!(explained.len() > 15);
    assert_eq!(
        list(&facts["verdicts"]).iter().map(gist).collect::<Vec<_>>(),
        explained.iter().map(gist).collect::<Vec<_>>()
    );
}

#[test]
fn the_work_of_an_inlined_function_moves_in_the_pass_that_inlines_it() {
    let facts = facts(&trained(), "main.html");
    let stages = list(&function(&facts, "weigh")["stages"]);
    assert_eq!(stages[0]["work"], 2000);
    assert_eq!(stages.iter().find(|stage| stage["work"] == 0).unwrap()["pass"], "inline");
}

#[test]
fn asking_for_the_page_changes_no_code_and_the_page_is_the_same_for_any_threads() {
    let folder = trained();
    folder.kelvin("build main.kel --disable fuse --profile-use main.kprof -o plain").ok();
    assert!(folder.read("plain") == folder.read("main"));
    folder
        .shell("RAYON_NUM_THREADS=5 kelvin report main.kel --disable fuse --profile-use main.kprof -o again.html")
        .ok();
    assert!(folder.read("again.html") == folder.read("main.html"));
}

#[test]
fn assembly_names_its_targets_and_reads_no_table_as_code() {
    let arms: String = (0..12).map(|case| format!("{case} => note({}.5);", case * case)).collect();
    let folder = Folder::with(&format!(
        "@noinline fn note(x: float) {{ println(x * 3.25); }}
         fn main() {{ match args().len() {{ {arms} _ => {{}} }} println(7); }}"
    ));
    // Small code takes a table where fast code would take a tree of tests.
    for target in ["x86_64-unknown-linux-gnu", AARCH64] {
        folder.kelvin(&format!("report main.kel --target {target} -Os --disable inline")).ok();
        let facts = facts(&folder, "main.html");
        let rows = list(&function(&facts, "main")["assembly"]);
        let texts: Vec<&str> = rows.iter().map(|row| row[0].as_str().unwrap()).collect();
        assert_eq!(texts.iter().filter(|text| text.ends_with(" kel.note")).count(), 12, "{texts:#?}");
        let words = texts.iter().flat_map(|text| text.split([' ', '[', ']']));
        let used: BTreeSet<String> = words.filter(|it| it.starts_with(".L")).map(|it| it.replace(':', "")).collect();
        assert!(used.len() > 12 && used.iter().all(|label| texts.contains(&&*format!("{label}:"))), "{texts:#?}");
        let entries = texts.iter().filter(|text| text.starts_with(".long .L")).count();
        assert!((12..=13).contains(&entries), "{texts:#?}");
    }
}

#[test]
fn the_page_replaces_no_input_and_no_other_output() {
    let folder = trained();
    folder.kelvin("report main.kel -o main.kel").fails(2, "is an input of this build");
    folder.kelvin("report main.kel --profile-use main.kprof -o main.kprof").fails(2, "is an input of this build");
    folder.kelvin("pgo main.kel --report=./main.kprof").fails(2, "would replace another output");
    folder.kelvin("pgo main.kel --report=main.kel").fails(2, "is an input of this build");
    folder.kelvin("report main.kel -o nowhere/page.html").fails(1, "nowhere/page.html");
    assert_eq!(folder.read("main.kel"), PROGRAM.as_bytes());
}

#[test]
fn the_page_colours_every_keyword() {
    let read = |path| std::fs::read_to_string(in_repository(path)).unwrap();
    let (tokens, script) = (read("src/syntax/token.rs"), read("src/report/web/syntax.js"));
    let spellings = tokens.split("#[token(\"").skip(1).filter_map(|rest| rest.split('"').next());
    let keywords: BTreeSet<&str> = spellings.filter(|it| it.chars().all(|c| c.is_ascii_lowercase())).collect();
    let listed = script.split_once("const KEYWORDS =").unwrap().1.split_once(';').unwrap().0;
    assert_eq!(
        listed.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()).collect::<BTreeSet<_>>(),
        keywords
    );
}
