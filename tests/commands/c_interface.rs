//! Kelvin calling C and C calling Kelvin, on each target.

use crate::common::Folder;
use crate::{Machine, machines};

/// Each type's Kelvin name, its C name, and a value that both languages spell alike.
const TYPES: [(&str, &str, &str); 5] = [
    ("int", "int64_t", "-5000000000"),
    ("float", "double", "2.5"),
    ("bool", "bool", "true"),
    ("byte", "uint8_t", "200"),
    ("c_int", "int", "-7"),
];

const INCLUDES: &str = "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n";

/// Forty arguments overflow the integer and the float registers of both targets. Kelvin calls C, which checks them
/// and calls Kelvin, which prints them.
#[test]
fn every_type_crosses_both_ways_in_registers_and_on_the_stack() {
    let list = |item: &dyn Fn(usize) -> String, separator| (0..40).map(item).collect::<Vec<_>>().join(separator);
    let value = |i: usize| match i % 5 {
        0 => format!("-50000000{i:02}"),
        1 => format!("{i}.5"),
        2 => i.is_multiple_of(3).to_string(),
        3 => (200 + i).to_string(),
        _ => format!("-{i}"),
    };
    let (names, values) = (list(&|i| format!("a{i}"), ", "), list(&value, ", "));
    let parameters = list(&|i| format!("a{i}: {}", TYPES[i % 5].0), ", ");
    let c_parameters = list(&|i| format!("{} a{i}", TYPES[i % 5].1), ", ");
    let shown = list(&|i| if i % 5 == 3 { format!("int(a{i})") } else { format!("a{i}") }, ", ");
    let all_right = list(&|i| format!("a{i} == {}", value(i)), " && ");
    let mut kelvin =
        format!("extern fn there({parameters});\nexport fn back({parameters}) {{ println(({shown})); }}\n");
    let mut c = format!(
        "{INCLUDES}void back({c_parameters});\nvoid there({c_parameters}) {{ if ({all_right}) back({names}); }}\n"
    );
    let mut main = format!("there({values});");
    for (name, c_name, value) in TYPES {
        kelvin += &format!("extern fn c_{name}(x: {name}) -> {name};\n");
        kelvin += &format!("export fn k_{name}(x: {name}) -> {name} {{ return x; }}\n");
        c += &format!("{c_name} k_{name}({c_name});\n{c_name} c_{name}({c_name} x) {{ return k_{name}(x); }}\n");
        main += &format!("let f = c_{name}; println(c_{name}({value}) == {value} && f({value}) == {value});");
    }
    let folder = Folder::with(&format!("{kelvin}fn main() {{ {main} }}"));
    folder.write("side.c", c);
    for Machine { flags, .. } in machines("calling C on AArch64") {
        for level in ["-O0", "-O2"] {
            let ran = folder.kelvin(&format!("run main.kel --link side.c --verify {level} {flags}")).ok();
            assert_eq!(ran.stdout, format!("({values})\n{}", "true\n".repeat(5)));
        }
    }
}

#[test]
fn objects_survive_a_collection_under_c_frames() {
    let folder = Folder::with(
        "extern fn through_c(depth: int) -> int;
         export fn descend(depth: int) -> int {
             if depth == 0 { return 0; }
             let kept = [str(1_000_000 + depth), str(2 * depth - 1_000_000)];
             return through_c(depth - 1) + parse_int(kept[0])! + parse_int(kept[1])!;
         }
         fn main() { print(\"before \"); println(descend(100)); }",
    );
    let c = "int64_t descend(int64_t); int64_t through_c(int64_t n) { if (!n) printf(\"C \"); return descend(n); }";
    folder.write("side.c", format!("{INCLUDES}{c}"));
    for Machine { flags, .. } in machines("calling C on AArch64") {
        let ran = folder.shell(&format!("KELVIN_GC_STRESS=1 kelvin run main.kel --link side.c --alloc-stats {flags}"));
        assert!(ran.stdout == "before C 15150\n" && ran.figure("collections") >= 199, "{ran:?}");
    }
}

/// Both libraries have a global and a function of the same names, which must stay apart.
#[test]
fn two_objects_without_main_share_a_c_program() {
    let folder = Folder::new();
    for (name, first) in [("left", 1000), ("right", 2000)] {
        let library = format!(
            "var kept = [str({first})];
             @noinline fn total() -> int {{ var sum = 0; for s in kept {{ sum += parse_int(s)!; }} return sum; }}
             export fn {name}(n: int) -> int {{ kept.push(str(100 / n * 0 + n)); return total(); }}"
        );
        folder.write(&format!("{name}.kel"), library);
    }
    let host = "int64_t left(int64_t), right(int64_t);
        int main(void) {
            long a = 0, b = 0;
            for (int i = 1; i <= 100; i++) a = left(i), b = right(-i);
            printf(\"%ld %ld\\n\", a, b);
            return left(0);
        }";
    folder.write("host.c", format!("{INCLUDES}{host}"));
    folder.kelvin("build left.kel").fails(1, "no `main`");
    for Machine { flags, cc, emulator } in machines("calling Kelvin from C on AArch64") {
        let ran = folder.shell(&format!(
            "set -e; kelvin build left.kel --emit obj --alloc-stats {flags}; kelvin build right.kel --emit obj {flags}
             kelvin build --emit runtime {flags}
             {cc} -O2 -Wl,--fatal-warnings host.c left.o right.o libkelvin.a -lm -lpthread
             KELVIN_GC_STRESS=1 {emulator} ./a.out"
        ));
        let ran = ran.fails(101, "panic: division by zero");
        assert!(ran.stdout == "6050 -3050\n" && ran.figure("collections") >= 100, "{ran:?}");
    }
}

#[test]
fn a_missing_file_to_link_is_named() {
    Folder::with("fn main() {}").kelvin("build main.kel --link absent.c").fails(1, "absent.c");
}

/// Runs `main.kel` at two levels on each machine, and if it needs no file of C, in the interpreter.
fn every_way(links: &str) -> Vec<String> {
    let native = machines("calling C on AArch64").into_iter();
    let native = native.flat_map(|Machine { flags, .. }| ["-O0", "-O2"].map(|it| format!("{it} {flags} {links}")));
    let ways = native.chain(links.is_empty().then(|| "--interpret".into()));
    ways.map(|how| format!("kelvin run main.kel --verify {how}")).collect()
}

#[test]
fn c_int_keeps_its_sign_and_only_its_own_bits() {
    let folder = Folder::with(
        "import \"other.kel\";
         extern fn getchar() -> c_int;
         extern fn abs(x: c_int) -> c_int;
         extern fn toupper(c_int: c_int) -> c_int;
         extern fn twice(x: c_int) -> c_int;
         fn main() {
             let next = getchar;
             println((toupper(getchar()), next(), abs(-7), abs(0x5_ffff_fffe), twice(0x1_4000_0000), own()));
         }",
    );
    folder.write(
        "other.kel",
        "export fn twice(x: c_int) -> c_int { return 2 * x; }
         type c_int_too = int;
         pub fn own() -> c_int_too { let c_int = 3; return c_int; }",
    );
    for run in every_way("") {
        assert_eq!(folder.shell(&format!("printf a | {run}")).ok().stdout, "(65, -1, 7, 2, -2147483648, 3)\n", "{run}");
    }
    folder.kelvin("build main.kel -O0 --emit ir -o main.kir").ok();
    assert!(folder.kelvin("opt main.kir").ok().stdout.contains("extern abs(c_int) -> c_int"));
}

#[test]
fn c_int_is_an_ordinary_name() {
    let own = "type c_int = int; extern fn labs(x: c_int) -> c_int; fn main() { println(labs(-5000000000)); }";
    assert_eq!(Folder::with(own).kelvin("run main.kel").ok().stdout, "5000000000\n");
    Folder::with("fn main() { let x: c_int = 1; }").kelvin("check main.kel").fails(1, "`extern` or `export`");
    let folder = Folder::with("import \"other.kel\"; extern fn f(x: c_int); fn main() {}");
    folder.write("other.kel", "extern fn f(x: int);");
    folder.kelvin("check main.kel").fails(1, "two different signatures");
}

/// The string's address ends in a zero byte, which a caller that does not set `al` is likely to leave there.
#[test]
fn variadic_functions_get_their_floats() {
    let folder = Folder::with(
        "extern fn aligned_alloc(alignment: int, size: int) -> int;
         extern fn memset(at: int, value: c_int, count: int) -> int;
         extern fn printf(format: int, a: float, b: c_int, c: float) -> c_int;
         fn main() {
             let (text, format) = (\"%.2f %d %.1f\\n\\0\", aligned_alloc(256, 256));
             for i in 0..text.len() { let _ = memset(format + i, int(text[i]), 1); }
             for i in 2..4 { let _ = printf(format, 1.25 * float(i), -i, 0.5); }
         }",
    );
    for run in every_way("") {
        assert_eq!(folder.shell(&run).ok().stdout, "2.50 -2 0.5\n3.75 -3 0.5\n", "{run}");
    }
}

/// Apple's AArch64 packs arguments on the stack, and puts all variadic ones there.
#[test]
fn apple_arguments_have_their_own_size_on_the_stack() {
    let stores = |declared: &str, args: &str| {
        let name = declared.split('(').next().unwrap();
        let folder =
            Folder::with(&format!("extern fn {declared};\nexport fn f(n: int, x: float) {{ {name}({args}); }}"));
        let listing = folder.kelvin("build main.kel --target aarch64-apple-darwin --emit asm").ok().stdout;
        // The stores of integers for the call, each without the number of its register.
        let stores = listing.lines().filter_map(|line| {
            let (operation, register, place) =
                (line.split_whitespace().next()?, line.split_whitespace().nth(1)?, line.split_once(", [sp")?.1);
            let is_argument =
                operation.starts_with("stur") && register.starts_with(['w', 'x']) && !place.ends_with('!');
            is_argument.then(|| format!("{operation} {} sp{place}", &register[..1]))
        });
        stores.collect::<Vec<_>>()
    };
    let eight: String = (0..8).map(|i| format!("a{i}: int, ")).collect();
    let packed =
        stores(&format!("g({eight} a: bool, b: byte, c: c_int)"), &format!("{} n > 0, byte(n), n", "n, ".repeat(8)));
    assert_eq!(packed, ["sturb w sp]", "sturb w sp, #0x1]", "stur w sp, #0x4]"]);
    assert_eq!(stores("printf(format: int, a: float, b: c_int)", "n, x, n"), ["stur x sp]", "stur x sp, #0x8]"]);
}

#[test]
fn a_callback_from_an_initializer_may_use_only_what_is_initialized() {
    let folder = Folder::new();
    folder.write("side.c", "long look_up(long); long ask(long which) { return look_up(which); }");
    let program = |which| {
        format!(
            "extern fn ask(which: int) -> int;
             var early = [str(10)];
             var answer = ask({which});
             var calls = 0;
             var late = [str(30)];
             @noinline fn last() -> str {{ return late[0]; }}
             export fn look_up(which: int) -> int {{
                 calls += 1;
                 if which == 2 {{ late = []; }}
                 return if which == 3 {{ answer }} else {{ parse_int(if which == 0 {{ early[0] }} else {{ last() }})! }};
             }}
             fn main() {{ println((answer, ask(1), calls)); }}"
        )
    };
    for run in every_way("--link side.c") {
        folder.write("main.kel", program(0));
        assert_eq!(folder.shell(&run).ok().stdout, "(10, 30, 2)\n");
        for (which, name, line) in [(1, "late", 6), (2, "late", 9), (3, "answer", 10)] {
            folder.write("main.kel", program(which));
            folder.shell(&run).fails(101, &format!("before it is initialized: `{name}`\n  at main.kel:{line}:"));
        }
    }
}
