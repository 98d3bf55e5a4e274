//! Programs at the edge of their stack, memory and output, and the runtime under stress.

use std::fs;
use std::path::Path;

use crate::common::{Folder, Ran, entries};
use crate::{Machine, SQUARES, machines, quoted};

pub const TWO_GIGABYTES: &str = "ulimit -v 2000000;";

#[test]
fn stack_overflow_is_a_panic() {
    let folder = Folder::with(
        "fn down(n: int) -> int { if n < 0 { return 0; } return down(n + 1) / 3 - down(n + 2); }
         fn main() { println(\"before\"); println(down(args().len())); }",
    );
    let targets = machines("overflowing the stack on AArch64").into_iter().map(|Machine { flags, .. }| flags);
    for how in targets.chain(["-O0".into(), "--interpret".into()]) {
        let ran = folder.kelvin(&format!("run main.kel {how}")).fails(101, "panic: stack overflow");
        assert_eq!(ran.stdout, "before\n");
    }
}

#[test]
fn a_field_of_nil_is_not_loaded_ahead_of_what_guards_it() {
    for (guard, status, message) in [
        ("sum += 1 / int(p != nil);", 101, "division by zero"),
        ("if i == 3 { println(i); } sum += 1 / int(p != nil);", 101, "division by zero"),
        ("if p == nil { sum += 1 / int(p != nil); }", 101, "division by zero"),
        ("sum += [7][int(p == nil)];", 101, "index out of bounds"),
        ("if p == nil { sum += [7][3]; }", 101, "index out of bounds"),
        ("if p == nil { stop(); }", 3, ""),
        ("while p == nil { sum += 1; if sum > n { stop(); } }", 3, ""),
        ("if p == nil { continue; }", 0, ""),
        ("if i == 3 { println(i); }", 101, "unwrapped nil"),
    ] {
        let folder = Folder::with(&format!(
            "struct Node {{ value: int }}
             @noinline fn stop() {{ exit(3); }}
             @noinline fn total(p: Node?, n: int) -> int {{
                 var sum = 0;
                 for i in 0..n {{ {guard} sum += p!.value * i; }}
                 return sum;
             }}
             fn main() {{ let n = args().len() + 100; println(total(Node(value: n), n)); println(total(nil, n + 1)); }}"
        ));
        let [plain, optimized] = ["-O0", "-O2"]
            .map(|level| folder.kelvin(&format!("run main.kel --interpret {level}")).fails(status, message).stdout);
        assert_eq!(plain, optimized, "{guard}");
    }
}

#[test]
fn a_huge_array_is_a_panic() {
    let folder =
        Folder::with("fn main() { println(\"before\"); let a = [(1, 2.0); parse_int(args()[0])!]; println(a[7]); }");
    folder.kelvin("build main.kel").ok();
    // At 16 bytes each, the size of the last three wraps.
    for length in [1 << 42, 1 << 60, (1 << 60) + 1, i64::MAX] {
        for program in ["./main", "kelvin run main.kel --interpret --"] {
            let ran = folder.shell(&format!("{program} {length}")).fails(101, "panic: out of memory");
            assert_eq!(ran.stdout, "before\n");
        }
    }
}

#[test]
fn running_out_of_memory_is_a_panic() {
    for (body, ways) in [
        ("var s = \"x\"; while s[0] == 'x' { s = s + s; }", &["", "--interpret"][..]),
        ("let all: [[int]] = []; while all.len() == 0 || all[0][args().len()] == 1 { all.push([1; 100000]); }", &[""]),
        ("var last: Node? = nil; while true { last = Node(next: last, pad: (1, 2, 3, 4)); kept = last; }", &[""]),
    ] {
        let items = "struct Node { next: Node?, pad: (int, int, int, int) } var kept: Node? = nil;";
        let folder = Folder::with(&format!("{items} fn main() {{ println(\"before\"); {body} println(kept!.pad); }}"));
        for how in ways {
            let ran = folder.shell(&format!("{TWO_GIGABYTES} kelvin run main.kel {how}"));
            assert_eq!(ran.fails(101, "panic: out of memory").stdout, "before\n");
        }
    }
}

#[test]
fn the_compiler_and_its_programs_run_in_two_gigabytes_on_any_number_of_cores() {
    let functions: String = (0..2000).map(|n| format!("export fn f{n}(x: int) {{ println(x + {n}); }}\n")).collect();
    let folder = Folder::with(SQUARES);
    folder.write("wide.kel", functions + "fn main() { println([1; 50_000_000].len()); }");
    // What rayon and glibc choose on 64 cores.
    let ran = folder.shell(&format!(
        "set -e; {TWO_GIGABYTES} export RAYON_NUM_THREADS=64 MALLOC_ARENA_MAX=512
         kelvin run main.kel --interpret -- 10; kelvin pgo main.kel --no-compare -- 10 >/dev/null; ./main 10
         kelvin run wide.kel"
    ));
    assert_eq!(ran.ok().stdout, "120\n120\n50000000\n");
}

#[test]
fn a_closed_pipe_ends_a_program_quietly_and_a_full_disk_does_not() {
    let folder = Folder::with("fn main() { while true { println(\"y\"); } }");
    for how in ["", "--interpret"] {
        for signals in ["", "trap '' PIPE;"] {
            let ran = folder.shell(&format!("ulimit -t 60; {signals} kelvin run main.kel {how} | head -n 1"));
            assert_eq!((&*ran.stdout, &*ran.stderr), ("y\n", ""));
        }
        folder.shell(&format!("ulimit -t 60; kelvin run main.kel {how} >/dev/full")).fails(1, "space left");
    }
}

#[test]
fn ten_gigabytes_of_garbage_need_under_64_megabytes() {
    let folder = Folder::with(
        "struct Cell { a: (int, int, int, int), b: (int, int, int, int) }
         var cell: Cell? = nil;
         var row = [0];
         fn main() {
             for turn in 0..30_000 {
                 for i in 0..2000 { cell = Cell(a: (i, i, i, i), b: (i, i, i, turn)); }
                 for i in 0..20 { row = [turn; 500]; }
                 row = [turn; 16_000];
             }
             assert(cell!.b.3 == row[0]);
             print(read_file(\"/proc/self/status\")!);
         }",
    );
    let ran = folder.kelvin("run main.kel --alloc-stats").ok();
    let peak = ran.stdout.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    println!("a peak of {} KiB for {} bytes", peak.trim(), ran.figure("bytes allocated"));
    assert!(ran.figure("bytes allocated") >= 10_000_000_000 && peak.trim().parse::<u64>().unwrap() < 62_500);
}

/// Builds a conformance program as `program`, and gives what runs it after some variables are set.
fn build<'a>(folder: &'a Folder, source: &'a Path, flags: &str) -> impl Fn(&str) -> Ran + 'a {
    folder.kelvin(&format!("build {} -o program --alloc-stats {flags}", quoted(source))).ok();
    let text = fs::read_to_string(source).unwrap();
    move |variables| {
        let directive = |prefix| text.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim);
        let input = Some(source.with_extension("in")).filter(|path| path.exists()).unwrap_or("/dev/null".into());
        let args = directive("// args:").unwrap_or("");
        // In a fresh folder, since some programs write files.
        let program = quoted(&folder.path("program"));
        let ran = Folder::new().shell(&format!("{variables} {program} {args} <{}", quoted(&input)));
        let status = directive("// exit:").map_or(0, |status| status.parse().unwrap());
        let is_right = ran.status == status && ran.bytes == fs::read(source.with_extension("out")).unwrap();
        assert!(is_right, "{} with {variables:?}: {ran:?}", source.display());
        ran
    }
}

/// The runtime is built with UBSan, which ends the program at the first fault. Small programs run again with a
/// collection at every allocation.
#[test]
fn conformance_programs_pass_under_ubsan_and_constant_collection() {
    const SMALL: u64 = 3000;
    let folder = Folder::new();
    folder.script("ubsan-cc", "exec cc -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all \"$@\"");
    let mut stressed = 0;
    for source in entries("tests/conformance", Some("kel")) {
        let run = build(&folder, &source, "--linker ./ubsan-cc -O0 --profile-generate");
        assert!(folder.read("program").windows(14).any(|bytes| bytes == b"__ubsan_handle"));
        if (1..SMALL).contains(&run("").figure("allocations")) {
            stressed += u32::from(run("KELVIN_GC_STRESS=1").figure("collections") > 0);
        }
        fs::remove_file(folder.path("program.kprof")).unwrap();
    }
    println!("{stressed} programs were stressed");
    assert!(stressed >= 40);
}
