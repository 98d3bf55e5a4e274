//! Kelvin calling C and C calling Kelvin, on each target.

use crate::common::Folder;
use crate::{Machine, machines};

/// Each type's Kelvin name, its C name, and a value that both languages spell alike.
const TYPES: [(&str, &str, &str); 4] = [
    ("int", "int64_t", "-5000000000"),
    ("float", "double", "2.5"),
    ("bool", "bool", "true"),
    ("byte", "uint8_t", "200"),
];

const INCLUDES: &str = "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n";

/// Forty arguments overflow the integer and the float registers of both targets. Kelvin calls C, which checks them
/// and calls Kelvin, which prints them.
#[test]
fn every_type_crosses_both_ways_in_registers_and_on_the_stack() {
    let list = |item: &dyn Fn(usize) -> String, separator| (0..40).map(item).collect::<Vec<_>>().join(separator);
    let value = |i: usize| match i % 4 {
        0 => format!("-50000000{i:02}"),
        1 => format!("{i}.5"),
        2 => i.is_multiple_of(3).to_string(),
        _ => (200 + i).to_string(),
    };
    let (names, values) = (list(&|i| format!("a{i}"), ", "), list(&value, ", "));
    let parameters = list(&|i| format!("a{i}: {}", TYPES[i % 4].0), ", ");
    let c_parameters = list(&|i| format!("{} a{i}", TYPES[i % 4].1), ", ");
    let shown = list(&|i| if i % 4 == 3 { format!("int(a{i})") } else { format!("a{i}") }, ", ");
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
            assert_eq!(ran.stdout, format!("({values})\n{}", "true\n".repeat(4)));
        }
    }
}

#[test]
fn objects_survive_a_collection_under_c_frames() {
    let folder = Folder::with(
        "extern fn through_c(depth: int) -> int;
         export fn descend(depth: int) -> int {
             if depth == 0 { return 0; }
             let kept = [str(depth), str(2 * depth)];
             return through_c(depth - 1) + parse_int(kept[0])! + parse_int(kept[1])!;
         }
         fn main() { print(\"before \"); println(descend(100)); }",
    );
    let c = "int64_t descend(int64_t); int64_t through_c(int64_t n) { if (!n) printf(\"C \"); return descend(n); }";
    folder.write("side.c", format!("{INCLUDES}{c}"));
    for Machine { flags, .. } in machines("calling C on AArch64") {
        let ran = folder.shell(&format!("KELVIN_GC_STRESS=1 kelvin run main.kel --link side.c --alloc-stats {flags}"));
        assert!(ran.stdout == "before C 15150\n" && ran.figure("collections") >= 200, "{ran:?}");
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
