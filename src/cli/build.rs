//! `kelvin build`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::flags::{Flags, default_output};
use super::output;
use crate::backend::Listing;
use crate::driver::{self, Error, Optimized, files};
use crate::ir;

/// Build an executable, an object or a listing
#[derive(Args)]
pub struct Build {
    /// The root source file
    #[arg(required_unless_present = "emit")]
    file: Option<PathBuf>,
    /// Where to write it; by default it is named after the file, and text goes to standard output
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
            return self.write_runtime();
        }
        let file = self.file.as_ref().ok_or_else(|| Error::Usage("name the source file to build".into()))?;
        let lowered = self.flags.lower(file, emit == Emit::Exe)?;
        let path = self.output.clone().or_else(|| match emit {
            Emit::Exe => Some(default_output(file)),
            Emit::Obj => Some(files::with_suffix(&default_output(file), ".o")),
            _ => None,
        });
        let inputs = lowered.inputs.clone();
        path.iter().chain(&self.depfile).try_for_each(|output| files::guard_output(output, &inputs))?;
        if let (Some(path), Some(depfile)) = (&path, &self.depfile)
            && files::real_path(path) == files::real_path(depfile)
        {
            return Err(Error::Usage(format!("the output `{}` is also the --depfile", path.display())));
        }
        let mut optimized = self.flags.optimize(lowered)?;
        match (emit, &path) {
            (Emit::Exe, Some(path)) => self.flags.link_executable(&mut optimized, path)?,
            _ => self.write(emit, &mut optimized, path.as_deref())?,
        }
        // The process is about to end, and freeing a large module would take a twentieth of the build.
        std::mem::forget(optimized);
        let Some(depfile) = &self.depfile else { return Ok(()) };
        files::write_atomically(
            depfile,
            files::make_rule(&path.unwrap_or(default_output(file)), &inputs).as_bytes(),
            files::PLAIN,
        )
    }

    fn write(&self, emit: Emit, optimized: &mut Optimized, path: Option<&Path>) -> Result<(), Error> {
        let (target, mut timings) = (self.flags.target()?, std::mem::take(&mut optimized.timings));
        let listing = |kind| Ok(optimized.listing(&target, self.flags.program(optimized)?, kind)?.into_bytes());
        let bytes = driver::timed(&mut timings, "back end", || match emit {
            Emit::Ir => Ok(ir::print(&optimized.module).into_bytes()),
            Emit::Clif => listing(Listing::Clif),
            Emit::Asm => listing(Listing::Assembly),
            _ => optimized.object(&target, self.flags.program(optimized)?),
        })?;
        self.flags.passes.report_times(&timings);
        match path {
            Some(path) => files::write_atomically(path, &bytes, files::PLAIN),
            None => output::result(&String::from_utf8_lossy(&bytes)),
        }
    }

    fn write_runtime(&self) -> Result<(), Error> {
        let path = self.output.as_deref().unwrap_or(Path::new("libkelvin.a"));
        files::guard_output(path, &self.file)?;
        let scratch = files::temporary_folder()?;
        let library = self.flags.toolchain()?.runtime_library(scratch.path())?;
        let bytes = std::fs::read(&library).map_err(|error| Error::io("read", &library, &error))?;
        files::write_atomically(path, &bytes, files::PLAIN)
    }
}
