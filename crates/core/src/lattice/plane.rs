//! A bit plane: a set of a band's cells, with one bit for each cell.

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayView2, ArrayViewMut1, Zip};

use super::{
    CellList, CellSlice, Layout, Word,
    stream::{self, WORD_COLUMNS, WORD_ROWS},
};
use crate::{
    Site,
    geometry::Cell,
    random::Chance,
    vector::{MAX_LANES, Simd, Words},
};

/// Planes are aligned to cache lines, so that no tile straddles two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u32; MAX_LANES]);

/// The bits are arranged as the band's [`Layout`] says.
#[derive(Clone)]
pub struct Plane(Vec<CacheLine>);

impl Plane {
    pub fn empty(layout: &Layout) -> Self {
        Self(vec![CacheLine::zeroed(); layout.words().div_ceil(MAX_LANES)])
    }

    /// Splits the band's cells into `planes` planes. `plane_of` gives each cell's plane, if it has one.
    pub fn partition(layout: &Layout, planes: usize, plane_of: impl Fn(Cell) -> Option<usize>) -> Vec<Self> {
        let mut planes = vec![Self::empty(layout); planes];
        for cell in layout.rows.clone().flat_map(|y| (0..layout.size.width).map(move |x| Cell { y, x })) {
            plane_of(cell).inspect(|&index| planes[index].insert(layout.word_of(cell)));
        }
        planes
    }

    /// The band's cells where `mask`, which covers the whole grid, is true.
    pub fn from_mask(layout: &Layout, mask: ArrayView2<'_, bool>) -> Self {
        let mut plane = Self::empty(layout);
        for (row, y) in layout.rows.clone().enumerate() {
            let bytes = &mut plane.bytes_mut()[layout.row_bytes((row / WORD_ROWS) as isize)];
            Zip::from(bytes).and(mask.row(y)).for_each(|byte, &is_set| *byte |= u8::from(is_set) << (row % WORD_ROWS));
        }
        plane
    }

    /// Appends the plane's cells to `cells`. The halo must be empty.
    pub fn list_cells(&self, layout: &Layout, cells: &mut Vec<Cell>) {
        let lines = (0..).step_by(MAX_LANES).zip(&self.0);
        for (first, line) in lines.filter(|(_, line)| line.0.iter().fold(0, |any, word| any | word) != 0) {
            for (offset, word) in (first..).zip(line.0).filter(|&(_, word)| word != 0) {
                cells.extend(layout.cells(Word { offset, cells: word }));
            }
        }
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    /// One byte for each column of eight rows.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    pub fn clear(&mut self) {
        self.bytes_mut().fill(0);
    }

    /// Adds every cell of the band, and none of its halo.
    pub fn fill(&mut self, layout: &Layout) {
        for row in 0..layout.word_rows {
            self.bytes_mut()[layout.row_bytes(row as isize)].fill(layout.row_mask(row));
        }
    }

    #[inline(always)]
    pub fn union_with(&mut self, other: &Self) {
        self.words_mut().iter_mut().zip(other.words()).for_each(|(word, other)| *word |= other);
    }

    /// The number of cells. The halo must be empty.
    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.words().iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Replaces `list` with the plane's cells. The halo must be empty.
    #[inline(always)]
    pub fn to_list<S: Simd>(&self, simd: S, layout: &Layout, list: &mut CellList) {
        list.clear();
        for offset in layout.offsets().step_by(S::LANES) {
            let cells = self.tile(simd, offset);
            if cells.nonzero() != 0 {
                list.push(offset, cells);
            }
        }
    }

    #[inline(always)]
    pub fn tile<S: Simd>(&self, simd: S, offset: usize) -> S::Words {
        simd.load(&self.words()[offset..offset + S::LANES])
    }

    #[inline(always)]
    pub fn intersects(&self, word: Word) -> bool {
        self.words()[word.offset as usize] & word.cells != 0
    }

    /// Writes `value` to those elements of `row` whose cells are in the plane. `row` starts at the cell `first`.
    pub fn paint(&self, layout: &Layout, first: Cell, value: u8, row: &mut ArrayViewMut1<'_, u8>) {
        let y = first.y - layout.rows.start;
        let bytes = &self.bytes()[layout.row_bytes((y / WORD_ROWS) as isize)][first.x..][..row.len()];
        let bit = 1u8 << (y % WORD_ROWS);
        Zip::from(row).and(bytes).for_each(|present, &byte| {
            // A mask instead of a branch lets the compiler vectorise this loop.
            *present ^= (*present ^ value) & u8::from(byte & bit != 0).wrapping_neg();
        });
    }

    /// Keeps each cell with its own probability, and passes the others to `removed`. The halo must be empty.
    #[inline(always)]
    pub fn thin(&mut self, layout: &Layout, site: Site, keep: impl Fn(Cell) -> Chance, mut removed: impl FnMut(Word)) {
        for offset in layout.offsets() {
            let word = Word { offset: offset as u32, cells: self.words()[offset] };
            if word.cells != 0 {
                let mut chances = [Chance::NEVER; u32::BITS as usize];
                layout.cells(word).for_each(|cell| chances[stream::bit(cell).trailing_zeros() as usize] = keep(cell));
                let kept = stream::happens_in_word(site, layout.word_number(word.offset), &chances);
                removed(self.remove(Word { cells: !kept, ..word }));
            }
        }
    }

    /// Removes the cells of `word`, and returns those that were present.
    #[inline(always)]
    pub fn remove(&mut self, word: Word) -> Word {
        let present = &mut self.words_mut()[word.offset as usize];
        let cells = *present & word.cells;
        *present ^= cells;
        Word { cells, ..word }
    }

    /// A function that removes one cell and returns whether it was present.
    #[inline(always)]
    pub fn cell_remover(&mut self, layout: &Layout) -> impl FnMut(Cell) -> bool {
        let (top, stride) = (layout.rows.start, layout.stride * WORD_COLUMNS);
        let bytes = &mut self.bytes_mut()[layout.row_bytes(0).start..];
        #[inline(always)]
        move |cell| {
            let (column, bit) = (&mut bytes[(cell.y - top) / WORD_ROWS * stride + cell.x], 1 << (cell.y % WORD_ROWS));
            std::mem::replace(column, *column & !bit) & bit != 0
        }
    }

    #[inline(always)]
    pub fn intersects_column(&self, layout: &Layout, x: usize) -> bool {
        let rows = 0..layout.word_rows;
        rows.fold(0, |any, row| any | self.bytes()[layout.row_bytes(row as isize).start + x] & layout.row_mask(row))
            != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, word: Word) {
        self.words_mut()[word.offset as usize] |= word.cells;
    }

    /// A function that inverts the given cells of the tile at an offset.
    #[inline(always)]
    pub fn tile_toggler<S: Simd>(&mut self, simd: S) -> impl FnMut(usize, S::Words) {
        let words = self.words_mut();
        #[inline(always)]
        move |offset, cells| {
            let tile = &mut words[offset..offset + S::LANES];
            (simd.load(tile) ^ cells).store(tile);
        }
    }

    /// A function that removes the given cells of the tile at an offset, whether or not they are present.
    #[inline(always)]
    pub fn tile_remover<S: Simd>(&mut self, simd: S) -> impl FnMut(usize, S::Words) {
        let words = self.words_mut();
        #[inline(always)]
        move |offset, cells| {
            let tile = &mut words[offset..offset + S::LANES];
            (simd.load(tile) & !cells).store(tile);
        }
    }

    /// Inverts `cells`: adds those that are absent, and removes those that are present.
    #[inline(always)]
    pub fn toggle<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>) {
        cells.for_each(simd, self.tile_toggler(simd));
    }

    /// Replaces `present` with those of `cells` that are in the plane.
    #[inline(always)]
    pub fn select<S: Simd>(&self, simd: S, cells: CellSlice<'_>, present: &mut CellList) {
        present.clear();
        present.extend_filtered(
            simd,
            cells,
            #[inline(always)]
            |offset, cells| cells & self.tile(simd, offset),
        );
    }

    /// Like [`Self::select`], but also removes the cells. A cell that is listed twice is therefore taken once.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>, taken: &mut CellList) {
        taken.clear();
        taken.extend_filtered(
            simd,
            cells,
            #[inline(always)]
            |offset, cells| self.take_tile(simd, offset, cells),
        );
    }

    /// Removes `cells` from the tile at `offset`, and returns those that were present.
    #[inline(always)]
    pub fn take_tile<S: Simd>(&mut self, simd: S, offset: usize, cells: S::Words) -> S::Words {
        let tile = &mut self.words_mut()[offset..offset + S::LANES];
        let present = simd.load(tile);
        (present & !cells).store(tile);
        present & cells
    }
}
