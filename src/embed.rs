//! The compiler as a Rust library: a string in, and IR, assembly, an executable or a program's output out.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use crate::backend::{self, Listing, Target};
use crate::driver::{self, Optimized, Options, Toolchain, with_large_stack};
use crate::ir::{self, Host, InterpretError};
use crate::passes::Settings;
use crate::source::{Diagnostic, Sources};

/// What messages call the source.
const FILE_NAME: &str = "main.kel";

/// Checks and optimizes a program, as `kelvin build -O2` does.
///
/// The source must have a `main`. It may import the standard library, but no file, and messages call it `main.kel`.
///
/// # Errors
///
/// If the source has errors. They are in the text of the [`Error`], as the command would print them.
///
/// ```
/// let error = kelvin::compile("fn main() { printn(1); }").unwrap_err();
/// assert!(error.to_string().contains("main.kel:1:13"));
/// ```
pub fn compile(source: &str) -> Result<Program, Error> {
    // The interpreter runs on hosts that are no target.
    let machine = host().map(|target| target.machine()).unwrap_or_default();
    let options = Options { passes: Settings { level: 2, ..Settings::default() }, machine, ..Options::default() };
    with_large_stack(|| {
        let mut sources = Sources::in_memory(&[(FILE_NAME, source)]);
        let lowered = driver::front_end(&mut sources, Path::new(FILE_NAME), true)?;
        let warnings = lowered.warnings.iter().map(|warning| Warning::new(warning, &sources)).collect();
        Ok(Program { optimized: driver::optimize(lowered, &options, &[], &mut |_| {})?, warnings })
    })
    .map_err(Error)
}

/// An optimized program, from [`compile`].
pub struct Program {
    optimized: Optimized,
    warnings: Vec<Warning>,
}

impl Program {
    /// The likely mistakes in its source, in source order. [`compile`] does not print them.
    ///
    /// ```
    /// let program = kelvin::compile("coro greet() {}\nfn main() { greet(); }").unwrap();
    /// assert_eq!((program.warnings()[0].line, program.warnings()[0].column), (2, 13));
    /// ```
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Its IR, in the text form that `kelvin opt` reads.
    pub fn ir(&self) -> String {
        ir::print(&self.optimized.module)
    }

    /// Its instructions for this machine.
    ///
    /// # Errors
    ///
    /// If Kelvin makes no code for this machine.
    pub fn assembly(&self) -> Result<String, Error> {
        with_large_stack(|| self.optimized.listing(&host()?, backend::Program::default(), Listing::Assembly))
            .map_err(Error)
    }

    /// Writes an executable for this machine, which it links with `CC` or else `cc`.
    ///
    /// # Errors
    ///
    /// If there is no `cc`, if the C library lacks an `extern` function, or if the file cannot be written or is a
    /// source file or a profile.
    pub fn write_executable(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        with_large_stack(|| {
            let target = host()?;
            driver::guard([&driver::Output::named(&Path::new(".").join(path), driver::Kind::Executable)], &[])?;
            let object = self.optimized.object(&target, backend::Program::default())?;
            Toolchain::new(&target, None)?.link(&object, &[], path)
        })
        .map_err(Error)
    }

    /// Runs it in the interpreter, with these arguments and this standard input.
    ///
    /// This is no sandbox: the program can use files and call C as this process can, and need not end.
    ///
    /// # Errors
    ///
    /// If an `extern` function cannot be found. A panic in the program is an [`Output`] with the status 101.
    pub fn interpret(&self, args: &[&str], mut stdin: &[u8]) -> Result<Output, Error> {
        let args: Vec<OsString> = args.iter().map(OsString::from).collect();
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let host = Host { args: &args, stdin: &mut stdin, stdout: &mut stdout, stderr: &mut stderr, step_limit: None };
        let outcome = ir::interpret(&self.optimized.module, host).map_err(|error| match error {
            InterpretError::Unrunnable(reason) => Error(driver::Error::Input(reason)),
            error => Error(driver::Error::internal("the interpreter", error.to_string())),
        })?;
        Ok(Output { status: outcome.status, stdout, stderr })
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}

fn host() -> Result<Target, driver::Error> {
    Target::new(None, None).map_err(driver::Error::Input)
}

/// A likely mistake in a program that compiles. It is displayed as the command would print it, without colour.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Warning {
    /// Its line, from 1.
    pub line: u32,
    /// Its column, in code points from 1.
    pub column: u32,
    /// What is wrong, in one line.
    pub message: String,
    text: String,
}

impl Warning {
    fn new(warning: &Diagnostic, sources: &Sources) -> Warning {
        let place = sources.location(warning.span.unwrap_or_default());
        let text = sources.render_warnings(std::slice::from_ref(warning), false);
        Warning { line: place.line, column: place.column, message: warning.message.clone(), text }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text.trim_end())
    }
}

/// What a program did in [`Program::interpret`].
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Output {
    /// Its exit status.
    pub status: u8,
    /// What it wrote to standard output.
    pub stdout: Vec<u8>,
    /// What it wrote to standard error.
    pub stderr: Vec<u8>,
}

/// Why a program could not be compiled or started. Its text is meant for a person, and has no colour.
#[derive(Debug)]
pub struct Error(driver::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            driver::Error::Rendered(text) => anstream::adapter::strip_str(text.trim_end()).fmt(f),
            driver::Error::Input(text) | driver::Error::Usage(text) => f.write_str(text),
            driver::Error::Internal { stage, function, message } => {
                let place = function.as_ref().map_or(String::new(), |name| format!(", on `{name}`"));
                write!(f, "internal error in {stage}{place}: {message}")
            }
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    const ECHO: &str = "fn main() -> int { println(read_line()!, args()[0]); eprintln(\"bye\"); return 3; }";

    #[test]
    fn a_string_becomes_ir_assembly_and_output() {
        let program = compile(ECHO).unwrap();
        ir::verify(&ir::parse(&program.ir()).unwrap()).unwrap();
        assert!(program.assembly().unwrap().contains("ret"));
        let expected = Output { status: 3, stdout: b"in-arg\n".into(), stderr: b"bye\n".into() };
        assert_eq!(program.interpret(&["-arg"], b"in\n").unwrap(), expected);
        assert_eq!(program.interpret(&[], b"").unwrap().status, 101);
    }

    #[test]
    fn a_string_becomes_an_executable() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        compile("fn main() { println(6 * 7); }").unwrap().write_executable(&path).unwrap();
        // A shell's copy runs even if another test forked while this process was writing the original.
        let script = "cp program copy && ./copy";
        let output = std::process::Command::new("sh").args(["-c", script]).current_dir(folder.path()).output().unwrap();
        assert_eq!(output.stdout, b"42\n");
    }

    #[test]
    fn warnings_come_with_the_program() {
        assert_eq!(compile(ECHO).unwrap().warnings(), []);
        let program = compile("coro greet() {}\nfn main() { greet(); }").unwrap();
        let [warning] = program.warnings() else { panic!("{:?}", program.warnings()) };
        assert!(warning.to_string().starts_with(&format!("warning: {}\n --> main.kel:2:13", warning.message)));
    }

    #[test]
    fn errors_are_plain_text() {
        let deep = format!("fn main() {{ println({}1{}); }}", "[".repeat(100_000), "]".repeat(100_000));
        for (source, start) in [
            ("", "error: "),
            ("import \"Cargo.toml\"; fn main() {}", "error: cannot read `Cargo.toml`: there is no such file"),
            ("fn main() { a; }", "error: unknown name `a`\n --> main.kel:1:13"),
            (&deep, "error: "),
        ] {
            let text = compile(source).unwrap_err().to_string();
            assert!(text.starts_with(start) && !text.contains('\x1b'), "{text}");
        }
        let program = compile("extern fn no_such_function(); fn main() { no_such_function(); }").unwrap();
        assert!(program.interpret(&[], b"").unwrap_err().to_string().contains("no_such_function"));
    }
}
