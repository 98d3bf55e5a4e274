//! `kelvin fmt`

use std::path::{Path, PathBuf};

use clap::Args;

use super::output;
use crate::driver::{Error, Output, files};
use crate::format::format;
use crate::source::{Sources, printable};

/// Rewrite source files in the one style
#[derive(Args)]
pub struct Fmt {
    /// Source files, or folders of them; `-` formats standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

impl Fmt {
    /// A file that cannot be formatted is left alone, and does not keep the others from it.
    pub fn execute(self) -> Result<u8, Error> {
        let mut status = 0;
        for path in &self.paths {
            let paths = if path.is_dir() { files::sources_in(path).collect() } else { vec![Ok(path.clone())] };
            for outcome in paths.into_iter().map(|path| self.format_file(&path?)) {
                outcome.as_ref().err().into_iter().for_each(output::error);
                status |= u8::from(!outcome.unwrap_or(false));
            }
        }
        Ok(status)
    }

    /// Says whether the file is now in the style.
    fn format_file(&self, given: &Path) -> Result<bool, Error> {
        let (mut sources, path) = (Sources::on_disk(), if given == "-" { Path::new("/dev/stdin") } else { given });
        let formatted =
            sources.load_root(path).map_err(|error| vec![error]).and_then(|root| Ok((root, format(&sources[root])?)));
        let (root, text) = formatted.map_err(|errors| Error::Rendered(sources.render(&errors, true)))?;
        let is_stream = given == "-" || files::is_stream(path);
        let is_same = if is_stream { text == sources[root].text() } else { text.as_bytes() == files::read(path)? };
        if self.check && !is_same {
            output::result(&format!("{}\n", printable(&given.to_string_lossy())))?;
        } else if !self.check && is_stream {
            Output::printed().write(text.as_bytes())?;
        } else if !is_same {
            files::rewrite(path, text.as_bytes())?;
        }
        Ok(is_same || !self.check)
    }
}
