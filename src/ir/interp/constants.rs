//! Makes what exists before a program starts: its literals, tables, globals and arguments.

use rustc_hash::FxHashMap;

use super::Run;
use super::calls::code_word;
use super::heap::Kind;
use super::machine::Machine;
use crate::ir::{Const, TableImage};

/// The constants that have been given a word, and the parts of tables among them that are still to be filled in.
#[derive(Default)]
struct Loaded {
    words: FxHashMap<Const, u64>,
    unfilled: Vec<(u64, TableImage)>,
}

impl Machine<'_, '_> {
    pub fn load_permanent_words(&mut self) -> Run {
        let mut loaded = Loaded::default();
        for (index, &constant) in self.code.constants.iter().enumerate() {
            self.stack[index] = self.word_of(constant, &mut loaded)?;
        }
        while let Some((object, image)) = loaded.unfilled.pop() {
            for (offset, width, cell) in image.cells {
                let word = self.word_of(cell, &mut loaded)?;
                self.heap.store(object, offset as i128, width, word)?;
            }
            self.heap.make_read_only(object);
        }
        for (index, arg) in self.host.args.iter().enumerate() {
            self.stack[self.code.constants.len() + index] = self.heap.allocate_text(arg.as_encoded_bytes())?;
        }
        Ok(())
    }

    fn word_of(&mut self, constant: Const, loaded: &mut Loaded) -> Run<u64> {
        let decls = &self.module.decls;
        if let Some(word) = constant.word().or_else(|| loaded.words.get(&constant).copied()) {
            return Ok(word);
        }
        let word = match constant {
            Const::Func(func) => code_word(func),
            Const::Text(text) => self.heap.allocate_text(&decls.texts[text])?,
            Const::Globals => self.heap.allocate(decls.records[decls.globals].size.into(), Kind::Scanned)?,
            Const::Table(_) | Const::Elements(_) => {
                let image = decls.table_image(constant);
                let object = self.heap.allocate(image.size as u64, Kind::Scanned)?;
                loaded.unfilled.push((object, image));
                object
            }
            Const::Int(_) | Const::Float(_) | Const::Bool(_) | Const::Null | Const::NoCode | Const::Zeros(_) => 0,
        };
        loaded.words.insert(constant, word);
        Ok(word)
    }
}
