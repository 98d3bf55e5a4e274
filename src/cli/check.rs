//! `kelvin check`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output;
use crate::driver::{self, Error};
use crate::source::{Diagnostic, MAX_ERRORS, Severity, Sources};

/// Report a program's errors and warnings, and build nothing
#[derive(Args)]
pub struct Check {
    /// The root source file, or IR as text or JSON
    file: PathBuf,
    /// One JSON object a line, on standard output
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn execute(self) -> Result<u8, Error> {
        let mut sources = Sources::on_disk();
        let checked = driver::check_file(&mut sources, &self.file);
        let (Ok(found) | Err(found)) = &checked;
        match (self.json, checked.is_ok()) {
            (true, is_ok) => {
                let shown = found.iter().take(if is_ok { usize::MAX } else { MAX_ERRORS });
                output::result(&shown.map(|it| self.line(&sources, it)).collect::<String>())?;
            }
            (false, true) => output::source_warnings(&sources, found),
            (false, false) => output::message(&sources.render(found, true)),
        }
        Ok(checked.is_err().into())
    }

    fn line(&self, sources: &Sources, diagnostic: &Diagnostic) -> String {
        let at = diagnostic.span.map(|span| sources.location(span));
        let object = json!({
            "severity": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
            "file": at.map_or(self.file.to_string_lossy(), |at| sources[at.file].display_path().into()),
            "line": at.map(|at| at.line),
            "column": at.map(|at| at.column),
            "message": diagnostic.message,
        });
        format!("{object}\n")
    }
}
