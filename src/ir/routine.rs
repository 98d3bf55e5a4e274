//! The runtime's routines that IR calls by name. `runtime/kelvin.h` declares each as `kelvin_` plus its name.

use super::op::spelled;
use super::{Effect, Type};

spelled! {
    /// A string is two operands: its first byte and its length. Each comment reads `operands -> results`.
    Routine {
        /// `sink, int`
        WriteInt "write_int",
        /// `sink, float`
        WriteFloat "write_float",
        /// `sink, byte`
        WriteByte "write_byte",
        /// `sink, string`
        WriteText "write_text",
        /// `sink, float, digits`, which it clamps to 0..=100
        WriteFixed "write_fixed",
        /// `-> string`: what was written to the scratch sink, which it empties
        TakeText "take_text",
        /// `string, string -> first byte of the two joined`
        Concat "concat",
        /// `first byte, first byte, length -> 1 if equal, else 0`
        TextEqual "text_equal",
        /// `string, string -> -1, 0 or 1`
        TextCompare "text_compare",
        /// `string -> int`
        TextHash "text_hash",
        /// `string, needle of 1 to 16 bytes -> where it first starts, or -1`
        TextFind "text_find",
        /// `string, byte -> a bit for each of the first 64 bytes that is that one`
        ByteMask "byte_mask",
        /// `string -> a bit for each of the first 64 bytes that is a space`
        SpaceMask "space_mask",
        /// `string -> how many of its bytes do not continue a UTF-8 code point`
        CharCount "char_count",
        /// `string, letter -> first byte of a copy`, with the other case of the 26 letters from that one on
        FlipCase "flip_case",
        /// `string -> 1 if valid, else 0; the value or 0`
        ParseInt "parse_int",
        /// `string -> 1 if valid, else 0; the value's bits or 0`
        ParseFloat "parse_float",
        /// `-> int`
        ArgCount "arg_count",
        /// `index -> string`
        Arg "arg",
        /// `-> string`, null and 0 at the end
        ReadLine "read_line",
        /// `path -> string`, null and 0 on failure
        ReadFile "read_file",
        /// `path, contents -> 1 if written, else 0`
        WriteFile "write_file",
        /// `-> errno`: why the last `read_file` or `write_file` that failed did
        FileError "file_error",
        /// `name -> string`, null and 0 if the environment has no such variable
        Env "env",
        /// `-> float`
        Clock "clock",
        Sin "sin",
        Cos "cos",
        Exp "exp",
        Log "log",
        Pow "pow",
        /// Passes on what standard output has buffered.
        Flush "flush",
        /// `object, record -> how many of that record's watched objects the last collection found alive`, or before the first
        /// collection how many there are. It keeps no object alive.
        Watch "watch",
        /// `root`: the step that follows runs this chain of awaits. It is no call, but a store for a backtrace to read.
        KeepChain "keep_chain",
        /// `object`: the same for the object that holds this activation's [variables](super::Variables).
        KeepVariables "keep_variables",
        /// `coroutine -> its number`. The caller's nearest line outside the library has made it a task. That keeps it no more alive.
        TaskBegin "task_begin",
        /// `number`: that task will not run again.
        TaskEnd "task_end",
        /// None of the program's tasks will.
        TaskReset "task_reset",
        /// `number`: what follows is done for that task. Only a program that records its stacks makes the call.
        TaskEnter "task_enter",
        /// The panic that follows lists the program's tasks.
        TaskList "task_list",
    }
}

/// Where the `write_` routines put their text.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sink {
    Stdout = 0,
    Stderr = 1,
    /// The text of a `str(…)` or `panic(…)` under way. Arguments are evaluated first, so uses never nest.
    Scratch = 2,
}

impl Routine {
    /// The types of the operands and of the results.
    pub fn types(self) -> (&'static [Type], &'static [Type]) {
        use Routine::*;
        use Type::{Float, Int, Ref};
        match self {
            WriteInt | WriteByte => (&[Int, Int], &[]),
            WriteFloat => (&[Int, Float], &[]),
            WriteText => (&[Int, Ref, Int], &[]),
            WriteFixed => (&[Int, Float, Int], &[]),
            TakeText | ReadLine => (&[], &[Ref, Int]),
            Concat => (&[Ref, Int, Ref, Int], &[Ref]),
            TextEqual => (&[Ref, Ref, Int], &[Int]),
            TextCompare | TextFind | WriteFile => (&[Ref, Int, Ref, Int], &[Int]),
            TextHash | SpaceMask | CharCount | Watch => (&[Ref, Int], &[Int]),
            ByteMask => (&[Ref, Int, Int], &[Int]),
            FlipCase => (&[Ref, Int, Int], &[Ref]),
            ParseInt | ParseFloat => (&[Ref, Int], &[Int, Int]),
            Flush | TaskReset | TaskList => (&[], &[]),
            KeepChain | KeepVariables => (&[Ref], &[]),
            TaskBegin => (&[Ref], &[Int]),
            TaskEnd | TaskEnter => (&[Int], &[]),
            ArgCount | FileError => (&[], &[Int]),
            Arg => (&[Int], &[Ref, Int]),
            ReadFile | Env => (&[Ref, Int], &[Ref, Int]),
            Clock => (&[], &[Float]),
            Sin | Cos | Exp | Log => (&[Float], &[Float]),
            Pow => (&[Float, Float], &[Float]),
        }
    }

    /// No routine reads or writes a field. Strings have no identity, so making one is no effect.
    pub(super) fn effect(self) -> Effect {
        use Routine::*;
        match self {
            WriteInt | WriteFloat | WriteByte | WriteText | WriteFixed | TakeText | ReadLine | ReadFile | WriteFile
            | Clock | Flush | Watch | KeepChain | KeepVariables | TaskBegin | TaskEnd | TaskReset | TaskEnter
            | TaskList | FileError | Env => Effect::Acts,
            Concat | TextEqual | TextCompare | TextHash | ParseInt | ParseFloat | ArgCount | Arg | Sin | Cos | Exp
            | Log | Pow | TextFind | ByteMask | SpaceMask | CharCount | FlipCase => Effect::Guarded,
        }
    }
}
