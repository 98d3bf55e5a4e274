//! Runs the stages in turn: front end, counters or profile, passes, back end and linker.

mod error;
mod front_end;
mod ir_files;
mod limits;
#[cfg(unix)]
mod system;
#[cfg(test)]
mod tests;

pub use error::Error;
pub use front_end::{Lowered, Test, check_file, front_end, front_end_for_tests, front_end_with};
pub use ir_files::{find_sources, read_ir};
#[cfg(unix)]
pub use system::*;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::analysis::{add_trace_of_estimates, estimate_counts};
use crate::backend::{self, Listing, Target};
use crate::clock::Instant;
use crate::decide::{Decision, Gate, Hotness, Knobs, Machine, SourceMap};
use crate::ir::{self, Module};
use crate::passes::{self, Context, History, Runner, Statistics, Step};
use crate::profile::{self, Annotation, Change, Profile, Summary};
use crate::progress;

/// What the passes are to do.
#[derive(Clone, Default)]
pub struct Options {
    pub passes: passes::Settings,
    /// `-Os`
    pub small: bool,
    pub knobs: Knobs,
    pub machine: Machine,
    pub instrument: bool,
    /// Let only this many optional changes through.
    pub bisect: Option<u64>,
    pub keep_history: bool,
}

/// How long each stage took, in the order that they ran.
pub type Timings = Vec<(&'static str, Duration)>;

pub fn timed<T>(timings: &mut Timings, stage: &'static str, work: impl FnOnce() -> T) -> T {
    progress::show(stage);
    let start = Instant::now();
    let result = work();
    progress::erase();
    timings.push((stage, start.elapsed()));
    result
}

/// A program that is ready for the back end or the interpreter.
pub struct Optimized {
    pub module: Module,
    /// How a profile of this build starts, if it is instrumented.
    pub profile_header: Option<Vec<u8>>,
    /// The same for a sampled profile, if it was [traced](optimize_traced).
    pub sample_header: Option<Vec<u8>>,
    /// The functions that the profile no longer matches, those of them whose counts could not be repaired, those that
    /// have gone, and the share of its work that it does match.
    pub stale: Vec<String>,
    pub lost: Vec<String>,
    pub removed: Vec<String>,
    pub matched: f64,
    pub source_map: SourceMap,
    pub decisions: Vec<Decision>,
    pub statistics: BTreeMap<&'static str, Statistics>,
    pub gate: Gate,
    pub history: Option<History>,
    /// What the back end needs of the options.
    knobs: Knobs,
    pub(crate) level: u8,
    has_layout_plugin: bool,
    pub timings: Timings,
}

pub fn read_profile(path: &Path) -> Result<Profile, Error> {
    let bytes = std::fs::read(path).map_err(|error| Error::io("read the profile", path, &error))?;
    Profile::decode(&bytes).map_err(|problem| Error::Input(format!("the profile `{}` {problem}", path.display())))
}

pub fn read_profiles(paths: &[PathBuf]) -> Result<Vec<Profile>, Error> {
    paths.iter().map(|path| read_profile(path)).collect()
}

/// As [`optimize`], and to the same code, but also maps that code to the blocks as they were lowered, for samples.
pub fn optimize_traced(
    mut lowered: Lowered,
    options: &Options,
    profiles: &[Profile],
    print: &mut dyn FnMut(&str),
) -> Result<Optimized, Error> {
    let unoptimized = profile::Unoptimized::remember(&mut lowered.module);
    let optimized = optimize(lowered, options, profiles, print)?;
    let header = profile::encode_sample_header(&unoptimized.layout, &unoptimized.code_map(&optimized.module));
    Ok(Optimized { sample_header: Some(header), ..optimized })
}

/// Runs the whole pipeline. `print` gets what `--print-after` asks for.
pub fn optimize(
    lowered: Lowered,
    options: &Options,
    profiles: &[Profile],
    print: &mut dyn FnMut(&str),
) -> Result<Optimized, Error> {
    let Lowered { mut module, mut timings, .. } = lowered;
    if options.passes.verify {
        ir::verify(&module).map_err(|error| Error::internal("lowering", error.to_string()))?;
    }
    let (profile_header, annotation) = timed(&mut timings, "profile", || {
        let header = options.instrument.then(|| profile::encode_header(&profile::instrument(&mut module)));
        let annotation =
            if profiles.is_empty() { Annotation::default() } else { profile::annotate(&mut module, profiles) };
        estimate_counts(&mut module);
        (header, annotation)
    });
    let optimized = run_passes(module, passes::PIPELINE, options, annotation, print)?;
    timings.extend(optimized.timings);
    Ok(Optimized { profile_header, timings, ..optimized })
}

/// Runs passes on a module that has its counts.
pub fn run_passes(
    mut module: Module,
    steps: &[Step],
    options: &Options,
    annotation: Annotation,
    print: &mut dyn FnMut(&str),
) -> Result<Optimized, Error> {
    let (fits, matched) = (annotation.stale(), annotation.matched());
    let stale = fits.iter().map(|fit| fit.name.clone()).collect();
    let named = |change| fits.iter().filter(|fit| fit.change == change).map(|fit| fit.name.clone()).collect();
    let (lost, removed) = (named(Change::Rewritten), named(Change::Removed));
    let summary = Summary::of_module(&module);
    let hotness =
        hotness(summary.as_ref(), options).with_estimates_of(&module, &options.knobs).with_hot_branches_of(&module);
    let source_map = SourceMap::new(&module, &hotness, &annotation.repaired);
    // Counts from samples are inferred, with estimates among them.
    if summary.is_some_and(|summary| !summary.is_sampled) {
        add_trace_of_estimates(&mut module);
    }
    let mut context = Context::new(&module, options.knobs.clone(), hotness, Gate::new(options.bisect));
    context.machine = options.machine;
    context.knobs.unroll_vectors &= !options.passes.disabled.iter().any(|name| name == "vectorize");
    let mut runner = Runner::new(context, &options.passes, print);
    runner.history = options.keep_history.then(|| History::new(&module, &runner.context));
    runner.run(&mut module, steps)?;
    profile::drop_stale_contexts(&mut module);
    let Runner { context: Context { log, gate, originals, .. }, statistics, history, .. } = runner;
    let timings = passes::names().filter_map(|name| Some((name, statistics.get(name)?.time))).collect();
    let decisions = log.into_decisions(|func| originals[func].unwrap_or(func));
    Ok(Optimized {
        module,
        profile_header: None,
        sample_header: None,
        stale,
        lost,
        removed,
        matched,
        source_map,
        decisions,
        statistics,
        gate,
        history,
        knobs: options.knobs.clone(),
        level: options.passes.level,
        has_layout_plugin: options.passes.plugins.iter().any(|plugin| plugin.stage == "layout"),
        timings,
    })
}

fn hotness(summary: Option<&Summary>, options: &Options) -> Hotness {
    let hotness = Hotness::new(summary, &options.knobs);
    if options.passes.disabled.iter().any(|name| name == "size") {
        hotness.with_nothing_small()
    } else if options.small {
        hotness.with_everything_small()
    } else {
        hotness
    }
}

impl Optimized {
    /// Only if `split` was disabled. There is then no machine code.
    pub fn has_coroutines(&self) -> bool {
        self.module.defined().any(|(_, function)| function.coroutine.is_some())
    }

    pub fn was_changed_by_plugin(&self) -> bool {
        self.statistics.get(passes::PLUGIN).is_some_and(|it| it.changes > 0)
    }

    /// Completes what the caller has chosen with what the passes have.
    fn program(&self, chosen: backend::Program) -> backend::Program {
        backend::Program {
            order: passes::function_order(&self.module),
            profile_header: if chosen.is_sampling { &self.sample_header } else { &self.profile_header }.clone(),
            sample_header: self.sample_header.clone().filter(|_| chosen.debug_folder.is_some()),
            knobs: self.knobs.clone(),
            is_optimized: self.level > 0,
            is_laid_out: self.statistics.contains_key("layout")
                || (self.has_layout_plugin && self.was_changed_by_plugin()),
            ..chosen
        }
    }

    pub fn object(&self, target: &Target, chosen: backend::Program) -> Result<Vec<u8>, Error> {
        Ok(self.traced_object(target, chosen)?.object)
    }

    /// The same, with the frames that the program's [recording](backend::Recording) names.
    pub fn traced_object(&self, target: &Target, chosen: backend::Program) -> Result<backend::Traced, Error> {
        Ok(backend::emit_traced(&self.module, target, &self.program(chosen))?)
    }

    pub fn disassemble(&self, target: &Target, chosen: backend::Program) -> Result<Vec<backend::Disassembly>, Error> {
        Ok(backend::disassemble(&self.module, target, self.program(chosen))?)
    }

    pub fn listing(&self, target: &Target, chosen: backend::Program, listing: Listing) -> Result<String, Error> {
        Ok(backend::emit_listing(&self.module, target, &self.program(chosen), listing)?)
    }
}
