//! Lowering makes valid IR, with the promised names and layouts.

use super::lower;
use crate::check::tests::{check_file, correct_programs};
use crate::ir;

#[test]
fn every_program_lowers_to_valid_ir() {
    let programs = correct_programs();
    assert!(programs.len() > 80);
    let failures = programs.iter().filter_map(|path| match check_file(path) {
        (sources, Ok(program)) => ir::verify(&lower(&program, &sources)).err().map(|it| format!("{path:?}: {it}\n")),
        (sources, Err(errors)) => Some(sources.render(&errors, false)),
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}
