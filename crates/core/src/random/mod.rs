//! Counter-based random numbers.
//!
//! A random number is a pure function of the run's seed, a *purpose* (such as infection or recovery), the step and a
//! *place* (such as a cell's index). The order of work therefore cannot change it, and a new purpose leaves the numbers
//! of the others alone. The generator is Philox. The seed is its key, and its counter is
//!
//! ```text
//! [low half of the step, place, block, purpose + 2^16 * high half of the step]
//! ```

mod chance;
mod philox;
mod sequence;
mod variates;

pub(crate) use chance::Chance;
pub use sequence::Sequence;
use sequence::polar_normal;
pub(crate) use variates::{Draws, to_below, to_unit};

use crate::{
    Backend,
    backend::dispatch,
    vector::{MAX_LANES, Simd, Words},
};

/// The purposes from 0xF800 up, which belong to the driver in every model.
pub(crate) mod driver_purpose {
    const MAX_CAMPAIGNS: usize = 1000;
    pub const RANDOM_WALK: u16 = 0xFFFF;

    pub fn campaign_cells(number: usize) -> u16 {
        0xF800 + (number % MAX_CAMPAIGNS) as u16
    }

    pub fn campaign_tiers(number: usize) -> u16 {
        0xFC00 + (number % MAX_CAMPAIGNS) as u16
    }
}

/// The key of the random number generator for one run.
///
/// Runs with the same seed and different parameters are *paired*: each cell gets the same random numbers in each step
/// (common random numbers). Bit 52 marks a run as unpaired, which lets a model use a quicker sampling method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seed(pub u64);

impl Seed {
    /// The number of random bits in a seed. With the unpaired flag, a seed still fits a double in R or JavaScript.
    pub const RANDOM_BITS: u32 = 52;

    /// The same seed, marked as unpaired.
    pub fn unpaired(self) -> Self {
        Self(self.0 | 1 << Self::RANDOM_BITS)
    }

    pub(crate) fn is_unpaired(self) -> bool {
        self == self.unpaired()
    }

    /// The random numbers of this run for one purpose in one step. Each model numbers its own purposes,
    /// below 0xF800.
    pub fn site(self, purpose: u16, step: u64) -> Site {
        Site {
            key: [self.0 as u32, (self.0 >> 32) as u32],
            step: step as u32,
            tag: u32::from(purpose) | ((step >> 32) as u32) << 16,
        }
    }
}

/// The random numbers of one run for one purpose in one step, to be indexed by place and block number.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    key: [u32; 2],
    step: u32,
    tag: u32,
}

impl Site {
    /// One block of 128 random bits. Each place, such as a cell, has its own blocks, numbered from 0.
    #[inline]
    pub fn block(self, place: u32, block: u32) -> [u32; 4] {
        philox::block([self.step, place, block, self.tag], self.key)
    }

    /// The blocks of one place in order, as a sequential generator that also works with `rand`.
    pub fn sequence(self, place: u32) -> Sequence {
        Sequence::new(self, place)
    }

    /// The xor of the first blocks of a multiple of 32 places, made as a back end makes them. It is for benchmarks.
    #[doc(hidden)]
    pub fn mix_blocks(self, backend: Backend, places: u32) -> u32 {
        let scalar = || (0..places).flat_map(|place| self.block(place, 0)).fold(0, |mixed, word| mixed ^ word);
        dispatch!(backend, simd => simd.vectorize(#[inline(always)] || self.mix_vectors(simd, places)), else scalar())
    }

    #[inline(always)]
    fn mix_vectors<S: Simd>(self, simd: S, places: u32) -> u32 {
        let (generator, mut mixed, mut lanes) = (self.vectorized(simd), simd.splat(0), [0; MAX_LANES]);
        for first in (0..places).step_by(2 * S::LANES) {
            for [a, b, c, d] in generator.blocks([simd.count_from(first), simd.count_from(first + S::LANES as u32)], 0)
            {
                mixed = mixed ^ a ^ b ^ c ^ d;
            }
        }
        mixed.store(&mut lanes);
        lanes.into_iter().fold(0, |mixed, word| mixed ^ word)
    }

    /// Fills `words`, whose length is a multiple of 128, with the first block of each place from `first` on.
    #[inline(always)]
    pub(crate) fn fill<S: Simd>(self, simd: S, first: u32, words: &mut [u32]) {
        self.fill_block(simd, first, 0, words);
    }

    /// Like [`Self::fill`], with any one block of each place.
    #[inline(always)]
    fn fill_block<S: Simd>(self, simd: S, first: u32, block: u32, words: &mut [u32]) {
        let generator = self.vectorized(simd);
        for (words, first) in words.chunks_exact_mut(8 * S::LANES).zip((first..).step_by(2 * S::LANES)) {
            let blocks = generator.blocks([simd.count_from(first), simd.count_from(first + S::LANES as u32)], block);
            for ([a, b, c, d], words) in blocks.into_iter().zip(words.chunks_exact_mut(4 * S::LANES)) {
                let ([even, later_even], [odd, later_odd]) = (a.interleave(c), b.interleave(d));
                let in_order = [even.interleave(odd), later_even.interleave(later_odd)];
                for (vector, words) in in_order.as_flattened().iter().zip(words.chunks_exact_mut(S::LANES)) {
                    vector.store(words);
                }
            }
        }
    }

    /// [`Self::block`] for every lane of `N` vectors, in other runs than this site's. An address holds the low and the
    /// high half of each lane's seed, and then its place.
    #[inline(always)]
    pub(crate) fn blocks_with_keys<S: Simd, const N: usize>(
        self,
        simd: S,
        addresses: [[S::Words; 3]; N],
        block: u32,
    ) -> [[S::Words; 4]; N] {
        let step = simd.splat(self.step);
        let (mut counters, mut keys) = ([[step, step, simd.splat(block), simd.splat(self.tag)]; N], [[step; 2]; N]);
        for ((counter, key), [low, high, places]) in counters.iter_mut().zip(&mut keys).zip(addresses) {
            (counter[1], *key) = (places, [low, high]);
        }
        philox::blocks_with_keys(simd, counters, keys)
    }

    /// A generator of the same random numbers for a vector of places at a time.
    #[inline(always)]
    pub(crate) fn vectorized<S: Simd>(self, simd: S) -> VectorSite<S> {
        let (step, tag) = (simd.splat(self.step), simd.splat(self.tag));
        VectorSite { simd, keys: philox::round_keys(simd, self.key), step, tag }
    }
}

/// A [`Site`] with its constants broadcast to vectors. Create it once, outside the hot loop.
pub(crate) struct VectorSite<S: Simd> {
    simd: S,
    keys: philox::RoundKeys<S::Words>,
    step: S::Words,
    tag: S::Words,
}

impl<S: Simd> VectorSite<S> {
    /// [`Site::block`] for every lane of `N` vectors of places.
    #[inline(always)]
    pub fn blocks<const N: usize>(&self, places: [S::Words; N], block: u32) -> [[S::Words; 4]; N] {
        let mut counters = [[self.step, places[0], self.simd.splat(block), self.tag]; N];
        for (counter, place) in counters.iter_mut().zip(places) {
            counter[1] = place;
        }
        philox::blocks(counters, &self.keys)
    }

    /// [`Site::block`] for every lane of `N` vectors of places, each with its own vector of block numbers.
    #[inline(always)]
    pub fn blocks_at<const N: usize>(&self, addresses: [[S::Words; 2]; N]) -> [[S::Words; 4]; N] {
        let mut counters = [[self.step, self.step, self.step, self.tag]; N];
        for (counter, [places, blocks]) in counters.iter_mut().zip(addresses) {
            (counter[1], counter[2]) = (places, blocks);
        }
        philox::blocks(counters, &self.keys)
    }

    /// [`Site::block`] for every lane of one vector of places, and `N` block numbers from `first` on.
    #[inline(always)]
    pub fn successive_blocks<const N: usize>(&self, places: S::Words, first: u32) -> [[S::Words; 4]; N] {
        let mut counters = [[self.step, places, places, self.tag]; N];
        for (block, counter) in (first..).zip(&mut counters) {
            counter[2] = self.simd.splat(block);
        }
        philox::blocks(counters, &self.keys)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_part_of_an_address_changes_the_draw() {
        let mut seen = HashSet::new();
        for seed in [0, 1, 1 << 32] {
            for step in [0, 1, (1 << 32) - 1, 1 << 32, (1 << 32) + 1] {
                for (purpose, place, block) in [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, u32::MAX, 0)] {
                    assert!(seen.insert(Seed(seed).site(purpose, step).block(place, block)));
                }
            }
        }
    }

    fn check_lanes<S: Simd>(simd: S) {
        let site = Seed(0x1F_2E3D_4C5B_6A79).site(3, (1 << 32) + 5);
        let firsts = [17, u32::MAX - 2];
        for (first, block) in
            firsts.into_iter().zip(site.vectorized(simd).blocks(firsts.map(|first| simd.count_from(first)), 9))
        {
            for (word, vector) in block.into_iter().enumerate() {
                let mut lanes = vec![0; S::LANES];
                vector.store(&mut lanes);
                let scalar = (0..S::LANES as u32).map(|lane| site.block(first.wrapping_add(lane), 9)[word]);
                assert_eq!(lanes, scalar.collect::<Vec<_>>(), "{}", simd.name());
            }
        }
    }

    #[test]
    fn vector_blocks_equal_scalar_ones() {
        Backend::available().for_each(|backend| dispatch!(backend, simd => check_lanes(simd), else ()));
        let mixed = |backend| Seed(1).site(2, 3).mix_blocks(backend, 96);
        assert!(Backend::available().all(|backend| mixed(backend) == mixed(Backend::REFERENCE)));
    }
}
