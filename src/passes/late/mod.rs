//! Passes that prepare the final code for the back end.

pub mod isolate;
pub mod layout;
pub mod schedule;
pub mod size;
