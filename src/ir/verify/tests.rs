//! Broken IR, a case for each rule.

use crate::ir::testing::parsed;
use crate::ir::*;

const DECLARATIONS: &str = "
    counters 1
    record R { x: int }
    element E { x: int }
    array A of E
    extern labs(int) -> int
    fn plain(n: int) -> int { return n }
    coro ticks() yields int { return }
";

#[track_caller]
fn assert_rejected(module: &Module, expected: &str) {
    let error = verify(module).expect_err(expected).to_string();
    assert!(error.contains(expected), "`{error}` does not mention `{expected}`");
}

#[test]
fn the_error_names_the_function_block_and_instruction() {
    let error = verify(&parsed("fn f(a.0: float) { jump b\n b:\n c = add 1, a.0\n return }")).unwrap_err();
    assert_eq!(error.function.as_deref(), Some("f"));
    assert_eq!(error.to_string(), "in `f`, b1, `v1 = add 1, a.0`: expected operands (int, int), found (int, float)");
}

#[test]
fn broken_instructions() {
    for (inst, expected) in [
        ("x = copy 1", "a copy is left over"),
        ("x = not 1", "expected operands (bool)"),
        ("x = eq 1.0, 1.0", "`eq` does not take (float)"),
        ("x = add 1", "found (int)"),
        ("x: bool = add 1, 2", "expected results (int), found (bool)"),
        ("add 1, 2", "expected results (int), found ()"),
        ("x = select true, 1, null", "expected operands (bool, int, int)"),
        ("x = select", "found ()"),
        ("check index true, 1", "expected operands (bool, int, int)"),
        ("x = new R(1, 2)", "expected operands (int)"),
        ("x = new E()", "only in a buffer"),
        ("x = new R() inside null at 4", "multiple of 8"),
        ("x = new R() inside 1 at 8", "expected operands (ref)"),
        ("x = load E.x null", "are for elements"),
        ("store R.x null, true", "expected operands (ref, int)"),
        ("x = get R.x null, 0", "are for elements"),
        ("set E.x null, 0", "expected operands (ref, int, int)"),
        ("x = new_buffer A 1", "not an element"),
        ("reserve E null, 1", "not an array"),
        ("copy_elements R null, 0, null, 0, 0", "not an element"),
        ("wipe R null, 0", "not an element"),
        ("x = text_byte 1, 1", "expected operands (ref, int)"),
        ("x = text_from_bytes E null, 0", "one-byte"),
        ("text_to_bytes R null, 0, null, 0", "one-byte"),
        ("x = call plain()", "expected operands (int)"),
        ("call ticks()", "`ticks` is a coroutine"),
        ("x = eq &ticks, no_code", "`ticks` is a coroutine"),
        ("call_indirect null(): fn()", "expected operands (code)"),
        ("x = call_extern labs(1.0)", "expected operands (int)"),
        ("runtime write_int(0)", "expected operands (int, int)"),
        ("x = start plain(1)", "not a coroutine"),
        ("x = resume null: coro(int)", "expected results (bool, int)"),
        ("x = done 1: coro()", "expected operands (ref)"),
        ("count 1, 1", "only 1 counters"),
        ("count -1, 1", "only 1 counters"),
        ("statement 1", "expected operands ()"),
        ("x = add 1, 1\n x = add 1, 1", "v0 is defined twice"),
        ("x = and x, x", "does not dominate"),
    ] {
        assert_rejected(&parsed(&format!("{DECLARATIONS} fn f() {{ {inst}\n return }}")), expected);
    }
}

#[test]
fn broken_functions_and_records() {
    for (items, expected) in [
        ("fn f() { return\n b:\n return }", "b1: the block cannot be reached"),
        ("fn f() { a:\n jump a }", "leads to the entry"),
        ("fn f() { branch true, a, b\n a:\n x = add 1, 1\n jump b\n b:\n exit x }", "does not dominate"),
        ("fn f() { jump b\n b(x: int):\n return }", "expected arguments for b1 (int)"),
        ("fn f() { branch 1, b, b\n b:\n return }", "expected operands (bool)"),
        ("fn f() { branch true, b\n b:\n return }", "expected 2 edges"),
        ("fn f() { switch 1, 2: b, 2: b, default: b\n b:\n return }", "rising order"),
        ("fn f() -> int { return }", "expected operands (int)"),
        ("fn f() { exit }", "expected operands (int)"),
        ("fn f() { tail_call plain(1) }", "other result types"),
        ("coro f() -> int { tail_call plain(1) }", "cannot make a tail call"),
        ("fn f() { yield (), b\n b:\n return }", "only a coroutine"),
        ("fn f() { await null: coro(), b\n b:\n return }", "only a coroutine"),
        ("coro f() { yield (1), b\n b:\n return }", "expected operands ()"),
        ("coro f() { await null: coro(int), b\n b:\n return }", "yields other types"),
        ("fn f() count -1 { return }", "negative or not finite"),
        ("fn f() { jump b count inf\n b:\n return }", "negative or not finite"),
        ("coro f() { yield (), b abandoned nan\n b:\n return }", "negative or not finite"),
        ("main plain", "wrong signature for main"),
        ("init f\n fn f() -> int { return 1 }", "wrong signature for init"),
        ("main ticks", "not a defined plain function"),
        ("fn f() export f(int) { return }", "C signature differs"),
        ("coro f() export f() { return }", "cannot be exported"),
        ("fn f() export f() { return }\n fn g() export f() { return }", "more than one export"),
        ("extern labs(byte)", "two signatures"),
        ("record S size 12 {}", "multiple of 8"),
        ("record S { x: int at 4 }", "not aligned"),
        ("element S size 12 { x: int }", "not aligned"),
        ("record S size 8 { x: int at 8 }", "outside the record"),
        ("record S { x: int, y: byte at 7 }", "overlaps"),
        ("array S of R", "not an element record"),
        ("frame S header S {}", "cannot be a header"),
        ("frame H size 16 {}\n frame S header H size 8 {}", "smaller than its header"),
    ] {
        assert_rejected(&parsed(&format!("{DECLARATIONS} {items}")), expected);
    }
}

#[test]
fn damage_that_only_a_pass_can_do() {
    let [main, callee, coro] = [0, 1, 2].map(Func::from_u32);
    let check = |expected: &str, damage: &dyn Fn(&mut Module)| {
        let mut module = parsed(
            "fn main() { x = call f(1)\n c = start g()\n jump b\n b:\n exit x }
            fn f(n: int) -> int { return n }
            coro g() { return }",
        );
        assert_eq!(verify(&module), Ok(()));
        damage(&mut module);
        assert_rejected(&module, expected);
    };
    let entry = Block::from_u32(0);
    check("`f` has been removed", &|module| module.functions[callee].remove_body());
    check("`g` has been removed", &|module| module.functions[coro].remove_body());
    check("more than one function", &|module| module.functions[callee].name = "main".into());
    check("more than one record", &|module| _ = module.decls.add_record("globals".into(), RecordKind::Object, vec![]));
    check("more than one field", &|module| _ = [(); 2].map(|()| module.decls.add_global("x".into(), Storage::Int)));
    check("differ from the signature", &|module| module.functions[callee].blocks[entry].params.clear());
    check("has other results", &|module| module.functions[coro].signature.results.push(Type::Int));
    check("never defined", &|module| _ = module.functions[main].blocks[entry].insts.remove(0));
    check("in no file", &|module| module.functions[main].blocks[entry].insts[0].pos.line = 1);
    check("value that does not exist", &|module| {
        module.functions[main].blocks[entry].insts[0].args[0] = Value::from_u32(99)
    });
    check("b9 does not exist", &|module| {
        module.functions[main].blocks[entry].terminator.edges[0].target = Block::from_u32(9);
    });
    check("defines a constant", &|module| {
        let call = &mut module.functions[main].blocks[entry].insts[0];
        call.results[0] = call.args[0];
    });
}

#[test]
fn flow_must_balance_up_to_rounding() {
    let flow = |entered: f64, resumed: f64| {
        let module =
            parsed(&format!("coro f() count {entered} {{ yield (), b count {resumed} abandoned 1\n b:\n return }}"));
        verify_flow(&module.functions[Func::from_u32(0)]).map_err(|error| error.to_string())
    };
    assert_eq!(flow(10.0, 9.4), Ok(()));
    assert_eq!(flow(1e6, 999_100.0), Ok(()));
    assert_eq!(flow(10.0, 10.0), Err("in `f`, b0: a count of 10 enters, but 11 leaves".into()));
    assert!(flow(1e6, 998_000.0).is_err());
}

#[test]
fn broken_tables() {
    for (table, expected) in [
        ("len 2 { 1, null }", "it has 2 constants, not 4"),
        ("len 1 { 1.0, null }", "`small` is given a constant that it cannot hold"),
        ("len 1 { 256, null }", "`small` is given"),
        ("len 1 { 1, globals }", "`other` is given"),
    ] {
        let module = parsed(&format!("element E {{ small: byte, other: ref }}\narray A of E\ntable T of A {table}"));
        assert_rejected(&module, expected);
    }
}
