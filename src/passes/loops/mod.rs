//! Passes on loops.

mod inclusive;
pub mod nest;
pub mod peel;
pub mod rotate;
pub mod stride;
pub mod superblock;
pub mod unroll;
pub mod version;
