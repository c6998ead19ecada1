//! Halo exchange. A plane's *halo* holds copies of the cells just outside the band, so that neighbours are counted in
//! the same way at the edges of bands and of the grid as anywhere else.
//!
//! At a closed edge the halo stays empty. A torus wraps its columns within each band. Rows pass between bands, and
//! between the last and first row of a torus, as [`EdgeRows`].

use std::ops::Range;

use super::{
    CellSlice, Layout, Plane,
    active_set::ActiveSet,
    neighbors::TOP_ROW,
    stream::{WORD_COLUMNS, WORD_ROWS},
};
use crate::vector::{Simd, Words};

/// The top cell of a word's last column.
const LAST_COLUMN: u32 = 1 << ((WORD_COLUMNS - 1) * WORD_ROWS);

/// A copy of a band's first and last row of cells. Each is stored in the top row of a row of words, after one word for
/// the left halo and before one spare word.
#[derive(Clone, Default)]
pub(super) struct EdgeRows {
    /// False if the rows have not changed since they were last sent. The copies here may then be stale.
    pub changed: bool,
    first: Vec<u32>,
    last: Vec<u32>,
}

/// The edge rows that one band reads and writes in a step. Each slice has a *slot* for each [`HaloPlane`].
pub struct Halo<'a> {
    pub(super) torus: bool,
    pub(super) above: Option<&'a [EdgeRows]>,
    pub(super) below: Option<&'a [EdgeRows]>,
    pub(super) own: &'a mut [EdgeRows],
}

/// A plane in which neighbours are counted. Its halo and its active set follow the changes to its cells.
#[derive(Clone)]
pub struct HaloPlane {
    pub cells: Plane,
    pub active: ActiveSet,
    /// Whether `cells` has changed since its edge rows were sent.
    pub unsent: bool,
    /// Whether something can happen because a neighbour is absent. If so, removing a cell activates tiles too.
    absence_matters: bool,
    slot: usize,
}

impl HaloPlane {
    pub fn new<S: Simd>(layout: &Layout, slot: usize, absence_matters: bool) -> Self {
        Self { cells: Plane::empty(layout), active: ActiveSet::new::<S>(layout), unsent: false, absence_matters, slot }
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.unsent = false;
        if self.absence_matters { self.active.activate_all() } else { self.active.clear() }
    }

    /// Inverts `cells`, and activates the tiles around them. The same pass calls `visit` on each of their tiles.
    #[inline(always)]
    pub fn toggle<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>, mut visit: impl FnMut(usize, S::Words)) {
        self.unsent = true;
        let mut toggle = self.cells.tile_toggler(simd);
        self.active.activate_around(
            simd,
            cells,
            #[inline(always)]
            move |offset, cells| {
                visit(offset, cells);
                toggle(offset, cells);
            },
        );
    }

    /// Removes `cells`, which must be present.
    #[inline(always)]
    pub fn remove<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>) {
        self.unsent = true;
        if self.absence_matters { self.toggle(simd, cells, |_, _| ()) } else { self.cells.toggle(simd, cells) }
    }

    /// Copies in the rows above and below the band, if they changed. Returns whether either did.
    #[inline(always)]
    pub fn receive<S: Simd>(&mut self, simd: S, layout: &Layout, halo: &Halo<'_>) -> bool {
        let above = halo.above.map(|edges| &edges[self.slot]).filter(|edges| edges.changed);
        let below = halo.below.map(|edges| &edges[self.slot]).filter(|edges| edges.changed);
        if let Some(edges) = above {
            self.receive_row(simd, layout, &edges.last, -1, 0);
        }
        if let Some(edges) = below {
            self.receive_row(simd, layout, &edges.first, layout.rows.len() as isize, layout.word_rows - 1);
        }
        above.or(below).is_some()
    }

    /// If the cells have changed, wraps their columns on a torus and publishes the edge rows for the next step.
    #[inline(always)]
    pub fn send<S: Simd>(&mut self, simd: S, layout: &Layout, halo: &mut Halo<'_>) {
        if !std::mem::take(&mut self.unsent) {
            return;
        }
        if halo.torus {
            self.wrap_columns::<S>(layout);
        }
        if halo.above.or(halo.below).is_some() {
            let own = &mut halo.own[self.slot];
            own.changed = true;
            copy_row(simd, &self.cells, layout, 0, &mut own.first);
            copy_row(simd, &self.cells, layout, layout.rows.len() as isize - 1, &mut own.last);
        }
    }

    /// Writes `cells` to the halo row `y`, and activates the tiles next to them in the row of words `adjacent`.
    #[inline(always)]
    fn receive_row<S: Simd>(&mut self, simd: S, layout: &Layout, cells: &[u32], y: isize, adjacent: usize) {
        let (words, bit) = locate_row(layout, y);
        let [before, row @ ..] = &mut self.cells.words_mut()[words.start - 1..words.end] else { return };
        *before = *before & !(LAST_COLUMN << bit) | cells[0] << bit;
        let next_halo = row[row.len() - 1] & LAST_COLUMN << bit;
        for (tile, cells) in row.chunks_exact_mut(S::LANES).zip(cells[1..].chunks_exact(S::LANES)) {
            (simd.load(tile) & !simd.splat(TOP_ROW << bit) | simd.load(cells).shl(bit)).store(tile);
        }
        row[row.len() - 1] |= next_halo;

        let bytes = &bytemuck::cast_slice(cells)[WORD_COLUMNS - 1..];
        for left in (0..layout.size.width).step_by(S::LANES * WORD_COLUMNS) {
            let near = simd.load_bytes(&bytes[left..]) | simd.load_bytes(&bytes[left + 2..]);
            let offset = layout.row_start(adjacent as isize) + left / WORD_COLUMNS;
            self.active.activate_if::<S>(offset, (near.nonzero() != 0) | self.absence_matters);
        }
    }

    /// Copies the first and last column into the halo on the opposite side, and activates the tiles next to changes.
    #[inline(always)]
    fn wrap_columns<S: Simd>(&mut self, layout: &Layout) {
        let (bytes, removals) = (self.cells.bytes_mut(), if self.absence_matters { u8::MAX } else { 0 });
        for row in 0..layout.word_rows {
            let Range { start, end } = layout.row_bytes(row as isize);
            for (source, copy) in [(start, end), (end - 1, start - 1)] {
                let changes = (bytes[source] ^ bytes[copy]) & (bytes[source] | removals);
                bytes[copy] = bytes[source];
                if changes != 0 {
                    self.active.activate_around_column::<S>(copy, changes);
                }
            }
        }
    }
}

/// The words that hold row `y` of a band, and the row's bit within each of their bytes.
#[inline(always)]
fn locate_row(layout: &Layout, y: isize) -> (Range<usize>, u32) {
    let start = layout.row_start(y.div_euclid(WORD_ROWS as isize));
    (start..start + layout.stride, y.rem_euclid(WORD_ROWS as isize) as u32)
}

#[inline(always)]
fn copy_row<S: Simd>(simd: S, plane: &Plane, layout: &Layout, y: isize, copy: &mut Vec<u32>) {
    let (words, bit) = locate_row(layout, y);
    copy.resize(words.len() + 2, 0);
    copy[0] = plane.words()[words.start - 1] >> bit & LAST_COLUMN;
    for (copy, tile) in copy[1..].chunks_exact_mut(S::LANES).zip(plane.words()[words].chunks_exact(S::LANES)) {
        (simd.load(tile).shr(bit) & simd.splat(TOP_ROW)).store(copy);
    }
    // The last byte is the left halo of the next row of words.
    copy[layout.stride] &= !LAST_COLUMN;
}
