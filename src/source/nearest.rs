//! The name that the user probably meant.

/// Longer names are not compared, because comparing two takes time in the product of their lengths.
const LONGEST_NAME: usize = 64;

/// The candidate closest to `name`, if a slip of the fingers could explain the difference. A tie goes to the
/// alphabetically first, so the order of the candidates does not matter.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |text: &str| text.chars().flat_map(char::to_lowercase).take(LONGEST_NAME + 1).collect::<Vec<_>>();
    let wanted = letters(name);
    // Any short name is one edit from many others, so for those only the case may differ.
    let tolerance = match wanted.len() {
        0..=2 => 0,
        length @ 3..=LONGEST_NAME => length / 3,
        _ => return None,
    };
    let close = candidates.into_iter().filter(|&candidate| candidate != name).filter_map(|candidate| {
        let offered = letters(candidate);
        let distance = (offered.len().abs_diff(wanted.len()) <= tolerance).then(|| edit_distance(&wanted, &offered))?;
        (distance <= tolerance).then_some((distance, candidate))
    });
    close.min().map(|(_, candidate)| candidate)
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut above: Vec<usize> = (0..=b.len()).collect();
    let mut two_above = above.clone();
    let mut row = above.clone();
    for i in 0..a.len() {
        row[0] = i + 1;
        for j in 0..b.len() {
            row[j + 1] = (above[j] + usize::from(a[i] != b[j])).min(above[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                row[j + 1] = row[j + 1].min(two_above[j - 1] + 1);
            }
        }
        std::mem::swap(&mut two_above, &mut above);
        std::mem::swap(&mut above, &mut row);
    }
    above[b.len()]
}
