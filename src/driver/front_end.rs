//! From a file to IR that no pass has touched.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Error, Timings, ir_files, limits, timed};
use crate::ir::Module;
use crate::source::{Diagnostic, STANDARD_INPUT, Sources};
use crate::{check, lower};

/// A program as it comes from the front end.
#[derive(Clone)]
pub struct Lowered {
    pub module: Module,
    /// Every file that was read.
    pub inputs: Vec<PathBuf>,
    /// The text of each of the module's files, unless it was read as IR.
    pub texts: Vec<Arc<str>>,
    pub warnings: Vec<Diagnostic>,
    pub timings: Timings,
}

/// Returns the warnings, or else the errors.
pub fn check_file(sources: &mut Sources, path: &Path) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let root = sources.load_root(path).map_err(|error| vec![error])?;
    if ir_files::is_ir_file(&sources[root], path) {
        return ir_files::parse(&sources[root], path).map(|_| Vec::new()).map_err(|error| vec![error]);
    }
    Ok(check::check(sources, root, false)?.warnings)
}

fn check_in(sources: &mut Sources, path: &Path, needs_main: bool) -> Result<check::Program, Error> {
    let checked =
        sources.load_root(path).map_err(|error| vec![error]).and_then(|root| check::check(sources, root, needs_main));
    checked.map_err(|errors| Error::Rendered(sources.render(&errors, true)))
}

pub fn front_end(sources: &mut Sources, path: &Path, needs_main: bool) -> Result<Lowered, Error> {
    front_end_with(sources, path, needs_main, false)
}

/// The same, perhaps with what a debugger needs to show the variables.
pub fn front_end_with(
    sources: &mut Sources,
    path: &Path,
    needs_main: bool,
    shows_variables: bool,
) -> Result<Lowered, Error> {
    if ir_files::is_ir(sources, path)? {
        return ir_files::lower(sources, path, needs_main);
    }
    let mut timings = Timings::new();
    let program = timed(&mut timings, "parse and check", || check_in(sources, path, needs_main))?;
    let module = timed(&mut timings, "lower", || lower::lower(&program, sources, shows_variables));
    with_inputs(module, sources, program.warnings, timings)
}

/// A test of the program that [`front_end_for_tests`] makes.
pub struct Test {
    pub title: String,
    pub file: String,
    pub line: u32,
    pub is_built: bool,
}

/// A program that runs one test, of those in the root file or in all files. Its number is its place among those
/// that are built.
pub fn front_end_for_tests(
    sources: &mut Sources,
    path: &Path,
    of_all_files: bool,
    shows_variables: bool,
) -> Result<(Lowered, Vec<Test>), Error> {
    let mut timings = Timings::new();
    let program = timed(&mut timings, "parse and check", || check_in(sources, path, false))?;
    let (root, mut functions, mut tests) = (sources.files().next().map(|(root, _)| root), Vec::new(), Vec::new());
    for test in &program.tests {
        let at = sources.location(program.functions[test.function].span);
        let (title, file) = (String::from_utf8_lossy(&test.title).into(), sources[at.file].display_path().into());
        let is_built = of_all_files || Some(at.file) == root;
        functions.extend(is_built.then_some(test.function));
        tests.push(Test { title, file, line: at.line, is_built });
    }
    let module =
        timed(&mut timings, "lower", || lower::lower_from(&program, sources, shows_variables, Some(&functions)));
    Ok((with_inputs(module, sources, program.warnings, timings)?, tests))
}

fn with_inputs(
    module: Module,
    sources: &Sources,
    warnings: Vec<Diagnostic>,
    timings: Timings,
) -> Result<Lowered, Error> {
    limits::check_arguments(&module)?;
    let texts = sources.files().map(|(_, file)| file.text().into()).collect();
    Ok(Lowered { module, inputs: inputs(sources), texts, warnings, timings })
}

pub(super) fn inputs(sources: &Sources) -> Vec<PathBuf> {
    // A name that is not UTF-8 is shown with replacement characters, and so leads nowhere.
    let path_of = |shown: &Path, real: &Path| match real == STANDARD_INPUT {
        true => "/dev/stdin".into(),
        false => {
            if shown.exists() {
                shown.into()
            } else {
                real.into()
            }
        }
    };
    sources.files().filter_map(|(_, file)| Some(path_of(file.display_path().as_ref(), file.real_path()?))).collect()
}
