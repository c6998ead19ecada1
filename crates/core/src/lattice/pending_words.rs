//! The words whose Bernoulli trials are not yet decided, packed side by side, and one round of their comparison.

use super::{
    active_set::GROUP_TILES,
    stream::{DIGITS, DIGITS_PER_BLOCK},
    thresholds::Term,
};
use crate::vector::{MAX_LANES, Simd, Words};

/// Words are sampled once this many are pending: enough to fill the vectors of later rounds, few enough for the L1
/// cache.
pub const FLUSH_WORDS: usize = 384;
/// The size of the buffers. A whole group of tiles can be added between two checks against [`FLUSH_WORDS`].
pub const CAPACITY: usize = (FLUSH_WORDS + GROUP_TILES * MAX_LANES).next_power_of_two();

pub const ROUNDS: usize = (DIGITS / DIGITS_PER_BLOCK) as usize;

/// The terms of the thresholds' digits that one round compares.
pub type RoundTerms = [[Term; 4]; DIGITS_PER_BLOCK as usize];

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct WordBuffer(pub [u32; CAPACITY + MAX_LANES]);

impl Default for WordBuffer {
    fn default() -> Self {
        Self([0; _])
    }
}

impl WordBuffer {
    // `% CAPACITY` never changes the index, but lets the compiler drop the bounds checks.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, at: usize) -> S::Words {
        simd.load(&self.0[at % CAPACITY..])
    }

    #[inline(always)]
    pub fn put(&mut self, at: usize, words: impl Words) {
        words.store(&mut self.0[at % CAPACITY..]);
    }
}

/// The words that need another Philox block, with their numbers in the random stream and neighbour counts.
pub struct PendingWords {
    pub word_numbers: WordBuffer,
    pub undecided: WordBuffer,
    counts: [WordBuffer; 3],
    /// The value of each [`Term`] for the current vector.
    term_values: WordBuffer,
}

impl Default for PendingWords {
    fn default() -> Self {
        let [empty, mut term_values] = [WordBuffer::default(); 2];
        term_values.0[Term::One as usize..][..MAX_LANES].fill(!0);
        Self { word_numbers: empty, undecided: empty, counts: [empty; 3], term_values }
    }
}

impl PendingWords {
    #[inline(always)]
    pub fn put<W: Words>(&mut self, at: usize, word_numbers: W, undecided: W, counts: [W; 3]) {
        self.word_numbers.put(at, word_numbers);
        self.undecided.put(at, undecided);
        for (bits, buffer) in counts.into_iter().zip(&mut self.counts) {
            buffer.put(at, bits);
        }
    }

    /// Stores the given `lanes` from index `at` on. `word_numbers` must be compressed already.
    #[inline(always)]
    pub fn pack<W: Words>(&mut self, at: usize, lanes: u32, word_numbers: W, undecided: W, [k0, k1, k2]: [W; 3]) {
        let counts = [k0.compress(lanes), k1.compress(lanes), k2.compress(lanes)];
        self.put(at, word_numbers, undecided.compress(lanes), counts);
    }

    /// Compares four drawn digits with those of the thresholds, for the vector of words at index `at`. The words that
    /// stay undecided move forward to index `to`. Returns the hits, and the mask of the lanes that moved.
    #[inline(always)]
    pub fn compare<S: Simd>(
        &mut self,
        simd: S,
        (at, to): (usize, usize),
        digits: [S::Words; DIGITS_PER_BLOCK as usize],
        terms: &RoundTerms,
    ) -> (S::Words, u32) {
        let ([k0, k1, k2], table) = (&self.counts, &mut self.term_values.0);
        let (k0, k1, k2) = (k0.get(simd, at), k1.get(simd, at), k2.get(simd, at));
        let (mut undecided, mut hits) = (self.undecided.get(simd, at), simd.splat(0));
        k0.store(&mut table[Term::Odd as usize..]);
        (!k0).store(&mut table[Term::Even as usize..]);
        for (digit, &[a, b, c, d]) in digits.into_iter().zip(terms) {
            let term = |term: Term| &table[term as usize..];
            let (a, b, c, d) = (simd.load(term(a)), simd.load(term(b)), simd.load(term(c)), simd.load(term(d)));
            let threshold_digit = a ^ k1 & b ^ k2 & (c ^ k1 & d);
            let decided = undecided & (digit ^ threshold_digit);
            hits = hits | decided & threshold_digit;
            undecided = undecided ^ decided;
        }
        let lanes = undecided.nonzero();
        self.pack(to, lanes, self.word_numbers.get(simd, at).compress(lanes), undecided, [k0, k1, k2]);
        (hits, lanes)
    }
}
