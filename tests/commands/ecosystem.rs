//! What other tools need of Kelvin: completions, man pages, the editors' grammar and the crate.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::common::{Folder, Ran, has_tools, in_repository, rust_files};

#[test]
fn bash_completes_subcommands_flags_and_their_values() {
    if !has_tools(&["bash"], "running the completions") {
        return;
    }
    let folder = Folder::new();
    folder.write("kelvin.bash", folder.kelvin("completions bash").ok().stdout);
    folder.write(
        "complete.bash",
        r#". ./kelvin.bash
           COMP_WORDS=(kelvin "$@") COMP_CWORD=$#
           _kelvin kelvin "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
           echo "${COMPREPLY[@]}""#,
    );
    for (typed, offered) in [("exp", "explain"), ("run --profile-u", "--profile-use"), ("build --emit as", "asm")] {
        assert_eq!(folder.shell(&format!("bash complete.bash {typed}")).ok().stdout.trim(), offered);
    }
}

#[test]
fn each_subcommand_has_examples_in_its_help_and_its_man_page() {
    let folder = Folder::new();
    folder.kelvin("man -o man/man1").ok();
    assert_eq!(folder.text("man/man1/kelvin.1"), folder.kelvin("man").ok().stdout);
    assert!(folder.text("man/man1/kelvin-profile-show.1").contains(r"\-\-json"));
    let help = folder.kelvin("--help").ok().stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let names: Vec<&str> = listed.filter(|name| *name != "help").collect();
    assert!(names.contains(&"pgo"), "{help}");
    for name in names {
        let (help, page) =
            (folder.kelvin(&format!("{name} --help")).ok().stdout, folder.text(&format!("man/man1/kelvin-{name}.1")));
        for examples in [help.split_once("Examples:"), page.split_once(".SH EXAMPLES")] {
            assert!(examples.is_some_and(|(_, text)| text.contains(&format!("kelvin {name}"))), "{help}\n{page}");
        }
    }
}

/// Each run of text that comes after `before` and ends at a quotation mark.
fn strings_after<'a>(text: &'a str, before: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(before).skip(1).filter_map(|rest| rest.split('"').next())
}

#[test]
fn the_editors_grammar_knows_every_keyword_and_built_in() {
    let read = |path| fs::read_to_string(in_repository(path)).unwrap();
    let grammar: Value = serde_json::from_str(&read("editors/vscode/syntaxes/kelvin.tmLanguage.json")).unwrap();
    let words_of = |rule: &str| -> BTreeSet<&str> {
        let patterns = grammar["repository"][rule]["patterns"].as_array().unwrap().iter();
        let groups = patterns.map(|pattern| pattern["match"].as_str().unwrap().split(['(', ')']).nth(1).unwrap());
        groups.flat_map(|group| group.split('|')).collect()
    };
    let (tokens, builtins) = (read("src/syntax/token.rs"), read("src/check/builtins.rs"));
    let is_word = |token: &&str| token.starts_with(|it: char| it.is_ascii_lowercase() || it == '@');
    // `value` and `test` are keywords only before certain tokens, so they are none themselves.
    let keywords = strings_after(&tokens, "#[token(\"").filter(is_word).chain(["test", "value"]);
    assert_eq!(words_of("keywords"), keywords.collect());
    let functions = builtins.split_once("const FUNCTIONS").unwrap().1.split_once("};").unwrap().0;
    assert_eq!(words_of("builtins"), strings_after(functions, "(\"").collect());
}

#[test]
fn the_crate_holds_every_file_that_the_build_reads() {
    let root = in_repository("");
    let mut cargo = Command::new(env!("CARGO"));
    let list = Ran::of(cargo.args(["package", "--list", "--allow-dirty", "--offline"]).current_dir(&root)).ok().stdout;
    let packaged: BTreeSet<_> = list.lines().filter_map(|path| root.join(path).canonicalize().ok()).collect();
    let mut embedded = BTreeSet::new();
    for source in rust_files(&root.join("src")) {
        assert!(packaged.contains(&source), "{} is not packaged", source.display());
        let text = fs::read_to_string(&source).unwrap();
        let named = strings_after(&text, "include_str!(\"").chain(strings_after(&text, "include_bytes!(\""));
        embedded.extend(named.map(|name| source.with_file_name(name)));
    }
    // These are embedded by macros, or read by the build script.
    for folder in ["runtime", "runtime/std", "lalrpop"] {
        embedded.extend(root.join(folder).read_dir().unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_file()));
    }
    assert!(embedded.iter().any(|path| path.ends_with("launch.c")));
    for path in embedded {
        assert!(packaged.contains(&path.canonicalize().unwrap()), "{} is not packaged", path.display());
    }
}
