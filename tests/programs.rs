//! The file-driven suites: conformance programs, benchmarks, and passes on IR text.

mod common;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use common::{AARCH64, Folder, KELVIN, Ran, entries, has_aarch64};
use libtest_mimic::{Arguments, Trial};

#[derive(Clone)]
struct Program {
    source: PathBuf,
    args: Vec<String>,
    stdout: Vec<u8>,
    status: i32,
    stderr: String,
}

/// What follows `PREFIX` on the first line that starts with it.
fn directive<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim)
}

impl Program {
    fn conformance(source: PathBuf) -> Program {
        let text = fs::read_to_string(&source).unwrap();
        Program {
            args: shlex::split(directive(&text, "// args:").unwrap_or("")).unwrap(),
            stdout: fs::read(source.with_extension("out")).unwrap(),
            status: directive(&text, "// exit:").map_or(0, |status| status.parse().unwrap()),
            stderr: directive(&text, "// stderr:").unwrap_or("").into(),
            source,
        }
    }

    /// With one of its inputs: `test`, `train` or `ref`.
    fn benchmark(folder: &Path, input: &str) -> Program {
        let table: toml::Table = fs::read_to_string(folder.join("bench.toml")).unwrap().parse().unwrap();
        Program {
            source: folder.join(folder.file_name().unwrap()).with_extension("kel"),
            args: table[input]["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap().into()).collect(),
            stdout: table[input]["stdout"].as_str().unwrap().into(),
            status: 0,
            stderr: String::new(),
        }
    }

    /// Runs it in a fresh folder, and returns its standard error.
    fn passes(&self, flags: &[&str], stress: Option<&str>) -> String {
        let folder = Folder::new();
        let mut command = folder.command(KELVIN);
        command.arg("run").arg(&self.source).arg("--verify").args(flags).arg("--").args(&self.args);
        command.envs(stress.map(|period| ("KELVIN_GC_STRESS", period)));
        if let Ok(input) = File::open(self.source.with_extension("in")) {
            command.stdin(input);
        }
        let ran = Ran::of(&mut command).fails(self.status, &self.stderr);
        assert!(
            ran.bytes == self.stdout,
            "{flags:?} printed\n{}\nand not\n{}",
            ran.stdout,
            String::from_utf8_lossy(&self.stdout)
        );
        // Most of these programs are too small to train on.
        ran.stderr.split_inclusive('\n').filter(|line| !line.starts_with("warning: training did next")).collect()
    }

    /// Every build must also agree on the whole of standard error, which holds a panic's position.
    fn passes_natively(&self, target: &[&str]) {
        let folder = Folder::new();
        let profile = folder.path("own.kprof").display().to_string();
        let plain = self.passes(&[target, &["-O0", "--alloc-stats"]].concat(), None);
        let (reference, statistics) = plain.rsplit_once("allocations: ").unwrap();
        // About 16 collections however much it allocates, or marking a large heap each time would take minutes.
        let period = (1 + statistics.lines().next().unwrap().parse::<u64>().unwrap() / 16).to_string();
        let (generate, use_it) = (format!("--profile-generate={profile}"), format!("--profile-use={profile}"));
        for (flags, stress) in
            [(&["-O2"][..], None), (&[&generate], None), (&[&use_it, "--strict-profile"], Some(&*period))]
        {
            assert_eq!(self.passes(&[target, flags].concat(), stress), reference, "{flags:?}");
        }
    }

    fn trials(self, suite: &str, can_emulate: bool) -> [Trial; 3] {
        let name = self.source.file_stem().unwrap().display().to_string();
        let trial = |how: &str, test: fn(&Program)| {
            let program = self.clone();
            Trial::test(format!("{suite}::{name}::{how}"), move || {
                test(&program);
                Ok(())
            })
        };
        [
            trial("interpreted", |program| {
                let unoptimized = program.passes(&["--interpret", "-O0", "--disable", "split"], None);
                assert_eq!(program.passes(&["--interpret", "-O2"], None), unoptimized);
            }),
            trial("native", |program| program.passes_natively(&[])),
            trial("aarch64", |program| program.passes_natively(&["--target", AARCH64])).with_ignored_flag(!can_emulate),
        ]
    }
}

fn trained_benchmark_is_right(benchmark: &Path) {
    let (train, reference) = (Program::benchmark(benchmark, "train"), Program::benchmark(benchmark, "ref"));
    let folder = Folder::new();
    Ran::of(folder.command(KELVIN).arg("pgo").arg(&train.source).args([
        "--no-compare",
        "-o",
        "out",
        "--train",
        &train.args.join(" "),
    ]))
    .ok();
    assert_eq!(Ran::of(folder.command(folder.path("out")).args(&reference.args)).ok().bytes, reference.stdout);
}

/// What the optimizer leaves of each benchmark, so that a change in its quality is a diff without noise.
fn benchmark_counts_are_as_committed() {
    let mut table = format!(
        "{:16}{:>14}{:>13}{:>16}{:>13}\n",
        "on `test`", "instructions", "allocations", "with a profile", "allocations"
    );
    for folder in entries("samples/bench", None) {
        let (program, scratch) = (Program::benchmark(&folder, "test"), Folder::new());
        let profile = scratch.path("own.kprof").display().to_string();
        program.passes(&["-O0", &format!("--profile-generate={profile}")], None);
        let [plain, guided] = [&[][..], &["--profile-use", &profile]].map(|flags| {
            let said = program.passes(&[&["--interpret", "--count", "--alloc-stats"], flags].concat(), None);
            ["instructions:", "allocations:"].map(|label| directive(&said, label).unwrap().to_owned())
        });
        let name = folder.file_name().unwrap().display().to_string();
        table += &format!("{name:16}{:>14}{:>13}{:>16}{:>13}\n", plain[0], plain[1], guided[0], guided[1]);
    }
    snapbox::assert_data_eq!(table, snapbox::file!["benchmark-counts.txt"]);
}

/// IR text does not say what was inlined, so its backtraces are left out.
fn behaviour(ran: &Ran) -> (&str, Vec<&str>, i32) {
    (&ran.stdout, ran.stderr.lines().filter(|line| !line.starts_with("  in ")).collect(), ran.status)
}

/// Each `; run:` line gives flags for `kelvin opt`, and the filecheck directives after it say what the output must hold.
/// The module must also do the same after the passes as before them.
fn pass_test(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let folder = Folder::new();
    folder.write("test.kir", &text);
    let before = folder.kelvin("opt test.kir --run");
    assert!(!before.stdout.is_empty(), "it prints nothing: {}", before.stderr);
    assert!(text.contains("; run:"), "it runs nothing");
    for (flags, directives) in text.split("; run:").skip(1).map(|case| case.split_once('\n').unwrap()) {
        let checks = filecheck::CheckerBuilder::new().text(directives).unwrap().finish();
        assert!(!checks.is_empty(), "`{flags}` checks nothing");
        let output = folder.kelvin(&format!("opt test.kir --verify --decisions {flags}")).ok().stdout;
        let (matches, explanation) = checks.explain(&output, filecheck::NO_VARIABLES).unwrap();
        assert!(matches, "with `{flags}`:\n{explanation}");
        folder.write("after.kir", &output);
        let after = folder.kelvin("opt after.kir --run");
        assert_eq!(behaviour(&after), behaviour(&before), "{flags}");
    }
}

fn main() -> std::process::ExitCode {
    let can_emulate = has_aarch64("running programs on AArch64");
    let conformance = entries("tests/conformance", Some("kel")).into_iter().map(Program::conformance);
    let benchmarks = entries("samples/bench", None).into_iter().map(|folder| Program::benchmark(&folder, "test"));
    let mut trials: Vec<Trial> = conformance.flat_map(|program| program.trials("conformance", can_emulate)).collect();
    trials.extend(benchmarks.flat_map(|program| program.trials("bench", can_emulate)));
    trials.extend(
        ["samples/bench", "samples/studied", "samples/untuned", "samples/everyday"]
            .into_iter()
            .flat_map(|suite| entries(suite, None))
            .map(|folder| {
                Trial::test(format!("bench::{}::pgo", folder.file_name().unwrap().display()), move || {
                    trained_benchmark_is_right(&folder);
                    Ok(())
                })
            }),
    );
    trials.push(Trial::test("bench::counts", || {
        benchmark_counts_are_as_committed();
        Ok(())
    }));
    trials.extend(entries("tests/passes", Some("kir")).into_iter().map(|path| {
        Trial::test(format!("passes::{}", path.file_stem().unwrap().display()), move || {
            pass_test(&path);
            Ok(())
        })
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
