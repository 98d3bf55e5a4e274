//! What must hold of real programs at every stage.

use std::io;
use std::path::Path;

use super::*;
use crate::check::tests::correct_programs;

fn conformance_programs() -> impl Iterator<Item = (PathBuf, Module)> {
    let paths = correct_programs().into_iter().filter(|path| path.parent().unwrap().ends_with("conformance"));
    paths.map(|path| (path.clone(), front_end(&mut Sources::on_disk(), &path, true).unwrap().module))
}

fn assert_round_trip(module: &Module, path: &Path, stage: &str) {
    let text = ir::print(module);
    let again = ir::parse(&text).unwrap_or_else(|error| panic!("{path:?} after {stage}: {error}"));
    ir::verify(&again).unwrap_or_else(|error| panic!("{path:?} after {stage}: {error}"));
    assert!(ir::print(&again) == text, "{path:?} after {stage} reads back differently");
}

/// Each pass of the steps, with no repeats.
fn flattened(steps: &[Step]) -> Vec<&'static passes::Pass> {
    let of_step = |step: &Step| match *step {
        Step::Pass(pass) => vec![pass],
        Step::Repeat(_, steps) => flattened(steps),
    };
    steps.iter().flat_map(of_step).collect()
}

#[test]
fn ir_text_round_trips_after_every_pass() {
    let options = Options { passes: passes::Settings { level: 2, ..Default::default() }, ..Options::default() };
    let mut checked = 0;
    for (path, mut module) in conformance_programs() {
        estimate_counts(&mut module);
        assert_round_trip(&module, &path, "lowering");
        for pass in flattened(passes::PIPELINE) {
            let ran = run_passes(module, &[Step::Pass(pass)], &options, Annotation::default(), &mut |_| {}).unwrap();
            module = ran.module;
            if ran.statistics[pass.name].changes > 0 {
                assert_round_trip(&module, &path, pass.name);
                checked += 1;
            }
        }
    }
    println!("{checked} modules read back");
    assert!(checked > 500);
}

/// The profile's counts are worked out from a few counters, and the interpreter's are taken one statement at a time.
#[test]
fn line_counts_are_the_interpreters_statement_counts() {
    let mut compared = 0;
    for (path, mut module) in conformance_programs() {
        let text = std::fs::read_to_string(&path).unwrap();
        if ["// exit:", "// args:", "exit(", "write_file("].iter().any(|it| text.contains(it)) {
            continue;
        }
        let layout = profile::instrument(&mut module);
        let (stdin, stdout, stderr) = (&mut io::empty(), &mut io::sink(), &mut io::sink());
        let host = ir::Host { args: &[], stdin, stdout, stderr, step_limit: Some(3_000_000) };
        let outcome = match ir::interpret(&module, host) {
            Err(ir::InterpretError::StepLimit) => continue,
            outcome => outcome.unwrap(),
        };
        let mut expected = BTreeMap::new();
        for (pos, &count) in &outcome.statements {
            expected.entry((layout.files[pos.file.as_u32() as usize].as_str(), pos.line)).or_insert(count);
        }
        let profile = Profile { layout: layout.clone(), runs: 1, counters: outcome.counters };
        assert_eq!(profile.line_counts(), expected, "{path:?}");
        compared += 1;
    }
    println!("{compared} programs were compared");
    assert!(compared >= 50);
}
