//! The answer turns a function's calls of itself into jumps, with an accumulator where one operation follows.

use super::{Assignment, as_it_is, calls, read, run_passes};
use crate::course::programs;
use crate::ir::json;

pub const ASSIGNMENT: Assignment = Assignment {
    name: "tre",
    about: "Turn tail recursion into loops",
    unit: "calls",
    advice: "A call whose result only goes through one `add`, `mul`, `and`, `or` or `xor` can become a jump too.",
    part: programs::recursion,
    prepare: as_it_is,
    solve: |given| Ok(json::to_form(&run_passes(read(given), "tre", None)?.module)),
    only: None,
    bill: |answer| Ok(calls(answer.measured)),
};
