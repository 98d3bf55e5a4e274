//! IR text in the place of source.

use std::path::Path;

use super::{Error, Lowered, Timings};
use crate::analysis::rebalance;
use crate::ir::{self, Module};
use crate::source::{Diagnostic, File, Sources};

pub(super) fn is_ir(sources: &mut Sources, path: &Path) -> Result<bool, Error> {
    let root = sources.load_root(path).map_err(|error| Error::Rendered(sources.render(&[error], true)))?;
    Ok(is_ir_file(&sources[root], path))
}

/// Goes by the ending, or else by the first line.
pub(super) fn is_ir_file(file: &File, path: &Path) -> bool {
    let first = file.text().lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(';'));
    path.extension() == Some("kir".as_ref()) || first.is_some_and(|line| line.starts_with("kelvin-ir "))
}

pub fn read_ir(sources: &mut Sources, path: &Path) -> Result<Module, Error> {
    let parsed = sources.load_root(path).and_then(|root| parse(&sources[root], path));
    parsed.map_err(|error| Error::Rendered(sources.render(&[error], true)))
}

pub(super) fn parse(file: &File, path: &Path) -> Result<Module, Diagnostic> {
    let mut module =
        ir::parse(file.text()).map_err(|error| Diagnostic::error(file.span(error.range), error.message))?;
    ir::verify(&module)
        .map_err(|error| Diagnostic::at(None, format!("`{}` is not valid IR: {error}", path.display())))?;
    module.track_origins();
    Ok(module)
}

pub(super) fn lower(sources: &mut Sources, path: &Path, needs_main: bool) -> Result<Lowered, Error> {
    let mut timings = Timings::new();
    let mut module = super::timed(&mut timings, "parse and check", || read_ir(sources, path))?;
    let refuse = |problem: &str| Err(Error::Input(format!("`{}` {problem}", path.display())));
    if needs_main && module.main.is_none() {
        return refuse("has no `main`");
    } else if module.counters > 0 {
        return refuse("has counters, but IR does not say what they count: emit it without --profile-generate");
    }
    super::limits::check_arguments(&module)?;
    // Passes need counts that add up. Those that were not measured are estimated afresh.
    module.functions.values_mut().filter(|function| function.is_defined() && function.measured).for_each(rebalance);
    Ok(Lowered { module, inputs: vec![path.into()], texts: Vec::new(), warnings: Vec::new(), timings })
}
