//! Runs a build once: checks what it prints, and takes its time, instructions and peak memory.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::{Deserialize, Serialize};

use super::suite::Input;
use crate::backend::Target;
use crate::driver::{Error, Toolchain, files};

pub struct Run {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
    /// If the processor counts them.
    pub instructions: Option<u64>,
}

/// What counts instructions. The two do not quite agree, since valgrind offers the C library another processor.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counter {
    Hardware,
    Valgrind,
}

/// A program and its first arguments.
pub struct Launch {
    pub name: String,
    pub words: Vec<OsString>,
}

impl From<&PathBuf> for Launch {
    fn from(executable: &PathBuf) -> Launch {
        Launch {
            name: executable.file_name().unwrap_or_default().to_string_lossy().into(),
            words: vec![executable.into()],
        }
    }
}

/// `launch.c`, built.
pub struct Launcher {
    program: PathBuf,
    report: PathBuf,
}

impl Launcher {
    pub fn build(folder: &Path) -> Result<Launcher, Error> {
        files::write_atomically(&folder.join("launch.c"), include_bytes!("launch.c"), files::PLAIN)?;
        let toolchain = Toolchain::new(&Target::new(None, None).map_err(Error::Usage)?, None)?;
        let mut command = toolchain.compiler();
        toolchain.run(command.arg(folder.join("launch.c")).arg("-o").arg(folder.join("launch")), "build the timer")?;
        Ok(Launcher { program: folder.join("launch"), report: folder.join("report") })
    }

    pub fn launch(&self, words: &[impl AsRef<OsStr>], folder: &Path, stdin: Option<&Path>) -> Result<Output, Error> {
        let (mut command, program) = (Command::new(&self.program), Path::new(&words[0]));
        let open = |path| files::open(path).map(Stdio::from);
        command.arg(&self.report).args(words).stdin(stdin.map_or(Ok(Stdio::null()), open)?).current_dir(folder);
        command.env_remove("KELVIN_PROFILE").env("LLVM_PROFILE_FILE", self.raw_profile());
        command.output().map_err(|error| Error::io("run", program, &error))
    }

    /// Where a twin that counts leaves its profile.
    pub fn raw_profile(&self) -> PathBuf {
        self.report.with_extension("profraw")
    }

    /// Runs a tool, and also returns what it prints.
    pub fn time(&self, program: &Path, args: &[OsString]) -> Result<(Run, Vec<u8>), Error> {
        let Output { status, stdout, stderr } =
            self.launch(&[&[program.into()], args].concat(), Path::new("."), None)?;
        if !status.success() {
            let said = String::from_utf8_lossy(&stderr);
            return Err(Error::Input(format!("`{}` failed ({status}):\n{}", program.display(), said.trim_end())));
        }
        Ok((self.last_run()?, stdout))
    }

    /// What it prints, unless it fails.
    pub fn output(&self, launch: &Launch, input: &Input) -> Result<Vec<u8>, Error> {
        let words = Vec::from_iter(launch.words.iter().cloned().chain(input.args.iter().map(OsString::from)));
        let Output { status, stdout, stderr } = self.launch(&words, &input.folder, input.stdin.as_deref())?;
        match status.success() {
            true => Ok(stdout),
            false => Err(wrong(launch, input, format!("it ended with {status}\n{}", String::from_utf8_lossy(&stderr)))),
        }
    }

    /// A build that counts leaves its profile beside itself.
    pub fn run(&self, launch: &Launch, input: &Input) -> Result<Run, Error> {
        let (printed, expected) = (self.output(launch, input)?, input.expected()?);
        if printed != expected {
            let [printed, expected] = [&printed, &expected].map(|bytes| String::from_utf8_lossy(bytes));
            return Err(wrong(launch, input, first_difference(&printed, &expected)));
        }
        self.last_run()
    }

    pub fn count_by_valgrind(&self, launch: &Launch, input: &Input) -> Result<u64, Error> {
        let folder = files::temporary_folder()?;
        let advice = "install it; this processor offers no counter. `--by cpu` compares without one";
        crate::driver::run_tool(Command::new("valgrind").arg("--version"), "count instructions", advice)?;
        // Each process leaves a file.
        let out = OsString::from_iter(["--cachegrind-out-file=".as_ref(), folder.path().join("%p").as_os_str()]);
        let tool =
            ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"].map(OsString::from);
        self.run(&Launch { name: launch.name.clone(), words: [&tool[..], &[out], &launch.words].concat() }, input)?;
        let summary = |path: PathBuf| -> Option<u64> {
            String::from_utf8_lossy(&std::fs::read(path).ok()?)
                .lines()
                .rev()
                .find_map(|it| it.strip_prefix("summary: "))?
                .trim()
                .parse()
                .ok()
        };
        let counts = folder.path().read_dir().into_iter().flatten().flatten().map(|entry| summary(entry.path()));
        counts
            .sum::<Option<u64>>()
            .filter(|&sum| sum > 0)
            .ok_or_else(|| wrong(launch, input, "valgrind gave no count".into()))
    }

    fn last_run(&self) -> Result<Run, Error> {
        let report = std::fs::read_to_string(&self.report).map_err(|error| Error::io("read", &self.report, &error))?;
        match report.split(' ').flat_map(str::parse).collect::<Vec<u64>>()[..] {
            [elapsed, used, kibibytes, instructions] => Ok(Run {
                seconds: elapsed as f64 / 1e9,
                cpu_seconds: used as f64 / 1e9,
                peak_bytes: kibibytes << 10,
                instructions: (instructions > 0).then_some(instructions),
            }),
            _ => Err(Error::internal("the benchmark runner", format!("the launcher reported {report:?}"))),
        }
    }
}

fn wrong(launch: &Launch, input: &Input, what: String) -> Error {
    Error::Input(format!("the build `{}` is wrong for {}: {what}", launch.name, input.origin))
}

fn first_difference(printed: &str, expected: &str) -> String {
    let same = printed.split_inclusive('\n').zip(expected.split_inclusive('\n')).take_while(|(a, b)| a == b).count();
    let [printed, expected] = [printed, expected].map(|text| text.split_inclusive('\n').nth(same).unwrap_or(""));
    format!("line {} of its output is {printed:?}, not {expected:?}", same + 1)
}
