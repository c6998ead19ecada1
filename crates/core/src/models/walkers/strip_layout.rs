//! How the cells of a row map to the bits of 32-bit words. Draws are addressed by word, so this is part of the stream.
//!
//! In a row of 96 cells, bit 0 of words 0, 1 and 2 holds columns 0 to 2, bit 1 holds columns 3 to 5, and so on. In
//! general the columns are cut into up to 32 *strips* of near-equal width, the wider first, and bit `k` of word `j` is
//! column `j` of strip `k`. A word's horizontal neighbours are then the adjacent words, with no bit shift.

use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
pub struct StripLayout {
    width: u32,
    /// The number of strips: at most 32, each with at least two columns.
    pub strips: u32,
    /// The words per row, which is also the width of a wide strip.
    pub words: u32,
    /// The number of wide strips. The others are one column narrower, and have no cell in the last word.
    pub wide_strips: u32,
}

/// A column of the grid, packed as `32 * word + bit`.
#[derive(Clone, Copy, Default)]
pub struct Column(u32);

impl Column {
    #[inline(always)]
    pub fn new(word: u32, bit: u32) -> Self {
        Self(word << 5 | bit)
    }

    #[inline(always)]
    pub fn word(self) -> u32 {
        self.0 >> 5
    }

    #[inline(always)]
    pub fn bit(self) -> u32 {
        self.0 % 32
    }
}

impl StripLayout {
    pub fn new(width: usize) -> Self {
        let strips = (width / 2).min(32);
        let words = width.div_ceil(strips);
        let wide_strips = width - strips * (words - 1);
        Self { width: width as u32, strips: strips as u32, words: words as u32, wide_strips: wide_strips as u32 }
    }

    /// The row and column of the cell with this number in reading order.
    #[inline(always)]
    pub fn locate(self, cell: u32) -> (u32, Column) {
        (cell / self.width, self.column(cell % self.width))
    }

    /// Column `x`, counted from the left.
    #[inline(always)]
    pub fn column(self, x: u32) -> Column {
        let bit =
            if x < self.wide_strips * self.words { x / self.words } else { (x - self.wide_strips) / (self.words - 1) };
        Column::new(x - self.first_column(bit), bit)
    }

    /// The number of a cell in reading order.
    #[inline(always)]
    pub fn cell(self, row: u32, column: Column) -> u32 {
        row * self.width + self.first_column(column.bit()) + column.word()
    }

    /// The index of a cell's word, with the rows stored one after another.
    #[inline(always)]
    pub fn word_index(self, row: u32, column: Column) -> u32 {
        row * self.words + column.word()
    }

    /// The bits of a word that stand for cells.
    #[inline(always)]
    pub fn valid_bits(self, word: usize) -> u32 {
        let bits = |strips: u32| u32::MAX >> (32 - strips);
        if word + 1 == self.words as usize { bits(self.wide_strips) } else { bits(self.strips) }
    }

    /// The column to the left, wrapping around the torus.
    #[inline(always)]
    pub fn left_of(self, column: Column) -> Column {
        let strip = column.bit().wrapping_sub(1).min(self.strips - 1);
        let within = Column(column.0.wrapping_sub(32));
        select_unpredictable(column.word() == 0, Column::new(self.last_word(strip), strip), within)
    }

    #[inline(always)]
    pub fn right_of(self, column: Column) -> Column {
        let strip = if column.bit() + 1 == self.strips { 0 } else { column.bit() + 1 };
        let is_last = column.word() == self.last_word(column.bit());
        select_unpredictable(is_last, Column::new(0, strip), Column(column.0 + 32))
    }

    #[inline(always)]
    fn first_column(self, strip: u32) -> u32 {
        strip * (self.words - 1) + strip.min(self.wide_strips)
    }

    #[inline(always)]
    fn last_word(self, strip: u32) -> u32 {
        self.words - 1 - u32::from(strip >= self.wide_strips)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_has_a_bit_of_its_own_between_its_neighbours() {
        for width in (3..200).chain([255, 256, 257, 1000]) {
            let layout = StripLayout::new(width as usize);
            let mut bits = vec![0u32; layout.words as usize];
            for x in 0..width {
                let (row, column) = layout.locate(7 * width + x);
                bits[column.word() as usize] += 1 << column.bit();
                let found =
                    [layout.left_of(column), column, layout.right_of(column)].map(|column| layout.cell(row, column));
                assert_eq!(found, [width - 1, 0, 1].map(|dx| 7 * width + (x + dx) % width), "{x} of {width}");
            }
            assert!(bits.iter().enumerate().all(|(word, &bits)| bits == layout.valid_bits(word)), "{width}");
        }
    }
}
