//! The gate that every optional change passes, so that a wrong result can be bisected to one of them.

/// Only the pipeline's own thread asks the gate, so the numbers do not depend on how many threads there are.
#[derive(Default)]
pub struct Gate {
    limit: Option<u64>,
    /// How many changes have been asked for.
    pub asked: u64,
    /// The change whose number is the limit.
    pub last_allowed: Option<String>,
}

impl Gate {
    /// Lets the first `limit` changes through, or all of them.
    pub fn new(limit: Option<u64>) -> Gate {
        Gate { limit, ..Gate::default() }
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    pub fn allows(&mut self, describe: impl FnOnce() -> String) -> bool {
        self.asked += 1;
        if self.limit == Some(self.asked) {
            self.last_allowed = Some(describe());
        }
        self.limit.is_none_or(|limit| self.asked <= limit)
    }
}
