//! Finds a band's susceptible people who have contagious neighbours.

use super::{
    super::{rules::State, strip_layout::Column},
    bit_sliced::count,
    compaction::push_lanes,
    context::Scratch,
    grid::{self, Band, Grid, contagious},
    planes::HERE,
    subgrids::Subgrids,
};
use crate::vector::{MAX_LANES, Simd, Words, set_bits};

/// Looking around one contagious person takes about as long as counting the contacts in this many words of cells.
const WORDS_PER_CASE: usize = 24;

/// Lists these people in `scratch.cells`, and the number of contacts of each in `scratch.words`.
pub fn list<S: Simd>(simd: S, band: &Band, grid: Grid<'_>, scratch: &mut Scratch<S>) {
    scratch.cells.clear();
    scratch.words.clear();
    if band.table.count(simd, State::Contagious) * WORDS_PER_CASE < band.cells.len() {
        look_around_cases(simd, band, grid, scratch);
    } else {
        count_in_every_cell(simd, band, grid, scratch);
    }
}

fn look_around_cases<S: Simd>(simd: S, band: &Band, grid: Grid<'_>, scratch: &mut Scratch<S>) {
    let Scratch { compactor, cells, words: contacts, indices: contacted, .. } = scratch;
    let (layout, height) = (band.layout, band.rows.len() as isize);
    contacted.clear();
    // `row` counts from the top of the band, and may be just outside it.
    let mut look_around = |row: isize, column: Column| {
        let columns = [layout.left_of(column), column, layout.right_of(column)];
        for row in (row - 1).max(0) as u32..(row + 2).min(height) as u32 {
            for column in columns {
                if grid::susceptible(&band.cells[layout.word_index(row, column) as usize]) >> column.bit() & 1 != 0 {
                    contacted.push(layout.cell(band.rows.start as u32 + row, column));
                }
            }
        }
    };
    for &index in compactor.indices_where(simd, band.table.is_in(State::Contagious)) {
        let (row, column) = band.table.position(index as usize);
        look_around(row as isize, column);
    }
    for (row, y) in [(-1, grid.row_above(band.rows.start)), (height, grid.row_below(band.rows.end - 1))] {
        for (word, cells) in (0..).zip(grid.row(y)) {
            set_bits(contagious(cells).into()).for_each(|bit| look_around(row, Column::new(word, bit as u32)));
        }
    }
    contacted.sort_unstable();
    for same in contacted.chunk_by(u32::eq) {
        cells.push(same[0]);
        contacts.push(same.len() as u32);
    }
}

fn count_in_every_cell<S: Simd>(simd: S, band: &Band, grid: Grid<'_>, scratch: &mut Scratch<S>) {
    let Scratch { planes, staging, cells, words: contacts, indices: bits, .. } = scratch;
    let subgrids = Subgrids::covering(simd, grid, &band.rows, 1);
    bits.clear();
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
