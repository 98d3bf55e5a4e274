//! Runs IR from before or after any pass, as a second opinion on native code.
//!
//! Where native code would silently go wrong, the interpreter stops with a [`Trap`]. It keeps its own call stack and
//! heap, so neither the depth of a program's calls nor its garbage is a burden on the compiler's.

mod backtrace;
mod calls;
mod code;
mod constants;
mod coroutines;
mod foreign;
mod heap;
mod machine;
mod numbers;
mod objects;
mod roots;
mod routines;
#[cfg_attr(target_family = "wasm", path = "browser.rs")]
mod system;
mod tasks;
#[cfg(test)]
mod tests;
mod vectors;

pub use system::write_file;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::io::{self, BufRead, Write};

use self::code::Code;
use self::heap::Heap;
use self::machine::Machine;
use super::{Module, Pos};

/// The world around the program.
pub struct Host<'a> {
    /// Without the program's name.
    pub args: &'a [OsString],
    pub stdin: &'a mut dyn BufRead,
    /// Gets many small writes, and is flushed whenever a native program's would be.
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
    /// How many instructions may run. The heap is limited in proportion.
    pub step_limit: Option<u64>,
}

/// How a program ended, which may be in a panic, and what it did on the way.
#[derive(Clone, PartialEq, Debug)]
pub struct Outcome {
    pub status: u8,
    /// Terminators count, and statement markers do not.
    pub instructions: u64,
    /// Of heap objects only, as are the bytes.
    pub allocations: u64,
    pub bytes_allocated: u64,
    pub collections: u64,
    /// The most that the objects took at any time: those that a collection found alive, and those made before the next.
    pub peak_bytes: u64,
    pub counters: Vec<u64>,
    /// How often the statement markers at each position ran, even if never.
    pub statements: BTreeMap<Pos, u64>,
}

/// The IR did something that compiled Kelvin never may: a bug in whatever produced it.
#[derive(Clone, PartialEq, Debug)]
pub struct Trap {
    pub function: String,
    pub message: String,
}

#[derive(Clone, PartialEq, Debug)]
pub enum InterpretError {
    Trap(Trap),
    /// The user's to fix: there is no `main`, or an `extern` function cannot be called.
    Unrunnable(String),
    StepLimit,
}

impl fmt::Display for InterpretError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            InterpretError::Trap(Trap { function, message }) => write!(f, "trap in `{function}`: {message}"),
            InterpretError::Unrunnable(reason) => f.write_str(reason),
            InterpretError::StepLimit => f.write_str("the program ran past the step limit"),
        }
    }
}

impl std::error::Error for InterpretError {}

/// Why the machine stopped early.
enum Stop {
    Exit(u8),
    Panic(Vec<u8>, Pos),
    Trap(String),
    WriteFailed(io::Error),
    ReadFailed(io::Error),
    StepLimit,
}

/// The stop is boxed to keep the results of the machine's inner loop small.
type Run<T = ()> = Result<T, Box<Stop>>;

fn trap<T>(message: impl Into<String>) -> Run<T> {
    Err(Stop::Trap(message.into()).into())
}

fn panic<T>(message: impl Into<Vec<u8>>, pos: Pos) -> Run<T> {
    Err(Stop::Panic(message.into(), pos).into())
}

fn out_of_memory<T>() -> Run<T> {
    panic("out of memory", Pos::NONE)
}

const STACK_OVERFLOW: &str = "stack overflow";
const PANIC_STATUS: u8 = 101;
/// What a shell reports for a native program that SIGPIPE has ended.
const BROKEN_PIPE_STATUS: u8 = 141;

/// Runs `init` and then `main` of a module that has passed [`verify`](super::verify).
pub fn interpret(module: &Module, host: Host) -> Result<Outcome, InterpretError> {
    interpret_collecting(module, host, None)
}

/// The same, but perhaps with a collection whenever this many bytes have been allocated, which makes `peak_bytes` a close
/// measure of what is alive.
pub fn interpret_collecting(module: &Module, host: Host, every: Option<u64>) -> Result<Outcome, InterpretError> {
    let main = module.main.ok_or_else(|| InterpretError::Unrunnable("there is no `main` function to run".into()))?;
    let code = Code::new(module).map_err(InterpretError::Unrunnable)?;
    let heap = Heap::new(host.step_limit, every);
    let mut machine = Machine::new(module, &code, host, heap);
    let stop = machine.run_program(main).map_or_else(|stop| *stop, Stop::Exit);
    let status = report(stop, &mut machine)?;
    Ok(machine.into_outcome(status))
}

/// Writes what the C runtime would write as the program ends, and gives the status.
fn report(stop: Stop, machine: &mut Machine) -> Result<u8, InterpretError> {
    let Host { stdout, stderr, .. } = &mut machine.host;
    match (stop, stdout.flush()) {
        (Stop::Trap(message), _) => {
            let function = machine.module.functions[machine.frame.func].name.clone();
            Err(InterpretError::Trap(Trap { function, message }))
        }
        (Stop::StepLimit, _) => Err(InterpretError::StepLimit),
        (Stop::Exit(status), Ok(())) => Ok(status),
        (Stop::WriteFailed(error), _) | (Stop::Exit(_), Err(error)) => {
            if error.kind() == io::ErrorKind::BrokenPipe {
                return Ok(BROKEN_PIPE_STATUS);
            }
            _ = writeln!(stderr, "error: cannot write to standard output: {error}");
            Ok(1)
        }
        (Stop::ReadFailed(error), _) => {
            _ = writeln!(stderr, "error: cannot read standard input: {error}");
            Ok(1)
        }
        (Stop::Panic(message, pos), _) => {
            _ = stderr.write_all(&[b"panic: ", &message[..], b"\n"].concat());
            if pos.is_known() {
                _ = writeln!(stderr, "  at {}:{}:{}", machine.module.decls.files[pos.file].path, pos.line, pos.column);
            }
            let report =
                machine.backtrace(message == STACK_OVERFLOW.as_bytes() && !pos.is_known()) + &machine.task_list();
            _ = machine.host.stderr.write_all(report.as_bytes());
            Ok(PANIC_STATUS)
        }
    }
}
