//! Passes that turn coroutines into plain code, and `chunk`, which cuts up huge functions in the same way.

pub mod chunk;
pub mod elide;
pub mod forget;
pub mod split;
