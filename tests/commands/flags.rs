//! Subcommands, flags and exit statuses.

use crate::common::{AARCH64, Folder, entries, in_repository};
use crate::{HELLO, SQUARES, quoted};

#[test]
fn run_passes_on_arguments_input_output_and_status() {
    let folder = Folder::with("fn main() -> int { println(args(), read_line()); eprintln(\"aside\"); return 7; }");
    for how in ["", "--interpret", "-O0", "-O1", "-Os"] {
        let ran = folder.shell(&format!("echo line | kelvin run main.kel {how} -- 'a b' -O0 --help"));
        assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (7, "[a b, -O0, --help]line\n", "aside\n"));
    }
    assert_eq!(folder.names(""), ["main.kel"]);
}

#[test]
fn build_names_its_output_after_the_file() {
    let folder = Folder::new();
    folder.write("src/greet.kel", HELLO);
    assert_eq!(folder.shell("kelvin build src/greet.kel && ./greet").ok().stdout, "hello\n");
    folder.shell("kelvin build src/greet.kel --emit obj && kelvin build --emit runtime").ok();
    assert_eq!(folder.names(""), ["greet", "greet.o", "libkelvin.a", "src"]);
    assert_eq!(folder.shell("cc greet.o libkelvin.a -lm -lpthread && ./a.out").ok().stdout, "hello\n");
}

#[test]
fn an_error_in_a_file_has_status_1_and_a_place() {
    let folder = Folder::with("fn main() {\n    println(totl);\n}\n");
    for command in ["check", "run", "build", "explain", "pgo"] {
        let ran = folder.kelvin(&format!("{command} main.kel")).fails(1, "main.kel:2:13");
        assert!(ran.stdout.is_empty() && ran.stderr.contains("println(totl);"), "{ran:?}");
        folder.kelvin(&format!("{command} absent.kel")).fails(1, "cannot read `absent.kel`: there is no such file");
    }
    folder.write("main.kel", HELLO);
    let ran = folder.kelvin("check main.kel").ok();
    assert_eq!(ran.stdout + &ran.stderr, "");
    folder.kelvin("check .").fails(1, "it is a folder");
    assert_eq!(folder.names(""), ["main.kel"]);
}

#[test]
fn wrong_usage_has_status_2_and_says_what_is_right() {
    let folder = Folder::with(SQUARES);
    for (args, message) in [
        ("", "Usage:"),
        ("biuld main.kel", "'build'"),
        ("main.kel", "kelvin run main.kel"),
        ("run main.kel 10", "arguments go after `--`"),
        ("build", "<FILE>"),
        ("build --emit obj", "name the source file"),
        ("build main.kel -O3", "0, 1, 2, s"),
        ("build main.kel --emit llvm", "exe, obj, ir, json, clif, asm, runtime"),
        ("build main.kel --disable inlin", "did you mean `inline`?"),
        ("build main.kel -O0 --disable split", "native code needs `split`"),
        ("build main.kel --print-after elid", "did you mean `elide`?"),
        ("build main.kel --set inline.caller-grwth=1", "did you mean `inline.caller-growth`?"),
        ("build main.kel --set inline.caller-growth", "KNOB=VALUE"),
        ("build main.kel --set inline.caller-growth=-1", "inline.caller-growth"),
        ("build main.kel --set inline.program-growth=nan", "inline.program-growth"),
        ("build main.kel --target riscv64gc-unknown-linux-gnu", "aarch64"),
        ("build main.kel --target x86_64-unknown-linux-gnu --cpu haswel", "did you mean `haswell`?"),
        ("build main.kel --target aarch64-apple-darwin", "--emit obj"),
        ("build main.kel --profile-generate --profile-use p", "cannot be used with"),
        ("run main.kel --count", "--interpret"),
        ("explain main.kel --pass layuot", "did you mean `layout`?"),
        ("opt main.kir --passes flod", "did you mean `fold`?"),
        ("pgo main.kel --profile-use p", "makes its own profile"),
        ("pgo main.kel --train \"'1\"", "unclosed quote"),
    ] {
        assert_eq!(folder.kelvin(args).fails(2, message).stdout, "");
    }
    assert_eq!(folder.names(""), ["main.kel"]);
}

#[test]
fn listings_go_to_standard_output_or_a_file() {
    let folder = Folder::with(SQUARES);
    for (flags, part) in [
        ("--emit ir", "kelvin-ir 1"),
        ("--emit clif", "block0"),
        ("--emit asm --target x86_64-unknown-linux-gnu", "imul"),
        (&format!("--emit asm --target {AARCH64}"), " x0"),
    ] {
        let listing = folder.kelvin(&format!("build main.kel {flags}")).ok().stdout;
        assert!(listing.contains(part), "{listing}");
        assert_eq!(folder.kelvin(&format!("build main.kel {flags} -o listing")).ok().stdout, "");
        assert_eq!(folder.text("listing"), listing);
    }
}

#[test]
fn the_cpu_decides_the_instructions() {
    let folder = Folder::with("fn main() { println(popcount(args().len() + 254)); }");
    let uses_popcnt = |cpu| {
        let flags = format!("build main.kel --emit asm --target x86_64-unknown-linux-gnu {cpu}");
        folder.kelvin(&flags).ok().stdout.contains("popcnt")
    };
    assert_eq!((uses_popcnt(""), uses_popcnt("--cpu haswell")), (false, true));
    assert_eq!(folder.kelvin("run main.kel --cpu native -- x").ok().stdout, "8\n");
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = Folder::with(HELLO);
    let without_tools = |args: &str| folder.shell(&format!("k=$(command -v kelvin); PATH=/absent \"$k\" {args}"));
    without_tools("build main.kel").fails(1, "install a C compiler (Debian: gcc");
    if cfg!(target_arch = "x86_64") {
        without_tools(&format!("build main.kel --target {AARCH64}")).fails(1, "gcc-aarch64-linux-gnu");
    }
    folder.kelvin("build main.kel --linker absent-cc").fails(1, "cannot find `absent-cc`");
    assert_eq!(without_tools("run main.kel --interpret").ok().stdout, "hello\n");
    without_tools("build main.kel --emit obj").ok();
}

#[test]
fn the_depfile_lists_every_file_read() {
    let folder = Folder::with("import \"my lib/a$#.kel\"; fn main() { greet(); }");
    folder.write("my lib/a$#.kel", "pub fn greet() { println(1); }");
    folder.train("p.kprof", "");
    folder.kelvin("build main.kel --profile-use p.kprof -o 'my app' --depfile app.d").ok();
    let import = "my\\ lib/a$$\\#.kel";
    assert_eq!(folder.text("app.d"), format!("my\\ app: main.kel {import} p.kprof\nmain.kel:\n{import}:\np.kprof:\n"));
}

#[test]
fn passes_can_be_watched_and_steered() {
    let folder = Folder::with(SQUARES);
    let build = |flags: &str| folder.kelvin(&format!("build main.kel --emit ir {flags}")).ok();
    assert!(!build("").stdout.contains("call square") && build("--disable inline").stdout.contains("call square"));
    let printed = build("--print-after inline").stderr;
    assert!(printed.contains("; after inline\nfn main") && !printed.contains("; after layout"), "{printed}");
    assert!(build("--print-after all").stderr.contains("; after layout"));

    let statistics = build("--stats").stderr;
    let row: Vec<&str> = statistics.lines().find(|it| it.starts_with("inline")).unwrap().split_whitespace().collect();
    assert!(statistics.starts_with("pass") && row[2].parse::<u32>().unwrap() > 0, "{statistics}");
    let times = folder.kelvin("build main.kel --time-passes").ok().stderr;
    for stage in ["parse and check", "lower", "inline", "back end", "link", "total"] {
        assert!(times.contains(&format!(" ms  {stage}\n")), "{times}");
    }
}

#[test]
fn bisecting_stops_the_changes_and_keeps_the_result() {
    let folder = Folder::with(SQUARES);
    let run = |limit: u32| folder.kelvin(&format!("run main.kel --interpret --count --bisect {limit} -- 10")).ok();
    let runs = [0, 5, 1_000_000].map(run);
    assert!(runs.iter().all(|ran| ran.stdout == "120\n"));
    assert!(runs[0].stderr.contains("bisect: made 0 of") && runs[1].stderr.contains("; number 5 is "), "{runs:?}");
    assert!(runs[2].figure("instructions") < runs[0].figure("instructions"));
}

#[test]
fn allocations_are_counted() {
    let folder = Folder::with(
        "struct Node { next: Node?, value: int } var last: Node? = nil;
         fn main() { for i in 0..1000 { last = Node(next: last, value: i); } println(last!.value); }",
    );
    for how in ["", "--interpret"] {
        let ran = folder.kelvin(&format!("run main.kel --alloc-stats {how}")).ok();
        assert_eq!(["allocations", "bytes allocated", "collections"].map(|it| ran.figure(it)), [1000, 16_000, 0]);
    }
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let folder = Folder::with("fn main() { oops; }");
    let has_colour = |variables| {
        let line = format!("unset NO_COLOR; {variables} kelvin check main.kel");
        folder.shell(&line).fails(1, "oops").stderr.contains('\x1b')
    };
    assert_eq!(["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(has_colour), [false, true, false]);
}

#[test]
fn explain_has_its_json_keys_and_puts_the_hottest_first() {
    let folder = Folder::with(SQUARES);
    folder.train("p.kprof", "300");
    let explain = |flags: &str| folder.kelvin(&format!("explain main.kel --json {flags}")).ok().json_lines();
    let (plain, guided) = (explain(""), explain("--profile-use p.kprof"));
    for key in ["pass", "file", "line", "column", "function", "callee", "applied", "count", "reason"] {
        assert!(plain.iter().chain(&guided).all(|verdict| verdict.get(key).is_some()), "{key}");
    }
    assert!(!plain.is_empty() && plain.iter().all(|verdict| verdict["count"].is_null()));
    assert!(guided.iter().map(|verdict| verdict["count"].as_u64()).rev().is_sorted(), "{guided:#?}");
    let call = folder.verdict("--profile-use p.kprof", "inline", "sum += square");
    assert_eq!((&call["callee"], &call["applied"], &call["count"]), (&"square".into(), &true.into(), &100.into()));
    assert!(explain("--pass split --disable elide")[0]["frame_bytes"].as_u64().unwrap() >= 16);
}

#[test]
fn opt_reads_what_build_emits() {
    let folder = Folder::with(SQUARES);
    folder.kelvin("build main.kel -O0 --disable split --emit ir -o main.kir").ok();
    assert_eq!(folder.kelvin("opt main.kir --passes pipeline --verify --run -- 10").ok().stdout, "120\n");
    assert!(!folder.kelvin("opt main.kir --passes inline,fold").ok().stdout.contains("call square"));
    let list = folder.kelvin("opt --list").ok().stdout;
    for name in ["split", "elide", "tre", "inline", "promote", "size", "layout"] {
        assert!(list.contains(&format!("\n  {name} ")), "{list}");
    }
    folder.write("bad.kir", "kelvin-ir 1\nfn f() {\n    retrun\n}\n");
    folder.kelvin("opt bad.kir").fails(1, "bad.kir:3:5");
}

#[test]
fn ir_text_builds_and_runs_as_its_source_does() {
    let folder = Folder::with(SQUARES);
    folder.train("p", "300");
    for flags in ["-O0 --disable split", "-O1", "", "--profile-use p"] {
        folder.kelvin(&format!("build main.kel --emit ir -o app.kir {flags}")).ok();
        let ran = folder.shell(
            "set -e; kelvin check app.kir; kelvin build app.kir -g --verify; ./app 10
             kelvin run /dev/stdin --interpret -- 10 <app.kir; kelvin run app.kir -O0 -- ten",
        );
        assert_eq!(ran.fails(101, "main.kel:9:").stdout, "120\n120\n");
    }
    folder.kelvin("report app.kir").succeeds_saying("app.html");
    folder.kelvin("build main.kel --emit ir -o app.kir --profile-generate").ok();
    folder.kelvin("run app.kir").fails(1, "has counters");
    folder.write("app.kir", "; By hand.\nkelvin-ir 1\nfn main() -> int {\n    return 7\n}\n");
    assert_eq!(folder.kelvin("run app.kir -g").status, 7);
}

#[test]
fn objects_do_not_depend_on_the_run_or_the_threads() {
    let (folder, source) = (Folder::new(), quoted(&in_repository("samples/bench/json/json.kel")));
    let objects = [1, 4, 4].map(|threads| {
        folder.shell(&format!("RAYON_NUM_THREADS={threads} kelvin build {source} --emit obj")).ok();
        folder.read("json.o")
    });
    assert!(objects[0] == objects[1] && objects[1] == objects[2]);
}

#[test]
fn every_conformance_program_becomes_a_mach_o_object() {
    let folder = Folder::new();
    for (cpu, cpu_type) in [("x86_64", 7), ("aarch64", 12)] {
        for program in entries("tests/conformance", Some("kel")) {
            folder.kelvin(&format!("build {} --target {cpu}-apple-darwin --emit obj -o out.o", quoted(&program))).ok();
            assert_eq!(folder.read("out.o")[..8], [0xcf, 0xfa, 0xed, 0xfe, cpu_type, 0, 0, 1]);
        }
    }
}
