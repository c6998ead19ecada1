//! The timing of stages, without a timer for each cell.
//!
//! Stages have fixed lengths, so the people who are infected in one step form a *cohort* that goes through every stage
//! together, and cohorts leave a stage in the order in which they entered it. One queue therefore holds the recovered
//! cohorts, then the infected, then the exposed. A cell is in the queue at most once, however long the stages are.

use crate::lattice::{CellSlice, ListQueue, Word};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Recovered,
    Infected,
    Exposed,
}

#[derive(Clone)]
pub struct Cohort {
    /// The step in which the cohort leaves its stage.
    due: u64,
    people: u64,
}

#[derive(Clone, Default)]
pub struct Cohorts {
    queue: ListQueue<Cohort>,
    /// The index of each stage's first cohort in the queue, followed by the queue's length.
    starts: [usize; 4],
}

impl Cohorts {
    pub fn clear(&mut self) {
        self.queue.clear();
        self.starts = [0; _];
    }

    /// Appends a cohort to `stage`. The stages that come earlier in an illness must be empty.
    #[inline(always)]
    pub fn add(&mut self, stage: Stage, due: u64, cells: CellSlice<'_>, people: u64) {
        self.queue.push(Cohort { due, people }, cells);
        self.starts[stage as usize + 1..].iter_mut().for_each(|start| *start += 1);
    }

    /// If the oldest cohort of `stage` is due in `step`, moves it on, and returns its cells and their number.
    ///
    /// The cohort then spends `next_steps` in the next stage. With `None` it is dropped, and must be the oldest of all.
    #[inline(always)]
    pub fn advance_due(&mut self, stage: Stage, step: u64, next_steps: Option<u64>) -> Option<(CellSlice<'_>, u64)> {
        let oldest = self.starts[stage as usize];
        if oldest == self.starts[stage as usize + 1] || self.queue.label(oldest).due != step {
            return None;
        }
        let cohort = self.queue.label(oldest);
        let people = cohort.people;
        let Some(steps) = next_steps else {
            self.starts[stage as usize + 1..].iter_mut().for_each(|start| *start -= 1);
            return self.queue.pop().map(|cells| (cells, people));
        };
        cohort.due += steps;
        self.starts[stage as usize] += 1;
        Some((self.queue.cells(oldest), people))
    }

    /// For prefetching: the parts of the queue that the next step is likely to read and write.
    #[inline(always)]
    pub fn next_accesses(&self) -> [&[u32]; 3] {
        [self.starts[Stage::Recovered as usize], self.starts[Stage::Infected as usize], self.queue.len()]
            .map(|index| self.queue.storage_from(index))
    }

    /// The cohorts of a stage, oldest first, each with the step in which it leaves the stage.
    pub fn of_stage(&mut self, stage: Stage) -> impl Iterator<Item = (u64, CellSlice<'_>)> {
        let indices = self.starts[stage as usize]..self.starts[stage as usize + 1];
        let dues: Vec<_> = indices.clone().map(|index| self.queue.label(index).due).collect();
        dues.into_iter().zip(indices.map(|index| self.queue.cells(index)))
    }

    pub fn exposed(&self) -> impl Iterator<Item = Word> {
        (self.starts[Stage::Exposed as usize]..self.queue.len()).flat_map(|index| self.queue.cells(index).words())
    }
}
