//! The conventions of C compilers: `CC` and its flags, libraries, targets, and rules for make and ninja.

use crate::HELLO;
use crate::common::{AARCH64, Folder, has_aarch64, has_tools};

const CALLS_C: &str = "extern fn answer() -> int; fn main() { println(answer()); }";

#[test]
fn a_c_file_is_optimized_and_takes_the_users_flags() {
    let folder = Folder::with(CALLS_C);
    folder.write("my include/extra.h", "#define EXTRA 20\n");
    folder.write(
        "side.c",
        "#ifndef __OPTIMIZE__\n#define __OPTIMIZE__ 0\n#endif
         #ifdef MORE\n#include <extra.h>\n#warning more\n#else\n#define EXTRA 0\n#endif
         long answer(void) { return __OPTIMIZE__ + EXTRA; }",
    );
    let run = |variables: &str, flags: &str| {
        folder.shell(&format!("{variables} kelvin run main.kel --link side.c {flags}")).ok()
    };
    assert_eq!([run("", "").stdout, run("", "-O0").stdout], ["1\n", "0\n"]);
    let ran = run("CPPFLAGS=-DMORE CFLAGS=\"-O0 -MMD -I 'my include'\"", "");
    assert!(ran.stdout == "20\n" && ran.stderr.contains("#warning more"), "{ran:?}");
    assert_eq!(folder.names(""), ["main.kel", "my include", "side.c"]);
    folder.shell("CFLAGS=\"'\" kelvin build main.kel").fails(2, "CFLAGS has an unclosed quote");
}

#[test]
fn the_compiler_is_a_command_from_the_flag_or_the_environment() {
    let folder = Folder::with(HELLO);
    folder.script("wrap", "echo \"$*\" >>log; exec \"$@\"");
    let ran = folder.shell(
        "set -e; export XDG_CACHE_HOME=\"$PWD/cache\" CFLAGS='-fomit-frame-pointer -fno-PIC -Wpedantic -Werror'
         CC='./wrap cc' LDFLAGS=-Wl,-O1 kelvin run main.kel; CC=absent kelvin run main.kel --linker './wrap cc'",
    );
    assert_eq!(ran.ok().stdout, "hello\nhello\n");
    let log = folder.text("log");
    let collector: Vec<&str> = log.lines().filter(|line| line.contains("collect.c")).collect();
    assert!(collector.len() == 1 && log.matches("-Wl,-O1").count() == 1, "{log}");
    let (_, later) = collector[0].split_once("-fomit-frame-pointer -fno-PIC").unwrap();
    assert!(later.contains("-fno-omit-frame-pointer") && later.contains("-fPIC"), "{later}");
    folder.shell("CC=absent-cc kelvin build main.kel").fails(1, "check the name in CC");
}

#[test]
fn flags_for_c_do_not_change_what_floats_compute() {
    let folder =
        Folder::with("fn main() { println(1e-308 / float(100 + args().len()), \" \", parse_float(\"nan\")); }");
    let expected = folder.kelvin("run main.kel --interpret").ok().stdout;
    assert!(expected.starts_with("1e-310"), "{expected}");
    assert_eq!(folder.shell("CFLAGS='-Ofast -ffast-math' kelvin run main.kel").ok().stdout, expected);
}

#[test]
fn libraries_are_found_when_linking_and_when_running() {
    let folder = Folder::with(CALLS_C);
    folder.write("side.c", "long answer(void) { return 42; }");
    folder
        .shell(
            "set -e; mkdir static 'sha,red'; cc -c -fPIC side.c; ar rcs static/libside.a side.o
             cc -shared -Wl,-soname,libside.so side.o -o sha,red/libside.so",
        )
        .ok();
    for (variables, flags) in [
        ("", "-Lstatic -lside"),
        ("", "-l side -L sha,red"),
        ("", "--link sha,red/libside.so"),
        ("", "--link=-lside --link -Lstatic"),
        ("LDFLAGS='-L sha,red' LDLIBS=-lside", ""),
        ("LDFLAGS='-Lstatic -lside'", ""),
    ] {
        let line = format!("{variables} kelvin run main.kel {flags} && {variables} kelvin build main.kel {flags}");
        assert_eq!(folder.shell(&format!("{line} && cd static && ../main")).ok().stdout, "42\n42\n");
    }
    folder.kelvin("build main.kel -labsent").fails(1, "absent");
}

#[test]
fn the_cache_is_private_follows_the_flags_and_mends_itself() {
    let folder = Folder::with(HELLO);
    let run = |flags: &str| {
        let line = format!("unset XDG_CACHE_HOME; HOME=\"$PWD\" CFLAGS='{flags}' kelvin run main.kel");
        assert_eq!(folder.shell(&line).ok().stdout, "hello\n");
    };
    run("-O0");
    assert_eq!(folder.shell("stat -c %a .cache .cache/kelvin").stdout, "700\n700\n");
    let entry = format!(".cache/kelvin/{}", folder.names(".cache/kelvin")[0]);
    let whole = folder.read(&entry);
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&[], &whole[..whole.len() / 2], &flipped] {
        folder.write(&entry, damaged);
        run("-O0");
        assert!(folder.read(&entry) == whole);
    }
    run("-O0 -g");
    assert_eq!(folder.names(".cache/kelvin").len(), 2);
}

#[test]
fn a_target_is_heeded_or_refused() {
    let folder = Folder::with(HELLO);
    for triple in [
        "aarch64_be-unknown-linux-gnu",
        "aarch64-unknown-linux-gnu_ilp32",
        "aarch64-linux-android",
        "arm64e-apple-darwin",
        "x86_64-unknown-linux-gnux32",
        "x86_64-unknown-linux-gnu-coff",
    ] {
        folder.kelvin(&format!("build main.kel --emit obj --target {triple}")).fails(2, "is not a target");
    }
    let musl = format!("--target {}-unknown-linux-musl", std::env::consts::ARCH);
    folder.kelvin(&format!("build main.kel {musl} --linker cc")).fails(2, "`cc` does not build for");
    if has_tools(&["musl-gcc"], "linking with musl") {
        assert_eq!(folder.shell(&format!("kelvin build main.kel {musl} && ./main")).ok().stdout, "hello\n");
        assert!(!folder.read("main").windows(5).any(|bytes| bytes == b"GLIBC"));
    }
}

#[test]
fn a_compiler_must_build_for_the_target() {
    if !cfg!(target_arch = "x86_64") || !has_aarch64("cross compilers") || !has_tools(&["clang-22"], "cross compilers")
    {
        return;
    }
    let folder = Folder::with(HELLO);
    folder.kelvin(&format!("build --emit runtime --target {AARCH64} --linker cc")).fails(2, "does not build for");
    folder.kelvin("build --emit runtime --linker aarch64-linux-gnu-gcc").fails(2, "does not build for");
    folder.kelvin(&format!("build --emit runtime --target {AARCH64} --linker clang-22 --depfile rt.d")).ok();
    assert_eq!(folder.text("rt.d"), "libkelvin.a:\n");
    let headers = folder.shell("readelf -h libkelvin.a").ok().stdout;
    assert!(headers.contains("AArch64") && !headers.contains("X86-64"), "{headers}");
    assert_eq!(folder.shell(&format!("CC=cc kelvin run main.kel --target {AARCH64}")).ok().stdout, "hello\n");
}

/// How often the tool builds: at first, with nothing to do, after an edit of the import, and after its removal.
fn count_builds(tool: &str, name: &str) -> [usize; 4] {
    let folder = Folder::with(&format!("import {name:?}; fn main() {{}}"));
    let command = "echo >>builds; kelvin build main.kel --emit obj -o app.o --depfile app.d";
    folder.write("Makefile", format!("app.o: main.kel\n\t{command}\n-include app.d\n"));
    folder.write("build.ninja", format!("rule k\n  command = {command}\n  depfile = app.d\nbuild app.o: k main.kel\n"));
    let save = |name: &str, text: &str, hours_ahead: i64| {
        folder.write(name, text);
        let seconds = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().strict_add_signed(3600 * hours_ahead);
        let file = std::fs::File::open(folder.path(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
    };
    let build = || {
        folder.shell(&format!("unset MAKEFLAGS; {tool} >&2")).ok();
        folder.read("builds").len()
    };
    save(name, "", -1);
    let (first, idle) = (build(), build());
    save(name, "", 1);
    let edited = build();
    std::fs::remove_file(folder.path(name)).unwrap();
    save("main.kel", "fn main() {}", -1);
    [first, idle, edited, build()]
}

#[test]
fn make_and_ninja_follow_an_import_of_any_name() {
    for tool in ["make", "ninja"].into_iter().filter(|tool| has_tools(&[tool], "reading a depfile")) {
        let names = " #$:=;|'&*?%[\\\"\t<^`(é".chars().map(|odd| format!("a{odd}b.kel"));
        for name in names.chain(["~a.kel", "a(b)", "a:", "a b/c.kel", ".PHONY"].map(String::from)) {
            assert_eq!(count_builds(tool, &name), [1, 1, 2, 3], "{tool} with {name:?}");
        }
    }
}

#[test]
fn the_depfile_lists_headers_and_libraries() {
    let folder = Folder::with(CALLS_C);
    folder.write("side.c", "#include \"my $#.h\"\n");
    folder.write("my $#.h", "long answer(void) { return 1; }\n");
    folder.shell("ar rcs libnone.a && kelvin build main.kel --link side.c -L. -lnone --depfile main.d").ok();
    let rules = folder.text("main.d");
    assert!(rules.starts_with("main: main.kel side.c "), "{rules}");
    assert!(rules.contains(" my\\ $$\\#.h ./libnone.a\n") && rules.contains("\nmy\\ $$\\#.h:\n"), "{rules}");
    folder.kelvin("build main.kel --emit obj -o a=b --depfile main.d").fails(2, "cannot name `a=b`");
    assert!(folder.text("main.d") == rules && !folder.path("a=b").exists());
}
