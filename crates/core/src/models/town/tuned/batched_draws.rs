//! Draws for groups of 64 Philox places at a time, with the results of tests as 64-bit masks.
//!
//! Iterating over a mask's bits avoids building a list of the chosen lanes. Such a list needs stores to data-dependent
//! addresses, and on many cloud machines every later load waits for those stores.

use crate::{
    Site,
    models::town::stream::CELLS_PER_BLOCK,
    vector::{Simd, Words},
};

pub const GROUP: usize = u64::BITS as usize;

/// A word for each place of a group.
pub type Lanes = [u32; GROUP];

/// A Philox block for each place of a group, transposed: `self.0[word][lane]`.
#[repr(align(64))]
pub struct Blocks(pub [Lanes; 4]);

impl Blocks {
    pub const fn new() -> Self {
        Self([[0; GROUP]; 4])
    }

    /// Draws for at least the first `len` places.
    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S, site: Site, places: &Lanes, len: usize, block: u32) {
        let generator = site.vectorized(simd);
        for (pair, places) in places.chunks_exact(2 * S::LANES).enumerate().take(len.div_ceil(2 * S::LANES)) {
            let [first, second] = generator.blocks([simd.load(places), simd.load(&places[S::LANES..])], block);
            for (word, lanes) in self.0.iter_mut().enumerate() {
                first[word].store(&mut lanes[2 * pair * S::LANES..]);
                second[word].store(&mut lanes[(2 * pair + 1) * S::LANES..]);
            }
        }
    }
}

/// Pads up to 64 values with zeros, and returns the mask of the lanes that they fill.
#[inline(always)]
pub fn padded(values: &[u32]) -> (Lanes, u64) {
    if let Some(&lanes) = values.first_chunk() {
        return (lanes, u64::MAX);
    }
    let mut lanes = [0; GROUP];
    lanes[..values.len()].copy_from_slice(values);
    (lanes, (1 << values.len()) - 1)
}

/// The mask of the lanes whose word passes a test.
#[inline(always)]
pub fn mask<S: Simd>(simd: S, words: &Lanes, test: impl Fn(u32) -> bool) -> u64 {
    let (mut passed, mut mask) = ([0; GROUP], 0);
    for lane in 0..GROUP {
        passed[lane] = if test(words[lane]) { u32::MAX } else { 0 };
    }
    for vector in 0..GROUP / S::LANES {
        mask |= u64::from(simd.load(&passed[vector * S::LANES..]).nonzero()) << (vector * S::LANES);
    }
    mask
}

pub const CELLS_PER_GROUP: usize = GROUP * CELLS_PER_BLOCK;

/// One uniform for each of the cells from `first` on, which must be a multiple of [`CELLS_PER_BLOCK`].
#[inline(always)]
pub fn uniforms<S: Simd>(simd: S, site: Site, first: usize) -> [u32; CELLS_PER_GROUP] {
    let mut uniforms = [0; CELLS_PER_GROUP];
    site.fill(simd, (first / CELLS_PER_BLOCK) as u32, &mut uniforms);
    uniforms
}
