//! One bit for each cell of a band.

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayViewMut1, Zip};

use super::{
    CellList, Cells, Layout, Word,
    stream::{WORD_COLUMNS, WORD_ROWS},
};
use crate::{
    geometry::Cell,
    vector::{MAX_LANES, Simd, Words},
};

/// A cache line, so that no patch straddles two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; MAX_LANES]);

/// A set of cells, arranged as its band's [`Layout`] says.
#[derive(Clone)]
pub struct Plane(Vec<Line>);

impl Plane {
    pub fn empty(layout: &Layout) -> Self {
        Self(vec![Line::zeroed(); layout.words().div_ceil(MAX_LANES)])
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    /// A byte for each column of eight rows.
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

    /// Adds every cell of the band, and none of its rim.
    pub fn fill(&mut self, layout: &Layout) {
        for row in 0..layout.word_rows {
            self.bytes_mut()[layout.row_bytes(row as isize)].fill(layout.rows_present(row));
        }
    }

    /// Adds the cells of another plane of the band.
    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.words_mut().iter_mut().zip(other.words()).for_each(|(word, other)| *word |= other);
    }

    /// The number of cells. The rim must be empty.
    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.words().iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Replaces `list` with the plane's cells. The rim must be empty.
    #[inline(always)]
    pub fn list<S: Simd>(&self, simd: S, layout: &Layout, list: &mut CellList) {
        list.clear();
        for place in layout.places().step_by(S::LANES) {
            let cells = self.patch(simd, place);
            if cells.nonzero() != 0 {
                list.push(place, cells);
            }
        }
    }

    #[inline(always)]
    pub fn patch<S: Simd>(&self, simd: S, place: usize) -> S::Words {
        simd.load(&self.words()[place..place + S::LANES])
    }

    #[inline(always)]
    pub fn has_any(&self, word: Word) -> bool {
        self.words()[word.place as usize] & word.cells != 0
    }

    /// Writes `look` wherever the plane holds a cell of `row`, which starts at the cell `first`.
    pub fn paint(&self, layout: &Layout, first: Cell, look: u8, row: &mut ArrayViewMut1<'_, u8>) {
        let y = first.y - layout.rows.start;
        let bytes = &self.bytes()[layout.row_bytes((y / WORD_ROWS) as isize)][first.x..][..row.len()];
        let bit = 1u8 << (y % WORD_ROWS);
        Zip::from(row).and(bytes).for_each(|held, &byte| {
            // As a mask, not a branch, this becomes vector code.
            *held ^= (*held ^ look) & u8::from(byte & bit != 0).wrapping_neg();
        });
    }

    /// Takes cells of one word out, and returns those of them that were in.
    #[inline(always)]
    pub fn remove(&mut self, word: Word) -> Word {
        let held = &mut self.words_mut()[word.place as usize];
        let cells = *held & word.cells;
        *held ^= cells;
        Word { cells, ..word }
    }

    /// Something that takes one cell out, and says whether it was in.
    #[inline(always)]
    pub fn cell_taker(&mut self, layout: &Layout) -> impl FnMut(Cell) -> bool {
        let (top, stride) = (layout.rows.start, layout.stride * WORD_COLUMNS);
        let bytes = &mut self.bytes_mut()[layout.row_bytes(0).start..];
        #[inline(always)]
        move |cell| {
            let (column, bit) = (&mut bytes[(cell.y - top) / WORD_ROWS * stride + cell.x], 1 << (cell.y % WORD_ROWS));
            std::mem::replace(column, *column & !bit) & bit != 0
        }
    }

    /// Whether it holds any cell of column `x`.
    #[inline(always)]
    pub fn has_any_in_column(&self, layout: &Layout, x: usize) -> bool {
        let rows = 0..layout.word_rows;
        rows.fold(0, |any, row| any | self.bytes()[layout.row_bytes(row as isize).start + x] & layout.rows_present(row))
            != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, word: Word) {
        self.words_mut()[word.place as usize] |= word.cells;
    }

    /// Something that adds cells of a patch that are not in the plane, or takes out cells that are.
    #[inline(always)]
    pub fn flipper<S: Simd>(&mut self, simd: S) -> impl FnMut(usize, S::Words) {
        let words = self.words_mut();
        #[inline(always)]
        move |place, cells| {
            let patch = &mut words[place..place + S::LANES];
            (simd.load(patch) ^ cells).store(patch);
        }
    }

    /// Something that takes cells of a patch out, whether or not they are in.
    #[inline(always)]
    pub fn remover<S: Simd>(&mut self, simd: S) -> impl FnMut(usize, S::Words) {
        let words = self.words_mut();
        #[inline(always)]
        move |place, cells| {
            let patch = &mut words[place..place + S::LANES];
            (simd.load(patch) & !cells).store(patch);
        }
    }

    /// Adds cells that are not in, or takes out cells that are.
    #[inline(always)]
    pub fn flip<S: Simd>(&mut self, simd: S, cells: Cells<'_>) {
        cells.for_each(simd, self.flipper(simd));
    }

    /// Replaces `held` with those of `cells` that are in the plane.
    #[inline(always)]
    pub fn select<S: Simd>(&self, simd: S, cells: Cells<'_>, held: &mut CellList) {
        held.clear();
        held.extend_with_some(
            simd,
            cells,
            #[inline(always)]
            |place, cells| cells & self.patch(simd, place),
        );
    }

    /// Like [`Self::select`], and takes them out. So a cell that is listed twice is taken once.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, simd: S, cells: Cells<'_>, taken: &mut CellList) {
        taken.clear();
        taken.extend_with_some(
            simd,
            cells,
            #[inline(always)]
            |place, cells| self.take_patch(simd, place, cells),
        );
    }

    /// Takes cells of a patch out, and returns those of them that were in.
    #[inline(always)]
    pub fn take_patch<S: Simd>(&mut self, simd: S, place: usize, cells: S::Words) -> S::Words {
        let patch = &mut self.words_mut()[place..place + S::LANES];
        let held = simd.load(patch);
        (held & !cells).store(patch);
        held & cells
    }
}
