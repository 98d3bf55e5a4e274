//! Passes that remove loads, stores and objects.

pub mod sroa;
