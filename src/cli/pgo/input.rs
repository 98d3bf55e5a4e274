//! Gives every run of a program the same standard input.
//!
//! A file is rewound. A pipe or a terminal is recorded as the runs read it, and never waited for: the program may
//! not want it, and then it may have no end, or be meant for the next command of a script.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::process::{Command, Output, Stdio};

/// How often to look whether a program has begun to read.
const PATIENCE_MS: i32 = 5;

pub struct Replay {
    /// What has been read so far, from `start` on.
    recorded: File,
    start: u64,
    /// Where the rest comes from, until it has ended.
    source: Option<File>,
}

impl Replay {
    /// Replays nothing unless the program `may_read`.
    pub fn new(may_read: bool) -> io::Result<Replay> {
        let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        if may_read && stdin.metadata()?.is_file() {
            return Ok(Replay { start: stdin.stream_position()?, recorded: stdin, source: None });
        }
        // SAFETY: these calls take no pointers.
        let is_in_background = stdin.is_terminal() && unsafe { libc::tcgetpgrp(0) != libc::getpgrp() };
        Ok(Replay {
            recorded: tempfile::tempfile()?,
            start: 0,
            source: (may_read && !is_in_background).then_some(stdin),
        })
    }

    /// Runs the command to its end.
    pub fn run(&mut self, command: &mut Command) -> io::Result<Output> {
        self.recorded.seek(SeekFrom::Start(self.start))?;
        if self.source.is_none() {
            return command.stdin(self.recorded.try_clone()?).output();
        }
        let (reader, writer) = io::pipe()?;
        let child = command.stdin(reader).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // Only the child may hold the reading end, so that the pipe breaks when it exits.
        command.stdin(Stdio::null());
        std::thread::scope(|scope| {
            let output = scope.spawn(|| child.wait_with_output());
            match self.feed(writer) {
                Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
                _ => output.join().expect("waiting does not panic"),
            }
        })
    }

    fn feed(&mut self, mut pipe: PipeWriter) -> io::Result<()> {
        let mut is_wanted = io::copy(&mut self.recorded, &mut pipe)? > 0;
        let mut chunk = [0; 1 << 16];
        while let Some(source) = &mut self.source {
            wait(Some(source), &pipe, -1)?;
            let offered = if is_wanted { 0 } else { offer(source, &pipe)? };
            is_wanted = true;
            let length = source.read(&mut chunk)?;
            self.recorded.write_all(&chunk[..length])?;
            if length == 0 {
                self.source = None;
            }
            pipe.write_all(&chunk[offered.min(length)..length])?;
        }
        Ok(())
    }
}

/// Shows the program the first byte of a pipe without taking it from there, and waits until the program reads it.
/// Returns how many bytes that was: 0 if the source is at its end, or is no pipe.
fn offer(source: &File, pipe: &PipeWriter) -> io::Result<usize> {
    // SAFETY: both descriptors are open.
    let offered = unsafe { libc::tee(source.as_raw_fd(), pipe.as_raw_fd(), 1, 0) };
    let is_unread = || {
        let mut unread: libc::c_int = 0;
        // SAFETY: this request fills in one `int`.
        unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut unread) };
        unread > 0
    };
    while is_unread() {
        // A program may take its one byte and exit.
        wait(None, pipe, PATIENCE_MS).or_else(|error| if is_unread() { Err(error) } else { Ok(()) })?;
    }
    Ok(offered.max(0) as usize)
}

/// Waits until the source can be read or the time is up. Fails as a write would if the program has closed the pipe.
fn wait(source: Option<&File>, pipe: &PipeWriter, milliseconds: i32) -> io::Result<()> {
    let watch = |fd, events| libc::pollfd { fd, events, revents: 0 };
    let mut watched = [watch(source.map_or(-1, File::as_raw_fd), libc::POLLIN), watch(pipe.as_raw_fd(), 0)];
    // SAFETY: the length is the array's.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, milliseconds) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != ErrorKind::Interrupted {
            return Err(error);
        }
    }
    if watched[1].revents == 0 { Ok(()) } else { Err(ErrorKind::BrokenPipe.into()) }
}
