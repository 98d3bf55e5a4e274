//! The compiler as the playground's worker calls it: a request as JSON, and an answer as JSON.
//!
//! Nothing is kept from one request to the next, since stopping a program ends the worker. `playground/src/protocol.js`
//! declares both shapes for the page.

#[cfg(target_family = "wasm")]
mod exports;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::backend::{Listing, Program, Target};
use crate::driver::{self, Error, Lowered, Optimized, Options};
use crate::ir::{self, Host};
use crate::passes::Settings;
use crate::profile::{Profile, encode_slot};
use crate::report::Page;
use crate::source::{Diagnostic, Severity, Sources};

const FILE_NAME: &str = "main.kel";

#[derive(Deserialize)]
struct Request {
    source: String,
    #[serde(flatten)]
    action: Action,
    /// `0`, `1`, `2` or `s`.
    level: char,
    /// `x86_64` or `aarch64`.
    target: String,
    /// The contents of a profile to build with.
    profile: Option<Vec<u8>>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Check,
    Run { args: String, input: String },
    Train { args: String, input: String },
    Report,
    Assembly,
    Ir,
}

/// A failure is an object with an `error`. The program's own output goes to the two streams as it runs.
fn answer(request: &[u8], stdout: &mut dyn Write, stderr: &mut dyn Write) -> Value {
    let request = serde_json::from_slice::<Request>(request).map_err(|error| Error::Usage(error.to_string()));
    request.and_then(|request| request.answer(stdout, stderr)).unwrap_or_else(|error| {
        let text = match error {
            Error::Rendered(text) => anstream::adapter::strip_str(&text).to_string(),
            Error::Input(text) | Error::Usage(text) => format!("error: {text}"),
            Error::Internal { stage, message, .. } => format!("internal error in {stage}: {message}"),
        };
        json!({"error": text})
    })
}

impl Request {
    fn answer(&self, stdout: &mut dyn Write, stderr: &mut dyn Write) -> Result<Value, Error> {
        match &self.action {
            Action::Check => Ok(self.check()),
            Action::Run { args, input } | Action::Train { args, input } => self.run(args, input, stdout, stderr),
            Action::Report => self.report().map(|html| json!({"text": html})),
            Action::Ir => Ok(json!({"text": ir::print(&self.build()?.module)})),
            Action::Assembly => {
                Ok(json!({"text": self.build()?.listing(&self.target()?, Program::default(), Listing::Assembly)?}))
            }
        }
    }

    fn sources(&self) -> Sources {
        Sources::in_memory(&[(FILE_NAME, &self.source)])
    }

    fn target(&self) -> Result<Target, Error> {
        Target::new(Some(&format!("{}-unknown-linux-gnu", self.target)), None).map_err(Error::Usage)
    }

    fn options(&self) -> Result<Options, Error> {
        let passes = Settings { level: self.level.to_digit(3).unwrap_or(2) as u8, ..Settings::default() };
        let (instrument, machine) = (matches!(self.action, Action::Train { .. }), self.target()?.machine());
        Ok(Options { passes, small: self.level == 's', machine, instrument, ..Options::default() })
    }

    fn profiles(&self) -> Result<Vec<Profile>, Error> {
        self.profile
            .iter()
            .map(|bytes| Profile::decode(bytes).map_err(|it| Error::Input(format!("the profile {it}"))))
            .collect()
    }

    fn lower(&self) -> Result<Lowered, Error> {
        driver::front_end(&mut self.sources(), Path::new(FILE_NAME), true)
    }

    fn build(&self) -> Result<Optimized, Error> {
        let options = self.options()?;
        let profiles = if options.instrument { Vec::new() } else { self.profiles()? };
        driver::optimize(self.lower()?, &options, &profiles, &mut |_| {})
    }

    /// The editor counts in UTF-16. What lies in the library is shown at the start.
    fn check(&self) -> Value {
        let mut sources = self.sources();
        let (Ok(found) | Err(found)) = driver::check_file(&mut sources, Path::new(FILE_NAME));
        let describe = |diagnostic: &Diagnostic| {
            let place = diagnostic.span.map(|span| (&sources[sources.file_of(span)], span));
            let [from, to] =
                place.filter(|(file, _)| file.display_path() == FILE_NAME).map_or([0; 2], |(file, span)| {
                    [file.range(span).start, file.range(span).end].map(|end| file.text()[..end].encode_utf16().count())
                });
            let severity = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
            json!({"from": from, "to": to, "severity": severity, "message": diagnostic.full_message()})
        };
        json!({"diagnostics": Vec::from_iter(found.iter().take(crate::source::MAX_ERRORS).map(describe))})
    }

    fn run(&self, args: &str, input: &str, stdout: &mut dyn Write, stderr: &mut dyn Write) -> Result<Value, Error> {
        let words = shlex::split(args).ok_or_else(|| Error::Input("a quote in the arguments is not closed".into()))?;
        let (args, built) = (Vec::from_iter(words.into_iter().map(OsString::from)), self.build()?);
        let host = Host { args: &args, stdin: &mut input.as_bytes(), stdout, stderr, step_limit: None };
        let outcome = ir::interpret(&built.module, host)?;
        let code = built.disassemble(&self.target()?, Program::default())?;
        Ok(json!({
            "status": outcome.status,
            "instructions": outcome.instructions,
            "allocations": outcome.allocations,
            "bytesAllocated": outcome.bytes_allocated,
            "codeBytes": code.iter().map(|function| function.bytes).sum::<usize>(),
            "matched": (!built.stale.is_empty()).then(|| crate::report::matched_share(built.matched)),
            "profile": built.profile_header.map(|header| [header, encode_slot(1, &outcome.counters)].concat()),
        }))
    }

    fn report(&self) -> Result<String, Error> {
        let (lowered, options, profiles, target) = (self.lower()?, self.options()?, self.profiles()?, self.target()?);
        let watched = Options { keep_history: true, ..options.clone() };
        let optimized = driver::optimize_traced(lowered.clone(), &watched, &profiles, &mut |_| {})?;
        let baseline = (!profiles.is_empty())
            .then(|| driver::optimize(lowered.clone(), &options, &[], &mut |_| {}))
            .transpose()?;
        let page = Page {
            lowered: &lowered,
            profiles: &profiles,
            options: &options,
            build: format!("-O{} for {}", self.level, target.triple()),
            optimized: &optimized,
            baseline: baseline.as_ref(),
            history: optimized.history.as_ref().expect("the history was asked for"),
            code: &optimized.disassemble(&target, Program::default())?,
            costs: None,
        };
        Ok(page.html())
    }
}
