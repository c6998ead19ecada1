//! One bit for each cell of a band.

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayViewMut1, Zip};

use super::{Layout, stream::WORD_ROWS};
use crate::{
    geometry::Cell,
    vector::{MOST_LANES, Simd, Words},
};

/// Some of the cells in one word of a band.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    /// The word's index in the band's planes.
    pub place: u32,
    pub cells: u32,
}

/// The number of cells in a list.
#[inline(always)]
pub fn count_cells(words: &[Word]) -> u64 {
    words.iter().map(|word| u64::from(word.cells.count_ones())).sum()
}

/// Visits words four at a time, reading all four first. A load cannot always overtake a store whose address is not yet
/// known, so this keeps a loop of scattered updates from waiting on each place in turn.
#[inline(always)]
pub fn scatter(words: &[Word], mut update: impl FnMut(Word)) {
    let (fours, rest) = words.as_chunks();
    for &[a, b, c, d] in fours {
        update(a);
        update(b);
        update(c);
        update(d);
    }
    for &word in rest {
        update(word);
    }
}

/// A cache line, so that no patch straddles two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; MOST_LANES]);

/// A set of cells, arranged as its band's [`Layout`] says.
#[derive(Clone)]
pub struct Plane(Vec<Line>);

impl Plane {
    pub fn empty(layout: &Layout) -> Self {
        Self(vec![Line::zeroed(); layout.words().div_ceil(MOST_LANES)])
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

    /// Replaces `words` with those of the band that hold any cells. The rim must be empty.
    #[inline(always)]
    pub fn list<S: Simd>(&self, simd: S, layout: &Layout, words: &mut Vec<Word>) {
        words.clear();
        let patches = self.words()[layout.places()].chunks_exact(S::LANES);
        for (first, patch) in (layout.places().start as u32..).step_by(S::LANES).zip(patches) {
            if simd.load(patch).nonzero() != 0 {
                words.extend(
                    (first..).zip(patch).map(|(place, &cells)| Word { place, cells }).filter(|word| word.cells != 0),
                );
            }
        }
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

    /// Narrows a list to the cells that are in the plane.
    #[inline(always)]
    pub fn keep_held(&self, words: &mut Vec<Word>) {
        words.retain_mut(|word| {
            word.cells &= self.words()[word.place as usize];
            word.cells != 0
        });
    }

    /// Takes cells out, and returns those of them that were in.
    #[inline(always)]
    pub fn remove(&mut self, word: Word) -> Word {
        let held = &mut self.words_mut()[word.place as usize];
        let cells = *held & word.cells;
        *held ^= cells;
        Word { cells, ..word }
    }

    /// Adds cells that are not in, or takes out cells that are.
    #[inline(always)]
    pub fn flip(&mut self, words: &[Word]) {
        let plane = self.words_mut();
        scatter(words, |word| plane[word.place as usize] ^= word.cells);
    }
}
