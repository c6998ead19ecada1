//! The copies of cells beyond a band's edges, which let the rules ignore boundaries and bands alike.
//!
//! At a closed edge the rim stays empty. Between bands, and from the last row of a torus to its first, rows travel
//! through [`Borders`], which is double-buffered: a step reads what the step before it wrote, so all bands can step at
//! once.

use std::ops::Range;

use super::{
    Layout, Plane, Wake, Word,
    stream::{WORD_COLUMNS, WORD_ROWS},
};
use crate::vector::Simd;

/// A band's first and last row, with the rim at both ends, as 0 or 255 for each cell.
#[derive(Clone, Default)]
pub struct Border {
    /// False if the rows are as they were last sent, in which case the copies here may be stale.
    news: bool,
    first: Vec<u8>,
    last: Vec<u8>,
}

/// The borders of all bands.
pub struct Borders {
    torus: bool,
    latest: Vec<Border>,
    previous: Vec<Border>,
}

/// What one band reads and writes in a step.
pub struct Rim<'a> {
    torus: bool,
    above: Option<&'a Border>,
    below: Option<&'a Border>,
    own: &'a mut Border,
}

impl Borders {
    pub fn new(bands: usize, torus: bool) -> Self {
        Self { torus, latest: vec![Border::default(); bands], previous: vec![Border::default(); bands] }
    }

    /// Starts a step: what was written last is now what is read.
    pub fn turn(&mut self) {
        std::mem::swap(&mut self.latest, &mut self.previous);
    }

    /// Each band's own border, and the function that makes its [`Rim`] from that and its index.
    pub fn split<'a>(&'a mut self) -> (&'a mut [Border], impl Fn(usize, &'a mut Border) -> Rim<'a> + Sync) {
        let (torus, previous) = (self.torus, self.previous.as_slice());
        let rim = move |band: usize, own| Rim {
            torus,
            above: if band > 0 { previous.get(band - 1) } else { previous.last().filter(|_| torus) },
            below: previous.get(band + 1).or(previous.first().filter(|_| torus)),
            own,
        };
        (&mut self.latest, rim)
    }
}

impl Rim<'_> {
    /// Copies in the rows above and below the band, if they changed. Returns whether any did.
    #[inline(always)]
    pub fn receive<S: Simd>(&mut self, plane: &mut Plane, layout: &Layout, wake: &mut Wake) -> bool {
        self.own.news = false;
        let (above, below) = (self.above.filter(|border| border.news), self.below.filter(|border| border.news));
        if let Some(border) = above {
            receive_row::<S>(&border.last, -1, 0, plane, layout, wake);
        }
        if let Some(border) = below {
            receive_row::<S>(&border.first, layout.rows.len() as isize, layout.word_rows - 1, plane, layout, wake);
        }
        above.or(below).is_some()
    }

    /// After the plane has changed: wraps its first and last column around, and offers its first and last row.
    #[inline(always)]
    pub fn send<S: Simd>(&mut self, plane: &mut Plane, layout: &Layout, wake: &mut Wake) {
        if self.torus {
            wrap_columns::<S>(plane, layout, wake);
        }
        self.own.news = self.above.or(self.below).is_some();
        if self.own.news {
            copy_row(plane, layout, 0, &mut self.own.first);
            copy_row(plane, layout, layout.rows.len() as isize - 1, &mut self.own.last);
        }
    }

    /// Withdraws what an earlier run offered.
    pub fn forget(&mut self) {
        self.own.news = false;
    }
}

/// The bytes that hold row `y` of a band, with the rim at both ends, and the row's bit in them.
#[inline(always)]
fn locate(layout: &Layout, y: isize) -> (Range<usize>, u8) {
    let bytes = layout.row_bytes(y.div_euclid(WORD_ROWS as isize));
    (bytes.start - 1..bytes.end + 1, 1 << y.rem_euclid(WORD_ROWS as isize))
}

#[inline(always)]
fn copy_row(plane: &Plane, layout: &Layout, y: isize, copy: &mut Vec<u8>) {
    let (bytes, bit) = locate(layout, y);
    copy.resize(bytes.len(), 0);
    for (cell, byte) in copy.iter_mut().zip(&plane.bytes()[bytes]) {
        *cell = if byte & bit != 0 { u8::MAX } else { 0 };
    }
}

/// Writes `cells` to row `y`, and wakes the patches of the row of words `beside` that they touch.
#[inline(always)]
fn receive_row<S: Simd>(cells: &[u8], y: isize, beside: usize, plane: &mut Plane, layout: &Layout, wake: &mut Wake) {
    let (bytes, bit) = locate(layout, y);
    for (byte, cell) in plane.bytes_mut()[bytes].iter_mut().zip(cells) {
        *byte = *byte & !bit | cell & bit;
    }
    let patch_columns = S::LANES * WORD_COLUMNS;
    for left in (0..layout.size.width).step_by(patch_columns) {
        let any = match cells.get(left..left + patch_columns + 2) {
            Some(whole) => whole.iter().fold(0, |any, cell| any | cell),
            None => cells[left..].iter().fold(0, |any, cell| any | cell),
        };
        wake.patch::<S>(layout.row_start(beside as isize) + left / WORD_COLUMNS, any != 0);
    }
}

#[inline(always)]
fn wrap_columns<S: Simd>(plane: &mut Plane, layout: &Layout, wake: &mut Wake) {
    let bytes = plane.bytes_mut();
    for row in 0..layout.word_rows {
        let Range { start, end } = layout.row_bytes(row as isize);
        for (source, copy) in [(start, end), (end - 1, start - 1)] {
            let gained = bytes[source] & !bytes[copy];
            bytes[copy] = bytes[source];
            if gained != 0 {
                wake.around::<S>(&[Word { place: (copy / WORD_COLUMNS) as u32, cells: gained.into() }]);
            }
        }
    }
}
