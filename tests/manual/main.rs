//! Runs the examples in the README and the manual, and checks what they are said to print.
//!
//! | Block | What is done with it |
//! | --- | --- |
//! | `console` | Each `$` line is run by `sh`, and must print what follows it: see [`transcript`] |
//! | `kelvin` with a `main` | It is run if an `output` block follows, which it must print. Otherwise it is checked |
//! | `kelvin` or `rust`, in a lab | It must be a part of one of the labs' files |
//! | `python` that is a plugin | It must be a part of a file in `samples/course/assignments` |
//! | `json` that is IR | It is checked |
//! | `sh`, in the README or a lab | It is not run, and may hold only the commands in [`NOT_RUN`] |
//!
//! `SNAPSHOTS=overwrite` renews the quoted output.

#[path = "../common/mod.rs"]
mod common;
mod transcript;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use common::{Folder, entries, has_tools, in_repository};
use libtest_mimic::{Arguments, Failed, Trial};

/// These would build the compiler again, run this test or change the checkout.
/// `src/passes/lab.rs` says how lab 7 is tested instead.
const NOT_RUN: [&str; 5] =
    ["cargo install ", "cargo test", "playground/build", "cargo run -- opt factor.kir ", "cp factor.kir "];

struct Block<'a> {
    language: &'a str,
    text: &'a str,
    /// Where the text is in the page.
    range: Range<usize>,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let fences: Vec<usize> = page.match_indices("\n```").map(|(newline, _)| newline + 1).collect();
    let block = |&[open, close]: &[usize; 2]| {
        let start = open + page[open..].find('\n').unwrap() + 1;
        Block { language: &page[open + 3..start - 1], text: &page[start..close], range: start..close }
    };
    fences.as_chunks().0.iter().map(block).collect()
}

fn is_lab(page: &Path) -> bool {
    ["docs/course", "lecturer"].iter().any(|folder| page.starts_with(in_repository(folder)))
}

/// A copy of the folder that a page's commands are typed in, without what they may have left in the real one.
fn workplace(page: &Path) -> Folder {
    let folder = Folder::new();
    let (original, copy) = match is_lab(page) {
        true if page.starts_with(in_repository("docs/course/assignments")) => ("samples/course/assignments", "."),
        true => ("samples/course", "."),
        false => ("samples", "samples"),
    };
    copy_sources(&in_repository(original), &folder.path(copy));
    if page == in_repository("README.md") || page == in_repository("lecturer/README.md") {
        copy_sources(&in_repository("lecturer"), &folder.path("lecturer"));
    }
    folder
}

fn copy_sources(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in from.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let copy = to.join(path.file_name().unwrap());
        let is_built =
            path.extension().is_none_or(|ending| ["kprof", "pyc", "o", "a", "d"].iter().any(|it| ending == *it));
        if path.is_dir() {
            copy_sources(&path, &copy);
        } else if !is_built || path.ends_with("Makefile") {
            fs::copy(&path, copy).unwrap();
        }
    }
}

fn is_in_a_lab_file(excerpt: &str) -> bool {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let files = entries("samples/course", Some("kel"))
        .into_iter()
        .chain(["samples/course/factor.rs", "src/passes/lab.rs"].map(in_repository));
    files.map(|path| fs::read_to_string(path).unwrap()).any(|text| unindented(&text).contains(&unindented(excerpt)))
}

/// Returns the text that a block should have.
fn run_block(page: &Path, folder: &Folder, block: &Block, previous: Option<&Block>) -> String {
    match block.language {
        "console" => return transcript::renewed(block.text, |command| transcript::run(folder, command)),
        "output" => {
            assert!(previous.is_some_and(|it| it.language == "kelvin"), "no program prints:\n{}", block.text);
            return transcript::run(folder, "kelvin run example.kel --interpret");
        }
        "kelvin" | "rust" if is_lab(page) => assert!(is_in_a_lab_file(block.text), "no file has:\n{}", block.text),
        "kelvin" if block.text.contains("fn main(") => {
            folder.write("example.kel", block.text);
            folder.kelvin("check example.kel").ok();
        }
        "python" if block.text.contains("kelvin_ir") => {
            let files = entries("samples/course/assignments", Some("py"));
            assert!(
                files.iter().any(|it| fs::read_to_string(it).unwrap().contains(block.text)),
                "no file has:\n{}",
                block.text
            );
        }
        "json" if block.text.contains("\"blocks\"") => {
            folder.write("example.json", block.text);
            folder.kelvin("check example.json").ok();
        }
        "sh" if is_lab(page) || page == in_repository("README.md") => {
            for line in block.text.lines() {
                assert!(NOT_RUN.iter().any(|start| line.starts_with(start)), "`{line}` belongs in a `console` block");
            }
        }
        _ => {}
    }
    block.text.into()
}

/// A lab's answers go on from where it ends.
fn run_with_answers(path: &Path) -> Result<(), Failed> {
    let (folder, answers) = (workplace(path), in_repository("lecturer/labs").join(path.file_name().unwrap()));
    run_page(path, &folder)?;
    if answers.exists() { run_page(&answers, &folder) } else { Ok(()) }
}

fn run_page(path: &Path, folder: &Folder) -> Result<(), Failed> {
    let page = fs::read_to_string(path)?;
    let (mut renewed, mut complaints, mut copied) = (String::new(), String::new(), 0);
    let blocks = blocks(&page);
    for (index, block) in blocks.iter().enumerate() {
        let text = run_block(path, folder, block, blocks[..index].last());
        if text != block.text {
            complaints += &format!("The page says\n{}and should say\n{text}\n", block.text);
        }
        renewed += &(page[copied..block.range.start].to_owned() + &text);
        copied = block.range.end;
    }
    if complaints.is_empty() {
        Ok(())
    } else if std::env::var("SNAPSHOTS").as_deref() == Ok("overwrite") {
        Ok(fs::write(path, renewed + &page[copied..])?)
    } else {
        Err((complaints + "SNAPSHOTS=overwrite renews it. Then see whether the prose is still true.").into())
    }
}

fn pages() -> Vec<PathBuf> {
    let manual = ["docs", "docs/course", "docs/course/assignments", "lecturer"]
        .into_iter()
        .flat_map(|folder| entries(folder, Some("md")));
    manual.chain(["README.md", "samples/README.md"].map(in_repository)).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn links_lead_somewhere() -> Result<(), Failed> {
    for path in pages()
        .into_iter()
        .chain(["docs/decisions", "lecturer/labs"].into_iter().flat_map(|it| entries(it, Some("md"))))
    {
        let page = fs::read_to_string(&path)?;
        // Every other piece is code.
        let prose = page.split('`').step_by(2);
        for link in prose.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !(link.contains("://") || target.exists() && (heading.is_empty() || has_heading())) {
                return Err(format!("{} links to `{link}`", path.display()).into());
            }
        }
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    let mut trials =
        vec![Trial::test("links", links_lead_somewhere), Trial::test("transcripts", transcript::self_test)];
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        if blocks(&page).iter().any(|block| ["console", "kelvin"].contains(&block.language)) {
            let name = path.strip_prefix(in_repository("")).unwrap().display().to_string();
            let lacks =
                |(command, tool)| page.contains(command) && !has_tools(&[tool], &format!("the examples of {name}"));
            let lacks_tool = [("$ make", "make"), ("python3 ", "python3")].into_iter().any(lacks);
            trials.push(Trial::test(name, move || run_with_answers(&path)).with_ignored_flag(lacks_tool));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
