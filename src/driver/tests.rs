//! What must hold of real programs at every stage.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::*;
use crate::check::tests::correct_programs;
use crate::source::Sources;

fn conformance_programs() -> impl Iterator<Item = (PathBuf, Module)> {
    let paths = correct_programs().into_iter().filter(|path| path.parent().unwrap().ends_with("conformance"));
    paths.map(|path| (path.clone(), front_end(&mut Sources::on_disk(), &path, true).unwrap().module))
}

fn assert_round_trip(module: &Module, path: &Path, stage: &str) {
    let text = ir::print(module);
    let again = ir::parse(&text).unwrap_or_else(|error| panic!("{path:?} after {stage}: {error}"));
    ir::verify(&again).unwrap_or_else(|error| panic!("{path:?} after {stage}: {error}"));
    assert!(ir::print(&again) == text, "{path:?} after {stage} reads back differently");
}

/// Each pass of the steps, with no repeats.
fn flattened(steps: &[Step]) -> Vec<&'static passes::Pass> {
    let of_step = |step: &Step| match *step {
        Step::Pass(pass) => vec![pass],
        Step::Repeat(_, steps) => flattened(steps),
    };
    steps.iter().flat_map(of_step).collect()
}

#[test]
fn ir_text_round_trips_after_every_pass() {
    let options = Options { passes: passes::Settings { level: 2, ..Default::default() }, ..Options::default() };
    let mut checked = 0;
    for (path, mut module) in conformance_programs() {
        estimate_counts(&mut module);
        assert_round_trip(&module, &path, "lowering");
        for pass in flattened(passes::PIPELINE) {
            let ran = run_passes(module, &[Step::Pass(pass)], &options, Annotation::default(), &mut |_| {}).unwrap();
            module = ran.module;
            if ran.statistics[pass.name].changes > 0 {
                assert_round_trip(&module, &path, pass.name);
                checked += 1;
            }
        }
    }
    println!("{checked} modules read back");
    assert!(checked > 500);
}

/// The profile comes from a few counters in optimized native code. The interpreter counts every statement of the
/// program as it was lowered.
#[test]
fn line_counts_are_the_interpreters_statement_counts() {
    let target = Target::new(None, None).unwrap();
    let passes = passes::Settings { level: 2, ..Default::default() };
    let (toolchain, options) =
        (Toolchain::new(&target, None).unwrap(), Options { passes, instrument: true, ..Options::default() });
    let mut compared = 0;
    for (path, _) in conformance_programs() {
        let (text, folder) = (fs::read_to_string(&path).unwrap(), files::temporary_folder().unwrap());
        if text.contains("// exit: 101") || path.ends_with("exit_builtin.kel") {
            continue;
        }
        let [source, program, scratch] = ["main.kel", "main", "scratch"].map(|name| folder.path().join(name));
        // The interpreter shares this process's working folder, so the files of a program go elsewhere.
        fs::write(&source, text.replace("_file(\"", &format!("_file(\"{}/", scratch.display()))).unwrap();
        let lowered =
            front_end(&mut Sources::on_disk(), if text.contains("write_file(") { &source } else { &path }, true)
                .unwrap();
        let args = text.lines().find_map(|line| line.strip_prefix("// args:")).unwrap_or("");
        let args: Vec<OsString> = args.split_whitespace().map(OsString::from).collect();
        let input = || fs::File::open(path.with_extension("in")).or_else(|_| fs::File::open("/dev/null")).unwrap();

        fs::create_dir(&scratch).unwrap();
        let (stdin, stdout, stderr) = (&mut io::BufReader::new(input()), &mut io::sink(), &mut io::sink());
        let outcome =
            ir::interpret(&lowered.module, ir::Host { args: &args, stdin, stdout, stderr, step_limit: None }).unwrap();
        let mut expected = BTreeMap::new();
        let (starts, parts): (Vec<_>, Vec<_>) = outcome.statements.iter().partition(|(pos, _)| pos.column > 0);
        for (pos, &count) in starts.into_iter().chain(parts) {
            expected.entry((lowered.module.decls.files[pos.file].stable_name.as_str(), pos.line)).or_insert(count);
        }

        fs::remove_dir_all(&scratch).and_then(|()| fs::create_dir(&scratch)).unwrap();
        let object = optimize(lowered.clone(), &options, &[], &mut |_| {}).unwrap().object(&target, Default::default());
        toolchain.link(&object.unwrap(), &[], &program).unwrap();
        let run = || Command::new(&program).args(&args).stdin(input()).env_remove("KELVIN_PROFILE").output();
        // A child of another test may have the new file open for a moment.
        let is_busy =
            |ran: &io::Result<_>| ran.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::ExecutableFileBusy);
        let ran = std::iter::repeat_with(run).find(|ran| !is_busy(ran)).unwrap().unwrap();
        assert_eq!(ran.status.code(), Some(outcome.status.into()), "{path:?}");
        assert_eq!(read_profile(&program.with_extension("kprof")).unwrap().line_counts(), expected, "{path:?}");
        compared += 1;
    }
    println!("{compared} programs were compared");
    assert!(compared >= 70);
}

/// Samples are put anywhere at all, and so is another program's profile. The passes must still get counts that add up.
#[test]
fn any_samples_and_any_stale_profile_give_valid_counts() {
    let passes = passes::Settings { level: 2, verify: true, ..Default::default() };
    let (options, mut previous) = (Options { passes, ..Options::default() }, None);
    let mut noticed = 0;
    for (path, _) in conformance_programs().step_by(3) {
        let lowered = front_end(&mut Sources::on_disk(), &path, true).unwrap();
        let traced = optimize_traced(lowered.clone(), &options, &[], &mut |_| {}).unwrap();
        let counters = 0..u64::from(profile::SampleCounters::new(&traced.module).count);
        let samples: Vec<u64> = counters.map(|counter| (counter * counter % 7).saturating_sub(1).pow(5)).collect();
        let sampled =
            Profile::decode(&[traced.sample_header.unwrap(), profile::encode_slot(1, &samples)].concat()).unwrap();
        for (profile, is_own) in [(&sampled, true)].into_iter().chain(previous.iter().map(|other| (other, false))) {
            let optimized = optimize(lowered.clone(), &options, std::slice::from_ref(profile), &mut |_| {});
            let stale = optimized.unwrap_or_else(|error| panic!("{path:?}: {error:?}")).stale;
            // No two of the programs have the same `main`, though they may share any other function.
            let has_run_main = profile.functions().any(|it| it.shape.name == "main" && it.work() > 0.0);
            assert!(if is_own { stale.is_empty() } else { !has_run_main || !stale.is_empty() }, "{path:?}");
            noticed += usize::from(!stale.is_empty());
        }
        previous = Some(sampled);
    }
    assert!(noticed > 20, "{noticed} were stale");
}
