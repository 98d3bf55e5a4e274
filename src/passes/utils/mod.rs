//! Changes to the IR that several passes make.

mod counts;
mod loop_form;
mod splice;

pub use counts::share;
pub use loop_form::{add_preheaders, copy_turn, position};
pub use splice::Splicer;
