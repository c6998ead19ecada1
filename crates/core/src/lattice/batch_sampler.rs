//! [Bit-sliced Bernoulli sampling](super::bernoulli) for the words of several runs at once.
//!
//! Each lane draws with the key of its own run. Few words have a hit, so hits are listed word by word and not as tiles.

use super::{
    Thresholds,
    pending_words::{PendingWords, ROUNDS, WordBuffer},
};
use crate::{
    Site,
    vector::{Simd, Words},
};

/// A word's *label* has its number in the random stream in this many low bits. The caller chooses the other bits.
pub const NUMBER_BITS: u32 = 12;

/// Some cells of each of some words, as a structure of arrays.
#[derive(Default)]
pub struct LabelledWords {
    pub labels: Vec<u32>,
    pub cells: Vec<u32>,
}

impl LabelledWords {
    /// Shortens the list, or pads it with words that have no cells.
    #[inline(always)]
    pub fn resize(&mut self, len: usize) {
        self.labels.resize(len, 0);
        self.cells.resize(len, 0);
    }

    #[inline(always)]
    pub fn push(&mut self, (label, cells): (u32, u32)) {
        self.labels.push(label);
        self.cells.push(cells);
    }
}

#[derive(Default)]
pub struct BatchSampler {
    /// The word numbers here are labels.
    pending: PendingWords,
    keys: [WordBuffer; 2],
    digits: [WordBuffer; 4],
    /// The labels and the cells of one round's hits.
    hits: [WordBuffer; 2],
}

impl BatchSampler {
    /// Puts a vector of words at index `at`, each with its run's key, its cells at risk and their neighbour counts.
    #[inline(always)]
    pub fn put<W: Words>(&mut self, at: usize, labels: W, keys: [W; 2], cells: W, counts: [W; 3]) {
        self.pending.put(at, labels, cells, counts);
        self.keys[0].put(at, keys[0]);
        self.keys[1].put(at, keys[1]);
    }

    /// Decides the first `words` words, a whole number of vectors, and appends their hits. A word may be listed
    /// more than once, with different cells. `site` gives the purpose and the step, but not the key.
    #[inline(never)]
    pub fn sample<S: Simd>(
        &mut self,
        simd: S,
        mut words: usize,
        site: Site,
        thresholds: &Thresholds,
        hits: &mut LabelledWords,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                if let Some(succeeds) = thresholds.fixed_outcome {
                    let pending = self.pending.word_numbers.0.iter().zip(&self.pending.undecided.0[..words]);
                    for (&label, &cells) in pending.filter(|&(_, &cells)| succeeds && cells != 0) {
                        hits.push((label, cells));
                    }
                    return;
                }
                for round in 0..ROUNDS {
                    if words == 0 {
                        break;
                    }
                    self.draw_digits(simd, words, site, round as u32);
                    words = self.compare(simd, words, thresholds, round, hits);
                }
            },
        );
    }

    /// This has a loop of its own, because the keys leave no registers for the comparison.
    #[inline(always)]
    fn draw_digits<S: Simd>(&mut self, simd: S, words: usize, site: Site, block: u32) {
        for first in (0..words).step_by(2 * S::LANES) {
            let both = [first, first + S::LANES];
            let mut addresses = [[simd.splat(0); 3]; 2];
            for (at, address) in both.into_iter().zip(&mut addresses) {
                let numbers = self.pending.word_numbers.get(simd, at) & simd.splat((1 << NUMBER_BITS) - 1);
                *address = [self.keys[0].get(simd, at), self.keys[1].get(simd, at), numbers];
            }
            for (at, block) in both.into_iter().zip(site.blocks_with_keys(simd, addresses, block)) {
                for (buffer, digit) in self.digits.iter_mut().zip(block) {
                    buffer.put(at, digit);
                }
            }
        }
    }

    /// Compares the drawn digits of each pending word, and returns how many words stay pending.
    #[inline(always)]
    fn compare<S: Simd>(
        &mut self,
        simd: S,
        words: usize,
        thresholds: &Thresholds,
        round: usize,
        hits: &mut LabelledWords,
    ) -> usize {
        let (mut kept, mut hit_words, terms) = (0, 0, thresholds.of_round(round));
        for at in (0..words).step_by(S::LANES) {
            let ([a, b, c, d], labels) = (&self.digits, self.pending.word_numbers.get(simd, at));
            let digits = [a.get(simd, at), b.get(simd, at), c.get(simd, at), d.get(simd, at)];
            let (cells, lanes) = self.pending.compare(simd, (at, kept), digits, terms);
            for key in &mut self.keys {
                key.put(kept, key.get(simd, at).compress(lanes));
            }
            kept += S::count_lanes(lanes);
            let lanes = cells.nonzero();
            self.hits[0].put(hit_words, labels.compress(lanes));
            self.hits[1].put(hit_words, cells.compress(lanes));
            hit_words += S::count_lanes(lanes);
        }
        hits.labels.extend_from_slice(&self.hits[0].0[..hit_words]);
        hits.cells.extend_from_slice(&self.hits[1].0[..hit_words]);
        self.pending.undecided.put(kept, simd.splat(0));
        kept
    }
}
