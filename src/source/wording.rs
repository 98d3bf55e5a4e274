//! The phrases that messages of every kind are made of.

use std::fmt::Display;

use super::did_you_mean;

/// "1 argument", "2 arguments".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "`a`, `b` and `c`". A long list ends in a count of the rest.
pub fn listed(names: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    const SHOWN: usize = 8;
    let mut names = names.into_iter();
    let mut words: Vec<String> = names.by_ref().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => {}
        rest => words.push(format!("{rest} more")),
    }
    match words.split_last() {
        Some((last, others @ [_, ..])) => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// A name or path with its control characters spelled out, so that it cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// The error for a knob or a pass that does not exist.
pub fn unknown_name<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest = did_you_mean(name, known);
    let hint = nearest.map_or("`kelvin opt --list` lists them".into(), |it| format!("did you mean `{it}`?"));
    format!("there is no {kind} `{name}`: {hint}")
}
