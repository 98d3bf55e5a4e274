//! `kelvin build`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::flags::{Flags, default_output};
use crate::backend::Listing;
use crate::driver::{self, Error, Kind, Optimized, Output, files};
use crate::ir;

/// Build an executable, an object or a listing
#[derive(Args)]
pub struct Build {
    /// The root source file, or IR as text or JSON; `-` is standard input
    #[arg(required_unless_present = "emit")]
    file: Option<PathBuf>,
    /// Where to write it, or `-` for standard output; by default it is named after the file, and text goes to standard output
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to build [default: exe]
    #[arg(long, value_name = "KIND")]
    emit: Option<Emit>,
    /// Write a Makefile rule that lists the files read
    #[arg(long, value_name = "PATH")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// An executable
    Exe,
    /// An object file, which needs no `main` if it has exports
    Obj,
    /// Our IR, after the passes
    Ir,
    /// The same, as JSON
    Json,
    /// Cranelift's IR
    Clif,
    /// Machine instructions
    Asm,
    /// The static library that an object links with
    Runtime,
}

impl Build {
    pub fn execute(self) -> Result<(), Error> {
        let emit = self.emit.unwrap_or(Emit::Exe);
        if emit == Emit::Runtime {
            let output = Output::named_or(self.output.as_deref(), "libkelvin.a".into(), Kind::Runtime);
            self.guard(&output, self.file.as_slice())?;
            // Its source is inside the compiler, so the rule has no prerequisites.
            return self.write(&output, &output.path, &self.flags.toolchain()?.runtime_library()?, &[]);
        }
        let file = self.file.as_ref().ok_or_else(|| Error::Usage("name the source file to build".into()))?;
        let lowered = self.flags.lower(file, emit == Emit::Exe)?;
        let (named, stem) = (self.output.as_deref(), default_output(file));
        let output = match emit {
            Emit::Exe => Output::named_or(named, stem.clone(), Kind::Executable),
            Emit::Obj => Output::named_or(named, files::with_suffix(&stem, ".o"), Kind::Object),
            _ => Output::named(named.unwrap_or(Path::new("-")), Kind::Text),
        };
        let mut inputs = lowered.inputs.clone();
        self.guard(&output, &inputs)?;
        let mut optimized = self.flags.optimize(lowered)?;
        let bytes = if emit == Emit::Exe {
            let linked = self.flags.link_executable(&mut optimized)?;
            inputs.extend(linked.inputs);
            self.guard(&output, &inputs)?;
            linked.executable
        } else {
            self.translate(emit, &mut optimized)?
        };
        // The process is about to end, and freeing a large module would take a twentieth of the build.
        std::mem::forget(optimized);
        let target = if files::descriptor_of(&output.path).is_some() { &stem } else { &output.path };
        self.write(&output, target, &bytes, &inputs)
    }

    fn depfile(&self) -> Option<Output> {
        self.depfile.as_deref().map(|path| Output::named(path, Kind::Text))
    }

    fn guard(&self, output: &Output, inputs: &[PathBuf]) -> Result<(), Error> {
        let depfile = self.depfile();
        let outputs = || [output].into_iter().chain(&depfile);
        self.flags.guard(outputs(), inputs)?;
        if !self.flags.records_profile() {
            return Ok(());
        }
        let profile = self.flags.profile_path().map_or_else(|| files::with_suffix(&output.path, ".kprof"), Into::into);
        outputs().try_for_each(|output| output.keep_apart_from(&profile))
    }

    fn translate(&self, emit: Emit, optimized: &mut Optimized) -> Result<Vec<u8>, Error> {
        let (target, mut timings) = (self.flags.target()?, std::mem::take(&mut optimized.timings));
        let listing = |kind| Ok(optimized.listing(&target, self.flags.program(optimized)?, kind)?.into_bytes());
        let bytes = driver::timed(&mut timings, "back end", || match emit {
            Emit::Ir => Ok(ir::print(&optimized.module).into_bytes()),
            Emit::Json => Ok(ir::json::print(&optimized.module).into_bytes()),
            Emit::Clif => listing(Listing::Clif),
            Emit::Asm => listing(Listing::Assembly),
            _ => optimized.object(&target, self.flags.program(optimized)?),
        })?;
        self.flags.passes.report_times(&timings);
        Ok(bytes)
    }

    /// The rule goes first, since make would take an output without one to be up to date.
    fn write(&self, output: &Output, target: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<(), Error> {
        let staged = output.stage(bytes)?;
        if let Some(depfile) = self.depfile() {
            depfile.write(&driver::make_rule(&depfile.path, target, inputs)?)?;
        }
        staged.commit()
    }
}
