//! Who has caught it in the step under way. Any thread may mark any cell, and the order leaves no trace.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::vector::set_bits;

const BITS: usize = u64::BITS as usize;

/// The cells that one word of the summary covers.
pub const PAGE: usize = BITS * BITS;

/// A bit for each cell, and a summary with a bit for each word of those, so that a few marks are quick to find.
///
/// Marking and taking are separate parallel passes, and the end of a pass orders them.
pub struct Marks {
    words: Vec<AtomicU64>,
    summary: Vec<AtomicU64>,
}

impl Marks {
    pub fn new(cells: usize) -> Self {
        let zeros = |len| std::iter::repeat_with(AtomicU64::default).take(len).collect();
        Self { words: zeros(cells.div_ceil(BITS)), summary: zeros(cells.div_ceil(PAGE)) }
    }

    #[inline(always)]
    pub fn mark(&self, number: usize) {
        for (words, bit) in [(&self.words, number), (&self.summary, number / BITS)] {
            // A look is far cheaper than an atomic change, and in a busy step the summary's bit is mostly there.
            if words[bit / BITS].load(Relaxed) & 1 << (bit % BITS) == 0 {
                words[bit / BITS].fetch_or(1 << (bit % BITS), Relaxed);
            }
        }
    }

    /// Clears the marks among `len` cells from the start of a page, and hands them over in reading order.
    #[inline(always)]
    pub fn take(&self, first: usize, len: usize, mut visit: impl FnMut(usize)) {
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
