//! What a program looked like to the compiler that wrote profiles of format 2.
//!
//! Such a profile has no hash of the source, so only the hashes of its functions can tell whether the user has edited
//! them. Whatever a later library or lowering puts into the user's functions must therefore be taken out again here.
//! The profiles in `tests/fixtures/` check that it is.

use rustc_hash::FxHashMap;

use super::names::{is_library, plain_name};
use crate::ir::{Callee, Field, Func, Function, Inst, Module, Op};

/// The globals that the library has gained.
const NEWER_GLOBALS: [&str; 3] = ["relays", "cancelled_timers", "era"];
/// The functions that the library's initializers call, and their names in format 2.
const RENAMED: [(&str, &str); 2] =
    [("PriorityQueue[int, Wait].new", "PriorityQueue[int, (Fiber, int)].new"), ("ReadyLine.new", "Queue[Fiber].new")];

#[derive(Default)]
pub struct Format2 {
    /// The globals that had another number after their name.
    pub fields: FxHashMap<Field, String>,
    pub functions: FxHashMap<Func, &'static str>,
    /// The initializers, which the user's files and the library share.
    pub init: Option<Function>,
}

impl Format2 {
    pub fn new(module: &Module) -> Format2 {
        let Some(mut init) = module.init.map(|init| module.functions[init].clone()) else { return Format2::default() };
        let (decls, mut view) = (&module.decls, Format2::default());
        let in_library = |inst: &Inst| decls.files.get(inst.pos.file).is_some_and(|it| is_library(&it.stable_name));
        let mut newer = Vec::new();
        for inst in init.insts().filter(|inst| in_library(inst)) {
            match inst.op {
                Op::Store(field) if NEWER_GLOBALS.contains(&&*plain_name(&decls.fields[field].name)) => {
                    newer.push(field);
                }
                Op::Call(Callee::Direct(func)) => {
                    let name = plain_name(&module.functions[func].name);
                    view.functions.extend(RENAMED.iter().find(|it| it.0 == name).map(|it| (func, it.1)));
                }
                _ => {}
            }
        }
        newer.iter().for_each(|&field| view.renumber_namesakes(module, field));
        let is_newer = |field: Field| newer.contains(&field) || decls.fields[field].name.ends_with("#ready");
        for block in init.blocks.values_mut() {
            block.insts.retain(|inst| !initialized(module, inst).is_some_and(is_newer));
        }
        restore_source_order(module, &mut init);
        Format2 { init: Some(init), ..view }
    }

    /// Without the global `x`, the later `x#2` was `x` and `x#3` was `x#2`.
    fn renumber_namesakes(&mut self, module: &Module, newer: Field) {
        let decls = &module.decls;
        let name = plain_name(&decls.fields[newer].name);
        for &field in decls.records[decls.globals].fields.iter().filter(|&&field| field > newer) {
            let Some(rest) = decls.fields[field].name.strip_prefix(&format!("{name}#")) else { continue };
            let (number, part) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
            match number.parse::<u32>() {
                Ok(2) => self.fields.insert(field, format!("{name}{part}")),
                Ok(number @ 3..) => self.fields.insert(field, format!("{name}#{}{part}", number - 1)),
                _ => None,
            };
        }
    }
}

/// The field of a global that the instruction stores to.
fn initialized(module: &Module, inst: &Inst) -> Option<Field> {
    let Op::Store(field) = inst.op else { return None };
    (module.decls.fields[field].record == module.decls.globals).then_some(field)
}

/// Constants that C code may use early are initialized first. This puts each back after the global before it.
fn restore_source_order(module: &Module, init: &mut Function) {
    let entry = init.entry();
    let mut stored: Vec<Field> = init.insts().filter_map(|inst| initialized(module, inst)).collect();
    let order = stored.clone();
    stored.sort_unstable();
    let Some(last_early) = order.windows(2).position(|pair| pair[0] > pair[1]) else { return };
    let store_of = |insts: &[Inst], field| insts.iter().position(|inst| initialized(module, inst) == Some(field));
    let mut early = Vec::new();
    for &field in &order[..=last_early] {
        let Some(end) = store_of(&init.blocks[entry].insts, field) else { break };
        early.push((field, init.blocks[entry].insts.drain(..=end).collect::<Vec<_>>()));
    }
    for (field, insts) in early {
        let before = stored[..stored.partition_point(|&other| other < field)].last();
        let after_store =
            |&before| init.blocks.iter().find_map(|(at, it)| Some((at, store_of(&it.insts, before)? + 1)));
        let (block, index) = before.and_then(after_store).unwrap_or((entry, 0));
        init.blocks[block].insts.splice(index..index, insts);
    }
}
