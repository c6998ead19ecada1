//! The active set: the tiles that the next step must visit, so that a small outbreak is cheap on any size of grid.
//!
//! A tile becomes active when a cell in or next to it changes, and stays active while it has a cell at risk. Changes
//! are first marked in `dirty`, and the next step turns all marks into active bits in one vectorised pass.

use super::{
    CellSlice, Layout,
    neighbors::{BOTTOM_ROW, TOP_ROW},
    stream::{WORD_COLUMNS, WORD_ROWS},
};
use crate::vector::{MAX_LANES, Simd, Words};

/// A `dirty` mark that activates a tile, but not the tiles above and below it.
const INTERIOR_ROW: u32 = 0b10;

/// A *group* is the tiles whose active bits share one `u64`.
pub(super) const GROUP_TILES: usize = u64::BITS as usize;

#[derive(Clone)]
pub struct ActiveSet {
    /// One bit for each tile of the band, set if the tile is active.
    bits: Vec<u64>,
    /// The bits of the last group that are tiles of the band, and not of its halo.
    last_group_mask: u64,
    /// The index of the band's first tile in a plane.
    first_tile: usize,
    tiles_per_row: usize,
    tiles: usize,
    /// For each tile of a plane, a mask of the rows in which a cell in or beside the tile changed. A change in the top
    /// or bottom row also activates the tile above or below.
    dirty: Vec<u32>,
    /// If false, all of `dirty` is zero.
    any_dirty: bool,
}

impl ActiveSet {
    pub fn new<S: Simd>(layout: &Layout) -> Self {
        let tiles = layout.offsets().len() / S::LANES;
        Self {
            bits: vec![0; tiles.div_ceil(GROUP_TILES)],
            last_group_mask: u64::MAX >> (tiles.next_multiple_of(GROUP_TILES) - tiles),
            first_tile: layout.offsets().start / S::LANES,
            tiles_per_row: layout.stride / S::LANES,
            tiles,
            dirty: vec![0; layout.words() / S::LANES + GROUP_TILES],
            any_dirty: false,
        }
    }

    /// Whether `cells` touch so many tiles that hardly any would stay inactive.
    #[inline(always)]
    fn is_mostly_covered_by(&self, cells: CellSlice<'_>) -> bool {
        cells.tile_count() > self.tiles * 5 / 8
    }

    /// Activates the tiles that hold a neighbour of any of `cells`. The same pass calls `visit` on each tile of
    /// `cells`.
    #[inline(always)]
    pub fn activate_around<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>, mut visit: impl FnMut(usize, S::Words)) {
        if self.is_mostly_covered_by(cells) {
            self.activate_all();
            return cells.for_each(simd, visit);
        }
        self.any_dirty = true;
        let dirty = self.dirty.as_mut_slice();
        cells.for_each(
            simd,
            #[inline(always)]
            |offset, cells| {
                visit(offset, cells);
                let (top, bottom) = (cells & simd.splat(TOP_ROW), cells & simd.splat(BOTTOM_ROW));
                let mut words = [0; MAX_LANES];
                cells.store(&mut words);
                let [left, here, right] = &mut dirty[offset / S::LANES - 1..=offset / S::LANES + 1] else { return };
                *left |= words[0] & u32::from(u8::MAX);
                *here |=
                    INTERIOR_ROW | u32::from(top.nonzero() != 0) | u32::from(bottom.nonzero() != 0) << (WORD_ROWS - 1);
                *right |= words[S::LANES - 1] >> ((WORD_COLUMNS - 1) * WORD_ROWS);
            },
        );
    }

    /// Activates the tiles that hold a neighbour of `cells`, which are bits of byte number `byte` of a plane.
    #[inline(always)]
    pub fn activate_around_column<S: Simd>(&mut self, byte: usize, cells: u8) {
        for beside in [byte - 1, byte + 1] {
            self.dirty[beside / WORD_COLUMNS / S::LANES] |= u32::from(cells);
        }
        self.any_dirty = true;
    }

    #[inline(always)]
    pub fn activate_tiles_of<S: Simd>(&mut self, cells: CellSlice<'_>) {
        if self.is_mostly_covered_by(cells) {
            return self.activate_all();
        }
        cells.tiles.iter().for_each(|tile| self.activate_if::<S>(tile.offset as usize, true));
    }

    /// Activates the tile that holds the word at `offset` if `condition` is true, without a branch.
    #[inline(always)]
    pub fn activate_if<S: Simd>(&mut self, offset: usize, condition: bool) {
        let tile = offset / S::LANES - self.first_tile;
        self.bits[tile / GROUP_TILES] |= u64::from(condition) << (tile % GROUP_TILES);
    }

    pub fn activate_all(&mut self) {
        self.bits.fill(u64::MAX);
        self.bits.last_mut().into_iter().for_each(|last| *last = self.last_group_mask);
    }

    pub fn clear(&mut self) {
        self.bits.fill(0);
        self.dirty.fill(0);
        self.any_dirty = false;
    }

    /// For each group, the index of its first tile in a plane, and its active bits. The caller may clear bits.
    #[inline(always)]
    pub(super) fn groups<S: Simd>(&mut self, simd: S) -> impl Iterator<Item = (usize, &mut u64)> {
        if std::mem::take(&mut self.any_dirty) {
            self.activate_dirty(simd);
        }
        (self.first_tile..).step_by(GROUP_TILES).zip(&mut self.bits)
    }

    #[inline(always)]
    fn activate_dirty<S: Simd>(&mut self, simd: S) {
        let groups = |first_tile: usize| self.dirty[first_tile..].as_chunks::<GROUP_TILES>().0;
        let (above, here, below) = (
            groups(self.first_tile - self.tiles_per_row),
            groups(self.first_tile),
            groups(self.first_tile + self.tiles_per_row),
        );
        for (((bits, above), here), below) in self.bits.iter_mut().zip(above).zip(here).zip(below) {
            for at in (0..GROUP_TILES).step_by(S::LANES) {
                let reached =
                    simd.load(&above[at..]) & simd.splat(BOTTOM_ROW) | simd.load(&below[at..]) & simd.splat(TOP_ROW);
                *bits |= u64::from((simd.load(&here[at..]) | reached).nonzero()) << at;
            }
        }
        self.bits.last_mut().into_iter().for_each(|last| *last &= self.last_group_mask);
        self.dirty.fill(0);
    }
}
