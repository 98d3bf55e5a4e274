//! Reads the compiler flags that a benchmark names. Their paths are relative to its folder.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::Parser;

use crate::bench::{Benchmark, Setup};
use crate::cli::flags::Flags;
use crate::driver::{Error, Options};

/// The `flags` of a `bench.toml`.
#[derive(Parser)]
#[command(name = "flags", no_binary_name = true, disable_help_flag = true)]
struct BenchmarkFlags {
    #[command(flatten)]
    flags: Flags,
}

pub fn setup(benchmark: &Benchmark) -> Result<Setup, Error> {
    let wrong = |problem: &str| Error::Input(format!("in `{}`: `flags`: {problem}", benchmark.manifest().display()));
    let placed = |error| if let Error::Usage(problem) = error { wrong(&problem) } else { error };
    let parsed = BenchmarkFlags::try_parse_from(&benchmark.flags).map_err(|error| error.to_string());
    let flags =
        parsed.map_err(|said| wrong(said.lines().next().unwrap_or_default().trim_start_matches("error: ")))?.flags;
    let target = flags.target().map_err(placed)?;
    if flags.records_profile() || !flags.profile_use.is_empty() || !target.runs_here() {
        return Err(wrong("the runner makes the profiles itself, and builds for this machine"));
    }
    let (mut foreign, folder) =
        (flags.c.foreign(vec![format!("-O{}", flags.level.name()).into()]), &benchmark.test.folder);
    foreign.files.iter_mut().for_each(|file| *file = folder.join(&file));
    for flag in foreign.link_flags.iter_mut().chain(&mut foreign.compile_flags) {
        if let [b'-', letter @ (b'L' | b'I'), path @ ..] = flag.as_bytes() {
            *flag = OsString::from_vec(
                [&[b'-', *letter], folder.join(OsStr::from_bytes(path)).as_os_str().as_bytes()].concat(),
            );
        }
    }
    let options = Options { machine: target.machine(), ..flags.passes.options(flags.level).map_err(placed)? };
    Ok(Setup {
        options,
        target,
        toolchain: flags.toolchain()?,
        foreign,
        links_only_c_library: !flags.c.links_own_code(),
    })
}
