//! The flags that several subcommands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::c_flags::CFlags;
use super::pass_flags::PassFlags;
use crate::backend::Target;
use crate::driver::{Error, Toolchain};
use crate::source::STANDARD_INPUT;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Level {
    #[value(name = "0")]
    None,
    #[value(name = "1")]
    Light,
    #[value(name = "2")]
    Full,
    #[value(name = "s")]
    Small,
}

impl Level {
    /// What follows `-O`.
    pub fn name(self) -> String {
        self.to_possible_value().expect("every level has a name").get_name().into()
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Compilation")]
pub struct Flags {
    /// How hard to optimize; `s` is for size
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    pub level: Level,
    /// x86_64- or aarch64-unknown-linux-gnu or -musl; for objects, also *-apple-darwin
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// `native` is this machine's; the default runs on any of the target
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// Add debug information: lines and inlined calls, and at -O0 variables
    #[arg(short = 'g')]
    pub debug: bool,
    /// Count: each run adds to PATH, by default the executable's path plus .kprof
    #[arg(long, value_name = "PATH", require_equals = true, conflicts_with = "profile_use")]
    pub profile_generate: Option<Option<PathBuf>>,
    /// Sample: the same, from a timer in an optimized build with no counters
    #[arg(long, value_name = "PATH", require_equals = true, conflicts_with = "profile_generate")]
    pub profile_sample: Option<Option<PathBuf>>,
    /// Optimize with this profile; may be repeated
    #[arg(long, value_name = "PATH")]
    pub profile_use: Vec<PathBuf>,
    /// Fail, rather than warn, if the profile does not match the source
    #[arg(long)]
    pub strict_profile: bool,
    /// The program prints its allocations and collections as it exits
    #[arg(long)]
    pub alloc_stats: bool,
    /// Not a flag: `pgo` builds several times, and shows the C compiler's warnings once.
    #[arg(skip)]
    pub is_quiet: bool,
    /// Not a flag: a command that makes a report sets it.
    #[arg(skip)]
    pub keep_history: bool,
    /// Compile on this many threads; the output is the same [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    #[command(flatten)]
    pub c: CFlags,
    #[command(flatten)]
    pub passes: PassFlags,
}

impl Flags {
    /// The same, without the flags that print things about the compilation.
    pub fn quiet(&self) -> Flags {
        Flags { passes: self.passes.quiet(), is_quiet: true, ..self.clone() }
    }

    pub fn target(&self) -> Result<Target, Error> {
        Target::new(self.target.as_deref(), self.cpu.as_deref()).map_err(Error::Usage)
    }

    pub fn toolchain(&self) -> Result<Toolchain, Error> {
        Toolchain::new(&self.target()?, self.c.linker.as_deref())
    }

    /// Whether the program counts or takes samples.
    pub fn records_profile(&self) -> bool {
        self.profile_generate.is_some() || self.profile_sample.is_some()
    }

    /// Where the program is told to put its counts or samples.
    pub fn profile_path(&self) -> Option<&Path> {
        self.profile_generate.iter().chain(&self.profile_sample).flatten().next().map(PathBuf::as_path)
    }
}

/// The source file's name without its folder and ending.
pub fn default_output(file: &Path) -> PathBuf {
    file.file_stem()
        .filter(|&stem| stem != STANDARD_INPUT)
        .map_or_else(|| OsString::from("program"), OsString::from)
        .into()
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("a time is a number of seconds above 0")
}
