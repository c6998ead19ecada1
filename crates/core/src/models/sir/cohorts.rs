//! Who leaves which stage when, without a timer for each cell.
//!
//! Durations are fixed, so those who catch it in one step go through every stage together, and leave in the order
//! that they came. One queue of words therefore holds the recovered, then the infected, then the exposed. A cell is in
//! it at most once, so no duration can make it longer than the band has cells.

use std::{collections::VecDeque, ops::Range};

use crate::lattice::Word;

#[derive(Clone, Copy)]
pub enum Stage {
    Recovered,
    Infected,
    Exposed,
}

#[derive(Clone, Copy)]
pub struct Cohort {
    /// The step in which it leaves its stage.
    due: u64,
    words: usize,
    pub people: u64,
}

#[derive(Default)]
pub struct Cohorts {
    words: VecDeque<Word>,
    stages: [VecDeque<Cohort>; 3],
    /// Where each stage's words start in the queue.
    starts: [usize; 3],
}

impl Cohorts {
    pub fn clear(&mut self) {
        self.words.clear();
        self.stages.iter_mut().for_each(VecDeque::clear);
        self.starts = [0; 3];
    }

    /// Adds a cohort to `stage`. The stages that come before it in an illness must be empty.
    #[inline(always)]
    pub fn add(&mut self, stage: Stage, due: u64, words: &[Word], people: u64) {
        if self.words.capacity() - self.words.len() < words.len() {
            // This queue is most of a large run's memory, too much to double.
            self.words.reserve_exact(words.len() + self.words.len() / 4);
        }
        self.words.extend(words);
        self.stages[stage as usize].push_back(Cohort { due, words: words.len(), people });
        self.starts[stage as usize + 1..].fill(self.words.len());
    }

    /// The oldest cohort of a stage, if it leaves in this step.
    #[inline(always)]
    pub fn due(&self, stage: Stage, step: u64) -> Option<(Cohort, [&[Word]; 2])> {
        let cohort = *self.stages[stage as usize].front().filter(|cohort| cohort.due == step)?;
        let start = self.starts[stage as usize];
        Some((cohort, self.slices(start..start + cohort.words)))
    }

    /// Moves the oldest exposed or infected cohort on to the next stage, for `steps`.
    #[inline(always)]
    pub fn advance(&mut self, from: Stage, steps: u64) {
        if let Some(cohort) = self.stages[from as usize].pop_front() {
            self.starts[from as usize] += cohort.words;
            self.stages[from as usize - 1].push_back(Cohort { due: cohort.due + steps, ..cohort });
        }
    }

    /// Forgets the oldest cohort of all, which is in `stage`.
    #[inline(always)]
    pub fn release(&mut self, stage: Stage) {
        if let Some(cohort) = self.stages[stage as usize].pop_front() {
            self.words.drain(..cohort.words);
            self.starts[stage as usize + 1..].iter_mut().for_each(|start| *start -= cohort.words);
        }
    }

    pub fn exposed(&self) -> impl Iterator<Item = Word> {
        self.words.range(self.starts[Stage::Exposed as usize]..).copied()
    }

    #[inline(always)]
    fn slices(&self, range: Range<usize>) -> [&[Word]; 2] {
        let (front, back) = self.words.as_slices();
        let split = front.len();
        [
            &front[range.start.min(split)..range.end.min(split)],
            &back[range.start.saturating_sub(split)..range.end.saturating_sub(split)],
        ]
    }
}
