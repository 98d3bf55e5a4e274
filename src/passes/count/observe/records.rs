//! The code that counts for each kind of probe. `first` is the probe's first counter.

use super::new_global;
use crate::analysis::TripCount;
use crate::ir::{Binary, Builder, Const, Declarations, Edge, LARGEST_POWER, Record, Routine, Unary, Value};
use crate::passes::utils::write_iterations;
use crate::profile::{Trips, WATCH_BITS};

/// A loop that ends by some other test may have any bound, and their sum must not wrap.
const LONGEST_RUN: i64 = 1 << 20;
/// Each history has two bits of one word.
const HISTORY_BITS: i64 = 5;
/// Knuth's linear congruential generator for MMIX.
const DICE: (i64, i64) = (6364136223846793005, 1442695040888963407);

fn count_one_at(code: &mut Builder, first: u32, offset: Value) {
    let (counter, one) = (code.binary_int(Binary::Add, offset, first.into()), code.function.int(1));
    code.count(counter, one);
}

fn count(code: &mut Builder, counter: u32, amount: Value) {
    let counter = code.function.int(counter.into());
    code.count(counter, amount);
}

/// `tests_last` says that the iteration which fails the test is a whole one.
pub fn trips(code: &mut Builder, first: u32, passes: &TripCount, tests_last: bool) {
    let (length, zero) = (write_iterations(code, passes, tests_last, LONGEST_RUN), code.function.int(0));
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

/// Counts under the least power of two that is as large as this positive number.
pub fn size(code: &mut Builder, first: u32, size: Value) {
    let (below, bits) = (code.binary_int(Binary::Add, size, -1), code.function.int(64));
    let zeros = code.unary(Unary::LeadingZeros, below);
    let power = code.binary(Binary::Sub, bits, zeros);
    let bucket = code.binary_int(Binary::Min, power, LARGEST_POWER as i64);
    count_one_at(code, first, bucket);
}

/// Ends the builder's block, and goes on by `rest`. Which objects are watched follows no period that the program could share.
pub fn alive(code: &mut Builder, decls: &mut Declarations, first: u32, (object, record): (Value, Record), rest: Edge) {
    let (globals, dice) = (code.function.constant(Const::Globals), new_global(decls, "dice"));
    let last = code.load(decls, dice, globals);
    let scaled = code.binary_int(Binary::Mul, last, DICE.0);
    let thrown = code.binary_int(Binary::Add, scaled, DICE.1);
    code.store(dice, globals, thrown);
    let (is_watched, watch) =
        (code.binary_int(Binary::ULt, thrown, 1 << (64 - WATCH_BITS)), code.function.add_block(&[]));
    let others = f64::from((1 << WATCH_BITS) - 1);
    code.branch(is_watched, Edge::new(watch, &[]).with_count(1.0), rest.clone().with_count(others));

    code.block = watch;
    let record = code.function.int(record.as_u32().into());
    let alive = code.runtime(Routine::Watch, &[object, record])[0];
    let alive = code.binary_int(Binary::Max, alive, 1);
    size(code, first, alive);
    code.jump(rest);
}
