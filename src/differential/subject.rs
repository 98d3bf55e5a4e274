//! A program under test, and the judge of what it should do: the interpreter, on IR that no pass has touched.

use std::ops::Range;
use std::path::Path;

use super::generate::{INPUT, OTHER_INPUT};
use crate::driver::{self, Error, Lowered};
use crate::ir::{self, InterpretError, Module, Outcome, ProbeKind};
use crate::profile;
use crate::source::Sources;

pub const FILE_NAME: &str = "main.kel";
/// Far above what a generated program needs, and too few to fill the stack.
pub const STEP_LIMIT: u64 = 2_000_000;
/// The interpreter collects after this many bytes, so its peak is at most that far above what was alive.
const COLLECT_EVERY: u64 = 8 << 10;

#[derive(Clone, PartialEq, Debug)]
pub struct Behaviour {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Minus the signal's number, if one ended the program.
    pub status: i32,
}

impl Behaviour {
    /// The first way in which this is not what was expected.
    pub fn difference_from(&self, expected: &Behaviour) -> Option<String> {
        if self.status < 0 {
            return Some(format!("signal {} ended it (SIGXCPU is {}: a hang)", -self.status, libc::SIGXCPU));
        }
        let status =
            (self.status != expected.status).then(|| format!("the status is {}, not {}", self.status, expected.status));
        let stderr = first_difference("standard error", &self.stderr, &expected.stderr);
        stderr.or_else(|| first_difference("standard output", &self.stdout, &expected.stdout)).or(status)
    }
}

fn first_difference(stream: &str, actual: &[u8], expected: &[u8]) -> Option<String> {
    fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text.split_inclusive(|&byte| byte == b'\n').chain([&[][..]])
    }
    let (index, (actual, expected)) = lines(actual).zip(lines(expected)).enumerate().find(|(_, (a, b))| a != b)?;
    let shown = |line: &[u8]| line[..line.len().min(200)].escape_ascii().to_string();
    Some(format!("line {} of {stream} is `{}`, not `{}`", index + 1, shown(actual), shown(expected)))
}

pub struct Subject {
    pub lowered: Lowered,
    pub expected: Behaviour,
    pub outcome: Outcome,
    pub profile_header: Vec<u8>,
    /// The counters after a run with the usual input, and after one with the other.
    pub own_counters: Vec<u64>,
    pub other_counters: Vec<u64>,
    /// Which of them belong to probes. Only an optimized build counts there.
    pub probes: Vec<(ProbeKind, Range<usize>)>,
}

impl Subject {
    /// Fails if the program does not check, or has no one right behaviour.
    pub fn new(program: &str, step_limit: u64) -> Result<Subject, String> {
        let mut sources = Sources::in_memory(&[(FILE_NAME, program)]);
        let lowered = driver::front_end(&mut sources, Path::new(FILE_NAME), true).map_err(describe)?;
        ir::verify(&lowered.module).map_err(|error| error.to_string())?;
        let run = |module, input, limit| interpret(module, input, limit).map_err(|error| error.to_string());
        let (expected, outcome) = run(&lowered.module, INPUT, step_limit)?;
        if expected.stderr.starts_with(b"panic: out of memory") {
            return Err("it runs out of memory".into());
        }
        let mut counting = lowered.module.clone();
        let layout = profile::instrument(&mut counting);
        let (profile_header, probes) = (profile::encode_header(&layout), layout.probes());
        let own_counters = run(&counting, INPUT, 4 * step_limit)?.1.counters;
        let other_counters = run(&counting, OTHER_INPUT, 4 * step_limit)?.1.counters;
        Ok(Subject { lowered, expected, outcome, profile_header, own_counters, other_counters, probes })
    }

    /// The file that one run with these counters leaves.
    pub fn profile(&self, counters: &[u64]) -> Vec<u8> {
        [&self.profile_header[..], &profile::encode_slot(1, counters)].concat()
    }

    /// Whether these are the counters of the usual input, but for those of probes.
    pub fn has_own_counts(&self, counters: &[u64]) -> bool {
        let mut counters = counters.to_vec();
        self.probes.iter().for_each(|(_, range)| counters[range.clone()].fill(0));
        counters == self.own_counters
    }

    /// Whether every build must end with the same counters. One that follows a tail call may be moved before it, which
    /// shows only if the program stops inside the call.
    pub fn counts_exactly(&self) -> bool {
        let mut blocks = self.lowered.module.functions.values().flat_map(|function| function.blocks.values());
        self.expected.stderr.is_empty() && blocks.all(|block| block.terminator.flow != ir::Flow::Exit)
    }

    /// Says so if a build kept much more alive than the reference did. Some more is fair, since builds lay out frames and
    /// round sizes in their own ways.
    pub fn leak(&self, live_bytes: u64) -> Option<String> {
        let needed = self.outcome.peak_bytes;
        (live_bytes > 2 * needed + 2 * COLLECT_EVERY)
            .then(|| format!("it keeps {live_bytes} bytes alive, not {needed}"))
    }

    /// A value for `KELVIN_GC_STRESS`: every allocation, unless that would take long.
    pub fn stress(&self) -> u64 {
        1 + self.outcome.allocations / 200
    }
}

pub fn describe(error: Error) -> String {
    match error {
        Error::Rendered(text) | Error::Input(text) | Error::Usage(text) => {
            anstream::adapter::strip_str(&text).to_string()
        }
        Error::Internal { stage, function: Some(name), message } => format!("in {stage}, on `{name}`: {message}"),
        Error::Internal { stage, function: None, message } => format!("in {stage}: {message}"),
    }
}

pub fn interpret(module: &Module, input: &str, step_limit: u64) -> Result<(Behaviour, Outcome), InterpretError> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let (args, stdin, step_limit) = (&[input.into()], &mut &b""[..], Some(step_limit));
    let host = ir::Host { args, stdin, stdout: &mut stdout, stderr: &mut stderr, step_limit };
    let outcome = ir::interpret_collecting(module, host, Some(COLLECT_EVERY))?;
    Ok((Behaviour { stdout, stderr, status: outcome.status.into() }, outcome))
}
