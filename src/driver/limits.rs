//! The one limit that is in machine words, and so is known only after lowering.

use super::Error;
use crate::ir::{Module, Pos};

/// A function pops its own arguments, and x86-64's `ret` can pop less than 64 KiB.
const MAX_ARGUMENT_WORDS: usize = 8000;

pub fn check_arguments(module: &Module) -> Result<(), Error> {
    let functions = || module.defined().map(|(_, function)| function);
    let declared = functions().map(|function| (function.pos, function.params().len()));
    // A helper that the compiler made up has no position, but its call has.
    let calls = functions().flat_map(|function| function.blocks.values()).flat_map(|block| block.calls());
    let too_wide =
        declared.chain(calls.map(|(.., args, pos)| (pos, args.len()))).filter(|it| it.1 > MAX_ARGUMENT_WORDS);
    let Some((pos, words)) = too_wide.min_by_key(|&(pos, _)| pos == Pos::NONE) else { return Ok(()) };
    Err(Error::Input(format!(
        "the arguments at {}:{}:{} take {words} words, and the limit is {MAX_ARGUMENT_WORDS}\n\
         help: pass so much in an array or a struct",
        module.decls.files[pos.file].path, pos.line, pos.column
    )))
}
