//! Where the bytes of a file come from. The front end does no other I/O.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

/// The largest source file, in bytes.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

pub trait Loader: Send + Sync {
    /// The one path that every spelling of this file leads to.
    fn resolve(&self, path: &Path) -> PathBuf;

    /// The file's bytes. Reading may stop once there are more than [`MAX_FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
}

pub struct Disk;

impl Loader for Disk {
    fn resolve(&self, path: &Path) -> PathBuf {
        // A pipe has no canonical path, and a missing file is for `read` to report.
        path.canonicalize().ok().filter(|_| path != STANDARD_INPUT).unwrap_or_else(|| path.to_owned())
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let file: Box<dyn Read> =
            if path == STANDARD_INPUT { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// The disk, but for the files whose text is given. Their paths are resolved.
pub struct Edited(pub rustc_hash::FxHashMap<PathBuf, std::sync::Arc<str>>);

impl Loader for Edited {
    fn resolve(&self, path: &Path) -> PathBuf {
        Disk.resolve(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).map_or_else(|| Disk.read(path), |text| Ok(text.as_bytes().into()))
    }
}

pub struct Memory(pub rustc_hash::FxHashMap<PathBuf, Vec<u8>>);

impl Loader for Memory {
    fn resolve(&self, path: &Path) -> PathBuf {
        normalize(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// Removes each `.` and each `name/..`, without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}
