//! Runs a build once: checks what it prints, and takes its time and peak memory.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::suite::Input;
use crate::backend::Target;
use crate::driver::{Error, Toolchain, files};

pub struct Run {
    pub seconds: f64,
    pub peak_bytes: u64,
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

    pub fn launch(&self, program: &Path, args: &[impl AsRef<OsStr>], folder: &Path) -> Result<Output, Error> {
        let mut command = Command::new(&self.program);
        command.arg(&self.report).arg(program).args(args).stdin(Stdio::null()).current_dir(folder);
        command.env_remove("KELVIN_PROFILE").env("LLVM_PROFILE_FILE", files::with_suffix(program, ".profraw"));
        command.output().map_err(|error| Error::io("run", program, &error))
    }

    /// Runs a tool, and also returns what it prints.
    pub fn time(&self, program: &Path, args: &[impl AsRef<OsStr>]) -> Result<(Run, Vec<u8>), Error> {
        let Output { status, stdout, stderr } = self.launch(program, args, Path::new("."))?;
        if !status.success() {
            let said = String::from_utf8_lossy(&stderr);
            return Err(Error::Input(format!("`{}` failed ({status}):\n{}", program.display(), said.trim_end())));
        }
        Ok((self.last_run()?, stdout))
    }

    /// A build that counts leaves its profile beside itself.
    pub fn run(&self, executable: &Path, input: &Input) -> Result<Run, Error> {
        let output = self.launch(executable, &input.args, &input.folder)?;
        let wrong = |what: String| {
            let build = executable.file_name().unwrap_or_default().display();
            Error::Input(format!("the build `{build}` is wrong for {}: {what}", input.origin))
        };
        if !output.status.success() {
            return Err(wrong(format!("it ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr))));
        }
        if output.stdout != input.stdout.as_bytes() {
            return Err(wrong(first_difference(&String::from_utf8_lossy(&output.stdout), &input.stdout)));
        }
        self.last_run()
    }

    fn last_run(&self) -> Result<Run, Error> {
        let report = std::fs::read_to_string(&self.report).map_err(|error| Error::io("read", &self.report, &error))?;
        match report.split(' ').flat_map(str::parse).collect::<Vec<u64>>()[..] {
            [nanoseconds, kibibytes] => Ok(Run { seconds: nanoseconds as f64 / 1e9, peak_bytes: kibibytes << 10 }),
            _ => Err(Error::internal("the benchmark runner", format!("the launcher reported {report:?}"))),
        }
    }
}

fn first_difference(printed: &str, expected: &str) -> String {
    let same = printed.split_inclusive('\n').zip(expected.split_inclusive('\n')).take_while(|(a, b)| a == b).count();
    let [printed, expected] = [printed, expected].map(|text| text.split_inclusive('\n').nth(same).unwrap_or(""));
    format!("line {} of its output is {printed:?}, not {expected:?}", same + 1)
}
