//! A program's tests, built into one executable that is started once for each.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::cli::flags::Flags;
use crate::cli::output::{FAILED, PASSED};
use crate::cli::run::{add_run, status_code};
use crate::driver::{self, Error, Test, Toolchain, files};
use crate::lower::{TEST_PASSED, TEST_VARIABLE};
use crate::profile::encode_slot;
use crate::source::printable;

/// How much is kept of each end of a test's output.
const MOST_OUTPUT: usize = 8 << 10;
/// How long to wait for the output of a test that was stopped. A process that it started may keep the pipe open.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(1);

pub struct Suite {
    pub tests: Vec<Test>,
    toolchain: Toolchain,
    executable: PathBuf,
    /// If it counts: how a profile of it starts, and the file that the counts of finished tests are added to.
    counting: Option<(Vec<u8>, PathBuf)>,
}

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    left_out: usize,
    in_imports: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} passed, {} failed", self.passed, self.failed)?;
        let others = [(self.left_out, "left out"), (self.in_imports, "in imports not run (--all)")];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, fate)| write!(out, ", {count} {fate}"))
    }
}

impl Suite {
    pub fn build(flags: &Flags, file: &Path, of_all_files: bool, folder: &Path) -> Result<Suite, Error> {
        let (mut tests, executable) = (Vec::new(), folder.join("tests"));
        let lowered = flags.lower_by(|sources, shows_variables| {
            let lowered;
            (lowered, tests) = driver::front_end_for_tests(sources, file, of_all_files, shows_variables)?;
            Ok(lowered)
        })?;
        let mut optimized = flags.optimize(lowered)?;
        let linked = flags.link_executable(&mut optimized)?;
        let counting = optimized.profile_header.zip(flags.profile_path().map(Into::into));
        counting.iter().try_for_each(|(_, path): &(_, PathBuf)| driver::check_profile_path(path))?;
        files::write_atomically(&executable, &linked.executable, files::EXECUTABLE)?;
        Ok(Suite { tests, toolchain: flags.toolchain()?, executable, counting })
    }

    /// One after another, since they may use the same files. `say` gets the verdict on each.
    pub fn run(
        &self,
        is_chosen: impl Fn(&Test) -> bool,
        timeout: Option<Duration>,
        say: &mut dyn FnMut(&str) -> Result<(), Error>,
    ) -> Result<Tally, Error> {
        let built = self.tests.iter().filter(|test| test.is_built);
        let (left_out, in_imports) =
            (built.clone().filter(|test| !is_chosen(test)).count(), self.tests.len() - built.clone().count());
        let mut tally = Tally { left_out, in_imports, ..Tally::default() };
        for (number, test) in built.enumerate().filter(|(_, test)| is_chosen(test)) {
            let (status, output) = self.run_one(number, timeout)?;
            let (title, place) = (printable(&test.title), printable(&format!("{}:{}", test.file, test.line)));
            if status == Some(TEST_PASSED) {
                tally.passed += 1;
                say(&format!("{PASSED}ok{PASSED:#}     {title}\n"))?;
                continue;
            }
            let cause = match (status, timeout) {
                (None, Some(limit)) => {
                    Some(format!("it ran for more than {} s, and was stopped (--timeout)", limit.as_secs_f64()))
                }
                (Some(status), _) if !output.contains("panic: ") => {
                    Some(format!("it exited before its end, with status {status}"))
                }
                _ => None,
            };
            // What it printed need not have ended its line.
            let (printed, panic) = output.split_at(output.rfind("panic: ").unwrap_or(output.len()));
            let shown = printed
                .lines()
                .chain(panic.lines())
                .chain(cause.as_deref())
                .map(|line| format!("       {}\n", printable(line)));
            tally.failed += 1;
            say(&format!("{FAILED}FAILED{FAILED:#} {title} ({place})\n{}", shown.collect::<String>()))?;
        }
        Ok(tally)
    }

    /// Its status, unless it was stopped, and what it wrote to either stream.
    fn run_one(&self, number: usize, timeout: Option<Duration>) -> Result<(Option<u8>, String), Error> {
        let failed = |error| Error::io("run", &self.executable, &error);
        let ((reader, writer), (sender, ended)) = (io::pipe().map_err(failed)?, mpsc::channel());
        let mut command = self.toolchain.command(&self.executable);
        command.env(TEST_VARIABLE, number.to_string()).env_remove("KELVIN_PROFILE");
        let own_profile = self.executable.with_extension(format!("{number}.kprof"));
        command.envs(self.counting.as_ref().map(|_| ("KELVIN_PROFILE", &own_profile)));
        command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(failed)?).stderr(writer);
        let mut child = command.spawn().map_err(|error| self.toolchain.cannot_start(&command, &error))?;
        // The pipe ends only when our own copies of it are closed too.
        drop(command);
        std::thread::spawn(move || sender.send(ends_of(reader)));
        let (start, limit) = (Instant::now(), timeout.unwrap_or(Duration::MAX));
        let output = ended.recv_timeout(limit).ok();
        // It may have closed its streams and gone on.
        while child.try_wait().map_err(failed)?.is_none() && start.elapsed() < limit {
            std::thread::sleep(POLL);
        }
        let status = child.try_wait().map_err(failed)?.filter(|_| output.is_some()).map(status_code);
        if status.is_some() {
            self.add_counts(&own_profile)?;
        } else {
            child.kill().and_then(|()| child.wait()).map_err(failed)?;
        }
        Ok((status, output.or_else(|| ended.recv_timeout(GRACE).ok()).unwrap_or_default()))
    }

    /// A stopped test's counts are left out: by them it would seem to have got past the place where it hung.
    fn add_counts(&self, of_test: &Path) -> Result<(), Error> {
        let Some((header, path)) = self.counting.as_ref().filter(|_| of_test.exists()) else { return Ok(()) };
        let profile = driver::read_profile(of_test)?;
        _ = std::fs::remove_file(of_test);
        add_run(path, header, &encode_slot(profile.runs, &profile.counters))
    }
}

/// A test that hangs may print without end.
fn ends_of(mut reader: impl Read) -> String {
    let (mut start, mut end, mut buffer, mut is_cut) = (Vec::new(), VecDeque::new(), [0; 1 << 16], false);
    _ = reader.by_ref().take(MOST_OUTPUT as u64).read_to_end(&mut start);
    while let Ok(length @ 1..) = reader.read(&mut buffer) {
        end.extend(&buffer[..length]);
        is_cut |= end.drain(..end.len().saturating_sub(MOST_OUTPUT)).len() > 0;
    }
    start.extend(if is_cut { " ... " } else { "" }.bytes().chain(end));
    String::from_utf8_lossy(&start).into()
}
