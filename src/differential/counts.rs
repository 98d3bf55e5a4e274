//! Counts are part of correctness: after all the passes, they must still say how many instructions the training input runs.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::Path;
use std::{fs, io};

use super::config::{Config, Counts};
use crate::driver;
use crate::ir::{self, Module, Op, Outcome};
use crate::profile::{self, Profile};
use crate::source::Sources;

pub const CLOSE: RangeInclusive<f64> = 0.8..=1.25;

/// The instructions that the counts predict, over those that the interpreter ran. Exact counts give 1.
pub fn count_error(module: &Module, outcome: &Outcome) -> f64 {
    let mut predicted = 0.0;
    for (_, function) in module.defined() {
        let counts = function.block_counts();
        for (block, data) in &function.blocks {
            let instructions = 1 + data.insts.iter().filter(|inst| inst.op != Op::Statement).count();
            predicted += counts[block] * instructions as f64;
        }
    }
    predicted / outcome.instructions as f64
}

/// Trains on these arguments, and measures the guided build on the same.
fn error_of(source: &Path, args: &[OsString]) -> f64 {
    let run = |module: &Module| {
        let (stdin, stdout, stderr) = (&mut io::empty(), &mut io::sink(), &mut io::sink());
        ir::interpret(module, ir::Host { args, stdin, stdout, stderr, step_limit: None }).unwrap()
    };
    let lowered = driver::front_end(&mut Sources::on_disk(), source, true).unwrap();
    let counting =
        driver::optimize(lowered.clone(), &Config::new("1", Counts::Instrumented).options(), &[], &mut |_| {});
    let counting = counting.unwrap();
    let slot = profile::encode_slot(1, &run(&counting.module).counters);
    let profile = Profile::decode(&[counting.profile_header.unwrap(), slot].concat()).unwrap();
    let guided = driver::optimize(lowered, &Config::new("2", Counts::Own).options(), &[profile], &mut |_| {}).unwrap();
    count_error(&guided.module, &run(&guided.module))
}

fn assert_all_close(errors: impl Iterator<Item = (String, f64)>) {
    let errors: Vec<(String, f64)> = errors.inspect(|(name, error)| println!("{name:20}{error:.3}")).collect();
    let wrong: Vec<_> = errors.iter().filter(|(_, error)| !CLOSE.contains(error)).collect();
    assert!(!errors.is_empty() && wrong.is_empty(), "{wrong:.3?}");
}

#[test]
fn the_counts_of_each_benchmark_survive_the_optimizer() {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/bench")).unwrap();
    assert_all_close(folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).map(|folder| {
        let table: toml::Table = fs::read_to_string(folder.join("bench.toml")).unwrap().parse().unwrap();
        let args = table["test"]["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap().into());
        let name = folder.file_name().unwrap().display().to_string();
        let error = error_of(&folder.join(&name).with_extension("kel"), &args.collect::<Vec<_>>());
        (name, error)
    }));
}

#[test]
fn counts_survive_where_the_ways_out_of_a_loop_change() {
    let paths = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/counts")).unwrap();
    assert_all_close(paths.map(|entry| entry.unwrap().path()).map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        let args = text.lines().find_map(|line| line.strip_prefix("// args:")).unwrap().split_whitespace();
        (path.file_name().unwrap().display().to_string(), error_of(&path, &args.map(Into::into).collect::<Vec<_>>()))
    }));
}
