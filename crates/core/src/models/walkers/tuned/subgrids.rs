//! A transposed layout in which the neighbours of a vector's cells are whole vectors too, so stencils need no shifts.
//!
//! The [`StripLayout`] gives each bit of a word its own strip of columns. Here each lane also gets its own range of
//! rows, so every bit of a vector owns a small rectangle, its *subgrid*. A vector holds the cell at the same
//! [`LocalIndex`] of every subgrid. Around each subgrid is a *halo*: copies of the adjacent subgrids' cells.

use std::ops::Range;

use super::{
    super::strip_layout::StripLayout,
    compaction::reuse,
    grid::{Cells, Grid},
};
use crate::vector::{MAX_LANES, Simd, Words};

/// The width of the halo, in cells.
pub const HALO: usize = 2;

/// A `(row, word)` within a subgrid. The word of the [`StripLayout`] is the column of the subgrid.
pub type LocalIndex = (usize, usize);

/// A range of grid rows, divided into subgrids. The range wraps around: its last row lies above its first.
#[derive(Clone, Copy)]
pub struct Subgrids<S> {
    pub simd: S,
    pub layout: StripLayout,
    /// The rows of one subgrid.
    pub height: usize,
    /// Whether the range is exactly the grid, so that its wrap-around is the true one.
    pub is_whole_grid: bool,
    grid_height: usize,
    /// The first row. The range may run off either end of the grid, and around it several times.
    top: isize,
}

impl<S: Simd> Subgrids<S> {
    /// Covers `rows` and at least `overlap` more on each side. No overlap is needed if the whole grid divides evenly.
    pub fn covering(simd: S, grid: Grid<'_>, rows: &Range<usize>, overlap: usize) -> Self {
        let is_whole_grid =
            rows.len() == grid.height && grid.height.is_multiple_of(S::LANES) && grid.height >= HALO * S::LANES;
        let height = (rows.len() + if is_whole_grid { 0 } else { 2 * overlap }).div_ceil(S::LANES).max(HALO);
        let top = rows.start as isize - ((height * S::LANES - rows.len()) / 2) as isize;
        Self { simd, layout: grid.layout, height, is_whole_grid, grid_height: grid.height, top }
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        self.layout.words as usize
    }

    #[inline(always)]
    pub fn local_indices(self) -> impl Iterator<Item = LocalIndex> {
        let (mut next, words, height) = ((0, 0), self.words(), self.height);
        std::iter::from_fn(move || {
            let (row, word) = next;
            next = if word + 1 < words { (row, word + 1) } else { (row + 1, 0) };
            (row < height).then_some((row, word))
        })
    }

    /// The bits of a vector that stand for cells. The others are unused, or belong to the halo of a narrow subgrid.
    #[inline(always)]
    pub fn valid_bits(self, (_, word): LocalIndex) -> S::Words {
        self.simd.splat(self.layout.valid_bits(word))
    }

    /// The grid row of a lane's local `row`, before wrapping. It may be off the grid.
    #[inline(always)]
    pub fn row(self, row: usize, lane: usize) -> isize {
        self.top + (lane * self.height + row) as isize
    }

    /// [`Self::row`], wrapped onto the grid. A `row` in the halo below the last lane is one of the first lane's.
    #[inline(always)]
    pub fn grid_row(self, row: usize, lane: usize) -> usize {
        let y =
            if row < self.height { self.row(row, lane) } else { self.row(row - self.height, (lane + 1) % S::LANES) };
        if (y as usize) < self.grid_height { y as usize } else { y.rem_euclid(self.grid_height as isize) as usize }
    }

    /// Transposes the vectors that `make` returns back to the grid's layout, and writes the rows from `top` on to
    /// `out`.
    #[inline(always)]
    pub fn store_rows(
        self,
        (top, out): (isize, &mut [&mut [Cells]]),
        staging: &mut Vec<Staging>,
        make: impl Fn(LocalIndex) -> Cells<S::Words>,
    ) {
        let staging = reuse(staging, self.words());
        for row in 0..self.height {
            for (word, lanes) in staging.iter_mut().enumerate() {
                for (part, vector) in perfect_shuffle(make((row, word)), 4).into_iter().enumerate() {
                    vector.store(&mut lanes.as_flattened_mut()[part * S::LANES..]);
                }
            }
            for lane in 0..S::LANES {
                if let Some(out) = out.get_mut((self.row(row, lane) - top) as usize) {
                    out.iter_mut().zip(&*staging).for_each(|(cells, lanes)| *cells = lanes[lane]);
                }
            }
        }
    }

    /// Gives each subgrid the bit of the subgrid to its left.
    #[inline(always)]
    pub fn shifted_right(self, bits: S::Words) -> S::Words {
        let last = self.layout.strips - 1;
        bits.shl(1) | bits.shr(last) & self.simd.splat(1)
    }

    /// Gives each subgrid the bit of the subgrid to its right.
    #[inline(always)]
    pub fn shifted_left(self, bits: S::Words) -> S::Words {
        let last = self.layout.strips - 1;
        self.simd.splat(1 << last).select(bits.shl(last), bits.shr(1))
    }

    #[inline(always)]
    pub fn wide_mask(self) -> S::Words {
        self.simd.splat(self.layout.valid_bits(self.words() - 1))
    }
}

/// A buffer for transposing: the cells at one local index, lane by lane.
pub type Staging = [Cells; MAX_LANES];

/// Cuts the words of four vectors into `parts` equal runs, and interleaves the runs.
#[inline(always)]
pub fn perfect_shuffle<W: Words>(mut vectors: [W; 4], parts: usize) -> [W; 4] {
    for _ in 0..parts.ilog2() {
        let ([a, b], [c, d]) = (vectors[0].interleave(vectors[2]), vectors[1].interleave(vectors[3]));
        vectors = [a, b, c, d];
    }
    vectors
}
