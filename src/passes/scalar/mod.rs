//! Passes on the values and branches of one function.

pub mod between;
pub mod bounds;
pub mod cfg;
pub mod dce;
pub mod divrem;
pub mod fold;
pub mod gvn;
pub mod inside;
pub mod masks;
pub mod motion;
mod path_facts;
pub mod prove;
pub mod reassociate;
pub mod sccp;
pub mod select;
pub mod slp;
pub mod strength;
pub mod thread;
