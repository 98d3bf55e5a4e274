//! Parts whose interest is in their calls.

use super::{chance, driver, helper, work};
use crate::random::Random;

/// Helpers of many sizes, each with several callers, of which few are hot. Neither size nor count alone tells the best.
pub fn calls(random: &mut Random, part: usize, case: usize) -> String {
    let (mut helpers, mut sites) = (String::new(), Vec::new());
    let kinds = [(1, 2), (1, 3), (4, 100), (2, 3), (4, 70), (5, 90), (14, 100)];
    for (index, (length, hottest)) in kinds.into_iter().enumerate() {
        let (name, length) = (format!("help{index}_{part}"), length + random.below(2));
        let mut body = work(random, length);
        if case > 2 && random.percent(50) {
            body = format!("if {} {{\nreturn {};\n}}\n{body}", chance(random, 20), random.below(100));
        }
        if case > 4 && index == kinds.len() - 1 {
            body += &format!("t += help2_{part}(t);\n");
        }
        helpers += &helper(&name, &body);
        for percent in [hottest, 2, 1] {
            let site = format!("if {} {{\nt += {name}(x ^ t);\n}}\n", chance(random, percent));
            sites.insert(random.below(sites.len() + 1), site);
        }
    }
    helpers + &driver(part, random.between(40, 80), &sites.concat())
}
