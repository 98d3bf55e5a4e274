//! The C runtime: embedded as source, built once for each C compiler, and cached.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_64;

use super::toolchain::{with_exact_floats, words_of};
use super::{Error, Toolchain, cache, files, run_tool};

macro_rules! embed {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../../runtime/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = embed! {
    "kelvin.h" "internal.h" "backtrace.h" "heap.h" "buffer.h" "profile.h" "text.h"
    "backtrace.c" "blocks.c" "bus_error.c" "census.c" "classes.c" "collect.c" "concat.c" "counters.c" "files.c" "heap.c"
    "input.c" "mark.c" "memory.c" "number.c" "output.c" "panic.c" "profile.c" "profile_path.c" "record.c" "roots.c"
    "sample.c" "search.c" "stack.c" "start.c" "streams.c" "sweep.c" "tables.c" "tasks.c" "text.c" "turns.c" "unload.c"
};

/// These come after the user's flags, which so cannot undo them.
const REQUIRED_FLAGS: [&str; 7] = [
    "-std=c11",
    // It may go into a shared library, which then offers only the names in `kelvin.h`.
    "-fPIC",
    "-fvisibility=hidden",
    // The collector walks frame pointers through it, and reads stacks that AddressSanitizer would fence off.
    "-fno-omit-frame-pointer",
    "-fno-sanitize=address",
    // Any linker can then read the archive.
    "-fno-lto",
    // The user's `-Werror` is for their own code.
    "-w",
];

/// What else steers a C compiler or the archiver.
const VARIABLES: [&str; 5] = ["AR", "CPATH", "C_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"];

const TASK: &str = "build the runtime";

impl Toolchain {
    /// The static library, from the cache if it is there.
    pub fn runtime_library(&self) -> Result<Vec<u8>, Error> {
        let name = format!("runtime-{:016x}.a", self.cache_key());
        if let Some(library) = cache::load(&name) {
            return Ok(library);
        }
        let library = self.build_runtime()?;
        cache::store(&name, &library);
        Ok(library)
    }

    fn runtime_flags(&self) -> Vec<&OsStr> {
        let users = with_exact_floats(&self.compile_flags);
        [OsStr::new("-O2")].into_iter().chain(users).chain(REQUIRED_FLAGS.map(OsStr::new)).collect()
    }

    /// The C compiler is known by its size and date, since asking its version would cost a process on every build.
    fn cache_key(&self) -> u64 {
        let stamp = |path: &PathBuf| path.metadata().ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
        let stamps: Vec<_> = self.named_files().iter().map(stamp).collect();
        let (triple, variables) = (self.target.triple(), VARIABLES.map(env::var_os));
        let recipe = format!("{triple} {:?} {:?} {stamps:?} {variables:?}", self.compiler, self.runtime_flags());
        xxh3_64(SOURCES.iter().fold(recipe, |all, (name, text)| all + name + text).as_bytes())
    }

    /// The compiler runs in the user's folder, which paths among their flags are relative to.
    fn build_runtime(&self) -> Result<Vec<u8>, Error> {
        self.check_target()?;
        let folder = files::temporary_folder()?;
        for (name, text) in SOURCES {
            files::write_atomically(&folder.path().join(name), text.as_bytes(), files::PLAIN)?;
        }
        // The same flags then give the same bytes in any folder, even with `-g`.
        let hide = |path: &Path| OsString::from_iter([OsStr::new("-ffile-prefix-map="), path.as_ref(), "=.".as_ref()]);
        let hidden = [hide(&files::real_path(Path::new("."))), hide(folder.path())];
        let library = folder.path().join("runtime.a");
        let mut archive = self.archiver()?;
        archive.arg("rcs").arg(&library);
        for (name, _) in SOURCES.iter().filter(|(name, _)| name.ends_with(".c")) {
            let (source, mut command) = (folder.path().join(name), self.compiler());
            let object = source.with_extension("o");
            command
                .args(self.runtime_flags())
                .args(&hidden)
                .env_remove("PWD")
                .arg("-c")
                .arg(source)
                .arg("-o")
                .arg(&object);
            self.run(&mut command, TASK)?;
            archive.arg(object);
        }
        run_tool(&mut archive, TASK, "install it (Debian: binutils), or name another in AR")?;
        files::read(&library)
    }

    fn archiver(&self) -> Result<Command, Error> {
        let mut words = words_of("AR")?;
        if words.is_empty() {
            let printed = self.run(self.compiler().arg("-print-prog-name=ar"), TASK)?.stdout;
            words.push(OsStr::from_bytes(printed.trim_ascii()).into());
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        Ok(command)
    }
}
