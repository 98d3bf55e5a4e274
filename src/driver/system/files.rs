//! Writes a file whole or not at all, and finds where a path leads.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::{TempDir, TempPath};

use super::Error;

/// The modes to ask for; the umask takes its share.
pub const PLAIN: u32 = 0o666;
pub const EXECUTABLE: u32 = 0o777;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// New contents that are ready to take a file's place. Dropping them leaves the file as it was, so a command with
/// several outputs stages them all before it commits any.
pub struct Staged<'a> {
    path: &'a Path,
    contents: Contents<'a>,
}

enum Contents<'a> {
    /// A whole file, beside the one that it is to replace.
    Temporary { file: TempPath, destination: PathBuf },
    /// For a pipe, a device or an open descriptor, which a rename would replace or miss.
    Stream(&'a [u8]),
}

pub fn stage<'a>(path: &'a Path, bytes: &'a [u8], mode: u32) -> Result<Staged<'a>, Error> {
    let write = || -> io::Result<Contents> {
        let existing = check_destination(path)?;
        if is_stream(path) {
            return Ok(Contents::Stream(bytes));
        }
        let destination = real_path(path);
        let (mut file, temporary) = tempfile::Builder::new()
            .prefix(".kelvin")
            .make_in(folder_of(&destination), |name| {
                File::options().write(true).create_new(true).mode(mode).open(name)
            })?
            .into_parts();
        if let Some(existing) = existing.filter(|_| mode == PLAIN) {
            // A private file stays private. Some file systems have no modes.
            _ = file.set_permissions(Permissions::from_mode(existing.mode() & PLAIN));
        }
        file.write_all(bytes)?;
        // Runs cannot be built again, so they reach the disk before the old ones go.
        if bytes.starts_with(crate::profile::MAGIC) {
            file.sync_all()?;
        }
        Ok(Contents::Temporary { file: temporary, destination })
    };
    Ok(Staged { path, contents: write().map_err(|error| Error::io("write", path, &error))? })
}

impl Staged<'_> {
    pub fn commit(self) -> Result<(), Error> {
        let written = match self.contents {
            Contents::Temporary { file, destination } => file.persist(destination).map_err(io::Error::from),
            Contents::Stream(bytes) => open_stream(self.path).and_then(|mut stream| stream.write_all(bytes)),
        };
        let is_printed = descriptor_of(self.path) == Some(libc::STDOUT_FILENO);
        match written {
            Ok(()) => Ok(()),
            Err(error) if !is_printed => Err(Error::io("write", self.path, &error)),
            // A reader that has stopped listening is not an error.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(Error::io("write to", Path::new("standard output"), &error)),
        }
    }
}

pub fn write_atomically(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    stage(path, bytes, mode)?.commit()
}

/// Changes a file of the user's as `write_file` does: it keeps its owner, its mode and its links, or else stays as it was.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    crate::ir::write_file(path, bytes).map_err(|error| Error::io("write", path, &error))
}

/// The `.kel` files in a folder and all below it, in order. Hidden folders are left out.
pub fn sources_in(folder: &Path) -> impl Iterator<Item = Result<PathBuf, Error>> {
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_bytes().starts_with(b"."));
    visible.filter_map(move |entry| match entry {
        Ok(entry) => {
            Some(entry.into_path()).filter(|path| path.extension() == Some("kel".as_ref()) && path.is_file()).map(Ok)
        }
        Err(error) => {
            let path = PathBuf::from(error.path().unwrap_or(folder));
            Some(Err(Error::io("read", &path, &error.into())))
        }
    })
}

pub fn open(path: &Path) -> Result<File, Error> {
    File::open(path).map_err(|error| Error::io("read", path, &error))
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|error| Error::io("read", path, &error))
}

/// With the folders above it. It may exist already.
pub fn make_folder(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(|error| Error::io("make the folder", path, &error))
}

/// What is at the path, if anything. Fails if no file can be there.
pub(super) fn check_destination(path: &Path) -> io::Result<Option<fs::Metadata>> {
    match fs::metadata(path) {
        Ok(existing) if existing.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(existing) => Ok(Some(existing)),
        Err(_) if descriptor_of(path).is_some() => Ok(None),
        Err(error) if error.kind() != ErrorKind::NotFound || path.as_os_str().as_bytes().ends_with(b"/") => Err(error),
        Err(_) => fs::metadata(folder_of(&real_path(path))).map(|_| None),
    }
}

/// Whether the path is a pipe, a device or one of this process's descriptors.
pub fn is_stream(path: &Path) -> bool {
    descriptor_of(path).is_some() || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Opening `/dev/stdout` afresh would lose its offset, and overwrite what a redirection has put in the file so far.
fn open_stream(path: &Path) -> io::Result<File> {
    let Some(descriptor) = descriptor_of(path) else { return File::options().write(true).open(path) };
    // SAFETY: `fcntl` takes any number, and a descriptor that it returns has no other owner.
    match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) } {
        -1 => Err(io::Error::last_os_error()),
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

/// The descriptor that a path such as `/dev/stdout` or `/dev/fd/3` stands for.
pub fn descriptor_of(path: &Path) -> Option<RawFd> {
    let own = |link: &PathBuf| ["/dev/fd", "/proc/self/fd"].iter().any(|it| folder_of(link) == Path::new(it));
    links_from(path).find(own)?.file_name()?.to_str()?.parse().ok()
}

/// The path, and then what each symbolic link in turn points to.
fn links_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where a path leads, even if the file does not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| in_real_folder(&links_from(path).last().expect("it has the path")))
}

/// The same entry of the same folder, by an absolute path in which only the last part may be a symbolic link.
pub fn in_real_folder(path: &Path) -> PathBuf {
    let resolve = || Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?));
    resolve().unwrap_or_else(|| path.into())
}

/// What all the names of one file have in common.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

/// Whether there is a file at the path, and one of the others is a name of it too.
pub fn is_among(path: &Path, others: &[PathBuf]) -> bool {
    identity(path).is_some_and(|own| others.iter().any(|other| identity(other) == Some(own)))
}

pub fn temporary_folder() -> Result<TempDir, Error> {
    let folder = tempfile::Builder::new().prefix("kelvin").tempdir();
    folder.map_err(|error| Error::io("make a temporary folder in", &std::env::temp_dir(), &error))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
