//! What strings cost, and that the runtime's fast paths agree with the interpreter, which has none.

use crate::common::{Folder, Ran};
use crate::machines;

fn run(items: &str, statements: &str, flags: &str) -> Ran {
    let source = format!(
        "import \"std/map\"; import \"std/text\"; {items}
         fn main() {{ let n = parse_int(args()[0])!; var sum = 0; {statements} println(sum); }}"
    );
    Folder::with(&source).kelvin(&format!("run main.kel --alloc-stats {flags}")).ok()
}

#[test]
fn appending_in_a_loop_copies_in_proportion_to_the_result() {
    for (statements, final_bytes) in [
        ("var s = \"\"; for i in 0..n { s += \"ab\"; } sum = s.len();", 200_000),
        ("var s = \"\"; for i in 0..n { s = s + str(i % 10) + \",\"; } sum = s.len();", 200_000),
        ("let all = [\"\"; 10]; for i in 0..n { all[i % 10] += \"ab\"; } for s in all { sum += s.len(); }", 200_000),
        // A window that slides.
        ("var s = repeat(\"a\", n); for i in 0..n { s = s.slice(1, n) + \"b\"; } sum = s.len();", 100_000),
    ] {
        for level in ["-O0", "-O2"] {
            let ran = run("", statements, &format!("{level} -- 100000"));
            assert_eq!(ran.stdout, format!("{final_bytes}\n"));
            let bytes = ran.figure("bytes allocated");
            assert!(bytes < 8 * final_bytes, "{bytes} bytes at {level} for: {statements}");
        }
    }
}

#[test]
fn a_temporary_or_tiny_string_takes_no_memory() {
    let items = "@noinline fn weigh(s: str) -> int { return hash(s.slice(1, s.len())) & 1; } var kept = \"\";";
    for statement in [
        "sum += int(word + str(i) == \"key1234\");",
        "sum += names.get(word + \"-\" + str(i)) ?? 0;",
        "sum += weigh(str(word, i));",
        "sum += parse_int(str(i) + \"000\")!;",
        "sum += int(contains(to_upper(word + str(i)), \"Y1\"));",
        "sum += hash(from_bytes(bytes)) & i;",
        "println(word + \": \" + fixed(float(i), 2));",
        "kept = str(i % 1000); sum += weigh(kept);",
        "kept = str(byte(i)); sum += weigh(kept);",
    ] {
        let statements = format!(
            "let (word, names) = (\"key\".slice(0, min(n, 3)), Map.of([(\"key-7\", 1)])); let bytes = word.bytes();
             for i in 0..n {{ bytes[0] = byte(i); {statement} }} print(kept);"
        );
        let ran = run(items, &statements, "-- 5000");
        assert_eq!(ran.bytes, run(items, &statements, "--interpret -O0 -- 5000").bytes);
        assert!(ran.figure("allocations") < 20, "{} allocations for: {statement}", ran.figure("allocations"));
    }
}

#[test]
fn a_string_made_from_the_end_of_a_long_one_does_not_keep_it() {
    let statements = "let ends: [str] = [];
        for i in 0..n { let long = repeat(\"ab\", 500_000) + \"c\"; ends.push(long.slice(999_000, long.len()) + \"d\"); }
        for end in ends { sum += end.len(); }
        print(read_file(\"/proc/self/status\")!);";
    let peak = crate::memory::peak_mib(&run("", statements, "-- 100"));
    assert!(peak < 24, "{peak} MiB");
}

#[test]
fn numbers_are_written_and_read_as_in_the_interpreter() {
    let folder = Folder::with(
        "fn show(x: float, digits: int) { println(x, \" \", fixed(x, digits), \" \", fixed(-x, 2)); }
         fn main() {
             var power = 1.0 / float(1 << 50);
             for i in 0..120 { show(power, i % 22); show(power * (1.0 - 1.0 / float(1 << 53)), 19); power *= 2.0; }
             for i in 0..4000 {
                 let bits = hash(i) >> (i & 63);
                 show(float(bits) / float(1 << (hash(-i) & 63)), i % 21);
                 show(float(bits % 100_000) / 1000.0, i % 4);
                 println(bits, \" \", str(bits), \" \", parse_int(str(bits)), \" \", parse_int(str(bits, 9)));
             }
             var ten = 1;
             for _ in 0..19 { println(str(ten), \" \", str(ten - 1), \" \", -ten); ten *= 10; }
         }",
    );
    let expected = folder.kelvin("run main.kel --interpret -O0").ok().stdout;
    for machine in machines("numbers on AArch64") {
        assert!(folder.kelvin(&format!("run main.kel {}", machine.flags)).ok().stdout == expected);
    }
}

#[test]
fn only_the_library_can_name_its_routines() {
    let folder = Folder::with("import \"std/text\"; fn main() { println(_char_count(\"a\")); }");
    folder.kelvin("check main.kel").fails(1, "`_char_count`");
}
