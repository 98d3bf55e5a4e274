//! What a debugger is told of the source's variables. Only `-O0 -g` asks for it.
//!
//! Each function then has an object with a field for each scalar of its variables, and every assignment also stores there. So
//! a variable can be seen until its scope ends, and a coroutine's survive its suspends.

use std::collections::BTreeMap;

use super::{Declarations, Func, Op, Pos, Record, Routine, Storage};

/// How the names of those objects' records end.
pub const VARIABLES: &str = ".variables#";

#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// In the order of their declarations.
    pub of: BTreeMap<Func, Vec<Variable>>,
    pub types: Vec<ShownType>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: usize,
    /// In the function's object.
    pub offset: u32,
    /// The last position before its scope, and the last in it. `None` for a parameter.
    pub scope: Option<(Pos, Pos)>,
    /// The latest variable that is in scope where this one is declared.
    pub inside: Option<usize>,
}

/// Other types are named by their index.
#[derive(Clone, Debug)]
pub enum ShownType {
    Scalar(Storage),
    Character,
    Enumeration {
        name: String,
        storage: Storage,
        variants: Vec<String>,
    },
    Pointer(usize),
    /// Each member has a name, an offset and a type.
    Structure {
        name: String,
        size: u32,
        members: Vec<(String, u32, usize)>,
    },
}

impl Declarations {
    /// Whether the instruction is there for a debugger alone.
    pub fn serves_debugger(&self, op: Op) -> bool {
        let holds_variables = |record: Record| self.records[record].name.ends_with(VARIABLES);
        match op {
            Op::New(record, _) => holds_variables(record),
            Op::Store(field) => holds_variables(self.fields[field].record),
            _ => op == Op::Runtime(Routine::KeepVariables),
        }
    }
}
