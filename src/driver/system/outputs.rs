//! What a command may write over.
//!
//! A name that Kelvin chose may only hold a file of the same kind that Kelvin made. A name that the user gave may hold
//! anything but an input, source code, or a profile that something else would replace.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::files::{self, Staged};
use super::{Error, Kind, recording};

const STANDARD_OUTPUT: &str = "/dev/stdout";
const SOURCE_ENDINGS: [&str; 7] = ["kel", "c", "h", "cc", "cpp", "cxx", "hpp"];

#[derive(Clone)]
pub struct Output {
    pub path: PathBuf,
    kind: Kind,
    is_named: bool,
    /// For a profile: a hash of what was there before the command read any input, which may be that file.
    replaces: Option<u64>,
}

impl Output {
    /// A path that the user gave, where `-` is standard output.
    pub fn named(path: &Path, kind: Kind) -> Output {
        let path = if path.as_os_str() == "-" { Path::new(STANDARD_OUTPUT) } else { path };
        Output { is_named: true, ..Output::chosen(path.into(), kind) }
    }

    /// A path that Kelvin made up.
    pub fn chosen(path: PathBuf, kind: Kind) -> Output {
        let replaces = if kind == Kind::Profile { recording::hash_of_runs(&path) } else { None };
        Output { path, kind, is_named: false, replaces }
    }

    pub fn named_or(path: Option<&Path>, default: PathBuf, kind: Kind) -> Output {
        path.map_or_else(|| Output::chosen(default, kind), |path| Output::named(path, kind))
    }

    /// For a command that prints its results, so that no other output lands among them.
    pub fn printed() -> Output {
        Output::named(Path::new(STANDARD_OUTPUT), Kind::Text)
    }

    pub fn stage<'a>(&'a self, bytes: &'a [u8]) -> Result<Staged<'a>, Error> {
        files::stage(&self.path, bytes, if self.kind == Kind::Executable { files::EXECUTABLE } else { files::PLAIN })
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let staged = self.stage(bytes)?;
        if self.kind == Kind::Profile {
            recording::replace_unused(&self.path, staged, self.replaces)
        } else {
            staged.commit()
        }
    }

    /// Refuses to share a file with another output. Any number may be thrown away.
    pub fn keep_apart_from(&self, other: &Path) -> Result<(), Error> {
        let identity = files::identity(&self.path);
        let is_shared = match identity {
            Some(_) => identity == files::identity(other) && identity != files::identity(Path::new("/dev/null")),
            None => files::real_path(&self.path) == files::real_path(other),
        };
        if is_shared { Err(self.refuse("would replace another output of this command")) } else { Ok(()) }
    }

    fn guard(&self, inputs: &[PathBuf]) -> Result<(), Error> {
        let path = &self.path;
        let existing = files::check_destination(path).map_err(|error| Error::io("write", path, &error))?;
        let Some(existing) = existing else { return Ok(()) };
        let found = Kind::of(path);
        let is_source = |path: &Path| path.extension().is_some_and(|it| SOURCE_ENDINGS.iter().any(|end| it == *end));
        // A program that cannot start its profile leaves it empty.
        let is_unused = self.kind == Kind::Profile && existing.is_file() && existing.len() == 0;
        let is_binary = matches!(self.kind, Kind::Executable | Kind::Object | Kind::Runtime | Kind::Profile);
        let problem = if existing.is_file() && files::is_among(path, inputs) {
            "is an input of this build".into()
        } else if existing.is_file() && (is_source(path) || is_source(&files::real_path(path))) {
            "is a source file".into()
        } else if found == Some(Kind::Profile) && self.kind != Kind::Profile {
            "is a profile".into()
        } else if !self.is_named && found != Some(self.kind) && !is_unused {
            format!("exists, and is not {}", self.kind.description())
        } else if is_binary && files::descriptor_of(path) == Some(1) && std::io::stdout().is_terminal() {
            "is a terminal, and this is not text".into()
        } else {
            return Ok(());
        };
        Err(self.refuse(&problem))
    }

    fn refuse(&self, problem: &str) -> Error {
        let advice = if self.is_named { "name another" } else { "move it, or name another output" };
        Error::Usage(format!("the output `{}` {problem}; {advice}", self.path.display()))
    }
}

/// Refuses outputs that would destroy something, or each other. A command asks before its work, to fail early, and
/// again if the work could have changed the answer.
pub fn guard<'a>(outputs: impl IntoIterator<Item = &'a Output>, inputs: &[PathBuf]) -> Result<(), Error> {
    let outputs: Vec<&Output> = outputs.into_iter().collect();
    for (index, output) in outputs.iter().enumerate() {
        outputs[..index].iter().try_for_each(|earlier| output.keep_apart_from(&earlier.path))?;
        output.guard(inputs)?;
    }
    Ok(())
}
