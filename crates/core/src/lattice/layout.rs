//! The memory layout of a band: where each cell lies in the band's planes.
//!
//! Rows of words follow each other, each padded to whole tiles with at least two spare bytes. The spare bytes, and one
//! extra row of words above and below the band, hold the halo.

use std::ops::Range;

use super::{
    Word,
    background::STRIP_ROWS,
    stream::{self, WORD_COLUMNS, WORD_ROWS},
};
use crate::{
    Size,
    geometry::Cell,
    vector::{MAX_LANES, Simd, set_bits},
};

/// Padding before the upper halo and after the lower one, for loads that reach one byte past either.
const MARGIN: usize = MAX_LANES;
/// The target size of a band's plane: small enough for a core's own cache, and for a large grid to have many bands.
const BAND_WORDS: usize = 8192;
/// Bands are made thinner for more threads, but not beyond these limits.
const MIN_BAND_ROWS: usize = 2 * WORD_ROWS;
const MIN_BAND_WORDS: usize = 1024;
const MAX_THREADS: usize = 128;

#[derive(Clone)]
pub struct Layout {
    /// The whole grid.
    pub size: Size,
    /// The band's rows of the grid.
    pub rows: Range<usize>,
    /// The number of rows of words, without the halo.
    pub word_rows: usize,
    /// Words from one row of words to the next.
    pub stride: usize,
    /// For each tile of a plane, the [`stream::word_number`] of its first word.
    pub(super) first_word_numbers: Vec<u32>,
}

impl Layout {
    /// Cuts a grid into bands for vectors of `lanes` words. All but the last have `band_rows` rows.
    pub fn bands(size: Size, lanes: usize, band_rows: usize) -> impl ExactSizeIterator<Item = Self> {
        let stride = Self::stride(size, lanes);
        (0..size.height).step_by(band_rows).map(move |top| {
            let rows = top..size.height.min(top + band_rows);
            let mut first_word_numbers = vec![0; (MARGIN + stride) / lanes];
            for y in rows.clone().step_by(WORD_ROWS) {
                let columns = (0..stride * WORD_COLUMNS).step_by(lanes * WORD_COLUMNS);
                first_word_numbers.extend(columns.map(|x| stream::word_number(size, Cell { y, x })));
            }
            Self { size, word_rows: rows.len().div_ceil(WORD_ROWS), rows, stride, first_word_numbers }
        })
    }

    /// The rows of a band, which are a power of two. `threads` is asked only about a grid that has several bands.
    pub fn band_rows(size: Size, lanes: usize, threads: impl FnOnce() -> usize) -> usize {
        let stride = Self::stride(size, lanes);
        // Thin bands spend much of their time on halos, which pays only while threads are short of bands.
        let min_rows = if size.height >= 128 * STRIP_ROWS { 2 * STRIP_ROWS } else { STRIP_ROWS };
        let mut rows = (BAND_WORDS / stride * WORD_ROWS).next_power_of_two().max(min_rows);
        if rows < size.height {
            // With a second band for each thread, a slow band holds up the step less.
            let wanted = 2 * threads().min(MAX_THREADS);
            let can_halve = |rows: usize| rows / 2 >= MIN_BAND_ROWS && rows / 2 / WORD_ROWS * stride >= MIN_BAND_WORDS;
            while size.height.div_ceil(rows) < wanted && can_halve(rows) {
                rows /= 2;
            }
        }
        rows
    }

    /// The most bands that a grid has on any number of threads.
    pub fn max_bands(size: Size, lanes: usize) -> usize {
        size.height.div_ceil(Self::band_rows(size, lanes, || MAX_THREADS))
    }

    /// The words of a grid without any halo rows.
    pub fn own_words(size: Size, lanes: usize) -> u64 {
        (size.height.div_ceil(WORD_ROWS) * Self::stride(size, lanes)) as u64
    }

    /// An upper bound on the length of a plane, summed over the bands of a grid.
    pub fn total_words(size: Size, lanes: usize) -> u64 {
        Self::own_words(size, lanes) + (Self::max_bands(size, lanes) * 2 * (Self::stride(size, lanes) + MARGIN)) as u64
    }

    fn stride(size: Size, lanes: usize) -> usize {
        (size.width + 2).div_ceil(WORD_COLUMNS).next_multiple_of(lanes)
    }

    /// The length of a plane.
    pub fn words(&self) -> usize {
        (self.word_rows + 2) * self.stride + 2 * MARGIN
    }

    /// The offset of the first word in a row of words. Row -1 is the upper halo.
    #[inline(always)]
    pub fn row_start(&self, row: isize) -> usize {
        MARGIN + (row + 1) as usize * self.stride
    }

    /// The offsets of the band's own rows of words.
    #[inline(always)]
    pub fn offsets(&self) -> Range<usize> {
        self.row_start(0)..self.row_start(self.word_rows as isize)
    }

    /// The bytes of the grid's columns in a row of words.
    #[inline(always)]
    pub fn row_bytes(&self, row: isize) -> Range<usize> {
        let start = self.row_start(row) * WORD_COLUMNS;
        start..start + self.size.width
    }

    /// The bits of a column's byte that are cells. Only the band's last row of words can lack some.
    pub fn row_mask(&self, row: usize) -> u8 {
        u8::MAX >> WORD_ROWS.saturating_sub(self.rows.len() - row * WORD_ROWS)
    }

    /// The word that holds just this cell of the grid.
    #[inline(always)]
    pub fn word_of(&self, cell: Cell) -> Word {
        let row = (cell.y - self.rows.start) / WORD_ROWS;
        Word { offset: (self.row_start(row as isize) + cell.x / WORD_COLUMNS) as u32, cells: stream::bit(cell) }
    }

    /// The top left cell of the word at `offset`.
    fn corner(&self, offset: u32) -> Cell {
        let offset = offset as usize - self.row_start(0);
        Cell { y: self.rows.start + offset / self.stride * WORD_ROWS, x: offset % self.stride * WORD_COLUMNS }
    }

    /// [`Self::word_number`] for the first word of the tile at `offset`.
    #[inline(always)]
    pub fn first_word_number<S: Simd>(&self, offset: usize) -> u32 {
        self.first_word_numbers[offset / S::LANES]
    }

    pub fn word_number(&self, offset: u32) -> u32 {
        stream::word_number(self.size, self.corner(offset))
    }

    /// The cells of the grid that a word holds.
    pub fn cells(&self, word: Word) -> impl Iterator<Item = Cell> {
        let Cell { y: top, x: left } = self.corner(word.offset);
        set_bits(word.cells.into()).map(move |bit| Cell { y: top + bit % WORD_ROWS, x: left + bit / WORD_ROWS })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_grid_has_a_band_for_each_thread_and_a_small_one_stays_whole() {
        for lanes in [4, 8, 16] {
            let bands =
                |side: usize, threads| side / Layout::band_rows(Size { width: side, height: side }, lanes, || threads);
            assert_eq!([2, 32, 128, 1000].map(|threads| bands(2048, threads)), [16, 64, 128, 128]);
            assert_eq!([2, 32, 128, 1000].map(|threads| bands(8192, threads)), [64, 64, 256, 256]);
            assert_eq!(bands(512, 128), 1);
        }
    }
}
