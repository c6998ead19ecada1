//! Some consecutive rows of the grid, which may run off its bottom and on from its top.

use std::{hint::select_unpredictable, ops::Range};

use crate::Size;

/// The cells of a span are numbered from its own first one, and those numbers are called spots.
#[derive(Clone, Copy)]
pub struct Span {
    pub size: Size,
    top: usize,
    grid_height: usize,
    first_cell: u32,
    last_spot: u32,
    /// A grid of 2^32 cells has 0 here, for which the wrapping arithmetic is right too.
    grid_cells: u32,
}

impl Span {
    /// `rows` and `halo` more on each side, or as many as the grid has.
    pub fn around(rows: &Range<usize>, halo: usize, grid: Size) -> Self {
        let extra = (2 * halo).min(grid.height - rows.len());
        let size = Size { width: grid.width, height: rows.len() + extra };
        let top = (rows.start + grid.height - extra / 2) % grid.height;
        Self {
            size,
            top,
            grid_height: grid.height,
            first_cell: (top * grid.width) as u32,
            last_spot: (size.cells() - 1) as u32,
            grid_cells: grid.cells() as u32,
        }
    }

    /// The spots of a row of the grid, which must be in the span.
    pub fn row(self, row: usize) -> Range<usize> {
        let first = self.rows_down(row) * self.size.width;
        first..first + self.size.width
    }

    pub fn overlaps(self, rows: &Range<usize>) -> bool {
        self.rows_down(rows.start) < self.size.height || rows.contains(&self.top)
    }

    pub fn covers(self, rows: &Range<usize>) -> bool {
        self.rows_down(rows.start) + rows.len() <= self.size.height
    }

    fn rows_down(self, row: usize) -> usize {
        (row + self.grid_height - self.top) % self.grid_height
    }

    #[inline(always)]
    pub fn contains(self, cell: u32) -> bool {
        self.spot(cell) <= self.last_spot
    }

    #[inline(always)]
    pub fn spot(self, cell: u32) -> u32 {
        let spot = cell.wrapping_sub(self.first_cell);
        select_unpredictable(cell < self.first_cell, spot.wrapping_add(self.grid_cells), spot)
    }

    #[inline(always)]
    pub fn cell(self, spot: u32) -> u32 {
        let (cell, spot_of_last_cell) =
            (spot.wrapping_add(self.first_cell), !self.first_cell.wrapping_sub(self.grid_cells));
        select_unpredictable(spot > spot_of_last_cell, cell.wrapping_sub(self.grid_cells), cell)
    }
}
