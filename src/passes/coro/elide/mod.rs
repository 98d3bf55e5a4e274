//! Elision: a coroutine whose handle does not escape needs no frame on the heap.
//!
//! ```text
//! c = start range(0, n)                     jump b1(0)
//! b1: ok, x = resume c           =>     b1(x): ok = lt x, n
//!     branch ok, b2, b3                     branch ok, b2, b3
//! b2: …                                 b2: …
//!     jump b1                               jump b1(x + 1)
//! ```
//!
//! There are two stages. `fuse.rs` copies a hot coroutine into the code that steps or awaits it, which leaves no frame
//! at all. `place.rs` puts the frames of the rest on the caller's stack, or inside the caller's own frame. Both ask
//! `worth.rs` whether a caller should grow by a frame.

mod fuse;
mod merge;
mod place;
mod worth;

pub use fuse::fuse;
pub use place::place;
pub use worth::{ON_HEAP, ON_STACK};
