//! The target's C compiler, which builds the runtime and links programs, and the way to run what it makes.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Error, files};
use crate::backend::Target;

pub struct Toolchain {
    pub(super) target: Target,
    pub(super) compiler: OsString,
    /// What to tell a user who does not have it.
    advice: String,
}

/// Runs a tool and returns its standard output. `advice` is for a user who does not have it.
pub fn run_tool(command: &mut Command, task: &str, advice: &str) -> Result<Vec<u8>, Error> {
    let name = command.get_program().to_string_lossy().into_owned();
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Error::Input(format!("`{name}` could not {task} ({}):\n{}", output.status, said.trim_end())))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::Input(format!("cannot find `{name}`, which is needed to {task}: {advice}")))
        }
        Err(error) => Err(Error::io("run", Path::new(&name), &error)),
    }
}

impl Toolchain {
    pub fn new(target: &Target, linker: Option<&Path>) -> Result<Toolchain, Error> {
        let (compiler, advice): (OsString, String) = match linker {
            // It is run from other folders too.
            Some(path) if path.components().count() > 1 => (
                std::path::absolute(path).unwrap_or_else(|_| path.into()).into(),
                "check the path after --linker".into(),
            ),
            Some(name) => (name.into(), "check the name after --linker".into()),
            None if target.is_host() => ("cc".into(), "install a C compiler (Debian: gcc and libc6-dev)".into()),
            None if target.is_linux() => {
                let (name, package, libc) =
                    if target.is_x86() { ("x86_64", "x86-64", "amd64") } else { ("aarch64", "aarch64", "arm64") };
                let advice =
                    format!("install a cross compiler (Debian: gcc-{package}-linux-gnu and libc6-dev-{libc}-cross)");
                (format!("{name}-linux-gnu-gcc").into(), advice)
            }
            None => {
                let triple = target.triple();
                return Err(Error::Usage(format!(
                    "there is no linker for {triple} here: use `--emit obj`, or name one with --linker"
                )));
            }
        };
        Ok(Toolchain { target: target.clone(), compiler, advice })
    }

    pub(super) fn run(&self, command: &mut Command, task: &str) -> Result<Vec<u8>, Error> {
        run_tool(command, task, &self.advice)
    }

    /// Links an object, and any other files that the C compiler takes, with the runtime.
    pub fn link(&self, object: &[u8], others: &[PathBuf], output: &Path) -> Result<(), Error> {
        let folder = files::temporary_folder()?;
        let (input, linked) = (folder.path().join("program.o"), folder.path().join("program"));
        files::write_atomically(&input, object, files::PLAIN)?;
        let mut command = Command::new(&self.compiler);
        // An absolute path cannot be taken for a flag.
        command.arg(&input).args(others.iter().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone())));
        command.arg(self.runtime_library(folder.path())?).args(["-lm", "-lpthread", "-o"]).arg(&linked);
        // So that it runs on a machine, or under an emulator, that lacks the target's libraries.
        command.args((self.target.is_linux() && !self.target.is_host()).then_some("-static"));
        self.run(&mut command, "link the program").map_err(|error| match error {
            Error::Input(said) if said.to_lowercase().contains("undefined") => {
                Error::Input(format!("{said}\nhelp: name the C file or library of each `extern fn` with --link"))
            }
            error => error,
        })?;
        let bytes = std::fs::read(&linked).map_err(|error| Error::io("read the linker's output", &linked, &error))?;
        files::write_atomically(output, &bytes, files::EXECUTABLE)
    }

    /// The command that runs an executable, under qemu if it is for another machine.
    pub fn command(&self, executable: &Path) -> Command {
        if self.target.is_host() {
            return Command::new(executable);
        }
        let mut command = Command::new(if self.target.is_x86() { "qemu-x86_64" } else { "qemu-aarch64" });
        command.arg(executable);
        command
    }

    pub fn cannot_start(&self, command: &Command, error: &std::io::Error) -> Error {
        let program = Path::new(command.get_program());
        if error.kind() == ErrorKind::NotFound && !self.target.is_host() {
            let (name, triple) = (program.display(), self.target.triple());
            return Error::Input(format!(
                "cannot find `{name}`, which is needed to run {triple} here: install it (Debian: qemu-user)"
            ));
        }
        Error::io("run", program, error)
    }
}
