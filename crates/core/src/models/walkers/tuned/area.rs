//! Some consecutive rows of the grid, laid out as a torus of their own with a byte for each cell.

use std::ops::Range;

use super::bulk::{read_ahead, room};
use crate::{Size, geometry::Geometry};

/// Which rows an area covers. They may run off the bottom of the grid and on from its top.
///
/// Its cells are numbered from its own first one, and those numbers are called spots.
#[derive(Clone, Copy)]
pub struct Span {
    grid: Size,
    top: usize,
    pub rows: usize,
}

impl Span {
    /// `rows` and `halo` more on each side, or as many as the grid has.
    pub fn around(rows: &Range<usize>, halo: usize, grid: Size) -> Self {
        let extra = (2 * halo).min(grid.height - rows.len());
        Self { grid, top: (rows.start + grid.height - extra / 2) % grid.height, rows: rows.len() + extra }
    }

    pub fn width(self) -> usize {
        self.grid.width
    }

    /// The spots of a row of the grid, which must be in the span.
    pub fn row(self, row: usize) -> Range<usize> {
        let first = self.rows_down(row) * self.width();
        first..first + self.width()
    }

    pub fn overlaps(self, rows: &Range<usize>) -> bool {
        self.rows_down(rows.start) < self.rows || rows.contains(&self.top)
    }

    fn rows_down(self, row: usize) -> usize {
        (row + self.grid.height - self.top) % self.grid.height
    }

    #[inline(always)]
    pub fn contains(self, cell: u32) -> bool {
        self.spot(cell) <= (self.rows * self.width() - 1) as u32
    }

    // A grid may have 2^32 cells, which is 0 in 32 bits. The wrapping arithmetic is right for that too.
    #[inline(always)]
    pub fn spot(self, cell: u32) -> u32 {
        let (spot, wrapped) = cell.overflowing_sub((self.top * self.width()) as u32);
        spot.wrapping_add(if wrapped { self.grid.cells() as u32 } else { 0 })
    }

    #[inline(always)]
    pub fn cell(self, spot: u32) -> u32 {
        let cell = u64::from(spot) + (self.top * self.width()) as u64;
        cell.checked_sub(self.grid.cells()).unwrap_or(cell) as u32
    }
}

/// Marks the cells whose neighbours wrap around. Their user has the other bits of each byte.
pub const EDGE: u8 = 0x80;

/// The bytes of a span.
pub struct Area<'a> {
    pub bytes: &'a mut [u8],
    width: usize,
    rows: usize,
}

impl<'a> Area<'a> {
    pub fn blank(buffer: &'a mut Vec<u8>, span: Span) -> Self {
        let (width, rows) = (span.width(), span.rows);
        // The last window reads a byte beyond the last spot.
        let bytes = room(buffer, width * rows + 1);
        bytes.fill(0);
        for row in bytes.chunks_exact_mut(width) {
            (row[0], row[width - 1]) = (EDGE, EDGE);
        }
        bytes[..width].fill(EDGE);
        bytes[width * (rows - 1)..].fill(EDGE);
        Self { bytes, width, rows }
    }

    /// The same bytes, to hand to a kernel by value so that it can keep the sizes in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Area<'_> {
        Area { bytes: self.bytes, width: self.width, rows: self.rows }
    }

    /// An area in which each spot holds how many of `cells` are its neighbours.
    pub fn counting_neighbors(buffer: &'a mut Vec<u8>, span: Span, cells: &[u32]) -> Self {
        let mut area = Self::blank(buffer, span);
        read_ahead(
            cells,
            #[inline(always)]
            |cell| {
                let spot = span.spot(cell) as usize;
                if area.is_edge(spot) {
                    area.around_edge(spot).into_iter().for_each(|neighbor| area.bytes[neighbor] += 1);
                } else {
                    area.update_window(spot, |[above, level, below]| [above + ROW, level + SIDES, below + ROW]);
                }
            },
        );
        area
    }

    /// What [`Self::counting_neighbors`] left at a spot.
    #[inline(always)]
    pub fn count(&self, spot: usize) -> u8 {
        self.bytes[spot] & !EDGE
    }

    /// Sets `flags` in the bytes of `cells`.
    pub fn mark(&mut self, span: Span, cells: &[u32], flags: u8) {
        let bytes = &mut *self.bytes;
        read_ahead(cells, |cell| bytes[span.spot(cell) as usize] |= flags);
    }

    #[inline(always)]
    pub fn is_edge(&self, spot: usize) -> bool {
        self.bytes[spot] & EDGE != 0
    }

    /// Rewrites the three rows around a spot that is not on the edge. Each is a word whose second byte is in the
    /// spot's column, and whose fourth is to be left alone.
    #[inline(always)]
    pub fn update_window(&mut self, spot: usize, update: impl FnOnce([u32; 3]) -> [u32; 3]) {
        let width = self.width;
        let window = &mut self.bytes[spot - width - 1..][..2 * width + 4];
        let read = |row: usize| bytemuck::pod_read_unaligned(&window[row * width..][..4]);
        for (row, word) in update([read(0), read(1), read(2)]).into_iter().enumerate() {
            window[row * width..][..4].copy_from_slice(&word.to_le_bytes());
        }
    }

    /// The eight neighbours of a spot, in the order of [`Geometry::AROUND`].
    #[inline(always)]
    pub fn around(&self, spot: usize) -> [usize; 8] {
        if self.is_edge(spot) { self.around_edge(spot) } else { self.offsets().map(|by| spot.wrapping_add_signed(by)) }
    }

    /// How far away those neighbours are, for a spot that is not on the edge.
    #[inline(always)]
    pub fn offsets(&self) -> [isize; 8] {
        Geometry::AROUND.map(|(dy, dx)| dy * self.width as isize + dx)
    }

    #[inline]
    fn around_edge(&self, spot: usize) -> [usize; 8] {
        let three = |at: usize, side: usize| {
            [at.checked_sub(1).unwrap_or(side - 1), at, if at + 1 < side { at + 1 } else { 0 }]
        };
        let (rows, columns) = (three(spot / self.width, self.rows), three(spot % self.width, self.width));
        Geometry::AROUND.map(|(dy, dx)| rows[(dy + 1) as usize] * self.width + columns[(dx + 1) as usize])
    }
}

/// A 1 in each of the three bytes of a window's row.
pub const ROW: u32 = 0x01_01_01;
/// A 1 in the outer two.
const SIDES: u32 = 0x01_00_01;
