//! Interned names, which compare and hash as numbers.

use std::ops::Index;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u32);
cranelift_entity::entity_impl!(Name);

#[derive(Default)]
pub struct Names {
    texts: PrimaryMap<Name, Arc<str>>,
    by_text: FxHashMap<Arc<str>, Name>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let text: Arc<str> = text.into();
            let name = self.texts.push(text.clone());
            self.by_text.insert(text, name);
            name
        })
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.by_text.get(text).copied()
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.texts[name]
    }
}
