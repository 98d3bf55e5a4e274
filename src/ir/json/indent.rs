//! Writes JSON with a line for each instruction, which is as deep as indenting helps.

use std::io::{Result, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter, Serializer};

/// The module, its functions, a function, its blocks, a block and its instructions.
const INDENTED_LEVELS: usize = 6;

pub fn to_string(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, Shallow::default())).expect("every key is a string");
    String::from_utf8(bytes).expect("JSON is UTF-8") + "\n"
}

#[derive(Default)]
struct Shallow {
    pretty: PrettyFormatter<'static>,
    depth: usize,
}

/// Each method, with what it adds to the depth before it writes, and takes off after.
macro_rules! by_depth {
    ($($method:ident($($first:ident)?) $enter:literal $leave:literal;)*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, writer: &mut W $(, $first: bool)?) -> Result<()> {
            let depth = self.depth + $enter;
            self.depth = depth - $leave;
            match depth {
                ..=INDENTED_LEVELS => self.pretty.$method(writer $(, $first)?),
                _ => CompactFormatter.$method(writer $(, $first)?),
            }
        }
    )*};
}

impl Formatter for Shallow {
    by_depth! {
        begin_array() 1 0;
        end_array() 0 1;
        begin_array_value(first) 0 0;
        end_array_value() 0 0;
        begin_object() 1 0;
        end_object() 0 1;
        begin_object_key(first) 0 0;
        begin_object_value() 0 0;
        end_object_value() 0 0;
    }
}
