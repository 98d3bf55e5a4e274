//! Shares functions out among threads.

use std::borrow::Borrow;

use rayon::prelude::*;

use super::{Func, Function};

/// Handing a thread less than this costs more than it saves.
const BLOCKS_PER_JOB: usize = 200;

/// The functions that have bodies. Collecting keeps their order, so a result never depends on the threads.
pub fn in_parallel<F: Borrow<Function> + Send>(
    functions: impl IntoIterator<Item = (Func, F)>,
) -> impl IndexedParallelIterator<Item = (Func, F)> {
    let functions: Vec<(Func, F)> = functions.into_iter().filter(|(_, it)| it.borrow().is_defined()).collect();
    let blocks: usize = functions.iter().map(|(_, function)| function.borrow().blocks.len()).sum();
    let per_job = (BLOCKS_PER_JOB * functions.len() / blocks.max(1)).max(1);
    functions.into_par_iter().with_min_len(per_job)
}
