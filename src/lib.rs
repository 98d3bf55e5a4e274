//! The Kelvin compiler.

mod check;
mod ir;
mod lower;
mod source;
mod syntax;
