//! A set of cells as a bitmap that remembers its non-empty words, so that it costs only the cells that it holds.

use std::ops::Range;

use super::population::Position;
use crate::{Size, vector::set_bits};

const BITS: usize = u64::BITS as usize;

#[derive(Default)]
pub struct CellSet {
    /// A row takes 2 to this power of bits.
    row_bits: u32,
    words: Vec<u64>,
    /// The indices of the non-empty words, in the order in which they were first set.
    used: Vec<u32>,
}

impl CellSet {
    /// Makes an empty set ready for a grid of this size.
    pub fn fit(&mut self, size: Size) -> &mut Self {
        self.row_bits = size.width.next_power_of_two().ilog2();
        self.words.resize((size.height << self.row_bits).div_ceil(BITS), 0);
        self
    }

    #[inline]
    pub fn insert(&mut self, position: Position) {
        self.insert_span(position.y as usize, position.x as usize..position.x as usize + 1);
    }

    #[inline]
    pub fn insert_span(&mut self, row: usize, columns: Range<usize>) {
        let [first, last] = [columns.start, columns.end - 1].map(|column| (row << self.row_bits) + column);
        for index in first / BITS..last / BITS + 1 {
            let from_first = u64::MAX << first.saturating_sub(index * BITS);
            let to_last = u64::MAX >> (index * BITS + BITS - 1).saturating_sub(last);
            self.insert_word(index, from_first & to_last);
        }
    }

    #[inline(always)]
    fn insert_word(&mut self, index: usize, bits: u64) {
        if self.words[index] == 0 {
            self.used.push(index as u32);
        }
        self.words[index] |= bits;
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|index| self.words[index as usize] = 0);
    }

    /// Moves all cells to `other`, and appends those that it did not have to `new`.
    pub fn move_to(&mut self, other: &mut Self, new: &mut Vec<Position>) {
        for index in self.used.iter().map(|&index| index as usize) {
            let (bits, known) = (self.words[index], other.words[index]);
            other.insert_word(index, bits);
            self.words[index] = bits & !known;
        }
        self.drain_into(new);
    }

    /// Empties the set, and appends its cells to `cells`.
    pub fn drain_into(&mut self, cells: &mut Vec<Position>) {
        for index in self.used.drain(..).map(|index| index as usize) {
            let bits = set_bits(std::mem::take(&mut self.words[index])).map(|bit| (index * BITS + bit) as u32);
            cells.extend(bits.map(|bit| Position { y: bit >> self.row_bits, x: bit & ((1 << self.row_bits) - 1) }));
        }
    }
}
