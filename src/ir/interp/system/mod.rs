//! What the interpreter asks of the operating system. `../browser.rs` answers where there is none.

mod files;
pub(super) mod memory;

pub use files::{stream_behind, write as write_file};
pub use memory::available_memory;

use std::ffi::{CStr, CString, OsStr, c_void};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

pub use std::fs::read as read_file;

const LIBM: &CStr = if cfg!(target_vendor = "apple") { c"libm.dylib" } else { c"libm.so.6" };

pub fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

pub fn variable(name: &[u8]) -> Option<Vec<u8>> {
    std::env::var_os(OsStr::from_bytes(name)).filter(|_| !name.contains(&b'=')).map(OsStringExt::into_vec)
}

/// The errors that have no number are a path with a NUL in it, and a file beyond `ulimit -f`.
pub fn error_number(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or(if error.kind() == ErrorKind::FileTooLarge { libc::EFBIG } else { libc::EINVAL })
}

/// The address of a C function, or what follows its name in an error.
pub fn c_function(symbol: &str) -> Result<*const c_void, &'static str> {
    const MISSING: &str = "is not in the C library, so the interpreter cannot call it";
    let symbol = CString::new(symbol).or(Err(MISSING))?;
    // SAFETY: both names end in a NUL, and a handle is only used if it is valid.
    let address = unsafe {
        let libm = libc::dlopen(LIBM.as_ptr(), libc::RTLD_LAZY);
        let in_libm = if libm.is_null() { libm } else { libc::dlsym(libm, symbol.as_ptr()) };
        if in_libm.is_null() { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) } else { in_libm }
    };
    if address.is_null() { Err(MISSING) } else { Ok(address.cast_const()) }
}

pub fn flush_c_streams() {
    // SAFETY: null stands for every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
