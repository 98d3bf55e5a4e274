//! The two functions that the worker calls, and the one that it lends.

use std::io::{self, Write};

/// What a message to the worker is. `playground/src/worker.js` has the same numbers.
#[derive(Clone, Copy)]
enum Channel {
    Answer = 0,
    Stdout = 1,
    Stderr = 2,
    Panic = 3,
}

#[link(wasm_import_module = "worker")]
unsafe extern "C" {
    /// The worker only reads the bytes, and checks their bounds.
    safe fn receive(channel: u32, start: *const u8, length: usize);
}

impl Channel {
    fn send(self, bytes: &[u8]) {
        receive(self as u32, bytes.as_ptr(), bytes.len());
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Room for a request.
#[unsafe(no_mangle)]
extern "C" fn allocate(length: usize) -> *mut u8 {
    Box::into_raw(vec![0u8; length].into_boxed_slice()).cast()
}

/// # Safety
///
/// The bytes must have come from [`allocate`], and are freed here.
#[unsafe(no_mangle)]
unsafe extern "C" fn handle(start: *mut u8, length: usize) {
    std::panic::set_hook(Box::new(|panic| Channel::Panic.send(panic.to_string().as_bytes())));
    // SAFETY: the caller vouches for it.
    let request = unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(start, length)) };
    let answer = super::answer(&request, &mut Channel::Stdout, &mut Channel::Stderr);
    Channel::Answer.send(answer.to_string().as_bytes());
}
