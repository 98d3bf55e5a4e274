//! The Kelvin compiler.

mod check;
mod ir;
mod source;
mod syntax;
