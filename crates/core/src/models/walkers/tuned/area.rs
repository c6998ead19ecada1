//! A span laid out as a torus of its own, with a byte for each spot.

use std::ops::Range;

use super::{
    bulk::{read_ahead, room},
    span::Span,
};
use crate::geometry::Geometry;

/// Marks the spots whose neighbours wrap around. An area's user has the other bits of each byte.
const EDGE: u8 = 0x80;

/// The three rows around a spot. Each is a word whose second byte is in the spot's column, and whose fourth is no
/// part of the window.
pub type Window = [u32; 3];
/// A 1 in each of the three bytes of a window's row.
pub const ROW: u32 = 0x01_01_01;
/// A 1 in the outer two.
const SIDES: u32 = 0x01_00_01;

/// The eight outer bytes of a window as one word, in the order of [`Geometry::AROUND`] from the lowest.
#[inline(always)]
pub fn ring([above, level, below]: Window) -> u64 {
    let (left, right) = (level & 0xFF, level >> 16 & 0xFF);
    u64::from(above & 0xFF_FFFF | left << 24) | u64::from(right | below << 8) << 32
}

pub struct Area<'a> {
    pub bytes: &'a mut [u8],
    // Narrow sizes show the compiler that no index overflows, which spares its checks.
    width: u32,
    height: u32,
}

impl<'a> Area<'a> {
    pub fn blank(buffer: &'a mut Vec<u8>, span: Span) -> Self {
        let (width, height) = (span.size.width, span.size.height);
        // The last window reads a byte beyond the last spot.
        let bytes = room(buffer, width * height + 1);
        bytes.fill(0);
        for row in bytes.chunks_exact_mut(width) {
            (row[0], row[width - 1]) = (EDGE, EDGE);
        }
        bytes[..width].fill(EDGE);
        bytes[width * (height - 1)..].fill(EDGE);
        Self { bytes, width: width as u32, height: height as u32 }
    }

    /// The same bytes, to hand to a kernel by value so that it can keep the sizes in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Area<'_> {
        Area { bytes: self.bytes, width: self.width, height: self.height }
    }

    /// An area in which each spot holds how many of `cells` are its neighbours.
    pub fn counting_neighbors(buffer: &'a mut Vec<u8>, span: Span, cells: &[u32]) -> Self {
        let mut area = Self::blank(buffer, span);
        read_ahead(
            cells,
            #[inline(always)]
            |cell| {
                let spot = span.spot(cell) as usize;
                if !area.update_window(spot, |[above, level, below]| [above + ROW, level + SIDES, below + ROW]) {
                    area.around(spot).into_iter().for_each(|neighbor| area.bytes[neighbor] += 1);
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

    /// The window around a spot, unless that is on the edge.
    #[inline(always)]
    pub fn window(&self, spot: usize) -> Option<Window> {
        let (width, bytes) = (self.width as usize, self.bytes.get(self.window_range(spot)?)?);
        let read = |row: usize| bytemuck::pod_read_unaligned(&bytes[row * width..row * width + 4]);
        let window: Window = [read(0), read(1), read(2)];
        (window[1] & u32::from(EDGE) << 8 == 0).then_some(window)
    }

    /// Rewrites the window around a spot. On the edge there is none, and this returns false.
    #[inline(always)]
    pub fn update_window(&mut self, spot: usize, update: impl FnOnce(Window) -> Window) -> bool {
        let Some((range, window)) = self.window_range(spot).zip(self.window(spot)) else { return false };
        let (width, bytes) = (self.width as usize, &mut self.bytes[range]);
        for (row, word) in update(window).into_iter().enumerate() {
            bytes[row * width..row * width + 4].copy_from_slice(&word.to_le_bytes());
        }
        true
    }

    #[inline(always)]
    fn window_range(&self, spot: usize) -> Option<Range<usize>> {
        let first = (spot as u32).checked_sub(self.width + 1)? as usize;
        Some(first..first + 2 * self.width as usize + 4)
    }

    /// The eight neighbours of a spot, in the order of [`Geometry::AROUND`].
    #[inline(always)]
    pub fn around(&self, spot: usize) -> [usize; 8] {
        let (width, last_row) = (self.width as usize, self.width as usize * (self.height as usize - 1));
        let [up, down, left, right] = if self.is_edge(spot) {
            let x = spot as u32 % self.width;
            [
                if spot < width { last_row } else { width.wrapping_neg() },
                if spot >= last_row { last_row.wrapping_neg() } else { width },
                if x == 0 { width - 1 } else { usize::MAX },
                if x == self.width - 1 { (width - 1).wrapping_neg() } else { 1 },
            ]
        } else {
            [width.wrapping_neg(), width, usize::MAX, 1]
        };
        let at = |dy: usize, dx: usize| spot.wrapping_add(dy).wrapping_add(dx);
        [
            at(up, left),
            at(up, 0),
            at(up, right),
            at(0, left),
            at(0, right),
            at(down, left),
            at(down, 0),
            at(down, right),
        ]
    }

    /// How far away those neighbours are, for a spot that is not on the edge.
    pub fn offsets(&self) -> [i32; 8] {
        Geometry::AROUND.map(|(dy, dx)| (dy * self.width as isize + dx) as i32)
    }
}
