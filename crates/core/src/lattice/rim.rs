//! The copies of cells beyond a band's edges, which let the rules ignore boundaries and bands alike.
//!
//! At a closed edge the rim stays empty. Between bands, and from the last row of a torus to its first, rows travel
//! through [`Borders`], which is double-buffered: a step reads what the step before it wrote, so all bands can step at
//! once.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    Layout, Plane, Scratch, Wake,
    neighbors::TOP_ROW,
    stream::{WORD_COLUMNS, WORD_ROWS},
};
use crate::vector::{Simd, Words};

/// Below this many patches a step, handing bands to other threads costs more than it saves.
pub const WORTH_SHARING: usize = 1024;

/// The top cell of a word's last column.
const LAST_COLUMN: u32 = 1 << ((WORD_COLUMNS - 1) * WORD_ROWS);

/// A band's first and last row, each as the top row of a row of words, between a word for the left rim and a spare one.
#[derive(Clone, Default)]
struct Border {
    /// False if the rows are as they were last sent, in which case the copies here may be stale.
    news: bool,
    first: Vec<u32>,
    last: Vec<u32>,
}

/// The borders of all bands, for each plane in which neighbours are counted.
pub struct Borders {
    torus: bool,
    planes: usize,
    latest: Vec<Border>,
    previous: Vec<Border>,
}

/// What one band reads and writes in a step, for all of those planes.
pub struct Rims<'a> {
    torus: bool,
    above: Option<&'a [Border]>,
    below: Option<&'a [Border]>,
    own: &'a mut [Border],
}

/// The same for one plane.
pub struct Rim<'a> {
    torus: bool,
    above: Option<&'a Border>,
    below: Option<&'a Border>,
    own: &'a mut Border,
}

impl Borders {
    pub fn new(bands: usize, planes: usize, torus: bool) -> Self {
        // A band needs a share of the borders to be paired with, even one that it never uses.
        let planes = planes.max(1);
        let borders = vec![Border::default(); bands * planes];
        Self { torus, planes, latest: borders.clone(), previous: borders }
    }

    /// Starts a step: what was written last is now what is read.
    pub fn turn(&mut self) {
        std::mem::swap(&mut self.latest, &mut self.previous);
    }

    /// Does a job on every band. Idle threads may take bands if `shared`.
    #[inline(always)]
    pub fn each_band<B: Send>(
        &mut self,
        bands: &mut [B],
        shared: bool,
        job: impl Fn(&mut B, Rims<'_>, &mut Scratch) + Sync,
    ) {
        let (torus, planes, previous, last) = (self.torus, self.planes, &self.previous, bands.len() - 1);
        let of_band = |index: usize| &previous[index * planes..][..planes];
        let one = |index: usize, band: &mut B, own: &mut [Border], scratch: &mut Scratch| {
            let above = if index > 0 { Some(index - 1) } else { torus.then_some(last) };
            let below = if index < last { Some(index + 1) } else { torus.then_some(0) };
            job(band, Rims { torus, above: above.map(of_band), below: below.map(of_band), own }, scratch);
        };
        if shared && last > 0 {
            let bands = bands.par_iter_mut().zip(self.latest.par_chunks_mut(planes)).enumerate().with_max_len(1);
            bands.for_each(|(index, (band, own))| Scratch::with(|scratch| one(index, band, own, scratch)));
        } else {
            Scratch::with(|scratch| {
                for (index, band) in bands.iter_mut().enumerate() {
                    one(index, band, &mut self.latest[index * planes..][..planes], scratch);
                }
            });
        }
    }
}

impl Rims<'_> {
    #[inline(always)]
    pub fn of(&mut self, plane: usize) -> Rim<'_> {
        Rim {
            torus: self.torus,
            above: self.above.map(|borders| &borders[plane]),
            below: self.below.map(|borders| &borders[plane]),
            own: &mut self.own[plane],
        }
    }
}

impl Rim<'_> {
    /// Copies in the rows above and below the band, if they changed. Returns whether any did.
    #[inline(always)]
    pub fn receive<S: Simd>(&mut self, simd: S, plane: &mut Plane, layout: &Layout, wake: &mut Wake) -> bool {
        self.own.news = false;
        let (above, below) = (self.above.filter(|border| border.news), self.below.filter(|border| border.news));
        if let Some(border) = above {
            receive_row(simd, &border.last, -1, 0, plane, layout, wake);
        }
        if let Some(border) = below {
            receive_row(simd, &border.first, layout.rows.len() as isize, layout.word_rows - 1, plane, layout, wake);
        }
        above.or(below).is_some()
    }

    /// After the plane has changed: wraps its first and last column around, and offers its first and last row.
    #[inline(always)]
    pub fn send<S: Simd>(&mut self, simd: S, plane: &mut Plane, layout: &Layout, wake: &mut Wake) {
        if self.torus {
            wrap_columns::<S>(plane, layout, wake);
        }
        self.own.news = self.above.or(self.below).is_some();
        if self.own.news {
            copy_row(simd, plane, layout, 0, &mut self.own.first);
            copy_row(simd, plane, layout, layout.rows.len() as isize - 1, &mut self.own.last);
        }
    }

    /// Withdraws what an earlier run offered.
    pub fn forget(&mut self) {
        self.own.news = false;
    }
}

/// The words that hold row `y` of a band, and the row's bit in each column of them.
#[inline(always)]
fn locate(layout: &Layout, y: isize) -> (Range<usize>, u32) {
    let start = layout.row_start(y.div_euclid(WORD_ROWS as isize));
    (start..start + layout.stride, y.rem_euclid(WORD_ROWS as isize) as u32)
}

#[inline(always)]
fn copy_row<S: Simd>(simd: S, plane: &Plane, layout: &Layout, y: isize, copy: &mut Vec<u32>) {
    let (words, bit) = locate(layout, y);
    copy.resize(words.len() + 2, 0);
    copy[0] = plane.words()[words.start - 1] >> bit & LAST_COLUMN;
    for (copy, patch) in copy[1..].chunks_exact_mut(S::LANES).zip(plane.words()[words].chunks_exact(S::LANES)) {
        (simd.load(patch).shr(bit) & simd.splat(TOP_ROW)).store(copy);
    }
    // The last byte is the left rim of the next row of words.
    copy[layout.stride] &= !LAST_COLUMN;
}

/// Writes `cells` to row `y`, and wakes the patches of the row of words `beside` that they touch.
#[inline(always)]
fn receive_row<S: Simd>(
    simd: S,
    cells: &[u32],
    y: isize,
    beside: usize,
    plane: &mut Plane,
    layout: &Layout,
    wake: &mut Wake,
) {
    let (words, bit) = locate(layout, y);
    let [before, row @ ..] = &mut plane.words_mut()[words.start - 1..words.end] else { return };
    *before = *before & !(LAST_COLUMN << bit) | cells[0] << bit;
    let next_rim = row[row.len() - 1] & LAST_COLUMN << bit;
    for (patch, cells) in row.chunks_exact_mut(S::LANES).zip(cells[1..].chunks_exact(S::LANES)) {
        (simd.load(patch) & !simd.splat(TOP_ROW << bit) | simd.load(cells).shl(bit)).store(patch);
    }
    row[row.len() - 1] |= next_rim;

    let bytes = &bytemuck::cast_slice(cells)[WORD_COLUMNS - 1..];
    for left in (0..layout.size.width).step_by(S::LANES * WORD_COLUMNS) {
        let near = simd.load_bytes(&bytes[left..]) | simd.load_bytes(&bytes[left + 2..]);
        wake.patch::<S>(
            layout.row_start(beside as isize) + left / WORD_COLUMNS,
            (near.nonzero() != 0) | wake.minds_losses,
        );
    }
}

#[inline(always)]
fn wrap_columns<S: Simd>(plane: &mut Plane, layout: &Layout, wake: &mut Wake) {
    let (bytes, losses) = (plane.bytes_mut(), if wake.minds_losses { u8::MAX } else { 0 });
    for row in 0..layout.word_rows {
        let Range { start, end } = layout.row_bytes(row as isize);
        for (source, copy) in [(start, end), (end - 1, start - 1)] {
            let stirring = (bytes[source] ^ bytes[copy]) & (bytes[source] | losses);
            bytes[copy] = bytes[source];
            if stirring != 0 {
                wake.around_column::<S>(copy, stirring);
            }
        }
    }
}
