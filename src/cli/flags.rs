//! The flags that several subcommands share, and the compilation that they describe.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::c_flags::CFlags;
use super::output;
use super::profile::{some_names, warn_if_thin};
use crate::backend::{self, Target};
use crate::decide::{Knobs, unknown_name};
use crate::driver::{self, Error, Kind, Linked, Lowered, Optimized, Options, Output, Timings, Toolchain};
use crate::passes::{self, Pass, Settings};
use crate::report::Column::{Left, Right};
use crate::report::table;
use crate::source::Sources;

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
#[command(next_help_heading = "Passes")]
pub struct PassFlags {
    /// Leave out a pass; `kelvin opt --list` names them
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub disable: Vec<String>,
    /// Change a threshold; `kelvin opt --list` names them
    #[arg(long, value_name = "KNOB=VALUE")]
    set: Vec<String>,
    /// Print each function that a pass changes, to standard error
    #[arg(long, value_name = "PASS|all", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Count what each pass did and refused
    #[arg(long)]
    stats: bool,
    /// Show the time that each stage takes
    #[arg(long)]
    time_passes: bool,
    /// Check SSA, types and counts after every pass
    #[arg(long)]
    pub verify: bool,
    /// Make only the first N optional changes, and name the last
    #[arg(long, value_name = "N")]
    bisect: Option<u64>,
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
    /// Add debug information: lines and inlined calls. The code is the same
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
    /// Not a flag: `report` sets it.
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

fn describe_mismatch(optimized: &Optimized) -> Option<String> {
    let unrepaired: HashSet<&String> = optimized.lost.iter().chain(&optimized.removed).collect();
    let repaired: Vec<String> = optimized.stale.iter().filter(|name| !unrepaired.contains(name)).cloned().collect();
    let share = crate::report::matched_share(optimized.matched);
    let mut text = format!("the source has changed since training, and {share} of the profile still matches");
    for (names, fate) in [
        (&repaired, "counts were carried over for"),
        (&optimized.lost, "it has no counts for"),
        (&optimized.removed, "the program no longer uses"),
    ] {
        text.extend((!names.is_empty()).then(|| format!("; {fate} {}", some_names(names))));
    }
    (!optimized.stale.is_empty()).then(|| text + "\nhelp: `kelvin profile check FILE PROFILE` gives the detail")
}

pub fn find_pass(name: &str) -> Result<&'static Pass, Error> {
    passes::find(name).ok_or_else(|| Error::Usage(unknown_name("pass", name, passes::all().map(|pass| pass.name))))
}

impl PassFlags {
    pub fn options(&self, level: Level) -> Result<Options, Error> {
        for name in self.disable.iter().chain(self.print_after.iter().filter(|name| *name != "all")) {
            find_pass(name)?;
        }
        let mut knobs = Knobs::default();
        for setting in &self.set {
            let (name, value) = setting
                .split_once('=')
                .ok_or_else(|| Error::Usage(format!("--set takes KNOB=VALUE, not `{setting}`")))?;
            knobs.set(name, value).map_err(Error::Usage)?;
        }
        let passes = Settings {
            level: (level as u8).min(2),
            disabled: self.disable.clone(),
            print_after: self.print_after.clone(),
            verify: self.verify,
        };
        Ok(Options { passes, small: level == Level::Small, knobs, bisect: self.bisect, ..Options::default() })
    }

    /// Prints what `--stats` and `--bisect` ask for.
    pub fn report(&self, optimized: &Optimized) {
        if self.stats {
            output::message(&statistics(optimized));
        }
        if let Some(limit) = self.bisect {
            let last = optimized
                .gate
                .last_allowed
                .as_ref()
                .map_or(String::new(), |change| format!("; number {limit} is {change}"));
            output::message(&format!(
                "bisect: made {} of {} changes{last}",
                limit.min(optimized.gate.asked),
                optimized.gate.asked
            ));
        }
    }

    pub fn report_times(&self, timings: &Timings) {
        let total = ("total", timings.iter().map(|(_, time)| time).sum());
        for (stage, time) in timings.iter().chain([&total]).filter(|_| self.time_passes) {
            output::message(&format!("{:>10.1} ms  {stage}", 1e3 * time.as_secs_f64()));
        }
    }
}

fn statistics(optimized: &Optimized) -> String {
    let rows = passes::all().filter_map(|pass| {
        let changes = optimized.statistics.get(pass.name)?.changes;
        let decided =
            |applied| optimized.decisions.iter().filter(|it| it.pass == pass.name && it.applied == applied).count();
        Some(vec![pass.name.into(), changes.to_string(), decided(true).to_string(), decided(false).to_string()])
    });
    table(&[Left("pass"), Right("changes"), Right("applied"), Right("refused")], rows)
}

impl Flags {
    /// The same, without the flags that print things about the compilation.
    pub fn quiet(&self) -> Flags {
        let passes = PassFlags { print_after: Vec::new(), stats: false, time_passes: false, ..self.passes.clone() };
        Flags { passes, is_quiet: true, ..self.clone() }
    }

    pub fn target(&self) -> Result<Target, Error> {
        Target::new(self.target.as_deref(), self.cpu.as_deref()).map_err(Error::Usage)
    }

    pub fn toolchain(&self) -> Result<Toolchain, Error> {
        Toolchain::new(&self.target()?, self.c.linker.as_deref())
    }

    /// Checks the flags first, so that a slip in them is not hidden behind an error in the source.
    pub fn lower(&self, file: &Path, needs_main: bool) -> Result<Lowered, Error> {
        self.passes.options(self.level)?;
        if !self.target()?.is_linux() && self.profile_sample.is_some() {
            return Err(Error::Usage("--profile-sample needs a Linux target; use --profile-generate".into()));
        }
        driver::start_threads(self.jobs)?;
        crate::progress::start();
        let mut sources = Sources::on_disk();
        let mut lowered = driver::front_end(&mut sources, file, needs_main)?;
        output::source_warnings(&sources, &lowered.warnings);
        lowered.inputs.extend(self.profile_use.iter().chain(self.c.files()).cloned());
        for file in lowered.module.decls.files.values_mut() {
            file.path = self.c.remap(Path::new(&file.path)).to_string_lossy().into();
        }
        self.profile_path().map_or(Ok(()), |path| guard_profile_path(path, &lowered.inputs))?;
        Ok(lowered)
    }

    /// Where the program is told to put its counts or samples.
    pub fn profile_path(&self) -> Option<&Path> {
        self.profile_generate.iter().chain(&self.profile_sample).flatten().next().map(PathBuf::as_path)
    }

    /// As [`driver::guard`], with the C compiler among the inputs.
    pub fn guard<'a>(&self, outputs: impl IntoIterator<Item = &'a Output>, inputs: &[PathBuf]) -> Result<(), Error> {
        let tools = Toolchain::new(&Target::new(None, None).map_err(Error::Usage)?, self.c.linker.as_deref());
        driver::guard(outputs, &[inputs, &tools.map(|it| it.named_files()).unwrap_or_default()].concat())
    }

    pub fn optimize(&self, lowered: Lowered) -> Result<Optimized, Error> {
        let options = Options {
            machine: self.target()?.machine(),
            instrument: self.profile_generate.is_some(),
            keep_history: self.keep_history,
            ..self.passes.options(self.level)?
        };
        let profiles = driver::read_profiles(&self.profile_use)?;
        let is_traced = self.debug || self.keep_history || self.profile_sample.is_some();
        let optimize = if is_traced { driver::optimize_traced } else { driver::optimize };
        let optimized = optimize(lowered, &options, &profiles, &mut output::message)?;
        match describe_mismatch(&optimized) {
            Some(mismatch) if self.strict_profile => return Err(Error::Input(mismatch)),
            Some(mismatch) => output::warning(&mismatch),
            None => {}
        }
        warn_if_thin(&profiles);
        self.passes.report(&optimized);
        Ok(optimized)
    }

    /// What these flags ask of the back end.
    pub fn program(&self, optimized: &Optimized) -> Result<backend::Program, Error> {
        if optimized.module.defined().any(|(_, function)| function.coroutine.is_some()) {
            return Err(Error::Usage(
                "native code needs `split`; without it, use `--emit ir` or `run --interpret`".into(),
            ));
        }
        Ok(backend::Program {
            alloc_stats: self.alloc_stats,
            profile_path: self.profile_path().map(|path| path.as_os_str().as_bytes().to_vec()),
            debug_folder: self.debug.then(|| self.c.remap(&std::env::current_dir().unwrap_or(".".into()))),
            is_sampling: self.profile_sample.is_some(),
            verify: self.passes.verify,
            ..Default::default()
        })
    }

    /// Runs the back end and the linker.
    pub fn link_executable(&self, optimized: &mut Optimized) -> Result<Linked, Error> {
        let (target, toolchain, mut timings) =
            (self.target()?, self.toolchain()?, std::mem::take(&mut optimized.timings));
        let program = backend::Program { links_only_c_library: !self.c.links_own_code(), ..self.program(optimized)? };
        let object = driver::timed(&mut timings, "back end", || optimized.object(&target, program))?;
        let code_flags = [format!("-O{}", self.level.name()).into()].into_iter().chain(self.debug.then(|| "-g".into()));
        let foreign = self.c.foreign(code_flags.collect());
        let linked = driver::timed(&mut timings, "link", || toolchain.link_with(&object, &foreign))?;
        if !linked.warnings.is_empty() && !self.is_quiet {
            output::message(&linked.warnings);
        }
        self.passes.report_times(&timings);
        Ok(linked)
    }
}

/// The program itself spares any file but a profile. It cannot tell that an empty one is an input, though.
fn guard_profile_path(path: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    if path.as_os_str() == "-" {
        return Err(Error::Usage("a profile cannot go to standard output: name a file".into()));
    }
    let identity = driver::files::identity(path);
    let is_input = identity.is_some() && inputs.iter().any(|input| driver::files::identity(input) == identity);
    if is_input && Kind::of(path) != Some(Kind::Profile) {
        return Err(Error::Input(format!("`{}` is not a Kelvin profile; name another path", path.display())));
    }
    Ok(())
}

/// The source file's name without its folder and ending.
pub fn default_output(file: &Path) -> PathBuf {
    file.file_stem().map_or_else(|| OsString::from("program"), OsString::from).into()
}
