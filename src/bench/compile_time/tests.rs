//! Counts the compiler's own machine instructions, with cachegrind, on each shape at two sizes.
//!
//! valgrind takes longer to translate the compiler than to run it. So the test runs itself under valgrind just once,
//! and that process forks for each build. A child inherits the translations, and writes counts of its own as it exits.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use rustc_hash::FxHashMap;

use super::shapes::{INLINED, SHAPES, Shape};
use crate::backend::{Program, Target};
use crate::driver::{self, Options};
use crate::passes::Settings;
use crate::source::Sources;

/// Set in the process under valgrind, to the folder for its counts.
const COUNTS_FOLDER: &str = "KELVIN_COUNTS_FOLDER";

/// The most that four times the size may cost. Linear is 4, and quadratic 16.
const MOST_GROWTH: f64 = 4.6;
/// A cheap quadratic loop is lost in the total at these sizes. So no function of ours may grow by more than this,
/// unless its own instructions stay [`NEGLIGIBLE`].
const MOST_GROWTH_OF_FUNCTION: f64 = 10.0;
const NEGLIGIBLE: f64 = 2e6;

/// Work may grow faster than a function until the function counts as huge. These shrink with the shapes, so that both
/// sizes are huge, as the measured sizes are by default.
const HUGE: &[(&str, &str)] = &[("chunk.size", "160"), ("huge.blocks", "50"), ("elide.fuse-size", "80")];

/// The textbook's analysis on blocks that are out of order, which takes a sweep for each call.
const NOT_LINEAR: &[(&str, &str)] = &[("split.analysis", "block-order")];

/// The instructions that each of the compiler's functions ran.
type Counts = FxHashMap<String, f64>;

struct Case {
    shape: Shape,
    /// The smaller of the two.
    size: usize,
    /// On top of [`HUGE`].
    knobs: &'static [(&'static str, &'static str)],
}

fn cases() -> impl Iterator<Item = Case> {
    let size = |shape: &Shape| match shape.name {
        "functions" | "loops" | "awaits" => 12,
        "nests" => 20,
        _ => 32,
    };
    let linear = SHAPES.into_iter().map(move |shape| Case { size: size(&shape), shape, knobs: &[] });
    linear.chain([Case { shape: INLINED, size: 32, knobs: NOT_LINEAR }])
}

impl Case {
    fn sizes(&self) -> [usize; 2] {
        [self.size, 4 * self.size]
    }

    /// Whether it meets one of the fixed bounds of `docs/compile-time.md`, which these sizes are far below: those on
    /// liveness, on the classes of fields and on nesting. Only the total is then judged.
    fn is_below_a_bound(&self) -> bool {
        matches!(self.shape.name, "locals" | "variables" | "fields" | "nests")
    }

    /// `-O2` to an object.
    fn build(&self, size: usize) {
        let generated = (self.shape.generate)(size);
        let others = generated.others.iter().map(|(name, text)| (name.as_str(), text.as_bytes()));
        let files: Vec<_> = others.chain([("main.kel", generated.main.as_bytes())]).collect();
        let lowered = driver::front_end(&mut Sources::in_memory(&files), Path::new("main.kel"), true).unwrap();
        let (target, passes) = (Target::new(None, None).unwrap(), Settings { level: 2, ..Settings::default() });
        let mut options = Options { passes, machine: target.machine(), ..Options::default() };
        for (name, value) in HUGE.iter().chain(self.knobs) {
            options.knobs.set(name, value).unwrap();
        }
        let optimized = driver::optimize(lowered, &options, &[], &mut |_| {}).unwrap();
        optimized.object(&target, Program::default()).unwrap();
    }
}

/// Under valgrind. Leaves the counts of case `C` at size `N` as `C-N`. Those at size 1 stand for start-up.
fn count_builds(folder: &Path) {
    // A child has only the thread that forked.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    cases().for_each(|case| case.build(case.size / 2));
    for (number, case) in cases().enumerate() {
        for size in [1].into_iter().chain(case.sizes()) {
            count_in_child(folder, &format!("{number}-{size}"), || case.build(size));
        }
    }
}

fn count_in_child(folder: &Path, name: &str, work: impl FnOnce() + std::panic::UnwindSafe) {
    let mut status = 0;
    // SAFETY: the other threads only wait for this one, so they hold no lock. The child never returns.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::_exit(std::panic::catch_unwind(work).is_err().into());
        }
        assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
        child
    };
    assert_eq!(status, 0, "the build of {name} failed");
    fs::rename(folder.join(child.to_string()), folder.join(name)).unwrap();
}

/// After `fn=NAME`, each line that starts with a digit is a line number and its count.
fn read_counts(path: &Path) -> Counts {
    let (text, mut counts) = (fs::read_to_string(path).unwrap(), Counts::default());
    for part in text.split("\nfn=").skip(1) {
        let (name, lines) = part.split_once('\n').unwrap();
        let lines = lines.lines().filter(|line| line.starts_with(|it: char| it.is_ascii_digit()));
        let sum: f64 = lines.map(|line| line.split_once(' ').unwrap().1.parse::<f64>().unwrap()).sum();
        *counts.entry(name.into()).or_default() += sum;
    }
    counts
}

/// Whether the case is linear, and a report that names the functions that grew the most.
fn judge(folder: &Path, number: usize, case: &Case) -> (bool, String) {
    let read = |size: usize| read_counts(&folder.join(format!("{number}-{size}")));
    let start_up = read(1);
    let [small, large] = case.sizes().map(|size| {
        let mut counts = read(size);
        // Start-up has built size 1, so what is left is scaled back to the whole size.
        for (name, count) in &mut counts {
            *count = (*count - start_up.get(name).unwrap_or(&0.0)) * size as f64 / (size - 1) as f64;
        }
        counts
    });
    let (before, after) = (small.values().sum::<f64>(), large.values().sum::<f64>());
    let mut report =
        format!("`{}` grows {:.2} times, from {before:.0} instructions\n", case.shape.name, after / before);
    let mut is_linear = after <= MOST_GROWTH * before;

    let ours = large.iter().filter(|(name, _)| name.trim_start_matches('<').starts_with("kelvin::"));
    let mut ours: Vec<_> = ours.map(|(name, &after)| (name, *small.get(name).unwrap_or(&0.0), after)).collect();
    ours.sort_by(|a, b| (b.2 - 4.0 * b.1).total_cmp(&(a.2 - 4.0 * a.1)));
    for (name, before, after) in &ours[..8] {
        report += &format!("    {before:.0} to {after:.0} in {name}\n");
        is_linear &= case.is_below_a_bound() || *after <= NEGLIGIBLE.max(MOST_GROWTH_OF_FUNCTION * before);
    }
    (is_linear, report)
}

#[test]
fn every_shape_takes_instructions_in_proportion_to_its_size() {
    if let Some(folder) = env::var_os(COUNTS_FOLDER) {
        let count = || {
            count_builds(folder.as_ref());
            Ok(())
        };
        return driver::with_large_stack(count).unwrap();
    }
    if Command::new("valgrind").arg("--version").output().is_err() {
        assert!(env::var("CI").as_deref() != Ok("true"), "`valgrind` is needed for counting instructions");
        // Not `eprintln!`, which the test harness would swallow.
        _ = writeln!(std::io::stderr(), "SKIPPED: counting instructions, since `valgrind` is not installed");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let ran = Command::new("valgrind")
        .args(["--quiet", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=%q{KELVIN_COUNTS_FOLDER}/%p"])
        .arg(env::current_exe().unwrap())
        .args(["--nocapture", "--exact", std::thread::current().name().unwrap()])
        .env(COUNTS_FOLDER, folder.path())
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));

    let mut wrong = String::new();
    for (number, case) in cases().enumerate() {
        let (is_linear, report) = judge(folder.path(), number, &case);
        print!("{report}");
        if is_linear == (case.knobs == NOT_LINEAR) {
            wrong += &report;
        }
    }
    assert!(wrong.is_empty(), "every case but the last must be linear, and the last must not:\n{wrong}");
}
