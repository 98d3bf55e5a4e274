//! Reads a folder of benchmarks.

use std::path::{Path, PathBuf};

use crate::driver::{self, Error, files};
use crate::source::{Sources, did_you_mean, listed};

const MANIFEST: &str = "bench.toml";
const KEYS: [&str; 5] = ["group", "about", "test", "train", "ref"];
const INPUT_KEYS: [&str; 2] = ["args", "stdout"];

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
    let wrong = |problem: String| Error::Input(format!("in `{}`: {}", path.display(), problem.trim_end()));
    let table: toml::Table = text.trim_start_matches('\u{feff}').parse().map_err(|error| wrong(format!("{error}")))?;
    check_keys(&table, &KEYS).map_err(wrong)?;
    let group = table.get("group").map_or(Some("other"), toml::Value::as_str);
    let input = |name: &str| {
        if let Some(toml::Value::Table(section)) = table.get(name) {
            check_keys(section, &INPUT_KEYS).map_err(|problem| wrong(format!("in [{name}], {problem}")))?;
        }
        let read = || {
            let section = table.get(name)?;
            let args = section.get("args")?.as_array()?.iter().map(|arg| arg.as_str().map(String::from));
            let (origin, stdout) =
                (format!("[{name}] in `{}`", path.display()), section.get("stdout")?.as_str()?.into());
            Some(Input { origin, folder: folder.into(), args: args.collect::<Option<_>>()?, stdout })
        };
        read().ok_or_else(|| wrong(format!("[{name}] needs `args`, a list of strings, and `stdout`, a string")))
    };
    let name = files::real_path(folder).file_name().unwrap_or_default().to_owned();
    let file = |ending| files::with_suffix(&folder.join(&name), ending);
    Ok(Benchmark {
        group: group.ok_or_else(|| wrong("`group` must be a string".into()))?.into(),
        source: file(".kel"),
        twin: Some(file(".cpp")).filter(|twin| twin.exists()),
        test: input("test")?,
        train: input("train")?,
        reference: input("ref")?,
        name: name.to_string_lossy().into(),
    })
}

fn check_keys(table: &toml::Table, known: &[&'static str]) -> Result<(), String> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) else { return Ok(()) };
    let hint = did_you_mean(key, known.iter().copied())
        .map_or(format!("the keys are {}", listed(known, "and")), |nearest| format!("did you mean `{nearest}`?"));
    Err(format!("there is no key `{key}`: {hint}"))
}
