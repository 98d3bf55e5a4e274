//! Remembers the tasks of `std/task`, as `runtime/tasks.c` does, so that a deadlock can list them.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::machine::Machine;
use crate::ir::{Func, Pos, Routine, ShownFrame};

/// The nearest line outside the library, if there is one.
type Place = Option<(Func, Pos)>;

#[derive(Default)]
pub struct Tasks {
    /// By number: the coroutine, and where it was spawned.
    unfinished: BTreeMap<u64, (u64, Place)>,
    begun: u64,
    /// How many of those that nothing can wake any more were spawned at each place, and wait at each.
    lost: BTreeMap<(Place, Place), u64>,
    are_to_be_listed: bool,
}

impl Tasks {
    pub fn note(&mut self, routine: Routine, number: Option<u64>) {
        match (routine, number) {
            (Routine::TaskEnd, Some(number)) => _ = self.unfinished.remove(&number),
            (Routine::TaskReset, _) => *self = Tasks::default(),
            (Routine::TaskList, _) => self.are_to_be_listed = true,
            _ => {}
        }
    }
}

impl Machine<'_, '_> {
    pub fn begin_task(&mut self, coroutine: u64) -> u64 {
        let spawn = self.nearest(self.source_frames());
        self.tasks.begun += 1;
        self.tasks.unfinished.insert(self.tasks.begun, (coroutine, spawn));
        self.tasks.begun
    }

    fn nearest(&self, mut frames: impl Iterator<Item = ShownFrame>) -> Place {
        frames.find(|frame| !self.module.in_library(frame.pos)).map(|frame| (frame.func, frame.pos))
    }

    fn wait_of(&self, coroutine: u64) -> Place {
        self.nearest(self.suspended_frames(coroutine))
    }

    /// Between marking and sweeping.
    pub fn note_lost_tasks(&mut self) {
        let lost = self.tasks.unfinished.extract_if(.., |_, task| !self.heap.is_marked(task.0));
        for (_, (coroutine, spawn)) in Vec::from_iter(lost) {
            let wait = self.wait_of(coroutine);
            *self.tasks.lost.entry((spawn, wait)).or_default() += 1;
        }
    }

    pub fn task_list(&self) -> String {
        if !self.tasks.are_to_be_listed {
            return String::new();
        }
        let unfinished =
            self.tasks.unfinished.values().map(|&(coroutine, spawn)| ((spawn, self.wait_of(coroutine)), 1));
        let mut counts = BTreeMap::new();
        for ((spawn, wait), count) in unfinished.chain(self.tasks.lost.clone()) {
            let key = [spawn, wait].map(|place| {
                place.map(|(func, pos)| self.line(func, pos)).map(|(name, file, line)| (file, line, name))
            });
            *counts.entry(key).or_insert(0) += count;
        }
        let mut text = "waiting tasks:\n".to_owned();
        for (places, count) in counts {
            let [spawn, wait] = places
                .map(|it| it.map_or("the library".into(), |(file, line, name)| format!("{name} at {file}:{line}")));
            _ = writeln!(text, "  {count} in {wait}, spawned in {spawn}");
        }
        text
    }
}
