//! Interprocedural optimization: passes that look across calls.

pub mod contexts;
pub mod growth;
pub mod inline;
pub mod outline;
pub mod promote;
pub mod propagate;
pub mod prune;
pub mod specialize;
pub mod tre;
pub mod unbox;
