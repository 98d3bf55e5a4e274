//! Damaged programs get errors that render, and never a panic.

use super::{check_text, correct_programs};

#[test]
fn removing_or_repeating_a_word_never_panics() {
    const TRIES_PER_PROGRAM: usize = 12;
    let mut rejected = 0;
    for path in correct_programs() {
        let text = std::fs::read_to_string(path).unwrap();
        let words: Vec<&str> = text.split_inclusive(|letter: char| !letter.is_alphanumeric()).collect();
        for at in (0..words.len()).step_by(words.len().div_ceil(TRIES_PER_PROGRAM)) {
            let (before, after) = (words[..at].concat(), words[at + 1..].concat());
            for damaged in [before.clone() + &after, before.clone() + words[at] + words[at / 2] + &after, before] {
                if let (sources, Err(errors)) = check_text(&damaged) {
                    assert!(sources.render(&errors, false).starts_with("error: "), "{damaged}");
                    rejected += 1;
                }
            }
        }
    }
    assert!(rejected > 1000);
}
