//! Source files, places in them, and the messages that point at those places.
//!
//! All the files of one compilation share one range of offsets, so a [`Span`] is two numbers and needs no file.

mod diagnostic;
mod file;
mod library;
mod loader;
mod nearest;
mod render;
mod sources;
#[cfg(test)]
mod tests;
mod wording;

pub use diagnostic::{Diagnostic, Severity};
pub use file::{File, FileId, Location, Span};
pub use library::{STANDARD_LIBRARY, library_with};
pub use loader::STANDARD_INPUT;
pub use nearest::did_you_mean;
pub use render::MAX_ERRORS;
pub use sources::Sources;
pub use wording::{count, listed, printable, unknown_name};
