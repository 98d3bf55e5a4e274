//! One line on the terminal that says what a long build is doing. It stays hidden until [`start`] is called.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// A build that is done sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const ERASE: &str = "\r\x1b[K";

struct Line {
    start: Instant,
    is_drawn: bool,
}

static LINE: Mutex<Option<Line>> = Mutex::new(None);

fn with_line(change: impl FnOnce(&mut Line)) {
    if let Ok(mut line) = LINE.lock() {
        line.as_mut().map(change);
    }
}

/// A build begins, and shows its progress if standard error is a terminal that can erase a line.
pub fn start() {
    let can_erase = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
    if let Ok(mut line) = LINE.lock() {
        *line = can_erase.then(|| Line { start: Instant::now(), is_drawn: false });
    }
}

pub fn show(stage: impl Display) {
    with_line(|line| {
        let elapsed = line.start.elapsed();
        if elapsed >= PATIENCE {
            line.is_drawn = true;
            _ = std::io::stderr().write_all(format!("{ERASE}{:>6.1} s  {stage}", elapsed.as_secs_f64()).as_bytes());
        }
    });
}

/// For each of many steps, of which only one in a hundred is shown.
pub fn show_step(stage: &str, done: usize, total: usize) {
    if done.is_multiple_of(total.div_ceil(100)) {
        show(format_args!("{stage}: {}%", 100 * done / total));
    }
}

/// Call it before anything else is printed.
pub fn erase() {
    with_line(|line| {
        if std::mem::take(&mut line.is_drawn) {
            _ = std::io::stderr().write_all(ERASE.as_bytes());
        }
    });
}
