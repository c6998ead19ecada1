//! One step for a list of cases: who dies or recovers, and whom the others infect by scatter sampling.
//!
//! In the reference implementation each case draws its outcome, its number of hits, and then a target for each hit.
//! Here a group of 64 cases makes each of those draws together. Cases with more hits than one Philox block has words
//! for are compacted into a queue, so that later blocks also fill whole vectors. Most hits land on no one who can be
//! infected, so a cheap prefilter reads one cell, ignoring the grid's edges, before the exact rule is applied.

use super::{
    batched_draws::{Blocks, GROUP, Lanes, mask, padded},
    infection_set::InfectionSet,
};
use crate::{
    Site,
    models::town::{rules::Outcome, state::State, stream::case_word, transmission::Scatter},
    vector::{Simd, set_bits},
};

/// Long enough to fill the vectors of later blocks, and short enough for the L1 cache.
const QUEUE_LEN: usize = 16 * GROUP;

/// What the cases of all bands share in one step.
pub struct Step<'a> {
    /// The grid at the start of the step.
    pub cells: &'a [State],
    pub infections: &'a InfectionSet,
    /// `None` under gather sampling, or if no one can be infected.
    pub scatter: Option<&'a Scatter>,
    pub last_infectable_state: State,
    pub cases: Site,
    pub breakthroughs: Site,
}

/// The cases of a band that share an [`Outcome`] distribution, as cell numbers in no particular order.
#[derive(Clone, Default)]
pub struct Cases {
    pub numbers: Vec<u32>,
    /// The illnesses that end in this step: their indices in `numbers`, ascending, and their new states.
    ending: Vec<(u32, State)>,
}

/// Cases that have hits left to place.
struct Queue {
    len: usize,
    numbers: [u32; QUEUE_LEN],
    count_words: [u32; QUEUE_LEN],
}

/// Up to 64 cases, one per lane. `present` is the mask of the lanes in use.
struct Group<'a> {
    numbers: &'a Lanes,
    count_words: &'a Lanes,
    present: u64,
}

impl Cases {
    /// Changes no cell: infections go to the step's set, and outcomes wait for [`Self::end_illnesses`].
    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S, outcome: Outcome, step: &Step<'_>) {
        let (ends, mut blocks) = (outcome.ends(), Blocks::new());
        let mut queue = Queue { len: 0, numbers: [0; QUEUE_LEN], count_words: [0; QUEUE_LEN] };
        for (first, cases) in (0..).step_by(GROUP).zip(self.numbers.chunks(GROUP)) {
            let (numbers, present) = padded(cases);
            blocks.draw(simd, step.cases, &numbers, cases.len(), 0);
            let (outcomes, count_words) = (&blocks.0[case_word::OUTCOME], &blocks.0[case_word::HIT_COUNT]);
            let ending = present & mask(simd, outcomes, |word| ends.happens(word));
            for lane in set_bits(ending) {
                self.ending.push(((first + lane) as u32, outcome.decide(outcomes[lane])));
            }
            let group = Group { numbers: &numbers, count_words, present: present ^ ending };
            group.scatter(simd, step, 0, &blocks.0[case_word::FIRST_HIT..], &mut queue);
            if queue.len + GROUP > QUEUE_LEN || first + GROUP >= self.numbers.len() {
                queue.scatter_all(simd, step, &mut blocks);
            }
        }
    }

    /// Removes the cases that died or recovered, and calls `end` with the cell number and new state of each.
    #[inline(always)]
    pub fn end_illnesses(&mut self, mut end: impl FnMut(usize, State)) {
        // Going backwards ensures that the case which `swap_remove` moves into a gap is not also leaving.
        for (index, state) in self.ending.drain(..).rev() {
            end(self.numbers.swap_remove(index as usize) as usize, state);
        }
    }
}

impl Queue {
    /// Draws further blocks until the queue is empty. Each round compacts it in place, behind the read position.
    #[inline(always)]
    fn scatter_all<S: Simd>(&mut self, simd: S, step: &Step<'_>, blocks: &mut Blocks) {
        let mut block = 0;
        while let len @ 1.. = std::mem::take(&mut self.len) {
            block += 1;
            for first in (0..len).step_by(GROUP) {
                let cases = first..len.min(first + GROUP);
                let (numbers, present) = padded(&self.numbers[cases.clone()]);
                let (count_words, _) = padded(&self.count_words[cases.clone()]);
                blocks.draw(simd, step.cases, &numbers, cases.len(), block as u32);
                let group = Group { numbers: &numbers, count_words: &count_words, present };
                group.scatter(simd, step, block * blocks.0.len() - case_word::FIRST_HIT, &blocks.0, self);
            }
        }
    }
}

impl Group<'_> {
    /// Places one hit, from `first_hit` on, for each entry of `targets`, and queues the cases that have more.
    #[inline(always)]
    fn scatter<S: Simd>(&self, simd: S, step: &Step<'_>, first_hit: usize, targets: &[Lanes], queue: &mut Queue) {
        let Some(scatter) = step.scatter else { return };
        let (cells, last_infectable_state) = (step.cells, step.last_infectable_state);
        let Some(last_cell) = cells.len().checked_sub(1) else { return };
        for (hit, words) in (first_hit..).zip(targets) {
            let hitting = self.with_hit(simd, scatter, hit);
            if hitting == 0 {
                return;
            }
            let mut candidates = 0;
            for lane in set_bits(hitting) {
                let target = scatter.target_ignoring_edges(self.numbers[lane], words[lane]) as usize;
                candidates |= u64::from(cells[target.min(last_cell)] <= last_infectable_state) << lane;
            }
            for lane in set_bits(candidates) {
                if let Some(cell) = scatter.infectee(cells, self.numbers[lane], hit, words[lane], step.breakthroughs) {
                    step.infections.insert(cell);
                }
            }
        }
        let more = self.with_hit(simd, scatter, first_hit + targets.len());
        for (to, lane) in (queue.len..).zip(set_bits(more)) {
            (queue.numbers[to], queue.count_words[to]) = (self.numbers[lane], self.count_words[lane]);
        }
        queue.len += more.count_ones() as usize;
    }

    /// The mask of the cases that have hit number `hit`.
    #[inline(always)]
    fn with_hit<S: Simd>(&self, simd: S, scatter: &Scatter, hit: usize) -> u64 {
        let threshold = scatter.hit_probability(hit);
        self.present & mask(simd, self.count_words, |word| threshold.happens(word))
    }
}
