//! Lists of cells that wait their turn, first in and first out.

use std::collections::VecDeque;

use super::{Cells, Layout, cells::Patch};
use crate::{
    Size,
    vector::{MAX_LANES, Simd},
};

/// The words that a [`Patch`] takes.
const PATCH_WORDS: usize = size_of::<Patch>() / size_of::<u32>();

struct Entry<T> {
    label: T,
    /// Where its patches start in the ring, where its words start, and where they end.
    start: usize,
    middle: usize,
    end: usize,
}

/// Each list has a label, and lies in one piece in a ring that all share.
pub struct Queue<T> {
    entries: VecDeque<Entry<T>>,
    /// Its last [`MAX_LANES`] words stay free.
    ring: Vec<u32>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), ring: Vec::new() }
    }
}

impl<T> Queue<T> {
    /// The most bytes that the queues of a grid's bands take for `lists` lists each, if no cell is in two of them.
    pub fn memory<S: Simd>(size: Size, lists: u64) -> u64 {
        // Beside the lists there is room for two more, and a quarter to grow.
        let (cells, words) = (size.cells(), Layout::total_words(size, S::LANES).saturating_mul(lists + 2));
        let ring = (words / S::LANES as u64).min(2 * cells) * PATCH_WORDS as u64 + words.min(2 * cells);
        let entries = (lists * Layout::bands(size, S::LANES).len() as u64).min(cells);
        ring * size_of::<u32>() as u64 * 5 / 4 + 2 * entries * size_of::<Entry<T>>() as u64
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// The label of the list that has `index` before it.
    #[inline(always)]
    pub fn label(&mut self, index: usize) -> &mut T {
        &mut self.entries[index].label
    }

    #[inline(always)]
    pub fn cells(&self, index: usize) -> Cells<'_> {
        self.entries[index].cells(&self.ring)
    }

    /// The ring from the list that has `index` before it on, or from where the next list is likely to go.
    #[inline(always)]
    pub fn storage_from(&self, index: usize) -> &[u32] {
        let end = || self.entries.back().map_or(0, |newest| newest.end);
        &self.ring[self.entries.get(index).map_or_else(end, |entry| entry.start)..]
    }

    /// Takes the oldest list out.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<Cells<'_>> {
        Some(self.entries.pop_front()?.cells(&self.ring))
    }

    #[inline(always)]
    pub fn push(&mut self, label: T, cells: Cells<'_>) {
        let (patches, words): (&[u32], _) = (bytemuck::cast_slice(cells.patches), cells.own_words());
        let length = patches.len() + words.len();
        let start = self.room_for(length).unwrap_or_else(|| self.grow(length));
        let (middle, end) = (start + patches.len(), start + length);
        self.ring[start..middle].copy_from_slice(patches);
        self.ring[middle..end].copy_from_slice(words);
        self.entries.push_back(Entry { label, start, middle, end });
    }

    #[inline(always)]
    fn room_for(&self, length: usize) -> Option<usize> {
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
        let held: usize = self.entries.iter().map(|entry| entry.end - entry.start).sum();
        // Queues are most of a large run's memory, too much to double.
        let size = ((held + 2 * length) * 5 / 4 + MAX_LANES).max(self.ring.len());
        let mut ring = Vec::with_capacity(size);
        for entry in &mut self.entries {
            let start = ring.len();
            ring.extend_from_slice(&self.ring[entry.start..entry.end]);
            (entry.start, entry.middle, entry.end) = (start, start + entry.middle - entry.start, ring.len());
        }
        ring.resize(size, 0);
        self.ring = ring;
        held
    }
}

impl<T> Entry<T> {
    #[inline(always)]
    fn cells<'a>(&self, ring: &'a [u32]) -> Cells<'a> {
        Cells {
            patches: bytemuck::cast_slice(&ring[self.start..self.middle]),
            words: &ring[self.middle..self.end + MAX_LANES],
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
        let (mut rng, mut queue, mut plain) = (rand_pcg::Pcg32::seed_from_u64(1), Queue::default(), VecDeque::new());
        for round in 0..5000 {
            let words: Vec<_> = (0..rng.next_u32() % (2 + round / 50)).map(|_| (rng.next_u32(), 1 + round)).collect();
            let mut list = CellList::default();
            words.iter().for_each(|&(place, cells)| list.push_word::<Portable>(Word { place, cells }));
            queue.push(round, list.all());
            plain.push_back((round, words));
            while queue.len() as u32 > rng.next_u32() % 30 {
                let label = *queue.label(0);
                let words = queue.pop().unwrap().words().map(|word| (word.place, word.cells)).collect();
                assert_eq!(Some((label, words)), plain.pop_front());
            }
        }
        assert!(queue.ring.len() < 10_000, "it holds at most 30 lists of 300 words");
    }
}
