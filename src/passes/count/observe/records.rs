//! The code that counts for each kind of probe. `first` is the probe's first counter.

use super::new_global;
use crate::analysis::TripCount;
use crate::ir::{Binary, Builder, Const, Declarations, Op, Unary, Value};
use crate::passes::utils::write_trip_count;
use crate::profile::{LARGEST_GROWTH, Trips};

/// A loop that ends by some other test may have any bound, and their sum must not wrap.
const LONGEST_RUN: i64 = 1 << 20;
/// Each history has two bits of one word.
const HISTORY_BITS: i64 = 5;

fn count_one_at(code: &mut Builder, first: u32, offset: Value) {
    let args = [code.binary_int(Binary::Add, offset, first.into()), code.function.int(1)];
    code.act(Op::Count, &args);
}

fn count(code: &mut Builder, counter: u32, amount: Value) {
    let counter = code.function.int(counter.into());
    code.act(Op::Count, &[counter, amount]);
}

/// `tests_last` says that the iteration which fails the test is a whole one.
pub fn trips(code: &mut Builder, first: u32, passes: &TripCount, tests_last: bool) {
    let ((passes_once, further), zero) = (write_trip_count(code, passes), code.function.int(0));
    let further = code.binary_int(Binary::UMin, further, LONGEST_RUN);
    let passed = code.binary_int(Binary::Add, further, 1);
    let passed = code.select(passes_once, passed, zero);
    let length = code.binary_int(Binary::Add, passed, tests_last.into());
    let bucket = code.binary_int(Binary::Min, length, Trips::LONG_RUNS as i64);
    count_one_at(code, first, bucket);
    let is_short = code.binary_int(Binary::Le, length, Trips::EXACT as i64);
    let iterations = code.select(is_short, zero, length);
    count(code, first + Trips::LONG_ITERATIONS as u32, iterations);
}

/// A two-level predictor (Yeh and Patt, 1991): the branch's last outcomes choose a counter from 0 to 3, which moves towards
/// the next one. It learns any pattern with a period of up to 6.
pub fn misses(code: &mut Builder, decls: &mut Declarations, first: u32, condition: Value) {
    let (globals, one) = (code.function.constant(Const::Globals), code.function.int(1));
    let fields = ["history", "predictor"].map(|purpose| new_global(decls, purpose));
    let [history, table] = fields.map(|field| code.load(decls, field, globals));
    let (outcome, shift) = (code.unary(Unary::BoolToInt, condition), code.binary_int(Binary::Shl, history, 1));
    let state = code.binary(Binary::UShr, table, shift);
    let state = code.binary_int(Binary::And, state, 3);
    let predicted = code.binary_int(Binary::UShr, state, 1);
    let missed = code.binary(Binary::Xor, predicted, outcome);
    count(code, first, one);
    count(code, first + 1, missed);

    let (up, down) = (code.binary_int(Binary::Add, state, 1), code.binary_int(Binary::Add, state, -1));
    let (up, down) = (code.binary_int(Binary::Min, up, 3), code.binary_int(Binary::Max, down, 0));
    let next = code.select(condition, up, down);
    let change = code.binary(Binary::Xor, state, next);
    let change = code.binary(Binary::Shl, change, shift);
    let longer = code.binary(Binary::Or, shift, outcome);
    let updated =
        [code.binary_int(Binary::And, longer, (1 << HISTORY_BITS) - 1), code.binary(Binary::Xor, table, change)];
    fields.into_iter().zip(updated).for_each(|(field, value)| code.store(field, globals, value));
}

/// Counts under the least power of two that is as much as is needed.
pub fn growth(code: &mut Builder, first: u32, needed: Value) {
    let (below, bits) = (code.binary_int(Binary::Add, needed, -1), code.function.int(64));
    let zeros = code.unary(Unary::LeadingZeros, below);
    let power = code.binary(Binary::Sub, bits, zeros);
    let bucket = code.binary_int(Binary::Min, power, LARGEST_GROWTH as i64);
    count_one_at(code, first, bucket);
}
