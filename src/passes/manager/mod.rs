//! The pass manager: runs the pipeline, and gives each pass what it needs besides the IR.

mod context;
mod history;
mod pipeline;
mod plugin;
mod runner;

pub use context::{Context, Local};
pub use history::{Edit, History, Role, Row, Stage};
pub use plugin::{END, PLUGIN, Plugin, START};
pub use runner::{Failure, Runner, Settings, Statistics};
