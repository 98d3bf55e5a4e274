//! Runs a build once: checks what it prints, and takes its time and peak memory.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::suite::Input;
use crate::driver::{Error, files};

pub struct Run {
    pub seconds: f64,
    pub peak_bytes: u64,
}

/// `launch.c`, built.
pub struct Launcher {
    program: PathBuf,
    report: PathBuf,
}

/// Runs a compiler or the like, and returns what it prints.
pub fn run_tool(command: &mut Command) -> Result<String, Error> {
    let name = PathBuf::from(command.get_program());
    let output = command.stdin(Stdio::null()).output().map_err(|error| Error::io("run", &name, &error))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Input(format!("`{}` failed ({}):\n{}", name.display(), output.status, said.trim_end())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

impl Launcher {
    pub fn build(folder: &Path) -> Result<Launcher, Error> {
        files::write_atomically(&folder.join("launch.c"), include_bytes!("launch.c"), files::PLAIN)?;
        run_tool(Command::new("cc").args(["launch.c", "-o", "launch"]).current_dir(folder))?;
        Ok(Launcher { program: folder.join("launch"), report: folder.join("report") })
    }

    /// A build that counts leaves its profile beside itself.
    pub fn run(&self, executable: &Path, input: &Input) -> Result<Run, Error> {
        let mut command = Command::new(&self.program);
        command.arg(&self.report).arg(executable).args(&input.args).stdin(Stdio::null());
        command.env_remove("KELVIN_PROFILE").env("LLVM_PROFILE_FILE", files::with_suffix(executable, ".profraw"));
        let output = command.output().map_err(|error| Error::io("run", executable, &error))?;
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
