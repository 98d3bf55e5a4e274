//! Checks the rules that every pass may rely on and must keep, and stops at the first that is broken.

mod body;
mod declarations;
mod operands;
#[cfg(test)]
mod tests;

use std::fmt;

use super::{Function, Module};

pub(super) use operands::{ResultType, result_type};

/// A broken rule.
#[derive(Clone, PartialEq, Debug)]
pub struct VerifyError {
    /// The name of the function at fault, unless it is a declaration.
    pub function: Option<String>,
    /// The block and the instruction, as they are printed.
    pub place: Option<String>,
    pub message: String,
}

impl VerifyError {
    fn in_function(function: &Function, place: Option<String>, message: String) -> VerifyError {
        VerifyError { function: Some(function.name.clone()), place, message }
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.function, &self.place) {
            (Some(function), Some(place)) => write!(f, "in `{function}`, {place}: {}", self.message),
            (Some(function), None) => write!(f, "in `{function}`: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for VerifyError {}

/// Success, or what is wrong; the caller knows where.
type Checked = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
use require;

/// Checks everything but the balance of counts, which is [`verify_flow`]'s job.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    declarations::check(module).map_err(|message| VerifyError { function: None, place: None, message })?;
    for (_, function) in module.defined() {
        declarations::check_header(module, function)
            .map_err(|message| VerifyError::in_function(function, None, message))?;
    }
    module.defined().try_for_each(|(_, function)| body::check(module, function))
}

/// As [`verify`], for a module of which only this function's body has changed since it passed.
pub fn verify_function(module: &Module, function: &Function) -> Result<(), VerifyError> {
    declarations::check_header(module, function)
        .map_err(|message| VerifyError::in_function(function, None, message))?;
    body::check(module, function)
}

/// Counts are capped, so that deep nests of loops stay finite.
pub const MAX_COUNT: f64 = 1e30;

/// Checks that what enters each block with edges also leaves it, up to rounding. Where a count has reached
/// [`MAX_COUNT`], the flow beyond it is lost to the whole function, and there is nothing to check.
pub fn verify_flow(function: &Function) -> Result<(), VerifyError> {
    const ABSOLUTE_SLACK: f64 = 0.5;
    const RELATIVE_SLACK: f64 = 0.001;
    if function.blocks.values().any(|data| data.terminator.outflow() >= MAX_COUNT * (1.0 - RELATIVE_SLACK)) {
        return Ok(());
    }
    let inflows = function.block_counts();
    for (block, data) in function.blocks.iter().filter(|(_, data)| !data.terminator.edges.is_empty()) {
        let (inflow, outflow) = (inflows[block], data.terminator.outflow());
        let balanced = (inflow - outflow).abs() <= ABSOLUTE_SLACK + RELATIVE_SLACK * inflow.max(outflow);
        if !balanced {
            let message = format!("a count of {inflow} enters, but {outflow} leaves");
            return Err(VerifyError::in_function(function, Some(block.to_string()), message));
        }
    }
    Ok(())
}

fn check_count(count: f64) -> Checked {
    require!(count.is_finite() && count >= 0.0, "the count {count} is negative or not finite");
    Ok(())
}

fn check_pos(module: &Module, pos: super::Pos) -> Checked {
    require!(!pos.is_known() || module.decls.files.is_valid(pos.file), "the position is in no file of the module");
    module.training.probes.seen(pos).iter().flat_map(|seen| seen.counts()).try_for_each(check_count)
}
