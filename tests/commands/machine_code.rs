//! What only the machine code shows: copies that stay, loads that fold, and loops and frames without waste.

use crate::common::{AARCH64, Folder, entries, has_tools};

const X86: &str = "--target x86_64-unknown-linux-gnu";
const AS_ALLOCATED: &str = "--set x86.optimize=false";

/// The instructions and labels of one function.
fn listing(folder: &Folder, arguments: &str, function: &str) -> Vec<String> {
    let text = folder.kelvin(&format!("build {arguments} --emit asm")).ok().stdout;
    let (_, code) = text.split_once(&format!("; kel.{function}\n")).unwrap_or_else(|| panic!("{text}"));
    code.lines().take_while(|line| !line.is_empty()).map(|line| line.trim().into()).collect()
}

fn count(lines: &[String], start: &str) -> usize {
    lines.iter().filter(|line| line.starts_with(start)).count()
}

/// From the label of the first jump backward, to that jump.
fn first_loop(lines: &[String]) -> &[String] {
    let found = lines.iter().enumerate().find_map(|(end, line)| {
        let label = format!("{}:", line.strip_prefix('j')?.split_once(' ')?.1);
        Some(&lines[lines[..end].iter().position(|it| *it == label)? + 1..=end])
    });
    found.unwrap_or_else(|| panic!("{lines:#?}"))
}

/// Cranelift sees through a careless copy when it builds an address, and then the original is used after all.
#[test]
fn a_held_buffer_is_read_through_its_copy() {
    let folder = Folder::new();
    folder.write(
        "main.kir",
        "kelvin-ir 1
         element E { item: int }
         fn pick(buffer: ref, index: int) -> int noinline {
             copy = hold register buffer
             item = get E.item copy, index
             return item
         }
         fn main() {
             buffer = new_buffer E 1
             item = call pick(buffer, 0)
             exit item
         }",
    );
    for (target, copying) in [(X86.into(), "imul "), (format!("--target {AARCH64}"), "ror ")] {
        let lines = listing(&folder, &format!("main.kir -O0 {target}"), "pick");
        let at = lines.iter().position(|line| line.starts_with(copying)).unwrap_or_else(|| panic!("{lines:#?}"));
        let copy = lines[at][copying.len()..].split(',').next().unwrap();
        assert!(lines[at + 1].contains(&format!("[{copy}")), "{lines:#?}");
    }
}

const LOOPS: &str = "
    @noinline fn dot(a: [float], b: [float], n: int) -> float {
        var sum = 0.0;
        for i in 0..n { sum = a[i] * b[i] + sum; }
        return sum;
    }
    @noinline fn behind(a: [int], n: int) -> int {
        var (i, total) = (0, 0);
        while i < n { let old = i; i += 1; total = a[old] ^ total; }
        return total;
    }
    @noinline fn fill(out: [int], n: int) { for i in 0..n { out.push(i); } }
    fn main() {
        let (n, numbers) = (args().len(), [7]);
        fill(numbers, n);
        println(dot([0.5; n], [1.5; n], n), behind(numbers, n));
    }";

#[test]
fn a_back_edge_has_no_moves_and_no_second_jump() {
    let folder = Folder::with(LOOPS);
    let is_move = |line: &&String| line.starts_with("mov") && !line.contains('[');
    let body = |function, flags: &str| {
        first_loop(&listing(&folder, &format!("main.kel {X86} --disable unroll {flags}"), function)).to_vec()
    };
    for function in ["dot", "behind", "fill"] {
        for flags in ["", AS_ALLOCATED] {
            let body = body(function, flags);
            assert_eq!((count(&body, "jmp"), body.iter().filter(is_move).count()), (0, 0), "{flags}: {body:#?}");
        }
        // What the allocator then leaves on the back edge moves before the branch.
        assert_eq!(count(&body(function, "--disable schedule"), "jmp"), 0);
    }
    assert_eq!(count(&body("fill", &format!("--disable schedule {AS_ALLOCATED}")), "jmp"), 1);
}

#[test]
fn loads_become_operands() {
    let folder = Folder::with(LOOPS);
    for (function, operation) in [("dot", "mulsd"), ("behind", "xor"), ("fill", "cmp")] {
        let lines = listing(&folder, &format!("main.kel {X86} --disable unroll,carry"), function);
        assert!(first_loop(&lines).iter().any(|it| it.starts_with(operation) && it.contains('[')), "{lines:#?}");
    }
}

#[test]
fn the_fallback_of_a_guess_takes_no_register_from_its_loop() {
    let folder = Folder::with(include_str!("../harm/other_target.kel"));
    folder.train("main.kprof", "0 100000");
    let flags = format!("main.kel {X86} --profile-use main.kprof");
    let lines = listing(&folder, &flags, "main");
    assert!(!first_loop(&lines).iter().any(|line| line.contains("rsp")), "{lines:#?}");
    // It never ran, so it is optimized for size.
    assert_eq!(count(&listing(&folder, &flags, "scramble.value"), "push"), 0);
}

const EARLY_EXIT: &str = "
    @noinline fn get(a: [int], i: int) -> int { return a[i]; }
    @noinline fn show(n: int) -> int { println(n); return n + 1; }
    @noinline fn sometimes(n: int, m: int) -> int {
        if n < 2 { return m; }
        return show(n) * show(m) + n;
    }
    fn main() { let n = args().len(); println(get([4, 5], n & 1), sometimes(n, n + 8), sometimes(n + 2, n)); }";

#[test]
fn only_the_paths_that_need_a_frame_make_one() {
    let folder = Folder::with(EARLY_EXIT);
    let lines = listing(&folder, &format!("main.kel {X86}"), "get");
    let returns = lines.iter().position(|line| line == "ret").unwrap();
    assert_eq!((count(&lines[..returns], "push"), count(&lines[returns..], "push")), (0, 1), "{lines:#?}");
    let lines = listing(&folder, &format!("main.kel {X86}"), "sometimes");
    let branch = lines.iter().position(|line| line.starts_with('j')).unwrap();
    assert!(!lines[..branch].iter().any(|line| line.contains("rbp")) && count(&lines, "push") == 1, "{lines:#?}");
}

/// It stops at every instruction of a function, on a path with a frame and on one without.
#[test]
fn the_caller_is_found_from_every_instruction() {
    if !has_tools(&["gdb"], "unwinding at every instruction") || !cfg!(target_arch = "x86_64") {
        return;
    }
    let folder = Folder::with(EARLY_EXIT);
    folder.kelvin("build main.kel").ok();
    let step = "up\nprintf \"caller %lx %lx %lx %lx %lx\\n\", $pc, $sp, $rbp, $rbx, $r12\ndown\n";
    let through = format!("set $top = $sp\necho entered\\n\nwhile $sp <= $top\n{step}nexti\nend\n");
    folder.write("script", format!("break *'kel.sometimes'\nrun\n{through}continue\n{through}"));
    let output = folder.shell("DEBUGINFOD_URLS= gdb -nx -batch -x script ./main").ok().stdout;
    let calls: Vec<Vec<&str>> = (output.split("entered\n").skip(1))
        .map(|call| call.lines().filter(|line| line.starts_with("caller ")).collect())
        .collect();
    assert!(calls.len() == 2 && calls[0].len() >= 3 && calls[1].len() >= 15, "{output}");
    assert!(calls.iter().all(|stops| stops.iter().all(|stop| *stop == stops[0])), "{output}");
}

#[test]
fn growing_an_array_saves_only_the_live_registers() {
    let lines = listing(&Folder::with(LOOPS), &format!("main.kel {X86} --disable unroll"), "fill");
    assert_eq!(count(&lines, "call shim.preserving"), 0, "{lines:#?}");
    assert!((2..=8).contains(&count(&lines, "pop")), "{lines:#?}");
}

#[test]
fn a_short_literal_is_compared_without_a_call() {
    let folder = Folder::with(
        r#"@noinline fn is_keyword(word: str) -> bool { return word == "continue" || word == "for"; }
           fn main() { for word in args() { print(int(is_keyword(word))); } }"#,
    );
    assert_eq!(count(&listing(&folder, &format!("main.kel {X86}"), "is_keyword"), "call"), 0);
    assert_eq!(folder.kelvin("run main.kel -- for fox xor continue continuE Continue").ok().stdout, "100100");
}

/// A function that the decoder does not understand is left as it is, which nothing else would show.
#[test]
fn the_functions_of_real_programs_are_all_optimized() {
    let programs = entries("samples/bench", None).into_iter().filter(|folder| folder.is_dir()).step_by(6);
    for folder in programs {
        let source = folder.join(folder.file_name().unwrap()).with_extension("kel");
        let text = Folder::new().kelvin(&format!("build {} {X86} --emit asm", crate::quoted(&source))).ok().stdout;
        let functions: Vec<&str> = text.split("\n\n").filter(|code| code.starts_with("; kel.")).collect();
        assert!(!functions.is_empty(), "{text}");
        functions.iter().for_each(|code| assert!(!code.contains("mov rsp, rbp"), "{code}"));
    }
}

#[test]
fn a_loaded_vector_is_overwritten_or_folded_and_its_factor_is_not_copied() {
    let folder = Folder::with(
        "@noinline fn scale(a: [float], by: float) { for i in 0..a.len() { a[i] = by * a[i]; } }
         fn main() { let a = [1.0; args().len()]; scale(a, float(a.len())); println(a[0]); }",
    );
    for (cpu, product, loads) in [("", "mulpd", 2), ("--cpu x86-64-v3", "vmulpd", 0)] {
        let lines = listing(&folder, &format!("main.kel {X86} {cpu}"), "scale");
        let body = first_loop(&lines);
        // Beside those, two stores and three instructions to go round.
        assert_eq!((count(body, product), body.len()), (2, 2 + loads + 5), "{body:#?}");
    }
}

const DISPATCH: &str = "
    @noinline fn run(code: [int], rounds: int) -> int {
        var (a, b, c, d, e, f) = (1, 2, 3, 4, 5, 6);
        for pc in 0..rounds {
            match code[pc & 7] {
                0 => a += b;
                1 => b ^= c + d;
                2 => c -= e;
                3 => (d, e, f) = (d + f, e + a, f + b);
                _ => if pc % 1000 == 7 { println(a); }
            }
        }
        return a + b + c + d + e + f;
    }
    fn main() { println(run([0, 1, 2, 3, 0, 1, 2, 4], 100000 + args().len())); }";

/// How often the program runs an instruction that `is_counted` accepts, of those in its own functions.
fn executed(folder: &Folder, flags: &str, is_counted: impl Fn(&str) -> bool) -> u64 {
    folder.kelvin(&format!("build main.kel {flags}")).ok();
    let options = "--dump-instr=yes --dump-line=no --compress-pos=no --compress-strings=no --callgrind-out-file=counts";
    let counts =
        folder.shell(&format!("valgrind --tool=callgrind {options} ./main >/dev/null && cat counts")).ok().stdout;
    let code = folder.shell("objdump -d -Mintel --no-show-raw-insn main").ok().stdout;
    let texts: std::collections::HashMap<&str, &str> =
        code.lines().filter_map(|line| line.trim().split_once(":\t")).collect();
    let (mut is_own, mut is_callee, mut total) = (false, false, 0);
    for line in counts.lines() {
        is_own = line.strip_prefix("fn=").map_or(is_own, |name| name.starts_with("kel."));
        if let Some((address, count)) = line.strip_prefix("0x").and_then(|it| it.split_once(' '))
            && is_own
            && !is_callee
            && is_counted(texts[address])
        {
            total += count.parse::<u64>().unwrap();
        }
        is_callee = line.starts_with("calls=");
    }
    total
}

fn can_count() -> bool {
    has_tools(&["valgrind", "objdump"], "counting machine instructions") && cfg!(target_arch = "x86_64")
}

#[test]
fn spills_go_round_the_rare_call_and_the_dispatch_is_copied_into_its_arms() {
    if !can_count() {
        return;
    }
    let folder = Folder::with(DISPATCH);
    folder.train("main.kprof", "");
    let count = |flags: &str, text: &str| {
        executed(&folder, &format!("--profile-use main.kprof {flags}"), |it| it.contains(text))
    };
    assert!(count("", "[rsp") < 5000 && count("--set x86.registers=4", "[rsp") > 100_000);
    assert!(count("", "jmp") * 3 < count("--set x86.copy-size=0", "jmp") * 2);
}

#[test]
fn a_recursive_call_that_returns_at_once_makes_no_frame_though_its_function_is_a_loop() {
    if !can_count() {
        return;
    }
    let folder = Folder::with(
        "enum Expr { Leaf(int), Both(Expr, Expr), Last(Expr, Expr) }
         @noinline fn eval(expr: Expr) -> int {
             match expr {
                 Expr.Leaf(n) => return n;
                 Expr.Both(a, b) => return eval(a) - eval(b);
                 Expr.Last(a, b) => return if eval(a) > 0 { eval(b) } else { 0 };
             }
         }
         fn main() {
             let leaf = Expr.Leaf(1 + args().len());
             var sum = 0;
             for _ in 0..1000 { sum += eval(Expr.Last(leaf, Expr.Both(leaf, leaf))); }
             println(sum);
         }",
    );
    folder.train("main.kprof", "");
    let frames =
        |flags: &str| executed(&folder, &format!("--profile-use main.kprof {flags}"), |it| it.starts_with("push"));
    assert!((1000..1100).contains(&frames("")) && frames("--set x86.copy-size=0") >= 4000);
}

/// Without `dce`, the statements before the first call take tags and make no code.
#[test]
fn a_call_keeps_its_arguments_however_much_before_it_makes_no_code() {
    let functions =
        (0..6).map(|n| format!("fn show{n}(a: int, b: int) {{ {} println(b); }}\n", "let _ = a;".repeat(n)));
    let calls = String::from_iter((0..6).map(|n| format!("show{n}(1, {n} + i);")));
    let folder = Folder::with(&format!("{}fn main() {{ for i in 0..9 {{ {calls} }} }}", String::from_iter(functions)));
    let expected = folder.kelvin("run main.kel --interpret").ok().stdout;
    for flags in ["", "-g"] {
        assert_eq!(folder.kelvin(&format!("run main.kel --disable dce,inline {flags}")).ok().stdout, expected);
    }
}
