//! The *live* words of a lockstep: those that had a cell at risk in the last step, or are next to a new case.
//!
//! This is an active set of words instead of tiles. Less than a third of the words in a small outbreak's tiles are
//! live, so it pays to copy each live word's surroundings out of the grids, and count neighbours on full vectors.

use super::grids::Grids;
use crate::{
    Site,
    lattice::{BOTTOM_ROW, BatchSampler, LabelledWords, NUMBER_BITS, NeighborCounts, TOP_ROW, Thresholds, WordBuffer},
    vector::{MAX_LANES, Simd, Words},
};

/// The words that are handled at a time, which keeps the buffers in the L1 cache.
const CHUNK: usize = 192;
const FIRST_COLUMN: u32 = 0x0000_00FF;
const LAST_COLUMN: u32 = 0xFF00_0000;
/// The label of a word before the first grid, in which no one is ever at risk.
const PADDING: u32 = 1 << NUMBER_BITS;

/// One of the [`Grids::surroundings`] for each word of a chunk, and padding for loads that start inside the first.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Copies([u64; CHUNK + 1]);

impl Copies {
    /// For a vector of words from index `at` on, the four bytes that begin at each of `starts`.
    #[inline(always)]
    fn load<S: Simd, const N: usize>(&self, simd: S, at: usize, starts: [usize; N]) -> [S::Words; N] {
        let (bytes, mut words) = (bytemuck::cast_slice(&self.0[at..=at + S::LANES]), [simd.splat(0); N]);
        for (words, start) in words.iter_mut().zip(starts) {
            *words = simd.load_even_words(&bytes[start..]);
        }
        words
    }
}

pub struct LiveWords {
    /// The first `len` are the labels of the live words. Only their indices are meaningful.
    labels: Vec<u32>,
    len: usize,
    spare: WordBuffer,
    surroundings: [Copies; 5],
    sampler: BatchSampler,
}

impl LiveWords {
    pub fn new() -> Self {
        let (labels, spare, sampler) = Default::default();
        Self { labels, len: 0, spare, surroundings: [Copies([0; _]); _], sampler }
    }

    pub fn clear(&mut self, grids: &mut Grids) {
        grids.mark_idle(&self.labels[..std::mem::take(&mut self.len)]);
    }

    /// Makes room for `more` labels and a vector of padding.
    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        if self.labels.len() < self.len + more + MAX_LANES {
            self.labels.resize((self.len + more + MAX_LANES).next_power_of_two(), 0);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, grids: &mut Grids, labels: &[u32]) {
        self.reserve(labels.len());
        self.len += grids.mark_live(labels, &mut self.labels[self.len..]);
    }

    /// Adds the words that hold a neighbour of one of `cases`, except the case's own word.
    #[inline(always)]
    pub fn add_beside<S: Simd>(&mut self, simd: S, grids: &mut Grids, cases: &mut LabelledWords) {
        let (len, stride) = (cases.labels.len(), grids.stride() as i32);
        cases.resize(len + MAX_LANES);
        for chunk in cases.labels.chunks(CHUNK).zip(cases.cells.chunks(CHUNK)) {
            let mut found = 0;
            for (labels, cells) in chunk.0.chunks_exact(S::LANES).zip(chunk.1.chunks_exact(S::LANES)) {
                let (labels, cells) = (simd.load(labels), simd.load(cells));
                for (rows, down) in [(TOP_ROW, -1), (!0, 0), (BOTTOM_ROW, 1)] {
                    for (columns, right) in [(FIRST_COLUMN, -stride), (!0, 0), (LAST_COLUMN, stride)] {
                        if rows & columns != !0 {
                            let lanes = (cells & simd.splat(rows & columns)).nonzero();
                            let beside = labels.add(simd.splat(((down + right) as u32) << NUMBER_BITS));
                            self.spare.put(found, beside.compress(lanes));
                            found += S::count_lanes(lanes);
                        }
                    }
                }
            }
            self.reserve(found);
            self.len += grids.mark_live(&self.spare.0[..found], &mut self.labels[self.len..]);
        }
        cases.resize(len);
    }

    /// Appends the susceptible whom an infected neighbour hits. A word with no cell at risk is no longer live.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &mut self,
        simd: S,
        grids: &mut Grids,
        site: Site,
        thresholds: &Thresholds,
        hits: &mut LabelledWords,
    ) {
        self.reserve(0);
        self.labels[self.len..][..S::LANES].fill(PADDING);
        let len = std::mem::take(&mut self.len).next_multiple_of(S::LANES);
        for first in (0..len).step_by(CHUNK) {
            let words = CHUNK.min(len - first);
            copy_surroundings(grids, &self.labels[first..][..words], &mut self.surroundings);
            self.find_cells_at_risk(simd, grids, words);
            self.sampler.sample(simd, words, site, thresholds, hits);
        }
    }

    /// Gives the copied words to the sampler, and lists those again that have a cell at risk.
    #[inline(always)]
    fn find_cells_at_risk<S: Simd>(&mut self, simd: S, grids: &mut Grids, words: usize) {
        let ([above, here, below, own, seeds], moore) = (&self.surroundings, grids.geometry.moore);
        let (live, mut live_len, mut idle_len) = (&mut self.labels[self.len..], 0, 0);
        for vector in 0..words.min(CHUNK) / S::LANES {
            let (at, columns) = (vector * S::LANES, [0, 1, 2]);
            let rows = [above.load(simd, at, columns), here.load(simd, at, columns), below.load(simd, at, columns)];
            let neighbors = NeighborCounts::new::<S, false>(simd, moore, rows);
            let [susceptible, labels] = own.load(simd, at, [0, 4]);
            let at_risk = susceptible & neighbors.any;
            self.sampler.put(at, labels, seeds.load(simd, at, [0, 4]), at_risk, neighbors.count);
            let lanes = at_risk.nonzero();
            labels.compress(lanes).store(&mut live[live_len..]);
            self.spare.put(idle_len, labels.compress(lanes ^ ((1 << S::LANES) - 1)));
            live_len += S::count_lanes(lanes);
            idle_len += S::LANES - S::count_lanes(lanes);
        }
        self.len += live_len;
        grids.mark_idle(&self.spare.0[..idle_len]);
    }
}

#[inline(never)]
fn copy_surroundings(grids: &Grids, labels: &[u32], copies: &mut [Copies; 5]) {
    let surroundings = grids.surroundings();
    // Processors store twice as fast to one cache line as to two, so the words go in pairs.
    for (pair, &[first, second]) in (0..CHUNK / 2).zip(labels.as_chunks().0) {
        let (first, second) = (surroundings(first), surroundings(second));
        for (part, Copies(copies)) in copies.iter_mut().enumerate() {
            (copies[2 * pair], copies[2 * pair + 1]) = (first[part], second[part]);
        }
    }
}
