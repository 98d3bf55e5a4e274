//! The names of files and functions, as profiles compare them.

use std::borrow::Cow;

pub use crate::ir::is_library;

/// The name without the numbers that make it unique, which follow the order of imports: `f.value` for `f#2.value`.
pub fn plain_name(name: &str) -> Cow<'_, str> {
    let Some((first, rest)) = name.split_once('#') else { return name.into() };
    let parts = rest.split('#').map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()));
    std::iter::once(first).chain(parts).collect::<String>().into()
}
