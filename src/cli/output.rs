//! Results go to standard output and messages to standard error, in colour where the terminal and `NO_COLOR` allow.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};

use crate::driver::Error;
use crate::source::{Diagnostic, Sources};

const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const PASSED: Style = STEP;
pub const FAILED: Style = ERROR;
const STEP: Style = AnsiColor::Green.on_default().bold();

/// A reader that has stopped listening is not an error.
pub fn result(text: &str) -> Result<(), Error> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("write to", Path::new("standard output"), &error))
        }
        _ => Ok(()),
    }
}

pub fn message(text: &str) {
    _ = writeln!(anstream::stderr(), "{}", text.trim_end());
}

pub fn warning(text: &str) {
    message(&format!("{WARNING}warning{WARNING:#}: {text}"));
}

pub fn source_warnings(sources: &Sources, warnings: &[Diagnostic]) {
    if !warnings.is_empty() {
        message(&sources.render_warnings(warnings, true));
    }
}

/// What a long command is doing now.
pub fn step(verb: &str, detail: &str) {
    message(&format!("{STEP}{verb:>13}{STEP:#} {detail}"));
}

pub fn error(error: &Error) {
    match error {
        Error::Rendered(text) => message(text),
        Error::Input(text) | Error::Usage(text) => message(&format!("{ERROR}error{ERROR:#}: {text}")),
        Error::Internal { stage, function, message: what } => {
            let place = function.as_ref().map_or(String::new(), |name| format!(", on `{name}`"));
            message(&format!("{ERROR}internal error{ERROR:#} in {stage}{place}: {what}"));
            message("This is a bug in Kelvin. `--disable PASS` or `-O0` may get round it.");
        }
    }
}
