//! The parts of the driver that need an operating system: files, threads and other programs.

mod cache;
mod depfile;
pub mod files;
mod filter;
mod kind;
mod link;
mod outputs;
mod recording;
mod runtime;
mod stack;
mod threads;
mod toolchain;

pub use cache::library_folder;
pub use depfile::make_rule;
pub use filter::Filter;
pub use kind::Kind;
pub use link::{Foreign, Linked};
pub use outputs::{Output, guard};
pub use recording::{append_run, check_profile_path, keep_training, not_a_profile};
pub use stack::with_large_stack;
pub use threads::start_threads;
pub use toolchain::{Toolchain, run_tool};

use super::Error;
