//! That the layout is as intended, and that it keeps the program and its comments.

use std::path::Path;

use super::format;
use super::gaps::Gap;
use crate::check::tests::with_large_stack;
use crate::source::{File, Sources};
use crate::syntax::tokens;
use crate::{check, ir, lower};

fn with_file<T>(text: &str, look: impl FnOnce(&File) -> T) -> T {
    let mut sources = Sources::in_memory(&[("main.kel", text)]);
    let root = sources.load_root(Path::new("main.kel")).unwrap();
    look(&sources[root])
}

fn formatted(text: &str) -> Option<String> {
    with_file(text, |file| format(file).ok())
}

/// The text of each token and comment.
fn words(text: &str) -> Vec<String> {
    with_file(text, |file| {
        let (mut words, mut done, text) = (Vec::new(), 0, file.text());
        for range in tokens(file).iter().map(|token| file.range(token.span)).chain([text.len()..text.len(); 1]) {
            let gap = Gap::read(&text[done..range.start]);
            words.extend(gap.comments.iter().map(|it| it.text).chain(gap.attached).chain([&text[range.clone()]]));
            done = range.end;
        }
        words.into_iter().map(|word| word.replace("\r\n", "\n")).collect()
    })
}

/// Without its positions. `None` if it has errors.
fn lowered(path: &Path, text: &str) -> Option<String> {
    let mut sources = Sources::on_disk_with([(path.into(), text.into())]);
    let root = sources.load_root(path).unwrap();
    let mut module = lower::lower(&check::check(&mut sources, root, false).ok()?, &sources, false);
    for function in module.functions.values_mut() {
        function.pos = ir::Pos::NONE;
        for block in function.blocks.values_mut() {
            // A line that starts with a part of a statement has a count of its own.
            block.insts.retain(|inst| inst.op != ir::Op::Statement || inst.pos.column > 0);
            block.insts.iter_mut().for_each(|inst| inst.pos = ir::Pos::NONE);
            block.terminator.pos = ir::Pos::NONE;
        }
    }
    Some(format!("{:x}\n{}", module.source.hash, ir::print(&module)))
}

/// Gives the formatted text, unless it has a syntax error.
pub fn assert_kept(path: &Path, text: &str) -> Option<String> {
    let once = formatted(text)?;
    assert_eq!(words(&once), words(text), "{path:?}");
    assert_eq!(formatted(&once).as_ref(), Some(&once), "{path:?} changes again:\n{text}");
    let [after, before] = [&once, text].map(|text| lowered(path, text).unwrap_or_default());
    let first_change = before.lines().zip(after.lines()).find(|(old, new)| old != new);
    assert!(after == before, "{path:?} has other IR, from {first_change:?}:\n{text}");
    Some(once)
}

/// The same tokens, with `between` choosing what parts them.
pub fn respaced(text: &str, mut between: impl FnMut() -> &'static str) -> String {
    use crate::syntax::Kind::{FormatEnd, FormatStart};
    with_file(text, |file| {
        let (mut respaced, mut depth, mut done) = (String::new(), 0, 0);
        for token in tokens(file) {
            let range = file.range(token.span);
            respaced += if depth > 0 { &file.text()[done..range.start] } else { between() };
            respaced += &file.text()[range.clone()];
            (depth, done) =
                (depth + i32::from(token.kind == FormatStart) - i32::from(token.kind == FormatEnd), range.end);
        }
        respaced + between()
    })
}

#[test]
fn every_file_of_the_project_keeps_its_ir_and_its_comments() {
    with_large_stack(|| {
        let folders = ["runtime", "samples", "src", "tests"].map(|it| Path::new(env!("CARGO_MANIFEST_DIR")).join(it));
        let paths = folders.iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
        let texts = paths
            .filter(|path| path.extension() == Some("kel".as_ref()))
            .map(|path| (std::fs::read_to_string(&path).unwrap(), path));
        let formatted = texts.filter_map(|(text, path)| assert_kept(&path, &text)).count();
        assert!(formatted > 450, "{formatted}");
    });
}

#[test]
fn the_style_is_as_committed_whatever_the_spacing_was() {
    let text = include_str!("../../tests/fixtures/style.kel");
    snapbox::assert_data_eq!(formatted(text).unwrap(), snapbox::file!["../../tests/fixtures/style.kel"].raw());
    assert_eq!(formatted(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), text);
    assert_eq!(formatted(&respaced(text, || " ")), formatted(&respaced(text, || "\n\t ")));
}

#[test]
fn a_file_with_no_items_keeps_its_comments() {
    for (text, wanted) in [
        ("", ""),
        (" \n\n", ""),
        ("#!kelvin\n\n\n// a", "#!kelvin\n\n// a\n"),
        ("/* a */ /* b */", "/* a */ /* b */\n"),
    ] {
        assert_eq!(formatted(text).unwrap(), wanted);
    }
}
