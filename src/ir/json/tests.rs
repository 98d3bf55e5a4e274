//! Round trips, the schema and errors.

use serde_json::{Value, json};

use super::{Loan, form};
use crate::ir::testing::{parsed, run};
use crate::ir::{self, Module};

const TEXT: &str = include_str!("../../../tests/fixtures/ir-v1.kir");
const JSON: &str = include_str!("../../../tests/fixtures/ir-v1.json");

const SMALL: &str = "
    fn double(n.0: int) -> int {
        twice = add n.0, n.0
        return twice
    }
    fn main() {
        x = call double(4)
        big = lt 5, x
        branch big, yes, no
    yes:
        y = add x, 1
        jump no
    no:
        return
    }";

fn assert_round_trip(module: &Module) {
    let again = super::parse(&super::print(module)).unwrap();
    assert_eq!(ir::print(&again), ir::print(module));
    assert_eq!(super::print(&again), super::print(module));
}

#[test]
fn version_1_is_the_same_program_as_its_text() {
    let (module, from_text) = (super::parse(JSON).unwrap(), ir::parse(TEXT).unwrap());
    assert_eq!(ir::print(&module), ir::print(&from_text));
    assert_eq!(run(&module, None).stdout, run(&from_text, None).stdout);
    assert_round_trip(&module);
}

#[test]
fn what_training_saw_is_in_both_forms() {
    let module = ir::parse(include_str!("../../../tests/fixtures/ir-v1-trained.kir")).unwrap();
    assert_round_trip(&module);
    let text = ir::print(&module);
    assert_eq!(ir::print(&ir::parse(&text).unwrap()), text);
    for part in ["@targets(&", "@trips(", "@misses(", "@growth(", "@alive(", "\ncontext "] {
        assert!(text.contains(part), "{part}");
    }
}

#[test]
fn numbers_that_a_double_would_spoil_are_spelled() {
    let module = parsed(
        r#"fn main() {
            a = add 9007199254740991, -9007199254740992
            b = fadd -0.0, nan#7ff8000000000001
            c = text_byte "\xff", 0
            switch a, 9223372036854775807: end, default: end
        end:
            return
        }"#,
    );
    assert_round_trip(&module);
    let document: Value = serde_json::from_str(&super::print(&module)).unwrap();
    let block = &document["functions"][0]["blocks"][0];
    assert_eq!(block["insts"][0]["args"], json!([{"int": 9007199254740991i64}, {"int": "-9007199254740992"}]));
    assert_eq!(block["insts"][1]["args"], json!([{"float": "-0.0"}, {"float": "nan#7ff8000000000001"}]));
    assert_eq!(block["insts"][2]["args"][0], json!({"bytes": [255]}));
    assert_eq!(block["terminator"]["edges"][0]["case"], "9223372036854775807");
}

#[test]
fn the_schema_is_that_of_the_form() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(form::Module)).unwrap() + "\n";
    let path = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ir.schema.json"));
    snapbox::assert_data_eq!(schema, snapbox::Data::read_from(path, Some(snapbox::data::DataFormat::Text)).raw());
}

fn edited(pointer: &str, value: Value) -> String {
    let mut document: Value = serde_json::from_str(&super::print(&parsed(SMALL))).unwrap();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    document.pointer_mut(parent).unwrap()[key] = value;
    document.to_string()
}

#[test]
fn an_error_names_the_function_the_place_and_the_rule() {
    let main = "/functions/1/blocks";
    let late_use = json!([{"op": "add", "args": ["mine", {"int": 1}], "results": [{"name": "sum", "type": "int"}]},
                          {"op": "abs", "args": ["sum"], "results": [{"name": "mine", "type": "int"}]}]);
    for (pointer, value, expected) in [
        ("/version".into(), json!(2), "it is version 2 of the IR, but this compiler reads 1"),
        (format!("{main}/0/cuont"), json!(1), "in `main`, at `functions[1].blocks[0].cuont`: unknown field `cuont`"),
        (format!("{main}/1/insts/0/args"), json!([1, 2]), r#"or a constant such as {"int": 1}"#),
        (format!("{main}/1/insts/0/op"), json!("plus"), "in `main`, b1: there is no instruction `plus`"),
        (format!("{main}/1/insts/0/op"), json!("load"), "in `main`, b1: `load` needs `field`"),
        (
            format!("{main}/1/insts/0/args"),
            json!(["v0", "zed"]),
            "b1: no block that can be reached defines a value `zed`",
        ),
        (format!("{main}/1/insts/0/args"), json!(["v0", "7"]), r#"the constant is {"int": 7}"#),
        (format!("{main}/1/insts/0/args"), json!("v0"), "expected a list"),
        (format!("{main}/1/terminator/edges/0/count"), json!(-1), "the count -1 is negative"),
        (format!("{main}/1/insts/0/results/0/name"), json!("v0"), "in `main`, b1: v0 is defined twice"),
        (format!("{main}/1/name"), json!("b2"), "in `main`: more than one block is named `b2`"),
        (format!("{main}/1/terminator/edges/0/to"), json!("b9"), "in `main`, b1: there is no block `b9`"),
        (format!("{main}/0/insts/0/callee"), json!("triple"), "in `main`, b0: there is no function `triple`"),
        (format!("{main}/1/insts"), late_use, "`sum = add mine, 1`: the definition of mine does not dominate"),
        ("/functions/0/blocks".into(), json!([]), "in `double`: it has no blocks"),
    ] {
        let message = super::parse(&edited(&pointer, value)).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    assert!(super::parse("{\"version\": 1,").unwrap_err().starts_with("it is not JSON: EOF"));
}

/// Every key of every object, in turn, is dropped or given a value that does not fit.
#[test]
fn no_slip_in_a_document_is_a_panic() {
    fn pointers(value: &Value, path: String, found: &mut Vec<String>) {
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, it)| (index.to_string(), it));
        for (key, part) in items.chain(value.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it))) {
            pointers(part, format!("{path}/{key}"), found);
        }
        found.push(path);
    }
    let (document, mut all, mut accepted) = (serde_json::from_str(JSON).unwrap(), Vec::new(), 0);
    pointers(&document, String::new(), &mut all);
    let slips = [json!(null), json!([]), json!(4294967295u32), json!("main"), json!("f64x2"), json!("v0"), json!("b0")];
    for (index, pointer) in all.iter().enumerate().step_by(3) {
        let mut broken = document.clone();
        *broken.pointer_mut(pointer).unwrap() = slips[index % slips.len()].clone();
        if let Some(module) = serde_json::from_value(broken).ok().and_then(|it| super::from_form(&it).ok()) {
            assert_round_trip(&module);
            accepted += 1;
        }
    }
    assert!(accepted > 0 && accepted < all.len() / 5, "{accepted} of {}", all.len());
}

#[test]
fn null_for_an_empty_list_or_a_count_is_no_change_and_nor_is_rounding() {
    let written = super::print(&parsed(SMALL));
    let sloppy = written.replace("[]", "null").replace("\"count\":0.0", "\"count\":null");
    assert!(sloppy.matches("null").count() > 10);
    assert_eq!(form::Module::parse(&sloppy), form::Module::parse(&written));
    assert_eq!(super::print(&super::parse(&written.replace("0.0", "-1e-13")).unwrap()), written);
}

#[test]
fn a_loan_reports_just_the_functions_that_changed() {
    let changes = |answer: &str| {
        let mut module = parsed(SMALL);
        let changed = Loan::new(&module).take_back(&mut module, answer).unwrap();
        Vec::from_iter(
            changed.into_iter().map(|func| (module.functions[func].name.clone(), module.functions[func].is_defined())),
        )
    };
    let mut document: Value = serde_json::from_str(&Loan::new(&parsed(SMALL)).text()).unwrap();
    document["functions"].as_array_mut().unwrap().reverse();
    assert_eq!(changes(&document.to_string()), []);
    document["functions"][1]["name"] = json!("twice");
    document["functions"][0]["blocks"][0]["insts"][0]["callee"] = json!("twice");
    assert_eq!(
        changes(&document.to_string()),
        [("double".into(), false), ("main".into(), true), ("twice".into(), true)]
    );
}
