//! Who leaves which stage when, without a timer for each cell.
//!
//! Durations are fixed, so those who catch it in one step go through every stage together, and leave in the order
//! that they came. One queue therefore holds the recovered, then the infected, then the exposed. A cell is in it at
//! most once, so no duration can make it longer than the band has cells.

use crate::lattice::{Cells, Queue, Word};

#[derive(Clone, Copy)]
pub enum Stage {
    Recovered,
    Infected,
    Exposed,
}

pub struct Cohort {
    /// The step in which it leaves its stage.
    due: u64,
    people: u64,
}

#[derive(Default)]
pub struct Cohorts {
    queue: Queue<Cohort>,
    /// Where each stage's cohorts start in the queue, and where the last end.
    starts: [usize; 4],
}

impl Cohorts {
    pub fn clear(&mut self) {
        self.queue.clear();
        self.starts = [0; _];
    }

    /// Adds a cohort to `stage`. The stages that come before it in an illness must be empty.
    #[inline(always)]
    pub fn add(&mut self, stage: Stage, due: u64, cells: Cells<'_>, people: u64) {
        self.queue.push(Cohort { due, people }, cells);
        self.starts[stage as usize + 1..].iter_mut().for_each(|start| *start += 1);
    }

    /// If the oldest cohort of a stage leaves it in this step, returns its cells and their number.
    ///
    /// It then spends `next_steps` in the next stage. Without any it is forgotten, and must be the oldest of all.
    #[inline(always)]
    pub fn leave(&mut self, stage: Stage, step: u64, next_steps: Option<u64>) -> Option<(Cells<'_>, u64)> {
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

    /// Where the next step is likely to read and write.
    #[inline(always)]
    pub fn storage_ahead(&self) -> [&[u32]; 3] {
        [self.starts[Stage::Recovered as usize], self.starts[Stage::Infected as usize], self.queue.len()]
            .map(|index| self.queue.storage_from(index))
    }

    pub fn exposed(&self) -> impl Iterator<Item = Word> {
        (self.starts[Stage::Exposed as usize]..self.queue.len()).flat_map(|index| self.queue.cells(index).words())
    }
}
