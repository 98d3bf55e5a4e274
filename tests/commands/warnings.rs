//! How the commands show warnings. `tests/conformance/warnings` has the kinds.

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
    let folder = Folder::with("import \"many.kel\";\nfn main() {}");
    folder.write("many.kel", format!("coro idle() {{}}\nfn many() {{\n{}}}", "idle();\n".repeat(80)));
    assert_eq!(folder.kelvin("check main.kel").ok().stderr.matches("--> many.kel:").count(), 80);
}
