//! Philox blocks for a list of places, computed two vectors at a time.

use super::compaction::reuse;
use crate::{
    Site,
    vector::{Simd, Words},
};

/// A buffer for each word of a block.
#[derive(Default)]
pub struct Blocks([Vec<u32>; 4]);

impl Blocks {
    /// The first `N` words of block number `block`, each as a list with one entry per place.
    pub fn draw<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        (site, block): (Site, u32),
        places: impl ExactSizeIterator<Item = u32>,
    ) -> [&[u32]; N] {
        let (len, stride) = (places.len(), 2 * S::LANES);
        let padded = len.next_multiple_of(stride);
        let mut lists =
            self.0.first_chunk_mut::<N>().expect("a block has four words").each_mut().map(|list| reuse(list, padded));
        vectorized!(simd, {
            for (entry, place) in lists[0].iter_mut().zip(places) {
                *entry = place;
            }
            let generator = site.vectorized(simd);
            for first in (0..padded).step_by(stride) {
                let places = &lists[0][first..][..stride];
                let [low, high] = generator.blocks([simd.load(places), simd.load(&places[S::LANES..])], block);
                for (word, list) in lists.iter_mut().enumerate() {
                    let list = &mut list[first..][..stride];
                    low[word].store(list);
                    high[word].store(&mut list[S::LANES..]);
                }
            }
        });
        lists.map(|list| &list[..len])
    }
}
