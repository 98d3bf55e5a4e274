//! Keeps what is slow to build from one run to the next. An entry ends with its checksum, so one that a crash or a
//! full disk has damaged is simply missing.

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::files;
use crate::source::STANDARD_LIBRARY;

fn folder() -> Option<PathBuf> {
    let from = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(from("XDG_CACHE_HOME").or_else(|| Some(from("HOME")?.join(".cache")))?.join("kelvin"))
}

pub fn load(name: &str) -> Option<Vec<u8>> {
    let entry = fs::read(folder()?.join(name)).ok()?;
    let (contents, checksum) = entry.split_last_chunk()?;
    (xxh3_64(contents) == u64::from_le_bytes(*checksum)).then(|| contents.into())
}

/// A build needs no cache, so this cannot fail. Parallel builds may each store an entry, but each stores a whole one.
pub fn store(name: &str, contents: &[u8]) {
    let Some(folder) = folder() else { return };
    // The XDG Base Directory Specification asks for this mode.
    _ = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    let entry = [contents, &xxh3_64(contents).to_le_bytes()].concat();
    _ = files::write_atomically(&folder.join(name), &entry, files::PLAIN);
}

/// A folder with the standard library's source, for a debugger to show. It is named after the contents.
pub fn library_folder() -> Option<PathBuf> {
    let hash = xxh3_64(STANDARD_LIBRARY.iter().flat_map(|it| [it.0, it.1]).collect::<String>().as_bytes());
    let library = folder()?.join(format!("library-{hash:016x}"));
    _ = DirBuilder::new().recursive(true).mode(0o700).create(library.join("std"));
    for (name, text) in STANDARD_LIBRARY {
        let path = library.join(format!("{name}.kel"));
        if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            _ = files::write_atomically(&path, text.as_bytes(), files::PLAIN);
        }
    }
    Some(library)
}
