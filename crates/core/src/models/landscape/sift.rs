//! Sorting items into lists without a branch on each, since acceptance and infection are unpredictable.
//!
//! The verdicts on 64 items are collected as bit masks, and the items are appended afterwards. Appending at once would
//! make each store's address depend on a verdict. Processors that do not speculate past such a store, as in most clouds,
//! could then not overlap the cache misses of successive items.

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
    pub fn append_to<U>(mut self, list: &mut Vec<U>, entry: impl Fn(T, R) -> U) {
        list.extend((0..self.mask.count_ones()).map(move |_| {
            let index = self.items.len() - 1 - self.mask.trailing_zeros() as usize;
            self.mask &= self.mask - 1;
            entry(self.items[index], self.results[index % GROUP])
        }));
    }
}

/// `judge` gives each item, with its `WORDS` random words, a result and `N` verdicts. `keep` gets the items of each.
#[inline(always)]
pub fn sift<T: Copy, R: Copy + Default, const WORDS: usize, const N: usize>(
    items: &[T],
    words: &[u64],
    mut judge: impl FnMut(T, [u64; WORDS]) -> (R, [bool; N]),
    mut keep: impl FnMut([Selected<'_, T, R>; N]),
) {
    let mut results = [R::default(); GROUP];
    for (group, items) in items.chunks(GROUP).enumerate() {
        let (mut masks, words) = ([0; N], &words[group * GROUP * WORDS..][..items.len() * WORDS]);
        for (index, (&item, result)) in items.iter().zip(&mut results).enumerate() {
            let verdicts;
            (*result, verdicts) = judge(item, std::array::from_fn(|word| words[index * WORDS + word]));
            masks = std::array::from_fn(|list| 2 * masks[list] + u64::from(verdicts[list]));
        }
        keep(masks.map(|mask| Selected { items, results: &results, mask }));
    }
}
