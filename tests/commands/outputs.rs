//! No command destroys a file, and a failed write leaves the old contents whole.

use crate::common::Folder;
use crate::profiles::show;
use crate::{HELLO, SQUARES};

#[test]
fn a_default_name_replaces_only_kelvins_own_file() {
    let folder = Folder::with(HELLO);
    for (command, name) in [
        ("build main.kel", "main"),
        ("build main.kel --emit obj", "main.o"),
        ("build --emit runtime", "libkelvin.a"),
        ("report main.kel", "main.html"),
        ("pgo main.kel --no-compare", "main"),
        ("pgo main.kel --no-compare -o fast", "fast.kprof"),
        ("pgo main.kel --no-compare --report", "main.html"),
        ("man -o pages", "pages/kelvin-run.1"),
        ("bench --compile-time=growth --shapes branches --shrink 5000 --rounds 1 --keep .", "branches-2/main.kel"),
    ] {
        folder.write(name, "mine");
        folder.kelvin(command).fails(2, &format!("{name}` exists, and is not"));
        assert_eq!(folder.text(name), "mine");
        std::fs::remove_file(folder.path(name)).unwrap();
        folder.shell(&format!("kelvin {command} && kelvin {command} && rm {name}")).ok();
    }
}

#[test]
fn what_a_c_compiler_made_is_the_users_own() {
    let folder = Folder::with(HELLO);
    folder.write("lib.kel", "export fn answer() -> int { return 42; }");
    folder.write("host.c", "long answer(void); int main(void) { return answer(); }");
    folder
        .shell(
            "set -e; kelvin build lib.kel --emit obj; kelvin build --emit runtime -o rt.a; cc -c host.c -o main.o
             cc main.o lib.o rt.a -lm -lpthread -o main; ar rcs libkelvin.a main.o",
        )
        .ok();
    for kind in ["exe", "obj", "runtime"] {
        folder.kelvin(&format!("build main.kel --emit {kind}")).fails(2, "exists, and is not");
    }
    assert_eq!(folder.shell("./main").status, 42);
    assert_eq!(folder.shell("kelvin build main.kel -o main && ./main").ok().stdout, "hello\n");
}

#[test]
fn a_program_is_known_by_its_comment_or_its_symbols() {
    let folder = Folder::with(HELLO);
    for change in ["strip main", "objcopy --remove-section .comment main"] {
        folder.shell(&format!("kelvin build main.kel && {change} && kelvin build main.kel")).ok();
    }
    for target in ["aarch64-apple-darwin", "aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"] {
        folder.kelvin(&format!("build main.kel --emit obj --target {target}")).ok();
    }
}

#[test]
fn only_a_profile_replaces_a_profile() {
    let folder = Folder::with(SQUARES);
    folder.train("runs", "30");
    folder.shell("ln -s runs soft && ln runs hard").ok();
    let before = folder.read("runs");
    for command in [
        "build main.kel -o runs",
        "build main.kel --emit asm -o soft",
        "build main.kel --depfile hard",
        "build --emit runtime -o runs",
        "report main.kel -o runs",
        "pgo main.kel -o runs",
        "pgo main.kel --report=soft",
    ] {
        folder.kelvin(command).fails(2, "is a profile");
    }
    assert_eq!(folder.read("runs"), before);
    folder.shell("chmod 600 runs && kelvin profile merge runs hard -o soft && test -L soft").ok();
    assert_eq!(show(&folder, "runs")["runs"], 2);
    assert_eq!(folder.shell("stat -c %a runs").stdout, "600\n");
}

#[test]
fn what_the_c_compiler_reads_is_an_input() {
    let folder = Folder::with(HELLO);
    folder.write("side.c", "#include \"table.inc\"\n");
    folder.write("table.inc", "int table;\n");
    folder.script("my-cc", "exec cc \"$@\"");
    folder.shell("cc -c side.c && ar rcs libside.a side.o").ok();
    for flags in ["--link side.c -o table.inc", "-L. -lside -o libside.a", "--linker ./my-cc -o my-cc"] {
        for command in ["build", "pgo"] {
            folder.kelvin(&format!("{command} main.kel {flags}")).fails(2, "is an input");
        }
    }
}

#[test]
fn an_input_need_not_have_a_name_in_utf_8() {
    let folder = Folder::with(HELLO);
    let line = "name=$(printf 'caf\\351'); cp main.kel \"$name\"; kelvin build \"$name\" -o \"$name\"";
    folder.shell(line).fails(2, "is an input");
}

#[test]
fn two_outputs_never_share_a_file() {
    let folder = Folder::with(HELLO);
    folder.shell("ln -s app ahead && ln -s . here && echo 1 >one && ln one two").ok();
    let before = folder.names("");
    for command in [
        "build main.kel -o app --depfile ahead",
        "build main.kel -o app --depfile here/app",
        "build main.kel -o one --depfile two",
        "build main.kel -o app --profile-generate=app",
        "build main.kel --profile-sample --depfile main.kprof",
        "build main.kel -o - --depfile /dev/stdout",
        "build --emit runtime --depfile libkelvin.a",
        "pgo main.kel -o app --report=ahead",
        "pgo main.kel -o -",
    ] {
        folder.kelvin(command).fails(2, "would replace another output");
    }
    folder.kelvin("build main.kel -o /dev/null --depfile /dev/null").ok();
    assert_eq!(folder.names(""), before);
}

#[test]
fn links_pipes_and_descriptors_are_written_through() {
    let folder = Folder::with(HELLO);
    let ir = folder.kelvin("build main.kel --emit ir").ok().stdout;
    folder
        .shell(
            "set -e; emit() { kelvin build main.kel --emit ir -o \"$1\"; }
             ln -s later ahead; emit ahead; test -L ahead
             mkfifo pipe; cat pipe >piped & emit pipe; wait; test -p pipe
             { echo before; emit /dev/stdout; emit -; echo after; } >log
             echo before >third; emit /dev/fd/3 3>>third",
        )
        .ok();
    assert_eq!([folder.text("later"), folder.text("piped")], [&*ir; 2]);
    assert_eq!(
        [folder.text("log"), folder.text("third")],
        [format!("before\n{ir}{ir}after\n"), format!("before\n{ir}")]
    );
    folder.shell("kelvin build main.kel --emit ir -o - >>main.kel").fails(2, "is an input");
}

#[test]
fn a_dash_is_standard_output() {
    let folder = Folder::with(SQUARES);
    folder.train("p", "30");
    for command in
        ["build main.kel", "build main.kel --emit obj", "build --emit runtime", "report main.kel", "profile merge p"]
    {
        folder.kelvin(&format!("{command} -o named")).ok();
        assert!(folder.kelvin(&format!("{command} -o -")).ok().bytes == folder.read("named"), "{command}");
    }
    assert!(folder.kelvin("build main.kel --depfile -").ok().stdout.starts_with("main: main.kel\n"));
    assert!(folder.kelvin("man -o -").ok().stdout.contains(".TH kelvin"));
    folder.kelvin("run main.kel --profile-generate=-").fails(2, "name a file");
    assert!(!folder.path("-").exists());
}

#[test]
fn a_write_that_finds_no_room_changes_nothing() {
    let branches = "if t % 3 == 0 { t += 5; } else { t ^= 9; }\n".repeat(200);
    let folder = Folder::with(&format!("fn main() {{ var t = args().len(); {branches} println(t); }}"));
    let train = "run main.kel -O0 --interpret --profile-generate=p";
    for (command, name) in
        [(train, "p"), ("profile merge p -o sum", "sum"), ("build main.kel -O0 --emit obj", "main.o")]
    {
        folder.kelvin(command).ok();
        let before = (folder.read(name), folder.names(""));
        // In blocks of 512 bytes: room for only a part of what is to be written.
        let limit = if name == "p" { before.0.len() / 512 + 1 } else { 1 };
        folder.shell(&format!("ulimit -f {limit}; kelvin {command}")).fails(1, "file too large");
        assert!((folder.read(name), folder.names("")) == before, "{command}");
    }
    folder.write("main.kel", HELLO);
    let object = folder.read("main.o");
    folder.kelvin("build main.kel --emit obj --depfile /dev/full").fails(1, "no space");
    assert_eq!(folder.read("main.o"), object);
}
