//! The standard library, which is Kelvin source embedded in the compiler.

macro_rules! embed {
    ($($name:literal)*) => {
        &[$((concat!("std/", $name), include_str!(concat!("../../runtime/std/", $name, ".kel")))),*]
    };
}

/// Pairs of an import path and its text.
pub const STANDARD_LIBRARY: &[(&str, &str)] = embed!("iter" "map" "os" "queue" "random" "result" "sort" "task" "text");

/// The import that offers a `pub` item of this name. For messages only.
pub fn library_with(name: &str) -> Option<&'static str> {
    let declared =
        |line: &'static str| line.strip_prefix("pub ")?.trim_start_matches("value ").split([' ', '(', '[']).nth(1);
    STANDARD_LIBRARY.iter().find(|(_, text)| text.lines().any(|line| declared(line) == Some(name))).map(|it| it.0)
}
