//! How names, types and literals are written.

use std::fmt::Write;

use crate::ir::{Attributes, Const, Lanes, Storage, Type};

pub const STORAGES: [(&str, Storage); 8] = [
    ("int", Storage::Int),
    ("u32", Storage::U32),
    ("c_int", Storage::I32),
    ("byte", Storage::Byte),
    ("float", Storage::Float),
    ("bool", Storage::Bool),
    ("ref", Storage::Ref),
    ("code", Storage::Code),
];

/// The constants that are written as a word, which therefore cannot name a value.
pub const NAMED_CONSTANTS: [(&str, Const); 13] = [
    ("true", Const::Bool(true)),
    ("false", Const::Bool(false)),
    ("null", Const::Null),
    ("no_code", Const::NoCode),
    ("globals", Const::Globals),
    ("zeros#i8x16", Const::Zeros(Lanes::I8)),
    ("zeros#i16x8", Const::Zeros(Lanes::I16)),
    ("zeros#i32x4", Const::Zeros(Lanes::I32)),
    ("zeros#i64x2", Const::Zeros(Lanes::I64)),
    ("zeros#f64x2", Const::Zeros(Lanes::F64)),
    ("inf", Const::Float(f64::INFINITY.to_bits())),
    ("-inf", Const::Float(f64::NEG_INFINITY.to_bits())),
    ("nan", Const::Float(0x7ff8_0000_0000_0000)),
];

/// Comes before the bits, in hexadecimal, of any other NaN.
pub const NAN_PREFIX: &str = "nan#";

pub fn attribute_flags(attributes: &mut Attributes) -> [(&'static str, &mut bool); 5] {
    let Attributes { cold, inline, noinline, synthetic, small } = attributes;
    [("cold", cold), ("inline", inline), ("noinline", noinline), ("synthetic", synthetic), ("small", small)]
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '[' | ']' | '#' | '?')
}

/// The name itself if it reads back as one word, and otherwise in quotes.
pub fn name(name: &str) -> String {
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit() && c != '.');
    if starts_well && name.chars().all(is_word_char) { name.into() } else { quoted(name.as_bytes()) }
}

/// `Tree.left` or `sum.3`. A word is split at its last dot, so a second part with a dot of its own is quoted.
pub fn dotted(first: &str, second: &str) -> String {
    let is_bare = !second.is_empty() && second.chars().all(|c| is_word_char(c) && c != '.');
    format!("{}.{}", name(first), if is_bare { second.into() } else { quoted(second.as_bytes()) })
}

pub fn quoted(bytes: &[u8]) -> String {
    fn escape(text: &mut String, bytes: &[u8]) {
        bytes.iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    let mut text = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => text.extend(['\\', c]),
                '\n' => text.push_str("\\n"),
                '\t' => text.push_str("\\t"),
                c if c.is_control() => escape(&mut text, c.encode_utf8(&mut [0; 4]).as_bytes()),
                c => text.push(c),
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text + "\""
}

pub fn storage(storage: Storage) -> &'static str {
    STORAGES.iter().find(|(_, known)| *known == storage).expect("every storage has a name").0
}

pub fn storage_named(word: &str) -> Option<Storage> {
    STORAGES.iter().find(|(name, _)| *name == word).map(|(_, storage)| *storage)
}

pub fn ty(ty: Type) -> &'static str {
    if let Type::Vector(lanes) = ty { lanes.name() } else { storage(ty.into()) }
}

pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        text.extend([if index == 0 { "" } else { ", " }, item.as_ref()]);
    }
    text
}

/// `(int, ref)`
pub fn type_list(types: &[Type]) -> String {
    format!("({})", list(types.iter().copied().map(ty)))
}

/// Nothing, ` -> int` or ` -> (int, ref)`.
pub fn results(types: &[Type]) -> String {
    match types {
        [] => String::new(),
        [only] => format!(" -> {}", ty(*only)),
        _ => format!(" -> {}", type_list(types)),
    }
}

/// With the digits that read back exactly.
pub fn number(count: f64) -> String {
    format!("{count:?}").trim_end_matches(".0").into()
}

/// A count as it is saved: a mere trace in a measured function is 0.
pub fn without_trace(count: f64, is_measured: bool) -> f64 {
    if is_measured && (0.0..crate::ir::NEVER_RAN).contains(&count) { 0.0 } else { count }
}

/// ` count 12`, or nothing for 0.
pub fn count(keyword: &str, count: f64, is_measured: bool) -> String {
    if without_trace(count, is_measured) == 0.0 { String::new() } else { format!(" {keyword} {}", number(count)) }
}
