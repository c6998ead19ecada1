//! A set of cells as a bitmap that remembers its non-empty words, so that it costs only the cells that it holds.

use std::ops::Range;

use super::population::Position;
use crate::{Cell, Size, campaign::ring::Disc, vector::set_bits};

const BITS: usize = u64::BITS as usize;

#[derive(Default)]
pub struct CellSet {
    width: usize,
    /// A row takes 2 to this power of bits, which is at least a word.
    row_bits: u32,
    words: Vec<u64>,
    /// The indices of the non-empty words, in the order in which they were first set.
    used: Vec<u32>,
}

impl CellSet {
    /// Makes an empty set ready for a grid of this size.
    pub fn fit(&mut self, size: Size) -> &mut Self {
        (self.width, self.row_bits) = (size.width, size.width.max(BITS).next_power_of_two().ilog2());
        self.words.resize((size.height << self.row_bits) / BITS, 0);
        self
    }

    /// The index of a cell's word, and its bit there.
    #[inline(always)]
    fn locate(&self, position: Position) -> (usize, u64) {
        let bit = ((position.y as usize) << self.row_bits) + position.x as usize;
        (bit / BITS, 1 << (bit % BITS))
    }

    /// The cell of the lowest bit of a word.
    #[inline(always)]
    fn first_of(&self, index: usize) -> Position {
        let bit = index * BITS;
        Position { y: (bit >> self.row_bits) as u32, x: (bit & ((1 << self.row_bits) - 1)) as u32 }
    }

    #[inline]
    pub fn contains(&self, position: Position) -> bool {
        let (index, bit) = self.locate(position);
        self.words[index] & bit != 0
    }

    pub fn len(&self) -> u64 {
        self.used.iter().map(|&index| u64::from(self.words[index as usize].count_ones())).sum()
    }

    #[inline]
    pub fn insert(&mut self, position: Position) {
        let (index, bit) = self.locate(position);
        self.insert_word(index, bit);
    }

    /// Adds the discs around the `centers`, and empties those.
    pub fn insert_discs(&mut self, centers: &mut Self, disc: &Disc) {
        let (half_widths, height) = (disc.half_widths(), (self.words.len() * BITS) >> self.row_bits);
        for index in centers.used.drain(..).map(|index| index as usize) {
            let (bits, first) = (std::mem::take(&mut centers.words[index]), self.first_of(index).cell());
            if half_widths[0] >= BITS {
                for center in set_bits(bits).map(|bit| Cell { x: first.x + bit, ..first }) {
                    disc.for_each_span_around(center, |row, columns| self.insert_span(row, columns));
                }
                continue;
            }
            // All centres of the word are widened together, from the disc's outermost row in.
            let on_grid = |x: usize| u64::MAX.unbounded_shr((x + BITS).saturating_sub(self.width) as u32);
            let (masks, mut words, mut reach) =
                ([if first.x > 0 { u64::MAX } else { 0 }, on_grid(first.x), on_grid(first.x + BITS)], [0, bits, 0], 0);
            for (rows, &half_width) in half_widths.iter().enumerate().rev() {
                while reach < half_width {
                    reach += 1;
                    let (left, right) = (bits << (BITS - reach), bits >> (BITS - reach));
                    words = [words[0] | left, words[1] | bits << reach | bits >> reach, words[2] | right];
                }
                for y in [first.y.wrapping_sub(rows), first.y + rows].into_iter().filter(|&y| y < height) {
                    let own = ((y << self.row_bits) + first.x) / BITS;
                    for side in (0..3).filter(|&side| words[side] & masks[side] != 0) {
                        self.insert_word(own + side - 1, words[side] & masks[side]);
                    }
                }
            }
        }
    }

    #[inline]
    fn insert_span(&mut self, row: usize, columns: Range<usize>) {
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

    /// Adds all cells of `other`.
    pub fn insert_all(&mut self, other: &Self) {
        other.used.iter().for_each(|&index| self.insert_word(index as usize, other.words[index as usize]));
    }

    /// Appends the cells to `cells`, apart from those that are `skipped`.
    pub fn list(&self, skipped: Option<&Self>, cells: &mut Vec<Position>) {
        for index in self.used.iter().map(|&index| index as usize) {
            let (bits, first) = (self.words[index] & !skipped.map_or(0, |set| set.words[index]), self.first_of(index));
            for bit in set_bits(bits) {
                cells.push(Position { x: first.x + bit as u32, ..first });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    #[test]
    fn discs_hold_exactly_the_cells_within_the_radius() {
        let mut draws = Seed(1).site(0, 0).sequence(0);
        for case in 0..400 {
            let size = Size { width: [1, 5, 63, 64, 65, 128, 200][case % 7], height: 1 + draws.below(12) as usize };
            let radius = [0.0, 1.0, 2.5, 9.0, 63.0, 64.0, 90.0, 300.0][case % 8];
            let cells: Vec<_> = (0..draws.below(6)).map(|_| size.cell(draws.below(size.cells()))).collect();
            let ([mut centers, mut discs], mut found) = (<[CellSet; 2]>::default(), Vec::new());
            cells.iter().for_each(|&cell| centers.fit(size).insert(Position::of(cell)));
            discs.fit(size).insert_discs(&mut centers, &Disc::new(size, false, radius, [1.0; 2]));
            discs.list(None, &mut found);
            found.sort();
            let distance = |a: Cell, b: Cell| (a.x.abs_diff(b.x) as f64).hypot(a.y.abs_diff(b.y) as f64);
            let expected = size.in_reading_order().filter(|&cell| cells.iter().any(|&to| distance(cell, to) <= radius));
            assert_eq!(found, expected.map(Position::of).collect::<Vec<_>>(), "{size:?} {radius} {cells:?}");
            assert_eq!((centers.len(), discs.len()), (0, found.len() as u64));
        }
    }
}
