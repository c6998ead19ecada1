//! One step of a list of cases: who dies or recovers, and where the others' hits land.
//!
//! In plain form, each case draws its fate, then its count of hits, then a place for each hit. Here a group of cases
//! does each of those together. Those with more hits than a block has words for are packed into a queue, so that
//! Philox always works on full vectors. Most hits land on no one who can catch it, and a look at a single cell, blind
//! to the grid's edges, sifts them out before the exact rule sees the rest.

use super::{
    lanes::{Blocks, GROUP, Lanes, mask, padded},
    marks::Marks,
};
use crate::{
    Site,
    models::town::{
        kernel::Throw,
        rules::{Fate, State, case_word},
    },
    vector::{Simd, set_bits},
};

/// The length of the queue: enough to fill the vectors of later blocks, and few enough for the L1 cache.
const QUEUE_LEN: usize = 16 * GROUP;

/// What the cases of all bands share in one step.
pub struct Step<'a> {
    /// The grid as the step found it.
    pub cells: &'a [State],
    pub caught: &'a Marks,
    /// Absent if no hits need throwing.
    pub throw: Option<&'a Throw>,
    pub last_open_state: State,
    pub cases: Site,
    pub breakthroughs: Site,
}

/// The cases of a band that share a [`Fate`], in no particular order.
#[derive(Default)]
pub struct Cases {
    pub numbers: Vec<u32>,
    /// The places in `numbers` of those whose illness ends in this step, rising, and what becomes of them.
    ending: Vec<(u32, State)>,
}

/// Cases that have hits left to throw.
struct Queue {
    len: usize,
    numbers: [u32; QUEUE_LEN],
    count_words: [u32; QUEUE_LEN],
}

/// Up to 64 cases side by side.
struct Group<'a> {
    numbers: &'a Lanes,
    count_words: &'a Lanes,
    present: u64,
}

impl Cases {
    /// Draws the step. It changes no cell: those who catch it are marked, and [`Self::end_illnesses`] has the rest.
    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S, fate: Fate, step: &Step<'_>) {
        let (ends, mut blocks) = (fate.ends(), Blocks::new());
        let mut queue = Queue { len: 0, numbers: [0; QUEUE_LEN], count_words: [0; QUEUE_LEN] };
        for (first, cases) in (0..).step_by(GROUP).zip(self.numbers.chunks(GROUP)) {
            let (numbers, present) = padded(cases);
            blocks.draw(simd, step.cases, &numbers, cases.len(), 0);
            let (fates, count_words) = (&blocks.0[case_word::FATE], &blocks.0[case_word::HIT_COUNT]);
            let ending = present & mask(simd, fates, |word| ends.happens(word));
            for lane in set_bits(ending) {
                self.ending.push(((first + lane) as u32, fate.decide(fates[lane])));
            }
            let group = Group { numbers: &numbers, count_words, present: present ^ ending };
            group.throw(simd, step, 0, &blocks.0[case_word::FIRST_HIT..], &mut queue);
            if queue.len + GROUP > QUEUE_LEN || first + GROUP >= self.numbers.len() {
                queue.throw_all(simd, step, &mut blocks);
            }
        }
    }

    /// Takes those who died or recovered off the list, and hands over their numbers and new states.
    #[inline(always)]
    pub fn end_illnesses(&mut self, mut end: impl FnMut(usize, State)) {
        // From the back, so that whoever fills a gap is not also leaving.
        for (place, state) in self.ending.drain(..).rev() {
            end(self.numbers.swap_remove(place as usize) as usize, state);
        }
    }
}

impl Queue {
    /// Draws block after block for those who are left. Each round packs them towards the front, behind its reading.
    #[inline(always)]
    fn throw_all<S: Simd>(&mut self, simd: S, step: &Step<'_>, blocks: &mut Blocks) {
        let mut block = 0;
        while let len @ 1.. = std::mem::take(&mut self.len) {
            block += 1;
            for first in (0..len).step_by(GROUP) {
                let cases = first..len.min(first + GROUP);
                let (numbers, present) = padded(&self.numbers[cases.clone()]);
                let (count_words, _) = padded(&self.count_words[cases.clone()]);
                blocks.draw(simd, step.cases, &numbers, cases.len(), block as u32);
                let group = Group { numbers: &numbers, count_words: &count_words, present };
                group.throw(simd, step, block * blocks.0.len() - case_word::FIRST_HIT, &blocks.0, self);
            }
        }
    }
}

impl Group<'_> {
    /// Throws the hits from `first_hit` on that `places` has words for, and queues the cases that have more.
    #[inline(always)]
    fn throw<S: Simd>(&self, simd: S, step: &Step<'_>, first_hit: usize, places: &[Lanes], queue: &mut Queue) {
        let Some(throw) = step.throw else { return };
        let (cells, last_open_state) = (step.cells, step.last_open_state);
        let Some(last_cell) = cells.len().checked_sub(1) else { return };
        for (hit, words) in (first_hit..).zip(places) {
            let throwing = self.with_hit(simd, throw, hit);
            if throwing == 0 {
                return;
            }
            let mut promising = 0;
            for lane in set_bits(throwing) {
                let landing = throw.landing_unless_off_grid(self.numbers[lane], words[lane]) as usize;
                promising |= u64::from(cells[landing.min(last_cell)] <= last_open_state) << lane;
            }
            for lane in set_bits(promising) {
                if let Some(victim) = throw.victim(cells, self.numbers[lane], hit, words[lane], step.breakthroughs) {
                    step.caught.mark(victim);
                }
            }
        }
        let more = self.with_hit(simd, throw, first_hit + places.len());
        for (to, lane) in (queue.len..).zip(set_bits(more)) {
            (queue.numbers[to], queue.count_words[to]) = (self.numbers[lane], self.count_words[lane]);
        }
        queue.len += more.count_ones() as usize;
    }

    /// The mask of the cases that throw hit number `hit`.
    #[inline(always)]
    fn with_hit<S: Simd>(&self, simd: S, throw: &Throw, hit: usize) -> u64 {
        let chance = throw.chance_of_hit(hit);
        self.present & mask(simd, self.count_words, |word| chance.happens(word))
    }
}
