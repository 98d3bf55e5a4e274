//! Tests the answer to the course's seventh lab, which is a pass that the compiler does not have.
//!
//! The answer is compiled here, with the lab's row of the table, and the real runner runs it on the lab's test file.
//! That stands in for the lab's `cargo` commands, which would rebuild the compiler. So no test gives the pass a place in
//! the pipeline, or runs it through `kelvin opt` or the differential tester.

#[path = "../../samples/course/factor.rs"]
mod factor;

use super::{Context, DCE, Pass, Run, Runner, Settings, Step};
use crate::analysis::estimate_counts;
use crate::decide::{Gate, Hotness, Knobs};
use crate::ir::{self, testing};

const TEST_FILE: &str = include_str!("../../samples/course/factor.kir");
const PAGE: &str = include_str!("../../docs/course/7-write-a-pass.md");

passes! {
    FACTOR "factor", O 2, Function(factor::run), "Take a common factor out of a sum of products";
}

/// The runner knows only the names in the real table, so the answer borrows one.
const ANSWER: Step = match EVERY_PASS {
    [Step::Pass(Pass { run: Run::Function(run), .. })] => {
        Step::Pass(&Pass { name: "strength", family: "strength", about: "", level: 2, run: Run::Function(*run) })
    }
    _ => panic!("the row is that of a function pass"),
};

#[test]
fn the_answer_passes_the_test_and_gives_what_the_lab_shows() {
    let mut module = ir::parse(TEST_FILE).unwrap();
    estimate_counts(&mut module);
    let before = testing::run(&module, None).stdout;

    let (knobs, settings) = (Knobs::default(), Settings { level: 2, verify: true, ..Settings::default() });
    let hotness = Hotness::new(None, &knobs);
    let context = Context::new(&module, knobs, hotness, Gate::new(None));
    Runner::new(context, &settings, &mut |_| {}).run(&mut module, &[ANSWER, DCE]).unwrap();

    let after = ir::print(&module);
    let checks = filecheck::CheckerBuilder::new().text(TEST_FILE).unwrap().finish();
    let (matches, explanation) = checks.explain(&after, filecheck::NO_VARIABLES).unwrap();
    assert!(matches && !checks.is_empty(), "{explanation}");
    assert_eq!(testing::run(&module, None).stdout, before);
    let cost = after[after.find("fn cost").unwrap()..].split_inclusive('}').next().unwrap();
    assert!(PAGE.contains(cost), "the lab should show\n{cost}");
}
