//! Who in a band holds tickets in a lottery. Each function lists their cells in `scratch.cells`.

use super::{
    super::fold::Column,
    band::Band,
    bulk::push_lanes,
    crew::Scratch,
    frame::Frame,
    grid::{self, Grid, contagious},
    pick::count,
    sheet::HERE,
};
use crate::vector::{MAX_LANES, Simd, Words, set_bits};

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
    let Scratch { sheet, lanes: staging, cells, words: contacts, draws: bits, .. } = scratch;
    let frame = Frame::around(simd, grid, &band.rows, 1);
    [&mut *cells, contacts, bits].into_iter().for_each(Vec::clear);
    simd.vectorize(
        #[inline(always)]
        || {
            sheet.load(frame, grid, staging);
            for row in 0..frame.depth {
                // Each lane's first cell, and a mask of the lanes whose row is the band's own.
                let (mut firsts, mut inside) = ([0; MAX_LANES], [0; MAX_LANES]);
                for lane in (0..S::LANES).filter(|&lane| band.rows.contains(&(frame.row(row, lane) as usize))) {
                    (firsts[lane], inside[lane]) =
                        (frame.fold.cell(frame.row(row, lane) as u32, Column::default()), !0);
                }
                let near = sheet.near(frame, row);
                for word in 0..frame.words() {
                    let digits @ [ones, twos, fours, eights] = count(near.around(word, contagious));
                    let open =
                        grid::susceptible(&near[(word, HERE)]) & frame.cells_in((row, word)) & simd.load(&inside);
                    let mut left = open & (ones | twos | fours | eights);
                    // Each round takes the lowest bit of every lane.
                    while let lanes @ 1.. = left.nonzero() {
                        let bit = left & !left.add(simd.splat(!0));
                        push_lanes::<S>(cells, simd.load(&firsts).add(simd.splat(word as u32)), lanes);
                        push_lanes::<S>(contacts, number_at(simd, digits, bit), lanes);
                        push_lanes::<S>(bits, bit, lanes);
                        left = left ^ bit;
                    }
                }
            }
        },
    );
    for (cell, bit) in cells.iter_mut().zip(bits) {
        *cell += frame.fold.cell(0, Column::new(0, bit.trailing_zeros()));
    }
}

/// In each lane, the number that `digits` have at its one `bit`.
#[inline(always)]
fn number_at<S: Simd>(simd: S, digits: [S::Words; 4], bit: S::Words) -> S::Words {
    let mut number = simd.splat(0);
    for digit in digits.into_iter().rev() {
        // Adding 2³¹ − 1 carries any one set bit to the top.
        number = number.shl(1) | (digit & bit).add(simd.splat(u32::MAX >> 1)).shr(31);
    }
    number
}
