//! Replacing values with others throughout a function.

use cranelift_entity::SecondaryMap;

use super::{BlockData, Function, Value};

/// Values that stand for others, collected during a pass and applied in one sweep.
#[derive(Default)]
pub struct Replacements {
    to: SecondaryMap<Value, Option<Value>>,
    any: bool,
}

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.to[old] = Some(new);
            self.any = true;
        }
    }

    /// Follows replacements to their end, and shortens the chain for next time.
    pub fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while let Some(next) = self.to[end] {
            end = next;
        }
        let mut link = value;
        while let Some(next) = self.to[link] {
            self.to[link] = Some(end);
            link = next;
        }
        end
    }

    /// Rewrites every use, and says whether anything was replaced. A replacement without a source name inherits one.
    pub fn apply(mut self, function: &mut Function) -> bool {
        if !self.any {
            return false;
        }
        for used in function.blocks.values_mut().flat_map(BlockData::uses_mut) {
            let new = self.resolve(*used);
            if new != *used && function.values[new].name.is_none() && function.values[new].constant.is_none() {
                function.values[new].name = function.values[*used].name;
            }
            *used = new;
        }
        true
    }
}
