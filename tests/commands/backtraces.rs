//! What a panic says of the stack, at every level and on both targets.

use crate::common::Folder;
use crate::machines;

/// Standard error of every build, which must be the same, and must be that of the interpreter.
fn complaint(source: &str) -> String {
    let folder = Folder::with(source);
    let interpreted = folder.kelvin("run main.kel --interpret -O0 -- 9").fails(101, "panic: ").stderr;
    folder.train("trained", "0");
    for machine in machines("backtraces") {
        for level in ["-O0", "-O2", "--profile-use trained"] {
            folder.kelvin(&format!("build main.kel {level} {}", machine.flags)).ok();
            assert_eq!(folder.shell(&format!("{} ./main 9", machine.emulator)).stderr, interpreted, "{level}");
        }
    }
    interpreted
}

#[test]
fn inlined_calls_fused_generators_and_awaits_have_frames() {
    let source = "\
fn pick(a: [int], i: int) -> int { return a[i]; }
coro picks(i: int) yields int { for _ in 0..5000 { yield pick([1, 2], i); } }
coro down(depth: int, i: int) -> int {
    var sum = 0;
    if depth == 0 { for x in picks(i) { sum += x; } } else { sum = await down(depth - 1, i); }
    yield;
    return sum + 1;
}
coro top(i: int) { println(await down(2, i)); }
fn main() { for _ in top(parse_int(args()[0])!) {} }
";
    let frames = ["pick at main.kel:1", "picks at main.kel:2"].into_iter().chain(["down at main.kel:5"; 3]);
    let frames = frames.chain(["top at main.kel:9", "main at main.kel:10"]).map(|it| format!("  in {it}"));
    assert_eq!(Vec::from_iter(complaint(source).lines().skip(2)), Vec::from_iter(frames));
}

#[test]
fn a_deadlock_lists_the_tasks_and_counts_those_that_were_collected() {
    let source = "\
import \"std/task\";
coro stuck() {
    let line: Channel[int] = Channel.new(0);
    await line.receive();
}
coro top(n: int) {
    for _ in 0..5000 * n { spawn(stuck()); yield; }
    spawn(stuck()).cancel();
    if n > 0 { await spawn(stuck()).join(); }
}
fn main() { run(top(parse_int(args()[0])!)); }
";
    let tasks = "waiting tasks:
  45000 in stuck at main.kel:4, spawned in top at main.kel:7
  1 in stuck at main.kel:4, spawned in top at main.kel:9
  1 in top at main.kel:9, spawned in main at main.kel:11
";
    let said = complaint(source);
    assert!(said.starts_with("panic: deadlock") && said.ends_with(tasks), "{said}");
}

#[test]
fn a_stack_overflow_shows_the_frames_that_repeat_once() {
    let folder = Folder::with(
        "fn even(n: int) -> int { return odd(n + 1) / 3 - n; }
        fn odd(n: int) -> int { return even(n + 1) / 5 - n; }
        fn main() { println(even(0)); }",
    );
    for flags in ["-O0", "-O2", "--interpret"] {
        let said = folder.kelvin(&format!("run main.kel {flags}")).fails(101, "panic: stack overflow\n").stderr;
        let counts = ["in even at main.kel:1", "in odd at main.kel:2", " more\n", "in main at main.kel:3"];
        assert_eq!(counts.map(|line| said.matches(line).count()), [1; 4], "{said}");
    }
}

#[test]
fn the_call_after_an_inlined_early_exit_keeps_its_own_line() {
    let source = "\
fn paths(n: int) -> int { if n < 2 { return n; } return paths(n - 1) * 3 + paths(n - 2) % 7 + n; }
@noinline fn share(total: int, n: int) -> int { return total / (9 - n); }
fn main() {
    let n = parse_int(args()[0])!;
    for i in 0..5000 {
        let total = paths(i % 4);
        print(share(total, n) & 1);
    }
}
";
    assert!(complaint(source).ends_with("  in share at main.kel:2\n  in main at main.kel:7\n"));
}
