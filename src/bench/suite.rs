//! Reads a folder of benchmarks.

use std::path::{Path, PathBuf};

use crate::driver::{Error, files};

const MANIFEST: &str = "bench.toml";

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
    pub args: Vec<String>,
    pub stdout: String,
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
    let input = |name: &str| {
        let read = || {
            let section = table.get(name)?;
            let args = section.get("args")?.as_array()?.iter().map(|arg| arg.as_str().map(String::from));
            let (origin, stdout) =
                (format!("[{name}] in `{}`", path.display()), section.get("stdout")?.as_str()?.into());
            Some(Input { origin, args: args.collect::<Option<_>>()?, stdout })
        };
        read().ok_or_else(|| wrong(format!("[{name}] needs `args`, a list of strings, and `stdout`, a string")))
    };
    let name = files::real_path(folder).file_name().unwrap_or_default().to_owned();
    let file = |ending| files::with_suffix(&folder.join(&name), ending);
    Ok(Benchmark {
        group: table.get("group").and_then(|group| group.as_str()).unwrap_or("other").into(),
        source: file(".kel"),
        twin: Some(file(".cpp")).filter(|twin| twin.exists()),
        test: input("test")?,
        train: input("train")?,
        reference: input("ref")?,
        name: name.to_string_lossy().into(),
    })
}
