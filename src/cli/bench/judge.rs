//! Turns a comparison with a baseline into a status.

use crate::bench::{Baseline, Measure, Measured, Results};
use crate::cli::output;
use crate::cli::profile::some_names;
use crate::driver::Error;

/// Fails after a loss, and if the comparison could not have shown one.
pub fn judge(all: &[Results], baseline: &Baseline, measure: Measure) -> Result<(), Error> {
    let builds = || all.iter().flat_map(|results| results.builds.iter().map(move |build| (results, build)));
    let named = |is_wanted: fn(&Measured) -> bool| {
        Vec::from_iter(
            builds()
                .filter(|it| is_wanted(it.1))
                .map(|(results, build)| format!("{} {}", results.name, build.kind.name())),
        )
    };
    let (losses, unsaved) =
        (named(|it| it.change.is_some_and(|change| change.is_loss())), named(|it| it.change.is_none()));
    if measure == Measure::Instructions
        && builds().any(|(_, build)| build.instructions.map(|it| it.1) != baseline.counter())
    {
        return Err(Error::Input(
            "the baseline's instructions were counted by a processor, and this one cannot: save it again here".into(),
        ));
    } else if unsaved.len() == builds().count() {
        return Err(Error::Input("the baseline has none of these builds".into()));
    } else if !unsaved.is_empty() {
        output::warning(&format!("the baseline lacks {}", some_names(&unsaved)));
    }
    if losses.is_empty() {
        Ok(())
    } else {
        Err(Error::Input(format!("a loss against the baseline: {}", some_names(&losses))))
    }
}
