//! Makefile rules, which tell make and ninja what a build read.
//!
//! The two agree on few escapes, and ninja has none for `'`, `&` or `*`. So an input with such a name is listed through
//! a symbolic link with a plain one, in a folder beside the rule. Both tools take a link's date from its file.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::{Error, files};

/// The rule that goes in the file `depfile`. Each input also gets a rule of its own, as from `cc -MP`, so that make
/// goes on when one is deleted.
pub fn make_rule(depfile: &Path, target: &Path, inputs: &[PathBuf]) -> Result<Vec<u8>, Error> {
    let links = files::with_suffix(depfile, ".links");
    let can_link = is_portable(&links) && !files::is_stream(depfile);
    let (mut rule, mut empty_rules) = (escape(target, Place::Target)?, Vec::new());
    rule.push(b':');
    let mut seen = FxHashSet::default();
    for input in inputs.iter().filter(|input| seen.insert(*input)) {
        let name = if can_link && !is_portable(input) { link_to(input, &links)? } else { input.clone() };
        rule.push(b' ');
        rule.extend(escape(&name, Place::Prerequisite)?);
        empty_rules.extend(escape(&name, Place::Target)?);
        empty_rules.extend(b":\n");
    }
    rule.push(b'\n');
    Ok([rule, empty_rules].concat())
}

/// Whether make and ninja both read the escaped name as this file.
fn is_portable(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"+,-./_@!~(){} #$:".contains(byte);
    name.iter().all(is_plain) && !is_special(name) && !name.ends_with(b":")
}

/// Whether make takes the name for a home folder, a member of an archive or a target such as `.PHONY`, or trims it.
fn is_special(name: &[u8]) -> bool {
    let is_directive =
        matches!(name, [b'.', rest @ ..] if rest.iter().all(|it| it.is_ascii_uppercase() || *it == b'_'));
    is_directive || name.starts_with(b"~") || (name.contains(&b'(') && name.ends_with(b")")) || name.ends_with(b" ")
}

#[derive(PartialEq)]
enum Place {
    Target,
    Prerequisite,
}

/// As make reads it.
fn escape(path: &Path, place: Place) -> Result<Vec<u8>, Error> {
    let name = path.as_os_str().as_bytes();
    if is_special(name) || name.iter().any(|byte| byte.is_ascii_control() || b"=;|\\".contains(byte)) {
        return Err(Error::Usage(format!("--depfile cannot name `{}`, since make would misread it", path.display())));
    }
    let mut escaped = Vec::new();
    for &byte in name {
        match byte {
            b'$' => escaped.push(b'$'),
            b' ' | b'#' | b':' | b'*' | b'?' | b'[' => escaped.push(b'\\'),
            b'%' if place == Place::Target => escaped.push(b'\\'),
            _ => {}
        }
        escaped.push(byte);
    }
    Ok(escaped)
}

/// The link is relative, so that the project can move, and is named after where it leads, so that it is made once.
fn link_to(input: &Path, folder: &Path) -> Result<PathBuf, Error> {
    files::make_folder(folder)?;
    let input = files::in_real_folder(input);
    let way = pathdiff::diff_paths(&input, files::real_path(folder)).unwrap_or(input);
    let link = folder.join(format!("{:016x}", xxh3_64(way.as_os_str().as_bytes())));
    match std::os::unix::fs::symlink(&way, &link) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(Error::io("make the link", &link, &error)),
        _ => Ok(link),
    }
}

/// The prerequisites of the first rule that a C compiler wrote. It escapes only blanks, `#` and `$`.
pub(super) fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let (mut words, mut rest) = (vec![Vec::new()], rule);
    loop {
        let word = words.last_mut().expect("there is always one");
        rest = match rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', rest @ ..] | [b' ', rest @ ..] => {
                words.push(Vec::new());
                rest
            }
            [b'\\', byte @ (b' ' | b'\t' | b'#'), rest @ ..] | [b'$', byte @ b'$', rest @ ..] | [byte, rest @ ..] => {
                word.push(*byte);
                rest
            }
        };
    }
    let after_targets = words.into_iter().skip_while(|word| !word.ends_with(b":")).skip(1);
    after_targets.filter(|word| !word.is_empty()).map(|word| OsString::from_vec(word).into()).collect()
}
