//! `write_file`, which leaves a file as it was if it fails. `runtime/files.c` does the same, and gives the reasons.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use crate::ir::Sink;

/// The standard stream that a link such as `/dev/stdout` stands for.
pub fn stream_behind(path: &Path) -> Option<Sink> {
    stream_of(&path.metadata().ok().filter(|_| path.is_symlink())?)
}

fn stream_of(file: &Metadata) -> Option<Sink> {
    let is_open_on_it = |stream: BorrowedFd| {
        let its = stream.try_clone_to_owned().and_then(|copy| File::from(copy).metadata());
        its.is_ok_and(|its| (its.dev(), its.ino()) == (file.dev(), file.ino()))
    };
    let stdout = is_open_on_it(io::stdout().as_fd()).then_some(Sink::Stdout);
    stdout.or(is_open_on_it(io::stderr().as_fd()).then_some(Sink::Stderr))
}

pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = match OpenOptions::new().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return create(path, contents),
        opened => opened?,
    };
    let status = file.metadata()?;
    if !status.is_file() {
        return file.write_all(contents);
    }
    check_size_limit(contents)?;
    #[cfg(target_os = "linux")]
    if !path.is_symlink()
        && status.nlink() == 1
        && stream_of(&status).is_none()
        && replace(path, &file, contents).is_ok()
    {
        return Ok(());
    }
    overwrite(path, file, status.len(), contents)
}

fn check_size_limit(contents: &[u8]) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if contents.len() as u64 <= limit.rlim_cur { Ok(()) } else { Err(ErrorKind::FileTooLarge.into()) }
}

fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    check_size_limit(contents)?;
    File::create(path)?.write_all(contents).inspect_err(|_| _ = path.canonicalize().and_then(fs::remove_file))
}

/// Writes a new file that has no name until it is whole, and renames it over the old.
#[cfg(target_os = "linux")]
fn replace(path: &Path, old: &File, contents: &[u8]) -> io::Result<()> {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{OpenOptionsExt, fchown};

    let mut file =
        OpenOptions::new().write(true).mode(0o600).custom_flags(libc::O_TMPFILE).open(path.with_file_name("."))?;
    // SAFETY: with a size of 0 it writes nothing.
    let has_attributes = |file: &File| unsafe { libc::flistxattr(file.as_raw_fd(), std::ptr::null_mut(), 0) } > 0;
    if has_attributes(old) || has_attributes(&file) {
        return Err(ErrorKind::Unsupported.into());
    }
    let status = old.metadata()?;
    fchown(&file, Some(status.uid()), Some(status.gid()))?;
    file.write_all(contents)?;
    file.set_permissions(status.permissions())?;
    let name = path.with_file_name(format!(".kelvin-{}", std::process::id()));
    let (from, to) =
        (CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?, CString::new(name.as_os_str().as_bytes())?);
    // SAFETY: both names end in a NUL.
    if unsafe { libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } != 0
    {
        return Err(io::Error::last_os_error());
    }
    fs::rename(&name, path).inspect_err(|_| _ = fs::remove_file(&name))
}

/// Writes first what lies beyond the old end, and puts the rest back from a copy if that fails.
fn overwrite(path: &Path, mut file: File, old_size: u64, contents: &[u8]) -> io::Result<()> {
    let (common, beyond) = contents.split_at(contents.len().min(old_size as usize));
    if old_size == 0 {
        // The files of /proc need not be able to seek.
        return file.write_all(beyond).inspect_err(|_| _ = file.set_len(0));
    }
    let mut saved = Vec::new();
    // A file that cannot be read may still be written.
    _ = File::open(path).and_then(|reader| reader.take(common.len() as u64).read_to_end(&mut saved));
    let written = file.write_all_at(beyond, old_size).and_then(|()| file.write_all(common));
    let is_shorter = (contents.len() as u64) < old_size;
    written.and_then(|()| if is_shorter { file.set_len(contents.len() as u64) } else { Ok(()) }).inspect_err(|_| {
        saved.truncate(file.stream_position().unwrap_or(0) as usize);
        _ = file.write_all_at(&saved, 0);
        _ = file.set_len(old_size);
    })
}
