//! Changes to the IR that several passes make.

mod affine_code;
mod copier;
mod counts;
mod loop_form;

pub use affine_code::{affine_code, write_iterations};
pub use copier::{Region, Splicer, duplicate_target, duplicate_target_along};
pub use counts::share;
pub use loop_form::in_loop_form;
