//! A first-in, first-out queue of cell lists, stored in one ring buffer.

use std::collections::VecDeque;

use super::{CellSlice, Layout, cell_list::Tile};
use crate::{
    Size,
    vector::{MAX_LANES, Simd},
};

const TILE_HEADER_WORDS: usize = size_of::<Tile>() / size_of::<u32>();

#[derive(Clone)]
struct Entry<T> {
    label: T,
    /// In the ring, the list's tile headers lie from `start` to `words_start`, and its words from there to `end`.
    start: usize,
    words_start: usize,
    end: usize,
}

/// Each list has a label of type `T` and is contiguous in the ring. Index 0 is the oldest list.
#[derive(Clone)]
pub struct ListQueue<T> {
    entries: VecDeque<Entry<T>>,
    /// The last [`MAX_LANES`] words stay free, as padding for vector loads.
    ring: Vec<u32>,
}

impl<T> Default for ListQueue<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), ring: Vec::new() }
    }
}

impl<T> ListQueue<T> {
    /// An upper bound on the bytes of all bands' queues, if each holds `lists` lists and no cell is in two lists.
    pub fn memory<S: Simd>(size: Size, lists: u64) -> u64 {
        // As in `grow`, the ring has room for two more lists, plus a quarter.
        let (cells, words) = (size.cells(), Layout::own_words(size, S::LANES).saturating_mul(lists + 2));
        let ring = (words / S::LANES as u64).min(2 * cells) * TILE_HEADER_WORDS as u64 + words.min(2 * cells);
        let entries = (lists * Layout::max_bands(size, S::LANES) as u64).min(cells);
        ring * size_of::<u32>() as u64 * 5 / 4 + 2 * entries * size_of::<Entry<T>>() as u64
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    #[inline(always)]
    pub fn label(&mut self, index: usize) -> &mut T {
        &mut self.entries[index].label
    }

    #[inline(always)]
    pub fn cells(&self, index: usize) -> CellSlice<'_> {
        self.entries[index].cells(&self.ring)
    }

    /// For prefetching: the ring from list `index` on or, if there is no such list, from the end of the newest.
    #[inline(always)]
    pub fn storage_from(&self, index: usize) -> &[u32] {
        let end = || self.entries.back().map_or(0, |newest| newest.end);
        &self.ring[self.entries.get(index).map_or_else(end, |entry| entry.start)..]
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<CellSlice<'_>> {
        Some(self.entries.pop_front()?.cells(&self.ring))
    }

    #[inline(always)]
    pub fn push(&mut self, label: T, cells: CellSlice<'_>) {
        let (tiles, words): (&[u32], _) = (bytemuck::cast_slice(cells.tiles), cells.unpadded_words());
        let length = tiles.len() + words.len();
        let start = self.free_start(length).unwrap_or_else(|| self.grow(length));
        let (words_start, end) = (start + tiles.len(), start + length);
        self.ring[start..words_start].copy_from_slice(tiles);
        self.ring[words_start..end].copy_from_slice(words);
        self.entries.push_back(Entry { label, start, words_start, end });
    }

    #[inline(always)]
    fn free_start(&self, length: usize) -> Option<usize> {
        let fits = |start| start + length + MAX_LANES <= self.ring.len();
        let Some((oldest, newest)) = self.entries.front().zip(self.entries.back()) else { return fits(0).then_some(0) };
        if newest.end < oldest.start {
            (newest.end + length < oldest.start).then_some(newest.end)
        } else if fits(newest.end) {
            Some(newest.end)
        } else {
            (length < oldest.start).then_some(0)
        }
    }

    /// Moves the lists to the start of a larger ring, and returns where they end.
    #[cold]
    fn grow(&mut self, length: usize) -> usize {
        let used: usize = self.entries.iter().map(|entry| entry.end - entry.start).sum();
        // Queues are most of a large run's memory, so they grow by a quarter instead of doubling.
        let size = ((used + 2 * length) * 5 / 4 + MAX_LANES).max(self.ring.len());
        let mut ring = Vec::with_capacity(size);
        for entry in &mut self.entries {
            let start = ring.len();
            ring.extend_from_slice(&self.ring[entry.start..entry.end]);
            (entry.start, entry.words_start, entry.end) = (start, start + entry.words_start - entry.start, ring.len());
        }
        ring.resize(size, 0);
        self.ring = ring;
        used
    }
}

impl<T> Entry<T> {
    #[inline(always)]
    fn cells<'a>(&self, ring: &'a [u32]) -> CellSlice<'a> {
        CellSlice {
            tiles: bytemuck::cast_slice(&ring[self.start..self.words_start]),
            words: &ring[self.words_start..self.end + MAX_LANES],
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::{
        lattice::{CellList, Word},
        vector::Portable,
    };

    #[test]
    fn lists_come_out_as_they_went_in_while_the_ring_wraps_and_grows() {
        let (mut rng, mut queue, mut plain) =
            (rand_pcg::Pcg32::seed_from_u64(1), ListQueue::default(), VecDeque::new());
        for round in 0..5000 {
            let words: Vec<_> = (0..rng.next_u32() % (2 + round / 50)).map(|_| (rng.next_u32(), 1 + round)).collect();
            let mut list = CellList::default();
            words.iter().for_each(|&(offset, cells)| list.push_word::<Portable>(Word { offset, cells }));
            queue.push(round, list.all());
            plain.push_back((round, words));
            while queue.len() as u32 > rng.next_u32() % 30 {
                let label = *queue.label(0);
                let words = queue.pop().unwrap().words().map(|word| (word.offset, word.cells)).collect();
                assert_eq!(Some((label, words)), plain.pop_front());
            }
        }
        assert!(queue.ring.len() < 10_000, "it holds at most 30 lists of 300 words");
    }
}
