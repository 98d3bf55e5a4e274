//! Each trap and panic, the limits that the language promises, and the routines' results.

use super::numbers::{fixed_text, float_text, hash, parse_float, parse_int};
use crate::ir::testing::{Ran, parsed, run};
use crate::ir::{InterpretError, Outcome};

const DECLARATIONS: &str = "
    file a.kel
    counters 1
    record Cell { next: ref, value: int }
    record Number { value: int }
    element E { x: int }
    element B { x: byte }
    array A of E
    fn leak() -> ref { c = new Cell() local\n return c }
    fn read(c: ref) -> int { x = load Cell.value c\n return x }
    fn pass_local() -> int { c = new Cell() local\n tail_call read(c) }
    fn leak_coroutine() -> ref { c = start lend() local\n return c }
    fn leak_from_coroutine() -> ref { c = start lend() local\n y, cell = resume c: coro(ref)\n return cell }
    coro lend() yields ref { c = new Cell() local\n yield (c), end\n end:\n return }
";

fn run_main(body: &str, more_items: &str) -> Ran {
    run(&parsed(&format!("{DECLARATIONS} {more_items}\n fn main() {{ {body}\n return }}")), None)
}

#[track_caller]
fn finished(ran: Ran, stdout: &str) -> Outcome {
    assert_eq!((&*ran.stdout, &*ran.stderr), (stdout, ""), "{:?}", ran.result);
    ran.result.unwrap()
}

#[test]
fn traps() {
    const ENDED: &str = "after its activation ended or its site ran again";
    let twice = |use_old: &str| {
        format!(
            "jump a(null)\n a(old: ref):\n c = new Cell() local\n first = eq old, null\n branch first, a(c), b\n b:\n {use_old}"
        )
    };
    for (body, function, expected) in [
        ("x = call read(null)", "read", "a use of null"),
        ("n = new Number()\n x = call read(n)", "read", "8 bytes at 8 is outside an object of 8"),
        ("b = new_buffer E 2\n x = get E.x b, 2", "main", "outside"),
        ("b = new_buffer E 2\n set E.x b, -1, 0", "main", "outside"),
        ("b = new_buffer E 2\n x = get E.x b, 2305843009213693952", "main", "outside"),
        ("b = new_buffer E -1", "main", "negative length"),
        ("b = new_buffer E 4\n copy_elements E b, 0, b, 1, 2", "main", "overlapping"),
        ("b = new_buffer E 4\n wipe E b, 5", "main", "outside"),
        ("b = new_buffer E 4\n p = text_offset b, 1\n x = get E.x p, 0", "main", "misaligned"),
        ("x = text_byte \"ab\", 2", "main", "outside"),
        ("x = text_offset \"ab\", 3", "main", "outside"),
        ("runtime write_text(0, \"ab\", 3)", "main", "outside"),
        ("set B.x \"ab\", 0, 0", "main", "a write to a string"),
        ("c = new Cell()\n d = new Cell() inside c at 8", "main", "outside"),
        ("b = new_buffer E 4\n d = new Cell() inside b at 8", "main", "does not scan"),
        ("unreachable\n }\n fn unused() {", "main", "`unreachable`"),
        ("x = rem 1, 0", "main", "division by zero"),
        ("i = add 1, 0\n count i, 1", "main", "no counter 1"),
        ("runtime write_int(3, 0)", "main", "no sink 3"),
        ("a, n = runtime arg(1)", "main", "no argument 1"),
        ("call_indirect no_code(): fn()", "main", "a call of null"),
        ("call_indirect &read(): fn()", "main", "another signature"),
        ("c = start lend()\n result c: coro(ref)", "main", "before it is done"),
        ("c = start lend()\n x = done c: coro(int)", "main", "another type"),
        ("c = start lend()\n x = call read(c)", "read", "used as an object"),
        ("c = new Cell()\n x = done c: coro(int)", "main", "used as a coroutine"),
        ("c = call leak()\n x = call read(c)", "read", ENDED),
        ("x = call pass_local()", "read", ENDED),
        (&twice("x = call read(old)"), "read", ENDED),
        (&twice("x = eq old, c"), "main", ENDED),
        ("c = call leak_coroutine()\n x = done c: coro(ref)", "main", ENDED),
        ("c = call leak_from_coroutine()\n x = call read(c)", "read", ENDED),
        (
            "c = start lend()\n y, p = resume c: coro(ref)\n z, q = resume c: coro(ref)\n x = call read(p)",
            "read",
            ENDED,
        ),
    ] {
        let Err(InterpretError::Trap(trap)) = run_main(body, "").result else { panic!("no trap in {body}") };
        assert!(trap.function == function && trap.message.contains(expected), "{body}: {trap:?}");
    }
}

#[test]
fn panics() {
    let items = "
        record globals { c: ref }
        fn forever() { call forever()\n return }
        coro selfish() { c = load globals.c globals\n await c: coro(), end @9:1\n end:\n return }";
    for (body, expected) in [
        ("check index false, 5, 3 @1:2", "index out of bounds: the index is 5 but the length is 3\n  at a.kel:1:2"),
        ("check slice false, 2, 9, 4", "slice out of bounds: 2..9 of length 4"),
        ("check negative_length false, -1", "negative array length: -1"),
        ("runtime write_int(2, 7)\n panic @3:4\n }\n fn unused() {", "7\n  at a.kel:3:4"),
        ("b = new_buffer E 9223372036854775807", "out of memory"),
        ("a = new A()\n reserve A a, 1000000000000", "out of memory"),
        ("call forever()", "stack overflow"),
        (
            "c = start selfish()\n store globals.c globals, c\n y = resume c: coro()",
            "coroutine is busy\n  at a.kel:9:1",
        ),
    ] {
        let ran = run_main(body, items);
        assert_eq!((ran.stderr, ran.result.unwrap().status), (format!("panic: {expected}\n"), 101));
    }
}

#[test]
fn recursion_goes_deep_and_tail_calls_deeper() {
    let items = "
        fn depth(n: int) -> int {
            switch n, 0: base, default: more
        base:
            return 0
        more:
            m = sub n, 1
            below = call depth(m)
            total = add below, 1
            return total
        }
        fn spin() { tail_call spin() }";
    finished(run_main("n = call depth(500000)\n runtime write_int(0, n)", items), "500000");
    // More calls than the stack could hold.
    let spinning = run(&parsed(&format!("{items}\n main spin")), Some(5_000_000));
    assert_eq!(spinning.result, Err(InterpretError::StepLimit));
}

/// Resuming through every link each time would take 10^10 steps.
#[test]
fn a_deep_await_chain_resumes_its_innermost_coroutine_and_survives_collections() {
    let items = "
        coro chain(n: int) yields int -> int {
            switch n, 0: tick(100000), default: deeper
        tick(left: int):
            next = sub left, 1
            switch left, 0: end(0), default: give
        give:
            yield (left), tick(next)
        deeper:
            m = sub n, 1
            c = start chain(m)
            await c: coro(int) -> int, back
        back:
            below = result c: coro(int) -> int
            total = add below, 1
            jump end(total)
        end(r: int):
            return r
        }";
    let body = "
            c = start chain(100000)
            jump step(0)
        step(sum: int):
            more, v = resume c: coro(int) -> int
            next = add sum, v
            branch more, step(next), end
        end:
            r = result c: coro(int) -> int
            runtime write_int(0, next)
            runtime write_byte(0, 32)
            runtime write_int(0, r)";
    assert!(finished(run_main(body, items), "5000050000 100000").collections > 0);
}

#[test]
fn garbage_is_collected_and_interior_references_are_roots() {
    let body = "
            joined = runtime concat(\"ab\", 2, \"cd\", 2)
            inner = text_offset joined, 3
            cell = new Cell(inner)
            n = call churn()
            kept = load Cell.next cell
            runtime write_text(0, kept, 1)";
    let items = "
        fn churn() -> int {
            jump again(0)
        again(n: int):
            b = new_buffer B 1000000
            next = add n, 1
            switch next, 100: end, default: again(next)
        end:
            return n
        }";
    let outcome = finished(run_main(body, items), "d");
    assert_eq!((outcome.allocations, outcome.bytes_allocated, outcome.instructions), (102, 100_000_020, 309));
    assert!(outcome.collections >= 10);
}

#[test]
fn reads_arguments_and_lines() {
    let body = "
            arg, length = runtime arg(0)
            jump show(arg, length)
        show(text: ref, n: int):
            runtime write_text(0, text, n)
            runtime write_byte(0, 124)
            line, m = runtime read_line()
            more = ne line, null
            branch more, show(line, m), end
        end:";
    finished(run_main(body, ""), "arg|one||last\r|");
}

#[test]
fn externs_reach_c_the_host_and_exports() {
    let items = "
        extern fma(float, float, float) -> float
        extern putchar(int) -> int
        extern triple(int) -> int
        fn own(n: int) -> int export triple(int) -> int { m = mul n, 3\n return m }";
    let body = "
        x = call_extern fma(2.0, 3.0, 0.5)
        runtime write_float(0, x)
        n = call_extern triple(11)
        m = call_extern putchar(n)";
    finished(run_main(body, items), "6.5!");
    let missing = run_main("call_extern no_such_symbol()", "extern no_such_symbol()").result;
    assert!(matches!(missing, Err(InterpretError::Unrunnable(reason)) if reason.contains("`no_such_symbol`")));
}

#[test]
fn floats_print_as_in_python() {
    let texts = "0.0 -0.0 1.0 0.1 100.0 123.456 0.0001 1e-05 1.5e-07 1000000000000000.0 1e+16 1e+23 5e-324 inf -inf nan
        2.9802322387695312e-08 7.120236347223045e-307 1.7976931348623157e+308";
    for text in texts.split_whitespace() {
        assert_eq!(float_text(text.parse().unwrap()), text);
    }
    assert_eq!([fixed_text(2.5, -1), fixed_text(-0.125, 2), fixed_text(-f64::NAN, 1)], ["2", "-0.12", "nan"]);
}

#[test]
fn parses_and_hashes_as_the_c_runtime_does() {
    assert_eq!(parse_int(b"\x0b-9223372036854775808 "), Some(i64::MIN));
    assert_eq!([&b"9223372036854775808"[..], b"", b"+", b"1 2", b"\xff"].map(parse_int), [None; 5]);
    assert_eq!([&b"+1.5E1\r"[..], b"1e999"].map(parse_float), [Some(15.0), Some(f64::INFINITY)]);
    assert_eq!([&b"1."[..], b".5", b"inf", b"nan", b"1e", b"--1", b"1.2.3"].map(parse_float), [None; 7]);
    let hashes = [&b""[..], b"12", b" -9223372036854775808 "].map(|text| hash(text) as i64);
    assert_eq!(hashes, [-3902240664710422443, 4006429020895763572, 5334570046109051927]);
}

#[test]
fn the_lowest_limit_of_the_groups_above_the_process_counts() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        super::system::memory::group_limit(root.path())
    };
    assert_eq!(write("proc/self/cgroup", "5:cpu:/other\n4:cpuset,memory:/old\n0::/pod/app\n"), None);
    assert_eq!(write("sys/fs/cgroup/pod/app/memory.max", "max\n"), None);
    assert_eq!(write("sys/fs/cgroup/memory.max", "9000\n"), Some(9000));
    assert_eq!(write("sys/fs/cgroup/pod/memory.max", "8000\n"), Some(8000));
    assert_eq!(write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10\n"), Some(8000));
    assert_eq!(write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "7000\n"), Some(7000));
}
