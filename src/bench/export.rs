//! Results for a spreadsheet and for a page.

use serde_json::Value;

use super::Results;
use super::ratios::means;
use super::table::{HEADINGS, build_json, cells, mean_text};
use crate::report::spreadsheet::{csv, text_cell};
use crate::source::printable;

/// A row for each build, with the keys of its JSON. The interval takes two columns.
pub fn results_csv(all: &[Results]) -> String {
    let mut rows = Vec::new();
    for (index, (results, build)) in
        all.iter().flat_map(|it| it.builds.iter().map(move |build| (it, build))).enumerate()
    {
        let mut row =
            vec![("benchmark".to_owned(), text_cell(&results.name)), ("group".into(), text_cell(&results.group))];
        for (key, value) in build_json(results, build).as_object().into_iter().flatten() {
            match value {
                Value::Array(ends) => {
                    row.extend(["low", "high"].map(String::from).into_iter().zip(ends.iter().map(Value::to_string)))
                }
                Value::Null => row.push((key.clone(), String::new())),
                _ => row.push((key.clone(), value.as_str().map_or_else(|| value.to_string(), String::from))),
            }
        }
        let (keys, values): (Vec<String>, Vec<String>) = row.into_iter().unzip();
        rows.extend((index == 0).then_some(keys).into_iter().chain([values]));
    }
    csv(rows)
}

pub fn results_markdown(all: &[Results]) -> String {
    let builds = all.iter().flat_map(|results| {
        results
            .builds
            .iter()
            .map(|build| [vec![escaped(&results.name), build.kind.name()], cells(results, build)].concat())
    });
    let means = means(all)
        .into_iter()
        .map(|it| vec![format!("{} of {}", it.build, it.baseline), escaped(it.group), mean_text(&it)]);
    let headings = [&["benchmark", "build"][..], &HEADINGS, &["compared"]].concat();
    markdown_table(&headings, builds) + "\n" + &markdown_table(&["build", "group", "geometric mean"], means)
}

fn markdown_table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let top = [headings.join(" | "), vec!["---"; headings.len()].join(" | ")];
    top.into_iter().chain(rows.map(|row| row.join(" | "))).map(|line| format!("| {line} |\n")).collect()
}

/// CommonMark lets a backslash come before any ASCII punctuation.
fn escaped(name: &str) -> String {
    printable(name).chars().flat_map(|it| it.is_ascii_punctuation().then_some('\\').into_iter().chain([it])).collect()
}
