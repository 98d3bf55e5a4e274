//! The checker against the programs in `tests/conformance` and `samples/bench`.

use std::path::{Path, PathBuf};

use super::{Program, check};
use crate::source::{Diagnostic, Sources};

fn programs_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut programs: Vec<PathBuf> = entries.filter(|path| path.extension().is_some_and(|it| it == "kel")).collect();
    programs.sort();
    programs
}

fn conformance() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance")
}

pub fn check_file(path: &Path) -> (Sources, Result<Program, Vec<Diagnostic>>) {
    let mut sources = Sources::on_disk();
    let root = sources.load_root(path).map_err(|error| vec![error]);
    let checked = root.and_then(|root| check(&mut sources, root, true));
    (sources, checked)
}

/// Every conformance program and benchmark.
pub fn correct_programs() -> Vec<PathBuf> {
    let benchmarks = std::fs::read_dir(conformance().join("../../samples/bench")).unwrap().map(|it| it.unwrap().path());
    benchmarks.filter(|path| path.is_dir()).chain([conformance()]).flat_map(|it| programs_in(&it)).collect()
}

/// Each line marked `// error` has one error, no other line has any, and the text is that of `NAME.stderr`.
fn assert_rejected(folder: &str) {
    let folder = conformance().join(folder);
    let mut misplaced = String::new();
    for path in programs_in(&folder) {
        let (sources, checked) = check_file(&path);
        let errors = checked.err().unwrap_or_default();
        let mut found: Vec<_> = errors.iter().filter_map(|it| it.span).map(|span| sources.location(span)).collect();
        found.sort_by_key(|at| (at.file, at.line));
        let marked = sources.files().flat_map(|(id, file)| {
            let lines = (1..).zip(file.text().lines());
            lines.filter(|(_, line)| line.ends_with("// error")).map(move |(number, _)| (id, number))
        });
        let rendered = sources.render(&errors, false).replace(&format!("{}/", folder.display()), "");
        if errors.is_empty() || !found.iter().map(|at| (at.file, at.line)).eq(marked) {
            misplaced += &format!("== {}\n{rendered}", path.display());
        }
        snapbox::assert_data_eq!(rendered, snapbox::Data::read_from(&path.with_extension("stderr"), None).raw());
    }
    assert!(misplaced.is_empty(), "the errors are not on the marked lines:\n{misplaced}");
}

#[test]
fn each_kind_of_error_is_reported() {
    assert_rejected("reject");
}
