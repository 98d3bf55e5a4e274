//! Passes on loops.

mod inclusive;
pub mod peel;
pub mod rotate;
pub mod stride;
pub mod unroll;
