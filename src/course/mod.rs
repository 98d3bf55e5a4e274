//! The course's assignments, and how an answer to one is graded. `docs/course/assignments/` has the handouts.
//!
//! An answer is a filter from IR to IR, like a plugin. It is given generated programs with their true counts. Each result must
//! keep the assignment's rules and print what the program printed. Its cost is then set between that of the program as it
//! came and that of Kelvin's own result. No clock is read, so a score repeats exactly.

mod assignments;
mod case;
mod grade;
mod measure;
mod programs;

pub use assignments::{ASSIGNMENTS, Assignment};
pub use case::{CASES, Case};
pub use grade::{Grade, Mark, grade, smallest_failure};
