//! The threads that optimize and compile functions.

use std::error::Error as _;

use super::Error;

/// Starts this many, or one for each core. If they are running already, they stay as they are.
pub fn start_threads(count: Option<u16>) -> Result<(), Error> {
    match rayon::ThreadPoolBuilder::new().num_threads(count.map_or(0, usize::from)).build_global() {
        Err(error) if error.source().is_some() => {
            Err(Error::Input(format!("cannot start the compiler's threads: {error}\nhelp: ask for fewer with -j")))
        }
        _ => Ok(()),
    }
}
