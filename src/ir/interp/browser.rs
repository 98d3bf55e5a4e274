//! Takes the place of `system/` in the playground, where a program has no files, no environment and no C library.

use std::ffi::c_void;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::ir::Sink;

const ENOENT: i32 = 2;

/// Half of it is for the heap. WebAssembly has 4 GiB of addresses, and phones give less.
pub fn available_memory() -> u64 {
    1 << 30
}

pub fn path(_: &[u8]) -> &Path {
    Path::new("")
}

pub fn stream_behind(_: &Path) -> Option<Sink> {
    None
}

pub fn read_file(_: &Path) -> io::Result<Vec<u8>> {
    Err(ErrorKind::NotFound.into())
}

pub fn write_file(_: &Path, _: &[u8]) -> io::Result<()> {
    Err(ErrorKind::NotFound.into())
}

pub fn error_number(_: &io::Error) -> i32 {
    ENOENT
}

pub fn variable(_: &[u8]) -> Option<Vec<u8>> {
    None
}

pub fn c_function(_: &str) -> Result<*const c_void, &'static str> {
    Err("cannot be called, since the playground has no C library")
}

pub fn flush_c_streams() {}
