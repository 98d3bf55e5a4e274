//! How the commands show warnings. `tests/conformance/warnings` has the kinds.

use serde_json::json;

use crate::common::Folder;

const FORGETFUL: &str = "\
coro greet[T](name: T) { println(name); }
fn forget[T](name: T) { greet(name); }
fn main() { forget(1); forget(\"one\"); println(\"end\"); }
";

#[test]
fn each_command_warns_once_and_goes_on() {
    let folder = Folder::with(FORGETFUL);
    for command in ["check", "build -o built", "run", "run --interpret", "pgo -o guided", "explain", "report"] {
        let ran = folder.kelvin(&format!("{command} main.kel")).ok();
        assert_eq!(ran.stderr.matches("warning: this coroutine is dropped").count(), 1, "{command}: {ran:?}");
        assert!(ran.stderr.contains("main.kel:2:25") && !ran.stdout.contains("dropped"), "{command}: {ran:?}");
    }
    assert_eq!(folder.shell("./built").ok().stdout, "end\n");
}

#[test]
fn every_place_is_named_in_imported_files_too() {
    let folder = Folder::with("import \"many.kel\";\nfn main() { many(); }");
    folder.write("many.kel", format!("coro idle() {{}}\npub fn many() {{\n{}}}", "idle();\n".repeat(80)));
    assert_eq!(folder.kelvin("check main.kel").ok().stderr.matches("--> many.kel:").count(), 80);
}

#[test]
fn check_gives_scripts_one_object_for_each_message() {
    let folder = Folder::with("fn main() {\n  let é = \"é\"; let b = 1;\n}");
    let lines = folder.kelvin("check main.kel --json").ok().json_lines();
    let second = json!({"severity": "warning", "file": "main.kel", "line": 2, "column": 20, "message": "the variable `b` is never used"});
    assert_eq!(lines[1..], [second]);
    folder.write("main.kel", "fn main() { x; }");
    let error =
        json!({"severity": "error", "file": "main.kel", "line": 1, "column": 13, "message": "unknown name `x`"});
    assert_eq!(folder.kelvin("check main.kel --json").fails(1, "").json_lines(), [error]);
    assert!(folder.kelvin("check none.kel --json").fails(1, "").json_lines()[0]["line"].is_null());
}
