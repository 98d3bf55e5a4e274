//! The thread that a compilation runs on.

use super::Error;
use crate::panics::panic_message;

/// The front end recurses as deep as its limit on nesting allows.
const STACK_BYTES: usize = 256 << 20;

/// Does the work on a thread of its own, and turns a panic there into an internal error.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map_err(|error| {
                Error::Input(format!("cannot get {} MiB of address space for a stack: {error}", STACK_BYTES >> 20))
            })?;
        thread.join().unwrap_or_else(|payload| Err(Error::internal("the compiler", panic_message(&*payload))))
    })
}
