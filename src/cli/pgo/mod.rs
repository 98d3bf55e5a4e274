//! `kelvin pgo`

mod input;
mod reach;
mod timing;
mod trials;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use clap::Args;

use super::flags::{Flags, default_output};
use super::output;
use super::test::Suite;
use crate::driver::{self, Error, Kind, Lowered, Optimized, Output, files};
use crate::report;
use crate::source::count;
use reach::Reach;
use timing::Comparison;
use trials::{Input, Ran, Trials};

/// Instrument a program, train it, rebuild it with the profile, and measure the gain
#[derive(Args)]
pub struct Pgo {
    /// The root source file, or IR as text or JSON
    file: PathBuf,
    /// The optimized executable, named after the file by default. The profile is kept as OUT.kprof
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The arguments of one training run, split as a shell would; may be repeated
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    train: Vec<String>,
    /// A file for one training run to read on standard input, with the arguments after `--`; may be repeated
    #[arg(long, value_name = "FILE")]
    train_stdin: Vec<PathBuf>,
    /// A shell command that trains by running $KELVIN_PROGRAM, as often as it likes; may be repeated
    #[arg(long, value_name = "COMMAND")]
    train_script: Vec<String>,
    /// Train by running the tests of the program and its imports
    #[arg(long)]
    train_tests: bool,
    /// Skip the timing
    #[arg(long)]
    no_compare: bool,
    /// Check and time even a program that can write files, which runs it some 45 more times
    #[arg(long, conflicts_with = "no_compare")]
    compare: bool,
    /// Also write the page of `kelvin report`, by default as OUT.html
    #[arg(long, value_name = "PATH", require_equals = true)]
    report: Option<Option<PathBuf>>,
    /// The arguments to time it with, and to train it with if nothing else does
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    flags: Flags,
}

struct Outputs {
    executable: Output,
    profile: Output,
    page: Option<Output>,
}

impl Outputs {
    fn all(&self) -> impl Iterator<Item = &Output> {
        [&self.executable, &self.profile].into_iter().chain(&self.page)
    }
}

impl Pgo {
    pub fn execute(self) -> Result<(), Error> {
        if self.flags.records_profile() || !self.flags.profile_use.is_empty() {
            return Err(Error::Usage(
                "`pgo` makes its own profile; --profile-generate, --profile-sample and --profile-use are for `build`"
                    .into(),
            ));
        }
        let trainings = self.trainings()?;
        let mut lowered = self.flags.lower(&self.file, true)?;
        let (outputs, reach) = (self.outputs(), Reach::of(&lowered.module, self.flags.c.links_own_code()));
        if outputs.page.is_some() {
            super::report::find_sources(&mut lowered);
        }
        let mut data =
            paths_in(trainings.iter().flat_map(|it| &it.args).chain(&self.args).filter(|_| reach.reads_files));
        let words = self.train_script.iter().flat_map(|script| shlex::split(script)).flatten();
        data.extend(
            self.train_stdin.iter().cloned().chain(words.map(PathBuf::from).filter(|it| Kind::of(it).is_none())),
        );
        self.guard(&outputs, &lowered, &reach, &data)?;
        let folder = files::temporary_folder()?;
        let [counting, plain, guided, profile] =
            ["counting", "plain", "guided", "profile"].map(|name| folder.path().join(name));
        let mut trials = Trials::new(self.flags.toolchain()?, &reach, trainings.iter().any(|it| it.stdin.is_none()))?;

        output::step("Instrumenting", &self.file.display().to_string());
        let flags = Flags { profile_generate: Some(Some(profile.clone())), ..self.flags.quiet() };
        build(&flags, &mut lowered, &counting)?;
        self.guard(&outputs, &lowered, &reach, &data)?;
        let trained: Vec<Ran> =
            trainings.iter().map(|input| trials.train(&counting, input)).collect::<Result<_, _>>()?;
        self.train_script.iter().try_for_each(|script| trials.run_script(script, &counting, &profile))?;
        if self.train_tests {
            self.train_by_tests(folder.path(), &profile)?;
        }
        let counts = driver::read_profile(&profile)?.encode_training();
        if self.has_only_plain_runs() && trained.iter().all(Ran::crashed) {
            keep_better_profile(&outputs.profile.path, &counts)?;
        }

        output::step("Rebuilding", &format!("with {}", outputs.profile.path.display()));
        let flags = Flags { profile_use: vec![profile], keep_history: outputs.page.is_some(), ..self.flags.clone() };
        let optimized = build(&flags, &mut lowered, &guided)?;
        let obstacle = self.obstacle_to_reruns(&reach, &data);
        for (input, expected) in trainings.iter().zip(&trained).filter(|_| obstacle.is_none()) {
            let ran = trials.run(&guided, input)?;
            trials.expect_same(expected, &ran, input)?;
        }
        let page =
            outputs.page.as_ref().map(|_| super::report::html(&flags, &lowered, &optimized, None)).transpose()?;
        // The program may itself have written where an output is to go.
        self.guard(&outputs, &lowered, &reach, &data)?;
        write(&outputs, &files::read(&guided)?, &counts, page.as_deref())?;
        output::result(&format!("\n{}\n", report::highlights(&report::verdicts(&optimized))))?;

        match obstacle {
            _ if self.no_compare => {}
            Some(obstacle) => output::step("Not timing", &obstacle),
            None if trainings.is_empty() && self.args.is_empty() => {
                output::step(
                    "Not timing",
                    "a program that only a script or its tests have run. To time it, give arguments after `--`",
                );
            }
            None => {
                let given = Input { args: self.args.clone(), stdin: self.train_stdin.first().cloned() };
                let input = if self.args.is_empty() { &trainings[0] } else { &given };
                output::step("Timing", &input.to_string());
                build(&self.flags.quiet(), &mut lowered, &plain)?;
                output::result(&time(&mut trials, [&plain, &guided], input)?.describe())?;
            }
        }
        let (file, profile) = (for_shell(&self.file), for_shell(&outputs.profile.path));
        let executable = outputs.executable.path.display();
        output::step(
            "Finished",
            &format!("{executable}; for every decision: kelvin explain {file} --profile-use {profile}"),
        );
        Ok(())
    }

    fn has_only_plain_runs(&self) -> bool {
        self.train_script.is_empty() && !self.train_tests
    }

    /// The tests are a program of their own, so their counts are merged with any others.
    fn train_by_tests(&self, folder: &Path, profile: &Path) -> Result<(), Error> {
        let own = folder.join("profile of tests");
        let flags = Flags { profile_generate: Some(Some(own.clone())), ..self.flags.quiet() };
        let suite = Suite::build(&flags, &self.file, true, folder)?;
        output::step("Training", &format!("by {}", count(suite.tests.len(), "test")));
        let tally = suite.run(|_| true, None, &mut |_| Ok(()))?;
        if tally.failed > 0 || tally.passed == 0 {
            let help = format!("help: `kelvin test {} --all` runs them", for_shell(&self.file));
            return Err(Error::Input(format!("of the tests, {tally}, so nothing was written\n{help}")));
        }
        let paths: Vec<PathBuf> = [profile.into(), own].into_iter().filter(|path: &PathBuf| path.exists()).collect();
        files::write_atomically(profile, &crate::profile::merge(&driver::read_profiles(&paths)?).encode(), files::PLAIN)
    }

    fn outputs(&self) -> Outputs {
        let executable = Output::named_or(self.output.as_deref(), default_output(&self.file), Kind::Executable);
        // Nothing belongs beside `/dev/null`.
        let stem =
            if files::is_stream(&executable.path) { default_output(&self.file) } else { executable.path.clone() };
        let page =
            |path: &Option<PathBuf>| Output::named_or(path.as_deref(), files::with_suffix(&stem, ".html"), Kind::Page);
        Outputs {
            profile: Output::chosen(files::with_suffix(&stem, ".kprof"), Kind::Profile),
            page: self.report.as_ref().map(page),
            executable,
        }
    }

    /// What the program trains on is an input too: `data` from its arguments, its standard input, and the files that
    /// its text names.
    fn guard(&self, outputs: &Outputs, lowered: &Lowered, reach: &Reach, data: &[PathBuf]) -> Result<(), Error> {
        // A program's text often holds its own name.
        let named = reach.literals.iter().filter(|path| reach.reads_files && Kind::of(path).is_none());
        let read = lowered.inputs.iter().chain(data).chain(named).cloned().chain(["/dev/stdin".into()]);
        self.flags.guard([&Output::printed()].into_iter().chain(outputs.all()), &Vec::from_iter(read))
    }

    /// Why the program is to run only as often as it trains, if it is.
    fn obstacle_to_reruns(&self, reach: &Reach, data: &[PathBuf]) -> Option<String> {
        let is_pipe = |path: &&PathBuf| {
            files::descriptor_of(path) != Some(0) && path.metadata().is_ok_and(|it| it.file_type().is_fifo())
        };
        let pipe = data
            .iter()
            .find(is_pipe)
            .map(|path| format!("`{}` is a pipe, which only one run can read", path.display()));
        let cause = reach.writes_files.as_ref().filter(|_| !self.compare);
        pipe.or(cause.map(|cause| {
            format!("a program that can write files: {cause}. To have it run some 45 more times, pass --compare")
        }))
    }

    fn trainings(&self) -> Result<Vec<Input>, Error> {
        let split = |text: &String| {
            let words =
                shlex::split(text).ok_or_else(|| Error::Usage(format!("--train has an unclosed quote: {text}")))?;
            Ok(Input { args: words.into_iter().map(OsString::from).collect(), stdin: None })
        };
        let given = |stdin: Option<&PathBuf>| Input { args: self.args.clone(), stdin: stdin.cloned() };
        let mut all = self.train.iter().map(split).collect::<Result<Vec<_>, Error>>()?;
        all.extend(self.train_stdin.iter().map(Some).map(given));
        all.extend((all.is_empty() && self.has_only_plain_runs()).then(|| given(None)));
        Ok(all)
    }
}

/// The files that arguments may name, as `FILE`, `--flag=FILE` or `-fFILE`.
fn paths_in<'a>(args: impl Iterator<Item = &'a OsString>) -> Vec<PathBuf> {
    let spellings = |arg: &'a OsString| {
        let arg = arg.as_bytes();
        let value = arg.iter().position(|&byte| byte == b'=').map(|at| &arg[at + 1..]);
        [Some(arg), value, arg.strip_prefix(b"-").and_then(|flag| flag.get(1..))]
    };
    args.flat_map(spellings).flatten().map(|path| OsStr::from_bytes(path).into()).collect()
}

/// Adds what the link read to the program's inputs.
fn build(flags: &Flags, lowered: &mut Lowered, executable: &Path) -> Result<Optimized, Error> {
    let mut optimized = flags.optimize(lowered.clone())?;
    let linked = flags.link_executable(&mut optimized)?;
    lowered.inputs.extend(linked.inputs);
    files::write_atomically(executable, &linked.executable, files::EXECUTABLE).map(|()| optimized)
}

/// Training that only crashed is mostly a slip in the arguments, and must not take the place of training that worked.
fn keep_better_profile(path: &Path, counts: &[u8]) -> Result<(), Error> {
    if !std::fs::read(path).is_ok_and(|old| !old.is_empty() && old != counts) {
        return Ok(());
    }
    Err(Error::Input(format!(
        "every training run crashed, so `{}` and its program stay as they were\n\
         help: to optimize for these runs all the same, remove that profile or name another output",
        path.display()
    )))
}

fn write(outputs: &Outputs, executable: &[u8], counts: &[u8], page: Option<&str>) -> Result<(), Error> {
    let (executable, counts) = (outputs.executable.stage(executable)?, outputs.profile.stage(counts)?);
    let page = outputs.page.as_ref().zip(page).map(|(output, html)| output.stage(html.as_bytes())).transpose()?;
    executable.commit()?;
    if let Some(old) = driver::keep_training(&outputs.profile.path, counts)? {
        let (path, old) = (outputs.profile.path.display(), old.display());
        output::warning(&format!("{path} held runs that this training does not repeat; moved it to {old}"));
    }
    page.map_or(Ok(()), files::Staged::commit)?;
    outputs.page.iter().for_each(super::report::announce);
    Ok(())
}

fn time(trials: &mut Trials, [plain, guided]: [&Path; 2], input: &Input) -> Result<Comparison, Error> {
    let (before, after) = (trials.run(plain, input)?, trials.run(guided, input)?);
    trials.expect_same(&before, &after, input)?;
    Comparison::measure(|is_guided| trials.run(if is_guided { guided } else { plain }, input).map(|ran| ran.time))
}

fn for_shell(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}
