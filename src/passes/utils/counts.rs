//! The arithmetic of counts.

use crate::ir::MAX_COUNT;

/// `part / whole`, or 0 if the whole is. It is capped, because the whole may be a mere trace of a count.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(MAX_COUNT) } else { 0.0 }
}
