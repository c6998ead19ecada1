//! Finds a band's candidates for a random selection. Each function lists their cell numbers in `scratch.cells`.

use super::{
    super::strip_layout::Column,
    bit_sliced::count,
    compaction::push_lanes,
    context::Scratch,
    grid::{self, Band, Grid, contagious},
    planes::HERE,
    subgrids::Subgrids,
};
use crate::{
    Cell, Size,
    campaign::People,
    state_set::StateSet,
    vector::{MAX_LANES, Simd, Words, set_bits},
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
    for (y, row) in band.rows.clone().zip(band.cells.chunks_exact(band.layout.words as usize)) {
        for (word, cells) in (0..).zip(row) {
            let columns = set_bits(grid::susceptible(cells).into()).map(|bit| Column::new(word, bit as u32));
            numbers.extend(columns.map(|column| band.layout.cell(y as u32, column)));
        }
    }
}

/// The people whom a campaign can vaccinate. It never asks about another state.
pub struct Susceptible<'a>(pub Size, pub Grid<'a>);

impl People for Susceptible<'_> {
    fn size(&self) -> Size {
        self.0
    }

    fn count(&self, _: StateSet) -> u64 {
        self.1
            .bands
            .iter()
            .flat_map(|band| &band.cells)
            .map(|cells| u64::from(grid::susceptible(cells).count_ones()))
            .sum()
    }

    fn is_in(&self, cell: Cell, _: StateSet) -> bool {
        let column = self.1.layout.column(cell.x as u32);
        grid::susceptible(&self.1.row(cell.y)[column.word() as usize]) >> column.bit() & 1 != 0
    }

    fn list(&self, _: StateSet, cells: &mut Vec<Cell>) {
        let mut numbers = Vec::new();
        self.1.bands.iter().for_each(|band| list_susceptible(band, &mut numbers));
        cells.extend(numbers.into_iter().map(|number| self.0.cell(number.into())));
    }

    fn can_enter(&self, _: StateSet) -> bool {
        true
    }
}

/// The susceptible people with contagious neighbours. `scratch.words` receives the number of contacts of each.
pub fn with_contacts<S: Simd>(simd: S, band: &Band, grid: Grid<'_>, scratch: &mut Scratch<S>) {
    let Scratch { planes, staging, cells, words: contacts, draws: bits, .. } = scratch;
    let subgrids = Subgrids::covering(simd, grid, &band.rows, 1);
    [&mut *cells, contacts, bits].into_iter().for_each(Vec::clear);
    vectorized!(simd, {
        planes.load(subgrids, grid, staging);
        for row in 0..subgrids.height {
            // Each lane's first cell, and a mask of the lanes whose row is the band's own.
            let (mut row_starts, mut inside) = ([0; MAX_LANES], [0; MAX_LANES]);
            for lane in (0..S::LANES).filter(|&lane| band.rows.contains(&(subgrids.row(row, lane) as usize))) {
                (row_starts[lane], inside[lane]) =
                    (subgrids.layout.cell(subgrids.row(row, lane) as u32, Column::default()), !0);
            }
            let stencil = planes.stencil(subgrids, row);
            for word in 0..subgrids.words() {
                let counts @ [ones, twos, fours, eights] = count(stencil.neighbors(word, contagious));
                let susceptible =
                    grid::susceptible(&stencil[(word, HERE)]) & subgrids.valid_bits((row, word)) & simd.load(&inside);
                let mut remaining = susceptible & (ones | twos | fours | eights);
                // Each iteration takes the lowest set bit of every lane.
                while let lanes @ 1.. = remaining.nonzero() {
                    let bit = remaining & !remaining.add(simd.splat(!0));
                    push_lanes::<S>(cells, simd.load(&row_starts).add(simd.splat(word as u32)), lanes);
                    push_lanes::<S>(contacts, number_at(simd, counts, bit), lanes);
                    push_lanes::<S>(bits, bit, lanes);
                    remaining = remaining ^ bit;
                }
            }
        }
    });
    for (cell, bit) in cells.iter_mut().zip(bits) {
        *cell += subgrids.layout.cell(0, Column::new(0, bit.trailing_zeros()));
    }
}

/// Extracts, in each lane, the bit-sliced number of the cell that the one-bit mask `bit` selects.
#[inline(always)]
fn number_at<S: Simd>(simd: S, counts: [S::Words; 4], bit: S::Words) -> S::Words {
    let mut number = simd.splat(0);
    for plane in counts.into_iter().rev() {
        // Adding 2³¹ − 1 carries any one set bit to the top.
        number = number.shl(1) | (plane & bit).add(simd.splat(u32::MAX >> 1)).shr(31);
    }
    number
}
