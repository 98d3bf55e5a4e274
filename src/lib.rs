//! The Kelvin compiler.

mod ir;
