//! Who in a band holds tickets in a lottery. Each function lists their cells in `scratch.cells`.

use super::{
    super::fold::Column,
    band::Band,
    bulk::lanes,
    crew::Scratch,
    frame::Frame,
    grid::{self, Grid, contagious},
    pick::count,
};
use crate::vector::{Simd, Words, set_bits};

/// Those with a record for which `chosen` is true.
pub fn recorded<S: Simd>(simd: S, band: &Band, chosen: impl ExactSizeIterator<Item = bool>, scratch: &mut Scratch<S>) {
    scratch.cells.clear();
    scratch.cells.extend(scratch.sieve.keep(simd, chosen).iter().map(|&index| band.cell_of(index as usize)));
}

pub fn susceptible(band: &Band, scratch: &mut Scratch<impl Simd>) {
    scratch.cells.clear();
    for (y, row) in band.rows.clone().zip(band.cells.chunks_exact(band.fold.words as usize)) {
        for (word, cells) in (0..).zip(row) {
            let columns = set_bits(grid::susceptible(cells).into()).map(|bit| Column::new(word, bit as u32));
            scratch.cells.extend(columns.map(|column| band.fold.cell(y as u32, column)));
        }
    }
}

/// The susceptible who have contagious neighbours, and in `scratch.words` how many each has.
pub fn exposed<S: Simd>(simd: S, band: &Band, grid: Grid<'_>, scratch: &mut Scratch<S>) {
    let Scratch { sheet, lanes: staging, cells, words: contacts, .. } = scratch;
    let frame = Frame::around(simd, grid, &band.rows, 1);
    cells.clear();
    contacts.clear();
    simd.enter(
        #[inline(always)]
        || {
            sheet.load(frame, grid, staging);
            for spot @ (row, word) in frame.spots() {
                let [ones, twos, fours, eights] = count(sheet.near(frame, row).around(word, contagious));
                let exposed = grid::susceptible(&sheet[spot]) & frame.cells_in(spot) & (ones | twos | fours | eights);
                let (digits, bits) = ([lanes(ones), lanes(twos), lanes(fours), lanes(eights)], lanes(exposed));
                for lane in set_bits(exposed.nonzero().into()) {
                    let y = frame.row(row, lane) as usize;
                    for bit in set_bits(if band.rows.contains(&y) { bits[lane].into() } else { 0 }) {
                        cells.push(frame.fold.cell(y as u32, Column::new(word as u32, bit as u32)));
                        contacts.push(digits.iter().rfold(0, |count, digit| count << 1 | digit[lane] >> bit & 1));
                    }
                }
            }
        },
    );
}
