//! The source keeps to the table in `docs/architecture.md`: a folder uses only those above it.

use std::fs;

use crate::common::{in_repository, rust_files};

/// Nothing uses these, and they may use anything.
const ROOTS: [&str; 3] = ["lib", "main", "fuzzing"];

/// Each file under `src`, as the name of its top module, its path and its text.
fn sources() -> impl Iterator<Item = (String, String, String)> {
    let root = in_repository("src").canonicalize().unwrap();
    rust_files(&root).into_iter().map(move |file| {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        (first_word(path).into(), format!("src/{path}"), fs::read_to_string(&file).unwrap())
    })
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap()
}

#[test]
fn folders_import_one_way() {
    let page = fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let mut order: Vec<&str> = page.lines().filter_map(|row| row.strip_prefix("| `src/")).map(first_word).collect();
    order.extend(ROOTS);
    for (module, file, text) in sources() {
        // A loose file that the table lacks serves every folder, and so may use none.
        let place = order.iter().position(|it| *it == module);
        assert!(place.is_some() || file == format!("src/{module}.rs"), "the table lacks src/{module}");
        let below = &order[place.map_or(0, |place| place + 1)..];
        for path in text.split("crate::").skip(1) {
            let heads =
                path.strip_prefix('{').map_or(vec![path], |list| list.split(';').next().unwrap().split(',').collect());
            for used in heads.into_iter().map(first_word) {
                assert!(!below.contains(&used), "{file} uses src/{used}");
            }
        }
    }
}

#[test]
fn only_the_back_end_knows_the_code_generator() {
    let crates = ["codegen", "frontend", "module", "native", "object"].map(|name| format!("cranelift_{name}"));
    let knows = |text: &str| crates.iter().any(|name| text.contains(name)) || text.contains("regalloc2::");
    let knowing: Vec<_> = sources().filter(|(_, _, text)| knows(text)).collect();
    assert!(!knowing.is_empty());
    for (module, file, _) in knowing {
        assert_eq!(module, "backend", "{file} uses Cranelift's code generator");
    }
}

#[test]
fn every_pass_has_its_textbook_name() {
    let page = fs::read_to_string(in_repository("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("The passes")).unwrap();
    let source = fs::read_to_string(in_repository("src/passes/mod.rs")).unwrap();
    let names: Vec<&str> =
        source.lines().filter(|row| row.contains(", O ")).filter_map(|row| row.split('"').nth(1)).collect();
    assert!(names.len() > 30, "{names:?}");
    for name in names {
        assert!(table.contains(&format!("`{name}`")), "the table lacks `{name}`");
    }
}
