//! `profile show`, `profile check`, `explain` and the page give the same figures.

use serde_json::{Value, json};

use crate::PROGRAM;
use crate::common::{Folder, in_repository};
use crate::facts::{facts, function, list};

/// The rows under a heading, split into words, and without the commas in their numbers.
fn table(text: &str, heading: &str) -> Vec<Vec<String>> {
    let rows = text.lines().skip_while(|line| !line.ends_with(heading)).skip(1).take_while(|line| !line.is_empty());
    let rows: Vec<_> = rows.map(|row| row.split_whitespace().map(|word| word.replace(',', "")).collect()).collect();
    assert!(!rows.is_empty(), "no {heading} in {text}");
    rows
}

fn page(folder: &Folder) -> Value {
    folder.kelvin("report main.kel --profile-use p.kprof").ok();
    facts(folder, "main.html")
}

fn trained(source: &str, args: &str) -> Folder {
    let folder = Folder::with(source);
    folder.train("p.kprof", args);
    folder
}

pub fn sensors() -> String {
    std::fs::read_to_string(in_repository("samples/sensors.kel")).unwrap()
}

#[test]
fn they_agree_on_lines_functions_and_cutoffs() {
    for folder in [trained(PROGRAM, ""), trained(&sensors(), "20")] {
        let (page, text) = (page(&folder), folder.kelvin("profile show p.kprof").ok().stdout);
        let json = |command: &str| folder.kelvin(&format!("{command} p.kprof --json")).ok().json_lines();
        let (shown, checked) = (json("profile show").remove(0), json("profile check main.kel").remove(0));
        let explained = json("explain main.kel --pass size --profile-use");

        for (in_page, key) in [("hot", "hot_count"), ("cold", "cold_count"), ("workingSet", "working_set")] {
            assert_eq!(page["profile"][in_page], shown[key]);
        }
        for line in list(&shown["lines"]) {
            let row = json!([line["line"], line["max_count"], line["count"], false]);
            assert!(list(&page["files"][0]["lines"]).contains(&row), "{line}");
        }
        for row in table(&text, "  line") {
            let line = list(&page["files"][0]["lines"]).iter().find(|it| row[2] == format!("main.kel:{}", it[0]));
            assert_eq!(line.unwrap()[1].to_string(), row[1]);
        }
        for row in table(&text, "  function") {
            let (share, entries, name) = (&*row[0], json!(row[1].parse::<u64>().unwrap()), &*row[2]);
            let fit = list(&checked["functions"]).iter().find(|fit| fit["name"] == name).unwrap();
            assert_eq!(format!("{:.1}%", 100.0 * fit["share"].as_f64().unwrap()), share);
            assert_eq!([&function(&page, name)["share"], &function(&page, name)["entries"]], [&json!(share), &entries]);
            assert_eq!(explained.iter().find(|verdict| verdict["function"] == name).unwrap()["count"], entries);
        }
    }
}

#[test]
fn a_line_shows_its_hottest_statement_and_is_counted_by_its_first() {
    let folder = trained("fn main() {\nvar x = 0; for i in 0..9000 { x ^= i; }\nfor i in 0..50 {\nx += i; }\n}", "");
    let text = folder.kelvin("profile show p.kprof").ok().stdout;
    assert_eq!(table(&text, "  line")[0][1..], ["9000", "main.kel:2"]);
    let shown = folder.kelvin("profile show p.kprof --json").ok().json_lines().remove(0);
    let line = ["file", "line", "count", "max_count"].map(|key| &shown["lines"][0][key]);
    assert_eq!(json!(line), json!(["main.kel", 2, 1, 9000]));
}

#[test]
fn they_agree_on_what_still_matches() {
    let folder = trained(PROGRAM, "");
    folder.write("main.kel", PROGRAM.replace("12345", "12346"));
    let (page, text) = (page(&folder), folder.kelvin("profile check main.kel p.kprof").ok().stdout);
    let (check, row) = (&page["profile"]["training"]["check"], &table(&text, "  function")[0]);
    let matched = check["matched"].as_str().unwrap();
    assert!(matched != "100%" && text.starts_with(&format!("{matched} of the profile matches")), "{text}");
    folder.kelvin("explain main.kel --profile-use p.kprof").succeeds_saying(&format!(" {matched} of the profile"));
    assert_eq!(list(&check["functions"]).iter().find(|fit| fit["name"] == "weigh").unwrap()["share"], row[0]);
    let inferred = list(&page["files"][0]["lines"]).iter().filter(|line| line[3] == true).map(|line| &line[0]);
    assert_eq!(inferred.collect::<Vec<_>>(), [18, 19]);
}
