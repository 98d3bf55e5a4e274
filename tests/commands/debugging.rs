//! `-g` and the unwind tables, read by the tools that they are for.

use crate::common::{AARCH64, Folder, has_tools};

/// At -O2, `upto` is fused into `main` and `outer` is inlined into both.
const NESTED: &str = "\
coro upto(n: int) yields int {
    for i in 0..n {
        yield outer(i);
    }
}

@noinline fn leaf(x: int) -> int {
    println(x);
    return x + 1;
}

@inline fn outer(x: int) -> int {
    return 3 * leaf(x);
}

fn main() {
    var sum = 0;
    for i in upto(parse_int(args()[0])!) {
        sum += i;
    }
    println(sum);
}
";

/// The frames at a breakpoint, without their numbers, addresses and arguments.
fn backtrace(folder: &Folder, breakpoint: &str) -> Vec<String> {
    let line = format!("DEBUGINFOD_URLS= gdb -nx -batch -ex 'break {breakpoint}' -ex 'run 3' -ex backtrace ./main");
    let frame = |line: &str| {
        let frame = line.strip_prefix('#')?.split_once(' ')?.1.trim_start();
        let (name, rest) = frame.split_once(" in ").map_or(frame, |(_, name)| name).split_once(" (")?;
        Some(format!("{name} {}", rest.rsplit_once(") ")?.1))
    };
    folder.shell(&line).ok().stdout.lines().filter_map(frame).collect()
}

#[test]
fn gdb_breaks_on_a_line_and_shows_inlined_and_fused_frames() {
    if !has_tools(&["gdb"], "debugging a program") {
        return;
    }
    let folder = Folder::with(NESTED);
    let frames = ["leaf at main.kel:8", "outer at main.kel:13", "upto at main.kel:3", "main at main.kel:18"];
    for (level, has_symbols) in [("-O0", true), ("-O2", false)] {
        folder.kelvin(&format!("build main.kel -g {level}")).ok();
        let symbols = folder.shell("nm main").ok().stdout;
        assert_eq!(["kel.outer", "kel.upto"].map(|name| symbols.contains(name)), [has_symbols; 2]);
        assert_eq!(backtrace(&folder, "main.kel:8")[..4], frames);
        assert_eq!(backtrace(&folder, "outer")[..3], frames[1..]);
    }
}

#[test]
fn gdb_shows_variables_and_the_sources_of_the_library() {
    if !has_tools(&["gdb"], "debugging a program") {
        return;
    }
    let folder = Folder::with(
        "import \"std/text\";
        struct Point { x: int, y: float }
        fn show(count: int, point: Point) {
            var (twice, is_odd) = (2 * count, count % 2 == 1);
            twice += 1;
            println(twice, is_odd, point.x, repeat(\"a\", count));
        }
        fn main() { show(21, Point(x: 3, y: 0.5)); }",
    );
    folder.kelvin("build main.kel -g -O0").ok();
    let commands = ["break main.kel:6", "break repeat", "run", "info locals", "print *point", "continue", "list"];
    let commands = commands.map(|it| format!("-ex '{it}'")).join(" ");
    let said = folder.shell(&format!("DEBUGINFOD_URLS= gdb -nx -batch {commands} ./main")).ok().stdout;
    for part in ["show (count=21, ", "twice = 43", "is_odd = true", "{x = 3, y = 0.5}", "pub fn repeat("] {
        assert!(said.contains(part), "no `{part}` in {said}");
    }
}

#[test]
fn every_function_can_be_unwound_without_debug_information() {
    if !has_tools(&["readelf"], "reading unwind tables") {
        return;
    }
    let folder = Folder::with(NESTED);
    for target in ["x86_64-unknown-linux-gnu", AARCH64] {
        folder.kelvin(&format!("build main.kel -O0 --emit obj --target {target}")).ok();
        let text = folder.shell("readelf --wide --sections --symbols --debug-dump=frames main.o").ok().stdout;
        let functions = text.lines().filter(|line| line.contains(" FUNC ") && !line.contains(" UND ")).count();
        assert!(functions > 4 && !text.contains(".debug_"), "{text}");
        assert_eq!(text.matches(" FDE ").count(), functions);
    }
}

#[test]
fn debug_information_is_valid_and_changes_no_code() {
    if !has_tools(&["llvm-dwarfdump-22", "llvm-objdump-22"], "verifying DWARF") {
        return;
    }
    let folder = Folder::with(NESTED);
    for target in ["x86_64-unknown-linux-gnu", AARCH64, "aarch64-apple-darwin"] {
        let code = |flags: &str| {
            folder.kelvin(&format!("build main.kel --emit obj --target {target} {flags}")).ok();
            folder.shell("llvm-objdump-22 --full-contents -j .text -j __text main.o").ok().stdout
        };
        let plain = code("");
        assert!(plain.contains("Contents of section") && plain == code("-g"));
        folder.shell("llvm-dwarfdump-22 --verify main.o").ok();
        let entries = folder.shell("llvm-dwarfdump-22 main.o").ok().stdout;
        assert!(entries.contains("DW_TAG_inlined_subroutine") && entries.contains("\"outer\""), "{entries}");
    }
}

#[test]
fn a_mapped_folder_leaves_no_trace() {
    let [first, second] = [(); 2].map(|()| {
        let folder = Folder::new();
        folder.write("real/main.kel", NESTED);
        folder.write("real/side.c", "int side;");
        let flags = "-g --link side.c --file-prefix-map /=/root --file-prefix-map \"$PWD=/src\"";
        folder.shell(&format!("ln -s real link; cd link; kelvin build \"$PWD/main.kel\" {flags}")).ok();
        folder.shell("real/main none").fails(101, " /src/main.kel:18:");
        folder.read("real/main")
    });
    assert!(first == second);
}
