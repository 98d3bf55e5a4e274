//! Adds an interpreted run to a profile, by the rules and under the lock that `runtime/profile.c` has for native ones.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Error, files};
use crate::profile::MAGIC;

/// Says where it moved a profile of another build, if there was one.
pub fn append_run(path: &Path, header: &[u8], slot: &[u8]) -> Result<Option<PathBuf>, Error> {
    let failed = |error: io::Error| Error::io("write the profile", path, &error);
    let mut moved = None;
    loop {
        let (mut file, mut existing) = (open_locked(path).map_err(failed)?, Vec::new());
        file.read_to_end(&mut existing).map_err(failed)?;
        let addition = if existing.is_empty() {
            &[header, slot].concat()
        } else if existing.strip_prefix(header).is_some_and(|slots| slots.len() % slot.len() == 0) {
            slot
        } else if existing.iter().zip(MAGIC).all(|(ours, theirs)| ours == theirs) {
            moved = Some(set_aside(&files::real_path(path)).map_err(failed)?);
            continue;
        } else {
            return Err(Error::Input(format!("`{}` is not a Kelvin profile; name another path", path.display())));
        };
        return file.write_all(addition).map(|()| moved).map_err(failed);
    }
}

/// Tries again if another process replaced the file while this one waited for the lock.
fn open_locked(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        // SAFETY: all-zero bytes are a valid `flock`, and it outlives the call.
        unsafe {
            let mut first_byte: libc::flock = std::mem::zeroed();
            (first_byte.l_type, first_byte.l_len) = (libc::F_WRLCK as _, 1);
            libc::fcntl(file.as_raw_fd(), libc::F_SETLKW, &first_byte);
        }
        let opened = file.metadata()?;
        if !opened.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if fs::metadata(path).is_ok_and(|named| (named.dev(), named.ino()) == (opened.dev(), opened.ino())) {
            return Ok(file);
        }
    }
}

fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let mut old = files::with_suffix(path, ".old");
    let mut number = 1;
    // Creating the name claims it, so the rename replaces nothing but our own empty file.
    while let Err(error) = File::create_new(&old) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
        old = files::with_suffix(path, &format!(".old{number}"));
    }
    fs::rename(path, &old).map(|()| old)
}
