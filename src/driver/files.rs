//! Writes outputs so that nothing is lost: a file is replaced whole or not at all, and never an input.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Error;

/// The modes to ask for; the umask takes its share.
pub const PLAIN: u32 = 0o666;
pub const EXECUTABLE: u32 = 0o777;

pub fn write_atomically(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    let write = || -> std::io::Result<()> {
        // Renaming over `/dev/null` or a pipe would replace it, and over a link would cut it.
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return fs::write(path, bytes);
        }
        let path = real_path(path);
        let folder = folder_of(&path);
        fs::metadata(folder)?;
        let mut file =
            tempfile::Builder::new().prefix(".kelvin").permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(bytes)?;
        // Closed first, since a file that is open for writing cannot be run.
        Ok(file.into_temp_path().persist(&path)?)
    };
    write().map_err(|error| Error::io("write", path, &error))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where a path leads, even if the file does not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    let in_real_folder = || Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?));
    fs::canonicalize(path).ok().or_else(in_real_folder).unwrap_or_else(|| path.into())
}

/// Refuses an output that is one of the inputs, under any name, or that looks like someone's source.
pub fn guard_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let identity = |path: &Path| fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    let Some(existing) = identity(output) else { return Ok(()) };
    let is_source =
        |path: &Path| path.extension().is_some_and(|ending| ["kel", "c", "h"].iter().any(|it| ending == *it));
    let problem = if inputs.into_iter().any(|input| identity(input) == Some(existing)) {
        "is an input of this build"
    } else if is_source(output) || is_source(&real_path(output)) {
        "is a source file"
    } else {
        return Ok(());
    };
    Err(Error::Usage(format!("the output `{}` {problem}; name another", output.display())))
}

pub fn temporary_folder() -> Result<TempDir, Error> {
    let folder = tempfile::Builder::new().prefix("kelvin").tempdir();
    folder.map_err(|error| Error::io("make a temporary folder in", &std::env::temp_dir(), &error))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// A Makefile rule that makes the output depend on the inputs.
pub fn make_rule<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let escape = |path: &Path| {
        path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:")
    };
    let inputs: String = inputs.into_iter().map(|input| format!(" {}", escape(input))).collect();
    format!("{}:{inputs}\n", escape(output))
}
