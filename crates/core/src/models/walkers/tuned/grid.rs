//! The stored grid: four bit planes in the [`StripLayout`], divided into bands of rows.

use std::ops::{BitAnd, BitOr, Not, Range};

use super::{
    super::{
        rules::State,
        strip_layout::{Column, StripLayout},
    },
    compaction::reuse,
    person_table::PersonTable,
};
use crate::vector::Simd;

/// One word (or vector of words) of each of the four bit planes below.
pub type Cells<W = u32> = [W; 4];

pub const OCCUPIED: usize = 0;
/// The two bits of the occupant's [`State`]. Both are 0 in a free cell.
pub const LOW: usize = 1;
pub const HIGH: usize = 2;
/// A temporary flag: on people who are too weak to move, or whose table entries are being looked up.
pub const FLAGGED: usize = 3;

#[inline(always)]
pub fn susceptible<W: Copy + BitAnd<Output = W> + BitOr<Output = W> + Not<Output = W>>(cells: &Cells<W>) -> W {
    cells[OCCUPIED] & !(cells[LOW] | cells[HIGH])
}

#[inline(always)]
pub fn contagious<W: Copy + BitAnd<Output = W> + Not<Output = W>>(cells: &Cells<W>) -> W {
    cells[HIGH] & !cells[LOW]
}

/// Sets the cell at `bit` to a person in `state`, or to free, and clears its flag.
#[inline(always)]
pub fn set_cell(cells: &mut Cells, bit: u32, state: Option<State>) {
    /// The planes' bits for each state, and then for a free cell. With a table, all four planes change as one vector.
    const BITS: [Cells; 5] = [[1, 0, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 0], [0; 4]];
    let bits = BITS[state.map_or(State::FREE.into(), |state| state as usize)];
    *cells = std::array::from_fn(|plane| cells[plane] & !(1 << bit) | bits[plane] << bit);
}

pub fn legend_index(row: &[Cells], column: Column) -> u8 {
    let [occupied, low, high, _] = row[column.word() as usize].map(|plane| (plane >> column.bit() & 1) as u8);
    if occupied == 0 { State::FREE } else { low + 2 * high }
}

/// Where a person stands in a band's planes, and their state.
pub struct Located {
    word: u32,
    bit: u8,
    state: State,
}

/// The rows that one thread steps, and the people who stand in them.
#[derive(Clone)]
pub struct Band {
    pub rows: Range<usize>,
    pub layout: StripLayout,
    pub cells: Vec<Cells>,
    pub table: PersonTable,
    /// Whether everyone has a table entry. It is the same in all bands.
    pub is_sparse: bool,
    /// The entries that this band has created in this run, including those that have since left it or died.
    pub inserted: u64,
    /// The cells in which people were infected, once a caller has asked for them.
    pub infection_log: Option<Vec<u32>>,
}

impl Band {
    pub fn new(rows: Range<usize>, layout: StripLayout) -> Self {
        let cells = vec![Cells::default(); rows.len() * layout.words as usize];
        Self { rows, layout, cells, table: PersonTable::default(), is_sparse: false, inserted: 0, infection_log: None }
    }

    /// Empties the table for a new run.
    pub fn reset(&mut self) {
        self.table.clear();
        (self.is_sparse, self.inserted) = (false, 0);
    }

    /// Calls `update` with the planes' words, the bit and the state of the person at each of the table `indices`.
    ///
    /// Some processors hold back all loads until the addresses of earlier stores are known. The positions are therefore
    /// looked up in a loop of their own, into `found`.
    #[inline(always)]
    pub fn update_cells(&mut self, indices: &[u32], found: &mut Vec<Located>, update: impl Fn(&mut Cells, u32, State)) {
        let Self { table, layout, cells, .. } = self;
        found.clear();
        found.extend(indices.iter().map(|&index| {
            let (row, column) = table.position(index as usize);
            Located {
                word: layout.word_index(row, column),
                bit: column.bit() as u8,
                state: table.state[index as usize],
            }
        }));
        let cells = cells.as_mut_slice();
        found.iter().for_each(|&Located { word, bit, state }| update(&mut cells[word as usize], bit.into(), state));
    }

    /// Copies the states at these table indices to the bit planes, and clears their cells' flags.
    pub fn write_states(&mut self, simd: impl Simd, indices: &[u32], found: &mut Vec<Located>) {
        vectorized!(
            simd,
            self.update_cells(
                indices,
                found,
                #[inline(always)]
                |cells, bit, state| set_cell(cells, bit, Some(state))
            )
        );
    }

    /// The cell number, in reading order, of the person at this table index.
    #[inline(always)]
    pub fn cell_of(&self, index: usize) -> u32 {
        let (row, column) = self.table.position(index);
        self.layout.cell(self.rows.start as u32 + row, column)
    }

    pub fn position_of(&self, cell: u32) -> (u32, Column) {
        let (row, column) = self.layout.locate(cell);
        (row - self.rows.start as u32, column)
    }

    #[inline(always)]
    pub fn word_and_bit(&mut self, (row, column): (u32, Column)) -> (&mut Cells, u32) {
        (&mut self.cells[self.layout.word_index(row, column) as usize], column.bit())
    }

    /// For each table entry, gathers one of the four words at its position in `from`, which is laid out like the band's
    /// cells. `pick` chooses among the four, given the entry's bit.
    pub fn gather<'a>(
        &self,
        simd: impl Simd,
        from: &[u32],
        pick: impl Fn(u32) -> u32,
        out: &'a mut Vec<u32>,
    ) -> &'a [u32] {
        let (out, layout) = (reuse(out, self.table.row.len()), self.layout);
        // The loads have a loop of their own, so that the loops before and after them can be vectorised.
        vectorized!(simd, {
            for ((out, &row), &column) in out.iter_mut().zip(&self.table.row).zip(&self.table.column) {
                *out = 4 * layout.word_index(row, column) + pick(column.bit());
            }
        });
        let (fours, rest) = out.as_chunks_mut::<4>();
        fours.iter_mut().for_each(|four| *four = four.map(|index| from[index as usize]));
        rest.iter_mut().for_each(|index| *index = from[*index as usize]);
        out
    }
}

/// The rows of one of `bands` bands, whose heights differ by at most 1.
pub fn rows_of(band: usize, bands: usize, height: usize) -> Range<usize> {
    (band * height).div_ceil(bands)..((band + 1) * height).div_ceil(bands)
}

/// The inverse of [`rows_of`].
#[inline(always)]
pub fn band_of(row: usize, bands: usize, height: usize) -> usize {
    row * bands / height
}

/// A read-only view of all bands as one torus.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub layout: StripLayout,
    pub height: usize,
    pub bands: &'a [Band],
}

impl<'a> Grid<'a> {
    pub fn new(bands: &'a [Band]) -> Self {
        Self { layout: bands[0].layout, height: bands[bands.len() - 1].rows.end, bands }
    }

    #[inline(always)]
    pub fn row(self, y: usize) -> &'a [Cells] {
        let (band, words) = (&self.bands[band_of(y, self.bands.len(), self.height)], self.layout.words as usize);
        &band.cells[(y - band.rows.start) * words..][..words]
    }

    #[inline(always)]
    pub fn row_above(self, y: usize) -> usize {
        if y == 0 { self.height - 1 } else { y - 1 }
    }

    #[inline(always)]
    pub fn row_below(self, y: usize) -> usize {
        if y + 1 == self.height { 0 } else { y + 1 }
    }
}
