//! The flags that Kelvin has in common with C compilers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{OsStringValueParser, PathBufValueParser, TypedValueParser};

use crate::driver::{Foreign, files};

#[derive(Args, Clone)]
#[command(next_help_heading = "C and linking")]
pub struct CFlags {
    /// The C compiler that builds the runtime and links, such as `ccache gcc` [default: $CC, or cc]
    #[arg(long, value_name = "CC")]
    pub linker: Option<PathBuf>,
    /// Also link this C file, object or library, for `extern` functions; or pass this flag to the C compiler
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    link: Vec<PathBuf>,
    /// Also link the library libNAME
    #[arg(short = 'l', value_name = "NAME", value_parser = PathBufValueParser::new().map(OsString::from))]
    libraries: Vec<OsString>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "DIR", value_parser = PathBufValueParser::new().map(OsString::from))]
    library_folders: Vec<OsString>,
    /// Write NEW for OLD at the start of the paths in debug information and panics; the last match counts
    #[arg(long, value_name = "OLD=NEW", value_parser = OsStringValueParser::new().try_map(parse_mapping))]
    file_prefix_map: Vec<(PathBuf, PathBuf)>,
}

/// At the last `=`, as GCC splits it, since a user can choose NEW but not the folder that they are in.
fn parse_mapping(text: OsString) -> Result<(PathBuf, PathBuf), &'static str> {
    let at = text.as_bytes().iter().rposition(|&byte| byte == b'=').ok_or("it has no `=`")?;
    let path = |bytes| PathBuf::from(OsStr::from_bytes(bytes));
    Ok((path(&text.as_bytes()[..at]), path(&text.as_bytes()[at + 1..])))
}

fn is_flag(word: &Path) -> bool {
    word.as_os_str().as_bytes().starts_with(b"-") && !word.exists()
}

fn joined(parts: &[&OsStr]) -> OsString {
    parts.iter().copied().collect()
}

impl CFlags {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.link.iter().filter(|word| !is_flag(word))
    }

    /// Whether anything is linked but the C library.
    pub fn links_own_code(&self) -> bool {
        self.link.iter().any(|word| word.as_os_str() != "-lm") || self.libraries.iter().any(|name| name != "m")
    }

    /// `code_flags` say how to compile C files.
    pub fn foreign(&self, code_flags: Vec<OsString>) -> Foreign {
        let passed = || self.link.iter().filter(|word| is_flag(word)).map(|word| word.as_os_str().to_owned());
        let for_preprocessor = passed().filter(|flag| matches!(flag.as_bytes(), [b'-', b'D' | b'I' | b'U', ..]));
        let mapping = |(old, new): &(PathBuf, PathBuf)| {
            joined(&["-ffile-prefix-map=".as_ref(), old.as_ref(), "=".as_ref(), new.as_ref()])
        };
        let folders = self.library_folders.iter().map(|folder| joined(&["-L".as_ref(), folder]));
        let libraries = self.libraries.iter().map(|name| joined(&["-l".as_ref(), name]));
        Foreign {
            files: self.files().cloned().collect(),
            link_flags: folders.chain(passed()).chain(libraries).collect(),
            compile_flags: code_flags
                .into_iter()
                .chain(for_preprocessor)
                .chain(self.file_prefix_map.iter().map(mapping))
                .collect(),
        }
    }

    /// What `--file-prefix-map` makes of a path.
    pub fn remap(&self, path: &Path) -> PathBuf {
        let apply = |(old, new): &(PathBuf, PathBuf)| {
            // `$PWD` may lead through a symbolic link, and the folder that the system reports never does.
            let real = if old.is_absolute() { files::real_path(old) } else { old.clone() };
            let rest = path.strip_prefix(old).or_else(|_| path.strip_prefix(real)).ok()?;
            let mapped: PathBuf = new.components().chain(rest.components()).collect();
            Some(if mapped.as_os_str().is_empty() { ".".into() } else { mapped })
        };
        self.file_prefix_map.iter().rev().find_map(apply).unwrap_or_else(|| path.into())
    }
}
