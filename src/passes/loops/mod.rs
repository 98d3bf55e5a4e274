//! Passes on loops.

pub mod licm;
pub mod peel;
pub mod rotate;
pub mod unroll;
