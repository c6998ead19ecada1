//! Tests on vectors of random words, and lists that take the lanes which pass, without a branch.
//!
//! Appending entries one by one needs many stores to data-dependent addresses, and on many cloud machines every later
//! load waits for those stores. A list here takes a whole vector at a time.

use crate::{
    random::Chance,
    vector::{MAX_LANES, Simd, Words},
};

/// A [`Chance`], ready to be compared with vectors.
#[derive(Clone, Copy)]
pub struct Threshold {
    limit: u32,
    /// All ones if the event is certain.
    certain: u32,
}

impl Threshold {
    #[inline(always)]
    pub fn new(chance: Chance) -> Self {
        chance.threshold().map_or(Self { limit: 0, certain: u32::MAX }, |limit| Self { limit, certain: 0 })
    }

    /// All ones in the lanes in which the event happens, and zeros in the others.
    #[inline(always)]
    pub fn lanes<S: Simd>(self, simd: S, words: S::Words) -> S::Words {
        // Without pinning, the compiler narrows the lanes to combine the two, and widens them again.
        self.below_limit(simd, words).pinned() | simd.splat(self.certain)
    }

    /// The mask of the lanes in which the event happens. Bits beyond the lanes may be set too.
    #[inline(always)]
    pub fn happens<S: Simd>(self, simd: S, words: S::Words) -> u32 {
        self.below_limit(simd, words).nonzero() | self.certain
    }

    /// The compiler turns this into a vector comparison.
    #[inline(always)]
    fn below_limit<S: Simd>(self, simd: S, words: S::Words) -> S::Words {
        let mut lanes = [0; MAX_LANES];
        words.store(&mut lanes);
        for lane in &mut lanes[..S::LANES] {
            *lane = if *lane < self.limit { u32::MAX } else { 0 };
        }
        simd.load(&lanes)
    }
}

/// The mask of the first `len` lanes, or of all.
#[inline(always)]
pub fn first_lanes<S: Simd>(len: usize) -> u32 {
    (1 << len.min(S::LANES)) - 1
}

/// Writes the lanes of `mask` to each of two columns from entry `len` on, and adds their number to `len`. A whole
/// vector of entries is overwritten.
#[inline(always)]
pub fn append<S: Simd, const CAPACITY: usize>(
    columns: &mut [[u32; CAPACITY]; 2],
    len: &mut usize,
    [first, second]: [S::Words; 2],
    mask: u32,
) {
    first.compress(mask).store(&mut columns[0][*len..]);
    second.compress(mask).store(&mut columns[1][*len..]);
    *len += S::count_lanes(mask);
}
