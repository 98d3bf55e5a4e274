//! The IR as text, which `docs/ir.md` describes. What is printed reads back as the same module.

mod print;
mod print_body;
mod spelling;

pub use print::{print, print_function};
pub(super) use print_body::FunctionPrinter;
pub(super) use spelling::type_list;

/// The number on the first line. It goes up when old text would no longer mean the same.
const VERSION: u32 = 1;
