//! What the targets under `fuzz/` do with one input. Each panics if it finds a bug.

use std::path::Path;

use crate::profile::Profile;
use crate::source::{MAX_ERRORS, Sources};
use crate::{check, ir, lower, report};

/// Source either has errors that render with their places, or lowers to valid IR.
pub fn source(bytes: &[u8]) {
    let mut sources = Sources::in_memory(&[("main.kel", bytes)]);
    let root = sources.load_root(Path::new("main.kel")).map_err(|error| vec![error]);
    match root.and_then(|root| check::check(&mut sources, root, false)) {
        Ok(program) => ir::verify(&lower::lower(&program, &sources, false)).unwrap_or_else(|error| panic!("{error}")),
        Err(errors) => {
            let text = sources.render(&errors, false);
            for at in errors.iter().take(MAX_ERRORS).filter_map(|error| Some(sources.location(error.span?))) {
                assert!(text.contains(&format!(":{}:{}\n", at.line, at.column)), "{at:?} is not in\n{text}");
            }
        }
    }
}

/// An error has a place in the text, and valid IR of either form prints as what reads back the same.
pub fn ir_text(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Ok(module) = ir::json::parse(text) {
        let printed = ir::json::print(&module);
        assert_eq!(ir::json::parse(&printed).map(|again| ir::json::print(&again)), Ok(printed));
    }
    match ir::parse(text) {
        Err(error) => assert!(text.get(error.range).is_some()),
        Ok(module) if ir::verify(&module).is_ok() => {
            let printed = ir::print(&module);
            let again = ir::parse(&printed).unwrap_or_else(|error| panic!("{error} in\n{printed}"));
            ir::verify(&again).unwrap_or_else(|error| panic!("{error} in\n{printed}"));
            assert_eq!(ir::print(&again), printed);
        }
        Ok(_) => {}
    }
}

/// A profile is refused or can be shown. The second try has its checksum put right, which no fuzzer could guess.
pub fn profile(bytes: &[u8]) {
    for bytes in [Some(bytes), with_checksum(bytes).as_deref()].into_iter().flatten() {
        if let Ok(profile) = Profile::decode(bytes) {
            let json: serde_json::Value = serde_json::from_str(&report::profile_json(&profile)).expect("it is JSON");
            let hot = report::grouped(json["hot_count"].as_u64().expect("a count is a whole number"));
            assert!(report::profile_text(&profile).contains(&format!("A count of {hot} or more is hot")));
        }
    }
}

/// The third word of a profile is the header's size, and the fourth is the checksum of the rest of the header.
fn with_checksum(bytes: &[u8]) -> Option<Vec<u8>> {
    let size = u64::from_le_bytes(*bytes.get(16..)?.first_chunk()?);
    let checksum = xxhash_rust::xxh3::xxh3_64(bytes.get(32..size as usize)?);
    Some([&bytes[..24], &checksum.to_le_bytes(), &bytes[32..]].concat())
}
