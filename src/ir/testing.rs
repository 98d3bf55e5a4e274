//! Shorthands for tests that start from IR text.

use proptest::prelude::*;

use super::{Host, InterpretError, Module, Outcome, interpret, parse, verify};

/// Parses items, supplying the version line.
pub fn parsed(items: &str) -> Module {
    let text = format!("kelvin-ir 1\n{items}");
    parse(&text).unwrap_or_else(|error| panic!("{error}: `{}` in\n{text}", &text[error.range.clone()]))
}

pub struct Ran {
    pub result: Result<Outcome, InterpretError>,
    pub stdout: String,
    pub stderr: String,
}

/// Verifies and interprets a module, with one argument and three lines of input.
pub fn run(module: &Module, step_limit: Option<u64>) -> Ran {
    verify(module).unwrap_or_else(|error| panic!("{error}"));
    let (mut stdin, mut stdout, mut stderr) = (&b"one\r\n\nlast\r"[..], Vec::new(), Vec::new());
    let host = Host { args: &["arg".into()], stdin: &mut stdin, stdout: &mut stdout, stderr: &mut stderr, step_limit };
    let result = interpret(module, host);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { result, stdout: text(&stdout), stderr: text(&stderr) }
}

/// Integers of the kinds at which arithmetic goes wrong: small ones, shift counts, powers of two, masks and the ends.
pub fn any_word() -> impl Strategy<Value = u64> {
    let natural = prop_oneof![
        3 => 0..4u64,
        3 => 0..66u64,
        3 => (0..64u32).prop_map(|shift| 1u64 << shift),
        2 => (0..64u32).prop_map(|shift| u64::MAX >> shift),
        1 => (0..4u64).prop_map(|below| i64::MAX as u64 - below),
        2 => (any::<u64>(), 0..64u32).prop_map(|(word, shift)| word >> shift),
        1 => (any::<u64>(), 0..64u32).prop_map(|(word, shift)| word << shift),
    ];
    (natural, 0..4).prop_map(|(word, flip)| if flip == 0 { !word } else { word })
}
