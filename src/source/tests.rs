//! Encodings, paths, positions and rendering.

use std::path::Path;

use super::{Diagnostic, FileId, MAX_ERRORS, Sources, Span, did_you_mean};

fn load(bytes: &[u8]) -> (Sources, Result<FileId, Diagnostic>) {
    let mut sources = Sources::in_memory(&[("a.kel", bytes)]);
    let root = sources.load_root(Path::new("a.kel"));
    (sources, root)
}

fn refusal(bytes: &[u8]) -> String {
    let (sources, root) = load(bytes);
    sources.render(&[root.unwrap_err()], false)
}

fn import(sources: &mut Sources, from: FileId, path: &str) -> FileId {
    sources.import(from, path, Span::default()).unwrap()
}

#[test]
fn a_byte_order_mark_takes_no_column_and_crlf_ends_one_line() {
    let (sources, root) = load("\u{feff}ab\r\ncd".as_bytes());
    let file = &sources[root.unwrap()];
    assert_eq!([0, 1, 4, 6].map(|at| file.line_and_column(file.span(at..at))), [(1, 1), (1, 2), (2, 1), (2, 3)]);
}

#[test]
fn the_first_byte_that_is_not_utf8_is_named() {
    let cases: [(&[u8], &str, &str); 3] = [
        (b"\xff\xfef\0n\0", "a.kel:1:1", "0xFF"),
        (b"fn main() {\n  // caf\xe9\n}", "a.kel:2:9", "0xE9"),
        (b"\xef\xbb\xbf//\r// \x80", "a.kel:2:4", "0x80"),
    ];
    for (bytes, place, byte) in cases {
        let text = refusal(bytes);
        assert!(text.contains("not valid UTF-8") && text.contains(place) && text.contains(byte), "{text}");
    }
}

#[test]
fn a_file_over_the_size_limit_is_refused() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(super::loader::MAX_FILE_BYTES as u64 + 1).unwrap();
    assert!(Sources::on_disk().load_root(huge.path()).unwrap_err().message.ends_with("it is larger than 256 MiB"));
}

#[test]
fn columns_count_code_points_at_every_offset() {
    let line = "aé€😀".repeat(100);
    let (sources, root) = load(format!("π\n{line}").as_bytes());
    let file = &sources[root.unwrap()];
    for (column, (at, _)) in (1..).zip(line.char_indices().chain([(line.len(), ' ')])) {
        assert_eq!(file.line_and_column(file.span(at + 3..at + 3)), (2, column));
    }
}

#[test]
fn every_spelling_of_a_path_is_one_file_with_a_stable_name() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("mon projet é");
    std::fs::create_dir_all(project.join("lib")).unwrap();
    for name in ["main.kel", "lib/ütil s.kel", "../outside.kel"] {
        std::fs::write(project.join(name), "").unwrap();
    }
    std::os::unix::fs::symlink("lib/ütil s.kel", project.join("link.kel")).unwrap();
    let mut sources = Sources::on_disk();
    let root = sources.load_root(&project.join("main.kel")).unwrap();
    let library = import(&mut sources, root, "./lib/../lib/ütil s.kel");
    assert_eq!(import(&mut sources, root, "link.kel"), library);
    assert_eq!(import(&mut sources, library, "../main.kel"), root);
    let outside = import(&mut sources, library, "../../outside.kel");
    assert_eq!(Path::new(sources[library].display_path()), project.join("lib/ütil s.kel"));
    assert_eq!(
        [root, library, outside].map(|it| sources[it].stable_name()),
        ["main.kel", "lib/ütil s.kel", "../outside.kel"]
    );
    assert!(sources.import(root, "lib", Span::default()).unwrap_err().message.ends_with("it is a folder"));
}

#[test]
fn the_standard_library_is_found_by_name() {
    let (mut sources, root) = load(b"");
    sources.library = &[("std/map", "// map"), ("std/queue", "// queue")];
    let root = root.unwrap();
    let map = import(&mut sources, root, "std/map");
    let queue = import(&mut sources, map, "std/queue");
    assert_eq!(import(&mut sources, queue, "std/map"), map);
    assert_eq!((sources[map].text(), sources[map].stable_name()), ("// map", "std/map"));
    let error = sources.import(root, "std/qeueu", Span::default()).unwrap_err();
    assert!(sources.render(&[error], false).contains("did you mean `std/queue`?"));
}

#[test]
fn a_long_line_is_cut_around_the_mark_and_keeps_its_column() {
    let padding = "é + ".repeat(100_000);
    let (sources, root) = load(format!("{padding}wrong{padding}").as_bytes());
    let file = &sources[root.unwrap()];
    let span = file.span(padding.len()..padding.len() + 5);
    let error = Diagnostic::error(span, padding.clone()).also(file.span(0..2), "far").fix("mend it", span, "right");
    let rendered = sources.render(&[error], false);
    assert!(rendered.len() < 1000 && rendered.contains(" --> a.kel:1:400001\n"), "{rendered}");
    let column = |text: &str| rendered.lines().find_map(|line| Some(line[..line.find(text)?].chars().count()));
    assert_eq!(column("wrong").unwrap(), column("^^^^^").unwrap());
}

#[test]
fn any_span_of_any_text_renders() {
    let text = "\té😀\r\n\r\n\u{1b}[31m\u{202e}x\n";
    let (sources, root) = load(text.as_bytes());
    let file = &sources[root.unwrap()];
    for (start, end) in (0..=text.len()).flat_map(|start| (start..=text.len()).map(move |end| (start, end))) {
        let span = file.span(start..end);
        let error = Diagnostic::error(span, "\u{1b}[2J").also(span.after(), "end").fix("mend", span, "y").note(text);
        let rendered = sources.render(&[error], false);
        assert!(rendered.contains("--> a.kel:") && !rendered.contains('\u{1b}'), "{rendered:?}");
    }
}

#[test]
fn colour_is_a_choice_and_the_number_of_errors_shown_is_bounded() {
    let (sources, _) = load(b"x");
    let errors = vec![Diagnostic::error(Span::default(), "wrong"); MAX_ERRORS + 1];
    assert!(sources.render(&errors, true).contains('\u{1b}'));
    let plain = sources.render(&errors, false);
    assert_eq!(plain.matches("error: wrong").count(), MAX_ERRORS);
    assert!(plain.ends_with("error: stopped after the first 50 errors\n"));
}

#[test]
fn only_a_near_name_is_suggested() {
    let names = ["inline", "layout", "elide", "x", "Point"];
    let cases = [("inlnie", "inline"), ("lay_out", "layout"), ("elid", "elide"), ("X", "x"), ("point", "Point")];
    for (typed, meant) in cases {
        assert_eq!(did_you_mean(typed, names), Some(meant));
    }
    assert_eq!(["y", "unroll", ""].map(|typed| did_you_mean(typed, names)), [None; 3]);
}
