//! IR, as text or as JSON, in the place of source.

use std::path::Path;

use super::front_end::inputs;
use super::{Error, Lowered, Timings};
use crate::analysis::rebalance;
use crate::ir::{self, FileData, Module};
use crate::source::{Diagnostic, File, STANDARD_LIBRARY, Sources};

pub(super) fn is_ir(sources: &mut Sources, path: &Path) -> Result<bool, Error> {
    let root = sources.load_root(path).map_err(|error| Error::Rendered(sources.render(&[error], true)))?;
    Ok(is_ir_file(&sources[root], path))
}

/// Goes by the ending, or else by the first line.
pub(super) fn is_ir_file(file: &File, path: &Path) -> bool {
    let first = file.text().lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(';'));
    let is_text = path.extension() == Some("kir".as_ref()) || first.is_some_and(|line| line.starts_with("kelvin-ir "));
    is_text || is_json(file, path)
}

/// No source starts with a brace.
fn is_json(file: &File, path: &Path) -> bool {
    let text = file.text().trim_start();
    text.starts_with('{') || (path.extension() == Some("json".as_ref()) && !text.starts_with("kelvin-ir "))
}

pub fn read_ir(sources: &mut Sources, path: &Path) -> Result<Module, Error> {
    let parsed = sources.load_root(path).and_then(|root| parse(&sources[root], path));
    parsed.map_err(|error| Error::Rendered(sources.render(&[error], true)))
}

pub(super) fn parse(file: &File, path: &Path) -> Result<Module, Diagnostic> {
    let invalid =
        |problem: String| Diagnostic::at(None, format!("`{}` is not valid IR: {problem}", file.display_path()));
    let mut module = if is_json(file, path) {
        ir::json::parse(file.text()).map_err(invalid)?
    } else {
        let module =
            ir::parse(file.text()).map_err(|error| Diagnostic::error(file.span(error.range), error.message))?;
        ir::verify(&module).map(|()| module).map_err(|error| invalid(error.to_string()))?
    };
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
    Ok(Lowered { module, inputs: inputs(sources), texts: Vec::new(), warnings: Vec::new(), timings })
}

/// Reads the source files that IR names, as a debugger would, and gives the paths of those that it cannot.
pub fn find_sources(lowered: &mut Lowered) -> Vec<String> {
    let mut missing = Vec::new();
    if lowered.module.decls.files.is_empty() {
        lowered.module.decls.files.push(FileData { path: "IR".into(), stable_name: "IR".into() });
        lowered.texts.push("// This program came as IR with no positions, so it has no source.".into());
    }
    for FileData { path, stable_name } in lowered.module.decls.files.values().skip(lowered.texts.len()) {
        let from_disk = || {
            // The page may be passed on, so IR cannot have just any file copied into it.
            let real = Path::new(path)
                .canonicalize()
                .ok()
                .filter(|it| it.is_file() && it.extension() == Some("kel".as_ref()))?;
            let mut sources = Sources::on_disk();
            let file = sources.load_root(&real).ok()?;
            lowered.inputs.push(real);
            Some(sources[file].text().into())
        };
        let text = STANDARD_LIBRARY.iter().find(|it| it.0 == stable_name).map(|it| it.1.into()).or_else(from_disk);
        missing.extend(text.is_none().then(|| path.clone()));
        lowered.texts.push(
            text.unwrap_or_else(|| "// This program came as IR, and this file of its source was not found.".into()),
        );
    }
    missing
}
