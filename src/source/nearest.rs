//! The name that the user probably meant.

/// Longer names are not compared, because comparing two takes time in the product of their lengths.
const LONGEST_NAME: usize = 64;

/// The candidate closest to `name`, if a slip of the fingers could explain the difference. A tie goes to the
/// alphabetically first, so the order of the candidates does not matter.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| text.chars().flat_map(char::to_lowercase).take(LONGEST_NAME + 1).collect::<String>();
    let wanted = letters(name);
    let length = wanted.chars().count();
    // Any short name is one edit from many others, so for those only the case may differ.
    let tolerance = match length {
        0..=2 => 0,
        3..=LONGEST_NAME => length / 3,
        _ => return None,
    };
    let close = candidates.into_iter().filter(|&candidate| candidate != name).filter_map(|candidate| {
        let offered = letters(candidate);
        if offered.chars().count().abs_diff(length) > tolerance {
            return None;
        }
        // The fewest insertions, deletions, replacements and swaps of neighbours.
        let distance = strsim::osa_distance(&wanted, &offered);
        (distance <= tolerance).then_some((distance, candidate))
    });
    close.min().map(|(_, candidate)| candidate)
}
