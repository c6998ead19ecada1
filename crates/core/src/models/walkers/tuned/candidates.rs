//! Finds a band's candidates for a random selection. Each function lists their cell numbers in `scratch.cells`.

use super::{
    super::{rules::State, strip_layout::Column},
    context::Scratch,
    grid::{self, Band, Grid},
};
use crate::{
    Cell, Size,
    campaign::People,
    state_set::StateSet,
    vector::{Simd, set_bits},
};

/// The people in the table for whom `chosen` is true.
pub fn in_table<S: Simd>(simd: S, band: &Band, chosen: impl ExactSizeIterator<Item = bool>, scratch: &mut Scratch<S>) {
    let indices = scratch.compactor.indices_where(simd, chosen);
    scratch.cells.clear();
    scratch.cells.extend(indices.iter().map(|&index| band.cell_of(index as usize)));
}

pub fn susceptible(band: &Band, scratch: &mut Scratch<impl Simd>) {
    scratch.cells.clear();
    list_susceptible(band, &mut scratch.cells);
}

fn list_susceptible(band: &Band, numbers: &mut Vec<u32>) {
    if band.is_sparse {
        let entries = band.table.is_in(State::Susceptible).enumerate().filter(|&(_, is_susceptible)| is_susceptible);
        return numbers.extend(entries.map(|(index, _)| band.cell_of(index)));
    }
    for (y, row) in band.rows.clone().zip(band.cells.chunks_exact(band.layout.words as usize)) {
        for (word, cells) in (0..).zip(row) {
            let columns = set_bits(grid::susceptible(cells).into()).map(|bit| Column::new(word, bit as u32));
            numbers.extend(columns.map(|column| band.layout.cell(y as u32, column)));
        }
    }
}

/// The people whom a campaign can vaccinate. It never asks about another state.
pub struct Susceptible<'a> {
    pub size: Size,
    pub grid: Grid<'a>,
    pub count: u64,
}

impl People for Susceptible<'_> {
    fn size(&self) -> Size {
        self.size
    }

    fn count(&self, _: StateSet) -> u64 {
        self.count
    }

    fn is_in(&self, cell: Cell, _: StateSet) -> bool {
        let column = self.grid.layout.column(cell.x as u32);
        grid::susceptible(&self.grid.row(cell.y)[column.word() as usize]) >> column.bit() & 1 != 0
    }

    fn list(&self, _: StateSet, cells: &mut Vec<Cell>) {
        let mut numbers = Vec::new();
        self.grid.bands.iter().for_each(|band| list_susceptible(band, &mut numbers));
        cells.extend(numbers.into_iter().map(|number| self.size.cell(number.into())));
    }

    fn can_enter(&self, _: StateSet) -> bool {
        true
    }
}
