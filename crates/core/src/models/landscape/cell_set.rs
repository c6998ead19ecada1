//! A set of cells as a bitmap that remembers its non-empty words, so that it costs only the cells that it holds.

use super::population::Position;
use crate::{Size, vector::set_bits};

pub const BITS: usize = u64::BITS as usize;

/// Some of the 64 cells of a row from `first` on, whose column is a multiple of 64.
#[derive(Clone, Copy)]
pub struct CellWord {
    pub first: Position,
    pub bits: u64,
}

impl CellWord {
    #[inline(always)]
    pub fn of(cell: Position) -> Self {
        Self { first: Position { x: cell.x - cell.x % u64::BITS, ..cell }, bits: 1 << (cell.x % u64::BITS) }
    }

    #[inline(always)]
    pub fn cells(self) -> impl Iterator<Item = Position> {
        set_bits(self.bits).map(move |bit| Position { x: self.first.x + bit as u32, ..self.first })
    }

    /// The cells that are kept, if there are any.
    #[inline(never)]
    pub fn filter(self, is_kept: impl Fn(Position) -> bool) -> Option<Self> {
        let bits = self.cells().filter(|&cell| is_kept(cell)).map(|cell| Self::of(cell).bits).sum();
        (bits != 0).then_some(Self { bits, ..self })
    }
}

#[derive(Default)]
pub struct CellSet {
    /// A row takes 2 to this power of bits, which is at least a word.
    row_bits: u32,
    words: Vec<u64>,
    /// The indices of the non-empty words, in the order in which they were first set.
    used: Vec<u32>,
}

impl CellSet {
    /// Makes an empty set ready for a grid of this size.
    pub fn fit(&mut self, size: Size) -> &mut Self {
        self.row_bits = size.width.max(BITS).next_power_of_two().ilog2();
        self.words.resize((size.height << self.row_bits) / BITS, 0);
        self
    }

    #[inline(always)]
    fn index_of(&self, cell: Position) -> usize {
        (((cell.y as usize) << self.row_bits) + cell.x as usize) / BITS
    }

    #[inline(always)]
    fn word(&self, index: usize) -> CellWord {
        let bit = index * BITS;
        let first = Position { y: (bit >> self.row_bits) as u32, x: (bit & ((1 << self.row_bits) - 1)) as u32 };
        CellWord { first, bits: self.words[index] }
    }

    #[inline]
    pub fn contains(&self, cell: Position) -> bool {
        self.words[self.index_of(cell)] & CellWord::of(cell).bits != 0
    }

    pub fn len(&self) -> u64 {
        self.used.iter().map(|&index| u64::from(self.words[index as usize].count_ones())).sum()
    }

    /// Returns whether the cell is new.
    #[inline]
    pub fn insert(&mut self, cell: Position) -> bool {
        let is_new = !self.contains(cell);
        self.insert_word(CellWord::of(cell));
        is_new
    }

    /// The word must not be empty.
    #[inline(always)]
    pub fn insert_word(&mut self, word: CellWord) {
        let index = self.index_of(word.first);
        if self.words[index] == 0 {
            self.used.push(index as u32);
        }
        self.words[index] |= word.bits;
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|index| self.words[index as usize] = 0);
    }

    /// Appends the words to `words`, and empties the set.
    pub fn drain_into(&mut self, words: &mut Vec<CellWord>) {
        words.extend(self.used.iter().map(|&index| self.word(index as usize)));
        self.clear();
    }

    /// Appends the cells to `cells`, apart from those that are `skipped`.
    pub fn list(&self, skipped: Option<&Self>, cells: &mut Vec<Position>) {
        for index in self.used.iter().map(|&index| index as usize) {
            let bits = self.words[index] & !skipped.map_or(0, |set| set.words[index]);
            CellWord { bits, ..self.word(index) }.cells().for_each(|cell| cells.push(cell));
        }
    }
}
