//! The table of assignments, and what their files share.

mod counters;
mod crossing;
mod cutoffs;
mod elide;
mod inline;
mod layout;
mod tre;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::driver::{self, Error, Optimized, Options};
use crate::ir::Module;
use crate::ir::json::{self, form};
use crate::passes::{self, Settings, Step};
use crate::profile::Annotation;
use crate::random::Random;

/// In the order of the course.
pub const ASSIGNMENTS: [&Assignment; 7] = [
    &counters::ASSIGNMENT,
    &cutoffs::ASSIGNMENT,
    &layout::ASSIGNMENT,
    &inline::ASSIGNMENT,
    &crossing::ASSIGNMENT,
    &elide::ASSIGNMENT,
    &tre::ASSIGNMENT,
];

pub struct Assignment {
    pub name: &'static str,
    pub about: &'static str,
    /// What its cost is counted in.
    pub unit: &'static str,
    /// For an answer that is right, but costs more than Kelvin's.
    pub advice: &'static str,
    /// The source of the part with the first number, for the case with the second.
    pub(super) part: fn(&mut Random, usize, usize) -> String,
    /// Turns the cleaned-up program into what an answer is given.
    pub(super) prepare: fn(&mut form::Module, &mut Random),
    /// Kelvin's own answer.
    pub(super) solve: fn(&form::Module) -> Result<form::Module, Error>,
    /// `None` if an answer may rewrite the code.
    only: Option<AllowedChange>,
    /// An error is a rule that the answer breaks.
    pub(super) bill: fn(&Answer) -> Result<Bill, String>,
}

/// What completes "you may only …", and a function that undoes any such change.
type AllowedChange = (&'static str, fn(&mut form::Function));

/// What each part of a program costs, by words that name it.
pub type Bill = BTreeMap<String, u64>;

/// One that is valid IR, and prints what it should.
pub struct Answer<'a> {
    pub given: &'a form::Module,
    pub written: &'a form::Module,
    /// With the counts of a run, whatever counts were written.
    pub measured: &'a Module,
    /// Checks and measures another version of the program in the same way.
    pub run: &'a dyn Fn(&Module) -> Result<Module, String>,
}

impl Assignment {
    pub(super) fn check_changes(&self, given: &form::Module, written: &form::Module) -> Result<(), String> {
        let declarations = |module| form::Module { functions: Vec::new(), ..form::Module::clone(module) };
        if let Some(difference) = first_difference(&declarations(given), &declarations(written)) {
            return Err(format!("only `functions` may change, but {difference}"));
        }
        let Some((allowed, undo)) = self.only else { return check_isolation(written) };
        let [before, after] = [given, written].map(|module| {
            let mut functions = module.functions.clone();
            functions.iter_mut().for_each(undo);
            BTreeMap::from_iter(functions.into_iter().map(|function| (function.name.clone(), function)))
        });
        for name in before.keys().chain(after.keys()) {
            let (Some(old), Some(new)) = (before.get(name), after.get(name)) else {
                return Err(format!("you may only {allowed}, but `{name}` has been added or removed"));
            };
            let in_block = old
                .blocks
                .iter()
                .zip(&new.blocks)
                .find_map(|(old, new)| Some((&old.name, first_difference(old, new)?)));
            let found = in_block.map(|(block, difference)| format!("{block} of `{name}`, {difference}"));
            if let Some(found) = found.or_else(|| Some(format!("`{name}`, {}", first_difference(old, new)?))) {
                return Err(format!("you may only {allowed}, but in {found}"));
            }
        }
        Ok(())
    }
}

/// Such as "`insts[2].op` was "mul", and is now "add"".
fn first_difference<T: PartialEq + Serialize>(before: &T, after: &T) -> Option<String> {
    let values = (before != after)
        .then(|| [before, after].map(|it| serde_json::to_value(it).expect("every key is a string")))?;
    let (mut path, [mut before, mut after]) = (String::new(), values.each_ref());
    loop {
        (before, after) = match (before, after) {
            (Value::Object(old), Value::Object(new)) => {
                let key = old.keys().chain(new.keys()).find(|&key| before[key] != after[key])?;
                path += &format!(".{key}");
                (&before[key], &after[key])
            }
            (Value::Array(old), Value::Array(new)) => {
                let index = (0..old.len().max(new.len())).find(|&index| before[index] != after[index])?;
                path += &format!("[{index}]");
                (&before[index], &after[index])
            }
            _ => break,
        };
    }
    let shown = |value: &Value| if value.is_null() { "missing".into() } else { format!("{:.80}", value.to_string()) };
    Some(format!("`{}` was {}, and is now {}", &path[1..], shown(before), shown(after)))
}

/// The grader runs the program itself, outside the limits of the command.
fn check_isolation(written: &form::Module) -> Result<(), String> {
    let insts = written.functions.iter().flat_map(|it| &it.blocks).flat_map(|it| &it.insts);
    let mut routines = insts.filter(|inst| inst.op == "runtime").filter_map(|inst| inst.which.as_deref());
    match routines.find(|name| !["write_int", "write_float", "write_byte", "write_text"].contains(name)) {
        Some(name) => Err(format!("the program may only print, but it now calls the routine `{name}`")),
        None => Ok(()),
    }
}

fn as_it_is(_: &mut form::Module, _: &mut Random) {}

/// Runs the named passes in rounds until nothing changes, or until they have made `most` changes.
pub fn run_passes(module: Module, names: &str, most: Option<u64>) -> Result<Optimized, Error> {
    let steps = Vec::from_iter(names.split(' ').map(|name| Step::Pass(passes::find(name).expect("it is a pass"))));
    let options = Options { passes: Settings { level: 2, ..Settings::default() }, bisect: most, ..Options::default() };
    driver::run_passes(module, &[Step::Repeat(12, &steps)], &options, Annotation::default(), &mut |_| {})
}

fn read(given: &form::Module) -> Module {
    json::from_form(given).expect("a case is valid")
}

/// The course's measure of size, which is simpler than the compiler's: the instructions and the terminator.
fn size(block: &form::Block) -> u64 {
    block.insts.len() as u64 + 1
}

fn edges(block: &form::Block) -> &[form::Edge] {
    block.terminator.edges.as_deref().unwrap_or_default()
}

/// How often each block ran, by its name.
fn block_counts(function: &form::Function) -> BTreeMap<&str, u64> {
    let mut counts = BTreeMap::from([(&*function.blocks[0].name, function.count as u64)]);
    function.blocks.iter().flat_map(edges).for_each(|edge| *counts.entry(&edge.to).or_default() += edge.count as u64);
    counts
}

/// How often each function was entered.
fn calls(measured: &Module) -> Bill {
    measured.defined().map(|(_, it)| (format!("calling `{}`", it.name), it.entry_count as u64)).collect()
}

fn jump(name: String, edge: form::Edge) -> form::Block {
    let terminator = form::Inst { op: "jump".into(), edges: Some(vec![edge]), ..form::Inst::default() };
    form::Block { name, params: Vec::new(), cold: false, insts: Vec::new(), terminator }
}

fn edge_to(name: &str) -> form::Edge {
    form::Edge { to: name.into(), args: Vec::new(), count: 0.0, case: None }
}

/// Puts a new block on each edge out of this one, and gives those.
fn split_edges(block: &mut form::Block) -> Vec<form::Block> {
    let split = |(index, edge): (usize, &mut form::Edge)| {
        let name = format!("{}_{index}", block.name);
        let first_half = form::Edge { case: edge.case.take(), ..edge_to(&name) };
        jump(name, std::mem::replace(edge, first_half))
    };
    block.terminator.edges.iter_mut().flatten().enumerate().map(split).collect()
}
