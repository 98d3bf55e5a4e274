//! This process's standard streams for an interpreted program, which behave as a native program's do.

use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, IsTerminal, LineWriter, Read, Write};
use std::os::fd::RawFd;

pub fn stdin() -> impl BufRead {
    BufReader::new(Blocking(libc::STDIN_FILENO))
}

/// `stdbuf` passes its mode in this variable.
pub fn stdout() -> Box<dyn Write> {
    let stream = Blocking(libc::STDOUT_FILENO);
    match std::env::var("_STDBUF_O").as_deref().map(|mode| (mode, mode.parse())) {
        Ok((_, Ok(size))) => Box::new(BufWriter::with_capacity(size, stream)),
        Ok(("L", _)) => Box::new(LineWriter::new(stream)),
        _ if io::stdout().is_terminal() => Box::new(LineWriter::new(stream)),
        _ => Box::new(BufWriter::new(stream)),
    }
}

pub fn stderr() -> impl Write {
    Blocking(libc::STDERR_FILENO)
}

/// Waits even if the descriptor has been set not to.
struct Blocking(RawFd);

impl Blocking {
    fn retry(&self, events: i16, mut call: impl FnMut() -> isize) -> io::Result<usize> {
        loop {
            match usize::try_from(call()).map_err(|_| io::Error::last_os_error()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    // SAFETY: it is given one entry.
                    unsafe { libc::poll(&mut libc::pollfd { fd: self.0, events, revents: 0 }, 1, -1) };
                }
                result => return result,
            }
        }
    }
}

impl Read for Blocking {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the pointer and the length are those of a slice.
        self.retry(libc::POLLIN, || unsafe { libc::read(self.0, bytes.as_mut_ptr().cast(), bytes.len()) })
    }
}

impl Write for Blocking {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the pointer and the length are those of a slice.
        self.retry(libc::POLLOUT, || unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len()) })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
