//! Runs `kelvin` and what it builds, in a folder of their own.

#![allow(dead_code, reason = "each test program uses a part of it")]

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const KELVIN: &str = env!("CARGO_BIN_EXE_kelvin");
pub const AARCH64: &str = "aarch64-unknown-linux-gnu";

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The entries of a folder of the repository that have this ending, or with none, its folders.
pub fn entries(folder: &str, extension: Option<&str>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        in_repository(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| extension.map_or(path.is_dir(), |extension| path.extension() == Some(extension.as_ref())));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} is empty");
    paths
}

/// The Rust files in a folder and all below it.
pub fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path().canonicalize().unwrap());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension() == Some("rs".as_ref())).collect()
}

/// Whether the tools are installed. Without them a test is [skipped](skip).
pub fn has_tools(tools: &[&str], purpose: &str) -> bool {
    let Some(missing) = tools.iter().find(|tool| Command::new(tool).arg("--version").output().is_err()) else {
        return true;
    };
    skip(purpose, &format!("`{missing}` is not installed"));
    false
}

/// Says aloud that a test is skipped, or fails it under `CI=true`.
pub fn skip(purpose: &str, reason: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "CI cannot skip {purpose}, but {reason}");
    // Not `eprintln!`, which the test harness would swallow.
    _ = writeln!(std::io::stderr(), "SKIPPED: {purpose}, since {reason}");
}

pub fn has_aarch64(purpose: &str) -> bool {
    has_tools(&["aarch64-linux-gnu-gcc", "qemu-aarch64"], purpose)
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Ran {
            status: output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
            bytes: output.stdout,
        }
    }

    #[track_caller]
    pub fn ok(self) -> Ran {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    /// Asserts success, and a part of standard error.
    #[track_caller]
    pub fn succeeds_saying(self, message: &str) -> Ran {
        assert!(self.stderr.contains(message), "wanted {message:?}: {self:?}");
        self.ok()
    }

    /// Asserts the status and a part of standard error.
    #[track_caller]
    pub fn fails(self, status: i32, message: &str) -> Ran {
        assert!(self.status == status && self.stderr.contains(message), "wanted {status} and {message:?}: {self:?}");
        self
    }

    /// The number after `label: ` on standard error.
    #[track_caller]
    pub fn figure(&self, label: &str) -> u64 {
        let found = self.stderr.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
        found.unwrap_or_else(|| panic!("no {label} in {:?}", self.stderr)).parse().unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    /// A folder that holds this program as `main.kel`.
    pub fn with(source: &str) -> Folder {
        let folder = Folder::new();
        folder.write("main.kel", source);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env_remove("KELVIN_PROFILE")
            .env_remove("CLICOLOR_FORCE");
        for variable in ["CC", "CPPFLAGS", "CFLAGS", "LDFLAGS", "LDLIBS"] {
            command.env_remove(variable);
        }
        command
    }

    /// Runs a shell command line, in which `kelvin` is the compiler under test.
    pub fn shell(&self, line: &str) -> Ran {
        let path = format!("{}:{}", Path::new(KELVIN).parent().unwrap().display(), std::env::var("PATH").unwrap());
        Ran::of(self.command("sh").arg("-c").arg(line).env("PATH", path))
    }

    /// Runs `kelvin` with these arguments, split as a shell would.
    pub fn kelvin(&self, args: &str) -> Ran {
        Ran::of(self.command(KELVIN).args(shlex::split(args).unwrap()))
    }

    /// Trains `main.kel` on these arguments, into a new profile of this name.
    pub fn train(&self, profile: &str, args: &str) {
        self.kelvin(&format!("run main.kel --profile-generate={profile} -- {args}")).ok();
    }

    /// The one verdict of a pass on the line of `main.kel` that holds `marker`.
    #[track_caller]
    pub fn verdict(&self, flags: &str, pass: &str, marker: &str) -> Value {
        let source = String::from_utf8(self.read("main.kel")).unwrap();
        let line = 1 + source.lines().position(|line| line.contains(marker)).expect("the marker is in the source");
        let mut verdicts = self
            .kelvin(&format!("explain main.kel --verify --json --pass {pass} --line {line} {flags}"))
            .ok()
            .json_lines();
        assert_eq!(verdicts.len(), 1, "{verdicts:#?}");
        verdicts.remove(0)
    }
}
