//! One step for a list of cases: who dies or recovers, and whom the others infect by scatter sampling.
//!
//! In the reference implementation each case draws its outcome, its number of hits, and then a target for each hit.
//! Here a batch of cases draws its first Philox blocks on vectors. The cases with more hits than that block has words
//! for are compacted, so that later blocks also fill whole vectors. The hits of each round of blocks go to one list.

use std::cell::RefCell;

use super::{
    hits::{BATCH, Hits, Step},
    lanes::{Threshold, append, first_lanes},
};
use crate::{
    models::town::{rules::Outcome, state::State, stream::case_word},
    random::Chance,
    vector::{Simd, Words},
};

const WORDS_PER_BLOCK: usize = 4;

/// The cases of a band that share an [`Outcome`] distribution, as cell numbers in no particular order.
#[derive(Clone, Default)]
pub struct Cases {
    pub numbers: Vec<u32>,
    /// The illnesses that end in this step: their indices in `numbers`, ascending, and their new states.
    ending: Vec<(u32, State)>,
}

impl Cases {
    /// Changes no cell: infections go to the step's set, and outcomes wait for [`Self::end_illnesses`].
    pub fn draw<S: Simd>(&mut self, simd: S, outcome: Outcome, step: &Step<'_>) {
        Batch::with(|batch| {
            for (first, cases) in (0..).step_by(BATCH).zip(self.numbers.chunks(BATCH)) {
                batch.cases[0][..cases.len()].copy_from_slice(cases);
                batch.len = cases.len();
                let ended = batch.draw::<S, true>(simd, outcome.ends(), step, 0);
                let endings = batch.ending[0].iter().zip(&batch.ending[1]).take(ended);
                self.ending.extend(endings.map(|(&index, &word)| (first + index, outcome.decide(word))));
                let mut block = 0;
                while batch.len > 0 {
                    block += 1;
                    batch.draw::<S, false>(simd, Chance::NEVER, step, block);
                }
            }
        });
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

struct Batch {
    /// The cell numbers of the `len` cases that have more to draw, and the words that give their numbers of hits.
    cases: [[u32; BATCH]; 2],
    len: usize,
    /// The indices in the batch of the cases that die or recover, and the words that decide which.
    ending: [[u32; BATCH]; 2],
    hits: Hits,
}

impl Batch {
    fn new() -> Self {
        Self { cases: [[0; BATCH]; 2], len: 0, ending: [[0; BATCH]; 2], hits: Hits::new() }
    }

    /// Lends the thread's buffers. Clearing new ones would take longer than a step with few cases.
    fn with(job: impl FnOnce(&mut Self)) {
        thread_local! {
            static BUFFERS: RefCell<Box<Batch>> = RefCell::new(Box::new(Batch::new()));
        }
        BUFFERS.with_borrow_mut(|batch| job(batch));
    }

    /// Draws one block for each case, lands its hits, and keeps the cases that have more, compacting them in place.
    /// Returns the number of illnesses that end, which only the first block decides.
    fn draw<S: Simd, const IS_FIRST: bool>(&mut self, simd: S, ends: Chance, step: &Step<'_>, block: u32) -> usize {
        let first_hit = (block as usize * WORDS_PER_BLOCK).saturating_sub(case_word::FIRST_HIT);
        let hit_probability = |hit| step.scatter.map_or(Chance::NEVER, |scatter| scatter.hit_probability(hit));
        let has_hit = std::array::from_fn(|nth| Threshold::new(hit_probability(first_hit + nth)));
        let round = Round { ends: Threshold::new(ends), first_hit: first_hit as u32, has_hit, cases: self.len };
        let listed = simd.vectorize(
            #[inline(always)]
            || {
                let (generator, mut listed) = (step.cases.vectorized(simd), Listed::default());
                for first in (0..round.cases).step_by(2 * S::LANES) {
                    let numbers = &self.cases[0][first..];
                    let [low, high] = generator.blocks([simd.load(numbers), simd.load(&numbers[S::LANES..])], block);
                    self.sort_out::<S, IS_FIRST>(simd, &round, (first, low), &mut listed);
                    self.sort_out::<S, IS_FIRST>(simd, &round, (first + S::LANES, high), &mut listed);
                }
                listed
            },
        );
        self.len = listed.cases;
        self.hits.land(simd, listed.hits, step);
        listed.ending
    }

    /// Adds to the lists what the blocks of one vector of cases, from index `first` on, decide.
    #[inline(always)]
    fn sort_out<S: Simd, const IS_FIRST: bool>(
        &mut self,
        simd: S,
        round: &Round,
        (first, words): (usize, [S::Words; WORDS_PER_BLOCK]),
        listed: &mut Listed,
    ) {
        let [numbers, mut count_words] = [simd.load(&self.cases[0][first..]), simd.load(&self.cases[1][first..])];
        let (mut present, mut targets) = (first_lanes::<S>(round.cases.saturating_sub(first)), &words[..]);
        if IS_FIRST {
            let outcomes = words[case_word::OUTCOME];
            let ending = present & round.ends.happens(simd, outcomes);
            append::<S, _>(&mut self.ending, &mut listed.ending, [simd.count_from(first as u32), outcomes], ending);
            (present, count_words, targets) =
                (present ^ ending, words[case_word::HIT_COUNT], &words[case_word::FIRST_HIT..]);
        }
        for (nth, &targets) in targets.iter().enumerate() {
            let hitting = present & round.has_hit[nth].happens(simd, count_words);
            simd.splat(round.first_hit + nth as u32).store(&mut self.hits.ordinals[listed.hits..]);
            append::<S, _>(&mut self.hits.draws, &mut listed.hits, [numbers, targets], hitting);
        }
        let with_more = present & round.has_hit[targets.len()].happens(simd, count_words);
        append::<S, _>(&mut self.cases, &mut listed.cases, [numbers, count_words], with_more);
    }
}

/// One block for each of the `cases` that are left in a batch.
struct Round {
    cases: usize,
    ends: Threshold,
    first_hit: u32,
    /// For each hit from `first_hit` on, the probability that a case has it.
    has_hit: [Threshold; WORDS_PER_BLOCK + 1],
}

/// The lengths of a batch's lists during a round. Kept apart from the lists, they stay in registers.
#[derive(Default)]
struct Listed {
    cases: usize,
    ending: usize,
    hits: usize,
}
