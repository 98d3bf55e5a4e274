//! Source as people save it, outputs that must not destroy anything, and the runtime's cache.

use crate::common::Folder;
use crate::{HELLO, SQUARES};

#[test]
fn a_byte_order_mark_and_any_line_ends_change_nothing() {
    for end in ["\r\n", "\r"] {
        let folder = Folder::with(&format!("\u{feff}// A note.{end}{}", SQUARES.replace('\n', end).trim_end()));
        assert_eq!(folder.kelvin("run main.kel -- 10").ok().stdout, "120\n");
        folder.kelvin("run main.kel -- ten").fails(101, "main.kel:10:");
    }
}

#[test]
fn other_encodings_and_lookalikes_are_named() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let folder = Folder::new();
    for (bytes, cause) in [
        (utf16(&format!("\u{feff}{HELLO}"), u16::to_le_bytes), "UTF-16"),
        (utf16(&format!("\u{feff}{HELLO}"), u16::to_be_bytes), "UTF-16"),
        (utf16(HELLO, u16::to_le_bytes), "UTF-16"),
        (b"fn main() { println(\"caf\xe9\"); }".to_vec(), "Latin-1"),
        ("fn main() { println(“hello”); }".into(), "curly"),
        ("fn main() { println(‘h’); }".into(), "curly"),
        (HELLO.replace(' ', "\u{a0}").into(), "no-break space"),
    ] {
        folder.write("main.kel", bytes);
        folder.kelvin("check main.kel").fails(1, cause).fails(1, "main.kel");
    }
}

#[test]
fn every_path_may_hold_spaces_and_accents() {
    let folder = Folder::new();
    folder.write("mes données/carrés à.kel", SQUARES);
    let ran = folder.shell(
        "set -e; mkdir 'tmp é'; export XDG_CACHE_HOME=\"$PWD/mon caché\" TMPDIR=\"$PWD/tmp é\"; cd 'mes données'
         kelvin build 'carrés à.kel' --profile-generate='où ça.kprof'; './carrés à' 10
         kelvin run 'carrés à.kel' --profile-use 'où ça.kprof' --strict-profile -- 10
         kelvin pgo 'carrés à.kel' -o 'très vite' --no-compare -- 10 >/dev/null; './très vite' 10",
    );
    let ran = ran.succeeds_saying("kelvin explain 'carrés à.kel' --profile-use 'très vite.kprof'");
    assert_eq!(ran.stdout, "120\n".repeat(3));
    assert_eq!((folder.names("mon caché/kelvin").len(), folder.names("tmp é").len()), (1, 0));
}

#[test]
fn no_output_overwrites_a_source_file() {
    let main = "import \"part.txt\"; fn main() {}";
    let files = [("main.kel", main), ("part.txt", "// 1"), ("other.kel", "// 2"), ("bare", main), ("c.c", "// 3")];
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder.shell("ln -s main.kel soft && ln main.kel hard && ln -s other.kel out.kprof").ok();
    for args in [
        "build main.kel -o main.kel",
        "build main.kel -o ./part.txt",
        "build main.kel -o other.kel --emit ir",
        "build main.kel -o soft",
        "build main.kel -o hard --emit obj",
        "build main.kel -o c.c --link c.c",
        "build main.kel -o c.c",
        "build main.kel --depfile main.kel",
        "build main.kel --emit runtime -o main.kel",
        "build bare",
        "pgo main.kel -o main.kel",
        "pgo main.kel -o out",
        "build main.kel -o app --depfile ./app",
    ] {
        folder.kelvin(args).fails(2, "error: the output");
    }
    for how in ["", "--interpret"] {
        folder.kelvin(&format!("run main.kel --profile-generate=main.kel {how}")).fails(1, "not a Kelvin profile");
    }
    files.iter().for_each(|(name, text)| assert_eq!(folder.text(name), *text));
}

#[test]
fn a_failed_build_leaves_the_old_output_whole() {
    let folder = Folder::with(HELLO);
    folder.kelvin("pgo main.kel --no-compare").ok();
    let outputs = || (folder.read("main"), folder.read("main.kprof"), folder.names(""));
    let before = outputs();
    for (source, cause) in [("fn main() { oops; }", "oops"), ("extern fn absent(); fn main() { absent(); }", "--link")]
    {
        folder.write("main.kel", source);
        for command in ["build", "pgo"] {
            folder.kelvin(&format!("{command} main.kel")).fails(1, cause);
            assert!(outputs() == before);
        }
    }
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let folder = Folder::with(HELLO);
    folder.kelvin("build main.kel -o absent/app").fails(1, "cannot write `absent/app`: no such file");
    folder.shell("mkdir main && kelvin build main.kel").fails(1, "cannot write `main`: is a directory");
    folder.shell("kelvin build main.kel --emit ir >/dev/full").fails(1, "standard output");
}

#[test]
fn parallel_first_builds_share_the_runtime() {
    let folder = Folder::with(HELLO);
    folder.script("logging-cc", "echo \"$*\" >>\"$LOG\"; exec cc \"$@\"");
    let ran = folder.shell(
        "export XDG_CACHE_HOME=\"$PWD/cache\" LOG=\"$PWD/first\"
         for i in 1 2 3; do kelvin run main.kel --linker ./logging-cc & done; wait
         LOG=\"$PWD/later\" kelvin run main.kel --linker ./logging-cc",
    );
    assert_eq!((ran.stdout, &*ran.stderr), ("hello\n".repeat(4), ""));
    assert_eq!(folder.names("cache/kelvin").len(), 1);
    assert!(folder.text("first").contains("collect.c") && folder.text("later").lines().count() == 1);
}

#[test]
fn a_build_needs_no_cache() {
    let folder = Folder::with(HELLO);
    // Not even root can make a folder inside a file.
    let ran = folder.shell("XDG_CACHE_HOME=\"$PWD/main.kel\" kelvin run main.kel").ok();
    assert_eq!((&*ran.stdout, &*ran.stderr), ("hello\n", ""));
}
