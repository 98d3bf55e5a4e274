//! The source keeps to the table in `docs/architecture.md`: a folder uses only those above it.

use std::fs;

use crate::common::{entries, in_repository, rust_files};

#[test]
fn folders_import_one_way() {
    let page = fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let order: Vec<&str> =
        page.lines().filter_map(|row| Some(row.strip_prefix("| `src/")?.split_once('/')?.0)).collect();
    for folder in entries("src", None) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let place = order.iter().position(|it| *it == name).unwrap_or_else(|| panic!("the table lacks src/{name}"));
        for file in rust_files(&folder) {
            let text = fs::read_to_string(&file).unwrap();
            for path in text.split("crate::").skip(1) {
                let heads = path
                    .strip_prefix('{')
                    .map_or(vec![path], |list| list.split(';').next().unwrap().split(',').collect());
                for head in heads {
                    let used = head.trim_start().split(|it: char| !it.is_alphanumeric()).next().unwrap();
                    assert!(!order[place + 1..].contains(&used), "{} uses src/{used}", file.display());
                }
            }
        }
    }
}
