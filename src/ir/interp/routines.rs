//! The runtime's routines, with the same results as those in `runtime/`.

use std::io::{self, ErrorKind};

use super::code::{Register, Step};
use super::machine::Machine;
use super::{Run, Stop, numbers, out_of_memory, system, trap};
use crate::ir::{Routine, Sink};

const STDOUT: u64 = Sink::Stdout as u64;
const STDERR: u64 = Sink::Stderr as u64;
const SCRATCH: u64 = Sink::Scratch as u64;

pub fn written(result: io::Result<()>) -> Run {
    result.map_err(|error| Stop::WriteFailed(error).into())
}

fn find(text: &[u8], needle: &[u8]) -> Run<u64> {
    if !(1..=16).contains(&needle.len()) {
        return trap(format!("`text_find` cannot seek {} bytes", needle.len()));
    }
    Ok(text.windows(needle.len()).position(|part| part == needle).map_or(u64::MAX, |at| at as u64))
}

fn mask(text: &[u8], test: impl Fn(u8) -> bool) -> u64 {
    text.iter().zip(0..64).map(|(&byte, index)| u64::from(test(byte)) << index).sum()
}

impl Machine<'_, '_> {
    pub fn call_routine(&mut self, routine: Routine, step: &Step) -> Run {
        let results = self.routine_results(routine, &step.args)?;
        for (&register, word) in step.results.iter().zip(results) {
            self.set(register, word);
        }
        Ok(())
    }

    /// Padded to two.
    fn routine_results(&mut self, routine: Routine, args: &[Register]) -> Run<[u64; 2]> {
        let int = |index: usize| self.get(args[index]) as i64;
        let float = |index: usize| f64::from_bits(self.get(args[index]));
        let one = |word: u64| Ok([word, 0]);
        let parsed = |word: Option<u64>| Ok([word.is_some().into(), word.unwrap_or(0)]);
        match routine {
            Routine::WriteInt => self.write(args[0], int(1).to_string().as_bytes()),
            Routine::WriteFloat => self.write(args[0], numbers::float_text(float(1)).as_bytes()),
            Routine::WriteByte => self.write(args[0], &[int(1) as u8]),
            Routine::WriteText => {
                let text = self.text(args[1], args[2])?.to_vec();
                self.write(args[0], &text)
            }
            Routine::WriteFixed => self.write(args[0], numbers::fixed_text(float(1), int(2)).as_bytes()),
            Routine::TakeText => {
                let text = std::mem::take(&mut self.scratch);
                self.string(&text)
            }
            Routine::Concat => one(self.concat(args)?),
            Routine::TextEqual => one((self.text(args[0], args[2])? == self.text(args[1], args[2])?).into()),
            Routine::TextCompare => one(self.text(args[0], args[1])?.cmp(self.text(args[2], args[3])?) as i64 as u64),
            Routine::TextHash => one(numbers::hash(self.text(args[0], args[1])?)),
            Routine::TextFind => one(find(self.text(args[0], args[1])?, self.text(args[2], args[3])?)?),
            Routine::ByteMask => one(mask(self.text(args[0], args[1])?, |byte| byte == int(2) as u8)),
            Routine::SpaceMask => one(mask(self.text(args[0], args[1])?, |byte| matches!(byte, b' ' | 9..=13))),
            Routine::CharCount => {
                one(self.text(args[0], args[1])?.iter().filter(|&byte| byte & 0xc0 != 0x80).count() as u64)
            }
            Routine::FlipCase => {
                let flip = |&byte: &u8| if byte.wrapping_sub(int(2) as u8) < 26 { byte ^ 0x20 } else { byte };
                let flipped: Vec<u8> = self.text(args[0], args[1])?.iter().map(flip).collect();
                self.string(&flipped)
            }
            Routine::ParseInt => parsed(numbers::parse_int(self.text(args[0], args[1])?).map(|int| int as u64)),
            Routine::ParseFloat => parsed(numbers::parse_float(self.text(args[0], args[1])?).map(f64::to_bits)),
            Routine::ArgCount => one(self.host.args.len() as u64),
            Routine::Arg => match self.host.args.get(int(0) as usize) {
                Some(arg) => Ok([self.stack[self.code.constants.len() + int(0) as usize], arg.len() as u64]),
                None => trap(format!("there is no argument {}", int(0))),
            },
            Routine::ReadLine => self.read_line(),
            Routine::ReadFile => self.read_file(args),
            Routine::WriteFile => one(self.write_file(args)?.into()),
            Routine::FileError => one(self.file_error as u64),
            Routine::Env => self.env(args),
            Routine::Flush => written(self.host.stdout.flush()).map(|()| [0; 2]),
            Routine::Clock => one(self.started.elapsed().as_secs_f64().to_bits()),
            // The interpreter's collections say nothing of when a native program's would be.
            Routine::Watch => {
                let record = self.get(args[1]);
                one(*self.watched.entry(record).and_modify(|count| *count += 1).or_insert(1))
            }
            Routine::KeepChain => {
                self.keep_chain(self.get(args[0]));
                Ok([0; 2])
            }
            Routine::KeepVariables => Ok([0; 2]),
            Routine::TaskBegin => one(self.begin_task(self.get(args[0]))),
            Routine::TaskEnd | Routine::TaskReset | Routine::TaskEnter | Routine::TaskList => {
                self.tasks.note(routine, args.first().map(|&number| self.get(number)));
                Ok([0; 2])
            }
            Routine::Sin => one(float(0).sin().to_bits()),
            Routine::Cos => one(float(0).cos().to_bits()),
            Routine::Exp => one(float(0).exp().to_bits()),
            Routine::Log => one(float(0).ln().to_bits()),
            Routine::Pow => one(float(0).powf(float(1)).to_bits()),
        }
    }

    fn text(&self, bytes: Register, length: Register) -> Run<&[u8]> {
        self.heap.bytes(self.get(bytes), 0, self.index(length))
    }

    fn string(&mut self, bytes: &[u8]) -> Run<[u64; 2]> {
        Ok([self.new_text(bytes)?, bytes.len() as u64])
    }

    fn concat(&mut self, args: &[Register]) -> Run<u64> {
        match (self.get(args[1]), self.get(args[3])) {
            (_, 0) => Ok(self.get(args[0])),
            (0, _) => Ok(self.get(args[2])),
            _ => self.join_texts(args),
        }
    }

    fn write(&mut self, sink: Register, bytes: &[u8]) -> Run<[u64; 2]> {
        match self.get(sink) {
            STDOUT => written(self.host.stdout.write_all(bytes))?,
            STDERR => {
                written(self.host.stdout.flush())?;
                // There is nowhere left to report a failure.
                _ = self.host.stderr.write_all(bytes);
            }
            SCRATCH if self.scratch.try_reserve(bytes.len()).is_err() => return out_of_memory(),
            SCRATCH => self.scratch.extend_from_slice(bytes),
            other => return trap(format!("there is no sink {}", other as i64)),
        }
        Ok([0; 2])
    }

    fn read_line(&mut self) -> Run<[u64; 2]> {
        written(self.host.stdout.flush())?;
        let mut line = Vec::new();
        self.host.stdin.read_until(b'\n', &mut line).map_err(Stop::ReadFailed)?;
        if line.is_empty() {
            return Ok([0; 2]);
        }
        self.string(line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(&line))
    }

    fn write_file(&mut self, args: &[Register]) -> Run<bool> {
        written(self.host.stdout.flush())?;
        let (path, contents) = (system::path(self.text(args[0], args[1])?), self.text(args[2], args[3])?);
        let result = match system::stream_behind(path) {
            None => system::write_file(path, contents),
            Some(sink) => {
                let contents = contents.to_vec();
                let stream: &mut dyn io::Write = if sink == Sink::Stdout { self.host.stdout } else { self.host.stderr };
                stream.write_all(&contents).and_then(|()| stream.flush())
            }
        };
        Ok(result.map_err(|error| self.file_error = system::error_number(&error)).is_ok())
    }

    fn env(&mut self, args: &[Register]) -> Run<[u64; 2]> {
        system::variable(self.text(args[0], args[1])?).map_or(Ok([0; 2]), |value| self.string(&value))
    }

    fn read_file(&mut self, args: &[Register]) -> Run<[u64; 2]> {
        written(self.host.stdout.flush())?;
        match system::read_file(system::path(self.text(args[0], args[1])?)) {
            Ok(contents) => self.string(&contents),
            Err(error) if error.kind() == ErrorKind::OutOfMemory => out_of_memory(),
            Err(error) => {
                self.file_error = system::error_number(&error);
                Ok([0; 2])
            }
        }
    }
}
