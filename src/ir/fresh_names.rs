//! Names for the functions that passes make.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Module;

pub struct FreshNames {
    taken: FxHashSet<String>,
    /// The last number that was tried after each stem.
    numbers: FxHashMap<String, u32>,
}

impl Module {
    /// A source of names that no function has yet. Making one reads every name, so a pass should do it once.
    pub fn fresh_names(&self) -> FreshNames {
        let taken = self.functions.values().map(|function| function.name.clone()).collect();
        FreshNames { taken, numbers: FxHashMap::default() }
    }
}

impl FreshNames {
    /// Such as `main.cold1`, and then `main.cold2`.
    pub fn next(&mut self, original: &str, suffix: &str) -> String {
        let number = self.numbers.entry(format!("{original}.{suffix}")).or_default();
        loop {
            *number += 1;
            let name = format!("{original}.{suffix}{number}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
