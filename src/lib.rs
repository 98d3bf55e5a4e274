//! The Kelvin compiler.
