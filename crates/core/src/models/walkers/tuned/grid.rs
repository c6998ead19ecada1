//! The stored grid: four bit planes in the [`StripLayout`], divided into bands of rows.

use std::ops::{BitAnd, BitOr, Not, Range};

use super::{
    super::{
        rules::State,
        strip_layout::{Column, StripLayout},
    },
    person_table::PersonTable,
};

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
    let number = state.map_or(0, |state| state as u32);
    for (plane, value) in cells.iter_mut().zip([state.is_some().into(), number & 1, number >> 1, 0]) {
        *plane = *plane & !(1 << bit) | value << bit;
    }
}

pub fn legend_index(row: &[Cells], column: Column) -> u8 {
    let [occupied, low, high, _] = row[column.word() as usize].map(|plane| (plane >> column.bit() & 1) as u8);
    if occupied == 0 { State::FREE } else { low + 2 * high }
}

/// The rows that one thread steps, and the people who stand in them.
#[derive(Clone)]
pub struct Band {
    pub rows: Range<usize>,
    pub layout: StripLayout,
    pub cells: Vec<Cells>,
    pub table: PersonTable,
    /// The entries that this band has created in this run, including those that have since left it or died.
    pub inserted: u64,
    /// The cells in which people were infected, once a caller has asked for them.
    pub infection_log: Option<Vec<u32>>,
}

impl Band {
    pub fn new(rows: Range<usize>, layout: StripLayout) -> Self {
        let cells = vec![Cells::default(); rows.len() * layout.words as usize];
        Self { rows, layout, cells, table: PersonTable::default(), inserted: 0, infection_log: None }
    }

    /// Starts a run with a susceptible person in each occupied cell. `occupied` covers the whole grid.
    pub fn reset(&mut self, occupied: &[u32]) {
        self.table.clear();
        self.inserted = 0;
        for (cells, &occupied) in self.cells.iter_mut().zip(&occupied[self.rows.start * self.layout.words as usize..]) {
            *cells = Cells::default();
            cells[OCCUPIED] = occupied;
        }
    }

    /// The cell number, in reading order, of the person at this table index.
    pub fn cell_of(&self, index: usize) -> u32 {
        let (row, column) = self.table.position(index);
        self.layout.cell(self.rows.start as u32 + row, column)
    }

    pub fn position_of(&self, cell: u32) -> (u32, Column) {
        let (row, column) = self.layout.locate(cell);
        (row - self.rows.start as u32, column)
    }

    pub fn word_and_bit(&mut self, (row, column): (u32, Column)) -> (&mut Cells, u32) {
        (&mut self.cells[self.layout.word_index(row, column) as usize], column.bit())
    }

    /// Copies an entry's state to the bit planes, and clears its cell's flag.
    pub fn write_state(&mut self, index: usize) {
        let state = self.table.state[index];
        let (cells, bit) = self.word_and_bit(self.table.position(index));
        set_cell(cells, bit, Some(state));
    }
}

/// A read-only view of all bands as one torus. Bands have equal heights, except that the last also has the remainder.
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
        let (band, words) =
            (&self.bands[(y / self.bands[0].rows.len()).min(self.bands.len() - 1)], self.layout.words as usize);
        &band.cells[(y - band.rows.start) * words..][..words]
    }
}
