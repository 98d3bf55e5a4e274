//! Round trips, the exact printed form, and errors.

use proptest::prelude::*;

use crate::ir::testing::{parsed, run};
use crate::ir::*;

const FIXTURE: &str = include_str!("../../../tests/fixtures/ir-v1.kir");

fn round_trip(module: &Module) -> Module {
    let text = print(module);
    let again = parse(&text).unwrap_or_else(|error| panic!("{error}: `{}` in\n{text}", &text[error.range.clone()]));
    assert_eq!(print(&again), text);
    again
}

#[test]
fn version_1_still_runs_the_same_before_and_after_a_round_trip() {
    let module = parse(FIXTURE).unwrap();
    let (first, second) = (run(&module, None), run(&round_trip(&module), None));
    assert_eq!(first.stdout, "1 2 2.5e-07\n3 12 36 0 eello\t\"é\"\\\n40.00-0.0-infnan");
    assert_eq!((&first.stdout, &first.result), (&second.stdout, &second.result));
    let outcome = first.result.unwrap();
    assert_eq!((outcome.status, outcome.counters), (3, vec![0, 3]));
    assert_eq!(outcome.statements.into_values().collect::<Vec<_>>(), [6]);
    assert!(module.defined().all(|(_, function)| verify_flow(function).is_ok()));
}

#[test]
fn tables_read_back() {
    let module = parse(include_str!("../../../tests/passes/tables.kir")).unwrap();
    let again = round_trip(&module);
    assert_eq!(again.decls.tables, module.decls.tables);
    assert_eq!(run(&again, None).stdout, "10312");
}

#[test]
fn the_fixture_has_every_scalar_op_but_copy_and_every_flow() {
    use std::collections::HashSet;
    use std::mem::discriminant;
    let module = parse(FIXTURE).unwrap();
    let blocks = || module.functions.values().flat_map(|function| function.blocks.values());
    let ops: HashSet<_> = blocks().flat_map(|block| &block.insts).map(|inst| discriminant(&inst.op)).collect();
    let flows: HashSet<_> = blocks().map(|block| discriminant(&block.terminator.flow)).collect();
    assert_eq!((ops.len(), flows.len()), (28, 10));
}

#[test]
fn every_spelled_operation_reads_back() {
    let unary = Unary::ALL.iter().map(|&op| (Op::Unary(op), op.name().to_string()));
    let binary = Binary::ALL.iter().map(|&op| (Op::Binary(op), op.name().to_string()));
    let checks = Fault::ALL.iter().map(|&fault| (Op::Check(fault), format!("check {}", fault.name())));
    let routines = Routine::ALL.iter().map(|&routine| (Op::Runtime(routine), format!("runtime {}()", routine.name())));
    for (op, text) in unary.chain(binary).chain(checks).chain(routines).chain([(Op::Copy, "copy 1".into())]) {
        let module = round_trip(&parsed(&format!("fn f() {{ {text}\n return }}")));
        assert_eq!(module.functions.values().flat_map(Function::insts).next().unwrap().op, op);
    }
}

#[test]
fn prints_densely_and_infers_types_from_later_definitions() {
    let module = parsed(
        "fn f(flag.a: bool) -> bool count 0.1 @a.kel:1:1 {
            jump second count 1e300
        first:
            both = and early, true @2:3
            return both @b.kel:4:5
        second:
            early = select flag.a, flag.a, false
            jump first
        }",
    );
    let expected = r"kelvin-ir 1

file a.kel
file b.kel
library

fn f(flag.0: bool) -> bool count 0.1 @a.kel:1:1 {
b0:
    jump b2 count 1e300
b1:
    v1 = and v2, true                                       @2:3
    return v1                                               @b.kel:4:5
b2:
    v2 = select flag.0, flag.0, false
    jump b1
}
";
    assert_eq!(print(&module), expected);
    assert_eq!(verify(&module), Ok(()));
}

#[test]
fn removed_functions_are_not_printed_and_a_library_keeps_no_main() {
    let mut module = parsed("library\n fn gone() { return }\n fn main() { return }");
    module.functions.values_mut().next().unwrap().remove_body();
    let again = round_trip(&module);
    assert_eq!((again.functions.len(), again.main), (1, None));
}

#[test]
fn errors_point_at_their_cause() {
    let cases = [
        ("fn f() { return x }", "x", "never defined"),
        ("fn f() { jump nowhere }", "nowhere", "no block"),
        ("fn f() { call g()\n return }", "g", "no function `g`"),
        ("fn f() { frob 1\n return }", "frob", "no instruction"),
        ("fn f() { statement }", "}", "terminator"),
        ("fn f() { return\n statement }", "statement", "a label"),
        ("fn f() { return\nfn g() { return }", "fn", "closing"),
        ("fn f() { a, b = add 1, 2\n return }", "b", "so many results"),
        ("fn f() { exit 9223372036854775808 }", "9223372036854775808", "64-bit"),
        ("fn f(null: int) { return }", "null", "a value"),
        ("fn f() { return }\nfn f() { return }", "f", "already"),
        ("record R {}\nfn f() { x = load R.y null\n return }", "R.y", "no field `y`"),
        ("record R { x: int at 4294967295 }", "4294967295", "at most"),
        ("record R {}\ntable T of R len 0 {}", "R", "that of an array"),
        ("element E {}\narray A of E\ntable T of A len 1 { x }", "x", "a constant"),
        ("fn f() { x = eq $T, null\n return }", "T", "no table `T`"),
        ("counters 4000000000", "4000000000", "at most"),
        ("file \"a\\q\"", "\\", "escapes"),
        ("file \"é", "\"é", "closing quote"),
        ("€", "€", "unexpected"),
    ];
    let headers = [("", "", "starts with"), ("kelvin-ir 2", "2", "version 2")];
    let cases = cases.map(|(items, place, message)| (format!("kelvin-ir 1\n{items}"), place, message));
    for (text, place, message) in cases.into_iter().chain(headers.map(|(text, a, b)| (text.into(), a, b))) {
        let error = parse(&text).expect_err(&text);
        assert!(error.message.contains(message), "{text}: {error}");
        assert_eq!(&text[error.range], place);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_name_and_constant_reads_back(
        name in r#"[a-c0-9._"\\ #é\n\-]{0,4}|nan|true|inf|at"#, bytes: Vec<u8>, bits: u64, int: i64
    ) {
        let mut module = Module::default();
        let file = module.decls.files.push(FileData { path: name.clone(), stable_name: "s".into() });
        let record = module.decls.add_record(name.clone(), RecordKind::Object, vec![(name.clone(), Storage::Int)]);
        let field = module.decls.records[record].fields[0];
        let pos = Pos::new(file, 1, 2);
        let mut function = Function::new(name.clone(), Signature { params: vec![Type::Ref], results: vec![] }, pos);
        let (entry, param) = (function.entry(), function.params()[0]);
        function.values[param].name = Some(module.decls.names.intern(name.clone()));
        function.entry_count = f64::from_bits(bits >> 2);
        let constants = [Const::Text(module.decls.texts.intern(bytes.clone())), Const::Float(bits), Const::Int(int)];
        let constants = constants.map(|constant| function.constant(constant));
        let mut builder = Builder::new(&mut function, entry, pos);
        builder.load(&module.decls, field, param);
        builder.leave(Flow::Return, &constants);
        let func = module.functions.push(function);

        let again = round_trip(&module);
        let function = &again.functions[func];
        prop_assert_eq!(&function.name, &name);
        prop_assert_eq!(function.entry_count.to_bits(), bits >> 2);
        let text = Const::Text(again.decls.texts.find(&bytes).unwrap());
        let read: Vec<_> = function.blocks[entry].terminator.uses().filter_map(|value| function.as_const(value)).collect();
        prop_assert_eq!(read, [text, Const::Float(bits), Const::Int(int)]);
    }

    /// Swapping one word for another often gives IR that parses, and sometimes IR that verifies.
    #[test]
    fn damaged_text_never_panics(edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..3)) {
        let mut words: Vec<&str> = FIXTURE.split_inclusive([' ', '\n']).filter(|word| *word != " ").collect();
        for [to, from] in edits {
            let to = to.index(words.len());
            words[to] = *from.get(&words);
        }
        let text = words.concat();
        match parse(&text) {
            Err(error) => prop_assert!(text.get(error.range).is_some()),
            Ok(module) if verify(&module).is_ok() => drop(run(&round_trip(&module), Some(10_000))),
            // Whoever debugs a pass must be able to see all that it broke.
            Ok(module) => {
                for (func, function) in module.defined() {
                    let rows: usize = function.blocks.values().map(|block| block.insts.len() + 1).sum();
                    let text = print_function(&module, func);
                    prop_assert_eq!(text.lines().filter(|line| line.starts_with("    ")).count(), rows);
                    prop_assert!(print(&module).contains(&text));
                }
            }
        }
    }
}
