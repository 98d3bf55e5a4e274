//! Reads a folder of benchmarks.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::driver::{self, Error, files};
use crate::source::Sources;

const MANIFEST: &str = "bench.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    group: Option<String>,
    /// For whoever reads the file.
    #[serde(rename = "about")]
    _about: Option<toml::Value>,
    root: Option<PathBuf>,
    #[serde(default)]
    flags: Vec<String>,
    peer: Option<Vec<String>>,
    test: Section,
    train: Section,
    #[serde(rename = "ref")]
    reference: Section,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `args` and `stdout`")]
struct Section {
    #[serde(default)]
    args: Vec<String>,
    stdin: Option<PathBuf>,
    stdout: Option<String>,
    stdout_file: Option<PathBuf>,
}

pub struct Benchmark {
    pub name: String,
    pub group: String,
    pub source: PathBuf,
    /// For the compiler, as on its command line.
    pub flags: Vec<String>,
    pub twin: Option<PathBuf>,
    /// A command that does the same job.
    pub peer: Option<Vec<String>>,
    pub test: Input,
    pub train: Input,
    pub reference: Input,
}

pub struct Input {
    /// Where it is written, for messages.
    pub origin: String,
    /// Where the program runs, and so what its arguments are relative to.
    pub folder: PathBuf,
    pub args: Vec<String>,
    pub stdin: Option<PathBuf>,
    pub stdout: Expected,
}

pub enum Expected {
    Text(String),
    File(PathBuf),
}

impl Input {
    pub fn expected(&self) -> Result<Vec<u8>, Error> {
        match &self.stdout {
            Expected::Text(text) => Ok(text.clone().into()),
            Expected::File(path) if path.exists() => files::read(path),
            Expected::File(path) => Err(Error::Input(format!(
                "`{}`, which {} names, is missing\nhelp: --record writes it",
                path.display(),
                self.origin
            ))),
        }
    }
}

impl Benchmark {
    pub fn sections(&self) -> [&Input; 3] {
        [&self.test, &self.train, &self.reference]
    }

    pub fn manifest(&self) -> PathBuf {
        self.test.folder.join(MANIFEST)
    }

    /// Every file that building or running it may read, but for those of expected output.
    pub fn inputs(&self) -> Result<Vec<PathBuf>, Error> {
        let sources = driver::front_end(&mut Sources::on_disk(), &self.source, true)?.inputs;
        let words = self
            .sections()
            .into_iter()
            .flat_map(|input| &input.args)
            .chain(&self.flags)
            .chain(self.peer.iter().flatten());
        let data = words
            .map(|word| self.test.folder.join(word))
            .chain(self.sections().into_iter().flat_map(|it| it.stdin.clone()));
        Ok(sources.into_iter().chain(self.twin.clone()).chain([self.manifest()]).chain(data).collect())
    }

    /// With the input that each is for.
    pub fn expected_files(&self) -> impl Iterator<Item = (&Path, &Input)> {
        self.sections()
            .into_iter()
            .filter_map(|it| if let Expected::File(path) = &it.stdout { Some((&**path, it)) } else { None })
    }
}

/// The folder itself if it is a benchmark, or else those just inside it, by name.
pub fn find_benchmarks(folder: &Path) -> Result<Vec<Benchmark>, Error> {
    if folder.join(MANIFEST).exists() {
        return Ok(vec![read(folder)?]);
    }
    let entries = folder.read_dir().map_err(|error| Error::io("read the folder", folder, &error))?;
    let mut folders: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|it| it.join(MANIFEST).exists()).collect();
    if folders.is_empty() {
        return Err(Error::Input(format!(
            "`{}` holds no benchmark: no folder in it has a {MANIFEST}",
            folder.display()
        )));
    }
    folders.sort();
    folders.iter().map(|folder| read(folder)).collect()
}

fn read(folder: &Path) -> Result<Benchmark, Error> {
    let path = folder.join(MANIFEST);
    let text = std::fs::read_to_string(&path).map_err(|error| Error::io("read", &path, &error))?;
    let wrong =
        |error: toml::de::Error| Error::Input(format!("in `{}`: {}", path.display(), error.to_string().trim_end()));
    let manifest: Manifest = toml::from_str(&text).map_err(wrong)?;
    let input = |name: &str, Section { args, stdin, stdout, stdout_file }| {
        let origin = format!("[{name}] in `{}`", path.display());
        let stdout = match (stdout, stdout_file) {
            (Some(text), None) => Expected::Text(text),
            (None, Some(file)) => Expected::File(folder.join(file)),
            _ => return Err(Error::Input(format!("{origin} needs either `stdout` or `stdout_file`"))),
        };
        Ok(Input { origin, folder: folder.into(), args, stdin: stdin.map(|file| folder.join(file)), stdout })
    };
    if manifest.peer.as_ref().is_some_and(Vec::is_empty) {
        return Err(Error::Input(format!("in `{}`: `peer` names no program", path.display())));
    }
    let name = files::real_path(folder).file_name().unwrap_or_default().to_owned();
    let file = |ending| files::with_suffix(&folder.join(&name), ending);
    Ok(Benchmark {
        group: manifest.group.unwrap_or_else(|| "other".into()),
        source: manifest.root.map_or_else(|| file(".kel"), |root| folder.join(root)),
        flags: manifest.flags,
        peer: manifest.peer,
        twin: Some(file(".cpp")).filter(|twin| twin.exists()),
        test: input("test", manifest.test)?,
        train: input("train", manifest.train)?,
        reference: input("ref", manifest.reference)?,
        name: name.to_string_lossy().into(),
    })
}
