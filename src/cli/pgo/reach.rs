//! What a program can do besides compute and print, which decides how it may be run again.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::ir::{CSignature, Module, Op, Routine};

pub struct Reach {
    /// How it can write files, if it can. This follows "a program that can write files: ".
    pub writes_files: Option<String>,
    pub reads_files: bool,
    /// It asks for standard input by name. As a file or through C, a program may read it without that.
    pub reads_input: bool,
    /// It reads a clock or files, or calls C, so two runs need not agree.
    pub may_vary: bool,
    /// Its string literals, any of which may name a file.
    pub literals: Vec<PathBuf>,
}

impl Reach {
    /// A C file or library that the user links may give any name a meaning of its own.
    pub fn of(module: &Module, links_own_c: bool) -> Reach {
        let ops = || module.defined().flat_map(|(_, function)| function.insts()).map(|inst| inst.op);
        let uses = |routine| ops().any(|op| op == Op::Runtime(routine));
        let callee = |op| if let Op::CallExtern(callee) = op { Some(&module.decls.externs[callee]) } else { None };
        let calls: Vec<&CSignature> = ops().filter_map(callee).collect();
        let unknown = calls.iter().find(|callee| links_own_c || !callee.spares_files());
        let writes_files = if uses(Routine::WriteFile) {
            Some("it calls `write_file`".into())
        } else {
            unknown.map(|callee| format!("it calls the C function `{}`", callee.symbol))
        };
        Reach {
            writes_files,
            reads_files: uses(Routine::ReadFile) || unknown.is_some(),
            reads_input: uses(Routine::ReadLine) || calls.iter().any(|callee| callee.symbol == "getchar"),
            may_vary: uses(Routine::Clock) || uses(Routine::ReadFile) || !calls.is_empty(),
            literals: module.decls.texts.iter().map(|(_, text)| OsStr::from_bytes(text).into()).collect(),
        }
    }
}
