//! Rounds the figures in a reason so that its sum or comparison is true as printed.
//!
//! A pass tests exact numbers and hands over its answer. Figures get more digits until they give the same one.

/// The significant digits of a figure, unless it needs more.
const FEWEST_DIGITS: usize = 3;
/// Figures that need more than this are a tie, which an error of floating point has broken.
const MOST_DIGITS: usize = 8;
/// All that an `f64` is sure to get right.
const EXACT_DIGITS: usize = 15;

/// To `digits` significant digits, but never coarser than a whole number.
fn significant(value: f64, digits: usize) -> f64 {
    let whole_digits = if value.is_normal() { value.abs().log10().floor() as isize + 1 } else { 0 };
    with_decimals(value, digits.saturating_add_signed(-whole_digits))
}

fn with_decimals(value: f64, decimals: usize) -> f64 {
    format!("{value:.decimals$}").parse().expect("a printed number parses")
}

/// A count that is compared with nothing. Passes scale counts, so it may have a fraction.
pub fn rounded(value: f64) -> f64 {
    significant(value, FEWEST_DIGITS)
}

pub fn sign(is_reached: bool) -> &'static str {
    if is_reached { "≥" } else { "<" }
}

/// `value` with at least `decimals` decimals, on its own side of `limit`, and not shown as 0 unless it is.
fn beside(value: f64, decimals: usize, limit: f64, is_reached: bool) -> String {
    let (limit, most) = (significant(limit, EXACT_DIGITS), decimals + MOST_DIGITS);
    let is_true = |shown: f64| (shown >= limit) == is_reached;
    let is_telling = |shown: f64| shown != 0.0 || with_decimals(value, most) == 0.0;
    match (decimals..=most).map(|it| (it, with_decimals(value, it))).find(|it| is_true(it.1) && is_telling(it.1)) {
        Some((decimals, shown)) => format!("{shown:.decimals$}"),
        None if is_reached => limit.to_string(),
        None => format!("{:.most$}", limit - 0.1f64.powi(most as i32)),
    }
}

/// Such as `0.549 < 0.55`.
pub fn compare(value: f64, decimals: usize, limit: f64, is_reached: bool) -> String {
    let shown = beside(value, decimals, limit, is_reached);
    format!("{shown} {} {}", sign(is_reached), significant(limit, EXACT_DIGITS))
}

/// A share from 0 to 1 in percent, on its own side of `limit`. Only all is 100.
pub fn percent_beside(share: f64, decimals: usize, limit: f64, is_reached: bool) -> String {
    let is_short_of_all = |&decimals: &usize| with_decimals(100.0 * share, decimals) < 100.0;
    let decimals = (decimals..MOST_DIGITS).find(is_short_of_all).unwrap_or(decimals);
    beside(100.0 * share, decimals, 100.0 * limit, is_reached)
}

/// Such as `29.9% < 30%`.
pub fn compare_shares(share: f64, decimals: usize, limit: f64, is_reached: bool) -> String {
    let shown = percent_beside(share, decimals, limit, is_reached);
    format!("{shown}% {} {}%", sign(is_reached), percent(limit))
}

/// A share in percent, with all its digits and none of the noise of floating point.
pub fn percent(share: f64) -> f64 {
    significant(100.0 * share, EXACT_DIGITS)
}

/// The product of figures that are printed as they are.
pub fn product(factors: &[f64]) -> f64 {
    significant(factors.iter().product(), EXACT_DIGITS)
}

/// Rounds `factors` so that their [`product`] with `scale` stays on its own side of `limit`.
pub fn factors<const N: usize>(factors: [f64; N], scale: f64, limit: f64, is_reached: bool) -> [f64; N] {
    let total = |shown: &[f64; N]| product(&[product(shown), scale]);
    let with_digits = |digits| factors.map(|factor| significant(factor, digits));
    let found = (FEWEST_DIGITS..=MOST_DIGITS).map(with_digits).find(|shown| (total(shown) >= limit) == is_reached);
    found.unwrap_or_else(|| {
        let mut shown = with_digits(MOST_DIGITS);
        shown[0] = significant(shown[0] * if is_reached { 1.000001 } else { 0.999999 }, MOST_DIGITS);
        shown
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comparison_gets_the_digits_that_make_it_true() {
        assert_eq!(compare(200.0, 2, 0.55, true), "200.00 ≥ 0.55");
        assert_eq!(compare(0.54999, 2, 0.55, false), "0.54999 < 0.55");
        assert_eq!(compare(0.5541, 2, 0.554, true), "0.554 ≥ 0.554");
        assert_eq!(compare(0.00002, 2, 0.55, false), "0.00002 < 0.55");
        assert_eq!(compare_shares(0.2996, 0, 0.3, false), "29.96% < 30%");
        assert_eq!(compare_shares(0.55, 0, 0.55, true), "55% ≥ 55%");
        assert_eq!(compare_shares(0.9996, 0, 0.3, true), "99.96% ≥ 30%");
        assert_eq!(compare_shares(1.0, 0, 0.3, true), "100% ≥ 30%");
    }

    #[test]
    fn a_tie_falls_as_the_pass_saw_it() {
        assert_eq!(compare(0.55f64.next_down(), 2, 0.55, false), "0.5499999999 < 0.55");
        let [saved, calls] = factors([7.0, 1000.0], 1.15, 8050.0, false);
        assert_eq!((saved, calls, product(&[saved, calls, 1.15])), (6.999993, 1000.0, 8049.99195));
    }

    #[test]
    fn a_product_is_that_of_the_printed_factors() {
        assert_eq!(factors([9.48725, 25600.2], 8.0, 183072.0, true), [9.49, 25600.0]);
        assert_eq!(product(&[9.49, 25600.0, 8.0]), 1943552.0);
        assert_eq!(factors([9.48725, 25600.0], 8.0, 1943000.0, false), [9.487, 25600.0]);
        assert_eq!(factors([7.0, 0.0], 8.0, 6.0, false), [7.0, 0.0]);
    }
}
