//! The cells infected in the current step, as an atomic bit set. Any thread may insert any cell, in any order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::vector::set_bits;

const BITS: usize = u64::BITS as usize;

/// The cells that one word of the summary covers.
pub const PAGE: usize = BITS * BITS;

/// A two-level bit set: a bit per cell, and a summary with a bit per word, so that a sparse set is quick to scan.
///
/// Inserting and draining are separate parallel passes. The end of a pass orders them, so relaxed atomics suffice.
pub struct InfectionSet {
    words: Vec<AtomicU64>,
    summary: Vec<AtomicU64>,
}

impl InfectionSet {
    pub fn new(cells: usize) -> Self {
        let zeros = |len| std::iter::repeat_with(AtomicU64::default).take(len).collect();
        Self { words: zeros(cells.div_ceil(BITS)), summary: zeros(cells.div_ceil(PAGE)) }
    }

    /// `is_parallel` says whether other threads may be inserting too.
    #[inline(always)]
    pub fn insert(&self, number: usize, is_parallel: bool) {
        for (words, bit) in [(&self.words, number), (&self.summary, number / BITS)] {
            let (word, bit) = (&words[bit / BITS], 1 << (bit % BITS));
            // A load is far cheaper than an atomic update, and in a busy step the summary's bit is usually set already.
            let old = word.load(Relaxed);
            if !is_parallel {
                word.store(old | bit, Relaxed);
            } else if old & bit == 0 {
                word.fetch_or(bit, Relaxed);
            }
        }
    }

    /// Removes and visits, in reading order, the members among `len` cells from `first`, a multiple of [`PAGE`].
    #[inline(always)]
    pub fn drain(&self, first: usize, len: usize, mut visit: impl FnMut(usize)) {
        let take = |word: &AtomicU64| {
            let bits = word.load(Relaxed);
            word.store(0, Relaxed);
            set_bits(bits)
        };
        for page in first / PAGE..(first + len).div_ceil(PAGE) {
            for word in take(&self.summary[page]).map(|bit| page * BITS + bit) {
                take(&self.words[word]).for_each(|bit| visit(word * BITS + bit));
            }
        }
    }
}

/// The set is empty between two steps, which is when a run is copied.
impl Clone for InfectionSet {
    fn clone(&self) -> Self {
        Self::new(self.words.len() * BITS)
    }
}
