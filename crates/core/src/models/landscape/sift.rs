//! Sorting items into lists without a branch on each, since acceptance and infection are unpredictable.
//!
//! The verdicts on 64 items are collected as bit masks, and the items are appended afterwards. Appending at once would
//! make each store's address depend on a verdict, which keeps the processor from overlapping successive items.

use crate::{Backend, random::Draws};

const GROUP: usize = u64::BITS as usize;

/// Some of the items of a group, with their results.
pub struct Selected<'a, T, R> {
    items: &'a [T],
    results: &'a [R; GROUP],
    /// The last item has the lowest bit.
    mask: u64,
}

impl<T: Copy, R: Copy> Selected<'_, T, R> {
    #[inline(always)]
    fn next(&mut self) -> (T, R) {
        let index = self.items.len() - 1 - self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        (self.items[index], self.results[index % GROUP])
    }

    #[inline(always)]
    pub fn for_each(mut self, mut visit: impl FnMut(T, R)) {
        while self.mask != 0 {
            let (item, result) = self.next();
            visit(item, result);
        }
    }

    #[inline(always)]
    pub fn append_to<U>(mut self, list: &mut Vec<U>, entry: impl Fn(T, R) -> U) {
        list.extend((0..self.mask.count_ones()).map(move |_| {
            let (item, result) = self.next();
            entry(item, result)
        }));
    }
}

/// `judge` gives each item, by its index, a result and `N` verdicts. `keep` gets the items of each verdict.
#[inline(always)]
pub fn sift<T: Copy, R: Copy + Default, const N: usize>(
    items: &[T],
    mut judge: impl FnMut(usize, T) -> (R, [bool; N]),
    mut keep: impl FnMut([Selected<'_, T, R>; N]),
) {
    let mut results = [R::default(); GROUP];
    for (first, items) in (0..).step_by(GROUP).zip(items.chunks(GROUP)) {
        let mut masks = [0; N];
        for (index, (&item, result)) in items.iter().zip(&mut results).enumerate() {
            let verdicts;
            (*result, verdicts) = judge(first + index, item);
            masks = std::array::from_fn(|list| 2 * masks[list] + u64::from(verdicts[list]));
        }
        keep(masks.map(|mask| Selected { items, results: &results, mask }));
    }
}

/// Random words in bulk.
pub struct WordSource<'a> {
    pub backend: Backend,
    pub draws: &'a mut Draws,
    pub buffer: &'a mut Vec<u64>,
}

impl WordSource<'_> {
    /// The items of a chunk, their words and the cache lines that they ask for stay in the first-level cache.
    pub const CHUNK: usize = 128;

    /// Visits the items in chunks, with `WORDS` words for each item.
    #[inline(always)]
    pub fn for_each_chunk<T, const WORDS: usize>(
        &mut self,
        items: &[T],
        mut visit: impl FnMut(&[T], &mut [[u64; WORDS]]),
    ) {
        for items in items.chunks(Self::CHUNK) {
            let count = self.draws.many(self.backend, WORDS * items.len(), self.buffer).len();
            visit(items, self.buffer[..count].as_chunks_mut().0);
        }
    }

    /// Appends an entry for each item.
    #[inline(always)]
    pub fn map_into<T: Copy, U>(&mut self, items: &[T], list: &mut Vec<U>, entry: impl Fn(T, u64) -> U) {
        self.for_each_chunk(items, |items, words| {
            list.extend(items.iter().zip(words).map(|(&item, &mut [word])| entry(item, word)));
        });
    }
}
