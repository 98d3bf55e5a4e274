//! Runs a user's command as a filter from text to text, within limits.

use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::source::printable;

/// An answer may be this many times as long as the input, and this much more.
const GROWTH: usize = 16;
const SPARE_BYTES: usize = 64 << 20;
/// How much is kept of the end of its standard error.
const LAST_LINES: usize = 12;
const LAST_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Filter {
    /// For `sh -c`.
    pub command: String,
    pub folder: Option<PathBuf>,
    pub time_limit: Duration,
    /// In MiB of writable memory, for each of its processes.
    pub memory_limit: Option<u64>,
    /// Its standard error is not passed on, and the end of it explains a failure.
    pub is_quiet: bool,
}

/// Leads a process group, and kills all of it once its standard input closes. That happens however Kelvin ends, so no
/// process of the command is left behind, not even after an interrupt.
struct Warden(Child);

impl Warden {
    fn start() -> io::Result<Warden> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Warden)
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.0.wait();
    }
}

enum Event {
    Output(Vec<u8>),
    Ended(io::Result<ExitStatus>),
}

impl Filter {
    /// An error completes "the command …".
    pub fn run(&self, input: String) -> Result<String, String> {
        let cannot_start = |error| format!("could not be started: {error}");
        let (warden, start) = (Warden::start().map_err(cannot_start)?, Instant::now());
        let mut child = self.command(&warden).spawn().map_err(cannot_start)?;
        let most = GROWTH * input.len() + SPARE_BYTES;
        let (mut stdin, stdout) = (child.stdin.take().expect("it is piped"), child.stdout.take().expect("it is piped"));
        let ((sender, events), (complainer, complaints)) = (mpsc::channel(), mpsc::channel());
        let (reader, stderr) = (sender.clone(), child.stderr.take());
        // A command need not read its input.
        thread::spawn(move || stdin.write_all(input.as_bytes()));
        thread::spawn(move || {
            let mut output = Vec::new();
            _ = stdout.take(most as u64 + 1).read_to_end(&mut output);
            reader.send(Event::Output(output))
        });
        thread::spawn(move || complainer.send(stderr.map(last_lines).unwrap_or_default()));
        thread::spawn(move || sender.send(Event::Ended(child.wait())));

        let (mut warden, mut output, mut status) = (Some(warden), None, None);
        let outcome = loop {
            match events.recv_timeout(self.time_limit.saturating_sub(start.elapsed())) {
                Ok(Event::Output(bytes)) if bytes.len() > most => {
                    break Err(format!("wrote more than {} MiB", most >> 20));
                }
                Ok(Event::Output(bytes)) => output = Some(bytes),
                // What it left running may hold its output open.
                Ok(Event::Ended(ended)) => (status, warden) = (Some(ended), None),
                Err(_) => break Err(format!("ran past its time limit of {} s", self.time_limit.as_secs_f64())),
            }
            if let (Some(status), Some(output)) = (&status, &mut output) {
                break self.answer(status, std::mem::take(output));
            }
        };
        drop(warden);
        outcome.map_err(|problem| problem + &complaints.recv_timeout(Duration::from_secs(1)).unwrap_or_default())
    }

    fn command(&self, warden: &Warden) -> Command {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(&self.command).process_group(warden.0.id() as i32);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(if self.is_quiet { Stdio::piped() } else { Stdio::inherit() });
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        // A limit on addresses would stop Java, Go and Node.js, which reserve far more than they use.
        if let Some(bytes) = self.memory_limit.map(|mebibytes| mebibytes.saturating_mul(1 << 20)) {
            let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
            // SAFETY: `setrlimit` is safe between `fork` and `exec`. It only fails where the limit is lower already.
            unsafe {
                command.pre_exec(move || {
                    libc::setrlimit(libc::RLIMIT_DATA, &limit);
                    Ok(())
                })
            };
        }
        command
    }

    fn answer(&self, status: &io::Result<ExitStatus>, output: Vec<u8>) -> Result<String, String> {
        let status = status.as_ref().map_err(|error| format!("could not be waited for: {error}"))?;
        match (status.code(), status.signal()) {
            (Some(0), _) if output.is_empty() => Err("wrote nothing to standard output".into()),
            (Some(0), _) => String::from_utf8(output).map_err(|error| format!("wrote text that is not UTF-8: {error}")),
            (Some(code), _) => Err(format!("ended with status {code}")),
            (None, signal) => Err(format!("was ended by signal {}", signal.unwrap_or_default())),
        }
    }
}

/// Each after a line break and an indent.
fn last_lines(mut stream: impl Read) -> String {
    let (mut kept, mut buffer) = (Vec::new(), [0; LAST_BYTES]);
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        kept.extend(&buffer[..length]);
        kept.drain(..kept.len().saturating_sub(LAST_BYTES));
    }
    let text = String::from_utf8_lossy(&kept);
    let lines = Vec::from_iter(text.lines());
    lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(|line| format!("\n    {}", printable(line))).collect()
}
