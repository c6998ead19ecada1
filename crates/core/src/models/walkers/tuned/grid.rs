//! The grid: four bits for each cell, in the words of a [`Fold`], in bands of rows.

use std::ops::{BitAnd, BitOr, Not};

use super::{
    super::{
        fold::{Column, Fold},
        rules::State,
    },
    band::Band,
};

/// The cells of one word, or of a vector of words, with a plane for each of the bits below.
pub type Cells<W = u32> = [W; 4];

/// Someone stands here.
pub const TAKEN: usize = 0;
/// The two binary digits of their [`State`]. They are 0 in a free cell.
pub const LOW: usize = 1;
pub const HIGH: usize = 2;
/// Singles them out for the length of one job, such as sitting out the moves.
pub const MARKED: usize = 3;

#[inline(always)]
pub fn taken<W: Copy>(cells: &Cells<W>) -> W {
    cells[TAKEN]
}

#[inline(always)]
pub fn susceptible<W: Copy + BitAnd<Output = W> + BitOr<Output = W> + Not<Output = W>>(cells: &Cells<W>) -> W {
    cells[TAKEN] & !(cells[LOW] | cells[HIGH])
}

#[inline(always)]
pub fn contagious<W: Copy + BitAnd<Output = W> + Not<Output = W>>(cells: &Cells<W>) -> W {
    cells[HIGH] & !cells[LOW]
}

/// Puts someone in this state, or no one, in the cell of one bit.
#[inline(always)]
pub fn put(cells: &mut Cells, bit: u32, state: Option<State>) {
    let number = state.map_or(0, |state| state as u32);
    for (plane, value) in cells.iter_mut().zip([state.is_some().into(), number & 1, number >> 1, 0]) {
        *plane = *plane & !(1 << bit) | value << bit;
    }
}

/// The entry in the schema's legend for a cell of a row.
pub fn look(row: &[Cells], column: Column) -> u8 {
    let [taken, low, high, _] = row[column.word() as usize].map(|plane| (plane >> column.bit() & 1) as u8);
    if taken == 0 { State::FREE } else { low + 2 * high }
}

/// All the bands, to be read as one torus. They have as many rows as the first, but the last has the rest too.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub fold: Fold,
    pub height: usize,
    pub bands: &'a [Band],
}

impl<'a> Grid<'a> {
    pub fn new(bands: &'a [Band]) -> Self {
        Self { fold: bands[0].fold, height: bands[bands.len() - 1].rows.end, bands }
    }

    #[inline(always)]
    pub fn row(self, y: usize) -> &'a [Cells] {
        let (band, words) =
            (&self.bands[(y / self.bands[0].rows.len()).min(self.bands.len() - 1)], self.fold.words as usize);
        &band.cells[(y - band.rows.start) * words..][..words]
    }
}
