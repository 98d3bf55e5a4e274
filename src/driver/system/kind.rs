//! The kinds of file that Kelvin writes, and how it knows its own work by the contents.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};

use crate::backend::PROGRAM_COMMENT;
use crate::profile::MAGIC;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Executable,
    Object,
    Runtime,
    Profile,
    Page,
    ManPage,
    /// Anything else, such as a listing or a chart. It has no default name, so it need never be recognized.
    Text,
}

/// Enough for the title of a page, and for the index of the runtime's symbols.
const HEAD_BYTES: u64 = 16 << 10;

impl Kind {
    /// Completes "it is not …".
    pub fn description(self) -> &'static str {
        match self {
            Kind::Executable => "a Kelvin program",
            Kind::Object => "a Kelvin object",
            Kind::Runtime => "Kelvin's runtime",
            Kind::Profile => "a Kelvin profile",
            Kind::Page => "a Kelvin report",
            Kind::ManPage => "one of Kelvin's man pages",
            Kind::Text => "Kelvin's",
        }
    }

    /// The kind of a regular file that any release of Kelvin made.
    pub fn of(path: &Path) -> Option<Kind> {
        let mut file = path.is_file().then(|| File::open(path).ok())??;
        let mut bytes = Vec::new();
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
        if bytes.starts_with(MAGIC) {
            Some(Kind::Profile)
        } else if bytes.starts_with(b"!<arch>\n") {
            contains(&bytes, "kelvin_main\0").then_some(Kind::Runtime)
        } else if bytes.starts_with(b"<!doctype html>") {
            contains(&bytes, "<title>Kelvin report</title>").then_some(Kind::Page)
        } else if object::FileKind::parse(&*bytes).is_ok() {
            file.read_to_end(&mut bytes).ok()?;
            of_machine_code(&object::File::parse(&*bytes).ok()?)
        } else {
            let is_title = |line: &str| line.starts_with(".TH kelvin") && line.contains(" \"kelvin ");
            String::from_utf8_lossy(&bytes).lines().take(3).any(is_title).then_some(Kind::ManPage)
        }
    }
}

/// A C program that only calls Kelvin is the user's own, though it holds the runtime.
fn of_machine_code(file: &object::File) -> Option<Kind> {
    if file.kind() == ObjectKind::Relocatable {
        let is_ours = |symbol: object::Symbol| {
            let name = symbol.name().unwrap_or_default();
            name.starts_with("_kel.") || (symbol.kind() == SymbolKind::File && name == "kelvin")
        };
        return file.symbols().any(is_ours).then_some(Kind::Object);
    }
    let has_main = file.symbols().any(|symbol| matches!(symbol.name(), Ok("kel.main" | "_kel.main")));
    let comments = file.section_by_name(".comment").and_then(|section| section.data().ok()).unwrap_or_default();
    (has_main || contains(comments, PROGRAM_COMMENT)).then_some(Kind::Executable)
}

fn contains(bytes: &[u8], part: &str) -> bool {
    bytes.windows(part.len()).any(|window| window == part.as_bytes())
}
