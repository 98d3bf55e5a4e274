//! Property tests. Those of the analyses of values turn each claim into a check, and let the interpreter run it.

mod aliasing;
mod graphs;
mod induction;

use proptest::prelude::*;

/// Mostly small, and often at an end of the integers.
fn edgy_int() -> impl Strategy<Value = i64> {
    let near = |centre: i64| (-9..=9i64).prop_map(move |offset| centre.wrapping_add(offset));
    prop_oneof![4 => near(0), 2 => near(i64::MIN), 1 => near(1 << 62), 1 => any::<i64>()]
}
