//! The IR as JSON, for programs in other languages. It holds just what the text holds.
//!
//! `form.rs` declares it, and `docs/ir.schema.json` is made from that. A [`Loan`] is for a plugin: its answer is read back
//! into the same module, so that what is not saved survives, and what the passes know of each function and field stays true.

pub mod form;
mod indent;
mod read;
mod read_body;
#[cfg(test)]
mod tests;
mod write;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Func, Module, Pos};
use crate::source::printable;

/// It goes up when an old document would no longer mean the same.
pub const VERSION: u32 = 1;

pub fn print(module: &Module) -> String {
    to_form(module).print()
}

/// The result is verified.
pub fn parse(text: &str) -> Result<Module, String> {
    from_form(&form::Module::parse(text)?)
}

pub fn to_form(module: &Module) -> form::Module {
    write::module(module, None)
}

pub fn from_form(document: &form::Module) -> Result<Module, String> {
    read::module(document, &Module::default(), &[])
}

impl form::Module {
    pub fn print(&self) -> String {
        indent::to_string(self)
    }

    pub fn parse(text: &str) -> Result<form::Module, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(text) {
            Ok(Versioned { version }) if version != u64::from(VERSION) => {
                return Err(format!("it is version {version} of the IR, but this compiler reads {VERSION}"));
            }
            Err(error) if !error.is_data() || !text.trim_start().starts_with('{') => {
                return Err(not_json(text, &error));
            }
            _ => {}
        }
        let read = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text));
        read.map(form::Module::with_usual_lists).map_err(|error| {
            let function = function_at(text, error.path()).map_or(String::new(), |name| format!("in `{name}`, "));
            let words = [
                ("a sequence", "a list"),
                ("struct ", "an object: a "),
                ("f64", "a number"),
                ("u32", "a whole number"),
            ];
            let reworded =
                |text: String, (rust, json)| text.replace(&format!("expected {rust}"), &format!("expected {json}"));
            format!("{function}at `{}`: {}", error.path(), words.into_iter().fold(error.inner().to_string(), reworded))
        })
    }

    /// As Kelvin would write them, so that leaving out an empty one is no change.
    fn with_usual_lists(mut self) -> form::Module {
        for block in self.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            for inst in &mut block.insts {
                inst.results.get_or_insert_default();
                inst.edges.take_if(|edges| edges.is_empty());
            }
            block.terminator.edges.get_or_insert_default();
            block.terminator.results.take_if(|results| results.is_empty());
        }
        self
    }
}

/// Text before or after the object is most often a message that went to the wrong stream.
fn not_json(text: &str, error: &serde_json::Error) -> String {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let (place, stray) = match values.next() {
        _ if !text.trim_start().starts_with('{') => ("it starts with", text),
        Some(Ok(_)) => ("the object is followed by", &text[values.byte_offset()..]),
        _ => return format!("it is not JSON: {error}"),
    };
    let stray = printable(&String::from_iter(stray.trim_start().chars().take_while(|&it| it != '\n').take(40)));
    format!("it is not one JSON object: {place} `{stray}`. A program's own messages belong on standard error")
}

/// The name of the function that a path such as `functions[3].blocks[0]` leads into.
fn function_at(text: &str, path: &serde_path_to_error::Path) -> Option<String> {
    use serde_path_to_error::Segment::{Map, Seq};
    let [Map { key }, Seq { index }, ..] = Vec::from_iter(path)[..] else { return None };
    let document: serde_json::Value = serde_json::from_str(text).ok().filter(|_| key == "functions")?;
    Some(document[key][index]["name"].as_str()?.into())
}

/// A module that has been handed to another program.
pub struct Loan {
    sent: form::Module,
    /// The whole position that each `origin` stands for.
    origins: Vec<Pos>,
}

impl Loan {
    pub fn new(module: &Module) -> Loan {
        let mut origins = Vec::new();
        Loan { sent: write::module(module, Some(&mut origins)), origins }
    }

    pub fn text(&self) -> String {
        self.sent.print()
    }

    /// Verifies the answer and puts it in the module. Gives the functions that it changed, added or removed, in order.
    pub fn take_back(self, module: &mut Module, answer: &str) -> Result<Vec<Func>, String> {
        let answer = form::Module::parse(answer)?;
        let mut new = read::module(&answer, module, &self.origins)?;
        let [before, after] =
            [&self.sent, &answer].map(|it| FxHashMap::from_iter(it.functions.iter().map(|it| (&*it.name, it))));
        let mut changed = Vec::new();
        for (func, function) in &mut new.functions {
            let name = &*function.name;
            match module.functions.get_mut(func) {
                // It keeps its trace of estimates too, so that a plugin which does nothing changes nothing.
                Some(old) if !old.is_defined() || before.get(name) == after.get(name) => std::mem::swap(function, old),
                _ => changed.push(func),
            }
        }
        *module = new;
        Ok(changed)
    }
}
