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
    test: Section,
    train: Section,
    #[serde(rename = "ref")]
    reference: Section,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `args` and `stdout`")]
struct Section {
    args: Vec<String>,
    stdout: String,
}

pub struct Benchmark {
    pub name: String,
    pub group: String,
    pub source: PathBuf,
    pub twin: Option<PathBuf>,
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
    pub stdout: String,
}

impl Benchmark {
    /// Every file that building or running it may read.
    pub fn inputs(&self) -> Result<Vec<PathBuf>, Error> {
        let sources = driver::front_end(&mut Sources::on_disk(), &self.source, true)?.inputs;
        let inputs = [&self.test, &self.train, &self.reference].into_iter();
        let data = inputs.flat_map(|input| input.args.iter().map(|arg| input.folder.join(arg)));
        Ok(sources.into_iter().chain(self.twin.clone()).chain([self.test.folder.join(MANIFEST)]).chain(data).collect())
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
    let input = |name: &str, Section { args, stdout }| Input {
        origin: format!("[{name}] in `{}`", path.display()),
        folder: folder.into(),
        args,
        stdout,
    };
    let name = files::real_path(folder).file_name().unwrap_or_default().to_owned();
    let file = |ending| files::with_suffix(&folder.join(&name), ending);
    Ok(Benchmark {
        group: manifest.group.unwrap_or_else(|| "other".into()),
        source: file(".kel"),
        twin: Some(file(".cpp")).filter(|twin| twin.exists()),
        test: input("test", manifest.test),
        train: input("train", manifest.train),
        reference: input("ref", manifest.reference),
        name: name.to_string_lossy().into(),
    })
}
