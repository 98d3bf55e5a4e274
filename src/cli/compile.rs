//! The steps of the compilation that the [flags](Flags) describe.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::flags::{Flags, Level};
use super::output;
use super::profile::{some_names, warn_if_thin};
use crate::backend::{self, Recording, Subject, Target, Traced};
use crate::driver::{self, Error, Kind, Linked, Lowered, Optimized, Options, Output, Toolchain};
use crate::ir::is_library;
use crate::source::Sources;

impl Flags {
    pub fn lower(&self, file: &Path, needs_main: bool) -> Result<Lowered, Error> {
        self.lower_by(|sources, shows_variables| driver::front_end_with(sources, file, needs_main, shows_variables))
    }

    /// Checks the flags first, so that a slip in them is not hidden behind an error in the source.
    pub fn lower_by(
        &self,
        front_end: impl FnOnce(&mut Sources, bool) -> Result<Lowered, Error>,
    ) -> Result<Lowered, Error> {
        self.passes.options(self.level)?;
        if !self.target()?.is_linux() && self.profile_sample.is_some() {
            return Err(Error::Usage("--profile-sample needs a Linux target; use --profile-generate".into()));
        }
        driver::start_threads(self.jobs)?;
        crate::progress::start();
        let mut sources = Sources::on_disk();
        let mut lowered = front_end(&mut sources, self.debug && self.level == Level::None)?;
        if !self.is_quiet {
            output::source_warnings(&sources, &lowered.warnings);
        }
        lowered.inputs.extend(self.profile_use.iter().chain(self.c.files()).cloned());
        for file in lowered.module.decls.files.values_mut() {
            file.path = self.c.remap(Path::new(&file.path)).to_string_lossy().into();
        }
        self.profile_path().map_or(Ok(()), |path| guard_profile_path(path, &lowered.inputs))?;
        Ok(lowered)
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

    /// What these flags would make if they named no profile. It prints nothing.
    pub fn optimize_without_profile(&self, lowered: Lowered) -> Result<Optimized, Error> {
        let options = Options { machine: self.target()?.machine(), ..self.passes.quiet().options(self.level)? };
        driver::optimize(lowered, &options, &[], &mut |_| {})
    }

    /// What these flags ask of the back end.
    pub fn program(&self, optimized: &Optimized) -> Result<backend::Program, Error> {
        if optimized.has_coroutines() {
            return Err(Error::Usage(
                "native code needs `split`; without it, use `--emit ir` or `run --interpret`".into(),
            ));
        }
        let uses_library = optimized.module.decls.files.values().any(|file| is_library(&file.stable_name));
        Ok(backend::Program {
            alloc_stats: self.alloc_stats,
            profile_path: self.profile_path().map(|path| path.as_os_str().as_bytes().to_vec()),
            debug_folder: self.debug.then(|| self.c.remap(&std::env::current_dir().unwrap_or(".".into()))),
            library_folder: (self.debug && uses_library)
                .then(driver::library_folder)
                .flatten()
                .map(|it| self.c.remap(&it)),
            is_sampling: self.profile_sample.is_some(),
            verify: self.passes.verify,
            ..Default::default()
        })
    }

    /// Runs the back end and the linker.
    pub fn link_executable(&self, optimized: &mut Optimized) -> Result<Linked, Error> {
        Ok(self.link_recording(optimized, None)?.0)
    }

    /// The same for a program that may record its stacks, with the frames that it will name.
    pub fn link_recording(
        &self,
        optimized: &mut Optimized,
        recording: Option<Recording>,
    ) -> Result<(Linked, Vec<Subject>), Error> {
        let (target, toolchain, mut timings) =
            (self.target()?, self.toolchain()?, std::mem::take(&mut optimized.timings));
        let program =
            backend::Program { links_only_c_library: !self.c.links_own_code(), recording, ..self.program(optimized)? };
        let Traced { object, frames } =
            driver::timed(&mut timings, "back end", || optimized.traced_object(&target, program))?;
        let code_flags = [format!("-O{}", self.level.name()).into()].into_iter().chain(self.debug.then(|| "-g".into()));
        let foreign = self.c.foreign(code_flags.collect());
        let linked = driver::timed(&mut timings, "link", || toolchain.link_with(&object, &foreign))?;
        if !linked.warnings.is_empty() && !self.is_quiet {
            output::message(&linked.warnings);
        }
        self.passes.report_times(&timings);
        Ok((linked, frames))
    }
}

/// The program itself spares any file but a profile. It cannot tell that an empty one is an input, though.
fn guard_profile_path(path: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    if path.as_os_str() == "-" {
        return Err(Error::Usage("a profile cannot go to standard output: name a file".into()));
    }
    if driver::files::is_among(path, inputs) && Kind::of(path) != Some(Kind::Profile) {
        return Err(driver::not_a_profile(path));
    }
    Ok(())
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
        if !names.is_empty() {
            text += &format!("; {fate} {}", some_names(names));
        }
    }
    (!optimized.stale.is_empty()).then(|| text + "\nhelp: `kelvin profile check FILE PROFILE` gives the detail")
}
