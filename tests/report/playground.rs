//! Runs the tests in `playground/test/`: the playground and the report, in Chromium and Firefox.

use std::process::Command;

use crate::common::{KELVIN, Ran, has_tools, in_repository, skip};

fn run(file: &str) {
    let purpose = "the tests in two browsers";
    if !has_tools(&["node", "chromium", "firefox"], purpose) {
        return;
    } else if !in_repository("target/playground/index.html").exists() {
        return skip(purpose, "`playground/build` has not been run");
    }
    let mut node = Command::new("node");
    node.arg("--test")
        .arg(in_repository(file))
        .env("KELVIN", KELVIN)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let ran = Ran::of(&mut node);
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_playground_works_in_both_browsers() {
    run("playground/test/playground.test.js");
}

#[test]
fn the_report_works_in_both_browsers() {
    run("playground/test/report.test.js");
}
