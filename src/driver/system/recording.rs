//! Puts runs in a profile that programs may be counting in, by the rules and under the lock of `runtime/profile.c`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, Staged};
use super::{Error, Kind};
use crate::profile::{MAGIC, is_only_training};

/// Adds a run that did not write there itself. Says where it moved a profile of another build, if there was one.
pub fn append_run(path: &Path, header: &[u8], slot: &[u8]) -> Result<Option<PathBuf>, Error> {
    let failed = |error: io::Error| Error::io("write the profile", path, &error);
    let (file, existing) = open_profile(path)?;
    if existing.strip_prefix(header).is_some_and(|slots| slots.len() % slot.len() == 0) {
        return append(&file, existing.len() as u64, slot).map(|()| None).map_err(failed);
    }
    let whole = [header, slot].concat();
    let staged = files::stage(path, &whole, files::PLAIN)?;
    replace(path, staged, !existing.is_empty())
}

/// Puts the profile of `kelvin pgo` in place. Says where it moved the old one, if that held more than an earlier
/// training.
pub fn keep_training(path: &Path, staged: Staged) -> Result<Option<PathBuf>, Error> {
    let (_locked, existing) = open_profile(path)?;
    replace(path, staged, !existing.is_empty() && !is_only_training(&existing))
}

/// A hash of the file, if it is a profile.
pub(super) fn hash_of_runs(path: &Path) -> Option<u64> {
    (Kind::of(path) == Some(Kind::Profile)).then(|| fs::read(path).ok())?.map(|bytes| xxh3_64(&bytes))
}

/// Replaces a profile, unless that would lose counts: those that a running program has yet to add, or those that were
/// added since the file had the [hash](hash_of_runs) `expected`.
pub(super) fn replace_unused(path: &Path, staged: Staged, expected: Option<u64>) -> Result<(), Error> {
    if files::is_stream(path) || Kind::of(path) != Some(Kind::Profile) {
        return staged.commit();
    }
    let (locked, existing) = match open_profile(path) {
        Ok(opened) => opened,
        // No program of this user's can count in it either.
        Err(_) if path.metadata().is_ok_and(|it| it.permissions().readonly()) => return staged.commit(),
        Err(error) => return Err(error),
    };
    let problem = if has_locked_slot(&locked) {
        "a running program is counting in it; name another output, or wait until that ends"
    } else if Some(xxh3_64(&existing)) != expected {
        "a run was added to it meanwhile; try again"
    } else {
        return staged.commit();
    };
    Err(Error::Input(format!("the profile `{}` is left as it was, since {problem}", path.display())))
}

/// Fails if the path holds some other file, as a native program does when it starts.
pub fn check_profile_path(path: &Path) -> Result<(), Error> {
    if path.exists() { open_profile(path).map(drop) } else { Ok(()) }
}

pub fn not_a_profile(path: &Path) -> Error {
    Error::Input(format!("`{}` is not a Kelvin profile; name another path", path.display()))
}

/// The file grows in one step and shrinks again on failure, so it never ends in part of a slot.
fn append(file: &File, end: u64, slot: &[u8]) -> io::Result<()> {
    file.set_len(end + slot.len() as u64)?;
    file.write_all_at(slot, end).inspect_err(|_| _ = file.set_len(end))
}

fn replace(path: &Path, staged: Staged, keeps_old: bool) -> Result<Option<PathBuf>, Error> {
    let moved = keeps_old.then(|| set_aside(&files::real_path(path))).transpose();
    let moved = moved.map_err(|error| Error::io("set aside the profile", path, &error))?;
    staged.commit().map(|()| moved)
}

/// The locked file and its contents, which are a profile or the start of one.
fn open_profile(path: &Path) -> Result<(File, Vec<u8>), Error> {
    let failed = |error: io::Error| Error::io("write the profile", path, &error);
    let (mut file, mut existing) = (open_locked(path).map_err(failed)?, Vec::new());
    file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut existing).map_err(failed)?;
    if !MAGIC.starts_with(&existing) {
        return Err(not_a_profile(path));
    }
    file.read_to_end(&mut existing).map_err(failed)?;
    Ok((file, existing))
}

/// Tries again if another process replaced the file while this one waited for the lock.
fn open_locked(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        write_lock(&file, libc::F_SETLKW, 0, 1);
        let opened = file.metadata()?;
        if !opened.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if files::identity(path) == Some((opened.dev(), opened.ino())) {
            return Ok(file);
        }
    }
}

fn has_locked_slot(file: &File) -> bool {
    const TO_THE_END: i64 = 0;
    write_lock(file, libc::F_GETLK, 1, TO_THE_END).is_some_and(|found| found.l_type != libc::F_UNLCK as libc::c_short)
}

/// Takes a lock or asks who has it. Gives `None` on a file system without locks.
fn write_lock(file: &File, command: libc::c_int, start: i64, length: i64) -> Option<libc::flock> {
    // SAFETY: all-zero bytes are a valid `flock`, and it outlives the call.
    unsafe {
        let mut range: libc::flock = std::mem::zeroed();
        (range.l_type, range.l_start, range.l_len) = (libc::F_WRLCK as _, start, length);
        (libc::fcntl(file.as_raw_fd(), command, &mut range) == 0).then_some(range)
    }
}

/// Gives the file a second name. It keeps its first until that is replaced, so no run can start a new profile between.
fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let mut old = files::with_suffix(path, ".old");
    let mut number = 1;
    while let Err(error) = fs::hard_link(path, &old).or_else(|_| move_to_new(path, &old)) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        number += 1;
        old = files::with_suffix(path, &format!(".old{number}"));
    }
    Ok(old)
}

/// For a file system without hard links. Creating the name claims it, so the rename replaces only an empty file.
fn move_to_new(path: &Path, new: &Path) -> io::Result<()> {
    File::create_new(new).and_then(|_| fs::rename(path, new))
}
