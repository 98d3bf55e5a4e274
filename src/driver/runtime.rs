//! The C runtime: embedded as source, built once for each C compiler, and cached.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::Xxh3;

use super::{Error, Toolchain, files};

macro_rules! embed {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../runtime/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = embed! {
    "kelvin.h" "internal.h" "heap.h"
    "blocks.c" "collect.c" "heap.c" "io.c" "number.c" "panic.c" "profile.c" "sample.c" "stack.c" "start.c" "text.c"
};

/// The runtime may go into a shared library, and the collector walks frame pointers through it.
const FLAGS: [&str; 5] = ["-std=c11", "-O2", "-fPIC", "-fno-omit-frame-pointer", "-c"];

fn cache_folder() -> Option<PathBuf> {
    let from = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(from("XDG_CACHE_HOME").or_else(|| Some(from("HOME")?.join(".cache")))?.join("kelvin"))
}

impl Toolchain {
    /// The path of the static library: in the cache, or in `scratch` if there can be none. Parallel builds may each
    /// build it, but each puts a whole one in place.
    pub fn runtime_library(&self, scratch: &Path) -> Result<PathBuf, Error> {
        let cached = cache_folder().map(|folder| folder.join(format!("runtime-{:016x}.a", self.cache_key())));
        if let Some(cached) = cached.as_ref().filter(|path| path.is_file()) {
            return Ok(cached.clone());
        }
        let built = self.build_runtime(scratch)?;
        let keep = |cached: &PathBuf| {
            std::fs::create_dir_all(cached.parent()?).ok()?;
            files::write_atomically(cached, &std::fs::read(&built).ok()?, files::PLAIN).ok()
        };
        Ok(cached.filter(|cached| keep(cached).is_some()).unwrap_or(built))
    }

    /// The C compiler is known by its size and date, since asking its version would cost a process on every build.
    fn cache_key(&self) -> u64 {
        let path = env::var_os("PATH").unwrap_or_default();
        let compiler = env::split_paths(&path).find_map(|folder| folder.join(&self.compiler).metadata().ok());
        let stamp = format!("{} {:?}", self.target.triple(), compiler.map(|file| (file.len(), file.mtime())));
        let mut hash = Xxh3::new();
        hash.update(self.compiler.as_bytes());
        SOURCES
            .iter()
            .map(|source| source.1)
            .chain(FLAGS)
            .chain([&*stamp])
            .for_each(|text| hash.update(text.as_bytes()));
        hash.digest()
    }

    fn build_runtime(&self, folder: &Path) -> Result<PathBuf, Error> {
        const TASK: &str = "build the runtime";
        for (name, text) in SOURCES {
            files::write_atomically(&folder.join(name), text.as_bytes(), files::PLAIN)?;
        }
        let units =
            || SOURCES.iter().map(|source| Path::new(source.0)).filter(|name| name.extension() == Some("c".as_ref()));
        self.run(Command::new(&self.compiler).args(FLAGS).args(units()).current_dir(folder), TASK)?;
        let archiver = self.run(Command::new(&self.compiler).arg("-print-prog-name=ar"), TASK)?;
        let mut archive = Command::new(std::ffi::OsStr::from_bytes(archiver.trim_ascii()));
        self.run(
            archive.args(["rcs", "runtime.a"]).args(units().map(|name| name.with_extension("o"))).current_dir(folder),
            TASK,
        )?;
        Ok(folder.join("runtime.a"))
    }
}
