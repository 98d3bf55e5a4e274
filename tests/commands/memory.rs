//! Memory follows the program: what is dead holds nothing alive in any build, and the heap wastes little.

use std::fs;

use crate::common::{Folder, Ran, entries};

/// Of a program that has printed `/proc/self/status`.
pub fn peak_mib(ran: &Ran) -> u64 {
    let peak = ran.stdout.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.expect("the status has a peak").trim().parse::<u64>().unwrap() / 1024
}

/// Each program of `tests/memory` would keep 160 MB if one dead pointer counted as a root.
#[test]
fn a_dead_pointer_keeps_nothing_alive_in_any_build() {
    let folder = Folder::new();
    let programs = entries("tests/memory", Some("kel"));
    programs.iter().for_each(|path| folder.write(path.file_name().unwrap().to_str().unwrap(), fs::read(path).unwrap()));
    for name in programs.iter().map(|path| path.file_stem().unwrap().to_str().unwrap()).filter(|&name| name != "list") {
        folder.kelvin(&format!("run {name}.kel --profile-generate={name}.kprof -- 500")).ok();
        let guided = format!("--profile-use {name}.kprof");
        for flags in ["-O0", "-O1", "-O2", "-Os", &guided, "--set chunk.size=24", "--disable thread"] {
            let peak = peak_mib(&folder.kelvin(&format!("run {name}.kel --verify {flags} -- 20000")).ok());
            assert!(peak < 24, "{name} takes {peak} MiB with {flags}");
        }
        // That includes the compiler.
        let peak = peak_mib(&folder.kelvin(&format!("run {name}.kel --interpret -- 20000")).ok());
        assert!(peak < 100, "{name} takes {peak} MiB in the interpreter");
    }
}

#[test]
fn a_frame_clears_any_number_of_dead_pointers() {
    let made: String = (0..300).map(|n| format!("let a{n} = [{n}; 100];")).collect();
    let used: String = (0..300).map(|n| format!("sum += a{n}[99];")).collect();
    let folder = Folder::with(&format!(
        "coro idle() yields int {{ {made} yield 0; var sum = 0; {used} while true {{ yield sum; }} }}
         fn main() {{
             let all: [coro[int]] = [];
             for _ in 0..1000 {{ let c = idle(); c.next(); assert(c.next() == 44850); all.push(c); }}
             print(read_file(\"/proc/self/status\")!, all.len());
         }}"
    ));
    for level in ["-O0", "-O2"] {
        let peak = peak_mib(&folder.kelvin(&format!("run main.kel {level}")).ok());
        assert!(peak < 24, "{peak} MiB at {level}");
    }
}

#[test]
fn an_object_on_the_stack_keeps_what_it_holds_even_if_only_the_heap_points_to_it() {
    let folder = Folder::with(
        "@noinline coro each(items: [str]) yields str { for item in items { yield item; } }
         @cold @noinline coro shout(source: coro[str]) yields str { for item in source { yield item + \"!\"; } }
         fn main() {
             let n = args().len();
             for item in shout(each([str(n, \"a\"), str(n, \"b\"), str(n, \"c\")])) { print(str(item, n)); }
         }",
    );
    let verdicts = folder.kelvin("explain main.kel --pass elide").ok().stdout;
    assert!(
        verdicts.contains("`each` put on the stack") && verdicts.contains("`shout` stays on the heap"),
        "{verdicts}"
    );
    assert_eq!(folder.shell("KELVIN_GC_STRESS=1 kelvin run main.kel").ok().stdout, "0a!00b!00c!0");
}

#[test]
fn no_size_of_object_wastes_more_than_a_fifth() {
    let folder = Folder::with("fn main() { println([byte(0); parse_int(args()[0])!][0] == 0); }");
    folder.kelvin("build main.kel -O0 --alloc-stats").ok();
    let allocated = |size: u64| folder.shell(&format!("./main {size}")).ok().figure("bytes allocated");
    let rest = allocated(8) - 8;
    let mut size = 257;
    // Each next size is the first that does not fit the cell before it.
    while size < 200_000 {
        let cell = allocated(size) - rest;
        assert!(size <= cell && cell * 100 <= size * 121, "{size} bytes take {cell}");
        size = if cell % 16384 == 0 { cell - 7 } else { cell + 1 };
    }
}

#[test]
fn objects_of_every_size_survive_collections() {
    let folder = Folder::with(
        "fn main() {
             let kept: [[str]] = [[]; 40];
             for turn in 0..2000 {
                 let (length, slot) = (1 + turn * turn % 7919, turn * 7 % 40);
                 if kept[slot].len() > 0 { assert(kept[slot][kept[slot].len() - 1] == str(kept[slot].len(), \"!\")); }
                 kept[slot] = [\"\"; length];
                 kept[slot][length - 1] = str(length, \"!\");
             }
         }",
    );
    let ran = folder.shell("KELVIN_GC_STRESS=5 kelvin run main.kel --alloc-stats").ok();
    assert!(ran.figure("collections") > 500);
}

/// The tree takes 32 MiB. Full collections alone would let the heap grow by 40 more.
#[test]
fn garbage_beside_a_large_immutable_heap_is_collected_young() {
    let folder = Folder::with(
        "struct Tree { left: Tree?, right: Tree? }
         struct Holder { tree: Tree }
         fn grow(depth: int) -> Tree { return if depth == 0 { Tree(left: nil, right: nil) } else { Tree(left: grow(depth - 1), right: grow(depth - 1)) }; }
         fn size(tree: Tree?) -> int { let node = tree else { return 0; }; return 1 + size(node.left) + size(node.right); }
         var holders: [Holder] = [];
         fn main() {
             let big = grow(20);
             for _ in 0..100 { holders.push(Holder(tree: grow(0))); }
             for turn in 0..100_000 {
                 let holder = holders[turn % 100];
                 assert(turn < 100 || size(holder.tree) == 127);
                 holder.tree = grow(6);
             }
             print(read_file(\"/proc/self/status\")!, size(big));
         }",
    );
    let ran = folder.kelvin("run main.kel --alloc-stats").ok();
    assert!(ran.stdout.ends_with("2097151") && ran.figure("collections") > 30, "{}", ran.stderr);
    assert!(peak_mib(&ran) < 60, "{} MiB", peak_mib(&ran));
}

#[test]
fn what_dies_old_is_given_back_though_nothing_else_survives() {
    let folder = Folder::with(
        "var small = [0];
         fn churn(times: int) { for i in 0..times { small = [i; 100]; } }
         fn main() {
             let large = [1; 6_000_000];
             churn(100_000);
             print(large[small[0]]);
             churn(1_000_000);
             print(read_file(\"/proc/self/status\")!);
         }",
    );
    let status = folder.kelvin("run main.kel").ok().stdout;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB")).unwrap();
    assert!(resident.trim().parse::<u64>().unwrap() < 24 * 1024, "{resident} KiB");
}

#[test]
fn a_large_array_grows_where_it_is() {
    let folder = Folder::with(
        "fn main() {
             let all: [(int, str)] = [];
             for i in 0..1_000_000 { all.push((i, \"x\")); }
             for i in 0..all.len() { assert(all[i] == (i, \"x\")); }
         }",
    );
    let bytes = folder.kelvin("run main.kel --alloc-stats").ok().figure("bytes allocated");
    assert!((24_000_000..40_000_000).contains(&bytes), "{bytes} bytes");
}

/// The program reads the control groups of a folder of the test's, in the place of the machine's.
#[test]
fn the_heap_heeds_the_limit_of_a_container() {
    let source = "fn main() {
        let kept: [[int]] = [];
        for _ in 0..parse_int(args()[0])! { kept.push([1; 131_000]); }
        for size in 1..300 { assert([size; 4000 * size][size] > 0); }
        print(read_file(\"/proc/self/status\")!, kept[1][kept.len()]);
    }";
    let redirect = "#include <fcntl.h>
        #include <stdio.h>
        FILE *fopen(const char *path, const char *mode) { return fdopen(open(path + 1, O_RDONLY), mode); }";
    let unified = "0::/pod/app\n";
    let legacy = "5:cpu:/other\n4:cpuset,memory:/pod/app\n0::/\n";
    for (groups, file) in [
        (unified, "pod/app/memory.max"),
        (unified, "pod/memory.max"),
        (unified, "memory.max"),
        (legacy, "memory/pod/memory.limit_in_bytes"),
    ] {
        let folder = Folder::with(source);
        folder.write("redirect.c", redirect);
        folder.kelvin("build main.kel --link redirect.c").ok();
        folder.write("proc/self/cgroup", groups);
        folder.write("sys/fs/cgroup/pod/app/memory.max", "max\n");
        assert!(peak_mib(&folder.shell("./main 90").ok()) > 100);

        folder.write(&format!("sys/fs/cgroup/{file}"), format!("{}\n", 100 << 20));
        let peak = peak_mib(&folder.shell("./main 70").ok());
        assert!(peak < 100, "{peak} MiB under {file}");
        folder.shell("./main 90").fails(101, "panic: out of memory");
    }
}
