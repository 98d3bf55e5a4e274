//! The target's C compiler with the user's flags for it, and the way to run what it makes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::Error;
use crate::backend::Target;

pub struct Toolchain {
    pub(super) target: Target,
    /// A program and its first arguments, such as `ccache gcc`.
    pub(super) compiler: Vec<OsString>,
    /// `CPPFLAGS` and `CFLAGS`.
    pub(super) compile_flags: Vec<OsString>,
    /// What to tell a user who does not have the compiler.
    advice: String,
}

/// Runs a tool and returns what it printed. `advice` is for a user who does not have it.
pub fn run_tool(command: &mut Command, task: &str, advice: &str) -> Result<Output, Error> {
    let name = command.get_program().to_string_lossy().into_owned();
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(output),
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

/// The words of an environment variable, split as a shell would.
pub(super) fn words_of(variable: &str) -> Result<Vec<OsString>, Error> {
    split(&env::var_os(variable).unwrap_or_default(), variable)
}

fn split(text: &OsStr, origin: &str) -> Result<Vec<OsString>, Error> {
    let words = shlex::bytes::split(text.as_bytes());
    let words = words.ok_or_else(|| Error::Usage(format!("{origin} has an unclosed quote: {}", text.display())))?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

impl Toolchain {
    /// The compiler is `linker`, or else `CC`, or else the target's usual one.
    pub fn new(target: &Target, linker: Option<&Path>) -> Result<Toolchain, Error> {
        let compile_flags = [words_of("CPPFLAGS")?, words_of("CFLAGS")?].concat();
        let with = |compiler, advice| Toolchain {
            target: target.clone(),
            compiler,
            compile_flags: compile_flags.clone(),
            advice,
        };
        let named = |text: &OsStr, origin: &str| {
            // A path may have spaces in it.
            let words = if Path::new(text).is_file() { vec![text.into()] } else { split(text, origin)? };
            if words.is_empty() {
                return Err(Error::Usage(format!("{origin} names no C compiler")));
            }
            with(words, format!("check the name in {origin}")).aimed_at_target()
        };
        if let Some(linker) = linker {
            return named(linker.as_os_str(), "--linker");
        }
        if let Some(compiler) = env::var_os("CC").filter(|text| !text.as_bytes().trim_ascii().is_empty()) {
            let toolchain = named(&compiler, "CC");
            // `CC` is mostly this machine's compiler, which a cross build has no use for.
            if toolchain.is_ok() || target.is_host() {
                return toolchain;
            }
        }
        let (compiler, advice) = usual_compiler(target)?;
        Ok(with(vec![compiler.into()], advice))
    }

    /// Clang is told the target, and any other compiler must have been made for it. For this machine the check waits
    /// until the runtime is built, so that it does not cost every build a process.
    fn aimed_at_target(mut self) -> Result<Toolchain, Error> {
        if self.target.is_host() {
            return Ok(self);
        }
        let macros = self.macros()?;
        if macros.contains("#define __clang__ ") && !self.is_for_target(&macros) {
            self.compiler.push(format!("--target={}", self.target.triple()).into());
        }
        self.check_target().map(|()| self)
    }

    pub(super) fn check_target(&self) -> Result<(), Error> {
        if self.is_for_target(&self.macros()?) {
            return Ok(());
        }
        let (compiler, triple) = (self.compiler.join(" ".as_ref()), self.target.triple());
        Err(Error::Usage(format!(
            "`{}` does not build for {triple}: name one that does with --linker",
            compiler.display()
        )))
    }

    /// What the compiler and its C library define.
    fn macros(&self) -> Result<String, Error> {
        let mut command = self.compiler();
        command.args(&self.compile_flags).args(["-dM", "-E", "-include", "limits.h", "-x", "c", "/dev/null"]);
        // `-MD` among the user's flags would otherwise leave a file in their folder.
        command.args(["-MD", "-MF", "/dev/null"]);
        Ok(String::from_utf8_lossy(&self.run(&mut command, "build the runtime")?.stdout).into())
    }

    fn is_for_target(&self, macros: &str) -> bool {
        let (target, has) = (&self.target, |name: &str| macros.contains(&format!("#define {name} ")));
        let has_libc = !target.is_linux() || target.is_host() || has("__GLIBC__") != target.is_musl();
        has(if target.is_x86() { "__x86_64__" } else { "__AARCH64EL__" })
            && has(if target.is_linux() { "__linux__" } else { "__APPLE__" })
            && has("__LP64__")
            && has_libc
    }

    pub fn compiler(&self) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command
    }

    pub fn run(&self, command: &mut Command, task: &str) -> Result<Output, Error> {
        run_tool(command, task, &self.advice)
    }

    /// The programs and other files that the compiler's command and flags name.
    pub fn named_files(&self) -> Vec<PathBuf> {
        let path = env::var_os("PATH").unwrap_or_default();
        let find = |word: &OsString| env::split_paths(&path).map(|folder| folder.join(word)).find(|it| it.is_file());
        let here = self.compiler.iter().chain(&self.compile_flags).map(|word| {
            let bytes = word.as_bytes();
            // As in `@flags.txt` and `-specs=musl.specs`.
            let start = bytes.iter().position(|it| b"@=".contains(it)).filter(|_| !Path::new(word).is_file());
            PathBuf::from(OsStr::from_bytes(&bytes[start.map_or(0, |at| at + 1)..]))
        });
        self.compiler.iter().filter_map(find).chain(here.filter(|it| it.is_file())).collect()
    }

    /// The command that runs an executable, under qemu if it is for another machine.
    pub fn command(&self, executable: &Path) -> Command {
        if self.target.runs_here() {
            return Command::new(executable);
        }
        let mut command = Command::new(if self.target.is_x86() { "qemu-x86_64" } else { "qemu-aarch64" });
        command.arg(executable);
        command
    }

    pub fn cannot_start(&self, command: &Command, error: &std::io::Error) -> Error {
        let program = Path::new(command.get_program());
        if error.kind() == ErrorKind::NotFound && !self.target.runs_here() {
            let (name, triple) = (program.display(), self.target.triple());
            return Error::Input(format!(
                "cannot find `{name}`, which is needed to run {triple} here: install it (Debian: qemu-user)"
            ));
        }
        Error::io("run", program, error)
    }
}

/// Its name, and how to get it.
fn usual_compiler(target: &Target) -> Result<(String, String), Error> {
    let (name, package, libc) =
        if target.is_x86() { ("x86_64", "x86-64", "amd64") } else { ("aarch64", "aarch64", "arm64") };
    if target.is_host() {
        Ok(("cc".into(), "install a C compiler (Debian: gcc and libc6-dev)".into()))
    } else if target.is_musl() {
        Ok((format!("{name}-linux-musl-gcc"), "install a C compiler for musl (Debian: musl-dev)".into()))
    } else if target.is_linux() {
        let advice = format!("install a cross compiler (Debian: gcc-{package}-linux-gnu and libc6-dev-{libc}-cross)");
        Ok((format!("{name}-linux-gnu-gcc"), advice))
    } else {
        let triple = target.triple();
        Err(Error::Usage(format!("there is no linker for {triple} here: use `--emit obj`, or name one with --linker")))
    }
}

/// The user's flags, less their leave to change what floats compute. At link time that leave makes the whole process
/// flush subnormal numbers to zero.
pub(super) fn with_exact_floats(flags: &[OsString]) -> impl Iterator<Item = &OsStr> {
    let tamed = flags.iter().map(|flag| if flag == "-Ofast" { "-O3".as_ref() } else { flag.as_os_str() });
    tamed.chain(["-fno-fast-math", "-fno-unsafe-math-optimizations", "-ffp-contract=off"].map(OsStr::new))
}
