//! The front end against the programs in `tests/conformance`. Run with `SNAPSHOTS=overwrite` to renew the messages.

mod limits;
mod mutations;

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

pub fn check_text(text: &str) -> (Sources, Result<Program, Vec<Diagnostic>>) {
    let mut sources = Sources::in_memory(&[("main.kel", text)]);
    let root = sources.load_root(Path::new("main.kel")).unwrap();
    let checked = check(&mut sources, root, true);
    (sources, checked)
}

/// Runs a test with as much stack as the driver gives the compiler.
pub fn with_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}

/// The rendered errors of a program that must have some.
fn errors_of(text: &str) -> String {
    let (sources, checked) = check_text(text);
    sources.render(&checked.err().expect("the program is rejected"), false)
}

/// Every conformance program and benchmark.
pub fn correct_programs() -> Vec<PathBuf> {
    let benchmarks = std::fs::read_dir(conformance().join("../../samples/bench")).unwrap().map(|it| it.unwrap().path());
    benchmarks.filter(|path| path.is_dir()).chain([conformance()]).flat_map(|it| programs_in(&it)).collect()
}

fn are_on_marked_lines(sources: &Sources, messages: &[Diagnostic], mark: &str) -> bool {
    let mut found: Vec<_> = messages.iter().filter_map(|it| it.span).map(|span| sources.location(span)).collect();
    found.sort_by_key(|at| (at.file, at.line));
    let marked = sources.files().flat_map(|(id, file)| {
        let lines = (1..).zip(file.text().lines());
        lines.filter(|(_, line)| line.ends_with(mark)).map(move |(number, _)| (id, number))
    });
    found.iter().map(|at| (at.file, at.line)).eq(marked)
}

/// Each line that ends in `mark` has one message, no other line has any, and the text is that of `NAME.stderr`.
fn assert_reported(folder: &str, mark: &str) {
    let folder = conformance().join(folder);
    let mut misplaced = String::new();
    for path in programs_in(&folder) {
        let (sources, checked) = check_file(&path);
        let (rendered, messages) = match checked {
            Ok(program) => (sources.render_warnings(&program.warnings, false), program.warnings),
            Err(errors) => (sources.render(&errors, false), errors),
        };
        let rendered = rendered.replace(&format!("{}/", folder.display()), "");
        if messages.is_empty() || !are_on_marked_lines(&sources, &messages, mark) {
            misplaced += &format!("== {}\n{rendered}", path.display());
        }
        snapbox::assert_data_eq!(rendered, snapbox::Data::read_from(&path.with_extension("stderr"), None).raw());
    }
    assert!(misplaced.is_empty(), "the messages are not on the marked lines:\n{misplaced}");
}

#[test]
fn each_kind_of_error_is_reported() {
    assert_reported("reject", "// error");
}

#[test]
fn one_run_reports_several_errors() {
    assert_reported("errors", "// error");
}

#[test]
fn each_kind_of_warning_is_reported() {
    assert_reported("warnings", "// warning");
}

#[test]
fn correct_programs_draw_no_warning_but_on_marked_lines() {
    with_large_stack(|| {
        let folders = ["samples", "samples/course", "samples/logs", "tests/library"];
        let others = folders.iter().flat_map(|folder| programs_in(&conformance().join("../..").join(folder)));
        for path in correct_programs().into_iter().chain(others) {
            let (sources, checked) = check_file(&path);
            let warnings = checked.unwrap_or_else(|_| panic!("{path:?}")).warnings;
            assert!(
                are_on_marked_lines(&sources, &warnings, "// warning"),
                "{path:?}\n{}",
                sources.render_warnings(&warnings, false)
            );
        }
    });
}

#[test]
fn main_is_needed_only_when_asked_for() {
    let text = "export fn one() -> int { return 1; }";
    assert!(errors_of(text).starts_with("error: `main.kel` has no `main` function"));
    let mut sources = Sources::in_memory(&[("main.kel", text)]);
    let root = sources.load_root(Path::new("main.kel")).unwrap();
    assert!(check(&mut sources, root, false).unwrap().main.is_none());
}

#[test]
fn characters_that_look_blank_are_named() {
    let cases = [
        ('\u{a0}', "a no-break space (U+00A0)"),
        ('\u{200b}', "an invisible character"),
        ('\u{3000}', "an unusual space"),
    ];
    for (blank, name) in cases {
        let errors = errors_of(&format!("fn main() {{\n{blank} {blank}println(1);\n}}"));
        assert!(
            errors.contains(name) && errors.contains("main.kel:2:1") && errors.matches("error").count() == 1,
            "{errors}"
        );
        assert!(check_text(&format!("fn main() {{ println(\"{blank}\"); }} // {blank}")).1.is_ok());
    }
}
